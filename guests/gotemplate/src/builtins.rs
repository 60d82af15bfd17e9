//! The functions that every template has. `and` and `or` are instructions of their own, and `slice`
//! is left out because Sprig replaces it.

use std::{cmp::Ordering, io::Write, rc::Rc};

use bstr::{ByteSlice, ByteVec};

use crate::{
    Args,
    Param::{self, Any, Text},
    Signature, Value, format, literal, types,
};

type Result<T = Value> = std::result::Result<T, String>;
type Builtin = (Signature, fn(Args<'_>) -> Result);

const fn fixed(name: &'static str, params: &'static [Param]) -> Signature {
    Signature { name, params, rest: None }
}

const fn variadic(name: &'static str, params: &'static [Param]) -> Signature {
    Signature { name, params, rest: Some(Any) }
}

pub(crate) static ALL: [Builtin; 16] = [
    (fixed("not", &[Any]), |args| Ok((!args[0].is_true()).into())),
    (variadic("eq", &[Any, Any]), equals_any),
    (fixed("ne", &[Any, Any]), |args| Ok((!equals(&args[0], &args[1])?).into())),
    (fixed("lt", &[Any, Any]), |args| Ok((order(args)? == Some(Ordering::Less)).into())),
    (fixed("le", &[Any, Any]), |args| Ok(order(args)?.is_some_and(Ordering::is_le).into())),
    (fixed("gt", &[Any, Any]), |args| Ok(order(args)?.is_none_or(Ordering::is_gt).into())),
    (fixed("ge", &[Any, Any]), |args| Ok(order(args)?.is_none_or(Ordering::is_ge).into())),
    (variadic("printf", &[Text]), |args| Ok(format::printf(args.text(0), args.from(1))?.into())),
    (variadic("print", &[]), |args| Ok(format::print(&args, false)?.into())),
    (variadic("println", &[]), |args| Ok(format::print(&args, true)?.into())),
    (variadic("index", &[Any]), |args| match args[0].is_nil() {
        true => Err("cannot `index` nil".into()),
        false => args.from(1).iter().try_fold(args[0].clone(), index),
    }),
    (fixed("len", &[Any]), |args| match args[0].length() {
        Some(length) => Ok(Value::int(length as i64)),
        None => Err(format!("type {} has no `len`", args[0].ty().name)),
    }),
    (variadic("call", &[Any]), |_| Err("`call` needs a function, and no value is one".into())),
    (variadic("html", &[]), |args| Ok(escape_html(&printed(args)?).into())),
    (variadic("js", &[]), |args| Ok(escape_javascript(&printed(args)?).into())),
    (variadic("urlquery", &[]), |args| Ok(escape_query(&printed(args)?).into())),
];

pub(crate) fn find(name: &str) -> Option<usize> {
    ALL.iter().position(|(signature, _)| signature.name == name)
}

fn incomparable<T>(one: &Value, other: &Value) -> Result<T> {
    Err(format!("cannot compare type {} with type {}", one.ty().name, other.ty().name))
}

fn equals_any(args: Args<'_>) -> Result {
    for other in args.from(1) {
        if equals(&args[0], other)? {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

fn equals(one: &Value, other: &Value) -> Result<bool> {
    let is_nil = |value: &Value| value.is_nil() || value.ty().is_nil;
    let is_same_kind = one.ty().kind == other.ty().kind;
    Ok(match (one, other) {
        (Value::Str(one), Value::Str(other)) => one == other,
        (Value::Bool(one), Value::Bool(other)) => one == other,
        (Value::Int(one, _), Value::Int(other, _)) => one == other,
        (Value::Float(one), Value::Float(other)) => one == other,
        (Value::Nil, _) | (_, Value::Nil) => is_nil(one) == is_nil(other),
        _ if is_same_kind && (is_nil(one) || is_nil(other)) => is_nil(one) == is_nil(other),
        (Value::Struct(first), Value::Struct(second)) if is_same_kind => match first.ty.kind {
            "ptr" => Rc::ptr_eq(first, second),
            _ => one.deep_equals(other),
        },
        _ => return incomparable(one, other),
    })
}

/// `None` if one is NaN.
fn order(args: Args<'_>) -> Result<Option<Ordering>> {
    match (&args[0], &args[1]) {
        (Value::Str(one), Value::Str(other)) => Ok(one.partial_cmp(other)),
        (Value::Int(one, _), Value::Int(other, _)) => Ok(one.partial_cmp(other)),
        (Value::Float(one), Value::Float(other)) => Ok(one.partial_cmp(other)),
        (one, other) => incomparable(one, other),
    }
}

/// An index below `end`.
fn position(index: &Value, end: usize) -> Result<usize> {
    let Value::Int(number, _) = index else {
        return Err(format!("an index must be an integer, not type {}", index.ty().name));
    };
    let position = usize::try_from(*number).ok().filter(|it| *it < end);
    position.ok_or_else(|| format!("the index {number} is out of range"))
}

fn index(value: Value, key: &Value) -> Result {
    match (&value, key) {
        (Value::Map(map), Value::Str(key)) => Ok(map.get_or_zero(key)),
        (Value::Map(_), _) => Err(format!("a key must be a string, not type {}", key.ty().name)),
        (Value::List(list), _) => Ok(list.items[position(key, list.items.len())?].clone()),
        (Value::Str(bytes) | Value::Bytes(bytes), _) => {
            Ok(Value::Int(bytes[position(key, bytes.len())?].into(), &types::UINT8))
        }
        _ => Err(format!("cannot `index` type {}", value.ty().name)),
    }
}

/// The arguments of an escaping function, as one text.
fn printed(args: Args<'_>) -> Result<Vec<u8>> {
    let shown =
        |value: &Value| if value.is_nil() { format::NO_VALUE.into() } else { value.clone() };
    format::print(&args.iter().map(shown).collect::<Vec<_>>(), false)
}

fn escape_html(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    for byte in text {
        match byte {
            0 => out.push_char(char::REPLACEMENT_CHARACTER),
            b'"' | b'\'' => _ = write!(out, "&#{byte};"),
            b'&' => out.push_str("&amp;"),
            b'<' => out.push_str("&lt;"),
            b'>' => out.push_str("&gt;"),
            _ => out.push(*byte),
        }
    }
    out
}

fn escape_javascript(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    for (start, end, character) in text.char_indices() {
        let is_plain = character == '\x7f' || literal::is_printable(character);
        match character {
            '\\' | '\'' | '"' => _ = write!(out, "\\{character}"),
            _ if is_plain && !"<>&=".contains(character) => out.extend(&text[start..end]),
            _ => _ = write!(out, "\\u{:04X}", u32::from(character)),
        }
    }
    out
}

fn escape_query(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    for byte in text {
        match byte {
            b' ' => out.push(b'+'),
            _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(byte) => out.push(*byte),
            _ => _ = write!(out, "%{byte:02X}"),
        }
    }
    out
}
