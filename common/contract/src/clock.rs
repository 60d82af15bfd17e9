//! The time, which a guest gets as a fact so that it is recorded and replayed like any other.
//!
//! No cluster has a Clock object: the host itself answers for it.

use serde::{Deserialize, Serialize};

use crate::facts::{Query, Served};

const API_VERSION: &str = "plimsoll.dev/v1alpha1";
const KIND: &str = "Clock";

/// The reply to [`Clock::query`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Clock {
    /// Whole seconds since 1970 in UTC.
    pub unix_seconds: i64,
}

impl Clock {
    /// The query that is absent on a host without a clock. Ask it first, because such a host ends
    /// [`Self::query`] in a fault.
    pub fn kind_query() -> Query {
        Query::Kind { api_version: API_VERSION.into(), kind: KIND.into() }
    }

    /// The query for the time of the decision.
    pub fn query() -> Query {
        let (api_version, kind) = (API_VERSION.into(), KIND.into());
        Query::Object { api_version, kind, namespace: None, name: "now".into() }
    }

    /// Whether `query` is [`Self::kind_query`] or [`Self::query`].
    pub fn answers(query: &Query) -> bool {
        matches!(query, Query::Kind { kind, .. } | Query::Object { kind, .. } if kind == KIND)
            && [Self::kind_query(), Self::query()].contains(query)
    }

    /// The JSON that answers `query`, if the clock [answers](Self::answers) it.
    pub fn reply(self, query: &Query) -> Option<String> {
        let served = || Served { resource: "clocks".into(), namespaced: false };
        match query {
            _ if !Self::answers(query) => None,
            Query::Kind { .. } => serde_json::to_string(&served()).ok(),
            _ => serde_json::to_string(&self).ok(),
        }
    }
}
