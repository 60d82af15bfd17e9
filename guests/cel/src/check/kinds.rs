//! The types of the built-in kinds that a policy matches.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use plimsoll_defaults::{Layout, Shape};
use serde_json::Value;

use super::types::{Structure, Type};

/// The subresources whose requests hold an object of the resource's own kind.
const SAME_KIND: [&str; 6] =
    ["", "status", "ephemeralcontainers", "resize", "finalize", "approval"];
/// The subresources whose requests hold another kind.
const OTHER_KIND: [[&str; 3]; 6] = [
    ["scale", "autoscaling/v1", "Scale"],
    ["eviction", "policy/v1", "Eviction"],
    ["binding", "v1", "Binding"],
    ["exec", "v1", "PodExecOptions"],
    ["attach", "v1", "PodAttachOptions"],
    ["portforward", "v1", "PodPortForwardOptions"],
];
/// How the API server's checker lets an expression write what a name cannot hold.
const ESCAPES: [(&str, &str); 4] =
    [("__dash__", "-"), ("__dot__", "."), ("__slash__", "/"), ("__underscores__", "__")];

/// An object of a kind that is not built in. Only its `metadata` is known.
struct AnyObject;

/// A built-in type, with the fields that have been looked up in it.
struct Builtin {
    layout: Layout,
    known: RefCell<BTreeMap<String, Option<Type>>>,
}

/// The kinds of each API group that has been looked up. The policies of a source mostly match the
/// same kinds and read the same fields, so they share this.
#[derive(Default)]
pub(super) struct Kinds(BTreeMap<String, Vec<Rc<Builtin>>>);

impl Kinds {
    /// The type of `object` under the `resourceRules` of a policy.
    pub(super) fn matched(&mut self, rules: &[Value]) -> Type {
        let mut found = Vec::new();
        for rule in rules {
            let [groups, versions, resources] =
                ["apiGroups", "apiVersions", "resources"].map(|key| {
                    Vec::from_iter(
                        rule[key].as_array().into_iter().flatten().filter_map(Value::as_str),
                    )
                });
            for resource in resources {
                match self.of_resource(&groups, &versions, resource) {
                    Some(kinds) => found.extend(kinds),
                    None => return Type::structure(Rc::new(AnyObject)),
                }
            }
        }
        let types = found.into_iter().map(|kind| Type::structure(kind));
        types.reduce(|a, b| a.either(&b)).unwrap_or(Type::Dyn)
    }

    /// The kinds that `resource` is in `groups`, unless it may also be one that is not known.
    fn of_resource(
        &mut self,
        groups: &[&str],
        versions: &[&str],
        resource: &str,
    ) -> Option<Vec<Rc<Builtin>>> {
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let mut found = Vec::new();
        for group in groups {
            let all = || Layout::kinds(group).map(Builtin::new).collect();
            let kinds = self.0.entry((*group).into()).or_insert_with(all);
            // The group of a CRD has a dot.
            if kinds.is_empty() && group.contains(['.', '*']) {
                return None;
            }
            let kinds: Vec<_> =
                kinds.iter().filter(|it| it.layout.is_served_as(resource)).collect();
            for version in versions.iter().filter(|_| !kinds.is_empty()) {
                let before = found.len();
                let served = kinds.iter().filter(|it| ["*", it.layout.version()].contains(version));
                found.extend(served.copied().cloned());
                // The table has every stable version, but no alpha or beta one.
                if found.len() == before && (version.contains("alpha") || version.contains("beta"))
                {
                    return None;
                }
            }
        }
        match subresource {
            _ if found.is_empty() => None,
            _ if SAME_KIND.contains(&subresource) => Some(found),
            _ => {
                let [_, version, kind] = OTHER_KIND.iter().find(|row| row[0] == subresource)?;
                Some(vec![Builtin::new(Layout::find(version, kind)?)])
            }
        }
    }
}

impl Builtin {
    fn new(layout: Layout) -> Rc<Self> {
        Rc::new(Self { layout, known: RefCell::default() })
    }
}

/// The type of `params` for a `paramKind`.
pub(super) fn parameters(kind: &Value) -> Type {
    let [version, kind] = ["apiVersion", "kind"].map(|key| kind[key].as_str().unwrap_or_default());
    Layout::find(version, kind).map_or(Type::Dyn, |layout| Type::structure(Builtin::new(layout)))
}

fn type_of(shape: &Shape<Layout>) -> Type {
    match shape {
        Shape::Bool => Type::Bool,
        Shape::Int => Type::Int,
        Shape::String | Shape::Quantity => Type::String,
        Shape::List(item) => Type::list(type_of(item)),
        Shape::Map(value) => Type::map(Type::String, type_of(value)),
        Shape::Struct(layout) => Type::structure(Builtin::new(*layout)),
        // Times and bytes are text during evaluation, but not to the API server's checker.
        _ => Type::Dyn,
    }
}

/// The name of the field that an expression writes as `name`.
fn unescaped(name: &str) -> String {
    match name.strip_prefix("__").and_then(|name| name.strip_suffix("__")) {
        Some(keyword) => keyword.into(),
        None => ESCAPES.iter().fold(name.into(), |name, (escape, text)| name.replace(escape, text)),
    }
}

impl Structure for Builtin {
    fn name(&self) -> &str {
        self.layout.name()
    }

    fn title(&self) -> &str {
        self.layout.kind()
    }

    fn field(&self, name: &str) -> Option<Type> {
        if let Some(known) = self.known.borrow().get(name) {
            return known.clone();
        }
        let found = self.layout.field(&unescaped(name)).as_ref().map(type_of);
        self.known.borrow_mut().insert(name.into(), found.clone());
        found
    }

    fn field_names(&self) -> Vec<String> {
        self.layout.field_names().map(String::from).collect()
    }
}

impl Structure for AnyObject {
    fn name(&self) -> &str {
        "object"
    }

    fn field(&self, name: &str) -> Option<Type> {
        match name {
            "metadata" => Some(type_of(&Layout::find("v1", "Pod")?.field(name)?)),
            _ => Some(Type::Dyn),
        }
    }

    fn field_names(&self) -> Vec<String> {
        Vec::new()
    }
}
