//! `plimsoll machine`.

use std::{
    fs::File,
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use kube::config::AuthInfo;
use plimsoll_kube::connect;
use plimsoll_manifests::read_file;
use plimsoll_operator::{
    compat,
    machines::{
        self,
        client::{self, Machines},
    },
};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    kube::{KubeFlags, block_on},
    operator::{
        self, LogFlags, duration,
        machines::{Flags, object_name},
    },
};
use crate::{
    Error, Result, Status, flags,
    output::{self, Format},
};

const TOKEN_VARIABLE: &str = "PLIMSOLL_TOKEN";

const EXIT_CODES: &str = "\
Exit codes:
  0  the Machine is there
  1  the endpoint says that it is not, or `ensure` found another Kubernetes version
  2  anything else, which says nothing about the Machine";

/// Read a node's goal state from the Machine endpoint, or run that endpoint
#[derive(clap::Args)]
pub(crate) struct Machine {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print a Machine
    #[command(after_help = EXIT_CODES)]
    Get(Request),
    /// Check that a Machine has this node's Kubernetes version, and print its settings version
    #[command(after_help = EXIT_CODES)]
    Ensure(Ensure),
    /// Run the endpoint alone, in place of aks-flex-controller
    #[command(mut_arg("listen_address", |flag| flag.default_value(":8080").help("The address of the endpoint")))]
    Serve(Serve),
}

impl Machine {
    pub(crate) fn run(self) -> Result {
        match self.command {
            Command::Get(request) => request.run(None),
            Command::Ensure(ensure) => ensure.run(),
            Command::Serve(serve) => serve.run(),
        }
    }
}

#[derive(clap::Args)]
struct Request {
    /// The node's name
    #[arg(value_parser = object_name)]
    name: String,

    /// The endpoint's path on the API server
    #[arg(long, value_name = "PATH", default_value = compat::MACHINE_ENDPOINT)]
    endpoint: String,

    /// Keep trying for this long
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration("0s", "24h"))]
    wait: Duration,

    /// The form of the result
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t)]
    output: Format,

    #[command(flatten)]
    login: Login,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Shown<'a> {
    name: &'a str,
    settings_version: Option<&'a str>,
    kubernetes_version: Option<&'a str>,
    machine: &'a machines::Machine,
}

impl Request {
    fn run(self, goal: Option<machines::Machine>) -> Result {
        let outcome = block_on(async {
            let machines = Machines::new(self.login.client().await?, &self.endpoint);
            let attempt = async || match &goal {
                Some(goal) => machines.ensure(&self.name, goal).await,
                None => machines.get(&self.name).await,
            };
            Ok(client::retry(self.wait, attempt).await)
        })?;
        let machine = match outcome {
            Ok(machine) => machine,
            Err(error) => return Ok(explain(&error)),
        };
        let shown = Shown {
            name: &self.name,
            settings_version: machine.settings_version(),
            kubernetes_version: machine.kubernetes_version(),
            machine: &machine,
        };
        match self.output {
            Format::Json => output::json(&shown)?,
            Format::Text if goal.is_some() => output::results(|out| {
                writeln!(out, "{}", output::plain(shown.settings_version.unwrap_or_default()))
            })?,
            // One field at a time, because the YAML writer would sort `machine` into the middle.
            Format::Text => output::results(|out| {
                let fields = ["name", "settingsVersion", "kubernetesVersion", "machine"];
                let all = json!(shown);
                fields.into_iter().try_for_each(|field| {
                    write!(out, "{}", plimsoll_yaml::to_string(&json!({field: all[field]})))
                })
            })?,
        }
        Ok(Status::Clean)
    }
}

fn explain(error: &client::Error) -> Status {
    let help = match error {
        client::Error::Absent(_) | client::Error::OtherVersion { .. } => {
            Some("Machines are written in their ConfigMap; the endpoint changes none")
        }
        client::Error::Unauthorized => Some("the token or certificate may have expired"),
        client::Error::Forbidden(_) => {
            Some("`deploy/machines/agents.yaml` lists who may call the endpoint")
        }
        client::Error::Unreachable(_) | client::Error::Failed(_) => {
            Some("this does not mean that the Machine was deleted")
        }
        client::Error::Invalid(_) => None,
    };
    match help {
        Some(help) => output::error(&Error::with_help(error.to_string(), help)),
        None => output::error(&Error::new(error.to_string())),
    }
    match error {
        client::Error::Absent(_) | client::Error::OtherVersion { .. } => Status::Findings,
        _ => Status::Failed,
    }
}

#[derive(clap::Args)]
struct Ensure {
    /// The version that this node runs
    #[arg(long, value_name = "VERSION", required_unless_present = "file", conflicts_with = "file")]
    kubernetes_version: Option<String>,

    /// This node's whole goal instead, as a Machine in YAML or JSON
    #[arg(short, long, value_name = "FILE")]
    file: Option<PathBuf>,

    #[command(flatten)]
    request: Request,
}

impl Ensure {
    fn run(self) -> Result {
        flags::check_stdin_once(
            &[self.file.as_slice(), self.request.login.token_file.as_slice()],
            &[],
        )?;
        let goal = json!({"orchestratorVersion": self.kubernetes_version});
        let (mut source, mut document) =
            (String::new(), json!({"properties": {"kubernetes": goal}}));
        if let Some(path) = &self.file {
            let (name, bytes) = read_file(path)?;
            let read = plimsoll_yaml::read_one(&bytes).map_err(|error| error.diagnostic(&name))?;
            (source, document) = (name, read.map_or(Value::Null, |document| document.value));
        }
        let goal = machines::Machine::new(&document)
            .map_err(|problem| Error::new(format!("`{source}` is not a Machine: {problem}")))?;
        self.request.run(Some(goal))
    }
}

/// A node that has yet to join has a token and a CA, but no kubeconfig.
#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
struct Login {
    /// The API server, instead of a kubeconfig
    #[arg(long, value_name = "URL", conflicts_with_all = ["kubeconfig", "context"], value_parser = https)]
    server: Option<String>,

    /// The PEM certificates that sign the server's [default: the system's]
    #[arg(long, value_name = "FILE", requires = "server")]
    certificate_authority: Option<PathBuf>,

    /// Log in with the token in this file, or - for stdin [default: $PLIMSOLL_TOKEN]
    #[arg(long, value_name = "FILE", conflicts_with = "client_certificate")]
    token_file: Option<PathBuf>,

    /// Log in with this PEM certificate
    #[arg(long, value_name = "FILE")]
    client_certificate: Option<String>,

    /// Its private key [default: the certificate's file]
    #[arg(long, value_name = "FILE", requires = "client_certificate")]
    client_key: Option<String>,

    #[command(flatten)]
    kube: KubeFlags,
}

impl Login {
    async fn client(&self) -> Result<kube::Client> {
        let credentials = self.credentials()?;
        let mut config = match &self.server {
            Some(server) => connect::server_config(server, self.certificate_authority.as_deref())
                .await
                .map_err(|error| Error::new(format!("cannot use `--server`: {error}")))?,
            None => self.kube.config().await.map_err(|error| {
                let help = "without a kubeconfig, give `--server` and `--certificate-authority`";
                Error::with_help(format!("{error:#}"), help)
            })?,
        };
        // Replace the kubeconfig's credentials, whose certificate would win over a token.
        config.auth_info = credentials.unwrap_or(config.auth_info);
        // `--wait` decides how long to go on trying.
        config.default_retry = false;
        connect::client(config).map_err(|error| Error::new(error.to_string()))
    }

    fn credentials(&self) -> Result<Option<AuthInfo>> {
        if let Some(certificate) = &self.client_certificate {
            // The client's own message for a missing file is hard to read.
            for path in self.client_key.iter().chain([certificate]) {
                File::open(path)
                    .map_err(|error| Error::new(format!("cannot read `{path}`: {error}")))?;
            }
            return Ok(Some(AuthInfo {
                client_certificate: Some(certificate.clone()),
                client_key: Some(self.client_key.as_ref().unwrap_or(certificate).clone()),
                ..AuthInfo::default()
            }));
        }
        let (source, text) = match (&self.token_file, std::env::var_os(TOKEN_VARIABLE)) {
            (Some(path), _) => read_text(path)?,
            (None, Some(text)) if !text.is_empty() => {
                (TOKEN_VARIABLE.into(), text.to_string_lossy().into_owned())
            }
            _ => return Ok(None),
        };
        let token = text.trim();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            let help = "a token is one word, with nothing around it";
            return Err(Error::with_help(format!("`{source}` does not hold a token"), help));
        }
        Ok(Some(AuthInfo { token: Some(token.into()), ..AuthInfo::default() }))
    }
}

fn read_text(path: &Path) -> Result<(String, String)> {
    // Otherwise the error for a missing file would quote the token.
    if path.to_string_lossy().parse::<plimsoll_operator::token::Token>().is_ok() {
        let help = format!("give the token itself in `{TOKEN_VARIABLE}`");
        return Err(Error::with_help("`--token-file` was given a token, not a file", help));
    }
    let (name, bytes) = read_file(path)?;
    let text = plimsoll_yaml::decode(&bytes).map_err(|error| error.diagnostic(&name))?;
    Ok((name, text.into()))
}

fn https(url: &str) -> Result<String, &'static str> {
    if url.starts_with("https://") { Ok(url.into()) } else { Err("expected `https://HOST:PORT`") }
}

#[derive(clap::Args)]
struct Serve {
    /// Serve /healthz, /readyz and /metrics at this address
    #[arg(long, value_name = "ADDR")]
    health_listen: Option<SocketAddr>,

    /// How long to go on serving after SIGTERM, while the Service moves its traffic
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration("0s", "1h"))]
    shutdown_delay: Duration,

    #[command(flatten)]
    machines: Flags,

    #[command(flatten)]
    kube: KubeFlags,

    #[command(flatten)]
    log: LogFlags,
}

impl Serve {
    fn run(self) -> Result {
        self.log.install()?;
        operator::block_on(async {
            let (cluster, config) = (self.kube.config().await?, self.machines.config());
            machines::serve(cluster, config, self.health_listen, self.shutdown_delay).await
        })
    }
}
