//! The parts of a NodeConfig that set up the machine, in the shape of Cluster API's KubeadmConfig.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    problem::{Reason, Result},
    references::ContentFrom,
    secrets::Secrets,
};

// The lists have Cluster API's limits.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Setup {
    /// The users to create.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    users: Vec<User>,
    /// The partitions and file systems to create.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    disk_setup: Option<DiskSetup>,
    /// What to mount. Each item has the fields of one line of `/etc/fstab`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    mounts: Vec<Vec<String>>,
    /// How the machine sets its clock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ntp: Option<Ntp>,
    /// Shell commands to run early in every boot.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000))]
    boot_commands: Vec<String>,
    /// The level of kubeadm's log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    verbosity: Option<i32>,
    /// The settings of the format `ignition`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ignition: Option<Ignition>,
}

/// An account on the machine.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.passwd) || !has(self.passwdFrom)",
    "message": "give only one of `passwd` and `passwdFrom`",
}]))]
struct User {
    /// The login name.
    name: String,
    /// The full name, or another comment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    gecos: Option<String>,
    /// More groups, separated by commas.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    groups: Option<String>,
    /// The home directory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    home_dir: Option<String>,
    /// Mark the account as inactive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    inactive: Option<bool>,
    /// The login shell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shell: Option<String>,
    /// The hash of the password.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    passwd: Option<String>,
    /// The source of the hash, as an alternative to `passwd`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    passwd_from: Option<ContentFrom>,
    /// The primary group.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    primary_group: Option<String>,
    /// Whether logging in with the password is disabled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lock_password: Option<bool>,
    /// A rule for sudo, such as `ALL=(ALL) NOPASSWD:ALL`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sudo: Option<String>,
    /// The public keys that may log in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    ssh_authorized_keys: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
struct DiskSetup {
    /// The disks to partition.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    partitions: Vec<Partitions>,
    /// The file systems to create.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    filesystems: Vec<Filesystem>,
}

/// The partition table of one disk.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Partitions {
    /// The disk's device.
    device: String,
    /// Create one partition that fills the disk.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    layout: Option<bool>,
    /// The partitions, as an alternative to `layout`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    disk_layout: Vec<Partition>,
    /// Partition the disk even if it has partitions or a file system.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    overwrite: Option<bool>,
    /// The type of the table: `mbr` or `gpt`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    table_type: Option<String>,
}

/// One partition.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Partition {
    /// Its share of the disk.
    #[schemars(range(min = 1, max = 100))]
    percentage: i32,
    /// Its type, such as `Linux` or `LinuxSwap`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    partition_type: Option<String>,
}

/// One file system.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Filesystem {
    /// The device that holds it.
    device: String,
    /// Its type, such as `ext4`.
    filesystem: String,
    /// Its label.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    /// The partition of the device: a number, `auto`, `any` or `none`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    partition: Option<String>,
    /// Create it even if the device has a file system.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    overwrite: Option<bool>,
    /// A type of file system that may be replaced, such as `ntfs`.
    #[serde(default, rename = "replaceFS", skip_serializing_if = "Option::is_none")]
    replace_fs: Option<String>,
    /// More arguments for `mkfs`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    extra_opts: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
struct Ntp {
    /// Whether NTP is turned on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    enabled: Option<bool>,
    /// The time servers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    servers: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Ignition {
    /// A Container Linux Config to merge into the data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    container_linux_config: Option<ContainerLinuxConfig>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ContainerLinuxConfig {
    /// Its text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    additional_config: Option<String>,
    /// Treat warnings about it as errors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    strict: Option<bool>,
}

impl Setup {
    /// The fields that ask for something, with each `passwdFrom` replaced by its `passwd`.
    pub(super) async fn resolve(&self, secrets: &Secrets) -> Result<Map<String, Value>> {
        let mut setup = self.clone();
        for user in &mut setup.users {
            let Some(ContentFrom { secret }) = user.passwd_from.take() else { continue };
            let bytes = secrets.opted_in_value(&secret).await?;
            // A hash that came from a file usually ends in a line break.
            let hash = str::from_utf8(bytes.trim_ascii()).ok();
            let hash = hash.filter(|it| !it.is_empty() && !it.contains(char::is_control));
            let message = format!(
                "the `passwdFrom` of the user `{}` needs one line of text in the Secret `{}`",
                user.name, secret.name
            );
            user.passwd = Some(hash.ok_or(Reason::SecretKeyNotFound.because(message))?.into());
        }
        let mut fields = json!(setup).as_object().cloned().unwrap_or_default();
        fields.retain(|_, value| *value != json!({}));
        Ok(fields)
    }
}
