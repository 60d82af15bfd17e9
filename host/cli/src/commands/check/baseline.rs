//! The flags that say which denials do not fail a check.

use std::path::PathBuf;

use plimsoll_engine::baseline::{Baseline, BaselineChange};

use crate::{Error, Result};

#[derive(clap::Args)]
#[command(next_help_heading = "Known findings")]
pub(super) struct BaselineFlags {
    /// Fail only on the denials that this file does not list
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,

    /// Write every current denial to the baseline, and remove the entries that no longer apply
    #[arg(long)]
    update_baseline: bool,

    /// Only remove the entries that no longer apply
    #[arg(long, conflicts_with = "update_baseline")]
    prune_baseline: bool,

    /// Let objects that the operator exempts pass, unless the API server itself refuses them
    #[arg(long)]
    pub(super) pass_exempt: bool,
}

impl BaselineFlags {
    pub(super) fn read(&self) -> Result<Option<Baseline>> {
        let change = match (self.update_baseline, self.prune_baseline) {
            (true, _) => BaselineChange::Update,
            (_, true) => BaselineChange::Prune,
            _ => BaselineChange::Keep,
        };
        if self.baseline.is_none() && change != BaselineChange::Keep {
            let help = "name it with `--baseline .plimsoll-baseline.yaml`, or in the project file";
            return Err(Error::with_help("there is no baseline to write", help));
        }
        self.baseline.as_ref().map(|path| Baseline::read(path, change)).transpose()
    }
}
