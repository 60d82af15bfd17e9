//! Proxy selection and certificate verification, for the registry and Kubernetes clients. Both
//! follow Go's standard library, as kubectl, docker and oras do.

mod proxy;
mod trust;

pub use proxy::{InvalidProxy, Protocol, Proxies, Proxy};
pub(crate) use proxy::{is_loopback, split_port};
pub use trust::{Verifier, provider, system_roots};
