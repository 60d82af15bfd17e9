//! The flags that choose a cluster, as in kubectl, and the connection to it.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::Context;
use kube::{Client, Config};
use plimsoll_contract::{Diagnostic, facts::Query};
use plimsoll_kube::{api::ApiError, connect, facts::LiveFacts};
use plimsoll_runtime::{Facts, LookupError};
use tokio::runtime::{Builder, Runtime};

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
    let threads = Runtime::new().context("cannot start threads")?;
    let outcome = threads.block_on(work);
    // A call or a load that nobody waits for any more must not delay the exit.
    threads.shutdown_background();
    outcome
}

/// The API server's own limit for a request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// For the first request, which only checks that the cluster can be reached.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// A connection to a cluster, for a command whose own code blocks.
pub(crate) struct Live {
    pub(crate) client: Client,
    /// The API server's `gitVersion`, such as `v1.34.3`.
    pub(crate) version: String,
    facts: LiveFacts,
    threads: Runtime,
}

impl Live {
    /// Checks the connection, so that an unreachable cluster is one error and not one per object.
    pub(crate) fn connect(flags: &KubeFlags) -> Result<Self> {
        let threads = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let threads = threads.context("cannot start threads")?;
        let client = threads.block_on(flags.client())?;
        let version = threads.block_on(within(CONNECT_TIMEOUT, client.apiserver_version()));
        let version = version.context("cannot use the cluster")?.git_version;
        let facts = threads.block_on(async { LiveFacts::new(client.clone()) });
        Ok(Self { client, version, facts, threads })
    }

    /// Waits for `work`, which sets its own timeouts.
    pub(crate) fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.threads.block_on(work)
    }

    /// Waits for one request. The error says that the command cannot do `action`.
    pub(crate) fn call<T>(
        &self,
        action: &str,
        request: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, Diagnostic> {
        let answer = self.block_on(within(REQUEST_TIMEOUT, request));
        answer.map_err(|error| Diagnostic::new(format!("cannot {action}: {error}")))
    }
}

impl Facts for Live {
    fn resolve(&self, query: &Query) -> Result<Option<Arc<str>>, LookupError> {
        self.facts.resolve(query)
    }
}

async fn within<T>(
    limit: Duration,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<T, ApiError> {
    let message = format!("it did not answer in {} seconds", limit.as_secs());
    let answer = tokio::time::timeout(limit, request).await;
    Ok(answer.unwrap_or_else(|_| Err(kube::Error::Service(message.into())))?)
}
