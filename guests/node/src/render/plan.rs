//! The files and commands for a new machine, independent of the bootstrap format.

use plimsoll_sdk::{Diagnostic, node::ExtraFile};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    NodeConfig, boot,
    cluster_api::{self, Command, Extras},
    files::{self, NodeFile},
    formats, kubeadm, quoting,
};
use crate::{
    path::{self, Path},
    report::Report,
    rules::{self, Phase, Template},
};

const SETTINGS: &str = "/etc/plimsoll/settings.json";
/// Where Cluster API's kubeadm provider puts kubeadm's file, for cloud-init and for Ignition.
/// Its users' commands edit the file there.
pub(super) const CLUSTER_API_FILES: [&str; 2] =
    ["/run/kubeadm/kubeadm-join-config.yaml", "/etc/kubeadm.yml"];
const CA_KEY: &str = "/etc/kubernetes/pki/ca.key";

#[derive(Default)]
pub(super) struct Plan {
    pub(super) files: Vec<NodeFile>,
    /// The lines of a shell script. The first that fails stops the rest.
    pub(super) commands: Vec<String>,
    /// The user's commands, as they were written.
    pub(super) given: Vec<Command>,
    /// How many of the commands come before the node is configured.
    pub(super) preparation: usize,
    /// Users, disks and the like, in Cluster API's form.
    pub(super) setup: Value,
    /// The same in the form of the format, once that has prepared the plan.
    pub(super) sections: Value,
    /// Whether clusterctl has yet to fill the output in.
    pub(super) is_template: bool,
}

impl Plan {
    /// Whether `file` must stay readable for clusterctl.
    pub(super) fn shows(&self, file: &NodeFile) -> bool {
        self.is_template && file.text().is_some_and(|it| it.contains("${") || it.contains("$$"))
    }

    /// All that may have tags and variables in it.
    pub(super) fn texts(&self) -> Vec<&str> {
        let files =
            self.files.iter().flat_map(|file| [Some(&file.path[..]), file.text()]).flatten();
        let setup = boot::strings(&self.setup, &Path::default()).into_iter().map(|it| it.1);
        files.chain(setup).chain(self.commands.iter().map(String::as_str)).collect()
    }

    pub(super) fn mentions(&self, word: &str) -> bool {
        self.texts().iter().any(|text| text.contains(word))
    }
}

/// What a template asks for.
#[derive(Default)]
struct Steps {
    files: Vec<NodeFile>,
    /// Each is a list of words.
    commands: Vec<Vec<String>>,
    checked: String,
}

pub(super) fn build(
    node: &NodeConfig<'_>,
    format: &str,
    report: &mut Report,
) -> Result<Plan, Diagnostic> {
    let NodeConfig { rules, input, request, .. } = node;
    let object = &input.objects[node.object];
    let uses_kubeadm = request.join.is_some()
        || node.options.control_plane
        || object.layout.is_some_and(|it| it.extras.is_some())
        || object.is_kubeadm();
    // These diagnostics apply only if the template, which is chosen later, uses kubeadm's file.
    let mut kubeadm_report = Report::default();
    let kubeadm = uses_kubeadm.then(|| kubeadm::files(node, true, &mut kubeadm_report));
    let products = products(node, kubeadm.as_ref());
    let mut own = apply_template(node, format, &products)?;
    let holds = |file: &NodeFile, text: &str| file.content == text.as_bytes();
    let config =
        kubeadm.as_ref().and_then(|it| own.files.iter().position(|file| holds(file, &it.config)));
    let Extras { files, before, after, setup, verbosity } =
        cluster_api::extras(node, config.is_some(), report);

    // `eval` isolates each command's syntax, and lets them share a shell as cloud-init does.
    let evaluated = |command: &Command| formats::line(rules, &["eval", &command.text]);
    let commands = before.iter().chain(&after).map(evaluated).collect();
    let mut plan =
        Plan { commands, preparation: before.len(), setup: setup.into(), ..Plan::default() };
    plan.files = files::read(&files, report);
    plan.given = before.into_iter().chain(after).collect();
    if let (Some(kubeadm), Some(config)) = (kubeadm, config) {
        kubeadm_report.details.refusals.into_iter().for_each(|problem| report.refuse(problem));
        kubeadm_report.details.warnings.into_iter().for_each(|problem| report.warn(problem));
        follow_cluster_api(&plan, &mut own, config, verbosity.as_deref());
        own.files.extend(kubeadm.others);
        if kubeadm.needs_certificates && !plan.mentions(CA_KEY) {
            let message = "a control-plane node needs the cluster's keys, and the data has none";
            let help = format!(
                "add `{CA_KEY}` and the others as files, or give `controlPlane.certificateKey`"
            );
            node.warn(report, message.into(), &help);
        }
    } else if node.options.control_plane || verbosity.is_some() {
        let what =
            if node.options.control_plane { "join a control plane" } else { "take `verbosity`" };
        let message =
            format!("a `{}` as `{format}` does not run kubeadm, so it cannot {what}", object.kind);
        report.refuse(
            Diagnostic::new(message)
                .with_help("give a JoinConfiguration, as `cloud-init` or `ignition`"),
        );
    }
    check_delivery(node, format, &own, report);
    verify(node, &products, &mut own);

    let is_taken = |file: &&NodeFile| {
        file.path == formats::SCRIPT || own.files.iter().any(|it| it.path == file.path)
    };
    for file in plan.files.iter().filter(is_taken) {
        let problem = Diagnostic::new(format!("{} is written twice", file.name()))
            .with_help("the data has a file of its own there, so choose another path");
        report.refuse(Diagnostic { position: file.position.clone(), ..problem });
    }
    plan.files.splice(0..0, own.files);
    let commands = own.commands.iter().map(|words| formats::line(rules, words));
    plan.commands.splice(plan.preparation..plan.preparation, commands);
    if plan.commands.iter().any(|command| command.contains('\0')) {
        report.refuse(Diagnostic::new("a command has a NUL character, which no shell can pass on"));
    }
    Ok(plan)
}

/// Gives kubeadm its verbosity, and moves its file to where the user's own texts expect it.
fn follow_cluster_api(given: &Plan, own: &mut Steps, config: usize, verbosity: Option<&str>) {
    let old = own.files[config].path.clone();
    let is_expected =
        |path: &&str| given.mentions(path) && given.files.iter().all(|it| it.path != *path);
    let new = CLUSTER_API_FILES.into_iter().find(is_expected).filter(|_| !given.mentions(&old));
    for words in &mut own.commands {
        if words[0].ends_with("kubeadm") {
            words.extend(verbosity.map(|level| format!("--v={level}")));
        }
    }
    let Some(new) = new else { return };
    let paths =
        own.commands.iter_mut().flatten().chain([&mut own.files[config].path, &mut own.checked]);
    paths.filter(|path| **path == old).for_each(|path| *path = new.into());
    // Units test for this file to learn whether the node has joined.
    if new == CLUSTER_API_FILES[1] {
        own.commands.push(["mv", new, "/tmp/"].map(String::from).into());
    }
}

/// Reports the parts of the request that the template's files have no place for.
fn check_delivery(node: &NodeConfig<'_>, format: &str, own: &Steps, report: &mut Report) {
    let is_missing = |text: &str| {
        !own.files.iter().any(|file| String::from_utf8_lossy(&file.content).contains(text))
    };
    let no_place = |what: &str| {
        format!(
            "a `{}` as `{format}` has no place for {what}",
            node.input.objects[node.object].kind
        )
    };
    if node.request.join.as_ref().is_some_and(|join| is_missing(&join.token)) {
        let problem = Diagnostic::new(no_place("the join token"));
        report.refuse(problem.with_help("use `cloud-init` or `ignition`"));
    }
    // Every worker under Cluster API gets a taint, without which it still joins.
    for key in
        node.options.taints.iter().map(|it| path::text(&it["key"])).filter(|it| is_missing(it))
    {
        let help = "put it in the configuration's own `--register-with-taints`";
        node.warn(report, no_place(&format!("the taint `{key}`")), help);
    }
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
    let word = |(name, value)| quoting::systemd(rules, &format!("--{name}={value}"));
    let has_file = kubelet.config.is_some() && kubelet.config_enabled;
    json!({
        "input": input.print(&mut Report::default()),
        "json": (input.objects[0].syntax != "text").then(|| quoting::pretty_json(rules, &json)),
        "kubeletConfig": has_file.then(|| quoting::pretty_json(rules, &node.kubelet_file(kubelet.file(rules)))),
        "systemdFlags": node.command_line().into_iter().map(word).collect::<Vec<_>>(),
        "kubeadm": kubeadm.map(|files| &files.config),
        "kubeadmPhase": kubeadm.map(|files| if files.phase == Phase::Init { "init" } else { "join" }),
    })
}

/// Evaluates the first template that applies.
fn apply_template(
    node: &NodeConfig<'_>,
    format: &str,
    products: &Value,
) -> Result<Steps, Diagnostic> {
    let (rules, object, version) =
        (node.rules, &node.input.objects[node.object], node.version.as_ref());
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
        ("products", products),
    ];
    for (template, at) in &rules.templates {
        let fail = |error: String| rules::failed("template", &template.name, at, &error);
        if rules.expressions.is_true(template.when.as_deref(), &bindings).map_err(fail)? {
            return evaluate(node, template, &bindings).map_err(fail);
        }
    }
    Err(Diagnostic::new(format!(
        "the module has no template for a `{}` as `{format}`",
        object.kind
    )))
}

fn evaluate(
    node: &NodeConfig<'_>,
    template: &Template,
    bindings: &rules::Bindings<'_>,
) -> Result<Steps, String> {
    let expressions = &node.rules.expressions;
    let mut steps = Steps { checked: template.checked.clone(), ..Steps::default() };
    for file in &template.files {
        if expressions.is_true(file.when.as_deref(), bindings)? {
            let content = path::text(&expressions.eval(&file.content, bindings)?);
            let permissions = file.permissions.clone().or(Some("0600".into()));
            let extra =
                ExtraFile { path: file.path.clone(), content, permissions, ..ExtraFile::default() };
            let made = NodeFile::extra(&extra).map_err(|it| format!("`{}` {it}", file.path))?;
            steps.files.push(NodeFile { is_generated: true, ..made });
        }
    }
    for command in &template.commands {
        let words = expressions.eval(command, bindings)?;
        let words =
            Vec::<String>::deserialize(words).map_err(|_| "a command must be a list of strings")?;
        steps.commands.extend(Some(words).filter(|words| !words.is_empty()));
    }
    Ok(steps)
}

/// Adds a command with which the node checks its configuration, using this module and settings.
fn verify(node: &NodeConfig<'_>, products: &Value, own: &mut Steps) {
    let Some(verify) = &node.request.verify else { return };
    if !own.files.iter().any(|file| file.path == own.checked) {
        own.files.push(NodeFile::private(&own.checked, path::text(&products["input"])));
    }
    own.files.push(NodeFile::private(SETTINGS, format!("{:#}\n", node.rules.settings)));
    let mut command: Vec<_> = ["plimsoll", "node", "normalize", "--check"].map(String::from).into();
    command.extend([
        format!("--module={}", verify.module),
        format!("--module-digest={}", verify.digest),
        format!("--values={SETTINGS}"),
    ]);
    command.extend(node.version.iter().map(|version| format!("--kubernetes-version={version}")));
    command.push(own.checked.clone());
    own.commands.insert(0, command);
}
