//! What several controllers need. Nothing here imports a controller.

pub(crate) mod archive;
pub(crate) mod audit_status;
pub mod compat;
pub(crate) mod conditions;
pub(crate) mod config_file;
pub(crate) mod context;
pub(crate) mod crd;
pub(crate) mod endpoint;
pub(crate) mod events;
pub(crate) mod leader;
pub(crate) mod metrics;
pub(crate) mod module_status;
pub(crate) mod overload;
pub(crate) mod references;
pub(crate) mod registry;
pub(crate) mod rollout_status;
pub(crate) mod scores;
pub(crate) mod server;
pub(crate) mod sources;
pub(crate) mod tasks;
pub(crate) mod text;
pub(crate) mod tls;
pub mod token;
