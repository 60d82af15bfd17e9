//! Docker's `config.json`, in which a login belongs to a host.

use std::{io::ErrorKind, path::PathBuf};

use docker_credential::{CredentialRetrievalError as Lack, DockerCredential};
use serde_json::{Value, json};

use super::{HUB, Login, Malformed, entries, field, logins, text};
use crate::Reference;

/// What `docker login` calls Docker Hub.
const HUB_KEY: &str = "https://index.docker.io/v1/";

pub(super) fn find(at: &Reference) -> Result<Vec<Login>, String> {
    let malformed = |Malformed| "Docker's `config.json` is malformed".to_owned();
    let Some(bytes) = read()? else { return Ok(Vec::new()) };
    let config: Value = serde_json::from_slice(&bytes).map_err(|_| malformed(Malformed))?;
    let server = if HUB.contains(&at.host.as_str()) { HUB_KEY } else { &at.host };

    let helper = field(&config, "credHelpers")[server].as_str();
    if let Some(helper) = helper.filter(|name| !name.is_empty()) {
        return Ok(Vec::from_iter(ask(helper, server)?));
    }
    // A helper whose name is empty exempts its host from the store.
    let store = text(&config, "credsStore").map_err(malformed)?.filter(|_| helper.is_none());
    let written = written(&config, at, server).map_err(malformed)?;
    match store.map_or(Ok(None), |store| ask(store, server)) {
        Ok(stored) => Ok(stored.into_iter().chain(written).collect()),
        // A file that is copied into a container names a helper which is not there.
        Err(_) if !written.is_empty() => Ok(written),
        Err(problem) => Err(problem),
    }
}

/// `None` if there is no file, or an empty one.
fn read() -> Result<Option<Vec<u8>>, String> {
    let named = std::env::var_os("DOCKER_CONFIG").filter(|it| !it.is_empty()).map(PathBuf::from);
    let Some(folder) = named.or_else(|| Some(std::env::home_dir()?.join(".docker"))) else {
        return Ok(None);
    };
    let path = folder.join("config.json");
    match std::fs::read(&path) {
        Ok(bytes) => Ok(Some(bytes).filter(|bytes| !bytes.trim_ascii().is_empty())),
        // A home that cannot be entered, or is no folder, has none either.
        Err(error) if error.kind() == ErrorKind::NotFound || !path.exists() => Ok(None),
        Err(error) => Err(format!("cannot read `{}`: {error}", path.display())),
    }
}

/// The logins of the entry called `server`, or else of another for the host. Docker takes any of
/// those, whatever its path; this takes the one that fits the repository best.
fn written(config: &Value, at: &Reference, server: &str) -> Result<Vec<Login>, Malformed> {
    let is_hub = HUB.contains(&at.host.as_str());
    let mut found = Vec::new();
    for (key, entry) in entries(config)? {
        let (host, path) = key.split_once('/').unwrap_or((key, ""));
        if host.eq_ignore_ascii_case(&at.host) || (is_hub && HUB.contains(&host)) {
            let path = path.trim_end_matches('/');
            let fits = path.is_empty() || format!("{}/", at.path).starts_with(&format!("{path}/"));
            let is_exact = std::ptr::eq(entry, &field(config, "auths")[server]);
            found.push(((is_exact, fits.then_some(path.len())), entry));
        }
    }
    let best = found.into_iter().max_by_key(|(rank, _)| *rank);
    best.map_or(Ok(Vec::new()), |(_, entry)| logins(entry))
}

/// Runs `docker-credential-HELPER`. What that prints can be a password, and is never quoted.
fn ask(helper: &str, server: &str) -> Result<Option<Login>, String> {
    let config = json!({"credsStore": helper}).to_string();
    match docker_credential::get_credential_from_reader(config.as_bytes(), server) {
        Ok(DockerCredential::IdentityToken(token)) => {
            Ok((!token.is_empty()).then_some(Login::IdentityToken(token)))
        }
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            let pair = format!("{user}:{password}");
            Ok((pair != ":").then(|| Login::Password(pair.into())))
        }
        // The helpers' protocol has only words for this.
        Err(Lack::HelperFailure { stdout, .. }) if stdout.contains("not found") => Ok(None),
        Err(Lack::HelperFailure { helper, .. }) => Err(format!("`{helper}` failed")),
        Err(_) => {
            Err("the credential helper that Docker's `config.json` names cannot be run".into())
        }
    }
}
