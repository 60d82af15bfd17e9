//! Finds the breaking changes between two CustomResourceDefinitions.

use std::{borrow::Cow, cmp::Reverse, collections::BTreeSet};

use plimsoll_engine::json::{items, text};
use serde_json::{Map, Value};

pub(super) const KEEP_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";

/// How much a difference matters, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Severity {
    /// Validation or a convenience is removed. Stored objects are unaffected.
    Relaxes,
    /// A stored object may become invalid, or mean something else.
    Restricts,
    /// Stored data is pruned, or can no longer be reached as before.
    Loses,
}

/// One change that removes or restricts something.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Loss {
    pub(crate) harm: Severity,
    /// A phrase that completes "it would". It quotes names, but no values.
    pub(crate) what: String,
}

/// What is lost if `new` replaces `old`, the most harmful first. Additions are not reported.
pub(crate) fn losses(old: &Value, new: &Value) -> Vec<Loss> {
    let (mut found, mut seen) = (Comparison(Vec::new()), BTreeSet::new());
    found.definition(old, new);
    // Versions often share a schema, and would repeat its losses.
    found.0.retain(|it| seen.insert(it.what.clone()));
    found.0.sort_by_key(|it| Reverse(it.harm));
    found.0
}

struct Comparison(Vec<Loss>);

/// A null schema stands for an undeclared field below one that preserves unknown fields.
fn keeps_unknown(schema: &Value) -> bool {
    schema.is_null() || schema[KEEP_UNKNOWN] == true
}

/// The schema of the fields that `schema` does not name, unless they are pruned.
fn additional_fields(schema: &Value) -> Option<&Value> {
    match &schema["additionalProperties"] {
        Value::Null | Value::Bool(false) => keeps_unknown(schema).then_some(&Value::Null),
        other => Some(other),
    }
}

/// The schema of a field, unless it is pruned.
fn field<'a>(schema: &'a Value, name: &str, is_root: bool) -> Option<Cow<'a, Value>> {
    let declared = schema["properties"].get(name);
    let is_resource = is_root || schema["x-kubernetes-embedded-resource"] == true;
    if is_resource && ["apiVersion", "kind", "metadata"].contains(&name) {
        // The API server keeps these, and knows their types, whatever the schema says.
        let mut open = declared.and_then(Value::as_object).cloned().unwrap_or_default();
        open.remove("type");
        open.insert(KEEP_UNKNOWN.into(), true.into());
        return Some(Cow::Owned(open.into()));
    }
    declared.or_else(|| additional_fields(schema)).map(Cow::Borrowed)
}

/// Empty for any type.
fn type_of(schema: &Value) -> &str {
    if schema[INT_OR_STRING] == true { "int-or-string" } else { text(&schema["type"]) }
}

/// The API server writes `1.0` as `1`.
fn is_same(one: &Value, other: &Value) -> bool {
    one == other || one.as_f64().is_some_and(|it| Some(it) == other.as_f64())
}

/// The value at the JSON pointer `key` in each item of `list`, unless an item of `other` has it.
fn lacking<'a>(list: &'a Value, other: &Value, key: &str) -> Vec<&'a Value> {
    let known: BTreeSet<_> = keys(other, key).map(Value::to_string).collect();
    keys(list, key).filter(|it| !known.contains(&it.to_string())).collect()
}

fn keys<'a>(list: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    items(list).iter().map(move |it| it.pointer(key).unwrap_or(&Value::Null))
}

fn names(map: &Value) -> impl Iterator<Item = &String> {
    map.as_object().into_iter().flat_map(Map::keys)
}

impl Comparison {
    fn add(&mut self, harm: Severity, what: String) {
        self.0.push(Loss { harm, what });
    }

    fn definition(&mut self, old: &Value, new: &Value) {
        let (stored, old, new) = (&old["status"]["storedVersions"], &old["spec"], &new["spec"]);
        if old["preserveUnknownFields"] == true && new["preserveUnknownFields"] != true {
            self.add(Severity::Loses, "prune unknown fields".into());
        }
        let [converted, converts] = [old, new].map(|it| it["conversion"]["strategy"] == "Webhook");
        let [from, to] = [old, new].map(|it| &it["conversion"]["webhook"]["clientConfig"]);
        let is_moved = from["url"] != to["url"]
            || ["namespace", "name"].iter().any(|it| from["service"][it] != to["service"][it]);
        if converted && !converts {
            self.add(Severity::Loses, "drop the conversion webhook".into());
        } else if converted && is_moved {
            self.add(Severity::Relaxes, "call another conversion webhook".into());
        }
        for (list, noun) in [("shortNames", "short name"), ("categories", "category")] {
            for name in lacking(&old["names"][list], &new["names"][list], "") {
                self.add(Severity::Relaxes, format!("drop the {noun} `{}`", text(name)));
            }
        }
        let versions = items(&new["versions"]);
        for before in items(&old["versions"]) {
            let name = &before["name"];
            let after = versions.iter().find(|it| it["name"] == *name);
            let is_stored = stored.is_null() || items(stored).contains(name);
            if before["served"] == true && after.is_none_or(|it| it["served"] != true) {
                // Removing a version from `storedVersions` declares that no object uses it.
                let harm = if is_stored { Severity::Loses } else { Severity::Relaxes };
                self.add(harm, format!("stop serving `{}`", text(name)));
            }
            if let Some(after) = after {
                self.version(before, after);
            }
            // Without a conversion webhook, objects are pruned by the new storage version's schema.
            let storage = versions.iter().find(|it| it["storage"] == true && it["name"] != *name);
            if let Some(storage) = storage.filter(|_| before["storage"] == true && !converts) {
                self.schemas(before, storage);
            }
        }
    }

    fn version(&mut self, old: &Value, new: &Value) {
        for name in names(&old["subresources"]).filter(|it| new["subresources"][*it].is_null()) {
            self.add(Severity::Loses, format!("drop the subresource `{name}`"));
        }
        for (list, part, noun, harm) in [
            ("additionalPrinterColumns", "/name", "column", Severity::Relaxes),
            ("selectableFields", "/jsonPath", "selectable field", Severity::Restricts),
        ] {
            for name in lacking(&old[list], &new[list], part) {
                self.add(harm, format!("drop the {noun} `{}`", text(name)));
            }
        }
        self.schemas(old, new);
    }

    fn schemas(&mut self, old: &Value, new: &Value) {
        self.schema(&old["schema"]["openAPIV3Schema"], &new["schema"]["openAPIV3Schema"], "");
    }

    fn schema(&mut self, old: &Value, new: &Value, path: &str) {
        if old == new {
            return;
        }
        let at = path.strip_prefix('.').map_or("the object".into(), |path| format!("`{path}`"));
        match (type_of(old), type_of(new)) {
            (before, after) if before == after || old.is_null() => {}
            (_, "") | ("integer", "number") | ("integer" | "string", "int-or-string") => {
                self.add(Severity::Relaxes, format!("relax the type of {at}"));
            }
            _ => return self.add(Severity::Loses, format!("change the type of {at}")),
        }
        if !old["default"].is_null() && !is_same(&old["default"], &new["default"]) {
            let verb = if new["default"].is_null() { "drop" } else { "change" };
            self.add(Severity::Restricts, format!("{verb} the default of {at}"));
        }
        if old["nullable"] == true && new["nullable"] != true && !new.is_null() {
            self.add(Severity::Loses, format!("prune a null in {at}"));
        }
        for keyword in stricter(old, new) {
            self.add(Severity::Restricts, format!("tighten `{keyword}` of {at}"));
        }
        for keyword in stricter(new, old) {
            self.add(Severity::Relaxes, format!("relax `{keyword}` of {at}"));
        }

        let inner = |name: &str| format!("{path}.{name}");
        let declared = names(&old["properties"]).chain(names(&new["properties"]));
        for name in BTreeSet::from_iter(declared) {
            let inner = inner(name);
            match [old, new].map(|it| field(it, name, path.is_empty())) {
                [Some(old), Some(new)] => self.schema(&old, &new, &inner),
                [Some(_), None] => {
                    self.add(Severity::Loses, format!("prune the field `{}`", &inner[1..]))
                }
                [None, _] => {}
            }
        }
        // On an array, `x-kubernetes-preserve-unknown-fields` applies to the items.
        let has_fields = type_of(new) == "object" || (type_of(new) == "array" && !old.is_null());
        match (additional_fields(old), additional_fields(new)) {
            (Some(old), Some(new)) => self.schema(old, new, &inner("*")),
            (Some(_), None) if has_fields => {
                self.add(Severity::Loses, format!("prune the undeclared fields of {at}"));
            }
            _ => {}
        }
        self.schema(&old["items"], &new["items"], &format!("{path}[]"));
    }
}

/// The keywords by which `new` rejects what `old` accepts. One that has no order, such as a
/// pattern, counts whenever it changes.
fn stricter(old: &Value, new: &Value) -> Vec<&'static str> {
    let is_new = |name: &str| !new[name].is_null() && !is_same(&old[name], &new[name]);
    let exceeds = |name: &str, sign: f64, unset: f64| {
        let [old, new] = [old, new].map(|it| it[name].as_f64().map_or(unset, |it| sign * it));
        new > old
    };
    let mut found = Vec::new();
    let mut check = |names: &[&'static str], is_stricter: &dyn Fn(&str) -> bool| {
        found.extend(names.iter().copied().filter(|name| is_stricter(name)));
    };
    check(&["minimum"], &|it| exceeds(it, 1.0, f64::NEG_INFINITY));
    check(&["minLength", "minItems", "minProperties"], &|it| exceeds(it, 1.0, 0.0));
    let maximums = ["maximum", "maxLength", "maxItems", "maxProperties"];
    check(&maximums, &|it| exceeds(it, -1.0, f64::NEG_INFINITY));
    let flags = ["exclusiveMinimum", "exclusiveMaximum", "x-kubernetes-embedded-resource"];
    check(&flags, &|it| new[it] == true && old[it] != true);
    check(&["pattern", "multipleOf", "not", "oneOf", "x-kubernetes-list-map-keys"], &is_new);
    // With int-or-string, these two keywords only restate the type.
    check(&["anyOf", "allOf"], &|it| is_new(it) && new[INT_OR_STRING] != true);
    check(&["format"], &|it| is_new(it) && new[it] != "int64" && new[it] != "double");
    check(&["x-kubernetes-list-type"], &|it| is_new(it) && new[it] != "atomic");
    check(&["enum"], &|it| {
        !new[it].is_null() && (old[it].is_null() || !lacking(&old[it], &new[it], "").is_empty())
    });
    check(&["x-kubernetes-validations"], &|it| !lacking(&new[it], &old[it], "/rule").is_empty());
    check(&["required"], &|it| {
        let added = lacking(&new[it], &old[it], "");
        added.into_iter().any(|name| new["properties"][text(name)]["default"].is_null())
    });
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn version(name: &str, is_stored: bool, size: &Value) -> Value {
        let root = json!({"type": "object", "properties": {"size": size}});
        json!({"name": name, "served": true, "storage": is_stored, "schema": {"openAPIV3Schema": root}})
    }

    fn definition(size: &Value) -> Value {
        json!({"spec": {"versions": [version("v1", true, size)]}})
    }

    fn worst(old: &Value, new: &Value) -> Option<(Severity, String)> {
        losses(old, new).into_iter().next().map(|it| (it.harm, it.what))
    }

    #[test]
    fn each_way_to_narrow_a_schema_is_named_and_its_reverse_harms_no_object() {
        let text = json!({"type": "string"});
        let open = json!({"type": "object", KEEP_UNKNOWN: true});
        let object = |fields: Value| json!({"type": "object", "properties": fields});
        let with = |schema: &Value, keyword: &str, value: Value| {
            let mut schema = schema.clone();
            schema[keyword] = value;
            schema
        };
        let (one, list) = (object(json!({"a": text})), |it| json!({"type": "array", "items": it}));
        let map = json!({"type": "object", "additionalProperties": text});
        let nested = with(&open, "properties", json!({"a": one}));
        let loses = [
            (one.clone(), object(json!({})), "prune the field `size.a`"),
            (list(one.clone()), list(object(json!({}))), "prune the field `size[].a`"),
            (open.clone(), one.clone(), "prune the undeclared fields of `size`"),
            (map, one.clone(), "prune the undeclared fields of `size`"),
            (open.clone(), nested, "prune the undeclared fields of `size.a`"),
            (json!({"type": "number"}), json!({"type": "integer"}), "change the type of `size`"),
            (json!({INT_OR_STRING: true}), text.clone(), "change the type of `size`"),
            (with(&text, "nullable", json!(true)), text.clone(), "prune a null in `size`"),
        ];
        let loses = loses.map(|(old, new, what)| (old, new, Severity::Loses, what.to_owned()));
        let tightened = [
            ("enum", json!(["a", "b"]), json!(["a"])),
            ("enum", json!(null), json!(["a"])),
            ("maxLength", json!(9), json!(8)),
            ("minimum", json!(null), json!(-4)),
            ("pattern", json!(null), json!("^a")),
            ("required", json!([]), json!(["a"])),
            ("x-kubernetes-validations", json!(null), json!([{"rule": "self == oldSelf"}])),
            ("x-kubernetes-list-type", json!("atomic"), json!("set")),
        ];
        let tightened = tightened.map(|(keyword, old, new)| {
            let what = format!("tighten `{keyword}` of `size`");
            (with(&one, keyword, old), with(&one, keyword, new), Severity::Restricts, what)
        });
        let what = "drop the default of `size`".to_owned();
        let default = (with(&text, "default", json!("a")), text.clone(), Severity::Restricts, what);
        for (old, new, harm, what) in loses.into_iter().chain(tightened).chain([default]) {
            let (old, new) = (definition(&old), definition(&new));
            assert_eq!(worst(&old, &new), Some((harm, what.clone())));
            assert!(worst(&new, &old).is_none_or(|it| it.0 == Severity::Relaxes), "{what}");
        }
    }

    #[test]
    fn removing_a_version_is_safe_if_it_stores_nothing_and_the_next_has_its_fields() {
        let (text, number) = (json!({"type": "string"}), json!({"type": "number"}));
        let of = |versions: Value, stored: Value| json!({"spec": {"versions": versions}, "status": {"storedVersions": stored}});
        let both = json!([version("v0", false, &text), version("v1", true, &text)]);
        let gone = |harm| Some((harm, "stop serving `v0`".into()));
        let new = definition(&text);
        assert_eq!(worst(&of(both.clone(), json!(["v0", "v1"])), &new), gone(Severity::Loses));
        assert_eq!(worst(&of(both, json!(["v1"])), &new), gone(Severity::Relaxes));

        let next = json!([version("v1", false, &text), version("v2", true, &number)]);
        let mut next = of(next, Value::Null);
        assert_eq!(worst(&new, &next), Some((Severity::Loses, "change the type of `size`".into())));
        next["spec"]["conversion"] = json!({"strategy": "Webhook"});
        assert_eq!(worst(&new, &next), None);
    }

    #[test]
    fn implicit_fields_and_equal_numbers_are_not_losses() {
        let mut old = definition(&json!({"type": "number", "minimum": 1.0}));
        let fields = &mut old["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
        fields["kind"] = json!({"type": "string", "description": "Its kind."});
        fields["metadata"] = json!({"type": "object"});
        let new = definition(&json!({"type": "number", "minimum": 1}));
        assert_eq!((losses(&old, &new), losses(&new, &old)), (vec![], vec![]));
    }
}
