//! Reads the files of a Helm chart, from a folder or an archive, as Helm does.
//!
//! An archive in `charts/` becomes a folder of the same name, so the guest unpacks nothing.

mod ignore;

use std::{
    collections::BTreeMap,
    fmt::Display,
    io::Read,
    path::{Path, PathBuf},
};

use flate2::read::GzDecoder;
use plimsoll_contract::{Diagnostic, chart::METADATA_FILE};
use plimsoll_runtime::{LoadError, LoadFailure, Source, disk};
use walkdir::WalkDir;

use self::ignore::Rules;

/// Helm's own limit for one file.
const MAX_FILE_BYTES: usize = 5 << 20;
/// How deep archives may lie in each other.
const MAX_DEPTH: usize = 20;

type Result<T = ()> = std::result::Result<T, LoadError>;

/// The folder of the chart that `path` names, by that folder or by its `Chart.yaml`. A folder that
/// also has a `module.yaml` is a source in Plimsoll's own format.
pub fn folder_at(path: &Path) -> Option<PathBuf> {
    let folder = if path.ends_with(METADATA_FILE) { path.with_file_name(".") } else { path.into() };
    (folder.join(METADATA_FILE).is_file() && !folder.join("module.yaml").exists()).then_some(folder)
}

/// Whether `bytes` are compressed, as a packaged chart is.
pub fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b])
}

/// The files of a chart and its subcharts.
#[derive(Default)]
pub struct ChartFiles {
    files: BTreeMap<String, Vec<u8>>,
    /// What has been read, so that a small archive cannot unpack without bound.
    count: usize,
    bytes: usize,
}

fn invalid<T>(message: String) -> Result<T> {
    Err(LoadFailure::Invalid.because(Diagnostic::new(message)))
}

fn unreadable(what: &dyn Display, cause: &dyn Display) -> LoadError {
    LoadFailure::Unreadable.because(Diagnostic::new(format!("cannot read {what}: {cause}")))
}

/// Whether `path` is an archive in the `charts/` of the chart or of a subchart.
fn is_subchart(path: &str) -> bool {
    let parts: Vec<_> = path.split('/').collect();
    let is_step = |step: &[&str]| matches!(step, ["charts", name] if !name.starts_with(['_', '.']));
    path.ends_with(".tgz") && parts.chunks(2).all(is_step)
}

impl ChartFiles {
    /// Reads a folder, without what its `.helmignore` names.
    pub fn read(folder: &Path) -> Result<Self> {
        // In a ConfigMap's volume this has each file once, and all from the same version.
        let projected = folder.join("..data").canonicalize().ok();
        let folder = projected.as_deref().unwrap_or(folder);
        let (mut this, rules) = (Self::default(), Rules::read(folder)?);
        let relative =
            |path: &Path| path.strip_prefix(folder).unwrap_or(path).to_string_lossy().into_owned();
        let walk = WalkDir::new(folder).follow_links(true).min_depth(1).into_iter();
        for entry in
            walk.filter_entry(|it| !rules.ignores(&relative(it.path()), it.file_type().is_dir()))
        {
            let failed = |path: &Path, cause: &dyn Display| {
                unreadable(&format!("`{}`", path.display()), cause)
            };
            let entry = entry.map_err(|error| match error.io_error() {
                Some(cause) => failed(error.path().unwrap_or(folder), cause),
                None => failed(error.path().unwrap_or(folder), &"its links form a loop"),
            })?;
            if entry.file_type().is_file() {
                let bytes = disk::read_limited(entry.path(), MAX_FILE_BYTES)
                    .map_err(|it| failed(entry.path(), &it))?;
                // A module that was built here earlier is no part of the chart.
                if !(entry.depth() == 1 && bytes.starts_with(b"\0asm\x0d")) {
                    this.add(relative(entry.path()), bytes, 0)?;
                }
            }
        }
        Ok(this)
    }

    /// Unpacks a chart's `.tgz`.
    pub fn unpack(archive: &[u8]) -> Result<Self> {
        let mut this = Self::default();
        this.add_archive("", archive, 0).map(|()| this)
    }

    /// The content of the file at `path`.
    pub fn get(&self, path: &str) -> Option<&[u8]> {
        self.files.get(path).map(Vec::as_slice)
    }

    /// The `Chart.yaml` of each direct subchart.
    pub fn subchart_metadata(&self) -> impl Iterator<Item = &[u8]> {
        let is_metadata = |path: &str| {
            matches!(path.split('/').collect::<Vec<_>>()[..], ["charts", _, METADATA_FILE])
        };
        self.files.iter().filter(move |(path, _)| is_metadata(path)).map(|(_, bytes)| &bytes[..])
    }

    /// Adds `subchart` as `charts/NAME`.
    pub fn add_subchart(&mut self, name: &str, subchart: Self) -> Result {
        subchart
            .files
            .into_iter()
            .try_for_each(|(path, bytes)| self.add(format!("charts/{name}/{path}"), bytes, 0))
    }

    /// The source that the guest for charts is built with.
    pub fn into_source(self) -> Result<Source> {
        if !self.files.contains_key(METADATA_FILE) {
            return invalid(format!(
                "the chart has no `{METADATA_FILE}`, or its `.helmignore` leaves that out"
            ));
        } else if self.files.contains_key("module.yaml") {
            return invalid("a chart cannot have a `module.yaml` at its top".into());
        }
        Source::new(self.files)
    }

    fn add(&mut self, path: String, mut bytes: Vec<u8>, depth: usize) -> Result {
        (self.count, self.bytes) = (self.count + 1, self.bytes + bytes.len());
        if bytes.len() > MAX_FILE_BYTES {
            return invalid(format!("`{path}` is larger than {} MiB", MAX_FILE_BYTES >> 20));
        } else if self.count > Source::MAX_FILES || self.bytes > Source::MAX_BYTES {
            let (files, mebibytes) = (Source::MAX_FILES, Source::MAX_BYTES >> 20);
            return invalid(format!("the chart has more than {files} files or {mebibytes} MiB"));
        } else if is_subchart(&path) {
            return self.add_archive(&format!("{path}/"), &bytes, depth + 1);
        }
        bytes.drain(..if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 });
        self.files.insert(path, bytes);
        Ok(())
    }

    /// Adds what is in the archive's top folder, with `prefix` in place of that folder's name.
    fn add_archive(&mut self, prefix: &str, archive: &[u8], depth: usize) -> Result {
        let what = prefix.strip_suffix('/').map_or("the archive".into(), |it| format!("`{it}`"));
        let failed = |cause: std::io::Error| unreadable(&what, &cause);
        if depth > MAX_DEPTH {
            return invalid(format!("archives lie in each other over {MAX_DEPTH} deep"));
        }
        // The limit also covers the entries that are skipped.
        let mut archive =
            tar::Archive::new(GzDecoder::new(archive).take(4 * Source::MAX_BYTES as u64));
        for entry in archive.entries().map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let name = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
            let parts: Vec<_> =
                name.split('/').skip(1).filter(|it| !matches!(*it, "" | ".")).collect();
            if !entry.header().entry_type().is_file() {
                continue;
            } else if parts.is_empty() || parts.contains(&"..") {
                return invalid(format!(
                    "{what} has `{}` outside its one top folder",
                    name.escape_debug()
                ));
            }
            let mut bytes = Vec::new();
            entry.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(failed)?;
            self.add(format!("{prefix}{}", parts.join("/")), bytes, depth)?;
        }
        Ok(())
    }
}
