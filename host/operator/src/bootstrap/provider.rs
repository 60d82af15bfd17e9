//! The bootstrap provider's settings, and the state that its reconciliations share.

use std::time::Duration;

use plimsoll_kube::facts::CallLimiter;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::OnceCell;

use crate::shared::{context::Context, metrics::Family};

/// The group whose tokens may join a cluster that kubeadm made.
pub const KUBEADM_GROUP: &str = "system:bootstrappers:kubeadm:default-node-token";

/// How to run this controller.
#[derive(Clone, Debug)]
pub struct Config {
    /// How long a join token works after it was last renewed.
    pub token_lifetime: Duration,
    /// The groups that a NodeConfig may give its token.
    pub token_groups: Vec<String>,
    /// The namespaces whose NodeConfigs may have a token for the operator's own cluster.
    pub own_cluster_namespaces: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            token_lifetime: Duration::from_secs(15 * 60),
            token_groups: vec![KUBEADM_GROUP.into()],
            own_cluster_namespaces: Vec::new(),
        }
    }
}

/// The state that all reconciliations share.
pub(super) struct Provider {
    pub(super) context: Context,
    pub(super) config: Config,
    pub(super) renders: CallLimiter,
    /// The UID of this cluster's `kube-system`, which identifies the cluster under any address.
    pub(super) cluster_uid: OnceCell<Option<String>>,
    pub(super) actions: Family<Counter, 1>,
    pub(super) problems: Family<Counter, 1>,
}
