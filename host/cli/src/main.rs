//! The `plimsoll` binary: arguments and output.

mod ci;
mod commands;
mod engine;
mod flags;
mod log;
mod output;
mod process;
mod progress;

use std::process::ExitCode;

use self::{engine::engine, output::Result};
use plimsoll_engine::{Error, Status};

/// Reading manifests is mostly allocation, at which mimalloc is faster.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    process::prepare();
    let parsed = commands::check::project::parse(commands::Cli::only_check());
    let status = parsed.and_then(commands::Cli::run).unwrap_or_else(|error| {
        output::error(&error);
        Status::Failed
    });
    log::flush();
    ExitCode::from(status as u8)
}
