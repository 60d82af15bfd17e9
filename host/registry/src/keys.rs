//! The public keys and the identities that signatures are verified with.

use ring::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use rustls::pki_types::{SubjectPublicKeyInfoDer, pem::PemObject};
use x509_parser::{oid_registry, prelude::FromDer, x509::SubjectPublicKeyInfo};

use crate::{Identities, manifest::digest_of};

type Algorithms = &'static [&'static dyn VerificationAlgorithm];

static P256: Algorithms = &[&signature::ECDSA_P256_SHA256_ASN1];
static P384: Algorithms = &[&signature::ECDSA_P384_SHA384_ASN1, &signature::ECDSA_P384_SHA256_ASN1];
/// Cosign signs a hash with such a key (Ed25519ph), which this does not verify; other signers work.
static ED25519: Algorithms = &[&signature::ED25519];
static RSA: Algorithms = &[&signature::RSA_PKCS1_2048_8192_SHA256];

/// Trusted public keys and identities. If there are none, signatures are not required.
#[derive(Clone, Debug, Default)]
pub struct Keys {
    keys: Vec<Key>,
    identities: Vec<Identities>,
}

#[derive(Clone, Debug)]
struct Key {
    /// The SHA-256 of its DER.
    id: String,
    bits: Vec<u8>,
    algorithms: Algorithms,
}

impl Keys {
    /// Adds every public key in `pem`. No error quotes it, since it may be a private key.
    pub fn add(&mut self, pem: &str) -> Result<(), String> {
        if pem.contains("PRIVATE KEY") {
            return Err("it holds a private key; give the public one, such as `cosign.pub`".into());
        }
        let before = self.keys.len();
        for der in SubjectPublicKeyInfoDer::pem_slice_iter(pem.as_bytes()) {
            let der = der.map_err(|_| "its PEM is damaged")?;
            let (_, info) =
                SubjectPublicKeyInfo::from_der(&der).map_err(|_| "a key in it is damaged")?;
            let (oid, bits) = (&info.algorithm.algorithm, info.subject_public_key.data.to_vec());
            let curve = info.algorithm.parameters.as_ref().and_then(|curve| curve.as_oid().ok());
            let algorithms = match curve {
                Some(curve) if curve == oid_registry::OID_EC_P256 => P256,
                Some(curve) if curve == oid_registry::OID_NIST_EC_P384 => P384,
                _ if *oid == oid_registry::OID_SIG_ED25519 => ED25519,
                _ if *oid == oid_registry::OID_PKCS1_RSAENCRYPTION => RSA,
                _ => return Err("a key in it is not ECDSA P-256 or P-384, or RSA".into()),
            };
            self.keys.push(Key { id: digest_of(&der), bits, algorithms });
        }
        if self.keys.len() > before { Ok(()) } else { Err("it holds no PEM `PUBLIC KEY`".into()) }
    }

    /// Also trusts the keyless signatures of `identities`.
    pub fn add_identities(&mut self, identities: Identities) {
        self.identities.push(identities);
    }

    /// Whether there are no keys and no identities.
    pub fn is_empty(&self) -> bool {
        !self.has_keys() && self.identities.is_empty()
    }

    pub(crate) fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    pub(crate) fn identities(&self) -> &[Identities] {
        &self.identities
    }

    pub(crate) fn has_ed25519(&self) -> bool {
        self.keys.iter().any(|key| std::ptr::eq(key.algorithms, ED25519))
    }

    /// The SHA-256 of the key that made `signature` of `message`.
    pub(crate) fn signer(&self, message: &[u8], signature: &[u8]) -> Option<&str> {
        let has_signed = |key: &&Key| {
            let verify = |it| UnparsedPublicKey::new(it, &key.bits).verify(message, signature);
            key.algorithms.iter().any(|it| verify(*it).is_ok())
        };
        self.keys.iter().find(has_signed).map(|key| key.id.as_str())
    }
}
