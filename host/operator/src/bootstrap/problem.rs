//! The reasons why a reconciliation ends early.

use plimsoll_kube::api::ApiError;

pub(super) type Result<T = (), E = Stop> = std::result::Result<T, E>;

/// The reasons of a false `Ready` condition. Their names are part of the API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr)]
pub(super) enum Reason {
    WaitingForOwner,
    WaitingForCluster,
    WaitingForControlPlane,
    InvalidSpec,
    NotAllowed,
    ModuleUnavailable,
    ModuleFault,
    ConfigurationRefused,
    SecretNotFound,
    SecretKeyNotFound,
    SecretConflict,
    InvalidKubeconfig,
    WorkloadClusterFailed,
    Forbidden,
    RequestFailed,
}

impl Reason {
    /// Whether this is a normal step in provisioning a machine, and so needs no warning.
    pub(super) fn is_expected(self) -> bool {
        matches!(
            self,
            Self::WaitingForOwner | Self::WaitingForCluster | Self::WaitingForControlPlane
        )
    }

    pub(super) fn because(self, message: impl Into<String>) -> Stop {
        Stop::Problem(self, message.into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    /// The NodeConfig or its Cluster is paused. The text says which.
    Paused(String),
    /// An object changed during the reconciliation, which is retried without a status update.
    Stale,
    /// A failure. Its message appears in conditions, Events and logs.
    Problem(Reason, String),
}

/// Classifies a failed request to the operator's own cluster. `doing` completes "cannot ...".
pub(super) fn failed(doing: &str, error: &ApiError) -> Stop {
    match error {
        error if error.is_conflict() => Stop::Stale,
        error if error.is_forbidden() => Reason::Forbidden.because(describe(doing, error)),
        error => Reason::RequestFailed.because(describe(doing, error)),
    }
}

/// Describes a failed request without the server's message. An admission policy can quote a Secret,
/// and a kubeconfig can name a server whose responses its author may not read.
pub(super) fn describe(doing: &str, error: &ApiError) -> String {
    match error.code {
        None => format!("cannot {doing}: {error}"),
        Some(401) => format!("cannot {doing}: the credentials are not accepted (401)"),
        Some(403) => format!("cannot {doing}: RBAC, a quota or a policy forbids it (403)"),
        Some(code @ (400 | 422)) => format!("cannot {doing}: the API server refuses it ({code})"),
        Some(code) => format!("cannot {doing}: the API server answered with status {code}"),
    }
}
