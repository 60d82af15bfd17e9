//! The Secrets of a NodeConfig's namespace, which are the only ones that it can name.

use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client, ResourceExt};
use plimsoll_kube::api;

use super::{
    problem::{Reason, Stop, failed},
    resource::SecretKey,
};

/// By this a Secret's owner lets the authors of NodeConfigs use it.
const OPT_IN_LABEL: (&str, &str) = ("plimsoll.dev/node-configs", "allowed");

pub(super) struct Secrets {
    api: Api<Secret>,
    namespace: String,
}

impl Secrets {
    pub(super) fn new(client: &Client, namespace: &str) -> Self {
        Self { api: Api::namespaced(client.clone(), namespace), namespace: namespace.into() }
    }

    pub(super) async fn get(&self, name: &str) -> Result<Option<Secret>, Stop> {
        api::call(self.api.get_opt(name)).await.map_err(|error| match error.is_forbidden() {
            true => Reason::Forbidden.because(format!(
                "the operator may not read Secrets in `{}` (bind the ClusterRole `plimsoll-bootstrap-secrets` to it there)",
                self.namespace
            )),
            false => failed(&format!("read the Secret `{name}`"), &error),
        })
    }

    /// Creates `secret`, or replaces the version that it was read as.
    pub(super) async fn put(&self, secret: &Secret) -> Result<Secret, Stop> {
        let (name, params) = (secret.name_any(), api::post_params());
        let written = match secret.metadata.resource_version {
            Some(_) => api::call(self.api.replace(&name, &params, secret)).await,
            None => api::call(self.api.create(&params, secret)).await,
        };
        written.map_err(|error| failed(&format!("write the Secret `{name}`"), &error))
    }

    /// A value whose place is set by convention: `userData`, or a Cluster's kubeconfig.
    pub(super) async fn value(&self, name: &str, key: &str) -> Result<Vec<u8>, Stop> {
        take(self.require(name).await?, key)
    }

    /// A value that the spec is free to choose, so its Secret has to consent.
    pub(super) async fn chosen(&self, place: &SecretKey) -> Result<Vec<u8>, Stop> {
        let (secret, (label, value)) = (self.require(&place.name).await?, OPT_IN_LABEL);
        if secret.labels().get(label).is_none_or(|found| found != value) {
            return Err(Reason::NotAllowed.because(format!(
                "the Secret `{}` does not have the label `{label}={value}`",
                place.name
            )));
        }
        take(secret, place.key())
    }

    async fn require(&self, name: &str) -> Result<Secret, Stop> {
        self.get(name).await?.ok_or_else(|| {
            let namespace = &self.namespace;
            Reason::SecretNotFound
                .because(format!("the Secret `{name}` does not exist in `{namespace}`"))
        })
    }
}

fn take(secret: Secret, key: &str) -> Result<Vec<u8>, Stop> {
    let name = secret.name_any();
    let value = secret.data.and_then(|mut data| data.remove(key)).map(|bytes| bytes.0);
    value.ok_or_else(|| {
        Reason::SecretKeyNotFound.because(format!("the Secret `{name}` has no key `{key}`"))
    })
}
