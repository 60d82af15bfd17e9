//! The cluster that a node joins, and one NodeConfig's tokens in it.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Node, Secret};
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, DynamicObject, ListParams},
};
use plimsoll_engine::site::sha256;
use plimsoll_kube::{
    api::{self, ApiError},
    connect,
};

use super::{
    kubeconfig::{self, Authorities},
    problem::{Reason, Result, Stop, describe, failed},
    provider::Provider,
    references::SecretKey,
    resource::Spec,
    secrets::Secrets,
};
use crate::shared::token::{self, Terms, Token};

/// A label on each token's Secret: a hash of its NodeConfig's namespace and name. A UID would not
/// survive `clusterctl move`.
const NODE_CONFIG_LABEL: &str = "plimsoll.dev/node-config";
const ROOT_CA: &str = "kube-root-ca.crt";

/// How to reach the cluster that a node joins.
pub(super) enum Target {
    Own,
    Kubeconfig(SecretKey),
    /// The kubeconfig Secret of this name, which Cluster API writes for a Cluster.
    Cluster(String),
}

/// The write that was needed to keep a token valid.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TokenChange {
    None,
    Created,
    Extended,
}

pub(super) struct Workload {
    client: Client,
    /// `NAMESPACE/NAME` of the NodeConfig.
    node_config: String,
    /// The API server's `HOST:PORT`, from the kubeconfig.
    pub(super) endpoint: Option<String>,
    hashes: Option<Vec<String>>,
}

impl Workload {
    /// Connects to `target`. Fails if `config` is not allowed to have tokens there.
    pub(super) async fn connect(
        provider: &Provider,
        secrets: &Secrets,
        config: &DynamicObject,
        target: &Target,
    ) -> Result<Self> {
        let own_client = &provider.context.client;
        let namespace = config.namespace().unwrap_or_default();
        let node_config = format!("{namespace}/{}", config.name_any());
        let is_trusted = provider.config.own_cluster_namespaces.contains(&namespace);
        let not_allowed = || {
            Reason::NotAllowed.because(format!(
                "the token would be for the operator's own cluster (to allow that, run the operator with `--bootstrap-own-cluster={namespace}`)"
            ))
        };
        let (name, bytes) = match target {
            Target::Own if is_trusted => {
                let client = own_client.clone();
                return Ok(Self { client, node_config, endpoint: None, hashes: None });
            }
            Target::Own => return Err(not_allowed()),
            Target::Kubeconfig(place) => (&place.name, secrets.opted_in_value(place).await?),
            Target::Cluster(name) => (name, secrets.value(name, "value").await?),
        };
        let subject = format!("the kubeconfig in the Secret `{name}`");
        let invalid = |what: &str| Reason::InvalidKubeconfig.because(format!("{subject} {what}"));
        let parsed = kubeconfig::parse(&bytes).map_err(|what| invalid(&what))?;
        let client = connect::client(parsed.config).map_err(|error| match error {
            connect::Error::Proxy(_) => Reason::WorkloadClusterFailed.because(error.to_string()),
            _ => invalid("has a certificate, key or token that cannot be used"),
        })?;
        // A kubeconfig for the operator's own cluster must not bypass `--bootstrap-own-cluster`.
        if !is_trusted {
            let doing = "read the namespace `kube-system`";
            let own = provider.cluster_uid.get_or_try_init(|| cluster_uid(own_client));
            let own = own.await.map_err(|error| failed(doing, &error))?;
            if *own == cluster_uid(&client).await.map_err(|error| workload_failed(doing, &error))? {
                return Err(not_allowed());
            }
        }
        let (endpoint, hashes) = (Some(parsed.endpoint), Some(parsed.authorities.hashes));
        Ok(Self { client, node_config, endpoint, hashes })
    }

    /// The hashes by which the node verifies the cluster's CA.
    pub(super) async fn ca_hashes(&self) -> Result<Vec<String>> {
        if let Some(hashes) = &self.hashes {
            return Ok(hashes.clone());
        }
        let maps = Api::<ConfigMap>::namespaced(self.client.clone(), token::NAMESPACE);
        let map = call(&format!("read the ConfigMap `{ROOT_CA}`"), maps.get(ROOT_CA)).await?;
        let bundle = map.data.unwrap_or_default().remove("ca.crt").unwrap_or_default();
        let found = Authorities::parse(bundle.as_bytes()).map(|found| found.hashes);
        let message = format!("the ConfigMap `{ROOT_CA}` holds no certificate");
        found.ok_or(Reason::WorkloadClusterFailed.because(message))
    }

    pub(super) async fn has_node(&self, name: &str) -> Result<bool> {
        let nodes = Api::<Node>::all(self.client.clone());
        Ok(call(&format!("read the Node `{name}`"), nodes.get_metadata_opt(name)).await?.is_some())
    }

    /// Makes `token` valid for at least half of `lifetime`, and returns when it expires.
    pub(super) async fn ensure_token(
        &self,
        token: &Token,
        spec: &Spec,
        lifetime: Duration,
    ) -> Result<(TokenChange, Timestamp)> {
        use TokenChange::{Created, Extended};
        let invalid = |error: anyhow::Error| Reason::InvalidSpec.because(error.to_string());
        let (secrets, name) = (self.secrets(), token.secret_name());
        let found = call("read the token's Secret", secrets.get_opt(&name)).await?;
        if let Some(found) = &found {
            if found.labels().get(NODE_CONFIG_LABEL) != Some(&self.label())
                || Token::from_secret(found).as_ref() != Some(token)
            {
                return Err(Reason::SecretConflict.because(format!(
                    "the workload cluster has another token with the id `{}` (delete the data's Secret to get a new one)",
                    token.id()
                )));
            }
            let due = Terms::after(lifetime / 2).map_err(invalid)?;
            if let Some(expires) = expiry(found).filter(|expires| *expires > due) {
                return Ok((TokenChange::None, expires));
            }
        }
        let expires = Terms::after(lifetime).map_err(invalid)?;
        let terms = Terms {
            expires: Some(expires),
            groups: spec.groups(),
            node: spec.node_name().map(Into::into),
            labels: [(NODE_CONFIG_LABEL.into(), self.label())].into(),
            description: Some(format!("for the NodeConfig {}", self.node_config)),
            signing: true,
        };
        let (mut secret, params) = (token.secret(&terms).map_err(invalid)?, api::post_params());
        secret.metadata.resource_version = found.and_then(|it| it.metadata.resource_version);
        let (written, change) = match secret.metadata.resource_version {
            Some(_) => (api::call(secrets.replace(&name, &params, &secret)).await, Extended),
            None => (api::call(secrets.create(&params, &secret)).await, Created),
        };
        match written {
            Ok(_) => Ok((change, expires)),
            Err(error) if error.is_conflict() => Err(Stop::Stale),
            Err(error) => Err(workload_failed("write the token's Secret", &error)),
        }
    }

    /// Deletes every token of the NodeConfig.
    pub(super) async fn revoke(&self) -> Result {
        let ours = ListParams::default().labels(&format!("{NODE_CONFIG_LABEL}={}", self.label()));
        let (secrets, params) = (self.secrets(), DeleteParams::default());
        call("delete the token's Secret", secrets.delete_collection(&params, &ours)).await.map(drop)
    }

    fn label(&self) -> String {
        sha256(&self.node_config)[..40].into()
    }

    fn secrets(&self) -> Api<Secret> {
        Api::namespaced(self.client.clone(), token::NAMESPACE)
    }
}

fn expiry(secret: &Secret) -> Option<Timestamp> {
    str::from_utf8(&secret.data.as_ref()?.get("expiration")?.0).ok()?.parse().ok()
}

async fn cluster_uid(client: &Client) -> Result<Option<String>, ApiError> {
    let namespaces = Api::<Namespace>::all(client.clone());
    Ok(api::call(namespaces.get(token::NAMESPACE)).await?.metadata.uid)
}

/// Awaits a request to the workload cluster. `doing` completes "cannot ...".
async fn call<T>(doing: &str, request: impl Future<Output = kube::Result<T>>) -> Result<T> {
    api::call(request).await.map_err(|error| workload_failed(doing, &error))
}

fn workload_failed(doing: &str, error: &ApiError) -> Stop {
    let doing = format!("{doing} in the workload cluster");
    Reason::WorkloadClusterFailed.because(describe(&doing, error))
}
