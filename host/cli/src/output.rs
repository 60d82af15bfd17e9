//! Results for standard output, and diagnostics for standard error.

use std::{
    borrow::Cow,
    fmt::Write as _,
    io::{self, BufWriter, IsTerminal, Write},
};

use plimsoll_contract::Diagnostic;
use plimsoll_runtime::redact;
use serde::Serialize;

use crate::{
    failure::{Failure, Result},
    log,
};

/// How much of a long line to show on each side of the column.
const EXCERPT_REACH: usize = 60;

/// The `-o` of a command whose results are for people or for scripts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy)]
pub(crate) enum Level {
    Error,
    Warning,
    Note,
}

/// A diagnostic, and the line that it points at.
#[derive(Clone, Debug)]
pub(crate) struct Report {
    pub(crate) diagnostic: Diagnostic,
    /// Only ever from a module's rules and templates: other files may hold secrets.
    pub(crate) excerpt: Option<String>,
}

impl From<Diagnostic> for Report {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, excerpt: None }
    }
}

/// Writes results. A reader that has seen enough, as `head` has, changes no exit code.
pub(crate) fn results(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::new(format!("cannot write the results: {error}")))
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

/// One line on standard error, where failing to write leaves nothing to be done.
pub(crate) fn say(line: &str) {
    to_stderr(format!("{}\n", plain(&redact::message(line))));
}

/// Behind the log's lines if there is a log, since its reader may be stuck.
fn to_stderr(text: String) {
    match log::queue() {
        Some(queue) => queue.push(text.into()),
        None => _ = io::stderr().write_all(text.as_bytes()),
    }
}

pub(crate) fn note(level: Level, diagnostic: Diagnostic) {
    report(level, &diagnostic.into());
}

pub(crate) fn report(level: Level, Report { diagnostic, excerpt }: &Report) {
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
    let skipped = column.saturating_sub(EXCERPT_REACH + 1);
    let shown = line.chars().skip(skipped).take(2 * EXCERPT_REACH);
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

/// "1 object", "2 objects".
pub(crate) fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}
