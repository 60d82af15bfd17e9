//! Formatting, which makes the messages that users compare.

use std::fmt::Write;

use bumpalo::collections::String as Text;
use plimsoll_gotemplate::{Value as Go, format::printf};

use super::{Builtin, Context, Outcome};
use crate::Value;

pub(super) const BUILTINS: &[Builtin] = &[
    ("sprintf", 2, |c, a| {
        let (format, operands) = (a[0].text()?, a[1].as_array()?);
        simply(c, format, operands).or_else(|| {
            let operands = Vec::from_iter(operands.iter().map(operand));
            Some(c.lossy(printf(format.as_bytes(), &operands).ok()?))
        })
    }),
    ("internal.template_string", 1, |c, a| {
        let mut text = Text::new_in(c.arena);
        a[0].as_array()?.iter().try_for_each(|part| append(&mut text, part))?;
        Some(Value::Str(text.into_bump_str()))
    }),
];

fn append(text: &mut Text<'_>, value: &Value<'_>) -> Option<()> {
    match value {
        Value::Str(plain) => text.push_str(plain),
        other => write!(text, "{other}").ok()?,
    }
    Some(())
}

/// Nearly every format has only verbs that print their operands as they are. Any other gives `None`.
fn simply<'a>(c: &Context<'a>, format: &str, operands: &[Value<'a>]) -> Outcome<'a> {
    let size = operands.iter().map(|it| it.text().map_or(16, str::len)).sum::<usize>();
    let (mut text, mut rest) = (Text::with_capacity_in(format.len() + size, c.arena), format);
    for operand in operands {
        let (before, after) = rest.split_at(rest.bytes().position(|it| it == b'%')?);
        let fits = match (after.as_bytes().get(1)?, operand) {
            (verb, Value::Float(_)) => *verb == b'v',
            (verb, Value::Int(_) | Value::Big(_)) => matches!(verb, b'v' | b'd'),
            (verb, _) => matches!(verb, b'v' | b's'),
        };
        rest = after.get(2..).filter(|_| fits)?;
        text.push_str(before);
        match operand {
            Value::Float(number) => {
                text.push_str(&String::from_utf8_lossy(&printf(b"%v", &[(*number).into()]).ok()?))
            }
            other => append(&mut text, other)?,
        }
    }
    text.push_str(rest);
    (!rest.contains('%')).then(|| Value::Str(text.into_bump_str()))
}

/// OPA gives Go's `Sprintf` numbers and strings as they are, and all else as its text in Rego.
fn operand(value: &Value<'_>) -> Go {
    match *value {
        Value::Int(whole) => Go::int(whole),
        Value::Float(fraction) => fraction.into(),
        Value::Str(text) => text.into(),
        other => other.to_string().into(),
    }
}
