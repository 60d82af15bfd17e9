//! Findings as the annotations and test cases of the formats for CI.

use plimsoll_engine::{
    Level, Status,
    admission::{CheckReport, Finding, ModuleViolation},
};
use plimsoll_runtime::Description;

use super::{
    entry::{Entry, EntryKind, api_server_rule, caveats, entries, in_full},
    merged,
};
use crate::ci::{Annotation, Case, Failure};

pub(super) fn annotations<'a>(report: &'a CheckReport<'a>) -> Vec<Annotation<'a>> {
    let shown = merged::shown(report).into_iter();
    shown.flat_map(|(finding, all)| all.into_iter().map(|it| annotation(finding, it))).collect()
}

fn annotation<'a>(finding: &Finding<'_>, entry: Entry<'a>) -> Annotation<'a> {
    let kind = entry.kind;
    Annotation {
        severity: entry.severity,
        rule: entry.rule().into(),
        describe: Box::new(move || describe(kind)),
        subject: finding.subject(),
        lines: in_full(finding, &entry),
        place: entry.place(finding),
        source: entry.violation().and_then(|found| found.violation.source.as_ref()),
        text: entry.text,
    }
}

fn describe(kind: EntryKind<'_>) -> String {
    match kind {
        EntryKind::Violation(found) => summaries(found).unwrap_or_else(|| {
            format!("The policy {} of {}.", found.violation.policy, found.module)
        }),
        EntryKind::Warning => "The API server would warn whoever applies the object.".into(),
        EntryKind::Fault => "A module gave no answer about the object.".into(),
        EntryKind::Mutation(_) => "A mutating policy changes the object.".into(),
    }
}

/// The summaries of the policy's rules.
fn summaries(found: &ModuleViolation<'_>) -> Option<String> {
    if found.is_from_api_server() {
        return api_server_rule(&found.violation.policy).map(str::to_owned);
    }
    let Description::Admission(description) = found.rule.as_ref()?.0.loaded.description() else {
        return None;
    };
    let policies = description.policies.iter().filter(|it| it.name == found.violation.policy);
    let all: Vec<_> = policies.flat_map(|it| &it.rules).map(|it| it.summary.as_str()).collect();
    Some(all.join("; ")).filter(|text| !text.is_empty())
}

pub(super) fn case(finding: &Finding<'_>) -> Case {
    let (mut causes, others): (Vec<_>, Vec<_>) =
        entries(finding).into_iter().partition(|entry| entry.severity == Level::Error);
    let place = causes.first().map_or_else(|| finding.place(None), |entry| entry.place(finding));
    causes.sort_by_key(|entry| !matches!(entry.kind, EntryKind::Fault));
    let lines = |entries: &[Entry<'_>]| -> Vec<String> {
        let of = |entry: &Entry<'_>| -> Vec<_> {
            let own = entry.place(finding).filter(|it| Some(it) != finding.position().as_ref());
            let place = own.map(|place| format!("at {place}"));
            let details = entry.details().map(str::to_owned);
            [entry.with_origin(finding)].into_iter().chain(place).chain(details).collect()
        };
        entries.iter().flat_map(of).collect()
    };
    let failure = causes.first().map(|first| Failure {
        is_error: finding.status() == Status::Failed,
        rule: first.rule().into(),
        lines: lines(&causes),
    });
    let mut output = lines(&others);
    output.extend(caveats(finding).iter().map(|caveat| format!("note: {caveat}")));
    let build = finding.kustomization.map(|folder| format!(" in {folder}")).unwrap_or_default();
    Case { name: finding.subject() + &build, place: place.unwrap_or_default(), failure, output }
}
