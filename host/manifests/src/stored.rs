//! The objects of one kind, indexed so that a query's cost depends on the size of its reply.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use plimsoll_contract::fields::FieldFilter;
use plimsoll_contract::{
    facts::Served,
    selector::{LabelSelector, Operator},
};
use serde::Deserialize;

use crate::field_index::FieldIndex;

/// The size limit of one kind's cached replies, which matters in a long-lived server.
const MAX_CACHED_BYTES: usize = 16 << 20;
/// The size that is charged for a cached reply, on top of its text.
const REPLY_OVERHEAD: usize = 256;

/// A namespace, which is empty for a cluster-scoped kind, and a name.
pub(crate) type Key = (String, String);
type Labels = BTreeMap<String, Option<String>>;

#[derive(Debug)]
pub(crate) struct KindStore {
    pub(crate) served: Served,
    /// Whether `served` comes from Kubernetes or a CRD rather than from a guess.
    pub(crate) is_known: bool,
    /// Must not change after the first call to [`Self::list`], which builds the index.
    pub(crate) objects: BTreeMap<Key, Arc<str>>,
    index: OnceLock<Index>,
    fields: Mutex<FieldIndex>,
    replies: Mutex<ReplyCache>,
}

#[derive(Debug, Default)]
struct Index {
    /// In the order of `objects`.
    rows: Vec<(Key, Labels, Arc<str>)>,
    /// The rows that have each label with each value, in order.
    by_label: HashMap<(String, String), Vec<usize>>,
}

#[derive(Debug, Default)]
struct ReplyCache {
    by_query: HashMap<(Option<String>, LabelSelector), Arc<str>>,
    bytes: usize,
}

impl KindStore {
    pub(crate) fn new(served: Served, is_known: bool) -> Self {
        let (objects, index, fields, replies) = Default::default();
        Self { served, is_known, objects, index, fields, replies }
    }

    /// The JSON array of the objects that `selector` picks, in one namespace or in all.
    pub(crate) fn list(&self, namespace: Option<&str>, selector: &LabelSelector) -> Arc<str> {
        if let Some(filter) = FieldFilter::of(selector) {
            return self.filtered(namespace, selector, filter);
        }
        let replies = || self.replies.lock().unwrap_or_else(PoisonError::into_inner);
        let query = (namespace.map(str::to_owned), selector.clone());
        if let Some(reply) = replies().by_query.get(&query) {
            return reply.clone();
        }
        let index = self.index.get_or_init(|| Index::of(&self.objects));
        let reply: Arc<str> = format!("[{}]", index.select(namespace, selector).join(",")).into();
        let mut replies = replies();
        if replies.bytes > MAX_CACHED_BYTES {
            *replies = ReplyCache::default();
        }
        replies.bytes += reply.len() + REPLY_OVERHEAD;
        replies.by_query.insert(query, reply.clone());
        reply
    }

    fn filtered(
        &self,
        namespace: Option<&str>,
        selector: &LabelSelector,
        filter: FieldFilter<'_>,
    ) -> Arc<str> {
        let mut fields = self.fields.lock().unwrap_or_else(PoisonError::into_inner);
        let keys = fields.select(filter, self.objects.iter().map(|(key, json)| (key, &**json)));
        let within = keys.into_iter().filter(|key| namespace.is_none_or(|wanted| wanted == key.0));
        let found = within.filter_map(|key| Some((key.clone(), self.objects.get(key)?.clone())));
        format!("[{}]", Index::of(&found.collect()).select(None, selector).join(",")).into()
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
        // Each requirement with values gives a set of candidates; only the smallest set is tested.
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
