//! Compares the CEL type checker with a real API server's.
//!
//! `PLIMSOLL_CASES` and `PLIMSOLL_SEED` ask for more cases, and for others.

mod cost;
mod fields;
mod grammar;
mod refusals;
