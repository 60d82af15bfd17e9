//! Plans a component where its `Module`'s `spec.component` puts it.

use std::{collections::BTreeMap, sync::Arc};

use plimsoll_contract::Diagnostic;
use plimsoll_runtime::{Scope, settings::Settings};
use serde_json::json;

use super::{
    component::{Component, Destination},
    error::{PlanError, PlanErrorKind},
    key::ObjectKey,
    plan::{ComponentPlan, DesiredObject, Objects, Plan, SharedObjects},
    release::{ChartPlanner, Release},
    resource::{Site, singleton_values},
    spec::{ComponentSpec, SITE_PLACEHOLDER, is_namespace},
};

/// A component with the `spec.component` of its `Module`.
#[derive(Clone, Copy)]
pub struct PlacedComponent<'a> {
    component: Component<'a>,
    spec: &'a ComponentSpec,
    operator_namespace: Option<&'a str>,
}

impl<'a> Component<'a> {
    /// This component, with the namespace and the scope that `spec` gives it.
    pub fn placed(self, spec: &'a ComponentSpec) -> PlacedComponent<'a> {
        PlacedComponent { component: self, spec, operator_namespace: None }
    }
}

impl<'a> PlacedComponent<'a> {
    /// This component in the cluster that its facts come from, whose operator runs in `namespace`.
    /// A chart then gets the cluster's capabilities, and the seed and revision that are stored there.
    pub fn in_cluster(self, namespace: &'a str) -> Self {
        Self { operator_namespace: Some(namespace), ..self }
    }

    /// Whether the component is a singleton or runs once for each Site.
    pub fn scope(&self) -> Scope {
        self.spec.scope_of(self.component.loaded.module().manifest())
    }

    /// The CRDs in `crds/`.
    pub fn definitions(&self) -> Result<Objects, PlanError> {
        self.component.definitions()
    }

    /// Plans the component for a cluster whose Sites are `sites`.
    pub fn deploy(&self, sites: &[Site]) -> Result<ComponentPlan, PlanError> {
        let (name, definitions) = (self.component.name, self.definitions()?);
        let mut deployment =
            ComponentPlan { name: name.into(), definitions, ..ComponentPlan::default() };
        if self.scope() != Scope::PerSite {
            if let Some(values) = singleton_values(name, self.scope(), sites)? {
                let plan = self.plan(None, &values)?;
                (deployment.common, deployment.warnings) = (Some(plan.common), plan.warnings);
            }
            return Ok(deployment);
        }
        let (mut shared, mut owners) = (SharedObjects::default(), BTreeMap::new());
        for site in sites {
            let Some(values) = site.values(name, self.scope()) else {
                deployment.sites.push((site.clone(), Objects::new()));
                continue;
            };
            let plan = self.plan(Some(site), &values)?;
            shared.add(site, &plan)?;
            for DesiredObject { key, .. } in plan.own.iter().map(Arc::as_ref) {
                let other = owners.insert(key.clone(), site.name());
                if let Some(other) = other.filter(|it| *it != site.name()) {
                    let message =
                        format!("Sites `{other}` and `{}` both render {key}", site.name());
                    let help = "put the Site's name into its name, or mark it as shared";
                    let problem = Diagnostic::new(message).with_help(help);
                    return Err(PlanError::new(PlanErrorKind::Conflict, problem));
                }
            }
            deployment.sites.push((site.clone(), plan.own));
            deployment.warnings.extend(plan.warnings);
        }
        deployment.common = shared.finish();
        Ok(deployment)
    }

    /// Renders once: for `site`, or without one for a singleton. A chart's hooks come last.
    pub fn plan(&self, site: Option<&Site>, values: &Settings) -> Result<Plan, PlanError> {
        let (mut plan, release) = self.plan_release(site, values)?;
        let hooks = release.into_iter().flat_map(|it| it.hooks).map(|it| it.desired);
        if site.is_some() { &mut plan.own } else { &mut plan.common }.extend(hooks);
        Ok(plan)
    }

    /// Like [`Self::plan`], but a chart's hooks are in its release.
    pub fn plan_release(
        &self,
        site: Option<&Site>,
        values: &Settings,
    ) -> Result<(Plan, Option<Release>), PlanError> {
        let place = &self.destination(site)?;
        let component = Component { place, ..self.component };
        let (mut plan, release) = if component.loaded.module().is_chart() {
            let chart = ChartPlanner::new(component, self.spec, site, values);
            chart.plan(self.operator_namespace).map(|(plan, release)| (plan, Some(release)))?
        } else if let Some(field) = self.spec.chart_field() {
            let problem =
                Diagnostic::new(format!("`spec.component.{field}` is only for Helm charts"));
            return Err(PlanError::new(PlanErrorKind::InvalidValues, problem));
        } else {
            (component.plan(site, values)?, None)
        };
        if self.spec.create_namespace {
            self.add_namespace(component, &mut plan)?;
        }
        Ok((plan, release))
    }

    fn destination(&self, site: Option<&Site>) -> Result<Destination, PlanError> {
        let usual = self.component.place.clone();
        let Some(pattern) = &self.spec.namespace else { return Ok(usual) };
        let namespace =
            site.map_or_else(|| pattern.clone(), |it| pattern.replace(SITE_PLACEHOLDER, it.name()));
        if !is_namespace(&namespace) {
            let problem = Diagnostic::new(format!("`{namespace}` cannot be a namespace's name"))
                .with_help("such a name has at most 63 characters, and no dot");
            return Err(PlanError::new(PlanErrorKind::InvalidValues, problem));
        }
        Ok(Destination { namespace, ..usual })
    }

    /// Adds the component's namespace to `plan`, unless the module renders it.
    fn add_namespace(&self, component: Component<'_>, plan: &mut Plan) -> Result<(), PlanError> {
        let name = &component.place.namespace;
        let object = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        let key = ObjectKey::of(&object);
        if plan.common.iter().chain(&plan.own).any(|it| it.key == key) {
            return Ok(());
        }
        let desired = DesiredObject { is_unowned: true, ..DesiredObject::of(&object) };
        if let Some(problem) = component.missing_grant(&desired) {
            return Err(PlanError::new(PlanErrorKind::NotGranted, problem));
        }
        // Shared objects are applied first, so a namespace that holds one is created with them.
        let is_own = self.spec.namespace.as_ref().is_some_and(|it| it.contains(SITE_PLACEHOLDER))
            && plan.common.iter().all(|it| it.key.namespace != *name);
        if is_own { &mut plan.own } else { &mut plan.common }.insert(0, Arc::new(desired));
        Ok(())
    }
}
