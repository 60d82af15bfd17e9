//! A NodeConfig's status, for both of Cluster API's contracts.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::problem::{Reason, Stop};

pub(super) const READY: &str = "Ready";

/// What has become of the spec.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    /// The generation of the spec that this describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) observed_generation: Option<i64>,
    /// The Secret whose key `value` holds the bootstrap data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) data_secret_name: Option<String>,
    /// For Cluster API's v1beta2 contract.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) initialization: Option<Initialization>,
    /// For the v1beta1 contract: the same as `initialization.dataSecretCreated`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) ready: Option<bool>,
    /// For the v1beta1 contract: set while a Machine has no data because it is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) failure_reason: Option<String>,
    /// Why it is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) failure_message: Option<String>,
    /// About the data in the Secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) data: Option<DataStatus>,
    /// The join token, while it is kept working.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) token: Option<TokenStatus>,
    /// `Ready`, `Paused`, `UpToDate` and `NodeJoined`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub(super) conditions: Vec<Condition>,
}

/// How far the first provisioning has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Initialization {
    /// The Secret exists and its token works. It never turns false again.
    pub(super) data_secret_created: bool,
}

/// About the data in the Secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct DataStatus {
    /// In bytes.
    pub(super) size: u64,
    /// Whether it, or the files in it, had to be compressed to meet the cloud's limit.
    pub(super) compressed: bool,
    /// The module that made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) module_digest: Option<String>,
    /// The Secret that it was copied from instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) user_data_secret: Option<String>,
    /// What the module changed in the configuration, and why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) changes: Vec<String>,
    /// What it accepted, but is probably not what the author meant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) warnings: Vec<String>,
}

/// A join token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(super) struct TokenStatus {
    /// Its public half.
    pub(super) id: String,
    /// When it stops working, unless it is renewed.
    pub(super) expires: Time,
}

impl Status {
    pub(super) fn condition(&self, type_: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }

    pub(super) fn set(&mut self, type_: &str, holds: bool, reason: &str, message: &str) {
        let state = (holds, reason, message);
        crate::shared::conditions::set(
            &mut self.conditions,
            self.observed_generation,
            type_,
            state,
        );
    }

    pub(super) fn unset(&mut self, type_: &str) {
        self.conditions.retain(|condition| condition.type_ != type_);
    }

    /// Records how a pass ended. v1beta1 never lets an owner recover from a failure, so
    /// `may_fail` is for an owner that can be replaced.
    pub(super) fn set_outcome(
        &mut self,
        outcome: &Result<(), Stop>,
        secret: String,
        may_fail: bool,
    ) {
        let failure = match outcome {
            Err(Stop::Stale) => return,
            Err(Stop::Paused(why)) => return self.set("Paused", true, "Paused", why),
            Err(Stop::Problem(reason, message)) => {
                self.set(READY, false, reason.name(), message);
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
