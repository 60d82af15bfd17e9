//! `plimsoll operator`, and what it shares with `plimsoll serve`.

mod audit;
mod bootstrap;
pub(super) mod decisions;
mod duration;
pub(super) mod machines;
mod migration;
mod sites;

use std::{net::SocketAddr, time::Duration};

use plimsoll_operator::{Endpoint, OperatorConfig, OperatorOptions, WebhookUrl};
use plimsoll_runtime::Config;
use tracing::level_filters::LevelFilter;

pub(super) use self::duration::duration;
use crate::{
    Result, Status,
    flags::{namespace, namespace_or_none},
};

/// Run the modules that a cluster's Module resources name
#[derive(clap::Args)]
pub(crate) struct Operator {
    /// Where its Secret, Lease and Service are [default: its Pod's, or else plimsoll-system]
    #[arg(short, long, env = "POD_NAMESPACE", value_parser = namespace)]
    namespace: Option<String>,

    /// Namespaces that no webhook gates, beside its own; '' for none
    #[arg(long, value_name = "NAMESPACE,...", value_delimiter = ',', default_value = "kube-system", value_parser = namespace_or_none)]
    exempt_namespace: Vec<String>,

    /// The Service through which the API server calls it
    #[arg(long, value_name = "NAME", default_value = "plimsoll", value_parser = namespace)]
    service: String,

    /// That Service's port
    #[arg(long, value_name = "PORT", default_value_t = 443, value_parser = clap::value_parser!(u16).range(1..))]
    service_port: u16,

    /// Have the API server call https://HOST:PORT instead of a Service
    #[arg(long, value_name = "URL", conflicts_with_all = ["service", "service_port"])]
    webhook_url: Option<WebhookUrl>,

    /// The address of the webhooks
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0:9443")]
    listen: SocketAddr,

    /// The address of /healthz, /readyz and /metrics
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0:8080")]
    health_listen: SocketAddr,

    /// How long each serving certificate is valid; it is replaced after two thirds of that
    #[arg(long, value_name = "DURATION", default_value = "365d", value_parser = duration("10s", "3650d"))]
    certificate_lifetime: Duration,

    /// How long a leader that died keeps the lease
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = duration("3s", "1h"))]
    lease_duration: Duration,

    /// How long to go on serving after SIGTERM, while the Service moves its traffic
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = duration("0s", "1h"))]
    shutdown_delay: Duration,

    #[command(flatten)]
    audit: audit::Flags,

    #[command(flatten)]
    bootstrap: bootstrap::Flags,

    #[command(flatten)]
    machines: machines::Flags,

    #[command(flatten)]
    sites: sites::Flags,

    #[command(flatten)]
    migration: migration::Flags,

    #[command(flatten)]
    decisions: decisions::Flags,

    #[command(flatten)]
    cluster: super::kube::KubeFlags,

    #[command(flatten)]
    log: LogFlags,
}

impl Operator {
    /// Where the API server is to call the webhooks.
    pub(super) fn endpoint(&self) -> Endpoint {
        let service = Endpoint::Service { name: self.service.clone(), port: self.service_port };
        self.webhook_url.clone().map_or(service, Endpoint::Url)
    }

    pub(crate) fn run(mut self) -> Result {
        self.log.install()?;
        self.exempt_namespace.retain(|name| !name.is_empty());

        let config = OperatorConfig {
            endpoint: self.endpoint(),
            namespace: self.namespace,
            exempt_namespaces: self.exempt_namespace,

            listen: self.listen,
            health_listen: self.health_listen,
            certificate_lifetime: self.certificate_lifetime,
            lease_duration: self.lease_duration,
            shutdown_delay: self.shutdown_delay,
            registry: crate::flags::registry::config()?,
            approval: Default::default(),
            bootstrap: self.bootstrap.config(),
            machines: self.machines.config(),
            migration: self.migration.config(),
            sites: self.sites.config(),
        };
        let mut options = OperatorOptions::default();
        options.audit = self.audit.config();
        let runtime = plimsoll_stock::runtime(Config::default())?;
        let _log = self.decisions.start(&runtime)?;
        block_on(async {
            let cluster = self.cluster.config().await?;
            plimsoll_operator::operate_with(config, options, cluster, runtime).await
        })
    }
}

/// Runs a server to its end.
pub(super) fn block_on(server: impl Future<Output = anyhow::Result<()>>) -> Result {
    super::kube::block_on(async { Ok(server.await.map(|()| Status::Clean)?) })
}

#[derive(clap::Args)]
#[command(next_help_heading = "Logging")]
pub(super) struct LogFlags {
    /// The form of the log, which goes to stderr
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,

    /// The least that is logged
    #[arg(long, value_enum, value_name = "LEVEL", default_value = "info")]
    log_level: LogLevel,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogLevel {
    Debug,
    Info,
    Warn,
    Error,
}

impl LogFlags {
    pub(super) fn install(&self) -> Result<()> {
        let level = match self.log_level {
            LogLevel::Debug => LevelFilter::DEBUG,
            LogLevel::Info => LevelFilter::INFO,
            LogLevel::Warn => LevelFilter::WARN,
            LogLevel::Error => LevelFilter::ERROR,
        };
        crate::log::install(level, matches!(self.log_format, LogFormat::Json))
    }
}
