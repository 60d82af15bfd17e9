//! The certificate, log entries and timestamps that come with a keyless signature.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const CERTIFICATE: &str = "dev.sigstore.cosign/certificate";
const LOG_ENTRY: &str = "dev.sigstore.cosign/bundle";
/// The one version in which a log's promise suffices, which is all that a `.sig` tag has.
const FIRST_BUNDLE: &str = "application/vnd.dev.sigstore.bundle+json;version=0.1";

/// A Sigstore bundle without what it signs. That is stored once, beside this, so that the statement
/// that is read cannot differ from the one that is verified.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Evidence {
    media_type: String,
    verification_material: Value,
}

impl Evidence {
    /// That of `bundle`, if it has a certificate.
    pub(crate) fn in_bundle(bundle: &Value) -> Option<Self> {
        let material = &bundle["verificationMaterial"];
        material.get("certificate").or(material.get("x509CertificateChain"))?;
        let media_type = bundle["mediaType"].as_str().unwrap_or_default().into();
        Some(Self { media_type, verification_material: material.clone() })
    }

    /// That of a layer under a `.sig` tag, if it has a certificate.
    pub(crate) fn in_annotations(annotations: &BTreeMap<String, String>) -> Option<Self> {
        let der = CertificateDer::from_pem_slice(annotations.get(CERTIFICATE)?.as_bytes()).ok()?;
        let entry = annotations.get(LOG_ENTRY).and_then(|entry| log_entry(entry));
        let verification_material = json!({
            "x509CertificateChain": {"certificates": [{"rawBytes": BASE64_STANDARD.encode(der)}]},
            "tlogEntries": Vec::from_iter(entry),
        });
        Some(Self { media_type: FIRST_BUNDLE.into(), verification_material })
    }

    /// Why the log entries are of no use, if Sigstore's own error would not say.
    pub(crate) fn check_entries(&self) -> Result<(), String> {
        let entries = self.verification_material["tlogEntries"].as_array();
        let entries = entries.map(Vec::as_slice).unwrap_or_default();
        let withdrawn = json!({"kind": "dsse", "version": "0.0.2"});
        let problem = match entries {
            [] => "a keyless signature is in no transparency log",
            _ if entries.iter().any(|entry| entry["kindVersion"] == withdrawn) => {
                "a signature has a Rekor v2 entry of the kind `dsse`, which cannot be verified, so sign again with cosign 3.1 or later"
            }
            _ => return Ok(()),
        };
        Err(problem.into())
    }

    /// The whole bundle, with `content` as its `field`.
    pub(crate) fn bundle(&self, field: &str, content: Value) -> String {
        let mut bundle = json!(self);
        bundle[field] = content;
        bundle.to_string()
    }
}

/// Cosign's older form of a log entry, in a bundle's form.
fn log_entry(annotation: &str) -> Option<Value> {
    let entry: Value = serde_json::from_str(annotation).ok()?;
    let payload = &entry["Payload"];
    Some(json!({
        "logIndex": payload["logIndex"].as_u64()?.to_string(),
        "logId": {"keyId": BASE64_STANDARD.encode(hex::decode(payload["logID"].as_str()?).ok()?)},
        "kindVersion": {"kind": "hashedrekord", "version": "0.0.1"},
        "integratedTime": payload["integratedTime"].as_i64()?.to_string(),
        "inclusionPromise": {"signedEntryTimestamp": entry["SignedEntryTimestamp"]},
        "canonicalizedBody": payload["body"],
    }))
}
