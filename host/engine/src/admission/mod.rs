//! Admission: from a manifest or an AdmissionReview to what each module says about it.
//!
//! [`Engine::check`](crate::Engine::check) is the place to start. [`dispatch`] is the part that
//! the webhook shares with it.

mod checker;
pub mod dispatch;
mod facts;
mod finding;
mod old;
pub(crate) mod pipeline;
mod summary;
mod violation;

pub use checker::{CheckInputs, CheckOptions, CheckOutcome, Checker};
pub use finding::{Detail, Exempt, Finding, ModuleFault, ModuleMutation, Origin};
pub use summary::{CheckReport, CheckSummary};
pub use violation::ModuleViolation;
