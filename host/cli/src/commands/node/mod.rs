//! `plimsoll node`. The module does the work; this reads files and prints.

mod diff;
mod flags;
mod render;

use std::{path::PathBuf, slice};

use plimsoll_contract::node::{Answer, Request};

use self::flags::{FILE_HELP, NodeFlags, print_problems, status};
use crate::{
    Result,
    output::{self, Format},
};

/// Normalize, render and compare node configuration
#[derive(clap::Subcommand)]
pub(crate) enum Node {
    Normalize(Normalize),
    Render(render::Render),
    Diff(diff::Diff),
}

impl Node {
    pub(crate) fn run(self) -> Result {
        match self {
            Self::Normalize(command) => command.run(),
            Self::Render(command) => command.run(),
            Self::Diff(command) => command.run(),
        }
    }
}

/// Print a configuration as its Kubernetes version needs it, and list the changes on stderr
#[derive(clap::Args)]
pub(crate) struct Normalize {
    #[arg(help = FILE_HELP)]
    file: PathBuf,

    /// Print only the changes, and exit 1 if there is any
    #[arg(long)]
    check: bool,

    /// With json, print the changes, warnings and refusals instead of the configuration
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    common: NodeFlags,
}

impl Normalize {
    fn run(self) -> Result {
        let Answer { details, files } =
            self.common.call(slice::from_ref(&self.file), &[], |_| Ok(Request::default()))?;
        match (self.output, files.first()) {
            (Format::Json, _) => output::json(&details)?,
            (Format::Text, file) => {
                details.changes.iter().for_each(|change| output::say(&change.to_string()));
                print_problems(&details);
                if let Some(file) = file.filter(|_| !self.check) {
                    output::results(|out| out.write_all(&file.content))?;
                }
            }
        }
        Ok(status(&details, self.check && !details.changes.is_empty()))
    }
}
