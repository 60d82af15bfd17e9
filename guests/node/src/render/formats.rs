//! The bootstrap formats, and the shell script that they share.
//!
//! To prevent injection, a value is always written as a quoted word, a YAML or JSON scalar, or
//! base64.

use base64::{Engine, prelude::BASE64_STANDARD};
use plimsoll_sdk::Diagnostic;

use super::{
    NodeConfig, boot, cloud_init,
    files::{Encoding, NodeFile},
    ignition,
    plan::Plan,
    quoting,
};
use crate::{
    input::{user_data::coding::gzip, words::quote},
    report::{self, Report},
    rules::Rules,
};

pub(super) const SCRIPT: &str = "/etc/plimsoll/bootstrap.sh";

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

    /// Adapts the plan to the format, and refuses what the format cannot do.
    pub(super) fn prepare(self, node: &NodeConfig<'_>, plan: &mut Plan, report: &mut Report) {
        match self {
            Self::CloudInit => cloud_init::prepare(node, plan, report),
            Self::Ignition => ignition::prepare(node, plan, report),
            Self::Boothook => {
                plan.texts().iter().for_each(|text| boot::unfilled(node, text, "boothook", report));
                if let Some(setup) = plan.setup.as_object().filter(|it| !it.is_empty()) {
                    let message =
                        format!("a boothook cannot set up {}", report::list(setup.keys()));
                    report.refuse(
                        Diagnostic::new(message).with_help("use `cloud-init` or `ignition`"),
                    );
                }
            }
        }
    }

    /// With `compress`, each file is gzipped if that makes it smaller and hides nothing.
    pub(super) fn write(self, rules: &Rules, plan: &Plan, compress: bool) -> String {
        match self {
            Self::CloudInit => cloud_init::write(rules, plan, compress),
            Self::Ignition => ignition::write(rules, plan, compress),
            Self::Boothook => format!("#cloud-boothook\n{}", script(plan, compress)),
        }
    }
}

/// The file in base64, and whether it was compressed first.
pub(super) fn encode(file: &NodeFile, compress: bool) -> (String, bool) {
    let smaller = compress.then(|| gzip(&file.content)).filter(|it| it.len() < file.content.len());
    (BASE64_STANDARD.encode(smaller.as_ref().unwrap_or(&file.content)), smaller.is_some())
}

/// A line of a script, which runs these words.
pub(super) fn line(rules: &Rules, words: &[impl AsRef<str>]) -> String {
    words.iter().map(|word| quoting::shell(rules, word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// The command that sets a file's setuid, setgid and sticky bits, if it has any.
pub(super) fn special_mode(rules: &Rules, file: &NodeFile) -> Option<String> {
    file.has_special_mode()
        .then(|| line(rules, &["chmod", &format!("{:04o}", file.mode), &file.path]))
}

/// A POSIX script that writes the files and runs the commands.
pub(super) fn script(plan: &Plan, compress: bool) -> String {
    let mut lines = vec!["#!/bin/sh".to_owned(), "set -e".into()];
    for file in &plan.files {
        let text = || quote(&String::from_utf8_lossy(&file.content));
        let decode = match (file.pending, encode(file, compress)) {
            (Some(Encoding::Base64), _) => format!("printf %s {} | base64 -d", text()),
            (Some(Encoding::GzipBase64), _) => {
                format!("printf %s {} | base64 -d | gzip -d", text())
            }
            _ if plan.shows(file) => format!("printf %s {}", text()),
            (None, (data, true)) => format!("printf %s '{data}' | base64 -d | gzip -d"),
            (None, (data, false)) => format!("printf %s '{data}' | base64 -d"),
        };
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
    lines.extend(plan.commands.iter().cloned());
    lines.join("\n") + "\n"
}

/// The plan's files, plus a script file that runs its commands.
pub(super) fn with_script(plan: &Plan) -> Vec<NodeFile> {
    let commands = Plan { commands: plan.commands.clone(), ..Plan::default() };
    let script =
        (!plan.commands.is_empty()).then(|| NodeFile::private(SCRIPT, script(&commands, false)));
    plan.files.iter().cloned().chain(script).collect()
}
