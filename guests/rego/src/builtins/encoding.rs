//! Base64, hashes, JSON, YAML and the queries of URLs.

use std::collections::BTreeMap;

use data_encoding::{BASE64, BASE64URL, Encoding, HEXLOWER};
use hmac::{EagerHash, Hmac, KeyInit, Mac};
use md5::Md5;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regorus::Value;
use serde_json::Value as Json;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::{Builtin, array, items, string};

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) const BUILTINS: &[Builtin] = &[
    ("base64.encode", 1, |a| Some(BASE64.encode(string(&a[0])?.as_bytes()).into())),
    ("base64.decode", 1, |a| from_base64(&BASE64, string(&a[0])?).map(lossy)),
    ("base64.is_valid", 1, |a| {
        Some(string(&a[0]).and_then(|it| from_base64(&BASE64, it)).is_some().into())
    }),
    ("base64url.decode", 1, |a| from_base64url(string(&a[0])?).map(lossy)),
    ("json.is_valid", 1, |a| {
        Some(string(&a[0]).is_some_and(|it| serde_json::from_str::<Json>(it).is_ok()).into())
    }),
    ("crypto.md5", 1, hash::<Md5>),
    ("crypto.sha1", 1, hash::<Sha1>),
    ("crypto.sha256", 1, hash::<Sha256>),
    ("crypto.hmac.md5", 2, sign::<Md5>),
    ("crypto.hmac.sha1", 2, sign::<Sha1>),
    ("crypto.hmac.sha256", 2, sign::<Sha256>),
    ("crypto.hmac.sha512", 2, sign::<Sha512>),
    ("crypto.hmac.equal", 2, |a| Some((string(&a[0])? == string(&a[1])?).into())),
    ("io.jwt.decode", 1, |a| {
        let parts = Vec::from_iter(string(&a[0])?.split('.'));
        let [header, payload, signature] = parts[..] else { return None };
        let bytes = from_base64url;
        let object = |part| serde_json::from_slice::<Json>(&bytes(part)?).ok().map(Value::from);
        Some(array([object(header)?, object(payload)?, HEXLOWER.encode(&bytes(signature)?).into()]))
    }),
    ("json.marshal", 1, |a| {
        // Go makes JSON safe to put in HTML.
        let escape = |letter: char| match letter {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => format!("\\u{:04x}", u32::from(letter)),
            other => other.into(),
        };
        Some(String::from_iter(to_json(&a[0])?.to_string().chars().map(escape)).into())
    }),
    ("yaml.marshal", 1, |a| Some(plimsoll_yaml::to_string(&to_json(&a[0])?).into())),
    ("yaml.unmarshal", 1, |a| from_yaml(&a[0])),
    ("yaml.is_valid", 1, |a| Some(from_yaml(&a[0]).is_some().into())),
    ("urlquery.encode", 1, |a| Some(encode(string(&a[0])?).into())),
    ("urlquery.decode", 1, |a| decode(string(&a[0])?).map(Value::from)),
    ("urlquery.encode_object", 1, |a| {
        let mut pairs = Vec::new();
        for (key, values) in a[0].as_object().ok()?.iter_sorted() {
            for value in items(values).unwrap_or_else(|| vec![values]) {
                pairs.push(format!("{}={}", encode(string(key)?), encode(string(value)?)));
            }
        }
        Some(pairs.join("&").into())
    }),
    ("urlquery.decode_object", 1, |a| {
        let mut fields = BTreeMap::<Value, Vec<_>>::new();
        let query = string(&a[0]).filter(|query| !query.contains(';'))?;
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            fields.entry(decode(key)?.into()).or_default().push(decode(value)?);
        }
        Some(BTreeMap::from_iter(fields.into_iter().map(|(key, all)| (key, array(all)))).into())
    }),
];

/// Go skips line breaks, and does not check the bits that padding leaves over.
fn from_base64(encoding: &Encoding, text: &str) -> Option<Vec<u8>> {
    let mut lenient = encoding.specification();
    (lenient.ignore, lenient.check_trailing_bits) = ("\r\n".into(), false);
    lenient.encoding().ok()?.decode(text.as_bytes()).ok()
}

fn from_base64url(text: &str) -> Option<Vec<u8>> {
    let missing = if text.ends_with('=') { 0 } else { text.len().next_multiple_of(4) - text.len() };
    from_base64(&BASE64URL, &[text, &"=".repeat(missing)].concat())
}

fn lossy(bytes: Vec<u8>) -> Value {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

fn hash<H: Digest>(arguments: &[Value]) -> Option<Value> {
    Some(HEXLOWER.encode(&H::digest(string(&arguments[0])?)).into())
}

fn sign<H: EagerHash>(arguments: &[Value]) -> Option<Value> {
    let mac = Hmac::<H>::new_from_slice(string(&arguments[1])?.as_bytes()).ok()?;
    Some(HEXLOWER.encode(&mac.chain_update(string(&arguments[0])?).finalize().into_bytes()).into())
}

fn to_json(value: &Value) -> Option<Json> {
    serde_json::to_value(value).ok()
}

fn from_yaml(text: &Value) -> Option<Value> {
    let document = plimsoll_yaml::helm::read(string(text)?).ok()?;
    Some(document.map_or(Value::Null, |it| it.value.into()))
}

fn encode(text: &str) -> String {
    utf8_percent_encode(text, IN_QUERY).to_string().replace("%20", "+")
}

fn decode(text: &str) -> Option<String> {
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    let decoded = || percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned();
    text.split('%').skip(1).all(is_escape).then(decoded)
}
