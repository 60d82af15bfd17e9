//! The result of [`Engine::diff`](crate::Engine::diff) and [`Engine::replay`](crate::Engine::replay).

use plimsoll_decisions::{Counts, DiffSummary};

use crate::error::Status;

/// How a new version of one module decides, compared with the old.
pub struct Comparison {
    /// The module's name.
    pub module: String,
    /// The digests of the old versions.
    pub old: Vec<String>,
    /// The digest of the new version; `None` if the module is removed.
    pub new: Option<String>,
    /// The numbers of changed decisions, with examples.
    pub summary: DiffSummary,
}

/// All comparisons of one run.
pub struct ComparisonReport {
    /// One comparison for each module.
    pub modules: Vec<Comparison>,
    /// `Findings` if a decision changed or is undetermined. `Failed` if the new version has a new
    /// fault, nothing was compared, or some input could not be read.
    pub status: Status,
}

impl ComparisonReport {
    pub(crate) fn new(modules: Vec<Comparison>, is_complete: bool) -> Self {
        let status = |module: &Comparison| match module.summary.counts {
            Counts { new_faults: 1.., .. } => Status::Failed,
            Counts { changed: 0, undetermined: 0, .. } => Status::Clean,
            _ => Status::Findings,
        };
        let status = modules.iter().map(status).max().filter(|_| is_complete);
        Self { status: status.unwrap_or(Status::Failed), modules }
    }
}
