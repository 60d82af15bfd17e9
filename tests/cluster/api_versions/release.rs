//! What is known of one release, and the rows that follow from it.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_defaults::{Builtin, Shape};

#[derive(Default)]
pub(super) struct Release {
    pub(super) minor: u8,
    pub(super) kinds: Vec<Kind>,
    /// By its name, each struct's fields, with the name of the struct that each one holds.
    pub(super) structs: BTreeMap<String, BTreeMap<String, Option<String>>>,
}

pub(super) struct Kind {
    pub(super) api_version: String,
    pub(super) name: String,
    pub(super) resource: String,
    pub(super) is_namespaced: bool,
    /// Its key in [`Release::structs`].
    pub(super) root: String,
    /// The last words of its `deprecated` row.
    pub(super) deprecation: Option<String>,
}

impl Kind {
    /// Kubernetes stopped serving these in 1.16, though a flag could bring them back until 1.18.
    fn ended_in_1_16(&self) -> bool {
        self.api_version.starts_with("apps/v1beta")
            || self.api_version == "extensions/v1beta1" && self.name != "Ingress"
    }
}

impl Release {
    pub(super) fn rows(&self) -> Vec<String> {
        let mut rows = vec!["releases".to_owned()];
        let mut pairs = BTreeMap::new();
        for kind in self.kinds.iter().filter(|kind| self.minor < 16 || !kind.ended_in_1_16()) {
            let Kind { api_version, name, resource, .. } = kind;
            let scope = if kind.is_namespaced { "namespaced" } else { "cluster" };
            rows.push(format!("kind {api_version} {name} {resource} {scope}"));
            rows.extend(
                kind.deprecation.iter().map(|it| format!("deprecated {api_version} {name} {it}")),
            );
            if let Some(of) = Builtin::find(api_version, name) {
                self.pair(Shape::Struct(of), &kind.root, &mut pairs);
            }
        }
        // One struct can stand for several of this release. It then has the fields of them all.
        for (owner, (of, theirs)) in pairs {
            let ours: BTreeSet<_> = of.fields().map(|(name, _)| name).collect();
            let theirs: BTreeSet<_> =
                theirs.iter().flat_map(|it| self.structs[*it].keys()).map(String::as_str).collect();
            rows.extend(ours.difference(&theirs).map(|field| format!("lacks {owner} {field}")));
            rows.extend(theirs.difference(&ours).map(|field| format!("has {owner} {field}")));
        }
        rows
    }

    /// Pairs the structs that are in the same place, since their names change between releases.
    fn pair<'a>(
        &'a self,
        ours: Shape,
        theirs: &'a str,
        pairs: &mut BTreeMap<&'static str, (Builtin, BTreeSet<&'a str>)>,
    ) {
        let of = match ours {
            Shape::List(of) | Shape::Map(of) => return self.pair(*of, theirs, pairs),
            Shape::Struct(of) => of,
            _ => return,
        };
        let Some(fields) = self.structs.get(theirs) else { return };
        if pairs.entry(of.name()).or_insert((of, BTreeSet::new())).1.insert(theirs) {
            for (name, shape) in of.fields() {
                if let Some(Some(theirs)) = fields.get(name) {
                    self.pair(shape, theirs, pairs);
                }
            }
        }
    }
}
