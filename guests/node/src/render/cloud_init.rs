//! A plan as a `#cloud-config` document.

use plimsoll_sdk::Diagnostic;
use serde_json::{Value, json};

use super::{
    NodeConfig, boot,
    cluster_api::{is_empty, items, renamed},
    files::{Encoding, NodeFile},
    formats::{self, SCRIPT},
    jinja,
    plan::Plan,
    quoting::{self, Reader},
    variables,
};
use crate::{
    path::{self, Path},
    report::Report,
    rules::Rules,
};

const USER: [(&str, &str); 10] = [
    ("name", "name"),
    ("gecos", "gecos"),
    ("groups", "groups"),
    ("homeDir", "homedir"),
    ("lockPassword", "lock_passwd"),
    ("passwd", "passwd"),
    ("primaryGroup", "primary_group"),
    ("shell", "shell"),
    ("sshAuthorizedKeys", "ssh_authorized_keys"),
    ("sudo", "sudo"),
];
const PARTITION: [(&str, &str); 3] =
    [("layout", "layout"), ("overwrite", "overwrite"), ("tableType", "table_type")];
const FILESYSTEM: [(&str, &str); 7] = [
    ("device", "device"),
    ("extraOpts", "extra_opts"),
    ("filesystem", "filesystem"),
    ("label", "label"),
    ("overwrite", "overwrite"),
    ("partition", "partition"),
    ("replaceFS", "replace_fs"),
];
/// Cluster API's names for the codes of MBR's partition types.
const PARTITION_TYPES: [(&str, &str); 7] = [
    ("Fat32", "0c"),
    ("LVM", "8e"),
    ("Linux", "83"),
    ("LinuxExtended", "85"),
    ("LinuxRAID", "fd"),
    ("LinuxSwap", "82"),
    ("NTFS", "07"),
];

/// Turns the plan's setup into cloud-init's sections, and makes up for what `write_files` lacks.
pub(super) fn prepare(node: &NodeConfig<'_>, plan: &mut Plan, report: &mut Report) {
    let rules = node.rules;
    if !is_empty(&plan.setup["ignition"]["containerLinuxConfig"]["additionalConfig"]) {
        let message =
            "`ignition.containerLinuxConfig` is for Ignition, and cloud-init cannot apply it";
        report.refuse(
            Diagnostic::new(message).at(node.position()).with_help("use the format `ignition`"),
        );
    }
    let names_afterburn = |text: &&str| variables::find(text).iter().any(|it| it.is_afterburn());
    if plan.texts().iter().any(names_afterburn) {
        let message = "the data has Afterburn's variables, which cloud-init does not set".into();
        node.warn(
            report,
            message,
            "set them in `preKubeadmCommands`, or use the format `ignition`",
        );
    }
    let users: Vec<_> = items(&plan.setup["users"]).collect();
    let is_unknown_yet = |name: &str| {
        let makes = |user: &&Value| {
            ["name", "primaryGroup", "groups"]
                .iter()
                .any(|key| path::text(&user[key]).split(',').any(|it| it.trim() == name))
        };
        !name.is_empty() && (name.parse::<u32>().is_ok() || users.iter().any(makes))
    };
    let mut repairs = Vec::new();
    for file in &mut plan.files {
        // cloud-init looks an owner up by name, before it has made any user, and stops if it fails.
        if let Some(owner) = file.owner.take_if(|owner| owner.split(':').any(is_unknown_yet)) {
            repairs.push(formats::line(rules, &["chown", "--", &owner, &file.path]));
        }
        // It sets the owner after the mode, which clears setuid and setgid.
        repairs.extend(formats::special_mode(rules, file));
    }
    plan.commands.splice(0..0, repairs);
    let mut setup = plan.setup.clone();
    quoting::unquote(rules, rules.type_named("MachineSetup"), &mut setup);
    plan.sections = sections(&setup);
}

fn sections(setup: &Value) -> Value {
    let disks = &setup["diskSetup"];
    let partitions =
        items(&disks["partitions"]).map(|it| (path::text(&it["device"]), partition(it)));
    let mut all = json!({
        "bootcmd": setup["bootCommands"],
        "disk_setup": Value::Object(partitions.collect()),
        "fs_setup": items(&disks["filesystems"]).map(filesystem).collect::<Value>(),
        "mounts": setup["mounts"],
        "ntp": renamed(&setup["ntp"], &[("enabled", "enabled"), ("servers", "servers")]),
        "users": items(&setup["users"]).map(user).collect::<Value>(),
    });
    all.as_object_mut().into_iter().for_each(|map| map.retain(|_, it| !is_empty(it)));
    all
}

fn user(given: &Value) -> Value {
    let mut user = renamed(given, &USER);
    // cloud-init's own `inactive` is a number of days, and it ignores a boolean there.
    if given["inactive"] == true {
        user["expiredate"] = json!("1970-01-02");
    }
    user
}

fn number_or_text(text: &str) -> Value {
    text.parse::<u32>().map_or(json!(text), |number| json!(number))
}

fn partition(given: &Value) -> Value {
    let part = |part: &Value| match part["partitionType"].as_str().filter(|it| !it.is_empty()) {
        Some(name) => {
            let code = PARTITION_TYPES.iter().find(|it| it.0 == name).map_or(name, |it| it.1);
            json!([part["percentage"], number_or_text(code)])
        }
        None => part["percentage"].clone(),
    };
    let mut disk = renamed(given, &PARTITION);
    if !is_empty(&given["diskLayout"]) {
        disk["layout"] = items(&given["diskLayout"]).map(part).collect();
    }
    disk
}

fn filesystem(given: &Value) -> Value {
    let mut filesystem = renamed(given, &FILESYSTEM);
    if let Some(partition) = given["partition"].as_str().filter(|it| !it.is_empty()) {
        filesystem["partition"] = number_or_text(partition);
    }
    filesystem
}

pub(super) fn write(rules: &Rules, plan: &Plan, compress: bool) -> String {
    let mut config = if plan.sections.is_null() { json!({}) } else { plan.sections.clone() };
    let files = formats::with_script(plan);
    if !files.is_empty() {
        config["write_files"] =
            files.iter().map(|file| entry(rules, plan, file, compress)).collect();
    }
    if !plan.commands.is_empty() {
        config["runcmd"] = json!([["/bin/sh", SCRIPT]]);
    }
    if boot::strings(&config, &Path::default()).iter().any(|(_, it)| jinja::has_tags(rules, it)) {
        return format!(
            "## template: jinja\n#cloud-config\n{}",
            quoting::yaml(rules, &config, Reader::Jinja)
        );
    }
    format!("#cloud-config\n{}", quoting::yaml(rules, &config, Reader::Other))
}

fn entry(rules: &Rules, plan: &Plan, file: &NodeFile, compress: bool) -> Value {
    let mut entry = json!({"path": file.path, "permissions": format!("{:04o}", file.mode)});
    let text = String::from_utf8_lossy(&file.content);
    let has_tags = file.text().is_some_and(|text| jinja::has_tags(rules, text));
    let has_variables = file.text().is_some_and(|text| !variables::find(text).is_empty());
    // Neither Jinja nor clusterctl may touch a file that was given encoded.
    let is_plain = file.content.is_ascii()
        && !(file.is_opaque && (jinja::has_opener(&text) || text.contains('$')));
    let (content, encoding) = match formats::encode(file, compress) {
        _ if file.pending.is_some() => (text.into(), file.pending),
        _ if has_tags || plan.shows(file) => (text.into(), None),
        (data, true) => (data, Some(Encoding::GzipBase64)),
        _ if is_plain || has_variables => (text.into(), None),
        (data, false) => (data, Some(Encoding::Base64)),
    };
    entry["content"] = json!(content);
    if let Some(encoding) = encoding {
        entry["encoding"] = json!(if encoding == Encoding::Base64 { "b64" } else { "gz+b64" });
    }
    if let Some(owner) = &file.owner {
        entry["owner"] = json!(owner);
    }
    if file.append {
        entry["append"] = json!(true);
    }
    entry
}
