//! The [`Engine`] itself, and how it reports to the program that embeds it.

use plimsoll_contract::Diagnostic;
use plimsoll_runtime::{ChartInputs, Config, Runtime};
use rayon::prelude::*;

use crate::error::{Problem, Result};

/// How serious a reported problem is. The most serious is the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// A part of the work failed, or an object is denied.
    Error,
    /// Probably a mistake.
    Warning,
    /// An assumption, or something that was skipped.
    Note,
}

/// Receives warnings and progress while the engine works. `()` discards them.
pub trait Reporter: Send + Sync {
    /// Receives a problem that does not stop the operation.
    fn report(&self, _level: Level, _problem: &Problem) {}

    /// Announces a task of `steps` steps, or 0 if that is unknown. The engine calls the returned
    /// function after each step, and drops it when the task ends.
    fn start_task(&self, _task: &str, _steps: usize) -> Box<dyn Fn() + Sync> {
        Box::new(|| ())
    }
}

impl Reporter for () {}

type RegistryConfig = dyn Fn() -> Result<plimsoll_registry::Config> + Send + Sync;

/// Loads modules and runs them. Threads may share one engine; every method blocks.
pub struct Engine {
    pub(crate) runtime: Runtime,
    pub(crate) reporter: Box<dyn Reporter>,
    pub(crate) registry: Box<RegistryConfig>,
    pub(crate) is_strict: bool,
    pub(crate) lists_all_warnings: bool,
    pub(crate) defers_snapshots: bool,
    /// Without these, each render of a chart gets [`ChartInputs::random`].
    pub(crate) charts: Option<ChartInputs>,
}

impl Engine {
    /// An engine that reports nothing, and keeps compiled guests in the user's cache folder.
    pub fn new() -> Result<Self> {
        Ok(Self::with_runtime(plimsoll_stock::runtime(Config::default())?))
    }

    /// An engine on a runtime of the caller's own.
    pub fn with_runtime(runtime: Runtime) -> Self {
        Self {
            runtime,
            reporter: Box::new(()),
            registry: Box::new(|| Ok(Default::default())),
            is_strict: false,
            lists_all_warnings: false,
            defers_snapshots: false,
            charts: None,
        }
    }

    /// Leaves [`Self::check_repository`] to prepare modules for many calls, if it has many objects.
    pub fn for_one_check(self) -> Self {
        Self { defers_snapshots: true, ..self }
    }

    /// Sends warnings and progress to `reporter`.
    pub fn reporter(self, reporter: impl Reporter + 'static) -> Self {
        Self { reporter: Box::new(reporter), ..self }
    }

    /// Sets whether a module that has warnings fails to load, with those as its errors.
    pub fn strict(self, is_strict: bool) -> Self {
        Self { is_strict, ..self }
    }

    /// Sets whether to report each of a module's warnings, rather than a summary if there are many.
    pub fn all_warnings(self, lists_all_warnings: bool) -> Self {
        Self { lists_all_warnings, ..self }
    }

    /// Sets what Helm charts are rendered with.
    pub fn charts(self, inputs: ChartInputs) -> Self {
        Self { charts: Some(inputs), ..self }
    }

    /// Sets the trusted signers and mirrors. `config` is called only when an `oci://` module is used.
    pub fn registry(
        self,
        config: impl Fn() -> Result<plimsoll_registry::Config> + Send + Sync + 'static,
    ) -> Self {
        Self { registry: Box::new(config), ..self }
    }

    pub(crate) fn report(&self, level: Level, diagnostic: Diagnostic) {
        self.reporter.report(level, &diagnostic.into());
    }

    /// Runs `work` as a task of unknown length.
    pub(crate) fn task<T>(&self, task: &str, work: impl FnOnce() -> T) -> T {
        let _running = self.reporter.start_task(task, 0);
        work()
    }

    /// Maps `items` on all cores, as a task with one step for each.
    pub(crate) fn map<'i, I: Sync, T: Send>(
        &self,
        task: &str,
        items: &'i [I],
        work: impl Fn(&'i I) -> T + Sync,
    ) -> Vec<T> {
        let step = self.reporter.start_task(task, items.len());
        items.par_iter().map(&work).inspect(|_| step()).collect()
    }
}
