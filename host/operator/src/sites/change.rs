//! What one object needs, found by dry run, and then done.

use kube::api::DeleteParams;
use plimsoll_engine::{
    json::{items_mut, remove},
    site::{DesiredObject, ObjectKey, is_prunable, set_config_hash},
};
use plimsoll_kube::{
    api::{ApiError, Cause},
    objects::{Handle, Run},
};
use serde_json::{Value, json};

use super::{
    narrowing,
    outcome::{Reason, Stop},
    ownership::{self, Ownership},
    preserve,
    watch::without_server_fields,
};

/// What the live cluster adds to a planned object.
#[derive(Debug, Default, Hash)]
pub(super) struct LiveInputs {
    pub(super) config_hash: Option<String>,
    /// In base64.
    pub(super) ca_bundle: Option<String>,
}

pub(super) enum Action {
    Nothing,
    /// A CRD that stays as it is, for this reason.
    Keep(String),
    /// A preserved object that is absent.
    Create(Value),
    /// A merge patch of a preserved object.
    Patch(Value),
    /// An apply, after the merge patches that clear its way.
    Apply(Vec<Value>, Value),
    /// A deletion, after which the object is absent like any other.
    Recreate,
}

pub(super) struct Change {
    pub(super) action: Action,
    pub(super) before: Option<Value>,
    /// As far as can be told beforehand.
    pub(super) after: Value,
}

/// Decides, and writes nothing. `live` comes with the set's title to it.
pub(super) async fn plan_change(
    handle: &Handle<'_>,
    desired: &DesiredObject,
    inputs: &LiveInputs,
    live: Option<(Value, Ownership)>,
) -> Result<Change, Stop> {
    let (key, mut object) = (&desired.key, complete(desired, inputs));
    let Some((live, owner)) = live else {
        let (tried, action) = if desired.options.preserve {
            (handle.create(&object, Run::Dry).await, Action::Create(object.clone()))
        } else {
            // No stored object has this version, so the apply can create one but never change one.
            let mut create_only = object.clone();
            create_only["metadata"]["resourceVersion"] = "1".into();
            (handle.apply(&create_only, Run::Dry).await, Action::Apply(Vec::new(), create_only))
        };
        let after = match tried {
            // It may need what comes before it, such as its namespace or its ServiceAccount.
            Err(error) if error.is_not_found() || error.cause == Some(Cause::MissingDependency) => {
                object
            }
            tried => tried.map_err(Stop::failed("apply", key))?,
        };
        return Ok(Change { action, before: None, after });
    };
    if desired.options.preserve && key.is_definition() {
        narrowing::check_preserved(desired, &live)?;
        return Ok(Change { action: Action::Nothing, before: Some(live.clone()), after: live });
    }
    if desired.options.preserve {
        let after = preserve::merged(desired, &object, &live)
            .map_err(|why| Reason::ReconcileError.because(format!("cannot update {key}: {why}")))?;
        let action =
            if after == live { Action::Nothing } else { Action::Patch(difference(&live, &after)) };
        return Ok(Change { action, before: Some(live), after });
    }

    adapt_to_live(&mut object, desired, &live, &owner);
    let mut first = Vec::new();
    if owner == Ownership::Adopted && (desired.options.adopt || is_prunable(&object)) {
        let fields = ownership::taken_over(&live, &desired.options.take_over);
        first.extend(fields.map(|fields| json!({"metadata": {"managedFields": fields}})));
    }
    let mut trial = object.clone();
    if let Some((field, strategy)) = blocked_strategy(&object, &live) {
        first.push(json!({"spec": {field: {"type": strategy, "rollingUpdate": null}}}));
        trial["spec"][field] = live["spec"][field].clone();
    }
    let (action, after) = match handle.apply(&trial, Run::Dry).await {
        Ok(after) if first.is_empty() && is_same(&after, &live) => (Action::Nothing, live.clone()),
        Ok(mut after) => {
            if let Some((field, _)) = blocked_strategy(&object, &live) {
                after["spec"][field] = object["spec"][field].clone();
            }
            (Action::Apply(first, object), after)
        }
        Err(error) if error.cause == Some(Cause::ImmutableField) => {
            let object = complete(desired, inputs);
            check_replacement(handle, desired, &object, &live, &error).await?;
            (Action::Recreate, object)
        }
        Err(error) => match ownership::in_current_version(&live) {
            // Fields that were recorded in a version that is gone cannot be converted.
            Some(fields) if error.cause == Some(Cause::VersionRemoved) => {
                first.insert(0, json!({"metadata": {"managedFields": fields}}));
                (Action::Apply(first, object.clone()), object)
            }
            _ => return Err(Stop::failed("apply", key)(error)),
        },
    };
    if key.is_definition()
        && let Action::Apply(first, object) = &action
    {
        // The dry run still had the fields of the managers that are about to be taken over.
        let after = if first.is_empty() { &after } else { object };
        let refusal_reason =
            narrowing::refusal_reason(handle.remote, desired, &owner, &live, after).await?;
        if let Some(why) = refusal_reason {
            return Ok(Change {
                action: Action::Keep(why),
                before: Some(live.clone()),
                after: live,
            });
        }
    }
    Ok(Change { action, before: Some(live), after })
}

fn complete(desired: &DesiredObject, inputs: &LiveInputs) -> Value {
    let mut object = desired.object();
    if let Some(hash) = &inputs.config_hash {
        set_config_hash(&mut object, hash);
    }
    if let Some(bundle) = &inputs.ca_bundle {
        let trust = |config: Option<&mut Value>| {
            if let Some(config) = config.filter(|it| it["service"].is_object()) {
                config["caBundle"] = bundle.as_str().into();
            }
        };
        trust(object.get_mut("spec"));
        items_mut(object.get_mut("webhooks"))
            .iter_mut()
            .for_each(|it| trust(it.get_mut("clientConfig")));
    }
    object
}

/// Adapts `object` to the one that it is about to change, and to no other.
fn adapt_to_live(object: &mut Value, desired: &DesiredObject, live: &Value, owner: &Ownership) {
    // A CRD is replaced only in the form that it was compared in.
    let mut pinned = *owner != Ownership::Ours || desired.key.is_definition();
    let scales = matches!(desired.key.group_kind(), ("apps", "Deployment" | "StatefulSet"));
    if scales
        && object["spec"].is_object()
        && (desired.options.autoscaled || object["spec"]["replicas"].is_null())
    {
        remove(&mut object["spec"], "replicas");
        // A field that its last owner drops goes back to its default.
        if *owner == Ownership::Adopted || ownership::alone_sets_replicas(live) {
            object["spec"]["replicas"] = live["spec"]["replicas"].clone();
            pinned = true;
        }
    }
    // A user may ask to keep what the template says nothing about.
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
        let wanted = &object["spec"][field]["type"];
        let is_blocked = ObjectKey::of(live).group == "apps"
            && (wanted == "Recreate" || wanted == "OnDelete")
            && live["spec"][field]["type"] == "RollingUpdate";
        is_blocked.then_some((field, wanted))
    })
}

fn is_same(after: &Value, live: &Value) -> bool {
    without_server_fields(after) == without_server_fields(live)
}

/// Nothing is deleted unless that was asked for, and the server would take what replaces it.
async fn check_replacement(
    handle: &Handle<'_>,
    desired: &DesiredObject,
    object: &Value,
    live: &Value,
    refusal: &ApiError,
) -> Result<(), Stop> {
    let key = &desired.key;
    if !desired.options.recreate || !is_prunable(live) {
        let advice = "delete it, or annotate its template with `plimsoll.dev/recreate: \"true\"`";
        return Err(Reason::ImmutableField
            .because(format!("cannot change {key} ({advice}): {refusal}"))
            .into());
    }
    // The server validates and admits a new object before it finds that the name is taken.
    match handle.create(object, Run::Dry).await {
        Err(error) if !error.is_conflict() => Err(Stop::failed("recreate", key)(error)),
        _ => Ok(()),
    }
}

/// The merge patch from `from` to `to`.
fn difference(from: &Value, to: &Value) -> Value {
    let (Some(from), Some(to)) = (from.as_object(), to.as_object()) else { return to.clone() };
    let gone =
        from.keys().filter(|name| !to.contains_key(*name)).map(|name| (name.clone(), Value::Null));
    let changed = to.iter().filter(|(name, value)| from.get(*name) != Some(value));
    let changed = changed.map(|(name, value)| {
        (name.clone(), difference(from.get(name).unwrap_or(&Value::Null), value))
    });
    gone.chain(changed).collect()
}

impl Change {
    /// Returns the object as it is now, or `None` if it was deleted to be created again.
    pub(super) async fn perform(
        self,
        handle: &Handle<'_>,
        key: &ObjectKey,
    ) -> Result<Option<Value>, Stop> {
        let (mut live, refused) = (self.before.unwrap_or_default(), Stop::failed("apply", key));
        let written = match self.action {
            Action::Nothing | Action::Keep(_) => Ok(live),
            Action::Create(object) => handle.create(&object, Run::Real).await,
            Action::Patch(patch) => handle.merge_patch(&live, patch).await,
            Action::Apply(first, mut object) => {
                for patch in first {
                    live = handle.merge_patch(&live, patch).await.map_err(&refused)?;
                    if let Some(version) = object["metadata"].get_mut("resourceVersion") {
                        *version = live["metadata"]["resourceVersion"].clone();
                    }
                }
                handle.apply(&object, Run::Real).await
            }
            Action::Recreate => {
                // The old Pods go first: they may hold ports or volumes that the new ones need.
                let params = if key.is_workload() {
                    DeleteParams::foreground()
                } else {
                    DeleteParams::background()
                };
                return handle.delete(&live, params).await.map(|_| None).map_err(&refused);
            }
        };
        written.map(Some).map_err(&refused)
    }
}
