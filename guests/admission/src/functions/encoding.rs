//! Kyverno's functions for hashes, Base64, gzip, JSON and YAML.

use std::io::Read;

use data_encoding::{BASE64, BASE64_NOPAD, HEXLOWER};
use flate2::{
    Compression,
    read::{GzEncoder, MultiGzDecoder},
};
use md5::Md5;
use plimsoll_cel::{Error, Outcome, Value};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::{Declared, from_json, function, text};
use crate::{host::PolicyHost, mutate::convert::to_json};

pub(super) const FUNCTIONS: &[Declared] = &[
    function("md5", &[1], hash::<Md5>),
    function("sha1", &[1], hash::<Sha1>),
    function("sha256", &[1], hash::<Sha256>),
    function("hash.md5", &[1], hash::<Md5>),
    function("hash.sha1", &[1], hash::<Sha1>),
    function("hash.sha256", &[1], hash::<Sha256>),
    function("base64.encode", &[1], |host, a| text(host, &BASE64.encode(bytes(a[0])?))),
    function("base64.decode", &[1], |host, a| {
        let unpadded = a[0].as_str()?.replace(['\r', '\n'], "");
        let decoded = BASE64_NOPAD.decode(unpadded.trim_end_matches('=').as_bytes());
        Some(decoded.map(|it| new_bytes(host, &it)).or(Err(Error("illegal base64 data"))))
    }),
    function("gzip.compress", &[1], |host, a| {
        let mut packed = Vec::new();
        GzEncoder::new(a[0].as_str()?.as_bytes(), Compression::default())
            .read_to_end(&mut packed)
            .ok()?;
        Some(Ok(new_bytes(host, &packed)))
    }),
    function("gzip.decompress", &[1], |host, a| {
        let mut unpacked = String::new();
        match MultiGzDecoder::new(bytes(a[0])?).read_to_string(&mut unpacked) {
            Ok(_) => text(host, &unpacked),
            Err(_) => Some(Err(Error("the bytes are not text in gzip"))),
        }
    }),
    function("json.marshal", &[1], |host, a| {
        text(host, &to_json(host.request.arena, a[0]).ok()?.to_string())
    }),
    function("json.unmarshal", &[1], |host, a| Some(from_json(host.request.arena, a[0].as_str()?))),
    function("yaml.parse", &[1], |host, a| {
        let document = plimsoll_yaml::read_all_utf8(a[0].as_str()?.as_bytes());
        let Ok(documents) = document else { return Some(Err(Error("the text is not YAML"))) };
        let first = documents.into_iter().next().map(|it| it.value).unwrap_or_default();
        Some(from_json(host.request.arena, &first.to_string()))
    }),
];

fn hash<'a, H: Digest>(host: &PolicyHost<'_, 'a>, arguments: &[Value<'a>]) -> Option<Outcome<'a>> {
    text(host, &HEXLOWER.encode(&H::digest(arguments[0].as_str()?)))
}

fn bytes(value: Value<'_>) -> Option<&[u8]> {
    if let Value::Bytes(bytes) = value { Some(bytes) } else { None }
}

fn new_bytes<'a>(host: &PolicyHost<'_, 'a>, bytes: &[u8]) -> Value<'a> {
    Value::Bytes(host.request.arena.alloc_slice_copy(bytes))
}
