//! The facts for one object: those of the manifests, laid over those of a live cluster.

use std::{cell::RefCell, collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use plimsoll_contract::{clock::Clock, facts::Query};
use plimsoll_manifests::Cluster;
use plimsoll_runtime::{Facts, LookupError, system_clock};
use serde_json::value::RawValue;

type Reply = Result<Option<Arc<str>>, LookupError>;

/// Answers queries, and notes those that nobody supplied a fact for.
pub(crate) struct LayeredFacts<'a> {
    pub(super) files: &'a Cluster,
    pub(super) live: Option<&'a (dyn Facts + Send + Sync)>,
    pub(super) clock: Clock,
    pub(crate) missing: RefCell<Vec<Query>>,
}

/// Reads a time as an exemption's `expires` has it. A date stands for its start in UTC.
pub fn parse_moment(text: &str) -> Result<Timestamp, &'static str> {
    let time = text.parse().or_else(|_| format!("{text}T00:00:00Z").parse());
    time.ok()
        .filter(|time| *time >= Timestamp::UNIX_EPOCH)
        .ok_or("write a date such as `2030-01-31`, or a time such as `2030-01-31T12:00:00Z`")
}

/// The clock at `time`, or else at present.
pub(crate) fn clock_at(time: Option<Timestamp>) -> Clock {
    time.map_or_else(system_clock, |time| Clock { unix_seconds: time.as_second() })
}

impl Facts for LayeredFacts<'_> {
    fn resolve(&self, query: &Query) -> Reply {
        if let Some(json) = self.clock.reply(query) {
            return Ok(Some(json.into()));
        }
        if let Some(live) = self.live {
            match merge(self.files.supplied(query), query, || live.resolve(query))? {
                // The manifests may be about to create this Namespace.
                None if matches!(query, Query::Object { kind, .. } if kind == "Namespace") => {}
                reply => return Ok(reply),
            }
        }
        let mut missing = self.missing.borrow_mut();
        // Guests probe for versions of a kind that need not exist, so those are not missing.
        let is_probe = matches!(query, Query::Kind { .. });
        if !is_probe && !missing.contains(query) && self.files.lacks(query) {
            missing.push(query.clone());
        }
        self.files.resolve(query)
    }
}

/// The reply that the live cluster would give after the manifests were applied to it.
fn merge(supplied: Option<Arc<str>>, query: &Query, live: impl Fn() -> Reply) -> Reply {
    Ok(match (query, supplied) {
        (Query::AccessReview { .. }, Some(supplied)) if supplied.contains("true") => Some(supplied),
        (_, None) | (Query::AccessReview { .. }, _) => live()?,
        // Manifests may only guess at how a kind is served.
        (Query::Kind { .. }, supplied) => live()?.or(supplied),
        (Query::List { .. }, Some(supplied)) => Some(merge_lists(live()?.as_deref(), &supplied)),
        (_, supplied) => supplied,
    })
}

/// Leaves each object as text, since one that nests too deeply to parse is still a fact.
fn merge_lists(live: Option<&str>, supplied: &str) -> Arc<str> {
    #[derive(Default, serde::Deserialize, PartialEq, Eq, PartialOrd, Ord)]
    struct Metadata {
        namespace: Option<String>,
        name: Option<String>,
    }
    #[derive(serde::Deserialize)]
    struct Named {
        metadata: Metadata,
    }
    let parse = |list| serde_json::from_str::<Vec<&RawValue>>(list).unwrap_or_default();
    let mut objects = BTreeMap::new();
    for json in live.into_iter().chain([supplied]).flat_map(parse).map(RawValue::get) {
        let metadata = serde_json::from_str::<Named>(json).map(|it| it.metadata);
        objects.insert(metadata.unwrap_or_default(), json);
    }
    format!("[{}]", Vec::from_iter(objects.into_values()).join(",")).into()
}
