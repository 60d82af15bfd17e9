//! The state that the Site controller's tasks share.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex},
    time::Duration,
};

use plimsoll_engine::{
    json::is_terminating,
    site::{Destination, ObjectKey, Site},
};
use plimsoll_kube::{api::locked, discovery::Served, objects::Remote};
use tokio::sync::{Notify, watch};

use super::{
    SiteKind,
    claims::Claims,
    metrics::SiteMetrics,
    outcome::{Outcome, Stop},
    watch::Watches,
};
use crate::shared::registry::Version;

/// Lets a burst of changes arrive together.
pub(super) const DEBOUNCE: Duration = Duration::from_millis(100);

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
pub(super) struct Snapshot {
    /// Grows with every change.
    pub(super) epoch: u64,
    /// The oldest first; `None` until they and the endpoint are known.
    pub(super) sites: Option<Vec<Site>>,
    pub(super) modules: BTreeMap<String, Module>,
    /// Whether a component may be about to get a new version.
    pub(super) loading: bool,
    pub(super) place: Destination,
}

/// What the tasks of one term of leadership have in common.
pub(super) struct SharedState {
    pub(super) remote: Remote,
    pub(super) watches: Watches,
    pub(super) snapshot: watch::Receiver<Arc<Snapshot>>,
    pub(super) claims: Mutex<HashMap<String, Claims>>,
    pub(super) reports: Reports,
    pub(super) metrics: SiteMetrics,
    pub(super) kind: SiteKind,
    /// Known by the time that there are Sites.
    pub(super) served: watch::Sender<Option<Served>>,
}

impl SharedState {
    /// Whether a set of `component` keeps `key`; `None` until it has rendered for `world`.
    pub(super) fn holds(
        &self,
        snapshot: &Snapshot,
        component: &str,
        id: &str,
        key: &ObjectKey,
    ) -> Option<bool> {
        match snapshot.modules.get(component) {
            None => Some(false),
            Some(Module::Loading) => None,
            Some(Module::Broken(_)) => Some(true),
            Some(Module::Active { .. }) => {
                let all = locked(&self.claims);
                all.get(component)
                    .filter(|it| it.epoch >= snapshot.epoch)
                    .map(|it| it.holds(id, key))
            }
        }
    }

    /// Whether any set renders `key`; `None` unless `world` is the latest, and all have rendered for it.
    pub(super) fn is_wanted(&self, snapshot: &Snapshot, key: &ObjectKey) -> Option<bool> {
        if snapshot.loading || self.snapshot.borrow().epoch != snapshot.epoch {
            return None;
        }
        let (all, mut wanted) = (locked(&self.claims), false);
        for (name, _) in
            snapshot.modules.iter().filter(|(_, it)| matches!(it, Module::Active { .. }))
        {
            wanted |= all
                .get(name)
                .filter(|it| it.epoch == snapshot.epoch)?
                .wanting(key)
                .next()
                .is_some();
        }
        Some(wanted)
    }

    /// Checks with the API server that `site` is still as it was rendered.
    pub(super) async fn confirm(&self, site: &Site) -> Result<(), Stop> {
        let served = self.served.borrow().clone().ok_or(Stop::Raced)?;
        let key = self.kind.key(site.name());
        let live = self.remote.at(&served, &key).get().await;
        let live = live.map_err(Stop::failed("read", &key))?;
        let is_same = |live| !is_terminating(&live) && Site::new(&live) == *site;
        if live.is_some_and(is_same) { Ok(()) } else { Err(Stop::Raced) }
    }
}

/// The generation of a Site that an outcome is about, and the outcome.
pub(super) type Report = (i64, Outcome);

/// What each component has last found, by the Site's UID and then by its own name.
#[derive(Default)]
pub(super) struct Reports {
    pub(super) all: Mutex<HashMap<String, HashMap<String, Report>>>,
    pub(super) changed: Notify,
}

impl Reports {
    pub(super) fn set(&self, component: &str, site: &Site, outcome: Outcome) {
        let (report, mut all) = ((site.generation, outcome), locked(&self.all));
        let of_site = all.entry(site.uid.clone()).or_default();
        if of_site.get(component) != Some(&report) {
            of_site.insert(component.into(), report);
            self.changed.notify_one();
        }
    }

    pub(super) fn forget(&self, component: &str) {
        locked(&self.all).values_mut().for_each(|of_site| drop(of_site.remove(component)));
    }
}
