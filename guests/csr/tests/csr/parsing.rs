//! Parsing requests and verifying their signatures.

use base64::{Engine, prelude::BASE64_STANDARD};
use plimsoll_sdk::Facts;

use crate::{decide, pem, request, show, showing};

const KEY: &str =
    "[request.key.algorithm, string(request.key.bits), request.signatureAlgorithm].join(' ')";
const VALID: [(&str, &str); 11] = [
    ("rsa1024-sha1", "RSA 1024 SHA1-RSA"),
    ("rsa2048", "RSA 2048 SHA256-RSA"),
    ("rsa4096-sha512", "RSA 4096 SHA512-RSA"),
    ("pss-sha256", "RSA 2048 SHA256-RSAPSS"),
    ("pss-sha384", "RSA 2048 SHA384-RSAPSS"),
    ("p256", "ECDSA 256 ECDSA-SHA256"),
    ("p256-sha512", "ECDSA 256 ECDSA-SHA512"),
    ("p384", "ECDSA 384 ECDSA-SHA384"),
    ("p384-sha1", "ECDSA 384 ECDSA-SHA1"),
    ("p521-sha256", "ECDSA 521 ECDSA-SHA256"),
    ("ed25519", "Ed25519 256 Ed25519"),
];

fn der(name: &str) -> Vec<u8> {
    let body: String = pem(name).lines().filter(|line| !line.starts_with('-')).collect();
    BASE64_STANDARD.decode(body).unwrap()
}

fn wrap(der: &[u8]) -> String {
    let body = BASE64_STANDARD.encode(der);
    format!("-----BEGIN CERTIFICATE REQUEST-----\n{body}\n-----END CERTIFICATE REQUEST-----\n")
}

#[test]
fn verifies_each_kind_of_signature_and_detects_a_changed_subject() {
    for (name, key) in VALID {
        assert_eq!(show(KEY, &pem(name)), key);
        assert_eq!(show("request.signatureValid", &pem(name)), "true", "{name}");
        let mut forged = der(name);
        let at = forged.windows(3).position(|bytes| bytes == b":n1").unwrap();
        forged[at + 2] = b'2';
        let seen =
            show("request.subject.commonName + string(request.signatureValid)", &wrap(&forged));
        assert_eq!(seen, "system:node:n2false", "{name}");
    }
}

#[test]
fn parses_but_does_not_verify_weak_and_unusual_signatures() {
    for name in ["rsa512", "rsa1024-md5", "pss-long-salt", "ed448", "p224"] {
        assert_eq!(show("request.parsed && !request.signatureValid", &pem(name)), "true", "{name}");
    }
}

#[test]
fn shows_the_subject_and_names_as_the_signer_reads_them() {
    for check in [
        "request.subject.commonName == 'last' && request.subject.serialNumber == '7'",
        "request.subject.organizations == ['a', 'b'] && request.subject.organizationalUnits == ['ops']",
        "request.subject.countries == ['CH'] && request.subject.provinces == ['ZH']",
        "request.subject.localities == ['Zürich'] && request.subject.postalCodes == ['8000']",
        "request.subject.streetAddresses == ['Way 1'] && size(request.subject.attributes) == 12",
        "request.subject.attributes[11] == {'oid': '1.2.840.113549.1.9.1', 'value': 'a@example.com'}",
        "request.dnsNames == ['n1', 'N1.example.com'] && request.otherNameCount == 1",
        "request.ipAddresses == ['10.0.0.5', 'fd00::5', '10.0.0.6']",
        "request.emailAddresses == ['n1@example.com'] && request.uris == ['spiffe://example.com/n1']",
        "request.extensions[1] == {'oid': '2.5.29.19', 'critical': true, 'value': base64.decode('MAMBAf8=')}",
        "request.name == 'csr-1' && request.expirationSeconds == 0 && request.usages == []",
        "requester == {'username': 'ann', 'uid': '', 'groups': ['ops'], 'extra': {}}",
        "now == timestamp('2030-01-01T00:00:00Z') && object.metadata.name == 'csr-1'",
    ] {
        assert_eq!(show(check, &pem("everything")), "true", "{check}");
    }
}

#[test]
fn reports_why_a_request_cannot_be_parsed() {
    let good = pem("p256");
    let key = "the public key is malformed, or on an unsupported curve";
    let extensions = "the requested extensions are malformed or repeated";
    let other_block = "the first PEM block is not a `CERTIFICATE REQUEST`";
    for (text, why) in [
        (pem("secp256k1"), key),
        (pem("p256-compressed"), key),
        (pem("repeated-extension"), extensions),
        (pem("short-address"), extensions),
        (wrap(&[der("p256"), vec![0]].concat()), "the PEM block is not PKCS#10"),
        ("hello".into(), "there is no PEM block"),
        (good.replace("-----END", "END"), "the PEM block has no end"),
        (good.replacen('\n', "\n!", 1), "the PEM block is not base64"),
        (good.replace("CERTIFICATE", "NEW CERTIFICATE"), other_block),
        (format!("{}{good}", good.replace(" REQUEST", "")), other_block),
        // Some releases of Go would take the block that starts within the line.
        (format!("\n-----END {}{good}", pem("everything")), other_block),
        (format!("{good}{}", " ".repeat(1 << 20)), "the request is larger than 1 MiB"),
    ] {
        assert_eq!(show("request.parseError", &text), why);
    }
}

#[test]
fn reads_the_first_block_however_it_was_saved() {
    let good = pem("p256");
    for text in [
        good.replace('\n', "\r\n"),
        good.replace('\n', " \t\n"),
        good.trim_end().into(),
        good.replacen('\n', "\nComment: a header\n\n", 1),
        format!("Certificate Request:\n  as text\n{good}{}", pem("everything")),
    ] {
        assert_eq!(
            show("request.signatureValid && request.dnsNames == []", &text),
            "true",
            "{text}"
        );
    }
}

#[test]
fn any_damaged_byte_is_detected_without_a_panic() {
    let (rules, whole) = (showing("", "request.signatureValid"), der("ed25519"));
    let flipped = (0..whole.len()).map(|at| {
        let mut damaged = whole.clone();
        damaged[at] ^= 1 << (at % 8);
        damaged
    });
    for damaged in flipped.chain((0..whole.len()).map(|end| whole[..end].to_vec())) {
        let verdict = decide(&rules, &request(&wrap(&damaged)), &Facts::default());
        assert_eq!(verdict.unwrap().message, "false", "{damaged:x?}");
    }
}
