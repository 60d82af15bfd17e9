//! Objects that are checked against the same Namespaces and CRDs.

use std::borrow::Cow;

use plimsoll_manifests::Object;

use super::checker::{CheckOptions, Checker};
use crate::{engine::Engine, error::Result, modules::LoadedModule};

pub(crate) struct Batch<'a> {
    pub(crate) objects: Vec<&'a Object>,
    /// All that is applied together with them.
    pub(crate) applied: Cow<'a, [Object]>,
}

impl Engine {
    /// Gives each object to `work` with its batch's checker. Also returns the checkers' notes.
    pub(super) fn map_batches<'a, T: Send>(
        &self,
        task: &str,
        modules: &[LoadedModule],
        batches: &[Batch<'a>],
        options: &CheckOptions,
        work: impl Fn(&Checker<'_>, &'a Object) -> T + Sync,
    ) -> Result<(Vec<T>, Vec<String>)> {
        let (mut results, mut notes) = (Vec::new(), Vec::new());
        for Batch { objects, applied } in batches {
            let inputs = self.check_inputs(modules, applied, options.clone())?;
            let checker = inputs.checker();
            results.extend(self.map(task, objects, |object| work(&checker, object)));
            let new = Vec::from_iter(checker.notes().into_iter().filter(|it| !notes.contains(it)));
            notes.extend(new);
        }
        Ok((results, notes))
    }
}
