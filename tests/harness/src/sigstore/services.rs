//! Fulcio with its certificate log, Rekor and a timestamp authority, each with a new key.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::{SignedDuration, Timestamp};
use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, CustomExtension,
    DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose,
    PKCS_ECDSA_P256_SHA256, PKCS_ECDSA_P384_SHA384, PublicKeyData, SanType, SigningKey,
    SubjectPublicKeyInfo,
};
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

use super::der::{self, FIRST, INTEGER, OCTETS, SEQUENCE, SET, TIME, UTF8, encode, oid};

const OLDER_ISSUER: &[u64] = &[1, 3, 6, 1, 4, 1, 57264, 1, 1];
const ISSUER: &[u64] = &[1, 3, 6, 1, 4, 1, 57264, 1, 8];
const LOG_RECEIPTS: &[u64] = &[1, 3, 6, 1, 4, 1, 11129, 2, 4, 2];
const EXTENDED_KEY_USAGE: &[u64] = &[2, 5, 29, 37];
const TIME_STAMPING: &str = "2b06010505070308";
const SHA_256: &str = "608648016503040201";
const ECDSA_WITH_SHA_256: &str = "2a8648ce3d040302";
const SIGNED_DATA: &str = "2a864886f70d010702";
const TIMESTAMP_INFO: &str = "2a864886f70d0109100104";
const CONTENT_TYPE: &str = "2a864886f70d010903";
const MESSAGE_DIGEST: &str = "2a864886f70d010904";
const ANY_POLICY: &str = "551d2000";

type Issuer = CertifiedIssuer<'static, KeyPair>;

pub(super) struct Services {
    /// Yesterday, so that each certificate has expired when it is verified, as real ones have.
    now: Timestamp,
    fulcio: Issuer,
    certificate_log: KeyPair,
    rekor: KeyPair,
    clock_root: Issuer,
    clock: (Certificate, KeyPair),
}

fn sha256(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    digest(&SHA256, bytes.as_ref()).as_ref().into()
}

fn base64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

pub(super) fn from_base64(value: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(value.as_str().unwrap()).unwrap()
}

fn id_of(key: &KeyPair) -> Vec<u8> {
    sha256(key.subject_public_key_info())
}

/// `bytes` after their length in `width` bytes, as TLS writes them.
fn sized(width: usize, bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u64).to_be_bytes()[8 - width..], bytes].concat()
}

fn named(name: &str, usage: KeyUsagePurpose) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.key_usages = vec![usage];
    params
}

fn authority(name: &str) -> Issuer {
    let mut params = named(name, KeyUsagePurpose::KeyCertSign);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    Issuer::self_signed(params, KeyPair::generate_for(&PKCS_ECDSA_P384_SHA384).unwrap()).unwrap()
}

impl Services {
    pub(super) fn generate() -> Self {
        let [certificate_log, rekor, clock_key] =
            [(); 3].map(|()| KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).unwrap());
        let clock_root = authority("clock root");
        let mut params = named("clock", KeyUsagePurpose::DigitalSignature);
        let usages = encode(SEQUENCE, &[&oid(TIME_STAMPING)]);
        let mut usage = CustomExtension::from_oid_content(EXTENDED_KEY_USAGE, usages);
        usage.set_criticality(true);
        params.custom_extensions.push(usage);
        Self {
            now: Timestamp::now() - SignedDuration::from_hours(24),
            fulcio: authority("fulcio"),
            certificate_log,
            rekor,
            clock: (params.signed_by(&clock_key, &clock_root).unwrap(), clock_key),
            clock_root,
        }
    }

    pub(super) fn trusted_root(&self, url: &str) -> Value {
        let valid = json!({"start": "2020-01-01T00:00:00Z"});
        let log = |key: &KeyPair| {
            let public = json!({
                "rawBytes": base64(key.subject_public_key_info()),
                "keyDetails": "PKIX_ECDSA_P256_SHA_256",
                "validFor": valid,
            });
            let id = json!({"keyId": base64(id_of(key))});
            json!([{"baseUrl": url, "hashAlgorithm": "SHA2_256", "publicKey": public, "logId": id}])
        };
        let authority = |chain: &[&[u8]]| {
            let chain = Vec::from_iter(chain.iter().map(|der| json!({"rawBytes": base64(der)})));
            json!([{
                "subject": {"organization": "test", "commonName": "test"},
                "uri": url,
                "certChain": {"certificates": chain},
                "validFor": valid,
            }])
        };
        json!({
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "certificateAuthorities": authority(&[self.fulcio.der()]),
            "ctlogs": log(&self.certificate_log),
            "tlogs": log(&self.rekor),
            "timestampAuthorities": authority(&[self.clock.0.der(), self.clock_root.der()]),
        })
    }

    /// A chain in PEM that binds `key` to `identity` for ten minutes.
    pub(super) fn certify(&self, key: &str, identity: &str, issuer: &str) -> [String; 2] {
        let key = SubjectPublicKeyInfo::from_pem(key).unwrap();
        let mut params = named("", KeyUsagePurpose::DigitalSignature);
        params.distinguished_name = DistinguishedName::new();
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::CodeSigning];
        let name = if identity.contains("://") { SanType::URI } else { SanType::Rfc822Name };
        params.subject_alt_names = vec![name(identity.try_into().unwrap())];
        let since_1970 = Duration::from_secs(self.now.as_second().unsigned_abs() - 1);
        params.not_before = rcgen::date_time_ymd(1970, 1, 1) + since_1970;
        params.not_after = params.not_before + Duration::from_secs(600);
        params
            .custom_extensions
            .push(CustomExtension::from_oid_content(OLDER_ISSUER, issuer.into()));
        let issuer = encode(UTF8, &[issuer.as_bytes()]);
        params.custom_extensions.push(CustomExtension::from_oid_content(ISSUER, issuer));
        let receipts = self.receipts(params.signed_by(&key, &self.fulcio).unwrap().der());
        params.custom_extensions.push(CustomExtension::from_oid_content(LOG_RECEIPTS, receipts));
        [params.signed_by(&key, &self.fulcio).unwrap().pem(), self.fulcio.pem()]
    }

    /// The extension of RFC 6962 in which a log promises to publish `certificate`.
    fn receipts(&self, certificate: &[u8]) -> Vec<u8> {
        let (log, time) = (&self.certificate_log, self.now.as_millisecond().to_be_bytes());
        let (issuer, content) = (id_of(self.fulcio.key()), sized(3, der::item(certificate, 0)));
        // Version and purpose, time, "precertificate", its issuer and content, no extensions.
        let signed = [&[0, 0][..], &time, &[0, 1], &issuer, &content, &[0, 0]].concat();
        let signature = sized(2, &log.sign(&signed).unwrap());
        // Version, log, time, no extensions, "SHA-256 and ECDSA", signature.
        let receipt = [&[0][..], &id_of(log), &time, &[0, 0], &[4, 3], &signature].concat();
        encode(OCTETS, &[&sized(2, &sized(2, &receipt))])
    }

    /// Rekor's record of `proposed`, as the second of two entries.
    pub(super) fn log(&self, mut proposed: Value) -> Value {
        if let Some(content) = proposed["spec"].get("proposedContent") {
            let text = content["envelope"].as_str().unwrap();
            let envelope: Value = text.parse().unwrap();
            let hash = |of: &[u8]| json!({"algorithm": "sha256", "value": hex::encode(sha256(of))});
            let (signature, verifier) =
                (&envelope["signatures"][0]["sig"], &content["verifiers"][0]);
            proposed["spec"] = json!({
                "envelopeHash": hash(text.as_bytes()),
                "payloadHash": hash(&from_base64(&envelope["payload"])),
                "signatures": [{"signature": signature, "verifier": verifier}],
            });
        }
        let (entry, id, time) = (proposed.to_string(), id_of(&self.rekor), self.now.as_second());
        let (body, log) = (base64(&entry), hex::encode(&id));
        let promise =
            format!(r#"{{"body":"{body}","integratedTime":{time},"logID":"{log}","logIndex":1}}"#);
        let (sibling, leaf) = (sha256("\0first"), sha256(format!("\0{entry}")));
        let root = sha256([&[1][..], &sibling, &leaf].concat());
        let note = format!("rekor - 1\n2\n{}\n", base64(&root));
        let signature = base64([&id[..4], &self.rekor.sign(note.as_bytes()).unwrap()].concat());
        let proof = json!({
            "checkpoint": format!("{note}\n— rekor {signature}\n"),
            "hashes": [hex::encode(sibling)],
            "logIndex": 1,
            "rootHash": hex::encode(root),
            "treeSize": 2,
        });
        let promise = base64(self.rekor.sign(promise.as_bytes()).unwrap());
        let verification = json!({"signedEntryTimestamp": promise, "inclusionProof": proof});
        json!({"body": body, "integratedTime": time, "logID": log, "logIndex": 1, "verification": verification})
    }

    /// The response of RFC 3161 to `request`.
    pub(super) fn timestamp(&self, request: &[u8]) -> Vec<u8> {
        let sequence = |parts: &[&[u8]]| encode(SEQUENCE, parts);
        let number = |value| encode(INTEGER, &[&[value]]);
        let time = encode(TIME, &[self.now.strftime("%Y%m%d%H%M%SZ").to_string().as_bytes()]);
        let imprint = der::item(request, 1);
        let info = sequence(&[&number(1), &oid(ANY_POLICY), imprint, &number(1), &time]);
        let attribute = |name, value: &[u8]| sequence(&[&oid(name), &encode(SET, &[value])]);
        let attributes = [
            attribute(CONTENT_TYPE, &oid(TIMESTAMP_INFO)),
            attribute(MESSAGE_DIGEST, &encode(OCTETS, &[&sha256(&info)])),
        ]
        .concat();
        let (certificate, key) = &self.clock;
        let (hash, content) = (sequence(&[&oid(SHA_256)]), der::item(certificate.der(), 0));
        let signer = sequence(&[
            &number(1),
            // The certificate's issuer and serial number.
            &sequence(&[der::item(content, 3), der::item(content, 1)]),
            &hash,
            &encode(FIRST, &[&attributes]),
            &sequence(&[&oid(ECDSA_WITH_SHA_256)]),
            &encode(OCTETS, &[&key.sign(&encode(SET, &[&attributes])).unwrap()]),
        ]);
        let signed = sequence(&[
            &number(3),
            &encode(SET, &[&hash]),
            &sequence(&[&oid(TIMESTAMP_INFO), &encode(FIRST, &[&encode(OCTETS, &[&info])])]),
            &encode(SET, &[&signer]),
        ]);
        let token = sequence(&[&oid(SIGNED_DATA), &encode(FIRST, &[&signed])]);
        sequence(&[&sequence(&[&number(0)]), &token])
    }
}
