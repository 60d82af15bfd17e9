//! Moves a legacy installation, and removes the old only once the new works.
//!
//! ```text
//! translate ──▶ copy ──▶ repoint ──▶ reap ──▶ clean up
//! ```
//!
//! A pass remembers nothing and reads nothing from a cache, so the next one can take up from any
//! write. Whatever it cannot establish holds it up: an error never means that something is absent.

mod access;
mod audit;
mod bridge;
mod clean;
mod cluster;
mod config;
mod controller;
mod copy;
mod gate;
mod guards;
mod hand_over;

mod plan;
mod reap;
mod reconcile;
mod referrers;
mod repoint;
mod report;
mod translate;

pub(crate) use self::controller::{definitions, start};
pub use self::{
    controller::Config,
    plan::{Plan, Stage},
    reconcile::Job,
    report::{Entry, Obstacle, Report, State, Write},
};
