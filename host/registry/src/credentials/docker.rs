//! Finds logins in Docker's `config.json`, which has one for each host.

use std::{io::ErrorKind, path::PathBuf};

use docker_credential::{CredentialRetrievalError as HelperError, DockerCredential};
use serde_json::{Value, json};

use super::auths::{DOCKER_HUB, Login, Malformed, entries, field, logins, text};
use crate::Reference;

/// The key under which `docker login` stores Docker Hub.
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";

pub(super) fn find(at: &Reference) -> Result<Vec<Login>, String> {
    let malformed = |Malformed| "Docker's `config.json` is malformed".to_owned();
    let Some(bytes) = read()? else { return Ok(Vec::new()) };
    let config: Value = serde_json::from_slice(&bytes).map_err(|_| malformed(Malformed))?;
    let server = if DOCKER_HUB.contains(&at.host.as_str()) { DOCKER_HUB_KEY } else { &at.host };

    let helper = field(&config, "credHelpers")[server].as_str();
    if let Some(helper) = helper.filter(|name| !name.is_empty()) {
        return Ok(Vec::from_iter(run_helper(helper, server)?));
    }
    // An empty helper name means that the host does not use `credsStore`.
    let store = text(&config, "credsStore").map_err(malformed)?.filter(|_| helper.is_none());
    let inline_logins = inline_logins(&config, at, server).map_err(malformed)?;
    match store.map_or(Ok(None), |store| run_helper(store, server)) {
        Ok(stored) => Ok(stored.into_iter().chain(inline_logins).collect()),
        // A file that was copied into a container often names a helper that is not installed.
        Err(_) if !inline_logins.is_empty() => Ok(inline_logins),
        Err(problem) => Err(problem),
    }
}

/// Reads `config.json`. `None` if it is missing or empty.
fn read() -> Result<Option<Vec<u8>>, String> {
    let named = std::env::var_os("DOCKER_CONFIG").filter(|it| !it.is_empty()).map(PathBuf::from);
    let Some(folder) = named.or_else(|| Some(std::env::home_dir()?.join(".docker"))) else {
        return Ok(None);
    };
    let path = folder.join("config.json");
    match std::fs::read(&path) {
        Ok(bytes) => Ok(Some(bytes).filter(|bytes| !bytes.trim_ascii().is_empty())),
        // A home folder that is inaccessible, or is not a folder, counts as having no file.
        Err(error) if error.kind() == ErrorKind::NotFound || !path.exists() => Ok(None),
        Err(error) => Err(format!("cannot read `{}`: {error}", path.display())),
    }
}

/// The logins of the entry `server`, or else of another entry for the host. Docker picks any of
/// those, whatever its path; this picks the one that best matches the repository.
fn inline_logins(config: &Value, at: &Reference, server: &str) -> Result<Vec<Login>, Malformed> {
    let is_hub = DOCKER_HUB.contains(&at.host.as_str());
    let mut found = Vec::new();
    for (key, entry) in entries(config)? {
        let (host, path) = key.split_once('/').unwrap_or((key, ""));
        if host.eq_ignore_ascii_case(&at.host) || (is_hub && DOCKER_HUB.contains(&host)) {
            let path = path.trim_end_matches('/');
            let fits = path.is_empty() || format!("{}/", at.path).starts_with(&format!("{path}/"));
            let is_exact = std::ptr::eq(entry, &field(config, "auths")[server]);
            found.push(((is_exact, fits.then_some(path.len())), entry));
        }
    }
    let best = found.into_iter().max_by_key(|(rank, _)| *rank);
    best.map_or(Ok(Vec::new()), |(_, entry)| logins(entry))
}

/// Runs `docker-credential-HELPER`. Its output can hold a password, and is never quoted.
fn run_helper(helper: &str, server: &str) -> Result<Option<Login>, String> {
    let config = json!({"credsStore": helper}).to_string();
    match docker_credential::get_credential_from_reader(config.as_bytes(), server) {
        Ok(DockerCredential::IdentityToken(token)) => {
            Ok((!token.is_empty()).then_some(Login::IdentityToken(token)))
        }
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            let pair = format!("{user}:{password}");
            Ok((pair != ":").then(|| Login::Password(pair.into())))
        }
        // The credential helper protocol reports a missing login only as text.
        Err(HelperError::HelperFailure { stdout, .. }) if stdout.contains("not found") => Ok(None),
        Err(HelperError::HelperFailure { helper, .. }) => Err(format!("`{helper}` failed")),
        Err(_) => {
            Err("the credential helper that Docker's `config.json` names cannot be run".into())
        }
    }
}
