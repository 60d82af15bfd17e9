//! Caches each render of a component until one of its inputs changes.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures::{StreamExt, stream};
use plimsoll_engine::site::{
    Component, Destination, Objects, PlacedComponent, Plan, PlanError, Site,
};
use plimsoll_kube::facts::CallLimiter;
use plimsoll_runtime::settings::Settings;
use tokio::time::Instant;

use super::outcome::{Outcome, Reason};
use crate::shared::registry::Version;

/// The limit for one component. It is low because admission uses the same sandboxes.
const CONCURRENT_CALLS: usize = 2;
/// The limit that also counts renders that are waiting for a fact.
const CONCURRENCY: usize = 16;
/// How long a render is cached if it may have read facts, or if it hit a limit.
pub(super) const RENDER_TTL: Duration = Duration::from_secs(30);

pub(super) type Rendered = Result<Arc<Plan>, Outcome>;
/// The Site, if the component has one, and the values.
pub(super) type Input = (Option<Site>, Settings);

pub(super) struct RenderCache {
    pub(super) version: Arc<Version>,
    pub(super) destination: Destination,
    pub(super) definitions: Result<Objects, Outcome>,
    /// Keyed by the Site's name, which is empty for a singleton.
    entries: HashMap<String, (Input, Rendered, Instant)>,
    warned: HashSet<String>,
    limiter: CallLimiter,
}

fn site_name(input: &Input) -> &str {
    input.0.as_ref().map_or("", Site::name)
}

async fn call<T: Send + 'static>(
    version: Arc<Version>,
    destination: Destination,
    limiter: &CallLimiter,
    job: impl FnOnce(PlacedComponent<'_>) -> Result<T, PlanError> + Send + 'static,
) -> Result<T, Outcome> {
    let run = move || {
        let Version { name, loaded, facts, component: spec, .. } = &*version;
        let component = Component { name, loaded, facts: &**facts, place: &destination };
        job(component.placed(spec)).map_err(Outcome::from)
    };
    let crashed =
        |_| Err(Reason::RenderFault.because("the module could not be run: the host crashed"));
    limiter.run(run).await.unwrap_or_else(crashed)
}

impl RenderCache {
    pub(super) async fn new(version: Arc<Version>, destination: Destination) -> Self {
        let limiter = CallLimiter::new(CONCURRENT_CALLS);
        let definitions =
            call(version.clone(), destination.clone(), &limiter, |it| it.definitions()).await;
        let (entries, warned) = Default::default();
        Self { version, destination, definitions, entries, warned, limiter }
    }

    /// Renders those `inputs` that are not cached, and evicts all other entries.
    pub(super) async fn update(&mut self, inputs: Vec<Input>) {
        let reads_facts = !self.version.loaded.description().facts().is_empty();
        let (mut old, mut missing) = (std::mem::take(&mut self.entries), Vec::new());
        for input in inputs {
            let is_fresh = |(known, rendered, at): &(Input, Rendered, Instant)| {
                let may_differ = reads_facts
                    || rendered.as_ref().is_err_and(|it| it.reason == Reason::RenderFault);
                *known == input && !(may_differ && at.elapsed() >= RENDER_TTL)
            };
            match old.remove_entry(site_name(&input)).filter(|(_, entry)| is_fresh(entry)) {
                Some((name, entry)) => drop(self.entries.insert(name, entry)),
                None => missing.push(input),
            }
        }
        let (version, destination, limiter) = (&self.version, &self.destination, &self.limiter);
        let render = move |input: Input| {
            let (site, values) = input.clone();
            let plan = move |it: PlacedComponent<'_>| it.plan(site.as_ref(), &values);
            async move { (input, call(version.clone(), destination.clone(), limiter, plan).await) }
        };
        let mut finished = stream::iter(missing).map(render).buffer_unordered(CONCURRENCY);
        while let Some((input, plan)) = finished.next().await {
            // Warnings tend to repeat for each Site, so only a version's first few are logged.
            for warning in plan.iter().flat_map(|plan| &plan.warnings).map(ToString::to_string) {
                if self.warned.len() < 10 && self.warned.insert(warning.clone()) {
                    tracing::warn!(component = version.name, warning, "a render has a warning");
                }
            }
            let name = site_name(&input).into();
            self.entries.insert(name, (input, plan.map(Arc::new), Instant::now()));
        }
    }

    pub(super) fn get(&self, site: Option<&Site>) -> Option<&Rendered> {
        self.entries.get(site.map_or("", Site::name)).map(|(_, rendered, _)| rendered)
    }
}
