//! What a registry's repository and a folder in the OCI layout have in common.

use std::collections::HashSet;

use crate::{
    Cause,
    error::Result,
    manifest::{self, Descriptor, INDEX, MANIFEST, Manifest},
    reference::is_digest,
};

pub(crate) trait Repository {
    /// The manifest with a tag or a digest, unchecked.
    fn read_manifest(&self, version: &str) -> Result<Option<Vec<u8>>>;

    /// Up to `size` bytes with a well-formed digest, unchecked.
    fn read_blob(&self, digest: &str, size: usize) -> Result<Vec<u8>>;

    /// What the referrers API lists for `digest`, if there is that API.
    fn read_referrers(&self, digest: &str) -> Result<Option<Vec<Descriptor>>>;

    /// Whether it keeps the list of `digest`'s referrers itself.
    fn lists_referrers(&self, digest: &str) -> Result<bool> {
        Ok(self.read_referrers(digest)?.is_some())
    }

    fn write_manifest(&self, version: &str, media_type: &str, bytes: &[u8]) -> Result<()>;

    fn write_blob(&self, bytes: &[u8]) -> Result<()>;
}

/// The tag of the index that stands in for the referrers API.
fn fallback_tag(digest: &str) -> String {
    digest.replace(':', "-")
}

/// Where cosign's older format keeps signatures (`sig`), attestations (`att`) or an SBOM (`sbom`).
pub(crate) fn cosign_tag(digest: &str, suffix: &str) -> String {
    format!("{}.{suffix}", fallback_tag(digest))
}

impl dyn Repository + '_ {
    pub(crate) fn manifest(&self, version: &str) -> Result<Option<Vec<u8>>> {
        let bytes = self.read_manifest(version)?;
        if let Some(bytes) = bytes.as_ref().filter(|_| is_digest(version)) {
            manifest::check("the manifest", bytes, version)?;
        }
        Ok(bytes)
    }

    /// The manifest that `entry`, from an index, names. It may have been deleted since.
    pub(crate) fn listed(&self, entry: &Descriptor) -> Result<Option<Vec<u8>>> {
        if is_digest(&entry.digest) { self.manifest(&entry.digest) } else { Ok(None) }
    }

    pub(crate) fn blob(&self, blob: &Descriptor, limit: usize) -> Result<Vec<u8>> {
        if !is_digest(&blob.digest) {
            return Err(Cause::Invalid
                .because("the manifest names a layer by something other than its SHA-256"));
        }
        if blob.size > limit {
            return Err(
                Cause::Invalid.because(format!("a layer is larger than {} MiB", limit >> 20))
            );
        }
        let bytes = self.read_blob(&blob.digest, blob.size)?;
        manifest::check("the layer", &bytes, &blob.digest).map(|()| bytes)
    }

    fn fallback(&self, digest: &str) -> Result<Vec<Descriptor>> {
        let index = self
            .manifest(&fallback_tag(digest))?
            .map(|bytes| Manifest::parse(&bytes))
            .transpose()?;
        Ok(index.and_then(|index| index.manifests).unwrap_or_default())
    }

    /// The manifests whose subject is `digest`. A registry may have gained the API after a
    /// signature went under the tag, so both are read.
    pub(crate) fn referrers(&self, digest: &str) -> Result<Vec<Descriptor>> {
        let listed = self.read_referrers(digest)?.unwrap_or_default();
        Ok(distinct([listed, self.fallback(digest)?].concat()))
    }

    /// Lists `added`, which are written already, where the registry does not do that itself.
    pub(crate) fn list_referrers(&self, digest: &str, added: Vec<Descriptor>) -> Result<()> {
        if added.is_empty() || self.lists_referrers(digest)? {
            return Ok(());
        }
        let all = distinct([self.fallback(digest)?, added].concat());
        self.write_manifest(&fallback_tag(digest), INDEX, &manifest::index(&all))
    }

    /// Copies a manifest and its blobs from `source`, and returns its media type.
    pub(crate) fn take(
        &self,
        source: &dyn Repository,
        version: &str,
        bytes: &[u8],
    ) -> Result<String> {
        let manifest = Manifest::parse(bytes)?;
        for blob in manifest.config.iter().chain(manifest.layers()) {
            self.write_blob(&source.blob(blob, plimsoll_runtime::Module::MAX_BYTES)?)?;
        }
        let media_type = manifest.media_type.unwrap_or(MANIFEST.into());
        self.write_manifest(version, &media_type, bytes).map(|()| media_type)
    }
}

/// Each manifest once, however its entries are annotated.
fn distinct(mut entries: Vec<Descriptor>) -> Vec<Descriptor> {
    let mut seen = HashSet::new();
    entries.retain(|entry| seen.insert(entry.digest.clone()));
    entries
}

pub(crate) fn merge(all: &mut Vec<Descriptor>, more: Vec<Descriptor>) {
    for entry in more {
        if all
            .iter()
            .all(|known| (&known.digest, &known.annotations) != (&entry.digest, &entry.annotations))
        {
            all.push(entry);
        }
    }
}
