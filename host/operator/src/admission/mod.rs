//! The admission webhook: from an AdmissionReview, through a module, to a response.

mod call;
mod gate;
mod judge;
mod review;
pub(crate) mod routes;
mod verdict;
mod workers;

pub(crate) use gate::Gate;
