//! The time, as a fact.

use std::{
    sync::Arc,
    time::{SystemTime, UNIX_EPOCH},
};

use plimsoll_contract::{clock::Clock, facts::Query};

use crate::facts::{Facts, LookupError, Replies};

/// The present time.
pub fn system_clock() -> Clock {
    // A clock that is set before 1970 cannot be trusted, so it ends whatever has an expiry.
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).ok();
    Clock { unix_seconds: elapsed.and_then(|it| it.as_secs().try_into().ok()).unwrap_or(i64::MAX) }
}

/// Answers a module's queries for the time, and passes the others on.
pub struct TimedFacts<'a> {
    inner: &'a dyn Facts,
    clock: Clock,
}

impl<'a> TimedFacts<'a> {
    /// The facts of `inner`, at the time of `clock`.
    pub fn new(inner: &'a dyn Facts, clock: Clock) -> Self {
        Self { inner, clock }
    }
}

impl Facts for TimedFacts<'_> {
    fn resolve(&self, query: &Query) -> Result<Option<Arc<str>>, LookupError> {
        match self.clock.reply(query) {
            Some(json) => Ok(Some(json.into())),
            None => self.inner.resolve(query),
        }
    }

    fn resolve_all<'a>(&'a self, queries: &'a [Query]) -> Replies<'a> {
        match queries.iter().any(Clock::answers) {
            true => Box::new(queries.iter().map(|query| self.resolve(query))),
            false => self.inner.resolve_all(queries),
        }
    }
}
