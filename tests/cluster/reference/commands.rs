//! The reference of commands and flags, made from the binary's `--help`.

use plimsoll_harness::succeed;

use super::markdown::{inline, sentence, table};
use crate::support::plimsoll;

/// clap indents a flag or a command by at most this much, and its description by more.
const ENTRY_INDENT: usize = 6;

/// The parsed `--help` of one command.
struct Help {
    /// Such as `plimsoll node diff`.
    name: String,
    about: String,
    usage: String,
    sections: Vec<Section>,
}

/// A heading of the help, and the lines below it.
#[derive(PartialEq)]
struct Section {
    title: String,
    lines: Vec<String>,
}

impl Section {
    /// Each flag, argument or command, with the lines of its description.
    fn entries(&self) -> Vec<(&str, Vec<&str>)> {
        let mut entries = Vec::<(&str, Vec<&str>)>::new();
        for line in &self.lines {
            let text = line.trim_start();
            if line.len() - text.len() > ENTRY_INDENT {
                entries.last_mut().unwrap().1.push(text);
            } else {
                let (name, description) = text.split_once("  ").unwrap_or((text, ""));
                entries.push((name, vec![description]));
            }
        }
        entries.retain(|(name, _)| !["help", "-h, --help"].contains(name));
        entries
    }

    fn has_flags(&self) -> bool {
        self.lines.first().is_some_and(|line| line.trim_start().starts_with(['-', '<', '[']))
    }

    /// The title without a remark in parentheses.
    fn short_title(&self) -> &str {
        self.title.split(" (").next().unwrap()
    }

    fn flag_table(&self) -> String {
        let rows = self.entries().into_iter().map(|(name, lines)| flag_row(name, &lines));
        match rows.collect::<Vec<_>>() {
            rows if rows.is_empty() => String::new(),
            rows => table([&self.title, "Default", "Description"], &rows),
        }
    }
}

fn flag_row(name: &str, lines: &[&str]) -> [String; 3] {
    let (mut text, mut values) = (String::new(), Vec::<String>::new());
    let mut lines = lines.iter();
    for line in lines.by_ref().take_while(|line| **line != "Possible values:") {
        text += &format!(" {line}");
    }
    for line in lines {
        match line.strip_prefix("- ").map(|value| value.split_once(':').unwrap_or((value, ""))) {
            Some((value, "")) => values.push(format!("`{value}`")),
            Some((value, meaning)) => values.push(format!("`{value}`:{meaning}")),
            None if line.starts_with('[') => text += &format!(" {line}"),
            None => *values.last_mut().unwrap() += &format!(" {line}"),
        }
    }
    let mut take = |label: &str| {
        let start = text.find(&format!("[{label}: "))?;
        let end = start + text[start..].find(']')?;
        let value = text[start + label.len() + 3..end].to_owned();
        text.replace_range(start..=end, "");
        Some(value)
    };
    let (default, variable, choices) = (take("default"), take("env"), take("possible values"));

    let mut description = sentence(&inline(&text));
    if let Some(choices) = choices {
        description += &format!(" One of `{}`.", choices.replace(", ", "`, `"));
    }
    if let Some(variable) = variable {
        description += &format!(" Environment: `{}`.", variable.trim_end_matches('='));
    }
    for value in values {
        description += &format!("<br>{}", inline(&value));
    }
    let default = default.map(|it| if it.contains(' ') { inline(&it) } else { format!("`{it}`") });
    [format!("`{name}`"), default.unwrap_or_default(), description]
}

/// The help of the command at `path` and of every command below it.
fn read_help(path: &[&str]) -> Vec<Help> {
    // The help shows the values of variables, and wraps at `COLUMNS`.
    let text = succeed(plimsoll().env_clear().args(path).arg("--help"));
    let (about, rest) = text.split_once("Usage: ").unwrap();
    let (usage, rest) = rest.split_once("\n\n").unwrap();
    let mut sections = Vec::<Section>::new();
    for line in rest.lines().filter(|line| !line.trim().is_empty()) {
        match line.strip_suffix(':').filter(|_| !line.starts_with(' ')) {
            Some(title) => sections.push(Section { title: title.into(), lines: Vec::new() }),
            None => sections.last_mut().unwrap().lines.push(line.into()),
        }
    }
    let commands = sections.iter().filter(|it| it.title == "Commands").flat_map(Section::entries);
    let below: Vec<_> =
        commands.flat_map(|(name, _)| read_help(&[path, &[name]].concat())).collect();
    let name = [&["plimsoll"], path].concat().join(" ");
    let own = Help { name, about: about.trim().into(), usage: usage.into(), sections };
    std::iter::once(own).chain(below).collect()
}

/// The groups of flags that several commands have, which the page lists only once.
fn shared_groups(commands: &[Help]) -> Vec<&Section> {
    let all: Vec<_> = commands.iter().flat_map(|command| &command.sections).collect();
    let mut shared = Vec::<&Section>::new();
    for section in &all {
        if section.has_flags()
            && !["Options", "Arguments"].contains(&section.short_title())
            && all.iter().filter(|other| *other == section).count() > 1
            && shared.iter().all(|other| other.short_title() != section.short_title())
        {
            shared.push(section);
        }
    }
    shared
}

fn link(text: &str, heading: &str) -> String {
    format!("[{text}](#{})", heading.to_lowercase().replace(' ', "-"))
}

fn command_section(command: &Help, shared: &[&Section]) -> String {
    let level = if command.name.split(' ').count() > 2 { "###" } else { "##" };
    let mut page = format!("{level} `{}`\n\n", command.name);
    for paragraph in command.about.split("\n\n") {
        page += &format!("{}\n\n", sentence(&inline(paragraph)));
    }
    page += &format!("```text\n{}\n```\n\n", command.usage);
    let mut links = Vec::new();
    for section in &command.sections {
        if shared.contains(&section) {
            links.push(link(section.short_title(), section.short_title()));
        } else if section.has_flags() {
            page += &section.flag_table();
        } else if section.title == "Commands" {
            let row = |(name, lines): (&str, Vec<&str>)| {
                let heading = format!("{} {name}", command.name);
                [link(&format!("`{name}`"), &heading), sentence(&inline(&lines.join(" ")))]
            };
            let rows: Vec<_> = section.entries().into_iter().map(row).collect();
            page += &table(["Command", "Description"], &rows);
        } else {
            page +=
                &format!("{}:\n\n```text\n{}\n```\n\n", section.title, section.lines.join("\n"));
        }
    }
    if !links.is_empty() {
        page += &format!("Shared flags: {}.\n\n", links.join(", "));
    }
    page
}

pub(super) fn page() -> String {
    let commands = read_help(&[]);
    let shared = shared_groups(&commands);
    let mut page: String = commands.iter().map(|it| command_section(it, &shared)).collect();
    page += "## Shared flags\n\n";
    for group in shared {
        page += &format!("### {}\n\n{}", group.short_title(), group.flag_table());
    }
    page
}
