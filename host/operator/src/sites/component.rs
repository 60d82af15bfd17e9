//! One component's task: it renders, publishes its claims and reconciles each of its sets.
//!
//! A component waits for the others only before it deletes an object, and for those that it
//! depends on before it changes one.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use plimsoll_engine::site::{SetName, Site, singleton_values};
use plimsoll_kube::api::{self, locked};
use plimsoll_runtime::{Scope, settings::Settings};
use tokio::time::Instant;

use super::{
    holds::{Holds, SETTLE_TIME},
    inventory,
    outcome::{Outcome, Reason, Stop},
    progress::Progress,
    renders::RENDER_TTL,
    set::DesiredSet,
    state::{Claims, DEBOUNCE, Module, SharedState, Snapshot},
    tracker::{Planned, SetTracker},
    versions::{Plans, Renders, set_of},
    watch::WorkQueue,
};
use crate::shared::registry::Version;

/// How many Sites are reconciled at once.
const CONCURRENCY: usize = 8;
const RETRY: Duration = Duration::from_secs(2);

struct Task {
    name: String,
    shared: Arc<SharedState>,
    queue: Arc<WorkQueue>,
    epoch: u64,
    /// Until when the newest version waits for news of its dependencies.
    settled_at: Instant,
    was_rollback: bool,
    definitions: SetTracker,
    common: SetTracker,
    /// Keyed by the Site's UID.
    sites: HashMap<String, SetTracker>,
}

pub(super) async fn run(shared: Arc<SharedState>, name: String) {
    let (mut snapshots, mut progress) = (shared.snapshot.subscribe(), shared.progress.subscribe());
    let mut task = Task {
        queue: shared.watches.work_queue(&name),
        definitions: SetTracker::new(SetName::Definitions(name.clone())),
        common: SetTracker::new(SetName::Common(name.clone())),
        sites: HashMap::new(),
        epoch: 0,
        settled_at: Instant::now(),
        was_rollback: false,
        name,
        shared,
    };
    // Watching Inventories saves one request for each Site.
    task.shared.watches.cache(&inventory::resource());
    tokio::time::sleep(DEBOUNCE).await;

    let mut cache = None::<Renders>;
    loop {
        let snapshot = snapshots.borrow_and_update().clone();
        let mut next = Instant::now() + RENDER_TTL;
        progress.mark_unchanged();
        let has_dependencies = snapshot.dependencies.of(&task.name).is_ok_and(|it| !it.is_empty());
        if let Some(Module::Active(versions, paused)) = snapshot.modules.get(&task.name) {
            let is_old = |it: &Renders| !Arc::ptr_eq(&it.versions.newest, &versions.newest);
            if has_dependencies && cache.as_ref().is_some_and(is_old) {
                task.settled_at = Instant::now() + SETTLE_TIME;
            }
            if task.settled_at > Instant::now() {
                next = task.settled_at;
            }
            let operator_namespace = &task.shared.operator_namespace;
            let renders =
                Renders::new(cache.take(), versions, &snapshot.destination, operator_namespace)
                    .await;
            next = next.min(task.reconcile(&snapshot, cache.insert(renders), *paused).await);
        }
        tokio::select! {
            () = api::changed(&mut snapshots) => {}
            () = api::changed(&mut progress), if has_dependencies => {}
            () = task.queue.changed.notified() => {}
            () = tokio::time::sleep_until(next) => {}
        }
        tokio::time::sleep(DEBOUNCE).await;
    }
}

impl Task {
    /// Returns the time at which the next reconciliation is due.
    async fn reconcile(
        &mut self,
        snapshot: &Snapshot,
        renders: &mut Renders,
        paused: bool,
    ) -> Instant {
        let (name, shared) = (&self.name.clone(), &*self.shared.clone());
        let scope = renders.versions.scope();
        let sites = snapshot.sites.as_deref().unwrap_or_default();
        let mut old = std::mem::take(&mut self.sites);
        for site in sites {
            let new = || SetTracker::new(SetName::Site(name.clone(), site.name().into()));
            self.sites.insert(site.uid.clone(), old.remove(&site.uid).unwrap_or_else(new));
        }
        if !old.is_empty() {
            shared
                .progress
                .send_modify(|all| old.keys().for_each(|uid| all.forget_site(name, uid)));
        }
        self.requeue_changed(snapshot);
        self.note_rollback(snapshot.sites.is_some() && renders.versions.is_rollback);

        let (mut common, site_plans) = match (&snapshot.sites, scope) {
            (None, _) => (Err(Reason::Progressing.because("waiting for the Sites")), Vec::new()),
            (_, Scope::PerSite) => renders.plan_per_site(name, sites).await,
            _ => self.plan_singleton(sites, renders).await,
        };
        let definitions = renders.definitions();
        self.claim(snapshot, [&definitions, &common].into_iter().chain(&site_plans).collect());
        let must_retry = common.as_ref().is_err_and(|it| it.reason == Reason::ReconcileError);
        let next = Instant::now() + if must_retry { RETRY } else { RENDER_TTL };

        let pause = || Reason::Paused.because("its Module is in monitor mode");
        self.definitions.update(None, if paused { Err(pause()) } else { definitions });
        self.definitions.run(shared, snapshot).await;
        let kept_crd =
            self.definitions.outcome.clone().filter(|it| it.reason == Reason::DefinitionKept);
        let blocker = match &self.definitions.outcome {
            Some(outcome) if outcome.reason.is_ready() || kept_crd.is_some() => None,
            Some(outcome) => Some(outcome.clone()),
            None => return self.definitions.due().unwrap_or(next),
        };
        let versions = &renders.versions;
        let unless_blocked =
            |index, desired: Planned| renders.blocker(index, blocker.as_ref()).map_or(desired, Err);
        let is_new = Instant::now() < self.settled_at;
        let holds = Holds::new((name, scope), is_new, snapshot, &shared.progress.borrow());

        for (site, desired) in sites.iter().zip(site_plans) {
            let (hashes, hold) = (self.common.set.hashes.clone(), holds.of(site).cloned());
            let desired = desired.map(|desired| DesiredSet {
                site: Some(site.clone()),
                hashes,
                hold,
                ..desired
            });
            if let Some(tracker) = self.sites.get_mut(&site.uid) {
                tracker
                    .update(Some(site), unless_blocked(versions.index_for(site.name()), desired));
            }
        }
        // A shared object is pruned only when no Site's objects can still need it.
        let is_partial = |trackers: &HashMap<_, SetTracker>| {
            scope == Scope::PerSite && trackers.values().any(|it| !it.applied)
        };
        let was_partial = is_partial(&self.sites);
        if let Ok(desired) = &mut common {
            desired.partial |= was_partial;
            desired.hold.clone_from(&holds.common);
        }
        // A new leader that is still listing the Sites must not change the common set.
        if snapshot.sites.is_some() {
            let wanting = sites.iter().filter(|site| site.wants(name, scope));
            let oldest = wanting.map(|site| versions.index_for(site.name())).min();
            self.common.update(None, unless_blocked(oldest.unwrap_or(versions.unlisted), common));
        }

        let describe =
            |it: &Arc<Version>| (it.revision(), it.loaded.module().manifest().version.clone());
        let labels = versions.all.iter().map(|it| it.as_ref().map(describe).unwrap_or_default());
        let labels: Vec<_> = labels.collect();
        let report = |site: &Site, common: &SetTracker, own: &SetTracker| {
            let (index, is_wanted) = (versions.index_for(site.name()), site.wants(name, scope));
            let (revision, version) = &labels[index];
            let Some(outcome) = site_outcome(is_wanted, common, own, version) else { return };
            let kept_crd = kept_crd.clone().filter(|_| index + 1 == labels.len());
            let unreadable = site.check_readable().err().map(Outcome::from);
            // A dependency that can never be ready is reported even if no change is waiting.
            let stuck = holds.of(site).filter(|it| it.reason.is_failure()).cloned();
            let is_held = stuck.is_some() || common.is_held() || own.is_held();
            let more = [kept_crd, unreadable, stuck].into_iter().flatten().filter(|_| is_wanted);
            let outcome = more.fold(outcome, Outcome::worst);
            shared.reports.set(name, site, outcome.clone());
            let progress =
                Progress { site: site.clone(), revision: revision.clone(), outcome, is_held };
            shared.progress.send_if_modified(|all| all.set(name, progress));
        };
        let report_known = |task: &Self| {
            for site in sites {
                let Some(own) = task.sites.get(&site.uid) else { continue };
                // Readiness for the Site's previous spec must not be reported for the new one.
                let is_due = own.is_due() || task.common.is_due();
                if !is_due || own.is_unready() || task.common.is_unready() {
                    report(site, &task.common, own);
                }
            }
        };
        report_known(self);
        let hashes = self.common.set.hashes.clone();
        self.common.run(shared, snapshot).await;
        if hashes != self.common.set.hashes {
            // The Sites' desired states contain the old hashes, so plan again.
            return Instant::now();
        }
        report_known(self);

        let (common, mut running) = (&self.common, FuturesUnordered::new());
        let mut trackers: HashMap<_, _> =
            self.sites.iter_mut().filter(|(_, it)| it.is_due()).collect();
        for site in sites {
            let Some(tracker) = trackers.remove(&site.uid) else { continue };
            if running.len() == CONCURRENCY {
                running.next().await;
            }
            let report = &report;
            running.push(async move {
                tracker.run(shared, snapshot).await;
                // Otherwise the Site would be ready briefly, before shared objects are pruned.
                if !(was_partial && common.has_stale_members()) {
                    report(site, common, tracker);
                }
            });
        }
        while running.next().await.is_some() {}
        drop(running);
        if was_partial != is_partial(&self.sites) {
            return Instant::now();
        }
        report_known(self);
        let trackers = [&self.definitions, &self.common].into_iter().chain(self.sites.values());
        trackers.filter_map(SetTracker::due).fold(next, Instant::min)
    }

    /// Lets each set return to the earlier version without waiting for dependencies.
    fn note_rollback(&mut self, is_rollback: bool) {
        if std::mem::replace(&mut self.was_rollback, is_rollback) != is_rollback {
            for tracker in self.sites.values_mut().chain([&mut self.common]) {
                tracker.is_urgent = is_rollback;
            }
        }
    }

    fn requeue_changed(&mut self, snapshot: &Snapshot) {
        let changed_sets = std::mem::take(&mut *locked(&self.queue.sets));
        let is_new = std::mem::replace(&mut self.epoch, snapshot.epoch) != snapshot.epoch;
        let common_sets = [&mut self.definitions, &mut self.common];
        for tracker in common_sets.into_iter().chain(self.sites.values_mut()) {
            // The other set may have dropped its claim.
            let is_conflict =
                tracker.outcome.as_ref().is_some_and(|it| it.reason == Reason::Conflict);
            if changed_sets.contains(&tracker.set.id) || (is_new && is_conflict) {
                tracker.requeue_now();
            }
        }
    }

    async fn plan_singleton(&mut self, sites: &[Site], renders: &mut Renders) -> Plans {
        let scope = renders.versions.scope();
        let renders = match renders.singleton() {
            Ok(renders) => renders,
            Err(outcome) => return (Err(outcome.clone()), vec![Err(outcome); sites.len()]),
        };
        let values = match singleton_values(&self.name, scope, sites) {
            Ok(Some(values)) => Ok(values),
            Ok(None) => self.retained_values().await,
            Err(error) => Err(error.into()),
        };
        renders.update(values.iter().map(|values| (None, values.clone())).collect()).await;
        let common = values.and_then(|values| {
            let (plan, release) = renders.get(None)?;
            Ok(DesiredSet { values: Some(values), release, ..set_of(plan.common.clone()) })
        });
        // Objects of an earlier per-site version are pruned once the singleton is applied.
        let partial = !self.common.applied;
        let own = common.as_ref().map(|_| DesiredSet { partial, ..DesiredSet::default() });
        let own = own.map_err(|_| Reason::Disabled.because(""));
        (common, vec![own; sites.len()])
    }

    /// The last values of a singleton that no Site enables, if its workloads or ConfigMaps exist.
    async fn retained_values(&mut self) -> Result<Settings, Outcome> {
        match self.common.set.deployed_values(&self.shared).await {
            Ok(Some(values)) => Ok(values),
            Ok(None) => Err(Reason::Disabled.because("")),
            Err(Stop::Outcome(outcome)) => Err(outcome),
            Err(Stop::Raced) => Err(Reason::ReconcileError.because("cannot read its inventory")),
        }
    }

    /// Publishes the claims of `plans`: those of the CRDs, the common set and then each Site.
    fn claim(&self, snapshot: &Snapshot, plans: Vec<&Planned>) {
        let (epoch, frozen) = (snapshot.epoch, snapshot.sites.is_none());
        let mut claims = Claims { epoch, frozen, ..Claims::default() };
        let sites = snapshot.sites.iter().flatten().filter_map(|site| self.sites.get(&site.uid));
        for (tracker, plan) in [&self.definitions, &self.common].into_iter().chain(sites).zip(plans)
        {
            for key in plan.iter().flat_map(DesiredSet::claims) {
                claims.rendered.entry(key.clone()).or_default().push(tracker.set.id.clone());
            }
            let has_failed = match plan {
                Ok(desired) => desired.partial && !desired.objects.is_empty(),
                Err(outcome) => outcome.reason != Reason::Disabled,
            };
            claims.failed.extend(has_failed.then(|| tracker.set.id.clone()));
        }
        locked(&self.shared.claims).insert(self.name.clone(), claims);
    }
}

/// The outcome for a Site's condition; `None` until it is known.
fn site_outcome(
    wanted: bool,
    common: &SetTracker,
    own: &SetTracker,
    version: &str,
) -> Option<Outcome> {
    if !wanted {
        // A Site that does not enable the component reports only the removal of its own objects.
        let is_busy = own.is_unready() && (own.due().is_some() || own.has_stale_members());
        let outcome = own.outcome.clone()?;
        return Some(if is_busy { outcome } else { Reason::Disabled.because("not enabled") });
    }
    let outcome = match (common.outcome.clone(), own.outcome.clone()) {
        (Some(common), Some(own)) => common.worst(own),
        (one, other) => one.or(other).filter(|it| !it.reason.is_ready())?,
    };
    Some(match outcome.reason {
        Reason::Disabled => Outcome::applying(),
        Reason::Reconciled => outcome.reason.because(format!("version {version} is rolled out")),
        _ => outcome,
    })
}
