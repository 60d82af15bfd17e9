//! An audit's results, printed as they come.

use plimsoll_contract::Diagnostic;
use plimsoll_engine::admission::{
    CheckSummary, Finding, Origin,
    audit::{AuditResult, REPORT_API_VERSION},
};
use serde_json::{Value, json};

use crate::{
    Result,
    commands::check::report::{entry::entries, print_faults, text},
    output,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    /// A line for each finding
    #[default]
    Text,
    /// One result for each object that has a finding
    Json,
    /// A Report or ClusterReport of openreports.io for each object, in YAML
    Openreports,
}

pub(super) struct Printer {
    format: Format,
    has_begun: bool,
}

impl Printer {
    pub(super) fn new(format: Format) -> Self {
        Self { format, has_begun: false }
    }

    pub(super) fn print(&mut self, findings: &[Finding<'_>]) -> Result<()> {
        findings.iter().for_each(print_faults);
        output::results(|out| {
            findings.iter().try_for_each(|finding| match self.format {
                Format::Openreports => {
                    write!(out, "---\n{}", plimsoll_yaml::to_string(&open_report(finding)))
                }
                _ if entries(finding).is_empty() => Ok(()),
                Format::Text => text::write_lines(finding, out),
                Format::Json => {
                    let start = if std::mem::replace(&mut self.has_begun, true) {
                        ","
                    } else {
                        "{\"results\": ["
                    };
                    write!(out, "{start}\n{}", json!(finding))
                }
            })
        })
    }

    pub(super) fn finish(&self, counts: &CheckSummary, problems: &[Diagnostic]) -> Result<()> {
        if self.format != Format::Json {
            return Ok(());
        }
        let start = if self.has_begun { "" } else { "{\"results\": [" };
        output::results(|out| {
            writeln!(
                out,
                "{start}\n], \"errors\": {}, \"summary\": {}}}",
                json!(problems),
                json!(counts)
            )
        })
    }
}

/// Every object gets a report, so that applying it replaces an earlier failure that is now fixed.
fn open_report(finding: &Finding<'_>) -> Value {
    let violations = finding.violations.iter().map(|it| AuditResult::from(it).to_report(it.module));
    let faults = finding.faults.iter().map(|it| AuditResult::from(it).to_report(it.module));
    let results: Vec<_> = violations.chain(faults).collect();
    let with = |outcome: &str| results.iter().filter(|it| it["result"] == outcome).count();
    let summary = json!({"pass": usize::from(results.is_empty()), "fail": with("fail"), "warn": with("warn"), "error": with("error"), "skip": 0});
    let Origin::Cluster { api_version, uid } = &finding.origin else { return Value::Null };
    let owner =
        json!({"apiVersion": api_version, "kind": finding.kind, "name": finding.name, "uid": uid});
    let mut report = json!({
        "apiVersion": REPORT_API_VERSION,
        "kind": "ClusterReport",
        "metadata": {
            "name": format!("plimsoll-{uid}"),
            "labels": {"app.kubernetes.io/managed-by": "plimsoll"},
            "ownerReferences": [owner],
        },
        "source": "plimsoll",
        "scope": owner,
        "summary": summary,
        "results": results,
    });
    if let Some(namespace) = &finding.namespace {
        report["kind"] = "Report".into();
        report["metadata"]["namespace"] = json!(namespace);
        report["scope"]["namespace"] = json!(namespace);
    }
    report
}
