//! What each release of Kubernetes serves: its kinds, and the fields of their stable versions.

mod fields;
mod kinds;
mod release;
mod table;

pub use fields::UnknownFields;
pub(crate) use kinds::not_served;
pub use kinds::{Availability, kind_of_any_release};
pub use release::KubernetesVersion;
