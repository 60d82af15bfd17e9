//! The modules that this replica has loaded. The Module controller writes the registry, and the
//! other controllers read it.

mod hook;
mod queue;
mod slot;
mod version;

pub(crate) use self::{
    hook::{Hook, named_phase, phase_name},
    queue::WaitBudget,
    slot::{Problem, Progress, Registry, Slot, Slots},
    version::{Provenance, Version, mode_name},
};
