//! The flags that say which request a manifest stands for, and where its facts come from.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use plimsoll_engine::{ChartInputs, Engine, admission::CheckOptions, exemptions::Exemptions};
use plimsoll_manifests::{KubernetesVersion, Manifests, user_info};

use super::FactsFlags;
use crate::{
    Error, Result,
    commands::kube::{KubeFlags, Live},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

/// The operation that clients use on `subresource`.
fn usual_operation(subresource: &str) -> Operation {
    match subresource {
        "binding" | "eviction" | "token" => Operation::Create,
        "attach" | "exec" | "portforward" | "proxy" => Operation::Connect,
        _ => Operation::Update,
    }
}

/// Who sends the requests, and which of them the operator never sees.
#[derive(Debug, clap::Args)]
pub(crate) struct SenderFlags {
    /// The user who sends the requests [default: plimsoll]
    #[arg(long = "as", value_name = "USER", value_parser = non_empty)]
    user: Option<String>,

    /// A group of that user; repeat it for more
    #[arg(long = "as-group", value_name = "GROUP", requires = "user", value_parser = non_empty)]
    groups: Vec<String>,

    /// The namespaces that the operator exempts, its own included; '' is none
    #[arg(
        long,
        value_name = "NAME",
        value_delimiter = ',',
        default_values = Exemptions::DEFAULT_NAMESPACES
    )]
    exempt_namespace: Vec<String>,
}

impl SenderFlags {
    pub(crate) fn options(&self) -> CheckOptions {
        let names = self.exempt_namespace.iter().filter(|name| !name.is_empty());
        let mut options = CheckOptions::default();
        options.user = self.user.as_ref().map(|name| user_info(name, &self.groups));
        options.exemptions = Exemptions::new(&names.cloned().collect::<BTreeSet<_>>());
        options
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Request")]
pub(crate) struct RequestFlags {
    /// The namespace of objects that name none [default: default, or with --live the context's]
    #[arg(short, long, value_parser = super::namespace)]
    pub(crate) namespace: Option<String>,

    /// What is done to each object [default: create, or update if it is in --old]
    #[arg(long, value_enum, ignore_case = true)]
    operation: Option<Operation>,

    /// The objects as they are now, paired with the manifests by kind, namespace and name
    #[arg(long, value_name = "PATH")]
    old: Vec<PathBuf>,

    /// Send each object to this subresource, such as status or ephemeralcontainers
    #[arg(long, value_name = "NAME", value_parser = subresource)]
    subresource: Option<String>,

    #[command(flatten)]
    sender: SenderFlags,

    /// Check manifests as they are written, without what the API server adds to them
    #[arg(long)]
    no_defaults: bool,

    /// The release that must serve the objects' kinds and fields [default: 1.34, or with --live the cluster's]
    #[arg(long, value_name = "VERSION", value_parser = version)]
    pub(crate) kubernetes_version: Option<String>,

    #[command(flatten)]
    facts: FactsFlags,

    #[command(flatten)]
    clock: super::clock::ClockFlags,

    /// Read the facts that no file supplies from the kubeconfig's cluster; it changes nothing
    #[arg(long)]
    live: bool,

    #[command(flatten)]
    kube: KubeFlags,
}

impl RequestFlags {
    /// The files that these flags read.
    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        [&self.old[..], &self.facts.facts].concat()
    }

    /// `engine`, rendering charts for the release of Kubernetes that is checked against.
    pub(crate) fn apply(&self, engine: Engine) -> Engine {
        let mut inputs = ChartInputs::repeatable();
        if let Some(version) = &self.kubernetes_version {
            inputs.capabilities.kubernetes_version.clone_from(version);
        }
        engine.charts(inputs)
    }

    pub(crate) fn options(&self) -> Result<CheckOptions> {
        if !self.live && (self.kube.kubeconfig.is_some() || self.kube.context.is_some()) {
            return Err(Error::new("`--kubeconfig` and `--context` need `--live`"));
        }
        let operation = self.operation.or(self.subresource.as_deref().map(usual_operation));
        if self.operation == Some(Operation::Create) && !self.old.is_empty() {
            return Err(Error::new("a creation has no old object, so `--old` does not fit it"));
        }
        let mut options = self.sender.options();
        options.operation = operation.map(|it| format!("{it:?}").to_uppercase());
        options.subresource = self.subresource.clone().unwrap_or_default();
        (options.namespace, options.no_defaults) = (self.namespace.clone(), self.no_defaults);
        if !self.old.is_empty() {
            options.old = Some(Manifests::read(&self.old).into_objects()?);
        }
        let mut release = self.kubernetes_version.as_ref().and_then(|text| text.parse().ok());
        if self.live {
            let live = Live::connect(&self.kube)?;
            options.namespace.get_or_insert_with(|| live.client.default_namespace().into());
            release = release.or(live.version.parse().ok());
            options.live = Some(Arc::new(live));
        }
        options.kubernetes_version = release.unwrap_or_default();
        options.facts = self.facts.read()?;
        options.now = self.clock.now;
        Ok(options)
    }
}

/// Keeps the text, since a node module also needs the patch version.
fn version(text: &str) -> Result<String, String> {
    text.parse::<KubernetesVersion>().map(|_| text.into()).map_err(|error| error.to_string())
}

fn non_empty(text: &str) -> Result<String, &'static str> {
    if text.is_empty() { Err("it must not be empty") } else { Ok(text.to_owned()) }
}

/// Refuses a mistake such as `pods/status`, which would match no rule and so look like a pass.
fn subresource(text: &str) -> Result<String, &'static str> {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    match non_empty(text)? {
        name if name.bytes().all(is_allowed) => Ok(name),
        _ => Err("give only the part after the slash, in lowercase, such as `status`"),
    }
}
