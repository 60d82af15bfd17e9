//! Workflow commands, which GitHub Actions shows as annotations.

use std::io::{self, Write};

use plimsoll_contract::Position;
use plimsoll_engine::{Level, admission::CheckReport, skipped_summary};

use super::{
    entry::{in_full, without_position},
    merged,
    repository::relative,
};
use crate::output::plain;

pub(super) fn write(report: &CheckReport<'_>, out: &mut dyn Write) -> io::Result<()> {
    // Errors in the input come first, since GitHub shows only the first few of each level.
    for problem in &report.problems {
        let (place, lines) = (problem.position.as_ref(), [without_position(problem)]);
        command(Level::Error, place, "plimsoll/input", &lines, out)?;
    }
    for note in &report.notes {
        command(Level::Note, None, "plimsoll", std::slice::from_ref(note), out)?;
    }
    if let Some(skipped) = skipped_summary(&report.skipped) {
        command(Level::Note, None, "plimsoll", &[skipped], out)?;
    }
    for (finding, entries) in merged::shown(report) {
        for entry in entries {
            let (place, lines) = (entry.place(finding), in_full(finding, &entry));
            command(entry.severity, place.as_ref(), entry.rule(), &lines, out)?;
        }
    }
    Ok(())
}

fn command(
    severity: Level,
    place: Option<&Position>,
    title: &str,
    lines: &[String],
    out: &mut dyn Write,
) -> io::Result<()> {
    let data = |text: &str| plain(text).replace('%', "%25");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let name = match severity {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "notice",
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
