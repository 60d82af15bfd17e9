//! Runs Plimsoll modules in a cluster.
//!
//! ```text
//!                  every replica                              the lease holder
//!
//! Module ──▶ modules::loader ──▶ modules::Registry ──┬──▶ reconcile ──▶ webhook configurations,
//!                  │                    │            │                  each Module's status
//!                  ▼                    ▼            │
//! objects ──▶ facts::Cache ───────▶ admission ◀── server ◀── tls ◀── Secret ◀── rotation
//! ```
//!
//! A controller for another kind of module is one more task in `operator::start`.
//! It is given a `Context`, finds its modules, with their facts, in the `Registry`, and does its
//! writing inside `Leadership::run`.

mod admission;
mod api;
pub mod approval;
pub mod bootstrap;
mod conditions;
pub mod connect;
mod context;
mod crd;
mod definitions;
mod events;
pub mod facts;
pub mod install;
mod leader;
pub mod machines;
mod metrics;
pub mod migration;
mod modules;
mod operator;
mod overload;
mod reconcile;
mod references;
pub mod registration;
mod remote;
mod resource;
mod serve;
mod server;
mod shadow;
pub mod sites;
mod status;
mod tls;
pub mod token;

pub use api::{RawObject, raw as raw_api};
pub use modules::{rollback::ANNOTATION as ROLLBACK_ANNOTATION, serving::Serving};
pub use operator::{OperatorConfig, POD_NAMESPACE_FILE, operate};
use plimsoll_engine::json;
pub use registration::{Endpoint, WebhookUrl};
pub use resource::{ModuleStatus, VersionStatus, definitions, modules as module_api};
pub use serve::{ServeConfig, ServedModule, serve};
pub use tls::files::TlsFiles;
