//! Says in words why a policy or a binding matches a request, or does not.

use plimsoll_cel::Value;
use plimsoll_sdk::{
    admission::{MatchPolicy, Scope, inspect::cut},
    contract::selector::{LabelSelector, Operator},
};

use crate::{
    matching::{Matcher, NamedRule},
    policy::{Binding, Params, Policy},
    request::{Request, api_version, text_of},
};

const MAX_RULES: usize = 4;
const MAX_LABEL_CHARS: usize = 300;

/// The first part of `matcher` that does not take the request.
pub(super) fn mismatch(matcher: &Matcher, request: &Request<'_>) -> String {
    let names = |rules| matcher.matches_any(rules, request) == Ok(true);
    if !matcher.rules.is_empty() && !names(&matcher.rules) {
        let (sent, rules) = (sent(request), rules(matcher, request));
        format!("the request is {sent}, but the resource rules are for {rules}")
    } else if names(&matcher.excluded) {
        format!("`excludeResourceRules` has {}", sent(request))
    } else if !matcher.selects_object(request) {
        let (selector, labels) =
            (selector(&matcher.objects), labels(request.current_object(), request));
        format!("`objectSelector` wants `{selector}`, but the object has {labels}")
    } else {
        let (selector, name) = (selector(&matcher.namespaces), request.target.namespace);
        let labels = match request.target.is_namespace() {
            _ if !matcher.needs_namespace() => "another name".into(),
            true => labels(request.current_object(), request),
            false => labels(request.namespace().unwrap_or(Value::Null), request),
        };
        format!("`namespaceSelector` wants `{selector}`, but Namespace `{name}` has {labels}")
    }
}

/// Each part of `matcher` that takes the request.
pub(super) fn matches(matcher: &Matcher, request: &Request<'_>) -> Vec<String> {
    let mut reasons = vec![format!("a resource rule has {}", sent(request))];
    if !matcher.objects.is_empty() {
        reasons.push(format!("`objectSelector` finds `{}`", selector(&matcher.objects)));
    }
    if !matcher.namespaces.is_empty() {
        reasons.push(match request.target.namespace {
            "" => "`namespaceSelector` takes every object that is not in a namespace".into(),
            _ => format!("`namespaceSelector` finds `{}`", selector(&matcher.namespaces)),
        });
    }
    reasons
}

/// Where a run's parameters come from, if it has any.
pub(super) fn params(binding: &Binding, params: Value<'_>) -> Option<String> {
    let metadata = params.field("metadata").unwrap_or(Value::Null);
    let (kind, name) = (text_of(params, "kind"), text_of(metadata, "name"));
    Some(match (&binding.params, text_of(metadata, "namespace")) {
        _ if params == Value::Null => return None,
        (Params::Fixed(_), _) => "the settings".into(),
        (_, "") => format!("{kind} `{name}`"),
        (_, namespace) => format!("{kind} `{namespace}/{name}`"),
    })
}

/// The parameter objects that a binding looks for.
pub(super) fn wanted_params(policy: &Policy, binding: &Binding, request: &Request<'_>) -> String {
    let (Some(kind), Params::Referenced(reference)) = (&policy.param_kind, &binding.params) else {
        return "parameters".into();
    };
    let which = match &reference.name {
        Some(name) => format!("`{name}`"),
        None => format!("with the labels `{}`", selector(&reference.selector)),
    };
    match reference.namespace.as_deref().unwrap_or(request.target.namespace) {
        namespace if !namespace.is_empty() && kind.is_namespaced(request) == Ok(Some(true)) => {
            format!("{} {which} in namespace `{namespace}`", kind.kind)
        }
        _ => format!("{} {which}", kind.kind),
    }
}

/// Such as "CREATE of apps/v1 deployments".
fn sent(request: &Request<'_>) -> String {
    let target = &request.original;
    let slash = if target.subresource.is_empty() { "" } else { "/" };
    let version = api_version(target.group, target.version);
    format!("{} of {version} {}{slash}{}", target.operation, target.resource, target.subresource)
}

/// Lists only the rules that name the request's resource, if there are any.
fn rules(matcher: &Matcher, request: &Request<'_>) -> String {
    let resource = request.target.resource;
    let is_near =
        |it: &&NamedRule| it.rule.resources.iter().any(|it| it.split('/').next() == Some(resource));
    let mut rules = Vec::from_iter(matcher.rules.iter().filter(is_near));
    if rules.is_empty() {
        let all = matcher.rules.iter().flat_map(|it| &it.rule.resources).map(String::as_str);
        let mut all = Vec::from_iter(all);
        all.sort_unstable();
        all.dedup();
        if !all.iter().any(|it| it.starts_with('*')) {
            return cut(&all.join(", "), MAX_LABEL_CHARS);
        }
        rules.extend(&matcher.rules);
    }
    let mut text = Vec::from_iter(rules.iter().take(MAX_RULES).map(|it| rule(it))).join("; ");
    if rules.len() > MAX_RULES {
        text += &format!("; and {} more", rules.len() - MAX_RULES);
    }
    text + if matcher.match_policy == MatchPolicy::Exact {
        ", with `matchPolicy: Exact`"
    } else {
        ""
    }
}

fn rule(NamedRule { rule, names }: &NamedRule) -> String {
    let versions = |group| rule.api_versions.iter().map(move |version| api_version(group, version));
    let versions = Vec::from_iter(rule.api_groups.iter().map(String::as_str).flat_map(versions));
    let scope = match rule.scope {
        Scope::Any => "",
        Scope::Cluster => " outside namespaces",
        Scope::Namespaced => " in namespaces",
    };
    let names =
        if names.is_empty() { String::new() } else { format!(" named {}", names.join(",")) };
    let [operations, versions, resources] =
        [&rule.operations, &versions, &rule.resources].map(|it| it.join(","));
    format!("{operations} of {versions} {resources}{names}{scope}")
}

/// In kubectl's syntax.
fn selector(selector: &LabelSelector) -> String {
    let labels = selector.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
    let requirements = selector.match_expressions.iter().map(|it| match it.operator {
        Operator::In => format!("{} in ({})", it.key, it.values.join(",")),
        Operator::NotIn => format!("{} notin ({})", it.key, it.values.join(",")),
        Operator::Exists => it.key.clone(),
        Operator::DoesNotExist => format!("!{}", it.key),
    });
    Vec::from_iter(labels.chain(requirements)).join(",")
}

fn labels<'a>(object: Value<'a>, request: &Request<'a>) -> String {
    match object.field("metadata").and_then(|metadata| metadata.field("labels")) {
        Some(Value::Map(labels)) if !labels.is_empty() => {
            let text = |value: &Value<'_>| value.to_text().unwrap_or_default();
            let labels = labels.sorted(request.arena).iter();
            let labels = labels.map(|(key, value)| format!("{}={}", text(key), text(value)));
            format!("the labels `{}`", cut(&Vec::from_iter(labels).join(","), MAX_LABEL_CHARS))
        }
        _ => "no labels".into(),
    }
}
