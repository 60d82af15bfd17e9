//! The `MachineStatus` resource: what each Machine's agent last reported.
//!
//! It is a separate resource so that the operator never has to write the ConfigMaps.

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
/// The shortest interval between two searches for the statuses of deleted Machines.
const PRUNE_INTERVAL: Duration = Duration::from_secs(1);
const PRUNE_RETRY: Duration = Duration::from_secs(60);

/// The status that an agent reports.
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
        let mut report = Self::deserialize(status).ok()?;
        sanitize(&mut report.provisioning_state, MAX_STATE_CHARS);
        sanitize(&mut report.observed_settings_version, MAX_VERSION_CHARS);
        sanitize(&mut report.message, MAX_MESSAGE_CHARS);
        Some(report)
    }

    /// Fills missing fields from `older`, except for the message of an earlier state.
    pub(super) fn merged_over(self, older: Self) -> Self {
        let message = self.message.or(older.message.filter(|_| self.provisioning_state.is_none()));
        let provisioning_state = self.provisioning_state.or(older.provisioning_state);
        let version = self.observed_settings_version.or(older.observed_settings_version);
        Self { provisioning_state, observed_settings_version: version, message }
    }
}

/// Makes `field` one short line, without characters that could control a terminal.
fn sanitize(field: &mut Option<String>, limit: usize) {
    let is_unsafe =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let Some(text) = field.take().filter(|text| !text.is_empty()) else { return };
    let mut chars = text.chars().map(|c| if is_unsafe(c) { ' ' } else { c });
    let mut kept: String = chars.by_ref().take(limit).collect();
    if chars.next().is_some() {
        kept.pop();
        kept.push('…');
    }
    *field = Some(kept);
}

fn resource() -> ApiResource {
    let kind = GroupVersionKind::gvk("plimsoll.dev", "v1alpha1", "MachineStatus");
    ApiResource::from_gvk_with_plural(&kind, "machinestatuses")
}

pub(crate) fn definitions() -> Vec<Value> {
    let ApiResource { group, version, kind, plural, .. } = resource();
    let text = |limit: usize, about: &str| json!({"type": "string", "maxLength": limit, "description": about});
    let column = |name: &str, kind: &str, field: &str| json!({"name": name, "type": kind, "jsonPath": format!(".status.{field}")});
    let status = json!({
        "type": "object",
        "description": "The status as the agent reported it. The endpoint cannot verify who sent it.",
        "properties": {
            "provisioningState": text(MAX_STATE_CHARS, "`Pending`, `Reconciling`, `Succeeded`, `Failed` or `Deleting`."),
            "observedSettingsVersion": text(MAX_VERSION_CHARS, "The eTag that the agent has acted on."),
            "message": text(MAX_MESSAGE_CHARS, "Details of the state."),
            "reportTime": {"type": "string", "format": "date-time", "description": "When the latest report arrived."},
        },
    });
    vec![json!({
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
                    "description": "The latest status report from the agent of the Machine that has the same name.",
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
    })]
}

/// The MachineStatuses in the namespace of the ConfigMaps.
#[derive(Clone)]
pub(super) struct Statuses(Api<DynamicObject>);

impl Statuses {
    pub(super) fn new(client: Client, namespace: &str) -> Self {
        Self(Api::namespaced_with(client, namespace, &resource()))
    }

    /// Stores `report`. Every replica writes, so the latest report wins, not the latest write.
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
