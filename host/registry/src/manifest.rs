//! OCI manifests and indexes, and the CNCF's layout for a WebAssembly component.

use std::collections::BTreeMap;

use plimsoll_runtime::{Digest, Module};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wasmparser::{Parser, Payload};

use crate::{Cause, error::Result};

pub(crate) const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub(crate) const INDEX: &str = "application/vnd.oci.image.index.v1+json";
const CONFIG: &str = "application/vnd.wasm.config.v0+json";
const WASM: &str = "application/wasm";
pub(crate) const CHART: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
const TITLE: &str = "org.opencontainers.image.title";
/// The manifest size that the distribution specification asks every client to accept.
pub(crate) const MAX_MANIFEST: usize = 4 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Descriptor {
    pub(crate) media_type: String,
    pub(crate) digest: String,
    pub(crate) size: usize,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) annotations: BTreeMap<String, String>,
    #[serde(flatten)]
    pub(crate) rest: BTreeMap<String, Value>,
}

/// A manifest, or an index.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Manifest {
    pub(crate) media_type: Option<String>,
    pub(crate) artifact_type: Option<String>,
    pub(crate) config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
    pub(crate) manifests: Option<Vec<Descriptor>>,
    /// The manifest that this one refers to, such as the one that it signs.
    pub(crate) subject: Option<Descriptor>,
    pub(crate) annotations: Option<BTreeMap<String, Value>>,
}

pub(crate) fn digest_of(bytes: &[u8]) -> String {
    Digest::of(bytes).to_string()
}

/// Fails unless `bytes` have `digest`. `what` names them in the error.
pub(crate) fn check(what: &str, bytes: &[u8], digest: &str) -> Result<()> {
    match digest_of(bytes) {
        found if found == digest => Ok(()),
        found => Err(Cause::Corrupt
            .because(format!("{what} should have the digest {digest}, but has {found}"))),
    }
}

impl Descriptor {
    pub(crate) fn of(media_type: &str, bytes: &[u8]) -> Self {
        let (digest, size) = (digest_of(bytes), bytes.len());
        Self { media_type: media_type.into(), digest, size, ..Self::default() }
    }
}

impl Manifest {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes)
            .map_err(|_| Cause::Invalid.because("the answer is not an OCI manifest"))
    }

    pub(crate) fn layers(&self) -> &[Descriptor] {
        self.layers.as_deref().unwrap_or_default()
    }

    /// The manifest's entry in a referrers list. `bytes` are what it was parsed from.
    pub(crate) fn as_referrer(&self, bytes: &[u8]) -> Descriptor {
        let mut entry = Descriptor::of(self.media_type.as_deref().unwrap_or(MANIFEST), bytes);
        let annotations = self.annotations.iter().flatten();
        let texts = annotations.filter_map(|(key, it)| Some((key.clone(), it.as_str()?.into())));
        entry.annotations.extend(texts);
        let config_type = self.config.as_ref().map(|config| &config.media_type);
        let artifact_type = self.artifact_type.as_ref().or(config_type);
        entry.rest.extend(artifact_type.map(|it| ("artifactType".into(), it.as_str().into())));
        entry
    }

    /// The one layer that is a module or a chart. The config is ignored, since oras does not set it.
    pub(crate) fn module(&self) -> Result<&Descriptor> {
        let is_wasm = |layer: &&Descriptor| {
            let title = layer.annotations.get(TITLE);
            [WASM, CHART].contains(&&*layer.media_type)
                || title.is_some_and(|title| title.ends_with(".wasm"))
        };
        match self.layers().iter().filter(is_wasm).collect::<Vec<_>>()[..] {
            [layer] => Ok(layer),
            _ => Err(Cause::Invalid.because(format!(
                "it is not a module, which has one layer of type `{WASM}`, or a Helm chart"
            ))),
        }
    }
}

pub(crate) fn index(manifests: &[Descriptor]) -> Vec<u8> {
    json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": manifests}).to_string().into()
}

/// The config and the manifest for `module`. They hold no timestamp, so the digest is stable.
pub(crate) fn describe(module: &Module) -> [Vec<u8>; 2] {
    let (info, mut layer) = (module.manifest(), Descriptor::of(WASM, &module.to_bytes()));
    layer.annotations.insert(TITLE.into(), format!("{}.wasm", info.name));
    let config = json!({
        "created": "1970-01-01T00:00:00Z",
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [layer.digest],
        "component": interfaces(module.guest()),
    });
    let config = config.to_string().into_bytes();
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST,
        "config": Descriptor::of(CONFIG, &config),
        "layers": [layer],
        "annotations": {"org.opencontainers.image.version": info.version, "dev.plimsoll.kind": info.kind},
    });
    [config, manifest.to_string().into()]
}

fn interfaces(component: &[u8]) -> Value {
    let (mut imports, mut exports, mut depth) = (Vec::new(), Vec::new(), 0);
    for payload in Parser::new(0).parse_all(component).map_while(std::result::Result::ok) {
        match payload {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(all) if depth == 1 => {
                imports.extend(all.into_iter().flatten().map(|it| it.name.name))
            }
            Payload::ComponentExportSection(all) if depth == 1 => {
                exports.extend(all.into_iter().flatten().map(|it| it.name.name))
            }
            _ => {}
        }
    }
    json!({"imports": imports, "exports": exports})
}
