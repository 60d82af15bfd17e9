//! The leader's work: one view of the Sites and Modules, and a task for each component.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex},
    time::Duration,
};

use kube::{Api, api::DynamicObject};
use plimsoll_engine::{
    json::is_terminating,
    site::{Destination, ObjectKey, Site},
};
use plimsoll_kube::{
    api::{self, Backoff, Mirror, RawObject, locked},
    discovery::Served,
    objects::Remote,
};
use plimsoll_runtime::{Kind, Mode};
use serde_json::json;
use tokio::{
    sync::watch,
    task::{AbortHandle, JoinSet},
};

use super::{
    Config, SiteKind,
    claims::Claims,
    component, endpoint,
    metrics::Meters,
    outcome::Stop,
    ownership::MANAGER,
    status::{self, Reports},
    watch::Watches,
    webhook,
};
use crate::shared::{
    context::Context,
    registry::{Progress, Slots, Version},
    tasks::propagate_panic,
};

/// Lets a burst of changes arrive together.
pub(super) const GATHER: Duration = Duration::from_millis(100);

/// A Module that is, or may turn out to be, a component.
#[derive(Clone)]
pub(super) enum Module {
    Loading,
    /// No version has loaded, and this is why.
    Broken(String),
    Active {
        version: Arc<Version>,
        paused: bool,
    },
}

impl PartialEq for Module {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Loading, Self::Loading) => true,
            (Self::Broken(one), Self::Broken(other)) => one == other,
            (Self::Active { version, paused }, Self::Active { version: other, paused: too }) => {
                Arc::ptr_eq(version, other) && paused == too
            }
            _ => false,
        }
    }
}

/// Everything that renders depend on, at one moment.
#[derive(Clone, Default, PartialEq)]
pub(super) struct World {
    /// Grows with every change.
    pub(super) epoch: u64,
    /// The oldest first; `None` until they and the endpoint are known.
    pub(super) sites: Option<Vec<Site>>,
    pub(super) modules: BTreeMap<String, Module>,
    /// Whether a component may be about to get a new version.
    loading: bool,
    pub(super) place: Destination,
}

/// What the tasks of one term of leadership have in common.
pub(super) struct Shared {
    pub(super) remote: Remote,
    pub(super) watches: Watches,
    pub(super) world: watch::Receiver<Arc<World>>,
    pub(super) claims: Mutex<HashMap<String, Claims>>,
    pub(super) reports: Reports,
    pub(super) meters: Meters,
    pub(super) kind: SiteKind,
    /// Known by the time that there are Sites.
    pub(super) served: watch::Sender<Option<Served>>,
}

impl Shared {
    /// Whether a set of `component` keeps `key`; `None` until it has rendered for `world`.
    pub(super) fn holds(
        &self,
        world: &World,
        component: &str,
        id: &str,
        key: &ObjectKey,
    ) -> Option<bool> {
        match world.modules.get(component) {
            None => Some(false),
            Some(Module::Loading) => None,
            Some(Module::Broken(_)) => Some(true),
            Some(Module::Active { .. }) => {
                let all = locked(&self.claims);
                all.get(component).filter(|it| it.epoch >= world.epoch).map(|it| it.holds(id, key))
            }
        }
    }

    /// Whether any set renders `key`; `None` unless `world` is the latest, and all have rendered for it.
    pub(super) fn is_wanted(&self, world: &World, key: &ObjectKey) -> Option<bool> {
        if world.loading || self.world.borrow().epoch != world.epoch {
            return None;
        }
        let (all, mut wanted) = (locked(&self.claims), false);
        for (name, _) in world.modules.iter().filter(|(_, it)| matches!(it, Module::Active { .. }))
        {
            wanted |=
                all.get(name).filter(|it| it.epoch == world.epoch)?.wanting(key).next().is_some();
        }
        Some(wanted)
    }

    /// Checks with the API server that `site` is still as it was rendered.
    pub(super) async fn confirm(&self, site: &Site) -> Result<(), Stop> {
        let served = self.served.borrow().clone().ok_or(Stop::Raced)?;
        let key = self.kind.key(site.name());
        let live = self.remote.at(&served, &key).get().await;
        let live = live.map_err(|error| Stop::trying(format_args!("read {key}"), &error))?;
        let is_same = |live| !is_terminating(&live) && Site::new(&live) == *site;
        if live.is_some_and(is_same) { Ok(()) } else { Err(Stop::Raced) }
    }
}

pub(super) async fn lead(context: Context, config: Config, meters: Meters) {
    let (world, receiver) = watch::channel(Arc::default());
    let shared = Arc::new(Shared {
        remote: Remote::new(context.client.clone(), MANAGER),
        watches: Watches::new(context.client.clone()),
        world: receiver,
        claims: Mutex::default(),
        reports: Reports::default(),
        meters,
        kind: config.site_kind.clone(),
        served: watch::Sender::new(None),
    });
    let namespace = config.namespace.clone().unwrap_or_else(|| context.namespace.clone());
    let (sites, endpoint) = (watch::Sender::new(None), watch::Sender::new(None));
    // All of it ends with the lease, since dropping this drops them.
    tokio::join!(
        survey(&context, &shared, &world, namespace, sites.subscribe(), endpoint.subscribe()),
        follow_sites(&shared, &sites),
        endpoint::follow(&shared, config.api_server_endpoint, &endpoint),
        status::write(&shared, &context, sites.subscribe()),
        webhook::register(&shared, &context),
        super::preview::run(&shared, &context),
    );
}

/// A platform's own kind is served only once a component has brought its CRD.
async fn follow_sites(shared: &Shared, sites: &watch::Sender<Option<api::Objects<DynamicObject>>>) {
    let (kind, mut backoff) = (&shared.kind, Backoff::default());
    let mut attempts = 0_u32;
    let served = loop {
        match shared.remote.discovery.find(&kind.api_version(), &kind.kind).await {
            Ok(Some(served)) if !served.namespaced => break served,
            found if attempts == 40 => {
                let error = found.map_or_else(
                    |error| error.to_string(),
                    |_| "no cluster-scoped kind has that name".into(),
                );
                tracing::warn!(%kind, error, "cannot watch Sites");
            }
            _ => {}
        }
        attempts = attempts.saturating_add(1);
        tokio::time::sleep(if attempts < 40 { 5 * GATHER } else { backoff.next_delay() }).await;
    };
    let api = Api::all_with(shared.remote.discovery.client.clone(), &served.resource);
    shared.served.send_replace(Some(served));
    let mut mirror = api::mirror(api, RawObject::detailed_outline);
    loop {
        sites.send_replace(mirror.borrow_and_update().clone());
        api::changed(&mut mirror).await;
        tokio::time::sleep(GATHER).await;
    }
}

async fn survey(
    context: &Context,
    shared: &Arc<Shared>,
    world: &watch::Sender<Arc<World>>,
    namespace: String,
    mut objects: Mirror<DynamicObject>,
    mut endpoint: watch::Receiver<Option<Option<String>>>,
) {
    let mut registry = context.registry.clone();
    let (mut tasks, mut running) = (JoinSet::new(), HashMap::<String, AbortHandle>::new());
    let mut views = Views::default();
    loop {
        if let Some(slots) = registry.snapshot() {
            let known = endpoint.borrow_and_update().clone();
            let sites = objects.borrow_and_update().as_ref().map(|all| views.of(&shared.kind, all));
            let mut place = Destination { namespace: namespace.clone(), ..Destination::default() };
            place.cluster.api_server_endpoint = known.clone().flatten();
            let (modules, loading) = modules(&slots);
            let sites = sites.filter(|_| known.is_some());
            let mut next = World { epoch: world.borrow().epoch, sites, modules, loading, place };

            let is_active =
                |name: &str| matches!(next.modules.get(name), Some(Module::Active { .. }));
            for (name, task) in running.extract_if(|name, _| !is_active(name)) {
                task.abort();
                shared.reports.forget(&name);
                shared.meters.forget(&name);
                locked(&shared.claims).remove(&name);
            }
            for name in next.modules.keys().filter(|name| is_active(name)) {
                let start = || tasks.spawn(component::run(shared.clone(), name.clone()));
                running.entry(name.clone()).or_insert_with(start);
            }
            if next.epoch == 0 || **world.borrow() != next {
                next.epoch += 1;
                world.send_replace(Arc::new(next));
            }
        }
        tokio::select! {
            () = registry.changed() => {}
            () = api::changed(&mut objects), if world.borrow().epoch > 0 => {}
            () = api::changed(&mut endpoint) => {}
            Some(ended) = tasks.join_next() => propagate_panic(ended),
        }
    }
}

fn modules(slots: &Slots) -> (BTreeMap<String, Module>, bool) {
    let (mut modules, mut loading) = (BTreeMap::new(), false);
    for (name, slot) in slots {
        let module = match (&slot.active, &slot.progress) {
            (Some(version), _) | (None, Progress::Staged(version))
                if version.loaded.module().manifest().kind != Kind::Render =>
            {
                continue;
            }
            (Some(version), _) => {
                Module::Active { version: version.clone(), paused: slot.mode() == Mode::Monitor }
            }
            (None, Progress::Failed(problem)) => Module::Broken(problem.message.clone()),
            (None, _) => Module::Loading,
        };
        loading |= matches!(slot.progress, Progress::Loading | Progress::Staged(_));
        modules.insert(name.clone(), module);
    }
    (modules, loading)
}

/// Sites as renders see them. One that has not changed stays the same value, which is quick to compare.
#[derive(Default)]
struct Views(HashMap<String, (Arc<DynamicObject>, Site)>);

impl Views {
    fn of(&mut self, kind: &SiteKind, objects: &api::Objects<DynamicObject>) -> Vec<Site> {
        let mut old = std::mem::take(&mut self.0);
        for (name, object) in
            objects.iter().filter(|(_, it)| it.metadata.deletion_timestamp.is_none())
        {
            let site = match old.remove(name) {
                Some((seen, site)) if Arc::ptr_eq(&seen, object) => site,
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
