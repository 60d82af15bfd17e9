//! Sends the same input to two versions of each module, and compares the answers.

mod admission;
mod calls;
mod pair;

use std::path::PathBuf;

use jiff::Timestamp;
use plimsoll_contract::{Diagnostic, node};
use plimsoll_decisions::DiffSummary;
use plimsoll_manifests::{Object, ReadOptions, Repository};
use plimsoll_runtime::{Kind, settings::Settings};

use self::{calls::Comparer, pair::VersionPair};
use crate::{
    admission::CheckOptions,
    comparison::ComparisonReport,
    engine::{Engine, Level},
    error::{Error, Result},
    files,
    node::read_node_files,
    repository::skipped_summary,
    site::Destination,
};

/// How to compare.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct DiffOptions {
    /// Compare only the modules of this kind.
    pub kind: Option<Kind>,
    /// Settings on top of those of both versions.
    pub settings: Settings,
    /// The facts for all modules, the time, and the requests for admission modules.
    pub check: CheckOptions,
    /// How to read the manifests.
    pub read: ReadOptions,
    /// The request for node modules.
    pub node: node::Request,
    /// The namespace for render modules; see [`Destination::new`].
    pub namespace: Option<String>,
    /// The `cluster.apiServerEndpoint` for render modules.
    pub api_server_endpoint: Option<String>,
    /// How many examples to keep for each rule.
    pub examples: usize,
}

impl Engine {
    /// Says what the modules in the old and the new source decide differently about the manifests,
    /// certificate requests, Sites or node files in `paths`.
    pub fn diff(
        &self,
        sources: [&str; 2],
        paths: &[PathBuf],
        options: DiffOptions,
    ) -> Result<ComparisonReport> {
        let mut pairs = pair::load(self, sources, options.kind, &options.settings)?;
        let all_are = |pairs: &[VersionPair], kind| pairs.iter().all(|pair| pair.kind == kind);
        if paths.is_empty() && !all_are(&pairs, Kind::Render) {
            let help = "name manifests, certificate requests or node files after the two modules";
            return Err(Error::with_help("there is no input to compare the modules on", help));
        }
        // Node files are not manifests, so one input cannot serve both.
        let is_node = all_are(&pairs, Kind::Node);
        for pair in pairs.extract_if(.., |pair| !is_node && pair.kind == Kind::Node) {
            let skipped = Diagnostic::new(format!("skipped the node module `{}`", pair.name));
            self.report(Level::Warning, skipped.with_help("compare it with `--kind node`"));
        }
        let (files, Repository { objects, mut problems, notes, skipped, .. }) = match is_node {
            true => (read_node_files(&files::list(paths)?)?, Repository::default()),
            false => (Vec::new(), self.read_repository(paths, &options.read)?),
        };
        let notes = notes.into_iter().chain(skipped_summary(&skipped));
        notes.for_each(|note| self.report(Level::Note, Diagnostic::new(note)));
        if !paths.is_empty() && files.is_empty() && objects.is_empty() && problems.is_empty() {
            return Err(Error::new("found no input to compare the modules on"));
        }

        let modules = pairs.iter().flat_map(|pair| pair.sides.iter().flatten());
        let now = options.check.now.unwrap_or_else(Timestamp::now);
        let inputs = &self.check_inputs(
            modules,
            &objects,
            CheckOptions { no_validation: true, ..options.check },
        )?;
        let checker = inputs.checker();
        let mut admitted =
            admission::compare(self, &pairs, &checker, &objects, &mut problems).into_iter();
        let is_site = |object: &&Object| object.kind == "Site" || all_are(&pairs, Kind::Render);
        let sites: Vec<_> = objects.iter().filter(is_site).collect();
        let place =
            Destination::new(options.namespace, !sites.is_empty(), options.api_server_endpoint);
        let mut modules = Vec::new();
        for pair in &pairs {
            let comparer = Comparer { engine: self, inputs, pairs: &pairs, pair };
            let findings = match pair.kind {
                Kind::Admission => admitted.next().unwrap_or_default(),
                Kind::Csr => comparer.requests(&objects, now),
                Kind::Node => comparer.nodes(&files, &options.node),
                Kind::Render => comparer.renders(&sites, &place),
            };
            let mut summary = DiffSummary::new(options.examples);
            findings.iter().for_each(|finding| summary.add(finding));
            modules.push(pair.comparison(summary));
        }

        if modules.iter().all(|it| it.summary.counts.decisions == 0) {
            problems.push(Diagnostic::new("neither version decides about any of the input"));
        }
        let report = ComparisonReport::new(modules, problems.is_empty());
        problems.into_iter().for_each(|problem| self.report(Level::Error, problem));
        checker.notes().into_iter().for_each(|it| self.report(Level::Note, Diagnostic::new(it)));
        Ok(report)
    }
}
