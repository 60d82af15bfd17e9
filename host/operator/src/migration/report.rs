//! What a pass did, and what held it up.

use std::fmt;

use plimsoll_kube::api::ApiError;
use serde::Serialize;

use super::Stage;
use crate::shared::text::first_names;

/// How far a stage has come. Of several, the greatest stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum State {
    /// Nothing is left to do.
    Done,
    /// The plan stops before it.
    Stopped,
    /// An earlier stage is not done.
    Pending,
    /// For something that should come by itself, such as a rollout.
    Waiting,
    /// A request failed.
    Failed,
    /// Somebody has to decide.
    Blocked,
    /// A right is missing.
    Forbidden,
}

/// Why a stage is not done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Obstacle {
    /// From `Waiting` up.
    pub state: State,
    /// It quotes no data.
    pub message: String,
}

pub(super) type Result<T = ()> = std::result::Result<T, Obstacle>;

impl Obstacle {
    pub(super) fn waiting(message: impl Into<String>) -> Self {
        Self { state: State::Waiting, message: message.into() }
    }

    pub(super) fn blocked(message: impl Into<String>) -> Self {
        Self { state: State::Blocked, message: message.into() }
    }

    pub(super) fn trying(what: impl fmt::Display, error: &ApiError) -> Self {
        let state = match error.code {
            Some(401 | 403) => State::Forbidden,
            Some(400 | 422) => State::Blocked,
            _ => State::Failed,
        };
        Self { state, message: format!("cannot {what}: {error}") }
    }

    pub(super) fn about(self, subject: impl fmt::Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    /// After one of these nothing is known, so the stage ends.
    pub(super) fn is_error(&self) -> bool {
        matches!(self.state, State::Failed | State::Forbidden)
    }
}

/// One request that changes the cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Write {
    /// `create`, `update` or `delete`.
    pub verb: &'static str,
    /// Its kind and name.
    pub object: String,
    /// What it is for.
    pub purpose: String,
    /// In a rehearsal, whether an obstacle would keep it for later.
    pub held: bool,
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ({})", self.verb, self.object, self.purpose)
    }
}

/// One thing that happened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Entry {
    /// It was made, or in a rehearsal would be.
    Write(Write),
    /// It stands in the way.
    Obstacle(Obstacle),
}

/// A stage, in one pass.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// Which one.
    pub stage: Stage,
    /// How far it has come.
    pub state: State,
    /// In order.
    pub entries: Vec<Entry>,
}

impl Report {
    /// What stands in its way.
    pub fn obstacles(&self) -> impl Iterator<Item = &Obstacle> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Obstacle(obstacle) => Some(obstacle),
            Entry::Write(_) => None,
        })
    }

    /// Whether it changed anything.
    pub fn has_written(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry, Entry::Write(_)))
    }
}

/// The first few of `names`, for a message.
pub(super) fn summarize(names: &[String]) -> String {
    first_names(names, 10)
}
