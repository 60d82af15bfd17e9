//! Runs the test suites of Kyverno and Gatekeeper as their own tools do.
//!
//! A suite names its policies, so it has a module of its own. Its objects get no defaults and no
//! validation.

mod facts;
mod gator;
mod kyverno;
mod results;

use std::path::{Path, PathBuf};

use plimsoll_yaml::{Field, Labels};
use walkdir::{DirEntry, WalkDir};

use self::results::SuiteFile;
pub(super) use self::results::{ForeignCase, SuiteResult};
use crate::{engine::Engine, error::Result};

const KYVERNO_FILE: &str = "kyverno-test.yaml";
const GATOR_GROUP: &str = "test.gatekeeper.sh/";

/// The suites at or under `path`.
pub(super) fn find_suites(path: &Path) -> Vec<PathBuf> {
    let is_searched = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') || name == ".kyverno-test"
    };
    let is_suite = |path: &PathBuf| {
        let starts_suite =
            |line: &str| line.starts_with("apiVersion:") && line.contains(GATOR_GROUP);
        let has_suite = |bytes: &[u8]| {
            plimsoll_yaml::decode(bytes).is_ok_and(|it| it.lines().any(starts_suite))
        };
        path.ends_with(KYVERNO_FILE)
            || path.extension().is_some_and(|it| it == "yaml" || it == "yml")
                && plimsoll_manifests::read_file(path).is_ok_and(|(_, bytes)| has_suite(&bytes))
    };
    let entries = WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_searched);
    entries.flatten().map(DirEntry::into_path).filter(|it| it.is_file()).filter(is_suite).collect()
}

/// Runs those cases of the suite at `path` whose name contains `filter`.
pub(super) fn run(engine: &Engine, path: &Path, filter: &str) -> SuiteResult {
    let path = path.strip_prefix(".").unwrap_or(path);
    let mut result = SuiteResult { name: own_folder(path), ..SuiteResult::default() };
    let mut run_documents = || -> Result<()> {
        let (name, bytes) = plimsoll_manifests::read_file(path)?;
        for document in plimsoll_yaml::read_all(&bytes).map_err(|error| error.diagnostic(&name))? {
            let root = Field::root(&name, &document, Labels::Path);
            if let Some(own) =
                root.value["metadata"]["name"].as_str().filter(|it| !it.starts_with("kyverno-test"))
            {
                result.name = own.into();
            }
            let file =
                SuiteFile { engine, folder: path.parent().unwrap_or(Path::new("")), root, filter };
            match path.ends_with(KYVERNO_FILE) {
                true => kyverno::run(&file, &mut result)?,
                false => gator::run(&file, &mut result)?,
            }
        }
        Ok(())
    };
    let error = run_documents().err();
    result.errors.extend(error);
    result
}

/// The name of the nearest folder that is not hidden, which stands for a suite that has no name.
fn own_folder(path: &Path) -> String {
    let names = path.ancestors().skip(1).filter_map(|it| it.file_name()?.to_str());
    names.into_iter().find(|it| !it.starts_with('.')).unwrap_or("suite").into()
}
