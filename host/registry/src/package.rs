//! A module together with what is needed to verify it.

use std::path::Path;

use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_runtime::Module;
use serde::{Deserialize, Serialize};

use crate::{
    Cause, Keys,
    error::Result,
    manifest::{self, CHART, Manifest, digest_of},
    signature::{self, Signature},
};

/// A module's OCI manifest and the signatures of that manifest, as pulled from a registry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub(crate) manifest: String,
    #[serde(rename = "proofs")]
    pub(crate) signatures: Vec<Signature>,
    /// A chart's archive, in Base64. The manifest names that, and not the module built from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) chart: Option<String>,
}

/// A verified module: it matches its manifest, which is signed if any signer is trusted.
#[derive(Clone, Debug)]
pub struct Package {
    /// The module.
    pub module: Module,
    /// The manifest and signatures that the module was verified against.
    pub origin: Origin,
    /// The SHA-256 of the key that signed it, or `IDENTITY (ISSUER)` for a keyless signature.
    pub signer: Option<String>,
}

impl Origin {
    /// The digest of the manifest, which references and signatures name.
    pub fn digest(&self) -> String {
        digest_of(self.manifest.as_bytes())
    }
}

impl Package {
    /// Verifies `origin` with `keys` and `bytes` with `origin`, and only then parses the module.
    pub fn open(mut origin: Origin, mut bytes: Vec<u8>, keys: &Keys) -> Result<Self> {
        let signer = signature::verify(&origin.signatures, keys, origin.manifest.as_bytes())?;
        let manifest = Manifest::parse(origin.manifest.as_bytes())?;
        let layer = manifest.module()?;
        if let Some(archive) = &origin.chart {
            bytes = STANDARD.decode(archive).unwrap_or_default();
        }
        manifest::check("the layer", &bytes, &layer.digest)?;
        origin.chart = (layer.media_type == CHART).then(|| STANDARD.encode(&bytes));
        let module = match origin.chart {
            Some(_) => plimsoll_stock::chart::ChartFiles::unpack(&bytes)
                .and_then(|files| plimsoll_stock::build(&files.into_source()?, Path::new(""))),
            None => Module::from_bytes(bytes),
        };
        let module = module.map_err(|error| Cause::Invalid.because(error.to_string()))?;
        Ok(Self { module, origin, signer })
    }
}
