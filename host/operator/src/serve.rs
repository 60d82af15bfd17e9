//! The admission webhook alone, for fixed modules and without a cluster.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::ensure;
use plimsoll_runtime::{Facts, Kind, Loaded, Mode};

use crate::{
    admission::routes,
    shared::{
        metrics::Metrics,
        registry::Version,
        server::{self, Lifecycle},
        tls::{ServingCertificate, files::TlsFiles},
    },
};

/// A module for [`serve`].
pub struct ServedModule {
    /// Its name in messages and metrics.
    pub name: String,
    /// The module.
    pub loaded: Arc<Loaded>,
    /// Whether its decisions take effect.
    pub mode: Mode,
}

/// What [`serve`] serves, and where.
pub struct ServeConfig {
    /// The modules. Each gets the requests that it matches.
    pub modules: Vec<ServedModule>,
    /// Answers the modules' queries.
    pub facts: Arc<dyn Facts + Send + Sync>,
    /// The address to listen on.
    pub listen: SocketAddr,
    /// The certificate and key. Without them, the server speaks plain HTTP.
    pub tls: Option<TlsFiles>,
    /// How long to go on serving after a signal to stop.
    pub shutdown_delay: Duration,
}

/// Serves `/validate` and `/mutate` until the process is told to stop.
pub async fn serve(config: ServeConfig) -> anyhow::Result<()> {
    let (lifecycle, metrics) = (Lifecycle::default(), Metrics::new());
    let mut versions = Vec::new();
    for ServedModule { name, loaded, mode } in config.modules {
        let (manifest, digest) = (loaded.module().manifest(), loaded.module().digest().to_string());
        let kind = manifest.kind;
        ensure!(
            kind == Kind::Admission,
            "the kind of module `{name}` is `{kind}`, not `admission`"
        );
        metrics.set_version(&name, kind.as_str(), &manifest.version, &digest);
        loaded.record_as(&name);
        versions.push((Arc::new(Version::new(name, loaded, config.facts.clone(), mode)), mode));
    }

    let acceptor = config.tls.map(|files| {
        let presented = ServingCertificate::new(metrics.clone());
        files.present(presented.clone())?;
        presented.acceptor()
    });
    let acceptor = acceptor.transpose()?;
    lifecycle.stop_on_signal(config.shutdown_delay)?;
    let listener = server::bind("webhook", config.listen).await?;
    let routes =
        server::health_routes(&lifecycle, &metrics).merge(routes::standalone(versions, metrics));
    lifecycle.set_ready();
    server::run(listener, acceptor, routes, lifecycle).await;
    Ok(())
}
