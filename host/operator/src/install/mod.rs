//! Puts the operator in a cluster, and takes it out.
//!
//! ```text
//! deploy/operator/ ─┐             ┌─▶ rendered ──▶ `install`, and the Kustomize base
//!                   ├─▶ source ───┤
//! deploy/rbac/ ─────┘             └─▶ translated ──▶ the Helm chart
//! ```

mod apply;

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

/// Where the operator goes unless it is told otherwise.
pub const DEFAULT_NAMESPACE: &str = "plimsoll-system";
/// The ConfigMap that holds the operator's environment.
pub const CONFIG: &str = "plimsoll-config";
/// The label on the ConfigMap of a mounted source.
pub const MOUNT_LABEL: &str = "plimsoll.dev/mount";
/// The name of the Deployment, and of its account's main binding.
const NAME: &str = "plimsoll";
/// The Secret in which the operator keeps its certificate.
const CERTIFICATE: &str = "plimsoll-webhook-tls";
const REGISTRATION: &str = "admissionregistration.k8s.io/v1";
const WEBHOOK_KINDS: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
/// Selects the webhooks that the operator answers. A component's has a backend of its own.
const OWN_WEBHOOKS: &str = "app.kubernetes.io/managed-by=plimsoll,!plimsoll.dev/component";
