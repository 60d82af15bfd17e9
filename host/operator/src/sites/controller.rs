//! Runs on the leader: publishes snapshots of the Sites and Modules, and starts the components.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, OnceLock},
};

use kube::{Api, api::DynamicObject};
use plimsoll_engine::site::{Destination, Site};
use plimsoll_kube::{
    api::{self, Backoff, RawObject, locked},
    objects::Remote,
};
use plimsoll_runtime::{Kind, Mode};
use serde_json::json;
use tokio::{sync::watch, task::JoinSet};

use super::{
    Config, SiteKind, component, endpoint, holds,
    metrics::SiteMetrics,
    ownership::MANAGER,
    state::{DEBOUNCE, Module, Reports, SharedState, Snapshot},
    status,
    watch::Watches,
    webhook,
};
use crate::shared::{
    context::Context,
    registry::{LoadState, ModuleEntries, Version},
    tasks::propagate_panic,
};

pub(super) async fn run(context: Context, config: Config, metrics: SiteMetrics) {
    let shared = Arc::new(SharedState {
        remote: Remote::new(context.client.clone(), MANAGER),
        operator_namespace: context.namespace.clone(),
        watches: Watches::new(context.client.clone()),
        snapshot: watch::Sender::default(),
        sites: watch::Sender::default(),
        claims: Mutex::default(),
        reports: Reports::default(),
        progress: watch::Sender::default(),
        metrics,
        kind: config.site_kind.clone(),
        served: OnceLock::new(),
    });
    let namespace = config.namespace.clone().unwrap_or_else(|| context.namespace.clone());
    let endpoint = watch::Sender::new(None);
    // Losing the lease drops this future, which stops all of these.
    tokio::join!(
        publish_snapshots(&context, &shared, namespace, endpoint.subscribe()),
        watch_sites(&shared),
        endpoint::publish(&shared, config.api_server_endpoint, &endpoint),
        status::write(&shared, &context),
        webhook::register(&shared, &context),
        super::preview::run(&shared, &context),
        super::rollout::run(&shared, &context),
    );
}

/// Waits for the Site kind first: a custom one is not served until a component applies its CRD.
async fn watch_sites(shared: &SharedState) {
    let (kind, mut backoff) = (&shared.kind, Backoff::default());
    let mut attempts = 0_u32;
    let served = loop {
        match shared.remote.discovery.find(&kind.api_version(), &kind.kind).await {
            Ok(Some(served)) if !served.namespaced => break served,
            found if attempts == 40 => {
                let error = found.err().map(|error| error.message);
                let error = error.as_deref().unwrap_or("no cluster-scoped kind has that name");
                tracing::warn!(%kind, error, "cannot watch Sites");
            }
            _ => {}
        }
        attempts = attempts.saturating_add(1);
        tokio::time::sleep(if attempts < 40 { 5 * DEBOUNCE } else { backoff.next_delay() }).await;
    };
    let api = Api::all_with(shared.remote.discovery.client.clone(), &served.resource);
    shared.served.get_or_init(|| served);
    let mut mirror = api::mirror(api, RawObject::detailed_outline);
    loop {
        shared.sites.send_replace(mirror.borrow_and_update().clone());
        api::changed(&mut mirror).await;
        tokio::time::sleep(DEBOUNCE).await;
    }
}

async fn publish_snapshots(
    context: &Context,
    shared: &Arc<SharedState>,
    namespace: String,
    mut endpoint: watch::Receiver<Option<Option<String>>>,
) {
    let (mut registry, mut objects) = (context.registry.clone(), shared.sites.subscribe());
    let (mut tasks, mut running) = (JoinSet::new(), HashMap::new());
    let (snapshot, mut cache) = (&shared.snapshot, SiteCache::default());
    loop {
        if let Some(entries) = registry.snapshot() {
            let known = endpoint.borrow_and_update().clone();
            let sites =
                objects.borrow_and_update().as_ref().map(|all| cache.update(&shared.kind, all));
            let namespace = namespace.clone();
            let mut destination = Destination { namespace, ..Destination::default() };
            destination.cluster.api_server_endpoint = known.clone().flatten();
            let (modules, loading) = modules(&entries);
            let sites = sites.filter(|_| known.is_some());
            let all = || entries.iter().filter(|(name, _)| modules.contains_key(*name));
            let mut next = Snapshot {
                epoch: snapshot.borrow().epoch,
                dependencies: all()
                    .map(|(name, it)| (name.clone(), it.depends_on.clone()))
                    .collect(),
                latest: all().map(|(name, it)| (name.clone(), holds::latest(it))).collect(),
                sites,
                modules,
                loading,
                destination,
            };

            for name in next.components() {
                let start = || tasks.spawn(component::run(shared.clone(), name.clone()));
                running.entry(name.clone()).or_insert_with(start);
            }
            let is_active = |name: &String| next.components().any(|it| it == name);
            for (name, task) in running.extract_if(|name, _| !is_active(name)) {
                task.abort();
                locked(&shared.reports.all).values_mut().for_each(|it| drop(it.remove(&name)));
                shared.progress.send_modify(|all| all.forget(&name));
                shared.metrics.forget(&name);
                locked(&shared.claims).remove(&name);
            }
            if next.epoch == 0 || **snapshot.borrow() != next {
                next.epoch += 1;
                snapshot.send_replace(Arc::new(next));
            }
        }
        tokio::select! {
            () = registry.changed() => {}
            () = api::changed(&mut objects), if snapshot.borrow().epoch > 0 => {}
            () = api::changed(&mut endpoint) => {}
            Some(ended) = tasks.join_next() => propagate_panic(ended),
        }
    }
}

fn modules(entries: &ModuleEntries) -> (BTreeMap<String, Module>, bool) {
    let (mut modules, mut loading) = (BTreeMap::new(), false);
    for (name, entry) in entries {
        let is_render = |it: &Version| it.loaded.module().manifest().kind == Kind::Render;
        let module = match (&entry.active, &entry.state) {
            (Some(version), _) | (None, LoadState::Staged(version)) if !is_render(version) => {
                continue;
            }
            (Some(_), _) => match entry.site_versions() {
                Some(versions) => Module::Active(versions, entry.mode() == Mode::Monitor),
                None => Module::Loading,
            },
            (None, LoadState::Failed(problem)) => Module::Broken(problem.message.clone()),
            (None, _) => Module::Loading,
        };
        loading |= matches!(entry.state, LoadState::Loading | LoadState::Staged(_))
            || module == Module::Loading;
        modules.insert(name.clone(), module);
    }
    (modules, loading)
}

/// The Sites as renders see them. An unchanged Site keeps its value, which is quick to compare.
#[derive(Default)]
struct SiteCache(HashMap<String, (Arc<DynamicObject>, Site)>);

impl SiteCache {
    fn update(&mut self, kind: &SiteKind, objects: &api::Objects<DynamicObject>) -> Vec<Site> {
        let mut old = std::mem::take(&mut self.0);
        let existing = objects.iter().filter(|(_, it)| it.metadata.deletion_timestamp.is_none());
        for (name, object) in existing {
            let site = match old.remove(name) {
                Some((observed, site)) if Arc::ptr_eq(&observed, object) => site,
                known => {
                    let mut value = json!(**object);
                    (value["apiVersion"], value["kind"]) =
                        (kind.api_version().into(), kind.kind.as_str().into());
                    let site = Site::new(&value);
                    known.map(|(_, site)| site).filter(|known| *known == site).unwrap_or(site)
                }
            };
            self.0.insert(name.clone(), (object.clone(), site));
        }
        let mut all = Vec::from_iter(self.0.values());
        all.sort_by_key(|(object, _)| (&object.metadata.creation_timestamp, &object.metadata.name));
        all.into_iter().map(|(_, site)| site.clone()).collect()
    }
}
