//! Kyverno's `resource` and `globalContext` libraries, whose results are facts.

use plimsoll_cel::{Error, Map, Object, Outcome, Value};
use plimsoll_defaults::builtin_kinds;
use plimsoll_sdk::contract::{
    facts::{Query, Want, group},
    selector::LabelSelector,
};
use serde_json::json;

use super::{Declared, Need, from_json, function, lookup::labels, not_yet};
use crate::{
    mutate::convert::to_json,
    policy::Policy,
    request::{Request, text_of},
};

const GVR: &str = "schema.GroupVersionResource";
const REVIEWS: &str = "subjectaccessreviews";
const NOT_FOUND: Error<'static> = Error("the server could not find the requested resource");

/// A GlobalContextEntry that caches the objects of one resource.
#[derive(Debug)]
pub(crate) struct GlobalEntry {
    pub(crate) name: String,
    pub(crate) api_version: String,
    pub(crate) resource: String,
    pub(crate) namespace: String,
}

/// The objects that a call is about. An empty namespace stands for all, or for none.
#[derive(Clone, Copy)]
struct Place<'t> {
    api_version: &'t str,
    resource: &'t str,
    namespace: &'t str,
}

pub(super) const FUNCTIONS: &[Declared] = &[
    function("resource.Get", &[2, 3, 4], |host, a| match place(host.policy, a)? {
        (place, [Value::Str(name)]) => Some(get(host.request, place, name)),
        _ => None,
    })
    .needing(need),
    function("resource.List", &[1, 2, 3, 4], |host, a| {
        let (place, rest) = place(host.policy, a)?;
        let selector = labels(host.request, rest.first()).filter(|_| rest.len() < 2)?;
        let items = list(host.request, place, selector);
        Some(items.map(|items| Value::record(host.request.arena, [("items", items)])))
    })
    .needing(need),
    function("resource.Post", &[3, 4], |host, a| match a[1].as_str()? {
        REVIEWS => Some(review(host.request, *a.last()?)),
        _ => Some(Err(Error("a module can create no object other than a SubjectAccessReview"))),
    })
    .needing(|_, a| match a[1].and_then(|it| it.as_str()) {
        Some(REVIEWS) => Need::Fact(Want::AccessReviews),
        _ => Need::Unavailable("a module changes nothing in the cluster, and can post only a SubjectAccessReview; leave this policy with Kyverno"),
    }),
    function("resource.ToGVR", &[2], |host, a| Some(to_gvr(host.request, a[0].as_str()?, a[1].as_str()?))),
    function("globalContext.Get", &[1, 2], |host, a| {
        let place = entry(host.policy, &Vec::from_iter(a.iter().copied().map(Some)))?;
        Some(list(host.request, place, LabelSelector::default()))
    })
    .needing(|policy, a| match entry(policy, a) {
        Some(place) => want(place),
        None => Need::Unavailable("put the GlobalContextEntry in the source; it must have a `kubernetesResource`, and be read by a constant name and without a projection"),
    }),
];

/// The place that the first arguments name, and the other arguments.
fn place<'t, 'a>(
    policy: &'t Policy,
    arguments: &'t [Value<'a>],
) -> Option<(Place<'t>, &'t [Value<'a>])> {
    let (api_version, resource, rest) = match arguments {
        [gvr @ Value::Object(Object { type_name: GVR, .. }), rest @ ..] => {
            (text_of(*gvr, "apiVersion"), text_of(*gvr, "resource"), rest)
        }
        [Value::Str(api_version), Value::Str(resource), rest @ ..] => {
            (*api_version, *resource, rest)
        }
        _ => return None,
    };
    let (namespace, rest) = match (&policy.kyverno()?.namespace, rest) {
        (Some(own), _) => (own.as_str(), rest),
        (None, [Value::Str(namespace), rest @ ..]) => (*namespace, rest),
        _ => return None,
    };
    Some((Place { api_version, resource, namespace }, rest))
}

fn entry<'p>(policy: &'p Policy, arguments: &[Option<Value<'_>>]) -> Option<Place<'p>> {
    let ([Some(Value::Str(name))] | [Some(Value::Str(name)), Some(Value::Str(""))]) = arguments
    else {
        return None;
    };
    let entry = policy.kyverno()?.global_entries.iter().find(|it| it.name == *name)?;
    Some(Place {
        api_version: &entry.api_version,
        resource: &entry.resource,
        namespace: &entry.namespace,
    })
}

impl Place<'_> {
    fn builtin_kind(self) -> Option<&'static str> {
        let group = group(self.api_version);
        builtin_kinds()
            .find(|it| it.group == group && it.resource == self.resource)
            .map(|it| it.kind)
    }

    /// The API version, kind and namespace for a query.
    fn resolve<'a>(
        self,
        request: &Request<'a>,
    ) -> Result<(String, String, Option<String>), Error<'a>> {
        let asked = || {
            let query =
                Query::Kind { api_version: self.api_version.into(), kind: self.resource.into() };
            request
                .fact(&query)
                .map_err(not_yet)?
                .and_then(|it| it.field("kind")?.as_str())
                .ok_or(NOT_FOUND)
        };
        let kind = self.builtin_kind().map_or_else(asked, Ok)?;
        Ok((self.api_version.into(), kind.into(), self.own_namespace()))
    }

    fn own_namespace(self) -> Option<String> {
        (!self.namespace.is_empty()).then(|| self.namespace.into())
    }
}

fn get<'a>(request: &Request<'a>, place: Place<'_>, name: &str) -> Outcome<'a> {
    let (api_version, kind, namespace) = place.resolve(request)?;
    let found = request.fact(&Query::Object { api_version, kind, namespace, name: name.into() });
    let absent = || {
        let resource = place.resource;
        Error::format(
            request.arena,
            format_args!("failed to get resource: {resource} \"{name}\" not found"),
        )
    };
    found.map_err(not_yet)?.ok_or_else(absent)
}

fn list<'a>(request: &Request<'a>, place: Place<'_>, label_selector: LabelSelector) -> Outcome<'a> {
    let (api_version, kind, namespace) = place.resolve(request)?;
    let found = request.fact(&Query::List { api_version, kind, namespace, label_selector });
    found.map_err(not_yet)?.ok_or(NOT_FOUND)
}

fn to_gvr<'a>(request: &Request<'a>, api_version: &'a str, kind: &str) -> Outcome<'a> {
    let served = request.fact(&Query::Kind { api_version: api_version.into(), kind: kind.into() });
    let resource = text_of(served.map_err(not_yet)?.ok_or(NOT_FOUND)?, "resource");
    let fields = [("apiVersion", api_version), ("resource", resource)];
    let fields =
        Map::new(request.arena, fields.map(|(key, text)| (Value::Str(key), Value::Str(text))));
    Ok(Value::Object(request.arena.alloc(Object { type_name: GVR, fields })))
}

/// The SubjectAccessReview `body` with its status.
fn review<'a>(request: &Request<'a>, body: Value<'a>) -> Outcome<'a> {
    let invalid = Error("the body is not a SubjectAccessReview");
    let mut body = to_json(request.arena, body).ok().filter(|it| it.is_object()).ok_or(invalid)?;
    let spec = serde_json::from_value(body["spec"].clone()).or(Err(invalid))?;
    let access = request.fact(&Query::AccessReview { spec }).map_err(not_yet)?;
    body["status"] =
        json!({"allowed": access.and_then(|it| it.field("allowed")) == Some(Value::Bool(true))});
    from_json(request.arena, &body.to_string())
}

fn need(policy: &Policy, arguments: &[Option<Value<'static>>]) -> Need {
    // A namespace that is computed may be any, which is what the empty one means here.
    let known = |(at, value): (usize, &Option<_>)| value.or((at > 1).then_some(Value::Str("")));
    let known = Vec::from_iter(arguments.iter().enumerate().map_while(known));
    match place(policy, &known) {
        Some((place, _)) => want(place),
        None => unwatched("a resource that it computes"),
    }
}

fn want(place: Place<'_>) -> Need {
    let (api_version, namespace) = (place.api_version.into(), place.own_namespace());
    match place.builtin_kind() {
        Some(kind) => Need::Fact(Want::Objects { api_version, kind: kind.into(), namespace }),
        None => unwatched(&format!("`{}` of `{api_version}`", place.resource.escape_debug())),
    }
}

fn unwatched(what: &str) -> Need {
    let help =
        "add its kind to the Module's `spec.grants.read`; each lookup then goes to the API server";
    Need::Caution(format!("reads {what}, whose grant cannot be checked at load"), help)
}
