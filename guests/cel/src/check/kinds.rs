//! The types of the built-in kinds that a policy matches.

use std::rc::Rc;

use plimsoll_defaults::{Layout, Shape};
use serde_json::Value;

use super::types::{Structure, Type};

/// The subresources whose requests hold an object of the resource's own kind.
const SAME_KIND: [&str; 6] =
    ["", "status", "ephemeralcontainers", "resize", "finalize", "approval"];
/// How the API server's checker lets an expression write what a name cannot hold.
const ESCAPES: [(&str, &str); 4] =
    [("__dash__", "-"), ("__dot__", "."), ("__slash__", "/"), ("__underscores__", "__")];

/// An object of a kind that is not built in. Only its `metadata` is known.
struct AnyObject;

/// The type of `object` under the `resourceRules` of a policy.
pub(super) fn matched(rules: &[Value]) -> Type {
    let mut found = Vec::new();
    for rule in rules {
        let [groups, versions, resources] = ["apiGroups", "apiVersions", "resources"].map(|key| {
            Vec::from_iter(rule[key].as_array().into_iter().flatten().filter_map(Value::as_str))
        });
        for resource in resources {
            match layouts(&groups, &versions, resource) {
                Some(layouts) => found.extend(layouts),
                None => return Type::structure(Rc::new(AnyObject)),
            }
        }
    }
    let types = found.into_iter().map(|layout| Type::structure(Rc::new(layout)));
    types.reduce(|a, b| a.either(&b)).unwrap_or(Type::Dyn)
}

/// The kinds that `resource` is in `groups`, unless it may also be one that is not known.
fn layouts(groups: &[&str], versions: &[&str], resource: &str) -> Option<Vec<Layout>> {
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let mut found = Vec::new();
    for group in groups {
        let kinds: Vec<_> = Layout::kinds(group).collect();
        // The group of a CRD has a dot.
        if kinds.is_empty() && group.contains(['.', '*']) {
            return None;
        }
        let kinds = kinds.into_iter().filter(|kind| kind.is_served_as(resource));
        let kinds: Vec<_> = kinds.collect();
        for version in versions.iter().filter(|_| !kinds.is_empty()) {
            let before = found.len();
            found.extend(kinds.iter().filter(|kind| ["*", kind.version()].contains(version)));
            // Another group of the rule may have this version, but only this group can have a beta.
            if found.len() == before && version.contains(['a', 'b']) {
                return None;
            }
        }
    }
    match subresource {
        _ if found.is_empty() => None,
        "scale" => Some(vec![Layout::find("autoscaling/v1", "Scale")?]),
        _ => SAME_KIND.contains(&subresource).then_some(found),
    }
}

/// The type of `params` for a `paramKind`.
pub(super) fn parameters(kind: &Value) -> Type {
    let [version, kind] = ["apiVersion", "kind"].map(|key| kind[key].as_str().unwrap_or_default());
    Layout::find(version, kind).map_or(Type::Dyn, |layout| Type::structure(Rc::new(layout)))
}

fn type_of(shape: &Shape<Layout>) -> Type {
    match shape {
        Shape::Bool => Type::Bool,
        Shape::Int => Type::Int,
        Shape::String | Shape::Quantity => Type::String,
        Shape::List(item) => Type::list(type_of(item)),
        Shape::Map(value) => Type::map(Type::String, type_of(value)),
        Shape::Struct(layout) => Type::structure(Rc::new(*layout)),
        // Times and bytes are text during evaluation, but not to the API server's checker.
        _ => Type::Dyn,
    }
}

impl Structure for Layout {
    fn name(&self) -> &str {
        Layout::name(*self)
    }

    fn title(&self) -> &str {
        self.kind()
    }

    fn field(&self, name: &str) -> Option<Type> {
        let escaped = || {
            let keyword = name.strip_prefix("__").and_then(|name| name.strip_suffix("__"));
            let plain = ESCAPES.iter().fold(name.to_owned(), |it, (a, b)| it.replace(a, b));
            Layout::field(*self, keyword.unwrap_or(&plain))
        };
        let shape = if name.contains("__") { escaped() } else { Layout::field(*self, name) };
        shape.as_ref().map(type_of)
    }

    fn field_names(&self) -> Vec<String> {
        Layout::field_names(*self).map(String::from).collect()
    }
}

impl Structure for AnyObject {
    fn name(&self) -> &str {
        "object"
    }

    fn field(&self, name: &str) -> Option<Type> {
        match name {
            "metadata" => Structure::field(&Layout::find("v1", "Pod")?, name),
            _ => Some(Type::Dyn),
        }
    }

    fn field_names(&self) -> Vec<String> {
        Vec::new()
    }
}
