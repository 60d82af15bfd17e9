//! Paths as a repository knows them, whichever folder a command runs in.

use std::{
    env, iter,
    os::unix::fs::MetadataExt,
    path::{Component, Path, PathBuf},
};

/// `path` from the root of the file system, without `.` and `..`. Links are not followed.
pub fn absolute(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_else(|_| here()).components() {
        match part {
            Component::ParentDir => _ = clean.pop(),
            Component::CurDir => {}
            part => clean.push(part),
        }
    }
    clean
}

/// `path` with its links followed, which is the same however a file is reached.
pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => real(folder).join(name),
        _ => absolute(path),
    })
}

/// The way from the folder `from` to `path`. Both are absolute.
pub fn relative(path: &Path, from: &Path) -> PathBuf {
    let shared = path.components().zip(from.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(path.components().skip(shared)).collect();
    if way.as_os_str().is_empty() { ".".into() } else { way }
}

/// The absolute `path` from the current folder, unless the two have only the root in common.
pub fn from_here(path: &Path) -> PathBuf {
    let here = here();
    match path.components().nth(1) == here.components().nth(1) {
        true => relative(path, &here),
        false => path.to_owned(),
    }
}

/// The nearest of `folder` and its parents that has a `.git`.
pub fn repository_of(folder: &Path) -> Option<&Path> {
    up_to_repository(folder).last().filter(|folder| folder.join(".git").exists())
}

/// The absolute `folder` and its parents, as far as the root of its repository if it has one.
pub fn up_to_repository(folder: &Path) -> impl Iterator<Item = &Path> {
    iter::successors(Some(folder), |folder| parent_in_repository(folder))
}

/// The parent of `folder`, unless `folder` is the root of a repository, or the parent is one like
/// `/tmp`, where any user could leave settings for everyone else.
pub(crate) fn parent_in_repository(folder: &Path) -> Option<&Path> {
    const STICKY_AND_OPEN: u32 = 0o1002;
    let is_shared = |parent: &Path| {
        parent.metadata().is_ok_and(|it| it.mode() & STICKY_AND_OPEN == STICKY_AND_OPEN)
    };
    folder.parent().filter(|parent| !folder.join(".git").exists() && !is_shared(parent))
}

fn here() -> PathBuf {
    env::current_dir().unwrap_or_default()
}
