//! The authorities and logs of a Sigstore instance.

use std::{fmt, sync::Arc};

use serde_json::Value;
use sigstore_verify::{
    VerificationPolicy, Verifier,
    trust_root::{self, SIGSTORE_PRODUCTION_TRUSTED_ROOT},
    types::Bundle,
};

use super::crypto;

const MEDIA_TYPE: &str = "application/vnd.dev.sigstore.trustedroot";

/// The certificate authorities, logs and timestamp authorities that vouch for keyless signatures.
#[derive(Clone)]
pub struct TrustedRoot(Arc<Verifier>);

impl fmt::Debug for TrustedRoot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TrustedRoot").finish_non_exhaustive()
    }
}

/// Who a verified certificate was issued to, and on whose word.
pub(super) struct Signer {
    pub(super) identity: String,
    pub(super) issuer: String,
}

impl TrustedRoot {
    /// That of Sigstore's public instance, as it was when this release was built.
    pub fn public() -> Result<Self, String> {
        Self::parse(SIGSTORE_PRODUCTION_TRUSTED_ROOT)
    }

    /// Reads a `trusted_root.json`.
    pub fn parse(json: &str) -> Result<Self, String> {
        crypto::install();
        // Another file may hold secrets, which the errors of a typed parser would quote.
        let document: Value =
            serde_json::from_str(json).map_err(|error| format!("it is not JSON: {error}"))?;
        if !document["mediaType"].as_str().is_some_and(|it| it.starts_with(MEDIA_TYPE)) {
            return Err(format!(
                "its `mediaType` does not start with `{MEDIA_TYPE}`; give a `trusted_root.json`, as `cosign trusted-root create` writes it"
            ));
        }
        let root: trust_root::TrustedRoot =
            serde_json::from_str(json).map_err(|error| format!("it is damaged: {error}"))?;
        for (count, field) in [
            (root.certificate_authorities.len(), "certificateAuthorities"),
            (root.ctlogs.len(), "ctlogs"),
            (root.tlogs.len(), "tlogs"),
        ] {
            if count == 0 {
                return Err(format!("it has no `{field}`, without which no signature is valid"));
            }
        }
        let verifier = Verifier::new(&root).map_err(|error| format!("it is damaged: {error}"))?;
        Ok(Self(Arc::new(verifier)))
    }

    /// Who signed `artifact`, if this root vouches for `bundle`.
    pub(super) fn signer(&self, bundle: &str, artifact: &[u8]) -> Result<Signer, String> {
        let bundle: Bundle = serde_json::from_str(bundle)
            .map_err(|error| format!("its bundle cannot be read: {error}"))?;
        let verify = || self.0.verify(artifact, &bundle, &VerificationPolicy::any_identity());
        let verified = crypto::with_message(artifact, verify).map_err(|error| error.to_string())?;
        let identity =
            verified.identity().ok_or("its certificate names no email address or URI")?;
        let issuer = verified.issuer().ok_or("its certificate names no issuer")?;
        Ok(Signer { identity: identity.as_str().into(), issuer: issuer.into() })
    }
}
