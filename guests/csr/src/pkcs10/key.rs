//! The request's public key, and verification of its self-signature.

use p256::ecdsa::signature::{Verifier, hazmat::PrehashVerifier};
use rsa::BoxedUint;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha384, Sha512};

use super::asn1::{Algorithm, CONTEXT, Elements, NULL, SEQUENCE};

/// Go refuses smaller keys, and its TLS refuses larger ones. The maximum also bounds the work.
const RSA_BITS: std::ops::RangeInclusive<usize> = 1024..=8192;
const ED25519: &str = "1.3.101.112";

pub(crate) enum Key<'a> {
    Rsa {
        modulus: &'a [u8],
        exponent: &'a [u8],
    },
    P256(p256::ecdsa::VerifyingKey),
    P384(p384::ecdsa::VerifyingKey),
    P521(p521::ecdsa::VerifyingKey),
    Ed25519(&'a [u8; 32]),
    /// An unsupported key, for which no signature verifies.
    Unknown,
}

#[derive(Clone, Copy)]
enum Hash {
    Sha1,
    Sha256,
    Sha384,
    Sha512,
}

#[derive(Clone, Copy)]
pub(crate) struct Scheme(Family, Hash);

#[derive(Clone, Copy)]
enum Family {
    Pkcs1,
    Pss,
    Ecdsa,
    Ed25519,
}

impl<'a> Key<'a> {
    /// Reads the fields of a SubjectPublicKeyInfo.
    pub(super) fn read(mut info: Elements<'a>) -> Option<Self> {
        let (Algorithm { oid, parameters }, bytes) = (info.algorithm()?, info.bits()?);
        match oid.as_str() {
            "1.2.840.113549.1.1.1" => {
                let mut numbers = Elements(bytes).enter(SEQUENCE).filter(|_| parameters == NULL)?;
                let mut positive = || numbers.unsigned().filter(|digits| !digits.is_empty());
                Some(Self::Rsa { modulus: positive()?, exponent: positive()? })
            }
            // Go refuses a compressed point.
            "1.2.840.10045.2.1" if bytes.first() != Some(&4) => None,
            "1.2.840.10045.2.1" => match Elements(parameters).oid()?.as_str() {
                "1.2.840.10045.3.1.7" => bytes.try_into().ok().map(Self::P256),
                "1.3.132.0.34" => bytes.try_into().ok().map(Self::P384),
                "1.3.132.0.35" => bytes.try_into().ok().map(Self::P521),
                // P-224, which Go parses but no TLS 1.3 peer takes.
                "1.3.132.0.33" => Some(Self::Unknown),
                _ => None,
            },
            ED25519 => bytes.try_into().ok().filter(|_| parameters.is_empty()).map(Self::Ed25519),
            _ => Some(Self::Unknown),
        }
    }

    /// The algorithm, and the size in bits.
    pub(crate) fn describe(&self) -> (&'static str, usize) {
        match self {
            Self::Rsa { modulus, .. } => {
                let unused = modulus.first().map_or(0, |byte| byte.leading_zeros() as usize);
                ("RSA", modulus.len() * 8 - unused)
            }
            Self::P256(_) => ("ECDSA", 256),
            Self::P384(_) => ("ECDSA", 384),
            Self::P521(_) => ("ECDSA", 521),
            Self::Ed25519(_) => ("Ed25519", 256),
            Self::Unknown => ("", 0),
        }
    }

    pub(super) fn verify(&self, scheme: Scheme, message: &[u8], signature: &[u8]) -> Option<()> {
        macro_rules! with_hash {
            ($hash:ident => $body:expr) => {
                match scheme.1 {
                    Hash::Sha1 => {
                        type $hash = Sha1;
                        $body
                    }
                    Hash::Sha256 => {
                        type $hash = Sha256;
                        $body
                    }
                    Hash::Sha384 => {
                        type $hash = Sha384;
                        $body
                    }
                    Hash::Sha512 => {
                        type $hash = Sha512;
                        $body
                    }
                }
            };
        }
        let digest = with_hash!(H => H::digest(message).to_vec());
        match (self, scheme.0) {
            (Self::Rsa { modulus, exponent }, Family::Pkcs1 | Family::Pss) => {
                let exponent_fits =
                    matches!(exponent, [_] | [_, _] | [_, _, _] | [..0x80, _, _, _]);
                let fits = exponent_fits && signature.len() == modulus.len();
                (fits && RSA_BITS.contains(&self.describe().1)).then_some(())?;
                let [n, e] =
                    [modulus, exponent].map(|digits| BoxedUint::from_be_slice_vartime(digits));
                let key = rsa::PublicKey::new_with_size_limits(n, e, RSA_BITS).ok()?;
                match scheme.0 {
                    Family::Pss => {
                        with_hash!(H => key.pss_verify_prehash::<H>(&digest, signature).ok())
                    }
                    _ => with_hash!(H => key.pkcs1v15_verify_prehash::<H>(&digest, signature).ok()),
                }
            }
            (Self::P256(key), Family::Ecdsa) => {
                key.verify_prehash(&digest, &p256::ecdsa::Signature::from_der(signature).ok()?).ok()
            }
            (Self::P384(key), Family::Ecdsa) => {
                key.verify_prehash(&digest, &p384::ecdsa::Signature::from_der(signature).ok()?).ok()
            }
            (Self::P521(key), Family::Ecdsa) => {
                key.verify_prehash(&digest, &p521::ecdsa::Signature::from_der(signature).ok()?).ok()
            }
            (Self::Ed25519(key), Family::Ed25519) => {
                let key = ed25519_dalek::VerifyingKey::from_bytes(key).ok()?;
                key.verify(message, &signature.try_into().ok()?).ok()
            }
            _ => None,
        }
    }
}

impl Scheme {
    /// The schemes that Go accepts on a request, which include SHA-1 but not MD5.
    pub(super) fn of(algorithm: &Algorithm<'_>) -> Option<Self> {
        Some(match algorithm.oid.as_str() {
            "1.2.840.113549.1.1.5" | "1.3.14.3.2.29" => Self(Family::Pkcs1, Hash::Sha1),
            "1.2.840.113549.1.1.11" => Self(Family::Pkcs1, Hash::Sha256),
            "1.2.840.113549.1.1.12" => Self(Family::Pkcs1, Hash::Sha384),
            "1.2.840.113549.1.1.13" => Self(Family::Pkcs1, Hash::Sha512),
            "1.2.840.113549.1.1.10" => Self(Family::Pss, pss_hash(algorithm.parameters)?),
            "1.2.840.10045.4.1" => Self(Family::Ecdsa, Hash::Sha1),
            "1.2.840.10045.4.3.2" => Self(Family::Ecdsa, Hash::Sha256),
            "1.2.840.10045.4.3.3" => Self(Family::Ecdsa, Hash::Sha384),
            "1.2.840.10045.4.3.4" => Self(Family::Ecdsa, Hash::Sha512),
            ED25519 if algorithm.parameters.is_empty() => Self(Family::Ed25519, Hash::Sha512),
            _ => return None,
        })
    }

    /// The scheme's name in Go.
    pub(crate) fn name(self) -> String {
        let hash = match self.1 {
            Hash::Sha1 => "SHA1",
            Hash::Sha256 => "SHA256",
            Hash::Sha384 => "SHA384",
            Hash::Sha512 => "SHA512",
        };
        match self.0 {
            Family::Pkcs1 => format!("{hash}-RSA"),
            Family::Pss => format!("{hash}-RSAPSS"),
            Family::Ecdsa => format!("ECDSA-{hash}"),
            Family::Ed25519 => "Ed25519".into(),
        }
    }
}

/// Go accepts PSS only with one hash for message and mask, and a salt of that hash's size.
fn pss_hash(parameters: &[u8]) -> Option<Hash> {
    let mut fields = Elements(parameters).enter(SEQUENCE)?;
    let hash = fields.enter(CONTEXT)?.algorithm()?;
    let mask = fields.enter(CONTEXT + 1)?.algorithm()?;
    let mask_hash = Elements(mask.parameters).algorithm()?;
    let salt = fields.enter(CONTEXT + 2)?.unsigned()?;
    let plain = |hash: &Algorithm<'_>| hash.parameters.is_empty() || hash.parameters == NULL;
    let usual = mask.oid == "1.2.840.113549.1.1.8"
        && mask_hash.oid == hash.oid
        && plain(&hash)
        && plain(&mask_hash)
        && fields.enter(CONTEXT + 3).is_none_or(|mut trailer| trailer.unsigned() == Some(&[1]));
    match (hash.oid.as_str(), salt) {
        ("2.16.840.1.101.3.4.2.1", [32]) if usual => Some(Hash::Sha256),
        ("2.16.840.1.101.3.4.2.2", [48]) if usual => Some(Hash::Sha384),
        ("2.16.840.1.101.3.4.2.3", [64]) if usual => Some(Hash::Sha512),
        _ => None,
    }
}
