//! Base64, hashes, JSON, YAML and the queries of URLs.

use std::collections::BTreeMap;

use data_encoding::{BASE64, BASE64URL, BASE64URL_NOPAD, Encoding, HEXLOWER, HEXLOWER_PERMISSIVE};
use hmac::{EagerHash, Hmac, KeyInit, Mac};
use md5::Md5;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::{Builtin, Context, Outcome};
use crate::Value;

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) const BUILTINS: &[Builtin] = &[
    ("base64.encode", 1, |c, a| Some(c.string(BASE64.encode(a[0].text()?.as_bytes())))),
    ("base64.decode", 1, |c, a| Some(c.lossy(from_base64(&BASE64, a[0].text()?)?))),
    ("base64.is_valid", 1, |_, a| {
        Some(a[0].text().and_then(|it| from_base64(&BASE64, it)).is_some().into())
    }),
    ("base64url.encode", 1, |c, a| Some(c.string(BASE64URL.encode(a[0].text()?.as_bytes())))),
    ("base64url.encode_no_pad", 1, |c, a| {
        Some(c.string(BASE64URL_NOPAD.encode(a[0].text()?.as_bytes())))
    }),
    ("base64url.decode", 1, |c, a| Some(c.lossy(from_base64url(a[0].text()?)?))),
    ("hex.encode", 1, |c, a| Some(c.string(HEXLOWER.encode(a[0].text()?.as_bytes())))),
    ("hex.decode", 1, |c, a| {
        Some(c.lossy(HEXLOWER_PERMISSIVE.decode(a[0].text()?.as_bytes()).ok()?))
    }),
    ("crypto.md5", 1, hash::<Md5>),
    ("crypto.sha1", 1, hash::<Sha1>),
    ("crypto.sha256", 1, hash::<Sha256>),
    ("crypto.hmac.md5", 2, sign::<Md5>),
    ("crypto.hmac.sha1", 2, sign::<Sha1>),
    ("crypto.hmac.sha256", 2, sign::<Sha256>),
    ("crypto.hmac.sha512", 2, sign::<Sha512>),
    ("crypto.hmac.equal", 2, |_, a| Some((a[0].text()? == a[1].text()?).into())),
    ("io.jwt.decode", 1, decode_token),
    ("json.marshal", 1, |c, a| Some(c.string(marshal(&a[0], false)))),
    ("json.marshal_with_options", 2, marshal_with_options),
    ("json.unmarshal", 1, |c, a| from_json(c, a[0].text()?.as_bytes())),
    ("json.is_valid", 1, |c, a| {
        Some(a[0].text().and_then(|it| from_json(c, it.as_bytes())).is_some().into())
    }),
    ("yaml.marshal", 1, |c, a| Some(c.string(plimsoll_yaml::to_string(&a[0].to_json())))),
    ("yaml.unmarshal", 1, from_yaml),
    ("yaml.is_valid", 1, |c, a| Some(from_yaml(c, a).is_some().into())),
    ("urlquery.encode", 1, |c, a| Some(c.string(encode(a[0].text()?)))),
    ("urlquery.decode", 1, |c, a| Some(c.string(decode(a[0].text()?)?))),
    ("urlquery.encode_object", 1, |c, a| {
        let mut pairs = Vec::new();
        for (key, values) in a[0].entries()? {
            for value in values.items().unwrap_or(std::slice::from_ref(values)) {
                pairs.push(format!("{}={}", encode(key.text()?), encode(value.text()?)));
            }
        }
        Some(c.string(pairs.join("&")))
    }),
    ("urlquery.decode_object", 1, |c, a| {
        let mut fields = BTreeMap::<_, Vec<_>>::new();
        let query = a[0].text().filter(|query| !query.contains(';'))?;
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            fields.entry(decode(key)?).or_default().push(c.string(decode(value)?));
        }
        Some(c.object(fields.into_iter().map(|(key, all)| (c.string(key), c.array(all)))))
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

fn hash<'a, H: Digest>(c: &Context<'a>, arguments: &[Value<'a>]) -> Outcome<'a> {
    Some(c.string(HEXLOWER.encode(&H::digest(arguments[0].text()?))))
}

fn sign<'a, H: EagerHash>(c: &Context<'a>, arguments: &[Value<'a>]) -> Outcome<'a> {
    let mac = Hmac::<H>::new_from_slice(arguments[1].text()?.as_bytes()).ok()?;
    Some(c.string(HEXLOWER.encode(&mac.chain_update(arguments[0].text()?).finalize().into_bytes())))
}

fn decode_token<'a>(c: &Context<'a>, arguments: &[Value<'a>]) -> Outcome<'a> {
    let parts = Vec::from_iter(arguments[0].text()?.split('.'));
    let [header, payload, signature] = parts[..] else { return None };
    let object = |part| from_json(c, &from_base64url(part)?).filter(|it| it.entries().is_some());
    let header = object(header)?;
    if header.field("enc").is_some() {
        return None;
    }
    // The payload may be a token itself.
    if header.field("cty") == Some(&"JWT".into()) {
        return decode_token(
            c,
            &[c.lossy(from_base64url(payload)?).text()?.trim_matches('"').into()],
        );
    }
    Some(c.array([
        header,
        object(payload)?,
        c.string(HEXLOWER.encode(&from_base64url(signature)?)),
    ]))
}

fn marshal(value: &Value<'_>, is_pretty: bool) -> String {
    let json = value.to_json();
    let text = if is_pretty { format!("{json:#}") } else { json.to_string() };
    // Go makes JSON safe to put in HTML.
    ['<', '>', '&', '\u{2028}', '\u{2029}']
        .into_iter()
        .fold(text, |text, letter| text.replace(letter, &format!("\\u{:04x}", u32::from(letter))))
}

fn marshal_with_options<'a>(c: &Context<'a>, arguments: &[Value<'a>]) -> Outcome<'a> {
    let options = arguments[1].entries()?;
    let (mut is_pretty, mut prefix, mut indent) = (!options.is_empty(), "", "\t");
    for (key, value) in options {
        match (key.text()?, *value) {
            ("pretty", Value::Bool(flag)) => is_pretty = flag,
            ("prefix", Value::Str(text)) => prefix = text,
            ("indent", Value::Str(text)) => indent = text,
            _ => return None,
        }
    }
    let text = marshal(&arguments[0], is_pretty);
    // serde_json indents by two spaces.
    let indented = |line: &str| {
        let rest = line.trim_start_matches(' ');
        [prefix, &indent.repeat((line.len() - rest.len()) / 2), rest].concat()
    };
    Some(c.string(if is_pretty {
        Vec::from_iter(text.lines().map(indented)).join("\n")
    } else {
        text
    }))
}

fn from_json<'a>(c: &Context<'a>, text: &[u8]) -> Outcome<'a> {
    Some(Value::from_json(c.arena, &serde_json::from_slice(text).ok()?))
}

fn from_yaml<'a>(c: &Context<'a>, arguments: &[Value<'a>]) -> Outcome<'a> {
    let document = plimsoll_yaml::helm::read(arguments[0].text()?).ok()?;
    Some(document.map_or(Value::Null, |it| Value::from_json(c.arena, &it.value)))
}

fn encode(text: &str) -> String {
    utf8_percent_encode(text, IN_QUERY).to_string().replace("%20", "+")
}

fn decode(text: &str) -> Option<String> {
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    let decoded = || percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned();
    text.split('%').skip(1).all(is_escape).then(decoded)
}
