//! Rendering manifests, on their own or for Sites.

use std::path::Path;

use plimsoll_contract::Diagnostic;
use plimsoll_manifests::Manifests;
use plimsoll_runtime::{ChartInputs, Facts, Mode, settings::Settings};
use serde_json::Value;

use crate::{
    engine::{Engine, Level},
    error::{Error, Result},
    modules::LoadedModule,
    site::{self, Component, ComponentPlan, Destination, PlanError, Site},
};

impl Engine {
    /// The objects that the templates of the render `modules` yield, with nothing added.
    pub fn render(
        &self,
        modules: &[LoadedModule],
        Destination { namespace, cluster }: &Destination,
        facts: &dyn Facts,
    ) -> Result<Vec<Value>> {
        let (mut objects, charts) =
            (Vec::new(), self.charts.clone().unwrap_or_else(ChartInputs::random));
        let facts = &charts.over(facts);
        for LoadedModule { named, loaded } in modules {
            let answer = loaded.render(namespace, cluster, None, &Settings::new(), facts);
            let answer = answer.map_err(|it| named.explain(PlanError::from(it).diagnostics))?;
            self.warn(named, &answer.warnings);
            if answer.objects.is_empty() {
                let message = format!("module `{}` rendered no object", named.name);
                self.report(Level::Warning, Diagnostic::new(message));
            }
            objects.extend(answer.objects);
        }
        Ok(objects)
    }

    /// For each of the render `modules`, what the operator applies in a cluster that has `sites`.
    pub fn plan(
        &self,
        modules: &[LoadedModule],
        sites: &[Site],
        place: &Destination,
        facts: &dyn Facts,
    ) -> Result<Vec<ComponentPlan>> {
        self.plan_in(None, modules, sites, place, facts)
    }

    /// Like [`Self::plan`]. With a `cluster`, which is its facts and its operator's namespace, each
    /// chart is planned as the release that it has there.
    pub fn plan_in(
        &self,
        cluster: Option<(&dyn Facts, &str)>,
        modules: &[LoadedModule],
        sites: &[Site],
        place: &Destination,
        facts: &dyn Facts,
    ) -> Result<Vec<ComponentPlan>> {
        let charts = self.charts.clone().unwrap_or_else(ChartInputs::random);
        let facts = &charts.over(facts);
        let warn = |message| self.report(Level::Warning, Diagnostic::new(message));
        let modules = self.in_dependency_order(modules, sites)?;
        Error::collect(modules.into_iter().map(|LoadedModule { named, loaded }| {
            let name = &named.name;
            let placed = |facts| Component { name, loaded, facts, place }.placed(named.component());
            let plan = match cluster.filter(|_| loaded.module().is_chart()) {
                Some((facts, namespace)) => placed(facts).in_cluster(namespace).deploy(sites),
                None => placed(facts).deploy(sites),
            };
            let plan = plan.map_err(|error| named.explain(error.diagnostics))?;
            self.warn(named, &plan.warnings);
            if !plan.is_wanted() {
                warn(format!("no Site enables the component `{name}`"));
            } else if named.mode == Mode::Monitor {
                warn(format!("nothing is applied while `{name}` is in monitor mode"));
            }
            Ok(plan)
        }))
    }
}

/// Reads the Sites in `path`, with the defaults of their CRD if one of `modules` has it.
pub fn read_sites(path: &Path, modules: &[LoadedModule]) -> Result<Vec<Value>> {
    let objects = Manifests::read(&[path]).into_objects()?;
    let refuse = |what: String| {
        Err(Error::new(format!("`--site` needs Sites, but `{}` {what}", path.display())))
    };
    let Some(first) = objects.first() else { return refuse("has no object".into()) };
    let mut sites = Vec::new();
    for (index, object) in objects.iter().enumerate() {
        if !object.is(first.group(), &first.kind) {
            return refuse(format!("has both a {} and a {}", first.kind, object.kind));
        }
        if !site::is_dns_subdomain(&object.name) {
            return refuse(format!("has the name `{}`, which is not a DNS name", object.name));
        }
        if objects[..index].iter().any(|other| other.name == object.name) {
            return refuse(format!("has `{}` twice", object.name));
        }
        sites.push(site::with_defaults(object.value(), modules.iter().map(|it| &it.loaded)));
    }
    Ok(sites)
}
