//! Loads Plimsoll modules and answers with them, exactly as the `plimsoll` binary does.
//!
//! A *module* is a set of rules sealed into a WebAssembly component. The command line, the webhook,
//! the operator and the KRM function are all callers of this library, and so can your program be.
//! It needs no cluster and no async runtime, blocks in every call, and prints nothing.
//!
//! # Example
//!
//! This program checks a Pod against a built-in module, with facts from a source of its own.
//!
//! ```
#![doc = include_str!("../examples/embed.rs")]
//! ```
//!
//! # Where to start
//!
//! Make one [`Engine`], [`load`](Engine::load) the modules once, and call them from any thread.
//!
//! | To learn | Call | With modules of kind |
//! |---|---|---|
//! | whether a cluster would admit objects | [`Engine::check`] | `admission` |
//! | the same of a repository, with its kustomizations | [`Engine::read_repository`], [`Engine::check_repository`] | `admission` |
//! | whether certificate requests would be approved | [`Engine::decide`] | `csr` |
//! | how a node is to be configured | [`Engine::node`] | `node` |
//! | what is to be deployed | [`Engine::render`], [`Engine::plan`] | `render` |
//! | whether a source passes its own cases | [`Engine::test`] | any |
//! | what a new version would change | [`Engine::diff`], [`Engine::replay`] | any |
//!
//! A module has no access to the outside. It asks for *facts*, such as a Namespace's labels, and
//! the caller answers through the [`Facts`] trait; [`facts_from_manifests`] implements it for files.
//! A denial is a part of the result, and so is a *fault*: a module that trapped or ran out of fuel.
//! An [`Error`] means that there is no result. Warnings and progress go to a [`Reporter`].

pub mod admission;
pub mod baseline;
mod comparison;
pub mod csr;
mod diff;
mod engine;
mod error;
pub mod exemptions;
mod files;
pub mod import;
pub mod json;
mod modules;
mod node;
mod render;
mod render_order;
mod replay;
mod repository;
pub mod site;
pub mod testing;
pub mod text;

pub use comparison::{Comparison, ComparisonReport};
pub use diff::DiffOptions;
pub use engine::{Engine, Level, Reporter};
pub use error::{Error, Problem, Result, Status};
pub use files::{check_version, write_atomically};
pub use modules::{LoadedModule, MODULE_FORMS, NamedModule, facts_from_manifests, read_spec};
pub use node::read_node_files;
// The types of other crates that a caller needs first, so that one dependency is enough.
pub use plimsoll_contract::facts::Query;
pub use plimsoll_manifests::{Manifests, Object, ReadOptions, Repository};
pub use plimsoll_runtime::{ChartInputs, Facts, Kind, LookupError, NoFacts, settings::Settings};
pub use render::read_sites;
pub use replay::ReplayOptions;
pub use repository::{prepare_for_check, skipped_summary};
