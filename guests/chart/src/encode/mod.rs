//! Writes values exactly as Go's libraries do. Charts hash this text, so every byte counts.

pub(crate) mod json;
pub(crate) mod toml;
pub(crate) mod yaml;
mod yaml_scalar;

use plimsoll_gotemplate::MAX_TEXT_BYTES;

type Result<T = ()> = std::result::Result<T, String>;

/// Shared maps can make a small value's text grow without bound.
fn check_length(text: &str) -> Result {
    match text.len() > MAX_TEXT_BYTES {
        true => Err(format!("the text is longer than {} MiB", MAX_TEXT_BYTES >> 20)),
        false => Ok(()),
    }
}
