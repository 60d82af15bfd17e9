//! Uninstalling.

use std::time::Duration;

use kube::api::{DeleteParams, Preconditions};
use plimsoll_engine::{
    json::{items, label, text},
    site::{ID_LABEL, PART_OF_LABEL, is_prunable},
};
use plimsoll_kube::apply::Reference;
use serde_json::Value;

use super::{
    CERTIFICATE, Installation, MOUNT_LABEL, OWN_WEBHOOKS, Progress, REGISTRATION, WEBHOOK_KINDS,
    record::Record, rollout,
};

impl Installation {
    /// Removes the operator. `manifests` are all that this version could have installed.
    pub async fn remove(
        &self,
        manifests: &[Value],
        timeout: Duration,
        progress: Progress<'_>,
    ) -> anyhow::Result<()> {
        let Self { cluster, namespace, .. } = self;
        let mut objects = self.record.clone().unwrap_or_default().objects;
        for at in manifests.iter().map(Reference::to) {
            if !objects.contains(&at) {
                objects.push(at);
            }
        }
        let (bindings, mut rest): (Vec<_>, Vec<_>) =
            objects.into_iter().rev().partition(|at| at.kind == "ClusterRoleBinding");

        // A webhook with nobody behind it could refuse the deletions that follow. The operator
        // restores its webhooks, so it loses that right while it still answers them.
        self.unregister(progress).await?;
        for binding in &bindings {
            cluster.delete(binding, &DeleteParams::background(), progress).await?;
        }
        self.unregister(&|_| {}).await?;
        let deployment = rollout::deployment(namespace);
        cluster.delete(&deployment, &DeleteParams::foreground(), progress).await?;
        let obstacle = async || {
            let is_running = cluster.get(&deployment).await?.is_some();
            self.unregister(&|_| {}).await?;
            Ok(is_running.then(|| "the operator's Pods are stopping".to_owned()))
        };
        rollout::wait(timeout, progress, obstacle).await?;

        rest.extend([
            Reference::new("v1", "Secret", namespace, CERTIFICATE),
            Reference::new("coordination.k8s.io/v1", "Lease", namespace, "plimsoll-operator"),
            Record::reference(namespace),
        ]);
        for at in &rest {
            cluster.delete(at, &DeleteParams::background(), progress).await?;
        }
        Ok(())
    }

    async fn unregister(&self, progress: Progress<'_>) -> anyhow::Result<()> {
        for kind in WEBHOOK_KINDS {
            for found in self.cluster.list(REGISTRATION, kind, "", OWN_WEBHOOKS).await? {
                let at = Reference::to(&found);
                self.cluster.delete(&at, &DeleteParams::background(), progress).await?;
            }
        }
        Ok(())
    }

    /// Deletes what [`Self::remove`] leaves: the components, the mounts and Plimsoll's own kinds.
    pub async fn purge(&self, timeout: Duration, progress: Progress<'_>) -> anyhow::Result<()> {
        let cluster = &self.cluster;
        let mut to_delete = Vec::new();
        for inventory in cluster.list("plimsoll.dev/v1alpha1", "Inventory", "", "").await? {
            let set = label(&inventory, ID_LABEL);
            for member in items(&inventory["spec"]["objects"]) {
                let live = cluster.get(&serde_json::from_value(member.clone())?).await?;
                to_delete.extend(live.filter(|live| may_delete(live, set)));
            }
        }
        to_delete.sort_by_key(|it| it["apiVersion"] != REGISTRATION && it["kind"] != "APIService");
        to_delete.extend(cluster.list("v1", "ConfigMap", &self.namespace, MOUNT_LABEL).await?);
        for object in &to_delete {
            let uid = Some(text(&object["metadata"]["uid"]).to_owned());
            let params = DeleteParams::background()
                .preconditions(Preconditions { uid, resource_version: None });
            cluster.delete(&Reference::to(object), &params, progress).await?;
        }

        let definitions: Vec<_> = crate::definitions().iter().map(Reference::to).collect();
        for at in &definitions {
            cluster.delete(at, &DeleteParams::background(), progress).await?;
        }
        let obstacle = async || {
            for at in &definitions {
                if cluster.get(at).await?.is_some() {
                    return Ok(Some(format!("{at} still has objects, which a finalizer may hold")));
                }
            }
            Ok(None)
        };
        rollout::wait(timeout, progress, obstacle).await
    }
}

/// What the operator would never prune stays, and so does what has passed to another owner.
fn may_delete(live: &Value, set: Option<&str>) -> bool {
    set.is_some() && label(live, PART_OF_LABEL) == set && is_prunable(live)
}
