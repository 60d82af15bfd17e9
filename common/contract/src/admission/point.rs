//! Why a request is judged, for policies that apply in only some places.

use serde::{Deserialize, Serialize};

/// Where a verdict is used. A host names it in the request's field [`Self::FIELD`], which an API
/// server never sends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum EnforcementPoint {
    /// An API server asks, or `check` asks in its place.
    #[default]
    Admission,
    /// The object is already stored, and the host made up the request.
    Audit,
    /// A test suite of Kyverno or Gatekeeper runs. The request may lack an operation.
    Test,
}

impl EnforcementPoint {
    /// The field of a request that names the point. Without it, the point is admission.
    pub const FIELD: &str = "enforcementPoint";

    /// The point that a request's field names.
    pub fn named(name: &str) -> Self {
        match name {
            "audit" => Self::Audit,
            "test" => Self::Test,
            _ => Self::Admission,
        }
    }
}
