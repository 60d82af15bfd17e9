//! The version that a Module is serving, for commands that must agree with the webhook.

use kube::Client;
use plimsoll_runtime::{Module, ModuleSpec};

use crate::shared::{module_status::VersionStatus, sources::Sources};

/// A version read from the archive. After a rollback or a failed change, it differs from the
/// version in the Module's spec.
pub struct Serving {
    /// The module.
    pub module: Module,
    /// The spec that it was loaded for.
    pub spec: ModuleSpec,
}

impl Serving {
    /// Reads `version` from the cluster's Blobs, and verifies it by the keys of `registry`.
    pub async fn read(
        client: Client,
        registry: plimsoll_registry::Client,
        version: &VersionStatus,
    ) -> anyhow::Result<Self> {
        let sources = Sources::new(&client, client.default_namespace(), registry);
        let artifact = sources.open_archived(version).await;
        let (spec, artifact) = artifact.map_err(|problem| anyhow::anyhow!(problem.message))?;
        Ok(Self { module: artifact.module, spec: spec.module })
    }
}
