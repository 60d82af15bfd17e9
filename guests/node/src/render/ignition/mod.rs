//! A plan as an Ignition config.

mod afterburn;
mod container_linux;
mod setup;

use std::fmt::Write;

use plimsoll_sdk::Diagnostic;
use serde_json::{Value, json};

use super::{
    NodeConfig, boot,
    cluster_api::{is_empty, items},
    files::{Encoding, NodeFile},
    formats::{self, SCRIPT},
    jinja,
    plan::Plan,
    quoting, variables,
};
use crate::{
    path::{self, Path},
    report::Report,
    rules::Rules,
};

const UNIT: &str = "plimsoll-bootstrap.service";
/// What Cluster API's kubeadm provider calls the same unit. Its users give it drop-ins.
const CLUSTER_API_UNIT: &str = "kubeadm.service";

/// Turns the plan's setup into Ignition's sections, and its boot-time values into commands.
pub(super) fn prepare(node: &NodeConfig<'_>, plan: &mut Plan, report: &mut Report) {
    let rules = node.rules;
    let mut refuse = |message: String, help: &str| {
        report.refuse(Diagnostic::new(message).at(node.position()).with_help(help));
    };
    let paths = plan.files.iter().map(|file| (file.name(), &file.path[..]));
    let fields = boot::strings(&plan.setup, &Path::default());
    for (name, text) in paths.chain(fields.into_iter().map(|(at, text)| (format!("`{at}`"), text)))
    {
        if jinja::has_tags(rules, text) {
            let message =
                format!("{name} has Jinja, which Ignition fills in only in files and commands");
            refuse(message, "give the value itself");
        }
    }
    let mut config = setup::sections(rules, plan, &mut refuse);
    let additional = container_linux::convert(node, plan, report);
    let is_named = plan.mentions(CLUSTER_API_UNIT);
    let uses_afterburn = afterburn::fill(node, plan, report);
    // Before its specification 3.6, Ignition ignores these bits.
    let repairs: Vec<_> =
        plan.files.iter().filter_map(|it| formats::special_mode(rules, it)).collect();
    plan.commands.splice(0..0, repairs);
    if !plan.commands.is_empty() {
        let name = if is_named { CLUSTER_API_UNIT } else { UNIT };
        let unit = json!({"name": name, "enabled": true, "contents": unit(uses_afterburn)});
        merge(&mut config, json!({"systemd": {"units": [unit]}}));
    }
    merge(&mut config, additional);
    plan.sections = config;
}

/// The unit that runs the commands. It runs once: a later boot finds the marker file.
fn unit(uses_afterburn: bool) -> String {
    let (services, environment) = if uses_afterburn { afterburn::UNIT_LINES } else { ("", "") };
    format!(
        "\
[Unit]
Description=Configure this machine as a Kubernetes node
Wants=network-online.target{services}
After=network-online.target{services}
ConditionPathExists=!/etc/plimsoll/bootstrapped

[Service]
Type=oneshot
Environment=PATH=/opt/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
{environment}ExecStart=/bin/sh {SCRIPT}
ExecStartPost=/usr/bin/touch /etc/plimsoll/bootstrapped

[Install]
WantedBy=multi-user.target
"
    )
}

/// Merges as Ignition merges configs: an entry of a list updates the one that has the same key.
fn merge(base: &mut Value, over: Value) {
    let key = |it: &Value| {
        let mut keys = ["path", "name", "device", "number", "label"].into_iter();
        keys.find(|key| !it[key].is_null()).map_or(it.clone(), |key| it[key].clone())
    };
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (name, value) in over.into_iter().filter(|(_, value)| !value.is_null()) {
                match base.get_mut(&name).filter(|_| name != "contents" && name != "options") {
                    Some(old) => merge(old, value),
                    None => _ = base.insert(name, value),
                }
            }
        }
        (Value::Array(base), Value::Array(over)) => {
            let mut keys: Vec<_> = base.iter().map(key).collect();
            for item in over {
                let own = key(&item);
                match keys.iter().position(|it| *it == own) {
                    Some(at) => merge(&mut base[at], item),
                    None => _ = (keys.push(own), base.push(item)),
                }
            }
        }
        (base, over) => *base = over,
    }
}

pub(super) fn write(rules: &Rules, plan: &Plan, compress: bool) -> String {
    // Ignition takes one entry for each path.
    let mut files = Vec::<Value>::new();
    for file in formats::with_script(plan) {
        let mut new = entry(plan, &file, compress);
        let Some(old) = files.iter_mut().find(|it| file.append && it["path"] == file.path) else {
            files.push(new);
            continue;
        };
        new["append"] = items(&old["append"]).chain(items(&new["append"])).cloned().collect();
        path::merge(old, &new);
    }
    let mut config = json!({"ignition": {"version": "3.4.0"}, "storage": {"files": files}});
    if !is_empty(&plan.sections) {
        merge(&mut config, plan.sections.clone());
    }
    // A link or a folder of the additional config takes the place of a file.
    let others = ["links", "directories"].map(|kind| config["storage"][kind].clone());
    if let Some(files) = config["storage"]["files"].as_array_mut() {
        files.retain(|file| others.iter().flat_map(items).all(|it| it["path"] != file["path"]));
    }
    quoting::json(rules, &config, Value::to_string)
}

fn entry(plan: &Plan, file: &NodeFile, compress: bool) -> Value {
    let mut entry = json!({"path": file.path, "mode": file.mode});
    let contents = contents(plan, file, compress);
    match file.append {
        true => entry["append"] = json!([contents]),
        false => (entry["contents"], entry["overwrite"]) = (contents, json!(true)),
    }
    let names = file.owner.iter().flat_map(|owner| owner.splitn(2, ':')).map(str::trim);
    for (key, name) in ["user", "group"].into_iter().zip(names).filter(|it| !it.1.is_empty()) {
        entry[key] = name.parse::<u32>().map_or(json!({"name": name}), |id| json!({"id": id}));
    }
    entry
}

fn contents(plan: &Plan, file: &NodeFile, compress: bool) -> Value {
    let text = String::from_utf8_lossy(&file.content);
    let (data, is_compressed) = match file.pending {
        Some(encoding) => (text.into(), encoding == Encoding::GzipBase64),
        None if plan.shows(file) => return json!({"source": format!("data:,{}", url_text(&text))}),
        None => formats::encode(file, compress),
    };
    let mut contents = json!({"source": format!("data:;base64,{data}")});
    if is_compressed {
        contents["compression"] = json!("gzip");
    }
    contents
}

/// A clusterctl template for a data URL: percent-encoded, but for the placeholders. Since `$` is
/// then out of clusterctl's sight, `$$` becomes `$` here.
fn url_text(text: &str) -> String {
    let encode = |text: &str| {
        text.replace("$$", "$").bytes().fold(String::new(), |mut out, byte| {
            match byte.is_ascii_alphanumeric() || b"-_.~/:=,".contains(&byte) {
                true => out.push(byte.into()),
                false => _ = write!(out, "%{byte:02X}"),
            }
            out
        })
    };
    let placeholder = |it: &variables::Variable<'_>, source: &str| {
        let (start, rest) = source.split_at_checked(it.name.len() + 2)?;
        let default =
            [":=", ":-", "="].iter().find_map(|sign| Some((sign, rest.strip_prefix(sign)?)));
        it.is_placeholder().then(|| match default {
            Some((sign, default)) => {
                let default = &default[..default.len() - 1];
                let nested = |_: &variables::Variable<'_>, source: &str| Some(source.into());
                format!("{start}{sign}{}}}", variables::rewrite(default, nested, encode))
            }
            None => source.into(),
        })
    };
    variables::rewrite(text, placeholder, encode)
}

/// A text field of an object, or the empty string.
fn field(object: &Value, key: &str) -> String {
    path::text(&object[key])
}
