//! What planning a release reads from its cluster, outside of the module's own lookups.

use plimsoll_contract::{
    Diagnostic,
    chart::{Capabilities, Fact},
    facts::{Query, Served},
};
use plimsoll_runtime::Facts;
use serde::Deserialize;
use serde_json::Value;

use super::record::StoredRelease;
use crate::site::{ObjectKey, PlanError, PlanErrorKind, SetName};

/// A cluster, read with the operator's rights and not with the module's grants.
pub(super) struct Surroundings<'a> {
    pub(super) facts: &'a dyn Facts,
    pub(super) operator_namespace: &'a str,
}

fn fault(message: String) -> PlanError {
    PlanError::new(PlanErrorKind::RenderFault, Diagnostic::new(message))
}

impl Surroundings<'_> {
    /// A failed read is an error. Taking it for absence would give a release a new seed.
    pub(super) fn get(&self, query: &Query) -> Result<Option<Value>, PlanError> {
        let failed = |why: String| fault(format!("cannot read {}: {why}", describe(query)));
        let json = self.facts.resolve(query).map_err(|error| failed(error.0))?;
        let parse = |json: &str| {
            serde_json::from_str(json).map_err(|_| failed("it nests too deeply".into()))
        };
        json.as_deref().map(parse).transpose()
    }

    pub(super) fn object(
        &self,
        api_version: &str,
        key: &ObjectKey,
    ) -> Result<Option<Value>, PlanError> {
        self.get(&Query::Object {
            api_version: api_version.into(),
            kind: key.kind.clone(),
            namespace: key.namespace().map(Into::into),
            name: key.name.clone(),
        })
    }

    pub(super) fn capabilities(&self) -> Result<Capabilities, PlanError> {
        let found = self.get(&Fact::Capabilities.query())?;
        let found = found.and_then(|it| Capabilities::deserialize(it).ok());
        found.ok_or_else(|| fault("the cluster's version is unknown".into()))
    }

    pub(super) fn stored(&self, set: &SetName) -> Result<Option<StoredRelease>, PlanError> {
        let key = set.release_secret(self.operator_namespace);
        let read =
            |secret| StoredRelease::read(&secret).map_err(|why| fault(format!("{key} {why}")));
        self.object("v1", &key)?.map(read).transpose()
    }

    /// Whether the set has applied objects for the Site with this UID, which is empty for a singleton.
    pub(super) fn has_inventory(&self, set: &SetName, site_uid: &str) -> Result<bool, PlanError> {
        let key = ObjectKey::new("plimsoll.dev", "Inventory", "", &set.inventory());
        let found = self.object("plimsoll.dev/v1alpha1", &key)?;
        Ok(found.is_some_and(|it| crate::json::text(&it["spec"]["siteUID"]) == site_uid))
    }

    /// `None` if the cluster does not serve the kind.
    pub(super) fn is_namespaced(
        &self,
        api_version: &str,
        kind: &str,
    ) -> Result<Option<bool>, PlanError> {
        let found =
            self.get(&Query::Kind { api_version: api_version.into(), kind: kind.into() })?;
        Ok(found.and_then(|it| Served::deserialize(it).ok()).map(|it| it.namespaced))
    }
}

fn describe(query: &Query) -> String {
    match query {
        _ if Fact::of(query).is_some() => "the cluster's version and kinds".into(),
        other => other.to_string(),
    }
}
