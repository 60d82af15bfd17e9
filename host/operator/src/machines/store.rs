//! Looks up Machines in the main ConfigMap, and then in the labelled ones in order of name.
//!
//! A Machine that the watches have is served from them. An agent may wipe its host if its Machine
//! is absent, so that answer needs a live read that began after the request.

use std::{collections::BTreeMap, pin::pin, sync::Arc, time::Duration};

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, ResourceExt, api::ListParams, runtime::watcher};
use plimsoll_kube::api::{self, ApiError, OnError, RawObject, Update};
use tokio::{
    sync::{Mutex, watch},
    time::Instant,
};

use super::shard::{Lookup, Shard, Shards};

const LABELLED: &str = "plimsoll.dev/machines=true";
/// The shortest interval between live reads. Requests that arrive meanwhile share the next one.
const READ_INTERVAL: Duration = Duration::from_millis(100);
/// The timeout of a live read, including the wait for the previous one.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a labelled ConfigMap's removal is treated as an accident: an agent's poll interval.
const REMOVED_GRACE: Duration = Duration::from_secs(600);

/// What one watch has seen.
#[derive(Debug, Default)]
struct WatchState {
    shards: Shards,
    synced: bool,
    removed: BTreeMap<String, (Instant, Arc<Shard>)>,
}

impl WatchState {
    fn replace(&mut self, shards: Shards) {
        let (old, now) = (std::mem::replace(&mut self.shards, shards), Instant::now());
        self.removed.extend(old.into_iter().map(|(name, shard)| (name, (now, shard))));
        self.removed
            .retain(|name, (at, _)| !self.shards.contains_key(name) && now < *at + REMOVED_GRACE);
        self.synced = true;
    }

    /// The current ConfigMaps, and those removed within [`REMOVED_GRACE`].
    fn recent_shards(&self) -> impl Iterator<Item = &Arc<Shard>> {
        let removed = self.removed.values().filter(|(at, _)| at.elapsed() < REMOVED_GRACE);
        self.shards.values().chain(removed.map(|(_, shard)| shard))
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
    /// The latest snapshot, and when its read began.
    latest: Option<(Instant, Arc<Snapshot>)>,
}

impl Store {
    pub(super) fn new(api: Api<ConfigMap>, name: String) -> Self {
        let reads = Mutex::new(Reads { next: Instant::now(), latest: None });
        Self { api, name, named: Default::default(), labelled: Default::default(), reads }
    }

    pub(super) async fn run_watches(self: Arc<Self>) {
        let named = watcher::Config::default().fields(&format!("metadata.name={}", self.name));
        let labelled = watcher::Config::default().labels(LABELLED);
        tokio::join!(self.watch(named, &self.named), self.watch(labelled, &self.labelled));
    }

    /// Keeps `state` current. It is out of sync while the watch fails or a ConfigMap is unreadable.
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

    fn watch_states(&self) -> impl Iterator<Item = watch::Ref<'_, WatchState>> {
        [&self.named, &self.labelled].into_iter().map(watch::Sender::borrow)
    }

    /// Whether the watches last saw an entry for `machine`, however long ago.
    pub(super) fn has_seen(&self, machine: &str) -> bool {
        self.watch_states().any(|state| state.shards.values().any(|shard| shard.has(machine)))
    }

    /// Looks up `machine` in the watches that are in sync.
    pub(super) fn watched(&self, machine: &str) -> Option<Lookup> {
        let mut synced = self.watch_states().take_while(|state| state.synced);
        synced.find_map(|state| state.shards.values().find_map(|shard| shard.find(machine)))
    }

    /// Looks up `machine` in the result of a live read.
    pub(super) fn lookup_in(&self, snapshot: &Snapshot, machine: &str) -> Lookup {
        // The main ConfigMap takes precedence, so no other entry counts if it could not be read.
        let mut shards = snapshot.shards().filter(|_| snapshot.named.is_ok());
        let found = shards.find_map(|shard| shard.find(machine));
        found.unwrap_or_else(|| self.absent(snapshot, machine).unwrap_or_else(Lookup::Unknown))
    }

    /// Confirms that `machine` is absent, or returns why `snapshot` could be incomplete.
    fn absent(&self, snapshot: &Snapshot, machine: &str) -> Result<Lookup, String> {
        let (named, labelled) = (snapshot.named.as_ref()?, snapshot.labelled.as_ref()?);
        let named = named.as_ref().ok_or(format!("there is no ConfigMap `{}`", self.name))?;
        if let Some(shard) = snapshot.shards().find(|shard| shard.has_binary(machine)) {
            return Err(format!(
                "the entry is in the `binaryData` of `{}`, so it is probably not UTF-8",
                shard.name
            ));
        }
        let state = self.labelled.borrow();
        let holders = state.recent_shards().filter(|it| it.has(machine)).map(|it| &it.name);
        let mut needed = named.required.iter().chain(holders);
        match needed.find(|name| **name != self.name && !labelled.contains_key(*name)) {
            Some(name) => Err(format!("the ConfigMap `{name}` is missing or has lost its label")),
            None => Ok(Lookup::Absent),
        }
    }

    /// A live read that begins after this call.
    pub(super) async fn snapshot(&self) -> Arc<Snapshot> {
        let asked = Instant::now();
        let shared_read = async {
            let mut reads = self.reads.lock().await;
            if let Some((_, snapshot)) = reads.latest.as_ref().filter(|(began, _)| *began > asked) {
                return snapshot.clone();
            }
            tokio::time::sleep_until(reads.next).await;
            let began = Instant::now();
            // Set before reading, so that a cancelled request still counts against the rate limit.
            reads.next = began + READ_INTERVAL;
            let previous = reads.latest.as_ref().map(|(_, snapshot)| &**snapshot);
            let snapshot = Arc::new(self.read(previous).await);
            reads.latest = Some((began, snapshot.clone()));
            snapshot
        };
        let timed_out = || ApiError::timeout().message;
        let read = tokio::time::timeout(READ_TIMEOUT, shared_read).await;
        read.unwrap_or_else(|_| {
            Arc::new(Snapshot { named: Err(timed_out()), labelled: Err(timed_out()) })
        })
    }

    /// Reads every ConfigMap. It starts again if the main one changes meanwhile, so that a Machine
    /// that moves between ConfigMaps is seen in one of them.
    async fn read(&self, previous: Option<&Snapshot>) -> Snapshot {
        let mut known: Vec<Arc<Shard>> = Vec::new();
        self.watch_states().for_each(|state| known.extend(state.shards.values().cloned()));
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

    /// Lists the labelled ConfigMaps. Their data is fetched only if one of them has changed.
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

/// Parses a ConfigMap without `managedFields`, the only part that can nest too deeply. A failure is
/// an error, since skipping the ConfigMap would report its Machines as absent.
fn shard(object: &RawObject<ConfigMap>) -> Result<Arc<Shard>, ApiError> {
    Ok(Arc::new(object.outline().ok_or_else(ApiError::unreadable)?.into()))
}

fn find_cached(known: &[Arc<Shard>], found: &impl ResourceExt) -> Option<Arc<Shard>> {
    let (name, version) = (found.name_any(), found.resource_version());
    known.iter().find(|shard| shard.name == name && shard.version == version).cloned()
}

impl Snapshot {
    fn shards(&self) -> impl Iterator<Item = &Arc<Shard>> {
        self.named.iter().flatten().chain(self.labelled.iter().flat_map(Shards::values))
    }
}
