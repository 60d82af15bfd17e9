//! `cluster.get`, `cluster.list` and `cluster.find`, with which a native policy reads other objects.
//!
//! No list has the object under review. So a creation, an update and an audit of one object see the
//! same others, and so does `check`, to which the object's own file is a fact.

use plimsoll_cel::{Outcome, Value};
use plimsoll_defaults::builtin_kinds;
use plimsoll_sdk::contract::{
    facts::{Query, Want, group},
    fields::{self, FieldFilter},
    selector::LabelSelector,
    suggest::closest,
};

use super::{Declared, Need, function, not_yet};
use crate::{
    mutate::convert::to_json,
    policy::Policy,
    request::{Request, metadata_of},
};

pub(super) const FUNCTIONS: &[Declared] = &[
    function("cluster.get", &[4], |host, a| {
        let ((api_version, kind, namespace), name) = (place(a)?, a[3].as_str()?.into());
        let found = host.request.fact(&Query::Object { api_version, kind, namespace, name });
        Some(found.map(|it| Value::optional(host.request.arena, it)).map_err(not_yet))
    })
    .needing(need),
    function("cluster.list", &[3, 4], |host, a| {
        others(host.request, a, labels(host.request, a.get(3))?)
    })
    .needing(need),
    function("cluster.find", &[5], |host, a| {
        let wanted = if let Value::List(items) = a[4] { items } else { &a[4..] };
        let mut values = wanted.iter().map(scalar).collect::<Option<Vec<_>>>()?;
        values.sort();
        values.dedup();
        match values.is_empty() {
            true => Some(Ok(Value::List(&[]))),
            false => others(
                host.request,
                a,
                FieldFilter { path: a[3].as_str()?, values: &values }.to_selector(),
            ),
        }
    })
    .needing(need),
];

/// Whether `expression` seems to have a lookup. The type checker is the API server's, and knows none.
pub(crate) fn has_lookup(expression: &str) -> bool {
    FUNCTIONS.iter().any(|function| expression.contains(function.name))
}

fn place(arguments: &[Value<'_>]) -> Option<(String, String, Option<String>)> {
    let namespace = Some(arguments[2].as_str()?).filter(|it| !it.is_empty());
    Some((arguments[0].as_str()?.into(), arguments[1].as_str()?.into(), namespace.map(Into::into)))
}

fn scalar(value: &Value<'_>) -> Option<String> {
    let is_scalar =
        matches!(value, Value::Str(_) | Value::Int(_) | Value::Uint(_) | Value::Bool(_));
    value.to_text().filter(|_| is_scalar)
}

/// The selector for a map of labels, or for every object if there is none.
pub(super) fn labels<'a>(request: &Request<'a>, map: Option<&Value<'a>>) -> Option<LabelSelector> {
    let Some(map) = map else { return Some(LabelSelector::default()) };
    let match_labels = serde_json::from_value(to_json(request.arena, *map).ok()?).ok()?;
    Some(LabelSelector { match_labels, ..LabelSelector::default() })
}

fn others<'a>(
    request: &Request<'a>,
    arguments: &[Value<'a>],
    selector: LabelSelector,
) -> Option<Outcome<'a>> {
    let (api_version, kind, namespace) = place(arguments)?;
    let is_own_kind = group(&api_version) == request.kind_group() && kind == request.kind();
    let own_namespace = if request.target.is_namespaced() { request.target.namespace } else { "" };
    let is_own = |object: Value<'_>| {
        is_own_kind
            && metadata_of(object, "name") == request.name
            && metadata_of(object, "namespace") == own_namespace
    };
    // A host of an earlier release ignores the filter.
    let filter = FieldFilter::of(&selector);
    let is_selected = |object: Value<'a>| {
        filter.is_none_or(|it| {
            to_json(request.arena, object).is_ok_and(|json| it.matches(&json.to_string()))
        })
    };
    let query = Query::List { api_version, kind, namespace, label_selector: selector.clone() };
    Some(match request.fact(&query).map_err(not_yet) {
        Ok(Some(Value::List(objects))) => Ok(Value::list(
            request.arena,
            objects.iter().copied().filter(|it| !is_own(*it) && is_selected(*it)),
        )),
        Ok(_) => Ok(Value::List(&[])),
        Err(error) => Err(error),
    })
}

/// A misspelt kind or path would find nothing, and so let everything pass.
fn need(_: &Policy, arguments: &[Option<Value<'static>>]) -> Need {
    let known = |at: usize| arguments[at].and_then(|value| value.as_str());
    let (Some(api_version), Some(kind)) = (known(0), known(1)) else {
        let help = "write them out, so that the operator can watch the kind and check the grant";
        return Need::Mistake("a lookup's API version and kind must be constants".into(), help);
    };
    let in_group = || builtin_kinds().filter(|it| it.group == group(api_version)).map(|it| it.kind);
    let is_misplaced = in_group().next().is_some()
        && !in_group().any(|it| it == kind)
        && (closest(kind, in_group()).is_some() || builtin_kinds().any(|it| it.kind == kind));
    if is_misplaced || !kind.starts_with(|it: char| it.is_ascii_uppercase()) {
        let help = "name a kind as a manifest does, such as `'networking.k8s.io/v1', 'Ingress'`";
        return Need::Mistake(
            format!("`{api_version}` has no kind `{}`", kind.escape_debug()),
            help,
        );
    }
    if arguments.len() == 5 && known(3).and_then(fields::keys).is_none() {
        let help = "write one such as `'spec.rules.host'` or `'metadata.annotations[example.com/id]'`; a list on the way stands for each of its items";
        return Need::Mistake(
            "the fourth argument of `cluster.find` must be a constant path".into(),
            help,
        );
    }
    let namespace = known(2).filter(|it| !it.is_empty()).map(Into::into);
    Need::Fact(Want::Objects { api_version: api_version.into(), kind: kind.into(), namespace })
}
