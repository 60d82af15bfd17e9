//! The state that the Site controller's tasks share.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};

use kube::api::DynamicObject;
use plimsoll_engine::site::{Dependencies, Destination, ObjectKey, Site};
use plimsoll_kube::{
    api::{Objects, locked},
    discovery::Served,
    objects::Remote,
};
use tokio::sync::{Notify, watch};

use super::{
    config::SiteKind, metrics::SiteMetrics, outcome::Outcome, progress::AllProgress, watch::Watches,
};
use crate::shared::registry::SiteVersions;

/// The delay that merges a burst of changes into one reconciliation.
pub(super) const DEBOUNCE: Duration = Duration::from_millis(100);

/// A Module that is, or may turn out to be, a component.
#[derive(Clone, PartialEq)]
pub(super) enum Module {
    Loading,
    /// No version has loaded, for the given reason.
    Broken(String),
    /// The versions that Sites run, and whether the component is paused.
    Active(SiteVersions, bool),
}

/// The revision of a Module's latest version, or the reason why that is not known.
pub(super) type Latest = Result<String, &'static str>;

/// Everything that renders depend on, at one moment.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Snapshot {
    /// Increases with every change.
    pub(super) epoch: u64,
    /// The Sites, oldest first; `None` until they and the API server's endpoint are known.
    pub(super) sites: Option<Vec<Site>>,
    pub(super) modules: BTreeMap<String, Module>,
    /// Whether a component may be about to get a new version.
    pub(super) loading: bool,
    pub(super) destination: Destination,
    pub(super) dependencies: Dependencies,
    /// One for each of `modules`.
    pub(super) latest: BTreeMap<String, Latest>,
}

impl Snapshot {
    /// The names of the Modules that have an active version.
    pub(super) fn components(&self) -> impl Iterator<Item = &String> {
        self.modules.iter().filter(|(_, it)| matches!(it, Module::Active(..))).map(|(name, _)| name)
    }
}

/// The objects that one component renders, which no other may take over or delete.
#[derive(Default)]
pub(super) struct Claims {
    /// The epoch of the snapshot that was rendered.
    pub(super) epoch: u64,
    /// The ids of the sets that render each object.
    pub(super) rendered: HashMap<ObjectKey, Vec<String>>,
    /// The ids of the sets whose render failed. They keep all of their objects.
    pub(super) failed: HashSet<String>,
    /// Whether every set keeps all of its objects.
    pub(super) frozen: bool,
}

/// The state of one term of leadership.
pub(super) struct SharedState {
    pub(super) remote: Remote,
    pub(super) operator_namespace: String,
    pub(super) watches: Watches,
    pub(super) snapshot: watch::Sender<Arc<Snapshot>>,
    /// The live Sites, with their status; `None` until they are listed.
    pub(super) sites: watch::Sender<Option<Objects<DynamicObject>>>,
    pub(super) claims: Mutex<HashMap<String, Claims>>,
    pub(super) reports: Reports,
    pub(super) progress: watch::Sender<AllProgress>,
    pub(super) metrics: SiteMetrics,
    pub(super) kind: SiteKind,
    /// How the API server serves `kind`. It is set before `sites` is.
    pub(super) served: OnceLock<Served>,
}

/// Each component's latest outcome, with the generation of the Site that it is about.
pub(super) type SiteReports = HashMap<String, (i64, Outcome)>;

/// The reports for each Site, keyed by its UID.
#[derive(Default)]
pub(super) struct Reports {
    pub(super) all: Mutex<HashMap<String, SiteReports>>,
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
}
