//! The Module controller: loads each Module on every replica, and on the leader registers its
//! webhooks, archives it and writes its status.

mod desired;
mod earlier;
mod fingerprint;
mod loader;
pub(crate) mod promote;
mod rbac;
mod reconcile;
mod registration;
mod resource;
pub(crate) mod rollback;
mod rollout;
pub(crate) mod serving;
mod status;
mod supervisor;
mod task;

use std::sync::Arc;

use plimsoll_kube::{api, facts::Cache};
use tokio::{
    sync::{Semaphore, watch},
    task::JoinSet,
};

use self::{loader::Loader, reconcile::Reconciler};
pub(crate) use self::{registration::Registrar, resource::definitions};
use crate::shared::{context::Context, module_status, registry::ModuleEntries};

/// Bounds memory at start, and is high enough that a few hanging loads do not block the rest.
const CONCURRENT_LOADS: usize = 8;

/// Starts the controller. It writes to `entries`, which the context's registry reads.
pub(crate) fn start(
    context: &Context,
    entries: watch::Sender<Option<ModuleEntries>>,
    registrar: Registrar,
    tasks: &mut JoinSet<()>,
) {
    let Context { client, leadership, metrics, scores, .. } = context.clone();
    let api = module_status::modules(client.clone());
    let modules = api::mirror(api.clone(), api::RawObject::outline);
    let facts = Cache::new(client, move |source| _ = metrics.lookups.with([source]).inc());
    let (context, load_permits) = (context.clone(), Semaphore::new(CONCURRENT_LOADS));
    let loader = Arc::new(Loader { context, facts, registrar, entries, load_permits });
    tasks.spawn(supervisor::run(loader.clone(), modules.clone()));
    tasks.spawn(scores.run(api.clone()));
    tasks.spawn(leadership.run(move || {
        let (context, registrar) = (loader.context.clone(), loader.registrar.clone());
        let archive = context.sources.archive.writer();
        Reconciler { context, api: api.clone(), modules: modules.clone(), registrar, archive }.run()
    }));
}
