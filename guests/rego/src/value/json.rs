//! Values from and to JSON.

use std::collections::BTreeMap;

use serde_json::{Number, Value as Json};

use crate::{Arena, Value};

impl<'a> Value<'a> {
    /// A copy of `json` in `arena`.
    pub fn from_json(arena: &'a Arena, json: &Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(*flag),
            Json::Number(number) => {
                let whole = number.as_i128().map(|it| Self::whole(arena, it));
                whole.or_else(|| Self::float(arena, number.as_f64()?)).unwrap_or(Self::Null)
            }
            Json::String(text) => Self::string(arena, text),
            Json::Array(items) => {
                Self::array(arena, items.iter().map(|it| Self::from_json(arena, it)))
            }
            Json::Object(fields) => Self::object(
                arena,
                fields.iter().map(|it| (Self::string(arena, it.0), Self::from_json(arena, it.1))),
            ),
        }
    }

    /// As in OPA, a set becomes an array, and a key that is not a string becomes its own JSON.
    pub fn to_json(&self) -> Json {
        match *self {
            Self::Null => Json::Null,
            Self::Bool(flag) => flag.into(),
            Self::Int(number) => number.into(),
            Self::Big(number) => {
                Number::from_i128(*number).map_or((*number as f64).into(), Json::Number)
            }
            Self::Float(number) => number.into(),
            Self::Str(text) => text.into(),
            Self::Array(items) | Self::Set(items) => items.iter().map(Self::to_json).collect(),
            Self::Object(entries) => {
                let name =
                    |key: &Self| key.text().map_or_else(|| key.to_json().to_string(), Into::into);
                let sorted = BTreeMap::from_iter(entries.iter().map(|it| (name(&it.0), it.1)));
                sorted.into_iter().map(|(key, value)| (key, value.to_json())).collect()
            }
        }
    }
}
