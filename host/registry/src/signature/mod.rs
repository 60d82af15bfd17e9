//! Cosign signatures: Sigstore bundles, and the legacy format under a `.sig` tag.

mod refusal;

use base64::{Engine, prelude::BASE64_STANDARD};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Cause, Identities, Keys,
    error::{Result, none_if_damaged},
    keyless::Evidence,
    manifest::{Manifest, digest_of},
    repository::{Repository, cosign_tag},
};

const BUNDLE: &str = "application/vnd.dev.sigstore.bundle";
const STATEMENT: &str = "application/vnd.in-toto+json";
/// Attestations come in the same bundles, under other predicates.
const PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
const SIMPLE: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const SIGNATURE: &str = "dev.cosignproject.cosign/signature";
/// A signature takes a few KiB, with its transparency log entry.
const MAX_BYTES: usize = 1 << 20;
const MAX_REFERRERS: usize = 100;

/// A signed statement about a manifest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Signature {
    /// Whether `payload` is an in-toto statement in a DSSE envelope, or simple signing.
    is_statement: bool,
    payload: String,
    /// In base64.
    signature: String,
    /// What a keyless signature is verified with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    evidence: Option<Evidence>,
}

impl Signature {
    fn is_about(&self, digest: &str) -> bool {
        let claim: Value = serde_json::from_str(&self.payload).unwrap_or_default();
        if !self.is_statement {
            return claim["critical"]["type"] == "cosign container image signature"
                && claim["critical"]["image"]["docker-manifest-digest"] == digest;
        }
        let has_digest = |subject: &Value| {
            subject["digest"]["sha256"].as_str() == digest.strip_prefix("sha256:")
        };
        claim["predicateType"] == PREDICATE
            && claim["subject"].as_array().is_some_and(|all| all.iter().any(has_digest))
    }

    /// The trusted key or identity that made this signature of `manifest`. Otherwise, what each
    /// set of trusted identities has against it.
    pub(crate) fn signer(&self, keys: &Keys, manifest: &[u8]) -> Result<String, Vec<String>> {
        if !self.is_about(&digest_of(manifest)) {
            return Err(vec!["a signature is for something else".into()]);
        }
        if let Some(key) = self.key(keys) {
            return Ok(key.into());
        }
        let mut reasons = Vec::new();
        for identities in keys.identities() {
            match self.identity(identities, manifest) {
                Ok(identity) => return Ok(identity),
                Err(reason) => reasons.push(reason),
            }
        }
        Err(reasons)
    }

    fn key<'k>(&self, keys: &'k Keys) -> Option<&'k str> {
        let Self { payload, .. } = self;
        let message = match self.is_statement {
            true => format!("DSSEv1 {} {STATEMENT} {} {payload}", STATEMENT.len(), payload.len()),
            false => payload.clone(),
        };
        keys.signer(message.as_bytes(), &BASE64_STANDARD.decode(&self.signature).ok()?)
    }

    fn identity(&self, identities: &Identities, manifest: &[u8]) -> Result<String, String> {
        let evidence = self.evidence.as_ref().ok_or("a signature was made with a key")?;
        evidence.check_entries()?;
        let Self { payload, signature, .. } = self;
        if self.is_statement {
            let envelope = json!({
                "payloadType": STATEMENT,
                "payload": BASE64_STANDARD.encode(payload),
                "signatures": [{"sig": signature}],
            });
            return identities.signer(&evidence.bundle("dsseEnvelope", envelope), manifest);
        }
        let digest = BASE64_STANDARD.encode(digest(&SHA256, payload.as_bytes()));
        let signed = json!({
            "messageDigest": {"algorithm": "SHA2_256", "digest": digest},
            "signature": signature,
        });
        identities.signer(&evidence.bundle("messageSignature", signed), payload.as_bytes())
    }
}

/// The signatures that `repository` has for `digest`, whoever made them.
///
/// Anyone who may push can add a damaged signature, which must not hide the others.
pub(crate) fn find(repository: &dyn Repository, digest: &str) -> Result<Vec<Signature>> {
    let mut manifests = Vec::from_iter(repository.manifest(&cosign_tag(digest, "sig"))?);
    // An index's `artifactType` cannot be relied on, so each is opened.
    for entry in repository.referrers(digest)?.iter().take(MAX_REFERRERS) {
        manifests.extend(none_if_damaged(repository.manifest_for(entry))?.flatten());
    }
    let manifests: Vec<_> =
        manifests.iter().filter_map(|bytes| Manifest::parse(bytes).ok()).collect();
    let layers = manifests.iter().flat_map(Manifest::layers);
    let layers =
        layers.filter(|layer| layer.media_type == SIMPLE || layer.media_type.starts_with(BUNDLE));
    let mut signatures = Vec::new();
    for layer in layers.take(2 * MAX_REFERRERS) {
        let Some(bytes) = none_if_damaged(repository.blob(layer, MAX_BYTES))? else { continue };
        let Some(signature) = layer.annotations.get(SIGNATURE).cloned() else {
            signatures.extend(in_bundle(&bytes).into_iter().flatten());
            continue;
        };
        let Ok(payload) = String::from_utf8(bytes) else { continue };
        let evidence = Evidence::in_annotations(&layer.annotations);
        signatures.push(Signature { is_statement: false, payload, signature, evidence });
    }
    signatures.retain(|signature| signature.is_about(digest));
    Ok(signatures)
}

fn in_bundle(bytes: &[u8]) -> Option<Vec<Signature>> {
    let bundle: Value = serde_json::from_slice(bytes).ok()?;
    let envelope = &bundle["dsseEnvelope"];
    let payload =
        String::from_utf8(BASE64_STANDARD.decode(envelope["payload"].as_str()?).ok()?).ok()?;
    let entries = envelope["signatures"].as_array()?.iter().take(10);
    let signed = |signature| Signature {
        is_statement: true,
        payload: payload.clone(),
        signature,
        evidence: Evidence::in_bundle(&bundle),
    };
    Some(entries.filter_map(|it| it["sig"].as_str().map(String::from)).map(signed).collect())
}

/// The trusted key or identity that made one of `signatures` of `manifest`; `None` if none is
/// trusted.
pub(crate) fn verify(
    signatures: &[Signature],
    keys: &Keys,
    manifest: &[u8],
) -> Result<Option<String>> {
    if keys.is_empty() {
        return Ok(None);
    }
    let digest = digest_of(manifest);
    if signatures.is_empty() {
        return Err(Cause::Unverified.because(format!("{digest} has no cosign signature")));
    }
    let mut reasons = Vec::new();
    for signature in signatures {
        match signature.signer(keys, manifest) {
            Ok(signer) => return Ok(Some(signer)),
            Err(more) => reasons.extend(more),
        }
    }
    let has_keyless = signatures.iter().any(|it| it.evidence.is_some());
    Err(refusal::explain(&digest, has_keyless, keys, reasons))
}
