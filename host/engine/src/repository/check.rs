//! Reads a repository, checks its objects, and finds the fields of their violations in its files.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, HashSet},
    path::PathBuf,
};

use plimsoll_manifests::{
    Cause, KubernetesVersion, Locator, Object, ReadOptions, Reason, Repository, Skipped,
    stable_path,
};
use serde_json::Value;

use super::{builds, unknown};
use crate::{
    admission::{CheckOptions, CheckOutcome, CheckReport, Detail, Finding},
    engine::Engine,
    error::Result,
    modules::LoadedModule,
};

/// Starts to build the tables that every check needs on a spare core, while modules still load.
pub fn prepare_for_check() {
    if rayon::current_num_threads() > 1 {
        rayon::spawn(|| {
            plimsoll_defaults::Builtin::find("v1", "Pod");
            KubernetesVersion::default().availability("v1", "Pod");
            plimsoll_runtime::redact::prepare();
        });
    }
}

impl Engine {
    /// Reads the objects that a cluster would get from `paths`. It builds kustomizations with the
    /// `kustomize` or `kubectl` on the PATH, renders Helm charts, and skips what is not meant for a cluster.
    pub fn read_repository(&self, paths: &[PathBuf], options: &ReadOptions) -> Result<Repository> {
        let mut repository = self.task("reading manifests", || Repository::read(paths, options))?;
        self.render_charts(&mut repository, options);
        Ok(repository)
    }

    /// Like [`Self::check`], with the repository's own problems and notes, with what it skips, and
    /// with the place of each violation's field.
    pub fn check_repository<'a>(
        &self,
        modules: &'a [LoadedModule],
        repository: &'a Repository,
        options: CheckOptions,
        detail: Detail,
    ) -> Result<CheckReport<'a>> {
        if repository.objects.len() > 1 {
            modules.iter().for_each(|module| module.loaded.prepare_for_many_calls());
        }
        let locator = Locator::new(repository);
        let finding = |object: &'a Object, outcome: CheckOutcome| {
            let checked = has_violations(&outcome).then(|| outcome.result.request.object());
            let mut finding = finding_of(object, modules, outcome, detail);
            if let Some(checked) = &checked {
                locate(&mut finding, object, checked, &locator);
            }
            let has_messages = !finding.violations.is_empty() || !finding.warnings.is_empty();
            if has_messages && repository.is_stream(&object.file) {
                finding.written_in = finding.template.map(|comment| locator.template(comment));
            }
            finding
        };
        let batches = builds::batches(&repository.objects, &options, |_| true);
        Ok(with_input(self.check_batches(modules, &batches, &options, &finding)?, repository))
    }
}

/// The finding for an object of a repository, without the verdicts on values that are not known yet.
pub(super) fn finding_of<'a>(
    object: &'a Object,
    modules: &'a [LoadedModule],
    mut outcome: CheckOutcome,
    detail: Detail,
) -> Finding<'a> {
    let values = unknown::drop_errors(&mut outcome.result, object);
    let mut finding = Finding::new(object.into(), modules, outcome, detail);
    unknown::account(&mut finding, object, &values);
    let provenance = object.provenance();
    finding.kustomization = provenance.kustomization.as_deref();
    finding.deployer = provenance.deployer.as_deref();
    finding.template = provenance.template.as_deref();
    finding
}

fn has_violations(CheckOutcome { result, .. }: &CheckOutcome) -> bool {
    let mut answers = result.modules.iter().flat_map(|module| &module.answers);
    !result.request.errors.is_empty() || answers.any(|(_, answer)| !answer.violations.is_empty())
}

fn locate(finding: &mut Finding<'_>, object: &Object, checked: &Value, locator: &Locator<'_>) {
    let position_of = LazyCell::new(|| locator.fields(object));
    let as_sent = LazyCell::new(|| object.value());
    for found in &mut finding.violations {
        let Some(pointer) = &found.pointer else { continue };
        // Decoding finds an unknown field, and drops it before any mutation runs.
        let is_unknown =
            found.is_from_api_server() && found.violation.policy == Cause::UnknownField.rule();
        let checked = if is_unknown { &*as_sent } else { checked };
        found.location = position_of.as_ref().and_then(|position_of| position_of(checked, pointer));
        if found.is_from_api_server() {
            finding.stable_fields.insert(pointer.clone(), stable_path(checked, pointer));
        }
    }
}

/// Adds what reading the repository has found to the check of its objects.
fn with_input<'a>(mut all: CheckReport<'a>, repository: &Repository) -> CheckReport<'a> {
    // Several builds can share an object, and so its mistakes.
    let mut seen = HashSet::new();
    all.problems.retain(|it| seen.insert(it.to_string()));
    all.problems.splice(..0, repository.problems.clone());
    all.notes.splice(..0, repository.notes.clone());
    all.skipped = repository.skipped.clone();
    all.findings.iter_mut().for_each(|finding| all.skipped.append(&mut finding.unchecked));
    all.skipped.sort();
    all.skipped.dedup();
    all.skipped_by_reason = by_reason(&all.skipped);
    all
}

fn by_reason(skipped: &[Skipped]) -> BTreeMap<Reason, usize> {
    let mut counts = BTreeMap::new();
    skipped.iter().for_each(|it| *counts.entry(it.reason).or_default() += 1);
    counts
}

/// Such as "skipped 2 chart templates, 1 file with no manifest", unless nothing was skipped.
pub fn skipped_summary(skipped: &[Skipped]) -> Option<String> {
    let phrase =
        |(reason, n): (Reason, usize)| format!("{n} {}", reason.nouns()[usize::from(n > 1)]);
    let phrases: Vec<_> = by_reason(skipped).into_iter().map(phrase).collect();
    (!phrases.is_empty()).then(|| format!("skipped {}", phrases.join(", ")))
}
