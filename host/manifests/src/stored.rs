//! The objects of one kind, kept so that a query costs what its reply does.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use plimsoll_contract::{
    facts::Served,
    selector::{LabelSelector, Operator},
};
use serde::Deserialize;

/// How much text of earlier replies is kept for one kind, in a server that runs for months.
const MAX_KEPT_BYTES: usize = 16 << 20;
/// What a kept reply counts for beside its text.
const REPLY_OVERHEAD: usize = 256;

/// A namespace, which is empty for a cluster-scoped kind, and a name.
pub(crate) type Key = (String, String);
type Labels = BTreeMap<String, Option<String>>;

#[derive(Debug)]
pub(crate) struct Stored {
    pub(crate) served: Served,
    /// Whether `served` comes from Kubernetes or a CRD rather than from a guess.
    pub(crate) certain: bool,
    /// They must not change after the first list.
    pub(crate) objects: BTreeMap<Key, Arc<str>>,
    index: OnceLock<Index>,
    replies: Mutex<Replies>,
}

#[derive(Debug, Default)]
struct Index {
    /// In the order of `objects`.
    rows: Vec<(Key, Labels, Arc<str>)>,
    /// The rows that have each label with each value, in order.
    by_label: HashMap<(String, String), Vec<usize>>,
}

#[derive(Debug, Default)]
struct Replies {
    by_query: HashMap<(Option<String>, LabelSelector), Arc<str>>,
    bytes: usize,
}

impl Stored {
    pub(crate) fn new(served: Served, certain: bool) -> Self {
        let (objects, index, replies) = Default::default();
        Self { served, certain, objects, index, replies }
    }

    /// The JSON array of the objects that `selector` picks, in one namespace or in all.
    pub(crate) fn list(&self, namespace: Option<&str>, selector: &LabelSelector) -> Arc<str> {
        let replies = || self.replies.lock().unwrap_or_else(PoisonError::into_inner);
        let query = (namespace.map(str::to_owned), selector.clone());
        if let Some(reply) = replies().by_query.get(&query) {
            return reply.clone();
        }
        let index = self.index.get_or_init(|| Index::of(&self.objects));
        let reply: Arc<str> = format!("[{}]", index.select(namespace, selector).join(",")).into();
        let mut replies = replies();
        if replies.bytes > MAX_KEPT_BYTES {
            *replies = Replies::default();
        }
        replies.bytes += reply.len() + REPLY_OVERHEAD;
        replies.by_query.insert(query, reply.clone());
        reply
    }
}

impl Index {
    fn of(objects: &BTreeMap<Key, Arc<str>>) -> Self {
        #[derive(Default, Deserialize)]
        struct Object {
            metadata: Metadata,
        }
        #[derive(Default, Deserialize)]
        struct Metadata {
            labels: Option<Labels>,
        }
        let mut index = Self::default();
        for (row, (key, json)) in objects.iter().enumerate() {
            let object: Object = serde_json::from_str(json).unwrap_or_default();
            let labels = object.metadata.labels.unwrap_or_default();
            for pair in labels.iter().filter_map(|(key, value)| Some((key.clone(), value.clone()?)))
            {
                index.by_label.entry(pair).or_default().push(row);
            }
            index.rows.push((key.clone(), labels, json.clone()));
        }
        index
    }

    fn select(&self, namespace: Option<&str>, selector: &LabelSelector) -> Vec<&str> {
        let range = namespace.map_or(0..self.rows.len(), |wanted| {
            let start = self.rows.partition_point(|((found, _), ..)| found.as_str() < wanted);
            start..self.rows.partition_point(|((found, _), ..)| found.as_str() <= wanted)
        });
        let labelled = |key: &String, value: &String| {
            let rows =
                self.by_label.get(&(key.clone(), value.clone())).map_or(&[][..], Vec::as_slice);
            let [start, end] =
                [range.start, range.end].map(|at| rows.partition_point(|row| *row < at));
            &rows[start..end]
        };
        // Each requirement that names values leaves some candidates, and the fewest are tested.
        let exact = selector.match_labels.iter().map(|(key, value)| vec![labelled(key, value)]);
        let sets = (selector.match_expressions.iter().filter(|it| it.operator == Operator::In))
            .map(|it| it.values.iter().map(|value| labelled(&it.key, value)).collect::<Vec<_>>());
        let fewest =
            exact.chain(sets).min_by_key(|parts| parts.iter().map(|it| it.len()).sum::<usize>());
        let candidates: BTreeSet<usize> = match fewest {
            Some(parts) => parts.into_iter().flatten().copied().collect(),
            None => range.clone().collect(),
        };
        (candidates.into_iter().map(|row| &self.rows[row]))
            .filter(|(_, labels, _)| selector.matches(|key| labels.get(key)?.as_deref()))
            .map(|(.., json)| &**json)
            .collect()
    }
}
