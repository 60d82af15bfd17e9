//! The parts of a Site that a render depends on.

use std::sync::Arc;

use plimsoll_contract::Diagnostic;
use plimsoll_defaults::Schema;
use plimsoll_runtime::{Scope, settings::Settings};
use plimsoll_yaml::MAX_DEPTH;
use serde_json::{Value, json};

use super::error::{PlanError, PlanErrorKind};
use crate::json::{UNREADABLE, items, text};

/// A Site without its status, so that a status update causes no new render.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    view: Arc<Value>,
    /// The `metadata.uid`; empty for a Site from a file.
    pub uid: String,
    /// The `metadata.generation`.
    pub generation: i64,
}

impl Site {
    /// Reads a Site of any kind.
    pub fn new(object: &Value) -> Self {
        let metadata = &object["metadata"];
        let map = |value: &Value| value.as_object().cloned().unwrap_or_default();
        let mut annotations = map(&metadata["annotations"]);
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
        let view = json!({
            "apiVersion": object["apiVersion"],
            "kind": object["kind"],
            "metadata": {"name": metadata["name"], "labels": map(&metadata["labels"]), "annotations": annotations},
            "spec": map(&object["spec"]),
        });
        let generation = metadata["generation"].as_i64().unwrap_or_default();
        Self { view: Arc::new(view), uid: text(&metadata["uid"]).into(), generation }
    }

    /// The Site's name.
    pub fn name(&self) -> &str {
        text(&self.view["metadata"]["name"])
    }

    /// The `site` variable of templates.
    pub fn view(&self) -> &Value {
        &self.view
    }

    /// Refuses a Site whose spec nests too deeply to have been read whole.
    pub fn check_readable(&self) -> Result<(), PlanError> {
        let mut fields = self.view["spec"].as_object().into_iter().flatten();
        let Some((name, _)) = fields.find(|it| is_too_deep(it.1, 2)) else { return Ok(()) };
        let problem =
            Diagnostic::new(format!("`spec.{name}` nests deeper than {MAX_DEPTH} levels"));
        Err(PlanError::new(PlanErrorKind::InvalidValues, problem))
    }

    /// The entries of `spec.components`.
    pub fn components(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.view["spec"]["components"].as_object().into_iter().flatten()
    }

    /// The values that the Site sets for `component`, even if it does not enable it.
    pub fn overrides(&self, component: &str) -> Settings {
        let entry = self.view["spec"]["components"][component].as_object();
        let mut values = entry.cloned().unwrap_or_default();
        // Skip unreadable values, so that a singleton still renders for the other Sites.
        values.retain(|name, value| name != "enabled" && !is_too_deep(value, 4));
        values
    }

    /// Whether the Site enables `component`.
    pub fn wants(&self, component: &str, scope: Scope) -> bool {
        scope == Scope::AlwaysSingleton
            || self.view["spec"]["components"][component]["enabled"] == true
    }

    /// The values that the Site sets for `component`, if it enables it.
    pub fn values(&self, component: &str, scope: Scope) -> Option<Settings> {
        self.wants(component, scope).then(|| self.overrides(component))
    }

    /// An owner reference, without `blockOwnerDeletion`: that needs rights on finalizers.
    pub fn reference(&self) -> Option<Value> {
        let (version, kind) = (&self.view["apiVersion"], &self.view["kind"]);
        (!self.uid.is_empty()).then(
            || json!({"apiVersion": version, "kind": kind, "name": self.name(), "uid": self.uid}),
        )
    }
}

/// `depth` is the number of maps and lists around `value`.
fn is_too_deep(value: &Value, depth: usize) -> bool {
    match value {
        Value::Array(_) | Value::Object(_) if depth >= MAX_DEPTH => true,
        Value::Array(all) => all.iter().any(|it| is_too_deep(it, depth + 1)),
        Value::Object(all) => all.values().any(|it| is_too_deep(it, depth + 1)),
        _ => value == UNREADABLE,
    }
}

/// The merged values of all Sites that enable a singleton; `None` if none does.
pub fn singleton_values(
    component: &str,
    scope: Scope,
    sites: &[Site],
) -> Result<Option<Settings>, PlanError> {
    let mut merged = None::<Settings>;
    for (index, site) in sites.iter().enumerate() {
        let Some(values) = site.values(component, scope) else { continue };
        let merged = merged.get_or_insert_default();
        if let Some(path) = disagreement(merged, &values) {
            let differs = |other: &&Site| {
                other.values(component, scope).and_then(|it| disagreement(&it, &values)).as_ref()
                    == Some(&path)
            };
            let other = sites[..index].iter().find(differs).map(Site::name).unwrap_or_default();
            let message =
                format!("Sites `{other}` and `{}` disagree on `values.{path}`", site.name());
            let help = "a singleton has one set of values: give them in one Site, or in the Module";
            return Err(PlanError::new(
                PlanErrorKind::Conflict,
                Diagnostic::new(message).with_help(help),
            ));
        }
        plimsoll_runtime::settings::stack(merged, &values);
    }
    Ok(merged)
}

fn disagreement(one: &Settings, other: &Settings) -> Option<String> {
    other.iter().find_map(|(key, value)| match (one.get(key)?, value) {
        (Value::Object(one), Value::Object(other)) => {
            disagreement(one, other).map(|path| format!("{key}.{path}"))
        }
        (one, other) => (one != other).then(|| key.clone()),
    })
}

/// Fills in the defaults of `object` as the API server would, if `definition` is its CRD.
pub(super) fn fill_defaults(object: &mut Value, definition: &Value) {
    let spec = &definition["spec"];
    for version in items(&spec["versions"]) {
        let api_version = format!("{}/{}", text(&spec["group"]), text(&version["name"]));
        if object["apiVersion"] == api_version && object["kind"] == spec["names"]["kind"] {
            let (schema, mut stored) =
                (Schema::Custom(&version["schema"]["openAPIV3Schema"]), object.clone());
            match schema.apply(&mut stored) {
                Ok(unknown) if unknown.is_empty() => *object = stored,
                // kubectl refuses unknown fields rather than dropping them, so only add defaults.
                _ => _ = schema.reapply(object),
            }
        }
    }
}
