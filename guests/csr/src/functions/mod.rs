//! The functions that rules have beyond Kubernetes' CEL: declared facts, and a few decoders.

mod objects;

use std::{cell::Cell, net::IpAddr};

use plimsoll_cel::{
    Arena, CompileError, Env, Error, Function, Host, Outcome, Program, Scope, Value, Variable, json,
};
use plimsoll_sdk::{
    Facts, Missing,
    contract::{
        facts::{AccessReview, NonResourceAttributes, Query, ResourceAttributes, Want},
        fields,
    },
};

use self::objects::Objects;
use crate::pkcs10::pem;

/// The declared functions, and what each does.
pub(crate) struct Functions {
    all: Vec<(Function, FunctionKind)>,
    /// CEL's own `timestamp(text)`, so that all times go through one parser.
    timestamp: (Env, Variable, Program),
}

enum FunctionKind {
    Base64,
    CanonicalHost,
    IsJson,
    Json,
    IsTimestamp,
    /// A use of a declared fact. `None` if its condition is false.
    Fact(Option<Want>, Method),
}

#[derive(Clone, Copy)]
enum Method {
    Get,
    List,
    WithHost,
    Allows,
    Lookup,
}

impl Functions {
    pub(crate) fn declare(env: &mut Env) -> Result<Self, CompileError> {
        let all = [
            ("base64.decode", FunctionKind::Base64),
            ("canonicalHost", FunctionKind::CanonicalHost),
            ("isJSON", FunctionKind::IsJson),
            ("parseJSON", FunctionKind::Json),
            ("isTimestamp", FunctionKind::IsTimestamp),
        ];
        let mut own = Env::new();
        let text = own.variable("text");
        let program = own.compile("timestamp(text)")?;
        let all = all.into_iter().map(|(name, kind)| (env.function(name, 1), kind)).collect();
        Ok(Self { all, timestamp: (own, text, program) })
    }

    /// Declares the functions of the fact called `name`.
    pub(crate) fn declare_fact(
        &mut self,
        env: &mut Env,
        name: &str,
        fact_kind: &Want,
        enabled: bool,
    ) {
        let (methods, usage): (&[_], _) = match fact_kind {
            Want::Objects { .. } => (
                &[
                    ("get", 1, Method::Get),
                    ("list", 0, Method::List),
                    ("list", 1, Method::List),
                    ("withHost", 2, Method::WithHost),
                ],
                "`get(name)`, `list()`, `list(labels)` or `withHost(path, hosts)`",
            ),
            Want::AccessReviews => (&[("allows", 2, Method::Allows)], "`allows(user, attributes)`"),
            Want::Dns => (&[("lookup", 1, Method::Lookup)], "`lookup(name)`"),
        };
        let name = format!("facts.{name}");
        env.unavailable(
            &name,
            &format!("`{name}` cannot be used in this way"),
            &format!("call its {usage}"),
        );
        for (method, arguments, kind) in methods {
            let function = env.function(&format!("{name}.{method}"), *arguments);
            self.all
                .push((function, FunctionKind::Fact(enabled.then(|| fact_kind.clone()), *kind)));
        }
    }

    pub(crate) fn timestamp<'a>(&self, arena: &'a Arena, text: &'a str) -> Outcome<'a> {
        let (env, variable, program) = &self.timestamp;
        let mut scope = Scope::new(env, arena);
        scope.set(*variable, Value::Str(text));
        scope.eval(program)
    }
}

/// Runs the functions during one call, and records whether a fact was missing.
pub(crate) struct FunctionHost<'a> {
    functions: &'a Functions,
    facts: &'a Facts,
    missed: Cell<bool>,
}

impl<'a> FunctionHost<'a> {
    pub(crate) fn new(functions: &'a Functions, facts: &'a Facts) -> Self {
        Self { functions, facts, missed: Cell::new(false) }
    }

    /// Fails if a fact has been missing, in which case no result so far is valid.
    pub(crate) fn check(&self) -> Result<(), Missing> {
        if self.missed.get() { Err(Missing) } else { Ok(()) }
    }

    fn query_fact(&self, query: &Query, arena: &'a Arena) -> Result<Option<Value<'a>>, Error<'a>> {
        let reply = self.facts.get(query).map_err(|Missing| {
            self.missed.set(true);
            Error("a fact is missing")
        })?;
        reply
            .map(|text| json::parse(arena, text).map_err(|_| Error("a fact is not readable JSON")))
            .transpose()
    }

    fn fact(
        &self,
        fact_kind: Want,
        method: Method,
        arguments: &[Value<'a>],
        arena: &'a Arena,
    ) -> Outcome<'a> {
        let none = Value::List(&[]);
        match (fact_kind, method, arguments) {
            (Want::Objects { api_version, kind, namespace }, _, _) => {
                Objects { host: self, api_version, kind, namespace, arena }.call(method, arguments)
            }
            (_, Method::Allows, [user, attributes]) => {
                let spec = access_review(*user, *attributes, arena)?.into();
                let reply = self.query_fact(&Query::AccessReview { spec }, arena)?;
                reply
                    .and_then(|reply| reply.field("allowed"))
                    .ok_or(Error("an access review has no answer"))
            }
            (_, Method::Lookup, [Value::Str(name)]) if !is_host_name(name) => Ok(none),
            (_, Method::Lookup, [Value::Str(name)]) => {
                match self.query_fact(&Query::Dns { name: (*name).into() }, arena) {
                    // An error would stop a comprehension, and cost one round per name.
                    Err(_) if self.missed.get() => Ok(none),
                    reply => Ok(reply?.unwrap_or(none)),
                }
            }
            _ => Err(Error::NO_OVERLOAD),
        }
    }
}

impl<'a> Host<'a> for FunctionHost<'a> {
    fn call(&self, function: Function, arguments: &[Value<'a>], arena: &'a Arena) -> Outcome<'a> {
        let kind = self.functions.all.iter().find(|(known, _)| *known == function);
        match (&kind.ok_or(Error::NO_OVERLOAD)?.1, arguments) {
            (FunctionKind::Base64, [Value::Str(text)]) => {
                let bytes = pem::base64(text).ok_or(Error("the text is not base64"))?;
                Ok(Value::Bytes(arena.alloc_slice_copy(&bytes)))
            }
            (FunctionKind::CanonicalHost, [Value::Str(text)]) => {
                Ok(Value::Str(arena.alloc_str(&fields::host(text))))
            }
            (FunctionKind::IsJson, [Value::Str(text)]) => Ok(Value::Bool(is_json(text))),
            (FunctionKind::Json, [Value::Str(text)]) => json::parse(arena, text)
                .ok()
                .filter(|_| is_json(text))
                .ok_or(Error("the text is not JSON")),
            (FunctionKind::IsTimestamp, [Value::Str(text)]) => {
                Ok(Value::Bool(self.functions.timestamp(arena, text).is_ok()))
            }
            (FunctionKind::Fact(Some(fact_kind), method), _) => {
                self.fact(fact_kind.clone(), *method, arguments, arena)
            }
            (FunctionKind::Fact(None, _), _) => {
                Err(Error("it uses a fact whose `condition` is false"))
            }
            _ => Err(Error::NO_OVERLOAD),
        }
    }
}

/// Validates `text` strictly. CEL's JSON reader assumes that its input is mostly well formed.
fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde_json::Value>(text).is_ok()
}

/// Whether `name` is worth resolving. A resolver would return an IP address unchanged, and fail on
/// other punctuation.
fn is_host_name(name: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    let name = name.strip_suffix('.').unwrap_or(name);
    name.len() <= 253 && name.split('.').all(is_label) && name.parse::<IpAddr>().is_err()
}

type Typed<T> = Result<T, Error<'static>>;

fn text(value: Value<'_>) -> Typed<String> {
    value.as_str().map(str::to_owned).ok_or(Error("expected a string"))
}

fn texts(value: Value<'_>) -> Typed<Vec<String>> {
    let Value::List(items) = value else { return Err(Error("expected a list of strings")) };
    items.iter().copied().map(text).collect()
}

fn entries<'a, T>(
    value: Value<'a>,
    arena: &'a Arena,
    read: fn(Value<'a>) -> Typed<T>,
) -> Typed<Vec<(String, T)>> {
    let Value::Map(map) = value else { return Err(Error("expected a map")) };
    map.sorted(arena).iter().map(|(key, value)| Ok((text(*key)?, read(*value)?))).collect()
}

/// An unknown key is an error, since ignoring it would review a different permission.
fn access_review<'a>(
    user: Value<'a>,
    attributes: Value<'a>,
    arena: &'a Arena,
) -> Result<AccessReview, Error<'a>> {
    let unknown = |key: &str| Error::format(arena, format_args!("an access review has no `{key}`"));
    let mut review = AccessReview::default();
    for (key, value) in entries(user, arena, Ok)? {
        match key.as_str() {
            "username" => review.user = text(value)?,
            "uid" => review.uid = text(value)?,
            "groups" => review.groups = texts(value)?,
            "extra" => review.extra.extend(entries(value, arena, texts)?),
            other => return Err(unknown(other)),
        }
    }
    let (mut resource, mut path) = (ResourceAttributes::default(), String::new());
    for (key, value) in entries(attributes, arena, text)? {
        *match key.as_str() {
            "verb" => &mut resource.verb,
            "group" => &mut resource.group,
            "version" => &mut resource.version,
            "resource" => &mut resource.resource,
            "subresource" => &mut resource.subresource,
            "namespace" => &mut resource.namespace,
            "name" => &mut resource.name,
            "path" => &mut path,
            other => return Err(unknown(other)),
        } = value;
    }
    if resource.verb.is_empty() || resource.resource.is_empty() == path.is_empty() {
        return Err(Error("an access review needs a `verb`, and a `resource` or a `path`"));
    }
    if path.is_empty() {
        review.resource_attributes = Some(resource);
    } else {
        review.non_resource_attributes = Some(NonResourceAttributes { verb: resource.verb, path });
    }
    Ok(review)
}
