//! Uninstalling.

use std::time::Duration;

use anyhow::Result;
use kube::api::{DeleteParams, Preconditions};
use plimsoll_engine::{
    json::{items, label, text},
    site::{ID_LABEL, PART_OF_LABEL},
};
use plimsoll_kube::apply::Reference;
use serde_json::Value;

use super::{
    Installation, MOUNT_LABEL, OWN_WEBHOOKS, Progress, TLS_SECRET, WEBHOOK_KINDS, record::Record,
    rollout,
};
use crate::shared::references::ADMISSION;

impl Installation {
    /// Removes the operator. `manifests` are all that this version could have installed.
    pub async fn remove(
        &self,
        manifests: &[Value],
        timeout: Duration,
        progress: Progress<'_>,
    ) -> Result<()> {
        let Self { cluster, namespace, .. } = self;
        let mut objects = self.record.clone().unwrap_or_default().objects;
        for target in manifests.iter().map(Reference::to) {
            if !objects.contains(&target) {
                objects.push(target);
            }
        }
        let (bindings, mut rest): (Vec<_>, Vec<_>) =
            objects.into_iter().rev().partition(|target| target.kind == "ClusterRoleBinding");

        // A webhook without a backend could refuse the later deletions. The operator recreates its
        // webhooks, so remove its rights first, while it still serves them.
        self.delete_webhooks(progress).await?;
        self.delete_all(&bindings, progress).await?;
        self.delete_webhooks(&|_| {}).await?;
        let deployment = rollout::deployment(namespace);
        cluster.delete(&deployment, &DeleteParams::foreground(), progress).await?;
        let blocker = async || {
            let is_running = cluster.get(&deployment).await?.is_some();
            self.delete_webhooks(&|_| {}).await?;
            Ok(is_running.then(|| "the operator's Pods are stopping".to_owned()))
        };
        rollout::wait(timeout, progress, blocker).await?;

        rest.extend([
            Reference::new("v1", "Secret", namespace, TLS_SECRET),
            Reference::new("coordination.k8s.io/v1", "Lease", namespace, "plimsoll-operator"),
            Record::reference(namespace),
        ]);
        self.delete_all(&rest, progress).await
    }

    async fn delete_webhooks(&self, progress: Progress<'_>) -> Result<()> {
        for kind in WEBHOOK_KINDS {
            let found = self.cluster.list(ADMISSION, kind, "", OWN_WEBHOOKS).await?;
            self.delete_all(&Vec::from_iter(found.iter().map(Reference::to)), progress).await?;
        }
        Ok(())
    }

    /// Deletes what [`Self::remove`] leaves: the components, the mounts and Plimsoll's own kinds.
    pub async fn purge(&self, timeout: Duration, progress: Progress<'_>) -> Result<()> {
        let cluster = &self.cluster;
        let mut to_delete = Vec::new();
        for inventory in cluster.list("plimsoll.dev/v1alpha1", "Inventory", "", "").await? {
            let set = label(&inventory, ID_LABEL);
            for member in items(&inventory["spec"]["objects"]) {
                let live = cluster.get(&serde_json::from_value(member.clone())?).await?;
                to_delete.extend(live.filter(|live| may_delete(live, set)));
            }
        }
        to_delete.sort_by_key(|it| it["apiVersion"] != ADMISSION && it["kind"] != "APIService");
        to_delete.extend(cluster.list("v1", "ConfigMap", &self.namespace, MOUNT_LABEL).await?);
        for object in &to_delete {
            let uid = Some(text(&object["metadata"]["uid"]).to_owned());
            let params = DeleteParams::background()
                .preconditions(Preconditions { uid, resource_version: None });
            cluster.delete(&Reference::to(object), &params, progress).await?;
        }

        let definitions: Vec<_> = crate::definitions().iter().map(Reference::to).collect();
        self.delete_all(&definitions, progress).await?;
        let blocker = async || {
            for crd in &definitions {
                if cluster.get(crd).await?.is_some() {
                    return Ok(Some(format!(
                        "{crd} still has objects, which a finalizer may hold"
                    )));
                }
            }
            Ok(None)
        };
        rollout::wait(timeout, progress, blocker).await
    }
}

/// Keeps objects that the operator would never prune, and those that now belong to another set.
fn may_delete(live: &Value, set: Option<&str>) -> bool {
    // Unlike pruning this ignores the group, since a cloud's own `Namespace` kind holds data too.
    let kinds =
        ["CustomResourceDefinition", "Namespace", "PersistentVolume", "PersistentVolumeClaim"];
    let prune = live["metadata"]["annotations"]["plimsoll.dev/prune"].as_str();
    let is_prunable = prune.map_or(!kinds.contains(&text(&live["kind"])), |it| it == "true");
    set.is_some() && label(live, PART_OF_LABEL) == set && is_prunable
}
