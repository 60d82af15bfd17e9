//! Results for standard output, and diagnostics for standard error.

use std::{
    borrow::Cow,
    fmt::Write as _,
    io::{self, BufWriter, IsTerminal, Write},
};

use plimsoll_contract::Diagnostic;
use plimsoll_engine::{Error, Problem, Status};
pub(crate) use plimsoll_engine::{Level, text::count};
use plimsoll_runtime::redact;
use serde::Serialize;

use crate::log;

/// What a command returns: its exit code, or why it could not do its job.
pub(crate) type Result<T = Status, E = Error> = std::result::Result<T, E>;

/// How much of a long line to show on each side of the column.
const EXCERPT_CONTEXT: usize = 60;

/// The `-o` of a command whose results are for people or for scripts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
}

/// Writes results. A closed pipe, as after `| head`, does not change the exit code.
pub(crate) fn results(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write the results: {error}")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn json(value: &impl Serialize) -> Result<()> {
    results(|out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}

/// Writes one line to standard error. A write error is ignored, since it cannot be reported.
pub(crate) fn say(line: &str) {
    to_stderr(format!("{}\n", plain(&redact::message(line))));
}

/// A server writes through the log's queue, because the reader of standard error may be stuck.
fn to_stderr(text: String) {
    match log::queue() {
        Some(queue) => queue.push(text.into()),
        None => _ = io::stderr().write_all(text.as_bytes()),
    }
}

pub(crate) fn error(error: &Error) {
    error.0.iter().for_each(|problem| report(Level::Error, problem));
}

/// Prints the errors of a run that also has results, and returns the status that they cause.
pub(crate) fn errors(problems: Vec<Diagnostic>) -> Status {
    let status = if problems.is_empty() { Status::Clean } else { Status::Failed };
    error(&problems.into());
    status
}

pub(crate) fn notes(notes: Vec<String>) {
    notes.into_iter().for_each(|it| note(Level::Note, Diagnostic::new(it)));
}

pub(crate) fn note(level: Level, diagnostic: Diagnostic) {
    report(level, &diagnostic.into());
}

pub(crate) fn report(level: Level, Problem { diagnostic, excerpt }: &Problem) {
    let (label, colour) = match level {
        Level::Error => ("error", 31),
        Level::Warning => ("warning", 33),
        Level::Note => ("note", 36),
    };
    let coloured = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let mut text = if coloured { format!("\x1b[1;{colour}m{label}\x1b[0m") } else { label.into() };
    let _ = writeln!(text, ": {}", plain(&redact::message(&diagnostic.message)));
    if let Some(position) = &diagnostic.position {
        let _ = writeln!(text, "  --> {}", plain(&position.to_string()));
        if let Some(line) = excerpt {
            text.push_str(&underline(line, position.column as usize));
        }
    }
    if let Some(help) = &diagnostic.help {
        let _ = writeln!(text, "help: {}", plain(&redact::message(help)));
    }
    to_stderr(text);
}

fn underline(line: &str, column: usize) -> String {
    let skipped = column.saturating_sub(EXCERPT_CONTEXT + 1);
    let shown = line.chars().skip(skipped).take(2 * EXCERPT_CONTEXT);
    let shown: String = shown.map(|c| if is_unsafe(c) { ' ' } else { c }).collect();
    match column {
        0 => format!("   | {shown}\n"),
        _ => format!("   | {shown}\n   | {:>1$}\n", "^", column - skipped),
    }
}

/// Keeps a user's text on one line, and keeps it from driving the terminal.
pub(crate) fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let escape = |c: char| if is_unsafe(c) { c.escape_default().collect() } else { c.to_string() };
    text.chars().map(escape).collect::<String>().into()
}

/// Control characters, and those that reorder the text around them.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
