//! MiniJinja's errors, in the author's terms and without the values.

use std::{collections::BTreeMap, error::Error as _};

use minijinja::{Error, ErrorKind, Value, value::ValueKind};
use plimsoll_sdk::{Diagnostic, Position, contract::suggest::did_you_mean};

use crate::{
    hints,
    rewrite::{File, Rewritten},
};

/// A message from [`problem`] that starts with this has it replaced by the value's path, if known.
const SUBJECT: &str = "the value";

/// An error of our own, to be raised inside a template.
pub(crate) fn problem(message: impl Into<String>, help: Option<&str>) -> Error {
    raise(Diagnostic { help: help.map(String::from), ..Diagnostic::new(message) })
}

pub(crate) fn raise(diagnostic: Diagnostic) -> Error {
    Error::from(ErrorKind::InvalidOperation).with_source(diagnostic)
}

pub(crate) fn syntax_error(file: &File, error: &Error) -> Diagnostic {
    let position = match error.range() {
        Some(range) => file.position(range.start),
        None => Position::new(&*file.path, error.line().unwrap_or(0) as u32, 0),
    };
    let line = file.text.lines().nth((position.line as usize).saturating_sub(1));
    Diagnostic {
        message: format!(
            "invalid template: {}",
            one_line(error.detail().unwrap_or("syntax error"))
        ),
        position: Some(position),
        help: line.and_then(hints::syntax).map(String::from),
    }
}

pub(crate) fn render_error(
    mut error: &Error,
    files: &BTreeMap<String, Rewritten>,
    context: &Value,
) -> Diagnostic {
    // An include wraps the error of what it includes.
    let mut placed = error;
    while let Some(inner) = error.source().and_then(|source| source.downcast_ref::<Error>()) {
        error = inner;
        placed = if inner.name().is_some() { inner } else { placed };
    }
    let template = placed.name().and_then(|name| files.get(name));
    let range =
        template.zip(placed.range()).map(|(it, at)| it.original(at.start)..it.original(at.end));
    let position = template.map(|template| match &range {
        Some(range) => template.file.position(range.start),
        None => Position::new(&*template.file.path, placed.line().unwrap_or(0) as u32, 0),
    });
    let subject = template.zip(range).and_then(|(template, range)| {
        let text = &template.file.text;
        let subject = template.subjects.get(&range.start).cloned();
        // A range that is empty in the author's text is a call that `rewrite` added.
        subject
            .or_else(|| text.get(range.clone()).filter(|it| !it.is_empty()).map(one_line))
            .or_else(|| {
                let before = text.get(..range.start)?;
                Some(one_line(before.rsplit_once("{{")?.1)).filter(|it| !it.contains("}}"))
            })
    });
    let subject = subject.as_deref().map(|it| it.trim_matches(['{', '}', '-', ' ']));

    let source = template.map_or("", |template| &template.file.text);
    if let Some(path) = undefined_path(error) {
        return undefined(&path, position, context, source);
    }
    let mut diagnostic = match error.source().and_then(|source| source.downcast_ref::<Diagnostic>())
    {
        Some(own) => match (own.message.strip_prefix(SUBJECT), subject) {
            (Some(rest), Some(subject)) => {
                Diagnostic { message: format!("`{subject}`{rest}"), ..own.clone() }
            }
            _ => own.clone(),
        },
        None => builtin(error, subject, source),
    };
    diagnostic.position = diagnostic.position.or(position);
    diagnostic
}

fn builtin(error: &Error, subject: Option<&str>, source: &str) -> Diagnostic {
    let kind = error.kind().to_string();
    let detail = error.detail().unwrap_or(&kind);
    let last_word = detail.rsplit(' ').next().unwrap_or_default();
    let (message, help) = match error.kind() {
        ErrorKind::UnknownFunction => {
            let name = detail.split(' ').next().unwrap_or_default();
            let help = hints::function(name, source);
            return Diagnostic::new(format!("there is no macro or function `{name}`"))
                .with_help(help);
        }
        ErrorKind::UnknownMethod => {
            (format!("there is no macro or method `{last_word}`"), hints::method(last_word))
        }
        _ if detail.contains("recursion limit") => {
            return Diagnostic::new("macros, includes or loops nest too deeply")
                .with_help("look for one that uses itself without end");
        }
        // MiniJinja's messages for the errors below would quote a value.
        ErrorKind::TemplateNotFound => ("there is no template of that name".into(), None),
        ErrorKind::UnknownFilter | ErrorKind::UnknownTest => (kind.clone(), None),
        _ if detail.starts_with("unable to calculate") => {
            ("a calculation overflows or divides by zero".into(), None)
        }
        _ if detail.contains("format spec") || detail.contains("format string") => {
            ("the format does not fit its arguments".into(), None)
        }
        _ if detail.contains(" literal") || detail.starts_with("cannot parse") => {
            ("the text is not a number".into(), None)
        }
        _ => (one_line(detail), None),
    };
    let message = subject.map(|subject| format!("{message}, at `{subject}`")).unwrap_or(message);
    Diagnostic { message, position: None, help }
}

fn undefined_path(error: &Error) -> Option<String> {
    let (before, _) = error.detail()?.split_once("` is undefined")?;
    let (_, path) = before.rsplit_once('`')?;
    Some(one_line(&path.replace(".__capture()", "").replace(".__capture(...)", "")))
}

fn undefined(
    path: &str,
    mut position: Option<Position>,
    context: &Value,
    source: &str,
) -> Diagnostic {
    let line =
        position.as_ref().and_then(|it| source.lines().nth((it.line as usize).checked_sub(1)?));
    // MiniJinja points at what failed, which may be a filter further on.
    if let (Some(position), Some(line)) = (&mut position, line) {
        let columns = line.match_indices(path).map(|(at, _)| line[..at].chars().count() as u32 + 1);
        position.column =
            columns.min_by_key(|it| it.abs_diff(position.column)).unwrap_or(position.column);
    }
    // Some of Helm's tags parse, as variables.
    let helm = line
        .filter(|line| line.contains(" .") || matches!(path, "else" | "end"))
        .and_then(hints::helm);
    let help = helm.map_or_else(|| advice(path, context, source), String::from);
    Diagnostic { message: format!("`{path}` is undefined"), position, help: Some(help) }
}

/// Advice for an undefined path such as `values.imgae`.
fn advice(path: &str, context: &Value, source: &str) -> String {
    const FALLBACK: &str =
        "set it, give a fallback with `| default(...)`, or test it with `is defined`";
    let steps: Vec<_> =
        path.split(['.', '[', ']', '"', '\'']).filter(|it| !it.is_empty()).collect();
    let (Some(first), Some(last)) = (steps.first(), steps.last()) else { return FALLBACK.into() };
    if let Some(help) = hints::variable(first) {
        return help.into();
    }
    if *first == "site" && context.get_attr("site").is_ok_and(|site| site.is_none()) {
        return "no Site was given: pass one, or guard this with `{% if site %}`".into();
    }
    if steps == ["cluster", "apiServerEndpoint"] {
        return "the endpoint is not known: give it with `--api-server-endpoint`".into();
    }
    let child =
        |parent: Value, step: &&str| parent.get_attr(step).ok().filter(|it| !it.is_undefined());
    let mut names = Vec::new();
    match steps[..steps.len() - 1].iter().try_fold(context.clone(), child) {
        Some(parent) => keys(&parent, 1, &mut names),
        // The root is probably a loop variable, so search the keys of all the values.
        None => keys(context, plimsoll_yaml::MAX_DEPTH, &mut names),
    }
    if steps.len() == 1 {
        if context.get_attr("values").ok().and_then(|values| child(values, last)).is_some() {
            return format!("did you mean `values.{last}`?");
        }
        names.extend(hints::declared(source).map(String::from));
    }
    did_you_mean(last, names.iter().map(String::as_str)).unwrap_or_else(|| FALLBACK.into())
}

fn keys(value: &Value, depth: usize, names: &mut Vec<String>) {
    if depth == 0 || value.as_object().is_none() {
        return;
    }
    for item in value.try_iter().into_iter().flatten() {
        if value.kind() == ValueKind::Map {
            names.push(item.to_string());
            keys(&value.get_item(&item).unwrap_or_default(), depth - 1, names);
        } else {
            keys(&item, depth - 1, names);
        }
    }
}

/// Shortens text from a template to one line for a message.
pub(crate) fn one_line(text: &str) -> String {
    let words =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|it| !it.is_empty());
    words.collect::<Vec<_>>().join(" ").chars().take(500).collect()
}
