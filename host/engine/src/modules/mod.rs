//! From a path or a reference to loaded modules.

mod excerpts;
pub(crate) mod facts;
mod named;
mod open;
mod pull;
mod resource;

pub use facts::facts_from_manifests;
pub use named::{LoadedModule, NamedModule};
pub use open::MODULE_FORMS;
pub use resource::read_spec;
