//! The admission webhook: from an AdmissionReview, through a module, to a response.

mod call;
mod request;
mod response;
mod review;
pub(crate) mod routes;
pub(crate) mod shadow;
mod workers;
