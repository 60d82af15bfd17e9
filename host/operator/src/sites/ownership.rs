//! Decides who owns a live object and its fields.

use plimsoll_engine::{
    json::{items, label, remove, text},
    site::{
        self, COMPONENT_LABEL, DesiredObject, ObjectKey, PART_OF_LABEL, SITE_LABEL, is_prunable,
    },
};
use serde_json::{Value, json};

use super::outcome::{Reason, Result, Stop};

/// The components' field manager. It differs from the operator's, so that a component never
/// mistakes one of the operator's objects for its own.
pub(super) const MANAGER: &str = "plimsoll-sites";
/// Name prefixes of the field managers of tools that deploy manifests.
const DEPLOYERS: [&str; 5] =
    ["kubectl", "before-first-apply", "helm", "kustomize-controller", "argocd"];

/// Why a set may write an existing object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ownership {
    Ours,
    /// The object belongs to no set.
    Adopted,
    /// The object belongs to another set, which no longer renders it.
    Transferred,
}

fn managers(live: &Value) -> &[Value] {
    items(&live["metadata"]["managedFields"])
}

/// Labels prove too little: a controller may copy them to its children, but not this entry.
fn has_our_field_manager(live: &Value) -> bool {
    managers(live).iter().any(|entry| entry["manager"] == MANAGER)
}

fn controller(live: &Value) -> Option<&Value> {
    items(&live["metadata"]["ownerReferences"]).iter().find(|owner| owner["controller"] == true)
}

/// Whether an annotation on the template or on the live object allows adoption, or `takeOver` does.
pub(super) fn may_adopt(desired: &DesiredObject, live: &Value) -> bool {
    desired.options.adopt
        || desired.takes_over(live)
        || live["metadata"]["annotations"]["plimsoll.dev/adopt"] == "true"
}

/// `problem` completes a sentence that starts with the object's name.
pub(super) fn conflict<T>(key: &ObjectKey, problem: &str) -> Result<T> {
    Reason::Conflict.stop(format!("{key} {problem}"))
}

/// Checks that the set `id` may write `live`. `is_claimed` takes another set's component and id,
/// and tells whether that set still claims the object, or `None` if this is not known yet.
pub(super) fn of(
    desired: &DesiredObject,
    live: &Value,
    id: &str,
    is_claimed: impl FnOnce(&str, &str) -> Option<bool>,
) -> Result<Ownership> {
    let key = &desired.key;
    let (set, component) = (label(live, PART_OF_LABEL), label(live, COMPONENT_LABEL));
    // A preserved CRD is never written, so its owner does not matter.
    if desired.options.preserve && key.is_definition() {
        return Ok(Ownership::Adopted);
    }
    if let Some(owner) = controller(live)
        && controller(&desired.object()).is_none_or(|ours| ours["uid"] != owner["uid"])
    {
        let (kind, name) = (text(&owner["kind"]), text(&owner["name"]));
        return conflict(key, &format!("is controlled by {kind} `{name}`"));
    }
    // Adopting such an object changes no data, and the object is never pruned. What a CRD would
    // lose is checked when it is applied.
    let is_harmless = || {
        let is_container = key.is_definition() || key.is_namespace();
        (desired.options.preserve && !key.is_secret())
            || (is_container && !is_prunable(&desired.object()))
    };
    let helm_release = text(&live["metadata"]["annotations"]["meta.helm.sh/release-name"]);
    match (set, component) {
        (Some(set), _) if set == id => Ok(Ownership::Ours),
        (Some(set), Some(component)) => {
            if !is_claimed(component, set).ok_or(Stop::Raced)? {
                return Ok(Ownership::Transferred);
            }
            let site =
                label(live, SITE_LABEL).map_or(String::new(), |it| format!(" of Site `{it}`"));
            conflict(key, &format!("belongs to component `{component}`{site}"))
        }
        (Some(_), None) => conflict(key, "is part of another tool's ApplySet"),
        (None, _) if has_our_field_manager(live) => Ok(Ownership::Ours),
        (None, _) if label(live, "app.kubernetes.io/managed-by") == Some("plimsoll") => {
            conflict(key, "is one of the operator's own")
        }
        (None, _) if may_adopt(desired, live) || is_harmless() => Ok(Ownership::Adopted),
        (None, _) if desired.is_from_chart() && !helm_release.is_empty() => conflict(
            key,
            &format!(
                "belongs to the Helm release `{helm_release}` (to take it over, set `takeOver`, \
                 `release` and `namespace` in the Module's `spec.component`)"
            ),
        ),
        (None, _) => conflict(
            key,
            "exists, and is not the component's (to take it over, annotate it or its template \
             with `plimsoll.dev/adopt: \"true\"`)",
        ),
    }
}

/// What to do with a member of an inventory that is no longer rendered.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum PruneAction {
    Delete,
    /// Keep the object, and keep it in the inventory.
    Keep,
    /// Keep the object, but remove it from the inventory.
    Release,
}

pub(super) fn prune_action(live: &Value, id: &str, teardown: bool) -> PruneAction {
    let is_ours = label(live, PART_OF_LABEL) == Some(id)
        && has_our_field_manager(live)
        && controller(live).is_none();
    match is_ours && is_prunable(live) {
        false => PruneAction::Release,
        true if site::is_preserved(live) && !teardown => PruneAction::Keep,
        true => PruneAction::Delete,
    }
}

/// The patch that removes the owner reference to the Site `uid` from a member that is never pruned.
pub(super) fn disown_patch(live: &Value, id: &str, uid: &str) -> Option<Value> {
    let owners = items(&live["metadata"]["ownerReferences"]);
    let others: Vec<_> = owners.iter().filter(|owner| owner["uid"] != uid).collect();
    (label(live, PART_OF_LABEL) == Some(id) && !is_prunable(live) && others.len() < owners.len())
        .then(|| json!({"metadata": {"ownerReferences": others}}))
}

/// Whether our field manager is the only one that sets `spec.replicas`.
pub(super) fn solely_owns_replicas(live: &Value) -> bool {
    let sets = |entry: &&Value| !entry["fieldsV1"]["f:spec"]["f:replicas"].is_null();
    let mut setters = managers(live).iter().filter(sets).peekable();
    setters.peek().is_some() && setters.all(|entry| entry["manager"] == MANAGER)
}

/// Whether our field manager is the one that last set `key` in the data of a Secret.
pub(super) fn owns_data(live: &Value, key: &str) -> bool {
    let sets = |entry: &&Value| !entry["fieldsV1"]["f:data"][format!("f:{key}")].is_null();
    managers(live).iter().filter(sets).any(|entry| entry["manager"] == MANAGER)
}

/// New `managedFields` that give us the fields of earlier deployers, so that an apply can remove
/// them.
pub(super) fn take_over_fields(live: &Value, extra_managers: &[String]) -> Option<Value> {
    let is_deployer = |entry: &&Value| {
        let name = text(&entry["manager"]);
        entry["subresource"].is_null()
            && (DEPLOYERS.iter().any(|it| name.starts_with(it))
                || extra_managers.iter().any(|it| it == name))
    };
    managers(live).iter().find(is_deployer)?;
    let (taken, mut others): (Vec<_>, Vec<_>) = (managers(live).iter()).partition(|entry| {
        is_deployer(entry) || (entry["manager"] == MANAGER && entry["operation"] == "Apply")
    });
    let mut fields = json!({});
    for entry in taken {
        merge_fields(&mut fields, &entry["fieldsV1"]);
    }
    // A user's `plimsoll.dev/prune` annotation must survive the apply, so it is not taken over.
    if let Some(annotations) = fields.pointer_mut("/f:metadata/f:annotations") {
        remove(annotations, "f:plimsoll.dev/prune");
    }
    let ours = json!({"manager": MANAGER, "operation": "Apply", "apiVersion": live["apiVersion"], "fieldsType": "FieldsV1", "fieldsV1": fields});
    others.push(&ours);
    Some(json!(others))
}

fn merge_fields(fields: &mut Value, more: &Value) {
    for (name, inner) in more.as_object().into_iter().flatten() {
        if fields[name].is_null() {
            fields[name] = json!({});
        }
        merge_fields(&mut fields[name], inner);
    }
}

/// New `managedFields` that all have the `apiVersion` of `live`, if any entry has another.
pub(super) fn fields_in_current_version(live: &Value) -> Option<Value> {
    managers(live).iter().find(|entry| entry["apiVersion"] != live["apiVersion"])?;
    let rewrite = |mut entry: Value| {
        entry["apiVersion"] = live["apiVersion"].clone();
        entry
    };
    Some(managers(live).iter().cloned().map(rewrite).collect())
}
