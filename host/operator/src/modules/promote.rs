//! Lets `plimsoll module` promote a candidate and wait for the result.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{ResourceExt, api::DynamicObject};
use plimsoll_contract::Diagnostic;
use plimsoll_engine::json::remove;
use serde_json::{Value, json};

use super::rollback::ANNOTATION;
use crate::shared::module_status::ModuleStatus;

impl ModuleStatus {
    /// The condition reasons that mean a change is still in progress.
    pub const TRANSIENT_REASONS: [&str; 3] = ["Loading", "Registering", "Resolving"];

    /// The `Ready` condition, if it describes the current spec and annotation of `module`.
    pub fn ready(module: &DynamicObject) -> Option<Condition> {
        let status = Self::of(module);
        let is_current = status.observed_generation == module.metadata.generation
            && status.rollback.as_ref().map(|it| &it.to) == module.annotations().get(ANNOTATION);
        status.condition("Ready").filter(|_| is_current).cloned()
    }
}

/// The JSON Patch that makes the candidate of `module` its spec. The candidate must have loaded.
pub fn promotion_patch(module: &DynamicObject) -> Result<Value, Diagnostic> {
    let (name, status, mut spec) =
        (module.name_any(), ModuleStatus::of(module), module.data["spec"].clone());
    let Value::Object(candidate) = remove(&mut spec, "candidate") else {
        let problem = Diagnostic::new(format!("Module `{name}` has no candidate"));
        return Err(problem.with_help("give it a `spec.candidate`"));
    };
    if status.candidate.is_none() || status.observed_generation != module.metadata.generation {
        let why = status.condition("Shadowing").filter(|it| it.status != "True");
        let why = why.map_or("the operator has not seen it yet", |it| &it.message);
        let message = format!("the candidate of Module `{name}` has not loaded: {why}");
        return Err(Diagnostic::new(message));
    }
    candidate.into_iter().for_each(|(field, value)| spec[field] = value);
    // It tests the generation, because the shadow scores keep changing the `resourceVersion`.
    Ok(json!([
        {"op": "test", "path": "/metadata/generation", "value": module.metadata.generation},
        {"op": "replace", "path": "/spec", "value": spec},
    ]))
}
