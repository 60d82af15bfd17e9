//! Failed requests, classified once so that no caller reads a message.

use kube::{core::Status, runtime::watcher};

/// A failed request. Its message is one line, and never comes from the JSON parser, which could
/// quote a Secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The HTTP status, if the API server answered.
    pub code: Option<u16>,
    /// What went wrong, for people.
    pub message: String,
    /// What went wrong, where the status code is not exact enough.
    pub cause: Option<Cause>,
}

/// A kind of failure that the status code alone does not identify.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A 404 for a path that is not served, rather than for an absent object.
    KindNotServed,
    /// A 403 because the object needs another that does not exist, such as its ServiceAccount.
    MissingDependency,
    /// A 422 for a change to a field that cannot change.
    ImmutableField,
    /// A 500 for an API version that cannot be converted any more.
    VersionRemoved,
    /// An access review was refused while one of the authorizers was failing.
    AuthorizerFailed,
}

/// The causes that Kubernetes reports only in a message: their `reason` and `causes` are those of
/// any other failure with the same code.
const MESSAGES: [(u16, &str, Cause); 11] = [
    (403, "not found", Cause::MissingDependency),
    (404, "could not find the requested resource", Cause::KindNotServed),
    (404, "404 page not found", Cause::KindNotServed),
    (422, "is immutable", Cause::ImmutableField),
    (422, "cannot change roleRef", Cause::ImmutableField),
    (422, "may not change once set", Cause::ImmutableField),
    (422, "updates to statefulset spec", Cause::ImmutableField),
    (422, "pod updates may not change", Cause::ImmutableField),
    (422, "are forbidden", Cause::ImmutableField),
    (422, "may not be changed in an update", Cause::ImmutableField),
    (500, "version", Cause::VersionRemoved),
];

impl ApiError {
    /// A failure without an answer from the API server.
    pub fn new(message: impl Into<String>) -> Self {
        Self { code: None, message: message.into(), cause: None }
    }

    /// The API server took too long.
    pub fn timeout() -> Self {
        Self::new("the API server did not answer in time")
    }

    /// The answer cannot be parsed.
    pub fn unreadable() -> Self {
        Self::new("the API server's answer has an unexpected shape")
    }

    /// Whether the status is 403.
    pub fn is_forbidden(&self) -> bool {
        self.code == Some(403)
    }

    /// Whether the status is 404.
    pub fn is_not_found(&self) -> bool {
        self.code == Some(404)
    }

    /// Whether the status is 409: another client wrote first.
    pub fn is_conflict(&self) -> bool {
        self.code == Some(409)
    }

    /// Whether the status is 422.
    pub fn is_invalid(&self) -> bool {
        self.code == Some(422)
    }

    /// Whether the same request may succeed in a moment.
    pub fn is_transient(&self) -> bool {
        matches!(self.code, None | Some(429 | 500..))
    }

    /// Why calling `webhook` failed, if that is the error. Only the message names the webhook.
    pub fn webhook_failure(&self, webhook: &str) -> Option<&str> {
        let (_, why) = self.message.split_once(&format!("\"{webhook}\": "))?;
        Some(why.trim_start_matches("failed to call webhook: "))
    }
}

impl From<Box<Status>> for ApiError {
    fn from(status: Box<Status>) -> Self {
        let Status { code, message, .. } = *status;
        let cause =
            MESSAGES.iter().find(|it| it.0 == code && message.contains(it.1)).map(|it| it.2);
        Self { code: Some(code), message, cause }
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => status.into(),
            kube::Error::SerdeError(_) => Self::unreadable(),
            other => Self::new(format!(
                "cannot reach the API server: {}",
                anyhow::Error::new(other).root_cause()
            )),
        }
    }
}

impl From<watcher::Error> for ApiError {
    fn from(error: watcher::Error) -> Self {
        match error {
            watcher::Error::InitialListFailed(cause)
            | watcher::Error::WatchStartFailed(cause)
            | watcher::Error::WatchFailed(cause) => cause.into(),
            watcher::Error::WatchError(status) => status.into(),
            other => Self::new(other.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{Cause::*, *};

    fn error(status: Value) -> ApiError {
        serde_json::from_value::<Box<Status>>(status).unwrap().into()
    }

    #[test]
    fn classifies_the_messages_of_the_api_server() {
        for (code, message, expected) in [
            (403, r#"serviceaccount "a" not found"#, Some(MissingDependency)),
            (404, "the server could not find the requested resource", Some(KindNotServed)),
            (404, "404 page not found", Some(KindNotServed)),
            (404, r#"pods "web" not found"#, None),
            (403, "exceeded quota: pods", None),
            (422, "spec.selector: Invalid value: {}: field is immutable", Some(ImmutableField)),
            (422, "roleRef: Invalid value: {}: cannot change roleRef", Some(ImmutableField)),
            (422, "spec.clusterIPs[0]: may not change once set", Some(ImmutableField)),
            (422, "spec: Forbidden: updates to statefulset spec for", Some(ImmutableField)),
            (422, "spec: Forbidden: pod updates may not change fields", Some(ImmutableField)),
            (422, "parameters: updates to parameters are forbidden.", Some(ImmutableField)),
            (422, "value: Forbidden: may not be changed in an update.", Some(ImmutableField)),
            (422, "spec.replicas: Invalid value: -1", None),
            (400, "denied the request: the label is immutable", None),
            (500, "request to convert CR from an invalid group/version", Some(VersionRemoved)),
        ] {
            assert_eq!(error(json!({"code": code, "message": message})).cause, expected);
        }
        let failed = error(json!({"message": r#"webhook "a.b": failed to call webhook: EOF"#}));
        assert_eq!(["a.b", "b"].map(|name| failed.webhook_failure(name)), [Some("EOF"), None]);
    }
}
