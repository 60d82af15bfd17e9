//! The CustomResourceDefinitions among the facts and the manifests.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use plimsoll_contract::facts::group;
use plimsoll_validation::Definition;
use serde_json::Value;

use crate::Object;

/// A key added to a schema, for whether the CRD has the `status` subresource.
pub(crate) const HAS_STATUS: &str = "x-plimsoll-status";

/// By group and kind, the different CRDs of each kind, in the order in which they were added.
#[derive(Debug, Default)]
pub(crate) struct Definitions(BTreeMap<(String, String), Vec<Candidate>>);

#[derive(Debug)]
struct Candidate {
    definition: Arc<Definition>,
    /// The files that have a copy of it, and every folder above them.
    places: HashSet<PathBuf>,
    /// A CRD among the facts outranks the manifests' own, and one in `v1` outranks a `v1beta1`.
    rank: (bool, bool),
}

/// Reads a CRD, and marks its schemas with [`HAS_STATUS`].
pub(crate) fn read(crd: Value) -> Option<Arc<Definition>> {
    let mut definition = Definition::read(crd)?;
    for version in &mut definition.versions {
        version.schema[HAS_STATUS] = version.has_status.into();
    }
    Some(definition.into())
}

impl Definitions {
    /// Adds `crd` and returns it, unless it is too incomplete to define a kind.
    pub(crate) fn add(&mut self, crd: &Object, is_fact: bool) -> Option<Arc<Definition>> {
        let definition = read(crd.value())?;
        let rank = (is_fact, !crd.api_version.ends_with("/v1beta1"));
        let all = self.0.entry((definition.group.clone(), definition.kind.clone())).or_default();
        all.retain(|other| other.rank >= rank);
        if all.iter().all(|other| other.rank == rank) {
            let places = Path::new(&*crd.file).ancestors().map(Path::to_owned);
            match all.iter_mut().find(|other| other.definition == definition) {
                Some(same) => same.places.extend(places),
                None => all.push(Candidate {
                    definition: definition.clone(),
                    places: places.collect(),
                    rank,
                }),
            }
        }
        Some(definition)
    }

    /// The different CRDs of a kind.
    pub(crate) fn all(&self, group: &str, kind: &str) -> impl Iterator<Item = &Arc<Definition>> {
        self.candidates(group, kind).iter().map(|candidate| &candidate.definition)
    }

    /// The first schema by which objects of a kind are pruned.
    pub(crate) fn schema(&self, api_version: &str, kind: &str) -> Option<&Value> {
        let mut versions = self.all(group(api_version), kind).flat_map(|it| &it.versions);
        versions.find(|it| it.api_version == api_version && it.is_pruned()).map(|it| &it.schema)
    }

    /// Of the CRDs of the kind of `object`, those whose files are nearest to its own.
    pub(crate) fn nearest(&self, object: &Object) -> Vec<Arc<Definition>> {
        let all = self.candidates(object.group(), &object.kind);
        let is_in = |place: &Path| all.iter().any(|it| it.places.contains(place));
        let nearest =
            Path::new(&*object.file).ancestors().find(|place| all.len() > 1 && is_in(place));
        let is_nearest = |it: &&Candidate| nearest.is_none_or(|place| it.places.contains(place));
        all.iter().filter(is_nearest).map(|it| it.definition.clone()).collect()
    }

    fn candidates(&self, group: &str, kind: &str) -> &[Candidate] {
        self.0.get(&(group.to_owned(), kind.to_owned())).map_or(&[], Vec::as_slice)
    }
}
