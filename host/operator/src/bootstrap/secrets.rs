//! Reads and writes the Secrets in a NodeConfig's namespace. It cannot name any others.

use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client, ResourceExt};
use plimsoll_kube::api;

use super::{
    problem::{Reason, Result, Stop, failed},
    references::SecretKey,
};

/// The label with which a Secret's owner allows NodeConfigs to use it.
const OPT_IN_LABEL: &str = "plimsoll.dev/node-configs";
/// The label's value for any use.
const ALLOWED: &str = "allowed";
/// The label's value for a Cluster's root keys. No spec can name such a Secret.
const CONTROL_PLANE: &str = "control-plane";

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
        take(&self.require(name).await?, key)
    }

    /// Reads a key that the spec names. The Secret must have the opt-in label.
    pub(super) async fn opted_in_value(&self, source: &SecretKey) -> Result<Vec<u8>> {
        let SecretKey { name, key } = source;
        let secret = self.require(name).await?;
        if opt_in(&secret) != Some(ALLOWED) {
            return Err(Reason::NotAllowed.because(format!(
                "the Secret `{name}` does not have the label `{OPT_IN_LABEL}={ALLOWED}`"
            )));
        }
        take(&secret, key.as_deref().unwrap_or("value"))
    }

    /// Reads a Cluster's certificates. Whoever may create a Machine can label it as part of the
    /// control plane, so the owner of these Secrets must agree too.
    pub(super) async fn for_control_plane(&self, names: &[String]) -> Result<Vec<Secret>> {
        let found = try_join_all(names.iter().map(|name| self.get(name))).await?;
        let found = names.iter().zip(found).map(|(name, it)| it.ok_or_else(|| self.missing(name)));
        let found = found.collect::<Result<Vec<_>>>()?;
        let closed = found.iter().filter(|it| !matches!(opt_in(it), Some(ALLOWED | CONTROL_PLANE)));
        let closed: Vec<_> = closed.map(ResourceExt::name_any).collect();
        if closed.is_empty() {
            return Ok(found);
        }
        Err(Reason::NotAllowed.because(format!(
            "a control plane Machine needs the cluster's root keys (to allow that, run `kubectl -n {} label secret {} {OPT_IN_LABEL}={CONTROL_PLANE}`)",
            self.namespace,
            closed.join(" ")
        )))
    }

    async fn require(&self, name: &str) -> Result<Secret> {
        self.get(name).await?.ok_or_else(|| self.missing(name))
    }

    fn missing(&self, name: &str) -> Stop {
        let message = format!("the Secret `{name}` does not exist in `{}`", self.namespace);
        Reason::SecretNotFound.because(message)
    }
}

fn opt_in(secret: &Secret) -> Option<&str> {
    secret.labels().get(OPT_IN_LABEL).map(String::as_str)
}

/// The value of `key`, which counts as missing if it is empty.
pub(super) fn filled_value(secret: &Secret, key: &str) -> Result<Vec<u8>> {
    let message = format!("the key `{key}` of the Secret `{}` is empty", secret.name_any());
    let value = Some(take(secret, key)?).filter(|bytes| !bytes.is_empty());
    value.ok_or(Reason::SecretKeyNotFound.because(message))
}

fn take(secret: &Secret, key: &str) -> Result<Vec<u8>> {
    let message = format!("the Secret `{}` has no key `{key}`", secret.name_any());
    let value = secret.data.as_ref().and_then(|data| data.get(key)).map(|bytes| bytes.0.clone());
    value.ok_or(Reason::SecretKeyNotFound.because(message))
}
