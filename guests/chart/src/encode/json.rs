//! JSON as Go's `encoding/json` writes it.

use std::fmt::Write;

use data_encoding::BASE64;
use plimsoll_gotemplate::{Str, Value, format};

use super::{Result, check_length};

/// The error for a value that Go cannot write either.
pub(crate) const UNSUPPORTED: &str = "the value has no such form";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    Compact,
    Pretty,
    /// Compact, without escapes for `<`, `>` and `&`.
    Raw,
}

/// A value as JSON sees it.
pub(super) enum Shape {
    /// Nil, a boolean, a number or a string.
    Scalar(Value),
    List(std::rc::Rc<Vec<Value>>),
    Map(Vec<(Str, Value)>),
}

pub(super) fn shape(value: &Value) -> Result<Shape> {
    Ok(match value {
        _ if value.ty().is_nil => Shape::Scalar(Value::Nil),
        Value::Float(number) if !number.is_finite() => return Err(UNSUPPORTED.into()),
        Value::Bytes(bytes) => Shape::Scalar(BASE64.encode(bytes).into()),
        Value::List(list) => Shape::List(list.items.clone()),
        Value::Map(map) => Shape::Map(map.pairs()),
        Value::Struct(inner) => match value.field("json") {
            // A struct's private field `json` stands for Go's tags and `MarshalJSON`.
            Some(stand_in) => return shape(stand_in),
            None if inner.fields.iter().all(|it| it.0.starts_with(char::is_lowercase)) => {
                Shape::Scalar(format::print(std::slice::from_ref(value), false)?.into())
            }
            None => {
                let public = inner.fields.iter().filter(|it| it.0.starts_with(char::is_uppercase));
                Shape::Map(
                    public.map(|(name, value)| (name.as_bytes().into(), value.clone())).collect(),
                )
            }
        },
        _ => Shape::Scalar(value.clone()),
    })
}

pub(super) fn float(number: f64) -> String {
    if number == 0.0 || (1e-6..1e21).contains(&number.abs()) {
        return number.to_string();
    }
    let text = format!("{number:e}");
    if text.contains("e-") { text } else { text.replace('e', "e+") }
}

pub(crate) fn write(value: &Value, style: Style) -> Result<String> {
    let mut writer = Writer { out: String::new(), style };
    writer.value(value, 0).map(|()| writer.out)
}

struct Writer {
    out: String,
    style: Style,
}

impl Writer {
    fn value(&mut self, value: &Value, depth: usize) -> Result {
        check_length(&self.out)?;
        let (brackets, entries): (_, Vec<_>) = match shape(value)? {
            Shape::List(items) => (['[', ']'], items.iter().map(|it| (None, it.clone())).collect()),
            Shape::Map(entries) => {
                (['{', '}'], entries.into_iter().map(|it| (Some(it.0), it.1)).collect())
            }
            Shape::Scalar(scalar) => {
                match scalar {
                    Value::Bool(value) => _ = write!(self.out, "{value}"),
                    Value::Int(number, _) => _ = write!(self.out, "{number}"),
                    Value::Float(number) => self.out += &float(number),
                    Value::Str(text) => self.string(&text),
                    _ => self.out += "null",
                }
                return Ok(());
            }
        };
        self.out.push(brackets[0]);
        for (index, (key, value)) in entries.iter().enumerate() {
            self.out += if index > 0 { "," } else { "" };
            self.new_line(depth + 1);
            if let Some(key) = key {
                self.string(key);
                self.out += if self.style == Style::Pretty { ": " } else { ":" };
            }
            self.value(value, Value::descend(depth)?)?;
        }
        if !entries.is_empty() {
            self.new_line(depth);
        }
        self.out.push(brackets[1]);
        Ok(())
    }

    fn new_line(&mut self, depth: usize) {
        if self.style == Style::Pretty {
            _ = write!(self.out, "\n{:1$}", "", 2 * depth);
        }
    }

    fn string(&mut self, text: &[u8]) {
        self.out.push('"');
        for chunk in text.utf8_chunks() {
            for character in chunk.valid().chars() {
                match character {
                    '"' | '\\' => self.out.extend(['\\', character]),
                    '\n' => self.out += "\\n",
                    '\r' => self.out += "\\r",
                    '\t' => self.out += "\\t",
                    '\x08' => self.out += "\\b",
                    '\x0c' => self.out += "\\f",
                    '<' | '>' | '&' if self.style == Style::Raw => self.out.push(character),
                    ..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                        _ = write!(self.out, "\\u{:04x}", u32::from(character));
                    }
                    _ => self.out.push(character),
                }
            }
            self.out += &"\\ufffd".repeat(chunk.invalid().len());
        }
        self.out.push('"');
    }
}
