//! The cluster that a node joins, and one NodeConfig's tokens in it.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Node, Secret};
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, DynamicObject, ListParams},
};
use plimsoll_kube::{
    api::{self, ApiError},
    connect,
};
use sha2::{Digest, Sha256};

use super::{
    kubeconfig::{self, Authorities},
    problem::{Reason, Stop, describe, failed},
    provider::Provider,
    resource::{SecretKey, Spec},
    secrets::Secrets,
};
use crate::shared::token::{self, Terms, Token};

/// On each token's Secret, a hash of its NodeConfig's namespace and name. A UID would
/// not survive `clusterctl move`.
const HOLDER_LABEL: &str = "plimsoll.dev/node-config";

/// Which cluster.
pub(super) enum Target {
    Own,
    Chosen(SecretKey),
    /// That of Cluster API's Cluster of this name.
    Cluster(String),
}

impl Target {
    pub(super) fn of(spec: &Spec, cluster: Option<String>) -> Option<Self> {
        if !spec.is_standalone() {
            return cluster.map(Self::Cluster);
        }
        let join = spec.join.as_ref()?;
        let chosen = join.kubeconfig_secret.clone().map(Self::Chosen);
        chosen.or((join.own_cluster == Some(true)).then_some(Self::Own))
    }
}

/// What it took to keep a token working.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TokenChange {
    None,
    Created,
    Extended,
}

pub(super) struct Workload {
    client: Client,
    /// `NAMESPACE/NAME` of the NodeConfig.
    holder: String,
    /// As the kubeconfig has it.
    pub(super) endpoint: Option<String>,
    hashes: Option<Vec<String>>,
}

impl Workload {
    /// Connects, if `config` may have tokens there.
    pub(super) async fn connect(
        provider: &Provider,
        secrets: &Secrets,
        config: &DynamicObject,
        target: &Target,
    ) -> Result<Self, Stop> {
        let namespace = config.namespace().unwrap_or_default();
        let holder = format!("{namespace}/{}", config.name_any());
        let is_trusted = provider.config.own_cluster_namespaces.contains(&namespace);
        let not_allowed = || {
            Reason::NotAllowed.because(format!(
                "the token would be for the operator's own cluster (to allow that, run the operator with `--bootstrap-own-cluster={namespace}`)"
            ))
        };
        let (name, bytes) = match target {
            Target::Own if is_trusted => {
                let client = provider.context.client.clone();
                return Ok(Self { client, holder, endpoint: None, hashes: None });
            }
            Target::Own => return Err(not_allowed()),
            Target::Chosen(place) => (place.name.clone(), secrets.chosen(place).await?),
            Target::Cluster(cluster) => {
                let name = format!("{cluster}-kubeconfig");
                let bytes = secrets.value(&name, "value").await?;
                (name, bytes)
            }
        };
        let invalid = |what: &str| {
            Reason::InvalidKubeconfig
                .because(format!("the kubeconfig in the Secret `{name}` {what}"))
        };
        let parsed = kubeconfig::parse(&bytes).map_err(|what| invalid(&what))?;
        let client = connect::client(parsed.config).map_err(|error| match error {
            connect::Error::Proxy(_) => Reason::WorkloadClusterFailed.because(error.to_string()),
            _ => invalid("has a certificate, key or token that cannot be used"),
        })?;
        // A cluster that manages itself has its own kubeconfig in a Secret.
        if !is_trusted {
            let doing = "read the namespace `kube-system`";
            let own = provider.identity.get_or_try_init(|| identity(&provider.context.client));
            let own = own.await.map_err(|error| failed(doing, &error))?;
            if *own == identity(&client).await.map_err(|error| remote(doing, &error))? {
                return Err(not_allowed());
            }
        }
        let (endpoint, hashes) = (Some(parsed.endpoint), Some(parsed.authorities.hashes));
        Ok(Self { client, holder, endpoint, hashes })
    }

    /// What the node is to know the cluster's CA by.
    pub(super) async fn ca_hashes(&self) -> Result<Vec<String>, Stop> {
        if let Some(hashes) = &self.hashes {
            return Ok(hashes.clone());
        }
        let maps = Api::<ConfigMap>::namespaced(self.client.clone(), token::NAMESPACE);
        let map = api::call(maps.get("kube-root-ca.crt")).await;
        let map = map.map_err(|error| remote("read the ConfigMap `kube-root-ca.crt`", &error))?;
        let bundle = map.data.unwrap_or_default().remove("ca.crt").unwrap_or_default();
        Authorities::parse(bundle.as_bytes()).map(|found| found.hashes).ok_or_else(|| {
            Reason::WorkloadClusterFailed
                .because("the ConfigMap `kube-root-ca.crt` holds no certificate")
        })
    }

    pub(super) async fn has_node(&self, name: &str) -> Result<bool, Stop> {
        let nodes = Api::<Node>::all(self.client.clone());
        let node = api::call(nodes.get_metadata_opt(name)).await;
        Ok(node.map_err(|error| remote(&format!("read the Node `{name}`"), &error))?.is_some())
    }

    /// Has `token` work for at least half of `lifetime`, and says until when it does.
    pub(super) async fn ensure_token(
        &self,
        token: &Token,
        spec: &Spec,
        lifetime: Duration,
    ) -> Result<(TokenChange, Timestamp), Stop> {
        let invalid = |error: anyhow::Error| Reason::InvalidSpec.because(error.to_string());
        let (secrets, name) = (self.secrets(), token.secret_name());
        let found = api::call(secrets.get_opt(&name)).await;
        let found = found.map_err(|error| remote("read the token's Secret", &error))?;
        if let Some(found) = &found {
            if found.labels().get(HOLDER_LABEL) != Some(&self.label())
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
            labels: [(HOLDER_LABEL.into(), self.label())].into(),
            description: Some(format!("for the NodeConfig {}", self.holder)),
            signing: true,
        };
        let (mut secret, params) = (token.secret(&terms).map_err(invalid)?, api::post_params());
        let written = match found {
            Some(found) => {
                secret.metadata.resource_version = found.metadata.resource_version;
                api::call(secrets.replace(&name, &params, &secret))
                    .await
                    .map(|_| TokenChange::Extended)
            }
            None => api::call(secrets.create(&params, &secret)).await.map(|_| TokenChange::Created),
        };
        match written {
            Ok(change) => Ok((change, expires)),
            Err(error) if error.is_conflict() => Err(Stop::Stale),
            Err(error) => Err(remote("write the token's Secret", &error)),
        }
    }

    /// Ends every token that the NodeConfig ever had.
    pub(super) async fn revoke(&self) -> Result<(), Stop> {
        let ours = ListParams::default().labels(&format!("{HOLDER_LABEL}={}", self.label()));
        let (secrets, params) = (self.secrets(), DeleteParams::default());
        let deleted = api::call(secrets.delete_collection(&params, &ours)).await;
        deleted.map(drop).map_err(|error| remote("delete the token's Secret", &error))
    }

    fn secrets(&self) -> Api<Secret> {
        Api::namespaced(self.client.clone(), token::NAMESPACE)
    }

    fn label(&self) -> String {
        hex::encode(&Sha256::digest(&self.holder)[..20])
    }
}

fn expiry(secret: &Secret) -> Option<Timestamp> {
    str::from_utf8(&secret.data.as_ref()?.get("expiration")?.0).ok()?.parse().ok()
}

async fn identity(client: &Client) -> Result<Option<String>, ApiError> {
    let namespaces = Api::<Namespace>::all(client.clone());
    Ok(api::call(namespaces.get(token::NAMESPACE)).await?.metadata.uid)
}

fn remote(doing: &str, error: &ApiError) -> Stop {
    Reason::WorkloadClusterFailed
        .because(describe(&format!("{doing} in the workload cluster"), error))
}
