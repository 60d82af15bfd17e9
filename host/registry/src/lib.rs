//! Modules in OCI registries, and their signatures.
//!
//! ```text
//! Reference ──mirror──▶ Remote ──▶ manifest ──▶ proofs ──Keys──▶ layer ──▶ Package ──▶ store
//! ```
//!
//! A [`Package`] carries its own manifest and proofs, so it can be checked again wherever it is
//! kept. Everything here blocks.

mod auth;
mod client;
mod copy;
mod credentials;
mod error;
mod http;
mod keys;
mod layout;
mod manifest;
pub mod network;
mod package;
mod proof;
mod reference;
mod remote;
mod repository;
mod store;
mod tag;
mod tls;
mod url;

pub use client::{Client, Config, Mirror};
pub use copy::Location;
pub use credentials::Credentials;
pub use error::{Cause, Error};
pub use http::Authorities;
pub use keys::Keys;
pub use package::{Origin, Package};
pub use reference::Reference;
pub use tag::{Overwrite, Previous, Written};
