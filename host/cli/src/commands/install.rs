//! `plimsoll install`.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use clap::CommandFactory;
use plimsoll_contract::Diagnostic;
use plimsoll_operator::{
    Endpoint, WebhookUrl,
    install::{
        ARCHITECTURE_LABEL, CONFIG, DEFAULT_NAMESPACE, Installation, MOUNT_LABEL,
        OLDEST_KUBERNETES, Reach, source,
    },
};
use plimsoll_runtime::{
    Digest, Manifest, NoFacts, Setup,
    settings::{self, Settings},
    suggest,
};
use serde_json::{Value, json};

use super::{
    Cli,
    kube::{KubeFlags, block_on},
    operator::duration,
    render,
};
use crate::{
    failure::{Failure, Result, Status},
    modules::{self, Named, SettingsFlags},
    output::{self, Level},
    progress,
};

/// What the API server lets a ConfigMap hold.
const MAX_MOUNT_BYTES: usize = 1 << 20;
/// A volume's name has 63, and starts with `module-`.
const MAX_MOUNT_NAME: usize = 56;

/// Install or upgrade the operator, and wait until it is ready
///
/// Settings are remembered, so a later run needs only what changes.
#[derive(clap::Args)]
pub(crate) struct Install {
    /// The operator's namespace [default: where it is, or else plimsoll-system]
    #[arg(short, long, value_parser = modules::namespace)]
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

    /// Forget the settings of earlier runs
    #[arg(long)]
    reset: bool,

    /// Print the manifests for these settings alone, without a cluster
    #[arg(long)]
    print: bool,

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
        modules::check_stdin_once(self.settings.values.iter().map(PathBuf::as_path))?;
        let given = self.settings.read()?;
        if self.print {
            let namespace = self.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE);
            let (settings, mounts) = self.resolve(Settings::new(), &given, namespace)?;
            let yaml = render::to_yaml(&[mounts, manifests(namespace, &settings)?].concat());
            output::results(|out| out.write_all(yaml.as_bytes()))?;
            return Ok(Status::Clean);
        }
        block_on(async {
            let live =
                Installation::find(self.kube.client().await?, self.namespace.clone()).await?;
            if let Some(release) = live.helm_release() {
                let message = format!("the operator belongs to the Helm release `{release}`");
                return Err(Failure::with_help(message, "change it with `helm upgrade`"));
            }
            if live.is_foreign() && !self.reset {
                return Err(Failure::with_help(
                    "the operator was installed some other way, so its settings are not known",
                    "to take it over, give all of them, and `--reset`",
                ));
            }
            let earlier = if self.reset { Settings::new() } else { live.settings() };
            let (mut settings, mounts) = self.resolve(earlier, &given, &live.namespace)?;
            follow_architecture(&live, &mut settings).await;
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
                    Failure::with_help(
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

    /// Refuses a cluster, or a user, with which the run could not finish.
    async fn preflight(&self, live: &Installation, objects: &[Value]) -> Result<()> {
        if let Some(release) = live.release().await?.filter(|found| *found < OLDEST_KUBERNETES) {
            return Err(Failure::with_help(
                format!("the cluster runs Kubernetes {release}, which is not supported"),
                format!("nothing was written; the operator needs {OLDEST_KUBERNETES} or later"),
            ));
        }
        let missing = live.missing_rights(objects, !self.no_wait).await?;
        if missing.is_empty() {
            return Ok(());
        }
        Err(Failure::with_help(
            format!("you are forbidden to {}", missing.join("; ")),
            "nothing was written; ask for these rights, or give an administrator the output of `--print`",
        ))
    }

    /// The settings of this run, and the ConfigMaps that it mounts.
    fn resolve(
        &self,
        mut all: Settings,
        given: &Settings,
        namespace: &str,
    ) -> Result<(Settings, Vec<Value>)> {
        // A volume has one source, so a new one replaces the old instead of merging with it.
        let replaced = given.get("modules").and_then(Value::as_object).into_iter().flatten();
        for (name, _) in replaced {
            all.get_mut("modules").and_then(Value::as_object_mut).map(|old| old.remove(name));
        }
        settings::stack(&mut all, given);
        let mut set = |section: &str, key: &str, value: Value| {
            let section = all.entry(section).or_insert(Value::Null);
            if !section.is_object() {
                *section = json!({});
            }
            section[key] = value;
        };
        if let Some(image) = &self.image {
            let (repository, tag) = split_image(image)?;
            set("image", "repository", repository.into());
            set("image", "tag", tag.into());
        }
        for (key, value) in [
            ("PLIMSOLL_SITE_KIND", &self.site_kind),
            ("PLIMSOLL_API_SERVER_ENDPOINT", &self.api_server_endpoint),
        ] {
            value.iter().for_each(|value| set("config", key, value.as_str().into()));
        }
        let mut mounts: Vec<Value> = Vec::new();
        for path in &self.mounts {
            let (name, config_map, volume) = mount(path, namespace)?;
            if mounts.iter().any(|other| other["metadata"]["labels"][MOUNT_LABEL] == *name) {
                return Err(Failure::new(format!("two of the mounts are called `{name}`")));
            }
            set("modules", &name, volume);
            mounts.push(config_map);
        }
        if !self.roles.is_empty() {
            let mut roles = all.get("roles").and_then(Value::as_array).cloned().unwrap_or_default();
            roles.retain(|old| !self.roles.iter().any(|new| old == new));
            roles.extend(self.roles.iter().map(|role| json!(role)));
            roles.sort_by_key(Value::to_string);
            all.insert("roles".into(), roles.into());
        }
        Ok((all, mounts))
    }
}

/// In a cluster of one architecture the image can only be for that one, whatever the default says.
async fn follow_architecture(live: &Installation, settings: &mut Settings) {
    let is_chosen =
        |selector: &Value| !selector.is_object() || selector.get(ARCHITECTURE_LABEL).is_some();
    if !settings.get("nodeSelector").is_some_and(is_chosen)
        && let Some(architecture) = live.other_architecture().await
    {
        output::say(&format!("selecting `{architecture}` nodes, since there are no others"));
        settings.entry("nodeSelector").or_insert(json!({}))[ARCHITECTURE_LABEL] =
            architecture.into();
    }
}

/// Where a Deployment's operator has the API server call it, if its flags can be read here.
fn endpoint(object: &Value) -> Option<Endpoint> {
    let operator = Cli::command().find_subcommand("operator")?.clone();
    let flags =
        operator.mut_args(|flag| flag.env(None)).try_get_matches_from(arguments(object)?).ok()?;
    Some(match flags.get_one::<WebhookUrl>("webhook_url") {
        Some(url) => Endpoint::Url(url.clone()),
        None => Endpoint::Service {
            name: flags.get_one::<String>("service")?.clone(),
            port: *flags.get_one("service_port")?,
        },
    })
}

/// An operator that only renders or approves needs no webhook, and one that brings the network
/// has none yet. So it is a failure only where requests are being refused.
fn report(reach: anyhow::Result<Reach>) -> Result<()> {
    let advice = "let the control plane through firewalls and network policies to `ports.webhook` on the Pods; \
        a private GKE cluster allows `--set ports.webhook=10250`";
    let warning = match reach {
        Ok(Reach::Reached) => {
            output::say("the API server reaches the webhook");
            return Ok(());
        }
        Ok(Reach::Unreachable { cause, refuses_requests }) => {
            let message = format!("the API server cannot reach the webhook: {cause}");
            if refuses_requests {
                let help =
                    format!("everything is applied, and requests are being refused; {advice}");
                return Err(Failure::with_help(message, help));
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
    let (runtime, module) = (modules::runtime()?, source::module()?);
    let loaded =
        progress::show("preparing the manifests", 0, |_| runtime.load(&module, &Setup::default()))?;
    let rendered = loaded.render(namespace, &Default::default(), None, settings, &NoFacts);
    let objects = rendered.map_err(render::diagnostics)?.objects;
    objects.iter().try_for_each(check_flags)?;
    Ok(objects)
}

/// Asks the operator's own parser, so that a setting that would crash every Pod is never written.
fn check_flags(object: &Value) -> Result<()> {
    let command = Cli::command();
    let Some(operator) = command.find_subcommand("operator") else { return Ok(()) };
    // This process's environment is not the Pod's.
    let parse = |arguments: Vec<String>| {
        let parsed =
            operator.clone().mut_args(|flag| flag.env(None)).try_get_matches_from(arguments);
        parsed.map(drop).map_err(|error| {
            let message = error.to_string();
            message
                .lines()
                .next()
                .unwrap_or_default()
                .trim_start_matches("error: ")
                .replace('\'', "`")
        })
    };
    if let Some(arguments) = arguments(object) {
        parse(arguments)
            .map_err(|why| Failure::new(format!("the operator would not start: {why}")))?;
    }
    for flag in operator.get_arguments() {
        let Some((key, long)) = flag.get_env().and_then(|key| key.to_str()).zip(flag.get_long())
        else {
            continue;
        };
        let Some(value) = object["data"][key].as_str() else { continue };
        parse(vec!["operator".into(), format!("--{long}={value}")]).map_err(|why| {
            // What comes before quotes the value, and a URL can hold a password.
            let why = why.rsplit_once(">`: ").map_or("it is not one of the allowed values", |(_, why)| why);
            Failure::with_help(
                format!("the setting `{key}` is invalid: {why}"),
                format!("it is kept in the ConfigMap `{CONFIG}`; change it with `--set-string config.{key}=VALUE`"),
            )
        })?;
    }
    Ok(())
}

fn role(name: &str) -> std::result::Result<String, String> {
    if source::optional_roles().any(|known| known == name) {
        return Ok(name.into());
    }
    Err(suggest::advice(name, source::optional_roles()).unwrap_or("there is no such role".into()))
}

fn split_image(image: &str) -> Result<(&str, &str)> {
    let name = image.split('@').next().unwrap_or_default();
    // A colon before the last slash belongs to the registry's port.
    match name.rfind(':').filter(|colon| !name[*colon..].contains('/')) {
        Some(colon) => Ok((&image[..colon], &image[colon + 1..])),
        None if name == image => Ok((image, "")),
        None => Err(Failure::new(
            "`--image` needs a tag before its digest, as in `REPOSITORY:TAG@sha256:…`",
        )),
    }
}

/// A source's name, its ConfigMap, and the volume that gives its files their paths back.
fn mount(path: &Path, namespace: &str) -> Result<(String, Value, Value)> {
    let module = Named::path(path)?.module;
    let refuse = |why: &str, help: &str| {
        Failure::with_help(format!("cannot mount `{}`: {why}", path.display()), help)
    };
    let elsewhere = "put it on a volume of your own, and name that in the setting `modules`";
    if path.extension() == Some("wasm".as_ref()) || module.manifest().guest.is_some() {
        return Err(refuse("a guest does not fit in a ConfigMap", elsewhere));
    }
    if module.files().values().map(Vec::len).sum::<usize>() > MAX_MOUNT_BYTES {
        return Err(refuse("a ConfigMap holds at most 1 MiB", elsewhere));
    }
    let name = match module.files().contains_key("module.yaml") {
        true => module.manifest().name.clone(),
        false => path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
    };
    if !Manifest::is_name(&name) || name.len() > MAX_MOUNT_NAME {
        let rule = format!("use at most {MAX_MOUNT_NAME} lowercase letters, digits and `-`");
        return Err(refuse(&format!("`{name}` cannot name a volume"), &rule));
    }
    // A running Pod mounts only the files that it started with. Given some of a new version's,
    // it would load half a module, so another list of files is another ConfigMap.
    let paths = Digest::of(json!(Vec::from_iter(module.files().keys())).to_string().as_bytes());
    let object = format!("plimsoll-module-{name}-{:.8}", paths.hex());
    let mut config_map = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": object, "namespace": namespace, "labels": {MOUNT_LABEL: name}},
    });
    let mut items = Vec::new();
    for (file, bytes) in module.files() {
        let key = key_for(file);
        match str::from_utf8(bytes) {
            Ok(text) => config_map["data"][&key] = text.into(),
            Err(_) => config_map["binaryData"][&key] = STANDARD.encode(bytes).into(),
        }
        items.push(json!({"key": key, "path": file}));
    }
    Ok((name, config_map, json!({"configMap": {"name": object, "items": items}})))
}

/// A ConfigMap's key for a path. No two paths share one.
fn key_for(path: &str) -> String {
    let escape = |byte: u8| match byte {
        b'/' => "__".into(),
        b'-' | b'.' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("_{byte:02x}"),
    };
    path.bytes().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registrys_port_is_not_a_tag() {
        let split = |image| split_image(image).ok();
        assert_eq!(split("r.example:5000/p"), Some(("r.example:5000/p", "")));
        assert_eq!(split("r.example:5000/p:1"), Some(("r.example:5000/p", "1")));
        assert_eq!(split("p:1@sha256:ab"), Some(("p", "1@sha256:ab")));
        assert_eq!(split("p@sha256:ab"), None);
    }

    #[test]
    fn paths_that_differ_have_keys_that_differ() {
        assert_eq!(
            ["a/b", "a__b", "a/_b", "a b"].map(key_for),
            ["a__b", "a_5f_5fb", "a___5fb", "a_20b"]
        );
    }
}
