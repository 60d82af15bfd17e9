//! Loads a new version of a module. Everything that can fail happens here, while the last good
//! version keeps serving.

use std::sync::Arc;

use plimsoll_kube::facts::Cache;
use plimsoll_runtime::{ModuleSpec, Runtime};
use tokio::sync::{Semaphore, watch};

use super::{registration::Registrar, rights};
use crate::shared::{
    archive::Record,
    leader::Leadership,
    metrics::Metrics,
    registry::{Problem, Provenance, Registry, Slots, Version},
    sources::{Opened, Sources, blocking},
};

pub(super) struct Loader {
    pub(super) runtime: Runtime,
    pub(super) sources: Sources,
    pub(super) facts: Cache,
    pub(super) registrar: Registrar,
    pub(super) leadership: Leadership,
    pub(super) metrics: Metrics,
    pub(super) slots: watch::Sender<Option<Slots>>,
    pub(super) load_permits: Semaphore,
}

impl Loader {
    pub(super) fn registry(&self) -> Registry {
        Registry(self.slots.subscribe())
    }

    /// Reuses what it can of `known`, and returns one of them if nothing at all has changed.
    pub(super) async fn prepare(
        &self,
        name: &str,
        spec: &ModuleSpec,
        opened: Opened,
        known: &[Arc<Version>],
    ) -> Result<Arc<Version>, Problem> {
        let Opened { module, origin, signer } = opened;
        let setup = spec.setup();
        let same = known.iter().find(|it| {
            it.loaded.module().digest() == module.digest() && *it.loaded.setup() == setup
        });
        let (loaded, record) = {
            let _permit = self.load_permits.acquire().await;
            let (runtime, spec, loaded) =
                (self.runtime.clone(), spec.clone(), same.map(|it| it.loaded.clone()));
            blocking(move || {
                let loaded =
                    loaded.map_or_else(|| runtime.load(&module, &setup).map(Arc::new), Ok)?;
                Ok((loaded, Record::new(&spec, &module, origin)))
            })
            .await?
        };
        let provenance = Provenance { record: Some(record), signer };
        if let Some(same) =
            same.filter(|same| same.mode == spec.mode && same.provenance == provenance)
        {
            return Ok(same.clone());
        }
        rights::check(self.facts.client(), &loaded, spec.mode).await?;
        let facts = match same.and_then(|same| same.cluster.clone()) {
            Some(facts) => facts,
            None => Arc::new(self.facts.subscribe(&loaded).await.map_err(|error| Problem {
                reason: "FactsForbidden",
                message: format!(
                    "the operator may not watch what the module reads: {error} (allow `get`, `list` \
                     and `watch` in a ClusterRole labelled `plimsoll.dev/aggregate-to-facts: \"true\"`)"
                ),
            })?),
        };
        let version = Version {
            cluster: Some(facts.clone()),
            provenance,
            ..Version::new(name.into(), loaded, facts, spec.mode)
        };
        if same.is_none() {
            self.registrar.dry_run(name, &version.hooks).await.map_err(|error| Problem {
                reason: "InvalidRules",
                message: format!("the API server refuses the module's match rules: {error}"),
            })?;
            self.metrics.count_load(name, "loaded");
        }
        Ok(Arc::new(version))
    }
}
