//! What `replay` and `diff` print.

use std::io::{self, Write};

use plimsoll_decisions::{Counts, Example, ExampleDetails, Group, GroupDetails};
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
        "changes": comparison.summary.changes_in_detail().into_iter().map(group_json).collect::<Vec<_>>(),
        "undetermined": comparison.summary.lacking(),
    })
}

fn group_json(details: &GroupDetails) -> Value {
    let mut group = json!(details.group);
    group["changedVerdicts"] = details.changed_verdicts.into();
    for (index, more) in details.examples.iter().enumerate() {
        for (name, value) in json!(more).as_object().into_iter().flatten() {
            group["examples"][index][name] = value.clone();
        }
    }
    group
}

/// The changes, and then (marked `true`) the reasons for undetermined decisions.
fn sections(comparison: &Comparison) -> [(bool, Vec<&GroupDetails>); 2] {
    let summary = &comparison.summary;
    [(false, summary.changes_in_detail()), (true, summary.lacking_in_detail())]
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
    for (is_undetermined, groups) in sections(comparison) {
        let prefix = if is_undetermined { "undetermined: " } else { "" };
        for GroupDetails {
            group: Group { rule, effect, count, examples }, examples: more, ..
        } in groups
        {
            writeln!(out, "{prefix}{} {effect}: {}", plain(rule), many(*count))?;
            for (example, ExampleDetails { verdicts, .. }) in examples.iter().zip(more) {
                let line = [position(example), example.subject.clone(), details(example)];
                let line: Vec<_> = line.into_iter().filter(|part| !part.is_empty()).collect();
                writeln!(out, "  {}{}", plain(&line.join(": ")), verdict_change(*verdicts))?;
            }
            first_diff(more).lines().try_for_each(|line| writeln!(out, "    {}", plain(line)))?;
        }
    }
    writeln!(out, "{}: {}", plain(&comparison.module), summary(comparison))
}

fn verdict_change(verdicts: Option<[&str; 2]>) -> String {
    verdicts.map(|[old, new]| format!(" [{old} → {new}]")).unwrap_or_default()
}

/// The Sites that share an object usually share its change too, so one diff is enough to read.
fn first_diff(examples: &[ExampleDetails]) -> &str {
    examples.first().map_or("", |example| &example.diff)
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
        for (is_undetermined, groups) in sections(comparison) {
            let heading = if is_undetermined { "Undetermined | Why" } else { "Rule | Change" };
            if groups.is_empty() {
                continue;
            }
            page += &format!("| {heading} | Decisions | Examples |\n|---|---|--:|---|\n");
            for (shown, GroupDetails { group, examples: more, .. }) in groups.iter().enumerate() {
                let Group { rule, effect, count, examples } = group;
                let example = |(example, more): (&Example, &ExampleDetails)| {
                    let parts = [example.subject.clone(), position(example), details(example)];
                    let parts = parts.iter().filter(|part| !part.is_empty());
                    parts.map(|part| code(part)).collect::<Vec<_>>().join(" ")
                        + &verdict_change(more.verdicts)
                };
                let examples: Vec<_> = examples.iter().zip(more).map(example).collect();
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
    // The tables come first, so that the limit on a comment's size cuts only diffs.
    for details in comparisons.iter().flat_map(|it| it.summary.changes_in_detail()) {
        let block = diff_block(&details.group.rule, first_diff(&details.examples));
        if page.len() + block.len() > MARKDOWN_BYTES {
            page += "More diffs are in the text and JSON output.\n";
            break;
        }
        page += &block;
    }
    page
}

/// A code block whose fence is longer than any that the diff holds.
fn diff_block(title: &str, diff: &str) -> String {
    if diff.is_empty() {
        return String::new();
    }
    let lines: String = diff.lines().map(|line| format!("{}\n", plain(line))).collect();
    let fence = "`".repeat(longest_backtick_run(&lines).max(2) + 1);
    format!("#### {}\n\n{fence}diff\n{lines}{fence}\n\n", code(title))
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or_default()
}

/// A code span in a table's cell, in which links, tags and mentions have no effect.
fn code(text: &str) -> String {
    // Markdown readers disagree on whether a backslash before `\|` escapes it.
    let text = plain(text).replace("\\|", "\\ |").replace('|', "\\|");
    let longest = longest_backtick_run(&text);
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
