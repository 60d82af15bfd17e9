//! Checking a server's certificate.

use std::sync::{Arc, LazyLock};

use rustls::{
    CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{
        CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature,
    },
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};
use x509_parser::parse_x509_certificate;

/// The crypto provider of every TLS client.
#[expect(deprecated, reason = "it is the provider that the rest of the binary has")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// The authorities that the system trusts, read once.
pub fn system_roots() -> &'static [CertificateDer<'static>] {
    static ROOTS: LazyLock<Vec<CertificateDer<'static>>> =
        LazyLock::new(|| rustls_native_certs::load_native_certs().certs);
    &ROOTS
}

/// Accepts a certificate that a trusted one has signed, or that is itself a trusted one.
///
/// rustls alone refuses the second case if the certificate is marked as a CA, as `openssl req
/// -x509` does. Names, dates and key usage are checked in both cases.
#[derive(Debug)]
pub struct Verifier {
    trusted: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    /// Trusts these certificates and no others.
    pub fn new(trusted: impl IntoIterator<Item = CertificateDer<'static>>) -> Self {
        let (trusted, mut roots) = (Vec::from_iter(trusted), RootCertStore::empty());
        roots.add_parsable_certificates(trusted.iter().cloned());
        Self { trusted, roots, algorithms: provider().signature_verification_algorithms }
    }
}

fn check_dates_and_purpose(der: &[u8], now: UnixTime) -> Result<(), CertificateError> {
    let (_, certificate) =
        parse_x509_certificate(der).map_err(|_| CertificateError::BadEncoding)?;
    let (validity, now) = (certificate.validity(), i128::from(now.as_secs()));
    if now < validity.not_before.timestamp().into() {
        return Err(CertificateError::NotValidYet);
    }
    if now > validity.not_after.timestamp().into() {
        return Err(CertificateError::Expired);
    }
    match certificate.extended_key_usage().map_err(|_| CertificateError::BadEncoding)? {
        Some(usage) if !usage.value.server_auth && !usage.value.any => {
            Err(CertificateError::InvalidPurpose)
        }
        _ => Ok(()),
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let parsed = ParsedCertificate::try_from(certificate)?;
        if self.trusted.iter().any(|trusted| **trusted == **certificate) {
            check_dates_and_purpose(certificate, now)?;
        } else if parse_x509_certificate(certificate).is_ok_and(|(_, it)| it.is_ca()) {
            // rustls has no clear error for this, and the fix is the same: trust the certificate.
            return Err(CertificateError::UnknownIssuer.into());
        } else {
            let (roots, all) = (&self.roots, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, all)?;
        }
        verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
