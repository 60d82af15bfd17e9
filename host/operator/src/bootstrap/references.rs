//! How a NodeConfig refers to Secrets.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(super) const NAME: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
pub(super) const KEY: &str = r"^[-._a-zA-Z0-9]+$";

/// The source of a file's content, or of a password.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct ContentFrom {
    /// A Secret with the label `plimsoll.dev/node-configs: allowed`.
    pub(super) secret: SecretKey,
}

/// A Secret in the same namespace.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct SecretName {
    /// The Secret's name.
    #[schemars(length(max = 253), regex(pattern = NAME))]
    pub(super) name: String,
}

/// One value of a Secret in the same namespace.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct SecretKey {
    /// The Secret's name.
    #[schemars(length(max = 253), regex(pattern = NAME))]
    pub(super) name: String,
    /// The key in the Secret. The default is `value`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), regex(pattern = KEY))]
    pub(super) key: Option<String>,
}
