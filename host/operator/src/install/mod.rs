//! Installs, upgrades and removes the operator.
//!
//! ```text
//! deploy/operator/ ─┐             ┌─▶ rendered ──▶ `install`, the Kustomize base and clusterctl's files
//!                   ├─▶ source ───┤
//! deploy/rbac/ ─────┘             └─▶ translated ──▶ the Helm chart
//! ```

mod apply;
pub mod clusterctl;
mod mount;
mod overrides;
mod preflight;
mod probe;
mod record;
mod remove;
mod rights;
mod rollout;
pub mod site;
pub mod source;

pub use apply::Installation;
pub use mount::Mount;
pub use overrides::Overrides;
pub use plimsoll_kube::apply::Progress;
pub use preflight::{OLDEST_KUBERNETES, Release};
pub use probe::ProbeResult;

/// The operator's namespace, unless the user chooses another.
pub const DEFAULT_NAMESPACE: &str = "plimsoll-system";
/// The ConfigMap that holds the operator's environment.
pub const CONFIG: &str = "plimsoll-config";
/// The label on the ConfigMap of a mounted source.
pub const MOUNT_LABEL: &str = "plimsoll.dev/mount";
/// The name of the Deployment, and of its ServiceAccount's main ClusterRoleBinding.
const NAME: &str = "plimsoll";
/// The Secret in which the operator keeps its certificate.
const TLS_SECRET: &str = "plimsoll-webhook-tls";
const WEBHOOK_KINDS: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
/// Selects the webhooks that the operator serves, and not those of components.
const OWN_WEBHOOKS: &str = "app.kubernetes.io/managed-by=plimsoll,!plimsoll.dev/component";
