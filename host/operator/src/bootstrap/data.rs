//! The Secret that holds a NodeConfig's bootstrap data.
//!
//! It also holds all of the provider's state, since `clusterctl move` and backups drop a status.

use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{Resource, ResourceExt, api::DynamicObject};
use plimsoll_engine::site::sha256;
use plimsoll_kube::api;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    owner::CLUSTER_LABEL,
    problem::{Reason, Result},
    render::RenderedData,
    resource::{Spec, node_configs},
    secrets::Secrets,
    status::DataStatus,
};
use crate::shared::token::Token;

const TYPE: &str = "cluster.x-k8s.io/secret";
const RECORD: &str = "plimsoll.dev/bootstrap";
const TOKEN_KEY: &str = "token";
/// The API server's limit for the total size of a Secret's values.
const MAX_BYTES: usize = 1 << 20;

/// The annotation that records how the data was made. Readers ignore unknown fields.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Record {
    version: u32,
    spec_digest: String,
    /// Whether the data contains a join token, valid or not.
    joins: bool,
    pub(super) data: DataStatus,
}

pub(super) struct Data {
    secret: Secret,
    pub(super) record: Record,
}

/// The name has a suffix, so that no NodeConfig can claim one such as `CLUSTER-kubeconfig`.
pub(super) fn secret_name(config: &DynamicObject) -> String {
    format!("{}-bootstrap-data", config.name_any())
}

impl Data {
    pub(super) async fn read(secrets: &Secrets, config: &DynamicObject) -> Result<Option<Self>> {
        let name = secret_name(config);
        let Some(mut secret) = secrets.get(&name).await? else { return Ok(None) };
        let conflict = |what| Reason::SecretConflict.because(format!("the Secret `{name}` {what}"));
        let record = secret.annotations().get(RECORD);
        let record = record.and_then(|text| serde_json::from_str(text).ok());
        let record = record.ok_or_else(|| conflict("exists, and is not this provider's"))?;
        match secret.owner_references().iter().find(|owner| owner.controller == Some(true)) {
            Some(owner) if Some(&owner.uid) == config.metadata.uid.as_ref() => {}
            // The owner is probably a deleted NodeConfig of the same name.
            Some(_) => return Err(conflict("belongs to another object")),
            // A Secret that was restored from a backup has no owner.
            None => {
                secret.owner_references_mut().extend(config.controller_owner_ref(&node_configs()));
                secret = secrets.put(&secret).await?;
            }
        }
        Ok(Some(Self { secret, record }))
    }

    /// Writes `rendered` to the Secret. Returns `None` if `old` already has that content.
    pub(super) async fn write(
        secrets: &Secrets,
        old: Option<&Self>,
        (config, spec): (&DynamicObject, &Spec),
        cluster: Option<String>,
        mut rendered: RenderedData,
        token: Option<&Token>,
    ) -> Result<Option<Self>> {
        let size = rendered.bytes.len();
        // Infrastructure providers watch the NodeConfig, not the Secret, so new data must change it.
        rendered.status.revision = match old {
            Some(old) if old.value() == Some(&rendered.bytes[..]) => old.record.data.revision,
            _ => Some(old.and_then(|it| it.record.data.revision).unwrap_or(0).saturating_add(1)),
        };
        // Cluster API's names for the two programs that read the data.
        let format = if spec.format() == "ignition" { "ignition" } else { "cloud-config" };
        let values = [
            Some(("value", rendered.bytes)),
            Some(("format", format.into())),
            token.map(|token| (TOKEN_KEY, token.reveal().into())),
        ];
        let total: usize = values.iter().flatten().map(|(_, bytes)| bytes.len()).sum();
        if total > MAX_BYTES {
            let limit = MAX_BYTES - (total - size);
            let message = format!("the data is {size} bytes, but its Secret has room for {limit}");
            return Err(Reason::ConfigurationRefused.because(message));
        }
        let (spec_digest, joins) = (digest(spec), token.is_some());
        let record = Record { version: 1, spec_digest, joins, data: rendered.status };
        let mut secret = old.map(|old| old.secret.clone()).unwrap_or_default();
        if old.is_none() {
            secret.metadata.name = Some(secret_name(config));
            secret.owner_references_mut().extend(config.controller_owner_ref(&node_configs()));
            secret.type_ = Some(TYPE.into());
        }
        secret.labels_mut().extend(api::labels());
        secret.labels_mut().extend(cluster.map(|name| (CLUSTER_LABEL.into(), name)));
        secret.annotations_mut().insert(RECORD.into(), json!(record).to_string());
        let values = values.into_iter().flatten();
        secret.data = Some(values.map(|(key, bytes)| (key.into(), ByteString(bytes))).collect());
        if old.is_some_and(|old| old.secret == secret) {
            return Ok(None);
        }
        Ok(Some(Self { secret: secrets.put(&secret).await?, record }))
    }

    fn value(&self) -> Option<&[u8]> {
        Some(&self.secret.data.as_ref()?.get("value")?.0)
    }

    /// The token in the data, unless it has been revoked.
    pub(super) fn token(&self) -> Option<Token> {
        str::from_utf8(&self.secret.data.as_ref()?.get(TOKEN_KEY)?.0).ok()?.parse().ok()
    }

    /// Removes the revoked token from the Secret, so that it is never created again.
    pub(super) async fn remove_token(&mut self, secrets: &Secrets) -> Result {
        let mut secret = self.secret.clone();
        secret.data.get_or_insert_default().remove(TOKEN_KEY);
        self.secret = secrets.put(&secret).await?;
        Ok(())
    }

    /// Whether the node has joined. `None` if the data contains no join token.
    pub(super) fn has_joined(&self) -> Option<bool> {
        self.record.joins.then(|| self.token().is_none())
    }

    pub(super) fn matches_spec(&self, spec: &Spec) -> bool {
        self.record.spec_digest == digest(spec)
    }
}

fn digest(spec: &Spec) -> String {
    let mut spec = json!(spec);
    spec.sort_all_objects();
    format!("sha256:{}", sha256(spec.to_string()))
}
