//! Caches each render of a component until one of its inputs changes.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures::{StreamExt, stream};
use plimsoll_contract::facts::Query;
use plimsoll_engine::site::{Component, Destination, Objects, PlacedComponent, Plan, Site};
use plimsoll_kube::facts::CallLimiter;
use plimsoll_runtime::{Facts, RecordingFacts, settings::Settings};
use tokio::time::Instant;

use super::{
    outcome::{Outcome, Reason},
    release::PlannedRelease,
    watch::digest,
};
use crate::shared::registry::Version;

/// The limit for one component. It is low because admission uses the same sandboxes.
const CONCURRENT_CALLS: usize = 2;
/// The limit that also counts renders that are waiting for a fact.
const CONCURRENCY: usize = 16;
/// How long a render is cached if it may have read facts, or if it hit a limit.
pub(super) const RENDER_TTL: Duration = Duration::from_secs(30);

pub(super) type Rendered = Result<(Arc<Plan>, Option<PlannedRelease>), Outcome>;
/// The Site, if the component has one, and the values.
pub(super) type Input = (Option<Site>, Settings);

struct Entry {
    input: Input,
    rendered: Rendered,
    at: Instant,
    /// The facts that a chart was rendered with, each with a hash of its reply.
    facts: Vec<(Query, u64)>,
}

pub(super) struct RenderCache {
    pub(super) version: Arc<Version>,
    pub(super) destination: Destination,
    pub(super) definitions: Result<Objects, Outcome>,
    operator_namespace: String,
    /// Keyed by the Site's name, which is empty for a singleton.
    entries: HashMap<String, Entry>,
    warned: HashSet<String>,
    limiter: CallLimiter,
}

fn site_name(input: &Input) -> &str {
    input.0.as_ref().map_or("", Site::name)
}

fn crashed() -> Outcome {
    Reason::RenderFault.because("the module could not be run: the host crashed")
}

fn place<'a>(
    version: &'a Version,
    facts: &'a dyn Facts,
    place: &'a Destination,
) -> PlacedComponent<'a> {
    Component { name: &version.name, loaded: &version.loaded, facts, place }
        .placed(&version.component)
}

impl Entry {
    fn release(&self) -> Option<&PlannedRelease> {
        self.rendered.as_ref().ok()?.1.as_ref()
    }

    /// Renders `input`, unless `old` is a chart's render whose facts still hold. Checking those
    /// costs far less than templates and keys do.
    fn new(
        input: Input,
        old: Option<Self>,
        version: &Version,
        destination: &Destination,
        operator_namespace: &str,
    ) -> Self {
        let holds = |(query, hash): &(Query, u64)| {
            version.facts.resolve(query).is_ok_and(|it| digest(&it) == *hash)
        };
        if let Some(old) = old.filter(|it| it.release().is_some() && it.facts.iter().all(holds)) {
            return Self { at: Instant::now(), ..old };
        }
        let recording = RecordingFacts::new(&*version.facts);
        let component = place(version, &recording, destination).in_cluster(operator_namespace);
        let planned = component.plan_release(input.0.as_ref(), &input.1).map_err(Outcome::from);
        let rendered =
            planned.map(|(plan, release)| (Arc::new(plan), release.map(PlannedRelease::new)));
        let replies =
            recording.into_replies().into_iter().filter(|_| version.loaded.module().is_chart());
        let facts = replies.map(|(query, reply)| (query, digest(&reply))).collect();
        Self { input, rendered, at: Instant::now(), facts }
    }
}

impl RenderCache {
    pub(super) async fn new(
        version: Arc<Version>,
        destination: Destination,
        operator_namespace: &str,
    ) -> Self {
        let (limiter, copies) =
            (CallLimiter::new(CONCURRENT_CALLS), (version.clone(), destination.clone()));
        let read = move || {
            place(&copies.0, &*copies.0.facts, &copies.1).definitions().map_err(Outcome::from)
        };
        let definitions = limiter.run(read).await.unwrap_or_else(|_| Err(crashed()));
        let ((entries, warned), operator_namespace) =
            (Default::default(), operator_namespace.into());
        Self { version, destination, definitions, operator_namespace, entries, warned, limiter }
    }

    /// Renders those `inputs` that are not cached, and evicts all other entries.
    pub(super) async fn update(&mut self, inputs: Vec<Input>) {
        let loaded = &self.version.loaded;
        let reads_facts = !loaded.description().facts().is_empty() || loaded.module().is_chart();
        let (mut old, mut missing) = (std::mem::take(&mut self.entries), Vec::new());
        for input in inputs {
            let applies = |it: &Entry| {
                it.input == input && !it.release().is_some_and(PlannedRelease::is_outdated)
            };
            let is_fresh = |it: &Entry| {
                let may_differ = reads_facts
                    || it.rendered.as_ref().is_err_and(|it| it.reason == Reason::RenderFault);
                !(may_differ && it.at.elapsed() >= RENDER_TTL)
            };
            match old.remove(site_name(&input)).filter(applies) {
                Some(entry) if is_fresh(&entry) => {
                    drop(self.entries.insert(site_name(&input).into(), entry))
                }
                entry => missing.push((input, entry)),
            }
        }
        let (version, limiter) = (&self.version, &self.limiter);
        let (destination, operator_namespace) = (&self.destination, &self.operator_namespace);
        let render = move |(input, old): (Input, Option<Entry>)| {
            let (copy, version) = (input.clone(), version.clone());
            let (destination, namespace) = (destination.clone(), operator_namespace.clone());
            let run = move || Entry::new(copy, old, &version, &destination, &namespace);
            let failed = |_| Entry {
                input,
                rendered: Err(crashed()),
                at: Instant::now(),
                facts: Vec::new(),
            };
            async move { limiter.run(run).await.unwrap_or_else(failed) }
        };
        let mut finished = stream::iter(missing).map(render).buffer_unordered(CONCURRENCY);
        while let Some(entry) = finished.next().await {
            // Warnings tend to repeat for each Site, so only a version's first few are logged.
            for warning in
                entry.rendered.iter().flat_map(|it| &it.0.warnings).map(ToString::to_string)
            {
                if self.warned.len() < 10 && self.warned.insert(warning.clone()) {
                    tracing::warn!(component = version.name, warning, "a render has a warning");
                }
            }
            self.entries.insert(site_name(&entry.input).into(), entry);
        }
    }

    pub(super) fn get(&self, site: Option<&Site>) -> Rendered {
        let entry = self.entries.get(site.map_or("", Site::name));
        entry.map_or_else(|| Err(Reason::RenderFault.because("")), |it| it.rendered.clone())
    }
}
