//! Signs the PKCS#10 request that a case describes, with a key that is thrown away.
//!
//! The DER is written here, since `rcgen` cannot repeat a subject's attribute.

use std::net::IpAddr;

use base64::{Engine, prelude::BASE64_STANDARD};
use plimsoll_yaml::Field;
use rcgen::{KeyPair, PublicKeyData, SigningKey};

use super::fields::{CaseField, Read};

pub(super) const FIELDS: [&str; 8] = [
    "subject",
    "dnsNames",
    "ipAddresses",
    "emailAddresses",
    "uris",
    "extensions",
    "key",
    "signatureValid",
];

/// The subject's attributes: the name that rules use, and the last number of the OID 2.5.4.N.
const SUBJECT: [(&str, u32); 9] = [
    ("countries", 6),
    ("provinces", 8),
    ("localities", 7),
    ("streetAddresses", 9),
    ("postalCodes", 17),
    ("organizations", 10),
    ("organizationalUnits", 11),
    ("commonName", 3),
    ("serialNumber", 5),
];
const SEQUENCE: u8 = 0x30;
const SET: u8 = 0x31;

/// The request, as PEM.
pub(super) fn sign(request: &Field<'_>) -> Read<String> {
    let (algorithm, scheme): (_, &[u32]) = match request.optional_string("key")?.as_deref() {
        None | Some("P-256") => (&rcgen::PKCS_ECDSA_P256_SHA256, &[1, 2, 840, 10045, 4, 3, 2]),
        Some("P-384") => (&rcgen::PKCS_ECDSA_P384_SHA384, &[1, 2, 840, 10045, 4, 3, 3]),
        Some("Ed25519") => (&rcgen::PKCS_ED25519, &[1, 3, 101, 112]),
        Some(_) => {
            let problem = request.required("key")?.error("must be `P-256`, `P-384` or `Ed25519`");
            return Err(problem.with_help("for another key, put a request of your own in `pem`"));
        }
    };
    let cannot = |error: rcgen::Error| request.error(&format!("cannot be signed: {error}"));
    let key = KeyPair::generate_for(algorithm).map_err(cannot)?;
    let version = element(0x02, [[0]]);
    let info = element(
        SEQUENCE,
        [version, subject(request)?, key.subject_public_key_info(), attributes(request)?],
    );
    let valid = request.optional("signatureValid").map_or(Ok(true), |valid| valid.boolean())?;
    let signature = key.sign(if valid { &info } else { b"something else" }).map_err(cannot)?;
    let der = element(
        SEQUENCE,
        [info, element(SEQUENCE, [oid(scheme)]), element(0x03, [vec![0], signature])],
    );
    let body = BASE64_STANDARD.encode(der);
    Ok(format!("-----BEGIN CERTIFICATE REQUEST-----\n{body}\n-----END CERTIFICATE REQUEST-----\n"))
}

fn subject(request: &Field<'_>) -> Read<Vec<u8>> {
    let mut attributes = Vec::new();
    if let Some(subject) = request.optional("subject") {
        subject.only(&[&SUBJECT.map(|(name, _)| name)[..], &["attributes"]].concat())?;
        for (name, arc) in SUBJECT {
            attributes.extend(
                entries(&subject, name)?.into_iter().map(|value| (oid(&[2, 5, 4, arc]), value)),
            );
        }
        for other in entries(&subject, "attributes")? {
            other.only(&["oid", "value"])?;
            attributes.push((dotted(&other.required("oid")?)?, other.required("value")?));
        }
    }
    let name = |(oid, value): (Vec<u8>, Field<'_>)| {
        Ok(element(SET, [element(SEQUENCE, [oid, element(0x0c, [value.string()?])])]))
    };
    Ok(element(SEQUENCE, attributes.into_iter().map(name).collect::<Read<Vec<_>>>()?))
}

fn attributes(request: &Field<'_>) -> Read<Vec<u8>> {
    let mut names = Vec::new();
    for (field, tag) in [("dnsNames", 0x82), ("emailAddresses", 0x81), ("uris", 0x86)] {
        for name in entries(request, field)? {
            names.push(element(tag, [name.string()?]));
        }
    }
    for address in entries(request, "ipAddresses")? {
        names.push(
            match address.string()?.parse().map_err(|_| address.error("must be an IP address"))? {
                IpAddr::V4(address) => element(0x87, [address.octets()]),
                IpAddr::V6(address) => element(0x87, [address.octets()]),
            },
        );
    }
    let mut extensions = Vec::new();
    if !names.is_empty() {
        let value = element(0x04, [element(SEQUENCE, names)]);
        extensions.push(element(SEQUENCE, [oid(&[2, 5, 29, 17]), value]));
    }
    for extension in entries(request, "extensions")? {
        extension.only(&["oid", "critical", "value"])?;
        let critical =
            extension.optional("critical").map_or(Ok(false), |critical| critical.boolean())?;
        let decode = |value: Field<'_>| {
            BASE64_STANDARD.decode(value.string()?).map_err(|_| value.error("must be base64"))
        };
        extensions.push(element(
            SEQUENCE,
            [
                dotted(&extension.required("oid")?)?,
                if critical { element(0x01, [[0xff]]) } else { Vec::new() },
                element(0x04, extension.optional("value").map(decode).transpose()?),
            ],
        ));
    }
    let attribute = (!extensions.is_empty()).then(|| {
        let values = element(SET, [element(SEQUENCE, extensions)]);
        element(SEQUENCE, [oid(&[1, 2, 840, 113549, 1, 9, 14]), values])
    });
    Ok(element(0xa0, attribute))
}

/// A list's entries, or a lone value.
fn entries<'a>(owner: &Field<'a>, key: &str) -> Read<Vec<Field<'a>>> {
    match owner.optional(key) {
        Some(list) if list.value.is_array() => list.items(),
        one => Ok(one.into_iter().collect()),
    }
}

fn dotted(field: &Field<'_>) -> Read<Vec<u8>> {
    let arcs: Option<Vec<u32>> = field.string()?.split('.').map(|arc| arc.parse().ok()).collect();
    match arcs.as_deref() {
        Some(arcs @ ([0 | 1, 0..40, ..] | [2, 0..1_000_000, ..])) => Ok(oid(arcs)),
        _ => Err(field.error("must be an object identifier, such as `2.5.29.19`")),
    }
}

fn oid(arcs: &[u32]) -> Vec<u8> {
    let root = arcs.iter().take(2).fold(0, |root, arc| root * 40 + arc);
    let base128 = |arc: u32| {
        let high = (1..5).rev().map(move |place| arc >> (7 * place)).filter(|rest| *rest > 0);
        high.map(|rest| rest as u8 | 0x80).chain([arc as u8 & 0x7f]).collect::<Vec<_>>()
    };
    element(0x06, [root].into_iter().chain(arcs.iter().copied().skip(2)).map(base128))
}

fn element(tag: u8, parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let content: Vec<u8> = parts.into_iter().flat_map(|part| part.as_ref().to_vec()).collect();
    let length: Vec<u8> =
        content.len().to_be_bytes().into_iter().skip_while(|byte| *byte == 0).collect();
    match content.len() {
        short @ ..0x80 => [vec![tag, short as u8], content].concat(),
        _ => [vec![tag, 0x80 | length.len() as u8], length, content].concat(),
    }
}
