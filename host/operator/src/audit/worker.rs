//! The threads and the connection that audits run on.
//!
//! They are a Tokio runtime of their own at the lowest priority, so that even decrypting and
//! parsing a page takes no time from a webhook, and no page delays the lease or a fact.

use std::sync::Arc;

use anyhow::Context;
use kube::Client;
use plimsoll_engine::exemptions::Exemptions;
use tokio::runtime::{Builder, Handle, Runtime};

use super::{
    pace::Pace,
    scan::{Audit, Scan},
    schedule::Subject,
};
use crate::shared::tasks::lower_priority;

pub(super) struct Worker {
    threads: Threads,
    client: Client,
    exemptions: Arc<Exemptions>,
    has_reports: bool,
}

/// A runtime that may be dropped inside another. It is `None` only while it is being dropped.
struct Threads(Option<Runtime>, Handle);

impl Drop for Threads {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

impl Threads {
    fn start() -> std::io::Result<Self> {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(1).thread_name("audit").on_thread_start(lower_priority).enable_all();
        let runtime = builder.build()?;
        let handle = runtime.handle().clone();
        Ok(Self(Some(runtime), handle))
    }

    fn handle(&self) -> &Handle {
        &self.1
    }
}

impl Worker {
    pub(super) fn start(
        mut cluster: kube::Config,
        exemptions: Arc<Exemptions>,
        has_reports: bool,
    ) -> anyhow::Result<Self> {
        let threads = Threads::start().context("cannot start the audit's threads")?;
        // An audit is in no hurry, so it waits for as long as a busy API server asks.
        cluster.default_retry = true;
        let client = {
            let _inside = threads.handle().enter();
            plimsoll_kube::connect::client(cluster)?
        };
        Ok(Self { threads, client, exemptions, has_reports })
    }

    /// Audits `subjects` together. Those that become outdated meanwhile have no result.
    pub(super) async fn audit(&self, subjects: Vec<Arc<Subject>>) -> Vec<Audit> {
        if subjects.is_empty() {
            return Vec::new();
        }
        let (client, exemptions) = (self.client.clone(), self.exemptions.clone());
        let (operator, has_reports) = (Handle::current(), self.has_reports);
        let scan = move || {
            let (own, pace) = (Handle::current(), Pace::start());
            Scan { client, exemptions, own, operator, pace }.run(subjects, has_reports)
        };
        // A crash here must not end the process, which also serves the webhooks.
        self.threads.handle().spawn_blocking(scan).await.unwrap_or_else(|_| {
            tracing::error!("an audit crashed");
            Vec::new()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shared::tasks::LOWEST_PRIORITY;

    #[tokio::test]
    async fn only_the_audits_threads_have_the_lowest_priority() {
        let priority = || rustix::process::getpriority_process(None).unwrap();
        let (usual, threads) = (priority(), Threads::start().unwrap());
        let listing = threads.handle().spawn(async move { priority() }).await.unwrap();
        let judging = threads.handle().spawn_blocking(priority).await.unwrap();
        assert_eq!([listing, judging, priority()], [LOWEST_PRIORITY, LOWEST_PRIORITY, usual]);
    }
}
