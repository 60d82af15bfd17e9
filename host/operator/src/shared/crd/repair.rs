//! Keeps the operator's own CRDs in place while it runs.

use futures::future::join_all;
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};
use plimsoll_engine::json::text;
use plimsoll_kube::api::{self, Backoff};
use serde_json::{Value, json};

use super::own::apply_own;

/// Restores each of the operator's CRDs when it is deleted, or loses something.
pub(crate) async fn repair(client: Client, definitions: Vec<Value>) {
    let kind = GroupVersionKind::gvk("apiextensions.k8s.io", "v1", "CustomResourceDefinition");
    let api = Api::all_with(client, &ApiResource::from_gvk(&kind));
    join_all(definitions.iter().map(|definition| repair_one(&api, definition))).await;
}

async fn repair_one(api: &Api<DynamicObject>, definition: &Value) {
    let name = text(&definition["metadata"]["name"]);
    let mut mirror = api::mirror_named(api.clone(), name);
    let mut backoff = Backoff::default();
    // The last one that was written, which is as good as the server lets it be.
    let mut repaired = None;
    loop {
        let is_intact = |live: &DynamicObject| {
            live.metadata.deletion_timestamp.is_some()
                || repaired == Some((live.metadata.uid.clone(), live.metadata.generation))
                || covers(&live.data["spec"], &definition["spec"])
        };
        let is_broken = mirror
            .borrow_and_update()
            .as_ref()
            .is_some_and(|all| !all.get(name).is_some_and(|it| is_intact(it)));
        if is_broken {
            match apply_own(api.clone().into_client(), definition).await {
                Ok(live) => {
                    tracing::info!(definition = name, "repaired a definition");
                    let metadata = &live["metadata"];
                    let uid = metadata["uid"].as_str().map(String::from);
                    repaired = Some((uid, metadata["generation"].as_i64()));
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

/// Whether `live` has all that `wanted` has. More is fine: during an upgrade, the old leader
/// must not take away what a new replica has added.
pub(crate) fn covers(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (Value::Object(_), Value::Object(wanted)) => wanted.iter().all(|(name, wanted)| {
            (name == "description" && wanted.is_string()) || covers(&live[name], wanted)
        }),
        (Value::Array(live), Value::Array(wanted)) => {
            wanted.iter().all(|wanted| live.iter().any(|it| covers(it, wanted)))
        }
        // The server leaves out what is empty.
        (Value::Null, wanted) => {
            [json!(null), json!([]), json!(false), json!(0), json!("")].contains(wanted)
        }
        (Value::Number(live), Value::Number(wanted)) => live.as_f64() == wanted.as_f64(),
        _ => live == wanted,
    }
}
