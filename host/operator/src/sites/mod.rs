//! Deploys each Site's components.
//!
//! ```text
//! Sites, Modules ──▶ controller ──▶ component (a task each) ──▶ plan: what is to be, with no cluster
//!                                      │  ▲                ──▶ claims: what no other may take
//!                                      ▼  │
//!                                     set ◀── watch            set: inventory, change, prune, health
//!                                      │
//!                                      ▼
//!                                    status ──▶ conditions and Events
//! ```
//!
//! Nothing is kept in memory that a restart could not find again, and nothing is deleted
//! unless an inventory lists it and the live object shows that this controller wrote it.

mod change;
mod claims;
mod component;
mod controller;
mod diff;
mod endpoint;
mod gates;
pub mod health;
mod inventory;
mod metrics;
mod narrowing;
mod outcome;
mod ownership;
pub(crate) mod preserve;
mod preview;
mod renders;
mod resource;
mod set;
mod status;
mod track;
mod watch;
mod webhook;

use std::{
    fmt,
    str::FromStr,
    sync::{Mutex, MutexGuard, PoisonError},
};

use plimsoll_engine::site as plan;
pub(crate) use plimsoll_engine::site::{
    COMPONENT_LABEL, HASH_ANNOTATION, ObjectKey, payload_hash, sha256,
};
pub use plimsoll_engine::site::{Component, Site};
use serde_json::Value;
use tokio::task::JoinSet;

pub(crate) use self::resource::definitions;
pub use self::{
    diff::{Comparison, Difference, LiveCluster},
    endpoint::parse_endpoint,
};
use crate::{context::Context, json, remote};

/// The old name of [`plimsoll_engine::site::ComponentPlan`].
#[deprecated(note = "use `plimsoll_engine::site::ComponentPlan`")]
pub type Deployment = plan::ComponentPlan;
/// The old name of [`plimsoll_engine::site::ObjectKey`].
#[deprecated(note = "use `plimsoll_engine::site::ObjectKey`")]
pub type Key = plan::ObjectKey;
/// The old name of [`plimsoll_engine::site::Destination`].
#[deprecated(note = "use `plimsoll_engine::site::Destination`")]
pub type Place = plan::Destination;
/// The old name of [`plimsoll_engine::site::PlanError`].
#[deprecated(note = "use `plimsoll_engine::site::PlanError`")]
pub type Refusal = plan::PlanError;

/// How to run this controller.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The resource that says where components run.
    pub site_kind: SiteKind,
    /// What templates see as `namespace`. By default, the operator's own.
    pub namespace: Option<String>,
    /// What templates see as `cluster.apiServerEndpoint`. By default, it is discovered.
    pub api_server_endpoint: Option<String>,
}

/// A cluster-scoped kind with `spec.components`, written as `GROUP/VERSION/KIND`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SiteKind {
    /// Such as `plimsoll.dev`.
    pub group: String,
    /// Such as `v1alpha1`.
    pub version: String,
    /// Such as `Site`.
    pub kind: String,
}

impl SiteKind {
    fn of(site: &Value) -> Result<Self, &'static str> {
        format!("{}/{}", json::text(&site["apiVersion"]), json::text(&site["kind"])).parse()
    }

    /// The `apiVersion` of its objects.
    pub fn api_version(&self) -> String {
        format!("{}/{}", self.group, self.version)
    }

    fn key(&self, name: &str) -> ObjectKey {
        ObjectKey::new(&self.group, &self.kind, "", name)
    }
}

impl Default for SiteKind {
    fn default() -> Self {
        Self { group: "plimsoll.dev".into(), version: "v1alpha1".into(), kind: "Site".into() }
    }
}

impl FromStr for SiteKind {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_word = |part: &str| {
            part.starts_with(|it: char| it.is_ascii_alphanumeric())
                && part.bytes().all(|b| b.is_ascii_alphanumeric() || b"-.".contains(&b))
        };
        match text.split('/').collect::<Vec<_>>()[..] {
            [group, version, kind] if [group, version, kind].into_iter().all(is_word) => {
                Ok(Self { group: group.into(), version: version.into(), kind: kind.into() })
            }
            _ => Err("expected GROUP/VERSION/KIND, such as `example.com/v1/Site`"),
        }
    }
}

impl fmt::Display for SiteKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.api_version(), self.kind)
    }
}

pub(crate) async fn start(
    context: &Context,
    config: Config,
    tasks: &mut JoinSet<()>,
) -> anyhow::Result<()> {
    context.webhooks.add(webhook::routes(context.registry.clone()));
    let (context, meters) = (context.clone(), metrics::Meters::new(&context.metrics));
    tasks.spawn(context.leadership.clone().run(move || {
        let upkeep = resource::maintain(context.client.clone());
        let work = controller::lead(context.clone(), config.clone(), meters.clone());
        async {
            tokio::join!(upkeep, work);
        }
    }));
    Ok(())
}

/// No lock here is held across anything that could leave its value half changed.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
