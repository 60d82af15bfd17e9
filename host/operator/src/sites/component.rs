//! One component's task: render, say what it claims, and bring each set to its goal.
//!
//! No component waits for another, except to be sure before it deletes something.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use plimsoll_engine::site::{self, Objects, SetName, Site, singleton_values};
use plimsoll_kube::api::{self, locked};
use plimsoll_runtime::{Scope, settings::Settings};
use tokio::time::Instant;

use super::{
    claims::Claims,
    inventory,
    outcome::{Outcome, Reason, Stop},
    renders::{RENDER_TTL, RenderCache},
    set::DesiredSet,
    state::{DEBOUNCE, Module, SharedState, Snapshot},
    tracker::{Planned, SetTracker},
    watch::Inbox,
};

/// Sites whose requests are in flight at once.
const CONCURRENCY: usize = 8;
const RETRY: Duration = Duration::from_secs(2);

struct Task {
    name: String,
    shared: Arc<SharedState>,
    inbox: Arc<Inbox>,
    epoch: u64,
    definitions: SetTracker,
    common: SetTracker,
    /// By the Site's UID.
    sites: HashMap<String, SetTracker>,
}

pub(super) async fn run(shared: Arc<SharedState>, name: String) {
    let mut snapshots = shared.snapshot.clone();
    let mut task = Task {
        inbox: shared.watches.inbox(&name),
        definitions: SetTracker::new(SetName::Definitions(name.clone())),
        common: SetTracker::new(SetName::Common(name.clone())),
        sites: HashMap::new(),
        epoch: 0,
        name,
        shared,
    };
    // Saves asking, for each Site, whether it has an inventory.
    task.shared.watches.of(&inventory::resource());
    tokio::time::sleep(DEBOUNCE).await;

    let mut kept = None::<RenderCache>;
    loop {
        let snapshot = snapshots.borrow_and_update().clone();
        let mut next = Instant::now() + RENDER_TTL;
        if let Some(Module::Active { version, paused }) = snapshot.modules.get(&task.name) {
            let is_current =
                |it: &RenderCache| Arc::ptr_eq(&it.version, version) && it.place == snapshot.place;
            let mut renders = match kept.take().filter(is_current) {
                Some(renders) => renders,
                None => RenderCache::new(version.clone(), snapshot.place.clone()).await,
            };
            next = next.min(task.reconcile(&snapshot, &mut renders, *paused).await);
            kept = Some(renders);
        }
        tokio::select! {
            () = api::changed(&mut snapshots) => {}
            () = task.inbox.arrived.notified() => {}
            () = tokio::time::sleep_until(next) => {}
        }
        tokio::time::sleep(DEBOUNCE).await;
    }
}

fn only(objects: Objects) -> DesiredSet {
    DesiredSet { objects, ..DesiredSet::default() }
}

impl Task {
    /// Returns when the next one is due.
    async fn reconcile(
        &mut self,
        snapshot: &Snapshot,
        renders: &mut RenderCache,
        paused: bool,
    ) -> Instant {
        let (name, shared) = (&self.name.clone(), &*self.shared.clone());
        let manifest = renders.version.loaded.module().manifest();
        let (scope, version) = (manifest.scope, manifest.version.clone());
        let sites = snapshot.sites.as_deref().unwrap_or_default();
        let mut old = std::mem::take(&mut self.sites);
        for site in sites {
            let new = || SetTracker::new(SetName::Site(name.clone(), site.name().into()));
            self.sites.insert(site.uid.clone(), old.remove(&site.uid).unwrap_or_else(new));
        }
        self.wake_sets(snapshot);

        let (mut common, goals) = match (&snapshot.sites, scope) {
            (None, _) => (Err(Reason::Progressing.because("waiting for the Sites")), Vec::new()),
            (_, Scope::PerSite) => self.plan_per_site(sites, renders).await,
            _ => self.plan_singleton(sites, scope, renders).await,
        };
        self.claim(snapshot, renders, &common, &goals);
        let mut next = Instant::now() + RENDER_TTL;
        if common.as_ref().is_err_and(|it| it.reason == Reason::ReconcileError) {
            next = Instant::now() + RETRY;
        }

        let pause = || Reason::Paused.because("its Module is in monitor mode");
        let definitions = renders.definitions.clone().map(only);
        self.definitions.update(name, None, if paused { Err(pause()) } else { definitions });
        self.definitions.run(name, shared, snapshot).await;
        let kept =
            self.definitions.outcome.clone().filter(|it| it.reason == Reason::DefinitionKept);
        let blocker = match &self.definitions.outcome {
            Some(outcome) if outcome.reason.is_ready() || kept.is_some() => None,
            Some(outcome) => Some(outcome.clone()),
            None => return self.definitions.due().unwrap_or(next),
        };
        let unless_blocked = |goal: Planned| blocker.clone().map_or(goal, Err);

        for (site, goal) in sites.iter().zip(goals) {
            let hashes = self.common.set.hashes.clone();
            let goal = goal.map(|goal| DesiredSet { site: Some(site.clone()), hashes, ..goal });
            if let Some(tracker) = self.sites.get_mut(&site.uid) {
                tracker.update(name, Some(site), unless_blocked(goal));
            }
        }
        // A shared object goes only when no Site's objects can still need it.
        let is_partial = |trackers: &HashMap<_, SetTracker>| {
            scope == Scope::PerSite && trackers.values().any(|it| !it.applied)
        };
        let was_partial = is_partial(&self.sites);
        if let Ok(goal) = &mut common {
            goal.partial |= was_partial;
        }
        // A new leader that is still listing Sites has nothing to say of them.
        if snapshot.sites.is_some() {
            self.common.update(name, None, unless_blocked(common));
        }

        let report = |site: &Site, common: &SetTracker, own: &SetTracker| {
            let is_wanted = site.wants(name, scope);
            if let Some(outcome) = combined(is_wanted, common, own, &version) {
                let unreadable = site.check_readable().err().map(Outcome::from);
                let more = kept.clone().into_iter().chain(unreadable).filter(|_| is_wanted);
                shared.reports.set(name, site, more.fold(outcome, Outcome::and));
            }
        };
        let report_settled = |task: &Self| {
            for (site, own) in
                sites.iter().filter_map(|site| Some((site, task.sites.get(&site.uid)?)))
            {
                // What was ready for the Site's last spec need not be for this one.
                let is_due = own.is_due() || task.common.is_due();
                if !is_due || own.is_unready() || task.common.is_unready() {
                    report(site, &task.common, own);
                }
            }
        };
        report_settled(self);
        let hashes = self.common.set.hashes.clone();
        self.common.run(name, shared, snapshot).await;
        if hashes != self.common.set.hashes {
            // The Sites' goals are out of date.
            return Instant::now();
        }
        report_settled(self);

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
                tracker.run(name, shared, snapshot).await;
                // Or it would be ready for a moment, until the shared objects are pruned.
                if !(was_partial && common.has_leftovers()) {
                    report(site, common, tracker);
                }
            });
        }
        while running.next().await.is_some() {}
        drop(running);
        if was_partial != is_partial(&self.sites) {
            return Instant::now();
        }
        report_settled(self);
        let trackers = [&self.definitions, &self.common].into_iter().chain(self.sites.values());
        trackers.filter_map(SetTracker::due).fold(next, Instant::min)
    }

    fn wake_sets(&mut self, snapshot: &Snapshot) {
        let changed_sets = self.inbox.take();
        let is_new = std::mem::replace(&mut self.epoch, snapshot.epoch) != snapshot.epoch;
        for tracker in
            [&mut self.definitions, &mut self.common].into_iter().chain(self.sites.values_mut())
        {
            // The other claimant may have let go.
            let is_contested =
                tracker.outcome.as_ref().is_some_and(|it| it.reason == Reason::Conflict);
            if changed_sets.contains(&tracker.set.id) || (is_new && is_contested) {
                tracker.wake();
            }
        }
    }

    async fn plan_per_site(
        &self,
        sites: &[Site],
        renders: &mut RenderCache,
    ) -> (Planned, Vec<Planned>) {
        let input =
            |site: &Site| Some((Some(site.clone()), site.values(&self.name, Scope::PerSite)?));
        renders.update(sites.iter().filter_map(input).collect()).await;
        let mut shared = site::SharedObjects::default();
        let goal = |site| match renders.get(Some(site)).cloned() {
            None => Ok(DesiredSet { disabled: true, ..DesiredSet::default() }),
            Some(rendered) => {
                let plan = rendered?;
                shared.add(site, &plan).map_err(Outcome::from)?;
                Ok(only(plan.own.clone()))
            }
        };
        let goals: Vec<Planned> = sites.iter().map(goal).collect();
        let partial = goals.iter().any(Result::is_err);
        let common = shared.finish().map(|objects| DesiredSet { partial, ..only(objects) });
        (common.ok_or_else(|| Reason::Disabled.because("")), goals)
    }

    async fn plan_singleton(
        &mut self,
        sites: &[Site],
        scope: Scope,
        renders: &mut RenderCache,
    ) -> (Planned, Vec<Planned>) {
        let values = match singleton_values(&self.name, scope, sites) {
            Ok(Some(values)) => Ok(values),
            Ok(None) => self.retained().await,
            Err(refusal) => Err(refusal.into()),
        };
        renders.update(values.iter().map(|values| (None, values.clone())).collect()).await;
        let common = values.and_then(|values| {
            let plan = renders.get(None).cloned().ok_or(Reason::RenderFault.because(""))??;
            Ok(DesiredSet { values: Some(values), ..only(plan.common.clone()) })
        });
        // An earlier version may have been per-site. What it made goes once the singleton is there.
        let partial = !self.common.applied;
        let own = common.as_ref().map(|_| DesiredSet { partial, ..DesiredSet::default() });
        let own = own.map_err(|_| Reason::Disabled.because(""));
        (common, vec![own; sites.len()])
    }

    /// The last values of a singleton that no Site wants, if enough of it is left to keep it.
    async fn retained(&mut self) -> Result<Settings, Outcome> {
        let (set, shared) = (&mut self.common.set, &*self.shared);
        let remains = async {
            set.read_inventory(shared).await?;
            set.has_live_members(shared).await
        };
        match remains.await {
            Ok(true) => {
                Ok(set.inventory.record().and_then(|it| it.values.clone()).unwrap_or_default())
            }
            Ok(false) => Err(Reason::Disabled.because("")),
            Err(Stop::Because(outcome)) => Err(outcome),
            Err(Stop::Raced) => Err(Reason::ReconcileError.because("cannot read its inventory")),
        }
    }

    fn claim(
        &self,
        snapshot: &Snapshot,
        renders: &RenderCache,
        common: &Planned,
        goals: &[Planned],
    ) {
        let mut claims = Claims::new(snapshot.epoch, snapshot.sites.is_none());
        let definitions = renders.definitions.clone().map(only);
        let sites = snapshot.sites.iter().flatten().filter_map(|site| self.sites.get(&site.uid));
        let all = [(&self.definitions, &definitions), (&self.common, common)];
        for (tracker, goal) in all.into_iter().chain(sites.zip(goals)) {
            match goal {
                Ok(goal) => {
                    claims.want(&tracker.set.id, &goal.objects);
                    if goal.partial && !goal.objects.is_empty() {
                        claims.leave_undecided(&tracker.set.id);
                    }
                }
                Err(outcome) if outcome.reason == Reason::Disabled => {}
                Err(_) => claims.leave_undecided(&tracker.set.id),
            }
        }
        locked(&self.shared.claims).insert(self.name.clone(), claims);
    }
}

/// What a Site's condition says; `None` until there is something to say.
fn combined(wanted: bool, common: &SetTracker, own: &SetTracker, version: &str) -> Option<Outcome> {
    if !wanted {
        // Of a component that it does not want, only its own leftovers are the Site's concern.
        let is_busy = own.is_unready() && (own.due().is_some() || own.has_leftovers());
        let outcome = own.outcome.clone()?;
        return Some(if is_busy { outcome } else { Reason::Disabled.because("not enabled") });
    }
    let outcome = match (common.outcome.clone(), own.outcome.clone()) {
        (Some(common), Some(own)) => common.and(own),
        (one, other) => one.or(other).filter(|it| !it.reason.is_ready())?,
    };
    Some(match outcome.reason {
        Reason::Disabled => Reason::Progressing.because("being applied"),
        Reason::Reconciled => {
            Reason::Reconciled.because(format!("version {version} is rolled out"))
        }
        _ => outcome,
    })
}
