//! Workflow commands, which GitHub Actions shows as annotations.

use std::io::{self, Write};

use plimsoll_contract::Position;
use plimsoll_engine::Level;

use super::{Annotation, INPUT_RULE, Run, repository::relative, without_position};
use crate::output::plain;

pub(crate) fn write(run: Run<'_>, all: &[Annotation<'_>], out: &mut dyn Write) -> io::Result<()> {
    // Errors in the input come first, since GitHub shows only the first few of each level.
    for problem in run.problems {
        let (place, lines) = (problem.position.as_ref(), [without_position(problem)]);
        command(Level::Error, place, INPUT_RULE, &lines, out)?;
    }
    run.all_notes().try_for_each(|note| command(Level::Note, None, "plimsoll", &[note], out))?;
    all.iter().try_for_each(|it| command(it.severity, it.place.as_ref(), &it.rule, &it.lines, out))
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
