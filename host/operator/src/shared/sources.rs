//! Fetches a module from a spec's source, or from the archive.

use std::{path::Path, sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use plimsoll_engine::site::FullModuleSpec;
use plimsoll_kube::api;
use plimsoll_registry::{Client, Credentials, Origin, Package, Reference};
use plimsoll_runtime::{Digest, Loaded, Module, ModuleSource, ModuleSpec, Runtime, Setup};

use crate::shared::{
    archive::Archive,
    module_status::{ModuleStatus, VersionStatus},
    registry::{LoadProblem, Provenance, Version},
};

/// Long enough to download or compile a large guest. It ends the wait for a hung file system.
const LOAD_TIMEOUT: Duration = Duration::from_secs(120);

/// A module that is not compiled yet, with its registry origin and who signed it.
#[derive(Clone)]
pub(crate) struct Artifact {
    pub(crate) module: Module,
    pub(crate) origin: Option<Origin>,
    pub(crate) signer: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Sources {
    registry: Arc<Client>,
    pub(crate) archive: Archive,
    secrets: Api<Secret>,
}

impl From<Package> for Artifact {
    fn from(Package { module, origin, signer }: Package) -> Self {
        Self { module, origin: Some(origin), signer }
    }
}

impl From<Module> for Artifact {
    fn from(module: Module) -> Self {
        Self { module, origin: None, signer: None }
    }
}

/// Runs `work` on a blocking thread, and waits at most [`LOAD_TIMEOUT`].
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, LoadProblem> + Send + 'static,
) -> Result<T, LoadProblem> {
    let task = tokio::task::spawn_blocking(work);
    let message = match tokio::time::timeout(LOAD_TIMEOUT, task).await {
        Ok(Ok(outcome)) => return outcome,
        Ok(Err(_)) => "the host crashed while loading the module".into(),
        Err(_) => format!("loading took more than {} s", LOAD_TIMEOUT.as_secs()),
    };
    Err(LoadProblem { reason: "LoadFault", message })
}

pub(crate) fn reference(source: &ModuleSource) -> Result<Option<Reference>, LoadProblem> {
    let parsed = source.oci.as_deref().map(str::parse).transpose();
    parsed.map_err(|message| LoadProblem { reason: "InvalidSpec", message })
}

impl Sources {
    /// Pull secrets are read from `namespace`.
    pub(crate) fn new(client: &kube::Client, namespace: &str, registry: Client) -> Self {
        let secrets = Api::namespaced(client.clone(), namespace);
        Self { registry: Arc::new(registry), archive: Archive::new(client.clone()), secrets }
    }

    /// Fetches and compiles a module that has no Module resource.
    pub(crate) async fn load(
        &self,
        runtime: &Runtime,
        source: &ModuleSource,
        setup: Setup,
    ) -> Result<Loaded, LoadProblem> {
        let Artifact { module, .. } = match reference(source)? {
            Some(reference) => {
                self.open_remote(source, &reference, &[], &Default::default()).await?
            }
            None => self.open_local(source).await?,
        };
        let runtime = runtime.clone();
        blocking(move || Ok(runtime.load(&module, &setup)?)).await
    }

    /// A built-in module, or one from a file.
    pub(crate) async fn open_local(&self, source: &ModuleSource) -> Result<Artifact, LoadProblem> {
        let source = source.clone();
        let open = move || match (&source.builtin, &source.file) {
            (Some(name), None) => Ok(plimsoll_stock::builtin(name)?.into()),
            (None, Some(path)) => Ok(plimsoll_stock::open(Path::new(path))?.into()),
            _ => {
                Err(LoadProblem::new("InvalidSpec", format!("in `source`, {}", ModuleSource::RULE)))
            }
        };
        blocking(open).await
    }

    /// The module at `pinned`: from a `loaded` version, the archive, or else the registry.
    pub(crate) async fn open_remote(
        &self,
        source: &ModuleSource,
        pinned: &Reference,
        loaded: &[Arc<Version>],
        status: &ModuleStatus,
    ) -> Result<Artifact, LoadProblem> {
        let is_pinned = |origin: &Origin| Some(origin.digest()) == pinned.digest;
        for version in loaded {
            let Provenance { record, signer } = &version.provenance;
            let origin = record.as_ref().and_then(|it| it.origin.clone());
            if origin.as_ref().is_some_and(is_pinned) {
                let module = version.loaded.module().clone();
                return Ok(Artifact { module, origin, signer: signer.clone() });
            }
        }
        let archived = status.active.iter().chain(&status.previous);
        for version in archived.filter(|it| it.oci == Some(pinned.to_string())) {
            if let Ok((_, artifact)) = self.open_archived(version).await
                && artifact.origin.as_ref().is_some_and(is_pinned)
            {
                return Ok(artifact);
            }
        }
        self.call_registry(source, pinned, Client::pull).await.map(Artifact::from)
    }

    /// Runs `call` on the registry, with the credentials of `source`.
    pub(crate) async fn call_registry<T: Send + 'static>(
        &self,
        source: &ModuleSource,
        reference: &Reference,
        call: fn(&Client, &Reference, &Credentials) -> Result<T, plimsoll_registry::Error>,
    ) -> Result<T, LoadProblem> {
        let credentials = self.credentials(source).await?;
        let (registry, at) = (self.registry.clone(), reference.clone());
        let result = blocking(move || Ok(call(&registry, &at, &credentials))).await?;
        result.map_err(|error| {
            LoadProblem::new(error.cause.reason(), format!("{reference}: {error}"))
        })
    }

    /// An archived version and its spec. Its signature is verified again, since more people can
    /// write to a cluster than can sign.
    pub(crate) async fn open_archived(
        &self,
        version: &VersionStatus,
    ) -> Result<(FullModuleSpec, Artifact), LoadProblem> {
        let fail = |why: &str| {
            LoadProblem::new(
                "ArchiveUnreadable",
                format!("cannot restore {}: {why}", version.digest),
            )
        };
        let name = version.archive.as_deref().ok_or_else(|| fail("it was never archived"))?;
        let (record, bytes) = self.archive.open(name).await.map_err(|it| fail(&it.message))?;
        let spec = ModuleSpec { mode: version.mode, ..record.spec };
        let registry = self.registry.clone();
        let artifact = match record.origin {
            _ if spec.source.builtin.is_some() => self.open_local(&spec.source).await,
            Some(origin) => {
                let verify = blocking(move || Ok(Package::open(origin, bytes, registry.keys())));
                let package = verify.await.map_err(|problem| fail(&problem.message))?;
                Ok(package.map_err(|error| fail(&error.message))?.into())
            }
            None if registry.keys().is_empty() => {
                blocking(move || Ok(Module::from_bytes(bytes)?.into())).await
            }
            // A file needs no signature, but only the file can prove that the copy came from it.
            None => {
                let file = self.open_local(&spec.source).await.ok();
                let why = "its file has changed or gone, and the copy has no trusted signature";
                let same = file.filter(|it| it.module.digest() == Digest::of(&bytes));
                Ok(same.ok_or_else(|| fail(why))?)
            }
        };
        let mut full = FullModuleSpec::default();
        (full.module, full.component) = (spec, record.component);
        Ok((full, artifact.map_err(|problem| fail(&problem.message))?))
    }

    async fn credentials(&self, source: &ModuleSource) -> Result<Credentials, LoadProblem> {
        let Some(name) = &source.pull_secret else { return Ok(Credentials::Docker) };
        let denied = |why: &str| {
            LoadProblem::new(
                "RegistryDenied",
                format!("cannot use the pull secret `{name}`: {why}"),
            )
        };
        let is_valid = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.');
        if name.is_empty() || !name.bytes().all(is_valid) {
            return Err(denied("that is not the name of a Secret"));
        }
        let secret = api::call(self.secrets.get(name)).await.map_err(|it| denied(&it.message))?;
        let mut data = secret.data.unwrap_or_default();
        // The older type of pull secret holds only the value of `auths`.
        let older = data.remove(".dockercfg").map(|it| [b"{\"auths\":", &it.0[..], b"}"].concat());
        let config = data.remove(".dockerconfigjson").map(|it| it.0).or(older);
        config.map(Credentials::PullSecret).ok_or_else(|| denied("it has no `.dockerconfigjson`"))
    }
}
