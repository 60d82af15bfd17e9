//! Whether the API server can call the operator, which no Pod's readiness shows.
//!
//! Only a real call takes the real way, through the Service, firewalls and the certificate.
//! So a webhook is registered for a moment, which matches nothing but one dry run.

use std::time::Duration;

use anyhow::{Context, bail};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api,
    api::{DeleteParams, ObjectMeta, Patch, PostParams},
};
use plimsoll_engine::json::{items, text};
use plimsoll_kube::{api, apply::Reference};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{CERTIFICATE, Installation, OWN_WEBHOOKS, REGISTRATION, WEBHOOK_KINDS};
use crate::shared::endpoint::Endpoint;

const NAME: &str = "plimsoll-install-probe";
/// On a dry run, it names the webhook that is to be called.
const LABEL: &str = "plimsoll.dev/probe";
/// The webhook that leads to the operator.
const CALL: &str = "call.probe.plimsoll.dev";
/// One that leads nowhere. Until it fails, an admission may only mean that the API server has
/// not heard of the two yet.
const MARKER: &str = "marker.probe.plimsoll.dev";
/// Time for the nodes' routes to follow Pods that have only just become ready.
const ROUTE_TIMEOUT: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(250);

/// What came of having the API server call the operator.
#[derive(Clone, Debug)]
pub enum ProbeResult {
    /// The operator answered.
    Reached,
    /// Every call failed.
    Unreachable {
        /// Of the last failure, in the API server's words.
        cause: String,
        /// Whether webhooks that fail closed take the same way.
        refuses_requests: bool,
    },
}

impl Installation {
    /// Has the API server call the operator at `endpoint`. An error means that it is not known.
    pub async fn probe(&self, endpoint: &Endpoint) -> anyhow::Result<ProbeResult> {
        let Self { cluster, namespace, .. } = self;
        let secret = Reference::new("v1", "Secret", namespace, CERTIFICATE);
        let secret =
            cluster.get(&secret).await?.with_context(|| format!("there is no {secret}"))?;
        // With no such Module, this path allows and does nothing else.
        let path = format!("/shadow/validate/{NAME}");
        let client = endpoint.client_config(namespace, &path, text(&secret["data"]["ca.crt"]));
        let nowhere = json!({"service": {"namespace": namespace, "name": NAME}});
        let registration = json!({
            "apiVersion": REGISTRATION,
            "kind": "ValidatingWebhookConfiguration",
            // With these labels, `uninstall` removes what an interrupted run leaves.
            "metadata": {"name": NAME, "labels": api::labels()},
            "webhooks": [self.webhook(CALL, &client), self.webhook(MARKER, &nowhere)],
        });

        let at = Reference::to(&registration);
        cluster.patch(&at, Patch::Apply(&registration), false).await?;
        let failure = self.call_until_answered().await;
        cluster.delete(&at, &DeleteParams::background(), &|_| {}).await?;
        let Some(cause) = failure? else { return Ok(ProbeResult::Reached) };
        // The call has failed, whether or not this can be found out.
        let refuses_requests = self.is_relied_on(&client).await.unwrap_or_default();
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
    async fn call_until_answered(&self) -> anyhow::Result<Option<String>> {
        let deadline = Instant::now() + ROUTE_TIMEOUT;
        while self.call(MARKER).await?.is_none() {
            if Instant::now() >= deadline {
                bail!("the API server does not call webhooks for `{}`", self.namespace);
            }
            sleep(POLL).await;
        }
        let deadline = Instant::now() + ROUTE_TIMEOUT;
        loop {
            match self.call(CALL).await? {
                Some(_) if Instant::now() < deadline => sleep(POLL).await,
                outcome => return Ok(outcome),
            }
        }
    }

    /// Makes the dry run that `webhook` matches, and returns why calling it failed, if it did.
    async fn call(&self, webhook: &str) -> anyhow::Result<Option<String>> {
        let metadata = ObjectMeta {
            name: Some(NAME.into()),
            labels: Some([(LABEL.into(), webhook.into())].into()),
            ..ObjectMeta::default()
        };
        let trial = ConfigMap { metadata, ..ConfigMap::default() };
        let config_maps = Api::namespaced(self.cluster.discovery.client.clone(), &self.namespace);
        let dry_run = PostParams { dry_run: true, ..PostParams::default() };
        let Err(error) = api::call(config_maps.create(&dry_run, &trial)).await else {
            return Ok(None);
        };
        match error.webhook_failure(webhook) {
            Some(cause) => Ok(Some(cause.into())),
            None => Err(error).context("cannot make a dry run"),
        }
    }

    async fn is_relied_on(&self, client: &Value) -> anyhow::Result<bool> {
        let fails_closed = |webhook: &Value| {
            webhook["failurePolicy"] == "Fail"
                && webhook["clientConfig"]["service"]["name"] == client["service"]["name"]
        };
        for kind in WEBHOOK_KINDS {
            let all = self.cluster.list(REGISTRATION, kind, "", OWN_WEBHOOKS).await?;
            let mut others = all.iter().filter(|it| it["metadata"]["name"] != NAME);
            if others.any(|it| items(&it["webhooks"]).iter().any(fails_closed)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
