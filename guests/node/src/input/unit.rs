//! A systemd unit or drop-in, read as the variables that it gives the kubelet.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use plimsoll_sdk::Diagnostic;

use super::{
    environment::{Assignment, assigned},
    words::{self, Word},
};
use crate::rules::{Content, Rules};

/// The variable that stands for the flags on the kubelet's command line, and for those in
/// variables that the module does not know.
const COMMAND: &str = "ExecStart";

/// The usual names of the kubelet and of scripts around it.
const KUBELETS: [&str; 3] = ["kubelet", "kubelet-wrapper", "kubelet.sh"];

/// A problem, and its offset.
type Flaw = (usize, Diagnostic);

fn flaw(at: usize, message: &str, help: &str) -> Flaw {
    (at, Diagnostic::new(message).with_help(help))
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with(['#', ';'])
}

pub(super) fn comments(text: &str) -> usize {
    text.lines().filter(|line| is_comment(line)).count()
}

pub(crate) fn is_meant(text: &str) -> bool {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !is_comment(line));
    matches!(first, Some("[Unit]" | "[Service]" | "[Install]"))
}

/// The assignments of the unit. There are none unless it gives a kubelet flags.
pub(super) fn read(rules: &Rules, text: &str) -> Result<Vec<Assignment>, Flaw> {
    if !text.to_ascii_lowercase().contains("kubelet") {
        return Ok(Vec::new());
    }
    let (text, lines) = unfold(text);
    let (mut section, mut variables, mut command) = ("", Vec::new(), Vec::new());
    for span in lines {
        let line = &text[span.clone()];
        let (key, value) = line.split_once('=').unwrap_or((line, ""));
        let span = span.end - value.len()..span.end;
        match key.trim() {
            key if key.starts_with('[') => section = key,
            key if key.starts_with("--") => {
                let help = "end the line before it with a backslash, and nothing after that";
                return Err(flaw(span.start, "systemd ignores this line of flags", help));
            }
            "Environment" if section != "[Service]" && value.contains("KUBELET") => {
                let message = "systemd ignores `Environment=` in this section";
                return Err(flaw(span.start, message, "move it under `[Service]`"));
            }
            "Environment" if value.trim().is_empty() => variables.clear(),
            "Environment" => variables.extend(split(&text, span)?),
            COMMAND => command = arguments(rules, &text, span)?,
            _ => {}
        }
    }
    let mut all = assignments(rules, &text, &variables, &command)?;
    all.extend(literal_flags(&text, &command));
    all.sort_by_key(|it| it.span.start);
    Ok(if all.iter().any(|it| holds_flags(rules, &it.name)) { all } else { Vec::new() })
}

fn holds_flags(rules: &Rules, name: &str) -> bool {
    rules.variable(name).is_some_and(|it| it.holds == Some(Content::Flags))
}

/// `text` with spaces for its comments and continuing backslashes, and the span of each setting.
fn unfold(text: &str) -> (String, Vec<Range<usize>>) {
    let (mut out, mut spans, mut start) = (String::new(), Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        match line.strip_suffix("\\\n") {
            _ if is_comment(line) => out += &" ".repeat(line.len()),
            Some(head) => out.extend([head, " \n"]),
            None => {
                out += line;
                spans.push(std::mem::replace(&mut start, out.len())..out.len());
            }
        }
    }
    spans.push(start..out.len());
    (out, spans)
}

fn split(text: &str, span: Range<usize>) -> Result<Vec<Word>, Flaw> {
    let all = words::split(&text[span.clone()])
        .map_err(|at| flaw(span.start + at, "a quote is never closed", "close it"))?;
    let moved =
        |it: Word| Word { span: span.start + it.span.start..span.start + it.span.end, ..it };
    Ok(all.into_iter().map(moved).collect())
}

/// The words of a command line, if it runs the kubelet.
fn arguments(rules: &Rules, text: &str, span: Range<usize>) -> Result<Vec<Word>, Flaw> {
    let all: Vec<_> = text[span.clone()].split_whitespace().collect();
    let program = |word: &str| word.rsplit('/').next().unwrap_or_default().replace(['"', '\''], "");
    if all.first().is_some_and(|word| program(word) == "kubelet") {
        return split(text, span);
    }
    let is_flag = |word: &&str| {
        let name = word.split('=').next().and_then(|name| name.strip_prefix("--"));
        name.is_some_and(|name| rules.flags.contains_key(name))
    };
    let own = all.iter().take_while(|word| !is_flag(word));
    let mut programs = own.filter(|word| !word.contains('=') && !word.contains("/lib/"));
    if programs.any(|it| KUBELETS.contains(&&program(it)[..])) && all.iter().any(is_flag) {
        let message = "`ExecStart=` gives the kubelet flags through another program, where they \
                       cannot be checked";
        return Err(flaw(span.start, message, "move them to `Environment=`"));
    }
    Ok(Vec::new())
}

/// The last assignment of each variable among the words of `Environment=`.
fn assignments(
    rules: &Rules,
    text: &str,
    words: &[Word],
    command: &[Word],
) -> Result<Vec<Assignment>, Flaw> {
    let used: BTreeSet<_> = command.iter().filter_map(variable).collect();
    let (mut all, mut follows_flags) = (BTreeMap::new(), false);
    for Word { text: word, span, .. } in words {
        let Some(name) = assigned(word).filter(|name| word[name.len()..].starts_with('=')) else {
            if follows_flags || word.starts_with("KUBELET") {
                let message = "systemd ignores this word of `Environment=`, which is no assignment";
                return Err(flaw(span.start, message, "write `Environment=\"NAME=--a --b\"`"));
            }
            continue;
        };
        let value = percents(&word[name.len() + 1..], "%%", "%");
        let appends = rules.variable(name).is_none()
            && value.trim_start().starts_with('-')
            && (name.starts_with("KUBELET") || used.contains(name));
        follows_flags = appends || holds_flags(rules, name);
        let mut written = text[span.clone()].to_owned();
        if !written.starts_with('\'') {
            written = written.replace("\\\\", "").replace("\\\"", "");
        }
        if follows_flags && written.contains('\\') {
            let message = "these flags have an escape that the module does not read";
            return Err(flaw(span.start, message, "write the character itself"));
        }
        let (key, gap) = if appends { (COMMAND, " ") } else { (name, "") };
        let (value, span) = (format!("{gap}{value}"), span.clone());
        all.insert(name, Assignment { name: key.into(), value, span, appends, write: assignment });
    }
    Ok(all.into_values().collect())
}

/// The name of the variable that a word of a command line is.
fn variable(word: &Word) -> Option<&str> {
    Some(word.text.strip_prefix('$')?.trim_matches(['{', '}']))
}

/// Each run of words between the variables of a command line, with the gap in front of it.
fn literal_flags(text: &str, command: &[Word]) -> Vec<Assignment> {
    let mut spans = Vec::<Range<usize>>::new();
    for [previous, word] in command.array_windows() {
        // systemd splits `$NAME` into words, and takes `${NAME}` as one.
        let is_value = word.text.starts_with("${")
            && previous.text.starts_with('-')
            && !previous.text.contains('=');
        match spans.last_mut() {
            _ if variable(word).is_some() && !is_value => {}
            Some(last) if last.end == previous.span.end => last.end = word.span.end,
            _ => spans.push(previous.span.end..word.span.end),
        }
    }
    let piece = |span: Range<usize>| Assignment {
        name: COMMAND.into(),
        value: percents(&text[span.clone()], "%%", "%"),
        span,
        appends: true,
        write: |_, old, new| fold(old, new),
    };
    spans.into_iter().map(piece).collect()
}

fn assignment(_: &Assignment, old: &str, new: &str) -> String {
    let name = old.split('=').next().unwrap_or_default().trim_matches(['"', '\'']);
    let word = format!("{name}={}", new.trim());
    match old.starts_with('\'') && !word.contains(['\'', '\\']) {
        true => fold(old, &format!("'{word}'")),
        false => fold(old, &format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\""))),
    }
}

/// `new` with the backslashes and percent signs that it needs in place of `old`.
fn fold(old: &str, new: &str) -> String {
    let new = new.trim_end().replace(" \n", "\\\n");
    if old.contains("%%") { percents(&new, "%", "%%") } else { new }
}

/// Replaces percent signs, except in a specifier such as `%H`.
fn percents(text: &str, from: &str, to: &str) -> String {
    let replace = |run: &str| {
        let head = run.strip_suffix(char::is_alphanumeric).map(|it| it.trim_end_matches('%'));
        let (head, specifier) = run.split_at(head.unwrap_or(run).len());
        head.replace(from, to) + specifier
    };
    text.split_inclusive(char::is_alphanumeric).map(replace).collect()
}
