//! Keyless signatures, which are verified offline against Sigstore's trusted root.

#[cfg(test)]
mod conformance;
mod crypto;
mod evidence;
mod identities;
mod root;

pub(crate) use evidence::Evidence;
pub use identities::{Identities, Pattern};
pub use root::TrustedRoot;
