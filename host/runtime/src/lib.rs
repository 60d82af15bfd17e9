//! Loads Plimsoll modules and calls them in a WebAssembly sandbox.
//!
//! ```text
//! Source ──Module::build──▶ Module ──Runtime::load──▶ Loaded ──admit, render…──▶ answer or Fault
//!                                          ▲                      │   ▲
//!                                        Setup              query ▼   │ reply
//!                                                                 Facts
//! ```
//!
//! - A [`Module`] is one `.wasm` file: a *guest*, which is a WebAssembly component, together with
//!   the policies or templates that the guest interprets.
//! - A [`Setup`] gives a module its settings, its [`Grants`] (permissions) and its [`Limits`].
//! - A guest has no network, clock or files. It returns queries, such as for a Namespace, and the
//!   caller's [`Facts`] answer them.
//! - A call ends in an answer, which may be a denial, or else in a [`Fault`].
//!
//! Every function here blocks, and none talks to a cluster.

mod admission;
mod call;
mod chart;
mod clock;
mod deprecated;
mod description;
mod digest;
pub mod disk;
mod error;
mod facts;
mod fault;
mod grants;
mod inspect;
mod invoke;
mod limits;
mod loaded;
mod manifest;
mod module;
pub mod redact;
mod render;
mod rounds;
mod runtime;
mod sandbox;
mod schema;
pub mod settings;
mod source;
mod spec;

pub use admission::{Admission, Step};
pub use call::{Call, Input, Output};
pub use chart::{ChartFacts, ChartInputs};
pub use clock::{TimedFacts, system_clock};
pub use deprecated::*;
pub use description::Description;
pub use digest::Digest;
pub use error::{LoadError, LoadFailure, RenderError};
pub use facts::{Fact, Facts, LookupError, NoFacts, RecordingFacts, Replies};
pub use fault::Fault;
pub use grants::{ApplyGrant, Grants, ReadGrant};
pub use limits::Limits;
pub use loaded::{Loaded, ModuleInfo, Observer};
pub use manifest::{Kind, Manifest, Scope};
pub use module::Module;
#[doc(no_inline)]
pub use plimsoll_contract::suggest;
pub use runtime::Runtime;
pub use sandbox::{Config, Embedded, PageAligned, WIT_VERSION, on_slow_call};
pub use source::Source;
pub use spec::{Candidate, Mode, ModuleSource, ModuleSpec, Setup, any_object};
