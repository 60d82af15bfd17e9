//! `plimsoll render`.

mod diff;
mod site;

use std::path::{Path, PathBuf};

use plimsoll_contract::{Diagnostic, render};
use plimsoll_engine::site::Destination;
use plimsoll_manifests::Cluster;
use plimsoll_operator::sites::parse_endpoint;
use plimsoll_runtime::{Fault, Kind, RenderError, settings::Settings};
use serde_json::{Value, json};

use crate::{
    commands::kube::KubeFlags,
    failure::{Result, Status},
    modules::{self, FactsFlags, Running, SettingsFlags},
    output::{self, Level},
};

/// Print the manifests of a render module
#[derive(clap::Args)]
pub(crate) struct Render {
    #[arg(short, long = "module", required = true, value_name = "MODULE", help = modules::HELP)]
    modules: Vec<String>,

    /// The namespace to render for [default: default, or with --site plimsoll-system]
    #[arg(short, long, value_parser = modules::namespace)]
    namespace: Option<String>,

    /// Print what the operator applies for the Sites in this file
    #[arg(long, value_name = "FILE")]
    site: Option<PathBuf>,

    /// Show what that would change in the cluster, by server-side dry run; exit 1 if anything
    #[arg(long, requires = "site")]
    diff: bool,

    /// What templates see as cluster.apiServerEndpoint
    #[arg(long, value_name = "URL", value_parser = parse_endpoint)]
    api_server_endpoint: Option<String>,

    /// How to print the objects
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    facts: FactsFlags,

    #[command(flatten)]
    settings: SettingsFlags,

    #[command(flatten)]
    kube: KubeFlags,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// One document for each object
    #[default]
    Yaml,
    /// A v1 List
    Json,
}

impl Render {
    pub(crate) fn run(self) -> Result {
        let paths = self.site.iter().chain(&self.facts.facts).chain(&self.settings.values);
        modules::check_stdin_once(
            paths.map(PathBuf::as_path).chain(self.modules.iter().map(Path::new)),
        )?;
        let runtime = modules::runtime()?;
        let modules =
            modules::load_all(&runtime, &self.modules, Kind::Render, &self.settings.read()?)?;
        let cluster = self.facts.cluster(&modules, Vec::new())?;
        let home = if self.site.is_some() { "plimsoll-system" } else { "default" };
        let place = Destination {
            namespace: self.namespace.unwrap_or_else(|| home.into()),
            cluster: render::Cluster { api_server_endpoint: self.api_server_endpoint },
        };

        // Nothing is printed until everything has rendered: half a component could be applied.
        let objects = match &self.site {
            None => render_alone(&modules, &place, &cluster)?,
            Some(path) => {
                let job = site::Job::read(path, &modules, &cluster, place)?;
                if self.diff {
                    return diff::run(job, &self.kube, self.output);
                }
                job.objects()?
            }
        };
        FactsFlags::note_unsupplied(&cluster);
        match self.output {
            Format::Yaml => output::results(|out| out.write_all(to_yaml(&objects).as_bytes()))?,
            Format::Json => {
                output::json(&json!({"apiVersion": "v1", "kind": "List", "items": objects}))?
            }
        }
        Ok(Status::Clean)
    }
}

/// What the templates yield, with nothing added.
pub(super) fn render_alone(
    modules: &[Running],
    place: &Destination,
    facts: &Cluster,
) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    for Running { named, loaded } in modules {
        let rendered =
            loaded.render(&place.namespace, &place.cluster, None, &Settings::new(), facts);
        let mut answer = rendered.map_err(|error| named.explain(diagnostics(error)))?;
        named.warn(&answer.warnings);
        if answer.objects.is_empty() {
            let message = format!("module `{}` rendered no object", named.name);
            output::note(Level::Warning, Diagnostic::new(message));
        }
        objects.append(&mut answer.objects);
    }
    Ok(objects)
}

pub(crate) fn to_yaml(objects: &[Value]) -> String {
    objects.iter().flat_map(|object| ["---\n".into(), plimsoll_yaml::to_string(object)]).collect()
}

pub(crate) fn diagnostics(error: RenderError) -> Vec<Diagnostic> {
    match error {
        RenderError::Values(diagnostics) | RenderError::Fault(Fault::Error(diagnostics))
            if !diagnostics.is_empty() =>
        {
            diagnostics
        }
        error => vec![Diagnostic::new(error.to_string())],
    }
}
