//! Answers a module's queries from the cluster.
//!
//! A command uses [`LiveFacts`], which reads each fact once. The operator uses [`ClusterFacts`]:
//! the kinds that a module declares are watched, and modules share the watches of one [`Cache`].
//! A query that no watch can answer is read live, once for all the calls that need it at that time.
//! [`TrackedFacts`] is for a decision that cannot be undone, or that is retried when a fact changes.

mod access;
mod capabilities;
mod cluster;
mod dns;
mod in_flight;
mod limiter;
mod listing;
mod live;
mod reader;
mod recent;
mod schema;
mod tracked;
mod watch;

pub use self::{
    access::can_i,
    cluster::{Cache, ClusterFacts},
    limiter::CallLimiter,
    live::LiveFacts,
    recent::RecentReads,
    tracked::TrackedFacts,
};
