//! The time, which a guest gets as a fact so that it is recorded and replayed like any other.
//!
//! No cluster has a Clock object: the host itself answers for it.

use serde::{Deserialize, Serialize};

use crate::facts::Query;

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
    /// The query for the time of the decision. It asks for a kind, since a host without a clock then
    /// answers that it is absent; any other query would end in a fault there.
    pub fn query() -> Query {
        Query::Kind { api_version: API_VERSION.into(), kind: KIND.into() }
    }

    /// Whether `query` is [`Self::query`].
    pub fn answers(query: &Query) -> bool {
        matches!(query, Query::Kind { api_version, kind } if kind == KIND && api_version == API_VERSION)
    }

    /// The JSON that answers `query`, if the clock [answers](Self::answers) it. It has the fields of
    /// any reply about a kind too.
    pub fn reply(self, query: &Query) -> Option<String> {
        let seconds = self.unix_seconds;
        Self::answers(query).then(|| {
            format!(r#"{{"resource":"clocks","namespaced":false,"unixSeconds":{seconds}}}"#)
        })
    }
}
