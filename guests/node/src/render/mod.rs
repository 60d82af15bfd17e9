//! Renders a normalized configuration for a kubelet, kubeadm or a new machine.

mod boot;
mod cloud_init;
mod cluster_api;
pub(crate) mod cluster_api_pools;
mod eks;
mod files;
mod formats;
mod ignition;
mod jinja;
mod kubeadm;
mod placeholders;
mod plan;
mod quoting;
mod size;
mod taints;
mod unfilled;
mod variables;

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_cel::did_you_mean;
use plimsoll_sdk::{
    Diagnostic, Position,
    node::{File, Options, Render, Rendered},
};
use serde_json::{Value, json};

use self::{formats::BootstrapFormat, plan::Plan};
use crate::{
    flags,
    input::{Input, ObjectPath},
    kubelet::{self, Kubelet, KubeletLocation},
    path,
    report::{self, Report},
    rules::{Cloud, KUBELET_TYPE, Phase, Rules},
    version::Version,
};

const FORMATS: [&str; 7] = [
    "kubelet-flags",
    "kubelet-config",
    "kubeadm",
    "cloud-init",
    "ignition",
    "boothook",
    eks::FORMAT,
];

/// The type whose members are the flags that must be repeated, rather than joined with commas.
const SINGLE_ENTRY_FLAGS: &str = "SingleEntryFlag";

/// A validated render request.
pub(crate) struct ValidRequest<'a> {
    rules: &'a Rules,
    request: &'a Render,
    options: &'a Options,
    /// `None` leaves the choice to the input.
    format: Option<String>,
    /// The other requested formats, which `boothook` overrides.
    overridden: Vec<String>,
    cloud: Option<&'a Cloud>,
}

/// The one node that is being rendered.
struct NodeConfig<'a> {
    rules: &'a Rules,
    request: &'a Render,
    options: &'a Options,
    input: &'a Input<'a>,
    /// `None` for a document with no settings for its kubelet.
    location: Option<KubeletLocation<'a>>,
    object: usize,
    kubelet: Kubelet,
    version: Option<Version>,
    /// If not, the node is only checked, and another program may be the one to render it.
    is_rendered: bool,
}

impl<'a> ValidRequest<'a> {
    pub(crate) fn new(
        rules: &'a Rules,
        request: &'a Render,
        options: &'a Options,
    ) -> Result<Self, Diagnostic> {
        let mut formats = request.formats.clone();
        if formats.is_empty() {
            formats
                .extend(rules.settings["formats"].as_array().into_iter().flatten().map(path::text));
        }
        formats.sort();
        formats.dedup();
        if let Some(unknown) = formats.iter().find(|format| !FORMATS.contains(&format.as_str())) {
            let help = did_you_mean(unknown, FORMATS).unwrap_or_else(choices);
            return Err(Diagnostic::new(format!("there is no format `{unknown}`")).with_help(help));
        }
        let format = match formats.iter().position(|format| format == "boothook") {
            Some(boothook) => Some(formats.remove(boothook)),
            None if formats.len() <= 1 => formats.pop(),
            None => return Err(needs_one_format(formats.len())),
        };
        let cloud = request.cloud.as_ref().map(|name| {
            rules.clouds.get(name).ok_or_else(|| {
                Diagnostic::new(format!("the module does not know the cloud `{name}`"))
                    .with_help(format!("it knows {}", report::list(rules.clouds.keys())))
            })
        });
        let cloud = cloud.transpose()?;
        if let Some(format) = &format
            && BootstrapFormat::of(format).is_none()
            && format != eks::FORMAT
            && request.verify.is_some()
        {
            let message = format!("`{format}` is not bootstrap data, so it cannot name a module");
            return Err(
                Diagnostic::new(message).with_help("use `cloud-init`, `ignition` or `boothook`")
            );
        }
        Ok(Self { rules, request, options, format, overridden: formats, cloud })
    }

    pub(crate) fn run(
        &self,
        input: &Input<'_>,
        version: Option<&Version>,
        report: &mut Report,
    ) -> Result<Vec<File>, Diagnostic> {
        if let Some(held) =
            input.objects.iter().position(|it| it.holder.is_some() && it.layout.is_some())
        {
            let kind = &input.outer(held).kind;
            return Err(Diagnostic::new(format!("only the operator renders a `{kind}`"))
                .at(input.locate(&ObjectPath::root(held)).1)
                .with_help("apply it to a cluster, or render its `configuration` alone"));
        }
        if !self.overridden.is_empty() {
            let message = format!("`boothook` wins over {}", report::list(&self.overridden));
            report.warn(Diagnostic::new(message));
        }
        let node = NodeConfig::choose(self, input, version)?;
        let format = self.format_for(&node, report)?;
        let mut rendered = Rendered { format: format.clone(), ..Rendered::default() };
        taints::check(&node, report);
        boot::check_settings(&node, &format, report);
        // An EKS script expands its own variables, and the rules judge those of a NodeConfig.
        if !eks::applies(&node, &format) {
            unfilled::check(&node, &format, report);
        }
        let contents = match BootstrapFormat::of(&format) {
            _ if eks::applies(&node, &format) => {
                vec![eks::user_data(&node, &format, self.cloud, &mut rendered, report)?]
            }
            Some(bootstrap) => self.bootstrap_data(&node, bootstrap, &mut rendered, report)?,
            None => vec![self.part(&node, &mut rendered, report).into_bytes()],
        };
        rendered.size = contents.first().map_or(0, |content| content.len() as u64);
        report.details.rendered = Some(rendered);
        let named = [&format[..], "fallback"].into_iter().zip(contents);
        Ok(named.map(|(path, content)| File { path: path.into(), content }).collect())
    }

    /// The requested format, or else the one that a KubeadmConfig names.
    fn format_for(&self, node: &NodeConfig<'_>, report: &mut Report) -> Result<String, Diagnostic> {
        let own = node
            .setting("format")
            .map(|it| if it == "ignition" { "ignition" } else { "cloud-init" });
        let default = own.or(node.spec().map(|_| "cloud-init"));
        let format = self.format.as_deref().or(default).ok_or_else(|| needs_one_format(0))?;
        if let Some(own) = own.filter(|own| *own != format && BootstrapFormat::of(format).is_some())
        {
            let message =
                format!("the configuration's `format` is for {own}, and the output is `{format}`");
            node.warn(report, message, "check that the machine's image reads it");
        }
        Ok(format.into())
    }

    fn bootstrap_data(
        &self,
        node: &NodeConfig<'_>,
        format: BootstrapFormat,
        rendered: &mut Rendered,
        report: &mut Report,
    ) -> Result<Vec<Vec<u8>>, Diagnostic> {
        if format != BootstrapFormat::Boothook {
            cluster_api::refuse_windows(node, report);
        }
        if report.is_refused() {
            return Ok(Vec::new());
        }
        let mut plan = plan::build(node, &rendered.format, report)?;
        plan.is_template = placeholders::is_template(node, &plan);
        boot::check_plan(node, &plan, report);
        if report.is_refused() {
            return Ok(Vec::new());
        }
        format.prepare(node, &mut plan, report);
        let contents = size::fit(node, &plan, format, self.cloud, rendered, report);
        match contents.first() {
            Some(data) if plan.is_template => {
                let is_in_urls = format == BootstrapFormat::Ignition;
                placeholders::announce(node, &String::from_utf8_lossy(data), is_in_urls, report);
            }
            Some(data) => placeholders::warn_of_hidden(node, &plan, data, report),
            None => {}
        }
        Ok(contents)
    }

    /// A format that is one program's configuration, rather than a machine's.
    fn part(&self, node: &NodeConfig<'_>, rendered: &mut Rendered, report: &mut Report) -> String {
        let format = &rendered.format[..];
        let asked = self.options.setup.iter().filter(|(_, value)| !cluster_api::is_empty(value));
        let mut impossible: Vec<_> = asked.map(|(name, _)| &name[..]).collect();
        impossible
            .extend((self.options.control_plane && format != "kubeadm").then_some("controlPlane"));
        if !impossible.is_empty() {
            let message = format!("`{format}` has no place for {}", report::list(impossible));
            report.refuse(Diagnostic::new(message).with_help("use `cloud-init` or `ignition`"));
        }
        let text = match format {
            "kubelet-flags" => node.flags(report),
            "kubelet-config" => node.config(report),
            _ => kubeadm::files(node, false, report).config,
        };
        if placeholders::is_template(node, &Plan::default()) {
            placeholders::announce(node, &text, false, report);
        }
        size::check(text.len(), self.cloud, rendered, report);
        text
    }
}

fn choices() -> String {
    format!("choose one of {}", report::list(FORMATS))
}

fn needs_one_format(given: usize) -> Diagnostic {
    Diagnostic::new(format!("one format is needed, but {given} are given"))
        .with_help(choices() + ", with `--format`")
}

impl<'a> NodeConfig<'a> {
    fn choose(
        validated: &ValidRequest<'a>,
        input: &'a Input<'a>,
        version: Option<&Version>,
    ) -> Result<Self, Diagnostic> {
        let rules = validated.rules;
        let mut locations = kubelet::locations(rules, input);
        // A control plane has both `init` and `join`, and every machine but the first uses `join`.
        if locations.iter().any(|location| location.phase == Some(Phase::Join)) {
            locations.retain(|location| location.phase != Some(Phase::Init));
        }
        let pools = crate::pools::all(input);
        if pools.len() > 1 && locations.len() != 1 {
            return Err(crate::pools::too_many(input, &pools));
        }
        let kubelet = Kubelet::read_combined(rules, input, &locations);
        let location = locations.into_iter().next();
        let first_known =
            input.objects.iter().position(|it| it.layout.is_some_and(crate::pools::configures));
        let object = location.as_ref().map(|location| location.at.object).or(first_known);
        let object = object.ok_or_else(|| {
            Diagnostic::new("the file has machines, but no configuration for their nodes")
                .at(Position::new(&input.name, 0, 0))
                .with_help("add their KubeadmConfigTemplate; a managed pool, as on AKS, has no bootstrap data")
        })?;
        let version = kubelet::version(input, object, version);
        Ok(Self {
            rules,
            request: validated.request,
            options: validated.options,
            input,
            location,
            object,
            kubelet,
            version,
            is_rendered: true,
        })
    }

    fn warn(&self, report: &mut Report, message: String, help: &str) {
        report.warn(Diagnostic::new(message).at(self.position()).with_help(help));
    }

    /// Where to report a problem that has no one field.
    fn position(&self) -> Position {
        Position::new(&self.input.name, 0, 0)
    }

    /// Every flag of the kubelet, with the request's taints.
    fn command_line(&self) -> Vec<(String, String)> {
        let mut all = self.kubelet.command_line(self.rules);
        if !self.options.taints.is_empty() {
            let taints = taints::flag(self, all.get(flags::TAINTS).map(String::as_str));
            all.insert(flags::TAINTS.into(), taints);
        }
        self.keep_apart(all)
    }

    /// Undoes the joining of the repeated flags that take one entry each time.
    fn keep_apart(&self, merged: BTreeMap<String, String>) -> Vec<(String, String)> {
        let given = self.kubelet.flags.occurrences();
        let apart = &self.rules.type_named(SINGLE_ENTRY_FLAGS).choices;
        let split = |(name, value): (String, String)| match given.get(&name[..]) {
            Some(values) if apart.contains(&name) => {
                values.iter().map(|it| (name.clone(), (*it).into())).collect()
            }
            _ => vec![(name, value)],
        };
        merged.into_iter().flat_map(split).collect()
    }

    /// A KubeletConfiguration with these fields, ready to be printed.
    fn kubelet_file(&self, fields: Value) -> Value {
        let mut file = as_kubelet_file(fields);
        quoting::unquote(self.rules, self.rules.type_named(KUBELET_TYPE), &mut file);
        file
    }

    /// The flags as sorted words for a shell.
    fn flags(&self, report: &mut Report) -> String {
        if self.location.as_ref().is_some_and(|location| location.flags.is_none()) {
            let message = "the configuration is a file for `--config`, and has no flags".into();
            self.warn(report, message, "use the format `kubelet-config`");
        } else if self.kubelet.config_enabled {
            let file = self.kubelet.file(self.rules);
            let fields = file.as_object().into_iter().flat_map(|file| file.keys());
            let left: Vec<_> =
                fields.filter(|it| !["apiVersion", "kind"].contains(&it.as_str())).collect();
            if !left.is_empty() {
                let message =
                    format!("the flags leave out the kubelet's file: {}", report::list(left));
                self.warn(report, message, "render it with `kubelet-config`, for `--config`");
            }
        }
        let word = |(name, value): (String, String)| match &value[..] {
            "" => format!("--{name}="),
            value => format!("--{name}={}", quoting::shell(self.rules, value)),
        };
        let words: Vec<_> = self.command_line().into_iter().map(word).collect();
        words.join(" ") + "\n"
    }

    /// The KubeletConfiguration, including the flags that have a field in it.
    fn config(&self, report: &mut Report) -> String {
        let mut file = self.kubelet.override_with_flags(self.rules, self.kubelet.file(self.rules));
        let has_taints = taints::add_to_file(self, &mut file);
        let stays = |(name, value): &(String, String)| match &name[..] {
            flags::TAINTS => !has_taints,
            "config" => false,
            _ => {
                self.rules.flags.get(name).is_none_or(|flag| flag.field.is_none())
                    || flags::parse_value(self.rules, name, value).is_err()
            }
        };
        let left = self.command_line().into_iter().filter(stays);
        let left: BTreeSet<_> = left.map(|(name, _)| format!("--{name}")).collect();
        if !left.is_empty() {
            let message = format!("the file has no place for {}", report::list(left));
            self.warn(report, message, "keep these flags on the kubelet's command line");
        }
        let sensitive =
            ["/authentication/anonymous/enabled", "/authorization/mode", "/readOnlyPort"];
        if !self.kubelet.config_enabled && sensitive.iter().any(|it| file.pointer(it).is_none()) {
            let message =
                "a kubelet with a file has stricter defaults than one with only flags".into();
            self.warn(
                report,
                message,
                "anonymous access and the read-only port are off, and authorization is `Webhook`",
            );
        }
        // JSON is YAML too, so this suits every reader.
        quoting::pretty_json(self.rules, &self.kubelet_file(file))
    }
}

fn as_kubelet_file(fields: Value) -> Value {
    let mut file =
        json!({"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"});
    path::merge(&mut file, &fields);
    file
}
