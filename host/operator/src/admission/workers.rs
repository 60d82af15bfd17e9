//! Threads for rounds that take long.
//!
//! A thread whose guest keeps computing drops to the lowest priority, so that a runaway module
//! gets only idle processor time. The priority cannot be raised again, so that thread then exits.

use std::{
    cell::Cell,
    sync::{
        Mutex, MutexGuard,
        mpsc::{self, Sender},
    },
    thread,
};

use plimsoll_kube::api::locked;
use tokio::{runtime::Handle, sync::oneshot};

use crate::shared::tasks::lower_priority;

/// As many as the runtime has sandboxes.
const MAX_IDLE: usize = 64;

type Job = Box<dyn FnOnce() + Send>;

static IDLE: Mutex<Vec<Sender<Job>>> = Mutex::new(Vec::new());

thread_local! {
    static IS_DEMOTED: Cell<bool> = const { Cell::new(false) };
}

fn idle() -> MutexGuard<'static, Vec<Sender<Job>>> {
    locked(&IDLE)
}

/// Lowers the priority of the worker that calls it.
pub(super) fn demote() {
    IS_DEMOTED.set(true);
    lower_priority();
}

/// `None` if `work` panicked, or no thread could be started.
pub(super) async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let ((done, outcome), runtime) = (oneshot::channel(), Handle::current());
    let job = Box::new(move || {
        // An embedder's `Facts` may need the tokio runtime.
        let _context = runtime.enter();
        drop(done.send(work()));
    });
    let known = idle().pop();
    known.or_else(start)?.send(job).ok()?;
    outcome.await.ok()
}

fn start() -> Option<Sender<Job>> {
    let (sender, jobs) = mpsc::channel::<Job>();
    let own = sender.clone();
    let serve = move || {
        plimsoll_runtime::on_slow_call(demote);
        for job in jobs {
            job();
            let mut idle = idle();
            if IS_DEMOTED.get() || idle.len() >= MAX_IDLE {
                return;
            }
            idle.push(own.clone());
        }
    };
    thread::Builder::new().name("admission".into()).spawn(serve).ok().map(|_| sender)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shared::tasks::LOWEST_PRIORITY;

    #[tokio::test]
    async fn a_demoted_worker_takes_no_further_call_and_demotes_no_other_thread() {
        let priority = || rustix::process::getpriority_process(None).unwrap();
        let usual = priority();
        let demoted = run(move || {
            demote();
            priority()
        });
        assert_eq!(demoted.await, Some(LOWEST_PRIORITY));
        assert_eq!((run(priority).await, priority()), (Some(usual), usual));
    }
}
