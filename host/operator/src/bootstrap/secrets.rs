//! Reads and writes the Secrets in a NodeConfig's namespace. It cannot name any others.

use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client, ResourceExt};
use plimsoll_kube::api;

use super::{
    problem::{Reason, Result, failed},
    resource::SecretKey,
};

/// The label with which a Secret's owner allows NodeConfigs to use it.
const OPT_IN_LABEL: (&str, &str) = ("plimsoll.dev/node-configs", "allowed");

pub(super) struct Secrets {
    api: Api<Secret>,
    namespace: String,
}

impl Secrets {
    pub(super) fn new(client: &Client, namespace: &str) -> Self {
        Self { api: Api::namespaced(client.clone(), namespace), namespace: namespace.into() }
    }

    pub(super) async fn get(&self, name: &str) -> Result<Option<Secret>> {
        api::call(self.api.get_opt(name)).await.map_err(|error| match error.is_forbidden() {
            true => Reason::Forbidden.because(format!(
                "the operator may not read Secrets in `{}` (bind the ClusterRole `plimsoll-bootstrap-secrets` to it there)",
                self.namespace
            )),
            false => failed(&format!("read the Secret `{name}`"), &error),
        })
    }

    /// Creates `secret`, or replaces the version that it was read as.
    pub(super) async fn put(&self, secret: &Secret) -> Result<Secret> {
        let (name, params) = (secret.name_any(), api::post_params());
        let written = match secret.metadata.resource_version {
            Some(_) => api::call(self.api.replace(&name, &params, secret)).await,
            None => api::call(self.api.create(&params, secret)).await,
        };
        written.map_err(|error| failed(&format!("write the Secret `{name}`"), &error))
    }

    /// Reads a key that is fixed by convention: `userData`, or a Cluster's kubeconfig.
    pub(super) async fn value(&self, name: &str, key: &str) -> Result<Vec<u8>> {
        take(self.require(name).await?, key)
    }

    /// Reads a key that the spec names. The Secret must have the opt-in label.
    pub(super) async fn opted_in_value(&self, source: &SecretKey) -> Result<Vec<u8>> {
        let SecretKey { name, key } = source;
        let (secret, (label, value)) = (self.require(name).await?, OPT_IN_LABEL);
        if secret.labels().get(label).is_none_or(|found| found != value) {
            let message = format!("the Secret `{name}` does not have the label `{label}={value}`");
            return Err(Reason::NotAllowed.because(message));
        }
        take(secret, key.as_deref().unwrap_or("value"))
    }

    async fn require(&self, name: &str) -> Result<Secret> {
        let message = format!("the Secret `{name}` does not exist in `{}`", self.namespace);
        self.get(name).await?.ok_or(Reason::SecretNotFound.because(message))
    }
}

fn take(secret: Secret, key: &str) -> Result<Vec<u8>> {
    let message = format!("the Secret `{}` has no key `{key}`", secret.name_any());
    let value = secret.data.and_then(|mut data| data.remove(key)).map(|bytes| bytes.0);
    value.ok_or(Reason::SecretKeyNotFound.because(message))
}
