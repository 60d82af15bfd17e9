//! Pushing and pulling.

use std::{path::PathBuf, str::FromStr, sync::OnceLock};

use plimsoll_runtime::Module;

use crate::{
    Authorities, Cause, Credentials, Keys, Origin, Overwrite, Package, Reference, Written,
    error::Result,
    http::Http,
    manifest::{self, MANIFEST, Manifest, digest_of},
    proof::{self, Proof},
    remote::Remote,
    repository::Repository,
    store::Store,
};

/// How to reach registries, and whom to trust.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// With any, a module must be signed by one.
    pub keys: Keys,
    /// For registries with a private CA.
    pub authorities: Authorities,
    /// Where to read instead. The longest that fits counts.
    pub mirrors: Vec<Mirror>,
    /// Where pulled modules are kept, if anywhere.
    pub store: Option<PathBuf>,
}

/// `FROM=TO`: what starts with one `HOST` or `HOST/PATH` is read from the other.
#[derive(Clone, Debug)]
pub struct Mirror {
    from: String,
    to: String,
}

impl FromStr for Mirror {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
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

/// Talks to registries. Threads may share one.
pub struct Client {
    config: Config,
    store: Store,
    /// Reading the system's authorities takes a moment, which a stored module is spared.
    http: OnceLock<Http>,
}

impl Client {
    /// It connects to nothing yet.
    pub fn new(config: Config) -> Self {
        Self { store: Store(config.store.clone()), config, http: OnceLock::new() }
    }

    /// The keys that it trusts.
    pub fn keys(&self) -> &Keys {
        &self.config.keys
    }

    pub(crate) fn remote<'a>(
        &'a self,
        at: &Reference,
        credentials: &'a Credentials,
        writes: bool,
    ) -> Remote<'a> {
        let (name, mut at) = (at.repository() + "/", at.clone());
        let mirrors =
            self.config.mirrors.iter().filter(|mirror| !writes && name.starts_with(&mirror.from));
        if let Some(Mirror { from, to }) = mirrors.max_by_key(|mirror| mirror.from.len())
            && let Some((host, path)) =
                name.replacen(from, to, 1).trim_end_matches('/').split_once('/')
        {
            (at.host, at.path) = (host.into(), path.into());
        }
        Remote::new(
            self.http.get_or_init(|| Http::new(&self.config.authorities)),
            credentials,
            at,
            writes,
        )
    }

    /// Returns the digest of the manifest.
    pub fn push(
        &self,
        module: &Module,
        to: &Reference,
        credentials: &Credentials,
    ) -> Result<String> {
        Ok(self.push_with(module, to, credentials, Overwrite::Allow)?.digest)
    }

    /// As [`Client::push`], with a choice about a tag that names something else.
    pub fn push_with(
        &self,
        module: &Module,
        to: &Reference,
        credentials: &Credentials,
        overwrite: Overwrite,
    ) -> Result<Written> {
        let (remote, [config, manifest]) =
            (self.remote(to, credentials, true), manifest::describe(module));
        let digest = digest_of(&manifest);
        let previous = overwrite.check(&remote, to.version(), &digest)?;
        remote.write_blob(&module.to_bytes())?;
        remote.write_blob(&config)?;
        remote.write_manifest(to.version(), MANIFEST, &manifest)?;
        Ok(Written { digest, tag: Some(to.version().into()), previous, attached: 0 })
    }

    /// The digest that `reference` has now.
    pub fn resolve(&self, reference: &Reference, credentials: &Credentials) -> Result<String> {
        if let Some(digest) = &reference.digest {
            return Ok(digest.clone());
        }
        let digest =
            digest_of(&read_manifest(&self.remote(reference, credentials, false), reference)?);
        self.store.remember(reference, &digest);
        Ok(digest)
    }

    /// The module that the store has for `reference`: for a tag, as it was last resolved.
    pub fn stored(&self, reference: &Reference) -> Option<Package> {
        self.store
            .get(&reference.digest.clone().or_else(|| self.store.recall(reference))?, self.keys())
    }

    /// The module at `reference`. One that is stored is not downloaded again.
    pub fn pull(&self, reference: &Reference, credentials: &Credentials) -> Result<Package> {
        let reference = reference.at(&self.resolve(reference, credentials)?);
        if let Some(package) = self.stored(&reference) {
            return Ok(package);
        }
        let remote: &dyn Repository = &self.remote(&reference, credentials, false);
        let manifest = read_manifest(remote, &reference)?;
        let layer = Manifest::parse(&manifest)?.module()?.clone();
        let proofs = self.proofs(remote, reference.version())?;
        let origin = Origin { manifest: String::from_utf8_lossy(&manifest).into(), proofs };
        let package = Package::open(origin, remote.blob(&layer, Module::MAX_BYTES)?, self.keys())?;
        self.store.put(&package);
        Ok(package)
    }

    /// What shows that a trusted key signed `digest`; nothing if no key is trusted.
    pub(crate) fn proofs(&self, repository: &dyn Repository, digest: &str) -> Result<Vec<Proof>> {
        if self.keys().is_empty() {
            return Ok(Vec::new());
        }
        let mut proofs = proof::find(repository, digest)?;
        proof::verify(&proofs, self.keys(), digest)?;
        // All that count, so that the package outlives the retirement of one key.
        proofs.retain(|proof| proof.signer(self.keys(), digest).is_some());
        Ok(proofs)
    }
}

fn read_manifest(repository: &dyn Repository, reference: &Reference) -> Result<Vec<u8>> {
    let missing = || Cause::Missing.because("the registry has no such tag or digest");
    repository.manifest(reference.version())?.ok_or_else(missing)
}
