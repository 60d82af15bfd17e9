//! A suite's file, and what running it gives.

use std::path::{Path, PathBuf};

use plimsoll_contract::{Diagnostic, Position};
use plimsoll_runtime::{Loaded, settings::Settings};
use plimsoll_yaml::Field;
use serde_json::Value;

use crate::{
    engine::Engine,
    error::{Error, Result},
    modules::NamedModule,
};

#[derive(Default)]
pub(crate) struct SuiteResult {
    pub(crate) name: String,
    pub(crate) cases: Vec<ForeignCase>,
    /// Why cases could not be run.
    pub(crate) errors: Vec<Error>,
    /// How many cases passed without a check.
    pub(crate) unchecked: usize,
}

pub(crate) struct ForeignCase {
    pub(crate) name: String,
    pub(crate) position: Position,
    /// Empty if it passed.
    pub(crate) differences: Vec<String>,
}

impl SuiteResult {
    /// Adds a case that is written at `field`. `None` stands for one whose error is already known.
    pub(super) fn add(
        &mut self,
        name: String,
        field: &Field<'_>,
        outcome: Option<Result<Vec<String>>>,
    ) {
        let differences = outcome.and_then(|it| it.map_err(|error| self.errors.push(error)).ok());
        let differences = differences.unwrap_or_else(|| vec!["the case could not be run".into()]);
        self.cases.push(ForeignCase {
            name,
            position: field.position().unwrap_or_default(),
            differences,
        });
    }
}

pub(super) struct SuiteFile<'a> {
    pub(super) engine: &'a Engine,
    /// What its paths are relative to.
    pub(super) folder: &'a Path,
    pub(super) root: Field<'a>,
    pub(super) filter: &'a str,
}

impl SuiteFile<'_> {
    /// The path that `field` holds, which must exist.
    pub(super) fn path(&self, field: &Field<'_>) -> Result<PathBuf, Diagnostic> {
        let (text, help) =
            (field.text()?, "a path is relative to the suite's folder, and cannot be a URL");
        let missing = || {
            field
                .error(&format!("names `{}`, which does not exist", text.escape_debug()))
                .with_help(help)
        };
        Some(self.folder.join(text)).filter(|path| path.exists()).ok_or_else(missing)
    }

    /// The documents, as they are written, in the file or folder that `field` names.
    pub(super) fn documents(&self, field: &Field<'_>) -> Result<Vec<Value>> {
        let path = self.path(field)?;
        let is_yaml =
            |it: &Path| it == path || it.extension().is_some_and(|it| it == "yaml" || it == "yml");
        let mut values = Vec::new();
        let entries = walkdir::WalkDir::new(&path).sort_by_file_name().into_iter().flatten();
        for entry in entries.filter(|it| it.path().is_file() && is_yaml(it.path())) {
            let (name, bytes) = plimsoll_manifests::read_file(entry.path())?;
            for document in
                plimsoll_yaml::read_all(&bytes).map_err(|error| error.diagnostic(&name))?
            {
                match document.value["items"].as_array() {
                    Some(items) => values.extend(items.iter().cloned()),
                    None => values.extend(document.value.is_object().then_some(document.value)),
                }
            }
        }
        Ok(values)
    }

    /// The documents in all the files of the list `key` of `parent`.
    pub(super) fn listed(&self, parent: &Field<'_>, key: &str) -> Result<Vec<Value>> {
        Ok(Error::collect(parent.list(key)?.iter().map(|it| self.documents(it)))?.concat())
    }

    /// Loads the policies in `paths`, with the `further` files.
    pub(super) fn load(
        &self,
        paths: &[PathBuf],
        further: Vec<(String, Vec<u8>)>,
    ) -> Result<Loaded> {
        let named = NamedModule::from_files(paths, further)?;
        Ok(self.engine.load_opened(named, &Settings::new())?.loaded)
    }
}
