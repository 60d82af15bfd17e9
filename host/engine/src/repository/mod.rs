//! Checking a repository as it is: with its builds, its placeholders, and the lines of its fields.

mod builds;
mod charts;
mod check;
mod explain;
mod unknown;

pub use check::{prepare_for_check, skipped_summary};
