//! The released items of `plimsoll_operator`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::{Debug, Display},
    hash::Hash,
    net::SocketAddr,
    path::PathBuf,
    str::FromStr,
    sync::Arc,
    time::Duration,
};

use k8s_openapi::{api::core::v1::Secret, apimachinery::pkg::apis::meta::v1::Condition};
use plimsoll_contract::{Diagnostic, admission, render};
use plimsoll_operator::{
    Endpoint, ModuleStatus, OperatorConfig, POD_NAMESPACE_FILE, ROLLBACK_ANNOTATION, ServeConfig,
    ServedModule, TlsFiles, VersionStatus, WebhookUrl, approval, bootstrap, definitions, facts,
    install, machines, migration, module_api, operate, registration, serve, sites, token,
};
use plimsoll_runtime::{
    Facts, Loaded, Mode, Module, ModuleSource, RenderError, Runtime, Setup, settings,
};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

aliases! {
    install::Progress<'_> = &dyn Fn(&str);
    registration::Endpoint = Endpoint;
    registration::WebhookUrl = WebhookUrl;
}

constants! {
    POD_NAMESPACE_FILE: &str;
    ROLLBACK_ANNOTATION: &str;
    bootstrap::KUBEADM_GROUP: &str;
    install::CONFIG: &str;
    install::DEFAULT_NAMESPACE: &str;
    install::MOUNT_LABEL: &str;
    machines::client::DEFAULT_ENDPOINT: &str;
    migration::Stage::ALL: [migration::Stage; 5];
    registration::Exemptions::DEFAULT_NAMESPACES: [&str; 2];
    token::DEFAULT_GROUP: &str;
    token::NAMESPACE: &str;
    token::NODE_ANNOTATION: &str;
    token::NODE_NAME_RULE: &str;
    token::SECRET_TYPE: &str;
}

structs! {
    ModuleStatus {
        observed_generation: Option<i64>, active: Option<VersionStatus>,
        previous: Option<VersionStatus>, candidate: Option<VersionStatus>, shadow: Option<_>,
        resolved: BTreeMap<String, String>, rollback: Option<_>, conditions: Vec<Condition>
    }
    OperatorConfig {
        namespace: Option<String>, exempt_namespaces: Vec<String>, endpoint: Endpoint,
        listen: SocketAddr, health_listen: SocketAddr, certificate_lifetime: Duration,
        lease_duration: Duration, shutdown_delay: Duration, registry: plimsoll_registry::Config,
        approval: approval::Config, bootstrap: bootstrap::Config, machines: machines::Config,
        migration: migration::Config, sites: sites::Config
    }
    ServeConfig {
        modules: Vec<ServedModule>, facts: Arc<dyn Facts + Send + Sync>, listen: SocketAddr,
        tls: Option<TlsFiles>, shutdown_delay: Duration
    }
    ServedModule { name: String, loaded: Arc<Loaded>, mode: Mode }
    TlsFiles { certificate: PathBuf, key: PathBuf }
    VersionStatus {
        digest: String, name: String, version: String, kind: String, mode: Mode, revision: String,
        oci: Option<String>, signed_by: Option<String>, archive: Option<String>,
        warnings: Vec<String>
    }
    bootstrap::Config {
        token_lifetime: Duration, token_groups: Vec<String>, own_cluster_namespaces: Vec<String>
    }
    machines::Approver {
        bootstrap_group: String, daemon_group: String, max_expiration_seconds: u32
    }
    machines::Config {
        listen: Vec<SocketAddr>, shutdown_timeout: Duration, namespace: String, name: String,
        approver: Option<machines::Approver>
    }
    migration::Config { enabled: bool, interval: Duration }
    migration::Job {
        plan: migration::Plan, translator: Option<Arc<Loaded>>, home: Option<String>,
        regarding: Option<Value>
    }
    migration::Obstacle { state: migration::State, message: String }
    migration::Report {
        stage: migration::Stage, state: migration::State, entries: Vec<migration::Entry>
    }
    migration::Write { verb: &'static str, object: String, purpose: String, held: bool }
    registration::Exemption { name: &'static str, why: &'static str }
    sites::Comparison { differences: Vec<sites::Difference>, refusals: Vec<String> }
    sites::Component { name: &str, loaded: &Loaded, facts: &dyn Facts, place: &sites::Place }
    sites::Config {
        site_kind: sites::SiteKind, namespace: Option<String>, api_server_endpoint: Option<String>
    }
    sites::Difference {
        key: sites::Key, before: Option<Value>, after: Option<Value>, recreated: bool
    }
    sites::Place { namespace: String, cluster: render::Cluster }
    sites::SiteKind { group: String, version: String, kind: String }
    token::Terms {
        expires: Option<jiff::Timestamp>, groups: Vec<String>, node: Option<String>,
        labels: BTreeMap<String, String>, description: Option<String>, signing: bool
    }
}

fields! {
    install::Installation { namespace: String }
    install::site::Founding { namespace: String }
    migration::Plan { stop_after: Option<migration::Stage>, paused: bool }
    sites::Deployment { warnings: Vec<Diagnostic> }
    sites::Refusal { diagnostics: Vec<Diagnostic> }
}

enums! {
    Endpoint { Service { name: String, port: u16 }, Url(WebhookUrl) }
    machines::client::Error {
        Absent(String), OtherVersion { name: String, found: Option<String>, wanted: String },
        Invalid(String), Unauthorized, Forbidden(String), Unreachable(String), Failed(String)
    }
    migration::Entry { Write(migration::Write), Obstacle(migration::Obstacle) }
    migration::Stage { Translate, Copy, Repoint, Reap, CleanUp }
    migration::State { Done, Stopped, Pending, Waiting, Failed, Blocked, Forbidden }
    sites::health::Health { Current, InProgress(String), Failed(String), Terminating }
}

implementations! {
    Endpoint: Clone, Debug, Send, Sync;
    ModuleStatus:
        Clone, Debug, Default, DeserializeOwned, JsonSchema, PartialEq, Send, Serialize, Sync;
    OperatorConfig: Clone, Debug, Send, Sync;
    ServeConfig: Send, Sync;
    ServedModule: Send, Sync;
    TlsFiles: Clone, Debug, Send, Sync;
    VersionStatus:
        Clone, Debug, Default, DeserializeOwned, JsonSchema, PartialEq, Send, Serialize, Sync;
    WebhookUrl: Clone, Debug, FromStr, Send, Sync;
    approval::Config: Clone, Debug, Default, Send, Sync;
    bootstrap::Config: Clone, Debug, Default, Send, Sync;
    facts::LiveFacts: Facts, Send, Sync;
    install::Installation: Send, Sync;
    install::site::Founding: Send, Sync;
    machines::Approver: Clone, Debug, Send, Sync;
    machines::Config: Clone, Debug, Send, Sync;
    machines::Machine: Clone, Debug, Eq, Send, Serialize, Sync;
    machines::Malformed: Clone, Eq, Send, Sync, std::error::Error;
    machines::client::Error: Clone, Eq, Send, Sync, std::error::Error;
    machines::client::Machines: Send, Sync;
    migration::Config: Clone, Debug, Send, Sync;
    migration::Entry: Clone, Debug, Eq, Send, Serialize, Sync;
    migration::Job: Send, Sync;
    migration::Obstacle: Clone, Debug, Eq, Send, Serialize, Sync;
    migration::Plan: Clone, Debug, DeserializeOwned, JsonSchema, Send, Serialize, Sync;
    migration::Report: Clone, Debug, Send, Serialize, Sync;
    migration::Stage: Copy, Debug, DeserializeOwned, JsonSchema, Ord, Send, Serialize, Sync;
    migration::State: Copy, Debug, Ord, Send, Serialize, Sync;
    migration::Write: Clone, Debug, Display, Eq, Send, Serialize, Sync;
    registration::Exemption: Copy, Debug, Eq, Send, Sync;
    registration::Exemptions: Clone, Debug, Default, Send, Sync;
    sites::Comparison: Debug, Default, Send, Sync;
    sites::Component<'_>: Copy;
    sites::Config: Clone, Debug, Default, Send, Sync;
    sites::Deployment: Debug, Default, Send, Sync;
    sites::Difference: Debug, Send, Sync;
    sites::Key: Clone, Debug, Display, Hash, Ord, Send, Sync;
    sites::LiveCluster: Send, Sync;
    sites::Place: Clone, Debug, Default, Eq, Send, Sync;
    sites::Refusal: Clone, Debug, Eq, From<RenderError>, Send, Sync;
    sites::Site: Clone, Debug, Eq, Send, Sync;
    sites::SiteKind: Clone, Debug, Default, Display, Eq, FromStr, Send, Sync;
    sites::health::Health: Clone, Debug, Eq, Send, Sync;
    token::Terms: Clone, Debug, Default, Send, Sync;
    token::Token: Clone, Debug, Eq, FromStr, Send, Sync;
}

functions! {
    ModuleStatus::of(&kube::api::DynamicObject) -> ModuleStatus;
    ModuleStatus::condition(&ModuleStatus, &str) -> Option<&Condition>;
    definitions() -> Vec<Value>;
    facts::LiveFacts::new(kube::Client) -> facts::LiveFacts;
    install::Installation::settings(&install::Installation) -> settings::Settings;
    install::Installation::is_foreign(&install::Installation) -> bool;
    install::Installation::helm_release(&install::Installation) -> Option<&str>;
    install::source::files() -> anyhow::Result<BTreeMap<String, String>>;
    install::source::module() -> anyhow::Result<Module>;
    machines::Machine::new(&Value) -> Result<machines::Machine, machines::Malformed>;
    machines::Machine::goal(&machines::Machine) -> Value;
    machines::Machine::kubernetes_version(&machines::Machine) -> Option<&str>;
    machines::Machine::settings_version(&machines::Machine) -> Option<&str>;
    machines::Machine::json(&machines::Machine) -> &Value;
    machines::client::Machines::new(kube::Client, &str) -> machines::client::Machines;
    migration::Plan::translator(&migration::Plan) -> Option<(&ModuleSource, Setup)>;
    migration::Plan::problems(&migration::Plan) -> Vec<String>;
    migration::Report::has_written(&migration::Report) -> bool;
    migration::Stage::as_str(migration::Stage) -> &'static str;
    module_api(kube::Client) -> kube::Api<kube::api::DynamicObject>;
    registration::Exemptions::new(&BTreeSet<String>) -> registration::Exemptions;
    registration::Exemptions::reason(
        &registration::Exemptions, &admission::Target<'_>, &str, &str, &[String]
    ) -> Option<registration::Exemption>;
    sites::Component::deploy(
        &sites::Component<'_>, &[sites::Site]
    ) -> Result<sites::Deployment, sites::Refusal>;
    sites::Component::fill_defaults(&sites::Component<'_>, &mut Value);
    sites::Deployment::is_wanted(&sites::Deployment) -> bool;
    sites::Deployment::objects(&sites::Deployment) -> Vec<Value>;
    sites::Key::path(&sites::Key) -> String;
    sites::LiveCluster::new(kube::Client) -> sites::LiveCluster;
    sites::Site::new(&Value) -> sites::Site;
    sites::Site::name(&sites::Site) -> &str;
    sites::Site::view(&sites::Site) -> &Value;
    sites::Site::overrides(&sites::Site, &str) -> settings::Settings;
    sites::SiteKind::api_version(&sites::SiteKind) -> String;
    sites::health::of(&Value) -> sites::health::Health;
    sites::parse_endpoint(&str) -> Result<String, &'static str>;
    token::Terms::after(Duration) -> anyhow::Result<jiff::Timestamp>;
    token::Token::generate() -> anyhow::Result<token::Token>;
    token::Token::from_secret(&Secret) -> Option<token::Token>;
    token::Token::id(&token::Token) -> &str;
    token::Token::reveal(&token::Token) -> String;
    token::Token::secret_name(&token::Token) -> String;
    token::Token::secret(&token::Token, &token::Terms) -> anyhow::Result<Secret>;
    token::Token::redact(&token::Token, &str) -> String;
    token::is_node_name(&str) -> bool;
}

async_functions! {
    install::Installation::find(
        kube::Client, Option<String>
    ) -> anyhow::Result<install::Installation>;
    install::Installation::apply(
        &install::Installation, settings::Settings, Vec<Value>, Vec<Value>, install::Progress<'_>
    ) -> anyhow::Result<bool>;
    install::Installation::wait(
        &install::Installation, Duration, install::Progress<'_>
    ) -> anyhow::Result<()>;
    install::Installation::drop_superseded_mounts(
        &install::Installation, install::Progress<'_>
    ) -> anyhow::Result<()>;
    install::Installation::remove(
        &install::Installation, &[Value], Duration, install::Progress<'_>
    ) -> anyhow::Result<()>;
    install::Installation::purge(
        &install::Installation, Duration, install::Progress<'_>
    ) -> anyhow::Result<()>;
    install::site::Founding::new(kube::Client, Option<String>) -> install::site::Founding;
    install::site::Founding::doubt(&install::site::Founding) -> Option<String>;
    install::site::Founding::apply(
        &install::site::Founding, Vec<Value>, Option<Duration>, install::Progress<'_>
    ) -> anyhow::Result<()>;
    machines::client::Machines::get(
        &machines::client::Machines, &str
    ) -> Result<machines::Machine, machines::client::Error>;
    machines::client::Machines::ensure(
        &machines::client::Machines, &str, &machines::Machine
    ) -> Result<machines::Machine, machines::client::Error>;
    machines::client::retry(
        Duration, fn() -> std::future::Ready<Result<machines::Machine, machines::client::Error>>
    ) -> Result<machines::Machine, machines::client::Error>;
    machines::serve(
        kube::Config, machines::Config, Option<SocketAddr>, Duration
    ) -> anyhow::Result<()>;
    migration::Job::pass(
        &migration::Job, kube::Client, &(dyn Fn(migration::Stage, &migration::Write) + Sync)
    ) -> Vec<migration::Report>;
    migration::Job::rehearse(&migration::Job, kube::Client) -> Vec<migration::Report>;
    operate(OperatorConfig, kube::Config, Runtime) -> anyhow::Result<()>;
    serve(ServeConfig) -> anyhow::Result<()>;
    sites::LiveCluster::endpoint(&sites::LiveCluster) -> anyhow::Result<Option<String>>;
    sites::LiveCluster::sites(&sites::LiveCluster, &[Value]) -> anyhow::Result<Vec<sites::Site>>;
    sites::LiveCluster::compare(
        &sites::LiveCluster, &[sites::Deployment], fn(&sites::Site) -> bool
    ) -> sites::Comparison;
    token::Token::create(&kube::Client, &token::Terms) -> anyhow::Result<token::Token>;
    token::Token::revoke(&token::Token, &kube::Client) -> anyhow::Result<()>;
}

iterator_functions! {
    install::source::optional_roles() -> &'static str;
    migration::Report::obstacles(&migration::Report) -> &migration::Obstacle;
}
