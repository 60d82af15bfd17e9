//! The `plimsoll` binary: arguments and output.

mod cases;
mod commands;
mod failure;
mod log;
mod modules;
mod output;
mod process;
mod progress;
mod text_diff;
mod verdict;

use std::process::ExitCode;

use clap::Parser;

/// Reading manifests is mostly allocating.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    process::prepare();
    let status = commands::Cli::parse().run().unwrap_or_else(|failure| {
        failure.report();
        failure::Status::Failed
    });
    log::flush();
    ExitCode::from(status as u8)
}
