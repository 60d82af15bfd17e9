//! The kinds of storage that both a Pod's volume and a PersistentVolume can have.

use crate::{
    field::Field,
    syntax::{ensure, no_parent_steps},
};

/// The order in which the API server looks for a volume's type.
const ORDER: &str = "emptyDir hostPath gitRepo gcePersistentDisk awsElasticBlockStore secret nfs iscsi \
    glusterfs flocker persistentVolumeClaim rbd cinder cephfs quobyte downwardAPI fc flexVolume configMap \
    azureFile vsphereVolume photonPersistentDisk portworxVolume azureDisk storageos projected scaleIO \
    local csi ephemeral";

/// Returns the first of `kinds`, and reports the others.
pub(super) fn only_one<'a>(
    volume: Field<'a>,
    kinds: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    let mut kinds: Vec<_> = kinds.collect();
    kinds.sort_by_key(|kind| ORDER.split(' ').position(|known| known == *kind));
    let (first, others) = kinds.split_first()?;
    for other in others {
        volume
            .get(other)
            .forbidden(format!("may not be set beside `{first}`; a volume has one type"));
    }
    Some(first)
}

pub(super) fn source(kind: &str, source: Field<'_>, volume_name: Field<'_>) {
    source.require_all(match kind {
        "awsElasticBlockStore" | "cinder" | "portworxVolume" => &["volumeID"],
        "azureDisk" => &["diskName", "diskURI"],
        "azureFile" => &["secretName", "shareName"],
        "cephfs" => &["monitors"],
        "flexVolume" => &["driver"],
        "gcePersistentDisk" => &["pdName"],
        "glusterfs" => &["endpoints", "path"],
        "hostPath" | "local" => &["path"],
        "iscsi" => &["targetPortal", "iqn"],
        "nfs" => &["server", "path"],
        "photonPersistentDisk" => &["pdID"],
        "quobyte" => &["registry", "volume"],
        "rbd" => &["monitors", "image"],
        "scaleIO" => &["gateway", "system", "volumeName"],
        "storageos" => &["volumeName"],
        "vsphereVolume" => &["volumePath"],
        _ => &[],
    });
    source.get("partition").within(0..=255);
    source.get("lun").within(0..=255);
    match kind {
        "azureDisk" => azure_disk(source),
        "cinder" | "storageos" => {
            source.optional("secretRef").into_iter().for_each(|it| it.require_all(&["name"]))
        }
        "fc" => fibre_channel(source),
        "flexVolume" => flex_options(source.get("options")),
        "flocker" if source.has("datasetName") == source.has("datasetUUID") => {
            source.invalid("must have exactly one of `datasetName` and `datasetUUID`");
        }
        "flocker" if source.get("datasetName").text().contains('/') => {
            source.get("datasetName").invalid("may not contain `/`");
        }
        "hostPath" | "local" => {
            source.get("path").matches(no_parent_steps);
            let kinds = [
                "",
                "BlockDevice",
                "CharDevice",
                "Directory",
                "DirectoryOrCreate",
                "File",
                "FileOrCreate",
                "Socket",
            ];
            source.get("type").one_of(&kinds);
        }
        "iscsi" => iscsi(source, volume_name),
        "nfs" => source
            .get("path")
            .empty_or_matches(|path| ensure(path.starts_with('/'), "must be an absolute path")),
        _ => {}
    }
}

fn azure_disk(disk: Field<'_>) {
    disk.get("cachingMode").one_of(&["None", "ReadOnly", "ReadWrite"]);
    disk.get("kind").one_of(&["Dedicated", "Managed", "Shared"]);
    let start = if disk.value["kind"] == "Managed" { "/subscriptions/" } else { "https://" };
    if !disk.get("diskURI").text().starts_with(start) {
        disk.get("diskURI").invalid(format!("must start with `{start}` for this kind of disk"));
    }
}

fn fibre_channel(source: Field<'_>) {
    let targets = source.get("targetWWNs");
    if targets.is_set() == source.has("wwids") {
        targets.invalid("exactly one of `targetWWNs` and `wwids` must be set");
    }
    if targets.is_set() {
        source.require_all(&["lun"]);
    }
}

fn flex_options(options: Field<'_>) {
    for (key, option) in options.entries() {
        let domain = format!(".{}", key.split('/').next().unwrap_or(key).to_lowercase());
        if domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io") {
            option.invalid("the domains `kubernetes.io` and `k8s.io` are reserved");
        }
    }
}

fn iscsi(source: Field<'_>, volume_name: Field<'_>) {
    source.get("iqn").empty_or_matches(iscsi_name);
    source.get("initiatorName").unset_or_matches(iscsi_name);
    if (source.has("chapAuthDiscovery") || source.has("chapAuthSession"))
        && !source.has("secretRef")
    {
        source.get("secretRef").required("CHAP authentication needs it");
    }
    if source.has("initiatorName") && volume_name.len() + source.get("targetPortal").len() >= 64 {
        volume_name.invalid("with `targetPortal` it must have fewer than 64 characters, since `initiatorName` is set");
    }
}

fn iscsi_name(name: &str) -> Result<(), &'static str> {
    let is_valid = match name.get(..3) {
        Some("iqn") => name.contains('-') && name.contains(':') && !name.ends_with([':', ' ']),
        Some("eui") => name.len() == 20,
        Some("naa") => name.len() == 36,
        _ => false,
    };
    ensure(is_valid, "must be an iSCSI name, such as `iqn.2001-04.com.example:storage`")
}
