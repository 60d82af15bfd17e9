//! Has the module find the pools of each file.

use std::{collections::HashSet, path::Path, slice};

use plimsoll_contract::{
    Diagnostic, Position,
    node::{File, Pool, Request},
};
use plimsoll_manifests::{Listing, Reason, Skipped, paths, read_file};
use rayon::prelude::*;

use crate::{Error, Result, commands::node::flags::NodeModule};

/// Above this size, a file in a folder is read only if it is named as YAML or JSON. No module takes
/// a configuration that is larger.
const MAX_OTHER_BYTES: u64 = 4 << 20;

/// The files that have pools, or that give pools their versions.
pub(super) struct Survey(pub(super) Vec<NodeFile>);

pub(super) struct NodeFile {
    pub(super) file: File,
    pub(super) pools: Vec<Pool>,
    pub(super) references: Vec<Pool>,
}

impl Survey {
    /// Also returns the files that were skipped, and the problems of those that cannot be read.
    pub(super) fn of(
        module: &NodeModule,
        listing: Listing,
    ) -> (Self, Vec<Skipped>, Vec<Diagnostic>) {
        let Listing { mut files, mut skipped, mut problems, .. } = listing;
        let mut seen = HashSet::new();
        files.retain(|(path, _)| seen.insert(paths::real(path)));
        let read = files.par_iter().map(|(path, is_named)| read(module, path, *is_named));
        let mut found = Vec::new();
        for (result, (path, _)) in read.collect::<Vec<_>>().into_iter().zip(&files) {
            let name = path.to_string_lossy();
            match result {
                Ok(Some(file)) => found.push(file),
                Ok(None) => skipped.push(Skipped::new(&name, Reason::NoNodeConfiguration)),
                Err(error) => problems.extend(in_file(error, &name)),
            }
        }
        skipped.sort();
        (Self(found), skipped, problems)
    }
}

/// The problems of `error`. Those that have no position get that of `file`.
pub(super) fn in_file(error: Error, file: &str) -> impl Iterator<Item = Diagnostic> {
    error.0.into_iter().map(move |problem| {
        let mut problem = problem.diagnostic;
        problem.position.get_or_insert_with(|| Position::new(file, 0, 0));
        problem
    })
}

fn read(module: &NodeModule, path: &Path, is_named: bool) -> Result<Option<NodeFile>> {
    let is_data = path.extension().is_some_and(|it| it == "yaml" || it == "yml" || it == "json");
    if !is_named && !is_data && path.metadata().is_ok_and(|it| it.len() > MAX_OTHER_BYTES) {
        return Ok(None);
    }
    let (path, content) = read_file(path)?;
    let file = File { path, content };
    let mut listed = module.list_pools(&Request::default(), slice::from_ref(&file))?.pools;
    if listed.is_empty() {
        if !is_named {
            return Ok(None);
        }
        listed = insist(module, &file)?;
    }
    let (references, pools) = listed.into_iter().partition(|pool| pool.is_reference);
    Ok(Some(NodeFile { file, pools, references }))
}

/// The pools of a file that does not look like node configuration, or else why it has none.
fn insist(module: &NodeModule, file: &File) -> Result<Vec<Pool>> {
    // A comparison of a file with itself is the one request that needs no version.
    let request = Request { diff: Some(Default::default()), ..Request::default() };
    let outcome = module.call_with(&request, &Default::default(), &[file.clone(), file.clone()])?;
    let (mut pools, refusals) = (outcome.pools, outcome.answer.details.refusals);
    pools.truncate(pools.len() / 2);
    if pools.is_empty() && !refusals.is_empty() { Err(refusals.into()) } else { Ok(pools) }
}
