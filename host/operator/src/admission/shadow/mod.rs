//! Runs each candidate on what its active version has just decided, and counts how they compare.
//!
//! ```text
//! a finished call ──queue──▶ Trial (a thread each) ──▶ Scores ──▶ metrics, and every 2 s the status
//! ```
//!
//! Nothing here is on a request's path: what finds the queue full is counted as skipped.

mod trial;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use plimsoll_kube::api::locked;
use plimsoll_runtime::{Call, Kind};

use self::trial::Trial;
use crate::shared::{
    registry::Registry,
    scores::{Scores, pair, revisions},
};

/// The trials of this replica, by Module. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Shadows(Arc<Mutex<HashMap<String, Arc<Trial>>>>);

impl Shadows {
    /// Hands over a request that only the candidate of `module` wants.
    pub(crate) fn offer(&self, module: &str, call: Call) {
        if let Some(trial) = locked(&self.0).get(module) {
            trial.offer(Arc::new(call));
        }
    }

    /// Keeps a trial for each candidate. Those of render modules are the Site controller's.
    pub(crate) async fn run(self, mut registry: Registry, scores: Scores) {
        loop {
            let slots = registry.snapshot().unwrap_or_default();
            let pairs: HashMap<_, _> =
                slots.iter().filter_map(|(name, slot)| Some((name, pair(slot)?))).collect();
            scores.retain(|name, known| {
                pairs.iter().any(|(other, pair)| *other == name && revisions(*pair) == known)
            });
            {
                let mut trials = locked(&self.0);
                trials.retain(|name, trial| pairs.get(name).is_some_and(|pair| trial.is_of(*pair)));
                for (name, pair) in &pairs {
                    if pair[0].loaded.module().manifest().kind != Kind::Render {
                        trials
                            .entry((*name).clone())
                            .or_insert_with(|| Trial::start(*pair, scores.clone()));
                    }
                }
            }
            drop(pairs);
            drop(slots);
            registry.changed().await;
        }
    }
}
