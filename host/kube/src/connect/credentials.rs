//! Tokens and `exec` plugins, in the cases where kube treats them differently from kubectl.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use hyper::header::HeaderValue;
use kube::{
    client::{AuthError, RustlsTlsError},
    config::AuthInfo,
};
use secrecy::ExposeSecret;
use tower::BoxError;

use super::Error;
use crate::api::locked;

/// The kubelet replaces a projected token minutes before it expires.
const REREAD_AFTER: Duration = Duration::from_secs(50);

/// Drops empty fields, which kubectl treats as absent, and refuses a token that makes kube panic.
pub(super) fn normalize(user: &mut AuthInfo) -> Result<(), Error> {
    for text in [
        &mut user.username,
        &mut user.token_file,
        &mut user.client_certificate,
        &mut user.client_certificate_data,
        &mut user.client_key,
        &mut user.impersonate,
        &mut user.impersonate_uid,
    ] {
        text.take_if(|text| text.is_empty());
    }
    user.token = user.token.take().map(|token| token.expose_secret().trim().into());
    for secret in [&mut user.token, &mut user.client_key_data] {
        secret.take_if(|secret| secret.expose_secret().is_empty());
    }
    match &user.token {
        Some(token) if bearer(token.expose_secret()).is_none() => {
            Err(Error::Credentials("the token has a character that no header can hold".into()))
        }
        _ => Ok(()),
    }
}

fn bearer(token: &str) -> Option<HeaderValue> {
    let mut header = HeaderValue::try_from(format!("Bearer {token}")).ok()?;
    header.set_sensitive(true);
    Some(header)
}

/// A file whose token is replaced from time to time. kube's reader fails on a final newline.
pub(super) struct TokenFile {
    path: String,
    latest: Mutex<(HeaderValue, Instant)>,
}

impl TokenFile {
    /// Removes the token file from `user` and reads it. An inline `token` is only the fallback for
    /// a file that cannot be read.
    pub(super) fn take(user: &mut AuthInfo) -> Result<Option<Self>, Error> {
        let Some(path) = user.token_file.take() else { return Ok(None) };
        let given = user.token.take().and_then(|token| bearer(token.expose_secret()));
        let header = Self::read(&path).or_else(|error| given.ok_or(error))?;
        user.exec = None;
        Ok(Some(Self { path, latest: Mutex::new((header, Instant::now())) }))
    }

    fn read(path: &str) -> Result<HeaderValue, Error> {
        let text = std::fs::read_to_string(path)
            .map_err(|error| Error::Credentials(format!("cannot read `{path}`: {error}")))?;
        let header = bearer(text.trim()).filter(|_| !text.trim().is_empty());
        header.ok_or_else(|| Error::Credentials(format!("`{path}` holds no token")))
    }

    /// The `Authorization` header. The last token stays in use while the file cannot be read.
    pub(super) fn header(&self) -> HeaderValue {
        let mut latest = locked(&self.latest);
        if latest.1.elapsed() > REREAD_AFTER {
            *latest = (Self::read(&self.path).unwrap_or_else(|_| latest.0.clone()), Instant::now());
        }
        latest.0.clone()
    }
}

pub(super) fn credentials_error(error: kube::Error) -> Error {
    Error::Credentials(match error {
        kube::Error::Auth(error) => explain(&error),
        // kube reads a client certificate only when a plugin provides it.
        kube::Error::RustlsTls(RustlsTlsError::InvalidPrivateKey(
            rustls::Error::InvalidCertificate(_),
        )) => "the plugin's certificate is not X.509 v3; have it issue one, or give this one as `client-certificate`".into(),
        other => other.to_string(),
    })
}

/// Removes a plugin's output from the error of a failed token renewal.
pub(super) fn without_plugin_output(error: BoxError) -> BoxError {
    match error.downcast::<AuthError>() {
        Ok(error) => explain(&error).into(),
        Err(other) => other,
    }
}

/// kube's own message quotes the plugin's output, which may contain the token.
fn explain(error: &AuthError) -> String {
    match error {
        AuthError::AuthExecRun { cmd, out } => {
            format!("the plugin `{cmd}` failed ({})", out.status)
        }
        AuthError::AuthExecParse(_) => "the plugin did not print an `ExecCredential`".into(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_file_is_read_again_and_its_last_token_outlives_it() {
        let path = std::env::temp_dir().join(format!("plimsoll-token-{}", std::process::id()));
        std::fs::write(&path, "first\n").unwrap();
        let mut user =
            AuthInfo { token_file: Some(path.display().to_string()), ..AuthInfo::default() };
        let file = TokenFile::take(&mut user).unwrap().unwrap();
        let later = || {
            file.latest.lock().unwrap().1 -= 2 * REREAD_AFTER;
            file.header()
        };
        assert_eq!(file.header(), "Bearer first");
        std::fs::write(&path, "second").unwrap();
        assert_eq!(later(), "Bearer second");
        std::fs::remove_file(&path).unwrap();
        assert_eq!(later(), "Bearer second");
    }
}
