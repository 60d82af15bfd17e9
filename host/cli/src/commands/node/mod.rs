//! `plimsoll node`. The module does the work; this reads files and prints.

mod convert;
mod diff;
mod flags;
mod fleet;
mod normalize;
mod render;

use crate::Result;

/// Check, normalize, render and compare node configuration
#[derive(clap::Subcommand)]
pub(crate) enum Node {
    Check(fleet::Check),
    Normalize(normalize::Normalize),
    Render(render::Render),
    Diff(diff::Diff),
    Convert(convert::Convert),
}

impl Node {
    pub(crate) fn run(self) -> Result {
        match self {
            Self::Check(command) => command.run(),
            Self::Normalize(command) => command.run(),
            Self::Render(command) => command.run(),
            Self::Diff(command) => command.run(),
            Self::Convert(command) => command.run(),
        }
    }
}
