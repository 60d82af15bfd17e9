//! The entries of one ConfigMap.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, OnceLock},
};

use axum::body::Bytes;
use k8s_openapi::api::core::v1::ConfigMap;

use super::model::Machine;

/// An annotation on the main ConfigMap: the labelled ones that must exist, separated by commas.
const REQUIRED_ANNOTATION: &str = "plimsoll.dev/required-configmaps";

/// ConfigMaps by name, which is also their order of precedence.
pub(super) type Shards = BTreeMap<String, Arc<Shard>>;

/// One version of a ConfigMap.
#[derive(Debug)]
pub(super) struct Shard {
    pub(super) name: String,
    pub(super) version: Option<String>,
    pub(super) required: Vec<String>,
    entries: HashMap<String, Entry>,
    /// The keys of `binaryData`, where `kubectl` puts a file that is not UTF-8.
    binary_keys: Vec<String>,
}

#[derive(Debug)]
struct Entry {
    text: String,
    /// The response, built on first use so that an edit does not parse every entry.
    served: OnceLock<Option<Bytes>>,
}

impl From<ConfigMap> for Shard {
    fn from(object: ConfigMap) -> Self {
        let required = object.metadata.annotations.unwrap_or_default().remove(REQUIRED_ANNOTATION);
        let required = required.unwrap_or_default();
        let required = required.split(',').map(str::trim).filter(|name| !name.is_empty());
        let entry = |(key, text)| (key, Entry { text, served: OnceLock::new() });
        Self {
            name: object.metadata.name.unwrap_or_default(),
            version: object.metadata.resource_version,
            required: required.map(String::from).collect(),
            entries: object.data.into_iter().flatten().map(entry).collect(),
            binary_keys: object.binary_data.unwrap_or_default().into_keys().collect(),
        }
    }
}

/// The keys that a Machine's entry may have, in order of precedence.
fn keys(machine: &str) -> [String; 2] {
    [format!("{machine}.json"), machine.into()]
}

/// The result of looking up a Machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Lookup {
    /// The document to serve.
    Found(Bytes),
    Malformed,
    Absent,
    /// The store cannot tell whether the Machine exists, for this reason.
    Unknown(String),
}

impl Shard {
    pub(super) fn has(&self, machine: &str) -> bool {
        keys(machine).iter().any(|key| self.entries.contains_key(key))
    }

    pub(super) fn has_binary(&self, machine: &str) -> bool {
        keys(machine).iter().any(|key| self.binary_keys.contains(key))
    }

    /// The first key that exists decides, even if its entry is malformed.
    pub(super) fn find(&self, machine: &str) -> Option<Lookup> {
        let (key, entry) = keys(machine).iter().find_map(|key| self.entries.get_key_value(key))?;
        let served = entry.served.get_or_init(|| match Machine::parse(entry.text.as_bytes()) {
            Ok(machine) => Some(format!("{}\n", machine.with_etag().json()).into()),
            Err(error) => {
                let error = error.to_string();
                tracing::warn!(config_map = self.name, key, error, "a Machine is malformed");
                None
            }
        });
        Some(served.clone().map_or(Lookup::Malformed, Lookup::Found))
    }
}
