//! The decision log, and how two versions of a module differ.
//!
//! ```text
//! Call ──▶ Log: queue ──▶ redact ──▶ Record ──▶ sink ┄┄▶ Reader ──▶ replay ──▶ compare ──▶ Tally
//! ```
//!
//! A decision is a function of the module, its settings, the input and the facts, and a record
//! holds all four. Everything here blocks, apart from what [`Log`] does on a caller's thread.

mod compare;
mod log;
mod reader;
mod record;
mod redact;
mod replay;
mod routes;
mod sink;
mod tally;

pub use compare::{Change, compare, verdict};
pub use log::{Log, LogConfig, weight};
pub use reader::{Line, Reader};
pub use record::{Entry, FORMAT, Record};
pub use replay::{replay, shadow};
pub use routes::{claims, silence};
pub use tally::{Counts, Example, Finding, Group, Outcome, Tally};
