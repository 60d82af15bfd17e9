//! Lines that start with a position that editors can open.

use std::{
    collections::HashSet,
    io::{self, Write},
};

use plimsoll_contract::Position;
use plimsoll_engine::{
    Repository,
    admission::{CheckReport, Finding},
};

use super::{
    entry::{Entry, EntryKind, caveats, entries},
    merged,
    snippet::Snippets,
};
use crate::output::plain;

/// More snippets would bury the findings, and only repeat the same rules.
const MAX_SNIPPETS: usize = 20;
/// Limits the notes on allowed objects, since one missing Namespace can cause thousands.
const MAX_LONE_NOTES: usize = 20;

pub(super) fn write(
    report: &CheckReport<'_>,
    input: &Repository,
    snippets: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut source = Snippets::new(input);
    let mut snippets = if snippets { MAX_SNIPPETS } else { 0 };
    let mut lone_notes = 0;
    let mut noted = HashSet::new();
    for (finding, entries) in merged::shown(report) {
        let (entries, mut notes) = (printed(entries), caveats(finding));
        if finding.kustomization.is_some() {
            notes.retain(|note| noted.insert(about(finding, finding.position(), note)));
        }
        if entries.is_empty() && !notes.is_empty() {
            lone_notes += 1;
            if lone_notes > MAX_LONE_NOTES {
                continue;
            }
        }
        for entry in &entries {
            write_entry(finding, entry, out)?;
            if let (EntryKind::Violation(found), 1..) = (entry.kind, snippets) {
                snippets -= 1;
                if let Some(snippet) = source.render(finding, found, entry.severity) {
                    writeln!(out, "{snippet}\n")?;
                }
            }
        }
        write_caveats(finding, &notes, out)?;
    }
    match lone_notes.saturating_sub(MAX_LONE_NOTES) {
        0 => Ok(()),
        more => writeln!(out, "note: {more} more of the allowed objects have notes; see `-o json`"),
    }
}

/// One finding, without snippets.
pub(crate) fn write_lines(finding: &Finding<'_>, out: &mut dyn Write) -> io::Result<()> {
    printed(entries(finding)).iter().try_for_each(|entry| write_entry(finding, entry, out))?;
    write_caveats(finding, &caveats(finding), out)
}

/// The entries except faults, which go to standard error.
fn printed(mut entries: Vec<Entry<'_>>) -> Vec<Entry<'_>> {
    entries.retain(|entry| !matches!(entry.kind, EntryKind::Fault));
    entries
}

fn write_entry(finding: &Finding<'_>, entry: &Entry<'_>, out: &mut dyn Write) -> io::Result<()> {
    line(&about(finding, entry.place(finding), &entry.with_origin(finding)), out)?;
    entry.details().try_for_each(|detail| line(detail, out))
}

fn write_caveats(finding: &Finding<'_>, caveats: &[String], out: &mut dyn Write) -> io::Result<()> {
    let note = |caveat| about(finding, finding.place(None), &format!("note: {caveat}"));
    caveats.iter().try_for_each(|caveat| line(&note(caveat), out))
}

fn about(finding: &Finding<'_>, place: Option<Position>, text: &str) -> String {
    match place.map(|place| Position { column: 0, ..place }) {
        Some(position) => format!("{position}: {}: {text}", finding.subject()),
        None => format!("{}: {text}", finding.subject()),
    }
}

pub(crate) fn line(text: &str, out: &mut dyn Write) -> io::Result<()> {
    let text = plain(text);
    // GitHub Actions obeys a line of a log that starts with `::`.
    match text.trim_start().starts_with("::") {
        true => writeln!(out, "{}", text.replacen("::", "\\::", 1)),
        false => writeln!(out, "{text}"),
    }
}
