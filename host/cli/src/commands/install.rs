//! `plimsoll install`.

use std::{
    error::Error as _,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use clap::{Args as _, FromArgMatches as _};
use plimsoll_contract::Diagnostic;
use plimsoll_engine::{NamedModule, site::PlanError, text};
use plimsoll_operator::{
    Endpoint,
    audit::REPORTS_ROLE,
    compat::WEBHOOK_PORT_ADVICE,
    install::{
        CONFIG, DEFAULT_NAMESPACE, Installation, Mount, OLDEST_KUBERNETES, Overrides, ProbeResult,
        clusterctl, source,
    },
};
use plimsoll_runtime::{NoFacts, Setup, settings::Settings, suggest};
use serde_json::Value;

use super::{
    kube::{KubeFlags, block_on},
    operator::{Operator, duration},
};
use crate::{
    Error, Result, Status,
    flags::{self, SettingsFlags},
    output::{self, Level},
    progress,
};

/// Install or upgrade the operator, and wait until it is ready
///
/// Settings are remembered, so a later run needs only what changes.
#[derive(clap::Args)]
pub(crate) struct Install {
    /// The operator's namespace [default: where it is, or else plimsoll-system]
    #[arg(short, long, value_parser = flags::namespace)]
    namespace: Option<String>,

    /// The operator's image; without a tag, it follows this binary's version
    #[arg(long, value_name = "REPOSITORY[:TAG]")]
    image: Option<String>,

    /// Add an opt-in role, such as sites/components
    #[arg(long = "role", value_name = "ROLE,...", value_delimiter = ',', value_parser = role)]
    roles: Vec<String>,

    /// Put a source folder or a policy file in a ConfigMap, mounted at /modules/NAME
    #[arg(long = "mount", value_name = "PATH")]
    mounts: Vec<PathBuf>,

    /// The platform's own Site resource, instead of Plimsoll's
    #[arg(long, value_name = "GROUP/VERSION/KIND")]
    site_kind: Option<String>,

    /// The API server's URL from outside the cluster; never taken from the kubeconfig
    #[arg(long, value_name = "URL")]
    api_server_endpoint: Option<String>,

    /// Have the audit write OpenReports, and add the role audit/reports
    #[arg(long)]
    audit_reports: bool,

    /// Forget the settings of earlier runs
    #[arg(long)]
    reset: bool,

    /// Print the manifests for these settings alone, without a cluster
    #[arg(long)]
    print: bool,

    /// Write a provider repository for `clusterctl init` in this folder, without a cluster
    #[arg(long, value_name = "FOLDER", conflicts_with = "print")]
    clusterctl: Option<PathBuf>,

    /// Do not wait for the rollout
    #[arg(long, conflicts_with = "timeout")]
    no_wait: bool,

    /// How long to wait for the rollout
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration("1s", "1d"))]
    timeout: Duration,

    #[command(flatten)]
    settings: SettingsFlags,

    #[command(flatten)]
    kube: KubeFlags,
}

impl Install {
    pub(crate) fn run(self) -> Result {
        flags::check_stdin_once(&[&self.settings.values], &[])?;
        let given = self.settings.read()?;
        if let Some(folder) = &self.clusterctl {
            return self.write_provider(folder, &given);
        }
        if self.print {
            let namespace = self.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE);
            let (settings, mounts) = self.resolve(Settings::new(), &given, namespace)?;
            let yaml = text::to_yaml(&[mounts, manifests(namespace, &settings)?].concat());
            output::results(|out| out.write_all(yaml.as_bytes()))?;
            return Ok(Status::Clean);
        }
        block_on(async {
            let live =
                Installation::find(self.kube.client().await?, self.namespace.clone()).await?;
            if let Some(release) = live.helm_release() {
                let message = format!("the operator belongs to the Helm release `{release}`");
                return Err(Error::with_help(message, "change it with `helm upgrade`"));
            }
            if live.is_foreign() && !self.reset {
                return Err(Error::with_help(
                    "the operator was installed some other way, so its settings are not known",
                    "to take it over, give all of them, and `--reset`",
                ));
            }
            let earlier = if self.reset { Settings::new() } else { live.settings() };
            let (mut settings, mounts) = self.resolve(earlier, &given, &live.namespace)?;
            live.select_architecture(&mut settings, &output::say).await;
            let objects = manifests(&live.namespace, &settings)?;
            self.preflight(&live, &[&mounts[..], &objects].concat()).await?;
            let endpoint = objects.iter().find_map(endpoint);
            if settings.get("image").is_none_or(|image| image["repository"].is_null()) {
                let help = "build one with `./dev dist`, push it, and give it to `--image`";
                let warning = Diagnostic::new("no image is published, and none was named");
                output::note(Level::Warning, warning.with_help(help));
            }
            if !live.apply(settings, objects, mounts, &output::say).await? {
                output::say("nothing to change");
            }
            if !self.no_wait {
                live.wait(self.timeout, &output::say).await.map_err(|error| {
                    let logs = format!(
                        "kubectl logs -n {} -l app.kubernetes.io/name=plimsoll",
                        live.namespace
                    );
                    Error::with_help(
                        error.to_string(),
                        format!("everything is applied; see `{logs}`"),
                    )
                })?;
                live.drop_superseded_mounts(&output::say).await?;
                if let Some(endpoint) = &endpoint {
                    report(live.probe(endpoint).await)?;
                }
                output::say(&format!("the operator is ready in `{}`", live.namespace));
            }
            Ok(Status::Clean)
        })
    }

    /// Writes the files that clusterctl installs from, and prints their paths.
    fn write_provider(&self, folder: &Path, given: &Settings) -> Result {
        let namespace = self.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE);
        let (settings, mounts) = self.resolve(clusterctl::settings(), given, namespace)?;
        let objects = [mounts, manifests(namespace, &settings)?].concat();
        let files = clusterctl::files(namespace, &settings, objects)?;
        let folder = folder.join(clusterctl::FOLDER);
        for (name, content) in files {
            let path = folder.join(name);
            let written = fs::create_dir_all(&folder).and_then(|()| fs::write(&path, content));
            let path = path.display();
            written.map_err(|cause| Error::new(format!("cannot write `{path}`: {cause}")))?;
            output::results(|out| writeln!(out, "{path}"))?;
        }
        Ok(Status::Clean)
    }

    /// The settings of this run, and the ConfigMaps that it mounts.
    fn resolve(
        &self,
        earlier: Settings,
        settings: &Settings,
        namespace: &str,
    ) -> Result<(Settings, Vec<Value>)> {
        let mount = |path: &PathBuf| {
            Ok(Mount::new(path, &NamedModule::from_path(path)?.module, namespace)?)
        };
        let mounts = self.mounts.iter().map(mount).collect::<Result<Vec<_>>>()?;
        let config = [
            ("PLIMSOLL_SITE_KIND", &self.site_kind),
            ("PLIMSOLL_API_SERVER_ENDPOINT", &self.api_server_endpoint),
            ("PLIMSOLL_AUDIT_REPORTS", &self.audit_reports.then(|| "true".into())),
        ];
        let config =
            config.iter().filter_map(|(key, value)| Some((*key, value.as_deref()?))).collect();
        let mut roles = self.roles.clone();
        if self.audit_reports && !roles.iter().any(|role| role == REPORTS_ROLE) {
            roles.push(REPORTS_ROLE.into());
        }
        let (image, roles) = (self.image.as_deref(), &roles);
        let all = Overrides { settings, image, config, roles, mounts: &mounts }.apply(earlier)?;
        Ok((all, mounts.into_iter().map(|mount| mount.config_map).collect()))
    }

    /// Refuses a cluster, or a user, with which the run could not finish.
    async fn preflight(&self, live: &Installation, objects: &[Value]) -> Result<()> {
        if let Some(release) = live.release().await?.filter(|found| *found < OLDEST_KUBERNETES) {
            return Err(Error::with_help(
                format!("the cluster runs Kubernetes {release}, which is not supported"),
                format!("nothing was written; the operator needs {OLDEST_KUBERNETES} or later"),
            ));
        }
        let missing = live.missing_rights(objects, !self.no_wait).await?;
        if missing.is_empty() {
            return Ok(());
        }
        Err(Error::with_help(
            format!("you are forbidden to {}", missing.join("; ")),
            "nothing was written; ask for these rights, or give an administrator the output of `--print`",
        ))
    }
}

/// The operator's flags without their environment variables, which differ between here and a Pod.
fn operator_parser() -> clap::Command {
    Operator::augment_args(clap::Command::new("operator")).mut_args(|flag| flag.env(None))
}

/// Where a Deployment's operator has the API server call it, if its flags can be read here.
fn endpoint(object: &Value) -> Option<Endpoint> {
    let flags = operator_parser().try_get_matches_from(arguments(object)?).ok()?;
    Some(Operator::from_arg_matches(&flags).ok()?.endpoint())
}

/// An unreachable webhook is an error only if requests are being refused. An operator that only
/// renders or approves needs no webhook, and one that deploys the network has no route yet.
fn report(probe: anyhow::Result<ProbeResult>) -> Result<()> {
    let advice = format!(
        "let the control plane through firewalls and network policies to `ports.webhook` on the Pods; {WEBHOOK_PORT_ADVICE}"
    );
    let warning = match probe {
        Ok(ProbeResult::Reached) => {
            output::say("the API server reaches the webhook");
            return Ok(());
        }
        Ok(ProbeResult::Unreachable { cause, refuses_requests }) => {
            let message = format!("the API server cannot reach the webhook: {cause}");
            if refuses_requests {
                let help =
                    format!("everything is applied, and requests are being refused; {advice}");
                return Err(Error::with_help(message, help));
            }
            Diagnostic::new(message)
                .with_help(format!("before you add an admission Module, {advice}"))
        }
        Err(error) => Diagnostic::new(format!("the way to the webhook is untested: {error:#}")),
    };
    output::note(Level::Warning, warning);
    Ok(())
}

/// A Deployment's arguments, unless the kubelet has yet to expand a reference in them.
fn arguments(object: &Value) -> Option<Vec<String>> {
    let all = object["spec"]["template"]["spec"]["containers"][0]["args"].as_array()?;
    let all: Vec<_> = all.iter().filter_map(Value::as_str).map(String::from).collect();
    (!all.iter().any(|argument| argument.contains("$("))).then_some(all)
}

/// The operator's own objects.
pub(super) fn manifests(namespace: &str, settings: &Settings) -> Result<Vec<Value>> {
    let (runtime, module) = (crate::engine::runtime()?, source::module()?);
    let loaded =
        progress::show("preparing the manifests", 0, |_| runtime.load(&module, &Setup::default()))?;
    let rendered = loaded.render(namespace, &Default::default(), None, settings, &NoFacts);
    let objects = rendered.map_err(|it| PlanError::from(it).diagnostics)?.objects;
    objects.iter().try_for_each(check_flags)?;
    Ok(objects)
}

/// Asks the operator's own parser, so that a setting that would crash every Pod is never written.
fn check_flags(object: &Value) -> Result<()> {
    let parse = |arguments: Vec<String>| operator_parser().try_get_matches_from(arguments);
    let first_line = |text: String| text.lines().next().unwrap_or_default().replace('\'', "`");
    if let Some(arguments) = arguments(object) {
        parse(arguments).map_err(|error| {
            let why = first_line(error.to_string());
            Error::new(format!(
                "the operator would not start: {}",
                why.trim_start_matches("error: ")
            ))
        })?;
    }
    for flag in Operator::augment_args(clap::Command::new("operator")).get_arguments() {
        let Some((key, long)) = flag.get_env().and_then(|key| key.to_str()).zip(flag.get_long())
        else {
            continue;
        };
        let Some(value) = object["data"][key].as_str() else { continue };
        parse(vec!["operator".into(), format!("--{long}={value}")]).map_err(|error| {
            // Only the parser's own reason: clap's message quotes the value, which may hold a password.
            let why = error.source().map(|why| first_line(why.to_string()));
            let why = why.as_deref().unwrap_or("it is not one of the allowed values");
            Error::with_help(
                format!("the setting `{key}` is invalid: {why}"),
                format!("it is kept in the ConfigMap `{CONFIG}`; change it with `--set-string config.{key}=VALUE`"),
            )
        })?;
    }
    Ok(())
}

fn role(name: &str) -> Result<String, String> {
    if source::optional_roles().any(|known| known == name) {
        return Ok(name.into());
    }
    Err(suggest::advice(name, source::optional_roles()).unwrap_or("there is no such role".into()))
}
