//! The `spec` of a Migration.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_engine::json::{label, text};
use plimsoll_runtime::{Limits, ModuleSource, Setup};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// How a legacy installation is retired.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// The namespace that everything moves to.
    pub(super) namespace: String,
    /// What is gone at the end.
    pub(super) legacy: Legacy,
    /// Makes new objects from legacy ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) translate: Option<Translation>,
    /// Which Secrets and ConfigMaps of the legacy namespaces are not copied. All others are.
    #[serde(default)]
    pub(super) copy: Copying,
    /// References to them, which follow.
    #[serde(default)]
    pub(super) repoint: Vec<Reference>,
    /// The legacy programs, in the order in which they are removed.
    #[serde(default)]
    pub(super) components: Vec<Component>,
    /// What must hold before the legacy definitions and namespaces are deleted.
    #[serde(default)]
    pub(super) clean_up: CleanUp,
    /// The last stage to run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop_after: Option<Stage>,
    /// Whether to do nothing for now.
    #[serde(default)]
    pub paused: bool,
}

/// A stage. Each waits for those before it.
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
    /// In order.
    pub const ALL: [Self; 5] =
        [Self::Translate, Self::Copy, Self::Repoint, Self::Reap, Self::CleanUp];

    /// As the command line has it.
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
    /// Namespaces. The one that everything moves to is left out.
    pub(super) namespaces: Vec<String>,
    /// The names of CustomResourceDefinitions.
    pub(super) definitions: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Kind {
    /// Such as `apps/v1`.
    pub(super) api_version: String,
    /// Such as `Deployment`.
    pub(super) kind: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Translation {
    /// A render module. What it renders is created, unless it exists.
    pub(super) source: ModuleSource,
    /// Merged over its `values.yaml`.
    #[serde(default)]
    #[schemars(schema_with = "plimsoll_runtime::any_object")]
    pub(super) settings: Map<String, Value>,
    /// What its call may use.
    #[serde(default)]
    pub(super) limits: Limits,
    /// The objects that it is given, from the legacy namespaces or the whole cluster.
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
    /// What matches one of these is deleted without a copy.
    pub(super) skip: Vec<Skip>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(super) enum CopiedKind {
    Secret,
    ConfigMap,
}

impl CopiedKind {
    pub(super) fn as_str(self) -> &'static str {
        ["Secret", "ConfigMap"][self as usize]
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Skip {
    /// `Secret` or `ConfigMap`.
    kind: CopiedKind,
    /// Only with this name; a final `*` matches any ending.
    name: Option<String>,
    /// Only Secrets of this type.
    #[serde(rename = "type")]
    type_: Option<String>,
}

impl Skip {
    pub(super) fn matches(&self, object: &Value) -> bool {
        let name = text(&object["metadata"]["name"]);
        object["kind"] == self.kind.as_str()
            && self.name.as_deref().is_none_or(|it| matches(it, name))
            && self.type_.as_deref().is_none_or(|it| object["type"] == it)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Reference {
    #[serde(flatten)]
    pub(super) holder: Kind,
    /// The path of a map with a `name` and a `namespace`. A list on the way stands for its items.
    pub(super) field: String,
    /// What it refers to.
    pub(super) to: CopiedKind,
    /// Whether to repoint it even if that exists in neither namespace.
    #[serde(default)]
    pub(super) optional: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Component {
    /// For messages.
    pub(super) name: String,
    /// The legacy namespace that it runs in.
    pub(super) namespace: String,
    /// Its objects have all the labels of one of these.
    pub(super) selectors: Vec<BTreeMap<String, String>>,
    /// The objects that each get a new instance. `$(name)` in a name below is theirs.
    pub(super) for_each: Option<ForEach>,
    /// Its ConfigMap, which replaces the new one's defaults.
    pub(super) config: Option<Config>,
    /// Objects outside its namespace that the new component takes over.
    #[serde(default)]
    pub(super) hand_over: Vec<HandOver>,
    /// The new workloads that must be there before the old are deleted.
    pub(super) gate: Vec<Workload>,
}

impl Component {
    /// What a Site has deployed is never legacy, whatever its labels.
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
    /// Only those in which this field is true.
    pub(super) when: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Config {
    /// The legacy ConfigMap.
    pub(super) name: String,
    /// The new one, if it has another name.
    pub(super) to: Option<String>,
    /// Keys that stay as the new one has them, written as for `plimsoll.dev/managed-keys`.
    #[serde(default)]
    pub(super) keep: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct HandOver {
    #[serde(flatten)]
    pub(super) kind: Kind,
    /// For a kind that has one.
    #[serde(default)]
    pub(super) namespace: String,
    /// Those that do not exist are passed over.
    pub(super) names: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Workload {
    /// `Deployment`, `DaemonSet` or `StatefulSet`.
    pub(super) kind: WorkloadKind,
    /// In the new namespace.
    pub(super) name: String,
    /// `Exists` is for one that cannot start while the old one holds its host ports.
    #[serde(default)]
    pub(super) state: RequiredState,
    /// The field of the `forEach` object that lists its nodes' networks. With it, a DaemonSet may
    /// want no Pods as long as no Node is in them.
    pub(super) node_cidrs: Option<String>,
    /// Whether its Pods do without the component's ConfigMap, and so lack its hash.
    #[serde(default)]
    pub(super) unconfigured: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(super) enum WorkloadKind {
    Deployment,
    DaemonSet,
    StatefulSet,
}

impl WorkloadKind {
    pub(super) fn as_str(self) -> &'static str {
        ["Deployment", "DaemonSet", "StatefulSet"][self as usize]
    }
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
    /// The new workloads that must be there first.
    pub(super) gate: Vec<Workload>,
    /// Kinds that legacy objects own, which must have new owners first.
    pub(super) dependents: Vec<Dependents>,
    /// The finalizers of legacy objects whose controller is gone by then.
    pub(super) finalizers: Vec<String>,
    /// Further kinds that keep a namespace from being deleted.
    pub(super) protect: Vec<Kind>,
    /// Whether to delete a namespace although it has workloads of no component.
    pub(super) delete_foreign_workloads: bool,
    /// Whether to delete a namespace although it has PersistentVolumeClaims.
    pub(super) delete_volume_claims: bool,
    /// Objects that keep nothing from being deleted, although they point at it.
    pub(super) ignore_references_from: Vec<Ignored>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Ignored {
    /// Such as `StorageClass`.
    kind: String,
    /// Only with this name; a final `*` matches any ending.
    name: Option<String>,
}

impl Ignored {
    /// Without a `name`, whether it covers the whole kind.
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
    /// The field that names it. Without one, any owner of that kind will do.
    pub(super) owner_name: Option<String>,
}

/// What stands for the name of a `forEach` object.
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
    /// The translating module, and the terms on which it is loaded.
    pub fn translator(&self) -> Option<(&ModuleSource, Setup)> {
        let Translation { source, settings, limits, .. } = self.translate.as_ref()?;
        Some((source, Setup { settings: settings.clone(), limits: *limits, ..Setup::default() }))
    }

    /// What the schema cannot say. Several of these would otherwise delete too much.
    pub fn problems(&self) -> Vec<String> {
        let mut problems = Vec::new();
        let mut require =
            |holds: bool, problem: String| problems.extend((!holds).then_some(problem));
        let Legacy { namespaces, definitions } = &self.legacy;
        // Names become parts of URLs.
        let is_name = |name: &str| {
            name.starts_with(|it: char| it.is_ascii_alphanumeric())
                && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-.:_".contains(&it))
        };
        let mut names: Vec<_> =
            [&self.namespace].into_iter().chain(namespaces).chain(definitions).cloned().collect();
        require(
            !namespaces.is_empty() || !definitions.is_empty(),
            "`legacy` names no namespace and no definition".into(),
        );
        for name in definitions.iter().filter(|name| name.ends_with(".plimsoll.dev")) {
            require(false, format!("`{name}` is one of the operator's own definitions"));
        }
        let mut inputs = BTreeSet::new();
        for Input { name, .. } in self.translate.iter().flat_map(|it| &it.inputs) {
            require(inputs.insert(name), format!("two inputs are called `{name}`"));
        }
        for component in &self.components {
            let Component { name, namespace, selectors, for_each, config, hand_over, gate } =
                component;
            let about = |problem: &str| format!("component `{name}` {problem}");
            require(namespaces.contains(namespace), about("is not in one of `legacy.namespaces`"));
            require(
                !selectors.is_empty() && selectors.iter().all(|it| !it.is_empty()),
                about("needs `selectors`, each with at least one label"),
            );
            require(!gate.is_empty(), about("needs a workload in its `gate`"));
            let targets = config.iter().flat_map(|it| &it.to).chain(gate.iter().map(|it| &it.name));
            for target in targets {
                let is_plain = !target.contains(PLACEHOLDER);
                require(is_plain || for_each.is_some(), about("uses `$(name)` without `forEach`"));
                names.push(target.replace(PLACEHOLDER, "name"));
            }
            require(
                for_each.is_some() || gate.iter().all(|it| it.node_cidrs.is_none()),
                about("uses `nodeCidrs` without `forEach`"),
            );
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
