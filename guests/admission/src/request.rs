//! An admission request, and the facts needed to evaluate it.

use std::{
    cell::{OnceCell, RefCell},
    mem::ManuallyDrop,
};

use plimsoll_cel::{Arena, Value, json};
use plimsoll_sdk::{
    Diagnostic, Facts, Missing, Stop,
    admission::{EnforcementPoint, Target},
    contract::facts::Query,
};

/// The label that the API server keeps on every Namespace.
pub(crate) const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub(crate) struct Request<'a> {
    pub(crate) arena: &'a Arena,
    pub(crate) value: Value<'a>,
    pub(crate) object: Value<'a>,
    pub(crate) old_object: Value<'a>,
    pub(crate) name: &'a str,
    /// The resource as the webhook received it, possibly converted to another version.
    pub(crate) target: Target<'a>,
    /// The resource as the client sent it.
    pub(crate) original: Target<'a>,
    pub(crate) point: EnforcementPoint,
    /// What the policies in Rego share. It ends with the call's memory, so freeing it would only
    /// take time.
    pub(crate) for_rego: ManuallyDrop<crate::rego::Shared<'a>>,
    facts: &'a Facts,
    namespace: OnceCell<Result<Value<'a>, Missing>>,
    time: OnceCell<Result<Option<i64>, Missing>>,
    /// Parsed facts by the address of their text, so that policies that share a fact parse it once.
    parsed: RefCell<Vec<(*const u8, Value<'a>)>>,
    stop: RefCell<Option<Stop>>,
}

impl<'a> Request<'a> {
    pub(crate) fn read(
        arena: &'a Arena,
        text: &'a str,
        facts: &'a Facts,
    ) -> Result<Self, Diagnostic> {
        let value = json::parse(arena, text)
            .map_err(|error| Diagnostic::new(format!("the request cannot be read: {error}")))?;
        let (operation, namespace) = (text_of(value, "operation"), text_of(value, "namespace"));
        let target = |resource: &str, subresource: &str| {
            let resource = value
                .field(resource)
                .filter(|resource| !text_of(*resource, "resource").is_empty())?;
            Some(Target {
                operation,
                group: text_of(resource, "group"),
                version: text_of(resource, "version"),
                resource: text_of(resource, "resource"),
                subresource: text_of(value, subresource),
                namespace,
            })
        };
        // A request without these fields would match no rule, and so be allowed unchecked.
        let received = target("resource", "subResource").filter(|_| !operation.is_empty());
        let point = EnforcementPoint::named(text_of(value, EnforcementPoint::FIELD));
        // Gatekeeper's suites give an object without a request.
        let bare = Target { operation, namespace, ..Target::default() };
        let received = received.or((point == EnforcementPoint::Test).then_some(bare));
        let received = received.ok_or_else(|| {
            Diagnostic::new("the request lacks its `resource` or its `operation`")
        })?;
        let original = target("requestResource", "subResource").unwrap_or(received);
        Ok(Self {
            arena,
            value,
            object: value.field("object").unwrap_or(Value::Null),
            old_object: value.field("oldObject").unwrap_or(Value::Null),
            name: text_of(value, "name"),
            target: received,
            original,
            point,
            for_rego: ManuallyDrop::default(),
            facts,
            namespace: OnceCell::new(),
            time: OnceCell::new(),
            parsed: RefCell::default(),
            stop: RefCell::default(),
        })
    }

    /// Whether the API server exempts this resource from all policies.
    pub(crate) fn is_exempt_resource(&self) -> bool {
        let resource = self.target.resource;
        match self.target.group {
            "admissionregistration.k8s.io" => resource.contains("admissionpolic"),
            "authentication.k8s.io" | "authorization.k8s.io" => resource.ends_with("reviews"),
            _ => false,
        }
    }

    /// The new object, or the old one for a DELETE.
    pub(crate) fn current_object(&self) -> Value<'a> {
        if let Value::Null = self.object { self.old_object } else { self.object }
    }

    /// The fact that answers `query`, or `None` if the thing is absent.
    ///
    /// A missing fact is recorded, so callers can continue and the host fetches all of them at
    /// once.
    pub(crate) fn fact(&self, query: &Query) -> Result<Option<Value<'a>>, Missing> {
        let Some(text) = self.fact_text(query)? else { return Ok(None) };
        let mut parsed = self.parsed.borrow_mut();
        if let Some((_, value)) = parsed.iter().find(|(address, _)| *address == text.as_ptr()) {
            return Ok(Some(*value));
        }
        let unreadable = |error| {
            self.record_stop(Diagnostic::new(format!("{query} cannot be read: {error}")).into())
        };
        let value = json::parse(self.arena, text).map_err(unreadable)?;
        parsed.push((text.as_ptr(), value));
        Ok(Some(value))
    }

    /// The text of the fact that answers `query`, for a caller that reads it in its own way.
    pub(crate) fn fact_text(&self, query: &Query) -> Result<Option<&'a str>, Missing> {
        self.facts.get(query).map_err(|missing| self.record_stop(missing.into()))
    }

    /// The request's Namespace. If it does not exist yet, one with only a name is assumed.
    pub(crate) fn namespace(&self) -> Result<Value<'a>, Missing> {
        *self.namespace.get_or_init(|| {
            let name = Value::Str(self.target.namespace);
            let minimal = || {
                let labels = Value::record(self.arena, [(NAME_LABEL, name)]);
                let metadata = Value::record(self.arena, [("name", name), ("labels", labels)]);
                Value::record(self.arena, [("metadata", metadata)])
            };
            Ok(self.fact(&Query::namespace(self.target.namespace))?.unwrap_or_else(minimal))
        })
    }

    /// Whether the request's object is in a Namespace that is known not to exist.
    pub(crate) fn lacks_namespace(&self) -> bool {
        self.target.is_namespaced()
            && self.fact_text(&Query::namespace(self.target.namespace)) == Ok(None)
    }

    /// The time in seconds since 1970, or `None` if the host gives none.
    pub(crate) fn time(&self) -> Result<Option<i64>, Missing> {
        *self.time.get_or_init(|| match self.facts.clock() {
            Ok(clock) => Ok(clock.map(|clock| clock.unix_seconds)),
            Err(missing) => Err(self.record_stop(missing.into())),
        })
    }

    /// The group of the request's objects, which for a subresource may not be the resource's.
    pub(crate) fn kind_group(&self) -> &'a str {
        self.value.field("kind").map_or("", |kind| text_of(kind, "group"))
    }

    /// The kind of the request's objects.
    pub(crate) fn kind(&self) -> &'a str {
        self.value.field("kind").map_or("", |kind| text_of(kind, "kind"))
    }

    /// The reason to discard the answer, if a fact was missing or unreadable.
    pub(crate) fn take_stop(&self) -> Option<Stop> {
        self.stop.take()
    }

    fn record_stop(&self, stop: Stop) -> Missing {
        self.stop.borrow_mut().get_or_insert(stop);
        Missing
    }
}

pub(crate) fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.into() } else { format!("{group}/{version}") }
}

/// A string field, which is empty if it is missing.
pub(crate) fn text_of<'a>(value: Value<'a>, field: &str) -> &'a str {
    value.field(field).and_then(|text| text.as_str()).unwrap_or_default()
}

/// A string field of an object's metadata, which is empty if it is missing.
pub(crate) fn metadata_of<'a>(object: Value<'a>, field: &str) -> &'a str {
    object.field("metadata").map_or("", |metadata| text_of(metadata, field))
}
