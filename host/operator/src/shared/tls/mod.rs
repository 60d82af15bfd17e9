//! The serving certificate, which can change between any two connections.

pub(crate) mod files;
mod keyring;
pub(crate) mod secret;

use std::sync::{Arc, PoisonError, RwLock};

use anyhow::{Context, anyhow, bail};
use jiff::Timestamp;
use rustls::{
    Error::InconsistentKeys,
    ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use tokio_rustls::TlsAcceptor;

use crate::shared::metrics::Metrics;

/// A certificate chain and the key that belongs to it.
#[derive(Clone, Debug)]
struct Identity {
    key: Arc<CertifiedKey>,
    expiry: Timestamp,
}

impl Identity {
    /// The parsers' own errors are left out, since they can quote the key.
    fn from_pem(chain: &[u8], key: &[u8]) -> anyhow::Result<Self> {
        // Lossy, because text around a PEM block may be in any encoding. This drops a byte order mark.
        let [chain, key] = [chain, key].map(|pem| encoding_rs::UTF_8.decode(pem).0);
        let chain = CertificateDer::pem_slice_iter(chain.as_bytes())
            .collect::<Result<Vec<_>, _>>()
            .map_err(|_| anyhow!("the certificate is not valid PEM"))?;
        let leaf = chain.first().context("there is no PEM certificate")?;
        let (_, leaf) = x509_parser::parse_x509_certificate(leaf)
            .map_err(|_| anyhow!("the certificate is not valid X.509"))?;
        let expiry =
            Timestamp::from_second(leaf.validity().not_after.timestamp()).unwrap_or(Timestamp::MAX);
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes())
            .map_err(|_| anyhow!("there is no unencrypted PEM private key"))?;
        match CertifiedKey::from_der(chain, key, &provider()) {
            Ok(key) => Ok(Self { key: Arc::new(key), expiry }),
            Err(InconsistentKeys(_)) => bail!("the key does not belong to the certificate"),
            Err(error) => bail!("the certificate or its key is not supported: {error}"),
        }
    }
}

#[expect(
    deprecated,
    reason = "it lacks post-quantum key exchange, but is what the Kubernetes client uses"
)]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// The certificate that new connections are served.
#[derive(Debug)]
pub(crate) struct ServingCertificate {
    current: RwLock<Option<Arc<CertifiedKey>>>,
    metrics: Metrics,
}

impl ServingCertificate {
    pub(crate) fn new(metrics: Metrics) -> Arc<Self> {
        Arc::new(Self { current: RwLock::default(), metrics })
    }

    fn set(&self, identity: &Identity) {
        let mut current = self.current.write().unwrap_or_else(PoisonError::into_inner);
        if current.as_ref().is_none_or(|current| current.cert != identity.key.cert) {
            *current = Some(identity.key.clone());
            self.metrics.certificate_expiry.set(identity.expiry.as_second());
            tracing::info!(expiry = %identity.expiry, "serving a new certificate");
        }
    }

    pub(crate) fn acceptor(self: &Arc<Self>) -> anyhow::Result<TlsAcceptor> {
        let mut config = ServerConfig::builder_with_provider(Arc::new(provider()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(self.clone());
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
    }
}

impl ResolvesServerCert for ServingCertificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.current.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
