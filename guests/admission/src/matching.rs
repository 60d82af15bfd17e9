//! Which requests a policy or a binding applies to.

use plimsoll_cel::Value;
use plimsoll_sdk::{
    Missing,
    admission::{MatchPolicy, Rule},
    contract::{facts::Query, selector::LabelSelector},
};

use crate::request::{NAME_LABEL, Request, api_version, metadata_of};

/// Kubernetes' `MatchResources`. The default one matches everything.
#[derive(Debug, Default)]
pub(crate) struct Matcher {
    pub(crate) rules: Vec<NamedRule>,
    pub(crate) excluded: Vec<NamedRule>,
    pub(crate) match_policy: MatchPolicy,
    pub(crate) namespaces: LabelSelector,
    pub(crate) objects: LabelSelector,
    /// Whether an object without a name matches a name that starts its `generateName`, as in Kyverno.
    pub(crate) takes_generated_names: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct NamedRule {
    pub(crate) rule: Rule,
    /// Empty for every name.
    pub(crate) names: Vec<String>,
}

impl NamedRule {
    /// A rule for every version and name of `resources`.
    pub(crate) fn of(operations: &[String], groups: &[&str], resources: &[&str]) -> Self {
        let owned = |texts: &[&str]| texts.iter().map(|it| String::from(*it)).collect();
        let rule = Rule {
            operations: operations.into(),
            api_groups: owned(groups),
            api_versions: owned(&["*"]),
            resources: owned(resources),
            ..Rule::default()
        };
        Self { rule, names: Vec::new() }
    }
}

impl Matcher {
    /// Checks all but the namespace selector, which may need a fact and so is checked last.
    pub(crate) fn matches_object(&self, request: &Request<'_>) -> Result<bool, Missing> {
        Ok(self.selects_object(request)
            && (self.rules.is_empty() || self.matches_any(&self.rules, request)?)
            && !self.matches_any(&self.excluded, request)?)
    }

    pub(crate) fn selects_object(&self, request: &Request<'_>) -> bool {
        self.objects.is_empty()
            || selects(&self.objects, request.object)
            || selects(&self.objects, request.old_object)
    }

    pub(crate) fn matches_namespace(&self, request: &Request<'_>) -> Result<bool, Missing> {
        if self.namespaces.is_empty() {
            return Ok(true);
        }
        let (name, namespace) = match request.target {
            target if target.is_namespace() => {
                let object = if target.subresource.is_empty() {
                    request.current_object()
                } else {
                    request.old_object
                };
                (request.name, object)
            }
            target if !target.is_namespaced() => return Ok(true),
            target if self.needs_namespace() => (target.namespace, request.namespace()?),
            target => (target.namespace, Value::Null),
        };
        Ok(self
            .namespaces
            .matches(|key| if key == NAME_LABEL { Some(name) } else { label(namespace, key) }))
    }

    /// Whether the Namespace must be fetched. A selector on the name label alone does not need it.
    pub(crate) fn needs_namespace(&self) -> bool {
        let required = self.namespaces.match_expressions.iter().map(|requirement| &requirement.key);
        self.namespaces.match_labels.keys().chain(required).any(|key| key != NAME_LABEL)
    }

    pub(crate) fn matches_any(
        &self,
        rules: &[NamedRule],
        request: &Request<'_>,
    ) -> Result<bool, Missing> {
        let named = || {
            let is_own = |name: &String| match request.name {
                "" if self.takes_generated_names => {
                    metadata_of(request.object, "generateName").starts_with(name)
                }
                own => own == name,
            };
            let has_name =
                move |named: &&NamedRule| named.names.is_empty() || named.names.iter().any(is_own);
            rules.iter().filter(has_name).map(|named| &named.rule)
        };
        if named().any(|rule| rule.matches(&request.original)) {
            return Ok(true);
        }
        if self.match_policy == MatchPolicy::Exact {
            return Ok(false);
        }
        if request.target != request.original && named().any(|rule| rule.matches(&request.target)) {
            return Ok(true);
        }
        let others = named().filter(|rule| rule.matches_any_version(&request.target));
        let mut versions = others.flat_map(|rule| &rule.api_versions).peekable();
        if versions.peek().is_none() {
            return Ok(false);
        }
        has_equivalent(request, versions)
    }
}

/// Whether the request's resource is also served in one of `versions`. True if the host does not
/// know the kind at all, so that a policy is never skipped on a guess.
fn has_equivalent<'v>(
    request: &Request<'_>,
    versions: impl Iterator<Item = &'v String>,
) -> Result<bool, Missing> {
    let target = &request.target;
    if !target.subresource.is_empty() {
        return Ok(true);
    }
    let kind = request.kind();
    let served = |version: &str| {
        let api_version = api_version(target.group, version);
        request.fact(&Query::Kind { api_version, kind: kind.into() }).map(|served| served.is_some())
    };
    let others: Vec<_> = versions.map(|version| served(version)).collect();
    let unknown = !served(target.version)?;
    others.into_iter().try_fold(unknown, |any, other| Ok(any | other?))
}

/// An object without metadata, such as the options of an `exec`, is never selected.
pub(crate) fn selects(selector: &LabelSelector, object: Value<'_>) -> bool {
    object.field("metadata").is_some() && selector.matches(|key| label(object, key))
}

pub(crate) fn label<'a>(object: Value<'a>, key: &str) -> Option<&'a str> {
    object.field("metadata")?.field("labels")?.field(key)?.as_str()
}
