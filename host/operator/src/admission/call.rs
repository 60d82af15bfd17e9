//! One call of a module: rounds that compute, each in a turn, and waits for facts between them.

use std::{
    pin::pin,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use futures::{FutureExt, StreamExt};
use plimsoll_contract::{
    admission::{Answer, FailurePolicy},
    facts::Query,
};
use plimsoll_kube::facts::ClusterFacts;
use plimsoll_runtime::{Admission, Fault, Step};
use tokio::{sync::SemaphorePermit, time::Instant};

use super::workers;
use crate::shared::{metrics::Metrics, registry::Version};

/// Why a call has no answer. Each message continues the words "the module".
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error("has too many requests waiting")]
    Overloaded,
    #[error("ran out of time (its webhook's limit is {0} s)")]
    Timeout(u64),
    #[error("is not loaded: {0}")]
    NotLoaded(String),
    #[error("could not be run: the host crashed")]
    Crashed,
}

impl Failure {
    /// One of a closed set, for metrics.
    pub(super) fn label(&self) -> &'static str {
        match self {
            Self::Fault(fault) => fault.label(),
            Self::Overloaded => "overloaded",
            Self::Timeout(_) => "timeout",
            Self::NotLoaded(_) => "not-loaded",
            Self::Crashed => "host",
        }
    }
}

pub(super) struct Call<'a> {
    pub(super) version: &'a Arc<Version>,
    pub(super) policy: FailurePolicy,
    /// When the API server must have its response.
    pub(super) deadline: Instant,
    /// Of the request, in bytes.
    pub(super) size: usize,
    pub(super) metrics: &'a Metrics,
    /// In the module's queue, from its first wait on.
    pub(super) place: Option<SemaphorePermit<'a>>,
}

impl Call<'_> {
    pub(super) async fn run(mut self, mut admission: Admission) -> Result<Answer, Failure> {
        let (version, mut unanswered) = (self.version, Vec::new());
        loop {
            // Most rounds take less time than handing them to another thread would.
            let brief = unanswered
                .is_empty()
                .then(|| version.queue.try_inline(self.policy, || admission.run_briefly()));
            let step;
            (admission, step) = match brief.flatten() {
                Some(step) => (admission, step),
                None => self.compute(admission, std::mem::take(&mut unanswered)).await?,
            };
            match (step, &version.cluster) {
                (Step::Done(answer), _) => return Ok(answer?),
                (Step::Needs(queries), Some(facts)) => {
                    self.look_up(&mut admission, facts, &queries).await?;
                }
                // Facts from files are in memory, so finding them is computing too.
                (Step::Needs(queries), None) => unanswered = queries,
            }
        }
    }

    fn enqueue(&mut self) -> Result<(), Failure> {
        if self.place.is_none() {
            let version = self.version;
            self.place = Some(version.queue.waiting.reserve(self.size).ok_or(Failure::Overloaded)?);
        }
        Ok(())
    }

    /// Holds neither a turn nor a thread.
    async fn look_up(
        &mut self,
        admission: &mut Admission,
        facts: &ClusterFacts,
        queries: &[Query],
    ) -> Result<(), Failure> {
        let mut replies = pin!(facts.replies(queries));
        loop {
            let reply = match replies.next().now_or_never() {
                Some(reply) => reply,
                None => {
                    self.enqueue()?;
                    replies.next().await
                }
            };
            let Some(reply) = reply else { return Ok(()) };
            admission.supply(reply)?;
        }
    }

    /// Runs one round on a worker, once `unanswered` have their replies.
    async fn compute(
        &mut self,
        mut admission: Admission,
        unanswered: Vec<Query>,
    ) -> Result<(Admission, Step), Failure> {
        self.enqueue()?;
        let version = self.version.clone();
        let turn =
            version.queue.acquire(self.policy, self.deadline).await.ok_or(Failure::Overloaded)?;
        let held = (turn, self.metrics.start_call(&version.name));
        let round = workers::run(move || {
            // Held for as long as the guest runs, even if the caller has hung up.
            let (_held, queue, started) = (held, &version.queue, Instant::now());
            if queue.hit_limit.load(Relaxed) {
                workers::demote();
            }
            let supplied =
                version.facts.resolve_all(&unanswered).try_for_each(|it| admission.supply(it));
            let step = supplied.map_or_else(|fault| Step::Done(Err(fault)), |()| admission.run());
            let hit_limit =
                matches!(step, Step::Done(Err(Fault::OutOfFuel { .. } | Fault::Deadline { .. })));
            queue.hit_limit.store(hit_limit, Relaxed);
            queue.record_duration(started.elapsed());
            (admission, step)
        });
        round.await.ok_or(Failure::Crashed)
    }
}
