//! Detects changes to a module's files.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    os::unix::fs::MetadataExt,
    path::Path,
    time::Duration,
};

use plimsoll_runtime::{ModuleSource, Source};
use walkdir::{DirEntry, WalkDir};

/// The kubelet itself takes up to a minute to update a volume.
const POLL: Duration = Duration::from_secs(1);
/// How long files must stay unchanged before they count as completely written.
const SETTLE_TIME: Duration = Duration::from_millis(200);

/// A hash of the metadata of a source's files. It changes whenever their content may have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Fingerprint(u64);

impl Fingerprint {
    pub(super) async fn take(source: &ModuleSource) -> Self {
        let Some(path) = source.file.clone() else { return Self::default() };
        tokio::task::spawn_blocking(move || Self::of(Path::new(&path))).await.unwrap_or_default()
    }

    /// Follows symlinks, so a volume's swapped `..data` shows as new inodes.
    fn of(path: &Path) -> Self {
        let visible = |entry: &DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        let mut hasher = DefaultHasher::new();
        for entry in walk.filter_entry(visible).take(2 * Source::MAX_FILES) {
            let file = entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path())));
            file.ok()
                .map(|(file, path)| (path, file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
                .hash(&mut hasher);
        }
        Self(hasher.finish())
    }

    /// Waits until the source has changed, and then stopped changing.
    pub(super) async fn wait_for_change(self, source: &ModuleSource) {
        if source.file.is_none() {
            return std::future::pending().await;
        }
        let mut latest = self;
        while latest == self {
            tokio::time::sleep(POLL).await;
            latest = Self::take(source).await;
        }
        loop {
            tokio::time::sleep(SETTLE_TIME).await;
            let now = Self::take(source).await;
            if std::mem::replace(&mut latest, now) == now {
                return;
            }
        }
    }
}
