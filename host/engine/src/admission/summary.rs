//! Checking a set of manifests, and counting the results.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use plimsoll_contract::{Diagnostic, admission::Action};
use plimsoll_manifests::{Object, Reason, Skipped};

use super::{
    batch::Batch,
    checker::{CheckOptions, CheckOutcome, Checker},
    finding::{Detail, Finding, Tolerance},
};
use crate::{
    engine::Engine,
    error::{Result, Status},
    modules::LoadedModule,
};

/// The result of [`Engine::check`].
#[derive(Default, serde::Serialize)]
pub struct CheckReport<'a> {
    /// One finding for each object that could be checked, in their order.
    #[serde(rename = "results")]
    pub findings: Vec<Finding<'a>>,
    /// The objects that the API server could not read.
    #[serde(rename = "errors", skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Diagnostic>,
    /// What the findings assume about the cluster.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// What was not checked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Skipped>,
    /// How many of those there are for each reason.
    #[serde(rename = "skippedByReason", skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) skipped_by_reason: BTreeMap<Reason, usize>,
    /// The entries of the baseline that no longer apply.
    #[serde(rename = "staleBaseline", skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<Diagnostic>,
}

impl CheckReport<'_> {
    /// Lets the objects pass that the operator would exempt, unless the API server refuses them.
    pub fn pass_exempt(&mut self) {
        for finding in self.findings.iter_mut().filter(|it| it.exempt.is_some()) {
            finding.passes_as_exempt = true;
            finding.settle();
        }
    }
}

impl Engine {
    /// Says whether a cluster that runs the admission `modules` would admit each of `objects`.
    /// A denial is a [`Finding`], not an error.
    pub fn check<'a>(
        &self,
        modules: &'a [LoadedModule],
        objects: &'a [Object],
        options: CheckOptions,
        detail: Detail,
    ) -> Result<CheckReport<'a>> {
        let finding = |it: &'a Object, outcome| Finding::new(it.into(), modules, outcome, detail);
        let batch = Batch { objects: Vec::from_iter(objects), applied: objects.into() };
        self.check_batches(modules, &[batch], &options, &finding)
    }

    /// `finding` redacts the outcome for one object.
    pub(crate) fn check_batches<'a>(
        &self,
        modules: &'a [LoadedModule],
        batches: &[Batch<'a>],
        options: &CheckOptions,
        finding: &(dyn Fn(&'a Object, CheckOutcome) -> Finding<'a> + Sync),
    ) -> Result<CheckReport<'a>> {
        let check = |checker: &Checker<'_>, it| Ok(finding(it, checker.check(modules, it)?));
        let (results, notes) = self.map_batches("checking", modules, batches, options, check)?;
        let mut problems = Vec::new();
        let findings = results.into_iter().filter_map(|it| it.map_err(|it| problems.push(it)).ok());
        let findings: Vec<_> = findings.collect();
        let notes = [notes, guesses(&findings, modules)].concat();
        Ok(CheckReport { findings, problems, notes, ..CheckReport::default() })
    }
}

/// Notes on the resource names that had to be guessed, for the groups that some rule names.
fn guesses(findings: &[Finding<'_>], modules: &[LoadedModule]) -> Vec<String> {
    let rules = modules.iter().flat_map(|m| m.loaded.description().routes()).flat_map(|r| &r.rules);
    let groups: BTreeSet<&str> =
        rules.flat_map(|rule| &rule.api_groups).map(String::as_str).collect();
    let guesses: BTreeSet<_> = findings.iter().filter_map(|f| f.guess.as_ref()).collect();
    (guesses.into_iter().filter(|(group, _)| groups.contains(&**group)))
        .map(|(group, guess)| {
            format!("no CRD of `{group}` in `--facts` says otherwise, so {guess}")
        })
        .collect()
}

/// The numbers of findings, by result.
#[derive(Default, serde::Serialize)]
pub struct CheckSummary {
    allowed: usize,
    denied: usize,
    faulted: usize,
    /// Among the allowed: those that a module in monitor mode would deny.
    monitored: usize,
    #[serde(skip)]
    unmatched: usize,
    #[serde(skip)]
    mutated: usize,
    #[serde(skip)]
    exempt: usize,
    /// Among the denied: those whose denials are all in the baseline.
    #[serde(skip)]
    baselined: usize,
    /// Among the denied: those that pass because the operator would exempt them.
    #[serde(skip)]
    passed_as_exempt: usize,
}

impl CheckSummary {
    /// Counts `finding`.
    pub fn add(&mut self, finding: &Finding<'_>) {
        match finding.status() {
            Status::Clean if !finding.allowed => {
                self.denied += 1;
                match finding.tolerated {
                    Some(Tolerance::Exempt) => self.passed_as_exempt += 1,
                    _ => self.baselined += 1,
                }
            }
            Status::Clean => {
                let mut violations = finding.violations.iter();
                self.allowed += 1;
                self.monitored +=
                    usize::from(violations.any(|v| v.monitored == Some(Action::Deny)));
                self.unmatched += usize::from(finding.has_modules && !finding.matched);
            }
            Status::Findings => self.denied += 1,
            Status::Failed => self.faulted += 1,
        }
        self.mutated += usize::from(finding.mutated);
        self.exempt += usize::from(finding.exempt.is_some());
    }

    /// The number of findings.
    pub fn total(&self) -> usize {
        self.allowed + self.denied + self.faulted
    }

    /// The worst status among the findings.
    pub fn status(&self) -> Status {
        match (self.faulted, self.denied - self.baselined - self.passed_as_exempt) {
            (0, 0) => Status::Clean,
            (0, _) => Status::Findings,
            _ => Status::Failed,
        }
    }
}

impl fmt::Display for CheckSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let some = |n: usize, before, after| match n {
            0 => String::new(),
            _ => format!("{before}{n} {after}"),
        };
        let parts = [
            format!("{} allowed", self.allowed),
            some(self.unmatched, " (", "matched by no rule)"),
            some(self.monitored, " (", "only by monitor mode)"),
            format!(", {} denied", self.denied),
            some(self.baselined, " (", "in the baseline)"),
            some(self.passed_as_exempt, " (", "passed as exempt)"),
            some(self.faulted, ", ", "with a fault"),
            some(self.mutated, "; ", "mutated"),
            some(self.exempt, "; ", "that the operator would exempt"),
        ];
        f.write_str(&parts.concat())
    }
}
