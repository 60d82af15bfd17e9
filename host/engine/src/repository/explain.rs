//! Explains a repository's objects, and tries expressions on them, as a check would see them.

use std::{
    collections::{BTreeSet, HashSet},
    ptr,
};

use plimsoll_contract::glob;
use plimsoll_manifests::{Object, Repository};

use super::{builds, check::finding_of};
use crate::{
    admission::{
        Batch, CheckOptions, Detail, EvalOptions, EvalReport, ExplainFilter, ExplainReport, no_such,
    },
    engine::Engine,
    error::{Error, Result},
    modules::LoadedModule,
};

/// An explanation takes up to a few hundred KiB, and nobody reads more of them than this.
const MAX_OBJECTS: usize = 1000;

impl Engine {
    /// [`Self::check_repository`], with the reasons. Fails if a pattern of `filter` matches nothing.
    pub fn explain<'a>(
        &self,
        modules: &'a [LoadedModule],
        repository: &'a Repository,
        options: &CheckOptions,
        filter: &ExplainFilter,
    ) -> Result<ExplainReport<'a>> {
        let batches = batches(repository, &filter.objects, options)?;
        let count: usize = batches.iter().map(|batch| batch.objects.len()).sum();
        if count > MAX_OBJECTS {
            let message =
                format!("{count} objects are too many to explain; the limit is {MAX_OBJECTS}");
            return Err(Error::with_help(message, "name fewer files, or choose with `--object`"));
        }
        let finding = |object, outcome| finding_of(object, modules, outcome, Detail::Diff);
        let mut report = self.explain_batches(modules, &batches, options, filter, &finding)?;
        report.problems.splice(..0, repository.problems.clone());
        report.notes.splice(..0, repository.notes.clone());
        Ok(report)
    }

    /// Evaluates `expression` on each object, as a validating policy would see it after the
    /// mutations of `modules`. Fails if the expression does not compile.
    pub fn eval<'a>(
        &self,
        expression: &str,
        modules: &[LoadedModule],
        repository: &'a Repository,
        request: &CheckOptions,
        options: &EvalOptions,
    ) -> Result<EvalReport<'a>> {
        let batches = batches(repository, &options.objects, request)?;
        let mut report = self.eval_batches(expression, modules, &batches, request, options)?;
        report.problems.splice(..0, repository.problems.clone());
        report.notes.splice(..0, repository.notes.clone());
        Ok(report)
    }
}

/// The batches of the objects that `patterns` select.
fn batches<'a>(
    repository: &'a Repository,
    patterns: &[String],
    options: &CheckOptions,
) -> Result<Vec<Batch<'a>>> {
    let all = &repository.objects;
    let selected: HashSet<_> =
        select_objects(all, patterns)?.into_iter().map(ptr::from_ref).collect();
    Ok(builds::batches(all, options, |it| selected.contains(&ptr::from_ref(it))))
}

/// The objects that match any of `patterns`, or all if there is none.
fn select_objects<'a>(objects: &'a [Object], patterns: &[String]) -> Result<Vec<&'a Object>> {
    let matches = |pattern: &String, object: &Object| {
        let (kind, name) = pattern.split_once('/').unwrap_or(("*", pattern));
        glob::matches(&kind.to_lowercase(), &object.kind.to_lowercase())
            && glob::matches(name, &object.name)
    };
    if let Some(unused) =
        patterns.iter().find(|it| !objects.iter().any(|object| matches(it, object)))
    {
        let name = |it: &Object| {
            if unused.contains('/') { format!("{}/{}", it.kind, it.name) } else { it.name.clone() }
        };
        let names: BTreeSet<_> = objects.iter().map(name).collect();
        return Err(no_such("object", unused, names.iter().map(String::as_str)));
    }
    let is_selected =
        |object: &&Object| patterns.is_empty() || patterns.iter().any(|it| matches(it, object));
    Ok(objects.iter().filter(is_selected).collect())
}
