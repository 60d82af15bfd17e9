//! The operator's audit of stored objects.

mod counts;
mod reports;
mod support;
