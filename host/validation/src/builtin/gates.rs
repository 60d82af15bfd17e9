//! The fields that a release drops unless a feature gate is turned on.

use std::{ops::RangeInclusive, sync::LazyLock};

use plimsoll_defaults::tree::{items, take, text};
use serde_json::Value;

use crate::KubernetesVersion;

/// A field that the API server ignores by default.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GatedField {
    /// The field's path without indexes, such as `spec.volumes[].image`.
    pub path: String,
    /// The feature gate that turns it on.
    pub gate: &'static str,
    pointer: String,
}

/// A gate, the minor releases in which it is off by default, and its fields. In a path, `[]` stands
/// for each item of a list, and `|` separates the names that one step may have.
type Gate = (&'static str, RangeInclusive<u8>, &'static [&'static str]);

/// No release that has been compared turns these on.
const STILL_OFF: u8 = u8::MAX;

/// The paths start at a Pod's spec.
const OF_PODS: [Gate; 17] = [
    (
        "ClusterTrustBundleProjection",
        0..=STILL_OFF,
        &["volumes[].projected.sources[].clusterTrustBundle"],
    ),
    (
        "ContainerRestartRules",
        34..=STILL_OFF,
        &["containers[]|initContainers[].restartPolicy|restartPolicyRules"],
    ),
    (
        "ContainerStopSignals",
        0..=STILL_OFF,
        &["containers[]|initContainers[].lifecycle.stopSignal"],
    ),
    (
        "DynamicResourceAllocation",
        0..=33,
        &["resourceClaims", "containers[]|initContainers[].resources.claims"],
    ),
    ("EnvFiles", 0..=STILL_OFF, &["containers[]|initContainers[].env[].valueFrom.fileKeyRef"]),
    ("HostnameOverride", 0..=STILL_OFF, &["hostnameOverride"]),
    ("ImageVolume", 0..=STILL_OFF, &["volumes[].image"]),
    ("InPlacePodVerticalScaling", 0..=32, &["containers[]|initContainers[].resizePolicy"]),
    (
        "MatchLabelKeysInPodAffinity",
        0..=30,
        &[
            "affinity.podAffinity|podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[].matchLabelKeys|mismatchLabelKeys",
            "affinity.podAffinity|podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[].podAffinityTerm.matchLabelKeys|mismatchLabelKeys",
        ],
    ),
    ("PodCertificateRequest", 0..=STILL_OFF, &["volumes[].projected.sources[].podCertificate"]),
    ("PodLevelResources", 0..=33, &["resources"]),
    ("ProcMountType", 0..=32, &["containers[]|initContainers[].securityContext.procMount"]),
    (
        "RecursiveReadOnlyMounts",
        0..=30,
        &["containers[]|initContainers[].volumeMounts[].recursiveReadOnly"],
    ),
    ("SELinuxChangePolicy", 0..=32, &["securityContext.seLinuxChangePolicy"]),
    ("SupplementalGroupsPolicy", 0..=32, &["securityContext.supplementalGroupsPolicy"]),
    ("UserNamespacesSupport", 0..=32, &["hostUsers"]),
    (
        "VolumeAttributesClass",
        0..=33,
        &["volumes[].ephemeral.volumeClaimTemplate.spec.volumeAttributesClassName"],
    ),
];

/// The paths start at the root of these kinds.
const OF_OTHERS: [(&[&str], Gate); 7] = [
    (&["CronJob"], ("JobManagedBy", 0..=31, &["spec.jobTemplate.spec.managedBy"])),
    (&["CronJob"], ("JobSuccessPolicy", 0..=30, &["spec.jobTemplate.spec.successPolicy"])),
    (
        &["EndpointSlice"],
        ("PreferSameTrafficDistribution", 0..=33, &["endpoints[].hints.forNodes"]),
    ),
    (&["Job"], ("JobManagedBy", 0..=31, &["spec.managedBy"])),
    (&["Job"], ("JobSuccessPolicy", 0..=30, &["spec.successPolicy"])),
    (
        &["PersistentVolume", "PersistentVolumeClaim"],
        ("VolumeAttributesClass", 0..=33, &["spec.volumeAttributesClassName"]),
    ),
    (&["Service"], ("ServiceTrafficDistribution", 0..=30, &["spec.trafficDistribution"])),
];

/// One path of a [`Gate`].
struct GatedPath {
    /// The kinds at whose root it starts, or `None` if it starts at a Pod's spec.
    kinds: Option<&'static [&'static str]>,
    gate: &'static str,
    off_in: RangeInclusive<u8>,
    /// The names that each step may have.
    steps: Vec<Vec<&'static str>>,
}

/// Split once, since splitting a path takes longer than following it in an object.
static PATHS: LazyLock<Vec<GatedPath>> = LazyLock::new(|| {
    let of_pods = OF_PODS.map(|gate| (None, gate));
    let of_others = OF_OTHERS.map(|(kinds, gate)| (Some(kinds), gate));
    let mut all = Vec::new();
    for (kinds, (gate, off_in, paths)) in of_pods.into_iter().chain(of_others) {
        for path in paths {
            let steps = path.split('.').map(|step| step.split('|').collect()).collect();
            all.push(GatedPath { kinds, gate, off_in: off_in.clone(), steps });
        }
    }
    all
});

fn pod_spec(kind: &str) -> Option<&'static str> {
    match kind {
        "Pod" => Some("/spec"),
        "PodTemplate" => Some("/template/spec"),
        "CronJob" => Some("/spec/jobTemplate/spec/template/spec"),
        "DaemonSet"
        | "Deployment"
        | "Job"
        | "ReplicaSet"
        | "ReplicationController"
        | "StatefulSet" => Some("/spec/template/spec"),
        _ => None,
    }
}

/// The fields of `object`, of a built-in kind, that `release` drops by default.
pub fn gated_fields(object: &Value, release: KubernetesVersion) -> Vec<GatedField> {
    let kind = text(&object["kind"]);
    let spec = pod_spec(kind).and_then(|at| Some((at, object.pointer(at)?)));
    let mut found = Vec::new();
    for GatedPath { kinds, gate, off_in, steps } in PATHS.iter() {
        let start = match kinds {
            Some(kinds) => kinds.contains(&kind).then_some(("", object)),
            None => spec,
        };
        let Some((at, root)) = start.filter(|_| off_in.contains(&release.minor())) else {
            continue;
        };
        let fields = pointers(root, steps).into_iter().map(|it| format!("{at}{it}"));
        found.extend(
            fields.filter(|it| !is_sidecars_policy(object, it)).map(|pointer| GatedField {
                path: without_indexes(&pointer),
                gate,
                pointer,
            }),
        );
    }
    found
}

fn is_sidecars_policy(object: &Value, pointer: &str) -> bool {
    pointer.contains("/initContainers/") && object.pointer(pointer).is_some_and(|it| it == "Always")
}

/// The pointers from `value` to the fields at `steps` that are set.
fn pointers(value: &Value, steps: &[Vec<&str>]) -> Vec<String> {
    let mut found = Vec::new();
    let Some((names, rest)) = steps.split_first().filter(|_| !value.is_null()) else {
        return if value.is_null() { found } else { vec![String::new()] };
    };
    for name in names {
        let Some(list) = name.strip_suffix("[]") else {
            found.extend(pointers(&value[name], rest).iter().map(|it| format!("/{name}{it}")));
            continue;
        };
        for (index, item) in items(&value[list]).iter().enumerate() {
            found.extend(pointers(item, rest).iter().map(|it| format!("/{list}/{index}{it}")));
        }
    }
    found
}

fn without_indexes(pointer: &str) -> String {
    let steps =
        pointer.split('/').skip(1).map(|it| if it.parse::<usize>().is_ok() { "[]" } else { it });
    steps.collect::<Vec<_>>().join(".").replace(".[]", "[]")
}

/// `object` as `release` validates it by default.
pub(super) fn without_gated_fields(object: &Value, release: KubernetesVersion) -> Value {
    let mut rest = object.clone();
    gated_fields(object, release).iter().for_each(|field| remove(&mut rest, &field.pointer));
    rest
}

fn remove(object: &mut Value, pointer: &str) {
    let Some((at, name)) = pointer.rsplit_once('/') else { return };
    let Some(parent) = object.pointer_mut(at) else { return };
    take(parent, name);
    // A variable whose only source is gated is valid on a cluster that has the gate.
    if at.ends_with("/valueFrom") && parent.as_object().is_some_and(|map| map.is_empty()) {
        remove(object, at);
    }
}
