//! Whose a live object is, and whose its fields are.

use plimsoll_engine::{
    json::{items, label, text},
    site::{COMPONENT_LABEL, DesiredObject, PART_OF_LABEL, SITE_LABEL, is_preserved, is_prunable},
};
use serde_json::{Value, json};

/// The components' name in `managedFields`. It differs from the operator's own, so that a
/// component never mistakes one of the operator's objects for its own.
pub(super) const MANAGER: &str = "plimsoll-sites";
/// The field managers of tools that deploy manifests, by how their names start.
const DEPLOYERS: [&str; 5] =
    ["kubectl", "before-first-apply", "helm", "kustomize-controller", "argocd"];

/// How a set comes by an object that exists.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Ownership {
    Ours,
    /// It is nobody's, and may be taken.
    Adopted,
    /// It is in the set with this id, and may be taken only if that set lets it go.
    From {
        component: String,
        id: String,
    },
}

fn managers(live: &Value) -> &[Value] {
    items(&live["metadata"]["managedFields"])
}

/// A controller that copies labels onto its children cannot copy this.
fn has_our_field_manager(live: &Value) -> bool {
    managers(live).iter().any(|entry| entry["manager"] == MANAGER)
}

fn controller(live: &Value) -> Option<&Value> {
    items(&live["metadata"]["ownerReferences"]).iter().find(|owner| owner["controller"] == true)
}

/// Whether the template or the object itself says that it may be taken over.
pub(super) fn may_adopt(desired: &DesiredObject, live: &Value) -> bool {
    desired.options.adopt || live["metadata"]["annotations"]["plimsoll.dev/adopt"] == "true"
}

/// What stands in the way is said so as to follow the object's name.
pub(super) fn of(desired: &DesiredObject, live: &Value, id: &str) -> Result<Ownership, String> {
    let (set, component) = (label(live, PART_OF_LABEL), label(live, COMPONENT_LABEL));
    // It is never written, so it does not matter whose it is.
    if desired.options.preserve && desired.key.is_definition() {
        return Ok(Ownership::Adopted);
    }
    if let Some(owner) = controller(live)
        && controller(&desired.object()).is_none_or(|ours| ours["uid"] != owner["uid"])
    {
        return Err(format!(
            "is controlled by {} `{}`",
            text(&owner["kind"]),
            text(&owner["name"])
        ));
    }
    // Taking one of these changes no data, and it is not deleted when it is no longer rendered.
    // What a CRD would lose is checked when it is applied.
    let is_harmless = || {
        let is_frame = desired.key.is_definition() || desired.key.is_namespace();
        (desired.options.preserve && !desired.key.is_secret())
            || (is_frame && !is_prunable(&desired.object()))
    };
    match (set, component) {
        (Some(set), _) if set == id => Ok(Ownership::Ours),
        (Some(set), Some(component)) => {
            Ok(Ownership::From { component: component.into(), id: set.into() })
        }
        (Some(_), None) => Err("is part of another tool's ApplySet".into()),
        (None, _) if has_our_field_manager(live) => Ok(Ownership::Ours),
        (None, _) if label(live, "app.kubernetes.io/managed-by") == Some("plimsoll") => {
            Err("is one of the operator's own".into())
        }
        (None, _) if may_adopt(desired, live) || is_harmless() => Ok(Ownership::Adopted),
        (None, _) => {
            Err("exists, and is not the component's (to take it over, annotate it or its \
                          template with `plimsoll.dev/adopt: \"true\"`)"
                .into())
        }
    }
}

/// Says whose an object is, so as to follow its name.
pub(super) fn describe_owner(live: &Value) -> String {
    let component = label(live, COMPONENT_LABEL).unwrap_or_default();
    match label(live, SITE_LABEL) {
        Some(site) => format!("belongs to component `{component}` of Site `{site}`"),
        None => format!("belongs to component `{component}`"),
    }
}

/// What becomes of a member of an inventory that is no longer rendered.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum PruneAction {
    Delete,
    /// It stays, and stays a member.
    Hold,
    /// It stays, and leaves the inventory.
    Release,
}

pub(super) fn prune_action(live: &Value, id: &str, teardown: bool) -> PruneAction {
    let is_ours = label(live, PART_OF_LABEL) == Some(id)
        && has_our_field_manager(live)
        && controller(live).is_none();
    match is_ours && is_prunable(live) {
        false => PruneAction::Release,
        true if is_preserved(live) && !teardown => PruneAction::Hold,
        true => PruneAction::Delete,
    }
}

/// The patch that takes the Site with `uid` off the owners of a member that is to be kept.
pub(super) fn disowned(live: &Value, id: &str, uid: &str) -> Option<Value> {
    let owners = items(&live["metadata"]["ownerReferences"]);
    let others: Vec<_> = owners.iter().filter(|owner| owner["uid"] != uid).collect();
    (label(live, PART_OF_LABEL) == Some(id) && !is_prunable(live) && others.len() < owners.len())
        .then(|| json!({"metadata": {"ownerReferences": others}}))
}

/// Whether nobody but us has set the number of replicas.
pub(super) fn alone_sets_replicas(live: &Value) -> bool {
    let sets = |entry: &&Value| !entry["fieldsV1"]["f:spec"]["f:replicas"].is_null();
    let mut setters = managers(live).iter().filter(sets).peekable();
    setters.peek().is_some() && setters.all(|entry| entry["manager"] == MANAGER)
}

/// `managedFields` with earlier deployers' fields as ours, so that an apply removes those it lacks.
pub(super) fn taken_over(live: &Value, also: &[String]) -> Option<Value> {
    let is_earlier = |entry: &&Value| {
        let name = text(&entry["manager"]);
        entry["subresource"].is_null()
            && (DEPLOYERS.iter().any(|it| name.starts_with(it)) || also.iter().any(|it| it == name))
    };
    managers(live).iter().find(is_earlier)?;
    let (taken, mut others): (Vec<_>, Vec<_>) = (managers(live).iter()).partition(|entry| {
        is_earlier(entry) || (entry["manager"] == MANAGER && entry["operation"] == "Apply")
    });
    let mut fields = json!({});
    for entry in taken {
        merge_fields(&mut fields, &entry["fieldsV1"]);
    }
    // Whatever its owner has said of the object stays said.
    if let Some(annotations) =
        fields.pointer_mut("/f:metadata/f:annotations").and_then(Value::as_object_mut)
    {
        annotations.remove("f:plimsoll.dev/prune");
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

/// `managedFields` in the version of `live`, if some are in another.
pub(super) fn in_current_version(live: &Value) -> Option<Value> {
    managers(live).iter().find(|entry| entry["apiVersion"] != live["apiVersion"])?;
    let rewrite = |mut entry: Value| {
        entry["apiVersion"] = live["apiVersion"].clone();
        entry
    };
    Some(managers(live).iter().cloned().map(rewrite).collect())
}
