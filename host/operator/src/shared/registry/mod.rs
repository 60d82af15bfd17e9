//! The modules that this replica has loaded. The Module controller writes the registry, and the
//! other controllers read it.

mod entry;
mod hook;
mod merge;
mod queue;
mod site_versions;
mod staging;
mod version;

pub(crate) use self::{
    entry::{LoadProblem, LoadState, ModuleEntries, ModuleEntry, Registry},
    hook::{Hook, named_phase, phase_name},
    queue::WaitBudget,
    site_versions::SiteVersions,
    staging::Staging,
    version::{Provenance, Version, mode_name},
};
