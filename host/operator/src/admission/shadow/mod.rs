//! Runs each candidate on what its active version has just decided, and counts how they compare.
//!
//! ```text
//! a finished call ──queue──▶ ShadowRun (a thread each) ──▶ Scores ──▶ metrics, and every 2 s the status
//! ```
//!
//! Nothing here is on a request's path: a call that finds the queue full is counted as skipped.

mod run;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use plimsoll_kube::api::locked;
use plimsoll_runtime::{Call, Kind};

use self::run::ShadowRun;
use crate::shared::{
    registry::Registry,
    scores::{Scores, pair, revisions},
};

/// The runs of this replica, by Module. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Shadows(Arc<Mutex<HashMap<String, Arc<ShadowRun>>>>);

impl Shadows {
    /// Queues a request that only the candidate of `module` matches.
    pub(crate) fn offer(&self, module: &str, call: Call) {
        if let Some(run) = locked(&self.0).get(module) {
            run.offer(Arc::new(call));
        }
    }

    /// Keeps a run for each candidate. The Site controller compares render candidates itself.
    pub(crate) async fn run(self, mut registry: Registry, scores: Scores) {
        loop {
            let entries = registry.snapshot().unwrap_or_default();
            let pairs: HashMap<_, _> =
                entries.iter().filter_map(|(name, entry)| Some((name, pair(entry)?))).collect();
            scores.retain(|name, known| {
                pairs.iter().any(|(other, pair)| *other == name && revisions(*pair) == known)
            });
            {
                let mut runs = locked(&self.0);
                runs.retain(|name, run| pairs.get(name).is_some_and(|pair| run.is_of(*pair)));
                for (name, pair) in &pairs {
                    if pair[0].loaded.module().manifest().kind != Kind::Render {
                        runs.entry((*name).clone())
                            .or_insert_with(|| ShadowRun::start(*pair, scores.clone()));
                    }
                }
            }
            drop(pairs);
            drop(entries);
            registry.changed().await;
        }
    }
}
