//! Produces a NodeConfig's data, by calling its module or by copying the user's Secret.

use std::{fmt::Display, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_contract::Diagnostic;
use plimsoll_contract::node::{
    Answer, ExtraFile, File, Join, Options, Outcome, Render, Request, Verify,
};
use plimsoll_runtime::{Description, Fault, Kind, Mode};
use serde_json::{Value, json};

use super::{
    owner::Owner,
    problem::{Reason, Result, Stop},
    provider::Provider,
    resource::Spec,
    secrets::Secrets,
    status::DataStatus,
};
use crate::shared::{
    registry::{LoadState, Version},
    text::first_lines,
};

const USER_DATA_KEY: &str = "userData";
/// Keeps Pods off a new worker until Cluster API has given it its labels and its Machine's taints.
const UNINITIALIZED: &str = "node.cluster.x-k8s.io/uninitialized";
/// Limits on a module's messages, which keep the status small.
const MAX_LINES: usize = 20;
const MAX_LINE_CHARS: usize = 500;

pub(super) struct RenderedData {
    pub(super) bytes: Vec<u8>,
    pub(super) status: DataStatus,
}

pub(super) struct Renderer<'a> {
    pub(super) provider: &'a Provider,
    pub(super) secrets: &'a Secrets,
    pub(super) spec: &'a Spec,
    pub(super) owner: Option<&'a Owner>,
    pub(super) join: Option<Join>,
}

impl Renderer<'_> {
    pub(super) async fn run(&self) -> Result<RenderedData> {
        match &self.spec.user_data_secret {
            Some(secret) => self.copy(&secret.name).await,
            None => self.generate().await,
        }
    }

    async fn copy(&self, name: &str) -> Result<RenderedData> {
        let bytes = self.secrets.value(name, USER_DATA_KEY).await?;
        if bytes.is_empty() {
            return Err(Reason::SecretKeyNotFound
                .because(format!("the key `{USER_DATA_KEY}` of the Secret `{name}` is empty")));
        }
        let size = bytes.len() as u64;
        if let Some(cloud) = &self.spec.cloud
            && let Some(limit) = self.limit(cloud).await?.filter(|limit| size > *limit)
        {
            return Err(Reason::ConfigurationRefused.because(format!(
                "the `{USER_DATA_KEY}` of the Secret `{name}` is {size} bytes, but the limit of `{cloud}` is {limit}"
            )));
        }
        let status = DataStatus { size, user_data_secret: Some(name.into()), ..Default::default() };
        Ok(RenderedData { bytes, status })
    }

    /// A cloud's size limit. Only the module knows it, and reports it with any render.
    async fn limit(&self, cloud: &str) -> Result<Option<u64>> {
        let module = self.module()?;
        let (formats, cloud) = (vec!["kubelet-flags".into()], Some(cloud.into()));
        let render = Render { formats, cloud, ..Render::default() };
        let kubernetes_version = match module.loaded.description() {
            Description::Node(description) => description.newest_version.clone(),
            _ => None,
        };
        let request = Request { kubernetes_version, render: Some(render), diff: None };
        let outcome = self.call(module, request, Options::default(), Vec::new()).await?;
        Ok(outcome.answer.details.rendered.and_then(|rendered| rendered.limit))
    }

    async fn generate(&self) -> Result<RenderedData> {
        let (spec, module) = (self.spec, self.module()?);
        let digest = module.loaded.module().digest().to_string();
        let verify = |module| Verify { module, digest: digest.clone() };
        let (mut options, mut files) = (Options::default(), self.files().await?);
        options.setup = spec.setup.resolve(self.secrets).await?;
        if let Some(certificates) = self.certificates().await? {
            options.control_plane = true;
            files.extend(certificates);
        }
        // Only Cluster API removes the taint, so a standalone node must not have it.
        let is_tainted = self.owner.is_some_and(|owner| !owner.is_control_plane());
        options
            .taints
            .extend(is_tainted.then(|| json!({"key": UNINITIALIZED, "effect": "NoSchedule"})));
        let render = Render {
            formats: vec![spec.format().into()],
            cloud: spec.cloud.clone(),
            // Cluster API has no way to deliver a second file.
            allow_fallback: false,
            text_only: spec.text_only == Some(true),
            join: self.join.clone(),
            verify: spec.verify_with.clone().map(verify),
            files,
            pre_commands: spec.pre_commands.clone(),
            post_commands: spec.post_commands.clone(),
        };
        let input = spec.configuration.iter().map(|configuration| File {
            path: "spec.configuration".into(),
            content: match configuration {
                Value::String(text) => text.clone().into(),
                document => format!("{document:#}\n").into(),
            },
        });
        let version = spec.kubernetes_version.as_deref().or_else(|| self.owner?.version());
        let request = Request {
            kubernetes_version: version.map(Into::into),
            render: Some(render),
            diff: None,
        };
        let Outcome { answer: Answer { mut details, files }, knows_options, .. } =
            self.call(module, request, options, input.collect()).await?;
        if is_tainted && !knows_options {
            let warning = self.too_old(&format!("the taint `{UNINITIALIZED}`"));
            details.warnings.insert(0, Diagnostic::new(warning));
        }
        let bytes = files.into_iter().next().map(|file| file.content).unwrap_or_default();
        if bytes.is_empty() {
            let name = self.module_name();
            return Err(Reason::ModuleFault.because(format!("the module `{name}` gave no data")));
        }
        let status = DataStatus {
            size: bytes.len() as u64,
            revision: None,
            compressed: details.rendered.is_some_and(|rendered| rendered.compressed),
            module_digest: Some(digest),
            user_data_secret: None,
            changes: lines(&details.changes),
            warnings: lines(&details.warnings),
        };
        Ok(RenderedData { bytes, status })
    }

    /// The cluster's certificates, if the machine is to join the control plane.
    async fn certificates(&self) -> Result<Option<Vec<ExtraFile>>> {
        let given = &self.spec.control_plane;
        match self.owner.filter(|owner| owner.is_control_plane()) {
            Some(owner) if self.join.is_some() || given.is_some() => {
                owner.check_joinable()?;
                let paths = given.clone().unwrap_or_default();
                paths.files(self.secrets, &owner.cluster_name()).await.map(Some)
            }
            None if given.is_some() => Err(Reason::InvalidSpec.because(
                "`controlPlane` is only for a Machine with the label `cluster.x-k8s.io/control-plane`",
            )),
            _ => Ok(None),
        }
    }

    async fn files(&self) -> Result<Vec<ExtraFile>> {
        let mut files = Vec::new();
        for given in &self.spec.files {
            let mut file = ExtraFile {
                path: given.path.clone(),
                content: given.content.clone().unwrap_or_default(),
                encoding: given.encoding.clone(),
                permissions: given.permissions.clone(),
                owner: given.owner.clone(),
                append: given.append == Some(true),
            };
            if let Some(source) = &given.content_from {
                let bytes = self.secrets.opted_in_value(&source.secret).await?;
                file.permissions.get_or_insert_with(|| "0600".into());
                // A Secret's value need not be text.
                let (content, encoding) = match given.encoding.as_deref() {
                    None => (STANDARD.encode(bytes), "base64"),
                    Some("gzip") => (STANDARD.encode(bytes), "gzip+base64"),
                    Some(other) => (String::from_utf8_lossy(&bytes).into_owned(), other),
                };
                (file.content, file.encoding) = (content, Some(encoding.into()));
            }
            files.push(file);
        }
        Ok(files)
    }

    fn module_name(&self) -> &str {
        self.spec.module.as_deref().unwrap_or("node")
    }

    fn module(&self) -> Result<Arc<Version>> {
        let name = self.module_name();
        let found = self.provider.context.registry.read(name, |entry| match &entry.active {
            Some(version) if version.loaded.module().manifest().kind != Kind::Node => {
                Err("is not of the kind `node`")
            }
            Some(_) if entry.mode() == Mode::Monitor => Err("is in monitor mode"),
            Some(version) => Ok(version.clone()),
            None if matches!(entry.state, LoadState::Failed(_)) => {
                Err("failed to load (its status says why)")
            }
            None => Err("is loading"),
        });
        found.unwrap_or(Err("does not exist")).map_err(|what| {
            Reason::ModuleUnavailable.because(format!("the Module `{name}` {what}"))
        })
    }

    fn too_old(&self, needed: &str) -> String {
        format!(
            "the Module `{}` was built by a release that does not support {needed} (build it again with this one)",
            self.module_name()
        )
    }

    /// Calls the module. Fails if it refuses the configuration, or ignores a part of it.
    async fn call(
        &self,
        node: Arc<Version>,
        request: Request,
        options: Options,
        files: Vec<File>,
    ) -> Result<Outcome> {
        let mut needed: Vec<_> = options.setup.keys().map(|key| format!("`{key}`")).collect();
        needed.extend(options.control_plane.then(|| "joining the control plane".into()));
        let (name, metrics) = (self.module_name(), &self.provider.context.metrics);
        let running = metrics.start_call(name);
        let call = move || node.loaded.configure_with(&request, &options, &files, &*node.facts);
        let outcome = self.provider.renders.run(call).await;
        drop(running);
        let (label, why) = match outcome {
            Ok(Ok(outcome)) if !outcome.knows_options && !needed.is_empty() => {
                return Err(Reason::ModuleUnavailable.because(self.too_old(&needed.join(", "))));
            }
            Ok(Ok(outcome)) if outcome.answer.details.refusals.is_empty() => return Ok(outcome),
            Ok(Ok(outcome)) => return Err(refused(&outcome.answer.details.refusals)),
            // Unreadable input is the author's mistake, so it counts as a refusal.
            Ok(Err(Fault::Error(problems))) => return Err(refused(&problems)),
            Ok(Err(fault)) => (fault.label(), line(&fault)),
            Err(_) => ("host", "could not be run: the host crashed".into()),
        };
        metrics.count_fault(name, label);
        Err(Reason::ModuleFault.because(format!("the module `{name}` {why}")))
    }
}

fn refused(problems: &[impl Display]) -> Stop {
    Reason::ConfigurationRefused.because(lines(problems).join("; "))
}

fn lines(all: &[impl Display]) -> Vec<String> {
    first_lines(all.iter().map(line), MAX_LINES)
}

fn line(item: &impl Display) -> String {
    item.to_string().chars().take(MAX_LINE_CHARS).collect()
}
