//! A chart with the Site and the values that it is rendered for.

use plimsoll_contract::{chart::Details, render::Answer};
use plimsoll_runtime::{ChartInputs, RecordingFacts, settings::Settings};

use crate::site::{Component, ComponentSpec, PlanError, SetName, Site};

/// What one release of a chart is planned from.
pub(in crate::site) struct ChartPlanner<'a> {
    pub(super) component: Component<'a>,
    pub(super) spec: &'a ComponentSpec,
    pub(super) site: Option<&'a Site>,
    pub(super) values: &'a Settings,
    pub(super) set: SetName,
    pub(super) name: String,
    pub(super) lookups: RecordingFacts<'a>,
}

impl<'a> ChartPlanner<'a> {
    pub(in crate::site) fn new(
        component: Component<'a>,
        spec: &'a ComponentSpec,
        site: Option<&'a Site>,
        values: &'a Settings,
    ) -> Self {
        let set = match site {
            Some(site) => SetName::Site(component.name.into(), site.name().into()),
            None => SetName::Common(component.name.into()),
        };
        let (name, lookups) =
            (spec.release_name(component.name, site), RecordingFacts::new(component.facts));
        Self { component, spec, site, values, set, name, lookups }
    }

    pub(super) fn render(&self, inputs: &ChartInputs) -> Result<(Answer, Details), PlanError> {
        let (Component { loaded, place, .. }, site) = (self.component, self.site.map(Site::view));
        let facts = inputs.over(&self.lookups);
        Ok(loaded.render_with_details(
            &place.namespace,
            &place.cluster,
            site,
            self.values,
            &facts,
        )?)
    }
}
