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
    batch::Batch,
    checker::{CheckOptions, CheckOutcome, Checker},
    finding::Finding,
    hidden::HiddenValues,
    pipeline::request_info,
    policies::{ModulePolicy, ModuleRun},
};
use crate::{
    engine::Engine,
    error::{Error, Result},
    modules::LoadedModule,
};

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
    /// `finding` redacts the outcome for one object.
    pub(crate) fn explain_batches<'a>(
        &self,
        modules: &'a [LoadedModule],
        batches: &[Batch<'a>],
        options: &CheckOptions,
        filter: &ExplainFilter,
        finding: &(dyn Fn(&'a Object, CheckOutcome) -> Finding<'a> + Sync),
    ) -> Result<ExplainReport<'a>> {
        let (all, notes) =
            self.map_batches("explaining", modules, batches, options, |checker, object| {
                let (outcome, policies, names) = checker.explain(modules, object, filter)?;
                Ok((Explanation { finding: finding(object, outcome), policies }, names))
            })?;
        let (mut results, mut problems, mut names) = (Vec::new(), Vec::new(), BTreeSet::new());
        for result in all {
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
            None => Ok(ExplainReport { results, problems, notes }),
        }
    }
}

impl Checker<'_> {
    /// The outcome, the selected policies, and the names of all policies.
    fn explain<'a>(
        &self,
        modules: &'a [LoadedModule],
        object: &'a Object,
        filter: &ExplainFilter,
    ) -> Result<(CheckOutcome, Vec<ModulePolicy<'a>>, Vec<String>), Diagnostic> {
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
        Ok((outcome, policies, names))
    }
}

pub(crate) fn no_such<'n>(noun: &str, name: &str, known: impl Iterator<Item = &'n str>) -> Error {
    let help = suggest::did_you_mean(name, known);
    Diagnostic { help, ..Diagnostic::new(format!("there is no {noun} `{name}`")) }.into()
}
