//! What a CustomResourceDefinition says about its objects.

use plimsoll_contract::facts::Served;
use plimsoll_defaults::tree::{self, text};
use serde_json::{Value, json};

use super::schema::PRESERVE_UNKNOWN;
use crate::{error::FieldError, versions::not_served};

/// A CustomResourceDefinition, in `v1` or `v1beta1`.
#[derive(Debug, PartialEq)]
pub struct Definition {
    /// The group of its objects.
    pub group: String,
    /// The kind of its objects.
    pub kind: String,
    /// Their resource name and scope.
    pub served: Served,
    /// Its versions, whether or not they are served.
    pub versions: Vec<CustomKind>,
}

/// One version of a custom kind.
#[derive(Debug, PartialEq)]
pub struct CustomKind {
    /// The `apiVersion` of its objects.
    pub api_version: String,
    /// The schema by which objects are pruned and defaulted.
    pub schema: Value,
    /// Whether it has the `status` subresource.
    pub has_status: bool,
    /// The warning for each request, if the version is deprecated.
    pub warning: Option<String>,
    is_served: bool,
    /// The schema by which objects are validated, if they are not pruned by it.
    pub(super) unpruned_schema: Option<Value>,
    /// The `scale` subresource.
    pub(super) scale: Value,
}

impl Definition {
    /// Reads a CRD, unless it is too incomplete to define a kind.
    pub fn read(mut crd: Value) -> Option<Self> {
        let is_beta = text(&crd["apiVersion"]).ends_with("/v1beta1");
        let mut spec = tree::take(&mut crd, "spec");
        let mut versions = match tree::take(&mut spec, "versions") {
            Value::Array(versions) => versions,
            _ => Vec::new(),
        };
        if is_beta {
            tree::fill(&mut spec, "scope", "Namespaced");
            tree::fill(&mut spec, "preserveUnknownFields", true);
            if versions.is_empty() {
                versions.push(json!({"name": spec["version"], "served": true}));
            }
            for version in &mut versions {
                tree::fill(version, "schema", spec["validation"].clone());
                tree::fill(version, "subresources", spec["subresources"].clone());
            }
        }
        let field = |pointer| Some(spec.pointer(pointer)?.as_str()?.to_owned());
        let (resource, namespaced) = (field("/names/plural")?, field("/scope")? != "Cluster");
        let (group, kind) = (field("/group")?, field("/names/kind")?);
        let versions = versions.into_iter().map(|version| CustomKind::read(&spec, version));
        Some(Self {
            group,
            kind,
            served: Served { resource, namespaced },
            versions: versions.collect(),
        })
    }

    /// The version called `api_version`, or the error for an object in one that is not served.
    pub fn serve(&self, api_version: &str) -> Result<&CustomKind, FieldError> {
        let served = || self.versions.iter().filter(|version| version.is_served);
        served().find(|version| version.api_version == api_version).ok_or_else(|| {
            let Self { group, served: Served { resource, .. }, .. } = self;
            let others: Vec<_> = served().map(|it| format!("`{}`", it.api_version)).collect();
            let advice = if others.is_empty() { "" } else { "; use " };
            not_served(format!(
                "the CRD `{resource}.{group}` does not serve `{api_version}`{advice}{}",
                others.join(" or ")
            ))
        })
    }
}

impl CustomKind {
    fn read(spec: &Value, mut version: Value) -> Self {
        let api_version = format!("{}/{}", text(&spec["group"]), text(&version["name"]));
        let schema = tree::take(&mut tree::take(&mut version, "schema"), "openAPIV3Schema");
        let (schema, unpruned_schema) = match schema {
            Value::Object(_) if spec["preserveUnknownFields"] != true => (schema, None),
            _ => (json!({PRESERVE_UNKNOWN: true}), Some(schema)),
        };
        let warning =
            (version["deprecated"] == true).then(|| match &version["deprecationWarning"] {
                Value::String(warning) => warning.clone(),
                _ => format!("`{api_version}` {} is deprecated", text(&spec["names"]["kind"])),
            });
        Self {
            api_version,
            schema,
            has_status: version["subresources"]["status"].is_object(),
            warning,
            is_served: version["served"] == true,
            unpruned_schema,
            scale: version["subresources"]["scale"].clone(),
        }
    }

    /// Whether [`Self::schema`] is the CRD's own, rather than one that keeps every field.
    pub fn is_pruned(&self) -> bool {
        self.unpruned_schema.is_none()
    }
}
