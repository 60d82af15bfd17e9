//! `plimsoll serve`.

use std::{net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use plimsoll_engine::{LoadedModule, MODULE_FORMS};
use plimsoll_operator::{ServeConfig, ServedModule, TlsFiles};
use plimsoll_runtime::{Config, Kind};

use super::operator::{LogFlags, block_on, decisions, duration};
use crate::{
    Result, engine,
    flags::{self, FactsFlags, SettingsFlags},
};

/// Serve admission modules as a webhook, at /validate and /mutate
#[derive(clap::Args)]
pub(crate) struct Serve {
    #[arg(short, long = "module", required = true, value_name = "MODULE", help = MODULE_FORMS)]
    modules: Vec<String>,

    /// The address to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:9443")]
    listen: SocketAddr,

    /// Serve HTTPS with this PEM certificate chain, which is read again when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// How long to go on serving after SIGTERM, while a Service moves its traffic
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration("0s", "1h"))]
    shutdown_delay: Duration,

    #[command(flatten)]
    facts: FactsFlags,

    #[command(flatten)]
    settings: SettingsFlags,

    #[command(flatten)]
    decisions: decisions::Flags,

    #[command(flatten)]
    log: LogFlags,
}

impl Serve {
    pub(crate) fn run(self) -> Result {
        flags::check_stdin_once(&[&self.facts.facts, &self.settings.values], &self.modules)?;
        self.log.install()?;
        let runtime = plimsoll_stock::runtime(Config::default())?;
        let _log = self.decisions.start(&runtime)?;
        let modules = self.settings.warnings.apply(engine::on_runtime(runtime)).load(
            &self.modules,
            Kind::Admission,
            &self.settings.read()?,
        )?;
        let facts = Arc::new(self.facts.cluster(&modules)?);
        let served = |LoadedModule { named, loaded }| ServedModule {
            name: named.name,
            loaded: Arc::new(loaded),
            mode: named.mode,
        };
        block_on(plimsoll_operator::serve(ServeConfig {
            modules: modules.into_iter().map(served).collect(),
            facts,
            listen: self.listen,
            tls: self
                .tls_cert
                .zip(self.tls_key)
                .map(|(certificate, key)| TlsFiles { certificate, key }),
            shutdown_delay: self.shutdown_delay,
        }))
    }
}
