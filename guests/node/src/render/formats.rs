//! Writes a bootstrap plan for cloud-init, Ignition or a shell.
//!
//! To prevent injection, a value is always written as a quoted word, a YAML or JSON scalar, or
//! base64.

use std::io::Write;

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use super::plan::{NodeFile, Plan};
use crate::input::words::quote;

const SCRIPT: &str = "/etc/plimsoll/bootstrap.sh";

/// The systemd unit for Ignition. It runs once: a later boot finds the marker file.
const UNIT: &str = "\
[Unit]
Description=Configure this machine as a Kubernetes node
Wants=network-online.target
After=network-online.target
ConditionPathExists=!/etc/plimsoll/bootstrapped

[Service]
Type=oneshot
Environment=PATH=/opt/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
ExecStart=/bin/sh /etc/plimsoll/bootstrap.sh
ExecStartPost=/usr/bin/touch /etc/plimsoll/bootstrapped

[Install]
WantedBy=multi-user.target
";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BootstrapFormat {
    CloudInit,
    Ignition,
    Boothook,
}

impl BootstrapFormat {
    pub(super) fn of(format: &str) -> Option<Self> {
        match format {
            "cloud-init" => Some(Self::CloudInit),
            "ignition" => Some(Self::Ignition),
            "boothook" => Some(Self::Boothook),
            _ => None,
        }
    }

    /// With `compress`, each file is gzipped if that makes it smaller.
    pub(super) fn write(self, plan: &Plan, compress: bool) -> String {
        match self {
            Self::CloudInit => cloud_config(plan, compress),
            Self::Ignition => ignition(plan, compress),
            Self::Boothook => format!("#cloud-boothook\n{}", script(plan, compress)),
        }
    }
}

/// Compresses reproducibly: the header has no name, time or operating system.
pub(super) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    // Writing to memory cannot fail.
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap_or_default()
}

/// The file in base64, and whether it was compressed first.
fn encode(file: &NodeFile, compress: bool) -> (String, bool) {
    let smaller = compress.then(|| gzip(&file.content)).filter(|it| it.len() < file.content.len());
    (BASE64_STANDARD.encode(smaller.as_ref().unwrap_or(&file.content)), smaller.is_some())
}

/// A POSIX script that writes the files and runs the commands.
pub(super) fn script(plan: &Plan, compress: bool) -> String {
    let mut lines = vec!["#!/bin/sh".to_owned(), "set -e".into()];
    for file in &plan.files {
        let (data, is_compressed) = encode(file, compress);
        let decode = format!(
            "printf %s '{data}' | base64 -d{}",
            if is_compressed { " | gzip -d" } else { "" }
        );
        let folder = file.path.rsplit_once('/').map_or("", |(folder, _)| folder);
        let (path, temporary) = (quote(&file.path), quote(&format!("{}.new", file.path)));
        lines.push(format!("mkdir -p {}", quote(&format!("{folder}/"))));
        // Write under a private umask and then rename, so the file is never exposed or partial.
        let (redirect, written) = if file.append { (">>", &path) } else { (">", &temporary) };
        lines.push(format!("(umask 077 && {decode} {redirect}{written})"));
        lines.extend(file.owner.iter().map(|owner| format!("chown -- {} {written}", quote(owner))));
        lines.push(format!("chmod {:04o} {written}", file.mode));
        lines.extend((!file.append).then(|| format!("mv -f {temporary} {path}")));
    }
    let line =
        |words: &Vec<String>| words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
    lines.extend(plan.commands.iter().map(line));
    lines.join("\n") + "\n"
}

/// The plan's files, plus a script file that runs its commands.
fn with_script(plan: &Plan) -> Vec<NodeFile> {
    let commands = Plan { files: Vec::new(), commands: plan.commands.clone() };
    let script =
        (!plan.commands.is_empty()).then(|| NodeFile::private(SCRIPT, script(&commands, false)));
    plan.files.iter().cloned().chain(script).collect()
}

fn cloud_config(plan: &Plan, compress: bool) -> String {
    let entry = |file: &NodeFile| {
        let mut entry = json!({"path": file.path, "permissions": format!("{:04o}", file.mode)});
        // Some versions of cloud-init corrupt text that is not ASCII as it passes through MIME.
        let text = str::from_utf8(&file.content).ok().filter(|text| text.is_ascii());
        match (encode(file, compress), text) {
            ((data, true), _) => {
                (entry["content"], entry["encoding"]) = (json!(data), json!("gz+b64"))
            }
            (_, Some(text)) => entry["content"] = json!(text),
            ((data, false), None) => {
                (entry["content"], entry["encoding"]) = (json!(data), json!("b64"))
            }
        }
        if let Some(owner) = &file.owner {
            entry["owner"] = json!(owner);
        }
        if file.append {
            entry["append"] = json!(true);
        }
        entry
    };
    let mut config = json!({});
    let files: Vec<_> = with_script(plan).iter().map(entry).collect();
    if !files.is_empty() {
        config["write_files"] = json!(files);
    }
    if !plan.commands.is_empty() {
        config["runcmd"] = json!([["/bin/sh", SCRIPT]]);
    }
    format!("#cloud-config\n{}", plimsoll_yaml::to_string(&config))
}

fn ignition(plan: &Plan, compress: bool) -> String {
    let entry = |file: &NodeFile| {
        let (data, is_compressed) = encode(file, compress);
        let mut contents = json!({"source": format!("data:;base64,{data}")});
        if is_compressed {
            contents["compression"] = json!("gzip");
        }
        let mut entry = json!({"path": file.path, "mode": file.mode});
        match file.append {
            true => entry["append"] = json!([contents]),
            false => (entry["contents"], entry["overwrite"]) = (contents, json!(true)),
        }
        let names = file.owner.iter().flat_map(|owner| owner.splitn(2, ':'));
        for (key, name) in ["user", "group"].into_iter().zip(names) {
            entry[key] = name.parse::<u32>().map_or(json!({"name": name}), |id| json!({"id": id}));
        }
        entry
    };
    let files: Vec<Value> = with_script(plan).iter().map(entry).collect();
    let mut config = json!({"ignition": {"version": "3.4.0"}, "storage": {"files": files}});
    if !plan.commands.is_empty() {
        let unit = json!({"name": "plimsoll-bootstrap.service", "enabled": true, "contents": UNIT});
        config["systemd"] = json!({"units": [unit]});
    }
    format!("{config}\n")
}
