//! Finds the kinds that a template reads from `data.inventory`.
//!
//! Gatekeeper holds whatever its administrator syncs. A module must name its kinds at load, so they
//! come from the code, from the template's annotation, and from the source's Config and SyncSets.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_defaults::{Builtin, builtin_kinds};
use plimsoll_rego::Reference;
use plimsoll_sdk::contract::facts::group;
use serde_json::Value;

use crate::{
    load::{
        objects::{Foreign, Objects},
        reader::Reader,
    },
    request::api_version,
};

const ANNOTATION: &str = "metadata.gatekeeper.sh/requires-sync-data";

/// Each kind with its API versions in one group, the preferred first. `None` if they cannot be told.
pub(super) fn kinds(
    references: &[&Reference],
    template: &Foreign<'_>,
    objects: &Objects<'_>,
) -> Option<Vec<(String, Vec<String>)>> {
    let configs =
        objects.of_kind("Config").map(|it| it.object.get("spec").get("sync").get("syncOnly"));
    let lists =
        configs.chain(objects.of_kind("SyncSet").map(|it| it.object.get("spec").get("gvks")));
    let lists = Vec::from_iter(lists.filter(Reader::is_set));
    let mut declared = Vec::from_iter(lists.iter().flat_map(Reader::items).map(|it| {
        let [group, version, kind] =
            ["group", "version", "kind"].map(|key| it.get(key).text().unwrap_or_default());
        (api_version(group, version), kind.to_owned())
    }));
    declared.extend(required(template));
    let is_declared = !lists.is_empty() || !declared.is_empty();

    let mut wanted = Vec::new();
    for reference in references {
        let at = match reference.key(1) {
            Some("cluster") => Some(2),
            Some("namespace") => Some(3),
            _ => None,
        };
        let [version, kind] = [0, 1].map(|offset| reference.key(at? + offset));
        let fits = |it: &&(String, String)| {
            version.is_none_or(|own| own == it.0) && kind.is_none_or(|own| own == it.1)
        };
        let found = Vec::from_iter(declared.iter().filter(fits).cloned());
        match (version, kind) {
            (Some(version), Some(kind)) => wanted.push((version.into(), kind.into())),
            _ if !found.is_empty() => wanted.extend(found),
            (None, Some(kind)) if builtin_versions(kind).next().is_some() => {
                wanted.extend(builtin_versions(kind))
            }
            _ if is_declared => {}
            _ => return None,
        }
    }
    let mut by_kind = BTreeMap::<_, Vec<String>>::new();
    let mut seen = BTreeSet::new();
    for (version, kind) in wanted.iter().filter(|it| seen.insert(*it)) {
        by_kind.entry((kind, group(version))).or_default().push(version.clone());
    }
    Some(by_kind.into_iter().map(|((kind, _), versions)| (kind.clone(), versions)).collect())
}

/// The stable versions of a built-in kind.
fn builtin_versions(kind: &str) -> impl Iterator<Item = (String, String)> {
    let groups = builtin_kinds().filter(move |it| it.kind == kind).map(|it| it.group);
    let versions = groups.flat_map(|group| ["v2", "v1"].map(|version| api_version(group, version)));
    versions
        .filter(|version| Builtin::find(version, kind).is_some())
        .map(|version| (version, kind.into()))
}

/// The kinds in the template's annotation: requirements, each a list of alternatives.
fn required(template: &Foreign<'_>) -> Vec<(String, String)> {
    let field = template.object.get("metadata").get("annotations").get(ANNOTATION);
    let Some(text) = field.text() else { return Vec::new() };
    let Ok(requirements) = serde_json::from_str::<Vec<Vec<Value>>>(text.trim().trim_matches('"'))
    else {
        field.warn(
            format!("the annotation `{ANNOTATION}` cannot be read"),
            "it is JSON: a list of lists of `{groups, versions, kinds}`",
        );
        return Vec::new();
    };
    let mut all = Vec::new();
    for alternatives in &requirements {
        let mut kinds = Vec::new();
        for alternative in alternatives {
            let list =
                |key| alternative[key].as_array().into_iter().flatten().filter_map(Value::as_str);
            let versions =
                list("groups").flat_map(|group| list("versions").map(|it| api_version(group, it)));
            kinds.extend(
                versions.flat_map(|version| {
                    list("kinds").map(move |it| (version.clone(), it.to_owned()))
                }),
            );
        }
        // A version that Kubernetes has removed would only need a grant and a watch for nothing.
        let is_served = |(version, kind): &(String, String)| Builtin::find(version, kind).is_some();
        if kinds.iter().any(is_served) {
            kinds.retain(is_served);
        }
        all.extend(kinds);
    }
    all
}
