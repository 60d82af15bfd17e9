//! Where Machines are: the named ConfigMap, and then the labelled ones by name.
//!
//! Watches answer for the Machines that they hold. That a Machine is absent, which can
//! make an agent wipe its host, is said only after a live read that began after the question.

use std::{collections::BTreeMap, pin::pin, sync::Arc, time::Duration};

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, ResourceExt, api::ListParams, runtime::watcher};
use plimsoll_kube::api::{self, ApiError, OnError, RawObject, Update};
use tokio::{
    sync::{Mutex, watch},
    time::Instant,
};

use super::shard::{Keys, Lookup, Shard, Shards};

const LABELLED: &str = "plimsoll.dev/machines=true";
/// Between live reads. The requests that arrive meanwhile share the next one.
const READ_INTERVAL: Duration = Duration::from_millis(100);
/// For a live read, with the wait for its turn.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a labelled ConfigMap that went away counts as an accident: one poll of an agent.
const LOST_SHARD_GRACE: Duration = Duration::from_secs(600);

/// What one watch has seen.
#[derive(Debug, Default)]
struct WatchState {
    shards: Shards,
    synced: bool,
    lost: BTreeMap<String, (Instant, Arc<Shard>)>,
}

impl WatchState {
    fn replace(&mut self, shards: Shards) {
        let (old, now) = (std::mem::replace(&mut self.shards, shards), Instant::now());
        self.lost.extend(old.into_iter().map(|(name, shard)| (name, (now, shard))));
        self.lost.retain(|name, (at, _)| {
            !self.shards.contains_key(name) && now < *at + LOST_SHARD_GRACE
        });
        self.synced = true;
    }

    /// Every ConfigMap that existed lately, as far as this watch knows.
    fn recent_shards(&self) -> impl Iterator<Item = &Arc<Shard>> {
        let lost = self.lost.values().filter(|(at, _)| at.elapsed() < LOST_SHARD_GRACE);
        self.shards.values().chain(lost.map(|(_, shard)| shard))
    }
}

/// The store as it was at one moment.
#[derive(Debug)]
pub(super) struct Snapshot {
    named: Result<Option<Arc<Shard>>, String>,
    labelled: Result<Shards, String>,
}

pub(super) struct Store {
    api: Api<ConfigMap>,
    name: String,
    named: watch::Sender<WatchState>,
    labelled: watch::Sender<WatchState>,
    reads: Mutex<Reads>,
}

struct Reads {
    next: Instant,
    /// With the time at which it began.
    latest: Option<(Instant, Arc<Snapshot>)>,
}

impl Store {
    pub(super) fn new(api: Api<ConfigMap>, name: String) -> Self {
        let reads = Mutex::new(Reads { next: Instant::now(), latest: None });
        Self { api, name, named: Default::default(), labelled: Default::default(), reads }
    }

    /// Keeps the watches going.
    pub(super) async fn follow(self: Arc<Self>) {
        let named = watcher::Config::default().fields(&format!("metadata.name={}", self.name));
        let labelled = watcher::Config::default().labels(LABELLED);
        tokio::join!(self.watch(named, &self.named), self.watch(labelled, &self.labelled));
    }

    /// Keeps `feed` current. It is out of sync while the watch fails or a ConfigMap is unreadable.
    async fn watch(&self, config: watcher::Config, state: &watch::Sender<WatchState>) {
        let read = |object: RawObject<ConfigMap>| Some((object.name_any(), shard(&object)));
        let mut updates = pin!(api::updates(&self.api, config, OnError::Relist, read));
        let mut all = BTreeMap::new();
        while let Some(update) = updates.next().await {
            let shards = match update {
                Update::Failed(error) => Err(error),
                update => {
                    update.apply(&mut all);
                    all.iter().map(|(name, shard)| Ok((name.clone(), shard.clone()?))).collect()
                }
            };
            match shards {
                Ok(shards) => state.send_modify(|state| state.replace(shards)),
                Err(error) => {
                    state.send_if_modified(|state| std::mem::take(&mut state.synced));
                    tracing::warn!(%error, "cannot watch the Machines");
                }
            }
        }
    }

    /// Resolves at the first change after this call.
    pub(super) fn changed(&self) -> impl Future<Output = ()> + use<> {
        let (mut named, mut labelled) = (self.named.subscribe(), self.labelled.subscribe());
        async move {
            tokio::select! {
                () = api::changed(&mut named) => {}
                () = api::changed(&mut labelled) => {}
            }
        }
    }

    /// Whether the watches last saw an entry for `machine`, however long ago.
    pub(super) fn has_seen(&self, machine: &str) -> bool {
        let keys = Keys::of(machine);
        [&self.named, &self.labelled]
            .iter()
            .any(|state| state.borrow().shards.values().any(|shard| shard.has(&keys)))
    }

    /// The answer of the watches, if they are in sync and have an entry.
    pub(super) fn watched(&self, machine: &str) -> Option<Lookup> {
        let keys = Keys::of(machine);
        let states = [&self.named, &self.labelled].into_iter().map(watch::Sender::borrow);
        states
            .take_while(|state| state.synced)
            .find_map(|state| state.shards.values().find_map(|shard| shard.find(&keys)))
    }

    /// The answer of a live read.
    pub(super) fn lookup_in(&self, snapshot: &Snapshot, machine: &str) -> Lookup {
        let keys = Keys::of(machine);
        let named = match &snapshot.named {
            Ok(named) => named.as_ref(),
            Err(cause) => return Lookup::Unknown(cause.clone()),
        };
        let all = || named.into_iter().chain(snapshot.labelled.iter().flat_map(Shards::values));
        if let Some(found) = all().find_map(|shard| shard.find(&keys)) {
            return found;
        }
        let labelled = match &snapshot.labelled {
            Ok(labelled) => labelled,
            Err(cause) => return Lookup::Unknown(cause.clone()),
        };
        let Some(named) = named else {
            return Lookup::Unknown(format!("there is no ConfigMap `{}`", self.name));
        };
        if let Some(shard) = all().find(|shard| shard.has_binary(&keys)) {
            return Lookup::Unknown(format!(
                "the entry is in the `binaryData` of `{}`, so it is probably not UTF-8",
                shard.name
            ));
        }
        let state = self.labelled.borrow();
        let holders =
            state.recent_shards().filter(|shard| shard.has(&keys)).map(|shard| &shard.name);
        let mut needed = named.required.iter().chain(holders);
        match needed.find(|name| **name != self.name && !labelled.contains_key(*name)) {
            Some(name) => {
                Lookup::Unknown(format!("the ConfigMap `{name}` is missing or has lost its label"))
            }
            None => Lookup::Absent,
        }
    }

    /// A live read that begins after this call.
    pub(super) async fn snapshot(&self) -> Arc<Snapshot> {
        let asked = Instant::now();
        let turn = async {
            let mut reads = self.reads.lock().await;
            if let Some((_, snapshot)) = reads.latest.as_ref().filter(|(began, _)| *began > asked) {
                return snapshot.clone();
            }
            tokio::time::sleep_until(reads.next).await;
            let began = Instant::now();
            // Set first, so that a caller who hangs up has still used the turn.
            reads.next = began + READ_INTERVAL;
            let previous = reads.latest.as_ref().map(|(_, snapshot)| &**snapshot);
            let snapshot = Arc::new(self.read(previous).await);
            reads.latest = Some((began, snapshot.clone()));
            snapshot
        };
        let late = |_| Arc::new(Snapshot::failed(ApiError::timeout().message));
        tokio::time::timeout(READ_TIMEOUT, turn).await.unwrap_or_else(late)
    }

    /// A Machine that moves between ConfigMaps must be seen in one of them. So what is
    /// read must still be current afterwards, or else it is read again.
    async fn read(&self, previous: Option<&Snapshot>) -> Snapshot {
        let mut known: Vec<Arc<Shard>> = Vec::new();
        for state in [&self.named, &self.labelled] {
            known.extend(state.borrow().shards.values().cloned());
        }
        known.extend(previous.into_iter().flat_map(Snapshot::shards).cloned());

        let mut named = self.read_named(&known).await;
        for _ in 0..3 {
            let Ok(before) = named else { break };
            known.extend(before.clone());
            let labelled = self.read_labelled(&known).await.map_err(|error| error.message);
            named = self.read_named(&known).await;
            let version = |shard: &Option<Arc<Shard>>| shard.as_ref().map(|it| it.version.clone());
            if named.as_ref().is_ok_and(|after| version(after) == version(&before)) {
                return Snapshot { named: Ok(before), labelled };
            }
        }
        let named = named.map_err(|error| error.message);
        Snapshot { named, labelled: Err("the ConfigMaps keep changing".into()) }
    }

    async fn read_named(&self, known: &[Arc<Shard>]) -> Result<Option<Arc<Shard>>, ApiError> {
        let Some(found) = api::call(api::raw_metadata(&self.api).get_opt(&self.name)).await? else {
            return Ok(None);
        };
        if let Some(shard) = find_cached(known, &found) {
            return Ok(Some(shard));
        }
        let object = api::call(api::raw(&self.api).get_opt(&self.name)).await?;
        object.as_ref().map(shard).transpose()
    }

    /// Fetches their data only if one has changed, and then all in one list.
    async fn read_labelled(&self, known: &[Arc<Shard>]) -> Result<Shards, ApiError> {
        let params = ListParams::default().labels(LABELLED);
        let listed = api::call(api::raw_metadata(&self.api).list(&params)).await?;
        let shards = match listed.iter().map(|found| find_cached(known, found)).collect() {
            Some(shards) => shards,
            None => {
                let objects = api::call(api::raw(&self.api).list(&params)).await?;
                objects.iter().map(shard).collect::<Result<Vec<_>, _>>()?
            }
        };
        Ok(shards.into_iter().map(|shard| (shard.name.clone(), shard)).collect())
    }
}

/// Only its `managedFields` can nest deeply, and an outline does without them. To pass over a
/// ConfigMap would say that its Machines are absent.
fn shard(object: &RawObject<ConfigMap>) -> Result<Arc<Shard>, ApiError> {
    Ok(Arc::new(object.outline().ok_or_else(ApiError::unreadable)?.into()))
}

fn find_cached(known: &[Arc<Shard>], found: &impl ResourceExt) -> Option<Arc<Shard>> {
    let (name, version) = (found.name_any(), found.resource_version());
    known.iter().find(|shard| shard.name == name && shard.version == version).cloned()
}

impl Snapshot {
    fn failed(cause: String) -> Self {
        Self { named: Err(cause.clone()), labelled: Err(cause) }
    }

    fn shards(&self) -> impl Iterator<Item = &Arc<Shard>> {
        self.named.iter().flatten().chain(self.labelled.iter().flat_map(Shards::values))
    }
}
