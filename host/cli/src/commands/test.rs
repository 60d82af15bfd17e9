//! `plimsoll test`.

use std::path::PathBuf;

use plimsoll_engine::{
    testing::{CaseResult, RuleCoverage, TestOptions, TestReport, find_sources},
    text::count,
};

use crate::{
    Error, Result, Status,
    flags::{FactsFlags, SettingsFlags},
    output::{self, Format, plain},
};

/// Run the cases in a source's tests/ folder, and the suites of Kyverno and Gatekeeper
#[derive(clap::Args)]
pub(crate) struct Test {
    /// Source folders, or folders that hold several
    #[arg(default_value = ".", value_name = "SOURCE")]
    sources: Vec<PathBuf>,

    /// Rewrite the snapshots of render cases with what is rendered now
    #[arg(long)]
    update: bool,

    /// Run only the cases whose name contains TEXT
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,

    /// List the rules of admission modules that no case has both passed and failed
    #[arg(long)]
    coverage: bool,

    /// How to print the results
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    facts: FactsFlags,

    #[command(flatten)]
    settings: SettingsFlags,
}

impl Test {
    pub(crate) fn run(self) -> Result {
        let engine = self.settings.engine()?;
        let mut options = TestOptions::default();
        (options.settings, options.facts) = (self.settings.read()?, self.facts.read()?);
        (options.filter, options.update) = (self.filter.clone().unwrap_or_default(), self.update);
        let (mut results, mut rules, mut status) = (Vec::new(), Vec::new(), Status::Clean);
        for folder in self.sources.iter().flat_map(|path| find_sources(path)) {
            let report = engine.test(&folder, &options).inspect_err(output::error);
            status = status.max(report.as_ref().map_or(Status::Failed, |report| report.status));
            let Ok(TestReport { cases, coverage, .. }) = report else { continue };
            if self.output == Format::Text {
                output::results(|out| cases.iter().try_for_each(|case| write(case, out)))?;
            }
            results.extend(cases);
            rules.extend(coverage);
        }
        if self.output == Format::Json {
            let mut report = serde_json::json!({"results": results});
            if self.coverage {
                report["coverage"] = serde_json::json!(rules);
            }
            output::json(&report)?;
        } else if self.coverage {
            output::results(|out| write_gaps(&rules, out))?;
        }
        let failed = results.iter().filter(|case| !case.passed).count();
        if !results.is_empty() {
            let (all, passed) = (count(results.len(), "case"), results.len() - failed);
            output::say(&format!("ran {all}: {passed} passed, {failed} failed"));
        } else if let Some(filter) = self.filter.filter(|_| status == Status::Clean) {
            output::error(&Error::new(format!("no case has `{filter}` in its name")));
        }
        Ok(status.max(if results.is_empty() { Status::Findings } else { Status::Clean }))
    }
}

fn write_gaps(rules: &[RuleCoverage], out: &mut dyn std::io::Write) -> std::io::Result<()> {
    if rules.is_empty() {
        return writeln!(out, "coverage: no module here lists rules; admission policies do");
    }
    let gaps: Vec<_> = rules.iter().filter_map(|rule| Some((rule, rule.gap()?))).collect();
    for (RuleCoverage { module, policy, summary, source, .. }, gap) in &gaps {
        let place = source.as_ref().map_or(module.clone(), ToString::to_string);
        writeln!(out, "{}", plain(&format!("{place}: {policy}: {gap}: {summary}")))?;
    }
    let (covered, all) = (rules.len() - gaps.len(), count(rules.len(), "rule"));
    writeln!(out, "coverage: {covered} of {all} both passed and failed")
}

fn write(case: &CaseResult, out: &mut dyn std::io::Write) -> std::io::Result<()> {
    let mark = match case.passed {
        true if case.updated => "updated",
        true => "ok",
        false => "FAILED",
    };
    writeln!(out, "{mark:<8}{}: {}", plain(&case.module), plain(&case.name))?;
    if !case.passed {
        writeln!(out, "        --> {}:{}", plain(&case.file), case.line)?;
    }
    case.differences.iter().try_for_each(|line| writeln!(out, "        {}", plain(line)))
}
