//! Every way to change one field of an object, from the field's type.

use std::collections::BTreeMap;

use plimsoll_defaults::{Builtin, Shape};
use serde_json::{Value, json};

/// The fields that say which request it is, or that only the server writes.
const UNTOUCHED: [&str; 10] = [
    "/apiVersion",
    "/kind",
    "/metadata/creationTimestamp",
    "/metadata/deletionGracePeriodSeconds",
    "/metadata/deletionTimestamp",
    "/metadata/generation",
    "/metadata/managedFields",
    "/metadata/resourceVersion",
    "/metadata/uid",
    "/status",
];

/// The value to put at a JSON pointer. `null` removes what is there.
#[derive(Clone)]
pub(super) struct Edit {
    pub(super) pointer: String,
    pub(super) value: Value,
}

impl Edit {
    pub(super) fn apply(&self, object: &Value) -> Value {
        let operation = match object.pointer(&self.pointer) {
            _ if self.value.is_null() => "remove",
            Some(_) => "replace",
            None => "add",
        };
        let patch = json!([{"op": operation, "path": self.pointer, "value": self.value}]);
        let mut object = object.clone();
        json_patch::patch(
            &mut object,
            &serde_json::from_value::<json_patch::Patch>(patch).unwrap(),
        )
        .unwrap();
        object
    }
}

/// The values that each field of each type has in the valid objects. In another object they are
/// well formed, and so reach the rules that relate two fields.
#[derive(Default)]
pub(super) struct Examples(BTreeMap<(&'static str, &'static str), Vec<Value>>);

fn shape_of(object: &Value) -> Shape {
    let [api_version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap());
    Shape::Struct(Builtin::find(api_version, kind).unwrap())
}

impl Examples {
    pub(super) fn of(objects: &[Value]) -> Self {
        let mut examples = Self::default();
        objects.iter().for_each(|object| examples.learn(&shape_of(object), object));
        examples
    }

    fn learn(&mut self, shape: &Shape, value: &Value) {
        match (shape, value) {
            (Shape::List(shape), Value::Array(items)) => {
                items.iter().for_each(|it| self.learn(shape, it))
            }
            (Shape::Struct(of), Value::Object(_)) => {
                for (name, shape) in of.fields().filter(|(name, _)| !value[name].is_null()) {
                    let known = self.0.entry((of.name(), name)).or_default();
                    // Names and whole specs are many, and more of them would teach nothing.
                    if known.len() < 6 && !known.contains(&value[name]) {
                        known.push(value[name].clone());
                    }
                    self.learn(&shape, &value[name]);
                }
            }
            _ => {}
        }
    }

    pub(super) fn edits(&self, object: &Value) -> Vec<Edit> {
        let mut edits = Vec::new();
        self.inside(&shape_of(object), object, "", &mut edits);
        edits.retain(|edit| object.pointer(&edit.pointer).unwrap_or(&Value::Null) != &edit.value);
        edits
    }

    /// Adds the edits of everything inside `value`.
    fn inside(&self, shape: &Shape, value: &Value, at: &str, edits: &mut Vec<Edit>) {
        let pointer = |key: &str| format!("{at}/{}", key.replace('~', "~0").replace('/', "~1"));
        let mut child = |shape: &Shape, key: &str, value: &Value, others: &[Value]| {
            let pointer = pointer(key);
            if UNTOUCHED.contains(&&*pointer) {
                return;
            }
            let values = replacements(shape, value).into_iter().chain(others.iter().cloned());
            edits.extend(values.map(|value| Edit { pointer: pointer.clone(), value }));
            self.inside(shape, value, &pointer, edits);
        };
        match (shape, value) {
            (Shape::List(shape), Value::Array(items)) => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(index, it)| child(shape, &index.to_string(), it, &[]));
                edits.extend(
                    items.first().map(|first| Edit { pointer: pointer("-"), value: first.clone() }),
                );
            }
            (Shape::Map(shape), Value::Object(map)) => {
                map.iter().for_each(|(key, value)| child(shape, key, value, &[]));
                for value in map.values().take(1) {
                    let keys = [
                        "",
                        "not valid",
                        "Upper",
                        "a/b/c",
                        "example.com/other",
                        "..a",
                        "memory",
                        "cpus",
                    ];
                    edits.extend(
                        keys.map(|key| Edit { pointer: pointer(key), value: value.clone() }),
                    );
                }
            }
            (Shape::Struct(of), Value::Object(_)) => {
                for (name, shape) in of.fields() {
                    let examples = self.0.get(&(of.name(), name)).map_or(&[][..], Vec::as_slice);
                    child(&shape, name, &value[name], examples);
                }
                edits.push(Edit { pointer: pointer("unknown"), value: true.into() });
            }
            _ => {}
        }
    }
}

/// Values to try in place of `value`, which is `null` for a field that is not set.
fn replacements(shape: &Shape, value: &Value) -> Vec<Value> {
    let list = |values: Value| values.as_array().unwrap().clone();
    if value.is_null() {
        return match shape {
            Shape::Bool => list(json!([true, false])),
            Shape::Int | Shape::IntOrString => list(json!([-1, 1])),
            Shape::Quantity => list(json!(["-1"])),
            Shape::String => list(json!(["Not valid!", "other"])),
            Shape::Struct(_) => list(json!([{}])),
            Shape::List(shape) => {
                replacements(shape, value).into_iter().map(|it| json!([it])).collect()
            }
            _ => Vec::new(),
        };
    }
    let text = value.as_str().unwrap_or_default();
    let mut values = list(match shape {
        Shape::Bool => json!([true, false]),
        Shape::Bytes => json!(["", "AAAA", "not base64"]),
        Shape::Int => json!([-1, 0, 1, 2, 101, 4000, 70_000, i32::MAX, "1"]),
        Shape::IntOrString => json!([-1, 0, 70_000, "", "80", "name", "Name", "0%", "150%"]),
        Shape::List(_) => json!([[]]),
        Shape::Map(_) | Shape::Struct(_) => json!([{}]),
        Shape::Quantity => json!(["-1", "0", "1m", "3", "1Ei", "1 GB"]),
        Shape::String => json!([
            "",
            "Not valid!",
            "other",
            "1a",
            "a.b",
            "a_b",
            "a/b",
            "/a",
            "../a",
            "*",
            "127.0.0.1",
            "a".repeat(64),
            "a".repeat(254),
            text.to_lowercase(),
            text.to_uppercase(),
            format!("{text}-"),
            format!("{text} "),
        ]),
        _ => json!([]),
    });
    values.push(Value::Null);
    values.dedup();
    values
}
