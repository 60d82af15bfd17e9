//! Installing the operator, and the worked example on top of it.

mod clusterctl;
pub(crate) mod example;
mod generate;
mod lifecycle;
mod manifests;
mod preflight;
pub(crate) mod support;
mod values;
