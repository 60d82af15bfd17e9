//! `Module` manifests, read offline so that CI runs exactly what is deployed.

use std::path::{Path, PathBuf};

use plimsoll_contract::Diagnostic;
use plimsoll_manifests::{Manifests, Object};
use plimsoll_runtime::{ModuleSource, suggest};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::named::NamedModule;
use crate::{engine::Engine, error::Result, site::FullModuleSpec};

const GROUP: &str = "plimsoll.dev";
const API_VERSION: &str = "plimsoll.dev/v1alpha1";

pub(super) fn is_module(object: &Object) -> bool {
    object.is(GROUP, "Module")
}

impl Engine {
    pub(super) fn open_manifests(&self, manifests: Manifests) -> Result<Vec<NamedModule>> {
        let mut all: Vec<NamedModule> = Vec::new();
        for object in manifests.into_objects()?.iter().filter(|object| is_module(object)) {
            if all.iter().any(|other| other.name == object.name) {
                return Err(locate(object, Diagnostic::new("it is defined twice")).into());
            }
            all.push(self.open_manifest(object)?);
        }
        Ok(all)
    }

    /// Opens the module that a `Module` manifest names, with its settings, grants and mode.
    pub fn open_manifest(&self, object: &Object) -> Result<NamedModule> {
        let place = |problem| locate(object, problem);
        let spec: FullModuleSpec = read_spec(object).map_err(place)?;
        let mut named = self.open_source(&spec.module.source, object, "spec.source", place)?;
        spec.check(named.module.manifest()).map_err(|it| place(Diagnostic::new(it)))?;
        named.component = spec.component;
        Ok(named.deployed_as(object.name.clone(), &spec.module))
    }

    /// Opens `source`, which is at `path` in `object`. `place` adds a position to a problem.
    pub fn open_source(
        &self,
        source: &ModuleSource,
        object: &Object,
        path: &str,
        place: impl Fn(Diagnostic) -> Diagnostic,
    ) -> Result<NamedModule> {
        match source {
            ModuleSource { builtin: Some(name), file: None, oci: None, .. } => {
                plimsoll_stock::builtin(name)
                    .map_err(|mut error| place(error.diagnostics.remove(0)))?;
                NamedModule::builtin(name)
            }
            ModuleSource { builtin: None, file: Some(file), oci: None, .. } => {
                NamedModule::from_path(
                    &find(Path::new(file), Path::new(&*object.file)).map_err(place)?,
                )
            }
            ModuleSource { builtin: None, file: None, oci: Some(reference), .. } => {
                // A manifest from a cluster records the digest that its tag resolved to there.
                match object.value()["status"]["resolved"][reference].as_str() {
                    Some(digest) => self.open_remote(&format!("{reference}@{digest}")),
                    None => self.open_remote(reference),
                }
            }
            _ => Err(place(Diagnostic::new(format!("in `{path}`, {}", ModuleSource::RULE))).into()),
        }
    }
}

fn locate(object: &Object, problem: Diagnostic) -> Diagnostic {
    let message = format!("Module `{}`: {}", object.name, problem.message);
    Diagnostic { message, ..problem.at(object.position()) }
}

/// Reads the spec of one of Plimsoll's own resources as strictly as the API server does.
pub fn read_spec<T: JsonSchema + DeserializeOwned>(object: &Object) -> Result<T, Diagnostic> {
    if object.api_version != API_VERSION {
        return Err(Diagnostic::new(format!(
            "this version of Plimsoll reads only `{API_VERSION}`"
        )));
    }
    let Some(spec) = object.value().get_mut("spec").map(Value::take) else {
        return Err(Diagnostic::new("`spec` is missing"));
    };
    let generator = SchemaSettings::default().with(|s| s.inline_subschemas = true).into_generator();
    let spec = validated(spec, generator.into_root_schema_for::<T>().as_value(), "spec")?;
    serde_json::from_value(spec).map_err(|error| Diagnostic::new(format!("in `spec`, {error}")))
}

/// Refuses unknown fields and drops nulls, as the API server does.
fn validated(value: Value, schema: &Value, path: &str) -> Result<Value, Diagnostic> {
    match (value, schema["properties"].as_object()) {
        (Value::Object(fields), Some(_)) if let Some(missing) = missing_field(&fields, schema) => {
            Err(Diagnostic::new(format!("`{path}.{missing}` is missing")))
        }
        (Value::Object(fields), Some(known)) => (fields.into_iter())
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| match known.get(&key) {
                Some(schema) => {
                    Ok((key.clone(), validated(value, schema, &format!("{path}.{key}"))?))
                }
                None => Err(Diagnostic {
                    help: suggest::advice(&key, known.keys().map(String::as_str)),
                    ..Diagnostic::new(format!("unknown field `{path}.{key}`"))
                }),
            })
            .collect(),
        (Value::Array(items), _) if schema["type"] == "array" => (items.into_iter().enumerate())
            .map(|(index, item)| validated(item, &schema["items"], &format!("{path}[{index}]")))
            .collect(),
        (value, _) if schema["type"] == "object" && !value.is_object() => {
            Err(Diagnostic::new(format!("`{path}` must be a map")))
        }
        (value, _) => Ok(value),
    }
}

/// A required field that is absent, unless an unknown one may be its misspelling.
fn missing_field<'a>(
    fields: &serde_json::Map<String, Value>,
    schema: &'a Value,
) -> Option<&'a str> {
    let mut required = schema["required"].as_array()?.iter().filter_map(Value::as_str);
    let are_known = fields.keys().all(|key| schema["properties"].get(key).is_some());
    required.find(|name| are_known && fields.get(*name).is_none_or(Value::is_null))
}

/// A path inside the operator's Pod seldom exists in CI, so the manifest's folder is tried too.
fn find(file: &Path, manifest: &Path) -> Result<PathBuf, Diagnostic> {
    let folder = manifest.parent().unwrap_or(Path::new(""));
    let beside = folder.join(file.file_name().unwrap_or_default());
    [folder.join(file), beside.clone()].into_iter().find(|path| path.exists()).ok_or_else(|| {
        Diagnostic::new(format!("there is no file or folder `{}`", file.display()))
            .with_help(format!("offline, a copy at `{}` will do", beside.display()))
    })
}
