//! The variables and functions that each engine gives its policies.

use plimsoll_cel::{Env, Fields};
use plimsoll_sdk::{Position, admission::Phase};

use crate::{
    authorizer,
    functions::{self, Functions},
    policy::{Dialect, Inputs, Policy},
};

pub(super) const AUTHORIZERS: [&str; 2] = ["authorizer", "authorizer.requestResource"];

const ANY: Fields = Fields::ANY;
const KIND: Fields = Fields(&[("group", ANY), ("version", ANY), ("kind", ANY)]);
const RESOURCE: Fields = Fields(&[("group", ANY), ("version", ANY), ("resource", ANY)]);
const REQUEST: Fields = Fields(&[
    ("kind", KIND),
    ("resource", RESOURCE),
    ("subResource", ANY),
    ("requestKind", KIND),
    ("requestResource", RESOURCE),
    ("requestSubResource", ANY),
    ("name", ANY),
    ("namespace", ANY),
    ("operation", ANY),
    ("userInfo", Fields(&[("username", ANY), ("uid", ANY), ("groups", ANY), ("extra", ANY)])),
    ("dryRun", ANY),
    ("options", ANY),
]);
const NAMESPACE_METADATA: Fields = Fields(&[
    ("name", ANY),
    ("generateName", ANY),
    ("namespace", ANY),
    ("labels", ANY),
    ("annotations", ANY),
    ("UID", ANY),
    ("creationTimestamp", ANY),
    ("deletionGracePeriodSeconds", ANY),
    ("deletionTimestamp", ANY),
    ("generation", ANY),
    ("resourceVersion", ANY),
    ("finalizers", ANY),
]);
const NAMESPACE: Fields = Fields(&[
    ("metadata", NAMESPACE_METADATA),
    ("spec", Fields(&[("finalizers", ANY)])),
    ("status", Fields(&[("conditions", ANY), ("phase", ANY)])),
]);

/// What the policies of one engine start from.
pub(super) struct Language {
    pub(super) env: Env,
    inputs: Inputs,
    functions: Functions,
}

impl Language {
    fn new(request: Fields, namespace: Fields) -> Self {
        let mut env = Env::new();
        let inputs = Inputs {
            object: env.variable("object"),
            old_object: env.variable("oldObject"),
            request: env.variable_with_fields("request", request),
            namespace: env.variable_with_fields("namespaceObject", namespace),
            params: env.variable("params"),
            authorizers: AUTHORIZERS.map(|name| env.variable(name)),
            authorizer: authorizer::Library::declare(&mut env),
        };
        Self { env, inputs, functions: Functions::default() }
    }

    pub(super) fn kubernetes() -> Self {
        let mut language = Self::new(REQUEST, NAMESPACE);
        language.functions.declare(&mut language.env, functions::NATIVE);
        language
    }

    pub(super) fn kyverno() -> Self {
        let mut language = Self::new(ANY, ANY);
        language.functions.declare(&mut language.env, functions::KYVERNO);
        language.env.allow_bind();
        language.hide("Kyverno does not have it")
    }

    pub(super) fn gatekeeper() -> Self {
        let mut language = Self::new(REQUEST, NAMESPACE);
        for (name, text) in
            [("params", "params"), ("anyObject", "object == null ? oldObject : object")]
        {
            if let Ok(program) = language.env.compile(text) {
                language.env.define(&format!("variables.{name}"), program);
            }
        }
        language.hide("Gatekeeper does not have it; its parameters are in `variables.params`")
    }

    /// Hides what only Kubernetes has.
    fn hide(mut self, help: &str) -> Self {
        for name in ["params"].into_iter().chain(AUTHORIZERS) {
            self.env.unavailable(name, &format!("undeclared name `{name}`"), help);
        }
        self
    }

    /// A policy that has nothing in it yet.
    pub(super) fn policy(&self, name: &str, phase: Phase, source: Position) -> Policy {
        Policy {
            name: name.into(),
            phase,
            source,
            failure_policy: Default::default(),
            constraints: Default::default(),
            param_kind: None,
            env: self.env.clone(),
            inputs: self.inputs,
            variables: Vec::new(),
            conditions: Vec::new(),
            validations: Vec::new(),
            annotations: Vec::new(),
            mutations: Vec::new(),
            reinvocation: Default::default(),
            bindings: Vec::new(),
            exemptions: Vec::new(),
            turned_off_by: None,
            dialect: Dialect::Kubernetes,
            functions: self.functions.clone(),
            rego: None,
            generated: Vec::new(),
            wants: Vec::new(),
        }
    }
}
