//! Loads Plimsoll modules and answers with them, without a cluster.

pub mod exemptions;
pub mod json;
pub mod site;
