//! Every name that belongs to a vendor's product. The defaults are those of aks-flex-controller,
//! so that the operator can replace it without new flags.

/// The bootstrap token group that `daemon-credentials` and the agents' role expect.
pub const BOOTSTRAP_GROUP: &str = "system:bootstrappers:aks-flex-node";
/// The group in a daemon's certificate.
pub const DAEMON_GROUP: &str = "aks-flex-node-daemons";
/// The ConfigMap that holds Machines.
pub const MACHINE_CONFIG_MAP: &str = "aks-flex-machines";
/// The path on the API server at which agents call the Machine endpoint.
pub const MACHINE_ENDPOINT: &str =
    "/api/v1/namespaces/kube-system/services/http:aks-flex-controller:80/proxy";
/// Advice for a control plane whose firewall blocks the webhook's port.
pub const WEBHOOK_PORT_ADVICE: &str = "a private GKE cluster allows `--set ports.webhook=10250`";
/// Without this annotation AKS rewrites a webhook's selectors, and the operator would revert them.
pub(crate) const KEEP_SELECTORS_ANNOTATION: &str = "admissions.enforcer/disabled";
