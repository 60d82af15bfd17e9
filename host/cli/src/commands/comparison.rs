//! What `replay` and `diff` print.

use std::io::{self, Write};

use plimsoll_decisions::{Counts, Example, Group};
use plimsoll_engine::{Comparison, ComparisonReport};
use serde_json::{Value, json};

use crate::{
    Result,
    output::{self, plain},
};

/// GitHub refuses a comment of more than 65,536 characters.
const MARKDOWN_BYTES: usize = 60_000;

#[derive(clap::Args)]
pub(crate) struct ReportFlags {
    /// How to print the changes
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    /// How many examples to show for each rule
    #[arg(long, value_name = "COUNT", default_value_t = 3, value_parser = clap::value_parser!(u16).range(..=1000))]
    pub(crate) examples: u16,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    /// For a pull request
    Markdown,
}

impl ReportFlags {
    pub(crate) fn print(&self, report: &ComparisonReport) -> Result {
        let comparisons = &report.modules;
        match self.output {
            Format::Text => {
                output::results(|out| comparisons.iter().try_for_each(|it| write_text(it, out)))?
            }
            Format::Markdown => {
                output::results(|out| out.write_all(markdown(comparisons).as_bytes()))?
            }
            Format::Json => {
                let modules: Vec<_> = comparisons.iter().map(to_json).collect();
                output::json(&json!({"modules": modules}))?
            }
        }
        Ok(report.status)
    }
}

fn to_json(comparison: &Comparison) -> Value {
    let verdicts = comparison.summary.verdicts.iter();
    let verdicts: Vec<_> = verdicts
        .map(|([old, new], count)| json!({"old": old, "new": new, "count": count}))
        .collect();
    json!({
        "name": comparison.module,
        "oldDigests": comparison.old,
        "newDigest": comparison.new,
        "counts": comparison.summary.counts,
        "verdicts": verdicts,
        "changes": comparison.summary.changes(),
        "undetermined": comparison.summary.lacking(),
    })
}

fn summary(comparison: &Comparison) -> String {
    let Counts { decisions, identical, changed, undetermined, faulted, redacted, .. } =
        comparison.summary.counts;
    let mut line = format!("{}: {identical} identical, {changed} changed", many(decisions));
    let verdicts = comparison.summary.verdicts.iter();
    let verdicts: Vec<_> = verdicts.map(|([a, b], count)| format!("{count} {a} → {b}")).collect();
    if !verdicts.is_empty() {
        line += &format!(" ({})", verdicts.join(", "));
    }
    for (count, what) in
        [(undetermined, "undetermined"), (faulted, "recorded as faults"), (redacted, "redacted")]
    {
        if count > 0 {
            line += &format!(", {count} {what}");
        }
    }
    match comparison.summary.counts.redacted_unlike {
        0 => line,
        unlike => format!("{line} ({unlike} of which now come out otherwise)"),
    }
}

fn write_text(comparison: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    for (prefix, groups) in
        [("", comparison.summary.changes()), ("undetermined: ", comparison.summary.lacking())]
    {
        for Group { rule, effect, count, examples } in groups {
            writeln!(out, "{prefix}{} {effect}: {}", plain(rule), many(*count))?;
            for example in examples {
                let line = [position(example), example.subject.clone(), details(example)];
                let line: Vec<_> = line.into_iter().filter(|part| !part.is_empty()).collect();
                writeln!(out, "  {}", plain(&line.join(": ")))?;
            }
        }
    }
    writeln!(out, "{}: {}", plain(&comparison.module), summary(comparison))
}

fn many(count: u64) -> String {
    format!("{count} decision{}", if count == 1 { "" } else { "s" })
}

fn position(Example { file, line, .. }: &Example) -> String {
    if *line == 0 { file.clone() } else { format!("{file}:{line}") }
}

fn details(Example { detail, message, .. }: &Example) -> String {
    let colon = if detail.is_empty() || message.is_empty() { "" } else { ": " };
    format!("{detail}{colon}{message}")
}

fn markdown(comparisons: &[Comparison]) -> String {
    let mut page = String::new();
    for comparison in comparisons {
        page += &format!("### {}\n\n{}.\n\n", code(&comparison.module), summary(comparison));
        let (changes, lacking) = (comparison.summary.changes(), comparison.summary.lacking());
        for (heading, groups) in [("Rule | Change", changes), ("Undetermined | Why", lacking)] {
            if groups.is_empty() {
                continue;
            }
            page += &format!("| {heading} | Decisions | Examples |\n|---|---|--:|---|\n");
            for (shown, Group { rule, effect, count, examples }) in groups.iter().enumerate() {
                let example = |example: &Example| {
                    let parts = [example.subject.clone(), position(example), details(example)];
                    let parts = parts.iter().filter(|part| !part.is_empty());
                    parts.map(|part| code(part)).collect::<Vec<_>>().join(" ")
                };
                let examples: Vec<_> = examples.iter().map(example).collect();
                let row = format!(
                    "| {} | {effect} | {count} | {} |\n",
                    code(rule),
                    examples.join("<br>")
                );
                if page.len() + row.len() > MARKDOWN_BYTES {
                    page += &format!("| and {} more | | | |\n", groups.len() - shown);
                    break;
                }
                page += &row;
            }
            page.push('\n');
        }
    }
    page
}

/// A code span in a table's cell, in which links, tags and mentions have no effect.
fn code(text: &str) -> String {
    // Markdown readers disagree on whether a backslash before `\|` escapes it.
    let text = plain(text).replace("\\|", "\\ |").replace('|', "\\|");
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let (fence, pad) =
        ("`".repeat(longest + 1), if longest > 0 || text.is_empty() { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_inside_its_cell() {
        assert_eq!(code("<b>@all</b>"), "`<b>@all</b>`");
        assert_eq!(code("a | b\n# c"), r"`a \| b\n# c`");
        assert_eq!(code("`` [x](y)"), "``` `` [x](y) ```");
        assert_eq!(code(r"a\|b"), r"`a\ \|b`");
    }
}
