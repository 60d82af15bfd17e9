//! CallLimiter Module resources into active versions, with a task for each, so that
//! none waits for another.

use std::{collections::BTreeMap, sync::Arc};

use kube::{ResourceExt, api::DynamicObject};
use plimsoll_kube::{
    api::{self, Mirror},
    facts::Cache,
};
use plimsoll_runtime::Runtime;
use tokio::sync::{Semaphore, watch};
use tokio_util::task::AbortOnDropHandle;

use super::{desired::Wish, registration::Registrar, task::Keeper};
use crate::shared::{
    leader::Leadership,
    metrics::Metrics,
    registry::{Registry, Slot, Slots},
    sources::Sources,
};

/// Loads at once. It bounds memory at start, and leaves room beside a few that hang.
const CONCURRENT_LOADS: usize = 8;

pub(crate) struct Loader {
    pub(super) runtime: Runtime,
    pub(super) sources: Sources,
    pub(super) facts: Cache,
    pub(super) registrar: Registrar,
    pub(super) leadership: Leadership,
    pub(super) metrics: Metrics,
    pub(super) slots: watch::Sender<Option<Slots>>,
    pub(super) turns: Semaphore,
}

impl Loader {
    pub(crate) fn new(
        runtime: Runtime,
        sources: Sources,
        facts: Cache,
        registrar: Registrar,
        leadership: Leadership,
        metrics: Metrics,
    ) -> Self {
        let (slots, turns) = (watch::Sender::new(None), Semaphore::new(CONCURRENT_LOADS));
        Self { runtime, sources, facts, registrar, leadership, metrics, slots, turns }
    }

    pub(crate) fn registry(&self) -> Registry {
        Registry(self.slots.subscribe())
    }

    /// Keeps a slot and a task for each of `modules`.
    pub(crate) async fn run(self, mut modules: Mirror<DynamicObject>) {
        let this = Arc::new(self);
        let mut tasks = BTreeMap::<String, (watch::Sender<Wish>, _)>::new();
        loop {
            let listed = modules.borrow_and_update().clone();
            if let Some(mut objects) = listed {
                // Otherwise a foreground deletion would wait for webhooks that keep coming back.
                objects.retain(|_, object| object.metadata.deletion_timestamp.is_none());
                this.slots.send_if_modified(|slots| {
                    let mut modified = slots.is_none();
                    let slots = slots.get_or_insert_default();
                    slots.retain(|name, slot| {
                        let stays =
                            objects.get(name).and_then(|o| o.uid()).as_ref() == Some(&slot.uid);
                        if !stays {
                            tasks.remove(name);
                            this.metrics.forget(name);
                            tracing::info!(module = name, "unloaded");
                            modified = true;
                        }
                        stays
                    });
                    for (name, object) in objects {
                        let wish = Wish::of(&object);
                        if let Some((known, _)) = tasks.get(&name) {
                            known.send_if_modified(|known| {
                                !std::mem::replace(known, wish).asks_the_same(known)
                            });
                            continue;
                        }
                        let uid = object.uid().unwrap_or_default();
                        let mut slot = Slot { uid: uid.clone(), ..Slot::default() };
                        wish.note(&mut slot);
                        slots.insert(name.clone(), slot);
                        let (spec, changes) = watch::channel(wish);
                        let keeper = Keeper { loader: this.clone(), name: name.clone(), uid };
                        tasks.insert(
                            name,
                            (spec, AbortOnDropHandle::new(tokio::spawn(keeper.run(changes)))),
                        );
                        modified = true;
                    }
                    modified
                });
            }
            api::changed(&mut modules).await;
        }
    }
}
