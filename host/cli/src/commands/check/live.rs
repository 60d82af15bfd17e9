//! A cluster that is only read.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use kube::Client;
use plimsoll_contract::facts::Query;
use plimsoll_operator::facts::LiveFacts;
use plimsoll_runtime::{Facts, LookupError};
use tokio::runtime::{Builder, Runtime};

use crate::{Error, Result, commands::kube::KubeFlags};

/// The API server's own limit for a request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// For the first request, which only finds out whether anyone is there.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

pub(crate) struct Live {
    pub(crate) client: Client,
    pub(crate) facts: LiveFacts,
    threads: Runtime,
}

impl Live {
    /// A cluster that is out of reach is one error, rather than a fault on every object.
    pub(crate) fn connect(flags: &KubeFlags) -> Result<Self> {
        let threads = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let threads = threads.context("cannot start threads")?;
        let client = threads.block_on(flags.client())?;
        let facts = threads.block_on(async { LiveFacts::new(client.clone()) });
        let live = Self { client, facts, threads };
        live.within(CONNECT_TIMEOUT, live.client.apiserver_version())
            .map_err(|error| Error::new(format!("cannot use the cluster: {}", explain(error))))?;
        Ok(live)
    }

    /// Waits for `work`, which sets its own time limits.
    pub(crate) fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.threads.block_on(work)
    }

    /// Waits for one request, but not for ever.
    pub(crate) fn call<T>(
        &self,
        request: impl Future<Output = kube::Result<T>>,
    ) -> kube::Result<T> {
        self.within(REQUEST_TIMEOUT, request)
    }

    fn within<T>(
        &self,
        limit: Duration,
        request: impl Future<Output = kube::Result<T>>,
    ) -> kube::Result<T> {
        let late = || format!("it did not answer in {} seconds", limit.as_secs());
        let answered = self.threads.block_on(async { tokio::time::timeout(limit, request).await });
        answered.unwrap_or_else(|_| Err(kube::Error::Service(late().into())))
    }
}

impl Facts for Live {
    fn resolve(&self, query: &Query) -> Result<Option<Arc<str>>, LookupError> {
        self.facts.resolve(query)
    }
}

/// One line that quotes no object.
pub(crate) fn explain(error: kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message,
        // The parser's message may quote a Secret.
        kube::Error::SerdeError(_) => "the API server's answer has an unexpected shape".into(),
        other => format!("cannot reach the API server: {}", anyhow::Error::new(other).root_cause()),
    }
}
