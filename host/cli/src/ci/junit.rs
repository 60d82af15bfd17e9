//! JUnit XML: a suite for each file, and a case for each subject.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use plimsoll_contract::Position;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Case, INPUT_RULE, Run, without_position};
use crate::output::plain;

/// The suite of a problem that is in no file.
const NO_FILE: &str = "plimsoll";

pub(crate) fn write(
    command: &str,
    run: Run<'_>,
    cases: impl Iterator<Item = Case>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut suites = BTreeMap::new();
    let mut add = |Position { file, line, .. }: Position, mut case: TestCase| {
        let name = xml_safe(&file);
        case.set_classname(&name);
        case.extra
            .extend([("file".into(), (&name).into()), ("line".into(), line.to_string().into())]);
        suites.entry(file).or_insert_with(|| TestSuite::new(name)).add_test_case(case);
    };
    for Case { name, place, failure, output } in cases {
        let status = failure.map_or_else(TestCaseStatus::success, |it| {
            let kind = if it.is_error { NonSuccessKind::Error } else { NonSuccessKind::Failure };
            failed(kind, &it.rule, &it.lines)
        });
        let mut case = TestCase::new(xml_safe(&name), status);
        case.system_out = (!output.is_empty()).then(|| text(&output).into());
        add(place, case);
    }
    for problem in run.problems {
        let name = problem.position.as_ref().map_or_else(|| "input".into(), ToString::to_string);
        let status = failed(NonSuccessKind::Error, INPUT_RULE, &[without_position(problem)]);
        let position = problem.position.clone().unwrap_or(Position::new(NO_FILE, 0, 0));
        add(position, TestCase::new(xml_safe(&name), status));
    }
    let mut xml = Report::new(command);
    xml.add_test_suites(suites.into_values());
    // No case is ever skipped, and scripts that match the root element's text do not expect this.
    let xml = xml.to_string().map_err(io::Error::other)?.replacen(" skipped=\"0\"", "", 1);
    out.write_all(xml.as_bytes())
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
