//! The `auths` map, which Docker's `config.json` and a pull secret have in common.

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use serde_json::Value;

/// The names of Docker Hub.
pub(super) const DOCKER_HUB: [&str; 3] = ["index.docker.io", "docker.io", "registry-1.docker.io"];

/// A credential for a registry.
#[derive(PartialEq)]
pub(crate) enum Login {
    Anonymous,
    /// `USER:PASSWORD`.
    Password(Vec<u8>),
    /// A refresh token, to be exchanged at the token service.
    IdentityToken(String),
    /// A bearer token for the registry itself.
    RegistryToken(String),
}

/// A file or an entry that cannot be parsed. It has no details, which could quote a password.
pub(super) struct Malformed;

/// Gets a field as Go's JSON decoder does, ignoring the case of its name.
pub(super) fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut fields = object.as_object().into_iter().flatten();
    let other_case = || fields.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|it| it.1);
    object.get(name).or_else(other_case).unwrap_or(&Value::Null)
}

/// Gets a string field. An empty string counts as absent.
pub(super) fn text<'a>(object: &'a Value, name: &str) -> Result<Option<&'a str>, Malformed> {
    match field(object, name) {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.as_str()).filter(|text| !text.is_empty())),
        _ => Err(Malformed),
    }
}

/// The entries of `auths`, each with its key without the URL scheme.
pub(super) fn entries(config: &Value) -> Result<Vec<(&str, &Value)>, Malformed> {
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
pub(super) fn logins(entry: &Value) -> Result<Vec<Login>, Malformed> {
    let pair = match text(entry, "auth")? {
        // The `base64` command wraps its lines, and Go ignores the line breaks.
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
