//! The Machine endpoint, from which nodes read their goal state, and its client.
//!
//! ```text
//! ConfigMaps ──▶ store ──▶ routes ◀── the API server's service proxy ◀── client
//!                            │
//!                            └──▶ reports ──▶ MachineStatus
//! ```

mod approver;
pub mod client;
mod model;
mod reports;
mod routes;
mod shard;
mod status;
mod store;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context as _;
use kube::{Api, Client};
use tokio::{net::TcpListener, task::JoinSet};

use self::{reports::ReportQueue, status::Statuses, store::Store};
use crate::shared::{
    context::Context,
    leader::Leadership,
    metrics::Metrics,
    server::{self, Lifecycle},
};

pub use approver::Approver;
pub use model::{Machine, Malformed};
pub(crate) use status::definitions;

/// How to serve Machines.
#[derive(Clone, Debug)]
pub struct Config {
    /// The addresses to try, in order, until one can be bound. If empty, the endpoint is off.
    pub listen: Vec<SocketAddr>,
    /// How long requests and status reports may take to finish at shutdown.
    pub shutdown_timeout: Duration,
    /// The namespace of the ConfigMaps and the MachineStatuses.
    pub namespace: String,
    /// The name of the main ConfigMap, which needs no label.
    pub name: String,
    /// If set, the Module `daemon-credentials` is applied with these settings.
    pub approver: Option<Approver>,
}

pub(crate) async fn start(
    context: &Context,
    config: Config,
    tasks: &mut JoinSet<()>,
) -> anyhow::Result<()> {
    let Context { client, metrics, lifecycle, leadership, .. } = context;
    spawn_tasks(client, metrics, lifecycle, Some(leadership.clone()), config, tasks).await
}

/// Runs the endpoint alone, until the process is told to stop.
pub async fn serve(
    mut cluster: kube::Config,
    config: Config,
    health_listen: Option<SocketAddr>,
    shutdown_delay: Duration,
) -> anyhow::Result<()> {
    // Do not retry requests: an agent that gets a 503 retries by itself.
    cluster.default_retry = false;
    let client = plimsoll_kube::connect::client(cluster)?;
    let (lifecycle, metrics, mut tasks) = (Lifecycle::default(), Metrics::new(), JoinSet::new());
    lifecycle.stop_on_signal(shutdown_delay)?;
    if let Some(address) = health_listen {
        let listener = server::bind("health", address).await?;
        let probes = server::health_routes(&lifecycle, &metrics);
        tasks.spawn(server::run(listener, None, probes, Lifecycle::default()));
    }
    spawn_tasks(&client, &metrics, &lifecycle, None, config, &mut tasks).await?;
    lifecycle.set_ready();
    lifecycle.draining.close();
    loop {
        tokio::select! {
            () = lifecycle.draining.wait() => return Ok(()),
            Some(ended) = tasks.join_next() => ended.context("a part of the endpoint crashed")?,
        }
    }
}

async fn spawn_tasks(
    client: &Client,
    metrics: &Metrics,
    lifecycle: &Lifecycle,
    leadership: Option<Leadership>,
    config: Config,
    tasks: &mut JoinSet<()>,
) -> anyhow::Result<()> {
    let listener = bind(&config.listen).await?;
    if let Some(approver) = &config.approver {
        let module = approver.module(&config.namespace, &config.name);
        tasks.spawn(approver::apply(client.clone(), module));
    }
    let Some(listener) = listener else { return Ok(()) };

    let config_maps = Api::namespaced(client.clone(), &config.namespace);
    let store = Arc::new(Store::new(config_maps, config.name));
    let queue = Arc::new(ReportQueue::new(metrics));
    let statuses = Statuses::new(client.clone(), &config.namespace);
    let routes = routes::routes(store.clone(), queue.clone(), metrics);
    tasks.spawn(store.clone().run_watches());
    tasks.spawn(queue.clone().run_writer(statuses.clone()));
    let prune = move || statuses.clone().prune(store.clone());
    match leadership {
        Some(leadership) => tasks.spawn(leadership.run(prune)),
        None => tasks.spawn(prune()),
    };

    let server_lifecycle = lifecycle.clone();
    tasks.spawn(lifecycle.draining.track_future(async move {
        let finish = async {
            server::run(listener, None, routes, server_lifecycle.clone()).await;
            queue.drained().await;
        };
        let timeout = async {
            server_lifecycle.stop_accepting.cancelled().await;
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
