//! Installing the operator, and the worked example on top of it.

pub(crate) mod example;
mod generate;
mod lifecycle;
mod manifests;
mod preflight;
pub(crate) mod support;
mod values;
