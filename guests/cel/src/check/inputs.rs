//! The types that the API server declares for admission policies.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use super::types::{
    Structure, Type,
    Type::{Bool, Dyn, Int, String as Text, Timestamp},
};

pub(super) const OBJECT: &str = "Object";
pub(super) const JSON_PATCH: &str = "JSONPatch";

/// A policy may have any number of variables, and as many errors that need a suggestion.
const MAX_SUGGESTED: usize = 200;

type Fields = &'static [(&'static str, fn() -> Type)];

/// A struct whose fields a function gives, so that nothing is built until it is selected.
struct Known {
    name: &'static str,
    /// The fields that are text, separated by spaces.
    texts: &'static str,
    others: Fields,
}

/// `Object` or `Object.a.b`, which may have any field.
struct Open(String);

/// `variables`, which gains a field with each variable of a policy.
#[derive(Default)]
pub(super) struct Variables(RefCell<BTreeMap<String, Type>>);

fn known(name: &'static str, texts: &'static str, others: Fields) -> Type {
    Type::structure(Rc::new(Known { name, texts, others }))
}

fn texts() -> Type {
    Type::list(Text)
}

pub(super) fn request() -> Type {
    fn kind() -> Type {
        known("GroupVersionKind", "group version kind", &[])
    }
    fn resource() -> Type {
        known("GroupVersionResource", "group version resource", &[])
    }
    fn user() -> Type {
        known(
            "UserInfo",
            "username uid",
            &[("groups", texts), ("extra", || Type::map(Text, texts()))],
        )
    }
    known(
        "AdmissionRequest",
        "subResource requestSubResource name namespace operation",
        &[
            ("kind", kind),
            ("requestKind", kind),
            ("resource", resource),
            ("requestResource", resource),
            ("userInfo", user),
            ("dryRun", || Bool),
            ("options", || Dyn),
        ],
    )
}

pub(super) fn namespace() -> Type {
    fn metadata() -> Type {
        known(
            "NamespaceMetadata",
            "name generateName namespace UID resourceVersion",
            &[
                ("labels", || Type::map(Text, Text)),
                ("annotations", || Type::map(Text, Text)),
                ("creationTimestamp", || Timestamp),
                ("deletionTimestamp", || Timestamp),
                ("deletionGracePeriodSeconds", || Int),
                ("generation", || Int),
                ("finalizers", texts),
            ],
        )
    }
    fn conditions() -> Type {
        let texts = "status type message reason";
        Type::list(known("NamespaceCondition", texts, &[("lastTransitionTime", || Timestamp)]))
    }
    known(
        "Namespace",
        "",
        &[
            ("metadata", metadata),
            ("spec", || known("NamespaceSpec", "", &[("finalizers", texts)])),
            ("status", || known("NamespaceStatus", "phase", &[("conditions", conditions)])),
        ],
    )
}

/// The type that a mutation calls `name`.
pub(super) fn patch_type(name: &str) -> Option<Type> {
    match name.split('.').next() {
        Some(OBJECT) => Some(Type::structure(Rc::new(Open(name.into())))),
        _ if name == JSON_PATCH => Some(known(JSON_PATCH, "op path from", &[("value", || Dyn)])),
        _ => None,
    }
}

impl Structure for Known {
    fn name(&self) -> &str {
        self.name
    }

    fn field(&self, name: &str) -> Option<Type> {
        let other = self.others.iter().find(|other| other.0 == name).map(|other| other.1());
        other.or_else(|| self.texts.split_whitespace().any(|text| text == name).then_some(Text))
    }

    fn field_names(&self) -> Vec<String> {
        let names = self.texts.split_whitespace().chain(self.others.iter().map(|other| other.0));
        names.map(String::from).collect()
    }
}

impl Structure for Open {
    fn name(&self) -> &str {
        &self.0
    }

    fn field(&self, _: &str) -> Option<Type> {
        Some(Dyn)
    }

    fn field_names(&self) -> Vec<String> {
        Vec::new()
    }
}

impl Variables {
    pub(super) fn add(&self, name: &str, of: Type) {
        self.0.borrow_mut().insert(name.into(), of);
    }
}

impl Structure for Variables {
    fn name(&self) -> &str {
        "variables"
    }

    fn field(&self, name: &str) -> Option<Type> {
        self.0.borrow().get(name).cloned()
    }

    fn field_names(&self) -> Vec<String> {
        self.0.borrow().keys().take(MAX_SUGGESTED).cloned().collect()
    }
}

/// The type that the API server remembers for a variable: `dyn` in place of anything but simple
/// types, lists and maps.
pub(super) fn remembered(of: &Type) -> Type {
    match of {
        Type::Optional(_) | Type::Meta(_) | Type::Library(_) | Type::Struct(_) => Dyn,
        _ => of.with_parts(remembered),
    }
}
