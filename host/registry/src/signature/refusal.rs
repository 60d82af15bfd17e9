//! Says why no signature counts.

use crate::{Cause, Error, Keys};

/// Reasons quote what anyone who may push has written, and end up in a status.
const MAX_REASONS: usize = 3;
const MAX_REASON_CHARS: usize = 400;

/// `reasons` are what the trusted identities have against the signatures of `digest`.
pub(super) fn explain(
    digest: &str,
    has_keyless: bool,
    keys: &Keys,
    mut reasons: Vec<String>,
) -> Error {
    let trusted = match (keys.has_keys(), keys.identities()) {
        (_, []) => "key",
        (true, _) => "key or identity",
        (false, _) => "identity",
    };
    // Descending, so that a valid signer (`the identity`) precedes what is invalid (`a signature`).
    reasons.sort_by(|one, other| other.cmp(one));
    reasons.dedup();
    let mut parts = vec![format!("{digest} is signed, but by no trusted {trusted}")];
    parts.extend(reasons.iter().take(MAX_REASONS).map(|reason| one_line(reason)));
    if reasons.len() > MAX_REASONS {
        parts.push(format!("and {} more", reasons.len() - MAX_REASONS));
    }
    if keys.has_ed25519() {
        let advice =
            "cosign's Ed25519 signatures cannot be verified, so sign with an ECDSA or RSA key";
        parts.push(advice.into());
    }
    if keys.identities().is_empty() && has_keyless {
        parts.push("its keyless signature needs a trusted identity and issuer".into());
    }
    Cause::Unverified.because(parts.join("; "))
}

fn one_line(reason: &str) -> String {
    let mut printable = reason.chars().map(|it| if it.is_control() { ' ' } else { it });
    let line: String = printable.by_ref().take(MAX_REASON_CHARS).collect();
    if printable.next().is_some() { line + "…" } else { line }
}
