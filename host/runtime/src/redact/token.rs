//! Keeps the secret half of a bootstrap token out of every fact.
//!
//! A guest that never sees the secret cannot put it in a verdict, an event or a log.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use plimsoll_contract::facts::{Query, group};
use serde_json::Value;

use super::MASK;
use crate::LookupError;

const KEY: &str = "token-secret";
/// A real secret has 16 characters. A much shorter one would match unrelated text.
const MIN_SEARCHED_BYTES: usize = 8;

/// `value`, the reply to `query`, as a guest may see it.
pub(crate) fn mask_bootstrap_tokens(
    query: &Query,
    value: Option<Arc<str>>,
) -> Result<Option<Arc<str>>, LookupError> {
    let (Query::Object { api_version, kind, .. } | Query::List { api_version, kind, .. }) = query
    else {
        return Ok(value);
    };
    let is_secret = group(api_version).is_empty() && kind.eq_ignore_ascii_case("Secret");
    let Some(json) = value.as_deref().filter(|_| is_secret) else { return Ok(value) };
    let mut found: Value = serde_json::from_str(json)
        .map_err(|_| LookupError("the reply is not readable JSON".into()))?;
    match &mut found {
        Value::Array(secrets) => secrets.iter_mut().for_each(secret),
        one => secret(one),
    }
    Ok(Some(found.to_string().into()))
}

fn secret(secret: &mut Value) {
    // Either the type or the name is enough: a token with a typo in the other is still secret.
    let name = secret["metadata"]["name"].as_str().unwrap_or_default();
    if secret["type"] != "bootstrap.kubernetes.io/token" && !name.starts_with("bootstrap-token-") {
        return;
    }
    let halves = [plain(&secret["data"][KEY], true), plain(&secret["stringData"][KEY], false)];
    let searched =
        halves.iter().map(|half| half.trim()).filter(|half| half.len() >= MIN_SEARCHED_BYTES);
    let copies: Vec<_> =
        searched.flat_map(|half| [half.into(), BASE64_STANDARD.encode(half)]).collect();

    for (pointer, encoded) in [
        ("/data", true),
        ("/stringData", false),
        ("/metadata/annotations", false),
        ("/metadata/labels", false),
    ] {
        let entries = secret.pointer_mut(pointer).and_then(Value::as_object_mut);
        for (key, value) in entries.into_iter().flatten() {
            let text = plain(value, encoded);
            // A value that contains the key is a saved manifest, such as the one from `kubectl
            // apply`, and may hold an earlier secret.
            if key == KEY || text.contains(KEY) || copies.iter().any(|copy| text.contains(copy)) {
                let mask = if text.trim().is_empty() { "" } else { MASK };
                *value = if encoded { BASE64_STANDARD.encode(mask).into() } else { mask.into() };
            }
        }
    }
}

fn plain(value: &Value, encoded: bool) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => match BASE64_STANDARD.decode(text) {
            Ok(bytes) if encoded => String::from_utf8_lossy(&bytes).into(),
            _ => text.clone(),
        },
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const HALF: &str = "0123456789abcdef";

    fn seen(kind: &str, value: &Value) -> Value {
        let (api_version, label_selector) = ("v1".into(), Default::default());
        let query = Query::List { api_version, kind: kind.into(), namespace: None, label_selector };
        let masked = mask_bootstrap_tokens(&query, Some(value.to_string().into()));
        serde_json::from_str(&masked.unwrap().unwrap()).unwrap()
    }

    fn encode(text: &str) -> String {
        BASE64_STANDARD.encode(text)
    }

    #[test]
    fn hides_every_copy_of_the_secret_and_nothing_else() {
        let token = |half: &str, whole: &str, applied: &str| {
            json!([{
                "type": "bootstrap.kubernetes.io/token",
                "metadata": {"name": "any", "annotations": {
                    "kubectl.kubernetes.io/last-applied-configuration": applied,
                    "note": whole,
                    "owner": "platform",
                }},
                "data": {"token-id": encode("abcdef"), KEY: encode(half), "description": encode(whole)},
                "stringData": {KEY: half},
            }])
        };
        let stored = token(HALF, &format!("abcdef.{HALF}"), r#"{"data":{"token-secret":"b2xk"}}"#);
        assert_eq!(seen("Secret", &stored), token(MASK, MASK, MASK));
    }

    #[test]
    fn a_blank_secret_stays_blank_and_a_malformed_one_is_hidden() {
        let token =
            |half: Value| json!({"metadata": {"name": "bootstrap-token-a"}, "data": {KEY: half}});
        assert_eq!(seen("Secret", &token(encode(" \n").into())), token("".into()));
        for malformed in [json!("not base64!"), json!(1234567890123456_u64)] {
            assert_eq!(seen("Secret", &token(malformed)), token(encode(MASK).into()));
        }
    }

    #[test]
    fn leaves_other_objects_alone() {
        let opaque =
            json!({"type": "Opaque", "metadata": {"name": "a"}, "data": {KEY: encode(HALF)}});
        assert_eq!(seen("Secret", &opaque), opaque);
        let map = json!({"metadata": {"name": "bootstrap-token-a"}, "data": {KEY: HALF}});
        assert_eq!(seen("ConfigMap", &map), map);
    }
}
