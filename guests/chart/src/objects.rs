//! Helm's own types, and `.Capabilities`.

use bstr::ByteSlice;
use plimsoll_gotemplate::{Element, Map, Stringer, Type, Value};
use plimsoll_sdk::contract::chart::Capabilities;

pub(crate) static VALUES: Type = Type::new("common.Values", "map")
    .with(&["AsMap", "Table", "PathValue", "YAML"], Stringer::None);
pub(crate) static FILES: Type = Type::new("engine.files", "map")
    .of(Element::Bytes)
    .with(&["Get", "GetBytes", "Glob", "Lines", "AsConfig", "AsSecrets"], Stringer::None);
static CAPABILITIES: Type = Type::new("*common.Capabilities", "ptr");
static KUBERNETES_VERSION: Type = Type::new("common.KubeVersion", "struct")
    .with(&["GitVersion", "String"], Stringer::Pointer(short_version));
static API_VERSIONS: Type = Type::new("common.VersionSet", "slice").with(&["Has"], Stringer::None);
static HELM_VERSION: Type = Type::new("version.BuildInfo", "struct");

/// What Helm claims to be served when it has no cluster, whatever the version of Kubernetes.
const ASSUMED_GROUPS: [(&str, &str); 21] = [
    ("admissionregistration.k8s.io", "v1 v1alpha1 v1beta1"),
    ("internal.apiserver.k8s.io", "v1alpha1"),
    ("apps", "v1 v1beta1 v1beta2"),
    ("authentication.k8s.io", "v1 v1alpha1 v1beta1"),
    ("authorization.k8s.io", "v1 v1beta1"),
    ("autoscaling", "v1 v2"),
    ("batch", "v1 v1beta1"),
    ("certificates.k8s.io", "v1 v1beta1 v1alpha1"),
    ("coordination.k8s.io", "v1alpha2 v1beta1 v1"),
    ("discovery.k8s.io", "v1 v1beta1"),
    ("events.k8s.io", "v1 v1beta1"),
    ("extensions", "v1beta1"),
    ("flowcontrol.apiserver.k8s.io", "v1 v1beta1 v1beta2 v1beta3"),
    ("networking.k8s.io", "v1 v1beta1"),
    ("node.k8s.io", "v1 v1alpha1 v1beta1"),
    ("policy", "v1 v1beta1"),
    ("rbac.authorization.k8s.io", "v1 v1beta1 v1alpha1"),
    ("resource.k8s.io", "v1 v1beta2 v1beta1 v1alpha3"),
    ("scheduling.k8s.io", "v1alpha2 v1beta1 v1"),
    ("storage.k8s.io", "v1beta1 v1 v1alpha1"),
    ("storagemigration.k8s.io", "v1beta1"),
];

/// The map at a path of keys that are separated by dots.
pub(crate) fn table(root: &Map, path: &str) -> Option<Map> {
    path.split('.').try_fold(root.clone(), |map, key| match map.get(key)? {
        Value::Map(inner) => Some(inner),
        _ => None,
    })
}

/// The value at such a path, unless it is a map.
pub(crate) fn leaf(root: &Map, path: &str) -> Option<Value> {
    let found = match path.rsplit_once('.') {
        Some((parent, key)) => table(root, parent)?.get(key),
        None => root.get(path),
    };
    found.filter(|value| !matches!(value, Value::Map(_)))
}

/// The version of `.Capabilities.KubeVersion` without a vendor's suffix.
pub(crate) fn short_version(version: &Value) -> String {
    version.field("short").map(|it| it.text().to_str_lossy().into_owned()).unwrap_or_default()
}

pub(crate) fn capabilities(given: &Capabilities) -> Value {
    let full = format!("v{}", given.kubernetes_version.trim_start_matches('v'));
    let short = full.split(['-', '+']).next().unwrap_or_default();
    let part = |index| short[1..].split('.').nth(index).unwrap_or_default().into();
    let version = [
        ("Version", full.as_str().into()),
        ("short", short.into()),
        ("Major", part(0)),
        ("Minor", part(1)),
    ];

    let groups = ASSUMED_GROUPS.into_iter().chain([("apiextensions.k8s.io", "v1beta1 v1")]);
    let grouped =
        groups.flat_map(|(group, all)| all.split(' ').map(move |it| format!("{group}/{it}")));
    let assumed = ["v1".to_owned()].into_iter().chain(grouped).filter(|_| !given.is_discovered);
    let api_versions =
        Value::list(&API_VERSIONS, assumed.chain(given.api_versions.iter().cloned()));

    let empty = || Value::from("");
    let helm = [
        ("Version", "v4.2.0".into()),
        ("GitCommit", empty()),
        ("GitTreeState", empty()),
        ("GoVersion", empty()),
        ("KubeClientVersion", "v1.36".into()),
    ];
    let fields = [
        ("KubeVersion", Value::of_fields(&KUBERNETES_VERSION, version)),
        ("APIVersions", api_versions),
        ("HelmVersion", Value::of_fields(&HELM_VERSION, helm)),
    ];
    Value::of_fields(&CAPABILITIES, fields)
}
