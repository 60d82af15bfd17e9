//! The decision log, and how two versions of a module differ.
//!
//! ```text
//! Call ──▶ Log ──▶ Record ──▶ redact ──▶ sink ┄┄▶ Reader ──▶ replay ──▶ compare ──▶ DiffSummary
//! ```
//!
//! A decision is a function of the module, its settings, the input and the facts, and a [`Record`]
//! holds all four. Every function here blocks, except those of [`Log`] as an observer.

mod compare;
mod deprecated;
mod log;
mod reader;
mod record;
mod redact;
mod replay;
mod routes;
mod sink;
mod summary;
mod unified;

pub use compare::{Change, compare, verdict};
pub use deprecated::*;
pub use log::{Log, LogConfig};
pub use reader::{Line, Reader};
pub use record::{Entry, FORMAT, Record};
pub use replay::{replay, shadow};
pub use routes::{claims, default_answer};
pub use summary::{
    Counts, DiffSummary, Example, ExampleDetails, Finding, Group, GroupDetails, Outcome,
};
pub use unified::unified_diff;
