//! The layout of maps and lists in the YAML that Helm writes.

use std::{borrow::Cow, cmp::Ordering};

use plimsoll_gotemplate::{Value, format::shortest_float};

pub(crate) use super::yaml_scalar::Style;
use super::{
    Result, check_length,
    json::{self, Shape},
    yaml_scalar::{Output, is_break},
};

/// A longer key is written after a `?`, with its value on the next line.
const MAX_SIMPLE_KEY: usize = 128;

/// What a value comes after.
#[derive(Clone, Copy, PartialEq)]
enum After {
    Nothing,
    /// A simple key and its colon.
    Key,
    /// `-`, `?` or `:` at the start of a line, after which a collection starts on the same line.
    Mark,
}

/// The text of `value`, without its last line break.
pub(crate) fn write(value: &Value, style: Style) -> Result<String> {
    let mut out = Output::new(style);
    node(&mut out, value, After::Nothing, 0, 0)?;
    let mut text = out.text;
    text.truncate(text.len() - usize::from(text.ends_with('\n')));
    Ok(text)
}

/// Go replaces each byte that is not UTF-8. `toYaml` then reads its own JSON as YAML, which fails
/// for the control characters that JSON does not escape.
fn to_text(bytes: &[u8], style: Style) -> Result<Cow<'_, str>> {
    let text = str::from_utf8(bytes).map_or_else(
        |_| {
            bytes
                .utf8_chunks()
                .map(|it| it.valid().to_owned() + &"\u{fffd}".repeat(it.invalid().len()))
                .collect()
        },
        Cow::Borrowed,
    );
    let is_refused =
        |it| matches!(it, '\x7f'..='\u{84}' | '\u{86}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}');
    if style == Style::Compact && text.contains(is_refused) {
        Err(json::UNSUPPORTED.into())
    } else {
        Ok(text)
    }
}

/// `indent` is that of the collection around `value`.
fn node(out: &mut Output, value: &Value, after: After, indent: usize, depth: usize) -> Result {
    check_length(&out.text)?;
    let (depth, style) = (Value::descend(depth)?, out.style);
    let inner = if after == After::Nothing { 0 } else { indent + 2 };
    let start_entry = |out: &mut Output, index: usize, indent: usize| match (index, after) {
        (0, After::Nothing) => {}
        (0, After::Mark) => out.push(" "),
        _ => out.new_line(indent),
    };
    let shape = match (style, value) {
        (Style::Pretty, Value::Map(map)) => Shape::Map(map.pairs()),
        (Style::Pretty, Value::List(list)) => Shape::List(list.items.clone()),
        _ => json::shape(value)?,
    };
    match shape {
        Shape::List(items) if !items.is_empty() => {
            let indent =
                if after == After::Key && style == Style::Compact { indent } else { inner };
            for (index, item) in items.iter().enumerate() {
                start_entry(out, index, indent);
                out.push("-");
                node(out, item, After::Mark, indent, depth)?;
            }
        }
        Shape::Map(entries) if !entries.is_empty() => {
            let named = entries.iter().map(|(key, value)| Ok((to_text(key, style)?, value)));
            let mut entries = named.collect::<Result<Vec<_>>>()?;
            sort(&mut entries, |one, other| natural_order(&one.0, &other.0, style).is_lt());
            for (index, (key, value)) in entries.into_iter().enumerate() {
                start_entry(out, index, inner);
                let is_simple = key.len() <= MAX_SIMPLE_KEY && !key.contains(is_break);
                out.push(if is_simple { "" } else { "? " });
                out.string(&key, inner + 2, is_simple);
                if !is_simple {
                    out.new_line(inner);
                }
                out.push(":");
                node(out, value, if is_simple { After::Key } else { After::Mark }, inner, depth)?;
            }
        }
        other => {
            out.push(if after == After::Nothing { "" } else { " " });
            match other {
                Shape::List(_) => out.push("[]"),
                Shape::Map(_) => out.push("{}"),
                Shape::Scalar(Value::Str(text)) => {
                    out.string(&to_text(&text, style)?, inner.max(2), false)
                }
                Shape::Scalar(Value::Bool(value)) => out.push(&value.to_string()),
                Shape::Scalar(Value::Int(number, _)) => out.push(&number.to_string()),
                Shape::Scalar(Value::Float(number)) => out.push(&float(number, style)),
                Shape::Scalar(_) => out.push("null"),
            }
        }
    }
    Ok(())
}

/// On its way through JSON, a whole number becomes an integer if it fits one.
fn float(number: f64, style: Style) -> String {
    let integer = json::float(number).parse::<i128>().ok();
    let fits =
        |it: &i128| style == Style::Compact && (i64::MIN.into()..=u64::MAX.into()).contains(it);
    integer.filter(fits).map_or_else(|| shortest_float(number), |it| it.to_string())
}

/// An insertion sort. Go's order of keys is not total, for which Rust's own sort may panic, and the
/// keys arrive nearly sorted.
fn sort<T>(items: &mut [T], is_less: impl Fn(&T, &T) -> bool) {
    for last in 1..items.len() {
        let place = items[..last].partition_point(|item| !is_less(&items[last], item));
        items[place..=last].rotate_right(1);
    }
}

/// Numbers compare by their value, and a letter comes after any other character.
fn natural_order(one: &str, other: &str, style: Style) -> Ordering {
    let mut pairs = one.char_indices().zip(other.chars());
    let Some(((at, first), second)) = pairs.find(|((_, first), second)| first != second) else {
        return one.len().cmp(&other.len());
    };
    let before = &one[..at];
    let digits_before = &before[before.trim_end_matches(|it: char| it.is_ascii_digit()).len()..];
    match (first.is_alphabetic(), second.is_alphabetic()) {
        (true, true) => first.cmp(&second),
        (false, false) => {
            // A zero inside a number counts, unlike one at its start.
            let start = i64::from(
                (first == '0' || second == '0') && digits_before.contains(|it| it != '0'),
            );
            let number = |text: &str| {
                let digits = text[at..].bytes().take_while(u8::is_ascii_digit);
                digits.fold((start, 0), |(value, count), digit| {
                    (value.wrapping_mul(10).wrapping_add((digit - b'0').into()), count + 1)
                })
            };
            number(one).cmp(&number(other)).then(first.cmp(&second))
        }
        (first, second) if style == Style::Pretty && !digits_before.is_empty() => {
            second.cmp(&first)
        }
        (first, second) => first.cmp(&second),
    }
}
