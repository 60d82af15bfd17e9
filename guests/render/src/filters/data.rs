//! Filters for maps, missing values, and nested YAML and JSON.

use minijinja::{
    Error, State, Value,
    value::{Kwargs, Rest},
};
use serde_json::{Map, Value as Json};

use crate::{
    convert,
    explain::{one_line, problem, raise},
    output::Output,
    tree,
};

/// Parses `value` if it is a block, so that the values printed in it are never read as YAML.
fn block_tree(state: &mut State, value: &Value) -> Result<Option<Json>, Error> {
    let output = Output::of(state);
    let block = output.block_of(value);
    block.map(|(block, _)| tree::parse_one(output, &block).map_err(raise)).transpose()
}

pub(super) fn to_yaml(state: &mut State, value: &Value) -> Result<String, Error> {
    let output = Output::of(state);
    let Some((block, _)) = output.block_of(value) else {
        return Ok(plimsoll_yaml::to_string(&convert::to_json(state, value)?));
    };
    let documents = tree::parse(output, &block).map_err(raise)?;
    let texts: Vec<_> = documents.iter().map(|it| plimsoll_yaml::to_string(&it.value)).collect();
    Ok(texts.join("---\n"))
}

pub(super) fn to_json(
    state: &mut State,
    value: &Value,
    indent: Option<usize>,
    named: Kwargs,
) -> Result<String, Error> {
    const MAX_INDENT: usize = 16;
    let indent = indent.or(named.get("indent")?);
    named.assert_all_used()?;
    let json = block_tree(state, value)?.map_or_else(|| convert::to_json(state, value), Ok)?;
    let Some(indent) = indent else { return Ok(json.to_string()) };
    if indent > MAX_INDENT {
        return Err(problem(format!("`to_json` indents by at most {MAX_INDENT}"), None));
    }
    let reindent = |line: &str| {
        let content = line.trim_start_matches(' ');
        " ".repeat((line.len() - content.len()) / 2 * indent) + content
    };
    Ok(format!("{json:#}").split_inclusive('\n').map(reindent).collect())
}

pub(super) fn from_yaml(state: &mut State, value: &Value) -> Result<Value, Error> {
    if let Some(tree) = block_tree(state, value)? {
        return Ok(convert::from_json(&tree));
    }
    match plimsoll_yaml::read_one(convert::to_text(state, value)?.as_bytes()) {
        Ok(document) => Ok(convert::from_json(&document.map_or(Json::Null, |it| it.value))),
        Err(error) => {
            let message =
                format!("the value cannot be read at its line {}: {}", error.line, error.message);
            Err(problem(message, error.help.as_deref()))
        }
    }
}

pub(super) fn from_json(state: &mut State, value: &Value) -> Result<Value, Error> {
    if Output::of(state).block_of(value).is_none()
        && let Err(error) = serde_json::from_str::<Json>(&convert::to_text(state, value)?)
    {
        let (line, column) = (error.line(), error.column());
        return Err(problem(
            format!("the value is not JSON at its line {line}, column {column}"),
            None,
        ));
    }
    from_yaml(state, value)
}

/// The `default` filter. Null counts as missing, as it does in a module's values.
pub(super) fn default(state: &State, value: Value, rest: Rest<Value>) -> Result<Value, Error> {
    let (fallback, if_empty) = match &rest[..] {
        [] => (Value::from(""), false),
        [fallback] => (fallback.clone(), false),
        [fallback, if_empty] => {
            convert::defined(state, if_empty)?;
            (fallback.clone(), if_empty.is_true())
        }
        _ => return Err(minijinja::ErrorKind::TooManyArguments.into()),
    };
    let missing = value.is_undefined() || value.is_none() || (if_empty && !value.is_true());
    Ok(if missing { fallback } else { value })
}

pub(super) fn required(value: Value, help: Option<&str>) -> Result<Value, Error> {
    if value.is_undefined() || value.is_none() || value.as_str() == Some("") {
        let reason = help.map(|help| format!(": {}", one_line(help))).unwrap_or_default();
        return Err(problem(format!("the value is required{reason}"), None));
    }
    Ok(value)
}

/// A map, or a block that holds one. Null is the empty map.
fn map(state: &mut State, value: &Value, subject: &str) -> Result<Map<String, Json>, Error> {
    match block_tree(state, value)?.map_or_else(|| convert::to_json(state, value), Ok)? {
        Json::Object(map) => Ok(map),
        Json::Null => Ok(Map::new()),
        other => Err(problem(format!("{subject} is {}, not a map", convert::kind(&other)), None)),
    }
}

pub(super) fn merge(state: &mut State, value: &Value, others: Rest<Value>) -> Result<Value, Error> {
    let mut merged = map(state, value, "the value")?;
    for other in others.iter() {
        overlay(&mut merged, map(state, other, "an argument of `merge`")?);
    }
    Ok(convert::from_json(&Json::Object(merged)))
}

/// Merges as module values do: maps key by key, null removes, and anything else replaces.
fn overlay(base: &mut Map<String, Json>, top: Map<String, Json>) {
    for (key, value) in top {
        match (base.get_mut(&key), value) {
            (Some(Json::Object(base)), Json::Object(top)) => overlay(base, top),
            (_, Json::Null) => drop(base.remove(&key)),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

pub(super) fn keys(state: &mut State, value: &Value) -> Result<Vec<Value>, Error> {
    Ok(map(state, value, "the value")?.keys().map(|key| Value::from(key.as_str())).collect())
}

pub(super) fn values(state: &mut State, value: &Value) -> Result<Vec<Value>, Error> {
    Ok(map(state, value, "the value")?.values().map(convert::from_json).collect())
}

pub(super) fn pick(state: &mut State, value: &Value, keys: Rest<String>) -> Result<Value, Error> {
    let mut map = map(state, value, "the value")?;
    map.retain(|key, _| keys.contains(key));
    Ok(convert::from_json(&Json::Object(map)))
}

pub(super) fn omit(state: &mut State, value: &Value, keys: Rest<String>) -> Result<Value, Error> {
    let mut map = map(state, value, "the value")?;
    map.retain(|key, _| !keys.contains(key));
    Ok(convert::from_json(&Json::Object(map)))
}
