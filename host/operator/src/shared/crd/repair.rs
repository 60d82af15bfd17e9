//! Restores the operator's own CRDs while it runs.

use futures::future::join_all;
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};
use plimsoll_engine::json::text;
use plimsoll_kube::api::{self, Backoff};
use serde_json::{Value, json};

use super::own::apply_own;

/// Restores each of the operator's CRDs when it is deleted, or a part of it is removed.
pub(crate) async fn repair(client: Client, definitions: Vec<Value>) {
    let kind = GroupVersionKind::gvk("apiextensions.k8s.io", "v1", "CustomResourceDefinition");
    let api = Api::all_with(client, &ApiResource::from_gvk(&kind));
    join_all(definitions.iter().map(|definition| repair_one(&api, definition))).await;
}

async fn repair_one(api: &Api<DynamicObject>, definition: &Value) {
    let name = text(&definition["metadata"]["name"]);
    let mut mirror = api::mirror_named(api.clone(), name);
    let mut backoff = Backoff::default();
    // The uid and generation last written. Writing again would give the same result.
    let mut repaired = None;
    loop {
        let is_intact = |live: &DynamicObject| {
            live.metadata.deletion_timestamp.is_some()
                || repaired == Some((live.metadata.uid.clone(), live.metadata.generation))
                || covers(&live.data["spec"], &definition["spec"])
        };
        let found = mirror.borrow_and_update().as_ref().map(|all| all.get(name).cloned());
        if found.is_some_and(|live| !live.is_some_and(|it| is_intact(&it))) {
            match apply_own(api.clone().into_client(), definition).await {
                Ok(live) => {
                    tracing::info!(definition = name, "repaired a definition");
                    let uid = live["metadata"]["uid"].as_str().map(String::from);
                    repaired = Some((uid, live["metadata"]["generation"].as_i64()));
                }
                Err(error) => {
                    tracing::warn!(definition = name, %error, "cannot repair a definition");
                    backoff.wait().await;
                    continue;
                }
            }
        }
        api::changed(&mut mirror).await;
    }
}

/// Whether `live` has all that `desired` has. Extra fields are allowed: during an upgrade, the
/// old leader must not remove what a new replica has added.
pub(crate) fn covers(live: &Value, desired: &Value) -> bool {
    match (live, desired) {
        (Value::Object(_), Value::Object(desired)) => desired.iter().all(|(name, desired)| {
            (name == "description" && desired.is_string()) || covers(&live[name], desired)
        }),
        (Value::Array(live), Value::Array(desired)) => {
            desired.iter().all(|desired| live.iter().any(|it| covers(it, desired)))
        }
        // The API server omits empty values.
        (Value::Null, _) => {
            [json!(null), json!([]), json!(false), json!(0), json!("")].contains(desired)
        }
        (Value::Number(live), Value::Number(desired)) => live.as_f64() == desired.as_f64(),
        _ => live == desired,
    }
}
