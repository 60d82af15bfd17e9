//! The file for `kubeadm join` or `kubeadm init`.

use plimsoll_sdk::{Diagnostic, node::Join};
use serde_json::{Value, json};

use super::{NodeConfig, as_kubelet_file};
use crate::{
    flags::Flags,
    path::Path,
    report::{self, Report},
    rules::{Layout, Phase, Style},
    types,
};

const JOIN: &str = "JoinConfiguration";
const PATCHES: &str = "/etc/kubernetes/patches";

pub(super) struct Files {
    pub(super) phase: Phase,
    pub(super) config: String,
    /// `kubeadm join` takes the kubelet's file from the cluster, so a node's own settings
    /// are a patch in this folder.
    pub(super) patch: Option<(String, String)>,
}

/// Builds kubeadm's files. `with_patch` is true if the patch file will be delivered too.
pub(super) fn files(node: &NodeConfig<'_>, with_patch: bool, report: &mut Report) -> Files {
    let NodeConfig { rules, input, kubelet, .. } = node;
    let object = &input.objects[node.object];
    let phase = node.location.as_ref().and_then(|location| location.phase);
    let is_own = object.is_kubeadm();
    for (name, value) in kubelet.command_line(rules) {
        if value.contains(|c: char| c.is_whitespace() || "\"'\\".contains(c))
            && !types::is_placeholder(&value)
        {
            let message =
                format!("kubeadm passes `--{name}` on without quotes, so systemd will split it");
            node.warn(
                report,
                message,
                "leave out spaces and quotes, or set it in a KubeletConfiguration",
            );
        }
    }
    if is_own && phase != Some(Phase::Join) && node.request.join.is_none() {
        return Files { phase: Phase::Init, config: input.print(report), patch: None };
    }

    let (api_version, layout) =
        choose_api_version(node, is_own.then(|| &object.value["apiVersion"]));
    let style = layout.map_or(Style::List, |layout| layout.arguments);
    let source = node
        .location
        .as_ref()
        .filter(|_| phase.is_some())
        .and_then(|location| input.get(&location.at));
    let mut join = match source {
        Some(source) if phase == Some(Phase::Join) => source.clone(),
        Some(source) => json!({"nodeRegistration": source["nodeRegistration"]}),
        None => json!({}),
    };
    (join["apiVersion"], join["kind"]) = (json!(api_version), json!(JOIN));

    // Cluster API infers this from the kind, but without it kubeadm would join a worker.
    if object.kind.starts_with("KubeadmControlPlane") && join["controlPlane"].is_null() {
        join["controlPlane"] = json!({});
    }

    let arguments = Path::from("nodeRegistration.kubeletExtraArgs");
    let mut all = if source.is_some() { kubelet.flags.clone() } else { Flags::default() };
    if source.is_none() {
        kubelet.command_line(rules).into_iter().for_each(|(name, value)| all.push(&name, value));
    }
    match all.is_empty() {
        true => _ = arguments.remove(&mut join),
        false => _ = arguments.set(&mut join, all.write(rules, style, &Value::Null)),
    }
    if let Some(Join { api_server_endpoint, token, ca_cert_hashes }) = &node.request.join {
        for stale in ["discovery.file", "discovery.tlsBootstrapToken"] {
            Path::from(stale).remove(&mut join);
        }
        let discovery = json!({"apiServerEndpoint": api_server_endpoint, "token": token, "caCertHashes": ca_cert_hashes});
        Path::from("discovery.bootstrapToken").set(&mut join, discovery);
    }
    if ["discovery.bootstrapToken", "discovery.file"]
        .iter()
        .all(|it| Path::from(*it).get(&join).is_none())
    {
        let message = "the JoinConfiguration has no discovery, so kubeadm cannot use it yet".into();
        node.warn(report, message, "give `--api-server`, `--token-file` and `--ca-cert-hash`");
    }

    let file = kubelet
        .config
        .as_ref()
        .filter(|_| kubelet.config_enabled)
        .map(|_| as_kubelet_file(kubelet.file(rules)));
    let patch = file.as_ref().filter(|_| with_patch).map(|file| {
        let folder = Path::from("patches.directory");
        let own = folder.get(&join).and_then(Value::as_str).unwrap_or(PATCHES).to_owned();
        folder.set(&mut join, json!(own));
        (format!("{own}/kubeletconfiguration-plimsoll+merge.json"), format!("{file:#}\n"))
    });
    if patch.is_some() && node.version.as_ref().is_some_and(|version| version.minor() < 25) {
        let message = "kubeadm cannot give a joining node its own KubeletConfiguration before 1.25";
        report.refuse(Diagnostic::new(message).with_help("give the settings as flags"));
    }
    validate_and_prune(node, layout, &mut join, report);
    let documents: Vec<_> =
        [Some(join), file].iter().flatten().map(plimsoll_yaml::to_string).collect();
    Files { phase: Phase::Join, config: documents.join("---\n"), patch }
}

/// The input's own API version if this kubeadm reads it, or else the newest that it does.
fn choose_api_version<'a>(
    node: &NodeConfig<'a>,
    own: Option<&Value>,
) -> (String, Option<&'a Layout>) {
    let is_readable = |layout: &&Layout| match (&layout.since, &node.version) {
        (Some(since), Some(version)) => version.is_at_least(since),
        _ => true,
    };
    let layouts =
        node.rules.documents.values().filter(|it| it.kinds.iter().any(|kind| kind == JOIN));
    let is_own =
        |layout: &Layout| layout.api_versions.iter().any(|it| own.is_some_and(|own| own == it));
    let layout =
        layouts.filter(is_readable).max_by_key(|layout| (is_own(layout), layout.since.clone()));
    (layout.and_then(|layout| layout.api_versions.last()).cloned().unwrap_or_default(), layout)
}

/// Validates the JoinConfiguration, and removes the fields that this kubeadm does not have.
fn validate_and_prune(
    node: &NodeConfig<'_>,
    layout: Option<&Layout>,
    join: &mut Value,
    report: &mut Report,
) {
    let Some(name) = layout.and_then(|layout| layout.type_name.as_ref()) else { return };
    let (old, new) = (Path::from("discovery.timeout"), Path::from("timeouts.discovery"));
    let of = node.rules.type_named(name);
    let has_timeouts = of.fields.as_ref().is_some_and(|fields| fields.contains_key("timeouts"));
    let (from, to) = if has_timeouts { (old, new) } else { (new, old) };
    if let Some(timeout) = from.remove(join) {
        to.set(join, timeout);
    }
    let mut unknown = Vec::new();
    for problem in types::check(node.rules, of, join, true) {
        if problem.unknown {
            problem.path.remove(join);
            unknown.push(problem.path.to_string());
        } else {
            let message = format!("`{}` {}", problem.path, problem.text);
            report.refuse(Diagnostic { help: problem.help, ..Diagnostic::new(message) });
        }
    }
    if !unknown.is_empty() {
        let message = format!("the JoinConfiguration leaves out {}", report::list(unknown));
        node.warn(report, message, "this kubeadm has no such field");
    }
}
