//! Converts a Container Linux Config, which is Cluster API's `additionalConfig`, to Ignition 3.

use plimsoll_sdk::Diagnostic;
use serde_json::{Map, Value, json};

use super::{contents, field, merge};
use crate::{
    path::{self, Path},
    render::{
        NodeConfig,
        cluster_api::{is_empty, items, problems},
        files::NodeFile,
        plan::Plan,
        quoting,
    },
    report::Report,
};

const FIELD: &str = "ignition.containerLinuxConfig.additionalConfig";
const TYPE: &str = "ContainerLinuxConfig";
const PARTITION_TYPES: [(&str, &str); 4] = [
    ("linux_filesystem_data", "0fc63daf-8483-4772-8e79-3d69d8477de4"),
    ("raid_containing_root", "be9067b9-ea49-4f15-b4f6-f36f8c9e1818"),
    ("raid_partition", "a19d880f-05fc-4d3b-a006-743f0f84911e"),
    ("swap_partition", "0657fd6d-a4ab-43c4-84e5-0933c84b4f4f"),
];
/// The fields of the sections `update` and `locksmith`, and their names in Flatcar's `update.conf`.
const UPDATE_SETTINGS: [(&str, &str); 6] = [
    ("update.group", "GROUP"),
    ("update.server", "SERVER"),
    ("locksmith.rebootStrategy", "REBOOT_STRATEGY"),
    ("locksmith.windowStart", "LOCKSMITHD_REBOOT_WINDOW_START"),
    ("locksmith.windowLength", "LOCKSMITHD_REBOOT_WINDOW_LENGTH"),
    ("locksmith.group", "LOCKSMITHD_GROUP"),
];

/// The additional config as Ignition's sections. Empty if there is none, or if it is refused.
pub(super) fn convert(node: &NodeConfig<'_>, plan: &Plan, report: &mut Report) -> Value {
    let text = Path::from(FIELD).get(&plan.setup).map(path::text).unwrap_or_default();
    let mut refuse = |problem: String, help: Option<String>| {
        let message = format!("in `{FIELD}`, {problem}");
        report.refuse(Diagnostic { message, position: Some(node.position()), help });
        json!({})
    };
    let mut config = match plimsoll_yaml::read_one(text.as_bytes()) {
        Ok(Some(document)) if !document.value.is_null() => document.value,
        Ok(_) => return json!({}),
        Err(error) => {
            let Diagnostic { message, position, help } = error.diagnostic("");
            return refuse(format!("line {}: {message}", position.map_or(0, |at| at.line)), help);
        }
    };
    let of = node.rules.type_named(TYPE);
    let problems = problems(node.rules, of, &config);
    for problem in &problems {
        let (text, help) = match problem.unknown {
            true => (
                "cannot be converted for Ignition 3",
                "write it as `storage.files` or `systemd.units`",
            ),
            false => (&problem.text[..], "see Container Linux Config's specification"),
        };
        refuse(format!("`{}` {text}", problem.path), problem.help.clone().or(Some(help.into())));
    }
    if !problems.is_empty() {
        return json!({});
    }
    quoting::unquote(node.rules, of, &mut config);
    sections(plan, camel_case(config)).unwrap_or_else(|problem| refuse(problem, None))
}

/// Most fields differ from Ignition's only in this.
fn camel_case(value: Value) -> Value {
    let name = |key: String| {
        let mut words = key.split('_');
        let first = words.next().unwrap_or_default().to_owned();
        words
            .filter_map(|word| word.split_at_checked(1))
            .fold(first, |name, (initial, rest)| name + &initial.to_uppercase() + rest)
    };
    match value {
        Value::Object(map) => (map.into_iter())
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (name(key), camel_case(value)))
            .collect(),
        Value::Array(items) => items.into_iter().map(camel_case).collect(),
        other => other,
    }
}

fn take(value: &mut Value, path: &str) -> Value {
    Path::from(path).remove(value).unwrap_or_default()
}

fn each<'v>(value: &'v mut Value, path: &str) -> impl Iterator<Item = &'v mut Value> + use<'v> {
    value
        .pointer_mut(&Path::from(path).pointer())
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
}

fn sections(plan: &Plan, mut config: Value) -> Result<Value, String> {
    let mut files = derived_files(&mut config);
    for (old, new) in [("append", "merge"), ("replace", "replace")] {
        let sources = take(&mut config, &format!("ignition.config.{old}"));
        if !is_empty(&sources) {
            config["ignition"]["config"][new] = sources;
        }
    }
    each(&mut config, "ignition.config.merge").for_each(join_hash);
    each(&mut config, "ignition.security.tls.certificateAuthorities").for_each(join_hash);
    config.pointer_mut("/ignition/config/replace").into_iter().for_each(join_hash);
    for unit in each(&mut config, "systemd.units") {
        if take(unit, "enable") == true && unit["enabled"].is_null() {
            unit["enabled"] = json!(true);
        }
    }
    for partition in
        each(&mut config, "storage.disks").flat_map(|disk| each(disk, "partitions").enumerate())
    {
        convert_partition(partition)?;
    }
    for filesystem in each(&mut config, "storage.filesystems") {
        *filesystem = take(filesystem, "mount");
    }
    for list in ["storage.files", "storage.directories", "storage.links"] {
        for node in each(&mut config, list) {
            if !matches!(&path::text(&take(node, "filesystem"))[..], "" | "root") {
                let path = field(node, "path");
                return Err(format!(
                    "`{path}` is not on the file system `root`, which alone is mounted"
                ));
            }
        }
    }
    files.extend(items(&take(&mut config, "storage.files")).cloned());
    for file in &mut files {
        convert_file(plan, file);
    }
    // Merging joins the entries that have one key, which Ignition 3 would refuse.
    let mut all = json!({"storage": {"files": []}, "systemd": {"units": []}});
    merge(&mut all, config);
    merge(&mut all, json!({"storage": {"files": files}}));
    Ok(all)
}

/// Takes the sections that Ignition 3 lacks out of `config`, as files in its own form.
fn derived_files(config: &mut Value) -> Vec<Value> {
    let file = |path: String, text: &Value| json!({"path": path, "contents": {"inline": text}});
    let mut files = Vec::new();
    for unit in items(&take(config, "networkd")["units"]) {
        let path = format!("/etc/systemd/network/{}", field(unit, "name"));
        let dropin = |it: &Value| file(format!("{path}.d/{}", field(it, "name")), &it["contents"]);
        files.extend(items(&unit["dropins"]).map(dropin));
        files.extend(unit.get("contents").map(|text| file(path, text)));
    }
    let updates = json!({"update": take(config, "update"), "locksmith": take(config, "locksmith")});
    let line = |(path, name): &(&str, &str)| match Path::from(*path).get(&updates)? {
        // YAML reads `off` as a boolean.
        Value::Bool(false) => Some(format!("{name}=\"off\"\n")),
        value => Some(format!("{name}={}\n", json!(path::text(value)))),
    };
    let lines: String = UPDATE_SETTINGS.iter().filter_map(line).collect();
    files.extend(
        (!lines.is_empty()).then(|| file("/etc/flatcar/update.conf".into(), &json!(lines))),
    );
    files
}

fn join_hash(source: &mut Value) {
    if let Some(hash) = source.pointer_mut("/verification/hash").filter(|it| it.is_object()) {
        *hash = json!(format!("{}-{}", field(hash, "function"), field(hash, "sum")));
    }
}

fn convert_partition((index, partition): (usize, &mut Value)) -> Result<(), String> {
    for key in ["size", "start"] {
        let text = path::text(&take(partition, key));
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let factor = match unit.trim_end_matches('B').trim_end_matches('i') {
            _ if text.is_empty() || number == "0" => continue,
            "M" => Some(1),
            "G" => Some(1 << 10),
            "T" => Some(1 << 20),
            _ => None,
        };
        let size =
            number.trim().parse::<u64>().ok().zip(factor).and_then(|(n, by)| n.checked_mul(by));
        let size =
            size.ok_or_else(|| format!("a partition's `{key}` must be whole MiB, GiB or TiB"))?;
        partition[format!("{key}MiB")] = json!(size);
    }
    if let Some((_, guid)) = PARTITION_TYPES.iter().find(|(name, _)| partition["typeGuid"] == *name)
    {
        partition["typeGuid"] = json!(guid);
    }
    // Ignition 3 needs a number or a label, where Ignition 2 took the next free slot.
    if partition["label"].is_null() && partition["number"].as_u64().unwrap_or(0) == 0 {
        partition["number"] = json!(index + 1);
    }
    Ok(())
}

fn convert_file(plan: &Plan, file: &mut Value) {
    let mut given = take(file, "contents");
    let source = match take(&mut given, "remote") {
        Value::Object(remote) if remote.contains_key("url") => {
            let rename =
                |(key, it): (String, Value)| (if key == "url" { "source".into() } else { key }, it);
            let mut source = Value::Object(remote.into_iter().map(rename).collect::<Map<_, _>>());
            join_hash(&mut source);
            source
        }
        _ => contents(plan, &NodeFile::private("", field(&given, "inline")), true),
    };
    if take(file, "append") == true {
        file["append"] = json!([source]);
    } else {
        // Ignition 2 overwrote by default.
        file["overwrite"] = file.get("overwrite").cloned().unwrap_or(json!(true));
        file["contents"] = source;
    }
}
