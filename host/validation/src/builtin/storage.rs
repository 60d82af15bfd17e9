//! PersistentVolumes, and the kinds of the group `storage.k8s.io`.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use plimsoll_defaults::tree;
use serde_json::Value;

use super::{
    claims::access_modes,
    resources,
    selectors::{label_selector, node_selector},
    volume_sources,
};
use crate::{
    error::Cause,
    field::{Field, same},
    syntax::{csi_driver_name, dns_label, dns_subdomain, qualified_name},
};

/// The fields of a PersistentVolume's spec that are not a kind of storage.
const NOT_SOURCES: [&str; 9] = [
    "accessModes",
    "capacity",
    "claimRef",
    "mountOptions",
    "nodeAffinity",
    "persistentVolumeReclaimPolicy",
    "storageClassName",
    "volumeAttributesClassName",
    "volumeMode",
];
const MAX_PARAMETERS: usize = 512;
const MAX_PARAMETER_BYTES: usize = 256 << 10;

fn sources(spec: &Value) -> impl Iterator<Item = &str> {
    tree::entries(spec).map(|(name, _)| name.as_str()).filter(|name| !NOT_SOURCES.contains(name))
}

pub(super) fn persistent_volume(volume: Field<'_>, old: &Value) {
    let spec = volume.get("spec");
    access_modes(spec.get("accessModes"));
    let capacity = spec.get("capacity");
    if capacity.len() != 1 || !capacity.has("storage") {
        capacity.required("must have `storage`, and nothing else");
    }
    resources::positive(capacity.key("storage"));
    let reclaim = spec.get("persistentVolumeReclaimPolicy");
    reclaim.one_of(&["Delete", "Recycle", "Retain"]);
    let is_root = spec.value["hostPath"]["path"].as_str().is_some_and(|path| {
        path.starts_with('/') && path.split('/').all(|step| matches!(step, "" | "."))
    });
    if is_root && reclaim.text() == "Recycle" {
        reclaim.forbidden("the host's `/` may not be recycled");
    }
    spec.get("volumeMode").one_of(&["Block", "Filesystem"]);
    spec.get("storageClassName").empty_or_matches(dns_subdomain);
    if let Some(class) = spec.optional("volumeAttributesClassName") {
        class.require_matching(dns_subdomain);
        spec.require_all(&["csi"]);
    }
    let affinity = spec.get("nodeAffinity");
    match affinity.get("required") {
        required if required.is_set() => node_selector(required),
        required if affinity.is_set() => required.required(""),
        _ if spec.has("local") => affinity.required("a local volume must say on which node it is"),
        _ => {}
    }
    volume_source(spec, volume.get("metadata").get("name"));
    if !old.is_null() {
        volume_update(volume, &old["spec"]);
    }
}

fn volume_source<'a>(spec: Field<'a>, name: Field<'a>) {
    if sources(spec.value).next().is_none() {
        spec.required("must have a type of volume, such as `csi` or `nfs`");
    }
    match volume_sources::only_one(spec, sources(spec.value)) {
        Some("csi") => csi(spec.get("csi")),
        Some(kind) => volume_sources::source(kind, spec.get(kind), name),
        None => {}
    }
}

fn csi(csi: Field<'_>) {
    csi.get("driver").require_matching(csi_driver_name);
    csi.require_all(&["volumeHandle"]);
    // The API server does not check `nodeStageSecretRef`.
    let names = [
        "controllerPublishSecretRef",
        "controllerExpandSecretRef",
        "nodePublishSecretRef",
        "nodeExpandSecretRef",
    ];
    for secret in names.into_iter().filter_map(|name| csi.optional(name)) {
        secret.get("name").require_matching(dns_subdomain);
        secret.get("namespace").require_matching(dns_label);
    }
}

fn volume_update(volume: Field<'_>, old: &Value) {
    let spec = volume.get("spec");
    let mut new = spec.value.clone();
    if old["csi"]["controllerExpandSecretRef"].is_null() && new["csi"].is_object() {
        tree::take(&mut new["csi"], "controllerExpandSecretRef");
    }
    if sources(&new).chain(sources(old)).any(|kind| !same(&new[kind], &old[kind])) {
        spec.get("persistentvolumesource").forbidden("a volume's source is immutable");
    }
    spec.get("volumeMode").shown_as(volume.get("volumeMode")).immutable(&old["volumeMode"]);
    // Beta topology labels may be replaced by their successors.
    if !old["nodeAffinity"].is_null()
        && !old["nodeAffinity"].to_string().contains("beta.kubernetes.io/")
    {
        spec.get("nodeAffinity")
            .shown_as(volume.get("nodeAffinity"))
            .immutable(&old["nodeAffinity"]);
    }
    if !old["volumeAttributesClassName"].is_null() && !spec.has("volumeAttributesClassName") {
        spec.get("volumeAttributesClassName").forbidden("an update may not remove it");
    }
}

/// Reports each of the fields `names` that an update changes.
fn fixed(object: Field<'_>, old: &Value, names: &[&'static str]) {
    names.iter().filter(|_| !old.is_null()).for_each(|name| object.get(name).immutable(&old[name]));
}

fn provisioner(name: &str) -> Result<(), &'static str> {
    qualified_name(&name.to_lowercase())
}

fn parameters(parameters: Field<'_>) {
    let bytes: usize = parameters.entries().map(|(key, value)| key.len() + value.len()).sum();
    if parameters.len() > MAX_PARAMETERS || bytes > MAX_PARAMETER_BYTES {
        let limits = format!(
            "may have at most {MAX_PARAMETERS} entries, of {MAX_PARAMETER_BYTES} bytes in all"
        );
        parameters.report(Cause::TooLong, limits);
    }
    if parameters.has("") {
        parameters.invalid("a key may not be empty");
    }
}

pub(super) fn storage_class(class: Field<'_>, old: &Value) {
    class.get("provisioner").require_matching(provisioner);
    parameters(class.get("parameters"));
    class.get("reclaimPolicy").one_of(&["", "Delete", "Retain"]);
    class.get("volumeBindingMode").one_of(&["Immediate", "WaitForFirstConsumer"]);
    let mut terms = HashSet::new();
    for term in class.get("allowedTopologies").items() {
        let (requirements, mut all) = (term.get("matchLabelExpressions"), BTreeMap::new());
        for requirement in requirements.items() {
            let (key, values, mut seen) =
                (requirement.get("key"), requirement.get("values"), HashSet::new());
            key.matches(qualified_name);
            values.require();
            values.items().for_each(|value| value.unique(&mut seen, value.text()));
            if all.insert(key.text(), BTreeSet::from_iter(seen)).is_some() {
                key.report(Cause::Duplicate, "an earlier item has the same");
            }
        }
        requirements.unique(&mut terms, all);
    }
    fixed(class, old, &["parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"]);
}

pub(super) fn attributes_class(class: Field<'_>, old: &Value) {
    class.get("driverName").require_matching(provisioner);
    class.get("parameters").require().into_iter().for_each(parameters);
    fixed(class, old, &["driverName", "parameters"]);
}

pub(super) fn csi_driver(driver: Field<'_>, old: &Value) {
    let spec = driver.get("spec");
    spec.get("fsGroupPolicy").one_of(&["File", "None", "ReadWriteOnceWithFSType"]);
    let modes = spec.get("volumeLifecycleModes");
    modes.items().for_each(|mode| mode.shown_as(modes).one_of(&["Ephemeral", "Persistent"]));
    let mut audiences = HashSet::new();
    for request in spec.get("tokenRequests").items() {
        request.get("audience").unique(&mut audiences, request.get("audience").text());
        request.get("expirationSeconds").within(600..=1 << 32);
    }
    if !old.is_null() {
        spec.get("attachRequired")
            .shown_as(spec.get("attachedRequired"))
            .immutable(&old["spec"]["attachRequired"]);
        fixed(spec, &old["spec"], &["volumeLifecycleModes"]);
    }
}

pub(super) fn csi_node(node: Field<'_>, old: &Value) {
    let mut names = HashSet::new();
    let (drivers, old) = (node.get("spec").get("drivers"), tree::items(&old["spec"]["drivers"]));
    let earlier: BTreeMap<_, _> = old.iter().map(|it| (tree::text(&it["name"]), it)).collect();
    for driver in drivers.items() {
        let (name, mut keys) = (driver.get("name"), HashSet::new());
        name.require_matching(csi_driver_name);
        name.unique(&mut names, name.text());
        if let Some(old) = earlier.get(name.text()) {
            driver.shown_as(drivers).immutable(old);
        }
        driver.require_all(&["nodeID"]);
        driver.get("nodeID").max_len(256);
        driver.get("allocatable").get("count").at_least(0);
        for key in driver.get("topologyKeys").items().map(|key| key.shown_as(driver)) {
            key.matches(qualified_name);
            key.unique(&mut keys, key.text());
        }
    }
}

pub(super) fn capacity(capacity: Field<'_>, old: &Value) {
    label_selector(capacity.get("nodeTopology"));
    capacity.get("storageClassName").matches(dns_subdomain);
    resources::not_negative(capacity.get("capacity"));
    fixed(capacity, old, &["nodeTopology", "storageClassName"]);
}

pub(super) fn attachment(attachment: Field<'_>, old: &Value) {
    let spec = attachment.get("spec");
    spec.get("attacher").require_matching(csi_driver_name);
    spec.get("nodeName").matches(dns_subdomain);
    let source = spec.get("source");
    if source.has("persistentVolumeName") == source.has("inlineVolumeSpec") {
        source.invalid("must have exactly one of `persistentVolumeName` and `inlineVolumeSpec`");
    }
    source.get("persistentVolumeName").unset_or_matches(dns_subdomain);
    fixed(attachment, old, &["spec"]);
}
