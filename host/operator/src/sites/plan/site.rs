//! A Site, as far as a render depends on it.

use std::sync::Arc;

use plimsoll_contract::Diagnostic;
use plimsoll_runtime::{Scope, settings::Settings};
use plimsoll_yaml::MAX_DEPTH;
use serde_json::{Value, json};

use super::Refusal;
use crate::{
    api::UNREADABLE,
    sites::{
        json::{items, items_mut, text},
        outcome::Reason,
    },
};

/// A Site without its status, so that writing one changes no render.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    view: Arc<Value>,
    /// Empty for one that is only a file.
    pub(crate) uid: String,
    pub(crate) generation: i64,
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

    /// Its name.
    pub fn name(&self) -> &str {
        text(&self.view["metadata"]["name"])
    }

    /// What templates see.
    pub fn view(&self) -> &Value {
        &self.view
    }

    /// Refuses a Site that no file could hold, or of which only an outline could be read.
    pub(crate) fn check_readable(&self) -> Result<(), Refusal> {
        let mut fields = self.view["spec"].as_object().into_iter().flatten();
        let Some((name, _)) = fields.find(|it| is_too_deep(it.1, 2)) else { return Ok(()) };
        let problem =
            Diagnostic::new(format!("`spec.{name}` nests deeper than {MAX_DEPTH} levels"));
        Err(Refusal::new(Reason::InvalidValues, problem))
    }

    /// The names under `spec.components`, and what it says of each.
    pub(crate) fn components(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.view["spec"]["components"].as_object().into_iter().flatten()
    }

    /// What it gives `component`, whether or not it wants it.
    pub fn overrides(&self, component: &str) -> Settings {
        let entry = self.view["spec"]["components"][component].as_object();
        let mut values = entry.cloned().unwrap_or_default();
        // A singleton goes on for the other Sites without a value that cannot be read.
        values.retain(|name, value| name != "enabled" && !is_too_deep(value, 4));
        values
    }

    pub(crate) fn wants(&self, component: &str, scope: Scope) -> bool {
        scope == Scope::AlwaysSingleton
            || self.view["spec"]["components"][component]["enabled"] == true
    }

    /// What it gives `component`, if it wants it.
    pub(crate) fn values(&self, component: &str, scope: Scope) -> Option<Settings> {
        self.wants(component, scope).then(|| self.overrides(component))
    }

    /// An owner reference. It does not block deletion, which would take rights on finalizers.
    pub(crate) fn reference(&self) -> Option<Value> {
        let (version, kind) = (&self.view["apiVersion"], &self.view["kind"]);
        (!self.uid.is_empty()).then(
            || json!({"apiVersion": version, "kind": kind, "name": self.name(), "uid": self.uid}),
        )
    }
}

/// For a `value` that is inside of `depth` maps and lists.
fn is_too_deep(value: &Value, depth: usize) -> bool {
    match value {
        Value::Array(_) | Value::Object(_) if depth >= MAX_DEPTH => true,
        Value::Array(all) => all.iter().any(|it| is_too_deep(it, depth + 1)),
        Value::Object(all) => all.values().any(|it| is_too_deep(it, depth + 1)),
        _ => value == UNREADABLE,
    }
}

/// The values of all Sites that want a singleton; `None` if none does.
pub(crate) fn singleton_values(
    component: &str,
    scope: Scope,
    sites: &[Site],
) -> Result<Option<Settings>, Refusal> {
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
            return Err(Refusal::new(Reason::Conflict, Diagnostic::new(message).with_help(help)));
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

/// Does to `object` what the API server does with the defaults of `definition`, if that is its own.
pub(super) fn fill_defaults(object: &mut Value, definition: &Value) {
    let spec = &definition["spec"];
    for version in items(&spec["versions"]) {
        let api_version = format!("{}/{}", text(&spec["group"]), text(&version["name"]));
        if object["apiVersion"] == api_version && object["kind"] == spec["names"]["kind"] {
            fill(object, &version["schema"]["openAPIV3Schema"]);
        }
    }
}

fn fill(value: &mut Value, schema: &Value) {
    let Some(fields) = value.as_object_mut() else {
        return items_mut(Some(value)).iter_mut().for_each(|item| fill(item, &schema["items"]));
    };
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        if fields.get(name).is_some_and(Value::is_null) && property["nullable"] != true {
            fields.remove(name);
        }
        if let Some(default) = property.get("default") {
            fields.entry(name).or_insert_with(|| default.clone());
        }
    }
    for (name, field) in fields {
        fill(field, schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]));
    }
}
