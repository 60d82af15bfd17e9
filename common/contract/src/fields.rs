//! Narrowing a `list` query to the objects that have certain values in a field.
//!
//! The filter travels in the query's label selector, as a requirement that no object has the label
//! `field:PATH`. No label can have that name, so a host that does not know the form selects more
//! objects, never fewer. A guest therefore applies the filter to the reply once more.

use std::{collections::BTreeSet, net::IpAddr};

use serde_json::Value;

use crate::selector::{LabelSelector, Operator, Requirement};

const PREFIX: &str = "field:";

/// Before a path, it makes the values there count as [`host`] spells them. It takes the place of
/// `field:` in the selector.
pub const HOSTS: &str = "hosts:";

/// The one spelling of a DNS name or an IP address: in lower case, and without a final dot.
pub fn host(text: &str) -> String {
    let text = text.trim_end_matches('.');
    let address = text.parse::<IpAddr>();
    address.map_or_else(|_| text.to_ascii_lowercase(), |it| it.to_canonical().to_string())
}

/// Selects the objects that have one of `values` at `path`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldFilter<'a> {
    /// Such as `spec.rules.host` or `metadata.annotations[example.com/id]`. A list on the way stands
    /// for each of its items.
    pub path: &'a str,
    /// Strings as they are, and numbers and booleans as JSON.
    pub values: &'a [String],
}

impl<'a> FieldFilter<'a> {
    /// The filter that `selector` carries, if any.
    pub fn of(selector: &'a LabelSelector) -> Option<Self> {
        let mut carriers = selector.match_expressions.iter();
        carriers.find_map(|it| {
            let hosts = it.key.starts_with(HOSTS).then_some(it.key.as_str());
            let path = hosts.or(it.key.strip_prefix(PREFIX))?;
            (it.operator == Operator::DoesNotExist).then_some(Self { path, values: &it.values })
        })
    }

    /// The selector that carries this filter.
    pub fn to_selector(self) -> LabelSelector {
        let prefix = if self.path.starts_with(HOSTS) { "" } else { PREFIX };
        let (key, values) = ([prefix, self.path].concat(), self.values.to_vec());
        let requirement = Requirement { key, operator: Operator::DoesNotExist, values };
        LabelSelector { match_expressions: vec![requirement], ..LabelSelector::default() }
    }

    /// Whether it selects the object whose JSON is `object`.
    pub fn matches(self, object: &str) -> bool {
        let found = values_at(self.path, object);
        self.values.iter().any(|value| found.contains(value))
    }
}

/// The keys in `path`, or `None` if it is not a path.
pub fn keys(path: &str) -> Option<Vec<&str>> {
    let (mut keys, mut rest) = (Vec::new(), path);
    loop {
        let key;
        (key, rest) = match rest.strip_prefix('[') {
            Some(inner) => inner.split_once(']')?,
            None => rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())),
        };
        // `[*]` is how JSONPath says "each item". As a key it would silently match nothing.
        if matches!(key, "" | "*") {
            return None;
        }
        keys.push(key);
        if rest.is_empty() {
            return Some(keys);
        }
        rest = rest.strip_prefix('.').or(rest.starts_with('[').then_some(rest))?;
    }
}

/// The values that the object whose JSON is `object` has at `path`.
pub fn values_at(path: &str, object: &str) -> BTreeSet<String> {
    fn collect(value: &Value, keys: &[&str], found: &mut BTreeSet<String>) {
        match (value, keys) {
            (Value::Array(items), _) => items.iter().for_each(|item| collect(item, keys, found)),
            (Value::Object(_), [key, rest @ ..]) => collect(&value[key], rest, found),
            (Value::String(text), []) => _ = found.insert(text.clone()),
            (Value::Number(_) | Value::Bool(_), []) => _ = found.insert(value.to_string()),
            _ => {}
        }
    }
    if let Some(path) = path.strip_prefix(HOSTS) {
        return values_at(path, object).iter().map(|it| host(it)).collect();
    }
    let mut found = BTreeSet::new();
    if let Some(keys) = keys(path) {
        collect(&serde_json::from_str(object).unwrap_or_default(), &keys, &mut found);
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_goes_through_lists_and_takes_keys_with_dots() {
        let object = r#"{"a": [{"b": ["x", 1]}, {"b": true}, {"c": "y"}], "d": {"e.f/g": "z"}}"#;
        assert_eq!(Vec::from_iter(values_at("a.b", object)), ["1", "true", "x"]);
        assert_eq!(Vec::from_iter(values_at("d[e.f/g]", object)), ["z"]);
        assert!(values_at("d", object).is_empty());
        for wrong in ["", ".a", "a.", "a..b", "a[*].b", "a[].b", "a[b", "a[b]c"] {
            assert_eq!(keys(wrong), None, "{wrong}");
        }
    }

    #[test]
    fn hosts_match_however_they_are_spelt() {
        let object = r#"{"a": ["N1.Example.", "FD00:0::5", "::ffff:10.0.0.5"]}"#;
        let found = values_at("hosts:a", object);
        assert_eq!(Vec::from_iter(found), ["10.0.0.5", "fd00::5", "n1.example"]);
        let filter = FieldFilter { path: "hosts:a", values: &["n1.example".into()] };
        assert_eq!(FieldFilter::of(&filter.to_selector()), Some(filter));
    }

    #[test]
    fn a_host_that_knows_only_labels_selects_every_object() {
        let filter = FieldFilter { path: "spec.host", values: &["a".into()] };
        let selector = filter.to_selector();
        assert_eq!(FieldFilter::of(&selector), Some(filter));
        assert!(selector.matches(|key| (key == "app").then_some("web")));
    }
}
