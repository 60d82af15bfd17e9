//! Applies the Module `daemon-credentials`, which replaces aks-flex-controller's approver.

use kube::{
    Client,
    api::{Patch, PatchParams},
};
use plimsoll_kube::api::{self, Backoff};
use serde_json::{Value, json};

use crate::shared::{module_status, token};

const MODULE: &str = "daemon-credentials";

/// The Module's settings, from the approver's flags.
#[derive(Clone, Debug)]
pub struct Approver {
    /// The group of the tokens that may ask for a first certificate.
    pub bootstrap_group: String,
    /// The group in a daemon's certificate.
    pub daemon_group: String,
    /// The longest lifetime that a daemon may ask for; 0 for a year.
    pub max_expiration_seconds: u32,
}

impl Approver {
    pub(super) fn module(&self, namespace: &str, config_map: &str) -> Value {
        json!({
            "apiVersion": "plimsoll.dev/v1alpha1",
            "kind": "Module",
            "metadata": {"name": MODULE, "labels": api::labels()},
            "spec": {
                "source": {"builtin": MODULE},
                "settings": {
                    "bootstrapGroup": self.bootstrap_group,
                    "daemonGroup": self.daemon_group,
                    "maxExpirationSeconds": self.max_expiration_seconds,
                    "machineConfigMapNamespace": namespace,
                    "machineConfigMapName": config_map,
                },
                "grants": {
                    "signers": ["kubernetes.io/kube-apiserver-client"],
                    "read": [
                        {"apiGroup": "", "kind": "Secret", "namespaces": [token::NAMESPACE]},
                        {"apiGroup": "", "kind": "ConfigMap", "namespaces": [namespace]},
                    ],
                },
            },
        })
    }
}

/// Applies `module`, retrying until that succeeds. Machines are served meanwhile.
pub(super) async fn apply(client: Client, module: Value) {
    let (modules, mut backoff) = (module_status::modules(client), Backoff::default());
    let params = PatchParams::apply(api::FIELD_MANAGER).force();
    while let Err(error) = api::call(modules.patch(MODULE, &params, &Patch::Apply(&module))).await {
        tracing::warn!(module = MODULE, %error, "cannot apply the approver's Module");
        backoff.wait().await;
    }
}
