//! Which objects a Constraint of Gatekeeper applies to.

use plimsoll_cel::Value;
use plimsoll_sdk::{
    admission::{EnforcementPoint, FailurePolicy, Scope},
    contract::{facts::group, selector::LabelSelector},
};

use crate::{
    matching::label,
    request::{Request, metadata_of, text_of},
};

/// A Constraint's `spec.match`, less its namespace selector. An empty list stands for everything.
#[derive(Debug, Default)]
pub(crate) struct ConstraintMatch {
    /// Each a list of groups and a list of kinds.
    pub(crate) kinds: Vec<(Vec<String>, Vec<String>)>,
    pub(crate) scope: Scope,
    pub(crate) namespaces: Vec<String>,
    pub(crate) excluded_namespaces: Vec<String>,
    pub(crate) labels: LabelSelector,
    pub(crate) name: Option<String>,
    /// Whether it is only for the Pods that Gatekeeper derives from workloads.
    pub(crate) only_generated: bool,
    /// The namespaces that Gatekeeper's Config keeps from its webhook, and those from its audit.
    pub(crate) unconfigured: [Vec<String>; 2],
    /// That of Gatekeeper's webhook. A template in CEL has another, for errors in its expressions.
    pub(crate) failure_policy: FailurePolicy,
}

impl ConstraintMatch {
    /// Why it matches neither the new object nor the old one, if so.
    pub(crate) fn mismatch(&self, request: &Request<'_>) -> Option<&'static str> {
        let objects =
            [request.object, request.old_object].into_iter().filter(|it| *it != Value::Null);
        let reasons = objects.map(|object| self.object_mismatch(object, request));
        reasons.reduce(|new, old| old.and(new)).unwrap_or(Some("the request has no object"))
    }

    fn object_mismatch(&self, object: Value<'_>, request: &Request<'_>) -> Option<&'static str> {
        let (group, kind) = match text_of(object, "kind") {
            "" => (request.kind_group(), request.kind()),
            kind => (group(text_of(object, "apiVersion")), kind),
        };
        let is_namespace = group.is_empty() && kind == "Namespace";
        let name = metadata_of(object, "name");
        let namespace = match metadata_of(object, "namespace") {
            _ if is_namespace => name,
            "" => request.target.namespace,
            own => own,
        };
        let lists = |list: &[String], wanted| {
            list.is_empty() || list.iter().any(|it| it == "*" || it == wanted)
        };
        let has_namespace =
            |list: &[String]| !namespace.is_empty() && list.iter().any(|it| matches(it, namespace));
        let unconfigured = match request.point {
            EnforcementPoint::Admission => &self.unconfigured[0][..],
            EnforcementPoint::Audit => &self.unconfigured[1],
            _ => &[],
        };
        let is_named = |pattern: &String| {
            let prefix = metadata_of(object, "generateName");
            matches(pattern, name) || pattern.ends_with('*') && matches(pattern, prefix)
        };
        let is_namespaced = !is_namespace && !namespace.is_empty();
        Some(
            if !self.kinds.is_empty()
                && !self.kinds.iter().any(|it| lists(&it.0, group) && lists(&it.1, kind))
            {
                "`match.kinds` does not list the object's kind"
            } else if self.scope != Scope::Any && (self.scope == Scope::Namespaced) != is_namespaced
            {
                "`match.scope` is not the object's scope"
            } else if !self.namespaces.is_empty()
                && !namespace.is_empty()
                && !has_namespace(&self.namespaces)
            {
                "`match.namespaces` does not list the object's namespace"
            } else if has_namespace(&self.excluded_namespaces) {
                "`match.excludedNamespaces` lists the object's namespace"
            } else if has_namespace(unconfigured) {
                "Gatekeeper's Config excludes the object's namespace"
            } else if !self.labels.matches(|key| label(object, key)) {
                "`match.labelSelector` does not select the object"
            } else if !self.name.as_ref().is_none_or(is_named) {
                "`match.name` is not the object's name"
            } else if self.only_generated {
                "`match.source` is `Generated`"
            } else {
                return None;
            },
        )
    }
}

/// Whether `name` matches a pattern that may have a `*` at either end.
pub(crate) fn matches(pattern: &str, name: &str) -> bool {
    match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(_), Some(_)) => name.contains(pattern.trim_matches('*')),
        (Some(end), None) => name.ends_with(end),
        (None, Some(start)) => name.starts_with(start),
        (None, None) => name == pattern,
    }
}
