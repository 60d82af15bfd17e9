//! How a module's queries about a cluster are answered.

use std::{cell::RefCell, sync::Arc};

use plimsoll_contract::facts::Query;

/// A query and the JSON that answered it. `None` means that the thing does not exist.
pub type Fact = (Query, Option<Arc<str>>);

/// Answers a module's queries, such as for an object, a list or an access review.
///
/// A module cannot reach a cluster, so its caller supplies these *facts*: from manifests on disk,
/// or from an API server. Each query is checked against the module's [`crate::Grants`] first.
pub trait Facts {
    /// The JSON that answers `query`, or `None` if the thing is known not to exist. When that is
    /// unknown, return an error, which ends the call in [`crate::Fault::Lookup`].
    fn resolve(&self, query: &Query) -> Result<Option<Arc<str>>, LookupError>;

    /// The replies to several queries, in order. Override this to look them up concurrently.
    fn resolve_all<'a>(&'a self, queries: &'a [Query]) -> Replies<'a> {
        Box::new(queries.iter().map(|query| self.resolve(query)))
    }
}

/// What [`Facts::resolve_all`] returns. The caller may stop reading at any reply.
pub type Replies<'a> = Box<dyn Iterator<Item = Result<Option<Arc<str>>, LookupError>> + 'a>;

/// Why a query could not be answered, such as a network error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LookupError(pub String);

/// [`Facts`] for callers that have none: every query fails.
#[derive(Clone, Copy, Debug)]
pub struct NoFacts;

impl Facts for NoFacts {
    fn resolve(&self, _: &Query) -> Result<Option<Arc<str>>, LookupError> {
        Err(LookupError("no facts are available here".into()))
    }
}

/// Passes queries on to other [`Facts`], and records the replies.
pub struct RecordingFacts<'a> {
    inner: &'a dyn Facts,
    replies: RefCell<Vec<Fact>>,
}

impl<'a> RecordingFacts<'a> {
    /// Wraps `inner`.
    pub fn new(inner: &'a dyn Facts) -> Self {
        Self { inner, replies: RefCell::default() }
    }

    /// The recorded replies. They are not redacted, and may hold secrets.
    pub fn into_replies(self) -> Vec<Fact> {
        self.replies.into_inner()
    }

    fn record(&self, query: &Query, value: &Option<Arc<str>>) {
        self.replies.borrow_mut().push((query.clone(), value.clone()));
    }
}

impl Facts for RecordingFacts<'_> {
    fn resolve(&self, query: &Query) -> Result<Option<Arc<str>>, LookupError> {
        self.inner.resolve(query).inspect(|value| self.record(query, value))
    }

    fn resolve_all<'a>(&'a self, queries: &'a [Query]) -> Replies<'a> {
        let replies = queries.iter().zip(self.inner.resolve_all(queries));
        Box::new(replies.map(|(query, reply)| reply.inspect(|value| self.record(query, value))))
    }
}
