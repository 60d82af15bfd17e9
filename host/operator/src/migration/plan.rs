//! The `spec` of a Migration.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_engine::json::{label, text};
use plimsoll_runtime::{Limits, ModuleSource, Setup};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::AsRefStr;

/// How a legacy installation is retired.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// The namespace that everything moves to.
    pub(super) namespace: String,
    /// The namespaces and CustomResourceDefinitions that the migration deletes.
    pub(super) legacy: Legacy,
    /// A module that creates new objects from legacy ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) translate: Option<Translation>,
    /// Which Secrets and ConfigMaps of the legacy namespaces are not copied. All others are.
    #[serde(default)]
    pub(super) copy: Copying,
    /// References to the copied Secrets and ConfigMaps, which are changed to name the copies.
    #[serde(default)]
    pub(super) repoint: Vec<Reference>,
    /// The legacy components, in the order in which they are removed.
    #[serde(default)]
    pub(super) components: Vec<Component>,
    /// The checks that must pass before the legacy definitions and namespaces are deleted.
    #[serde(default)]
    pub(super) clean_up: CleanUp,
    /// The last stage to run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop_after: Option<Stage>,
    /// Whether the migration is suspended.
    #[serde(default)]
    pub paused: bool,
}

/// A stage of a migration. Each stage starts when those before it are done.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[expect(missing_docs, reason = "the manual describes them, and a CRD's enum has no room to")]
pub enum Stage {
    Translate,
    Copy,
    Repoint,
    Reap,
    CleanUp,
}

impl Stage {
    /// Every stage, in the order in which they run.
    pub const ALL: [Self; 5] =
        [Self::Translate, Self::Copy, Self::Repoint, Self::Reap, Self::CleanUp];

    /// The stage's name on the command line.
    pub fn as_str(self) -> &'static str {
        ["translate", "copy", "repoint", "reap", "clean-up"][self as usize]
    }

    pub(super) fn condition(self) -> &'static str {
        ["Translated", "Copied", "Repointed", "Reaped", "CleanedUp"][self as usize]
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Legacy {
    /// The legacy namespaces. The target namespace is ignored if it is listed.
    pub(super) namespaces: Vec<String>,
    /// The names of CustomResourceDefinitions.
    pub(super) definitions: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Kind {
    /// The API version, such as `apps/v1`.
    pub(super) api_version: String,
    /// The kind, such as `Deployment`.
    pub(super) kind: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Translation {
    /// A render module. Each object that it renders is created, unless it already exists.
    pub(super) source: ModuleSource,
    /// Settings that are merged over the module's `values.yaml`.
    #[serde(default)]
    #[schemars(schema_with = "plimsoll_runtime::any_object")]
    pub(super) settings: Map<String, Value>,
    /// The resource limits of the call to the module.
    #[serde(default)]
    pub(super) limits: Limits,
    /// The kinds of object that the module receives, from the legacy namespaces or the cluster.
    pub(super) inputs: Vec<Input>,
    /// Fields, such as `spec.components`, in which an existing object may differ from the render.
    #[serde(default)]
    pub(super) ignore: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Input {
    /// Templates see the list as `values.legacy.NAME`.
    pub(super) name: String,
    #[serde(flatten)]
    pub(super) kind: Kind,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Copying {
    /// An object that matches one of these entries is deleted without being copied.
    pub(super) skip: Vec<Skip>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, AsRefStr)]
pub(super) enum CopiedKind {
    Secret,
    ConfigMap,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Skip {
    /// `Secret` or `ConfigMap`.
    kind: CopiedKind,
    /// Matches only objects with this name. A final `*` matches any ending.
    name: Option<String>,
    /// Matches only Secrets of this type.
    #[serde(rename = "type")]
    type_: Option<String>,
}

impl Skip {
    pub(super) fn matches(&self, object: &Value) -> bool {
        let name = text(&object["metadata"]["name"]);
        object["kind"] == self.kind.as_ref()
            && self.name.as_deref().is_none_or(|it| matches(it, name))
            && self.type_.as_deref().is_none_or(|it| object["type"] == it)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Reference {
    #[serde(flatten)]
    pub(super) holder: Kind,
    /// The dotted path of a map with a `name` and a `namespace`. It descends into every list item.
    pub(super) field: String,
    /// The kind of object that the field refers to.
    pub(super) to: CopiedKind,
    /// Whether to change the reference even if the object exists in neither namespace.
    #[serde(default)]
    pub(super) optional: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Component {
    /// The component's name in messages.
    pub(super) name: String,
    /// The legacy namespace that the component runs in.
    pub(super) namespace: String,
    /// An object belongs to the component if it has all the labels of one of these selectors.
    pub(super) selectors: Vec<BTreeMap<String, String>>,
    /// The objects that each get an instance of the new component. `$(name)` stands for their name.
    pub(super) for_each: Option<ForEach>,
    /// The component's ConfigMap, whose data replaces the defaults of the new component.
    pub(super) config: Option<Config>,
    /// Objects outside the legacy namespace that the new component adopts.
    #[serde(default)]
    pub(super) hand_over: Vec<HandOver>,
    /// The new workloads that must be ready before the old ones are deleted.
    pub(super) gate: Vec<Workload>,
}

impl Component {
    /// Whether `object` belongs to the component. What a Site has deployed never does.
    pub(super) fn selects(&self, object: &Value) -> bool {
        let has_all = |selector: &BTreeMap<String, String>| {
            selector.iter().all(|(name, value)| label(object, name) == Some(value))
        };
        object["metadata"]["namespace"] == *self.namespace
            && label(object, plimsoll_engine::site::COMPONENT_LABEL).is_none()
            && self.selectors.iter().any(has_all)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct ForEach {
    #[serde(flatten)]
    pub(super) kind: Kind,
    /// Selects only the objects in which the field at this dotted path is true.
    pub(super) when: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Config {
    /// The name of the legacy ConfigMap.
    pub(super) name: String,
    /// The name of the new ConfigMap, if it differs.
    pub(super) to: Option<String>,
    /// Keys that keep the new ConfigMap's values, in the syntax of `plimsoll.dev/managed-keys`.
    #[serde(default)]
    pub(super) keep: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct HandOver {
    #[serde(flatten)]
    pub(super) kind: Kind,
    /// The objects' namespace, if the kind is namespaced.
    #[serde(default)]
    pub(super) namespace: String,
    /// The objects' names. Objects that do not exist are skipped.
    pub(super) names: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Workload {
    /// `Deployment`, `DaemonSet` or `StatefulSet`.
    pub(super) kind: WorkloadKind,
    /// The workload's name in the target namespace.
    pub(super) name: String,
    /// The required state. Use `Exists` if the new Pods need host ports that the old Pods hold.
    #[serde(default)]
    pub(super) state: RequiredState,
    /// The field of the `forEach` object that lists its nodes' networks. If it is set, a DaemonSet
    /// may have no Pods as long as no Node is in those networks.
    pub(super) node_cidrs: Option<String>,
    /// Whether the Pods do not use the component's ConfigMap, and so do not migrate_data its hash.
    #[serde(default)]
    pub(super) unconfigured: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, AsRefStr)]
pub(super) enum WorkloadKind {
    Deployment,
    DaemonSet,
    StatefulSet,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(super) enum RequiredState {
    #[default]
    RolledOut,
    Exists,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct CleanUp {
    /// The new workloads that must be ready before anything is cleaned up.
    pub(super) gate: Vec<Workload>,
    /// Kinds that legacy objects own, which must have new owners first.
    pub(super) dependents: Vec<Dependents>,
    /// Finalizers to remove from legacy objects, because their controller has been deleted.
    pub(super) finalizers: Vec<String>,
    /// More kinds whose objects prevent the deletion of their namespace.
    pub(super) protect: Vec<Kind>,
    /// Whether to delete a namespace although it has workloads that belong to no component.
    pub(super) delete_foreign_workloads: bool,
    /// Whether to delete a namespace although it has PersistentVolumeClaims.
    pub(super) delete_volume_claims: bool,
    /// Objects whose references to the legacy installation do not prevent its deletion.
    pub(super) ignore_references_from: Vec<Ignored>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Ignored {
    /// The kind, such as `StorageClass`.
    kind: String,
    /// Matches only objects with this name. A final `*` matches any ending.
    name: Option<String>,
}

impl Ignored {
    /// Whether this entry matches the named object, or every object of `kind` if `name` is `None`.
    pub(super) fn covers(&self, kind: &str, name: Option<&str>) -> bool {
        self.kind == kind
            && self.name.as_deref().is_none_or(|it| name.is_some_and(|name| matches(it, name)))
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Dependents {
    #[serde(flatten)]
    pub(super) kind: Kind,
    /// The kind of their new owner.
    pub(super) owner: Kind,
    /// The field that names the new owner. If it is not set, any owner of that kind is accepted.
    pub(super) owner_name: Option<String>,
}

/// Stands for the name of a `forEach` object.
const PLACEHOLDER: &str = "$(name)";

/// `name` for one of a component's instances.
pub(super) fn instance_name(name: &str, instance: &Value) -> String {
    name.replace(PLACEHOLDER, text(&instance["metadata"]["name"]))
}

/// The value at a dotted path, or null.
pub(super) fn field<'a>(object: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(object, |value, step| &value[step])
}

impl Plan {
    /// The translating module, and the settings and limits to load it with.
    pub fn translator(&self) -> Option<(&ModuleSource, Setup)> {
        let Translation { source, settings, limits, .. } = self.translate.as_ref()?;
        Some((source, Setup { settings: settings.clone(), limits: *limits, ..Setup::default() }))
    }

    /// The errors that the schema cannot detect. Several of them would delete too much.
    pub fn problems(&self) -> Vec<String> {
        let mut problems = Vec::new();
        let mut require = |ok: bool, problem: String| problems.extend((!ok).then_some(problem));
        let Self { legacy: Legacy { namespaces, definitions }, components, .. } = self;
        // Names become parts of URLs.
        let is_name = |name: &str| {
            name.starts_with(|it: char| it.is_ascii_alphanumeric())
                && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-.:_".contains(&it))
        };
        let mut names: Vec<_> =
            [&self.namespace].into_iter().chain(namespaces).chain(definitions).cloned().collect();
        let has_legacy = !namespaces.is_empty() || !definitions.is_empty();
        require(has_legacy, "`legacy` names no namespace and no definition".into());
        for name in definitions.iter().filter(|name| name.ends_with(".plimsoll.dev")) {
            require(false, format!("`{name}` is one of the operator's own definitions"));
        }
        let mut inputs = BTreeSet::new();
        for Input { name, .. } in self.translate.iter().flat_map(|it| &it.inputs) {
            require(inputs.insert(name), format!("two inputs are called `{name}`"));
        }
        for Component { name, namespace, selectors, for_each, config, hand_over, gate } in
            components
        {
            let about = |problem: &str| format!("component `{name}` {problem}");
            require(namespaces.contains(namespace), about("is not in one of `legacy.namespaces`"));
            let has_labels = !selectors.is_empty() && selectors.iter().all(|it| !it.is_empty());
            require(has_labels, about("needs `selectors`, each with at least one label"));
            require(!gate.is_empty(), about("needs a workload in its `gate`"));
            let targets = config.iter().flat_map(|it| &it.to).chain(gate.iter().map(|it| &it.name));
            for target in targets {
                let is_plain = !target.contains(PLACEHOLDER);
                require(is_plain || for_each.is_some(), about("uses `$(name)` without `forEach`"));
                names.push(target.replace(PLACEHOLDER, "name"));
            }
            let has_cidrs = gate.iter().any(|it| it.node_cidrs.is_some());
            require(!has_cidrs || for_each.is_some(), about("uses `nodeCidrs` without `forEach`"));
            names.extend(config.iter().map(|it| it.name.clone()));
            for HandOver { namespace, names: handed, .. } in hand_over {
                names.extend(handed.iter().chain([namespace]).filter(|it| !it.is_empty()).cloned());
            }
        }
        names.extend(self.clean_up.gate.iter().map(|it| it.name.clone()));
        for name in names {
            require(is_name(&name), format!("`{name}` cannot be an object's name"));
        }
        problems
    }
}
