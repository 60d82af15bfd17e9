//! The engine, set up for a terminal and the global flags.

use plimsoll_engine::{Engine, Level, Problem, Reporter};
use plimsoll_runtime::{Config, Runtime};

use crate::{Result, flags::registry, output, progress::Progress};

struct Stderr;

impl Reporter for Stderr {
    fn report(&self, level: Level, problem: &Problem) {
        output::report(level, problem);
    }

    fn start_task(&self, task: &str, steps: usize) -> Box<dyn Fn() + Sync> {
        let progress = Progress::start(task, steps);
        Box::new(move || progress.step())
    }
}

/// The runtime of a command that soon exits.
pub(crate) fn runtime() -> Result<Runtime> {
    // Each slot reserves address space, and only one thread per core will call.
    let concurrency = u32::try_from(rayon::current_num_threads() + 1).unwrap_or(u32::MAX);
    Ok(plimsoll_stock::runtime(Config { concurrency, is_short_lived: true, ..Config::default() })?)
}

pub(crate) fn engine() -> Result<Engine> {
    runtime().map(on_runtime)
}

pub(crate) fn on_runtime(runtime: Runtime) -> Engine {
    Engine::with_runtime(runtime).reporter(Stderr).registry(registry::config)
}
