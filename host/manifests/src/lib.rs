//! Kubernetes manifests on disk, and the cluster that they stand in for.

mod cluster;
mod dns;
mod document;
mod files;
mod kinds;
mod nulls;
mod object;
mod rbac;
mod read;
mod request;
mod server;
mod stored;

pub use cluster::Cluster;
pub use kinds::builtin_kind;
pub use object::Object;
pub use read::{Manifests, STDIN, read_file};
pub use request::{Change, Head, Request, user_info};
pub use server::{Admission, Rejection, Server};
