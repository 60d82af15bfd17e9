//! One call of a module. It computes in rounds, and waits for facts between them.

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
pub(super) enum CallError {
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

impl CallError {
    /// A label for metrics, from a closed set.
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

/// The answer, if every round is brief and every fact is at hand.
pub(super) fn run_briefly(version: &Version, mut admission: Admission) -> Option<Answer> {
    loop {
        match admission.run_briefly()? {
            Step::Done(answer) => return answer.ok(),
            Step::Needs(queries) if queries.is_empty() => {}
            Step::Needs(queries) => {
                let replies = version.cluster.as_ref()?.replies(&queries).collect::<Vec<_>>();
                let mut replies = replies.now_or_never()?.into_iter();
                replies.try_for_each(|reply| admission.supply(reply)).ok()?;
            }
        }
    }
}

pub(super) struct ModuleCall<'a> {
    pub(super) version: &'a Arc<Version>,
    pub(super) policy: FailurePolicy,
    /// When the API server must have its response.
    pub(super) deadline: Instant,
    /// The size of the request, in bytes.
    pub(super) size: usize,
    pub(super) metrics: &'a Metrics,
    /// The call's share of the module's queue, which it takes when it first has to wait.
    pub(super) reservation: Option<SemaphorePermit<'a>>,
}

impl ModuleCall<'_> {
    pub(super) async fn run(mut self, mut admission: Admission) -> Result<Answer, CallError> {
        let (version, mut unanswered) = (self.version, Vec::new());
        loop {
            // Most rounds take less time than handing them to another thread would.
            let inline = unanswered
                .is_empty()
                .then(|| version.queue.try_inline(self.policy, || admission.run_briefly()));
            let step;
            (admission, step) = match inline.flatten() {
                Some(step) => (admission, step),
                None => self.compute(admission, std::mem::take(&mut unanswered)).await?,
            };
            match (step, &version.cluster) {
                (Step::Done(answer), _) => return Ok(answer?),
                (Step::Needs(queries), Some(facts)) => {
                    self.look_up(&mut admission, facts, &queries).await?;
                }
                // Facts from files are in memory, so the worker looks them up.
                (Step::Needs(queries), None) => unanswered = queries,
            }
        }
    }

    fn enqueue(&mut self) -> Result<(), CallError> {
        if self.reservation.is_none() {
            let version = self.version;
            self.reservation =
                Some(version.queue.waiting.reserve(self.size).ok_or(CallError::Overloaded)?);
        }
        Ok(())
    }

    /// Waits for facts, without holding a permit or a thread.
    async fn look_up(
        &mut self,
        admission: &mut Admission,
        facts: &ClusterFacts,
        queries: &[Query],
    ) -> Result<(), CallError> {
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

    /// Answers the `unanswered` queries and runs one round, on a worker thread.
    async fn compute(
        &mut self,
        mut admission: Admission,
        unanswered: Vec<Query>,
    ) -> Result<(Admission, Step), CallError> {
        self.enqueue()?;
        let version = self.version.clone();
        let permit =
            version.queue.acquire(self.policy, self.deadline).await.ok_or(CallError::Overloaded)?;
        let held = (permit, self.metrics.start_call(&version.name));
        let round = workers::run(move || {
            // The permit is held for as long as the guest runs, even if the caller has hung up.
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
        round.await.ok_or(CallError::Crashed)
    }
}
