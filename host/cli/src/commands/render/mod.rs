//! `plimsoll render`.

mod diff;

use std::path::PathBuf;

use plimsoll_engine::{
    MODULE_FORMS, read_sites,
    site::{ComponentPlan, Destination, Site},
    text::to_yaml,
};
use plimsoll_operator::sites::parse_endpoint;
use plimsoll_runtime::{Facts, Kind};
use serde_json::json;

use crate::{
    Result, Status,
    commands::kube::KubeFlags,
    flags::{self, FactsFlags, SettingsFlags, chart::ChartFlags},
    output,
};

/// Print the manifests of a render module or a Helm chart
#[derive(clap::Args)]
pub(crate) struct Render {
    #[arg(short, long = "module", required = true, value_name = "MODULE", help = MODULE_FORMS)]
    modules: Vec<String>,

    /// The namespace to render for [default: default, or with --site plimsoll-system]
    #[arg(short, long, value_parser = flags::namespace)]
    namespace: Option<String>,

    /// Print what the operator applies for the Sites in this file
    #[arg(long, value_name = "FILE")]
    site: Option<PathBuf>,

    /// Show what that would change in the cluster, by server-side dry run; exit 1 if anything
    #[arg(long, requires = "site")]
    diff: bool,

    /// For --diff with a chart: the namespace in which the operator keeps its releases
    #[arg(long, requires = "diff", default_value = "plimsoll-system", value_name = "NAMESPACE")]
    #[arg(value_parser = flags::namespace)]
    operator_namespace: String,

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
    chart: ChartFlags,

    #[command(flatten)]
    kube: KubeFlags,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// One document for each object
    #[default]
    Yaml,
    /// A v1 List
    Json,
}

impl Render {
    pub(crate) fn run(self) -> Result {
        let files = [self.site.as_slice(), &self.facts.facts, &self.settings.values];
        flags::check_stdin_once(&files, &self.modules)?;
        let mut chart = self.chart.inputs();
        chart.release.integers = self.settings.integers();
        chart.release.has_cluster = !self.facts.facts.is_empty();
        let engine = self.settings.engine()?.charts(chart);
        let (settings, refusal) = self.settings.read_as_helm()?;
        let modules = engine.load(&self.modules, Kind::Render, &settings)?;
        if let Some(refusal) =
            refusal.filter(|_| !modules.iter().all(|it| it.named.module.is_chart()))
        {
            return Err(refusal);
        }
        let facts = self.facts.cluster(&modules)?;
        let place = Destination::new(self.namespace, self.site.is_some(), self.api_server_endpoint);

        // Nothing is printed until everything has rendered: half a component could be applied.
        let objects = match self.site.map(|path| read_sites(&path, &modules)).transpose()? {
            None => engine.render(&modules, &place, &facts)?,
            Some(sites) if self.diff => {
                let plan = |sites: &[Site], place: &Destination, live: &dyn Facts| {
                    engine.plan_in(
                        Some((live, &self.operator_namespace)),
                        &modules,
                        sites,
                        place,
                        &facts,
                    )
                };
                return diff::run(&sites, place, plan, &self.kube, self.output == Format::Json);
            }
            Some(sites) => {
                let sites: Vec<_> = sites.iter().map(Site::new).collect();
                engine
                    .plan(&modules, &sites, &place, &facts)?
                    .iter()
                    .flat_map(ComponentPlan::objects)
                    .collect()
            }
        };
        engine.report_assumed_facts(&facts);
        match self.output {
            Format::Yaml => output::results(|out| {
                objects.chunks(1).try_for_each(|one| out.write_all(to_yaml(one).as_bytes()))
            })?,
            Format::Json => {
                output::json(&json!({"apiVersion": "v1", "kind": "List", "items": objects}))?
            }
        }
        // The process ends next, and CRDs can have a million values to free.
        std::mem::forget(objects);
        Ok(Status::Clean)
    }
}
