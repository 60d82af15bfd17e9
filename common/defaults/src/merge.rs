//! Merging an apply configuration: maps key by key, and lists by the keys of their items.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::{
    Builtin, Schema,
    decode::{self, Path},
    tree::{entries, items, text},
    types::{self, Struct, Type},
};

/// What a schema says of one value.
#[derive(Clone, Copy)]
enum Shape<'a> {
    Struct(&'static Struct),
    /// With the field's word on merging.
    Go(&'static Type, &'static str),
    /// With whether it is a whole object, which has `metadata`.
    Custom(&'a Value, bool),
    Any,
}

/// What tells the items of a list apart.
enum Keys<'a> {
    /// Nothing: it is replaced as a whole.
    Atomic,
    Set,
    Fields(Vec<&'a str>),
}

pub(crate) fn merge(
    schema: Schema<'_>,
    object: &mut Value,
    mut given: Value,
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
    if !atomic.is_empty() {
        let paths = atomic.join(", ");
        return Err(format!(
            "may not mutate atomic arrays, maps or structs: {paths}; use a JSONPatch"
        ));
    }
    if let Some(at) = shape.repeat(object, &Path::Root) {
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

    /// What a key stands for in an item that leaves it out.
    fn default(self, key: &str) -> Value {
        match self {
            Self::Struct(of) => (of.field(key).filter(|it| it.always || it.default.is_some()))
                .map_or(Value::Null, |it| it.default.clone().unwrap_or_else(|| decode::zero(it))),
            Self::Custom(schema, _) => schema["properties"][key]["default"].clone(),
            _ => Value::Null,
        }
    }

    /// What tells each of `list`'s items from the others; `None` if it is atomic.
    fn identities(self, list: &[Value]) -> Option<Vec<Value>> {
        let Keys::Fields(keys) = self.keys() else {
            return matches!(self.keys(), Keys::Set).then(|| list.to_vec());
        };
        let part =
            |item: &Value, key| item.get(key).cloned().unwrap_or_else(|| self.item().default(key));
        Some(list.iter().map(|item| keys.iter().map(|key| part(item, *key)).collect()).collect())
    }

    /// Decoding checks the types of a built-in kind's values afterwards.
    fn admits(self, value: &Value) -> bool {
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

    /// Refuses what does not fit. The API server looks for `atomic` parts only in named fields.
    fn check(
        self,
        given: &Value,
        at: &Path<'_>,
        mut atomic: Option<&mut Vec<String>>,
    ) -> Result<(), String> {
        if !self.admits(given) {
            return Err(format!("`{at}` has the wrong type"));
        }
        let identities = given.as_array().map(|list| self.identities(list));
        if identities == Some(None) || given.is_object() && self.is_atomic_map() {
            atomic.iter_mut().for_each(|found| found.push(format!(".{at}")));
        }
        if let Some(identities) = identities.flatten() {
            if has_repeat(&identities) {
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

    /// Where a list has two items with one key, which the API server cannot merge into.
    fn repeat(self, value: &Value, at: &Path<'_>) -> Option<String> {
        if self.identities(items(value)).is_some_and(|identities| has_repeat(&identities)) {
            return Some(at.to_string());
        }
        let mut in_items = items(value).iter().enumerate();
        in_items
            .find_map(|(index, item)| self.item().repeat(item, &Path::Index(at, index)))
            .or_else(|| {
                entries(value)
                    .find_map(|(key, value)| self.field(key)?.0.repeat(value, &Path::Key(at, key)))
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
            // Only what is replaced as a whole can be taken away.
            (Value::Object(_), Value::Null) if !self.is_atomic_map() => {}
            (Value::Array(_), Value::Null) if !matches!(self.keys(), Keys::Atomic) => {}
            (live, given) => *live = given,
        }
    }

    /// The given items keep their order. An item that only the object has keeps its place among
    /// the shared ones, ahead of any new item there.
    fn merge_lists(self, mut live: Vec<Value>, given: Vec<Value>) -> Vec<Value> {
        let (Some(live_keys), Some(given_keys)) = (self.identities(&live), self.identities(&given))
        else {
            return given;
        };
        let places: BTreeMap<_, _> =
            live_keys.iter().enumerate().rev().map(|(at, key)| (key.to_string(), at)).collect();
        let twins: Vec<_> =
            given_keys.iter().map(|key| places.get(&key.to_string()).copied()).collect();
        let shared: BTreeSet<_> = twins.iter().flatten().collect();
        let mut to_come = twins.iter().flatten().peekable();
        let (mut merged, mut next) = (Vec::new(), 0);
        for (index, item) in given.into_iter().enumerate() {
            // Up to the next shared item that is still to come, or else to the end.
            let awaited = to_come.peek().copied().filter(|at| **at >= next);
            to_come.next_if(|_| twins[index].is_some());
            let end = awaited.copied().unwrap_or(live.len());
            let own = (next..end).filter(|at| !shared.contains(&at));
            merged.extend(own.map(|at| live[at].take()));
            next = end;
            let mut base = twins[index].map_or(Value::Null, |at| live[at].take());
            self.item().merge(&mut base, item);
            merged.push(base);
        }
        let own = (next..live.len()).filter(|at| !shared.contains(&at));
        merged.extend(own.map(|at| live[at].take()));
        merged
    }
}

fn has_repeat(identities: &[Value]) -> bool {
    let mut texts: Vec<_> = identities.iter().map(Value::to_string).collect();
    texts.sort_unstable();
    texts.windows(2).any(|pair| pair[0] == pair[1])
}
