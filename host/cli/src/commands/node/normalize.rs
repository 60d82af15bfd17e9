//! `plimsoll node normalize`.

use std::path::PathBuf;

use plimsoll_contract::node::Answer;

use super::{
    flags::{FILE_HELP, NodeFlags, print_problems, status},
    fleet::FleetFlags,
};
use crate::{Error, Result, ci::Format, output};

/// Print a configuration as its Kubernetes version needs it, and list the changes on stderr
#[derive(clap::Args)]
pub(crate) struct Normalize {
    #[arg(help = FILE_HELP, value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,

    /// Print only the changes, and exit 1 if there is any; for a folder or several files, as
    /// `node check` does
    #[arg(long)]
    check: bool,

    /// With json, print the changes, warnings and refusals instead of the configuration
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    fleet: FleetFlags,

    #[command(flatten)]
    common: NodeFlags,
}

impl Normalize {
    pub(super) fn run(self) -> Result {
        if !self.output.is_basic() || !matches!(&self.paths[..], [file] if !file.is_dir()) {
            if !self.check {
                let help = "add `--check` for a report on a folder or several files, or for CI";
                return Err(Error::with_help(
                    "only one file can be printed, in its own format",
                    help,
                ));
            }
            return self.fleet.check(&self.paths, &self.common, None, self.output);
        }
        let Answer { details, files } = self.common.call(&self.paths, None)?;
        if self.output == Format::Json {
            output::json(&details)?;
        } else {
            details.changes.iter().for_each(|change| output::say(&change.to_string()));
            print_problems(&details);
            if let Some(file) = files.first().filter(|_| !self.check) {
                output::results(|out| out.write_all(&file.content))?;
            }
        }
        Ok(status(&details, self.check && !details.changes.is_empty()))
    }
}
