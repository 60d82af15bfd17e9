//! `plimsoll krm`.

use std::path::Path;

use plimsoll_contract::Diagnostic;
use plimsoll_engine::site::Destination;
use plimsoll_manifests::{Manifests, Object, STDIN, read_file};
use plimsoll_runtime::Kind;
use serde_json::{Value, json};

use super::{
    check::{
        RequestFlags,
        finding::{Detail, Finding},
        report::entry::Severity,
    },
    render::render_alone,
};
use crate::{
    failure::{Failure, Result, Status},
    modules::{self, Running},
    output::{self, Level},
};

/// The annotations with which Kustomize and kpt keep track of items. No cluster sees them.
const BOOKKEEPING: [&str; 5] = [
    "config.kubernetes.io/index",
    "config.kubernetes.io/path",
    "config.k8s.io/id",
    "internal.config.kubernetes.io/",
    "kustomize.config.k8s.io/",
];

/// Run as a KRM function, for Kustomize or kpt
///
/// Reads a ResourceList whose functionConfig is a Module. An admission module judges the items and
/// leaves them as they are; a render module adds its objects to them.
#[derive(clap::Args)]
pub(crate) struct Krm {
    #[command(flatten)]
    request: RequestFlags,
}

impl Krm {
    pub(crate) fn run(self) -> Result {
        modules::check_stdin_once(self.request.paths().chain([Path::new(STDIN)]))?;
        let (name, bytes) = read_file(Path::new(STDIN))?;
        let document = plimsoll_yaml::read_one(&bytes).map_err(|error| error.diagnostic(&name))?;
        let list = document.map(|it| it.value).filter(|it| it["kind"] == "ResourceList");
        let mut list = list.ok_or_else(|| Failure::new("standard input is not a ResourceList"))?;
        let config = Object::new("functionConfig".into(), 0, &list["functionConfig"]).ok();
        let config = config.filter(|it| it.is("plimsoll.dev", "Module"));
        let config = config
            .ok_or_else(|| Failure::new("the ResourceList's `functionConfig` is not a Module"))?;
        let mut items = list["items"].as_array().cloned().unwrap_or_default();
        let loaded =
            modules::load_deployed(&modules::runtime()?, vec![config], &Default::default())?;
        let mut status = Status::Clean;
        match loaded.first().map(|it| it.loaded.module().manifest().kind) {
            Some(Kind::Admission) => (list["results"], status) = self.judge(&loaded, &items)?,
            Some(Kind::Render) => {
                let world = self.request.world(&Vec::from_iter(&loaded), &[])?;
                let place =
                    Destination { namespace: world.namespace.clone(), ..Destination::default() };
                items.extend(render_alone(&loaded, &place, &world.cluster)?);
            }
            _ => return Err(Failure::new("a KRM function runs an admission or a render module")),
        }
        list["items"] = items.into();
        output::results(|out| out.write_all(plimsoll_yaml::to_string(&list).as_bytes()))?;
        Ok(status)
    }

    fn judge(&self, loaded: &[Running], items: &[Value]) -> Result<(Value, Status)> {
        let is_local = |item: &&Value| {
            item["metadata"]["annotations"]["config.kubernetes.io/local-config"] == "true"
        };
        let objects = items
            .iter()
            .filter(|item| !is_local(item))
            .map(as_deployed)
            .collect::<Result<Vec<_>>>()?
            .concat();
        let modules = Vec::from_iter(loaded);
        let world = self.request.world(&modules, &objects)?;
        let (stage, mut results, mut status) = (world.stage(), Vec::new(), Status::Clean);
        for object in &objects {
            let finding = Finding::new(
                object.into(),
                &modules,
                stage.judge(&modules, object)?,
                Detail::Names,
            );
            status = status.max(finding.status());
            let mut reference =
                json!({"apiVersion": object.api_version, "kind": object.kind, "name": object.name});
            object.namespace.iter().for_each(|it| reference["namespace"] = it.as_str().into());
            for entry in finding.entries() {
                let severity = match entry.severity {
                    Severity::Error => "error",
                    Severity::Warning => "warning",
                    Severity::Note => "info",
                };
                // Kustomize shows this, and not the results.
                output::say(&format!("{} {}: {}", object.kind, object.name, entry.text));
                results.push(
                    json!({"message": entry.text, "severity": severity, "resourceRef": reference}),
                );
            }
        }
        stage.notes().into_iter().for_each(|note| output::note(Level::Note, Diagnostic::new(note)));
        Ok((results.into(), status))
    }
}

fn as_deployed(item: &Value) -> Result<Vec<Object>> {
    let mut item = item.clone();
    if let Some(annotations) =
        item.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut)
    {
        annotations.retain(|name, _| !BOOKKEEPING.iter().any(|it| name.starts_with(it)));
    }
    // Kustomize opens only a kind that ends in `List`, and kubectl whatever has `items`.
    if item.get("items").is_some() {
        return Ok(Manifests::parse("items", item.to_string().as_bytes()).into_objects()?);
    }
    Object::new("items".into(), 0, &item)
        .map(|object| vec![object])
        .map_err(|problem| Failure::new(format!("in `items`, {problem}")))
}
