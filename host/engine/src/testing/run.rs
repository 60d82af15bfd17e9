//! Runs a source's cases.

use std::path::{Path, PathBuf};

use plimsoll_contract::Diagnostic;
use plimsoll_manifests::Object;
use plimsoll_runtime::settings::Settings;
use walkdir::WalkDir;

use super::{
    coverage::RuleCoverage,
    fields::Outcome,
    foreign::{self, ForeignCase},
    suite::{Suite, has_cases},
};
use crate::{
    engine::{Engine, Level},
    error::{Result, Status},
    text::count,
};

/// How to run cases. The default runs all of them as they are written.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct TestOptions {
    /// Settings for every case, beneath the case's own.
    pub settings: Settings,
    /// Facts for every case, beneath the case's own.
    pub facts: Vec<Object>,
    /// Only the cases whose name contains this text are run.
    pub filter: String,
    /// Whether to rewrite the snapshots that differ.
    pub update: bool,
}

/// The result of [`Engine::test`].
pub struct TestReport {
    /// The cases that were run.
    pub cases: Vec<CaseResult>,
    /// The rules of an admission module, and how the cases covered them.
    pub coverage: Vec<RuleCoverage>,
    /// `Findings` if a case failed or the source has none; `Failed` if one could not be run.
    pub status: Status,
}

/// The result of one case. As JSON it is one entry of `test -o json`.
#[derive(serde::Serialize)]
pub struct CaseResult {
    /// The module's name.
    pub module: String,
    /// The case's name.
    pub name: String,
    /// The file that holds the case.
    pub file: String,
    /// The line on which the case starts.
    pub line: u32,
    /// Whether the result was as expected, or the snapshot was rewritten.
    pub passed: bool,
    /// Whether the snapshot was rewritten.
    pub updated: bool,
    /// How the result differs from what the case expects.
    pub differences: Vec<String>,
}

impl Engine {
    /// Runs the cases of the source in `folder`, and the suites of Kyverno and Gatekeeper under it.
    /// `folder` may also be one such suite. Fails if the source or its own cases cannot be read.
    pub fn test(&self, folder: &Path, options: &TestOptions) -> Result<TestReport> {
        let suites = foreign::find_suites(folder);
        let mut report = match suites.is_empty() || has_cases(folder) {
            true => self.test_source(folder, options)?,
            false => TestReport { cases: vec![], coverage: vec![], status: Status::Clean },
        };
        let mut unchecked = 0;
        for suite in self.map("testing", &suites, |path| foreign::run(self, path, &options.filter))
        {
            for problem in suite.errors.iter().flat_map(|error| &error.0) {
                self.reporter.report(Level::Error, problem);
                report.status = Status::Failed;
            }
            unchecked += suite.unchecked;
            for ForeignCase { name, position, differences } in suite.cases {
                let (module, passed) = (suite.name.clone(), differences.is_empty());
                report.status =
                    report.status.max(if passed { Status::Clean } else { Status::Findings });
                let (file, line) = (position.file, position.line);
                report.cases.push(CaseResult {
                    module,
                    name,
                    file,
                    line,
                    passed,
                    updated: false,
                    differences,
                });
            }
        }
        if unchecked > 0 {
            let message = format!(
                "{} would pass with any expectation, as in Kyverno; look for `not checked`",
                count(unchecked, "case")
            );
            self.report(Level::Note, Diagnostic::new(message));
        }
        Ok(report)
    }

    fn test_source(&self, folder: &Path, options: &TestOptions) -> Result<TestReport> {
        let suite = Suite::open(folder, self, &options.settings, &options.facts)?;
        if suite.cases.is_empty() {
            let problem = Diagnostic::new(format!("`{}` has no test cases", folder.display()));
            let help = "list them under `cases` in `tests/cases.yaml`; `plimsoll new` shows how";
            self.report(Level::Error, problem.with_help(help));
            return Ok(TestReport { cases: vec![], coverage: vec![], status: Status::Findings });
        }
        let (mut cases, mut coverage, mut status) = (Vec::new(), suite.coverage(), Status::Clean);
        let step = self.reporter.start_task("testing", 0);
        for case in suite.cases.iter().filter(|case| case.name.contains(&options.filter)) {
            let outcome = suite.run(case, options.update, &mut coverage).unwrap_or_else(|error| {
                error.0.iter().for_each(|problem| self.reporter.report(Level::Error, problem));
                status = Status::Failed;
                Outcome::Differs(vec!["the case could not be run".into()])
            });
            let passed = !matches!(outcome, Outcome::Differs(_));
            status = status.max(if passed { Status::Clean } else { Status::Findings });
            cases.push(CaseResult {
                module: suite.named.name.clone(),
                name: case.name.clone(),
                file: case.position.file.clone(),
                line: case.position.line,
                passed,
                updated: matches!(outcome, Outcome::Updated),
                differences: if let Outcome::Differs(lines) = outcome { lines } else { Vec::new() },
            });
            step();
        }
        Ok(TestReport { cases, coverage: coverage.into_rules(&suite.named).collect(), status })
    }
}

/// The source folders at or under `path`, and the suites of Kyverno and Gatekeeper outside them. If
/// there is no source, `path` itself may hold policies.
pub fn find_sources(path: &Path) -> Vec<PathBuf> {
    let mut sources = Vec::new();
    let mut walk = WalkDir::new(path).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let Ok(entry) = entry else { continue };
        let is_hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_source = !is_hidden
            && ["module.yaml", "Chart.yaml"].iter().any(|it| entry.path().join(it).exists());
        if is_source {
            sources.push(entry.path().to_owned());
        }
        if (is_source || is_hidden) && entry.file_type().is_dir() {
            walk.skip_current_dir();
        }
        if is_source && entry.depth() == 0 {
            break;
        }
    }
    if sources.is_empty() {
        return vec![path.to_owned()];
    }
    let mut suites = foreign::find_suites(path);
    suites.retain(|suite| !sources.iter().any(|source| suite.starts_with(source)));
    [sources, suites].concat()
}
