//! The fields of a `Module`'s spec that only a component has.

use plimsoll_runtime::{Kind, Manifest, ModuleSpec, Scope};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::{resource::Site, waves::RolloutSpec};

/// Stands for the Site's name in [`ComponentSpec::namespace`].
pub(super) const SITE_PLACEHOLDER: &str = "{site}";
/// As in Helm.
const HOOK_TIMEOUT_SECONDS: u32 = 300;
const SCOPES: [Scope; 3] = [Scope::PerSite, Scope::OptInSingleton, Scope::AlwaysSingleton];

/// The whole `spec` of a `Module`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FullModuleSpec {
    /// The fields that every kind of module has.
    #[serde(flatten)]
    pub module: ModuleSpec,
    /// For a render module: where it is deployed, and after which other components.
    #[serde(default, skip_serializing_if = "ComponentSpec::is_empty")]
    pub component: ComponentSpec,
    /// For a render module: the waves in which a new version reaches Sites. Without it, all get it at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RolloutSpec>,
}

/// Where a component is deployed, and after which others.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ComponentSpec {
    /// Replaces the operator's `--component-namespace`. In a per-site component, `{site}` stands for the Site's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Whether to create the namespace if it is missing. It is never changed or deleted.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub create_namespace: bool,
    /// The components that must be ready for a Site before this one is created or changed there.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<String>,
    /// Replaces the `scope` in the module's `module.yaml`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(serialize_with = "write_scope", deserialize_with = "read_scope")]
    #[schemars(schema_with = "scope_schema")]
    pub scope: Option<Scope>,
    /// For a chart: the release's name, in which `{site}` stands for the Site's. The default is `MODULE-{site}`, or for a singleton `MODULE`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    /// For a chart: whether to take over the Helm release of that name, and delete Helm's records of it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub take_over: bool,
    /// For a chart: how long each hook may run. The default is 300.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub hook_timeout_seconds: Option<u32>,
}

impl FullModuleSpec {
    /// Says what is wrong with `component` or `rollout`, for the module that has `manifest`.
    pub fn check(&self, manifest: &Manifest) -> Result<(), String> {
        let given =
            [("component", !self.component.is_empty()), ("rollout", self.rollout.is_some())];
        let kind = manifest.kind;
        if let Some((field, _)) = given.iter().find(|it| it.1 && kind != Kind::Render) {
            return Err(format!("`spec.{field}` is for render modules, but the kind is `{kind}`"));
        }
        self.component.check(manifest)?;
        self.rollout.as_ref().map_or(Ok(()), RolloutSpec::check)
    }
}

impl ComponentSpec {
    /// Whether no field is set.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The scope of the component whose module has `manifest`.
    pub fn scope_of(&self, manifest: &Manifest) -> Scope {
        self.scope.unwrap_or(manifest.scope)
    }

    /// The fields that affect which objects there are, and so are part of a version.
    pub fn versioned(&self) -> Self {
        Self { depends_on: Vec::new(), ..self.clone() }
    }

    pub(super) fn release_name(&self, component: &str, site: Option<&Site>) -> String {
        match (&self.release, site) {
            (Some(pattern), _) => pattern.replace(SITE_PLACEHOLDER, site.map_or("", Site::name)),
            (None, Some(site)) => format!("{component}-{}", site.name()),
            (None, None) => component.into(),
        }
    }

    /// The first field that is set, of those that only a chart can have.
    pub(super) fn chart_field(&self) -> Option<&'static str> {
        let fields = [
            ("release", self.release.is_some()),
            ("takeOver", self.take_over),
            ("hookTimeoutSeconds", self.hook_timeout_seconds.is_some()),
        ];
        fields.into_iter().find(|it| it.1).map(|it| it.0)
    }

    pub(super) fn hook_timeout(&self) -> u32 {
        self.hook_timeout_seconds.unwrap_or(HOOK_TIMEOUT_SECONDS)
    }

    fn check(&self, manifest: &Manifest) -> Result<(), String> {
        if let Some(name) = self.depends_on.iter().find(|it| !Manifest::is_name(it)) {
            let name = name.escape_debug();
            return Err(format!("in `spec.component.dependsOn`, `{name}` cannot name a component"));
        }
        let patterns = [
            ("namespace", &self.namespace, "label", is_namespace as fn(&str) -> bool),
            ("release", &self.release, "name", super::is_dns_subdomain),
        ];
        for (field, pattern, form, is_valid) in patterns {
            let Some(pattern) = pattern else { continue };
            if !is_valid(&pattern.replace(SITE_PLACEHOLDER, "x")) {
                let name = pattern.escape_debug();
                return Err(format!("in `spec.component.{field}`, `{name}` is not a DNS {form}"));
            }
            if pattern.contains(SITE_PLACEHOLDER) && self.scope_of(manifest) != Scope::PerSite {
                return Err(format!(
                    "`spec.component.{field}` has `{{site}}`, but a singleton has no Site"
                ));
            }
        }
        Ok(())
    }
}

pub(super) fn is_namespace(name: &str) -> bool {
    name.len() <= 63 && !name.contains('.') && super::is_dns_subdomain(name)
}

fn write_scope<S: Serializer>(scope: &Option<Scope>, serializer: S) -> Result<S::Ok, S::Error> {
    scope.map(Scope::as_str).serialize(serializer)
}

fn read_scope<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Scope>, D::Error> {
    let Some(name) = Option::<String>::deserialize(deserializer)? else { return Ok(None) };
    let known = SCOPES.map(Scope::as_str).join("`, `");
    let unknown = || D::Error::custom(format!("`component.scope` must be one of `{known}`"));
    SCOPES.into_iter().find(|it| it.as_str() == name).map(Some).ok_or_else(unknown)
}

fn scope_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "enum": SCOPES.map(Scope::as_str)})
}
