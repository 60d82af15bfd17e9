//! Loads a new version of a module. Everything that can fail happens here, while the last good
//! version keeps serving.

use std::sync::Arc;

use plimsoll_engine::site::FullModuleSpec;
use plimsoll_kube::facts::Cache;
use tokio::sync::{Semaphore, watch};

use super::{rbac, registration::Registrar};
use crate::shared::{
    archive::Record,
    context::Context,
    registry::{LoadProblem, ModuleEntries, Provenance, Version},
    sources::{Artifact, blocking},
};

pub(super) struct Loader {
    pub(super) context: Context,
    pub(super) facts: Cache,
    pub(super) registrar: Registrar,
    pub(super) entries: watch::Sender<Option<ModuleEntries>>,
    pub(super) load_permits: Semaphore,
}

impl Loader {
    /// Reuses the code and the watches of a `known` version, or all of it if nothing has changed.
    pub(super) async fn prepare(
        &self,
        name: &str,
        spec: &FullModuleSpec,
        artifact: Artifact,
        known: &[Arc<Version>],
    ) -> Result<Arc<Version>, LoadProblem> {
        let Artifact { module, origin, signer } = artifact;
        spec.check(module.manifest()).map_err(|it| LoadProblem::new("InvalidSpec", it))?;
        let (component, spec) = (spec.component.versioned(), &spec.module);
        let setup = spec.setup();
        let same = known.iter().find(|it| {
            it.loaded.module().digest() == module.digest() && *it.loaded.setup() == setup
        });
        let permit = self.load_permits.acquire().await;
        let (runtime, owned_spec, mode) = (self.context.runtime.clone(), spec.clone(), spec.mode);
        let loaded = same.map(|it| it.loaded.clone());
        let recorded = component.clone();
        let load = blocking(move || {
            let loaded = loaded.map_or_else(|| runtime.load(&module, &setup).map(Arc::new), Ok)?;
            Ok((loaded, Record::new(&owned_spec, recorded, &module, origin)))
        });
        let (loaded, record) = load.await?;
        drop(permit);
        let provenance = Provenance { record: Some(record), signer };
        if let Some(same) = same.filter(|it| it.mode == mode && it.provenance == provenance) {
            return Ok(same.clone());
        }
        rbac::check(self.facts.client(), &loaded, mode).await?;
        let facts = match same.and_then(|same| same.cluster.clone()) {
            Some(facts) => facts,
            None => Arc::new(self.facts.subscribe(&loaded).await.map_err(|error| LoadProblem {
                reason: "FactsForbidden",
                message: format!(
                    "the operator may not watch what the module reads: {error} (allow `get`, `list` \
                     and `watch` in a ClusterRole labelled `plimsoll.dev/aggregate-to-facts: \"true\"`)"
                ),
            })?),
        };
        let mut version = Version::new(name.into(), loaded, facts.clone(), mode);
        (version.cluster, version.provenance) = (Some(facts), provenance);
        version.component = component;
        if same.is_none() {
            self.registrar.dry_run(name, &version.hooks).await.map_err(|error| LoadProblem {
                reason: "InvalidRules",
                message: format!("the API server refuses the module's match rules: {error}"),
            })?;
            self.context.metrics.loads.with([name, "loaded"]).inc();
        }
        Ok(Arc::new(version))
    }
}
