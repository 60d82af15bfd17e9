//! Why each policy matches an object or does not, and the values on the way to its verdict.

use std::collections::BTreeSet;

use plimsoll_contract::{
    Diagnostic,
    admission::{Phase, inspect::Conclusion},
    glob, suggest,
};
use plimsoll_manifests::Object;
use serde::Serialize;

use super::{
    checker::{CheckOptions, Checker},
    finding::{Detail, Finding},
    hidden::HiddenValues,
    pipeline::request_info,
    policies::{ModulePolicy, ModuleRun},
};
use crate::{
    engine::Engine,
    error::{Error, Result},
    modules::LoadedModule,
};

/// An explanation takes up to a few hundred KiB, and nobody reads more of them than this.
const MAX_OBJECTS: usize = 1000;

/// What to explain. A pattern may have `*` and `?`, and an empty list selects everything.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct ExplainFilter {
    /// Patterns for the names of policies. Those that are named get their steps even if they pass.
    pub policies: Vec<String>,
    /// Patterns for objects, each `NAME` or `KIND/NAME`.
    pub objects: Vec<String>,
}

/// The redacted explanation for one object. As JSON it is one entry of `explain -o json`.
#[derive(Serialize)]
pub struct Explanation<'a> {
    /// What [`Engine::check`] finds, whichever policies are selected.
    #[serde(flatten)]
    pub finding: Finding<'a>,
    /// The mutating policies, and then the validating ones.
    pub policies: Vec<ModulePolicy<'a>>,
}

/// The result of [`Engine::explain`].
#[derive(Serialize)]
pub struct ExplainReport<'a> {
    /// One for each selected object that could be checked, in their order.
    pub results: Vec<Explanation<'a>>,
    /// The objects that the API server could not read.
    #[serde(rename = "errors", skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Diagnostic>,
    /// What the results assume about the cluster.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Engine {
    /// [`Self::check`], with the reasons. Fails if `filter` has a pattern that matches nothing.
    pub fn explain<'a>(
        &self,
        modules: &'a [LoadedModule],
        objects: &'a [Object],
        options: CheckOptions,
        filter: &ExplainFilter,
    ) -> Result<ExplainReport<'a>> {
        let selected = select_objects(objects, &filter.objects)?;
        if selected.len() > MAX_OBJECTS {
            let message = format!(
                "{} objects are too many to explain; the limit is {MAX_OBJECTS}",
                selected.len()
            );
            return Err(Error::with_help(message, "name fewer files, or choose with `--object`"));
        }
        let inputs = self.check_inputs(modules, objects, options)?;
        let checker = inputs.checker();
        let (mut results, mut problems, mut names) = (Vec::new(), Vec::new(), BTreeSet::new());
        for result in self.map("explaining", &selected, |it| checker.explain(modules, it, filter)) {
            match result {
                Ok((explanation, policies)) => {
                    results.push(explanation);
                    names.extend(policies);
                }
                Err(problem) => problems.push(problem),
            }
        }
        let is_unused = |pattern: &&String| !names.iter().any(|name| glob::matches(pattern, name));
        match filter.policies.iter().find(is_unused).filter(|_| !results.is_empty()) {
            Some(pattern) => Err(no_such("policy", pattern, names.iter().map(String::as_str))),
            None => Ok(ExplainReport { results, problems, notes: checker.notes() }),
        }
    }
}

impl Checker<'_> {
    /// Also returns the names of all policies, selected or not.
    fn explain<'a>(
        &self,
        modules: &'a [LoadedModule],
        object: &'a Object,
        filter: &ExplainFilter,
    ) -> Result<(Explanation<'a>, Vec<String>), Diagnostic> {
        let outcome = self.run(&Vec::from_iter(modules), object, true)?;
        let (info, facts) =
            (request_info(&outcome.result.request.head, object), self.inputs.facts());
        let mut policies = Vec::new();
        for phase in [Phase::Mutate, Phase::Validate] {
            for (module, result) in modules.iter().zip(&outcome.result.modules) {
                let run = ModuleRun {
                    module,
                    result,
                    request: (&info, outcome.request()),
                    facts: &facts,
                };
                policies.extend(run.policies(phase));
            }
        }
        let names = policies.iter().map(|it| it.explained.policy.clone()).collect();
        let is_named = |name: &str| filter.policies.iter().any(|it| glob::matches(it, name));
        policies.retain(|it| filter.policies.is_empty() || is_named(&it.explained.policy));

        let hidden =
            HiddenValues::of(&outcome, &Vec::from_iter(modules.iter().map(|it| &it.loaded)));
        for ModulePolicy { explained, .. } in &mut policies {
            let passed = explained.runs.iter_mut().filter(|it| it.conclusion == Conclusion::Passed);
            let unasked = passed.filter(|_| filter.policies.is_empty());
            unasked.flat_map(|run| &mut run.expressions).for_each(|it| it.steps = Vec::new());
            hidden.redact(explained);
        }
        let finding = Finding::new(object.into(), modules, outcome, Detail::Diff);
        Ok((Explanation { finding, policies }, names))
    }
}

/// The objects that match any of `patterns`, or all if there is none.
pub(super) fn select_objects<'a>(
    objects: &'a [Object],
    patterns: &[String],
) -> Result<Vec<&'a Object>> {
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

pub(super) fn no_such<'n>(noun: &str, name: &str, known: impl Iterator<Item = &'n str>) -> Error {
    let help = suggest::did_you_mean(name, known);
    Diagnostic { help, ..Diagnostic::new(format!("there is no {noun} `{name}`")) }.into()
}
