//! The rules for Kubernetes' own kinds, with the default feature gates. They are those of 1.34,
//! except where they ask for the release with `Field::since`.
//!
//! A field that is behind a disabled gate is not checked, since one cluster drops it and another
//! takes it. Each kind's rules get the object, and the old object or else `null`.

mod admission;
mod autoscaling;
mod claims;
mod cluster;
mod configuration;
mod endpoints;
mod flow_control;
mod gates;
mod ingress;
mod jobs;
mod network;
mod numbers;
mod pod;
mod quotas;
mod rbac;
mod resources;
mod schedule;
mod selectors;
mod service;
mod storage;
mod volume_sources;
mod workloads;

use plimsoll_contract::facts::group;
use plimsoll_defaults::tree::text;
use serde_json::Value;

pub(crate) use self::admission::client as webhook_client;
pub use self::{
    gates::{GatedField, gated_fields},
    jobs::job_labels,
};
use crate::{
    KubernetesVersion,
    error::FieldError,
    field::{self, Field, Syntax},
    metadata::object_metadata,
    syntax::{dns_1035_label, dns_label, dns_subdomain, path_segment},
};

/// In the other groups, a finalizer needs a domain.
const GROUPS_WITH_ANY_FINALIZER: [&str; 5] = [
    "admissionregistration.k8s.io",
    "apiregistration.k8s.io",
    "coordination.k8s.io",
    "node.k8s.io",
    "policy",
];

type Rules = fn(Field<'_>, &Value);

/// Validates an object of a built-in kind. `old` is `null` unless the request is an update.
pub fn validate_builtin(
    object: &Value,
    old: &Value,
    release: KubernetesVersion,
) -> Vec<FieldError> {
    let validate = |object: &Value, old: &Value| validate(object, old, release);
    let mut errors = validate(object, old);
    // Only an object that looks invalid pays for the copies.
    if !errors.is_empty() && !gated_fields(object, release).is_empty() {
        let [object, old] = [object, old].map(|it| gates::without_gated_fields(it, release));
        errors = validate(&object, &old);
    }
    // A server that has stored a mistake, under an older release's rules, lets an update keep it.
    if !errors.is_empty() && !old["metadata"]["resourceVersion"].is_null() {
        let kept = validate(old, old);
        let is_unchanged = |at: &str| object.pointer(at) == old.pointer(at);
        errors.retain(|error| !kept.contains(error) || !is_unchanged(&error.pointer));
    }
    errors
}

fn validate(object: &Value, old: &Value, release: KubernetesVersion) -> Vec<FieldError> {
    let (group, kind) = (group(text(&object["apiVersion"])), text(&object["kind"]));
    let Some((name, rules)) = rules_of(group, kind) else { return Vec::new() };
    field::validate_in(release, object, |object| {
        // The API server names a LimitRange that has no name.
        if kind != "LimitRange" || object.get("metadata").has("name") {
            object_metadata(object, old, name);
        }
        if !GROUPS_WITH_ANY_FINALIZER.contains(&group) {
            object.get("metadata").get("finalizers").items().for_each(configuration::finalizer);
        }
        rules(object, old);
    })
}

/// The syntax of a kind's names, and its other rules.
fn rules_of(group: &str, kind: &str) -> Option<(Syntax, Rules)> {
    let only_metadata: Rules = |_, _| {};
    let rules: Rules = match (group.trim_end_matches(".k8s.io"), kind) {
        ("", "Namespace") => return Some((dns_label, configuration::namespace)),
        ("", "Service") => return Some((dns_1035_label, service::service)),
        ("apiregistration", "APIService") => return Some((path_segment, cluster::api_service)),
        ("apps", "StatefulSet") => return Some((dns_label, workloads::stateful_set)),
        ("networking", "IPAddress") => return Some((path_segment, network::ip_address)),
        ("policy", "PodDisruptionBudget") => {
            return Some((path_segment, autoscaling::disruption_budget));
        }
        ("rbac.authorization", "ClusterRole" | "Role") => return Some((path_segment, rbac::role)),
        ("rbac.authorization", "ClusterRoleBinding" | "RoleBinding") => {
            return Some((path_segment, rbac::binding));
        }

        ("", "ConfigMap") => configuration::config_map,
        ("", "Endpoints") => endpoints::endpoints,
        ("", "LimitRange") => quotas::limit_range,
        ("", "Node") => cluster::node,
        ("", "PersistentVolume") => storage::persistent_volume,
        ("", "PersistentVolumeClaim") => claims::claim,
        ("", "Pod") => pod::pod,
        ("", "PodTemplate") => |object, _| pod::template(object.get("template"), None),
        ("", "ReplicationController") => workloads::replication_controller,
        ("", "ResourceQuota") => quotas::resource_quota,
        ("", "Secret") => configuration::secret,
        ("", "ServiceAccount") => only_metadata,
        (
            "admissionregistration",
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration",
        ) => admission::webhooks,
        ("admissionregistration", "ValidatingAdmissionPolicy") => admission::policy,
        ("admissionregistration", "ValidatingAdmissionPolicyBinding") => admission::binding,
        ("apps", "ControllerRevision") => workloads::controller_revision,
        ("apps", "DaemonSet") => workloads::daemon_set,
        ("apps", "Deployment") => workloads::deployment,
        ("apps", "ReplicaSet") => workloads::pod_set,
        ("autoscaling", "HorizontalPodAutoscaler") => autoscaling::autoscaler,
        ("batch", "CronJob") => jobs::cron_job,
        ("batch", "Job") => jobs::job,
        ("coordination", "Lease") => cluster::lease,
        ("discovery", "EndpointSlice") => endpoints::endpoint_slice,
        ("flowcontrol.apiserver", "FlowSchema") => flow_control::flow_schema,
        ("flowcontrol.apiserver", "PriorityLevelConfiguration") => flow_control::priority_level,
        ("networking", "Ingress") => ingress::ingress,
        ("networking", "IngressClass") => ingress::ingress_class,
        ("networking", "NetworkPolicy") => network::network_policy,
        ("networking", "ServiceCIDR") => network::service_cidr,
        ("node", "RuntimeClass") => cluster::runtime_class,
        ("resource", _) => only_metadata,
        ("scheduling", "PriorityClass") => cluster::priority_class,
        ("storage", "CSIDriver") => storage::csi_driver,
        ("storage", "CSINode") => storage::csi_node,
        ("storage", "CSIStorageCapacity") => storage::capacity,
        ("storage", "StorageClass") => storage::storage_class,
        ("storage", "VolumeAttachment") => storage::attachment,
        ("storage", "VolumeAttributesClass") => storage::attributes_class,
        _ => return None,
    };
    Some((dns_subdomain, rules))
}
