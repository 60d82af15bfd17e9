//! Applies, in place, the effect of decoding into Go's types and encoding again.

use std::fmt;

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, general_purpose::PAD},
};
use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::{
    Malformed, Quantity, UnknownField,
    types::{self, Field, Struct, Type},
};

/// Go accepts stray bits in the last character.
pub(crate) const BASE64: GeneralPurpose =
    GeneralPurpose::new(&alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));

/// The path to a value. It lives on the stack, and is formatted only for an error.
pub(crate) enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

#[derive(Default)]
pub(crate) struct Decoder {
    pub(crate) unknown: Vec<UnknownField>,
}

type Decoded = Result<(), Malformed>;

impl Decoder {
    pub(crate) fn drop_unknown<'k>(
        &mut self,
        at: &Path<'_>,
        name: &str,
        known: impl Iterator<Item = &'k str>,
    ) {
        // The API server reports no more than this.
        const MAX_UNKNOWN: usize = 100;
        if self.unknown.len() < MAX_UNKNOWN {
            let (path, pointer, known) =
                (at.to_string(), at.pointer(), known.map(Into::into).collect());
            self.unknown.push(UnknownField { path, pointer, name: name.into(), known });
        }
    }

    /// A struct's own rule runs last, and so sees its fields with their defaults.
    pub(crate) fn structure(&mut self, of: &Struct, value: &mut Value, at: &Path<'_>) -> Decoded {
        if value.is_null() {
            *value = Map::new().into();
        }
        let Value::Object(map) = value else { return Err(at.must("be a map")) };
        let mut result = Ok(());
        map.retain(|key, value| {
            let at = Path::Key(at, key);
            let Some(field) = of.field(key) else {
                self.drop_unknown(&at, key, of.fields.iter().map(|field| field.name));
                return false;
            };
            if value.is_null() {
                return false;
            }
            if result.is_ok() {
                result = self.value(&field.of, value, &at);
            }
            let is_unset = !field.pointer && !field.of.is_struct() && is_empty(value);
            !is_unset || field.always && field.default.is_none()
        });
        result?;
        for field in of.fields.iter().filter(|field| field.always || field.default.is_some()) {
            if !map.contains_key(field.name) {
                let mut value = field.default.clone().unwrap_or_default();
                if value.is_null() && !field.pointer {
                    self.value(&field.of, &mut value, at)?;
                }
                map.insert(field.name.into(), value);
            }
        }
        if let Some(rule) = of.rule {
            rule(value);
        }
        Ok(())
    }

    fn value(&mut self, of: &Type, value: &mut Value, at: &Path<'_>) -> Decoded {
        match (of, &mut *value) {
            (Type::Struct(index), _) => self.structure(types::at(*index), value, at)?,
            (_, Value::Null) => *value = zero_of(of),
            (Type::SchemaOrAny, Value::Object(_)) => {
                if let Some(schema) = types::find("apiextensions/v1.JSONSchemaProps") {
                    self.structure(schema, value, at)?;
                }
            }
            (Type::Any | Type::SchemaOrAny, _)
            | (Type::Bool, Value::Bool(_))
            | (Type::Float, Value::Number(_))
            | (Type::String | Type::IntOrString, Value::String(_)) => {}
            (Type::List(of), Value::Array(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.value(of, item, &Path::Index(at, index))?;
                }
            }
            (Type::Map(of), Value::Object(map)) => {
                for (key, item) in map {
                    self.value(of, item, &Path::Key(at, key))?;
                }
            }
            _ => *value = scalar(of, value).ok_or_else(|| at.must(expected(of, value, at)))?,
        }
        Ok(())
    }
}

/// The canonical form of `value`, if it has the type `of`.
fn scalar(of: &Type, value: &Value) -> Option<Value> {
    let integer = || {
        // kubectl writes `1.0` as `1`.
        let whole = value.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < 2f64.powi(63));
        value.as_i64().or(whole.map(|number| number as i64))
    };
    let time = || value.as_str()?.parse::<Timestamp>().ok();
    Some(match of {
        Type::Int64 => integer()?.into(),
        Type::Int32 | Type::IntOrString => i32::try_from(integer()?).ok()?.into(),
        Type::Quantity => Quantity::canonicalize(value, false)?.into(),
        Type::Resource => Quantity::canonicalize(value, true)?.into(),
        Type::Time => format!("{:.0}", time()?).into(),
        Type::MicroTime => format!("{:.6}", time()?).into(),
        // Go's decoder skips line breaks, so wrapped base64 is valid.
        Type::Bytes => {
            BASE64.encode(BASE64.decode(value.as_str()?.replace(['\r', '\n'], "")).ok()?).into()
        }
        _ => return None,
    })
}

fn expected(of: &Type, found: &Value, at: &Path<'_>) -> &'static str {
    match of {
        Type::String | Type::Bytes if found.is_number() || found.is_boolean() => {
            "be a string; put its value in quotes"
        }
        Type::Bytes if matches!(at, Path::Key(Path::Key(Path::Root, "data"), _)) => {
            "be base64; plain text goes in `stringData`"
        }
        Type::Bytes => "be base64",
        Type::String => "be a string",
        Type::Bool if found.is_string() => "be `true` or `false`, without quotes",
        Type::Bool => "be `true` or `false`",
        Type::Int32 | Type::Int64 if found.is_string() => "be an integer, without quotes",
        Type::Int32 => "be an integer of at most 32 bits",
        Type::Int64 => "be an integer of at most 64 bits",
        Type::Float => "be a number",
        Type::IntOrString => "be a string, or an integer of at most 32 bits",
        Type::Quantity | Type::Resource => "be a quantity, such as `500m`, `2` or `1.5Gi`",
        Type::Time | Type::MicroTime => "be a time, such as `2030-01-31T12:00:00Z`",
        Type::List(_) => "be a list",
        Type::Map(_) | Type::Struct(_) | Type::Any | Type::SchemaOrAny => "be a map",
    }
}

/// What Go writes for a field that nothing has set.
pub(crate) fn zero(field: &Field) -> Value {
    if field.pointer { Value::Null } else { zero_of(&field.of) }
}

fn zero_of(of: &Type) -> Value {
    match of {
        Type::Bool => false.into(),
        Type::Float | Type::Int32 | Type::Int64 | Type::IntOrString => 0.into(),
        Type::Quantity | Type::Resource => "0".into(),
        Type::String => "".into(),
        Type::Struct(index) => {
            let written = types::at(*index).fields.iter().filter(|field| field.always);
            written.map(|field| (field.name, zero(field))).collect()
        }
        _ => Value::Null,
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(map) => map.is_empty(),
    }
}

impl Path<'_> {
    fn must(&self, what: &str) -> Malformed {
        let message = match self {
            Self::Root => format!("the object must {what}"),
            _ => format!("`{self}` must {what}"),
        };
        Malformed { pointer: self.pointer(), message }
    }

    fn pointer(&self) -> String {
        match self {
            Self::Root => String::new(),
            Self::Key(parent, key) => {
                format!("{}/{}", parent.pointer(), key.replace('~', "~0").replace('/', "~1"))
            }
            Self::Index(parent, index) => format!("{}/{index}", parent.pointer()),
        }
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Key(Self::Root, key) => f.write_str(key),
            Self::Key(parent, key) => write!(f, "{parent}.{key}"),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}
