//! Keeps builds apart that disagree about the cluster, such as two overlays that give one Namespace
//! different labels.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, HashMap, HashSet},
};

use plimsoll_manifests::Object;

use crate::admission::{Batch, CheckOptions};

/// The objects that decide verdicts on others, by kind, namespace and name.
type Context<'a> = HashMap<(&'a str, &'a Option<String>, &'a str), &'a str>;

/// The batches in which to check the objects that are selected: first those that can be checked
/// together, then those of each group of builds that needs its own context.
pub(super) fn batches<'a>(
    all: &'a [Object],
    options: &CheckOptions,
    is_selected: impl Fn(&Object) -> bool,
) -> Vec<Batch<'a>> {
    let select = |objects: &[&'a Object]| {
        Vec::from_iter(objects.iter().copied().filter(|it| is_selected(it)))
    };
    let (together, apart) = partition(all);
    let shared = Batch { objects: select(&together), applied: all.into() };
    let is_needed = |it: &&Object| it.is_context() || options.old.is_some();
    let needed = LazyCell::new(|| {
        // Of two objects with one name, the first is the fact.
        let mut seen = HashSet::new();
        Vec::from_iter(
            all.iter().filter(is_needed).filter(|it| !is_deciding(it) || seen.insert(key(it))),
        )
    });
    let own_batch = |own: Vec<&'a Object>| {
        let objects = Some(select(&own)).filter(|it| !it.is_empty())?;
        let applied = own.into_iter().filter(is_needed).chain(needed.iter().copied());
        Some(Batch { objects, applied: applied.cloned().collect() })
    };
    [shared].into_iter().chain(apart.into_iter().filter_map(own_batch)).collect()
}

fn partition(objects: &[Object]) -> (Vec<&Object>, Vec<Vec<&Object>>) {
    let (mut first, mut disagreeing) = (Context::new(), HashSet::new());
    for object in objects.iter().filter(|it| is_deciding(it)) {
        if *first.entry(key(object)).or_insert(object.json()) != object.json() {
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
    (together, group(apart.into_values()))
}

/// Puts together the builds that agree with each other, such as every application's `prod`. Each
/// batch indexes all CRDs again, so one for each build would take quadratic time.
fn group<'a>(builds: impl Iterator<Item = Vec<&'a Object>>) -> Vec<Vec<&'a Object>> {
    let mut groups: Vec<(Context<'a>, Vec<&'a Object>)> = Vec::new();
    for build in builds {
        let deciding = build.iter().filter(|it| is_deciding(it));
        let own: Context<'a> = deciding.map(|it| (key(it), it.json())).collect();
        let agrees = |other: &Context<'a>| {
            own.iter().all(|(key, json)| other.get(key).is_none_or(|it| it == json))
        };
        match groups.iter_mut().find(|(context, _)| agrees(context)) {
            Some((context, objects)) => {
                context.extend(own);
                objects.extend(build);
            }
            None => groups.push((own, build)),
        }
    }
    groups.into_iter().map(|(_, objects)| objects).collect()
}

/// Builds often label CRDs and ServiceAccounts differently, and those labels change no verdict.
fn is_deciding(object: &Object) -> bool {
    object.is_context() && !object.is_definition() && object.kind != "ServiceAccount"
}

fn key(object: &Object) -> (&str, &Option<String>, &str) {
    (&object.kind, &object.namespace, &object.name)
}

fn build_of(object: &Object) -> Option<&str> {
    object.provenance().kustomization.as_deref()
}
