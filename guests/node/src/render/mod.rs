//! Renders a normalized configuration for a kubelet, kubeadm or a new machine.

mod eks;
mod formats;
mod kubeadm;
mod plan;
mod size;

use plimsoll_cel::did_you_mean;
use plimsoll_sdk::{
    Diagnostic,
    node::{File, Options, Render, Rendered},
};
use serde_json::{Value, json};

use self::formats::BootstrapFormat;
use crate::{
    input::{Input, words},
    kubelet::{self, Kubelet, KubeletLocation},
    path,
    report::{self, Report},
    rules::{Cloud, Phase, Rules},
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

/// A validated render request.
pub(crate) struct ValidRequest<'a> {
    rules: &'a Rules,
    request: &'a Render,
    options: &'a Options,
    format: String,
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
        let choices = || format!("choose one of {}", report::list(FORMATS));
        if let Some(unknown) = formats.iter().find(|format| !FORMATS.contains(&format.as_str())) {
            let help = did_you_mean(unknown, FORMATS).unwrap_or_else(choices);
            return Err(Diagnostic::new(format!("there is no format `{unknown}`")).with_help(help));
        }
        let format = match formats.iter().position(|format| format == "boothook") {
            Some(boothook) => formats.remove(boothook),
            None if formats.len() == 1 => formats.remove(0),
            None => {
                let message = format!("one format is needed, but {} are given", formats.len());
                return Err(Diagnostic::new(message).with_help(choices() + ", with `--format`"));
            }
        };
        let cloud = request.cloud.as_ref().map(|name| {
            rules.clouds.get(name).ok_or_else(|| {
                Diagnostic::new(format!("the module does not know the cloud `{name}`"))
                    .with_help(format!("it knows {}", report::list(rules.clouds.keys())))
            })
        });
        let cloud = cloud.transpose()?;
        if BootstrapFormat::of(&format).is_none()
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
        if !self.overridden.is_empty() {
            let message = format!("`boothook` wins over {}", report::list(&self.overridden));
            report.warn(Diagnostic::new(message));
        }
        let node = NodeConfig::choose(self, input, version)?;
        let mut rendered = Rendered { format: self.format.clone(), ..Rendered::default() };
        let contents = match (BootstrapFormat::of(&self.format), &self.format[..]) {
            (_, format) if eks::applies(&node, format) => {
                vec![eks::user_data(&node, format, self.cloud, &mut rendered, report)]
            }
            (Some(format), _) => {
                let plan = plan::build(&node, &self.format, report)?;
                size::fit(&plan, format, self.cloud, self.request, &mut rendered, report)
            }
            (None, format) => {
                let text = match format {
                    "kubelet-flags" => node.flags(report),
                    "kubelet-config" => node.config(report),
                    _ => kubeadm::files(&node, false, report).config,
                };
                size::check(text.len(), self.cloud, &mut rendered, report);
                vec![text.into_bytes()]
            }
        };
        rendered.size = contents.first().map_or(0, |content| content.len() as u64);
        report.details.rendered = Some(rendered);
        let named = [&self.format[..], "fallback"].into_iter().zip(contents);
        Ok(named.map(|(path, content)| File { path: path.into(), content }).collect())
    }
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
        let object =
            location.as_ref().map(|location| location.at.object).or(first_known).unwrap_or(0);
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
        })
    }

    fn warn(&self, report: &mut Report, message: String, help: &str) {
        let at = plimsoll_sdk::Position::new(&self.input.name, 0, 0);
        report.warn(Diagnostic::new(message).at(at).with_help(help));
    }

    /// The flags as sorted words for a shell.
    fn flags(&self, report: &mut Report) -> String {
        if self.location.as_ref().is_some_and(|location| location.flags.is_none()) {
            let message = "the configuration is a file for `--config`, and has no flags".into();
            self.warn(report, message, "use the format `kubelet-config`");
        }
        let word = |(name, value): (String, String)| match &value[..] {
            "" => format!("--{name}="),
            value => format!("--{name}={}", words::quote(value)),
        };
        let words: Vec<_> = self.kubelet.command_line(self.rules).into_iter().map(word).collect();
        words.join(" ") + "\n"
    }

    /// The KubeletConfiguration, including the flags that have a field in it.
    fn config(&self, report: &mut Report) -> String {
        let file = self.kubelet.override_with_flags(self.rules, self.kubelet.file(self.rules));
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
        format!("{:#}\n", as_kubelet_file(file))
    }
}

fn as_kubelet_file(fields: Value) -> Value {
    let mut file =
        json!({"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"});
    path::merge(&mut file, &fields);
    file
}
