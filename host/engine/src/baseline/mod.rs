//! A file of known denials, so that only new ones fail a check.
//!
//! An entry names a file, an object and a rule, and has the rule's message. It has no line number
//! and no list index, and its paths start at the baseline's own folder.

mod coverage;
mod entry;
mod file;

pub use file::{Baseline, BaselineChange};
