//! The JSON that crosses between the host and a guest, as Rust types.
//!
//! A module and its host can be of different releases, so no type here refuses an unknown field,
//! and a new field always has a default.

pub mod admission;
pub mod chart;
pub mod clock;
pub mod csr;
mod diagnostic;
pub mod facts;
pub mod fields;
pub mod glob;
pub mod node;
pub mod render;
pub mod selector;
pub mod suggest;

pub use diagnostic::{Diagnostic, Position};
