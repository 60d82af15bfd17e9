//! A component's renders, each kept until something that it depends on changes.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures::{StreamExt, stream};
use plimsoll_contract::Diagnostic;
use plimsoll_engine::site::{Component, Destination, Objects, Plan, PlanError, Site};
use plimsoll_kube::facts::CallLimiter;
use plimsoll_runtime::settings::Settings;
use tokio::time::Instant;

use super::outcome::{Outcome, Reason};
use crate::shared::registry::Version;

/// Renders of one component at once. The sandboxes are shared with admission, which matters more.
const CONCURRENT_CALLS: usize = 2;
/// The same, with those that wait for a fact.
const CONCURRENCY: usize = 16;
/// How long a render stands that read facts, or ran into a limit.
pub(super) const RENDER_TTL: Duration = Duration::from_secs(30);

pub(super) type Rendered = Result<Arc<Plan>, Outcome>;
/// What differs between the renders of one version.
pub(super) type Input = (Option<Site>, Settings);

pub(super) struct RenderCache {
    pub(super) version: Arc<Version>,
    pub(super) place: Destination,
    pub(super) definitions: Result<Objects, Outcome>,
    /// By the Site's name, which is empty for a singleton.
    done: HashMap<String, (Input, Rendered, Instant)>,
    warned: HashSet<String>,
    limiter: CallLimiter,
}

fn name(input: &Input) -> &str {
    input.0.as_ref().map_or("", Site::name)
}

async fn call<T: Send + 'static>(
    version: Arc<Version>,
    place: Destination,
    limiter: CallLimiter,
    job: impl FnOnce(Component<'_>) -> Result<T, PlanError> + Send + 'static,
) -> Result<T, Outcome> {
    let run = move || {
        let Version { name, loaded, facts, .. } = &*version;
        job(Component { name, loaded, facts: &**facts, place: &place }).map_err(Outcome::from)
    };
    let crashed =
        |_| Err(Reason::RenderFault.because("the module could not be run: the host crashed"));
    limiter.run(run).await.unwrap_or_else(crashed)
}

impl RenderCache {
    pub(super) async fn new(version: Arc<Version>, place: Destination) -> Self {
        let limiter = CallLimiter::new(CONCURRENT_CALLS);
        let definitions =
            call(version.clone(), place.clone(), limiter.clone(), |it| it.definitions()).await;
        Self { version, place, definitions, done: HashMap::new(), warned: HashSet::new(), limiter }
    }

    /// Brings the renders up to `inputs`, and forgets all others.
    pub(super) async fn update(&mut self, inputs: Vec<Input>) {
        let reads_facts = !self.version.loaded.description().facts().is_empty();
        let (mut old, mut missing) = (std::mem::take(&mut self.done), Vec::new());
        for input in inputs {
            let stands = |(known, rendered, at): &(Input, Rendered, Instant)| {
                let may_differ = reads_facts
                    || rendered.as_ref().is_err_and(|it| it.reason == Reason::RenderFault);
                *known == input && !(may_differ && at.elapsed() >= RENDER_TTL)
            };
            match old.remove_entry(name(&input)).filter(|(_, entry)| stands(entry)) {
                Some((name, entry)) => drop(self.done.insert(name, entry)),
                None => missing.push(input),
            }
        }
        let (version, place, limiter) =
            (self.version.clone(), self.place.clone(), self.limiter.clone());
        let render = move |input: Input| {
            let (site, values) = input.clone();
            let call = call(version.clone(), place.clone(), limiter.clone(), move |it| {
                it.plan(site.as_ref(), &values)
            });
            async move { (input, call.await) }
        };
        let mut finished = stream::iter(missing).map(render).buffer_unordered(CONCURRENCY);
        while let Some((input, plan)) = finished.next().await {
            self.warn(plan.as_ref().map_or(&[], |plan| &plan.warnings));
            self.done.insert(name(&input).into(), (input, plan.map(Arc::new), Instant::now()));
        }
    }

    /// Warnings tend to repeat for each Site, so only a version's first few are logged.
    fn warn(&mut self, warnings: &[Diagnostic]) {
        for warning in warnings.iter().map(Diagnostic::to_string) {
            if self.warned.len() < 10 && self.warned.insert(warning.clone()) {
                tracing::warn!(component = self.version.name, warning, "a render has a warning");
            }
        }
    }

    pub(super) fn get(&self, site: Option<&Site>) -> Option<&Rendered> {
        self.done.get(site.map_or("", Site::name)).map(|(_, rendered, _)| rendered)
    }
}
