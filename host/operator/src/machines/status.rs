//! The `MachineStatus` resource: what each Machine's agent last reported.
//!
//! It is apart from the ConfigMaps, which the operator therefore never writes.

use std::{sync::Arc, time::Duration};

use jiff::{SignedDuration, Timestamp};
use kube::{
    Api, Client,
    api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, Preconditions},
};
use plimsoll_kube::api::{self, ApiError};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{shard::Lookup, store::Store};

const MAX_STATE_CHARS: usize = 64;
const MAX_VERSION_CHARS: usize = 256;
const MAX_MESSAGE_CHARS: usize = 1024;
/// A stored time that is further ahead than this came from a wrong clock.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(5);
/// Between two looks for the statuses of deleted Machines.
const PRUNE_INTERVAL: Duration = Duration::from_secs(1);
const PRUNE_RETRY: Duration = Duration::from_secs(60);

/// What an agent says of itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    provisioning_state: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    observed_settings_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) message: Option<String>,
}

impl Report {
    pub(super) fn parse(body: &[u8]) -> Option<Self> {
        let body: Value = serde_json::from_slice(body).ok()?;
        let status = body.pointer("/properties/status").filter(|status| status.is_object())?;
        let report = Self::deserialize(status).ok()?;
        Some(Self {
            provisioning_state: sanitize(report.provisioning_state, MAX_STATE_CHARS),
            observed_settings_version: sanitize(
                report.observed_settings_version,
                MAX_VERSION_CHARS,
            ),
            message: sanitize(report.message, MAX_MESSAGE_CHARS),
        })
    }

    /// Keeps what this report leaves out, except the message of an earlier state.
    pub(super) fn merged_over(self, older: Self) -> Self {
        Self {
            message: self.message.or(older.message.filter(|_| self.provisioning_state.is_none())),
            provisioning_state: self.provisioning_state.or(older.provisioning_state),
            observed_settings_version: self
                .observed_settings_version
                .or(older.observed_settings_version),
        }
    }
}

/// One short line that cannot drive the terminal that shows it.
fn sanitize(text: Option<String>, limit: usize) -> Option<String> {
    let is_unsafe =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let text = text.filter(|text| !text.is_empty())?;
    let mut chars = text.chars().map(|c| if is_unsafe(c) { ' ' } else { c });
    let mut kept: String = chars.by_ref().take(limit).collect();
    if chars.next().is_some() {
        kept.pop();
        kept.push('…');
    }
    Some(kept)
}

fn resource() -> ApiResource {
    let kind = GroupVersionKind::gvk("plimsoll.dev", "v1alpha1", "MachineStatus");
    ApiResource::from_gvk_with_plural(&kind, "machinestatuses")
}

pub(super) fn definition() -> Value {
    let ApiResource { group, version, kind, plural, .. } = resource();
    let text = |limit: usize, about: &str| json!({"type": "string", "maxLength": limit, "description": about});
    let column = |name: &str, kind: &str, field: &str| json!({"name": name, "type": kind, "jsonPath": format!(".status.{field}")});
    let status = json!({
        "type": "object",
        "description": "The agent's own words. The endpoint cannot tell who sent them.",
        "properties": {
            "provisioningState": text(MAX_STATE_CHARS, "`Pending`, `Reconciling`, `Succeeded`, `Failed` or `Deleting`."),
            "observedSettingsVersion": text(MAX_VERSION_CHARS, "The eTag that the agent has acted on."),
            "message": text(MAX_MESSAGE_CHARS, "Details of the state."),
            "reportTime": {"type": "string", "format": "date-time", "description": "When the latest report arrived."},
        },
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}"), "labels": api::labels()},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural, "singular": "machinestatus", "categories": ["plimsoll"]},
            "versions": [{
                "name": version,
                "served": true,
                "storage": true,
                "schema": {"openAPIV3Schema": {
                    "type": "object",
                    "description": "What the agent of the Machine of this name last reported.",
                    "properties": {"status": status},
                }},
                "additionalPrinterColumns": [
                    column("State", "string", "provisioningState"),
                    column("Observed", "string", "observedSettingsVersion"),
                    column("Reported", "date", "reportTime"),
                    column("Message", "string", "message"),
                ],
            }],
        },
    })
}

/// The MachineStatuses beside the ConfigMaps.
#[derive(Clone)]
pub(super) struct Statuses(Api<DynamicObject>);

impl Statuses {
    pub(super) fn new(client: Client, namespace: &str) -> Self {
        Self(Api::namespaced_with(client, namespace, &resource()))
    }

    /// Every replica writes what it was sent, so the later report wins, not the later write.
    pub(super) async fn write(
        &self,
        machine: &str,
        report: Report,
        arrived: Timestamp,
    ) -> Result<(), ApiError> {
        let found = api::call(self.0.get_opt(machine)).await?;
        let exists = found.is_some();
        let mut object = found.unwrap_or_else(|| DynamicObject::new(machine, &resource()));
        object.metadata.labels.get_or_insert_default().extend(api::labels());

        let status = &object.data["status"];
        let stored = Report::deserialize(status).unwrap_or_default();
        let stored_at = status["reportTime"].as_str().and_then(|time| time.parse().ok());
        let is_later =
            |at: &Timestamp| *at > arrived && at.duration_since(Timestamp::now()) < CLOCK_SKEW;
        let (report, time) = match stored_at.filter(is_later) {
            Some(at) => (stored.merged_over(report), at),
            None => (report.merged_over(stored), arrived),
        };
        object.data = json!({"status": report});
        object.data["status"]["reportTime"] = format!("{time:.6}").into();

        let params = api::post_params();
        match exists {
            true => api::call(self.0.replace(machine, &params, &object)).await?,
            false => api::call(self.0.create(&params, &object)).await?,
        };
        Ok(())
    }

    /// Deletes the status of each Machine that the endpoint would answer with 404.
    pub(super) async fn prune(self, store: Arc<Store>) {
        let mut statuses = api::mirror(self.0.clone(), api::RawObject::outline);
        loop {
            let changed = store.changed();
            let unseen: Vec<_> = (statuses.borrow_and_update().iter().flatten())
                .filter(|(name, _)| !store.has_seen(name))
                .map(|(name, object)| (name.clone(), object.metadata.resource_version.clone()))
                .collect();
            if !unseen.is_empty() {
                let snapshot = store.snapshot().await;
                for (name, version) in &unseen {
                    if store.lookup_in(&snapshot, name) == Lookup::Absent {
                        self.delete(name, version.clone()).await;
                    }
                }
            }
            tokio::time::sleep(PRUNE_INTERVAL).await;
            tokio::select! {
                () = changed => {}
                () = api::changed(&mut statuses) => {}
                () = tokio::time::sleep(PRUNE_RETRY), if !unseen.is_empty() => {}
            }
        }
    }

    async fn delete(&self, machine: &str, resource_version: Option<String>) {
        let unchanged = Preconditions { resource_version, uid: None };
        let params = DeleteParams::default().preconditions(unchanged);
        if let Err(error) = api::call(self.0.delete(machine, &params)).await
            && !error.is_not_found()
            && !error.is_conflict()
        {
            tracing::warn!(machine, %error, "cannot delete a Machine's status");
        }
    }
}
