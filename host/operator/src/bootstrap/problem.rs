//! Why a pass ended early.

use plimsoll_kube::api::ApiError;

/// The reasons of a false `Ready` condition. Their names are part of the API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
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
    pub(super) fn name(self) -> &'static str {
        self.into()
    }

    /// Whether this is an ordinary stage of making a machine.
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
    /// Nothing may be done, for this reason.
    Paused(String),
    /// Something changed meanwhile, so the pass has nothing to report.
    Stale,
    /// The message goes into conditions, Events and logs.
    Problem(Reason, String),
}

/// A request to the operator's own cluster failed. `doing` follows "cannot".
pub(super) fn failed(doing: &str, error: &ApiError) -> Stop {
    match error {
        error if error.is_conflict() => Stop::Stale,
        error if error.is_forbidden() => Reason::Forbidden.because(describe(doing, error)),
        error => Reason::RequestFailed.because(describe(doing, error)),
    }
}

/// Leaves out the server's own words. An admission policy can quote the Secret that it
/// refuses, and a kubeconfig can point at a server whose answers its author may not read.
pub(super) fn describe(doing: &str, error: &ApiError) -> String {
    match error.code {
        None => format!("cannot {doing}: {error}"),
        Some(401) => format!("cannot {doing}: the credentials are not accepted (401)"),
        Some(403) => format!("cannot {doing}: RBAC, a quota or a policy forbids it (403)"),
        Some(code @ (400 | 422)) => format!("cannot {doing}: the API server refuses it ({code})"),
        Some(code) => format!("cannot {doing}: the API server answered with status {code}"),
    }
}
