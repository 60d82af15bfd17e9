//! The facts that a call was given, and those that it missed.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use plimsoll_contract::{clock::Clock, facts::Query};

/// The host has not been asked for this fact yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Missing;

/// The facts that the host has supplied for this call.
///
/// A missing fact is recorded here, so that a rule language that discards errors cannot hide it.
/// The answer of a call that missed any fact is discarded, and the host is asked for all of them.
/// Continuing after a miss therefore saves rounds.
#[derive(Debug, Default)]
pub struct Facts {
    known: BTreeMap<String, Option<String>>,
    missed: RefCell<BTreeSet<String>>,
}

impl Facts {
    /// The JSON that answers `query`, or `None` if the thing is absent.
    pub fn get(&self, query: &Query) -> Result<Option<&str>, Missing> {
        let query = crate::glue::to_json(query);
        match self.known.get(&query) {
            Some(value) => Ok(value.as_deref()),
            None => {
                self.missed.borrow_mut().insert(query);
                Err(Missing)
            }
        }
    }

    /// The time of the decision, or `None` if the host gives none. It takes another round, so ask
    /// only when the answer depends on it.
    pub fn clock(&self) -> Result<Option<Clock>, Missing> {
        Ok(self.get(&Clock::query())?.and_then(|json| serde_json::from_str(json).ok()))
    }

    /// Whether a fact was missed, so that the call's answer will be discarded.
    pub fn has_missed(&self) -> bool {
        !self.missed.borrow().is_empty()
    }

    /// Answers `query` as the host would, for a guest's native tests.
    pub fn insert(&mut self, query: &Query, value: Option<String>) {
        self.known.insert(crate::glue::to_json(query), value);
    }

    /// Takes the queries that were missed, as JSON and sorted.
    pub fn take_missed(&self) -> Vec<String> {
        self.missed.take().into_iter().collect()
    }

    pub(crate) fn from_host(known: impl Iterator<Item = (String, Option<String>)>) -> Self {
        Self { known: known.collect(), missed: RefCell::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remembers_each_miss_once_and_tells_absent_from_missing() {
        let mut facts = Facts::default();
        facts.insert(&Query::namespace("gone"), None);
        assert_eq!(facts.get(&Query::namespace("gone")), Ok(None));
        assert_eq!(facts.get(&Query::namespace("web")), Err(Missing));
        assert_eq!(facts.get(&Query::namespace("web")), Err(Missing));
        assert_eq!(
            facts.take_missed(),
            [r#"{"type":"object","apiVersion":"v1","kind":"Namespace","name":"web"}"#]
        );
    }
}
