//! The on-disk cache of packages. Each is verified when read, so damage only causes a download.

use std::{
    fs,
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use plimsoll_runtime::{Digest, disk};

use crate::{Keys, Origin, Package, Reference, reference::is_digest};

/// Room for about a hundred modules. The least recently used are evicted first.
const MAX_BYTES: u64 = 384 << 20;

/// The cache's folder. Each file holds a package's origin on one line, followed by its module.
pub(crate) struct Store(pub(crate) Option<PathBuf>);

impl Store {
    fn package_path(&self, digest: &str) -> Option<PathBuf> {
        Some(self.0.as_ref()?.join("packages-v1").join(digest.replace(':', "-")))
    }

    fn tag_path(&self, reference: &Reference) -> Option<PathBuf> {
        let name = format!("{}:{}", reference.repository(), reference.version());
        Some(self.0.as_ref()?.join("tags-v1").join(Digest::of(name.as_bytes()).hex()))
    }

    pub(crate) fn get(&self, digest: &str, keys: &Keys) -> Option<Package> {
        let path = self.package_path(digest)?;
        let mut bytes = fs::read(&path).ok()?;
        let module = bytes.split_off(bytes.iter().position(|byte| *byte == b'\n')? + 1);
        let origin =
            serde_json::from_slice(&bytes).ok().filter(|it: &Origin| it.digest() == digest)?;
        disk::touch(&path);
        Package::open(origin, module, keys).ok()
    }

    pub(crate) fn put(&self, package: &Package) {
        let Some(path) = self.package_path(&package.origin.digest()) else { return };
        let origin = serde_json::to_vec(&package.origin).unwrap_or_default();
        let written =
            write_atomically(&path, &[&origin, &b"\n"[..], &package.module.to_bytes()].concat());
        let folder = path.parent().unwrap_or(&path);
        if let Err(error) = written.and_then(|()| disk::evict(folder, MAX_BYTES, |_| true)) {
            tracing::warn!(path = %path.display(), %error, "cannot store a module");
        }
    }

    /// The digest that a tag last had.
    pub(crate) fn tag_digest(&self, reference: &Reference) -> Option<String> {
        fs::read_to_string(self.tag_path(reference)?).ok().filter(|digest| is_digest(digest))
    }

    pub(crate) fn put_tag_digest(&self, reference: &Reference, digest: &str) {
        // A failure only means that the tag cannot be resolved offline.
        let _ = self.tag_path(reference).map(|path| write_atomically(&path, digest.as_bytes()));
    }
}

/// Replaces `path` in one step, since another process may be reading it.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let readable = fs::Permissions::from_mode(0o644);
    let mut file = tempfile::Builder::new().permissions(readable).tempfile_in(folder)?;
    file.write_all(bytes)?;
    Ok(file.persist(path).map(drop)?)
}
