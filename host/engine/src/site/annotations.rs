//! The `plimsoll.dev/` annotations, with which a template says how an object is applied.

use std::collections::BTreeSet;

use plimsoll_contract::Diagnostic;
use plimsoll_runtime::suggest;
use serde_json::{Value, json};

use super::{
    hash::{Hashes, template_pointer},
    key::{ObjectKey, sha256},
};
use crate::json::{items, text};

const PREFIX: &str = "plimsoll.dev/";
const NAMES: [&str; 13] = [
    "adopt",
    "allow-narrowing",
    "autoscaled",
    "ca-from",
    "ignore-references",
    "managed-keys",
    "preserve",
    "prune",
    "recreate",
    "roll-on",
    "shared",
    "take-over",
    "wait-for",
];

/// How to apply one object. Most fields are the annotation of the same name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ApplyOptions {
    /// One copy serves all Sites.
    pub shared: bool,
    /// Users may edit the data, and their edits stay.
    pub preserve: bool,
    /// Delete and create the object when an immutable field changes.
    pub recreate: bool,
    /// Take over an existing object that Plimsoll did not create.
    pub adopt: bool,
    /// Apply a CRD even if stored objects may no longer fit it.
    pub allow_narrowing: bool,
    /// Leave `replicas` to an autoscaler.
    pub autoscaled: bool,
    /// Paths that stay managed in a preserved ConfigMap: a data key, then fields in that file.
    pub managed_keys: Vec<Vec<String>>,
    /// The field managers whose fields an adoption takes.
    pub take_over: Vec<String>,
    /// The ConfigMaps and Secrets whose changes restart the workload.
    pub roll_on: Vec<ObjectKey>,
    /// The objects that must be healthy before this one is applied.
    pub wait_for: Vec<ObjectKey>,
    /// The ConfigMap or Secret, and the key in it, that holds the `caBundle`.
    pub ca_from: Option<(ObjectKey, String)>,
    /// The Services that a webhook configuration or an APIService points at.
    pub services: BTreeSet<ObjectKey>,
}

fn annotation<'a>(object: &'a Value, name: &str) -> &'a Value {
    &object["metadata"]["annotations"][format!("{PREFIX}{name}")]
}

/// Whether an object, rendered or live, may ever be deleted.
pub fn is_prunable(object: &Value) -> bool {
    // Deleting one of these kinds also deletes other objects or data.
    let key = ObjectKey::of(object);
    let holds_more = key.is_definition()
        || matches!(
            key.group_kind(),
            ("", "Namespace" | "PersistentVolume" | "PersistentVolumeClaim")
        );
    let is_kept = text(&object["metadata"]["annotations"]["helm.sh/resource-policy"])
        .trim()
        .eq_ignore_ascii_case("keep");
    annotation(object, "prune").as_str().map_or(!holds_more && !is_kept, |value| value == "true")
}

/// Whether an object has the `preserve` annotation.
pub fn is_preserved(object: &Value) -> bool {
    annotation(object, "preserve") == "true"
}

/// Parses a YAML or JSON file in a ConfigMap. An empty file is an empty map.
pub fn parse_config_file(file: &str) -> Option<Value> {
    let document = plimsoll_yaml::read_one(file.as_bytes()).ok()?;
    Some(document.map_or_else(|| json!({}), |document| document.value))
}

/// The value of the managed key at `path` in a rendered ConfigMap.
pub fn managed_value(object: &Value, path: &[String]) -> Option<Value> {
    let (key, inside) = path.split_first()?;
    let file = object["data"].get(key)?;
    if inside.is_empty() {
        return Some(file.clone());
    }
    inside.iter().try_fold(&parse_config_file(text(file))?, |tree, step| tree.get(step)).cloned()
}

fn problem(name: &str, what: &str) -> Diagnostic {
    Diagnostic::new(format!("`{PREFIX}{name}` {what}"))
}

impl ApplyOptions {
    pub(super) fn read(key: &ObjectKey, object: &Value) -> Result<Self, Diagnostic> {
        let all = object["metadata"]["annotations"].as_object().into_iter().flatten();
        let mut names = all.filter_map(|(name, _)| name.strip_prefix(PREFIX));
        // Plimsoll's own resources have annotations of their own.
        if let Some(name) = names.find(|name| !NAMES.contains(name) && key.group != "plimsoll.dev")
        {
            let help = suggest::advice(name, NAMES);
            return Err(Diagnostic { help, ..problem(name, "is not a known annotation") });
        }
        let switch = |name| match annotation(object, name) {
            Value::Null => Ok(false),
            value if value == "true" || value == "false" => Ok(value == "true"),
            _ => Err(problem(name, "must be `\"true\"` or `\"false\"`")),
        };
        let list = |name| {
            text(annotation(object, name)).split(',').map(str::trim).filter(|it| !it.is_empty())
        };
        let reference = |entry: &str| {
            let (kind, name) = entry.split_once('/').unwrap_or(("ConfigMap", entry));
            ObjectKey::new("", kind, &key.namespace, name)
        };
        switch("prune")?;
        switch("ignore-references")?;
        let mut options = Self {
            shared: switch("shared")?,
            preserve: switch("preserve")?,
            recreate: switch("recreate")?,
            adopt: switch("adopt")?,
            allow_narrowing: switch("allow-narrowing")?,
            autoscaled: switch("autoscaled")?,
            managed_keys: list("managed-keys")
                .map(|it| it.split('/').map(Into::into).collect())
                .collect(),
            take_over: list("take-over").map(Into::into).collect(),
            roll_on: list("roll-on").map(reference).collect(),
            wait_for: list("wait-for").map(reference).collect(),
            ca_from: None,
            services: services(key, object),
        };
        if let Some(source) = annotation(object, "ca-from").as_str() {
            let Some(service) = options.services.first() else {
                return Err(problem(
                    "ca-from",
                    "needs a webhook or an APIService with a `service`",
                ));
            };
            let [kind @ ("ConfigMap" | "Secret"), name, entry] =
                source.split('/').collect::<Vec<_>>()[..]
            else {
                return Err(problem(
                    "ca-from",
                    "must be `ConfigMap/NAME/KEY` or `Secret/NAME/KEY`",
                ));
            };
            options.ca_from =
                Some((ObjectKey::new("", kind, &service.namespace, name), entry.into()));
        }
        options.check(key, object)?;
        Ok(options)
    }

    fn check(&self, key: &ObjectKey, object: &Value) -> Result<(), Diagnostic> {
        let scales = matches!(key.group_kind(), ("apps", "Deployment" | "StatefulSet"));
        let rolls = (scales
            || matches!(key.group_kind(), ("apps", "DaemonSet") | ("batch", "CronJob")))
            && object.pointer(template_pointer(key)).is_some_and(Value::is_object);
        let is_name = |it: &str| it.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
        let rules = [
            (
                self.preserve && !key.is_config() && !key.is_definition(),
                "preserve",
                "is only for ConfigMaps and Secrets, and for CRDs",
            ),
            (self.allow_narrowing && !key.is_definition(), "allow-narrowing", "is only for CRDs"),
            (
                !self.managed_keys.is_empty() && (!self.preserve || key.kind != "ConfigMap"),
                "managed-keys",
                "is only for a preserved ConfigMap",
            ),
            (!self.roll_on.is_empty() && !rolls, "roll-on", "needs a workload with a Pod template"),
            (
                !self.roll_on.iter().all(ObjectKey::is_config),
                "roll-on",
                "takes only ConfigMaps and Secrets",
            ),
            (self.autoscaled && !scales, "autoscaled", "is only for Deployments and StatefulSets"),
            (!self.take_over.is_empty() && !self.adopt, "take-over", "needs `plimsoll.dev/adopt`"),
            (
                self.recreate && (self.preserve || !is_prunable(object)),
                "recreate",
                "would delete an object that is to be kept",
            ),
        ];
        if let Some((_, name, what)) = rules.into_iter().find(|(broken, ..)| *broken) {
            return Err(problem(name, what));
        }
        if !self.services.iter().all(|it| it.namespace().is_some_and(is_name) && is_name(&it.name))
        {
            return Err(Diagnostic::new("a `service` needs a valid `namespace` and `name`"));
        }
        for path in &self.managed_keys {
            if managed_value(object, path).is_none() {
                let what = format!("names `{}`, which the template does not set", path.join("/"));
                return Err(problem("managed-keys", &what));
            }
        }
        Ok(())
    }

    /// Checks references against the earlier objects of the same set, and the shared ones.
    pub(super) fn resolve(
        &mut self,
        key: &ObjectKey,
        peers: &[&ObjectKey],
        common: &[&ObjectKey],
    ) -> Result<(), Diagnostic> {
        let unknown = |name, wanted: &ObjectKey, rule| {
            problem(name, &format!("names {} `{}`, which is not {rule}", wanted.kind, wanted.name))
        };
        let is_rendered = |wanted: &&ObjectKey| peers.iter().chain(common).any(|it| it == wanted);
        if let Some(wanted) = self.roll_on.iter().find(|wanted| !is_rendered(wanted)) {
            return Err(unknown("roll-on", wanted, "rendered with it"));
        }
        let peers = || peers.iter().copied();
        for wanted in &mut self.wait_for {
            let named = || peers().filter(|it| it.kind == wanted.kind && it.name == wanted.name);
            let found = named().find(|it| it.namespace == key.namespace).or_else(|| named().next());
            *wanted =
                found.ok_or_else(|| unknown("wait-for", wanted, "applied before it"))?.clone();
        }
        if self.wait_for.is_empty() && !self.services.is_empty() {
            self.wait_for =
                peers().filter(|it| it.group_kind() == ("apps", "Deployment")).cloned().collect();
        }
        Ok(())
    }

    /// The hash for the Pod template. Fails with the first `roll-on` source that `known` lacks.
    pub fn config_hash(&self, known: &Hashes) -> Result<Option<String>, &ObjectKey> {
        let hashes = self.roll_on.iter().map(|key| known.get(key).map(String::as_str).ok_or(key));
        Ok(match hashes.collect::<Result<Vec<_>, _>>()?[..] {
            [] => None,
            [one] => Some(one.into()),
            ref several => Some(sha256(several.join(","))),
        })
    }
}

fn services(key: &ObjectKey, object: &Value) -> BTreeSet<ObjectKey> {
    let hooks = items(&object["webhooks"]).iter().map(|hook| &hook["clientConfig"]);
    (hooks.chain([&object["spec"]]).map(|config| &config["service"]))
        .filter(|service| key.is_registration() && service.is_object())
        .map(|service| {
            ObjectKey::new("", "Service", text(&service["namespace"]), text(&service["name"]))
        })
        .collect()
}
