//! Everything that Plimsoll needs from a Kubernetes API server.
//!
//! The operator and the command line both reach a cluster through this crate. It knows nothing
//! about controllers or Plimsoll's own resources.
//!
//! | Module | Job |
//! |---|---|
//! | [`connect`] | Reads a kubeconfig and builds the [`kube::Client`] |
//! | [`api`] | Requests with a timeout, typed errors, backoff and watches |
//! | [`discovery`] | Finds and caches the kinds that the API server serves |
//! | [`listing`] | Lists the objects that a set of admission routes match |
//! | [`objects`] | Reads and writes objects of any kind, with Secrets redacted from errors |
//! | [`apply`] | Applies a list of manifests, as `kubectl apply --server-side` does |
//! | [`health`] | Tells from an object's status whether it has rolled out |
//! | [`facts`] | Answers a module's queries from the cluster |
//!
//! This gives a module the facts of the current kubeconfig's cluster:
//!
//! ```no_run
//! use plimsoll_kube::{connect, facts::LiveFacts};
//!
//! # async fn example() -> anyhow::Result<()> {
//! let config = connect::load_config(None, None).await?;
//! let facts = LiveFacts::new(connect::client(config)?);
//! # Ok(())
//! # }
//! ```

pub mod api;
pub mod apply;
pub mod connect;
pub mod discovery;
pub mod facts;
pub mod health;
pub mod listing;
pub mod objects;
