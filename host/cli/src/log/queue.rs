//! The lines that wait to be written. When the queue is full, new lines are counted and dropped.

use std::{
    io::{self, Write},
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    thread::{self, ThreadId},
    time::Duration,
};

/// About 15,000 denials. The batch that is being written can be as large again.
const MAX_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct Queue {
    state: Mutex<State>,
    filled: Condvar,
    emptied: Condvar,
}

#[derive(Default)]
struct State {
    lines: Vec<Vec<u8>>,
    bytes: usize,
    /// Dropped lines that have not been reported yet.
    lost: u64,
    is_writing: bool,
    /// The writing thread, whose own line about a loss is never dropped.
    writer: Option<ThreadId>,
}

impl Queue {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn push(&self, line: Vec<u8>) {
        let mut state = self.lock();
        if state.bytes + line.len() > MAX_BYTES && state.writer != Some(thread::current().id()) {
            state.lost += 1;
            return;
        }
        state.bytes += line.len();
        state.lines.push(line);
        if !state.is_writing {
            self.filled.notify_one();
        }
    }

    /// Writes lines for ever. After a loss, `report_loss` is called once a write has succeeded.
    pub(super) fn drain(&self, write: fn(&[u8]) -> io::Result<()>, report_loss: fn(u64)) {
        self.lock().writer = Some(thread::current().id());
        loop {
            let mut state = self.lock();
            state.is_writing = false;
            self.emptied.notify_all();
            let waited = self.filled.wait_while(state, |state| state.lines.is_empty());
            state = waited.unwrap_or_else(PoisonError::into_inner);
            (state.is_writing, state.bytes) = (true, 0);
            let lines = std::mem::take(&mut state.lines);
            drop(state);

            let (mut failed, mut succeeded) = (0, false);
            for line in lines {
                succeeded = write(&line).is_ok();
                failed += u64::from(!succeeded);
            }
            state = self.lock();
            state.lost += failed;
            let lost = if succeeded { std::mem::take(&mut state.lost) } else { 0 };
            drop(state);
            if lost > 0 {
                report_loss(lost);
            }
        }
    }

    /// Waits until all lines are written, or `timeout` has run out.
    pub(super) fn flush(&self, timeout: Duration) {
        let is_busy = |state: &mut State| state.is_writing || !state.lines.is_empty();
        drop(self.emptied.wait_timeout_while(self.lock(), timeout, is_busy));
    }
}

/// The formatter hands over each line in one piece.
impl Write for &Queue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.push(line.into());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
