//! The modules that this replica has loaded. The Module controller writes the registry, and the
//! other controllers read it.

mod entry;
mod hook;
mod queue;
mod staging;
mod version;

pub(crate) use self::{
    entry::{LoadProblem, LoadState, ModuleEntries, ModuleEntry, Registry},
    hook::{Hook, named_phase, phase_name},
    queue::WaitBudget,
    staging::{SiteVersions, Staging},
    version::{Provenance, Version, mode_name},
};
