//! The certificates that the operator issues itself, and the steps of a rotation.
//!
//! Each certificate has its own CA, whose key is discarded after signing. A rotation takes two
//! writes: the first adds the next certificate and its CA, and the second starts serving it. The
//! old CA stays trusted until the next rotation, so a slow replica's certificate still works.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Context;
use jiff::Timestamp;
use k8s_openapi::ByteString;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose,
};
use rustls::{pki_types::ServerName, server::ParsedCertificate};

use super::Identity;

/// How far the API server's clock may be behind.
const CLOCK_SKEW: Duration = Duration::from_secs(3600);
const BEGIN: &str = "-----BEGIN CERTIFICATE-----";

/// A PEM certificate followed by its CA, and its private key.
#[derive(Clone)]
pub(super) struct Certificate {
    chain: String,
    key: String,
    pub(super) identity: Identity,
}

impl Certificate {
    fn parse(chain: String, key: String) -> anyhow::Result<Self> {
        let identity = Identity::from_pem(chain.as_bytes(), key.as_bytes())?;
        Ok(Self { chain, key, identity })
    }

    fn issue(host: &str, now: Timestamp, lifetime: Duration) -> anyhow::Result<Self> {
        let epoch = rcgen::date_time_ymd(1970, 1, 1);
        let start = epoch + Duration::from_secs(now.as_second().try_into()?);
        let params = |names: Vec<String>, common_name: String| {
            let mut params = CertificateParams::new(names)?;
            params.distinguished_name = DistinguishedName::new();
            params.distinguished_name.push(DnType::CommonName, common_name);
            (params.not_before, params.not_after) = (start - CLOCK_SKEW, start + lifetime);
            Ok::<_, rcgen::Error>(params)
        };

        let mut authority = params(Vec::new(), format!("plimsoll-ca@{}", now.as_millisecond()))?;
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

        let mut leaf = params(vec![host.into()], "plimsoll".into())?;
        leaf.use_authority_key_identifier_extension = true;
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        let leaf = leaf.signed_by(&key, &authority)?;
        Self::parse(leaf.pem() + &authority.pem(), key.serialize_pem())
    }

    pub(super) fn authority(&self) -> &str {
        self.chain.rfind(BEGIN).and_then(|start| self.chain.get(start..)).unwrap_or_default()
    }

    pub(super) fn is_valid(&self, host: &str, when: Timestamp) -> bool {
        let names_host = || {
            let leaf = ParsedCertificate::try_from(self.identity.key.cert.first()?).ok()?;
            rustls::client::verify_server_name(&leaf, &ServerName::try_from(host).ok()?).ok()
        };
        when < self.identity.expiry && names_host().is_some()
    }
}

/// The contents of the Secret.
#[derive(Clone)]
pub(super) struct Keyring {
    /// The CAs that the API server is to trust.
    pub(super) bundle: String,
    pub(super) current: Certificate,
    pub(super) next: Option<Certificate>,
}

impl Keyring {
    pub(super) fn new(host: &str, now: Timestamp, lifetime: Duration) -> anyhow::Result<Self> {
        let current =
            Certificate::issue(host, now, lifetime).context("cannot issue a certificate")?;
        Ok(Self { bundle: current.authority().into(), current, next: None })
    }

    /// `None` unless the data holds a certificate, its key and its CA.
    pub(super) fn from_data(data: &BTreeMap<String, ByteString>) -> Option<Self> {
        let text = |key: &str| String::from_utf8(data.get(key)?.0.clone()).ok();
        let bundle = text("ca.crt")?;
        let pair = |chain, key| {
            let pair = Certificate::parse(text(chain)?, text(key)?).ok()?;
            bundle.contains(pair.authority()).then_some(pair)
        };
        let (current, next) = (pair("tls.crt", "tls.key")?, pair("next.crt", "next.key"));
        Some(Self { bundle, current, next })
    }

    pub(super) fn to_data(&self) -> BTreeMap<String, ByteString> {
        let mut data = vec![("ca.crt", &self.bundle)];
        data.extend([("tls.crt", &self.current.chain), ("tls.key", &self.current.key)]);
        data.extend(
            self.next.iter().flat_map(|it| [("next.crt", &it.chain), ("next.key", &it.key)]),
        );
        data.into_iter().map(|(key, text)| (key.into(), ByteString(text.clone().into()))).collect()
    }

    /// Whether a rotation should begin: a third of the lifetime is left, and none is under way.
    pub(super) fn is_due(&self, host: &str, now: Timestamp, lifetime: Duration) -> bool {
        let soon = now.checked_add(lifetime / 3).unwrap_or(Timestamp::MAX);
        !self.next.as_ref().unwrap_or(&self.current).is_valid(host, soon)
    }

    /// The first step of a rotation: adds the current certificate of `other` as the next one.
    pub(super) fn followed_by(&self, other: Self) -> Self {
        let bundle = format!("{}{}", self.current.authority(), other.current.authority());
        Self { bundle, current: self.current.clone(), next: Some(other.current) }
    }

    /// The second step of a rotation: makes the next certificate the current one.
    pub(super) fn promoted(self) -> Self {
        Self { bundle: self.bundle, current: self.next.unwrap_or(self.current), next: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOST: &str = "plimsoll.plimsoll-system.svc";
    const LIFETIME: Duration = Duration::from_secs(900);

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(1_800_000_000 + second).unwrap()
    }

    #[test]
    fn is_due_when_a_third_of_the_lifetime_is_left() {
        let keyring = Keyring::new(HOST, at(0), LIFETIME).unwrap();
        assert!(!keyring.is_due(HOST, at(599), LIFETIME));
        assert!(keyring.is_due(HOST, at(600), LIFETIME));
        assert!(keyring.current.is_valid(HOST, at(899)));
        assert!(!keyring.current.is_valid(HOST, at(900)));
    }

    #[test]
    fn serves_only_its_own_host() {
        for host in [HOST, "127.0.0.1", "::1"] {
            let keyring = Keyring::new(host, at(0), LIFETIME).unwrap();
            assert!(keyring.current.is_valid(host, at(0)), "{host}");
            assert!(!keyring.current.is_valid("other.example", at(0)), "{host}");
        }
    }

    #[test]
    fn trusts_both_certificates_on_either_side_of_a_promotion() {
        let first = Keyring::new(HOST, at(0), LIFETIME).unwrap();
        let staged = first.followed_by(Keyring::new(HOST, at(600), LIFETIME).unwrap());
        let staged = Keyring::from_data(&staged.to_data()).unwrap();
        assert_eq!(staged.current.chain, first.current.chain);
        assert!(!staged.is_due(HOST, at(601), LIFETIME));

        let second = staged.clone().promoted();
        assert_ne!(second.current.chain, first.current.chain);
        assert_eq!(second.bundle, staged.bundle);
        assert!(second.bundle.contains(first.current.authority()));
        assert!(second.bundle.contains(second.current.authority()));

        let third = second.followed_by(Keyring::new(HOST, at(1200), LIFETIME).unwrap());
        assert!(!third.bundle.contains(first.current.authority()));
    }

    #[test]
    fn refuses_data_whose_parts_do_not_belong_together() {
        let data = || Keyring::new(HOST, at(0), LIFETIME).unwrap().to_data();
        for key in ["ca.crt", "tls.crt", "tls.key"] {
            let mut mixed = data();
            assert!(Keyring::from_data(&mixed).is_some());
            mixed.insert(key.into(), data().remove(key).unwrap());
            assert!(Keyring::from_data(&mixed).is_none(), "{key}");
        }
    }
}
