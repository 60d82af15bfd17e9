//! Finding the login for a repository.
//!
//! Docker's `config.json` and a pull secret have the same format, but docker and the kubelet choose
//! among its entries differently. Each is read the way its own program reads it.

mod auths;
mod docker;
mod kubelet;

pub(crate) use self::auths::Login;
use self::auths::Malformed;
use crate::{Cause, Reference, error::Result};

/// Where the passwords for registries come from. It has no `Debug`, since it holds them.
#[derive(Clone, Default)]
pub enum Credentials {
    /// Docker's `config.json`, with its credential helpers.
    #[default]
    Docker,
    /// The `.dockerconfigjson` of a pull secret.
    PullSecret(Vec<u8>),
}

impl Credentials {
    /// The logins to try for `at`, the best first. There is at least one.
    pub(crate) fn find(&self, at: &Reference) -> Result<Vec<Login>> {
        let found = match self {
            Self::Docker => docker::find(at),
            Self::PullSecret(json) => {
                kubelet::find(json, at).map_err(|Malformed| "the pull secret is malformed".into())
            }
        };
        let mut logins = found.map_err(|problem: String| {
            Cause::Denied.because(format!("cannot read the credentials for {}: {problem}", at.host))
        })?;
        logins.dedup();
        if logins.is_empty() {
            logins.push(Login::Anonymous);
        }
        Ok(logins)
    }
}
