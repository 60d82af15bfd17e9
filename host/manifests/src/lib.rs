//! Kubernetes manifests on disk, and an offline substitute for a cluster.
//!
//! [`Manifests`] reads files and folders into [`Object`]s, as kubectl does. [`Repository`] also
//! builds kustomizations, and skips what is not meant for a cluster. A [`Cluster`] answers a
//! module's queries from such objects. A [`Server`] turns an object into the [`Request`] that the
//! API server would send to a webhook, with its defaults and built-in admission plugins.

mod cluster;
mod definitions;
mod dns;
mod document;
mod field_index;
mod files;
mod kinds;
mod nulls;
mod object;
pub mod paths;
mod provenance;
mod rbac;
mod read;
mod repository;
mod request;
mod server;
mod stored;

pub use cluster::Cluster;
pub use field_index::FieldIndex;
pub use files::STDIN;
pub use kinds::{builtin_kind, guess_resource};
pub use object::Object;
pub use plimsoll_validation::{Cause, FieldError, KubernetesVersion};
pub use provenance::{Provenance, UnknownValue};
pub use read::{Manifests, read_file};
pub use repository::{
    Listing, Locator, Pattern, ReadOptions, Reason, Repository, Skipped, Template, stable_path,
};
pub use request::{Change, Request, RequestAttributes, user_info};
pub use server::{Admission, Rejection, Server};

/// The former name of [`RequestAttributes`].
#[deprecated(note = "renamed to `RequestAttributes`")]
pub type Head = RequestAttributes;
