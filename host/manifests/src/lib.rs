//! Kubernetes manifests on disk, and an offline substitute for a cluster.
//!
//! [`Manifests`] reads files and folders into [`Object`]s. A [`Cluster`] answers a module's queries
//! from such objects. A [`Server`] turns an object into the [`Request`] that the API server would
//! send to a webhook, with its defaults and built-in admission plugins.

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
pub use files::STDIN;
pub use kinds::builtin_kind;
pub use object::Object;
pub use plimsoll_validation::{Cause, FieldError, KubernetesVersion};
pub use read::{Manifests, read_file};
pub use request::{Change, Request, RequestAttributes, user_info};
pub use server::{Admission, Rejection, Server};

/// The former name of [`RequestAttributes`].
#[deprecated(note = "renamed to `RequestAttributes`")]
pub type Head = RequestAttributes;
