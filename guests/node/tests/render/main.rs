//! Bootstrap data, as the programs on a machine read it.

#![cfg(test)]

mod boot_values;
mod faults;
mod ignition;
mod machine;
mod parts;
mod placeholders;
mod setup;
#[path = "../support/mod.rs"]
mod support;
