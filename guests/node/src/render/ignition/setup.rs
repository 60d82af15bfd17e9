//! Cluster API's users, disks, mounts and NTP, for Ignition on Flatcar.

use serde_json::{Value, json};

use super::field;
use crate::{
    path,
    render::{
        cluster_api::{is_empty, items, renamed},
        files::NodeFile,
        plan::Plan,
        quoting,
    },
    rules::Rules,
};

const USER: [(&str, &str); 7] = [
    ("name", "name"),
    ("gecos", "gecos"),
    ("homeDir", "homeDir"),
    ("passwd", "passwordHash"),
    ("primaryGroup", "primaryGroup"),
    ("shell", "shell"),
    ("sshAuthorizedKeys", "sshAuthorizedKeys"),
];
const FILESYSTEM: [(&str, &str); 5] = [
    ("device", "device"),
    ("extraOpts", "options"),
    ("filesystem", "format"),
    ("label", "label"),
    ("overwrite", "wipeFilesystem"),
];
/// The file systems that Ignition makes.
const FORMATS: [&str; 6] = ["btrfs", "ext4", "none", "swap", "vfat", "xfs"];
const USE_CLOUD_INIT: &str = "remove it, or use the format `cloud-init`";

/// Reports a message and its help.
type Refuse<'a> = &'a mut dyn FnMut(String, &str);

/// Ignition's sections for the plan's setup. What is a file is added to the plan.
pub(super) fn sections(rules: &Rules, plan: &mut Plan, refuse: Refuse<'_>) -> Value {
    let mut setup = plan.setup.clone();
    quoting::unquote(rules, rules.type_named("MachineSetup"), &mut setup);
    refuse_unsupported(&setup, refuse);
    let disks = &setup["diskSetup"];
    let mut units = Vec::new();
    for (index, entry) in items(&setup["mounts"]).enumerate() {
        if entry[1] == "swap" || entry[2] == "swap" {
            let message =
                format!("`mounts[{index}]` is swap, which is not supported with Ignition");
            refuse(
                message,
                "give `ignition.containerLinuxConfig` a swap unit, or use `cloud-init`",
            );
            continue;
        }
        match mount(entry, &disks["filesystems"]) {
            Ok(unit) => units.push(unit),
            Err(problem) => refuse(
                format!("`mounts[{index}]` {problem}"),
                "give a label of `diskSetup.filesystems` or a device's path, and then the mount point",
            ),
        }
    }
    let mut files = accounts(&setup["users"]);
    if !is_empty(&setup["ntp"]) {
        let enabled = Some(&setup["ntp"]["enabled"]).filter(|it| !it.is_null());
        units.push(json!({"name": "ntpd.service", "enabled": enabled.unwrap_or(&json!(true))}));
        files.extend(time_servers(&setup["ntp"]["servers"]));
    }
    // A file that is given by name wins over one that is derived.
    files.retain(|file| plan.files.iter().all(|given| given.path != file.path));
    plan.files.extend(files);
    let filesystems = items(&disks["filesystems"]).map(|it| renamed(it, &FILESYSTEM));
    let mut all = json!({});
    for (section, key, list) in [
        ("passwd", "users", items(&setup["users"]).map(user).collect()),
        ("storage", "disks", items(&disks["partitions"]).map(disk).collect()),
        ("storage", "filesystems", filesystems.collect()),
        ("systemd", "units", Value::Array(units)),
    ] {
        if !is_empty(&list) {
            all[section][key] = list;
        }
    }
    all
}

fn refuse_unsupported(setup: &Value, refuse: Refuse<'_>) {
    if !is_empty(&setup["bootCommands"]) {
        let message = "`bootCommands` run early in cloud-init, and Ignition has no such step";
        refuse(message.into(), "move them to `preKubeadmCommands`, or into a systemd unit");
    }
    let mut check = |list: &str, key: &str, is_wrong: fn(&Value) -> bool, why: &str| {
        let entries = path::Path::from(list).get(setup).into_iter().flat_map(items);
        for (index, entry) in entries.enumerate() {
            let value = &entry[key];
            if !is_empty(value) && !path::text(value).starts_with("${") && is_wrong(value) {
                refuse(format!("`{list}[{index}].{key}` {why}"), USE_CLOUD_INIT);
            }
        }
    };
    let (partitions, filesystems) = ("diskSetup.partitions", "diskSetup.filesystems");
    let none = "has no equivalent in Ignition";
    let decides = "is a placeholder that decides what Ignition writes, so fill it in first";
    check("users", "lockPassword", |it| !it.is_boolean(), decides);
    check(partitions, "layout", |it| !it.is_boolean(), decides);
    check("users", "inactive", |it| it != false, none);
    check(partitions, "tableType", |it| it != "gpt", "must be `gpt` for Ignition");
    check(partitions, "diskLayout", |_| true, "is in percent, and Ignition takes only sizes");
    check(filesystems, "partition", |it| it != "none", none);
    check(filesystems, "replaceFS", |_| true, none);
    let is_unknown = |it: &Value| !FORMATS.iter().any(|format| it == format);
    check(filesystems, "filesystem", is_unknown, "is not one that Ignition can make");
    for list in [partitions, filesystems] {
        let is_alias = |it: &Value| !path::text(it).starts_with('/');
        check(list, "device", is_alias, "must be a path for Ignition, which has no aliases");
    }
}

fn user(given: &Value) -> Value {
    let (mut user, groups) = (renamed(given, &USER), field(given, "groups"));
    if !groups.is_empty() {
        user["groups"] = groups.split(',').map(str::trim).filter(|it| !it.is_empty()).collect();
    }
    user
}

fn disk(given: &Value) -> Value {
    let mut disk = renamed(given, &[("device", "device"), ("overwrite", "wipeTable")]);
    if given["layout"] == true {
        disk["partitions"] = json!([{"number": 1}]);
    }
    disk
}

/// The files that give users `sudo`, and logins with a password.
fn accounts(users: &Value) -> Vec<NodeFile> {
    let mut files = Vec::new();
    for user in items(users).filter(|user| !is_empty(&user["sudo"])) {
        let name = field(user, "name");
        // sudo skips a file that has a dot in its name.
        let path = format!("/etc/sudoers.d/{}", name.replace(['.', '/'], "_"));
        files.push(NodeFile::private(&path, format!("{name} {}\n", field(user, "sudo"))));
    }
    let unlocked = items(users).filter(|user| user["lockPassword"] == false);
    let names: Vec<_> = unlocked.map(|user| field(user, "name")).collect();
    if !names.is_empty() {
        let rule = format!("Match User {}\n  PasswordAuthentication yes\n", names.join(","));
        files.push(NodeFile::private("/etc/ssh/sshd_config.d/20-plimsoll-passwords.conf", rule));
    }
    files
}

fn time_servers(servers: &Value) -> Option<NodeFile> {
    let lines: String = items(servers).map(|it| format!("server {}\n", path::text(it))).collect();
    // Without these, ntpd would let any host reconfigure it.
    let access = "restrict default kod limited nomodify nopeer noquery notrap\n\
                  restrict 127.0.0.1\nrestrict [::1]\n";
    let file = NodeFile::private("/etc/ntp.conf", format!("{lines}{access}"));
    (!lines.is_empty()).then_some(NodeFile { mode: 0o644, ..file })
}

/// A mount unit. Cluster API's entries for Ignition are a label, a folder and options; those for
/// cloud-init are the fields of fstab.
fn mount(entry: &Value, filesystems: &Value) -> Result<Value, &'static str> {
    let fields: Vec<_> = items(entry).map(path::text).collect();
    let [source, folder, rest @ ..] = &fields[..] else { return Err("has no mount point") };
    let labelled = items(filesystems).find(|it| it["label"] == **source);
    let device = match (labelled, source.split_once('=')) {
        (Some(filesystem), _) => field(filesystem, "device"),
        (_, Some((key @ ("LABEL" | "UUID" | "PARTLABEL" | "PARTUUID"), name))) => {
            format!("/dev/disk/by-{}/{name}", key.to_lowercase())
        }
        _ if source.contains('/') || source == "tmpfs" => source.clone(),
        _ => return Err("names no device that Ignition can find"),
    };
    if !folder.starts_with('/')
        || fields.iter().any(|it| it.contains(char::is_control) || it.contains("${"))
    {
        return Err("needs an absolute mount point, and no placeholder or control character");
    }
    let is_type = |it: &String| it == "auto" || FORMATS.contains(&&it[..]);
    let (kind, options) = match rest {
        [kind, options @ ..] if labelled.is_none() || is_type(kind) => {
            (format!("Type={kind}\n"), options.first().cloned().unwrap_or_default())
        }
        options => (String::new(), options.join(",")),
    };
    let steps: Vec<_> = folder.split('/').filter(|step| !step.is_empty()).collect();
    let contents = format!(
        "[Mount]\nWhat={device}\nWhere=/{}\n{kind}Options={options}\n\n[Install]\nWantedBy=multi-user.target\n",
        steps.join("/")
    );
    let name = format!("{}.mount", unit_name(&steps.join("/")));
    Ok(json!({"name": name, "enabled": true, "contents": contents.replace('%', "%%")}))
}

/// As `systemd-escape --path`. systemd refuses a mount unit with any other name.
fn unit_name(path: &str) -> String {
    let escape = |(index, byte): (usize, u8)| match byte {
        b'/' => "-".into(),
        b'.' if index > 0 => ".".into(),
        _ if byte.is_ascii_alphanumeric() || b":_".contains(&byte) => char::from(byte).into(),
        _ => format!("\\x{byte:02x}"),
    };
    path.bytes().enumerate().map(escape).collect::<Vec<String>>().concat()
}
