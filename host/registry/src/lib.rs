//! Modules in OCI registries, and their signatures.
//!
//! ```text
//! Reference ──mirror──▶ registry ──▶ manifest ──▶ signatures ──Keys──▶ layer ──▶ Package ──▶ store
//! ```
//!
//! Start with [`Client`]. A [`Package`] holds its own manifest and signatures, so it can be
//! verified again wherever it is stored. Every function here blocks.

mod auth;
mod charts;
mod client;
mod copy;
mod credentials;
mod error;
mod http;
mod keyless;
mod keys;
mod layout;
mod manifest;
pub mod network;
mod package;
mod reference;
mod remote;
mod repository;
mod signature;
mod store;
mod tag;
mod tls;
mod url;

pub use client::{Client, Config, Mirror};
pub use copy::Location;
pub use credentials::Credentials;
pub use error::{Cause, Error};
pub use http::Authorities;
pub use keyless::{Identities, Pattern, TrustedRoot};
pub use keys::Keys;
pub use package::{Origin, Package};
pub use reference::Reference;
pub use tag::{Overwrite, PreviousTag, PushResult};
