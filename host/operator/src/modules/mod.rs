//! The Module controller: loads each Module on every replica, and on the leader registers its
//! webhooks, archives it and writes its status.

mod desired;
mod events;
mod fingerprint;
mod loader;

pub(crate) mod promote;
mod reconcile;
mod registration;
mod resource;
mod rights;
pub(crate) mod rollback;
pub(crate) mod serving;
mod status;
mod supervisor;
mod task;

use std::sync::Arc;

use plimsoll_kube::{
    api::{self, RawObject},
    facts::Cache,
};
use tokio::{
    sync::{Semaphore, watch},
    task::JoinSet,
};

use self::{loader::Loader, reconcile::Reconciler};
use crate::shared::{context::Context, module_status, registry::Slots};

pub(crate) use self::{registration::Registrar, resource::definitions};
/// Loads at once. It bounds memory at start, and leaves room beside a few that hang.
const CONCURRENT_LOADS: usize = 8;

/// Starts the controller. It writes to `slots`, which the context's registry reads.
pub(crate) fn start(
    context: &Context,
    slots: watch::Sender<Option<Slots>>,
    registrar: Registrar,
    tasks: &mut JoinSet<()>,
) {
    let Context { client, leadership, metrics, .. } = context.clone();
    let api = module_status::modules(client.clone());
    let modules = api::mirror(api.clone(), RawObject::outline);
    let loader = Loader {
        runtime: context.runtime.clone(),
        sources: context.sources.clone(),
        registrar: registrar.clone(),
        leadership: leadership.clone(),
        metrics: metrics.clone(),
        facts: Cache::new(client, move |source| metrics.count_lookup(source)),
        slots,
        load_permits: Semaphore::new(CONCURRENT_LOADS),
    };
    tasks.spawn(supervisor::run(Arc::new(loader), modules.clone()));
    tasks.spawn(context.scores.clone().run(api.clone()));
    let reconciler = Reconciler { context: context.clone(), api, modules, registrar };
    tasks.spawn(leadership.run(move || reconciler.clone().run()));
}
