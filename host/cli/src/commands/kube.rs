//! The flags that choose a cluster, as kubectl has them.

use std::path::PathBuf;

use anyhow::Context;
use kube::{Client, Config};
use plimsoll_kube::connect;

use crate::Result;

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
        connect::load_config(self.kubeconfig.as_deref(), self.context.clone()).await
    }

    pub(crate) async fn client(&self) -> anyhow::Result<Client> {
        Ok(connect::client(self.config().await?)?)
    }
}

/// Runs a command that talks to a cluster.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let threads = tokio::runtime::Runtime::new().context("cannot start threads")?;
    let outcome = threads.block_on(work);
    // A call or a load that nobody waits for any more must not delay the exit.
    threads.shutdown_background();
    outcome
}
