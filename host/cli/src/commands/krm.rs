//! `plimsoll krm`.

use std::path::Path;

use plimsoll_engine::{Engine, LoadedModule, admission::Detail, site::Destination};
use plimsoll_manifests::{Manifests, Object, STDIN, read_file};
use plimsoll_runtime::Kind;
use serde_json::{Value, json};

use super::check::report::entry::entries;
use crate::{
    Error, Result, Status,
    flags::{self, request::RequestFlags},
    output::{self, Level},
};

/// The annotations with which Kustomize and kpt keep track of items. No cluster sees them.
const INTERNAL_ANNOTATIONS: [&str; 5] = [
    "config.kubernetes.io/index",
    "config.kubernetes.io/path",
    "config.k8s.io/id",
    "internal.config.kubernetes.io/",
    "kustomize.config.k8s.io/",
];

/// Run as a KRM function, for Kustomize or kpt
///
/// Reads a ResourceList whose functionConfig is a Module. An admission module checks the items and
/// leaves them as they are; a render module adds its objects to them.
#[derive(clap::Args)]
pub(crate) struct Krm {
    #[command(flatten)]
    request: RequestFlags,
}

impl Krm {
    pub(crate) fn run(self) -> Result {
        flags::check_stdin_once(&[&self.request.paths()], &[STDIN.into()])?;
        let (name, bytes) = read_file(Path::new(STDIN))?;
        let document = plimsoll_yaml::read_one(&bytes).map_err(|error| error.diagnostic(&name))?;
        let list = document.map(|it| it.value).filter(|it| it["kind"] == "ResourceList");
        let mut list = list.ok_or_else(|| Error::new("standard input is not a ResourceList"))?;
        let config = Object::new("functionConfig".into(), 0, &list["functionConfig"]).ok();
        let config = config.filter(|it| it.is("plimsoll.dev", "Module"));
        let config = config
            .ok_or_else(|| Error::new("the ResourceList's `functionConfig` is not a Module"))?;
        let mut items = list["items"].as_array().cloned().unwrap_or_default();
        let engine = crate::engine()?;
        let named = engine.open_manifest(&config)?;
        let loaded = engine
            .try_load(&named, &Default::default())
            .map_err(|it| named.explain(it.diagnostics))?;
        let (kind, modules) = (named.module.manifest().kind, [LoadedModule { named, loaded }]);
        let mut status = Status::Clean;
        match kind {
            Kind::Admission => (list["results"], status) = self.check(&engine, &modules, &items)?,
            Kind::Render => {
                let mut options = self.request.options()?;
                // Templates get no live facts, which could put a Secret into the output.
                options.live = None;
                let place = Destination::new(options.namespace.clone(), false, None);
                let inputs = engine.check_inputs(&modules, &[], options)?;
                items.extend(engine.render(&modules, &place, &inputs.facts())?);
            }
            _ => return Err(Error::new("a KRM function runs an admission or a render module")),
        }
        list["items"] = items.into();
        output::results(|out| out.write_all(plimsoll_yaml::to_string(&list).as_bytes()))?;
        Ok(status)
    }

    fn check(
        &self,
        engine: &Engine,
        modules: &[LoadedModule],
        items: &[Value],
    ) -> Result<(Value, Status)> {
        let is_local = |item: &&Value| {
            item["metadata"]["annotations"]["config.kubernetes.io/local-config"] == "true"
        };
        let objects = items
            .iter()
            .filter(|item| !is_local(item))
            .map(as_deployed)
            .collect::<Result<Vec<_>>>()?
            .concat();
        let report = engine.check(modules, &objects, self.request.options()?, Detail::Names)?;
        if !report.problems.is_empty() {
            return Err(report.problems.into());
        }
        let (mut results, mut status) = (Vec::new(), Status::Clean);
        for (object, finding) in objects.iter().zip(&report.findings) {
            status = status.max(finding.status());
            let mut reference =
                json!({"apiVersion": object.api_version, "kind": object.kind, "name": object.name});
            object.namespace.iter().for_each(|it| reference["namespace"] = it.as_str().into());
            for entry in entries(finding) {
                let severity = match entry.severity {
                    Level::Error => "error",
                    Level::Warning => "warning",
                    Level::Note => "info",
                };
                // Kustomize shows standard error, but not `results`.
                output::say(&format!("{} {}: {}", object.kind, object.name, entry.text));
                results.push(
                    json!({"message": entry.text, "severity": severity, "resourceRef": reference}),
                );
            }
        }
        output::notes(report.notes);
        Ok((results.into(), status))
    }
}

fn as_deployed(item: &Value) -> Result<Vec<Object>> {
    let mut item = item.clone();
    if let Some(annotations) =
        item.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut)
    {
        annotations.retain(|name, _| !INTERNAL_ANNOTATIONS.iter().any(|it| name.starts_with(it)));
    }
    // Kustomize expands only kinds that end in `List`, but kubectl expands anything with `items`.
    if item.get("items").is_some() {
        return Ok(Manifests::parse("items", item.to_string().as_bytes()).into_objects()?);
    }
    Object::new("items".into(), 0, &item)
        .map(|object| vec![object])
        .map_err(|problem| Error::new(format!("in `items`, {problem}")))
}
