//! A call of any kind as a value, so that it can be logged, compared and made again.

use std::{cell::RefCell, sync::Arc};

use plimsoll_contract::{Diagnostic, admission, csr, facts::Query, node, render};
use serde_json::Value;

use crate::{Facts, Fault, Kind, Loaded, LookupError, Replies, redact, settings::Settings};

/// What a module is asked. It may hold secrets, and so has no `Debug`.
#[derive(Clone, PartialEq)]
#[expect(missing_docs, reason = "the fields are the arguments of the methods named")]
pub enum Input {
    /// For [`Loaded::admit`].
    Admission { request: String, phase: admission::Phase, options: admission::Options },
    /// For [`Loaded::decide`].
    Csr { request: String, now: String },
    /// For [`Loaded::configure`].
    Node { request: Box<node::Request>, files: Vec<node::File> },
    /// For [`Loaded::render`].
    Render { namespace: String, cluster: render::Cluster, site: Option<Value>, overrides: Settings },
}

impl Input {
    /// The kind of module that takes it.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Admission { .. } => Kind::Admission,
            Self::Csr { .. } => Kind::Csr,
            Self::Node { .. } => Kind::Node,
            Self::Render { .. } => Kind::Render,
        }
    }
}

/// What a module answers.
#[derive(Clone, PartialEq)]
pub enum Output {
    /// From [`Loaded::admit`].
    Admission(admission::Answer),
    /// From [`Loaded::decide`].
    Csr(csr::Verdict),
    /// From [`Loaded::configure`].
    Node(node::Answer),
    /// From [`Loaded::render`].
    Render(render::Answer),
    /// From [`Loaded::render`], when the values do not fit the schema.
    Unfit(Vec<Diagnostic>),
}

/// A query and its reply, as the guest saw it. `None` is absent.
pub type Fact = (Query, Option<Arc<str>>);

/// A finished call.
#[derive(Clone)]
pub struct Call {
    /// What the module was asked.
    pub input: Input,
    /// What it learned, in the order in which it asked.
    pub facts: Vec<Fact>,
    /// What it said.
    pub outcome: Result<Output, Fault>,
}

/// Hears of calls. Both methods run on the caller's thread, so neither may block.
pub trait Observer: Send + Sync {
    /// Whether to be told of the call that is about to start. Saying no saves copying it.
    fn wants(&self, kind: Kind) -> bool;

    /// `module` has finished `call`.
    fn observe(&self, module: &Loaded, call: Arc<Call>);
}

/// Notes the facts that pass through it.
pub struct Witness<'a> {
    world: &'a dyn Facts,
    seen: RefCell<Vec<Fact>>,
}

impl<'a> Witness<'a> {
    /// Stands in front of `world`.
    pub fn new(world: &'a dyn Facts) -> Self {
        Self { world, seen: RefCell::default() }
    }

    /// The replies as the world gave them, secrets and all.
    pub fn into_replies(self) -> Vec<Fact> {
        self.seen.into_inner()
    }

    /// The replies as the guest saw them.
    pub(crate) fn facts(&self) -> Vec<Fact> {
        let seen =
            |(query, value): &Fact| Some((query.clone(), redact::fact(query, value.clone()).ok()?));
        self.seen.borrow().iter().filter_map(seen).collect()
    }

    fn note(
        &self,
        query: &Query,
        value: Option<Arc<str>>,
    ) -> Result<Option<Arc<str>>, LookupError> {
        self.seen.borrow_mut().push((query.clone(), value.clone()));
        Ok(value)
    }
}

impl Facts for Witness<'_> {
    fn resolve(&self, query: &Query) -> Result<Option<Arc<str>>, LookupError> {
        self.note(query, self.world.resolve(query)?)
    }

    fn resolve_all<'a>(&'a self, queries: &'a [Query]) -> Replies<'a> {
        let replies = queries.iter().zip(self.world.resolve_all(queries));
        Box::new(replies.map(|(query, reply)| self.note(query, reply?)))
    }
}
