//! The Machine endpoint, from which nodes read their goal state, and its client.
//!
//! ```text
//! ConfigMaps ──▶ store ──▶ routes ◀── the API server's service proxy ◀── client
//!                            │
//!                            └──▶ reports ──▶ MachineStatus
//! ```

mod approver;
pub mod client;
mod metrics;
mod model;
mod reports;
mod routes;
mod shard;
mod status;
mod store;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context as _;
use kube::{Api, Client};
use serde_json::Value;
use tokio::{net::TcpListener, task::JoinSet};

use self::{metrics::Counters, reports::Inbox, status::Statuses, store::Store};
use crate::shared::{
    context::Context,
    leader::Leadership,
    metrics::Metrics,
    server::{self, Lifecycle},
};

pub use approver::Approver;
pub use model::{Machine, Malformed};

/// How to serve Machines.
#[derive(Clone, Debug)]
pub struct Config {
    /// The first of these that can be bound is the endpoint's. With none, it is off.
    pub listen: Vec<SocketAddr>,
    /// How long requests and status reports may take to finish at shutdown.
    pub shutdown_timeout: Duration,
    /// The namespace of the ConfigMaps and the MachineStatuses.
    pub namespace: String,
    /// The ConfigMap that counts without a label.
    pub name: String,
    /// Asks for the Module `daemon-credentials` to be applied.
    pub approver: Option<Approver>,
}

pub(crate) fn definitions() -> Vec<Value> {
    vec![status::definition()]
}

pub(crate) async fn start(
    context: &Context,
    config: Config,
    tasks: &mut JoinSet<()>,
) -> anyhow::Result<()> {
    let Context { client, metrics, lifecycle, leadership, .. } = context;
    launch(client, metrics, lifecycle, Some(leadership.clone()), config, tasks).await
}

/// Runs the endpoint alone, until the process is told to stop.
pub async fn serve(
    mut cluster: kube::Config,
    config: Config,
    health_listen: Option<SocketAddr>,
    shutdown_delay: Duration,
) -> anyhow::Result<()> {
    // An agent that is told 503 asks again by itself.
    cluster.default_retry = false;
    let client = plimsoll_kube::connect::client(cluster)?;
    let (lifecycle, metrics, mut tasks) = (Lifecycle::default(), Metrics::new(), JoinSet::new());
    lifecycle.stop_on_signal(shutdown_delay)?;
    if let Some(address) = health_listen {
        let listener = server::bind("health", address).await?;
        let probes = server::health_routes(&lifecycle, &metrics);
        tasks.spawn(server::run(listener, None, probes, Lifecycle::default()));
    }
    launch(&client, &metrics, &lifecycle, None, config, &mut tasks).await?;
    lifecycle.set_ready();
    lifecycle.draining.close();
    loop {
        tokio::select! {
            () = lifecycle.draining.wait() => return Ok(()),
            Some(ended) = tasks.join_next() => ended.context("a part of the endpoint crashed")?,
        }
    }
}

async fn launch(
    client: &Client,
    metrics: &Metrics,
    lifecycle: &Lifecycle,
    leadership: Option<Leadership>,
    config: Config,
    tasks: &mut JoinSet<()>,
) -> anyhow::Result<()> {
    let listener = bind(&config.listen).await?;
    if let Some(approver) = &config.approver {
        tasks.spawn(approver::apply(
            client.clone(),
            approver.module(&config.namespace, &config.name),
        ));
    }
    let Some(listener) = listener else { return Ok(()) };

    let counters = Counters::new(metrics);
    let store =
        Arc::new(Store::new(Api::namespaced(client.clone(), &config.namespace), config.name));
    let inbox = Arc::new(Inbox::new(counters.clone()));
    let statuses = Statuses::new(client.clone(), &config.namespace);
    let routes = routes::routes(store.clone(), inbox.clone(), counters);
    tasks.spawn(store.clone().follow());
    tasks.spawn(inbox.clone().deliver(statuses.clone()));
    let prune = move || statuses.clone().prune(store.clone());
    match leadership {
        Some(leadership) => tasks.spawn(leadership.run(prune)),
        None => tasks.spawn(prune()),
    };

    let server_lifecycle = lifecycle.clone();
    tasks.spawn(lifecycle.draining.track_future(async move {
        let finish = async {
            server::run(listener, None, routes, server_lifecycle.clone()).await;
            inbox.emptied().await;
        };
        let timeout = async {
            server_lifecycle.closing.cancelled().await;
            tokio::time::sleep(config.shutdown_timeout).await;
        };
        tokio::select! {
            biased;
            () = finish => {}
            () = timeout => tracing::warn!("gave up on the last requests and status reports"),
        }
    }));
    Ok(())
}

async fn bind(addresses: &[SocketAddr]) -> anyhow::Result<Option<TcpListener>> {
    let mut failure = Ok(None);
    for address in addresses {
        match server::bind("machines", *address).await {
            Ok(listener) => return Ok(Some(listener)),
            Err(error) => failure = Err(error.context("cannot serve Machines")),
        }
    }
    failure
}
