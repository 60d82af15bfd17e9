//! Compiles the fields of `rules.yaml` that hold CEL.

use plimsoll_cel::Env;
use plimsoll_sdk::Diagnostic;
use plimsoll_yaml::Field;
use serde_json::Value;

use crate::rule::{Expression, Text};

pub(super) type Read<T> = Result<T, Diagnostic>;

/// Compiles `field`, whose result must be of type `expected`, if that is given.
pub(super) fn compile(field: &Field<'_>, env: &Env, expected: Option<&str>) -> Read<Expression> {
    if field.has_tag() {
        return Err(field
            .error("starts with `!`, which YAML takes as a tag")
            .with_help("put it in quotes"));
    }
    let source = match field.value {
        Value::Bool(_) | Value::Number(_) => field.value.to_string(),
        _ => field.text()?.into(),
    };
    let program = env.compile(&source).map_err(|error| Diagnostic {
        message: format!("in {}, {}", field.label(), error.message),
        position: field.offset_position(error.offset),
        help: error.help,
    })?;
    let position = field.position().unwrap_or_default();
    let expression = Expression { program, label: field.label(), position };
    match expression.program.result_type().zip(expected) {
        Some((found, expected)) if found != expected => Err(expression.type_error(found, expected)),
        _ => Ok(expression),
    }
}

/// The field `{key}Expression` of `parent`, which cannot be set together with `key`.
pub(super) fn expression_field<'d>(parent: &Field<'d>, key: &str) -> Read<Option<Field<'d>>> {
    match parent.get(&format!("{key}Expression")) {
        Some(field) if parent.get(key).is_some() => {
            Err(field.error(&format!("cannot stand beside `{key}`")))
        }
        field => Ok(field),
    }
}

/// The string at `key`, or the expression at `{key}Expression`.
pub(super) fn text_or_expression(parent: &Field<'_>, key: &str, env: &Env) -> Read<Text> {
    Ok(match expression_field(parent, key)? {
        Some(field) => Text::Computed(compile(&field, env, Some("string"))?),
        None => Text::Literal(parent.required(key)?.text()?.into()),
    })
}
