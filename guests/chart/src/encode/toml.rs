//! TOML as Helm writes and reads it.

use std::fmt::Write;

use bstr::ByteSlice;
use plimsoll_gotemplate::{Map, Str, Type, Value, format, types};
use toml::de::{DeTable, DeValue};

use super::{Result, check_length};

static TABLES: Type = Type::new("[]map[string]interface {}", "slice");

pub(crate) fn write(value: &Value) -> Result<String> {
    let mut out = String::new();
    match value {
        Value::Map(map) => table(&mut out, &[], map)?,
        Value::Nil => return Err("nil has no TOML form".into()),
        _ if value.ty().is_nil => {}
        _ if tables(value).is_some() => {
            return Err("toml: top-level values must be Go maps or structs".into());
        }
        _ => inline(&mut out, value, 0)?,
    }
    Ok(out)
}

/// The maps of a list that has nothing else.
fn tables(value: &Value) -> Option<Vec<Map>> {
    let as_map = |item: &Value| if let Value::Map(map) = item { Some(map.clone()) } else { None };
    value.items().filter(|items| !items.is_empty())?.iter().map(as_map).collect()
}

fn is_absent(value: &Value) -> bool {
    value.is_nil() || value.ty().is_nil
}

/// The entries: first the plain ones, and then the tables.
fn ordered(map: &Map) -> Vec<(Str, Value)> {
    let mut entries = map.pairs();
    entries.sort_by_key(|(_, value)| matches!(value, Value::Map(_)) || tables(value).is_some());
    entries
}

fn table(out: &mut String, path: &[String], map: &Map) -> Result {
    let indent = "  ".repeat(Value::descend(path.len())? - 1);
    for (name, value) in ordered(map).into_iter().filter(|it| !is_absent(&it.1)) {
        check_length(out)?;
        let path = [path, &[key(&name)]].concat();
        let blank_line = |out: &String| if out.is_empty() { "" } else { "\n" };
        if let Value::Map(inner) = &value {
            *out += if path.len() == 1 { blank_line(out) } else { "" };
            _ = writeln!(out, "{indent}[{}]", path.join("."));
            table(out, &path, inner)?;
        } else if let Some(all) = tables(&value) {
            for inner in all {
                *out += blank_line(out);
                _ = writeln!(out, "{indent}[[{}]]", path.join("."));
                table(out, &path, &inner)?;
            }
        } else {
            _ = write!(out, "{indent}{} = ", key(&name));
            inline(out, &value, path.len())?;
            out.push('\n');
        }
    }
    Ok(())
}

fn key(name: &[u8]) -> String {
    let is_bare =
        !name.is_empty() && name.iter().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(it));
    if is_bare { name.to_str_lossy().into() } else { quoted(name) }
}

fn quoted(text: &[u8]) -> String {
    // The escapes of JSON are those of TOML, which has one more.
    serde_json::Value::from(text.to_str_lossy()).to_string().replace('\x7f', "\\u007f")
}

fn inline(out: &mut String, value: &Value, depth: usize) -> Result {
    check_length(out)?;
    let depth = Value::descend(depth)?;
    match (value, value.items()) {
        (Value::Nil, _) => return Err("toml: cannot encode array with nil element".into()),
        (Value::Str(text), _) => *out += &quoted(text),
        (Value::Float(number), _) => {
            let text = format::shortest_float(*number).to_ascii_lowercase();
            *out += text.trim_start_matches('+');
            *out += if text.contains(['.', 'e', 'n']) { "" } else { ".0" };
        }
        (Value::Map(map), _) => {
            out.push('{');
            let entries = ordered(map);
            for (index, (name, value)) in
                entries.iter().enumerate().filter(|it| !is_absent(&it.1.1))
            {
                _ = write!(out, "{} = ", key(name));
                inline(out, value, depth)?;
                // Helm writes the comma even if only nil follows.
                *out += if index + 1 < entries.len() { ", " } else { "" };
            }
            out.push('}');
        }
        (_, Some(items)) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                *out += if index > 0 { ", " } else { "" };
                inline(out, item, depth)?;
            }
            out.push(']');
        }
        _ => *out += &format::print(std::slice::from_ref(value), false)?.to_str_lossy(),
    }
    Ok(())
}

pub(crate) fn read(text: &str) -> Result<Value> {
    let table = DeTable::parse(text).map_err(|error| format!("toml: {}", error.message()))?;
    Ok(convert(&DeValue::Table(table.into_inner())))
}

fn convert(value: &DeValue<'_>) -> Value {
    match value {
        DeValue::String(text) => Value::from(&**text),
        DeValue::Integer(number) => {
            Value::int64(i64::from_str_radix(number.as_str(), number.radix()).unwrap_or_default())
        }
        DeValue::Float(number) => number.as_str().parse::<f64>().unwrap_or_default().into(),
        DeValue::Boolean(value) => (*value).into(),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Array(items) => {
            let has_tables = !items.is_empty() && items.iter().all(|it| it.get_ref().is_table());
            Value::list(
                if has_tables { &TABLES } else { &types::LIST },
                items.iter().map(|it| convert(it.get_ref())),
            )
        }
        DeValue::Table(entries) => {
            let entry = entries
                .iter()
                .map(|(key, it)| (key.get_ref().as_bytes().into(), convert(it.get_ref())));
            Map::from_iter(entry).into()
        }
    }
}
