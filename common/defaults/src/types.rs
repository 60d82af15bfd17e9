//! Kubernetes' Go types from `types.txt`, with their defaults from `constants.txt` and `rules/`,
//! and their merge strategies from `merging.txt`.

use std::sync::LazyLock;

use serde_json::Value;

use crate::rules::{self, Rule};

#[derive(Debug)]
pub(crate) struct Struct {
    pub(crate) name: &'static str,
    pub(crate) fields: Vec<Field>,
    pub(crate) rule: Option<Rule>,
    /// Whether it is only ever replaced as a whole.
    pub(crate) atomic: bool,
}

#[derive(Debug)]
pub(crate) struct Field {
    pub(crate) name: &'static str,
    pub(crate) of: Type,
    /// Whether the field is a pointer, which distinguishes a zero value from a missing one.
    pub(crate) pointer: bool,
    /// Whether Go writes the field even when nothing has set it.
    pub(crate) always: bool,
    pub(crate) default: Option<Value>,
    /// The merge strategy: `atomic` for a map; `set` or comma-separated keys for a list; empty for
    /// the default.
    pub(crate) merging: &'static str,
}

#[derive(Debug)]
pub(crate) enum Type {
    Any,
    Bool,
    Bytes,
    Float,
    Int32,
    Int64,
    IntOrString,
    List(Box<Type>),
    Map(Box<Type>),
    MicroTime,
    Quantity,
    /// A quantity in a resource list, which is rounded up to thousandths.
    Resource,
    /// A CRD's schema, or a boolean or a list in its place.
    SchemaOrAny,
    String,
    Struct(usize),
    Time,
}

pub(crate) static TYPES: &str = include_str!("types.txt");
const CONSTANTS: &str = include_str!("constants.txt");
const MERGING: &str = include_str!("merging.txt");

/// Sorted by name, as the file is.
static STRUCTS: LazyLock<Vec<Struct>> = LazyLock::new(|| {
    let names: Vec<_> = rows(TYPES).map(|(name, _)| name).collect();
    let read = |(name, fields): (&'static str, &'static str)| Struct {
        name,
        fields: fields.split(' ').filter_map(|field| Field::parse(field, &names)).collect(),
        rule: rules::of(name),
        atomic: false,
    };
    let mut structs: Vec<_> = rows(TYPES).map(read).collect();
    for (table, is_merging) in [(CONSTANTS, false), (MERGING, true)] {
        for (name, field, value) in pairs(table) {
            let Ok(index) = names.binary_search(&name) else { continue };
            let owner = &mut structs[index];
            match owner.fields.iter_mut().find(|found| found.name == field) {
                Some(field) if is_merging => field.merging = value,
                Some(field) => {
                    field.default =
                        Some(serde_json::from_str(value).unwrap_or_else(|_| value.into()));
                }
                None => owner.atomic = true,
            }
        }
    }
    structs
});

fn rows(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.split_once(' ').unwrap_or((line, "")))
}

/// The struct, field and value of each entry in `table`.
fn pairs(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    rows(table).flat_map(|(name, fields)| {
        let pairs = fields.split(' ').filter_map(|field| field.split_once('='));
        pairs.map(move |(field, value)| (name, field, value))
    })
}

/// The Go package of an API group, if it could be one of Kubernetes' own.
pub(crate) fn package(group: &str) -> Option<&str> {
    Some(match group {
        "" => "core",
        "apps" | "autoscaling" | "batch" | "policy" => group,
        "rbac.authorization.k8s.io" => "rbac",
        "flowcontrol.apiserver.k8s.io" => "flowcontrol",
        _ => group.strip_suffix(".k8s.io")?,
    })
}

/// The name that the struct of a kind would have.
pub(crate) fn name_of(api_version: &str, kind: &str) -> Option<String> {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    Some(format!("{}/{version}.{kind}", package(group)?))
}

/// The struct of a name such as `apps/v1.Deployment`.
pub(crate) fn find(name: &str) -> Option<&'static Struct> {
    STRUCTS.binary_search_by_key(&name, |found| found.name).ok().map(at)
}

pub(crate) fn at(index: usize) -> &'static Struct {
    &STRUCTS[index]
}

impl Struct {
    pub(crate) fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }
}

impl Field {
    fn parse(text: &'static str, structs: &[&str]) -> Option<Self> {
        let (name, of) = text.split_once(':')?;
        let (pointer, of) =
            (of.starts_with('*'), Type::parse(of, &|name| structs.binary_search(&name).ok())?);
        let always = match name.chars().last()? {
            '!' => false,
            // Go's `omitempty` never omits a struct.
            '?' => !pointer && of.is_struct(),
            _ => true,
        };
        let name = name.trim_end_matches(['?', '!']);
        Some(Self { name, of, pointer, always, default: None, merging: "" })
    }
}

impl Type {
    /// Reads a type of the table. `structs` gives the number of a struct.
    pub(crate) fn parse(text: &str, structs: &dyn Fn(&str) -> Option<usize>) -> Option<Self> {
        let inner = |at: usize| Self::parse(&text[at..], structs).map(Box::new);
        Some(match text {
            "any" => Self::Any,
            "bool" => Self::Bool,
            "[]byte" => Self::Bytes,
            "float" => Self::Float,
            "int32" => Self::Int32,
            "int64" => Self::Int64,
            "IntOrString" => Self::IntOrString,
            "MicroTime" => Self::MicroTime,
            "Quantity" => Self::Quantity,
            "resources" => Self::Map(Box::new(Self::Resource)),
            "SchemaOrAny" => Self::SchemaOrAny,
            "string" => Self::String,
            "Time" => Self::Time,
            _ if text.starts_with('*') => *inner(1)?,
            _ if text.starts_with("[]") => Self::List(inner(2)?),
            _ if text.starts_with("{}") => Self::Map(inner(2)?),
            _ => Self::Struct(structs(text)?),
        })
    }

    /// Whether it is a struct in Go, whatever it is in JSON.
    pub(crate) fn is_struct(&self) -> bool {
        use Type::*;
        matches!(self, Any | IntOrString | MicroTime | Quantity | SchemaOrAny | Struct(_) | Time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_field_of_the_table_is_understood() {
        assert!(STRUCTS.is_sorted_by_key(|found| found.name));
        for (name, fields) in rows(TYPES) {
            assert_eq!(find(name).unwrap().fields.len(), fields.matches(':').count(), "{name}");
        }
    }

    #[test]
    fn every_default_and_rule_belongs_to_a_type() {
        for (name, field, _) in pairs(CONSTANTS) {
            assert!(find(name).and_then(|found| found.field(field)).is_some(), "{name}.{field}");
        }
        for (name, _) in rules::RULES {
            assert!(find(name).is_some(), "{name}");
        }
    }
}
