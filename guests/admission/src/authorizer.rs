//! Kubernetes' authorizer library, whose checks are facts.
//!
//! Each step of `authorizer.group('').resource('pods').check('get')` gives an object that holds
//! the attributes given so far.

use plimsoll_cel::{Arena, Env, Error, Function, Map, Object, Outcome, Value, names};
use plimsoll_sdk::contract::facts::{
    AccessReview, NonResourceAttributes, Query, RawSelector, ResourceAttributes,
};

use crate::request::{Request, text_of};

const AUTHORIZER: &str = "kubernetes.authorization.Authorizer";
const PATH: &str = "kubernetes.authorization.PathCheck";
const GROUP: &str = "kubernetes.authorization.GroupCheck";
const RESOURCE: &str = "kubernetes.authorization.ResourceCheck";
const DECISION: &str = "kubernetes.authorization.Decision";

/// The name of each method, and its number of arguments.
const METHODS: [(&str, usize); 14] = [
    ("allowed", 0),
    ("check", 1),
    ("error", 0),
    ("errored", 0),
    ("fieldSelector", 1),
    ("group", 1),
    ("labelSelector", 1),
    ("name", 1),
    ("namespace", 1),
    ("path", 1),
    ("reason", 0),
    ("resource", 1),
    ("serviceAccount", 2),
    ("subresource", 1),
];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Library([Function; METHODS.len()]);

impl Library {
    pub(crate) fn declare(env: &mut Env) -> Self {
        Self(METHODS.map(|(name, arguments)| env.method(name, arguments)))
    }

    pub(crate) fn call<'a>(
        &self,
        request: &Request<'a>,
        function: Function,
        arguments: &[Value<'a>],
    ) -> Outcome<'a> {
        let method = self.0.iter().position(|known| *known == function).map(|at| METHODS[at].0);
        let (Some(method), [receiver @ Value::Object(object), rest @ ..]) = (method, arguments)
        else {
            return Err(Error::NO_OVERLOAD);
        };
        let arena = request.arena;
        let step = |type_name, value| {
            let fields = object.fields.sorted(arena).iter().copied();
            let fields = Map::new(arena, fields.chain([(Value::Str(method), value)]));
            Ok(Value::Object(arena.alloc(Object { type_name, fields })))
        };
        match (object.type_name, method, rest) {
            (AUTHORIZER, "path", [Value::Str(path)]) if path.trim().is_empty() => {
                Err(Error("path must not be empty"))
            }
            (GROUP, "resource", [Value::Str(resource)]) if resource.trim().is_empty() => {
                Err(Error("resource must not be empty"))
            }
            (AUTHORIZER, "path", &[path @ Value::Str(_)]) => step(PATH, path),
            (AUTHORIZER, "group", &[group @ Value::Str(_)]) => step(GROUP, group),
            (AUTHORIZER, "serviceAccount", [Value::Str(namespace), Value::Str(name)]) => {
                service_account(arena, namespace, name)
            }
            (GROUP, "resource", &[text @ Value::Str(_)])
            | (
                RESOURCE,
                "subresource" | "namespace" | "name" | "fieldSelector" | "labelSelector",
                &[text @ Value::Str(_)],
            ) => step(RESOURCE, text),
            (PATH | RESOURCE, "check", [Value::Str(verb)]) => check(request, *receiver, verb),
            (DECISION, "allowed", []) => receiver.field("allowed").ok_or(Error::NO_OVERLOAD),
            // An authorizer that fails is a fault of the whole call.
            (DECISION, "errored", []) => Ok(Value::Bool(false)),
            (DECISION, "error" | "reason", []) => Ok(Value::Str("")),
            _ => Err(Error::NO_OVERLOAD),
        }
    }
}

/// `authorizer` and `authorizer.requestResource`.
pub(crate) fn variables<'a>(request: &Request<'a>) -> [Value<'a>; 2] {
    let user = ("user", request.value.field("userInfo").unwrap_or(Value::Null));
    let target = &request.original;
    let fields = [
        ("group", target.group),
        ("resource", target.resource),
        ("subresource", target.subresource),
        ("namespace", target.namespace),
        ("name", request.name),
    ];
    let fields = fields.into_iter().map(|(key, text)| (key, Value::Str(text)));
    [
        object(request.arena, AUTHORIZER, [user]),
        object(request.arena, RESOURCE, fields.chain([user])),
    ]
}

fn object<'a>(
    arena: &'a Arena,
    type_name: &'static str,
    fields: impl IntoIterator<Item = (&'a str, Value<'a>)>,
) -> Value<'a> {
    let fields = Map::new(arena, fields.into_iter().map(|(key, value)| (Value::Str(key), value)));
    Value::Object(arena.alloc(Object { type_name, fields }))
}

/// As in Kubernetes, the account is not in `system:authenticated`.
fn service_account<'a>(arena: &'a Arena, namespace: &str, name: &str) -> Outcome<'a> {
    if !names::dns1123_subdomain(name).is_empty() {
        return Err(Error("Invalid service account name"));
    }
    if !names::dns1123_label(namespace).is_empty() {
        return Err(Error("Invalid service account namespace"));
    }
    let own_group = Value::string(arena, &format!("system:serviceaccounts:{namespace}"));
    let groups = Value::list(arena, [Value::Str("system:serviceaccounts"), own_group]);
    let username = Value::string(arena, &format!("system:serviceaccount:{namespace}:{name}"));
    let user = Value::record(arena, [("username", username), ("groups", groups)]);
    Ok(object(arena, AUTHORIZER, [("user", user)]))
}

fn check<'a>(request: &Request<'a>, attributes: Value<'a>, verb: &str) -> Outcome<'a> {
    let texts = |list: Option<Value<'_>>| match list {
        Some(Value::List(items)) => {
            items.iter().filter_map(Value::as_str).map(String::from).collect()
        }
        _ => Vec::new(),
    };
    let user = attributes.field("user").unwrap_or(Value::Null);
    let mut review = AccessReview {
        user: text_of(user, "username").into(),
        uid: text_of(user, "uid").into(),
        groups: texts(user.field("groups")),
        ..AccessReview::default()
    };
    if let Some(Value::Map(extra)) = user.field("extra") {
        for (key, values) in extra.sorted(request.arena) {
            review.extra.insert(key.as_str().unwrap_or_default().into(), texts(Some(*values)));
        }
    }
    let text = |key| text_of(attributes, key).to_owned();
    let selector = |key| {
        Some(RawSelector { raw_selector: text(key) }).filter(|it| !it.raw_selector.is_empty())
    };
    if attributes.type_name() == PATH {
        if verb.trim().is_empty() {
            return Err(Error("must specify a verb"));
        }
        review.non_resource_attributes =
            Some(NonResourceAttributes { verb: verb.into(), path: text("path") });
    } else {
        review.resource_attributes = Some(ResourceAttributes {
            verb: verb.into(),
            group: text("group"),
            version: "*".into(),
            resource: text("resource"),
            subresource: text("subresource"),
            namespace: text("namespace"),
            name: text("name"),
            field_selector: selector("fieldSelector"),
            label_selector: selector("labelSelector"),
        });
    }
    let access = request.fact(&Query::AccessReview { spec: review.into() });
    let access = access.or(Err(Error("the access review is not known yet")))?;
    let allowed = access.and_then(|access| access.field("allowed")) == Some(Value::Bool(true));
    Ok(object(request.arena, DECISION, [("allowed", Value::Bool(allowed))]))
}
