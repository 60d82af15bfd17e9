//! Answers an offline host's inquiry: the fields at fault, the cost, and the explanation.

mod explainer;
mod inspector;
mod reasons;
mod shown;
mod trial;

pub(crate) use self::{
    explainer::{Explainer, Role, explain_inactive},
    inspector::Inspector,
    trial::{compile_trial, review_trial},
};
