//! The stock guest for Helm charts. It gives the objects of Helm 4.2's `helm template`.
//!
//! ```text
//! load:    files --chart--> charts, with their templates compiled
//! render:  charts --values--> enabled charts and their values --schema--> checked
//!                 --render--> text --manifests--> objects
//! ```
//!
//! What Helm takes from its surroundings is in `context`, and comes from facts.

mod chart;
mod context;
mod convert;
mod crypto;
mod draw;
mod encode;
mod explain;
mod functions;
mod manifests;
mod metadata;
mod objects;
mod render;
mod schema;
mod values;

use plimsoll_sdk::{
    Diagnostic, Facts, Source, Stop,
    contract::chart::Details,
    render::{Answer, Description, Renderer, Request},
};

use crate::{
    chart::{Chart, Compiled},
    context::Context,
};

/// A chart with its subcharts.
pub struct Helm(Chart);

impl Renderer for Helm {
    fn load(source: Source) -> Result<(Self, Description), Vec<Diagnostic>> {
        let chart = Chart::read("", source.iter().collect(), 0, &mut Compiled::default())
            .map_err(|problem| vec![problem])?;
        let warnings = chart.check()?;
        Ok((Self(chart), Description { warnings, ..Description::default() }))
    }

    fn render(&self, request: Request, facts: &Facts) -> Result<Answer, Stop> {
        self.render_with_details(request, facts).map(|(answer, _)| answer)
    }

    fn render_with_details(
        &self,
        request: Request,
        facts: &Facts,
    ) -> Result<(Answer, Details), Stop> {
        let json = self.render_json(request, facts)?;
        let read = || Ok((serde_json::from_str(&json)?, serde_json::from_str(&json)?));
        read().map_err(|error: serde_json::Error| Diagnostic::new(error.to_string()).into())
    }

    fn render_json(&self, request: Request, facts: &Facts) -> Result<String, Stop> {
        render::render(&self.0, &request, &Context::new(facts, &request.namespace)?)
    }
}

plimsoll_heap::install!();
plimsoll_sdk::export_render!(Helm);
