//! Tells from an object's status whether it has reached the state in its spec.

use plimsoll_engine::{
    json::{is_terminating, items, text},
    site::ObjectKey,
};
use serde_json::Value;

/// An object's health. Each text completes a sentence that starts with the object's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    /// Rolled out and healthy, or of a kind that has no health.
    Current,
    /// Still rolling out.
    InProgress(String),
    /// It will not become healthy without a change.
    Failed(String),
    /// Being deleted.
    Terminating,
}

/// The health of `object`, from its status.
pub fn of(object: &Value) -> Health {
    if is_terminating(object) {
        return Health::Terminating;
    }
    check(object).err().unwrap_or(Health::Current)
}

type Check = Result<(), Health>;

fn until(holds: bool, otherwise: impl FnOnce() -> String) -> Check {
    if holds { Ok(()) } else { Err(Health::InProgress(otherwise())) }
}

fn check(object: &Value) -> Check {
    let (key, spec, status) = (ObjectKey::of(object), &object["spec"], &object["status"]);
    let generation = object["metadata"]["generation"].as_i64();
    let is_recent =
        |holder: &Value| holder["observedGeneration"].as_i64().map(|seen| Some(seen) >= generation);
    // A status that lags behind the generation describes an older spec.
    let must_observe = key.group == "apps" && key.kind != "ControllerRevision";
    until(is_recent(status).unwrap_or(!must_observe), || {
        "is not yet seen by its controller".into()
    })?;

    let condition = |name: &str| items(&status["conditions"]).iter().find(|it| it["type"] == name);
    let why = |found: &Value| {
        let texts = [&found["message"], &found["reason"]].map(text);
        texts.iter().find(|it| !it.is_empty()).map(|it| format!(": {it}")).unwrap_or_default()
    };
    let fails = |name, state: &str, what: &str| match condition(name) {
        Some(found) if found["status"] == state => {
            Err(Health::Failed(format!("{what}{}", why(found))))
        }
        _ => Ok(()),
    };
    let holds = |name: &str| {
        let found = condition(name).unwrap_or(&Value::Null);
        until(found["status"] == "True" && is_recent(found) != Some(false), || {
            format!("is not {}{}", name.to_lowercase(), why(found))
        })
    };
    let count = |field: &str| status[field].as_i64().unwrap_or_default();
    let reaches = |field, wanted: i64, state: &str| {
        until(count(field) >= wanted, || format!("has {} of {wanted} Pods {state}", count(field)))
    };
    let replicas = spec["replicas"].as_i64().unwrap_or(1);
    let no_surplus = || until(count("replicas") <= replicas, || "still has old Pods".into());

    match key.group_kind() {
        ("apps", "Deployment") => {
            let rolled_out = reaches("updatedReplicas", replicas, "updated")
                .and_then(|()| no_surplus())
                .and_then(|()| reaches("availableReplicas", replicas, "available"));
            if rolled_out.is_err() {
                fails("ReplicaFailure", "True", "cannot create Pods")?;
                fails("Progressing", "False", "has stalled")?;
            }
            rolled_out
        }
        ("apps", "DaemonSet") => {
            let wanted = count("desiredNumberScheduled");
            reaches("updatedNumberScheduled", wanted, "updated")?;
            reaches("numberReady", wanted, "ready")?;
            reaches("numberAvailable", wanted, "available")
        }
        ("apps", "StatefulSet") => {
            let held = spec["updateStrategy"]["rollingUpdate"]["partition"].as_i64().unwrap_or(0);
            if spec["updateStrategy"]["type"] != "OnDelete" {
                reaches("updatedReplicas", replicas - held, "updated")?;
            }
            no_surplus()?;
            reaches("readyReplicas", replicas, "ready")
        }
        ("apps", "ReplicaSet") => reaches("availableReplicas", replicas, "available"),
        ("batch", "Job") if spec["suspend"] == true => Ok(()),
        ("batch", "Job") => fails("Failed", "True", "has failed").and_then(|()| holds("Complete")),
        ("", "Pod") => match text(&status["phase"]) {
            "Succeeded" => Ok(()),
            "Failed" => Err(Health::Failed("has failed".into())),
            _ => holds("Ready"),
        },
        ("", "PersistentVolumeClaim") => {
            until(status["phase"] == "Bound", || "is not bound".into())
        }
        ("", "Service") if spec["type"] == "LoadBalancer" => {
            until(!items(&status["loadBalancer"]["ingress"]).is_empty(), || "has no address".into())
        }
        ("apiregistration.k8s.io", "APIService") => holds("Available"),
        _ if key.is_definition() => {
            fails("NamesAccepted", "False", "has names that are taken")?;
            holds("Established")
        }
        _ => {
            fails("Stalled", "True", "has stalled")?;
            let busy = condition("Reconciling").filter(|it| it["status"] == "True");
            until(busy.is_none(), || "is being reconciled".into())?;
            condition("Ready").map_or(Ok(()), |_| holds("Ready"))
        }
    }
}

/// The condition of type `name` in the status of `object`, if its status is `status`.
pub fn condition<'a>(object: &'a Value, name: &str, status: &str) -> Option<&'a Value> {
    items(&object["status"]["conditions"])
        .iter()
        .find(|it| it["type"] == name && it["status"] == status)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn health(version: &str, kind: &str, status: Value) -> String {
        let (metadata, spec) = (json!({"generation": 2}), json!({"replicas": 1}));
        let object = json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec, "status": status});
        format!("{:?}", of(&object))
    }

    #[test]
    fn an_available_old_pod_beside_a_crashing_new_one_is_no_rollout() {
        let of = |seen, total, updated, available| {
            let status = json!({"observedGeneration": seen, "replicas": total, "updatedReplicas": updated, "availableReplicas": available});
            health("apps/v1", "Deployment", status)
        };
        assert_eq!(of(2, 1, 1, 1), "Current");
        assert_eq!(of(1, 1, 1, 1), r#"InProgress("is not yet seen by its controller")"#);
        assert_eq!(of(2, 2, 1, 1), r#"InProgress("still has old Pods")"#);
        assert_eq!(of(2, 1, 0, 1), r#"InProgress("has 0 of 1 Pods updated")"#);
        assert_eq!(of(2, 1, 1, 0), r#"InProgress("has 0 of 1 Pods available")"#);
        let stalled = json!({"observedGeneration": 2, "conditions": [{"type": "Progressing", "status": "False", "message": "timed out"}]});
        assert_eq!(health("apps/v1", "Deployment", stalled), r#"Failed("has stalled: timed out")"#);
    }

    #[test]
    fn a_daemon_set_needs_every_pod_updated_and_ready() {
        let of = |wanted, updated, ready| {
            let status = json!({"observedGeneration": 2, "desiredNumberScheduled": wanted, "updatedNumberScheduled": updated, "numberReady": ready, "numberAvailable": ready});
            health("apps/v1", "DaemonSet", status)
        };
        assert_eq!([of(0, 0, 0), of(3, 3, 3)], ["Current", "Current"]);
        assert_eq!(of(3, 2, 3), r#"InProgress("has 2 of 3 Pods updated")"#);
        assert_eq!(of(3, 3, 2), r#"InProgress("has 2 of 3 Pods ready")"#);
        assert!(health("apps/v1", "DaemonSet", json!({})).contains("not yet seen"));
    }

    #[test]
    fn a_custom_resource_follows_its_ready_condition_if_it_has_one() {
        let of = |condition| health("a.example/v1", "Thing", json!({"conditions": [condition]}));
        assert_eq!(health("a.example/v1", "Thing", Value::Null), "Current");
        assert_eq!(of(json!({"type": "Ready", "status": "True"})), "Current");
        assert_eq!(
            of(json!({"type": "Ready", "status": "True", "observedGeneration": 1})),
            r#"InProgress("is not ready")"#
        );
        assert_eq!(
            of(json!({"type": "Ready", "status": "False", "reason": "Cold"})),
            r#"InProgress("is not ready: Cold")"#
        );
        assert_eq!(of(json!({"type": "Stalled", "status": "True"})), r#"Failed("has stalled")"#);
    }

    #[test]
    fn a_terminating_definition_is_never_current() {
        let mut definition = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "status": {"conditions": [{"type": "Established", "status": "True"}]}});
        assert_eq!(of(&definition), Health::Current);
        definition["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z".into();
        assert_eq!(of(&definition), Health::Terminating);
    }
}
