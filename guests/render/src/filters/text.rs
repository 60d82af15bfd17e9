//! Filters for text, encodings and names.

use base64::{Engine, engine::general_purpose::STANDARD};
use minijinja::{Error, State, Value, value::ValueKind};
use sha2::{Digest, Sha256};

use crate::{
    convert::{self, to_text},
    explain::problem,
};

pub(super) fn join(state: &State, list: &Value, separator: Option<&str>) -> Result<String, Error> {
    convert::defined(state, list)?;
    if !matches!(list.kind(), ValueKind::Seq | ValueKind::Iterable) {
        return Err(problem("the value is not a list", None));
    }
    let mut texts = Vec::new();
    for item in list.try_iter()?.checked() {
        let item = item?;
        convert::defined(state, &item)?;
        if !item.is_undefined() {
            let help =
                "give null a fallback with `default`, and pass a map or a list through `to_json`";
            let not_text =
                |_| problem("the value has a part that is null, a map or a list", Some(help));
            texts.push(to_text(state, &item).map_err(not_text)?);
        }
    }
    Ok(texts.join(separator.unwrap_or_default()))
}

/// The SHA-256 of text, or of the JSON of a map or a list.
pub(super) fn sha256(state: &State, value: &Value) -> Result<String, Error> {
    let text = match value.as_object() {
        Some(_) => convert::to_json(state, value)?.to_string(),
        None => to_text(state, value)?,
    };
    Ok(format!("{:x}", Sha256::digest(text)))
}

pub(super) fn b64encode(state: &State, value: &Value) -> Result<String, Error> {
    Ok(STANDARD.encode(to_text(state, value)?))
}

pub(super) fn b64decode(state: &State, value: &Value) -> Result<String, Error> {
    let encoded: String = to_text(state, value)?.split_ascii_whitespace().collect();
    let bytes = STANDARD.decode(encoded).map_err(|_| problem("the value is not base64", None))?;
    let help = "leave binary data encoded, in a Secret's `data` or a ConfigMap's `binaryData`";
    String::from_utf8(bytes).map_err(|_| problem("the value does not decode to text", Some(help)))
}

/// Ends a shortened name with a hash of the whole, so that long names stay distinct.
pub(super) fn truncate_name(
    state: &State,
    value: &Value,
    limit: Option<usize>,
) -> Result<String, Error> {
    const DNS_LABEL: usize = 63;
    const HASH: usize = 8;
    let (name, limit) = (to_text(state, value)?, limit.unwrap_or(DNS_LABEL));
    if limit < HASH + 2 {
        let message = format!("`truncate_name` needs a limit of at least {}", HASH + 2);
        return Err(problem(message, Some("cut text with a slice, as in `name[:8]`")));
    }
    if name.len() <= limit {
        return Ok(name);
    }
    let start =
        name[..name.floor_char_boundary(limit - HASH - 1)].trim_end_matches(['-', '.', '_']);
    Ok(format!("{start}-{}", &format!("{:x}", Sha256::digest(&name))[..HASH]))
}

pub(super) fn trim_prefix(state: &State, value: &Value, prefix: &Value) -> Result<String, Error> {
    let text = to_text(state, value)?;
    Ok(text.strip_prefix(&to_text(state, prefix)?).unwrap_or(&text).into())
}

pub(super) fn trim_suffix(state: &State, value: &Value, suffix: &Value) -> Result<String, Error> {
    let text = to_text(state, value)?;
    Ok(text.strip_suffix(&to_text(state, suffix)?).unwrap_or(&text).into())
}
