//! The files and commands for a new machine, independent of the bootstrap format.

use std::io::Read;

use base64::{Engine, prelude::BASE64_STANDARD};
use plimsoll_sdk::{Diagnostic, node::ExtraFile};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{NodeConfig, as_kubelet_file, kubeadm};
use crate::{
    input::words,
    path,
    report::{self, Report},
    rules::{self, Phase, Template},
    types,
};

/// The most that one compressed extra file may hold, in bytes.
const MAX_UNPACKED: u64 = 4 << 20;
const SETTINGS: &str = "/etc/plimsoll/settings.json";
/// Cluster API's fields that are supported here, or that have no effect on the machine.
const SUPPORTED: [&str; 8] = [
    "clusterConfiguration",
    "initConfiguration",
    "joinConfiguration",
    "files",
    "format",
    "preKubeadmCommands",
    "postKubeadmCommands",
    "verbosity",
];

#[derive(Clone)]
pub(super) struct NodeFile {
    pub(super) path: String,
    pub(super) content: Vec<u8>,
    pub(super) mode: u32,
    pub(super) owner: Option<String>,
    pub(super) append: bool,
}

#[derive(Default)]
pub(super) struct Plan {
    pub(super) files: Vec<NodeFile>,
    /// The commands, each as a list of words. The first that fails stops the rest.
    pub(super) commands: Vec<Vec<String>>,
}

impl NodeFile {
    pub(super) fn private(path: &str, content: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), content: content.into(), mode: 0o600, owner: None, append: false }
    }

    fn extra(file: &ExtraFile) -> Result<Self, String> {
        let is_plain =
            |part: &str| !matches!(part, "" | "." | "..") && !part.contains(char::is_control);
        if !file.path.strip_prefix('/').is_some_and(|rest| rest.split('/').all(is_plain)) {
            return Err("needs an absolute path, with no `..` and no control character".into());
        }
        let mode = u32::from_str_radix(file.permissions.as_deref().unwrap_or("644"), 8).ok();
        let mode = mode
            .filter(|mode| *mode <= 0o7777)
            .ok_or("needs permissions in octal, such as `0644`")?;
        let decoded = || {
            let text: String = file.content.split_ascii_whitespace().collect();
            BASE64_STANDARD.decode(text).map_err(|_| "is not the base64 that its `encoding` says")
        };
        let content = match file.encoding.as_deref() {
            None | Some("") => file.content.clone().into_bytes(),
            Some("base64") => decoded()?,
            Some("gzip+base64") => {
                let (compressed, mut content) = (decoded()?, Vec::new());
                let mut reader =
                    flate2::read::MultiGzDecoder::new(&compressed[..]).take(MAX_UNPACKED + 1);
                reader
                    .read_to_end(&mut content)
                    .map_err(|_| "is not the gzip that its `encoding` says")?;
                if content.len() as u64 > MAX_UNPACKED {
                    return Err(format!("unpacks to more than {} MiB", MAX_UNPACKED >> 20));
                }
                content
            }
            Some(_) => return Err("needs the encoding `base64` or `gzip+base64`, or none".into()),
        };
        let owner =
            file.owner.clone().filter(|owner| !matches!(&owner[..], "" | "root" | "root:root"));
        Ok(Self { path: file.path.clone(), content, mode, owner, append: file.append })
    }
}

pub(super) fn build(
    node: &NodeConfig<'_>,
    format: &str,
    report: &mut Report,
) -> Result<Plan, Diagnostic> {
    let NodeConfig { rules, input, request, .. } = node;
    let object = &input.objects[node.object];
    let uses_kubeadm = request.join.is_some()
        || object.layout.is_some_and(|it| it.extras.is_some())
        || object.is_kubeadm();
    // These diagnostics apply only if the template, which is chosen later, uses kubeadm's file.
    let mut kubeadm_report = Report::default();
    let files = uses_kubeadm.then(|| kubeadm::files(node, true, &mut kubeadm_report));
    let products = products(node, files.as_ref());
    let version = node.version.as_ref();
    let (kind, output) = (json!(object.kind), json!(format));
    let (text, minor) = (
        json!(version.map(ToString::to_string).unwrap_or_default()),
        json!(version.map_or(0, |it| it.minor())),
    );
    let bindings = [
        ("kind", &kind),
        ("output", &output),
        ("version", &text),
        ("minor", &minor),
        ("document", &object.value),
        ("settings", &rules.settings),
        ("products", &products),
    ];

    let mut chosen = None;
    for (template, at) in &rules.templates {
        let fail = |error: String| rules::failed("template", &template.name, at, &error);
        if rules.expressions.is_true(template.when.as_deref(), &bindings).map_err(fail)? {
            chosen = Some((template, evaluate_template(node, template, &bindings).map_err(fail)?));
            break;
        }
    }
    let (template, own) = chosen.ok_or_else(|| {
        Diagnostic::new(format!("the module has no template for a `{}` as `{format}`", object.kind))
    })?;

    let mut plan = Plan { files: own.files, commands: Vec::new() };
    let delivers = |text: &str| plan.files.iter().any(|file| file.content == text.as_bytes());
    let files = files.filter(|files| delivers(&files.config));
    let (mut before, mut after) = (request.pre_commands.clone(), request.post_commands.clone());
    let mut extras = request.files.clone();
    if let Some(files) = files {
        kubeadm_report.details.refusals.into_iter().for_each(|problem| report.refuse(problem));
        kubeadm_report.details.warnings.into_iter().for_each(|problem| report.warn(problem));
        plan.files.extend(files.patch.map(|(path, content)| NodeFile::private(&path, content)));
        cluster_api(node, &mut extras, [&mut before, &mut after], report);
        if object.layout.is_some_and(|it| it.placeholders) && types::is_placeholder(&files.config) {
            let message =
                "the configuration has `${...}` or `{{ ... }}`, which reaches the node as text";
            node.warn(report, message.into(), "fill the placeholders in first");
        }
    }
    let contains =
        |file: &NodeFile, token: &str| String::from_utf8_lossy(&file.content).contains(token);
    let token = request.join.as_ref().map(|join| join.token.as_str());
    if token.is_some_and(|token| !plan.files.iter().any(|file| contains(file, token))) {
        let message = format!("a `{}` as `{format}` has no place for the join token", object.kind);
        report.refuse(Diagnostic::new(message).with_help("use `cloud-init` or `ignition`"));
    }
    for extra in &extras {
        let name = report::quote(&extra.path, "with a long name");
        match NodeFile::extra(extra) {
            Ok(file) if plan.files.iter().any(|other| other.path == file.path) => {
                report.refuse(Diagnostic::new(format!("the file {name} is written twice")));
            }
            Ok(file) => plan.files.push(file),
            Err(problem) => report.refuse(Diagnostic::new(format!("the file {name} {problem}"))),
        }
    }

    // `eval` isolates each command's syntax, and lets them share a shell as cloud-init does.
    let evaluated = |command: String| vec!["eval".to_owned(), command];
    plan.commands.extend(before.into_iter().map(evaluated));
    verify(node, template, &products, &mut plan);
    plan.commands.extend(own.commands);
    plan.commands.extend(after.into_iter().map(evaluated));
    if plan.commands.iter().flatten().any(|word| word.contains('\0')) {
        report.refuse(Diagnostic::new("a command has a NUL character, which no shell can pass on"));
    }
    Ok(plan)
}

/// The `products` variable: the renderings of the configuration that a template can write.
fn products(node: &NodeConfig<'_>, kubeadm: Option<&kubeadm::Files>) -> Value {
    let NodeConfig { rules, input, kubelet, .. } = node;
    let json = match &input.objects[..] {
        [object] => object.value.clone(),
        all => {
            json!({"apiVersion": "v1", "kind": "List", "items": all.iter().map(|it| &it.value).collect::<Vec<_>>()})
        }
    };
    let word = |(name, value)| words::systemd(&format!("--{name}={value}"));
    let has_file = kubelet.config.is_some() && kubelet.config_enabled;
    json!({
        "input": input.print(&mut Report::default()),
        "json": (input.objects[0].syntax != "text").then(|| format!("{json:#}\n")),
        "kubeletConfig": has_file.then(|| format!("{:#}\n", as_kubelet_file(kubelet.file(rules)))),
        "systemdFlags": kubelet.command_line(rules).into_iter().map(word).collect::<Vec<_>>(),
        "kubeadm": kubeadm.map(|files| &files.config),
        "kubeadmPhase": kubeadm.map(|files| if files.phase == Phase::Init { "init" } else { "join" }),
    })
}

fn evaluate_template(
    node: &NodeConfig<'_>,
    template: &Template,
    bindings: &rules::Bindings<'_>,
) -> Result<Plan, String> {
    let (expressions, mut plan) = (&node.rules.expressions, Plan::default());
    for file in &template.files {
        if expressions.is_true(file.when.as_deref(), bindings)? {
            let content = path::text(&expressions.eval(&file.content, bindings)?);
            let permissions = file.permissions.clone().or(Some("0600".into()));
            let extra =
                ExtraFile { path: file.path.clone(), content, permissions, ..ExtraFile::default() };
            plan.files.push(NodeFile::extra(&extra).map_err(|it| format!("`{}` {it}", file.path))?);
        }
    }
    for command in &template.commands {
        let words = expressions.eval(command, bindings)?;
        let words =
            Vec::<String>::deserialize(words).map_err(|_| "a command must be a list of strings")?;
        plan.commands.extend(Some(words).filter(|words| !words.is_empty()));
    }
    Ok(plan)
}

/// Adds a command with which the node checks its configuration, using this module and settings.
fn verify(node: &NodeConfig<'_>, template: &Template, products: &Value, plan: &mut Plan) {
    let Some(verify) = &node.request.verify else { return };
    if !plan.files.iter().any(|file| file.path == template.checked) {
        plan.files.push(NodeFile::private(&template.checked, path::text(&products["input"])));
    }
    plan.files.push(NodeFile::private(SETTINGS, format!("{:#}\n", node.rules.settings)));
    let mut command: Vec<_> = ["plimsoll", "node", "normalize", "--check"].map(String::from).into();
    command.extend([
        format!("--module={}", verify.module),
        format!("--module-digest={}", verify.digest),
        format!("--values={SETTINGS}"),
    ]);
    command.extend(node.version.iter().map(|version| format!("--kubernetes-version={version}")));
    command.push(template.checked.clone());
    plan.commands.push(command);
}

/// Adds the files and commands of a KubeadmConfig's spec.
fn cluster_api(
    node: &NodeConfig<'_>,
    files: &mut Vec<ExtraFile>,
    commands: [&mut Vec<String>; 2],
    report: &mut Report,
) {
    let object = &node.input.objects[node.object];
    let Some(spec) = object.layout.and_then(|layout| layout.extras.as_ref()?.get(&object.value))
    else {
        return;
    };
    let items = |key: &str| spec[key].as_array().into_iter().flatten();
    for item in items("files") {
        let name = report::quote(&path::text(&item["path"]), "with a long name");
        match ExtraFile::deserialize(item) {
            _ if !item["contentFrom"].is_null() => report.refuse(
                Diagnostic::new(format!(
                    "the file {name} comes from a Secret, which is not at hand"
                ))
                .with_help("give it a `content`"),
            ),
            Ok(file) => files.push(file),
            Err(_) => report
                .refuse(Diagnostic::new(format!("the file {name} has a field of the wrong type"))),
        }
    }
    for (list, key) in commands.into_iter().zip(["preKubeadmCommands", "postKubeadmCommands"]) {
        list.extend(items(key).map(path::text));
    }
    let keys = spec.as_object().into_iter().flatten().map(|(key, _)| key);
    let others: Vec<_> = keys.filter(|key| !SUPPORTED.contains(&key.as_str())).collect();
    if !others.is_empty() {
        let message = format!("the bootstrap data leaves out {}", report::list(others));
        node.warn(report, message, "do that with `files` and `preKubeadmCommands`");
    }
}
