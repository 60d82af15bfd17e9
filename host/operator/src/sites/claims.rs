//! What each component renders now, so that none deletes or takes what another wants.

use std::collections::{HashMap, HashSet};

use plimsoll_engine::site::{ObjectKey, Objects};

/// One component's claims.
#[derive(Debug, Default)]
pub(super) struct Claims {
    /// The state of the Sites and Modules that they were rendered from.
    pub(super) epoch: u64,
    /// The ids of the sets that render each object.
    wanted: HashMap<ObjectKey, Vec<String>>,
    /// Sets whose render failed. They give up nothing.
    undecided: HashSet<String>,
    /// Whether that goes for all of its sets.
    frozen: bool,
}

impl Claims {
    pub(super) fn new(epoch: u64, frozen: bool) -> Self {
        Self { epoch, frozen, ..Self::default() }
    }

    pub(super) fn want(&mut self, id: &str, objects: &Objects) {
        for desired in objects {
            self.wanted.entry(desired.key.clone()).or_default().push(id.into());
        }
    }

    pub(super) fn leave_undecided(&mut self, id: &str) {
        self.undecided.insert(id.into());
    }

    /// Whether the set `id` keeps `key`, if it has it.
    pub(super) fn holds(&self, id: &str, key: &ObjectKey) -> bool {
        self.frozen || self.undecided.contains(id) || self.wanting(key).any(|set| set == id)
    }

    pub(super) fn wanting(&self, key: &ObjectKey) -> impl Iterator<Item = &str> {
        self.wanted.get(key).into_iter().flatten().map(String::as_str)
    }
}
