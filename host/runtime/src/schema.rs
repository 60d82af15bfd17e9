//! A module's `values.yaml` and `values.schema.json`.

use jsonschema::{ValidationError, Validator, error::ValidationErrorKind, paths::LocationSegment};
use plimsoll_contract::{Diagnostic, Position, suggest};
use serde_json::Value;

use crate::{
    Module,
    settings::{self, Settings},
};

const DEFAULTS: &str = "values.yaml";
const SCHEMA: &str = "values.schema.json";
/// Keeps a long list of invalid items from flooding a log.
const MAX_REPORTED: usize = 50;

/// Turns a user's settings into the values that a guest sees.
pub(crate) struct Values {
    pub(crate) defaults: Settings,
    schema: Option<(Value, Validator)>,
    /// What error messages call them: `values` or `settings`.
    noun: &'static str,
}

impl Values {
    pub(crate) fn of(module: &Module, noun: &'static str) -> Result<Self, Diagnostic> {
        // A chart's guest merges and checks its values, which takes its subcharts.
        let read = |path| match module.files().get(path).filter(|_| !module.is_chart()) {
            Some(bytes) => plimsoll_yaml::read_one(bytes).map_err(|error| error.diagnostic(path)),
            None => Ok(None),
        };
        let defaults = match read(DEFAULTS)?.map(|document| (document.line, document.value)) {
            None => Settings::new(),
            Some((_, Value::Object(defaults))) => defaults,
            Some((line, _)) => {
                let position = Position::new(DEFAULTS, line, 0);
                return Err(Diagnostic::new("the defaults must be a map").at(position));
            }
        };
        let compile = |document: plimsoll_yaml::Document| {
            let validator = jsonschema::validator_for(&document.value).map_err(|error| {
                let at = document.locate(error.instance_path().as_str());
                Diagnostic::new(format!("the schema is invalid: {error}"))
                    .at(Position::new(SCHEMA, at.line, at.column))
            });
            validator.map(|validator| (document.value, validator))
        };
        Ok(Self { defaults, schema: read(SCHEMA)?.map(compile).transpose()?, noun })
    }

    /// The defaults with `settings` over them, if the schema accepts the result.
    pub(crate) fn resolve(&self, settings: &Settings) -> Result<Value, Vec<Diagnostic>> {
        let mut values = self.defaults.clone();
        settings::apply(&mut values, settings);
        let values = Value::Object(values);
        let Some((schema, validator)) = &self.schema else { return Ok(values) };
        let errors = validator.iter_errors(&values);
        let problems: Vec<_> =
            errors.flat_map(|error| self.explain(schema, &error)).take(MAX_REPORTED).collect();
        if problems.is_empty() { Ok(values) } else { Err(problems) }
    }

    /// Describes a validation error by the value's path alone, since the value may be secret.
    fn explain(&self, schema: &Value, error: &ValidationError<'_>) -> Vec<Diagnostic> {
        let path = error.instance_path().segments().fold(self.noun.to_owned(), |path, segment| {
            match segment {
                LocationSegment::Index(index) => format!("{path}[{index}]"),
                LocationSegment::Property(key) => child(&path, &key),
            }
        });
        match error.kind() {
            ValidationErrorKind::AdditionalProperties { unexpected }
            | ValidationErrorKind::UnevaluatedProperties { unexpected } => {
                let parent = error.schema_path().as_str().rsplit_once('/').map(|it| it.0);
                let known =
                    parent.and_then(|it| schema.pointer(it)?.get("properties")?.as_object());
                let unknown = |key: &String| Diagnostic {
                    help: known.and_then(|k| suggest::advice(key, k.keys().map(String::as_str))),
                    ..Diagnostic::new(format!("`{}` is not in the schema", child(&path, key)))
                };
                unexpected.iter().map(unknown).collect()
            }
            ValidationErrorKind::Required { property } => {
                let path = child(&path, property.as_str().unwrap_or_default());
                vec![Diagnostic::new(format!("`{path}` is required"))]
            }
            _ => {
                let name = format!("`{path}`");
                let message = error.masked_with(&name).to_string();
                let named = message.contains(&name);
                vec![Diagnostic::new(if named { message } else { format!("{name}: {message}") })]
            }
        }
    }
}

impl Module {
    /// The keys in `settings` that the module's schema has no place for, each as its path of keys.
    /// `None` if the module has no schema that can be read.
    pub fn unknown_settings(&self, settings: &Settings) -> Option<Vec<Vec<String>>> {
        let (_, validator) = Values::of(self, "settings").ok()?.schema?;
        let (settings, mut paths) = (Value::Object(settings.clone()), Vec::new());
        for error in validator.iter_errors(&settings) {
            let keys: Vec<&String> = match error.kind() {
                ValidationErrorKind::AdditionalProperties { unexpected }
                | ValidationErrorKind::UnevaluatedProperties { unexpected } => {
                    unexpected.iter().collect()
                }
                // A map that may have no key at all.
                _ if error.schema_path().as_str().ends_with("/additionalProperties") => {
                    let map = settings.pointer(error.instance_path().as_str());
                    map.and_then(Value::as_object).into_iter().flat_map(Settings::keys).collect()
                }
                _ => continue,
            };
            let parent: Vec<_> =
                error.instance_path().segments().map(|it| it.to_string()).collect();
            paths.extend(keys.into_iter().map(|key| [&parent, std::slice::from_ref(key)].concat()));
        }
        Some(paths)
    }
}

fn child(path: &str, key: &str) -> String {
    if !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-') {
        format!("{path}.{key}")
    } else {
        format!("{path}[{key:?}]")
    }
}
