//! Loads Plimsoll modules and calls them under limits. It knows no cluster.
//!
//! ```text
//! Source ──build──▶ Module ──Runtime::load──▶ Loaded ──admit, render──▶ answer or Fault
//!                              ▲                        │   ▲
//!                            Setup                      ▼   │
//!                                                       Facts
//! ```
//!
//! Everything here blocks. The command line and the operator share this one call
//! path, which is why they give the same answers.

mod admission;
mod call;
mod digest;
mod error;
mod facts;
mod fault;
mod grants;
mod limits;
mod loaded;
mod manifest;
mod module;
mod observed;
pub mod redact;
mod sandbox;
mod schema;
pub mod settings;
mod source;
mod spec;
pub mod suggest;

pub use admission::{Admission, Step};
pub use call::{Call, Fact, Input, Observer, Output, Witness};
pub use digest::Digest;
pub use error::{LoadError, LoadFailure};
pub use facts::{Facts, LookupError, NoFacts, Replies};
pub use fault::Fault;
pub use grants::{ApplyGrant, Grants, ReadGrant};
pub use limits::Limits;
pub use loaded::{Description, Loaded, RenderError, Setup};
pub use manifest::{Kind, Manifest, Scope};
pub use module::Module;
pub use sandbox::{Config, Runtime, WIT_VERSION, when_a_call_lingers};
pub use source::Source;
pub use spec::{Candidate, Mode, ModuleSource, ModuleSpec, any_object};
