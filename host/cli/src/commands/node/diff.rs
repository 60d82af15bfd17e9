//! `plimsoll node diff`.

use std::path::PathBuf;

use plimsoll_contract::node::{self, Difference};

use super::{
    flags::{FILE_HELP, NodeFlags, print_problems, status},
    fleet::FleetFlags,
};
use crate::{Error, Result, ci::Format, output};

/// Compare two configurations by meaning, or show what an upgrade would change in one
#[derive(clap::Args)]
pub(crate) struct Diff {
    #[arg(help = FILE_HELP)]
    first: PathBuf,

    /// What to compare it with
    #[arg(required_unless_present = "to_version")]
    second: Option<PathBuf>,

    /// Show what the configuration would need for this Kubernetes version; for a folder, as
    /// `node check` does
    #[arg(long, value_name = "VERSION", conflicts_with = "second")]
    to_version: Option<String>,

    /// How to print the results
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    fleet: FleetFlags,

    #[command(flatten)]
    common: NodeFlags,
}

impl Diff {
    pub(super) fn run(self) -> Result {
        let paths: Vec<_> = [self.first].into_iter().chain(self.second).collect();
        let is_fleet = !self.output.is_basic() || paths.iter().any(|path| path.is_dir());
        match (&self.to_version, is_fleet) {
            (Some(version), true) => {
                return self.fleet.check(&paths, &self.common, Some(version), self.output);
            }
            (None, true) => {
                let help = "folders, and formats other than text and json, go with `--to-version`";
                return Err(Error::with_help("only two files can be compared", help));
            }
            (_, false) => {}
        }
        let diff = Some(node::Diff { to_version: self.to_version });
        let details = self.common.call(&paths, diff)?.details;
        let changes = details.changes.iter().map(ToString::to_string);
        let lines: Vec<_> = changes.chain(details.differences.iter().map(line)).collect();
        match self.output {
            Format::Json => output::json(&details)?,
            _ => {
                output::results(|out| {
                    lines.iter().try_for_each(|line| writeln!(out, "{}", output::plain(line)))
                })?;
                print_problems(&details);
            }
        }
        Ok(status(&details, !lines.is_empty()))
    }
}

fn line(Difference { name, kind, first, second }: &Difference) -> String {
    let values: Vec<_> =
        [first, second].into_iter().flatten().map(|it| format!("`{it}`")).collect();
    let colon = if values.is_empty() { "" } else { ": " };
    format!("{kind:<14}  {name}{colon}{}", values.join(" -> "))
}
