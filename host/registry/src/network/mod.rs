//! What the clients of registries and of clusters share: which proxy to use, and which server
//! certificates to trust. Both follow Go's library, on which kubectl, docker and oras are built.

mod proxy;
mod trust;

pub(crate) use proxy::is_loopback;
pub use proxy::{InvalidProxy, Protocol, Proxies, Proxy};
pub use trust::{Verifier, provider, system_roots};
