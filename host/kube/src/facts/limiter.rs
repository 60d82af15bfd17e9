//! A bound on the calls that compute at once, against which a call does not count while it waits
//! for a fact. It is for calls on blocking threads; admission waits without a thread.

use std::{cell::RefCell, pin::pin, sync::Arc};

use futures::FutureExt;
use tokio::{
    runtime::Handle,
    sync::{OwnedSemaphorePermit, Semaphore},
    task::JoinError,
};

/// Each call that waits holds a thread. Beyond half of tokio's, it keeps its turn as well.
static WAITING: Semaphore = Semaphore::const_new(256);

thread_local! {
    static TURN: RefCell<Option<OwnedSemaphorePermit>> = const { RefCell::new(None) };
}

/// Clones share their turns.
#[derive(Clone)]
pub struct CallLimiter(Arc<Semaphore>);

impl CallLimiter {
    /// A limiter that lets `count` calls run at once.
    pub fn new(count: usize) -> Self {
        Self(Arc::new(Semaphore::new(count)))
    }

    /// Waits for a turn, and then runs `work` on a thread that may block.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, JoinError> {
        /// Ends the turn after a panic too.
        struct Ending;
        impl Drop for Ending {
            fn drop(&mut self) {
                TURN.take();
            }
        }
        let turn = self.0.clone().acquire_owned().await.ok();
        let work = move || {
            let _ending = Ending;
            TURN.set(turn);
            work()
        };
        tokio::task::spawn_blocking(work).await
    }
}

/// Blocks until `lookup` ends. If that is not at once, another call gets this thread's turn.
pub(super) fn wait<T>(runtime: &Handle, lookup: impl Future<Output = T>) -> T {
    runtime.block_on(async {
        let mut lookup = pin!(lookup);
        if let Some(found) = lookup.as_mut().now_or_never() {
            return found;
        }
        let Ok(_waiting) = WAITING.try_acquire() else { return lookup.await };
        let turns = TURN.take().map(|turn| turn.semaphore().clone());
        let found = lookup.await;
        if let Some(turns) = turns {
            TURN.set(turns.acquire_owned().await.ok());
        }
        found
    })
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn a_call_that_waits_for_a_fact_lets_another_run_and_then_needs_a_turn_again() {
        let (turns, runtime) = (CallLimiter::new(1), Handle::current());
        let ((reply, fact), (started, is_waiting)) = (oneshot::channel(), oneshot::channel());
        let free = turns.0.clone();
        let first = turns.run(move || {
            started.send(()).unwrap();
            (wait(&runtime, fact), free.available_permits())
        });
        let second = async {
            is_waiting.await.unwrap();
            turns.run(move || reply.send(7)).await
        };
        let (first, _) = tokio::join!(first, second);
        assert_eq!(first.unwrap(), (Ok(7), 0));
        assert_eq!(turns.0.available_permits(), 1);
    }
}
