//! Reconciles one set: applies its objects in order, checks their health, and prunes.

mod hooks;
mod in_use;
mod prune;
mod release;
mod unowned;

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use plimsoll_engine::{
    json::is_terminating,
    site::{DesiredObject, Hashes, ObjectKey, Objects, SetName, Site, payload_hash},
};
use plimsoll_kube::{api::locked, discovery::Served, health::Health, objects::Remote};
use plimsoll_runtime::settings::Settings;
use serde_json::Value;
use tokio::time::Instant;

use super::{
    change::{self, Action, Change, LiveInputs},
    inventory::{self, Inventory, Record},
    outcome::{Outcome, Reason, Result, Stop},
    ownership,
    prerequisites::{ca_bundle, first_unready, new_services},
    release::PlannedRelease,
    state::{Module, SharedState, Snapshot},
    watch::{Observed, digest},
};

/// Requeue delays for changes that no watch reports.
const SHORT_POLL: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_secs(10);
/// A resync is cheap: it makes no request if the cache shows no change.
const RESYNC: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct DesiredSet {
    pub(super) objects: Objects,
    pub(super) site: Option<Site>,
    /// The Site does not enable the component, so preserved objects are deleted too.
    pub(super) disabled: bool,
    /// A singleton's values, which the inventory stores.
    pub(super) values: Option<Settings>,
    /// A render that could add to `objects` has failed, so nothing may be pruned.
    pub(super) partial: bool,
    /// An older version that Sites still run has failed to render. Existing objects may be its own,
    /// so they are left unchanged.
    pub(super) only_create: bool,
    /// The data hashes of the shared ConfigMaps and Secrets.
    pub(super) hashes: Hashes,
    /// Why nothing may be written or pruned yet. It is the outcome only if there is a change to make.
    pub(super) hold: Option<Outcome>,
    /// For a chart, the revision that has these objects.
    pub(super) release: Option<PlannedRelease>,
}

impl DesiredSet {
    /// Whether deploying `other` after this one would neither change an object nor run a hook.
    pub(super) fn deploys_as(&self, other: &Self) -> bool {
        let [ours, theirs] =
            [self, other].map(|it| it.release.as_ref().map(|it| &it.get().record.run));
        self.objects == other.objects && ours == theirs
    }

    /// The objects that no other set may take over or delete.
    pub(super) fn claims(&self) -> impl Iterator<Item = &ObjectKey> {
        let hooks = self.release.iter().flat_map(|it| &it.get().hooks).map(|it| &it.desired);
        self.objects.iter().chain(hooks).map(|it| &it.key)
    }
}

/// The cached state of a set. Losing it only costs extra dry runs.
pub(super) struct Set {
    pub(super) name: SetName,
    pub(super) id: String,
    pub(super) inventory: Inventory,
    /// For each object, the hashes of a desired state and of a live state that matches it.
    synced: HashMap<ObjectKey, (u64, u64)>,
    /// When the set first had an object to prune.
    stale_since: Option<Instant>,
    /// The data hashes of the set's ConfigMaps and Secrets.
    pub(super) hashes: Hashes,
    /// Set if a chart's new revision has waited for a dependency: since when it need not any more.
    wait: Option<Option<Instant>>,
}

impl Set {
    pub(super) fn new(name: SetName) -> Self {
        let (id, inventory) = (name.id(), Inventory::new(name.clone()));
        let (synced, hashes) = Default::default();
        Self { name, id, inventory, synced, stale_since: None, hashes, wait: None }
    }

    async fn read_inventory(&mut self, shared: &SharedState) -> Result<()> {
        let cache = shared.watches.cache(&inventory::resource());
        self.inventory.refresh(&shared.remote, &cache).await
    }

    /// The values in the inventory, if one of the workloads or ConfigMaps that it lists exists.
    pub(super) async fn deployed_values(
        &mut self,
        shared: &SharedState,
    ) -> Result<Option<Settings>> {
        self.read_inventory(shared).await?;
        let Some(Record { members, values, .. }) = self.inventory.record() else { return Ok(None) };
        let counts = |key: &ObjectKey| key.is_workload() || key.kind == "ConfigMap";
        for (key, version) in members.iter().filter(|(key, _)| counts(key)) {
            let found = shared.remote.get_any(version, key).await;
            if found.map_err(Stop::failed("read", key))?.is_some_and(|it| !is_terminating(&it.1)) {
                return Ok(Some(values.clone().unwrap_or_default()));
            }
        }
        Ok(None)
    }

    /// Returns the outcome, and the requeue delay that applies if no watch reports a change.
    pub(super) async fn reconcile(
        &mut self,
        shared: &SharedState,
        snapshot: &Snapshot,
        target: &DesiredSet,
    ) -> Result<(Outcome, Duration)> {
        let mut reconciler = Reconciler {
            set: self,
            shared,
            snapshot,
            target,
            hashes: target.hashes.clone(),
            health: BTreeMap::new(),
            outcome: Reason::Reconciled.because(""),
            requeue: RESYNC,
            is_site_confirmed: false,
            all_applied: true,
            kept_crd: None,
        };
        reconciler.run().await?;
        reconciler.set.hashes = reconciler.hashes;
        Ok((reconciler.outcome, reconciler.requeue))
    }
}

struct Reconciler<'a> {
    set: &'a mut Set,
    shared: &'a SharedState,
    snapshot: &'a Snapshot,
    target: &'a DesiredSet,
    hashes: Hashes,
    health: BTreeMap<&'a ObjectKey, Health>,
    outcome: Outcome,
    requeue: Duration,
    is_site_confirmed: bool,
    all_applied: bool,
    /// Why a CRD was left unchanged.
    kept_crd: Option<String>,
}

/// An object that needs a write.
struct Pending<'a> {
    desired: &'a DesiredObject,
    served: Served,
    hash: u64,
    change: Change,
}

type NextWrite<'a> = Result<Option<Pending<'a>>>;

impl<'a> Reconciler<'a> {
    async fn run(&mut self) -> Result<()> {
        let target = self.target;
        let has_inventory = !matches!(self.set.name, SetName::Definitions(_));
        if has_inventory {
            self.set.read_inventory(self.shared).await?;
        }
        // The members of an earlier Site of this name are being collected, or were orphaned.
        let site_uid = target.site.as_ref().map(|site| site.uid.clone()).unwrap_or_default();
        let old = self.set.inventory.record().filter(|old| old.site_uid == site_uid);
        let mut members = old.map(|old| old.members.clone()).unwrap_or_default();
        let owned = target.objects.iter().filter(|it| !it.is_unowned());
        members.extend(owned.map(|it| (it.key.clone(), it.api_version.clone())));
        self.set.synced.retain(|key, _| members.contains_key(key));
        if members.is_empty() && target.objects.is_empty() && target.release.is_none() {
            return Ok(());
        }
        let mut record = Record { members, values: target.values.clone(), site_uid };
        let inventory = has_inventory.then_some(&record);

        let mut release = self.open_release().await?;
        // Hooks run in the chart's namespaces, and after its `crds/`.
        let precedes_hooks = |it: &DesiredObject| {
            it.key.is_namespace() || (it.key.is_definition() && it.options.preserve)
        };
        let (early, rest): (Vec<_>, Vec<_>) = (target.objects.iter().map(AsRef::as_ref))
            .partition(|it| release.is_some() && precedes_hooks(it));
        let is_ready = self.apply(&early, inventory).await?;
        if let Some(running) = release.as_mut().filter(|_| is_ready) {
            self.run_pre_hooks(running).await?;
        }
        // CRDs and namespaces come first: without them, even a dry run of the rest fails.
        let (first, rest) = rest.split_at(rest.partition_point(|it| it.key.stage() == 0));
        if is_ready && self.apply(first, inventory).await? {
            self.apply(rest, inventory).await?;
        }
        if let Some(why) = self.kept_crd.take() {
            self.report(Reason::DefinitionKept.because(why));
        }
        self.check_health();
        if !has_inventory || !self.all_applied || target.partial {
            return Ok(());
        }
        // A revision prunes once, as in Helm. An object that a chart renders only while `lookup`
        // does not find it would otherwise be deleted and created in turns.
        if release.as_ref().is_none_or(|it| !it.state.progress.is_pruned) {
            self.prune(&mut record).await?;
        }
        if let Some(running) = &mut release {
            let is_pruned =
                record.members.keys().all(|key| target.objects.iter().any(|it| it.key == *key));
            running.state.progress.is_pruned |= is_pruned && !target.disabled;
            let is_closed = (is_pruned || !target.disabled) && self.close_release(running).await?;
            // The inventory is what makes a disabled set come back to its post-delete hooks.
            if target.disabled && is_pruned && !is_closed {
                return Ok(());
            }
        }
        self.write_inventory(&record).await
    }

    /// Applies `batch`, after listing it in the `inventory`. Returns whether later objects may follow.
    async fn apply(
        &mut self,
        batch: &[&'a DesiredObject],
        inventory: Option<&Record>,
    ) -> Result<bool> {
        let mut pending = Vec::new();
        for desired in batch {
            if desired.is_unowned() {
                self.create_if_missing(desired).await?;
            } else {
                pending.extend(self.plan_change(desired).await?);
            }
            if !pending.is_empty() || !self.all_applied {
                self.check_released()?;
            }
        }
        if let Some(record) = inventory.filter(|_| !batch.is_empty()) {
            self.write_inventory(record).await?;
        }
        for change in pending {
            self.write(change).await?;
        }
        let is_blocked =
            self.health.iter().any(|(key, it)| key.stage() == 0 && *it != Health::Current);
        if is_blocked {
            // Report the unready object instead of a kept CRD, which blocks nothing.
            (self.all_applied, self.kept_crd) = (false, None);
        }
        Ok(!is_blocked)
    }

    /// Stops before a change that must wait for a dependency.
    fn check_released(&self) -> Result<()> {
        self.target.hold.clone().map_or(Ok(()), |hold| Err(hold.into()))
    }

    fn report(&mut self, outcome: Outcome) {
        self.outcome = self.outcome.clone().worst(outcome);
    }

    fn wait(&mut self, message: String, requeue: Duration) {
        self.report(Reason::Progressing.because(message));
        self.requeue = self.requeue.min(requeue);
    }

    /// Leaves `key` unapplied for now.
    fn defer(&mut self, key: &'a ObjectKey, what: &str, requeue: Duration) -> NextWrite<'a> {
        self.health.insert(key, Health::InProgress(format!("waits for {what}")));
        (self.all_applied, self.requeue) = (false, self.requeue.min(requeue));
        Ok(None)
    }

    fn observe(&mut self, key: &'a ObjectKey, observed: Observed) {
        self.hashes.extend(observed.data_hash.map(|hash| (key.clone(), hash)));
        self.health.insert(key, observed.health);
    }

    async fn plan_change(&mut self, desired: &'a DesiredObject) -> NextWrite<'a> {
        let (key, remote) = (&desired.key, &self.shared.remote);
        let served = served(remote, desired).await?;
        let cache = self.shared.watches.cache(&served.resource);
        if !cache.is_synced() || desired.options.ca_from.is_some() {
            self.requeue = self.requeue.min(POLL);
        }
        let config_hash = match desired.options.config_hash(&self.hashes) {
            Ok(hash) => hash,
            Err(source) => return self.defer(key, &source.to_string(), POLL),
        };
        let ca_base64 = match ca_bundle(remote, desired).await? {
            Ok(bundle) => bundle,
            Err(what) => return self.defer(key, &what, 2 * SHORT_POLL),
        };
        let inputs = LiveInputs { config_hash, ca_base64 };
        let hash = digest(&(&desired.json, &inputs));
        let synced = self.set.synced.get(key).copied();
        let is_synced = |observed: &Observed| synced == Some((hash, observed.fingerprint));
        if let Some(observed) = cache.get(key).filter(is_synced) {
            self.observe(key, observed);
            return Ok(None);
        }

        let handle = remote.at(&served, key);
        let mut live = None;
        if let Some(found) = handle.get().await.map_err(Stop::failed("read", key))? {
            let observed = Observed::of(&found);
            if is_synced(&observed) || self.target.only_create {
                self.observe(key, observed);
                return Ok(None);
            }
            if is_terminating(&found) {
                return self.defer(key, "its predecessor to be deleted", SHORT_POLL);
            }
            let is_claimed = |component: &str, id: &str| self.is_claimed(component, id, key);
            let owner = ownership::of(desired, &found, &self.set.id, is_claimed)?;
            live = Some((found, owner));
        }
        let services = match &live {
            Some((live, _)) => new_services(desired, live),
            None => desired.options.services.clone(),
        };
        // A webhook or APIService that moves to another Service waits for it, as a new one does.
        if live.is_none() || (key.is_registration() && !services.is_empty()) {
            let is_unready = |it: &&ObjectKey| self.health.get(*it) != Some(&Health::Current);
            if let Some(unready) = desired.options.wait_for.iter().find(is_unready) {
                return self.defer(key, &unready.to_string(), RESYNC);
            }
            if let Some(service) = first_unready(remote, &services).await? {
                return self.defer(key, &format!("an endpoint of {service}"), 2 * SHORT_POLL);
            }
        }
        let change = change::plan_change(&handle, desired, &inputs, live).await?;
        if let Some(live) = change.before.as_ref().filter(|_| key.is_definition()) {
            // Deferring a CRD would block the workload that serves its conversion webhook, so the
            // CRD is left unchanged instead, which blocks nothing.
            let wait = |service| {
                let why =
                    format!("{key} keeps its conversion webhook until {service} has an endpoint");
                (why, 2 * SHORT_POLL)
            };
            let kept = match &change.action {
                Action::Keep(why) => Some((why.clone(), POLL)),
                Action::Apply(..) => first_unready(remote, &services).await?.map(wait),
                _ => None,
            };
            if let Some((why, requeue)) = kept {
                self.observe(key, Observed::of(live));
                self.kept_crd.get_or_insert(why);
                self.requeue = self.requeue.min(requeue);
                return Ok(None);
            }
        }
        if matches!(change.action, Action::Nothing) {
            self.mark_synced(key, hash, &change.after);
            return Ok(None);
        }
        if key.is_config() {
            self.hashes.insert(key.clone(), payload_hash(&change.after));
        }
        Ok(Some(Pending { desired, served, hash, change }))
    }

    /// Whether the set `id` of `component` still claims `key`; `None` until that has rendered.
    fn is_claimed(&self, component: &str, id: &str, key: &ObjectKey) -> Option<bool> {
        match self.snapshot.modules.get(component) {
            None => Some(false),
            Some(Module::Loading) => None,
            Some(Module::Broken(_)) => Some(true),
            Some(Module::Active(..)) => {
                let all = locked(&self.shared.claims);
                let claims = all.get(component).filter(|it| it.epoch >= self.snapshot.epoch)?;
                let is_rendered = claims.rendered.get(key).into_iter().flatten().any(|it| it == id);
                Some(is_rendered || claims.frozen || claims.failed.contains(id))
            }
        }
    }

    fn mark_synced(&mut self, key: &'a ObjectKey, hash: u64, live: &Value) {
        let observed = Observed::of(live);
        self.set.synced.insert(key.clone(), (hash, observed.fingerprint));
        self.observe(key, observed);
    }

    /// Checks with the API server, once, that the Site is still the one that was rendered. The
    /// watch may lag, and a Site that was just replaced must not get the old one's objects.
    async fn confirm_site(&mut self) -> Result<()> {
        if let Some(site) = self.target.site.as_ref().filter(|_| !self.is_site_confirmed) {
            let SharedState { remote, served, kind, .. } = self.shared;
            let (served, key) = (served.get().ok_or(Stop::Raced)?, kind.key(site.name()));
            let live = remote.at(served, &key).get().await.map_err(Stop::failed("read", &key))?;
            live.filter(|it| !is_terminating(it) && Site::new(it) == *site).ok_or(Stop::Raced)?;
        }
        self.is_site_confirmed = true;
        Ok(())
    }

    async fn write_inventory(&mut self, record: &Record) -> Result<()> {
        if self.set.inventory.record() == Some(record) {
            return Ok(());
        }
        self.confirm_site().await?;
        self.set.inventory.write(&self.shared.remote, record, self.target.site.as_ref()).await
    }

    async fn write(&mut self, pending: Pending<'a>) -> Result<()> {
        self.confirm_site().await?;
        let key = &pending.desired.key;
        let handle = self.shared.remote.at(&pending.served, key);
        let Some(live) = pending.change.run(&handle, key).await? else {
            self.log("recreated", key);
            // Stop here, because later objects may depend on this one.
            return Reason::Progressing.stop(format!("{key} is being recreated"));
        };
        self.log("applied", key);
        self.mark_synced(key, pending.hash, &live);
        Ok(())
    }

    fn log(&self, action: &'static str, key: &ObjectKey) {
        let component = self.set.name.component();
        let site = self.target.site.as_ref().map(Site::name);
        tracing::info!(component, site, object = key.path(), action, "changed an object");
        self.shared.metrics.changes.with([component, action]).inc();
    }

    fn check_health(&mut self) {
        for key in self.target.objects.iter().map(|it| &it.key) {
            let (reason, state) = match self.health.get(key) {
                None | Some(Health::Current) => continue,
                Some(Health::InProgress(state)) => (Reason::Progressing, state.as_str()),
                Some(Health::Terminating) => (Reason::Progressing, "is being deleted"),
                Some(Health::Failed(state)) => (Reason::RolloutFailed, state.as_str()),
            };
            self.report(reason.because(format!("{key} {state}")));
        }
    }
}

/// How the API server serves the kind of `desired`.
pub(super) async fn served(remote: &Remote, desired: &DesiredObject) -> Result<Served> {
    let (key, version) = (&desired.key, &desired.api_version);
    let refuse = |why: String| Reason::ReconcileError.stop(format!("cannot apply {key}: {why}"));
    match remote.discovery.find(version, &key.kind).await.map_err(Stop::failed("read", key))? {
        None => refuse(format!("the API server does not serve its kind in `{version}`")),
        Some(served) if served.namespaced == key.namespace().is_some() => Ok(served),
        Some(served) if served.namespaced => refuse("its kind needs a `metadata.namespace`".into()),
        Some(_) => refuse("its kind takes no `metadata.namespace`".into()),
    }
}
