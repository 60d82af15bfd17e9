//! Resolves scalars as go-yaml v2 does, and converts them to JSON as kubectl does.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;

/// The resolved type and value of an unquoted scalar.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Plain {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text,
}

pub(crate) fn resolve(text: &str) -> Plain {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Plain::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Plain::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Plain::Bool(false)
        }
        _ if text.starts_with(|c| matches!(c, '0'..='9' | '+' | '-' | '.')) => number(text),
        _ => Plain::Text,
    }
}

fn number(text: &str) -> Plain {
    match text {
        ".nan" | ".NaN" | ".NAN" => return Plain::Float(f64::NAN),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => {
            return Plain::Float(f64::INFINITY);
        }
        "-.inf" | "-.Inf" | "-.INF" => return Plain::Float(f64::NEG_INFINITY),
        _ => {}
    }
    let stripped;
    let mut digits = text;
    if text.contains('_') {
        // After a leading dot Go's own rule applies: an underscore must be between digits.
        let between_digits = |(at, _)| {
            text[..at].ends_with(|c: char| c.is_ascii_digit())
                && text[at + 1..].starts_with(|c: char| c.is_ascii_digit())
        };
        if text.starts_with('.') && !text.match_indices('_').all(between_digits) {
            return Plain::Text;
        }
        stripped = text.replace('_', "");
        digits = &stripped;
    }
    let float = || digits.parse::<f64>().ok().filter(|it| it.is_finite()).map(Plain::Float);
    integer(digits).map(Plain::Integer).or_else(float).unwrap_or(Plain::Text)
}

fn integer(text: &str) -> Option<i128> {
    if let Some(binary) = text.strip_prefix("0b").and_then(|it| i64::from_str_radix(it, 2).ok()) {
        return Some(binary.into());
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    match text.as_bytes().first() {
        Some(b'-') => i64::try_from(-magnitude).ok().map(i128::from),
        Some(b'+') => i64::try_from(magnitude).ok().map(i128::from),
        _ => Some(magnitude),
    }
}

/// Resolves a scalar with the tag `!!name`. With any other tag it stays text.
pub(crate) fn tagged(name: &str, text: &str) -> Result<Plain, String> {
    match (name, resolve(text)) {
        ("null", found @ Plain::Null)
        | ("bool", found @ Plain::Bool(_))
        | ("int", found @ Plain::Integer(_))
        | ("float", found @ Plain::Float(_)) => Ok(found),
        ("float", Plain::Integer(integer)) => Ok(Plain::Float(integer as f64)),
        ("null" | "bool" | "int" | "float", _) => {
            Err(format!("the value does not fit its tag `!!{name}`"))
        }
        _ => Ok(Plain::Text),
    }
}

/// A `!!binary` scalar. Go replaces each byte that is not UTF-8.
pub(crate) fn binary(text: &str) -> Result<String, String> {
    let bytes = STANDARD
        .decode(text.replace(['\n', '\r'], ""))
        .map_err(|_| "the `!!binary` value is not base64")?;
    let mut decoded = String::new();
    for chunk in bytes.utf8_chunks() {
        decoded.push_str(chunk.valid());
        decoded.extend(chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER));
    }
    Ok(decoded)
}

impl Plain {
    pub(crate) fn into_value(self, text: impl Into<String>) -> Result<Value, &'static str> {
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(value) => value.into(),
            Self::Integer(value) => {
                i64::try_from(value).map_or_else(|_| (value as u64).into(), Value::from)
            }
            Self::Float(value) if !value.is_finite() => {
                return Err("infinity and not-a-number have no JSON form");
            }
            // kubectl prints a whole float without a dot, so the server reads an integer.
            Self::Float(value) => {
                value.to_string().parse::<i64>().map_or_else(|_| value.into(), Value::from)
            }
            Self::Text => Value::String(text.into()),
        })
    }

    pub(crate) fn into_key(self, text: impl Into<String>) -> Result<String, &'static str> {
        Ok(match self {
            Self::Null => return Err("a key is empty or null"),
            Self::Bool(value) => value.to_string(),
            Self::Integer(value) => value.to_string(),
            Self::Float(value) => float_key(value as f32),
            Self::Text => text.into(),
        })
    }
}

/// Go's `%g` for a 32-bit float.
fn float_key(value: f32) -> String {
    let scientific = format!("{value:e}");
    match scientific.split_once('e').map(|(digits, power)| (digits, power.parse::<i32>())) {
        Some((digits, Ok(power))) if !(-4..6).contains(&power) => format!("{digits}e{power:+03}"),
        Some(_) => value.to_string(),
        None if value.is_nan() => ".nan".into(),
        None if value < 0.0 => "-.inf".into(),
        None => ".inf".into(),
    }
}
