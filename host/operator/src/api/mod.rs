//! Habits shared by everything that talks to the API server.

mod mirror;
mod raw;
mod watching;

use std::{collections::BTreeMap, time::Duration};

use kube::{api::PostParams, runtime::watcher};
use tokio::{sync::watch::Receiver, time::Instant};

pub use self::raw::{RawObject, raw};
pub(crate) use self::{
    mirror::{Mirror, Objects, mirror, mirror_with},
    raw::{UNREADABLE, raw_metadata, unreadable_part},
    watching::watch,
};

/// The operator's name in `managedFields`.
pub(crate) const FIELD_MANAGER: &str = "plimsoll";

/// How long one request may take. The client's own limit is meant for watches.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) fn post_params() -> PostParams {
    PostParams { dry_run: false, field_manager: Some(FIELD_MANAGER.into()) }
}

/// The labels on whatever the operator creates for itself.
pub(crate) fn labels() -> BTreeMap<String, String> {
    [("app.kubernetes.io/managed-by".into(), FIELD_MANAGER.into())].into()
}

/// A request that failed, in one line that quotes no object.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub(crate) struct ApiError {
    /// The HTTP status, if the API server answered.
    pub(crate) code: Option<u16>,
    pub(crate) message: String,
}

impl ApiError {
    pub(crate) fn timeout() -> Self {
        Self { code: None, message: "the API server did not answer in time".into() }
    }

    pub(crate) fn unreadable() -> Self {
        Self { code: None, message: "the API server's answer has an unexpected shape".into() }
    }

    pub(crate) fn is_forbidden(&self) -> bool {
        self.code == Some(403)
    }

    pub(crate) fn is_not_found(&self) -> bool {
        self.code == Some(404)
    }

    /// Someone else wrote first, which a watch is about to report.
    pub(crate) fn is_conflict(&self) -> bool {
        self.code == Some(409)
    }

    pub(crate) fn is_invalid(&self) -> bool {
        self.code == Some(422)
    }

    /// Whether the same request may well succeed in a moment.
    pub(crate) fn is_transient(&self) -> bool {
        matches!(self.code, None | Some(429 | 500..))
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        let message = match error {
            kube::Error::Api(status) => {
                return Self { code: Some(status.code), message: status.message };
            }
            // The parser's message may quote a Secret.
            kube::Error::SerdeError(_) => return Self::unreadable(),
            other => {
                format!("cannot reach the API server: {}", anyhow::Error::new(other).root_cause())
            }
        };
        Self { code: None, message }
    }
}

impl From<watcher::Error> for ApiError {
    fn from(error: watcher::Error) -> Self {
        match error {
            watcher::Error::InitialListFailed(cause)
            | watcher::Error::WatchStartFailed(cause)
            | watcher::Error::WatchFailed(cause) => cause.into(),
            watcher::Error::WatchError(status) => {
                Self { code: Some(status.code), message: status.message }
            }
            other => Self { code: None, message: other.to_string() },
        }
    }
}

/// Awaits one request, but not for ever.
pub(crate) async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, ApiError> {
    Ok(tokio::time::timeout(PATIENCE, request).await.map_err(|_| ApiError::timeout())??)
}

/// Pauses that grow while something keeps failing.
#[derive(Debug, Default)]
pub(crate) struct Backoff {
    failures: u32,
    latest: Option<Instant>,
}

impl Backoff {
    /// Short even at its longest: until the retry, requests may be refused.
    const LONGEST: Duration = Duration::from_secs(10);

    pub(crate) fn next(&mut self) -> Duration {
        // A watch that has recovered says nothing, so a long quiet counts as success.
        if self.latest.replace(Instant::now()).is_some_and(|at| at.elapsed() > 6 * Self::LONGEST) {
            self.reset();
        }
        let pause = Duration::from_millis(250 << self.failures.min(6));
        self.failures = self.failures.saturating_add(1);
        pause.min(Self::LONGEST)
    }

    pub(crate) async fn pause(&mut self) {
        tokio::time::sleep(self.next()).await;
    }

    pub(crate) fn reset(&mut self) {
        self.failures = 0;
    }
}

/// Waits for the next change. A value that can no longer change never wakes anyone.
pub(crate) async fn changed<T>(receiver: &mut Receiver<T>) {
    if receiver.changed().await.is_err() {
        std::future::pending().await
    }
}

/// Waits until `holds` is true of the value.
pub(crate) async fn until<T>(receiver: &mut Receiver<T>, holds: impl FnMut(&T) -> bool) {
    let closed = receiver.wait_for(holds).await.is_err();
    if closed {
        std::future::pending().await
    }
}
