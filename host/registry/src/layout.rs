//! A folder in the OCI image layout, which can be carried across an air gap.

use std::{
    io,
    path::{Path, PathBuf},
};

use plimsoll_runtime::disk;

use crate::{
    Cause, Error,
    error::{Result, none_if_damaged},
    manifest::{self, Descriptor, MAX_MANIFEST, Manifest, digest_of},
    reference::is_digest,
    repository::Repository,
    store::write_atomically,
};

const TAG: &str = "org.opencontainers.image.ref.name";

pub(crate) struct Layout<'a>(pub(crate) &'a Path);

impl Layout<'_> {
    fn blob_path(&self, digest: &str) -> PathBuf {
        self.0.join("blobs").join(digest.replace(':', "/"))
    }

    fn read(path: &Path, limit: usize) -> Result<Option<Vec<u8>>> {
        match disk::read_limited(path, limit) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(failed("read", path, &error)),
        }
    }

    fn write(path: &Path, bytes: &[u8]) -> Result<()> {
        write_atomically(path, bytes).map_err(|error| failed("write", path, &error))
    }

    fn entries(&self) -> Result<Vec<Descriptor>> {
        let Some(index) = Self::read(&self.0.join("index.json"), MAX_MANIFEST)? else {
            return Ok(Vec::new());
        };
        let entries = Manifest::parse(&index).ok().and_then(|index| index.manifests);
        let message = || format!("`{}` has an `index.json` that is not OCI's", self.0.display());
        entries.ok_or_else(|| Cause::Invalid.because(message()))
    }

    /// The tags in the layout, except those of signatures.
    pub(crate) fn tags(&self) -> Result<Vec<String>> {
        let tags =
            self.entries()?.into_iter().filter_map(|mut entry| entry.annotations.remove(TAG));
        Ok(tags.filter(|tag| !tag.starts_with("sha256-")).collect())
    }
}

fn failed(verb: &str, path: &Path, error: &io::Error) -> Error {
    Cause::Missing.because(format!("cannot {verb} `{}`: {error}", path.display()))
}

impl Repository for Layout<'_> {
    fn read_manifest(&self, version: &str) -> Result<Option<Vec<u8>>> {
        if is_digest(version) {
            return Self::read(&self.blob_path(version), MAX_MANIFEST);
        }
        let is_tagged = |it: &Descriptor| it.annotations.get(TAG).is_some_and(|tag| tag == version);
        let tagged = self.entries()?.into_iter().find(is_tagged);
        tagged.map_or(Ok(None), |entry| (self as &dyn Repository).manifest_for(&entry))
    }

    fn read_blob(&self, digest: &str, size: usize) -> Result<Vec<u8>> {
        let path = self.blob_path(digest);
        Self::read(&path, size)?
            .ok_or_else(|| failed("read", &path, &io::ErrorKind::NotFound.into()))
    }

    /// A layout has no referrers index, so each manifest's `subject` is checked.
    fn read_referrers(&self, digest: &str) -> Result<Option<Vec<Descriptor>>> {
        let mut found = Vec::new();
        for entry in self.entries()? {
            // An unrelated damaged manifest must not hide the referrers.
            let indexed = none_if_damaged((self as &dyn Repository).manifest_for(&entry))?;
            if let Some(bytes) = indexed.flatten()
                && let Ok(manifest) = Manifest::parse(&bytes)
                && manifest.subject.as_ref().is_some_and(|subject| subject.digest == digest)
            {
                found.push(manifest.as_referrer(&bytes));
            }
        }
        Ok(Some(found))
    }

    /// Some tools ignore `subject` in a layout, so the fallback tag is written too.
    fn lists_referrers(&self, _: &str) -> Result<bool> {
        Ok(false)
    }

    fn write_manifest(&self, version: &str, media_type: &str, bytes: &[u8]) -> Result<()> {
        let (mut entries, mut entry) = (self.entries()?, Descriptor::of(media_type, bytes));
        self.write_blob(bytes)?;
        if !is_digest(version) {
            entries.retain(|other| other.annotations.get(TAG).is_none_or(|tag| tag != version));
            entry.annotations.insert(TAG.into(), version.into());
        }
        crate::repository::merge(&mut entries, vec![entry]);
        Self::write(&self.0.join("oci-layout"), br#"{"imageLayoutVersion":"1.0.0"}"#)?;
        Self::write(&self.0.join("index.json"), &manifest::index(&entries))
    }

    fn write_blob(&self, bytes: &[u8]) -> Result<()> {
        Self::write(&self.blob_path(&digest_of(bytes)), bytes)
    }
}
