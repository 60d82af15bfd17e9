//! Renders a converted spec as the operator will, to learn now what the module says about it.

use plimsoll_contract::{
    Diagnostic,
    node::{ExtraFile, File, Join, Options, Render, Request},
};
use plimsoll_engine::{
    Engine, LoadedModule,
    json::{items, items_mut, remove, text},
};
use plimsoll_runtime::{Description, Fault, Kind, NoFacts, settings::Settings};
use serde::Deserialize;
use serde_json::Value;

use super::{config::new_field, placeholders};
use crate::{Error, Result, output::Level};

type Findings = Vec<(Level, Diagnostic)>;

pub(super) struct Trial {
    module: LoadedModule,
}

impl Trial {
    pub(super) fn new(engine: &Engine, module: &str, settings: &Settings) -> Result<Self> {
        Ok(Self {
            module: engine.load_opened(engine.open_one(module, Some(Kind::Node))?, settings)?,
        })
    }

    /// The module's findings. Without a `version`, it tries the newest that the module knows.
    pub(super) fn run(&self, spec: &Value, version: Option<&str>) -> Result<Findings> {
        let mut spec = spec.clone();
        let mut configuration = remove(&mut spec, "configuration");
        without_unknowns(&mut spec);
        let mut found = self.render(&spec, &configuration, version)?;
        // What is found only with the placeholders, or only without their fields, may not be true
        // once they are filled in.
        if placeholders::is_anywhere_in(&configuration) {
            prune(&mut configuration);
            let without = self.render(&spec, &configuration, version)?;
            found.retain(|(_, it)| without.iter().any(|(_, other)| other.message == it.message));
        }
        Ok(found)
    }

    fn render(
        &self,
        spec: &Value,
        configuration: &Value,
        version: Option<&str>,
    ) -> Result<Findings> {
        let newest = match self.module.loaded.description() {
            Description::Node(description) => description.newest_version.as_deref(),
            _ => None,
        };
        let kubernetes_version = version.or(newest).map(Into::into);
        let content = placeholders::reveal_json(configuration).into_bytes();
        let input = File { path: "configuration".into(), content };
        let strings = |field| items(&spec[field]).iter().map(|it| text(it).into()).collect();
        let render = Render {
            formats: vec![spec["format"].as_str().unwrap_or("cloud-init").into()],
            join: (spec["join"]["enabled"] != false).then(|| Join {
                api_server_endpoint: "192.0.2.1:6443".into(),
                token: "abcdef.0123456789abcdef".into(),
                ca_cert_hashes: vec![format!("sha256:{:064}", 0)],
            }),
            files: items(&spec["files"]).iter().flat_map(ExtraFile::deserialize).collect(),
            pre_commands: strings("preCommands"),
            post_commands: strings("postCommands"),
            ..Render::default()
        };
        let mut options = Options::default();
        options.setup = spec.as_object().cloned().unwrap_or_default();
        options
            .setup
            .retain(|key, _| new_field(key).is_some() && key != "files" && key != "format");
        let request = Request { kubernetes_version, render: Some(render), diff: None };
        let mut details =
            match self.module.loaded.configure_with(&request, &options, &[input], &NoFacts) {
                Ok(outcome) if !outcome.knows_options && !options.setup.is_empty() => {
                    let message =
                        "the module is from a release that cannot set up users, disks or clocks";
                    return Err(Error::with_help(message, "build it again with this release"));
                }
                Ok(outcome) => outcome.answer.details,
                Err(Fault::Error(problems)) => {
                    return Ok(problems.into_iter().map(|it| (Level::Error, it)).collect());
                }
                Err(fault) => return Err(Error::new(format!("the module {fault}"))),
            };
        details.changes.iter_mut().for_each(|change| change.position = None);
        let changes =
            details.changes.iter().map(|it| (Level::Note, Diagnostic::new(it.to_string())));
        let warnings = details.warnings.into_iter().map(|it| (Level::Warning, it));
        Ok(details
            .refusals
            .into_iter()
            .map(|it| (Level::Error, it))
            .chain(warnings)
            .chain(changes)
            .collect())
    }
}

/// Leaves out what only clusterctl or a Secret can fill in.
fn without_unknowns(spec: &mut Value) {
    for file in items_mut(spec.get_mut("files")) {
        if !file["contentFrom"].is_null() || placeholders::is_anywhere_in(&file["content"]) {
            // Any other encoding stays, for the module to refuse.
            let is_from_secret = !remove(file, "contentFrom").is_null();
            let encoding = text(&file["encoding"]);
            if matches!(encoding, "base64" | "gzip+base64") || is_from_secret && encoding == "gzip"
            {
                remove(file, "encoding");
            }
            remove(file, "content");
        }
    }
    for user in items_mut(spec.get_mut("users")) {
        remove(user, "passwdFrom");
    }
    prune(spec);
}

fn prune(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.retain(|item| !placeholders::is_anywhere_in(item));
            items.iter_mut().for_each(prune);
        }
        Value::Object(fields) => {
            fields.retain(|_, it| !it.is_null() && !it.as_str().is_some_and(placeholders::is_in));
            fields.values_mut().for_each(prune);
        }
        _ => {}
    }
}
