//! A NodeConfig's status, for both of Cluster API's contracts.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::problem::{Reason, Result, Stop};
use crate::shared::conditions;

pub(super) const READY: &str = "Ready";

/// The state of the bootstrap data and its token.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    /// The generation of the spec that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) observed_generation: Option<i64>,
    /// The Secret whose key `value` holds the bootstrap data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) data_secret_name: Option<String>,
    /// The progress of provisioning, for Cluster API's v1beta2 contract.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) initialization: Option<Initialization>,
    /// For the v1beta1 contract: the same as `initialization.dataSecretCreated`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) ready: Option<bool>,
    /// For the v1beta1 contract: set while a refused configuration leaves a Machine without data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) failure_reason: Option<String>,
    /// For the v1beta1 contract: why the configuration is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) failure_message: Option<String>,
    /// Details of the data in the Secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) data: Option<DataStatus>,
    /// The join token, for as long as the operator renews it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) token: Option<TokenStatus>,
    /// The conditions `Ready`, `Paused`, `UpToDate` and `NodeJoined`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub(super) conditions: Vec<Condition>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Initialization {
    /// Whether the Secret exists and its token is valid. Once true, it stays true.
    pub(super) data_secret_created: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct DataStatus {
    /// The size of the data in bytes.
    pub(super) size: u64,
    /// Goes up whenever the data changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) revision: Option<u64>,
    /// Whether the data, or the files in it, were compressed to meet the cloud's size limit.
    pub(super) compressed: bool,
    /// The digest of the module that rendered the data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) module_digest: Option<String>,
    /// The Secret that the data was copied from, if it was not rendered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) user_data_secret: Option<String>,
    /// What the module changed in the configuration, and why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) changes: Vec<String>,
    /// Settings that the module accepted, but that are probably mistakes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(super) struct TokenStatus {
    /// The token's public ID.
    pub(super) id: String,
    /// When the token expires, unless it is renewed.
    pub(super) expires: Time,
}

impl Status {
    pub(super) fn condition(&self, type_: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }

    pub(super) fn set(&mut self, type_: &str, is_true: bool, reason: &str, text: &str) {
        let state = (is_true, reason, text);
        conditions::set(&mut self.conditions, self.observed_generation, type_, state);
    }

    pub(super) fn unset(&mut self, type_: &str) {
        self.conditions.retain(|condition| condition.type_ != type_);
    }

    /// Records the outcome of a reconciliation. Under v1beta1 an owner never recovers from
    /// `failureReason`, so `may_fail` must be true only for an owner that can be replaced.
    pub(super) fn set_outcome(&mut self, outcome: &Result, secret: String, may_fail: bool) {
        let failure = match outcome {
            Err(Stop::Stale) => return,
            Err(Stop::Paused(why)) => return self.set("Paused", true, "Paused", why),
            Err(Stop::Problem(reason, message)) => {
                self.set(READY, false, reason.as_ref(), message);
                may_fail && *reason == Reason::ConfigurationRefused && self.ready != Some(true)
            }
            Ok(()) => {
                let message = format!("the bootstrap data is in the Secret `{secret}`");
                self.set(READY, true, "DataSecretCreated", &message);
                self.data_secret_name = Some(secret);
                self.initialization = Some(Initialization { data_secret_created: true });
                self.ready = Some(true);
                false
            }
        };
        self.set("Paused", false, "NotPaused", "");
        let failure = self.condition(READY).filter(|_| failure).cloned();
        (self.failure_reason, self.failure_message) =
            failure.map(|ready| (ready.reason, ready.message)).unzip();
    }
}
