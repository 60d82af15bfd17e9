//! `render --site`.

use std::path::Path;

use plimsoll_contract::Diagnostic;
use plimsoll_engine::site::{Component, ComponentPlan, Destination, Site};
use plimsoll_manifests::{Cluster, Manifests};
use plimsoll_runtime::Mode;
use serde_json::Value;

use crate::{
    failure::{Failure, Result},
    modules::Running,
    output::{self, Level},
};

/// Components, and the Sites that the user gave.
pub(super) struct Job<'a> {
    modules: &'a [Running],
    facts: &'a Cluster,
    pub(super) place: Destination,
    pub(super) sites: Vec<Value>,
}

impl<'a> Job<'a> {
    pub(super) fn read(
        path: &Path,
        modules: &'a [Running],
        facts: &'a Cluster,
        place: Destination,
    ) -> Result<Self> {
        let objects = Manifests::read(&[path]).into_objects()?;
        let refuse = |what: String| {
            Err(Failure::new(format!("`--site` needs Sites, but `{}` {what}", path.display())))
        };
        let Some(first) = objects.first() else { return refuse("has no object".into()) };
        for (index, object) in objects.iter().enumerate() {
            if !object.is(first.group(), &first.kind) {
                return refuse(format!("has both a {} and a {}", first.kind, object.kind));
            }
            // The API server would refuse it. Every object's name has the form of a node's.
            if !plimsoll_operator::token::is_node_name(&object.name) {
                return refuse(format!("has the name `{}`, which is not a DNS name", object.name));
            }
            if objects[..index].iter().any(|other| other.name == object.name) {
                return refuse(format!("has `{}` twice", object.name));
            }
        }
        let mut job = Self { modules, facts, place, sites: Vec::new() };
        for mut site in objects.iter().map(|object| object.value()) {
            modules.iter().for_each(|module| job.component(module).fill_defaults(&mut site));
            job.sites.push(site);
        }
        Ok(job)
    }

    fn component<'b>(&'b self, Running { named, loaded }: &'b Running) -> Component<'b> {
        Component { name: &named.name, loaded, facts: self.facts, place: &self.place }
    }

    /// Plans each component for a cluster that has `sites`.
    pub(super) fn deploy(&self, sites: &[Site]) -> Result<Vec<ComponentPlan>> {
        let (mut deployments, mut failure) = (Vec::new(), Failure::default());
        let warn = |message: String| output::note(Level::Warning, Diagnostic::new(message));
        for module in self.modules {
            let named = &module.named;
            match self.component(module).deploy(sites) {
                Ok(deployment) => {
                    named.warn(&deployment.warnings);
                    if !deployment.is_wanted() {
                        warn(format!("no Site enables the component `{}`", named.name));
                    } else if named.mode == Mode::Monitor {
                        warn(format!(
                            "nothing is applied while `{}` is in monitor mode",
                            named.name
                        ));
                    }
                    deployments.push(deployment);
                }
                Err(refusal) => failure.0.append(&mut named.explain(refusal.diagnostics).0),
            }
        }
        if failure.0.is_empty() { Ok(deployments) } else { Err(failure) }
    }

    pub(super) fn objects(&self) -> Result<Vec<Value>> {
        let sites: Vec<_> = self.sites.iter().map(Site::new).collect();
        Ok(self.deploy(&sites)?.iter().flat_map(ComponentPlan::objects).collect())
    }
}
