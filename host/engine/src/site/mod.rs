//! Decides, without a cluster, which objects a render module has for a set of Sites.
//!
//! The Site controller, `plimsoll render --site` and test cases all start from [`Component`].

mod annotations;
mod component;
mod dependencies;
mod error;
mod hash;
mod helm_annotations;
mod key;
mod normalize;
mod placed;
mod plan;
mod release;
mod resource;
mod secrets;
mod spec;
mod waves;

pub use annotations::{ApplyOptions, is_preserved, is_prunable, managed_value, parse_config_file};
pub(crate) use component::with_defaults;
pub use component::{Component, Destination};
pub use dependencies::Dependencies;
pub use error::{PlanError, PlanErrorKind};
pub use hash::{HASH_ANNOTATION, Hashes, payload_hash, set_config_hash};
pub use key::{
    COMPONENT_LABEL, ID_LABEL, ObjectKey, PART_OF_LABEL, SITE_LABEL, SetName, is_dns_subdomain,
    sha256,
};
pub use placed::PlacedComponent;
pub use plan::{ComponentPlan, DesiredObject, Objects, Plan, SharedObjects};
pub use release::{
    DeletePolicy, Hook, Release, ReleaseAction, ReleaseProgress, ReleaseRecord, StoredRelease,
    helm_record_labels,
};
pub use resource::{Site, singleton_values};
pub use spec::{ComponentSpec, FullModuleSpec};
pub use waves::{OnFailure, RolloutSpec, Wave};
