//! Private keys of the kinds that can sign a certificate.

use p256::ecdsa::signature::{Keypair, SignatureEncoding, Signer};
use rsa::{
    BoxedUint,
    pkcs1::{DecodeRsaPrivateKey, EncodeRsaPrivateKey},
    pkcs8::{DecodePrivateKey, EncodePrivateKey},
};
use x509_cert::{
    der::Document,
    spki::{self, AlgorithmIdentifierOwned, DynSignatureAlgorithmIdentifier, EncodePublicKey},
};

use super::{Result, to_pem};

const RSA_EXPONENT: u32 = 65_537;

pub(crate) enum PrivateKey {
    Rsa(rsa::pkcs1v15::SigningKey<sha2::Sha256>),
    P256(p256::ecdsa::SigningKey),
    P384(p384::ecdsa::SigningKey),
    Ed25519(ed25519_dalek::SigningKey),
}

/// Evaluates `$body` with `$key` as whichever kind of key `$any` is.
macro_rules! with_key {
    ($any:expr, $key:ident => $body:expr) => {
        match $any {
            PrivateKey::Rsa($key) => $body,
            PrivateKey::P256($key) => $body,
            PrivateKey::P384($key) => $body,
            PrivateKey::Ed25519($key) => $body,
        }
    };
}

impl PrivateKey {
    /// The RSA key with two big-endian primes.
    pub(crate) fn rsa(primes: [&[u8]; 2]) -> Option<Self> {
        let [p, q] = primes.map(BoxedUint::from_be_slice_vartime);
        rsa::PrivateKey::from_p_q(p, q, RSA_EXPONENT.into()).ok().map(|key| Self::Rsa(key.into()))
    }

    pub(crate) fn ecdsa(mut random: impl FnMut() -> [u8; 32]) -> Self {
        loop {
            if let Ok(key) = p256::ecdsa::SigningKey::from_slice(&random()) {
                return Self::P256(key);
            }
        }
    }

    pub(crate) fn ed25519(secret: [u8; 32]) -> Self {
        Self::Ed25519(secret.into())
    }

    pub(crate) fn from_pem(text: &[u8]) -> Result<Self> {
        let block = pem::parse(text).map_err(|_| "the private key is not PEM")?;
        let der = block.contents();
        let key = match block.tag() {
            "RSA PRIVATE KEY" => {
                rsa::PrivateKey::from_pkcs1_der(der).ok().map(|it| Self::Rsa(it.into()))
            }
            "EC PRIVATE KEY" => (p256::SecretKey::from_sec1_der(der)
                .map(|it| Self::P256(it.into())))
            .or_else(|_| p384::SecretKey::from_sec1_der(der).map(|it| Self::P384(it.into())))
            .ok(),
            _ => (rsa::PrivateKey::from_pkcs8_der(der).map(|it| Self::Rsa(it.into())))
                .or_else(|_| DecodePrivateKey::from_pkcs8_der(der).map(Self::P256))
                .or_else(|_| DecodePrivateKey::from_pkcs8_der(der).map(Self::P384))
                .or_else(|_| DecodePrivateKey::from_pkcs8_der(der).map(Self::Ed25519))
                .ok(),
        };
        Ok(key.ok_or("the private key is damaged, or is not RSA, P-256, P-384 or Ed25519")?)
    }

    pub(crate) fn to_pem(&self) -> Result<String> {
        let text = match self {
            Self::Rsa(key) => {
                key.as_ref().to_pkcs1_der().ok().map(|it| to_pem("RSA PRIVATE KEY", it.as_bytes()))
            }
            Self::P256(key) => p256::SecretKey::from(key)
                .to_sec1_der()
                .ok()
                .map(|it| to_pem("EC PRIVATE KEY", &it)),
            Self::P384(key) => p384::SecretKey::from(key)
                .to_sec1_der()
                .ok()
                .map(|it| to_pem("EC PRIVATE KEY", &it)),
            Self::Ed25519(key) => {
                // OpenSSL cannot read the newer form, which also holds the public key.
                let bare = ed25519_dalek::pkcs8::KeypairBytes {
                    secret_key: key.to_bytes(),
                    public_key: None,
                };
                bare.to_pkcs8_der().ok().map(|it| to_pem("PRIVATE KEY", it.as_bytes()))
            }
        };
        Ok(text.ok_or("the private key cannot be written")?)
    }

    pub(super) fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        Some(match self {
            Self::Rsa(key) => key.try_sign(message).ok()?.to_vec(),
            Self::P256(key) => {
                Signer::<p256::ecdsa::DerSignature>::try_sign(key, message).ok()?.to_vec()
            }
            Self::P384(key) => {
                Signer::<p384::ecdsa::DerSignature>::try_sign(key, message).ok()?.to_vec()
            }
            Self::Ed25519(key) => key.try_sign(message).ok()?.to_vec(),
        })
    }
}

/// A public key in DER, or why there is none.
#[derive(Clone)]
pub(crate) struct PublicKey(spki::Result<Document>);

impl EncodePublicKey for PublicKey {
    fn to_public_key_der(&self) -> spki::Result<Document> {
        self.0.clone()
    }
}

impl Keypair for PrivateKey {
    type VerifyingKey = PublicKey;

    fn verifying_key(&self) -> PublicKey {
        PublicKey(with_key!(self, key => key.verifying_key().to_public_key_der()))
    }
}

impl DynSignatureAlgorithmIdentifier for PrivateKey {
    fn signature_algorithm_identifier(&self) -> spki::Result<AlgorithmIdentifierOwned> {
        with_key!(self, key => key.signature_algorithm_identifier())
    }
}
