//! Mounts a module's source into the operator's Pods.

use std::path::Path;

use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_contract::Diagnostic;
use plimsoll_runtime::{Digest, Manifest, Module};
use serde_json::{Value, json};

use super::MOUNT_LABEL;

/// The API server's size limit for a ConfigMap.
const MAX_MOUNT_BYTES: usize = 1 << 20;
/// A volume's name has at most 63 characters, and ours start with `module-`.
const MAX_MOUNT_NAME: usize = 56;

/// A module's source as a ConfigMap, and the volume that restores the paths of its files.
pub struct Mount {
    pub(super) name: String,
    pub(super) volume: Value,
    /// The ConfigMap.
    pub config_map: Value,
}

impl Mount {
    /// Fails if `module`, which was read from `path`, does not fit in a ConfigMap.
    pub fn new(path: &Path, module: &Module, namespace: &str) -> Result<Self, Diagnostic> {
        let refuse = |why: &str, help: &str| {
            Diagnostic::new(format!("cannot mount `{}`: {why}", path.display())).with_help(help)
        };
        let help = "put it on a volume of your own, and name that in the setting `modules`";
        if path.extension() == Some("wasm".as_ref()) || module.manifest().guest.is_some() {
            return Err(refuse("a guest does not fit in a ConfigMap", help));
        }
        if module.files().values().map(Vec::len).sum::<usize>() > MAX_MOUNT_BYTES {
            return Err(refuse("a ConfigMap holds at most 1 MiB", help));
        }
        let name = match module.files().contains_key("module.yaml") || module.is_chart() {
            true => module.manifest().name.clone(),
            false => path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        };
        if !Manifest::is_name(&name) || name.len() > MAX_MOUNT_NAME {
            let rule = format!("use at most {MAX_MOUNT_NAME} lowercase letters, digits and `-`");
            return Err(refuse(&format!("`{name}` cannot name a volume"), &rule));
        }
        // A running Pod mounts only the files that it started with, and would load half of a
        // version that has others. So the ConfigMap's name depends on the list of files.
        let paths = Digest::of(json!(Vec::from_iter(module.files().keys())).to_string().as_bytes());
        let full_name = format!("plimsoll-module-{name}-{:.8}", paths.hex());
        let mut config_map = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": full_name, "namespace": namespace, "labels": {MOUNT_LABEL: name}},
        });
        let mut items = Vec::new();
        for (file, bytes) in module.files() {
            let key = key_for(file);
            match str::from_utf8(bytes) {
                Ok(text) => config_map["data"][&key] = text.into(),
                Err(_) => config_map["binaryData"][&key] = STANDARD.encode(bytes).into(),
            }
            items.push(json!({"key": key, "path": file}));
        }
        let volume = json!({"configMap": {"name": full_name, "items": items}});
        Ok(Self { name, volume, config_map })
    }
}

/// A ConfigMap's key for a path. No two paths share one.
fn key_for(path: &str) -> String {
    let escape = |byte: u8| match byte {
        b'/' => "__".into(),
        b'-' | b'.' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("_{byte:02x}"),
    };
    path.bytes().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_that_differ_have_keys_that_differ() {
        assert_eq!(
            ["a/b", "a__b", "a/_b", "a b"].map(key_for),
            ["a__b", "a_5f_5fb", "a___5fb", "a_20b"]
        );
    }
}
