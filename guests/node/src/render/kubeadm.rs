//! The file for `kubeadm join` or `kubeadm init`.

use std::collections::BTreeSet;

use plimsoll_sdk::{Diagnostic, node::Join};
use serde_json::{Value, json};

use super::{
    NodeConfig, boot,
    cluster_api::{self, renamed},
    files::NodeFile,
    jinja,
    quoting::{self, Reader},
    taints,
};
use crate::{
    flags::Flags,
    input::Object,
    path::{self, Path},
    placeholders,
    report::{self, Report},
    rules::{Layout, Phase, Rules, Style, Type},
    types,
};

const JOIN: &str = "JoinConfiguration";
const REGISTRATION: &str = "nodeRegistration";
pub(super) const PATCHES: &str = "/etc/kubernetes/patches";

pub(super) struct Files {
    pub(super) phase: Phase,
    pub(super) config: String,
    /// The files that `config` refers to.
    pub(super) others: Vec<NodeFile>,
    /// Whether the node joins a control plane without fetching the keys from the cluster.
    pub(super) needs_certificates: bool,
}

/// Builds kubeadm's files. `with_others` is true if the other files will be delivered too.
pub(super) fn files(node: &NodeConfig<'_>, with_others: bool, report: &mut Report) -> Files {
    let NodeConfig { rules, input, kubelet, .. } = node;
    let object = &input.objects[node.object];
    let phase = node.location.as_ref().and_then(|location| location.phase);
    let is_own = object.is_kubeadm();
    for (name, value) in kubelet.command_line(rules) {
        if value.contains(|c: char| c.is_whitespace() || "\"'\\".contains(c))
            && !placeholders::is_placeholder(&value)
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
        return init(node, report);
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
        Some(source) => renamed(source, &[(REGISTRATION, REGISTRATION)]),
        None => json!({}),
    };
    (join["apiVersion"], join["kind"]) = (json!(api_version), json!(JOIN));
    if phase != Some(Phase::Join) {
        warn_of_conversion(node, source, report);
    }

    // Cluster API infers this from the kind, but without it kubeadm would join a worker.
    let is_control_plane =
        node.options.control_plane || object.kind.starts_with("KubeadmControlPlane");
    if phase == Some(Phase::Init) && !is_control_plane && node.request.join.is_none() {
        let message =
            "the configuration starts a cluster, and only a node that joins one is rendered";
        let help = "give it a `joinConfiguration`, or give `--api-server`";
        report.refuse(Diagnostic::new(message).at(node.position()).with_help(help));
    }
    if is_control_plane && join["controlPlane"].is_null() {
        join["controlPlane"] = json!({});
    }
    convert_timeouts(node, layout, &mut join);

    let arguments = Path::from("nodeRegistration.kubeletExtraArgs");
    let mut all = if source.is_some() { kubelet.flags.clone() } else { Flags::default() };
    if source.is_none() {
        let given = node.keep_apart(kubelet.command_line(rules));
        given.into_iter().for_each(|(name, value)| all.push(&name, value));
    }
    let apart = node.keep_apart(all.merged(rules));
    if let Some(pair) = apart.windows(2).find(|pair| style == Style::Map && pair[0].0 == pair[1].0)
    {
        let message =
            format!("`--{}` must be repeated, which `{api_version}` cannot do", pair[0].0);
        let help = "set it in a KubeletConfiguration";
        report.refuse(Diagnostic::new(message).at(node.position()).with_help(help));
    }
    taints::add_to_join(node, &mut join, &mut all);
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

    let mut others = Vec::from_iter(kubeconfig(node, &mut join, with_others, report));
    let has_file = kubelet.config.is_some() && kubelet.config_enabled;
    let file = has_file.then(|| node.kubelet_file(kubelet.file(rules)));
    match &file {
        Some(file) if with_others => others.push(patch(node, file, &mut join, report)),
        Some(_) => node.warn(
            report,
            "`kubeadm join` ignores the KubeletConfiguration in its file, and takes the cluster's".into(),
            "use `cloud-init` or `ignition`, which deliver it as a patch, or give the settings as flags",
        ),
        None => {}
    }
    validate_and_prune(node, layout, &mut join, report);
    let needs_certificates =
        !join["controlPlane"].is_null() && join["controlPlane"]["certificateKey"].is_null();
    unquote(node, layout, &mut join);
    let print = |document| quoting::yaml(rules, document, Reader::Other);
    let config = [Some(&join), file.as_ref()].into_iter().flatten().map(print).collect::<Vec<_>>();
    Files { phase: Phase::Join, config: config.join("---\n"), others, needs_certificates }
}

/// Names what a configuration that starts a cluster loses when a joining node is made of it.
fn warn_of_conversion(node: &NodeConfig<'_>, init: Option<&Value>, report: &mut Report) {
    let fields = init.and_then(Value::as_object).into_iter().flatten().filter(|(key, value)| {
        !["apiVersion", "kind", REGISTRATION].contains(&&key[..]) && !cluster_api::is_empty(value)
    });
    let documents = node.input.objects.iter().filter(|it| {
        let is_for_cluster =
            ["ClusterConfiguration", "KubeProxyConfiguration"].contains(&&it.kind[..]);
        is_for_cluster && node.input.objects[node.object].is_kubeadm()
    });
    let left: BTreeSet<_> = fields.map(|it| it.0).chain(documents.map(|it| &it.kind)).collect();
    if !left.is_empty() {
        let message = format!(
            "the input starts a cluster, and the node that joins one leaves out {}",
            report::list(left)
        );
        node.warn(
            report,
            message,
            "give a join configuration; for kubeadm's own `init`, leave out `--api-server`",
        );
    }
}

/// Checks the types in a `joinConfiguration` of Cluster API, which supplies the discovery itself.
pub(super) fn check_join(node: &NodeConfig<'_>, report: &mut Report) {
    let Some(at) = node.location.as_ref().filter(|it| it.phase == Some(Phase::Join)) else {
        return;
    };
    let (mut join, (_, layout)) =
        (node.input.get(&at.at).cloned().unwrap_or_default(), choose_api_version(node, None));
    for other in ["discovery", "nodeRegistration.kubeletExtraArgs"] {
        Path::from(other).remove(&mut join);
    }
    convert_timeouts(node, layout, &mut join);
    validate_and_prune(node, layout, &mut join, report);
}

fn unquote(node: &NodeConfig<'_>, layout: Option<&Layout>, document: &mut Value) {
    if let Some(name) = layout.and_then(|layout| layout.type_name.as_ref()) {
        quoting::unquote(node.rules, node.rules.type_named(name), document);
    }
}

/// The file for `kubeadm init`, which is the input itself.
fn init(node: &NodeConfig<'_>, report: &mut Report) -> Files {
    if node.options.control_plane || !node.options.taints.is_empty() {
        let message = "the input starts a cluster, and the request is for a node that joins one";
        report.refuse(Diagnostic::new(message).with_help("give a JoinConfiguration"));
    }
    let mut config = node.input.print(report);
    // The input's own quoting may hide a tag's quotes from Jinja.
    if boot::settings(node).iter().any(|(_, text)| jinja::has_tags(node.rules, text))
        || jinja::has_tags(node.rules, &config)
    {
        let print = |object: &Object<'_>| {
            let mut document = object.value.clone();
            unquote(node, object.layout, &mut document);
            quoting::yaml(node.rules, &document, Reader::Other)
        };
        config = node.input.objects.iter().map(print).collect::<Vec<_>>().join("---\n");
    }
    Files { phase: Phase::Init, config, others: Vec::new(), needs_certificates: false }
}

/// `kubeadm join` takes the kubelet's file from the cluster, so a node's own settings are a patch.
fn patch(node: &NodeConfig<'_>, file: &Value, join: &mut Value, report: &mut Report) -> NodeFile {
    if node.version.as_ref().is_some_and(|version| version.minor() < 25) {
        let message = "kubeadm cannot give a joining node its own KubeletConfiguration before 1.25";
        report.refuse(Diagnostic::new(message).with_help("give the settings as flags"));
    }
    let folder = Path::from("patches.directory");
    let own = folder.get(join).and_then(Value::as_str).unwrap_or(PATCHES).to_owned();
    folder.set(join, json!(own));
    let path = format!("{own}/kubeletconfiguration-plimsoll+merge.json");
    NodeFile::private(&path, quoting::pretty_json(node.rules, file))
}

/// Takes Cluster API's `discovery.file.kubeConfig` out of `join`, as the file that it describes.
fn kubeconfig(
    node: &NodeConfig<'_>,
    join: &mut Value,
    is_delivered: bool,
    report: &mut Report,
) -> Option<NodeFile> {
    let given = Path::from("discovery.file.kubeConfig").remove(join).filter(|it| !it.is_null())?;
    let names = [
        ("server", "server"),
        ("certificateAuthorityData", "certificate-authority-data"),
        ("insecureSkipTLSVerify", "insecure-skip-tls-verify"),
        ("proxyURL", "proxy-url"),
        ("tlsServerName", "tls-server-name"),
    ];
    let cluster = renamed(&given["cluster"], &names);
    let is_trusted = !cluster[names[1].1].is_null() || cluster[names[2].1] == true;
    if cluster["server"].is_null() || !is_trusted || !is_delivered {
        let message = "`discovery.file.kubeConfig` needs bootstrap data, and the cluster's `server` \
                       and `certificateAuthorityData`";
        let help = "give them, with `cloud-init` or `ignition`; or else give `--api-server`";
        report.refuse(Diagnostic::new(message).at(node.position()).with_help(help));
    }
    let mut user = renamed(&given["user"], &[("authProvider", "auth-provider"), ("exec", "exec")]);
    if let Some(exec) = user.get_mut("exec") {
        let mut full =
            json!({"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never"});
        path::merge(&mut full, exec);
        *exec = full;
    }
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "default", "cluster": cluster}],
        "users": [{"name": "default", "user": user}],
        "contexts": [{"name": "default", "context": {"cluster": "default", "user": "default"}}],
        "current-context": "default",
    });
    let path = path::text(&join["discovery"]["file"]["kubeConfigPath"]);
    if !path.starts_with('/') {
        let message =
            "`discovery.file.kubeConfig` needs an absolute `kubeConfigPath` to be written to";
        report.refuse(Diagnostic::new(message).at(node.position()));
    }
    Some(NodeFile::private(&path, quoting::yaml(node.rules, &config, Reader::Other)))
}

/// Writes Cluster API's timeouts as kubeadm's, and puts them where this API version has them.
fn convert_timeouts(node: &NodeConfig<'_>, layout: Option<&Layout>, join: &mut Value) {
    if let Some(timeouts) = join.get_mut("timeouts").and_then(Value::as_object_mut) {
        let convert = |(key, value): (String, Value)| match key.strip_suffix("Seconds") {
            Some(name) if !value.is_null() => {
                (name.into(), json!(format!("{}s", path::text(&value))))
            }
            _ => (key, value),
        };
        *timeouts = std::mem::take(timeouts).into_iter().map(convert).collect();
    }
    let of = layout.and_then(|it| it.type_name.as_ref()).map(|name| node.rules.type_named(name));
    let has_timeouts =
        of.and_then(|of| of.fields.as_ref()).is_some_and(|it| it.contains_key("timeouts"));
    let (old, new) = (Path::from("discovery.timeout"), Path::from("timeouts.discovery"));
    let (from, to) = if has_timeouts { (old, new) } else { (new, old) };
    if let Some(timeout) = from.remove(join) {
        to.set(join, timeout);
    }
    if join["timeouts"] == json!({}) {
        Path::from("timeouts").remove(join);
    }
    // With v1beta3, kubeadm took this from the cluster's own configuration.
    let wait = Path::from("clusterConfiguration.apiServer.timeoutForControlPlane");
    let check = Path::from("timeouts.controlPlaneComponentHealthCheck");
    let is_needed = has_timeouts && !join["controlPlane"].is_null() && check.get(join).is_none();
    if let Some(timeout) = node.spec().and_then(|(_, spec)| wait.get(spec)).filter(|_| is_needed) {
        check.set(join, timeout.clone());
    }
}

fn join_layouts(rules: &Rules) -> impl Iterator<Item = &Layout> {
    rules.documents.values().filter(|it| it.kinds.iter().any(|kind| kind == JOIN))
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
    let layouts = join_layouts(node.rules);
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
    let of = node.rules.type_named(name);
    let has_field = |layout: &Layout, at: &Path| {
        let root = layout.type_name.as_ref().map(|name| node.rules.type_named(name));
        let field = |of: &Type, step| Some(node.rules.type_named(of.fields.as_ref()?.get(step)?));
        root.and_then(|root| at.0.iter().try_fold(root, field)).is_some()
    };
    let layouts: Vec<_> = join_layouts(node.rules).collect();
    let mut unknown = Vec::new();
    for problem in types::check(node.rules, of, join, true) {
        // kubeadm ignores a field that it does not know, whereas Cluster API refuses it.
        let is_harmless =
            node.spec().is_none() || layouts.iter().any(|it| has_field(it, &problem.path));
        if problem.unknown && is_harmless {
            problem.path.remove(join);
            unknown.push(problem.path.to_string());
        } else {
            let own = node.location.as_ref().filter(|it| it.phase.is_some());
            let position = own.map(|it| node.input.locate(&it.at.join(&problem.path)).1);
            cluster_api::report_type(node, problem, position, report);
        }
    }
    if !unknown.is_empty() && node.is_rendered {
        let message = format!("the JoinConfiguration leaves out {}", report::list(unknown));
        node.warn(report, message, "this kubeadm has no such field");
    }
}
