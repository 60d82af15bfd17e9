//! Node configuration. The module does all of the work.

use std::path::PathBuf;

use plimsoll_contract::node::{Answer, File, Options, Outcome, Request};
use plimsoll_runtime::{Facts, Fault};

use crate::{
    engine::Engine,
    error::{Error, Result},
    modules::LoadedModule,
};

impl Engine {
    /// Has a node module normalize, render or compare `files`, as `request` says.
    /// A configuration that the module refuses is an [`Answer`] with refusals, not an error.
    pub fn node(
        &self,
        module: &LoadedModule,
        request: &Request,
        files: &[File],
        facts: &dyn Facts,
    ) -> Result<Answer> {
        module.loaded.configure(request, files, facts).map_err(explain)
    }

    /// As [`Self::node`], with options. The outcome also lists the pools of `files`.
    pub fn node_with(
        &self,
        module: &LoadedModule,
        request: &Request,
        options: &Options,
        files: &[File],
        facts: &dyn Facts,
    ) -> Result<Outcome> {
        module.loaded.configure_with(request, options, files, facts).map_err(explain)
    }
}

/// Reads the inputs of a node module.
pub fn read_node_files(paths: &[PathBuf]) -> Result<Vec<File>> {
    let files = paths.iter().map(|path| plimsoll_manifests::read_file(path));
    files.map(|file| Ok(file.map(|(path, content)| File { path, content })?)).collect()
}

/// The positions point into the inputs. They get no excerpt, since the inputs may hold secrets.
pub(crate) fn explain(fault: Fault) -> Error {
    match fault {
        Fault::Error(diagnostics) if !diagnostics.is_empty() => diagnostics.into(),
        fault => Error::new(format!("the module {fault}")),
    }
}
