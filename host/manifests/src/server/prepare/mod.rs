//! Prepares an object for storage, as the API server does between mutation and validation.
//!
//! Values that the server would allocate get fixed placeholders, so that policies find the fields.

mod service;

use plimsoll_defaults::{
    Schema,
    tree::{copy, entries, fill, fill_map, map_at, set, take, text},
};
use serde_json::{Value, json};

use super::{
    lookup::name_of,
    plugins::{SUFFIX, add_once},
    pod::{self, EPOCH},
};
use crate::request::RequestAttributes;

const UID: &str = "00000000-0000-0000-0000-000000000000";
const MAX_GENERATED_PREFIX: usize = 58;
const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

/// The built-in kinds that have a `metadata.generation`. Every custom kind has one.
const KINDS_WITH_GENERATION: [&str; 21] = [
    "CronJob",
    "CustomResourceDefinition",
    "DaemonSet",
    "Deployment",
    "DeviceClass",
    "EndpointSlice",
    "FlowSchema",
    "Ingress",
    "IngressClass",
    "Job",
    "NetworkPolicy",
    "Pod",
    "PodDisruptionBudget",
    "PodTemplate",
    "PriorityClass",
    "PriorityLevelConfiguration",
    "ReplicaSet",
    "ReplicationController",
    "ResourceSlice",
    "ServiceCIDR",
    "StatefulSet",
];

/// The fields of `spec` that a controller sets, and that `kubectl apply` therefore leaves alone.
const ASSIGNED_LATER: [(&str, &[&str]); 4] = [
    ("Node", &["podCIDR", "podCIDRs", "providerID"]),
    ("PersistentVolume", &["claimRef"]),
    ("PersistentVolumeClaim", &["storageClassName", "volumeName"]),
    ("Pod", &["nodeName"]),
];

const SERVER_FIELDS: [&str; 5] =
    ["uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"];

/// Whether `object` was read from a cluster, rather than written for one.
pub(super) fn is_stored(object: &Value) -> bool {
    object["metadata"]["uid"].is_string()
}

/// Drops the metadata that a client cannot set on a new object.
pub(super) fn clear_server_fields(object: &mut Value) {
    if let Some(metadata) = object.get_mut("metadata") {
        SERVER_FIELDS.iter().for_each(|field| drop(take(metadata, field)));
    }
}

fn has_status_subresource(schema: Schema<'_>) -> bool {
    match schema {
        Schema::Builtin(builtin) => builtin.empty_status().is_some(),
        Schema::Custom(schema) => schema[crate::definitions::HAS_STATUS] == true,
        Schema::Unknown => false,
    }
}

pub(super) fn create(head: &RequestAttributes, schema: Schema<'_>, object: &mut Value) {
    if head.has_other_object_kind() {
        return;
    }
    let metadata = map_at(object, "metadata");
    set(metadata, "uid", UID);
    set(metadata, "creationTimestamp", EPOCH);
    if let Some(prefix) = metadata["generateName"].as_str() {
        let name =
            format!("{}{SUFFIX}", &prefix[..prefix.floor_char_boundary(MAX_GENERATED_PREFIX)]);
        fill(metadata, "name", name);
    }
    let Schema::Builtin(builtin) = schema else {
        set(metadata, "generation", 1);
        if has_status_subresource(schema) {
            take(object, "status");
        }
        return;
    };
    if KINDS_WITH_GENERATION.contains(&head.kind.as_str()) {
        set(metadata, "generation", 1);
    }
    // A kubelet registers its Node with a status.
    if let Some(status) = builtin.empty_status().filter(|_| head.kind != "Node") {
        set(object, "status", status);
    }
    fill_generated_fields(head, object, &Value::Null);
    match head.kind.as_str() {
        "CertificateSigningRequest" => {
            for field in ["username", "uid", "groups", "extra"] {
                copy(map_at(object, "spec"), field, head.user());
            }
        }
        "Namespace" => {
            set(map_at(object, "status"), "phase", "Active");
            add_once(map_at(object, "spec"), "finalizers", "kubernetes".into());
            let name = name_of(object).to_owned();
            set(map_at(map_at(object, "metadata"), "labels"), "kubernetes.io/metadata.name", name);
        }
        "PersistentVolume" => {
            set(object, "status", json!({"phase": "Pending", "lastPhaseTransitionTime": EPOCH}))
        }
        "PersistentVolumeClaim" => set(map_at(object, "status"), "phase", "Pending"),
        _ => {}
    }
}

/// Fills in the fields that are set at creation, and that an update keeps if a manifest omits them.
fn fill_generated_fields(head: &RequestAttributes, object: &mut Value, old: &Value) {
    match head.kind.as_str() {
        "DaemonSet" => {
            let earlier =
                text(&old["metadata"]["annotations"][TEMPLATE_GENERATION]).parse().unwrap_or(0_i64);
            let step = i64::from(object["spec"]["template"] != old["spec"]["template"]);
            let annotations = map_at(map_at(object, "metadata"), "annotations");
            let own =
                text(&annotations[TEMPLATE_GENERATION]).parse().ok().filter(|_| old.is_null());
            set(
                annotations,
                TEMPLATE_GENERATION,
                own.unwrap_or(earlier.saturating_add(step)).max(1).to_string(),
            );
        }
        "Job" if object["spec"]["manualSelector"] != true => job(object),
        "PersistentVolumeClaim" => data_sources(map_at(object, "spec"), &old["spec"]),
        "Pod" => pod::prepare(object),
        "Service" => service::allocate(map_at(object, "spec"), &old["spec"]),
        _ => {}
    }
}

pub(super) fn update(
    head: &RequestAttributes,
    schema: Schema<'_>,
    object: &mut Value,
    old: &Value,
) {
    if head.has_other_object_kind() {
        return;
    }
    let is_from_manifest = !is_stored(object);
    let metadata = map_at(object, "metadata");
    for field in SERVER_FIELDS.iter().chain(&["resourceVersion"]) {
        fill(metadata, field, old["metadata"][field].clone());
    }
    copy(metadata, "generation", &old["metadata"]);
    if head.target().subresource == "status" {
        return copy(object, "spec", old);
    }
    if matches!(schema, Schema::Builtin(_)) && is_from_manifest {
        for field in
            ASSIGNED_LATER.iter().filter(|(kind, _)| *kind == head.kind).flat_map(|it| it.1)
        {
            fill(map_at(object, "spec"), field, old["spec"][field].clone());
        }
    }
    if matches!(schema, Schema::Builtin(_))
        && (is_from_manifest || !matches!(&*head.kind, "Job" | "Pod"))
    {
        fill_generated_fields(head, object, old);
        if head.kind == "Namespace" {
            copy(object, "spec", old);
        }
    }
    if has_status_subresource(schema) {
        copy(object, "status", old);
    }
    let has_changed = entries(object).chain(entries(old)).any(|(key, _)| key != "metadata" && object[key] != old[key])
        // A Deployment's annotations are copied to its ReplicaSets.
        || head.kind == "Deployment" && object["metadata"]["annotations"] != old["metadata"]["annotations"];
    if let Some(generation) = old["metadata"]["generation"].as_i64().filter(|_| has_changed) {
        set(map_at(object, "metadata"), "generation", generation.saturating_add(1));
    }
}

/// Makes a claim's two fields for its source agree.
fn data_sources(spec: &mut Value, old: &Value) {
    let source = &spec["dataSource"];
    let is_known = matches!(
        (text(&source["apiGroup"]), text(&source["kind"])),
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
    );
    // On its own, the older field takes only these kinds, and the server drops any other.
    if !is_known && spec["dataSourceRef"].is_null() && old["dataSource"].is_null() {
        take(spec, "dataSource");
    }
    fill(spec, "dataSourceRef", spec["dataSource"].clone());
    if spec["dataSourceRef"].get("namespace").is_none() {
        fill(spec, "dataSource", spec["dataSourceRef"].clone());
    }
}

fn job(job: &mut Value) {
    let (labels, uid) =
        (plimsoll_validation::job_labels(&job["metadata"]), job["metadata"]["uid"].clone());
    // In the server, a Job without labels of its own shares one map with its template.
    let is_shared = job["metadata"]["labels"].is_null();
    let spec = map_at(job, "spec");
    fill_map(map_at(map_at(spec, "template"), "metadata"), "labels", &labels);
    let selector = json!({"batch.kubernetes.io/controller-uid": uid});
    fill_map(map_at(spec, "selector"), "matchLabels", &selector);
    if is_shared {
        let labels = spec["template"]["metadata"]["labels"].clone();
        set(map_at(job, "metadata"), "labels", labels);
    }
}
