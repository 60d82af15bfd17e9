//! Admission: from a manifest or an AdmissionReview to what each module says about it.
//!
//! [`Engine::check`](crate::Engine::check) is the place to start. [`dispatch`] is the part that
//! the webhook shares with it.

pub mod audit;
mod batch;
mod checker;
pub mod dispatch;
mod eval;
mod explain;
mod facts;
mod finding;
mod hidden;
mod old;
pub(crate) mod pipeline;
mod policies;
mod summary;
mod violation;

pub(crate) use batch::Batch;
pub use checker::{CheckInputs, CheckOptions, CheckOutcome, Checker};
pub use eval::{EvalOptions, EvalReport, Evaluation};
pub(crate) use explain::no_such;
pub use explain::{ExplainFilter, ExplainReport, Explanation};
pub(crate) use facts::clock_at;
pub use facts::parse_moment;
pub use finding::{Detail, Exempt, Finding, ModuleFault, ModuleMutation, Origin, Tolerance};
pub use policies::ModulePolicy;
pub use summary::{CheckReport, CheckSummary};
pub use violation::ModuleViolation;
