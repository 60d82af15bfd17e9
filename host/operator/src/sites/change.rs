//! Works out the write that one object needs, by a dry run, and makes it.

use kube::api::DeleteParams;
use plimsoll_engine::{
    json::{items_mut, remove, text},
    site::{DesiredObject, ObjectKey, is_prunable, set_config_hash},
};
use plimsoll_kube::{
    api::{ApiError, Cause},
    objects::{Handle, Run},
};
use serde_json::{Value, json};

use super::{
    narrowing,
    outcome::{Reason, Result, Stop},
    ownership::{self, Ownership},
    preserve,
    watch::without_server_fields,
};

/// The parts of a desired object that depend on the live cluster.
#[derive(Debug, Default, Hash)]
pub(super) struct LiveInputs {
    pub(super) config_hash: Option<String>,
    pub(super) ca_base64: Option<String>,
}

pub(super) enum Action {
    Nothing,
    /// Leave a CRD unchanged, for the given reason.
    Keep(String),
    /// Create a preserved object.
    Create(Value),
    /// Send a merge patch for a preserved object.
    Patch(Value),
    /// Send the merge patches that the apply needs first, and then apply the object.
    Apply(Vec<Value>, Value),
    /// Delete the object. A later reconciliation creates it again.
    Recreate,
}

pub(super) struct Change {
    pub(super) action: Action,
    pub(super) before: Option<Value>,
    /// The predicted result.
    pub(super) after: Value,
}

/// Chooses the action, and writes nothing.
pub(super) async fn plan_change(
    handle: &Handle<'_>,
    desired: &DesiredObject,
    inputs: &LiveInputs,
    live: Option<(Value, Ownership)>,
) -> Result<Change> {
    let (key, mut object) = (&desired.key, with_inputs(desired, inputs));
    let Some((live, owner)) = live else {
        let (dry_run, action) = if desired.options.preserve {
            (handle.create(&object, Run::Dry).await, Action::Create(object.clone()))
        } else {
            // No stored object has this version, so the apply can only create.
            let mut create_only = object.clone();
            create_only["metadata"]["resourceVersion"] = "1".into();
            (handle.apply(&create_only, Run::Dry).await, Action::Apply(Vec::new(), create_only))
        };
        let lacks_dependency = |error: &ApiError| {
            error.is_not_found() || error.cause == Some(Cause::MissingDependency)
        };
        let after = match dry_run {
            // The object may need an earlier one, such as its namespace or ServiceAccount.
            Err(error) if lacks_dependency(&error) => object,
            dry_run => dry_run.map_err(Stop::failed("apply", key))?,
        };
        return Ok(Change { action, before: None, after });
    };
    let unchanged =
        |action, live: Value| Change { action, before: Some(live.clone()), after: live };
    if desired.options.preserve && key.is_definition() {
        narrowing::check_preserved(desired, &live)?;
        return Ok(unchanged(Action::Nothing, live));
    }
    if desired.options.preserve {
        let after = preserve::merge(desired, &object, &live)
            .map_err(|why| Reason::ReconcileError.because(format!("cannot update {key}: {why}")))?;
        let action =
            if after == live { Action::Nothing } else { Action::Patch(merge_diff(&live, &after)) };
        return Ok(Change { action, before: Some(live), after });
    }

    adapt_to_live(&mut object, desired, &live, owner);
    let mut patches = Vec::new();
    if owner == Ownership::Adopted
        && (desired.options.adopt || desired.takes_over(&live) || is_prunable(&object))
    {
        let fields = ownership::take_over_fields(&live, &desired.options.take_over);
        patches.extend(fields.map(|fields| json!({"metadata": {"managedFields": fields}})));
    }
    let mut dry_run_object = object.clone();
    if let Some((field, strategy)) = blocked_strategy(&object, &live) {
        patches.push(json!({"spec": {field: {"type": strategy, "rollingUpdate": null}}}));
        dry_run_object["spec"][field] = live["spec"][field].clone();
    }
    let is_live = |after: &Value| without_server_fields(after) == without_server_fields(&live);
    let (action, after) = match handle.apply(&dry_run_object, Run::Dry).await {
        Ok(after) if patches.is_empty() && is_live(&after) => (Action::Nothing, live.clone()),
        Ok(mut after) => {
            if let Some((field, _)) = blocked_strategy(&object, &live) {
                after["spec"][field] = object["spec"][field].clone();
            }
            (Action::Apply(patches, object), after)
        }
        Err(error) if error.cause == Some(Cause::ImmutableField) => {
            if !desired.options.recreate || !is_prunable(&live) {
                let advice =
                    "delete it, or annotate its template with `plimsoll.dev/recreate: \"true\"`";
                return Reason::ImmutableField
                    .stop(format!("cannot change {key} ({advice}): {error}"));
            }
            // Delete only if the server would accept the replacement. It validates and admits a
            // new object before it reports that the name is taken.
            let object = with_inputs(desired, inputs);
            match handle.create(&object, Run::Dry).await {
                Err(error) if !error.is_conflict() => {
                    return Err(Stop::failed("recreate", key)(error));
                }
                _ => (Action::Recreate, object),
            }
        }
        Err(error) => match ownership::fields_in_current_version(&live) {
            // The server cannot convert `managedFields` entries of a removed version.
            Some(fields) if error.cause == Some(Cause::VersionRemoved) => {
                patches.insert(0, json!({"metadata": {"managedFields": fields}}));
                (Action::Apply(patches, object.clone()), object)
            }
            _ => return Err(Stop::failed("apply", key)(error)),
        },
    };
    if key.is_definition()
        && let Action::Apply(patches, object) = &action
    {
        // The dry run still had the fields of the managers that are about to be taken over.
        let after = if patches.is_empty() { &after } else { object };
        let refusal = narrowing::refusal_reason(handle.remote, desired, owner, &live, after);
        if let Some(why) = refusal.await? {
            return Ok(unchanged(Action::Keep(why), live));
        }
    }
    Ok(Change { action, before: Some(live), after })
}

fn with_inputs(desired: &DesiredObject, inputs: &LiveInputs) -> Value {
    let mut object = desired.object();
    if let Some(hash) = &inputs.config_hash {
        set_config_hash(&mut object, hash);
    }
    if let Some(bundle) = &inputs.ca_base64 {
        let set_ca = |config: Option<&mut Value>| {
            if let Some(config) = config.filter(|it| it["service"].is_object()) {
                config["caBundle"] = bundle.as_str().into();
            }
        };
        set_ca(object.get_mut("spec"));
        for webhook in items_mut(object.get_mut("webhooks")) {
            set_ca(webhook.get_mut("clientConfig"));
        }
    }
    object
}

/// Adapts `object` to `live`, with preconditions so that the apply can change no other object.
fn adapt_to_live(object: &mut Value, desired: &DesiredObject, live: &Value, owner: Ownership) {
    // A CRD is replaced only at the `resourceVersion` that was checked for narrowing.
    let mut pinned = owner != Ownership::Ours || desired.key.is_definition();
    let has_replicas = matches!(desired.key.group_kind(), ("apps", "Deployment" | "StatefulSet"));
    let is_unmanaged = desired.options.autoscaled || object["spec"]["replicas"].is_null();
    if has_replicas && object["spec"].is_object() && is_unmanaged {
        remove(&mut object["spec"], "replicas");
        // A field that its last owner drops goes back to its default.
        if owner == Ownership::Adopted || ownership::solely_owns_replicas(live) {
            object["spec"]["replicas"] = live["spec"]["replicas"].clone();
            pinned = true;
        }
    }
    // A chart leaves a Secret's value empty for a controller to fill, which repair must not undo.
    if desired.is_from_chart()
        && desired.key.is_secret()
        && let Some(data) = object.get_mut("data").and_then(Value::as_object_mut)
    {
        let is_filled =
            |key: &str| !text(&live["data"][key]).is_empty() && !ownership::owns_data(live, key);
        data.retain(|key, value| !text(value).is_empty() || !is_filled(key));
    }
    // A user may turn off pruning on the live object, if the template does not set the annotation.
    let is_kept =
        !is_prunable(live) && object["metadata"]["annotations"]["plimsoll.dev/prune"].is_null();
    if is_kept && is_prunable(object) {
        remove(&mut object["metadata"], "ownerReferences");
    }
    object["metadata"]["uid"] = live["metadata"]["uid"].clone();
    if pinned {
        object["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
    }
}

/// A `rollingUpdate` that the server defaulted has no owner, so no apply can remove it.
fn blocked_strategy<'a>(object: &'a Value, live: &Value) -> Option<(&'static str, &'a Value)> {
    ["strategy", "updateStrategy"].into_iter().find_map(|field| {
        let strategy = &object["spec"][field]["type"];
        let is_blocked = ObjectKey::of(live).group == "apps"
            && (strategy == "Recreate" || strategy == "OnDelete")
            && live["spec"][field]["type"] == "RollingUpdate";
        is_blocked.then_some((field, strategy))
    })
}

/// The merge patch from `from` to `to`.
fn merge_diff(from: &Value, to: &Value) -> Value {
    let (Some(from), Some(to)) = (from.as_object(), to.as_object()) else { return to.clone() };
    let removed =
        from.keys().filter(|name| !to.contains_key(*name)).map(|name| (name.clone(), Value::Null));
    let changed = to.iter().filter(|(name, value)| from.get(*name) != Some(value));
    let changed = changed.map(|(name, value)| {
        (name.clone(), merge_diff(from.get(name).unwrap_or(&Value::Null), value))
    });
    removed.chain(changed).collect()
}

impl Change {
    /// Returns the written object, or `None` if it was deleted to be created again.
    pub(super) async fn run(self, handle: &Handle<'_>, key: &ObjectKey) -> Result<Option<Value>> {
        let (mut live, failed) = (self.before.unwrap_or_default(), Stop::failed("apply", key));
        let written = match self.action {
            Action::Nothing | Action::Keep(_) => Ok(live),
            Action::Create(object) => handle.create(&object, Run::Real).await,
            Action::Patch(patch) => handle.merge_patch(&live, patch).await,
            Action::Apply(patches, mut object) => {
                for patch in patches {
                    live = handle.merge_patch(&live, patch).await.map_err(&failed)?;
                    if let Some(version) = object["metadata"].get_mut("resourceVersion") {
                        *version = live["metadata"]["resourceVersion"].clone();
                    }
                }
                handle.apply(&object, Run::Real).await
            }
            Action::Recreate => {
                // The old Pods go first: they may hold ports or volumes that the new ones need.
                let params = match key.is_workload() {
                    true => DeleteParams::foreground(),
                    false => DeleteParams::background(),
                };
                return handle.delete(&live, params).await.map(|_| None).map_err(&failed);
            }
        };
        written.map(Some).map_err(&failed)
    }
}
