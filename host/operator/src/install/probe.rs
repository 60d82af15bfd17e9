//! Checks that the API server can call the operator, which the Pods' readiness does not show.
//!
//! Only a real call passes through the Service, the firewalls and the certificate check. So this
//! briefly registers a webhook that matches only one dry run.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, ResourceExt,
    api::{Patch, PostParams},
};
use plimsoll_engine::json::{items, text};
use plimsoll_kube::{api, apply::Reference};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{Installation, OWN_WEBHOOKS, TLS_SECRET, WEBHOOK_KINDS};
use crate::shared::{endpoint::Endpoint, references::ADMISSION};

const NAME: &str = "plimsoll-install-probe";
/// The label on the dry run's object that selects the webhook to call.
const LABEL: &str = "plimsoll.dev/probe";
/// The webhook that points at the operator.
const REAL_HOOK: &str = "call.probe.plimsoll.dev";
/// A webhook without a backend. Its failure proves that the API server has loaded both.
const MARKER_HOOK: &str = "marker.probe.plimsoll.dev";
/// How long the nodes' routes may take to include Pods that have just become ready.
const ROUTE_TIMEOUT: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(250);

/// The result of making the API server call the operator.
#[derive(Clone, Debug)]
pub enum ProbeResult {
    /// The operator answered.
    Reached,
    /// Every call failed.
    Unreachable {
        /// The API server's message for the last failure.
        cause: String,
        /// Whether webhooks that fail closed use the same Service.
        refuses_requests: bool,
    },
}

impl Installation {
    /// Makes the API server call the operator at `endpoint`. After an error the result is unknown.
    pub async fn probe(&self, endpoint: &Endpoint) -> Result<ProbeResult> {
        let Self { cluster, namespace, .. } = self;
        let secret = Reference::new("v1", "Secret", namespace, TLS_SECRET);
        let secret =
            cluster.get(&secret).await?.with_context(|| format!("there is no {secret}"))?;
        // No Module has this name, so the operator just allows the request.
        let path = format!("/shadow/validate/{NAME}");
        let client = endpoint.client_config(namespace, &path, text(&secret["data"]["ca.crt"]));
        let no_backend = json!({"service": {"namespace": namespace, "name": NAME}});
        let registration = json!({
            "apiVersion": ADMISSION,
            "kind": "ValidatingWebhookConfiguration",
            // With these labels, `uninstall` removes what an interrupted run leaves.
            "metadata": {"name": NAME, "labels": api::labels()},
            "webhooks": [self.webhook(REAL_HOOK, &client), self.webhook(MARKER_HOOK, &no_backend)],
        });

        let target = Reference::to(&registration);
        cluster.patch(&target, Patch::Apply(&registration), false).await?;
        let failure = self.call_until_answered().await;
        self.delete_all(&[target], &|_| {}).await?;
        let Some(cause) = failure? else { return Ok(ProbeResult::Reached) };
        // Report the failed call even if this lookup fails too.
        let refuses_requests = self.has_fail_closed_webhook(&client).await.unwrap_or_default();
        Ok(ProbeResult::Unreachable { cause, refuses_requests })
    }

    fn webhook(&self, name: &str, client: &Value) -> Value {
        json!({
            "name": name,
            "clientConfig": client,
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": self.namespace}},
            "objectSelector": {"matchLabels": {LABEL: name}},
            "failurePolicy": "Fail",
            "sideEffects": "None",
            "timeoutSeconds": 5,
            "admissionReviewVersions": ["v1"],
        })
    }

    /// Why the last call failed, if none succeeded.
    async fn call_until_answered(&self) -> Result<Option<String>> {
        let deadline = Instant::now() + ROUTE_TIMEOUT;
        while self.call(MARKER_HOOK).await?.is_none() {
            if Instant::now() >= deadline {
                bail!("the API server does not call webhooks for `{}`", self.namespace);
            }
            sleep(POLL).await;
        }
        let deadline = Instant::now() + ROUTE_TIMEOUT;
        loop {
            match self.call(REAL_HOOK).await? {
                Some(_) if Instant::now() < deadline => sleep(POLL).await,
                outcome => return Ok(outcome),
            }
        }
    }

    /// Makes the dry run that `webhook` matches, and returns why calling it failed, if it did.
    async fn call(&self, webhook: &str) -> Result<Option<String>> {
        let mut object = ConfigMap::default();
        object.metadata.name = Some(NAME.into());
        object.labels_mut().insert(LABEL.into(), webhook.into());
        let config_maps = Api::namespaced(self.cluster.discovery.client.clone(), &self.namespace);
        let dry_run = PostParams { dry_run: true, ..PostParams::default() };
        let Err(error) = api::call(config_maps.create(&dry_run, &object)).await else {
            return Ok(None);
        };
        match error.webhook_failure(webhook) {
            Some(cause) => Ok(Some(cause.into())),
            None => Err(error).context("cannot make a dry run"),
        }
    }

    async fn has_fail_closed_webhook(&self, client: &Value) -> Result<bool> {
        let fails_closed = |webhook: &Value| {
            webhook["failurePolicy"] == "Fail"
                && webhook["clientConfig"]["service"]["name"] == client["service"]["name"]
        };
        for kind in WEBHOOK_KINDS {
            let all = self.cluster.list(ADMISSION, kind, "", OWN_WEBHOOKS).await?;
            let mut others = all.iter().filter(|it| it["metadata"]["name"] != NAME);
            if others.any(|it| items(&it["webhooks"]).iter().any(fails_closed)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
