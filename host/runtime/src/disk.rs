//! File handling that Plimsoll's readers and on-disk caches share.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::Path,
    time::SystemTime,
};

/// Reads up to `limit + 1` bytes of a file, so that the caller can tell if it is too large.
pub fn read_limited(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let (file, limit) = (File::open(path)?, limit as u64 + 1);
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(limit) as usize);
    file.take(limit).read_to_end(&mut bytes).map(|_| bytes)
}

/// Marks a cache entry as recently used. Errors are ignored, so that a read-only cache works.
pub fn touch(path: &Path) {
    let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
}

/// Deletes the least recently used entries of `folder` until the rest fit in `max_bytes`.
pub fn evict(folder: &Path, max_bytes: u64, is_entry: fn(&Path) -> bool) -> io::Result<()> {
    let stat = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok().filter(|_| is_entry(&entry.path()))?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut entries: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(stat).collect();
    entries.sort();
    let mut total = 0;
    for (_, size, path) in entries.into_iter().rev() {
        total += size;
        if total > max_bytes {
            // Another process may be evicting the same entry.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}
