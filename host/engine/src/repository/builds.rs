//! Keeps builds apart that disagree about the cluster, such as two overlays that give one Namespace
//! different labels.

use std::collections::{BTreeMap, HashMap, HashSet};

use plimsoll_manifests::Object;

use crate::admission::{Batch, CheckOptions};

/// The batches in which to check the objects that are selected: first those that can be checked
/// together, then those of each build that needs its own context.
pub(super) fn batches<'a>(
    all: &'a [Object],
    options: &CheckOptions,
    is_selected: impl Fn(&Object) -> bool,
) -> impl Iterator<Item = Batch<'a>> {
    let select = move |objects: &[&'a Object]| {
        Vec::from_iter(objects.iter().copied().filter(|it| is_selected(it)))
    };
    let (together, apart) = partition(all);
    let shared = Batch { objects: select(&together), applied: all.into() };
    let own_batch = move |own: Vec<&'a Object>| {
        let objects = Some(select(&own)).filter(|it| !it.is_empty())?;
        // Of two objects with one name, the first is the fact.
        let is_needed = |it: &&Object| it.is_context() || options.old.is_some();
        Some(Batch {
            objects,
            applied: own.into_iter().chain(all).filter(is_needed).cloned().collect(),
        })
    };
    [shared].into_iter().chain(apart.into_iter().filter_map(own_batch))
}

fn partition(objects: &[Object]) -> (Vec<&Object>, Vec<Vec<&Object>>) {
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
