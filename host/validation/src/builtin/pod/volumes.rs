//! A Pod's volumes, and its containers' uses of them.

use std::collections::{HashMap, HashSet};

use plimsoll_defaults::tree;

use super::environment::{field_reference, resource_reference};
use crate::{
    builtin::{claims, resources, volume_sources},
    error::Cause,
    field::Field,
    metadata,
    syntax::{csi_driver_name, descending_path, dns_label, dns_subdomain, ensure, no_parent_steps},
};

const FILE_FIELDS: &[&str] = &[
    "metadata.annotations",
    "metadata.labels",
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
];

/// For each volume's name, whether a container may use it as a block device.
pub(super) type Volumes<'a> = HashMap<&'a str, bool>;

/// `claims` name further volumes, which replace any of the same name.
pub(super) fn volumes<'a>(spec: Field<'a>, claims: &[&'a str]) -> Volumes<'a> {
    let mut volumes: Volumes<'_> = claims.iter().map(|name| (*name, true)).collect();
    let replaced: HashSet<_> = claims.iter().collect();
    for volume in spec.get("volumes").items() {
        let name = volume.get("name");
        if replaced.contains(&name.text()) {
            continue;
        }
        name.require_matching(dns_label);
        let is_claim = volume.has("persistentVolumeClaim") || volume.has("ephemeral");
        if volumes.contains_key(name.text()) {
            name.report(Cause::Duplicate, "an earlier volume has the same name");
        }
        volumes.entry(name.text()).or_insert(is_claim);
        let kinds = tree::entries(volume.value).map(|(kind, _)| kind.as_str());
        if let Some(kind) = volume_sources::only_one(volume, kinds.filter(|kind| *kind != "name")) {
            source(kind, volume.get(kind), name);
        }
    }
    volumes
}

fn source(kind: &str, source: Field<'_>, volume_name: Field<'_>) {
    file_mode(source.get("defaultMode"));
    match kind {
        "configMap" | "secret" => {
            source.require_all(&[if kind == "secret" { "secretName" } else { "name" }]);
            source.get("items").items().for_each(key_file);
        }
        "csi" => {
            source.get("driver").require_matching(csi_driver_name);
            if let Some(secret) = source.optional("nodePublishSecretRef") {
                secret.get("name").require_matching(dns_subdomain);
            }
        }
        "downwardAPI" => source.get("items").items().for_each(|it| field_file(it.shown_as(source))),
        "emptyDir" if resources::quantity(source.get("sizeLimit")) < Default::default() => {
            source.get("sizeLimit").forbidden("may not be negative");
        }
        "ephemeral" => claim_template(source.get("volumeClaimTemplate")),
        "gitRepo" => {
            source.require_all(&["repository"]);
            source.get("directory").matches(descending_path);
        }
        "persistentVolumeClaim" => source.require_all(&["claimName"]),
        "projected" => projected(source),
        _ => volume_sources::source(kind, source, volume_name),
    }
}

fn claim_template(template: Field<'_>) {
    if !template.is_set() {
        return template.required("");
    }
    let own = template.get("metadata");
    metadata::labels(own.get("labels"));
    metadata::annotations(own.get("annotations"));
    let others = tree::entries(own.value)
        .filter(|(name, _)| !matches!(name.as_str(), "labels" | "annotations"));
    others.for_each(|(name, _)| {
        own.get(name).forbid("a claim's template may have only labels and annotations")
    });
    claims::spec(template.get("spec"));
}

fn file_mode(mode: Field<'_>) {
    if !(0..=0o777).contains(&mode.int()) {
        mode.invalid("must be between 0 and 0777 in octal, which is 511");
    }
}

/// The kubelet keeps names that start with `..` for its own files.
fn file_path(path: &str) -> Result<(), &'static str> {
    descending_path(path)?;
    ensure(!path.starts_with(".."), "may not start with `..`")
}

fn key_file(file: Field<'_>) {
    file.require_all(&["key"]);
    file.get("path").require_matching(file_path);
    file_mode(file.get("mode"));
}

fn field_file(file: Field<'_>) {
    file.get("path").require_matching(file_path);
    file_mode(file.get("mode"));
    match (file.optional("fieldRef"), file.optional("resourceFieldRef")) {
        (Some(reference), None) => field_reference(reference, FILE_FIELDS),
        (None, Some(reference)) if !reference.has("containerName") => {
            reference.require_all(&["containerName"])
        }
        (None, Some(reference)) => resource_reference(reference),
        (None, None) => file.required("must have one of `fieldRef` and `resourceFieldRef`"),
        (Some(_), Some(_)) => file.invalid("may not have both `fieldRef` and `resourceFieldRef`"),
    }
}

fn projected(volume: Field<'_>) {
    let mut paths = HashSet::new();
    for source in volume.get("sources").items() {
        let kinds = ["secret", "configMap", "downwardAPI", "serviceAccountToken"];
        if kinds.iter().filter(|kind| source.has(kind)).count() > 1 {
            source.forbidden("may have only one kind of source");
        }
        for (kind, part) in
            kinds[..3].iter().filter_map(|kind| Some((*kind, source.optional(kind)?)))
        {
            for file in part.get("items").items() {
                if kind == "downwardAPI" {
                    field_file(file.shown_as(part))
                } else {
                    key_file(file)
                }
                let path = file.get("path").shown_as(volume);
                if !path.is_empty() && !paths.insert(path.text()) {
                    path.invalid("two files have the same path");
                }
            }
            if kind != "downwardAPI" {
                part.require_all(&["name"]);
            }
        }
        if let Some(token) = source.optional("serviceAccountToken") {
            token.get("expirationSeconds").within(600..=1 << 32);
            let path = token.get("path").shown_as(volume.get("path"));
            path.require()
                .filter(|it| it.since(33))
                .into_iter()
                .for_each(|it| it.matches(file_path));
        }
    }
}

pub(super) fn mounts(container: Field<'_>, volumes: &Volumes<'_>) {
    let (mounts, devices) = (container.get("volumeMounts"), container.get("volumeDevices"));
    let known = |name: Field<'_>| {
        let volume = volumes.get(name.require()?.text());
        if volume.is_none() {
            let help = plimsoll_contract::suggest::did_you_mean(
                name.text(),
                volumes.keys().copied().filter(|_| volumes.len() <= 100),
            );
            let help = help.map(|help| format!("; {help}")).unwrap_or_default();
            name.report(Cause::NotFound, format!("must name one of the Pod's `volumes`{help}"));
        }
        volume.copied()
    };
    let (mut names, mut paths) = (HashSet::new(), HashSet::new());
    for mount in mounts.items() {
        known(mount.get("name"));
        names.insert(mount.get("name").text());
        if let Some(path) = mount.get("mountPath").require().filter(|it| !paths.insert(it.text())) {
            path.invalid("an earlier mount has the same path");
        }
        if mount.has("subPath") && mount.has("subPathExpr") {
            mount.get("subPathExpr").invalid("may not be set beside `subPath`");
        }
        mount_options(mount.shown_as(mounts), container);
    }
    for device in devices.items() {
        let name = device.get("name");
        if known(name) == Some(false) {
            name.invalid("only a claim or an ephemeral volume can be a block device");
        }
        device.get("devicePath").require_matching(no_parent_steps);
        for (field, seen) in [(name, &mut names), (device.get("devicePath"), &mut paths)] {
            if !field.is_empty() && !seen.insert(field.text()) {
                field.invalid("another device or a mount has the same");
            }
        }
    }
}

fn mount_options(mount: Field<'_>, container: Field<'_>) {
    mount.get("subPath").matches(descending_path);
    mount.get("subPathExpr").matches(descending_path);
    let (propagation, recursive) = (mount.get("mountPropagation"), mount.get("recursiveReadOnly"));
    propagation.one_of(&["Bidirectional", "HostToContainer", "None"]);
    if propagation.text() == "Bidirectional"
        && container.value["securityContext"]["privileged"] != true
    {
        propagation.forbidden("only a privileged container may use `Bidirectional`");
    }
    recursive.one_of(&["Disabled", "Enabled", "IfPossible"]);
    let is_plain_read_only =
        mount.get("readOnly").is_true() && matches!(propagation.text(), "" | "None");
    if matches!(recursive.text(), "Enabled" | "IfPossible") && !is_plain_read_only {
        recursive.forbidden("needs `readOnly: true` and no `mountPropagation`");
    }
}
