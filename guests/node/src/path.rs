//! Paths into JSON values.

use serde::Deserialize;
use serde_json::{Map, Value};

/// A path such as `a.b[c.d]`, where brackets hold a key that has dots.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub(crate) struct Path(pub(crate) Vec<String>);

impl From<String> for Path {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<&str> for Path {
    fn from(mut text: &str) -> Self {
        let mut steps = Vec::new();
        while !text.is_empty() {
            let (step, rest) = match text.strip_prefix('[') {
                Some(inner) => inner.split_once(']').unwrap_or((inner, "")),
                None => {
                    let end = text.bytes().position(|it| matches!(it, b'.' | b'['));
                    text.split_at(end.unwrap_or(text.len()))
                }
            };
            steps.push(step.to_owned());
            text = rest.strip_prefix('.').unwrap_or(rest);
        }
        Self(steps)
    }
}

impl std::fmt::Display for Path {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for (index, step) in self.0.iter().enumerate() {
            match index {
                _ if step.bytes().all(|byte| byte.is_ascii_digit()) => write!(f, "[{step}]")?,
                0 => f.write_str(step)?,
                _ => write!(f, ".{step}")?,
            }
        }
        Ok(())
    }
}

impl Path {
    pub(crate) fn child(&self, step: impl ToString) -> Self {
        self.join(&Self(vec![step.to_string()]))
    }

    pub(crate) fn join(&self, other: &Self) -> Self {
        Self([&self.0[..], &other.0].concat())
    }

    /// Whether one of the two paths is the other, or inside it.
    pub(crate) fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a == b)
    }

    pub(crate) fn pointer(&self) -> String {
        self.0
            .iter()
            .flat_map(|step| ["/".into(), step.replace('~', "~0").replace('/', "~1")])
            .collect()
    }

    /// A null counts as absent, as it does for every program that reads these files.
    pub(crate) fn get<'v>(&self, value: &'v Value) -> Option<&'v Value> {
        let child = |value: &'v Value, step: &String| match value {
            Value::Array(items) => items.get(step.parse::<usize>().ok()?),
            _ => value.get(step),
        };
        self.0.iter().try_fold(value, child).filter(|value| !value.is_null())
    }

    /// Sets the value, and returns whether it changed. A parent of the wrong type is left for
    /// validation to report.
    pub(crate) fn set(&self, mut value: &mut Value, new: Value) -> bool {
        for step in &self.0 {
            if value.is_null() {
                *value = Map::new().into();
            }
            value = match value {
                Value::Object(map) => map.entry(step).or_insert(Value::Null),
                Value::Array(items) => {
                    match step.parse().ok().and_then(|i: usize| items.get_mut(i)) {
                        Some(item) => item,
                        None => return false,
                    }
                }
                _ => return false,
            };
        }
        std::mem::replace(value, new) != *value
    }

    pub(crate) fn remove(&self, value: &mut Value) -> Option<Value> {
        let (last, parents) = self.0.split_last()?;
        value.pointer_mut(&Self(parents.to_vec()).pointer())?.as_object_mut()?.remove(last)
    }
}

/// Merges `over` into `base`: maps merge, and anything else is replaced.
pub(crate) fn merge(base: &mut Value, over: &Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, over) => *base = over.clone(),
    }
}

/// A scalar as command-line text.
pub(crate) fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
