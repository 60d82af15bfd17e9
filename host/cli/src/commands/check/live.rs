//! A cluster that is only read.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::Context;
use kube::Client;
use plimsoll_contract::facts::Query;
use plimsoll_manifests::Cluster;
use plimsoll_operator::{RawObject, facts::LiveFacts};
use plimsoll_runtime::{Facts, LookupError};
use serde_json::value::RawValue;
use tokio::runtime::{Builder, Runtime};

use crate::{
    commands::kube::KubeFlags,
    failure::{Failure, Result},
};

/// The API server's own limit for a request.
const PATIENCE: Duration = Duration::from_secs(60);
/// For the first request, which only finds out whether anyone is there.
const GREETING: Duration = Duration::from_secs(15);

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
        live.within(GREETING, live.client.apiserver_version())
            .map_err(|error| Failure::new(format!("cannot use the cluster: {}", explain(error))))?;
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
        self.within(PATIENCE, request)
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

    /// What the cluster would say once it also held `files`.
    pub(super) fn resolve(
        &self,
        files: &Cluster,
        query: &Query,
    ) -> std::result::Result<Option<Arc<str>>, LookupError> {
        let live = || self.facts.resolve(query);
        Ok(match (query, files.supplied(query)) {
            (Query::AccessReview { .. }, Some(supplied)) if supplied.contains("true") => {
                Some(supplied)
            }
            (_, None) | (Query::AccessReview { .. }, _) => live()?,
            // Files may only guess at how a kind is served.
            (Query::Kind { .. }, supplied) => live()?.or(supplied),
            (Query::List { .. }, Some(supplied)) => Some(overlay(live()?.as_deref(), &supplied)),
            (_, supplied) => supplied,
        })
    }
}

/// Leaves each object as text, since one that nests too deeply to parse is still a fact.
fn overlay(live: Option<&str>, supplied: &str) -> Arc<str> {
    let parse = |list| serde_json::from_str::<Vec<&RawValue>>(list).unwrap_or_default();
    let mut objects = BTreeMap::new();
    for json in live.into_iter().chain([supplied]).flat_map(parse).map(RawValue::get) {
        let metadata = serde_json::from_str::<RawObject<()>>(json).map(|it| it.metadata);
        objects.insert(metadata.map(|it| (it.namespace, it.name)).unwrap_or_default(), json);
    }
    format!("[{}]", Vec::from_iter(objects.into_values()).join(",")).into()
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
