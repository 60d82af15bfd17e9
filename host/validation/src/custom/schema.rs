//! A view of one node of a CRD's `openAPIV3Schema`.

use std::ops::Index;

use plimsoll_defaults::tree;
use serde_json::Value;

pub(crate) const EMBEDDED: &str = "x-kubernetes-embedded-resource";
pub(crate) const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
pub(crate) const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
pub(crate) const LIST_TYPE: &str = "x-kubernetes-list-type";
pub(crate) const MAP_TYPE: &str = "x-kubernetes-map-type";
pub(crate) const PRESERVE_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
pub(crate) const RULES: &str = "x-kubernetes-validations";

/// A schema. Indexing gives a keyword's value, and one of the wrong type counts as absent.
#[derive(Clone, Copy)]
pub(crate) struct Schema<'a>(pub(crate) &'a Value);

impl<'a> Schema<'a> {
    /// The schema that allows anything.
    pub(crate) const ANY: Self = Self(&Value::Null);

    pub(crate) fn text(self, keyword: &str) -> &'a str {
        tree::text(&self.0[keyword])
    }

    pub(crate) fn is(self, keyword: &str) -> bool {
        self.0[keyword] == true
    }

    pub(crate) fn list(self, keyword: &str) -> &'a [Value] {
        tree::items(&self.0[keyword])
    }

    /// The schema under a keyword such as `items`.
    pub(crate) fn child(self, keyword: &str) -> Option<Self> {
        Some(&self.0[keyword]).filter(|schema| schema.is_object()).map(Self)
    }

    pub(crate) fn property(self, name: &str) -> Option<Self> {
        self.0["properties"].get(name).map(Self)
    }

    /// The schema of the value under `key`, whether that is a field or a map's entry.
    pub(crate) fn member(self, key: &str) -> Option<Self> {
        self.property(key).or_else(|| self.child("additionalProperties"))
    }

    /// The fields that identify an item of a list of the type `map`.
    pub(crate) fn list_keys(self) -> impl Iterator<Item = &'a str> {
        self.list(LIST_KEYS).iter().map(tree::text)
    }

    /// The values of those fields in `item`.
    pub(crate) fn key_of(self, item: &Value) -> Vec<&Value> {
        self.list_keys().map(|key| &item[key]).collect()
    }
}

impl Index<&str> for Schema<'_> {
    type Output = Value;

    fn index(&self, keyword: &str) -> &Value {
        &self.0[keyword]
    }
}

/// The value as an integer. kubectl sends `1.0` as `1`.
pub(crate) fn integer(value: &Value) -> Option<i64> {
    let whole =
        value.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < 2f64.powi(63));
    value.as_i64().or(whole.map(|number| number as i64))
}
