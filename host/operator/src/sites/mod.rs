//! Deploys each Site's components.
//!
//! ```text
//! Sites, Modules ──▶ controller ──▶ component (a task each) ──▶ renders: the desired objects
//!                                      │  ▲
//!                                      ▼  │
//!                                     set ◀── watch            set: inventory, change, prune, health
//!                                      │
//!                                      ▼
//!                                    status ──▶ conditions and Events
//! ```
//!
//! Components also publish their `progress`. From it, `holds` decides whose changes must wait for a
//! dependency, and `rollout` which Sites get a new version next.
//!
//! All state in memory can be rebuilt after a restart. An object is deleted only if an inventory
//! lists it and the live object shows that this controller wrote it.

mod change;
mod component;
mod config;
mod controller;
mod diff;
mod endpoint;
mod holds;
mod inventory;
mod metrics;
mod narrowing;
mod outcome;
mod ownership;
mod prerequisites;
mod preserve;
mod preview;
mod progress;
mod release;
mod renders;
mod rollout;
mod set;
mod state;
mod status;
mod tracker;
mod versions;
mod watch;
mod webhook;

use serde_json::Value;
use tokio::task::JoinSet;

pub use self::{
    config::{Config, SiteKind},
    diff::{Comparison, Difference, LiveCluster},
    endpoint::parse_endpoint,
};
pub use crate::deprecated::sites::*;
use crate::shared::{context::Context, crd};

pub use plimsoll_engine::site::{Component, Site};
pub use plimsoll_kube::health;

pub(crate) fn definitions() -> Vec<Value> {
    crd::read_definitions(&[include_str!("site.yaml"), include_str!("inventory.yaml")])
}

pub(crate) async fn start(
    context: &Context,
    config: Config,
    tasks: &mut JoinSet<()>,
) -> anyhow::Result<()> {
    context.webhooks.add(webhook::routes(context.registry.clone()));
    let (context, metrics) = (context.clone(), metrics::SiteMetrics::new(&context.metrics));
    let leadership = context.leadership.clone();
    let run = move || controller::run(context.clone(), config.clone(), metrics.clone());
    tasks.spawn(leadership.run(run));
    Ok(())
}
