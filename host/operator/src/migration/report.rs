//! The writes that a pass made, and the obstacles that it met.

use std::fmt;

use plimsoll_kube::api::ApiError;
use serde::Serialize;

use super::Stage;
use crate::shared::text::first_names;

/// The progress of a stage. If several states apply, the greatest is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum State {
    /// Nothing is left to do.
    Done,
    /// `stopAfter` ends the migration before this stage.
    Stopped,
    /// An earlier stage is not done.
    Pending,
    /// The stage waits for something that needs no action, such as a rollout.
    Waiting,
    /// A request failed.
    Failed,
    /// A person has to resolve a problem.
    Blocked,
    /// A permission is missing.
    Forbidden,
}

/// Why a stage is not done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Obstacle {
    /// `Waiting` or a greater state.
    pub state: State,
    /// The explanation, which never quotes an object's data.
    pub message: String,
}

pub(super) type Result<T = ()> = std::result::Result<T, Obstacle>;

/// Fails with an obstacle that should go away by itself.
pub(super) fn waiting<T>(message: String) -> Result<T> {
    Err(Obstacle { state: State::Waiting, message })
}

/// Fails with an obstacle that a person has to resolve.
pub(super) fn blocked<T>(message: String) -> Result<T> {
    Err(Obstacle { state: State::Blocked, message })
}

impl Obstacle {
    pub(super) fn from_request(what: impl fmt::Display, error: &ApiError) -> Self {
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

    /// Whether a request failed. The cluster's state is then unknown, so the stage ends.
    pub(super) fn is_error(&self) -> bool {
        matches!(self.state, State::Failed | State::Forbidden)
    }
}

/// One request that changes the cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Write {
    /// `create`, `update` or `delete`.
    pub verb: &'static str,
    /// The object's kind and name.
    pub object: String,
    /// The reason for the write.
    pub purpose: String,
    /// In a dry run, whether an obstacle would postpone the write.
    pub held: bool,
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ({})", self.verb, self.object, self.purpose)
    }
}

/// One item of a report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Entry {
    /// A write that was made, or that a dry run simulated.
    Write(Write),
    /// A reason why the stage is not done.
    Obstacle(Obstacle),
}

/// The result of one stage in one pass.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The stage that the report describes.
    pub stage: Stage,
    /// The stage's progress.
    pub state: State,
    /// The writes and obstacles, in the order in which they occurred.
    pub entries: Vec<Entry>,
}

impl Report {
    /// The reasons why the stage is not done.
    pub fn obstacles(&self) -> impl Iterator<Item = &Obstacle> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Obstacle(obstacle) => Some(obstacle),
            Entry::Write(_) => None,
        })
    }

    /// Whether the stage changed anything.
    pub fn has_written(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry, Entry::Write(_)))
    }
}

/// The first few of `names`, for a message.
pub(super) fn summarize(names: &[String]) -> String {
    first_names(names, 10)
}
