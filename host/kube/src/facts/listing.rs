//! One live list, from which many queries that filter by the same field are answered.
//!
//! The API server cannot filter by an arbitrary field, so each such query would read the whole kind.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use plimsoll_contract::{
    facts::Query,
    fields::{FieldFilter, values_at},
    selector::LabelSelector,
};
use serde_json::value::RawValue;

/// The objects of a list, and their positions by each value that they have in one field.
pub(super) struct Listing {
    objects: Vec<Box<RawValue>>,
    by_value: HashMap<String, Vec<usize>>,
}

impl Listing {
    /// If `query` only filters a list by a field: the query for the whole list, and the filter.
    pub(super) fn split(query: &Query) -> Option<(Query, FieldFilter<'_>)> {
        let Query::List { api_version, kind, namespace, label_selector } = query else {
            return None;
        };
        let filter = FieldFilter::of(label_selector)?;
        let whole = Query::List {
            api_version: api_version.clone(),
            kind: kind.clone(),
            namespace: namespace.clone(),
            label_selector: LabelSelector::default(),
        };
        (filter.to_selector() == *label_selector).then_some((whole, filter))
    }

    /// Indexes `list`, the reply to the whole query, by the field at `path`.
    pub(super) fn new(list: &str, path: &str) -> serde_json::Result<Self> {
        let objects: Vec<Box<RawValue>> = serde_json::from_str(list)?;
        let mut by_value = HashMap::<_, Vec<_>>::new();
        for (position, object) in objects.iter().enumerate() {
            for value in values_at(path, object.get()) {
                by_value.entry(value).or_default().push(position);
            }
        }
        Ok(Self { objects, by_value })
    }

    /// The reply to the query for the objects that have one of `values`.
    pub(super) fn select(&self, values: &[String]) -> Arc<str> {
        let found = values.iter().filter_map(|value| self.by_value.get(value)).flatten();
        let objects = BTreeSet::from_iter(found).into_iter().map(|at| self.objects[*at].get());
        format!("[{}]", Vec::from_iter(objects).join(",")).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selects_each_object_once_and_in_the_order_of_the_list() {
        let listing = Listing::new(r#"[{"a":["x","y"]},{"a":"z"},{"a": "y"},{}]"#, "a").unwrap();
        let select =
            |values: &str| listing.select(&Vec::from_iter(values.split(' ').map(String::from)));
        assert_eq!(&*select("z y x"), r#"[{"a":["x","y"]},{"a":"z"},{"a": "y"}]"#);
        assert_eq!(&*select("w"), "[]");
    }
}
