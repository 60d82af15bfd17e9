//! `plimsoll node diff`.

use std::path::PathBuf;

use plimsoll_contract::node::{self, Difference, Request};

use super::flags::{FILE_HELP, NodeFlags, print_problems, status};
use crate::{
    Result,
    output::{self, Format},
};

/// Compare two configurations by meaning, or show what an upgrade would change in one
#[derive(clap::Args)]
pub(crate) struct Diff {
    #[arg(help = FILE_HELP)]
    first: PathBuf,

    /// What to compare it with
    #[arg(required_unless_present = "to_version")]
    second: Option<PathBuf>,

    /// Show what the configuration would need for this Kubernetes version
    #[arg(long, value_name = "VERSION", conflicts_with = "second")]
    to_version: Option<String>,

    /// How to print the results
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    common: NodeFlags,
}

impl Diff {
    pub(super) fn run(self) -> Result {
        let paths: Vec<_> = [self.first].into_iter().chain(self.second).collect();
        let diff = Some(node::Diff { to_version: self.to_version.clone() });
        let details =
            self.common.call(&paths, &[], |_| Ok(Request { diff, ..Request::default() }))?.details;
        let changes = details.changes.iter().map(ToString::to_string);
        let lines: Vec<_> = changes.chain(details.differences.iter().map(line)).collect();
        match self.output {
            Format::Json => output::json(&details)?,
            Format::Text => {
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
