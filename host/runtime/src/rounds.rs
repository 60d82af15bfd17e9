//! The facts loop: call the guest, look up what it asks for, and call it again.

use std::{
    collections::{HashSet, VecDeque},
    ops::ControlFlow,
    sync::Arc,
    time::Instant,
};

use plimsoll_contract::{chart, clock::Clock, facts::Query};

use crate::{
    Fact, Facts, Fault, Grants, Limits, LookupError, redact,
    sandbox::wit::{self, Outcome},
};

/// A round is one step in a chain of lookups; stock guests take two or three.
const MAX_ROUNDS: usize = 16;
/// Bounds what one request can make the host ask of the API server.
const MAX_QUERIES: usize = 1000;

/// The queries and replies of one call so far. A round is one run of the guest.
pub(crate) struct Rounds {
    limits: Limits,
    grants: Arc<[Grants]>,
    deadline: Option<Instant>,
    count: usize,
    asked: HashSet<String>,
    /// The queries that have no reply yet, each with the JSON that the guest sent.
    pending: VecDeque<(String, Query)>,
    facts: Vec<wit::Fact>,
    /// The query of each of `facts`.
    queries: Vec<Query>,
    size: usize,
}

impl Rounds {
    pub(crate) fn new(limits: Limits, grants: Arc<[Grants]>) -> Self {
        let (asked, pending, facts, queries) = Default::default();
        Self { limits, grants, deadline: None, count: 0, asked, pending, facts, queries, size: 0 }
    }

    /// Runs `call` until it returns an answer, looking up its queries in `facts`.
    pub(crate) fn run<A>(
        &mut self,
        facts: &dyn Facts,
        call: impl Fn(&[wit::Fact], Instant) -> Result<Outcome<A>, Fault>,
    ) -> Result<A, Fault> {
        loop {
            let deadline = self.deadline();
            match self.advance(call(&self.facts, deadline)?)? {
                ControlFlow::Break(answer) => return Ok(answer),
                ControlFlow::Continue(queries) => {
                    let mut started = Instant::now();
                    for (query, reply) in queries.iter().zip(facts.resolve_all(&queries)) {
                        // The search for primes takes a random time, which must not decide a call.
                        if matches!(chart::Fact::of(query), Some(chart::Fact::Primes { .. })) {
                            self.deadline = Some(self.deadline() + started.elapsed());
                        }
                        self.supply(reply)?;
                        started = Instant::now();
                    }
                }
            }
        }
    }

    /// Gives the guest a fact before it asks, which saves a round.
    pub(crate) fn offer(&mut self, query: Query, facts: &dyn Facts) -> Result<(), Fault> {
        let (text, reply) =
            (serde_json::to_string(&query).unwrap_or_default(), facts.resolve(&query));
        self.asked.insert(text.clone());
        self.pending.push_back((text, query));
        self.supply(reply)
    }

    /// The deadline of all rounds together. The time starts at the first use.
    pub(crate) fn deadline(&mut self) -> Instant {
        *self.deadline.get_or_insert_with(|| self.limits.deadline())
    }

    pub(crate) fn facts(&self) -> &[wit::Fact] {
        &self.facts
    }

    /// The total size of the facts, in bytes.
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// The queries and their replies, as the guest saw them, without a chart's seed and primes.
    pub(crate) fn known(&self) -> Vec<Fact> {
        let all = self.queries.iter().cloned().zip(self.facts.iter().map(|it| it.value.clone()));
        all.filter(|(query, _)| !chart::Fact::of(query).is_some_and(|it| it.is_secret())).collect()
    }

    /// Checks the result of a round. Returns the answer, or the queries if all are allowed.
    pub(crate) fn advance<A>(
        &mut self,
        outcome: Outcome<A>,
    ) -> Result<ControlFlow<A, Vec<Query>>, Fault> {
        let texts = match outcome {
            Outcome::Answer(answer) => return Ok(ControlFlow::Break(answer)),
            Outcome::Error(diagnostics) => return Err(Fault::Error(wit::lift(diagnostics))),
            Outcome::Need(texts) => texts,
        };
        self.deadline();
        for text in texts.into_iter().filter(|text| self.asked.insert(text.clone())) {
            let query: Query = serde_json::from_str(&text)
                .map_err(|error| Fault::unreadable("a query", &error))?;
            if !self.grants.iter().all(|grants| grants.allows(&query)) {
                return Err(Fault::NotGranted(query.into()));
            }
            if self.facts.len() + self.pending.len() == MAX_QUERIES {
                return Err(Fault::TooManyFacts { limit: MAX_QUERIES, unit: "queries" });
            }
            self.pending.push_back((text, query));
        }
        if self.pending.is_empty() {
            return Err(Fault::Malformed("it needs facts, but asks for no new one".into()));
        }
        self.count += 1;
        if self.count == MAX_ROUNDS {
            return Err(Fault::TooManyFacts { limit: MAX_ROUNDS, unit: "rounds" });
        }
        Ok(ControlFlow::Continue(self.pending.iter().map(|(_, query)| query.clone()).collect()))
    }

    /// Answers the pending queries for the time from `clock`, and returns the others.
    pub(crate) fn supply_time(&mut self, clock: Clock) -> Result<Vec<Query>, Fault> {
        self.pending.make_contiguous().sort_by_key(|(_, query)| !Clock::answers(query));
        while let Some(json) = self.pending.front().and_then(|(_, query)| clock.reply(query)) {
            self.supply(Ok(Some(json.into())))?;
        }
        Ok(self.pending.iter().map(|(_, query)| query.clone()).collect())
    }

    /// Records the reply to the first pending query.
    pub(crate) fn supply(
        &mut self,
        reply: Result<Option<Arc<str>>, LookupError>,
    ) -> Result<(), Fault> {
        let Some((text, query)) = self.pending.pop_front() else { return Ok(()) };
        let value = match reply.and_then(|value| redact::mask_bootstrap_tokens(&query, value)) {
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
