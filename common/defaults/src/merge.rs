//! Merging an apply configuration: maps key by key, and lists by the keys of their items.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::{
    Builtin, Schema,
    decode::{self, Path},
    tree::{entries, items, text},
    types::{self, Struct, Type},
};

/// The schema of one value.
#[derive(Clone, Copy)]
enum Shape<'a> {
    Struct(&'static Struct),
    /// A Go type, and the field's merge strategy from `merging.txt`.
    Go(&'static Type, &'static str),
    /// An OpenAPI schema, and whether it describes a whole object, which has `metadata`.
    Custom(&'a Value, bool),
    Any,
}

/// What identifies the items of a list.
enum Keys<'a> {
    /// Nothing: the list is replaced as a whole.
    Atomic,
    Set,
    Fields(Vec<&'a str>),
}

pub(crate) fn merge(
    schema: Schema<'_>,
    object: &mut Value,
    mut given: Value,
    replaces_atomic: bool,
) -> Result<(), String> {
    static ANYTHING: Value = Value::Null;
    let shape = match schema {
        Schema::Builtin(Builtin(of)) => Shape::Struct(of),
        Schema::Custom(schema) => Shape::Custom(schema, true),
        Schema::Unknown => Shape::Custom(&ANYTHING, true),
    };
    if let Some(fields) = given.as_object_mut() {
        fields.retain(|key, _| key != "apiVersion" && key != "kind");
    }
    let mut atomic = Vec::new();
    shape.check(&given, &Path::Root, Some(&mut atomic))?;
    if !atomic.is_empty() && !replaces_atomic {
        let paths = atomic.join(", ");
        return Err(format!(
            "may not mutate atomic arrays, maps or structs: {paths}; use a JSONPatch"
        ));
    }
    if let Some(at) = shape.find_duplicate(object, &Path::Root) {
        return Err(format!("two items of the object's `{at}` have the same key"));
    }
    shape.merge(object, given);
    Ok(())
}

impl<'a> Shape<'a> {
    fn go(of: &'static Type, merging: &'static str) -> Self {
        match of {
            Type::Struct(index) if merging.is_empty() => Self::Struct(types::at(*index)),
            Type::Any | Type::SchemaOrAny => Self::Any,
            _ => Self::Go(of, merging),
        }
    }

    fn custom(schema: &'a Value) -> Self {
        match schema.is_object() {
            true => Self::Custom(schema, schema["x-kubernetes-embedded-resource"] == true),
            false => Self::Any,
        }
    }

    /// The shape of what a map holds at `key`, and whether the schema names that key.
    fn field(self, key: &str) -> Option<(Self, bool)> {
        match self {
            Self::Struct(of) => of.field(key).map(|it| (Self::go(&it.of, it.merging), true)),
            Self::Go(Type::Struct(index), _) => Self::Struct(types::at(*index)).field(key),
            Self::Go(Type::Map(of), _) => Some((Self::go(of, ""), false)),
            Self::Go(..) => None,
            Self::Custom(_, true) if key == "metadata" => {
                types::find("meta/v1.ObjectMeta").map(|of| (Self::Struct(of), true))
            }
            Self::Custom(_, true) if matches!(key, "apiVersion" | "kind") => {
                Some((Self::Any, true))
            }
            Self::Custom(schema, _) => {
                match (schema["properties"].get(key), schema.get("additionalProperties")) {
                    (Some(named), _) => Some((Self::custom(named), true)),
                    (_, Some(other)) => Some((Self::custom(other), false)),
                    _ => (schema["x-kubernetes-preserve-unknown-fields"] == true
                        || schema.get("properties").is_none())
                    .then_some((Self::Any, false)),
                }
            }
            Self::Any => Some((Self::Any, false)),
        }
    }

    fn item(self) -> Self {
        match self {
            Self::Go(Type::List(of), _) => Self::go(of, ""),
            Self::Custom(schema, _) => Self::custom(&schema["items"]),
            _ => Self::Any,
        }
    }

    fn is_atomic_map(self) -> bool {
        match self {
            Self::Struct(of) => of.atomic,
            Self::Go(_, merging) => merging == "atomic",
            Self::Custom(schema, _) => schema["x-kubernetes-map-type"] == "atomic",
            Self::Any => false,
        }
    }

    fn keys(self) -> Keys<'a> {
        match self {
            Self::Go(_, "set") => Keys::Set,
            Self::Go(_, keys) if !keys.is_empty() => Keys::Fields(keys.split(',').collect()),
            Self::Custom(schema, _) => match text(&schema["x-kubernetes-list-type"]) {
                "set" => Keys::Set,
                "map" => Keys::Fields(
                    items(&schema["x-kubernetes-list-map-keys"]).iter().map(text).collect(),
                ),
                _ => Keys::Atomic,
            },
            _ => Keys::Atomic,
        }
    }

    /// The default of the list key `key`, for an item that omits it.
    fn default(self, key: &str) -> Value {
        match self {
            Self::Struct(of) => (of.field(key).filter(|it| it.always || it.default.is_some()))
                .map_or(Value::Null, |it| it.default.clone().unwrap_or_else(|| decode::zero(it))),
            Self::Custom(schema, _) => schema["properties"][key]["default"].clone(),
            _ => Value::Null,
        }
    }

    /// The identity of each item of `list`, or `None` if the list is atomic.
    fn identities(self, list: &[Value]) -> Option<Vec<Value>> {
        let Keys::Fields(keys) = self.keys() else {
            return matches!(self.keys(), Keys::Set).then(|| list.to_vec());
        };
        let part =
            |item: &Value, key| item.get(key).cloned().unwrap_or_else(|| self.item().default(key));
        Some(list.iter().map(|item| keys.iter().map(|key| part(item, *key)).collect()).collect())
    }

    /// Whether `value` has the schema's type. For a built-in kind, decoding checks that later.
    fn has_type(self, value: &Value) -> bool {
        let Self::Custom(schema, _) = self else { return true };
        match text(&schema["type"]) {
            _ if value.is_null() => true,
            "array" => value.is_array(),
            "boolean" => value.is_boolean(),
            "integer" | "number" => value.is_number(),
            "object" => value.is_object(),
            "string" => value.is_string(),
            _ => true,
        }
    }

    /// Checks `given` against the schema, and collects the paths of its atomic parts in `atomic`.
    /// The API server looks for those only in named fields.
    fn check(
        self,
        given: &Value,
        at: &Path<'_>,
        mut atomic: Option<&mut Vec<String>>,
    ) -> Result<(), String> {
        if !self.has_type(given) {
            return Err(format!("`{at}` has the wrong type"));
        }
        let identities = given.as_array().map(|list| self.identities(list));
        if identities == Some(None) || given.is_object() && self.is_atomic_map() {
            atomic.iter_mut().for_each(|found| found.push(format!(".{at}")));
        }
        if let Some(identities) = identities.flatten() {
            if has_duplicate(&identities) {
                return Err(format!("two items of `{at}` have the same key"));
            }
            if identities
                .iter()
                .any(|keys| keys.as_array().is_some_and(|all| all.iter().all(Value::is_null)))
            {
                return Err(format!("an item of `{at}` lacks its key"));
            }
        }
        for (index, item) in items(given).iter().enumerate() {
            self.item().check(item, &Path::Index(at, index), atomic.as_deref_mut())?;
        }
        for (key, value) in entries(given) {
            let at = Path::Key(at, key);
            let (shape, is_named) =
                self.field(key).ok_or_else(|| format!("`{at}` is not declared in the schema"))?;
            shape.check(value, &at, atomic.as_deref_mut().filter(|_| is_named))?;
        }
        Ok(())
    }

    /// The path of a list with two items of the same key, which the API server cannot merge into.
    fn find_duplicate(self, value: &Value, at: &Path<'_>) -> Option<String> {
        if self.identities(items(value)).is_some_and(|identities| has_duplicate(&identities)) {
            return Some(at.to_string());
        }
        let mut in_items = items(value).iter().enumerate();
        in_items
            .find_map(|(index, item)| self.item().find_duplicate(item, &Path::Index(at, index)))
            .or_else(|| {
                entries(value).find_map(|(key, value)| {
                    self.field(key)?.0.find_duplicate(value, &Path::Key(at, key))
                })
            })
    }

    fn merge(self, live: &mut Value, given: Value) {
        match (live, given) {
            (Value::Object(live), Value::Object(given)) if !self.is_atomic_map() => {
                for (key, value) in given {
                    let shape = self.field(&key).map_or(Self::Any, |(shape, _)| shape);
                    shape.merge(live.entry(key).or_insert(Value::Null), value);
                }
            }
            (Value::Array(live), Value::Array(given)) => {
                *live = self.merge_lists(std::mem::take(live), given)
            }
            // Null removes only an atomic value.
            (Value::Object(_), Value::Null) if !self.is_atomic_map() => {}
            (Value::Array(_), Value::Null) if !matches!(self.keys(), Keys::Atomic) => {}
            (live, given) => *live = given,
        }
    }

    /// The items of `given` keep their order. An item that is only in `live` keeps its position
    /// among the shared items, ahead of any new item at that position.
    fn merge_lists(self, mut live: Vec<Value>, given: Vec<Value>) -> Vec<Value> {
        let (Some(live_keys), Some(given_keys)) = (self.identities(&live), self.identities(&given))
        else {
            return given;
        };
        let index_by_key: BTreeMap<_, _> =
            live_keys.iter().enumerate().rev().map(|(at, key)| (key.to_string(), at)).collect();
        let live_indexes: Vec<_> =
            given_keys.iter().map(|key| index_by_key.get(&key.to_string()).copied()).collect();
        let shared: BTreeSet<_> = live_indexes.iter().flatten().collect();
        let mut remaining_shared = live_indexes.iter().flatten().peekable();
        let (mut merged, mut next) = (Vec::new(), 0);
        for (index, item) in given.into_iter().enumerate() {
            // Copy the items that are only in `live`, up to the next shared item or the end.
            let next_shared = remaining_shared.peek().copied().filter(|at| **at >= next);
            remaining_shared.next_if(|_| live_indexes[index].is_some());
            let end = next_shared.copied().unwrap_or(live.len());
            let live_only = (next..end).filter(|at| !shared.contains(&at));
            merged.extend(live_only.map(|at| live[at].take()));
            next = end;
            let mut base = live_indexes[index].map_or(Value::Null, |at| live[at].take());
            self.item().merge(&mut base, item);
            merged.push(base);
        }
        let live_only = (next..live.len()).filter(|at| !shared.contains(&at));
        merged.extend(live_only.map(|at| live[at].take()));
        merged
    }
}

fn has_duplicate(identities: &[Value]) -> bool {
    let mut texts: Vec<_> = identities.iter().map(Value::to_string).collect();
    texts.sort_unstable();
    texts.windows(2).any(|pair| pair[0] == pair[1])
}
