//! Adapts a chart's objects to being kept in step. Helm writes them once, and then looks away.

use std::collections::BTreeMap;

use plimsoll_contract::chart::Origin;
use serde_json::{Value, json};

use crate::{
    json::{items_mut, remove, text},
    site::{ObjectKey, helm_annotations::is_hook},
};

/// The key of a rendered object whose kind is namespaced, if it is deployed to `namespace`.
pub(super) fn key_in(object: &Value, namespace: &str) -> ObjectKey {
    let mut key = ObjectKey::of(object);
    if key.namespace.is_empty() {
        key.namespace = namespace.into();
    }
    key
}

/// Splits `objects` into ordinary ones and hooks. `run` completes a `generateName`.
pub(super) fn adapt(
    objects: Vec<Value>,
    origins: &[Origin],
    namespace: &str,
    run: &str,
) -> [Vec<Value>; 2] {
    let (mut ordinary, mut hooks, mut seen) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (index, mut object) in objects.into_iter().enumerate() {
        let metadata = &object["metadata"];
        if let (true, Some(prefix)) =
            (text(&metadata["name"]).is_empty(), metadata["generateName"].as_str())
        {
            // As the API server would, but the same at each render of the revision.
            let name: String = prefix.chars().take(58).chain(run.chars().take(5)).collect();
            object["metadata"]["name"] = name.into();
        }
        let key = key_in(&object, namespace);
        if origins.get(index).is_some_and(|it| it.is_in_crds) && key.is_definition() {
            share_and_preserve(&mut object);
        } else if is_hook(&object) {
            hooks.push(object);
            continue;
        }
        if key.group_kind() == ("batch", "Job") && object["spec"].is_object() {
            // A Job that deletes itself would be created again, and so run without end.
            remove(&mut object["spec"], "ttlSecondsAfterFinished");
        }
        drop_empty_ca_bundles(&mut object);
        // Helm applies both of two objects with one name, so the last one wins.
        match *seen.entry(key).or_insert(ordinary.len()) {
            at if at < ordinary.len() => ordinary[at] = object,
            _ => ordinary.push(object),
        }
    }
    [ordinary, hooks]
}

/// Helm creates the CRDs in `crds/` if they are missing, and never changes or deletes them.
fn share_and_preserve(definition: &mut Value) {
    let Some(metadata) = definition["metadata"].as_object_mut() else { return };
    let annotations = metadata.entry("annotations").or_insert(Value::Null);
    if !annotations.is_object() {
        *annotations = json!({});
    }
    remove(annotations, "helm.sh/hook");
    annotations["plimsoll.dev/shared"] = "true".into();
    annotations["plimsoll.dev/preserve"] = "true".into();
}

/// An empty `caBundle` is there for a hook or a controller to fill, which repair must not undo.
fn drop_empty_ca_bundles(object: &mut Value) {
    let drop_from = |holder: Option<&mut Value>| {
        // `Cg==` is a line break.
        if let Some(holder) =
            holder.filter(|it| matches!(it["caBundle"].as_str(), Some("" | "Cg==")))
        {
            remove(holder, "caBundle");
        }
    };
    let key = ObjectKey::of(object);
    if key.is_definition() {
        drop_from(object.pointer_mut("/spec/conversion/webhook/clientConfig"));
    } else if key.is_registration() {
        drop_from(object.get_mut("spec"));
        items_mut(object.get_mut("webhooks"))
            .iter_mut()
            .for_each(|it| drop_from(it.get_mut("clientConfig")));
    }
}
