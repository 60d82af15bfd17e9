//! One candidate, and the calls that wait for it.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicUsize, Ordering::Relaxed},
    mpsc::{self, Receiver, Sender},
};

use plimsoll_runtime::{Call, Kind, Loaded, Observer};

use crate::shared::{
    registry::Version,
    scores::{Pair, Scores, revisions},
};

/// Enough for a few seconds of a busy webhook's requests.
const QUEUE_BYTES: usize = 32 << 20;

pub(super) struct ShadowRun {
    versions: [Arc<Version>; 2],
    revisions: String,
    scores: Scores,
    queue: Sender<Arc<Call>>,
    queued_bytes: AtomicUsize,
}

impl ShadowRun {
    /// Runs until the result is dropped. A candidate gets only one thread.
    pub(super) fn start(pair: Pair<'_>, scores: Scores) -> Arc<Self> {
        let (queue, calls) = mpsc::channel();
        let (versions, revisions) = (pair.map(Arc::clone), revisions(pair));
        let run = Arc::new(Self {
            versions,
            revisions,
            scores,
            queue,
            queued_bytes: AtomicUsize::new(0),
        });
        let weak = Arc::downgrade(&run);
        pair[0].loaded.watch(weak.clone());
        // Without the thread, the queue fills and every call counts as skipped.
        if let Err(error) =
            std::thread::Builder::new().name("shadow".into()).spawn(move || work(&weak, &calls))
        {
            tracing::warn!(module = pair[0].name, %error, "cannot run the candidate");
        }
        run
    }

    pub(super) fn is_of(&self, pair: Pair<'_>) -> bool {
        self.versions.iter().zip(pair).all(|(own, other)| Arc::ptr_eq(&own.loaded, &other.loaded))
    }

    pub(super) fn offer(&self, call: Arc<Call>) {
        let bytes = call.estimated_bytes();
        if self.queued_bytes.fetch_add(bytes, Relaxed) + bytes > QUEUE_BYTES
            || self.queue.send(call).is_err()
        {
            self.queued_bytes.fetch_sub(bytes, Relaxed);
            self.scores.count(&self.versions[0].name, &self.revisions, None, "");
        }
    }
}

fn work(run: &Weak<ShadowRun>, calls: &Receiver<Arc<Call>>) {
    for call in calls {
        let Some(run) = run.upgrade() else { return };
        let [active, candidate] = &run.versions;
        let (outcome, subject) =
            plimsoll_decisions::shadow(&active.loaded, &call, &candidate.loaded, &*candidate.facts);
        run.queued_bytes.fetch_sub(call.estimated_bytes(), Relaxed);
        run.scores.count(&active.name, &run.revisions, Some(&outcome), &subject);
    }
}

impl Observer for ShadowRun {
    fn wants(&self, _: Kind) -> bool {
        true
    }

    fn observe(&self, _: &Loaded, call: Arc<Call>) {
        self.offer(call);
    }
}
