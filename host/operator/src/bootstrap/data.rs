//! The Secret that holds a NodeConfig's bootstrap data.
//!
//! It is also the provider's whole memory, since `clusterctl move` and backups drop a status.

use k8s_openapi::{
    ByteString, api::core::v1::Secret, apimachinery::pkg::apis::meta::v1::OwnerReference,
};
use kube::{ResourceExt, api::DynamicObject};
use plimsoll_kube::api;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{
    owner::CLUSTER_LABEL,
    problem::{Reason, Stop},
    render::RenderedData,
    resource::{self, Spec},
    secrets::Secrets,
    status::DataStatus,
};
use crate::shared::token::Token;

const TYPE: &str = "cluster.x-k8s.io/secret";
const RECORD: &str = "plimsoll.dev/bootstrap";
const TOKEN_KEY: &str = "token";
/// What the API server takes in all of a Secret's values.
const MAX_BYTES: usize = 1 << 20;

/// How the data came about. Readers ignore the fields that they do not know.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    version: u32,
    spec_digest: String,
    /// Whether the data holds a token, working or not.
    joins: bool,
    data: DataStatus,
}

pub(super) struct Data {
    secret: Secret,
    record: Record,
}

/// With a suffix, so that no NodeConfig can take a name such as `CLUSTER-kubeconfig`.
pub(super) fn secret_name(config: &DynamicObject) -> String {
    format!("{}-bootstrap-data", config.name_any())
}

impl Data {
    pub(super) async fn read(
        secrets: &Secrets,
        config: &DynamicObject,
    ) -> Result<Option<Self>, Stop> {
        let name = secret_name(config);
        let Some(mut secret) = secrets.get(&name).await? else { return Ok(None) };
        let conflict = |what| Reason::SecretConflict.because(format!("the Secret `{name}` {what}"));
        let record = secret.annotations().get(RECORD);
        let record = record.and_then(|text| serde_json::from_str(text).ok());
        let record = record.ok_or_else(|| conflict("exists, and is not this provider's"))?;
        match secret.owner_references().iter().find(|owner| owner.controller == Some(true)) {
            Some(owner) if Some(&owner.uid) == config.metadata.uid.as_ref() => {}
            // Most likely an earlier NodeConfig of this name, whose Secret is about to go.
            Some(_) => return Err(conflict("belongs to another object")),
            // It was restored from a backup.
            None => {
                secret.owner_references_mut().push(owner_reference(config));
                secret = secrets.put(&secret).await?;
            }
        }
        Ok(Some(Self { secret, record }))
    }

    /// Writes `product`, unless `old` already is that.
    pub(super) async fn write(
        secrets: &Secrets,
        old: Option<&Self>,
        (config, spec): (&DynamicObject, &Spec),
        cluster: Option<String>,
        rendered: RenderedData,
        token: Option<&Token>,
    ) -> Result<Option<Self>, Stop> {
        let size = rendered.bytes.len();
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
            return Err(Reason::ConfigurationRefused.because(format!(
                "the data is {size} bytes, but its Secret has room for {limit}"
            )));
        }
        let record = Record {
            version: 1,
            spec_digest: digest(spec),
            joins: token.is_some(),
            data: rendered.status,
        };
        let mut secret = old.map(|old| old.secret.clone()).unwrap_or_default();
        if old.is_none() {
            secret.metadata.name = Some(secret_name(config));
            secret.metadata.owner_references = Some(vec![owner_reference(config)]);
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

    /// The token in the data, for as long as it is meant to work.
    pub(super) fn token(&self) -> Option<Token> {
        str::from_utf8(&self.secret.data.as_ref()?.get(TOKEN_KEY)?.0).ok()?.parse().ok()
    }

    /// Records that the token has done its job, so that nothing brings it back.
    pub(super) async fn retire_token(&mut self, secrets: &Secrets) -> Result<(), Stop> {
        let mut secret = self.secret.clone();
        secret.data.get_or_insert_default().remove(TOKEN_KEY);
        self.secret = secrets.put(&secret).await?;
        Ok(())
    }

    /// Whether the node has joined, if the data has it join.
    pub(super) fn has_joined(&self) -> Option<bool> {
        self.record.joins.then(|| self.token().is_none())
    }

    pub(super) fn is_made_from(&self, spec: &Spec) -> bool {
        self.record.spec_digest == digest(spec)
    }

    pub(super) fn status(&self) -> &DataStatus {
        &self.record.data
    }
}

fn digest(spec: &Spec) -> String {
    let mut spec = json!(spec);
    spec.sort_all_objects();
    format!("sha256:{}", hex::encode(Sha256::digest(spec.to_string())))
}

fn owner_reference(config: &DynamicObject) -> OwnerReference {
    let kind = resource::node_configs();
    OwnerReference {
        api_version: kind.api_version,
        kind: kind.kind,
        name: config.name_any(),
        uid: config.uid().unwrap_or_default(),
        controller: Some(true),
        block_owner_deletion: None,
    }
}
