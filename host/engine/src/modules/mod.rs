//! From a path or a reference to loaded modules.

mod dependencies;
mod excerpts;
pub(crate) mod facts;
mod foreign;
mod named;
mod open;
mod pull;
mod resource;
mod shared_settings;
mod warnings;

pub use facts::facts_from_manifests;
pub use named::{LoadedModule, NamedModule};
pub use open::MODULE_FORMS;
pub use resource::read_spec;
