//! Writes bootstrap data for NodeConfigs, with or without Cluster API.
//!
//! ```text
//! Machine, MachinePool ──▶ owner ──┐
//! node Module ───────────▶ render ─┼─▶ reconcile ─▶ 1. data      the Secret, with the token
//! a kubeconfig's Secret ─▶ workload┘                2. workload  the token starts to work
//!                                                   3. status    the data may be used
//! ```
//!
//! The writes happen in that order, and each reconciliation starts from the Secret. After a crash,
//! every valid token is therefore on record, and the next one completes the same data.
//!
//! Only NodeConfigs are watched. The rest is read when it is needed, since Cluster API may
//! not be installed, and the right to read Secrets is given namespace by namespace.

mod certificates;
mod data;
mod kubeconfig;
mod owner;
mod problem;
mod provider;
mod reconcile;
mod references;
mod render;
mod resource;
mod secrets;
mod setup;
mod status;
mod workload;

use std::{convert::Infallible, sync::Arc};

use anyhow::Context as _;
use futures::{FutureExt, StreamExt, stream};
use kube::{
    Api,
    api::DynamicObject,
    runtime::{
        controller,
        reflector::{ObjectRef, store::Writer},
        watcher::{self, Event},
    },
};
use plimsoll_kube::{
    api::{self, OnError, RawObject},
    facts::CallLimiter,
};
use prometheus_client::metrics::counter::Counter;
use tokio::{sync::OnceCell, task::JoinSet};

use self::provider::Provider;
pub use self::provider::{Config, KUBEADM_GROUP};
pub(crate) use self::resource::definitions;
use crate::shared::{
    context::Context,
    registry::ModuleEntry,
    token::{Terms, Token},
};

/// Reconciliations at once: enough that an unreachable cluster does not block the others.
const CONCURRENCY: u16 = 64;
/// Module calls at once: few, so that a new pool does not take the CPU from the webhooks.
const MAX_RENDERS: usize = 2;

pub(crate) async fn start(
    context: &Context,
    config: Config,
    tasks: &mut JoinSet<()>,
) -> anyhow::Result<()> {
    let terms = Terms { groups: config.token_groups.clone(), ..Terms::default() };
    Token::generate()?.secret(&terms).context("cannot use `--bootstrap-token-group`")?;
    let counter = |name, help, label| context.metrics.family(name, help, [label], Counter::default);
    let provider = Arc::new(Provider {
        context: context.clone(),
        config,
        renders: CallLimiter::new(MAX_RENDERS),
        cluster_uid: OnceCell::new(),
        actions: counter("bootstrap_actions", "Writes of bootstrap data and join tokens", "action"),
        problems: counter("bootstrap_problems", "Failed attempts at a NodeConfig", "reason"),
    });
    tasks.spawn(context.leadership.clone().run(move || run(provider.clone())));
    Ok(())
}

async fn run(provider: Arc<Provider>) {
    // A new leader that is still loading would report working modules as missing.
    provider
        .context
        .registry
        .until(|entries| entries.values().all(ModuleEntry::has_loaded_or_failed))
        .await;
    // Read as plain JSON, so that one unreadable NodeConfig does not fail the whole list.
    let kind = resource::node_configs();
    let all = Api::<DynamicObject>::all_with(provider.context.client.clone(), &kind);
    let mut writer = Writer::new(kind.clone());
    let store = writer.as_reader();
    let events = api::watch(&all, watcher::Config::default(), OnError::Resume);
    let due = events.filter_map(readable).flat_map(move |event| {
        writer.apply_watcher_event(&event);
        let changed = match event {
            Event::Apply(object) => vec![Arc::new(object)],
            Event::InitDone => writer.as_reader().state(),
            _ => Vec::new(),
        };
        let keys = changed.iter().map(|it| ObjectRef::from_obj_with(&**it, kind.clone()));
        stream::iter(keys.map(Ok::<_, Infallible>).collect::<Vec<_>>())
    });
    let requeue = |delay| Ok::<_, Infallible>(controller::Action::requeue(delay));
    let config = controller::Config::default().concurrency(CONCURRENCY);
    let reconcile = |object, provider| Box::pin(reconcile::run(provider, object).map(requeue));
    controller::applier(reconcile, |_, never, _| match *never {}, provider, store, due, config)
        .for_each(|_| async {})
        .await;
}

/// The event with as much of its NodeConfig as can be read.
async fn readable(
    event: Result<Event<RawObject<DynamicObject>>, api::ApiError>,
) -> Option<Event<DynamicObject>> {
    match event.inspect_err(|error| tracing::warn!(%error, "cannot watch NodeConfigs")).ok()? {
        Event::Init => Some(Event::Init),
        Event::InitDone => Some(Event::InitDone),
        Event::InitApply(object) => object.outline().map(Event::InitApply),
        Event::Apply(object) => object.outline().map(Event::Apply),
        Event::Delete(object) => object.outline().map(Event::Delete),
    }
}
