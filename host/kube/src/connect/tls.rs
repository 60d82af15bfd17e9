//! The authorities that a client trusts, and the certificate that it presents.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use kube::{Config, client::ConfigExt, config::AuthInfo};
use plimsoll_registry::network::{Verifier, provider, system_roots};
use rustls::{
    ClientConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};
use secrecy::ExposeSecret;

use super::{Error, credentials};

/// The settings for the API server. With `uses_plugin`, the certificate is the `exec` plugin's.
pub(super) fn config(config: &Config, uses_plugin: bool) -> Result<ClientConfig, Error> {
    let mut bare = config.clone();
    bare.auth_info = AuthInfo::default();
    bare.auth_info.exec = config.auth_info.exec.clone().filter(|_| uses_plugin);
    let mut tls = bare.rustls_client_config().map_err(credentials::credentials_error)?;
    if !tls.client_auth_cert_resolver.has_certs()
        && let Some(identity) = identity(&config.auth_info).map_err(Error::Credentials)?
    {
        tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity));
    }
    // In a Pod, keep kube's verifier: it reloads the CA file when that is rotated.
    if config.root_cert.is_some() && config.root_cert_file.is_none() && !config.accept_invalid_certs
    {
        tls.dangerous().set_certificate_verifier(Arc::new(Verifier::new(authorities(config))));
    }
    Ok(tls)
}

/// The settings for an `https` proxy. It trusts the cluster's CA, as kubectl does, and also the
/// system's roots, which sign a company's proxy.
pub(super) fn for_proxy(config: &Config, mut tls: ClientConfig) -> ClientConfig {
    if !config.accept_invalid_certs {
        let trusted = authorities(config).chain(system_roots().iter().cloned());
        tls.dangerous().set_certificate_verifier(Arc::new(Verifier::new(trusted)));
    }
    tls
}

fn authorities(config: &Config) -> impl Iterator<Item = CertificateDer<'static>> {
    config.root_cert.clone().into_iter().flatten().map(CertificateDer::from)
}

/// Loads the client certificate without rustls's check, whose parser accepts only X.509 v3.
/// MicroK8s and `openssl x509 -req` issue v1, which the API server accepts.
fn identity(user: &AuthInfo) -> Result<Option<CertifiedKey>, String> {
    let key_data = user.client_key_data.as_ref().map(|data| data.expose_secret());
    let chain_data = user.client_certificate_data.as_deref();
    let chain = read("client-certificate", chain_data, user.client_certificate.as_deref())?;
    let (chain, key) = match (chain, read("client-key", key_data, user.client_key.as_deref())?) {
        (None, None) => return Ok(None),
        (Some(chain), Some(key)) => (chain, key),
        _ => return Err("`client-certificate` and `client-key` must be given together".into()),
    };
    let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&chain).collect();
    let chain = chain.unwrap_or_default();
    let (_, certificate) = chain
        .first()
        .and_then(|der| x509_parser::parse_x509_certificate(der).ok())
        .ok_or("`client-certificate` holds no PEM certificate")?;
    let key = PrivateKeyDer::from_pem_slice(&key)
        .map_err(|_| "`client-key` holds no PEM private key without a passphrase")?;
    let key = provider().key_provider.load_private_key(key).map_err(
        |_| "`client-key` is not ECDSA P-256 or P-384, Ed25519, or RSA of 2048 to 4096 bits",
    )?;
    if key.public_key().is_some_and(|public| *public != *certificate.public_key().raw) {
        return Err("`client-key` is not the key of `client-certificate`".into());
    }
    Ok(Some(CertifiedKey::new(chain, key)))
}

/// The bytes that a kubeconfig embeds as `FIELD-data`, or else those of the file `FIELD`.
fn read(field: &str, data: Option<&str>, path: Option<&str>) -> Result<Option<Vec<u8>>, String> {
    let embedded = data.map(|data| {
        let decoded = BASE64_STANDARD.decode(data.split_whitespace().collect::<String>());
        decoded.map_err(|_| format!("`{field}-data` is not base64"))
    });
    let named =
        |path| std::fs::read(path).map_err(|error| format!("cannot read `{path}`: {error}"));
    embedded.or_else(|| path.map(named)).transpose()
}
