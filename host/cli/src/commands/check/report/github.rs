//! Workflow commands, which GitHub Actions shows as annotations.

use std::io::{self, Write};

use plimsoll_contract::Position;

use super::{Report, Severity, repository::relative, unplaced};
use crate::output::plain;

pub(super) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    // First, since GitHub shows only the first few of each level.
    for problem in report.problems {
        let (place, lines) = (problem.position.as_ref(), [unplaced(problem)]);
        command(Severity::Error, place, "plimsoll/input", &lines, out)?;
    }
    for note in report.notes {
        command(Severity::Note, None, "plimsoll", std::slice::from_ref(note), out)?;
    }
    for finding in report.findings {
        for entry in finding.entries() {
            let (place, lines) = (finding.position(), finding.in_full(&entry));
            command(entry.severity, place.as_ref(), entry.rule(), &lines, out)?;
        }
    }
    Ok(())
}

fn command(
    severity: Severity,
    place: Option<&Position>,
    title: &str,
    lines: &[String],
    out: &mut dyn Write,
) -> io::Result<()> {
    let data = |text: &str| plain(text).replace('%', "%25");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let name = match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };
    write!(out, "::{name} ")?;
    if let Some(Position { file, line, column }) = place {
        write!(out, "file={},", property(&relative(file)))?;
        for (key, number) in [("line", line), ("col", column)].iter().filter(|(_, n)| **n > 0) {
            write!(out, "{key}={number},")?;
        }
    }
    let lines: Vec<_> = lines.iter().map(|line| data(line)).collect();
    writeln!(out, "title={}::{}", property(title), lines.join("%0A"))
}
