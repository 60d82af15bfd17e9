//! The releases of Kubernetes.

/// A minor release of Kubernetes, such as 1.34.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KubernetesVersion(u8);

/// The release whose defaults and validation Plimsoll follows.
impl Default for KubernetesVersion {
    fn default() -> Self {
        Self(34)
    }
}
