//! Limits how many calls compute at once. A call gives up its permit while it waits for a fact.
//! This is for calls on blocking threads; admission waits without a thread.

use std::{cell::RefCell, pin::pin, sync::Arc};

use futures::FutureExt;
use tokio::{
    runtime::Handle,
    sync::{OwnedSemaphorePermit, Semaphore},
    task::JoinError,
};

/// Each waiting call holds a thread. Beyond half of tokio's threads, a call keeps its permit.
static WAITING: Semaphore = Semaphore::const_new(256);

thread_local! {
    static PERMIT: RefCell<Option<OwnedSemaphorePermit>> = const { RefCell::new(None) };
}

/// A semaphore for module calls. Clones share its permits.
#[derive(Clone)]
pub struct CallLimiter(Arc<Semaphore>);

impl CallLimiter {
    /// A limiter that lets `count` calls run at once.
    pub fn new(count: usize) -> Self {
        Self(Arc::new(Semaphore::new(count)))
    }

    /// Waits for a permit, and then runs `work` on a thread that may block.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, JoinError> {
        /// Releases the permit, even after a panic.
        struct Release;
        impl Drop for Release {
            fn drop(&mut self) {
                PERMIT.take();
            }
        }
        let permit = self.0.clone().acquire_owned().await.ok();
        let work = move || {
            let _release = Release;
            PERMIT.set(permit);
            work()
        };
        tokio::task::spawn_blocking(work).await
    }
}

/// Blocks until `lookup` ends, and releases this thread's permit while it waits.
pub(super) fn wait<T>(runtime: &Handle, lookup: impl Future<Output = T>) -> T {
    runtime.block_on(async {
        let mut lookup = pin!(lookup);
        if let Some(found) = lookup.as_mut().now_or_never() {
            return found;
        }
        let Ok(_waiting) = WAITING.try_acquire() else { return lookup.await };
        let limiter = PERMIT.take().map(|permit| permit.semaphore().clone());
        let found = lookup.await;
        if let Some(limiter) = limiter {
            PERMIT.set(limiter.acquire_owned().await.ok());
        }
        found
    })
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn a_call_releases_its_permit_while_it_waits_for_a_fact() {
        let (limiter, runtime) = (CallLimiter::new(1), Handle::current());
        let ((reply, fact), (started, is_waiting)) = (oneshot::channel(), oneshot::channel());
        let free = limiter.0.clone();
        let first = limiter.run(move || {
            started.send(()).unwrap();
            (wait(&runtime, fact), free.available_permits())
        });
        let second = async {
            is_waiting.await.unwrap();
            limiter.run(move || reply.send(7)).await
        };
        let (first, _) = tokio::join!(first, second);
        assert_eq!(first.unwrap(), (Ok(7), 0));
        assert_eq!(limiter.0.available_permits(), 1);
    }
}
