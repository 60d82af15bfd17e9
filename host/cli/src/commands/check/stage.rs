//! The cluster that manifests are checked against, and the requests that they become in it.

use std::{cell::RefCell, sync::Arc};

use plimsoll_contract::{Diagnostic, facts::Query};
use plimsoll_manifests::{Change, Cluster, Head, Object, Server};
use plimsoll_operator::registration::{Exemption, Exemptions};
use plimsoll_runtime::{Fact, Facts, LookupError, Witness, redact::Redactor};
use serde_json::Value;

use super::{flags::Operation, live::Live, old::Old};
use crate::{
    modules::{FactsFlags, Running},
    verdict::{Judge, Judgement, Pipeline},
};

pub(crate) struct World {
    pub(crate) cluster: Cluster,
    pub(crate) live: Option<Live>,
    pub(crate) defaults: bool,
    /// Whether the objects are the cluster's own, and so past defaults and mutation.
    pub(crate) stored: bool,
    pub(crate) namespace: String,
    /// Without one, it depends on whether there is an old object.
    pub(crate) operation: Option<Operation>,
    pub(crate) subresource: String,
    pub(crate) old: Option<Old>,
    pub(crate) user: Option<Value>,
    pub(crate) exemptions: Exemptions,
}

/// A world, and its API server. Threads share one.
pub(crate) struct Stage<'a> {
    world: &'a World,
    server: Server<'a>,
}

/// A judgement, and what it has to be read with.
pub(crate) struct Outcome {
    pub(crate) judgement: Judgement,
    /// The facts that a module asked for and nobody supplied.
    pub(crate) missing: Vec<Query>,
    /// The replies that the modules were given.
    pub(crate) facts: Vec<Fact>,
    /// Why the operator would never be asked.
    pub(crate) exemption: Option<Exemption>,
}

/// The facts for one object.
pub(crate) struct Asking<'a> {
    world: &'a World,
    missing: RefCell<Vec<Query>>,
}

impl World {
    pub(crate) fn stage(&self) -> Stage<'_> {
        let server = Server::new(&self.cluster).defaults(self.defaults);
        let server = match &self.live {
            Some(live) => server.live(&live.facts),
            None => server,
        };
        Stage { world: self, server }
    }

    /// Why the operator would not be asked about a request.
    fn exemption(&self, head: &Head) -> Option<Exemption> {
        let user = head.user();
        let groups = user["groups"].as_array().into_iter().flatten();
        let groups: Vec<_> = groups.filter_map(Value::as_str).map(str::to_owned).collect();
        let name = user["username"].as_str().unwrap_or_default();
        self.exemptions.reason(&head.target(), &head.name, name, &groups)
    }

    /// The operation on `object`, and the object that it meets.
    fn change(&self, object: &Object) -> Result<(Operation, Option<Object>), String> {
        let old = self.old.as_ref().and_then(|old| old.of(object, &self.cluster)).cloned();
        let usual = if old.is_some() { Operation::Update } else { Operation::Create };
        let operation = self.operation.unwrap_or(usual);
        if old.is_some() || !matches!(operation, Operation::Update | Operation::Delete) {
            return Ok((operation, old));
        }
        let Object { kind, name, .. } = object;
        let verb = operation.as_str().to_lowercase();
        match &self.live {
            Some(live) => match self.stored(live, object).map_err(|error| error.0)? {
                None => Err(format!("the cluster has no {kind} `{name}` to {verb}")),
                stored => Ok((operation, stored)),
            },
            None if self.old.is_some() && operation == Operation::Update => {
                Err(format!("`--old` has no {kind} `{name}` to {verb}"))
            }
            None => Ok((operation, None)),
        }
    }

    fn stored(&self, live: &Live, object: &Object) -> Result<Option<Object>, LookupError> {
        let (api_version, kind) = (object.api_version.clone(), object.kind.clone());
        let read = |query| {
            let json = live.facts.resolve(&query)?;
            Ok::<_, LookupError>(json.and_then(|json| serde_json::from_str::<Value>(&json).ok()))
        };
        let served = read(Query::Kind { api_version: api_version.clone(), kind: kind.clone() })?;
        let namespace = (served.is_some_and(|served| served["namespaced"] == true))
            .then(|| object.namespace.as_ref().unwrap_or(&self.namespace).clone());
        let stored =
            read(Query::Object { api_version, kind, namespace, name: object.name.clone() })?;
        let placed = |stored| Object::new(object.file.clone(), object.line, &stored);
        stored.map(placed).transpose().map_err(LookupError)
    }
}

impl Stage<'_> {
    /// Sends `object` through the API server's defaults and all of `modules`.
    pub(crate) fn judge(
        &self,
        modules: &[&Running],
        object: &Object,
    ) -> Result<Outcome, Diagnostic> {
        let world = self.world;
        let place = |problem: String| {
            Diagnostic::new(Redactor::of(&object.value()).message(&problem)).at(object.position())
        };
        let is_review = object.is("admission.k8s.io", "AdmissionReview");
        let (operation, old) = match is_review {
            true => (Operation::Create, None),
            false => world.change(object).map_err(place)?,
        };
        let change = Change {
            operation: operation.as_str(),
            subresource: &world.subresource,
            default_namespace: &world.namespace,
            old: old.as_ref(),
            user: world.user.as_ref(),
        };
        let asking = Asking::new(world);
        let facts = Witness::new(&asking);
        let judges: Vec<_> = modules.iter().map(|module| Judge::from(*module)).collect();
        let judgement =
            Pipeline { server: &self.server, facts: &facts, stored: world.stored, trace: false }
                .run(&judges, object, change)
                .map_err(|rejection| place(rejection.to_string()))?;
        let exemption =
            world.exemption(&judgement.request.head).filter(|_| !judgement.is_unmatched());
        let facts = facts.into_replies();
        Ok(Outcome { judgement, missing: asking.into_missing(), facts, exemption })
    }

    /// What the verdicts so far take for granted.
    pub(crate) fn notes(&self) -> Vec<String> {
        let source = if self.world.live.is_some() { "the cluster" } else { "`--facts`" };
        let mut notes = FactsFlags::unsupplied(&self.world.cluster, source);
        notes.extend(self.server.assumptions());
        notes
    }
}

impl<'a> Asking<'a> {
    pub(crate) fn new(world: &'a World) -> Self {
        Self { world, missing: RefCell::default() }
    }

    /// What was asked for, and nobody supplied.
    pub(crate) fn into_missing(self) -> Vec<Query> {
        self.missing.into_inner()
    }
}

impl Facts for Asking<'_> {
    fn resolve(&self, query: &Query) -> Result<Option<Arc<str>>, LookupError> {
        let World { cluster, live, .. } = self.world;
        if let Some(live) = live {
            match live.resolve(cluster, query)? {
                // The manifests may be about to create it.
                None if matches!(query, Query::Object { kind, .. } if kind == "Namespace") => {}
                reply => return Ok(reply),
            }
        }
        let mut missing = self.missing.borrow_mut();
        // How a kind is served is asked about versions that need not exist.
        if !matches!(query, Query::Kind { .. }) && !missing.contains(query) && cluster.lacks(query)
        {
            missing.push(query.clone());
        }
        cluster.resolve(query)
    }
}
