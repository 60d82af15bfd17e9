//! A line on a terminal that shows that long work is moving.

use std::{fmt::Write, time::Duration};

use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle};

/// Work that is quicker than this shows nothing.
const DELAY: Duration = Duration::from_millis(300);
const BAR_WIDTH: u64 = 20;

/// The line of one task. Dropping it erases the line.
pub(crate) struct Progress(ProgressBar);

impl Progress {
    /// Starts a task of `steps` steps, or 0 if that is unknown.
    pub(crate) fn start(task: &str, steps: usize) -> Self {
        let progress = Self(ProgressBar::new(steps as u64).with_finish(ProgressFinish::AndClear));
        if !progress.0.is_hidden() {
            progress.show_as(task);
            progress.0.enable_steady_tick(DELAY / 2);
        }
        progress
    }

    fn show_as(&self, task: &str) {
        let task = task.to_owned();
        let line = move |state: &ProgressState, out: &mut dyn Write| {
            _ = match (state.pos(), state.len().unwrap_or_default()) {
                _ if state.elapsed() < DELAY => Ok(()),
                (0, 0) => write!(out, "{task}…"),
                (done, 0) => write!(out, "{task}… {done}"),
                (done, steps) => {
                    let filled = "=".repeat((done.min(steps) * BAR_WIDTH / steps) as usize);
                    write!(out, "{task}… [{filled:0$}] {done}/{steps}", BAR_WIDTH as usize)
                }
            };
        };
        let style = ProgressStyle::with_template("{line}").map(|it| it.with_key("line", line));
        style.into_iter().for_each(|style| self.0.set_style(style));
    }

    pub(crate) fn step(&self) {
        self.0.inc(1);
    }

    /// Goes on to another task, of unknown length.
    pub(crate) fn begin(&self, task: &str) {
        self.show_as(task);
        self.0.set_length(0);
        self.0.set_position(0);
    }

    /// Sets the number of steps that are left.
    pub(crate) fn remaining(&self, steps: usize) {
        self.0.set_length(self.0.position().saturating_add(steps as u64));
    }

    /// Takes the line off the terminal while `print` runs.
    pub(crate) fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        self.0.suspend(print)
    }
}

/// Runs `work` as a task of `steps` steps, or 0 if that is unknown.
pub(crate) fn show<T>(task: &str, steps: usize, work: impl FnOnce(&Progress) -> T) -> T {
    work(&Progress::start(task, steps))
}
