//! Converts between JSON and MiniJinja's values.

use minijinja::{
    Error, State, Value,
    value::{ObjectRepr, StringInput, ValueKind},
};
use plimsoll_sdk::render::Request;
use plimsoll_yaml::MAX_DEPTH;
use serde_json::Value as Json;

use crate::explain::problem;

/// The variables that every template sees.
pub(crate) fn context(request: &Request) -> Value {
    let Request { values, namespace, module, site, cluster } = request;
    let endpoint = cluster.api_server_endpoint.as_deref().map(|url| ("apiServerEndpoint", url));
    let values = if values.is_null() { &Json::Object(Default::default()) } else { values };
    Value::from_pairs([
        ("values", from_json(values)),
        ("namespace", Value::from(namespace.as_str())),
        ("module", Value::from_pairs([("name", &*module.name), ("version", &*module.version)])),
        ("site", from_json(site.as_ref().unwrap_or(&Json::Null))),
        ("cluster", Value::from_pairs(endpoint)),
    ])
}

pub(crate) fn from_json(json: &Json) -> Value {
    match json {
        Json::Null => Value::from(()),
        Json::Bool(it) => Value::from(*it),
        Json::Number(it) => (it.as_i64().map(Value::from))
            .or_else(|| it.as_u64().map(Value::from))
            .unwrap_or_else(|| Value::from(it.as_f64())),
        Json::String(it) => Value::from(it.as_str()),
        Json::Array(items) => Value::from(items.iter().map(from_json).collect::<Vec<_>>()),
        Json::Object(map) => Value::from_pairs(map.iter().map(|(key, it)| (&**key, from_json(it)))),
    }
}

/// Refuses an undefined value with MiniJinja's own error, which names its path. The undefined
/// result of `x if false` is allowed.
pub(crate) fn defined(state: &State, value: &Value) -> Result<(), Error> {
    if value.is_undefined() {
        StringInput::new(state, value)?;
    }
    Ok(())
}

pub(crate) fn to_json(state: &State, value: &Value) -> Result<Json, Error> {
    nested(state, value, 0).map(Option::unwrap_or_default)
}

/// Converts `value` at `depth`. `None` for the result of `x if false`, which a list or a map omits.
fn nested(state: &State, value: &Value, depth: usize) -> Result<Option<Json>, Error> {
    if value.as_object().is_some() && depth == MAX_DEPTH {
        return Err(problem(format!("the value nests more than {MAX_DEPTH} deep"), None));
    }
    Ok(Some(match (value.kind(), value.as_object().map(|object| object.repr())) {
        (ValueKind::Undefined, _) => return defined(state, value).map(|()| None),
        (ValueKind::None, _) => Json::Null,
        (ValueKind::Bool, _) => Json::Bool(value.is_true()),
        (ValueKind::Number, _) => number(value)?,
        (ValueKind::String, _) => value.as_str().into(),
        (_, Some(ObjectRepr::Seq | ObjectRepr::Iterable)) => {
            let items = value.try_iter()?.checked().map(|item| nested(state, &item?, depth + 1));
            items.filter_map(Result::transpose).collect::<Result<_, _>>()?
        }
        (_, Some(ObjectRepr::Map)) if !is_macro(value) => {
            let mut map = serde_json::Map::new();
            for key in value.try_iter()? {
                if let Some(item) = nested(state, &value.get_item(&key)?, depth + 1)? {
                    map.insert(to_text(state, &key)?, item);
                }
            }
            Json::Object(map)
        }
        _ => {
            return Err(problem(
                "the value is not data",
                Some("call a macro or a function with `()`"),
            ));
        }
    }))
}

/// Whether `value` is a macro, which otherwise looks like a map of its own properties.
fn is_macro(value: &Value) -> bool {
    value.get_attr("caller").is_ok_and(|it| !it.is_undefined())
        && value.to_string().starts_with("<macro ")
}

fn number(value: &Value) -> Result<Json, Error> {
    let number = if value.is_integer() {
        let digits = value.to_string();
        (digits.parse::<i64>().map(Json::from))
            .or_else(|_| digits.parse::<u64>().map(Json::from))
            .ok()
    } else {
        // A whole float becomes an integer, as in a YAML file, so `4 / 2` is 2.
        let float = f64::try_from(value.clone()).ok().filter(|float| float.is_finite());
        float.map(|float| float.to_string().parse::<i64>().map_or(float.into(), Json::from))
    };
    number.ok_or_else(|| problem("the value is a number that does not fit in 64 bits", None))
}

pub(crate) fn kind(json: &Json) -> &'static str {
    match json {
        Json::Null => "null",
        Json::Bool(_) => "a boolean",
        Json::Number(_) => "a number",
        Json::String(_) => "a string",
        Json::Array(_) => "a list",
        Json::Object(_) => "a map",
    }
}

/// A scalar as text, or else what is wrong with the value and what to do.
pub(crate) fn text(json: &Json) -> Result<String, (String, &'static str)> {
    let help = match json {
        Json::String(text) => return Ok(text.clone()),
        Json::Bool(_) | Json::Number(_) => return Ok(json.to_string()),
        Json::Null => "give it a value, or a fallback with `| default(\"\")`",
        Json::Array(_) => "print it alone and unquoted, or pass it through `join` or `to_json`",
        Json::Object(_) => "print it alone and unquoted, or pass it through `to_json` or `to_yaml`",
    };
    Err((format!("is {}, which cannot be part of text", kind(json)), help))
}

pub(crate) fn to_text(state: &State, value: &Value) -> Result<String, Error> {
    match value.as_str() {
        Some(text) => Ok(text.into()),
        None if value.is_undefined() => defined(state, value).map(|()| String::new()),
        None => text(&to_json(state, value)?)
            .map_err(|(predicate, help)| problem(format!("the value {predicate}"), Some(help))),
    }
}
