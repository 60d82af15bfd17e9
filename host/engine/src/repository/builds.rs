//! Keeps builds apart that disagree about the cluster, such as two overlays that give one Namespace
//! different labels.

use std::collections::{BTreeMap, HashMap, HashSet};

use plimsoll_manifests::Object;

/// The objects that can be checked together, and those of each build that needs its own context.
pub(super) fn partition(objects: &[Object]) -> (Vec<&Object>, Vec<Vec<&Object>>) {
    let (mut first, mut disagreeing) = (HashMap::new(), HashSet::new());
    // Builds often label these two differently, and labels on them change no verdict.
    let is_deciding = |it: &&Object| {
        it.is_context() && !["CustomResourceDefinition", "ServiceAccount"].contains(&&*it.kind)
    };
    for object in objects.iter().filter(is_deciding) {
        let key = (&object.kind, &object.namespace, &object.name);
        if *first.entry(key).or_insert(object.json()) != object.json() {
            disagreeing.extend(build_of(object));
        }
    }
    let (mut together, mut apart) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for object in objects {
        match build_of(object).filter(|build| disagreeing.contains(build)) {
            Some(build) => apart.entry(build).or_default().push(object),
            None => together.push(object),
        }
    }
    (together, apart.into_values().collect())
}

fn build_of(object: &Object) -> Option<&str> {
    object.provenance().kustomization.as_deref()
}
