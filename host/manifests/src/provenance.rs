//! How an object came to be, where that is more than a place in a file.

use std::{collections::BTreeMap, sync::Arc};

/// What a [`Repository`](crate::Repository) knows about an object, beyond its file and line.
#[derive(Clone, Debug)]
pub struct Provenance {
    /// The template that a `# Source:` comment above the object names.
    pub template: Option<Arc<str>>,
    /// The folder whose build made the object.
    pub kustomization: Option<Arc<str>>,
    /// The file of the Flux or Argo CD resource that deploys the object, if that adds anything.
    pub deployer: Option<Arc<str>>,
    /// The values that another tool fills in before a cluster sees the object.
    pub unknown: Vec<UnknownValue>,
    /// Whether a kustomization that could not be built in full may add to the object.
    pub is_incomplete: bool,
    /// The patches of the build, the last one that is applied first.
    pub(crate) patches: Option<Arc<[Patch]>>,
    /// For a chart's object: by JSON pointer, the line and column of what wrote each field.
    pub(crate) fields: Option<BTreeMap<String, (u32, u32)>>,
}

impl Provenance {
    pub(crate) const PLAIN: Self = Self {
        template: None,
        kustomization: None,
        deployer: None,
        unknown: Vec::new(),
        is_incomplete: false,
        patches: None,
        fields: None,
    };
}

/// A placeholder, or a value that SOPS has encrypted.
#[derive(Clone, Debug)]
pub struct UnknownValue {
    /// The JSON pointer of the field.
    pub pointer: String,
    /// Whether the field's key is a placeholder.
    pub is_key: bool,
    /// Whether it is encrypted.
    pub is_encrypted: bool,
    /// Whether the text does not fit the field's type, so that the object is checked without it.
    pub is_removed: bool,
}

/// Where a patch is written, and what it applies to.
#[derive(Clone, Debug)]
pub(crate) struct Patch {
    /// The file's name in reports, which is also its path.
    pub(crate) file: Arc<str>,
    /// For a patch that is a string in a kustomization, the JSON pointer of that string.
    pub(crate) inline: Option<String>,
    /// The `kind` and `name` of its `target`, which are empty if they are not given.
    pub(crate) target: Option<[String; 2]>,
}
