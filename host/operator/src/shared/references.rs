//! Finds the objects that an object refers to, so that they are not deleted while in use.

use std::collections::BTreeSet;

use plimsoll_engine::{
    json::{is_terminating, items, text},
    site::ObjectKey,
};
use plimsoll_kube::health::condition;
use serde_json::Value;

pub(crate) const ADMISSION: &str = "admissionregistration.k8s.io/v1";
pub(crate) const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// The kinds that run Pods, each with its `apiVersion`.
pub(crate) const WORKLOADS: [(&str, &str); 8] = [
    ("apps/v1", "Deployment"),
    ("apps/v1", "DaemonSet"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "ReplicaSet"),
    ("batch/v1", "CronJob"),
    ("batch/v1", "Job"),
    ("v1", "ReplicationController"),
    ("v1", "Pod"),
];

/// The kinds that a Pod can refer to.
pub(crate) const USED_BY_PODS: [&str; 5] =
    ["ConfigMap", "PersistentVolumeClaim", "PriorityClass", "Secret", "ServiceAccount"];

/// In a [`Target`] or a [`ReferringKind`]: a ConfigMap, a Secret or a custom resource.
const DATA: &str = "";

/// A built-in kind, other than a workload, that has references.
pub(crate) struct ReferringKind {
    pub(crate) api_version: &'static str,
    pub(crate) kind: &'static str,
    /// Whether some clusters do not serve it.
    pub(crate) is_optional: bool,
    targets: Kinds,
}

type Kinds = &'static [&'static str];

const fn holder(api_version: &'static str, kind: &'static str, targets: Kinds) -> ReferringKind {
    ReferringKind { api_version, kind, is_optional: false, targets }
}

/// A kind of admission policy or binding, which older clusters do not serve.
const fn policy(kind: &'static str, targets: Kinds) -> ReferringKind {
    ReferringKind { api_version: ADMISSION, kind, is_optional: true, targets }
}

const DEFINITION: &str = "CustomResourceDefinition";

pub(crate) const REFERRING_KINDS: [ReferringKind; 15] = [
    holder(ADMISSION, "ValidatingWebhookConfiguration", &["Service"]),
    holder(ADMISSION, "MutatingWebhookConfiguration", &["Service"]),
    holder("apiregistration.k8s.io/v1", "APIService", &["Service"]),
    holder("apiextensions.k8s.io/v1", DEFINITION, &["Service"]),
    holder("v1", "Service", &["Service"]),
    holder("networking.k8s.io/v1", "Ingress", &["Service", "Secret"]),
    holder("networking.k8s.io/v1", "IngressClass", &[DATA]),
    holder("v1", "PersistentVolume", &["Secret"]),
    holder("storage.k8s.io/v1", "StorageClass", &["Secret"]),
    holder(RBAC, "ClusterRoleBinding", &["ServiceAccount", "ClusterRole"]),
    holder(RBAC, "RoleBinding", &["ServiceAccount", "ClusterRole", "Role"]),
    policy("ValidatingAdmissionPolicy", &[DEFINITION]),
    policy("MutatingAdmissionPolicy", &[DEFINITION]),
    policy("ValidatingAdmissionPolicyBinding", &[DATA, "ValidatingAdmissionPolicy"]),
    policy("MutatingAdmissionPolicyBinding", &[DATA, "MutatingAdmissionPolicy"]),
];

impl ReferringKind {
    /// Whether an object of this kind could point at `key`.
    pub(crate) fn may_point_at(&self, key: &ObjectKey) -> bool {
        key.is_namespace() || self.targets.iter().any(|kind| is_of_kind(key, kind))
    }
}

fn is_of_kind(key: &ObjectKey, kind: &str) -> bool {
    if kind == DATA { key.is_config() || key.is_custom() } else { key.kind == kind }
}

/// The object that a reference points at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Target {
    kind: String,
    /// Empty for a cluster-scoped target, or if the reference names no namespace.
    pub(crate) namespace: String,
    /// Empty if a selector chooses the target. For a CRD it is `KIND.GROUP`.
    name: String,
}

impl Target {
    fn new(kind: &str, namespace: &str, name: &str) -> Self {
        Self { kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    /// From a map with a `namespace` and a `name`.
    fn at(kind: &str, reference: &Value) -> Self {
        Self::new(kind, text(&reference["namespace"]), text(&reference["name"]))
    }

    pub(crate) fn is_definition(&self) -> bool {
        self.kind == DEFINITION
    }

    /// Whether deleting `object` deletes this target.
    pub(crate) fn is_deleted_with(&self, object: &Value) -> bool {
        let (key, spec) = (ObjectKey::of(object), &object["spec"]);
        if key.is_namespace() {
            return self.namespace == key.name;
        }
        if key.is_definition() {
            let name = format!("{}.{}", text(&spec["names"]["kind"]), text(&spec["group"]));
            return self.is_definition() && self.name == name;
        }
        let fits = |desired: &str, found: &str| desired.is_empty() || desired == found;
        is_of_kind(&key, &self.kind)
            && !(self.namespace.is_empty() && self.name.is_empty())
            && fits(&self.namespace, &key.namespace)
            && fits(&self.name, &key.name)
    }
}

/// Everything that `object`, of a built-in kind, points at.
pub(crate) fn targets(object: &Value) -> Vec<Target> {
    let (key, spec) = (ObjectKey::of(object), &object["spec"]);
    let local = |kind: &str, name: &Value| Some(Target::new(kind, &key.namespace, name.as_str()?));
    let service = |key: ObjectKey| Target::new("Service", &key.namespace, &key.name);
    let mut found: Vec<_> = services(object).into_iter().map(service).collect();
    match key.kind.as_str() {
        "Service" => found.extend(service_at_host(text(&spec["externalName"])).map(service)),
        "Ingress" => {
            let paths = items(&spec["rules"]).iter().flat_map(|it| items(&it["http"]["paths"]));
            let backends = paths.map(|it| &it["backend"]).chain([&spec["defaultBackend"]]);
            found.extend(backends.filter_map(|it| local("Service", &it["service"]["name"])));
            let keys = items(&spec["tls"]).iter();
            found.extend(keys.filter_map(|it| local("Secret", &it["secretName"])));
        }
        "IngressClass" => found.push(Target::at(DATA, &spec["parameters"])),
        "PersistentVolume" => {
            for source in spec.as_object().into_iter().flat_map(|it| it.values()) {
                let fields = source.as_object().into_iter().flatten();
                let secrets = fields.filter(|it| it.0.to_lowercase().ends_with("secretref"));
                found.extend(secrets.map(|it| Target::at("Secret", it.1)));
                found.extend(secret_parameters(source));
            }
            found.extend(secret_parameters(&object["metadata"]["annotations"]));
        }
        "StorageClass" => found.extend(secret_parameters(&object["parameters"])),
        "ClusterRoleBinding" | "RoleBinding" => {
            let role = &object["roleRef"];
            let home = if role["kind"] == "Role" { key.namespace.as_str() } else { "" };
            found.push(Target::new(text(&role["kind"]), home, text(&role["name"])));
            let named = items(&object["subjects"]).iter().filter_map(|it| accounts(it, object));
            let single = named.filter_map(|it| Some((it.namespace, it.name?)));
            found.extend(single.map(|(home, name)| Target::new("ServiceAccount", home, name)));
        }
        "ValidatingAdmissionPolicy" | "MutatingAdmissionPolicy" => {
            let [version, kind] = ["apiVersion", "kind"].map(|it| text(&spec["paramKind"][it]));
            let group = plimsoll_contract::facts::group(version);
            found.push(Target::new(DEFINITION, "", &format!("{kind}.{group}")));
        }
        "ValidatingAdmissionPolicyBinding" | "MutatingAdmissionPolicyBinding" => {
            found.extend(local(key.kind.trim_end_matches("Binding"), &spec["policyName"]));
            found.push(Target::at(DATA, &spec["paramRef"]));
        }
        _ if key.is_workload() => found.extend(pod_targets(object, &key.namespace)),
        _ => {}
    }
    found
}

/// Visits `value` and everything inside it, children first, each with the name of its field.
fn walk(field: &str, value: &Value, visit: &mut impl FnMut(&str, &Value)) {
    items(value).iter().for_each(|it| walk(field, it, visit));
    value.as_object().into_iter().flatten().for_each(|(name, it)| walk(name, it, visit));
    visit(field, value);
}

/// The references by name and namespace in a custom resource, guessed from its field names.
pub(crate) fn custom_targets(object: &Value) -> Vec<Target> {
    let hints = [
        ("secret", "Secret"),
        ("configmap", "ConfigMap"),
        ("serviceaccount", "ServiceAccount"),
        ("service", "Service"),
        ("backend", "Service"),
        ("ref", DATA),
    ];
    // A VolumeSnapshotClass names Secrets in `parameters`.
    let mut found = secret_parameters(&object["parameters"]);
    let mut visit = |field: &str, value: &Value| {
        if value["namespace"].is_string() && value["name"].is_string() {
            let field = field.to_lowercase();
            let hint = hints.into_iter().find(|it| field.contains(it.0));
            found.extend(hint.map(|it| Target::at(value["kind"].as_str().unwrap_or(it.1), value)));
        }
    };
    let fields = object.as_object().into_iter().flatten();
    for (name, value) in fields.filter(|it| !["metadata", "status"].contains(&it.0.as_str())) {
        walk(name, value, &mut visit);
    }
    found
}

/// The Services that a webhook configuration, an APIService or a CRD has the API server call.
pub(crate) fn services(object: &Value) -> BTreeSet<ObjectKey> {
    let (key, spec) = (ObjectKey::of(object), &object["spec"]);
    if !key.is_registration() && !key.is_definition() {
        return BTreeSet::new();
    }
    let hooks = items(&object["webhooks"]).iter().chain([&spec["conversion"]["webhook"]]);
    let called = |config: &Value| match config["url"].as_str() {
        Some(url) => service_at_host(url.strip_prefix("https://")?.split([':', '/']).next()?),
        None => {
            let [namespace, name] = ["namespace", "name"].map(|it| config["service"][it].as_str());
            Some(ObjectKey::new("", "Service", namespace?, name?))
        }
    };
    hooks.map(|it| &it["clientConfig"]).chain([spec]).filter_map(called).collect()
}

/// The Service that has the DNS name `host`, in any cluster domain.
fn service_at_host(host: &str) -> Option<ObjectKey> {
    match host.to_lowercase().split('.').collect::<Vec<_>>()[..] {
        [name, namespace] | [name, namespace, "svc", ..] | [_, name, namespace, "svc", ..] => {
            Some(ObjectKey::new("", "Service", namespace, name))
        }
        _ => None,
    }
}

/// Storage drivers name a Secret by two entries, as `…-secret-name` and `…-secret-namespace`.
fn secret_parameters(map: &Value) -> Vec<Target> {
    let secret = |(key, namespace): (&String, &Value)| {
        let is_one = key.to_lowercase().replace('-', "").ends_with("secretnamespace");
        let name = text(&map[key.strip_suffix("space").filter(|_| is_one)?]);
        // A template such as `${pvc.name}` can expand to any name.
        Some(Target::new("Secret", namespace.as_str()?, if name.contains('$') { "" } else { name }))
    };
    map.as_object().into_iter().flatten().filter_map(secret).collect()
}

/// One ServiceAccount, or all of a namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Accounts<'a> {
    pub(crate) namespace: &'a str,
    pub(crate) name: Option<&'a str>,
}

impl Accounts<'_> {
    /// Whether the Pods of `workload` run as one of these accounts.
    pub(crate) fn run(self, workload: &Value) -> bool {
        workload["metadata"]["namespace"] == self.namespace
            && self.name.is_none_or(|name| name == account_of(workload))
    }
}

/// The ServiceAccounts that a subject of `binding` names, as a ServiceAccount, User or Group.
pub(crate) fn accounts<'a>(subject: &'a Value, binding: &'a Value) -> Option<Accounts<'a>> {
    let name = text(&subject["name"]);
    let (namespace, name) = match text(&subject["kind"]) {
        "ServiceAccount" => {
            let own = subject["namespace"].as_str().filter(|it| !it.is_empty());
            (own.or(binding["metadata"]["namespace"].as_str())?, Some(name))
        }
        "User" => {
            let (namespace, name) = name.strip_prefix("system:serviceaccount:")?.split_once(':')?;
            (namespace, Some(name))
        }
        _ => (name.strip_prefix("system:serviceaccounts:")?, None),
    };
    Some(Accounts { namespace, name })
}

/// A workload's Pod template, or a Pod itself.
fn pod(workload: &Value) -> &Value {
    match text(&workload["kind"]) {
        "Pod" => workload,
        "CronJob" => &workload["spec"]["jobTemplate"]["spec"]["template"],
        _ => &workload["spec"]["template"],
    }
}

fn account_of(workload: &Value) -> &str {
    let name = pod(workload)["spec"]["serviceAccountName"].as_str();
    name.filter(|it| !it.is_empty()).unwrap_or("default")
}

fn pod_targets(workload: &Value, namespace: &str) -> Vec<Target> {
    let spec = &pod(workload)["spec"];
    let account = Target::new("ServiceAccount", namespace, account_of(workload));
    let mut found =
        vec![account, Target::new("PriorityClass", "", text(&spec["priorityClassName"]))];
    walk("", spec, &mut |field, value| {
        let kind = match field {
            "configMap" | "configMapRef" | "configMapKeyRef" => "ConfigMap",
            "secret" | "secretRef" | "secretKeyRef" | "imagePullSecrets" => "Secret",
            "azureFile" | "nodePublishSecretRef" => "Secret",
            "persistentVolumeClaim" => "PersistentVolumeClaim",
            _ => return,
        };
        let name = ["name", "secretName", "claimName"].iter().find_map(|it| value[*it].as_str());
        let name = name.filter(|it| !it.is_empty() && value["optional"] != true);
        found.extend(name.map(|name| Target::new(kind, namespace, name)));
    });
    found
}

/// Whether `service` sends its traffic to the Pods of `workload`.
pub(crate) fn is_selected_by(workload: &Value, service: &Value) -> bool {
    let (labels, selector) = (&pod(workload)["metadata"]["labels"], &service["spec"]["selector"]);
    let selector = selector.as_object().filter(|it| !it.is_empty());
    workload["metadata"]["namespace"] == service["metadata"]["namespace"]
        && selector.is_some_and(|all| all.iter().all(|(name, value)| labels[name] == *value))
}

/// Whether another workload owns this one. The owner is checked instead, or is being deleted.
pub(crate) fn is_descendant(workload: &Value) -> bool {
    let is_workload =
        |owner: &Value| WORKLOADS.contains(&(text(&owner["apiVersion"]), text(&owner["kind"])));
    items(&workload["metadata"]["ownerReferences"]).iter().any(is_workload)
}

/// Whether a workload has finished or is terminating.
pub(crate) fn has_ended(workload: &Value) -> bool {
    is_terminating(workload)
        || matches!(text(&workload["status"]["phase"]), "Succeeded" | "Failed")
        || ["Complete", "Failed"].iter().any(|name| condition(workload, name, "True").is_some())
}
