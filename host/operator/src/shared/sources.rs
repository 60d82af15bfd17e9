//! From a spec's source, or the archive, to a module that may be compiled.

use std::{path::Path, sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use plimsoll_kube::api;
use plimsoll_registry::{Client, Credentials, Origin, Package, Reference};
use plimsoll_runtime::{Digest, Loaded, Module, ModuleSource, ModuleSpec, Runtime, Setup};

use crate::shared::{
    archive::Archive,
    module_status::VersionStatus,
    registry::{Problem, Version},
};

/// Covers a download, or compiling a large guest on a busy node. It ends the wait for a dead
/// file system.
const LOAD_TIMEOUT: Duration = Duration::from_secs(120);

/// A module, and what vouches for it.
#[derive(Clone)]
pub(crate) struct Opened {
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

impl From<Package> for Opened {
    fn from(Package { module, origin, signer }: Package) -> Self {
        Self { module, origin: Some(origin), signer }
    }
}

impl From<Module> for Opened {
    fn from(module: Module) -> Self {
        Self { module, origin: None, signer: None }
    }
}

/// Runs `work` off the async threads, but not for ever.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    let message = match tokio::time::timeout(LOAD_TIMEOUT, tokio::task::spawn_blocking(work)).await
    {
        Ok(Ok(outcome)) => return outcome,
        Ok(Err(_)) => "the host crashed while loading the module".into(),
        Err(_) => format!("loading took more than {} s", LOAD_TIMEOUT.as_secs()),
    };
    Err(Problem { reason: "LoadFault", message })
}

pub(crate) fn reference(source: &ModuleSource) -> Result<Option<Reference>, Problem> {
    let parsed = source.oci.as_deref().map(str::parse).transpose();
    parsed.map_err(|message| Problem { reason: "InvalidSpec", message })
}

fn about(reference: &Reference) -> impl Fn(plimsoll_registry::Error) -> Problem + use<> {
    let reference = reference.to_string();
    move |error| Problem { reason: error.cause.reason(), message: format!("{reference}: {error}") }
}

impl Sources {
    /// Pull secrets are read from `namespace`.
    pub(crate) fn new(client: &kube::Client, namespace: &str, registry: Client) -> Self {
        let secrets = Api::namespaced(client.clone(), namespace);
        Self { registry: Arc::new(registry), archive: Archive::new(client.clone()), secrets }
    }

    /// A module that no Module resource names, as its source has it now.
    pub(crate) async fn load(
        &self,
        runtime: &Runtime,
        source: &ModuleSource,
        setup: Setup,
    ) -> Result<Loaded, Problem> {
        let Opened { module, .. } = match reference(source)? {
            Some(reference) => self.open_remote(source, &reference, &[], &[]).await?,
            None => self.open_local(source).await?,
        };
        let runtime = runtime.clone();
        blocking(move || Ok(runtime.load(&module, &setup)?)).await
    }

    /// A built-in module, or one from a file.
    pub(crate) async fn open_local(&self, source: &ModuleSource) -> Result<Opened, Problem> {
        let source = source.clone();
        blocking(move || match (&source.builtin, &source.file) {
            (Some(name), None) => Ok(plimsoll_stock::builtin(name)?.into()),
            (None, Some(path)) => Ok(plimsoll_stock::open(Path::new(path))?.into()),
            _ => Err(Problem {
                reason: "InvalidSpec",
                message: format!("in `source`, {}", ModuleSource::RULE),
            }),
        })
        .await
    }

    /// The module at `pinned`, a reference with a digest. The registry is the last to be asked.
    pub(crate) async fn open_remote(
        &self,
        source: &ModuleSource,
        pinned: &Reference,
        loaded: &[Arc<Version>],
        archived: &[&VersionStatus],
    ) -> Result<Opened, Problem> {
        let is_it = |origin: &&Origin| Some(origin.digest()) == pinned.digest;
        for version in loaded {
            if let Some(origin) =
                version.provenance.record.as_ref().and_then(|it| it.origin.as_ref()).filter(is_it)
            {
                let (module, signer) =
                    (version.loaded.module().clone(), version.provenance.signer.clone());
                return Ok(Opened { module, origin: Some(origin.clone()), signer });
            }
        }
        for version in archived.iter().filter(|it| it.oci == Some(pinned.to_string())) {
            if let Ok((_, opened)) = self.open_archived(version).await
                && opened.origin.as_ref().filter(is_it).is_some()
            {
                return Ok(opened);
            }
        }
        let (registry, pinned, credentials) =
            (self.registry.clone(), pinned.clone(), self.credentials(source).await?);
        blocking(move || {
            registry.pull(&pinned, &credentials).map(Opened::from).map_err(about(&pinned))
        })
        .await
    }

    /// The digest that a tag has now.
    pub(crate) async fn resolve(
        &self,
        source: &ModuleSource,
        tag: &Reference,
    ) -> Result<String, Problem> {
        let (registry, tag, credentials) =
            (self.registry.clone(), tag.clone(), self.credentials(source).await?);
        blocking(move || registry.resolve(&tag, &credentials).map_err(about(&tag))).await
    }

    /// A version that has served, and its spec. It is verified again, since more people may
    /// write to a cluster than hold a key.
    pub(crate) async fn open_archived(
        &self,
        version: &VersionStatus,
    ) -> Result<(ModuleSpec, Opened), Problem> {
        let unreadable = |why: String| Problem {
            reason: "ArchiveUnreadable",
            message: format!("cannot restore {}: {why}", version.digest),
        };
        let name =
            version.archive.as_deref().ok_or_else(|| unreadable("it was never archived".into()))?;
        let (record, bytes) =
            self.archive.open(name).await.map_err(|error| unreadable(error.message))?;
        let (spec, registry) =
            (ModuleSpec { mode: version.mode, ..record.spec }, self.registry.clone());
        let opened = match record.origin {
            _ if spec.source.builtin.is_some() => self.open_local(&spec.source).await,
            Some(origin) => {
                let refused = |error: plimsoll_registry::Error| Problem {
                    reason: error.cause.reason(),
                    message: error.message,
                };
                blocking(move || {
                    Package::open(origin, bytes, registry.keys()).map(Opened::from).map_err(refused)
                })
                .await
            }
            None if registry.keys().is_empty() => {
                blocking(move || Ok(Module::from_bytes(bytes)?.into())).await
            }
            // Keys do not apply to files, but only the file itself shows that this came from one.
            None => match self.open_local(&spec.source).await {
                Ok(opened) if opened.module.digest() == Digest::of(&bytes) => Ok(opened),
                _ => {
                    let why =
                        "its file has changed or gone, and no trusted key has signed the copy";
                    return Err(unreadable(why.into()));
                }
            },
        };
        Ok((spec, opened.map_err(|problem| unreadable(problem.message))?))
    }

    async fn credentials(&self, source: &ModuleSource) -> Result<Credentials, Problem> {
        let Some(name) = &source.pull_secret else { return Ok(Credentials::Docker) };
        let denied = |why: &str| Problem {
            reason: "RegistryDenied",
            message: format!("cannot use the pull secret `{name}`: {why}"),
        };
        if name.is_empty()
            || !name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
        {
            return Err(denied("that is not the name of a Secret"));
        }
        let secret =
            api::call(self.secrets.get(name)).await.map_err(|error| denied(&error.message))?;
        let mut data = secret.data.unwrap_or_default();
        // The older type of pull secret holds the `auths` alone.
        let older = data.remove(".dockercfg").map(|it| [b"{\"auths\":", &it.0[..], b"}"].concat());
        (data.remove(".dockerconfigjson").map(|it| it.0).or(older))
            .map(Credentials::PullSecret)
            .ok_or_else(|| denied("it has no `.dockerconfigjson`"))
    }
}
