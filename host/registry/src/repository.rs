//! What a registry's repository and a folder in the OCI layout have in common.

use std::collections::HashSet;

use crate::{
    error::{Result, bail},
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

    /// Whether the repository maintains the list of `digest`'s referrers by itself.
    fn lists_referrers(&self, digest: &str) -> Result<bool> {
        Ok(self.read_referrers(digest)?.is_some())
    }

    fn write_manifest(&self, version: &str, media_type: &str, bytes: &[u8]) -> Result<()>;

    fn write_blob(&self, bytes: &[u8]) -> Result<()>;
}

/// The tag of the index that replaces the referrers API where there is none.
fn fallback_tag(digest: &str) -> String {
    digest.replace(':', "-")
}

/// Cosign's legacy tag for signatures (`sig`), attestations (`att`) or an SBOM (`sbom`).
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
    pub(crate) fn manifest_for(&self, entry: &Descriptor) -> Result<Option<Vec<u8>>> {
        if is_digest(&entry.digest) { self.manifest(&entry.digest) } else { Ok(None) }
    }

    pub(crate) fn blob(&self, blob: &Descriptor, limit: usize) -> Result<Vec<u8>> {
        if !is_digest(&blob.digest) {
            bail!(Invalid, "the manifest names a layer by something other than its SHA-256");
        }
        if blob.size > limit {
            bail!(Invalid, "a layer is larger than {} MiB", limit >> 20);
        }
        let bytes = self.read_blob(&blob.digest, blob.size)?;
        manifest::check("the layer", &bytes, &blob.digest).map(|()| bytes)
    }

    fn fallback(&self, digest: &str) -> Result<Vec<Descriptor>> {
        let Some(index) = self.manifest(&fallback_tag(digest))? else { return Ok(Vec::new()) };
        Ok(Manifest::parse(&index)?.manifests.unwrap_or_default())
    }

    /// The manifests whose subject is `digest`. Both the API and the fallback tag are read, since a
    /// registry may have gained the API after a signature was pushed.
    pub(crate) fn referrers(&self, digest: &str) -> Result<Vec<Descriptor>> {
        let indexed = self.read_referrers(digest)?.unwrap_or_default();
        Ok(distinct([indexed, self.fallback(digest)?].concat()))
    }

    /// Adds the already written manifests `added` to the fallback index, if the registry needs one.
    pub(crate) fn list_referrers(&self, digest: &str, added: Vec<Descriptor>) -> Result<()> {
        if added.is_empty() || self.lists_referrers(digest)? {
            return Ok(());
        }
        let all = distinct([self.fallback(digest)?, added].concat());
        self.write_manifest(&fallback_tag(digest), INDEX, &manifest::index(&all))
    }

    /// Copies a manifest and its blobs from `source`, and returns its media type.
    pub(crate) fn copy_manifest(&self, source: &dyn Repository, bytes: &[u8]) -> Result<String> {
        let manifest = Manifest::parse(bytes)?;
        for blob in manifest.config.iter().chain(manifest.layers()) {
            self.write_blob(&source.blob(blob, plimsoll_runtime::Module::MAX_BYTES)?)?;
        }
        let media_type = manifest.media_type.unwrap_or(MANIFEST.into());
        self.write_manifest(&manifest::digest_of(bytes), &media_type, bytes).map(|()| media_type)
    }
}

/// Removes entries with a repeated digest, whatever their annotations.
fn distinct(mut entries: Vec<Descriptor>) -> Vec<Descriptor> {
    let mut seen = HashSet::new();
    entries.retain(|entry| seen.insert(entry.digest.clone()));
    entries
}

pub(crate) fn merge(all: &mut Vec<Descriptor>, more: Vec<Descriptor>) {
    for entry in more {
        let key = (&entry.digest, &entry.annotations);
        if all.iter().all(|known| (&known.digest, &known.annotations) != key) {
            all.push(entry);
        }
    }
}
