//! Starts the operator's parts in order, and stops them.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::bail;
use axum::Router;
use kube::{Api, Client};
use plimsoll_runtime::Runtime;
use serde_json::Value;
use tokio::{
    sync::watch,
    task::{JoinHandle, JoinSet},
};

use crate::{
    admission::{routes, shadow::Shadows},
    approval, audit, bootstrap, machines, migration,
    modules::{self, Registrar},
    shared::{
        context::{Context, Webhooks},
        crd,
        endpoint::Endpoint,
        events::Events,
        leader::Election,
        metrics::Metrics,
        module_status,
        registry::{ModuleEntry, Registry},
        scores::Scores,
        server::{self, Lifecycle},
        sources::Sources,
        tls::{ServingCertificate, secret::Certificates},
    },
    sites,
};

/// How long a replica that is leaving tries to hand back the lease.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(3);

/// Where a process in a Pod finds the name of its namespace.
pub const POD_NAMESPACE_FILE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";

/// How to run the operator.
#[derive(Clone, Debug)]
pub struct OperatorConfig {
    /// Where its Secret, Lease and Service are. By default, where its Pod is.
    pub namespace: Option<String>,
    /// Other namespaces that no webhook gates.
    pub exempt_namespaces: Vec<String>,
    /// Where the API server finds it.
    pub endpoint: Endpoint,
    /// The address of the webhooks.
    pub listen: SocketAddr,
    /// The address of the probes and metrics.
    pub health_listen: SocketAddr,
    /// How long each serving certificate is valid.
    pub certificate_lifetime: Duration,
    /// How long a dead leader keeps the lease.
    pub lease_duration: Duration,
    /// How long to go on serving after a signal to stop.
    pub shutdown_delay: Duration,
    /// How to reach registries, and whose signatures count.
    pub registry: plimsoll_registry::Config,
    /// The controller that decides certificate requests by module.
    pub approval: approval::Config,
    /// The controller that writes bootstrap data for NodeConfigs.
    pub bootstrap: bootstrap::Config,
    /// The controller that serves Machines to the agents of nodes.
    pub machines: machines::Config,
    /// The controller that retires legacy installations.
    pub migration: migration::Config,
    /// The controller that deploys each Site's components.
    pub sites: sites::Config,
}

/// Further settings of the operator. Unlike [`OperatorConfig`], this can gain fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct OperatorOptions {
    /// The controller that judges stored objects.
    pub audit: audit::Config,
}

/// Runs the operator until the process is told to stop.
pub async fn operate(
    config: OperatorConfig,
    cluster: kube::Config,
    runtime: Runtime,
) -> anyhow::Result<()> {
    operate_with(config, OperatorOptions::default(), cluster, runtime).await
}

/// [`operate`], with other options than the default ones.
pub async fn operate_with(
    config: OperatorConfig,
    options: OperatorOptions,
    cluster: kube::Config,
    runtime: Runtime,
) -> anyhow::Result<()> {
    let (lifecycle, metrics) = (Lifecycle::default(), Metrics::new());
    lifecycle.stop_on_signal(config.shutdown_delay)?;
    let health = server::bind("health", config.health_listen).await?;
    let webhooks = server::bind("webhook", config.listen).await?;
    // The probe server has a lifecycle that never closes, so it answers until the process exits.
    let probes = server::health_routes(&lifecycle, &metrics);
    tokio::spawn(server::run(health, None, probes, Lifecycle::default()));

    let presented = ServingCertificate::new(metrics.clone());
    let starting =
        start(&config, options, cluster, runtime, &lifecycle, &metrics, presented.clone());
    let Some(started) = lifecycle.shutdown_started.run_until_cancelled(starting).await else {
        return Ok(());
    };
    let Started { routes, mut tasks, election } = started?;
    tokio::select! {
        () = server::run(webhooks, Some(presented.acceptor()?), routes, lifecycle.clone()) => {}
        // A replica that has stopped following the cluster must not look healthy.
        Some(error) = first_crash(&mut tasks) => bail!("a part of the operator crashed: {error}"),
    }
    lifecycle.draining.close();
    lifecycle.draining.wait().await;
    let _ = tokio::time::timeout(RELEASE_TIMEOUT, election).await;
    Ok(())
}

async fn first_crash(tasks: &mut JoinSet<()>) -> Option<tokio::task::JoinError> {
    loop {
        if let Err(error) = tasks.join_next().await? {
            return Some(error);
        }
    }
}

struct Started {
    routes: Router,
    tasks: JoinSet<()>,
    election: JoinHandle<()>,
}

async fn start(
    config: &OperatorConfig,
    options: OperatorOptions,
    cluster: kube::Config,
    runtime: Runtime,
    lifecycle: &Lifecycle,
    metrics: &Metrics,
    presented: Arc<ServingCertificate>,
) -> anyhow::Result<Started> {
    let client = connect(cluster.clone())?;
    let namespace = config.namespace.clone().or_else(pod_namespace);
    let namespace = namespace.as_deref().unwrap_or("plimsoll-system").trim();

    let mut tasks = JoinSet::new();
    crd::install(client.clone(), definitions(), &mut tasks).await?;
    let (secrets, host) =
        (Api::namespaced(client.clone(), namespace), config.endpoint.host(namespace));
    let registrar =
        Registrar::new(&client, config.endpoint.clone(), namespace, &config.exempt_namespaces);
    let is_accepted = {
        let registrar = registrar.clone();
        move |authority: &str| registrar.accepts(authority)
    };
    let certificates =
        Certificates::start(secrets, host, config.certificate_lifetime, presented, is_accepted)
            .await?;

    let leases = Api::namespaced(client.clone(), namespace);
    let election = Election::new(leases, config.lease_duration, metrics.clone());

    let registry_client = plimsoll_registry::Client::new(config.registry.clone());
    let sources = Sources::new(&client, namespace, registry_client);
    let (entries, registry) = watch::channel(None);
    let (registry, shadows, scores) =
        (Registry(registry), Shadows::default(), Scores::new(metrics));
    let api = module_status::modules(client.clone());
    let routes = routes::registered(registry.clone(), api, shadows.clone(), metrics.clone());
    tasks.spawn(shadows.run(registry.clone(), scores.clone()));
    tasks.spawn({
        let (registry, lifecycle) = (registry.clone(), lifecycle.clone());
        async move {
            registry.until(|entries| entries.values().all(ModuleEntry::has_loaded_or_failed)).await;
            lifecycle.set_ready();
        }
    });
    tasks.spawn(election.leadership().run({
        let (certificates, registrar) = (certificates.clone(), registrar.clone());
        move || {
            let registrar = registrar.clone();
            certificates.clone().rotate(move |bundle| registrar.trusts(bundle))
        }
    }));
    let context = Context {
        events: Events::new(client.clone()),
        client,
        namespace: namespace.into(),
        registry,
        leadership: election.leadership(),
        metrics: metrics.clone(),
        lifecycle: lifecycle.clone(),
        webhooks: Webhooks::new(config.endpoint.clone(), namespace.into(), certificates),
        scores,
        runtime,
        sources,
    };
    context.webhooks.add(routes);
    audit::start(&context, options.audit, cluster, registrar.exemptions(), &mut tasks)?;
    modules::start(&context, entries, registrar, &mut tasks);
    approval::start(&context, config.approval.clone(), &mut tasks).await?;
    bootstrap::start(&context, config.bootstrap.clone(), &mut tasks).await?;
    machines::start(&context, config.machines.clone(), &mut tasks).await?;
    migration::start(&context, config.migration.clone(), &mut tasks);
    sites::start(&context, config.sites.clone(), &mut tasks).await?;

    let client = context.client.clone();
    tasks.spawn(election.leadership().run(move || crd::repair(client.clone(), definitions())));

    let election = tokio::spawn(election.run(lifecycle.shutdown_started.clone()));
    Ok(Started { routes: context.webhooks.routes(), tasks, election })
}

fn connect(mut config: kube::Config) -> anyhow::Result<Client> {
    // Each caller has its own timeout and retries.
    config.default_retry = false;
    let server = plimsoll_kube::connect::describe(&config);
    tracing::info!(server, version = env!("CARGO_PKG_VERSION"), "starting");
    Ok(plimsoll_kube::connect::client(config)?)
}

/// The CustomResourceDefinitions that the operator applies when it starts.
pub fn definitions() -> Vec<Value> {
    let mut all = modules::definitions();
    // The Blob comes last, after the kinds that users write.
    let others = [
        bootstrap::definitions(),
        machines::definitions(),
        migration::definitions(),
        sites::definitions(),
    ];
    all.splice(1..1, others.concat());
    all
}

/// The namespace of the Pod that this process runs in, if it runs in one.
pub fn pod_namespace() -> Option<String> {
    Some(std::fs::read_to_string(POD_NAMESPACE_FILE).ok()?.trim().into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_definition_of_the_operator_is_exempt() {
        let all = crate::definitions();
        let names: std::collections::BTreeSet<_> =
            all.iter().filter_map(|it| it["metadata"]["name"].as_str()).collect();
        assert_eq!(names, plimsoll_engine::exemptions::DEFINITIONS.into());
    }
}
