//! The errors of building a client.

use kube::config::KubeconfigError;
use plimsoll_registry::network::InvalidProxy;

/// Why no client can be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The kubeconfig lacks something, or names a file that cannot be read.
    #[error("{0}")]
    Kubeconfig(KubeconfigError),
    /// The server's URL or name cannot be used.
    #[error("the cluster's `{0}` is not valid")]
    Server(&'static str),
    /// The proxy's URL cannot be used.
    #[error(transparent)]
    Proxy(#[from] InvalidProxy),
    /// A certificate, key, token or plugin cannot be used.
    #[error("cannot use the cluster's credentials: {0}")]
    Credentials(String),
}
