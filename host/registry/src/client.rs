//! Pushing and pulling.

use std::{collections::HashSet, path::PathBuf, str::FromStr, sync::OnceLock};

use plimsoll_runtime::Module;

use crate::{
    Authorities, Cause, Credentials, Keys, Origin, Overwrite, Package, PushResult, Reference,
    error::Result,
    http::Http,
    manifest::{self, MANIFEST, Manifest, digest_of},
    remote::RemoteRepository,
    repository::Repository,
    signature::{self, Signature},
    store::Store,
};

/// The configuration of a [`Client`].
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Trusted keys and identities. If there are any, a module must be signed by one of them.
    pub keys: Keys,
    /// Extra certificate authorities, for registries with a private CA.
    pub authorities: Authorities,
    /// Mirrors to pull from. The one with the longest matching prefix is used.
    pub mirrors: Vec<Mirror>,
    /// The folder in which pulled modules are cached, if any.
    pub store: Option<PathBuf>,
}

/// A mirror, parsed from `FROM=TO`: a reference that starts with `FROM` is pulled from `TO`. Each
/// is a `HOST` or a `HOST/PATH`.
#[derive(Clone, Debug)]
pub struct Mirror {
    from: String,
    to: String,
}

impl FromStr for Mirror {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let prefix = |text: &str| {
            let prefix = text.trim().trim_start_matches("oci://").trim_end_matches('/');
            let within: Reference = format!("oci://{prefix}/a").parse().ok()?;
            Some(within.repository().strip_suffix('a')?.to_owned())
        };
        let ends = text.split_once('=').and_then(|(from, to)| prefix(from).zip(prefix(to)));
        let (from, to) = ends.ok_or("expected FROM=TO, each a HOST or HOST/PATH, such as `public.example=mirror.example/public`")?;
        Ok(Self { from, to })
    }
}

/// Pushes, pulls and copies modules. Threads may share one client.
pub struct Client {
    config: Config,
    store: Store,
    /// Created on first use: loading the system's CAs is slow, and a cached module needs none.
    http: OnceLock<Http>,
}

impl Client {
    /// Creates a client, without connecting to anything.
    pub fn new(config: Config) -> Self {
        Self { store: Store(config.store.clone()), config, http: OnceLock::new() }
    }

    /// The trusted keys and identities.
    pub fn keys(&self) -> &Keys {
        &self.config.keys
    }

    pub(crate) fn remote<'a>(
        &'a self,
        at: &Reference,
        credentials: &'a Credentials,
        is_write: bool,
    ) -> RemoteRepository<'a> {
        let (name, mut at) = (at.repository() + "/", at.clone());
        let mirrors =
            self.config.mirrors.iter().filter(|mirror| !is_write && name.starts_with(&mirror.from));
        if let Some(Mirror { from, to }) = mirrors.max_by_key(|mirror| mirror.from.len())
            && let Some((host, path)) =
                name.replacen(from, to, 1).trim_end_matches('/').split_once('/')
        {
            (at.host, at.path) = (host.into(), path.into());
        }
        RemoteRepository::new(self.http(), credentials, at, is_write)
    }

    pub(crate) fn http(&self) -> &Http {
        self.http.get_or_init(|| Http::new(&self.config.authorities))
    }

    /// Pushes `module`, and returns the digest of its manifest.
    pub fn push(
        &self,
        module: &Module,
        to: &Reference,
        credentials: &Credentials,
    ) -> Result<String> {
        Ok(self.push_with(module, to, credentials, Overwrite::Allow)?.digest)
    }

    /// [`Client::push`], with a choice of whether to overwrite an existing tag.
    pub fn push_with(
        &self,
        module: &Module,
        to: &Reference,
        credentials: &Credentials,
        overwrite: Overwrite,
    ) -> Result<PushResult> {
        let remote = self.remote(to, credentials, true);
        let [config, manifest] = manifest::describe(module);
        let digest = digest_of(&manifest);
        let previous = overwrite.check(&remote, to.version(), &digest)?;
        remote.write_blob(&module.to_bytes())?;
        remote.write_blob(&config)?;
        remote.write_manifest(to.version(), MANIFEST, &manifest)?;
        Ok(PushResult { digest, tag: Some(to.version().into()), previous, attached: 0 })
    }

    /// The digest of the manifest that `reference` currently points to.
    pub fn resolve(&self, reference: &Reference, credentials: &Credentials) -> Result<String> {
        if let Some(digest) = &reference.digest {
            return Ok(digest.clone());
        }
        let digest =
            digest_of(&read_manifest(&self.remote(reference, credentials, false), reference)?);
        self.store.put_tag_digest(reference, &digest);
        Ok(digest)
    }

    /// The cached module for `reference`, if any. A tag means its last known digest.
    pub fn stored(&self, reference: &Reference) -> Option<Package> {
        let digest = reference.digest.clone().or_else(|| self.store.tag_digest(reference))?;
        self.store.get(&digest, self.keys())
    }

    /// Pulls and verifies the module at `reference`. A cached module is not downloaded again.
    pub fn pull(&self, reference: &Reference, credentials: &Credentials) -> Result<Package> {
        let reference = reference.at(&self.resolve(reference, credentials)?);
        if let Some(package) = self.stored(&reference) {
            return Ok(package);
        }
        let remote: &dyn Repository = &self.remote(&reference, credentials, false);
        let manifest = read_manifest(remote, &reference)?;
        let layer = Manifest::parse(&manifest)?.module()?.clone();
        let signatures = self.signatures(remote, &manifest)?;
        let origin =
            Origin { manifest: String::from_utf8_lossy(&manifest).into(), signatures, chart: None };
        let package = Package::open(origin, remote.blob(&layer, Module::MAX_BYTES)?, self.keys())?;
        self.store.put(&package);
        Ok(package)
    }

    /// The signatures of `manifest` by trusted signers. Empty if none are configured.
    pub(crate) fn signatures(
        &self,
        from: &dyn Repository,
        manifest: &[u8],
    ) -> Result<Vec<Signature>> {
        if self.keys().is_empty() {
            return Ok(Vec::new());
        }
        let mut signatures = signature::find(from, &digest_of(manifest))?;
        signature::verify(&signatures, self.keys(), manifest)?;
        // One of each signer is kept, so that the package survives the retirement of the others.
        let mut signers = HashSet::new();
        signatures.retain(|it| it.signer(self.keys(), manifest).is_ok_and(|it| signers.insert(it)));
        Ok(signatures)
    }
}

fn read_manifest(repository: &dyn Repository, reference: &Reference) -> Result<Vec<u8>> {
    let missing = || Cause::Missing.because("the registry has no such tag or digest");
    repository.manifest(reference.version())?.ok_or_else(missing)
}
