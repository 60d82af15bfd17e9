//! Parses a file, also where OPA's syntax is wider than that of regorus.

use std::num::NonZero;

use regorus::{
    Engine, PolicyLengthConfig,
    unstable::{Module, Ref},
};

use crate::{File, Place, Problem, Version, lexical};

/// How regorus refuses `a[x] { ... } { ... }`.
const SECOND_BODY: &str = "else cannot be used with set rules";
/// How regorus refuses a function without a body, such as `is_workload("Pod")`.
const NO_BODY: &str = "rule must have a body or assignment";

pub(crate) fn new_engine() -> Engine {
    let mut engine = Engine::new();
    engine.set_strict_builtin_errors(false);
    // OPA has no such limits, and the size of a source has its own.
    let (max_col, max_file_bytes, max_lines) =
        (NonZero::<u32>::MAX, NonZero::<usize>::MAX, NonZero::<usize>::MAX);
    engine.set_policy_length_config(PolicyLengthConfig { max_col, max_file_bytes, max_lines });
    engine
}

/// The tree of `file` and the text that it is of, in the first version in which it can be parsed. If
/// there is none, the error is that of the version that got furthest.
pub(crate) fn parse(file: &File<'_>) -> Result<(Ref<Module>, String), Problem> {
    match parse_as(file, file.version.unwrap_or(Version::V1)) {
        Err(newer) if file.version.is_none() => parse_as(file, Version::V0)
            .map_err(|older| if older.place > newer.place { older } else { newer }),
        parsed => parsed,
    }
}

fn parse_as(file: &File<'_>, version: Version) -> Result<(Ref<Module>, String), Problem> {
    let (mut engine, mut text) = (new_engine(), lexical::correct(file.text));
    engine.set_rego_v0(version == Version::V0);
    while let Err(error) = engine.add_policy(file.name.into(), text.clone()) {
        let problem = Problem::read(&error.to_string(), &[*file]);
        let corrected = match problem.message.as_str() {
            SECOND_BODY => repeat_head(&text, problem.place),
            NO_BODY => add_value(&text, problem.place),
            _ => None,
        };
        text = corrected.ok_or_else(|| with_character(problem, &text))?;
    }
    Ok((engine.get_modules()[0].clone(), text))
}

/// Names the character that `problem` refuses, which may look like a space or a quote.
fn with_character(problem: Problem, text: &str) -> Problem {
    match text[problem.place.offset_in(text)..].chars().next() {
        Some(found) if problem.message == "invalid character" => Problem {
            message: format!("invalid character U+{:04X}", u32::from(found)),
            help: Some("retype it; outside strings and comments, Rego is plain ASCII".into()),
            ..problem
        },
        _ => problem,
    }
}

/// `text` with the head of a rule written again before its further body, which starts at `body`.
fn repeat_head(text: &str, body: Place) -> Option<String> {
    let (before, after) = text.split_at(body.offset_in(text));
    let starts_rule =
        |at: &usize| before[*at..].starts_with(|it: char| it.is_ascii_alphabetic() || it == '_');
    let line_starts = before.rmatch_indices('\n').map(|(at, _)| at + 1);
    let rule = &before[line_starts.into_iter().find(starts_rule)?..];
    let end = closing(rule, '[', ']')?;
    after.starts_with('{').then(|| format!("{before} {} {after}", rule[..=end].replace('\n', " ")))
}

/// `text` with the value `true` for the function that starts at `head`.
fn add_value(text: &str, head: Place) -> Option<String> {
    let start = head.offset_in(text);
    let name =
        text[start..].split('(').next().filter(|name| !name.contains(char::is_whitespace))?;
    let end = start + name.len() + closing(&text[start + name.len()..], '(', ')')? + 1;
    let (before, after) = text.split_at(end);
    (!after.starts_with(" := true")).then(|| format!("{before} := true{after}"))
}

/// Where the first bracket in `text` is closed.
fn closing(text: &str, open: char, close: char) -> Option<usize> {
    let (mut depth, mut is_quoted) = (0, false);
    text.find(|letter| {
        is_quoted ^= letter == '"';
        depth += if is_quoted { 0 } else { i32::from(letter == open) - i32::from(letter == close) };
        letter == close && depth == 0
    })
}
