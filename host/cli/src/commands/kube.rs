//! The flags that choose a cluster, as kubectl has them.

use std::path::PathBuf;

use anyhow::Context;
use kube::{
    Client, Config,
    config::{Kubeconfig, KubeconfigError},
};
use plimsoll_operator::connect;

use crate::failure::Result;

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct KubeFlags {
    /// The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or the Pod's own account]
    #[arg(long, value_name = "FILE")]
    pub(crate) kubeconfig: Option<PathBuf>,

    /// The context to use [default: the current one]
    #[arg(long, value_name = "NAME")]
    pub(crate) context: Option<String>,
}

impl KubeFlags {
    pub(crate) async fn config(&self) -> anyhow::Result<Config> {
        let read = match &self.kubeconfig {
            Some(path) => Kubeconfig::read_from(path),
            None => read_listed(),
        };
        let kubeconfig = match read {
            Ok(kubeconfig) => kubeconfig,
            // The parser's message quotes the file, which holds credentials.
            Err(KubeconfigError::Parse(_)) => {
                anyhow::bail!("the kubeconfig is not valid; `kubectl config view` says where")
            }
            Err(error) if self.kubeconfig.is_none() && self.context.is_none() => {
                return Config::incluster()
                    .map_err(|_| anyhow::anyhow!("cannot find a cluster: {error}"));
            }
            Err(error) => anyhow::bail!("{error}"),
        };
        let config = connect::config(kubeconfig, self.context.clone()).await;
        config.map_err(|error| anyhow::anyhow!("cannot use the kubeconfig: {error}"))
    }

    pub(crate) async fn client(&self) -> anyhow::Result<Client> {
        Ok(connect::client(self.config().await?)?)
    }
}

/// The files in `KUBECONFIG`, merged. kubectl passes over one that does not exist, and kube fails.
fn read_listed() -> std::result::Result<Kubeconfig, KubeconfigError> {
    let listed = std::env::var_os("KUBECONFIG").unwrap_or_default();
    let mut files = std::env::split_paths(&listed).filter(|path| path.exists());
    let Some(first) = files.next() else { return Kubeconfig::read() };
    files.try_fold(Kubeconfig::read_from(first)?, |all, path| {
        all.merge(Kubeconfig::read_from(path)?)
    })
}

/// Runs a command that talks to a cluster.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let threads = tokio::runtime::Runtime::new().context("cannot start threads")?;
    let outcome = threads.block_on(work);
    // A call or a load that nobody waits for any more must not delay the exit.
    threads.shutdown_background();
    outcome
}
