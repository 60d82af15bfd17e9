//! A file that a flag names.

use std::path::Path;

use crate::{Error, Result};

pub(super) fn read_text(flag: &str, path: &str) -> Result<String> {
    let (_, bytes) = plimsoll_manifests::read_file(Path::new(path))
        .map_err(|it| Error::new(format!("in `{flag}`, {}", it.message)))?;
    Ok(plimsoll_yaml::decode(&bytes).unwrap_or_default().into_owned())
}
