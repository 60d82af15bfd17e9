//! `plimsoll explain` and `plimsoll eval`, which show the values on the way to a result.

mod eval;
mod input;
mod policies;
mod text;
mod values;

pub(crate) use self::{eval::Eval, policies::Explain};
