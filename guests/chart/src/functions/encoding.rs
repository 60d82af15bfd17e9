//! The functions that encode and decode: YAML, JSON, TOML, Base64 and hashes.

use bstr::ByteSlice;
use data_encoding::{BASE32, BASE64, Encoding, HEXLOWER};
use plimsoll_gotemplate::{
    Args, Map,
    Param::{Any, Text},
    Value, types,
};
use sha2::Digest;

use super::{Function, Result, pure};
use crate::{
    convert::{self, Numbers},
    encode::{json, toml, yaml},
};

pub(super) static ALL: &[Function] = &[
    pure("toYaml", &[Any], |args| or_empty(yaml::write(&args[0], yaml::Style::Compact))),
    pure("mustToYaml", &[Any], |args| Ok(yaml::write(&args[0], yaml::Style::Compact)?.into())),
    pure("toYamlPretty", &[Any], |args| or_empty(yaml::write(&args[0], yaml::Style::Pretty))),
    pure("toJson", &[Any], |args| or_empty(json::write(&args[0], json::Style::Compact))),
    pure("mustToJson", &[Any], |args| Ok(json::write(&args[0], json::Style::Compact)?.into())),
    pure("toPrettyJson", &[Any], |args| or_empty(json::write(&args[0], json::Style::Pretty))),
    pure("mustToPrettyJson", &[Any], |args| Ok(json::write(&args[0], json::Style::Pretty)?.into())),
    pure("toRawJson mustToRawJson", &[Any], |args| {
        Ok(json::write(&args[0], json::Style::Raw)?.into())
    }),
    pure("toToml", &[Any], |args| match toml::write(&args[0]) {
        // Helm gives the errors of its TOML library as the result.
        Err(error) if error.starts_with("toml: ") => Ok(error.into()),
        other => other.map(Value::from),
    }),
    pure("mustToToml", &[Any], |args| Ok(toml::write(&args[0])?.into())),
    pure("fromYaml", &[Text], |args| Ok(as_map(from_yaml(args, Map::default().into()), IN_YAML))),
    pure("fromYamlArray", &[Text], |args| {
        Ok(as_list(from_yaml(args, Vec::<Value>::new().into()), IN_YAML))
    }),
    pure("fromJson", &[Text], |args| Ok(as_map(from_json(args), ""))),
    pure("fromJsonArray", &[Text], |args| Ok(as_list(from_json(args), ""))),
    pure("mustFromJson", &[Text], |args| {
        from_json(args).map_err(|_| "the text is not JSON".into())
    }),
    pure("fromToml", &[Text], |args| Ok(as_map(toml::read(&args.text(0).to_str_lossy()), ""))),
    pure("b64enc", &[Text], |args| Ok(BASE64.encode(args.text(0)).into())),
    pure("b64dec", &[Text], |args| {
        Ok(decode(args.text(0), 64).unwrap_or_else(String::into).into())
    }),
    pure("b32enc", &[Text], |args| Ok(BASE32.encode(args.text(0)).into())),
    pure("b32dec", &[Text], |args| {
        Ok(decode(args.text(0), 32).unwrap_or_else(String::into).into())
    }),
    pure("sha1sum", &[Text], |args| Ok(HEXLOWER.encode(&sha1::Sha1::digest(args.text(0))).into())),
    pure("sha256sum", &[Text], |args| {
        Ok(HEXLOWER.encode(&sha2::Sha256::digest(args.text(0))).into())
    }),
    pure("sha512sum", &[Text], |args| {
        Ok(HEXLOWER.encode(&sha2::Sha512::digest(args.text(0))).into())
    }),
    pure("adler32sum", &[Text], |args| Ok(adler2::adler32_slice(args.text(0)).to_string().into())),
];

/// How Helm's message starts if YAML has the wrong type.
const IN_YAML: &str = "error unmarshaling JSON: while decoding JSON: ";

/// Helm gives the empty string for a value that has no such form. A limit is still an error.
fn or_empty(text: Result<String>) -> Result {
    match text {
        Err(error) if error == json::UNSUPPORTED => Ok("".into()),
        other => other.map(Value::from),
    }
}

fn from_yaml(args: Args<'_>, empty: Value) -> Result {
    let failure = |problem| format!("error converting YAML to JSON: yaml: {problem}");
    let text = args.text(0).to_str().map_err(|_| failure("invalid leading UTF-8 octet".into()))?;
    match plimsoll_yaml::helm::read(text) {
        Ok(found) => Ok(found.map_or(empty, |it| convert::to_value(&it.value, Numbers::Floats))),
        Err(error) => Err(failure(format!("line {}: {}", error.line, error.message))),
    }
}

fn from_json(args: Args<'_>) -> Result {
    match serde_json::from_str(&args.text(0).to_str_lossy()) {
        Ok(value) => Ok(convert::to_value(&value, Numbers::Floats)),
        Err(error) if error.is_eof() => Err("unexpected end of JSON input".into()),
        Err(error) => Err(error.to_string()),
    }
}

/// Helm returns an error as part of the result, so charts can see its words.
fn wrong_type(found: &Value, wanted: &str, prefix: &str) -> String {
    let found = match found {
        Value::Map(_) => "object",
        Value::List(_) => "array",
        Value::Float(_) => "number",
        other => other.ty().name,
    };
    format!("{prefix}json: cannot unmarshal {found} into Go value of type {wanted}")
}

fn as_map(read: Result, prefix: &str) -> Value {
    let error = match read {
        Ok(map @ Value::Map(_)) => return map,
        Ok(Value::Nil) => return Map::default().typed(&types::NIL_MAP).into(),
        Ok(other) => wrong_type(&other, types::MAP.name, prefix),
        Err(error) => error,
    };
    convert::map([("Error", error.into())]).into()
}

fn as_list(read: Result, prefix: &str) -> Value {
    match read {
        Ok(list @ Value::List(_)) => list,
        Ok(Value::Nil) => Value::list(&types::NIL_LIST, Vec::<Value>::new()),
        Ok(other) => Value::list(&types::LIST, [wrong_type(&other, types::LIST.name, prefix)]),
        Err(error) => Value::list(&types::LIST, [error]),
    }
}

/// Decodes Base32 or Base64 as Go does, which skips line breaks and ignores spare bits.
pub(super) fn decode(text: &[u8], base: u8) -> Result<Vec<u8>> {
    let (encoding, block): (Encoding, _) = if base == 32 { (BASE32, 8) } else { (BASE64, 4) };
    let mut lenient = encoding.specification();
    (lenient.check_trailing_bits, lenient.ignore) = (false, "\r\n".into());
    let is_break = |byte: &u8| b"\r\n".contains(byte);
    let end = text.iter().position(|it| !is_break(it) && !lenient.symbols.as_bytes().contains(it));
    let (data, tail) = text.split_at(end.unwrap_or(text.len()));
    let is_padding = tail.iter().all(|byte| *byte == b'=' || is_break(byte));
    let decoded =
        lenient.encoding().ok().and_then(|it| it.decode(text).ok()).filter(|_| is_padding);
    decoded.ok_or_else(|| {
        let spare = data.iter().filter(|it| !is_break(it)).count() % block;
        let padding = tail.iter().take(block - spare).take_while(|it| **it == b'=').count();
        let at = match (tail.len(), spare) {
            (0, _) => data.len() - spare,
            (_, 0 | 1) => data.len(),
            _ if padding + spare == block || padding == tail.len() => data.len() + padding,
            _ => data.len(),
        };
        format!("illegal base{base} data at input byte {at}")
    })
}
