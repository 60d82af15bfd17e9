//! The files that a module is built from.

use std::{collections::BTreeMap, fmt::Display, path::Path, sync::Arc};

use plimsoll_contract::Diagnostic;
use walkdir::{DirEntry, WalkDir};

use crate::{
    LoadError, LoadFailure, Manifest, disk,
    manifest::{self, UnknownFields},
};

/// Paths, separated by `/`, and their contents.
pub(crate) type Files = BTreeMap<String, Vec<u8>>;

/// The files that a [`crate::Module`] is built from: `module.yaml`, and policies or templates.
#[derive(Clone, Debug)]
pub struct Source {
    manifest: Manifest,
    /// A module that is built from the source shares them.
    pub(crate) files: Arc<Files>,
}

impl Source {
    /// The most files in a source. The largest policy libraries have a few hundred.
    pub const MAX_FILES: usize = 10_000;
    /// The most bytes in a source's files together.
    pub const MAX_BYTES: usize = 32 << 20;

    /// Reads a source folder, or a file or folder of bare admission policies.
    pub fn read(path: &Path) -> Result<Self, LoadError> {
        if !path.is_dir() {
            let bytes = read_at_most(path, Self::MAX_BYTES)?;
            return Self::policy_file(path, bytes);
        }
        let is_bare = !path.join(manifest::FILE).exists();
        let (mut files, mut size) = (Vec::new(), 0);
        // Links are followed because that is how a ConfigMap volume holds its files.
        let walk = WalkDir::new(path).follow_links(true).min_depth(1).into_iter();
        for entry in walk.filter_entry(is_included) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) if error.path().is_some_and(is_junk) => continue,
                Err(error) => {
                    let cause = error.io_error().map(ToString::to_string);
                    let cause = cause.as_deref().unwrap_or("its links form a loop");
                    return Err(unreadable(error.path().unwrap_or(path), &cause));
                }
            };
            if !entry.file_type().is_file() || (is_bare && !is_policy_text(entry.path())) {
                continue;
            }
            let relative = entry.path().strip_prefix(path).unwrap_or(entry.path());
            let parts: Option<Vec<_>> = relative.iter().map(|part| part.to_str()).collect();
            let parts = parts.ok_or_else(|| unreadable(entry.path(), &"its name is not UTF-8"))?;
            let bytes = read_at_most(entry.path(), Self::MAX_BYTES)?;
            size += bytes.len();
            files.push((parts.join("/"), bytes));
            check_size(files.len(), size)?;
        }
        let refuse =
            |problem, help| Err(LoadError::invalid(Diagnostic::new(problem).with_help(help)));
        if is_bare && files.iter().any(|(name, _)| name.ends_with("/module.yaml")) {
            let help = "name a folder that has a `module.yaml` of its own";
            return refuse("the folder holds sources, but is not one itself", help);
        }
        // Gatekeeper's users have a folder `templates` too.
        let is_render_template =
            |(_, bytes): &(String, Vec<u8>)| !mentions(bytes, "gatekeeper.sh/");
        let mut templates =
            files.iter().filter(|(name, _)| name.starts_with("templates/")).peekable();
        if is_bare && templates.peek().is_some() && templates.all(is_render_template) {
            let help = "add one with `name`, `version` and `kind: render`";
            return refuse("the folder has templates, but no `module.yaml`", help);
        }
        // Beside a test of Kyverno, `values.yaml` is an input of that test and not the settings.
        if is_bare && files.iter().any(|(name, _)| name == "kyverno-test.yaml") {
            files.retain(|(name, _)| name != "values.yaml");
        }
        Self::new(files)
    }

    /// A source with the single file `bytes`, which holds admission policies and came from `path`.
    pub fn policy_file(path: &Path, bytes: Vec<u8>) -> Result<Self, LoadError> {
        let reserved = |name: &&str| name.starts_with("values.") || *name == manifest::FILE;
        let name = path.file_name().and_then(|name| name.to_str());
        let name =
            name.filter(|name| is_policy_text(path) && !reserved(name)).unwrap_or("policy.yaml");
        Self::new([(name.to_owned(), bytes)])
    }

    /// The source with these paths and contents.
    pub fn new(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Result<Self, LoadError> {
        let mut files: Files = files.into_iter().collect();
        // Helm keeps a file's line endings, and charts hash their files.
        if !manifest::is_chart(&files) {
            files = files.into_iter().map(normalize).collect();
        }
        check_size(files.len(), files.values().map(Vec::len).sum())?;
        let manifest = Manifest::read(&files, UnknownFields::Refuse).map_err(LoadError::invalid)?;
        Ok(Self { manifest, files: files.into() })
    }

    /// The parsed `module.yaml`.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Whether this is a Helm chart.
    pub fn is_chart(&self) -> bool {
        manifest::is_chart(&self.files)
    }

    /// The files, by path.
    pub fn files(&self) -> &Files {
        &self.files
    }
}

/// Excludes earlier builds, and `tests/`, so that editing a test does not change the digest.
fn is_included(entry: &DirEntry) -> bool {
    let is_tests = entry.depth() == 1 && entry.file_name() == "tests";
    !is_tests && !is_junk(entry.path()) && !has_extension(entry.path(), &["wasm"])
}

/// Whether `path` is a by-product of an editor, version control or a file manager.
fn is_junk(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(['.', '#'])
        || name.ends_with('~')
        || matches!(&*name, "Thumbs.db" | "desktop.ini" | "__MACOSX")
        || has_extension(path, &["bak", "orig", "rej", "swp"])
}

fn is_policy_text(path: &Path) -> bool {
    has_extension(path, &["yaml", "yml", "json", "rego"])
}

fn mentions(bytes: &[u8], word: &str) -> bool {
    plimsoll_yaml::decode(bytes).is_ok_and(|text| text.contains(word))
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|e| found.eq_ignore_ascii_case(e)))
}

/// Converts text to UTF-8 with LF, so that a checkout on Windows builds the same bytes. A file that
/// cannot be decoded is kept as it is, for its reader to report.
fn normalize((name, bytes): (String, Vec<u8>)) -> (String, Vec<u8>) {
    let path = Path::new(&name);
    let is_text = is_policy_text(path)
        || name.starts_with("templates/")
        || has_extension(path, &["md", "txt", "csv"])
        || matches!(name.as_str(), "LICENSE" | "NOTICE" | "README");
    match is_text.then(|| plimsoll_yaml::decode(&bytes)) {
        Some(Ok(text)) => (name, text.as_bytes().to_vec()),
        _ => (name, bytes),
    }
}

pub(crate) fn check_size(files: usize, bytes: usize) -> Result<(), LoadError> {
    let limit = if files > Source::MAX_FILES {
        format!("{} files", Source::MAX_FILES)
    } else if bytes > Source::MAX_BYTES {
        format!("{} MiB", Source::MAX_BYTES >> 20)
    } else {
        return Ok(());
    };
    Err(LoadError::invalid(Diagnostic::new(format!("the source has more than {limit}"))))
}

pub(crate) fn read_at_most(path: &Path, limit: usize) -> Result<Vec<u8>, LoadError> {
    let bytes = disk::read_limited(path, limit).map_err(|cause| unreadable(path, &cause))?;
    if bytes.len() > limit {
        return Err(unreadable(path, &format!("it is larger than {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

fn unreadable(path: &Path, cause: &dyn Display) -> LoadError {
    let message = format!("cannot read `{}`: {cause}", path.display());
    LoadFailure::Unreadable.because(Diagnostic::new(message))
}
