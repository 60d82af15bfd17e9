//! The facts loop: call, fetch what the guest asks for, and call again.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
    time::Instant,
};

use plimsoll_contract::facts::Query;

use crate::{
    Fact, Fault, Limits,
    grants::Permissions,
    redact,
    sandbox::wit::{self, Outcome},
};

/// A round is one step in a chain of lookups; stock guests take two or three.
const MAX_ROUNDS: usize = 16;
/// Bounds what one request can make the host ask of the API server.
const MAX_QUERIES: usize = 1000;

/// Whatever stands for the world: files offline, caches and the API in a cluster.
pub trait Facts {
    /// The JSON that answers `query`, or `None` if the thing is known to be absent.
    fn resolve(&self, query: &Query) -> Result<Option<Arc<str>>, LookupError>;

    /// The replies to all the queries of one round, in their order. A source that has to wait
    /// for each can look them up together.
    fn resolve_all<'a>(&'a self, queries: &'a [Query]) -> Replies<'a> {
        Box::new(queries.iter().map(|query| self.resolve(query)))
    }
}

/// What [`Facts::resolve_all`] returns. The caller may stop reading at any reply.
pub type Replies<'a> = Box<dyn Iterator<Item = Result<Option<Arc<str>>, LookupError>> + 'a>;

/// Why a fact is unknown.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LookupError(pub String);

/// For callers that have nowhere to look: every fact is unknown.
#[derive(Clone, Copy, Debug)]
pub struct NoFacts;

impl Facts for NoFacts {
    fn resolve(&self, _: &Query) -> Result<Option<Arc<str>>, LookupError> {
        Err(LookupError("no facts are available here".into()))
    }
}

/// Runs `call` until it answers.
pub(crate) fn decide<A>(
    world: &dyn Facts,
    permissions: &Permissions,
    limits: &Limits,
    call: impl Fn(&[wit::Fact], Instant) -> Result<Outcome<A>, Fault>,
) -> Result<A, Fault> {
    let mut rounds = Rounds::new(*limits);
    loop {
        let deadline = rounds.deadline();
        match rounds.advance(call(rounds.facts(), deadline)?, permissions)? {
            Asked::Answer(answer) => return Ok(answer),
            Asked::Needs(queries) => {
                world.resolve_all(&queries).try_for_each(|reply| rounds.supply(reply))?;
            }
        }
    }
}

/// What a round came to, once it has passed the checks.
pub(crate) enum Asked<A> {
    Answer(A),
    Needs(Vec<Query>),
}

/// What one call has asked and learned so far.
pub(crate) struct Rounds {
    limits: Limits,
    deadline: Option<Instant>,
    count: usize,
    asked: HashSet<String>,
    /// The queries that have no reply yet, each with the guest's own text.
    open: VecDeque<(String, Query)>,
    facts: Vec<wit::Fact>,
    /// The query of each of `facts`.
    queries: Vec<Query>,
    size: usize,
}

impl Rounds {
    pub(crate) fn new(limits: Limits) -> Self {
        let (asked, open, facts, queries) = Default::default();
        Self { limits, deadline: None, count: 0, asked, open, facts, queries, size: 0 }
    }

    /// All rounds share one, which is set when it is first needed.
    pub(crate) fn deadline(&mut self) -> Instant {
        *self.deadline.get_or_insert_with(|| self.limits.deadline())
    }

    pub(crate) fn facts(&self) -> &[wit::Fact] {
        &self.facts
    }

    /// The bytes of all facts.
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// The facts, for an observer.
    pub(crate) fn known(&self) -> Vec<Fact> {
        self.queries.iter().cloned().zip(self.facts.iter().map(|it| it.value.clone())).collect()
    }

    /// Checks what a round returned. Nothing is to be looked up unless all of it passes.
    pub(crate) fn advance<A>(
        &mut self,
        outcome: Outcome<A>,
        permissions: &Permissions,
    ) -> Result<Asked<A>, Fault> {
        let texts = match outcome {
            Outcome::Answer(answer) => return Ok(Asked::Answer(answer)),
            Outcome::Error(diagnostics) => return Err(Fault::Error(wit::lift(diagnostics))),
            Outcome::Need(texts) => texts,
        };
        self.deadline();
        for text in texts.into_iter().filter(|text| self.asked.insert(text.clone())) {
            let query: Query = serde_json::from_str(&text)
                .map_err(|error| Fault::unreadable("a query", &error))?;
            if !permissions.all().all(|grants| grants.allows(&query)) {
                return Err(Fault::NotGranted(query.into()));
            }
            if self.facts.len() + self.open.len() == MAX_QUERIES {
                return Err(Fault::TooManyFacts { limit: MAX_QUERIES, unit: "queries" });
            }
            self.open.push_back((text, query));
        }
        if self.open.is_empty() {
            return Err(Fault::Malformed("it needs facts, but asks for no new one".into()));
        }
        self.count += 1;
        if self.count == MAX_ROUNDS {
            return Err(Fault::TooManyFacts { limit: MAX_ROUNDS, unit: "rounds" });
        }
        Ok(Asked::Needs(self.open.iter().map(|(_, query)| query.clone()).collect()))
    }

    /// Takes the reply to the first query that has none.
    pub(crate) fn supply(
        &mut self,
        reply: Result<Option<Arc<str>>, LookupError>,
    ) -> Result<(), Fault> {
        let Some((text, query)) = self.open.pop_front() else { return Ok(()) };
        let value = match reply.and_then(|value| redact::fact(&query, value)) {
            Ok(value) => value,
            Err(cause) => return Err(Fault::Lookup { query: query.into(), cause }),
        };
        self.size += text.len() + value.as_deref().map_or(0, str::len);
        self.facts.push(wit::Fact { query: text, value });
        self.queries.push(query);
        if Instant::now() >= self.deadline() {
            return Err(Fault::Deadline { limit_seconds: self.limits.timeout_seconds });
        }
        if self.size > self.limits.memory_bytes() {
            return Err(Fault::OutOfMemory { limit_mib: self.limits.memory_mib });
        }
        Ok(())
    }
}
