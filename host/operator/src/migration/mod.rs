//! Migrates a legacy installation, and deletes it only once its replacement works.
//!
//! ```text
//! translate ──▶ copy ──▶ repoint ──▶ reap ──▶ clean up
//! ```
//!
//! A pass keeps no state and reads no cache, so the next pass can resume after any write. A failed
//! read stops the pass: an error is never taken to mean that an object is absent.

mod access;
mod clean;
mod cluster;
mod controller;
mod copy;
mod gate;
mod hand_over;
mod plan;
mod reap;
mod reconcile;
mod referrers;
mod repoint;
mod report;
mod temp_copy;
mod translate;

pub(crate) use self::controller::{definitions, start};
pub use self::{
    controller::Config,
    plan::{Plan, Stage},
    reconcile::Job,
    report::{Entry, Obstacle, Report, State, Write},
};
