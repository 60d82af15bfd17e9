//! The render source of the operator's own manifests.

use std::{collections::BTreeMap, path::Path};

use anyhow::anyhow;
use plimsoll_runtime::{Module, Source};
use serde_json::{Value, json};

use super::DEFAULT_NAMESPACE;

/// Each file of `deploy/rbac/`, by its path without the extension.
static RBAC: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/rbac.rs"));
const TEMPLATE: &str = include_str!("../../../../deploy/operator/templates/operator.yaml");
const VALUES: &str = include_str!("../../../../deploy/operator/values.yaml");
const SCHEMA: &str = include_str!("../../../../deploy/operator/values.schema.json");

/// The roles that are installed only on request.
pub fn optional_roles() -> impl Iterator<Item = &'static str> {
    RBAC.iter().map(|(name, _)| *name).filter(|name| name.contains('/'))
}

/// The source's files, by path.
pub fn files() -> anyhow::Result<BTreeMap<String, String>> {
    let mut schema: Value = serde_json::from_str(SCHEMA)?;
    schema["properties"]["roles"]["items"] = json!({"enum": optional_roles().collect::<Vec<_>>()});
    let version = env!("CARGO_PKG_VERSION");
    let files = [
        ("module.yaml", format!("{{name: plimsoll, version: {version}, kind: render}}")),
        ("values.yaml", VALUES.into()),
        ("values.schema.json", format!("{schema:#}\n")),
        // Templates render in order of path, and the Pods need their rights when they start.
        ("templates/access.yaml", rbac_template()?),
        ("templates/operator.yaml", TEMPLATE.into()),
    ];
    Ok(files.into_iter().map(|(path, text)| (path.into(), text.replace("\r\n", "\n"))).collect())
}

/// The source, built into a module with the stock guest.
pub fn module() -> anyhow::Result<Module> {
    let files = files()?.into_iter().map(|(path, text)| (path, text.into_bytes()));
    Source::new(files)
        .and_then(|source| plimsoll_stock::build(&source, Path::new("")))
        .map_err(|error| anyhow!("cannot build the operator's manifests: {error}"))
}

/// `deploy/rbac/` as one template, which takes the namespace and the choice of roles.
fn rbac_template() -> anyhow::Result<String> {
    let mut template = String::new();
    for (name, text) in RBAC {
        let documents = plimsoll_yaml::read_all(text.as_bytes())
            .map_err(|error| anyhow!("{}", error.diagnostic(name)))?;
        // The namespace may hold more than the operator, so no installation owns it.
        let objects = documents.iter().filter(|document| document.value["kind"] != "Namespace");
        let text: String = objects
            .map(|document| format!("---\n{}", plimsoll_yaml::to_string(&document.value)))
            .collect();
        let text = text
            .replace(&format!("namespace: {DEFAULT_NAMESPACE}\n"), "namespace: {{ namespace }}\n");
        let condition = format!("\"{name}\" in values.roles | default([])");
        let optional = format!("{{% if {condition} %}}\n{text}{{% endif %}}\n");
        template += if name.contains('/') { &optional } else { &text };
    }
    Ok(template)
}
