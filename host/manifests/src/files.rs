//! Lists the files under a path that `kubectl apply -R -f` would open.

use std::{
    collections::HashSet,
    ffi::OsStr,
    io,
    path::{Path, PathBuf},
};

use plimsoll_contract::Diagnostic;
use walkdir::WalkDir;

/// The path that means standard input.
pub const STDIN: &str = "-";

const EXTENSIONS: [&str; 3] = [".yaml", ".yml", ".json"];

/// How a file was found, which decides what in it counts as an error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Argument,
    /// In a folder that was given as an argument.
    InFolder,
    /// A hidden file in such a folder. Most belong to other tools, but kubectl applies them too.
    Hidden,
}

pub(crate) type FileEntry = Result<(PathBuf, Origin), Diagnostic>;

/// The files of `path`, in order of name.
pub(crate) fn list(path: &Path) -> Vec<FileEntry> {
    list_with(path, &|_| false, &|_, _| false)
}

/// Says whether to leave out a path, given whether it is a folder.
pub(crate) type Exclude<'a> = &'a dyn Fn(&Path, bool) -> bool;

/// Says whether to list a file that is not YAML or JSON, given its name.
pub(crate) type Wanted<'a> = &'a dyn Fn(&str) -> bool;

/// [`list`] with the files that `also` selects, and without what `exclude` selects below `path`.
pub(crate) fn list_with(path: &Path, also: Wanted<'_>, exclude: Exclude<'_>) -> Vec<FileEntry> {
    if path == Path::new(STDIN) || !path.is_dir() {
        return vec![Ok((path.to_owned(), Origin::Argument))];
    }
    let mut files = Vec::new();
    let mut walk =
        WalkDir::new(path).follow_links(true).min_depth(1).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        match entry {
            Ok(entry) if is_hidden(entry.path()) => {
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
                let hidden = hidden_files(entry.path(), exclude);
                files.extend(hidden.map(|path| Ok((path, Origin::Hidden))));
            }
            Ok(entry) if entry.file_type().is_dir() => {
                if exclude(entry.path(), true) {
                    walk.skip_current_dir();
                }
            }
            Ok(entry) => {
                let is_wanted = is_yaml(entry.path()) || also(&name(entry.path()));
                if entry.file_type().is_file() && is_wanted && !exclude(entry.path(), false) {
                    files.push(Ok((entry.into_path(), Origin::InFolder)));
                }
            }
            Err(error) if error.path().is_some_and(|at| at != path && exclude(at, at.is_dir())) => {
            }
            Err(error) => files.extend(unreadable(&error, path).map(Err)),
        }
    }
    without_hidden_copies(files)
}

/// As in kubectl, extensions must be lowercase, and links to folders are not followed.
fn hidden_files(path: &Path, exclude: Exclude<'_>) -> impl Iterator<Item = PathBuf> {
    let walk = WalkDir::new(path).follow_root_links(false).sort_by_file_name().into_iter();
    let walk = walk.filter_entry(move |it| !(it.file_type().is_dir() && exclude(it.path(), true)));
    let paths = walk.flatten().map(walkdir::DirEntry::into_path);
    paths.filter(move |path| has_extension(&name(path)) && path.is_file() && !exclude(path, false))
}

/// Drops duplicates: a ConfigMap volume has each file in a hidden folder, and a visible link to it.
fn without_hidden_copies(mut files: Vec<FileEntry>) -> Vec<FileEntry> {
    if files.iter().flatten().any(|(_, origin)| *origin == Origin::Hidden) {
        let visible = files.iter().flatten().filter(|(_, origin)| *origin == Origin::InFolder);
        let mut seen: HashSet<_> =
            visible.filter_map(|(path, _)| path.canonicalize().ok()).collect();
        files.retain(|file| match file {
            Ok((path, Origin::Hidden)) => path.canonicalize().is_ok_and(|real| seen.insert(real)),
            _ => true,
        });
    }
    files
}

fn unreadable(error: &walkdir::Error, root: &Path) -> Option<Diagnostic> {
    // A link back to a parent leads only to files that are read anyway.
    let (at, cause) = (error.path().unwrap_or(root), error.io_error()?);
    let could_hold_objects = is_yaml(at) || cause.kind() != io::ErrorKind::NotFound;
    (could_hold_objects && (at == root || !is_hidden(at)))
        .then(|| Diagnostic::new(format!("cannot read `{}`: {cause}", at.display())))
}

pub(crate) fn name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().map(OsStr::to_string_lossy).unwrap_or_default()
}

fn is_hidden(path: &Path) -> bool {
    name(path).starts_with('.') || name(path) == "__MACOSX"
}

fn is_yaml(path: &Path) -> bool {
    has_extension(&name(path).to_ascii_lowercase())
}

fn has_extension(name: &str) -> bool {
    EXTENSIONS.iter().any(|extension| name.ends_with(extension))
}
