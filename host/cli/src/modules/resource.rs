//! `Module` manifests, read offline so that CI runs exactly what is deployed.

use std::path::{Path, PathBuf};

use plimsoll_contract::Diagnostic;
use plimsoll_manifests::{Manifests, Object};
use plimsoll_runtime::{ModuleSource, ModuleSpec, suggest};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Named;
use crate::failure::Result;

const GROUP: &str = "plimsoll.dev";
const API_VERSION: &str = "plimsoll.dev/v1alpha1";

pub(super) fn is_module(object: &Object) -> bool {
    object.is(GROUP, "Module")
}

pub(super) fn open(manifests: Manifests) -> Result<Vec<Named>> {
    let mut all: Vec<Named> = Vec::new();
    for object in manifests.into_objects()?.iter().filter(|object| is_module(object)) {
        if all.iter().any(|other| other.name == object.name) {
            return Err(locate(object, Diagnostic::new("it is defined twice")).into());
        }
        all.push(open_module(object)?);
    }
    Ok(all)
}

/// The module that the spec of a `Module` names, on its terms.
pub(crate) fn open_module(object: &Object) -> Result<Named> {
    let place = |problem| locate(object, problem);
    let spec: ModuleSpec = read_spec(object).map_err(place)?;
    let named = open_source(&spec.source, object, "spec.source", place)?;
    Ok(named.deployed_as(object.name.clone(), &spec))
}

fn locate(object: &Object, problem: Diagnostic) -> Diagnostic {
    let message = format!("Module `{}`: {}", object.name, problem.message);
    Diagnostic { message, ..problem.at(object.position()) }
}

/// The module that `source`, at `path` in `object`, names. `place` says where a problem is.
pub(crate) fn open_source(
    source: &ModuleSource,
    object: &Object,
    path: &str,
    place: impl Fn(Diagnostic) -> Diagnostic,
) -> Result<Named> {
    match source {
        ModuleSource { builtin: Some(name), file: None, oci: None, .. } => {
            plimsoll_stock::builtin(name)
                .map_err(|mut error| place(error.diagnostics.remove(0)))?;
            Named::builtin(name)
        }
        ModuleSource { builtin: None, file: Some(file), oci: None, .. } => {
            Named::path(&find(Path::new(file), Path::new(&*object.file)).map_err(place)?)
        }
        ModuleSource { builtin: None, file: None, oci: Some(reference), .. } => {
            // What was read from a cluster says which digest its tag stands for there.
            match object.value()["status"]["resolved"][reference].as_str() {
                Some(digest) => Named::remote(&format!("{reference}@{digest}")),
                None => Named::remote(reference),
            }
        }
        _ => Err(place(Diagnostic::new(format!("in `{path}`, {}", ModuleSource::RULE))).into()),
    }
}

/// The spec of one of Plimsoll's own resources.
pub(crate) fn read_spec<T: JsonSchema + DeserializeOwned>(
    object: &Object,
) -> std::result::Result<T, Diagnostic> {
    if object.api_version != API_VERSION {
        return Err(Diagnostic::new(format!(
            "this version of Plimsoll reads only `{API_VERSION}`"
        )));
    }
    let Some(spec) = object.value().get_mut("spec").map(Value::take) else {
        return Err(Diagnostic::new("`spec` is missing"));
    };
    let generator = SchemaSettings::default().with(|s| s.inline_subschemas = true).into_generator();
    let spec = checked(spec, generator.into_root_schema_for::<T>().as_value(), "spec")?;
    serde_json::from_value(spec).map_err(|error| Diagnostic::new(format!("in `spec`, {error}")))
}

/// Does what the API server does with its schema: refuses unknown fields, and drops nulls.
fn checked(value: Value, schema: &Value, path: &str) -> std::result::Result<Value, Diagnostic> {
    match (value, schema["properties"].as_object()) {
        (Value::Object(fields), Some(_)) if let Some(missing) = lacking(&fields, schema) => {
            Err(Diagnostic::new(format!("`{path}.{missing}` is missing")))
        }
        (Value::Object(fields), Some(known)) => (fields.into_iter())
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| match known.get(&key) {
                Some(schema) => {
                    Ok((key.clone(), checked(value, schema, &format!("{path}.{key}"))?))
                }
                None => Err(Diagnostic {
                    help: suggest::advice(&key, known.keys().map(String::as_str)),
                    ..Diagnostic::new(format!("unknown field `{path}.{key}`"))
                }),
            })
            .collect(),
        (Value::Array(items), _) if schema["type"] == "array" => (items.into_iter().enumerate())
            .map(|(index, item)| checked(item, &schema["items"], &format!("{path}[{index}]")))
            .collect(),
        (value, _) if schema["type"] == "object" && !value.is_object() => {
            Err(Diagnostic::new(format!("`{path}` must be a map")))
        }
        (value, _) => Ok(value),
    }
}

/// A required field that is absent, unless an unknown one may be its misspelling.
fn lacking<'a>(fields: &serde_json::Map<String, Value>, schema: &'a Value) -> Option<&'a str> {
    let mut required = schema["required"].as_array()?.iter().filter_map(Value::as_str);
    let are_known = fields.keys().all(|key| schema["properties"].get(key).is_some());
    required.find(|name| are_known && fields.get(*name).is_none_or(Value::is_null))
}

/// A path inside the operator's Pod seldom exists in CI, so the manifest's folder is tried too.
fn find(file: &Path, manifest: &Path) -> std::result::Result<PathBuf, Diagnostic> {
    let folder = manifest.parent().unwrap_or(Path::new(""));
    let beside = folder.join(file.file_name().unwrap_or_default());
    [folder.join(file), beside.clone()].into_iter().find(|path| path.exists()).ok_or_else(|| {
        Diagnostic::new(format!("there is no file or folder `{}`", file.display()))
            .with_help(format!("offline, a copy at `{}` will do", beside.display()))
    })
}
