//! One pass over one set: apply in order, then prune, then judge.

mod in_use;
mod prune;

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use plimsoll_engine::{
    json::is_terminating,
    site::{DesiredObject, Hashes, ObjectKey, Objects, SetName, Site, payload_hash},
};
use plimsoll_kube::{discovery::Served, health::Health, objects::Remote};
use plimsoll_runtime::settings::Settings;
use serde_json::Value;
use tokio::time::Instant;

use super::{
    change::{self, Action, Change, LiveInputs},
    gates,
    inventory::{self, Inventory, Record},
    outcome::{Outcome, Reason, Stop},
    ownership::{self, Ownership},
    state::{SharedState, Snapshot},
    watch::{Observed, digest},
};

/// How soon to look again for what no watch reports.
const SHORT_POLL: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_secs(10);
/// A pass that finds nothing new makes no request, so this costs next to nothing.
const RESYNC: Duration = Duration::from_secs(60);

/// What a set is to be.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct DesiredSet {
    pub(super) objects: Objects,
    pub(super) site: Option<Site>,
    /// The Site does not want the component, so preserved objects go too.
    pub(super) disabled: bool,
    /// A singleton's, to be recorded.
    pub(super) values: Option<Settings>,
    /// Some render that could add to `objects` has failed.
    pub(super) partial: bool,
    /// The payloads of the shared objects.
    pub(super) hashes: Hashes,
}

/// A set, and what the operator remembers of it. Forgetting costs only dry runs.
pub(super) struct Set {
    name: SetName,
    pub(super) id: String,
    pub(super) inventory: Inventory,
    /// For each object, digests of a goal and of a live state that was found to meet it.
    settled: HashMap<ObjectKey, (u64, u64)>,
    /// Since when there has been something to prune.
    stale_since: Option<Instant>,
    /// The payloads of its ConfigMaps and Secrets.
    pub(super) hashes: Hashes,
}

impl Set {
    pub(super) fn new(name: SetName) -> Self {
        let (id, inventory) = (name.id(), Inventory::new(name.clone()));
        Self {
            name,
            id,
            inventory,
            settled: HashMap::new(),
            stale_since: None,
            hashes: Hashes::new(),
        }
    }

    pub(super) async fn read_inventory(&mut self, shared: &SharedState) -> Result<(), Stop> {
        let watched = shared.watches.of(&inventory::resource());
        self.inventory.refresh(&shared.remote, Some(&watched)).await
    }

    /// Whether one of the workloads or ConfigMaps in its inventory exists.
    pub(super) async fn has_live_members(&self, shared: &SharedState) -> Result<bool, Stop> {
        let members = self.inventory.record().into_iter().flat_map(|record| &record.members);
        for (key, version) in
            members.filter(|(key, _)| key.is_workload() || key.kind == "ConfigMap")
        {
            let found =
                shared.remote.get_any(version, key).await.map_err(Stop::failed("read", key))?;
            if found.is_some_and(|(_, live)| !is_terminating(&live)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Says how the set stands, and when to look again if no watch says to.
    pub(super) async fn sync(
        &mut self,
        shared: &SharedState,
        snapshot: &Snapshot,
        goal: &DesiredSet,
    ) -> Result<(Outcome, Duration), Stop> {
        let outcome = Reason::Reconciled.because("");
        let (hashes, health) = (goal.hashes.clone(), BTreeMap::new());
        let mut reconciler = Reconciler {
            set: self,
            shared,
            snapshot,
            goal,
            hashes,
            health,
            outcome,
            again: RESYNC,
            is_site_confirmed: false,
            complete: true,
            kept: None,
        };
        let ran = reconciler.run().await;
        let Reconciler { hashes, outcome, again, .. } = reconciler;
        ran?;
        self.hashes = hashes;
        Ok((outcome, again))
    }
}

/// `why` follows the object's name.
pub(super) fn conflict(key: &ObjectKey, why: &str) -> Stop {
    Reason::Conflict.because(format!("{key} {why}")).into()
}

struct Reconciler<'a> {
    set: &'a mut Set,
    shared: &'a SharedState,
    snapshot: &'a Snapshot,
    goal: &'a DesiredSet,
    hashes: Hashes,
    health: BTreeMap<&'a ObjectKey, Health>,
    outcome: Outcome,
    again: Duration,
    /// Whether the Site has been checked.
    is_site_confirmed: bool,
    /// Whether every object has been applied.
    complete: bool,
    /// Why a CRD is left as it is.
    kept: Option<String>,
}

/// An object that needs a write.
struct Pending<'a> {
    desired: &'a DesiredObject,
    served: Served,
    wanted: u64,
    change: Change,
}

impl<'a> Reconciler<'a> {
    async fn run(&mut self) -> Result<(), Stop> {
        let goal = self.goal;
        let is_recorded = !matches!(self.set.name, SetName::Definitions(_));
        if is_recorded {
            self.set.read_inventory(self.shared).await?;
        }
        // What a Site of the same name left behind is the garbage collector's, or was orphaned on purpose.
        let site = goal.site.as_ref().map(|site| site.uid.clone()).unwrap_or_default();
        let old = self.set.inventory.record().filter(|old| old.site == site);
        let mut members = old.map(|old| old.members.clone()).unwrap_or_default();
        members.extend(goal.objects.iter().map(|it| (it.key.clone(), it.api_version.clone())));
        self.set.settled.retain(|key, _| members.contains_key(key));
        if members.is_empty() {
            return Ok(());
        }
        let mut record = Record { members, values: goal.values.clone(), site };

        // The rest cannot even be tried until its kinds and namespaces exist.
        let (first, rest) =
            goal.objects.split_at(goal.objects.partition_point(|it| it.key.stage() == 0));
        for wave in [first, rest] {
            let mut pending = Vec::new();
            for desired in wave {
                pending.extend(self.plan_change(desired).await?);
            }
            if is_recorded && !wave.is_empty() {
                self.record(&record).await?;
            }
            for one in pending {
                self.perform(one).await?;
            }
            let is_unmet = |(key, health): (&&ObjectKey, &Health)| {
                key.stage() == 0 && *health != Health::Current
            };
            if self.health.iter().any(is_unmet) {
                // What is still awaited comes first, since only that holds the component up.
                (self.complete, self.kept) = (false, None);
                break;
            }
        }
        if let Some(why) = self.kept.take() {
            self.note(Reason::DefinitionKept.because(why));
        }
        self.check_health();
        if is_recorded && self.complete && !goal.partial {
            self.prune(&mut record).await?;
            self.record(&record).await?;
        }
        Ok(())
    }

    fn note(&mut self, outcome: Outcome) {
        self.outcome = self.outcome.clone().and(outcome);
    }

    fn wait(&mut self, message: String, again: Duration) {
        self.note(Reason::Progressing.because(message));
        self.again = self.again.min(again);
    }

    /// Leaves `key` unapplied for now.
    fn defer<T>(
        &mut self,
        key: &'a ObjectKey,
        what: &str,
        again: Duration,
    ) -> Result<Option<T>, Stop> {
        self.health.insert(key, Health::InProgress(format!("waits for {what}")));
        (self.complete, self.again) = (false, self.again.min(again));
        Ok(None)
    }

    /// Leaves a CRD as it is, and goes on with the rest.
    fn keep<T>(
        &mut self,
        key: &'a ObjectKey,
        live: &Value,
        why: String,
        again: Duration,
    ) -> Result<Option<T>, Stop> {
        self.observe(key, Observed::of(live));
        self.kept.get_or_insert(why);
        self.again = self.again.min(again);
        Ok(None)
    }

    fn observe(&mut self, key: &'a ObjectKey, observed: Observed) {
        self.hashes.extend(observed.payload.map(|hash| (key.clone(), hash)));
        self.health.insert(key, observed.health);
    }

    async fn plan_change(
        &mut self,
        desired: &'a DesiredObject,
    ) -> Result<Option<Pending<'a>>, Stop> {
        let (key, remote) = (&desired.key, &self.shared.remote);
        let served = served(remote, desired).await?;
        let watched = self.shared.watches.of(&served.resource);
        if !watched.is_live() || desired.options.ca_from.is_some() {
            self.again = self.again.min(POLL);
        }
        let config_hash = match desired.options.config_hash(&self.hashes) {
            Ok(hash) => hash,
            Err(source) => return self.defer(key, &source.to_string(), POLL),
        };
        let ca_bundle = match gates::ca_bundle(remote, desired).await? {
            Ok(bundle) => bundle,
            Err(what) => return self.defer(key, &what, 2 * SHORT_POLL),
        };
        let inputs = LiveInputs { config_hash, ca_bundle };
        let wanted = digest(&(&desired.json, &inputs));
        let settled = self.set.settled.get(key).copied();
        let is_settled = |observed: &Observed| settled == Some((wanted, observed.fingerprint));
        if let Some(observed) = watched.get(key).filter(is_settled) {
            self.observe(key, observed);
            return Ok(None);
        }

        let handle = remote.at(&served, key);
        let live = match handle.get().await.map_err(Stop::failed("read", key))? {
            Some(live) => {
                let observed = Observed::of(&live);
                if is_settled(&observed) {
                    self.observe(key, observed);
                    return Ok(None);
                }
                if is_terminating(&live) {
                    return self.defer(key, "its predecessor to be deleted", SHORT_POLL);
                }
                let owner = self.ownership(desired, &live)?;
                Some((live, owner))
            }
            None => None,
        };
        let services = match &live {
            Some((live, _)) => gates::new_services(desired, live),
            None => desired.options.services.clone(),
        };
        // A registration that moves to another Service waits for it as a new one does.
        if live.is_none() || (key.is_registration() && !services.is_empty()) {
            let is_unmet = |it: &&ObjectKey| self.health.get(*it) != Some(&Health::Current);
            if let Some(unmet) = desired.options.wait_for.iter().find(is_unmet) {
                return self.defer(key, &unmet.to_string(), RESYNC);
            }
            if let Some(service) = gates::unserved(remote, &services).await? {
                return self.defer(key, &format!("an endpoint of {service}"), 2 * SHORT_POLL);
            }
        }
        let change = change::plan_change(&handle, desired, &inputs, live).await?;
        if let Some(live) = change.before.as_ref().filter(|_| key.is_definition()) {
            if let Action::Keep(why) = &change.action {
                return self.keep(key, live, why.clone(), POLL);
            }
            // Deferring it would hold up the very workload that is to serve it.
            if matches!(change.action, Action::Apply(..))
                && let Some(service) = gates::unserved(remote, &services).await?
            {
                let why =
                    format!("{key} keeps its conversion webhook until {service} has an endpoint");
                return self.keep(key, live, why, 2 * SHORT_POLL);
            }
        }
        if matches!(change.action, Action::Nothing) {
            self.settle(key, wanted, &change.after);
            return Ok(None);
        }
        if key.is_config() {
            self.hashes.insert(key.clone(), payload_hash(&change.after));
        }
        Ok(Some(Pending { desired, served, wanted, change }))
    }

    fn ownership(&self, desired: &DesiredObject, live: &Value) -> Result<Ownership, Stop> {
        let conflict = |why: String| conflict(&desired.key, &why);
        let owner = ownership::of(desired, live, &self.set.id).map_err(conflict)?;
        if let Ownership::From { component, id } = &owner {
            match self.shared.holds(self.snapshot, component, id, &desired.key) {
                None => return Err(Stop::Raced),
                Some(true) => return Err(conflict(ownership::describe_owner(live))),
                Some(false) => {}
            }
        }
        Ok(owner)
    }

    fn settle(&mut self, key: &'a ObjectKey, wanted: u64, live: &Value) {
        let observed = Observed::of(live);
        self.set.settled.insert(key.clone(), (wanted, observed.fingerprint));
        self.observe(key, observed);
    }

    /// The watch may be behind, and a Site that was just replaced must not get its predecessor's objects.
    async fn confirm_site(&mut self) -> Result<(), Stop> {
        if let Some(site) = self.goal.site.as_ref().filter(|_| !self.is_site_confirmed) {
            self.shared.confirm(site).await?;
        }
        self.is_site_confirmed = true;
        Ok(())
    }

    async fn record(&mut self, record: &Record) -> Result<(), Stop> {
        if self.set.inventory.record() == Some(record) {
            return Ok(());
        }
        self.confirm_site().await?;
        self.set.inventory.write(&self.shared.remote, record.clone(), self.goal.site.as_ref()).await
    }

    async fn perform(
        &mut self,
        Pending { desired, served, wanted, change }: Pending<'a>,
    ) -> Result<(), Stop> {
        self.confirm_site().await?;
        let key = &desired.key;
        match change.perform(&self.shared.remote.at(&served, key), key).await? {
            Some(live) => {
                self.log("applied", key);
                self.settle(key, wanted, &live);
                Ok(())
            }
            None => {
                self.log("recreated", key);
                // What comes after it may depend on it.
                Err(Reason::Progressing.because(format!("{key} is being recreated")).into())
            }
        }
    }

    fn log(&self, action: &'static str, key: &ObjectKey) {
        let (component, site) =
            (self.set.name.component(), self.goal.site.as_ref().map(Site::name));
        tracing::info!(component, site, object = key.path(), action, "changed an object");
        self.shared.metrics.changed(component, action);
    }

    fn check_health(&mut self) {
        let unhealthy = self.goal.objects.iter().filter_map(|desired| {
            let key = &desired.key;
            Some(match self.health.get(key)? {
                Health::Current => return None,
                Health::InProgress(why) => Reason::Progressing.because(format!("{key} {why}")),
                Health::Terminating => {
                    Reason::Progressing.because(format!("{key} is being deleted"))
                }
                Health::Failed(why) => Reason::RolloutFailed.because(format!("{key} {why}")),
            })
        });
        if let Some(worst) = unhealthy.reduce(Outcome::and) {
            self.note(worst);
        }
    }
}

/// How the API server serves the kind of `desired`.
pub(super) async fn served(remote: &Remote, desired: &DesiredObject) -> Result<Served, Stop> {
    let (key, version) = (&desired.key, &desired.api_version);
    let refuse = |why: String| {
        Err(Reason::ReconcileError.because(format!("cannot apply {key}: {why}")).into())
    };
    match remote.discovery.find(version, &key.kind).await.map_err(Stop::failed("read", key))? {
        None => refuse(format!("the API server does not serve its kind in `{version}`")),
        Some(served) if served.namespaced == key.namespace().is_some() => Ok(served),
        Some(served) if served.namespaced => refuse("its kind needs a `metadata.namespace`".into()),
        Some(_) => refuse("its kind takes no `metadata.namespace`".into()),
    }
}
