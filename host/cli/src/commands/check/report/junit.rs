//! JUnit XML: a suite for each file, and a case for each object.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use plimsoll_contract::Position;
use plimsoll_engine::{
    Level, Status,
    admission::{CheckReport, Finding},
};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::entry::{Entry, EntryKind, caveats, entries, without_position};
use crate::output::plain;

/// The suite of a problem that is in no file.
const NO_FILE: &str = "plimsoll";

pub(super) fn write(report: &CheckReport<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut suites = BTreeMap::new();
    let mut add = |Position { file, line, .. }: Position, mut case: TestCase| {
        let name = xml_safe(&file);
        case.set_classname(&name);
        case.extra
            .extend([("file".into(), (&name).into()), ("line".into(), line.to_string().into())]);
        suites.entry(file).or_insert_with(|| TestSuite::new(name)).add_test_case(case);
    };
    for finding in &report.findings {
        let entries = entries(finding);
        let first = entries.iter().find(|entry| entry.severity == Level::Error);
        let place = first.map_or_else(|| finding.place(None), |entry| entry.place(finding));
        add(place.unwrap_or_default(), test_case(finding, entries));
    }
    for problem in &report.problems {
        let name = problem.position.as_ref().map_or_else(|| "input".into(), ToString::to_string);
        let status = failed(NonSuccessKind::Error, "plimsoll/input", &[without_position(problem)]);
        let position = problem.position.clone().unwrap_or(Position::new(NO_FILE, 0, 0));
        add(position, TestCase::new(xml_safe(&name), status));
    }
    let mut xml = Report::new("plimsoll check");
    xml.add_test_suites(suites.into_values());
    // No case is ever skipped, and scripts that match the root element's text do not expect this.
    let xml = xml.to_string().map_err(io::Error::other)?.replacen(" skipped=\"0\"", "", 1);
    out.write_all(xml.as_bytes())
}

fn test_case(finding: &Finding<'_>, entries: Vec<Entry<'_>>) -> TestCase {
    let (mut causes, others): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|entry| entry.severity == Level::Error);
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
    let status = match (causes.first(), finding.status()) {
        (None, _) => TestCaseStatus::success(),
        (Some(first), Status::Failed) => {
            failed(NonSuccessKind::Error, first.rule(), &lines(&causes))
        }
        (Some(first), _) => failed(NonSuccessKind::Failure, first.rule(), &lines(&causes)),
    };
    let mut output = lines(&others);
    output.extend(caveats(finding).iter().map(|caveat| format!("note: {caveat}")));
    let build = finding.kustomization.map(|folder| format!(" in {folder}")).unwrap_or_default();
    let mut case = TestCase::new(xml_safe(&(finding.subject() + &build)), status);
    case.system_out = (!output.is_empty()).then(|| text(&output).into());
    case
}

fn failed(kind: NonSuccessKind, rule: &str, lines: &[String]) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(text(&lines[..1])).set_type(xml_safe(rule)).set_description(text(lines));
    status
}

fn text(lines: &[String]) -> String {
    lines.iter().map(|line| xml_safe(line)).collect::<Vec<_>>().join("\n")
}

/// XML cannot represent most control characters, nor these two.
fn xml_safe(text: &str) -> String {
    plain(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
