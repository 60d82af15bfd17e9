//! Lists the files under some paths, without those that patterns and ignore files leave out.

use std::{
    cell::{LazyCell, RefCell},
    path::{Path, PathBuf},
};

use plimsoll_contract::Diagnostic;

use super::{
    exclude::{Excludes, Pattern},
    skipped::{Reason, Skipped},
};
use crate::{
    files::{FileEntry, Origin, Wanted, list_with},
    paths,
};

/// The files of some paths, whatever their names. Of hidden files, only YAML and JSON are listed.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Listing {
    /// Each file, and whether it was named rather than found in a folder.
    pub files: Vec<(PathBuf, bool)>,
    /// The paths that are left out.
    pub skipped: Vec<Skipped>,
    /// The folders and ignore files that cannot be read.
    pub problems: Vec<Diagnostic>,
}

impl Listing {
    /// Lists files, folders and `-`. Fails only if a pattern of `exclude` is invalid.
    pub fn of(paths: &[PathBuf], exclude: &[Pattern]) -> Result<Self, Diagnostic> {
        let (mut listing, excludes) = (Self::default(), Excludes::new(exclude)?);
        for entry in list(paths, &|_| true, &excludes, &mut listing.skipped) {
            match entry {
                Ok((path, origin)) => listing.files.push((path, origin == Origin::Argument)),
                Err(problem) => listing.problems.push(problem),
            }
        }
        listing.problems.extend(excludes.into_problems());
        Ok(listing)
    }
}

pub(super) fn list(
    paths: &[PathBuf],
    also: Wanted<'_>,
    excludes: &Excludes,
    skipped: &mut Vec<Skipped>,
) -> Vec<FileEntry> {
    let left_out = RefCell::new(Vec::new());
    let note = |path: &Path, is_excluded: bool| {
        let skipped = || Skipped::new(&path.to_string_lossy(), Reason::Excluded);
        left_out.borrow_mut().extend(is_excluded.then(skipped));
        is_excluded
    };
    let mut listed = Vec::new();
    for path in paths {
        if !note(path, path.is_file() && excludes.covers_named(&paths::absolute(path))) {
            let root = LazyCell::new(|| paths::absolute(path));
            let exclude = |below: &Path, is_folder| {
                let absolute = root.join(below.strip_prefix(path).unwrap_or(below));
                note(below, excludes.covers(&absolute, is_folder))
            };
            listed.extend(list_with(path, also, &exclude));
        }
    }
    skipped.extend(left_out.into_inner());
    listed
}
