//! Expressions, their steps and their values, as indented lines.

use std::io::{self, Write};

use plimsoll_contract::admission::inspect::{ExplainedExpression, Shown, Step, cut};
use plimsoll_runtime::redact::HIDDEN;

use crate::output::plain;

/// A longer value is cut. `-o json` has more of it.
const VALUE_CHARS: usize = 100;
const EXPRESSION_CHARS: usize = 400;

pub(super) fn line(depth: usize, text: &str, out: &mut dyn Write) -> io::Result<()> {
    let text = plain(text);
    // GitHub Actions obeys a line of a log that starts with `::`.
    let escape = if text.trim_start().starts_with("::") { "\\" } else { "" };
    writeln!(out, "{:width$}{escape}{text}", "", width = 2 * depth)
}

/// The whole value on one line, or the error.
pub(super) fn result(Shown { type_name, value, error, .. }: &Shown) -> String {
    match (error, type_name.as_deref().unwrap_or_default()) {
        (Some(error), _) => format!("error: {error}"),
        _ if value == HIDDEN => HIDDEN.into(),
        (_, "null_type" | "bool" | "int" | "string" | "list" | "map") => value.to_string(),
        (_, "double") if value.is_number() => value.to_string(),
        (_, "optional_type") if value.is_null() => "optional.none()".into(),
        (_, "optional_type") => format!("optional.of({value})"),
        (_, other) => format!("{value} ({other})"),
    }
}

/// Says where a value is, unless its text has said so. A list or map is then not repeated.
fn brief(shown: &Shown) -> String {
    let is_elsewhere = |field: &&String| shown.text.strip_prefix("object.") != Some(field);
    match shown.field.as_ref().filter(is_elsewhere) {
        Some(field) if shown.value.is_object() || shown.value.is_array() => {
            format!("object.{field}")
        }
        Some(field) => format!("{} (object.{field})", cut(&result(shown), VALUE_CHARS)),
        None if shown.error.is_some() => result(shown),
        None => cut(&result(shown), VALUE_CHARS),
    }
}

pub(super) fn write_steps(steps: &[Step], depth: usize, out: &mut dyn Write) -> io::Result<()> {
    steps.iter().try_for_each(|Step { depth: own, shown }| {
        let text = match shown.type_name.is_none() && shown.error.is_none() {
            true => format!("({})", shown.text),
            false => format!("{}  =>  {}", shown.text, brief(shown)),
        };
        line(depth + (*own).min(100) as usize, &text, out)
    })
}

pub(super) fn write_expression(
    ExplainedExpression { role, name, source, shown, cost, steps }: &ExplainedExpression,
    depth: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    let source = source.as_ref().map(|it| format!("{it}, ")).unwrap_or_default();
    line(depth, &format!("{role} {name} ({source}cost {cost})"), out)?;
    let text = cut(&Vec::from_iter(shown.text.split_whitespace()).join(" "), EXPRESSION_CHARS);
    line(depth + 1, &format!("{text}  =>  {}", brief(shown)), out)?;
    write_steps(steps, depth + 2, out)
}
