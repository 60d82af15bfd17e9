//! Finding the login for a repository.
//!
//! Docker's `config.json` and a pull secret have one format, but docker and the kubelet choose
//! among its entries in different ways. Each is read as its own program reads it.

mod docker;
mod kubelet;

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use serde_json::Value;

use crate::{Cause, Reference, error::Result};

/// The names of Docker Hub.
const HUB: [&str; 3] = ["index.docker.io", "docker.io", "registry-1.docker.io"];

/// Where the passwords for registries come from. It has no `Debug`, since it holds them.
#[derive(Clone, Default)]
pub enum Credentials {
    /// Docker's `config.json`, with its credential helpers.
    #[default]
    Docker,
    /// The `.dockerconfigjson` of a pull secret.
    PullSecret(Vec<u8>),
}

/// What to show a registry.
#[derive(PartialEq)]
pub(crate) enum Login {
    Anonymous,
    /// `USER:PASSWORD`.
    Password(Vec<u8>),
    /// To be exchanged at the token service.
    IdentityToken(String),
    /// To be sent as it is.
    RegistryToken(String),
}

/// A file or an entry that cannot be read. What is wrong is not told, as that could quote it.
struct Malformed;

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

/// As Go reads JSON, whatever the case of the name.
fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut fields = object.as_object().into_iter().flatten();
    let other_case = || fields.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|it| it.1);
    object.get(name).or_else(other_case).unwrap_or(&Value::Null)
}

/// A field that is empty is absent.
fn text<'a>(object: &'a Value, name: &str) -> std::result::Result<Option<&'a str>, Malformed> {
    match field(object, name) {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.as_str()).filter(|text| !text.is_empty())),
        _ => Err(Malformed),
    }
}

/// The entries of `auths`, each with its key less the scheme.
fn entries(config: &Value) -> std::result::Result<Vec<(&str, &Value)>, Malformed> {
    let auths = field(config, "auths");
    if !config.is_object() || !(auths.is_object() || auths.is_null()) {
        return Err(Malformed);
    }
    let entries = auths.as_object().into_iter().flatten().map(|(key, entry)| {
        (key.strip_prefix("https://").or(key.strip_prefix("http://")).unwrap_or(key), entry)
    });
    Ok(entries.collect())
}

/// The logins in one entry, its tokens first.
fn logins(entry: &Value) -> std::result::Result<Vec<Login>, Malformed> {
    let pair = match text(entry, "auth")? {
        // `base64` wraps its lines, and Go reads past that.
        Some(auth) => {
            let decoded = BASE64_STANDARD_NO_PAD.decode(auth.replace(['\r', '\n', '='], ""));
            decoded.ok().filter(|pair| pair.contains(&b':')).ok_or(Malformed)?
        }
        None => {
            let (user, password) = (text(entry, "username")?, text(entry, "password")?);
            format!("{}:{}", user.unwrap_or_default(), password.unwrap_or_default()).into()
        }
    };
    let found = [
        text(entry, "registrytoken")?.map(|token| Login::RegistryToken(token.into())),
        text(entry, "identitytoken")?.map(|token| Login::IdentityToken(token.into())),
        (pair != b":").then_some(Login::Password(pair)),
    ];
    Ok(found.into_iter().flatten().collect())
}
