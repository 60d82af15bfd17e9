//! What a legacy namespace holds that no stage has moved, and that would go with it.

use plimsoll_engine::{
    json::{is_terminating, text},
    site::{ObjectKey, sha256},
};
use serde_json::{Value, json};

use super::{
    plan::Kind,
    reconcile::Reconciler,
    report::{Obstacle, Result, summarize},
};
use crate::shared::references::{WORKLOADS, is_descendant};

impl Reconciler<'_> {
    /// An obstacle unless the plan gives up all that is left in `namespace`.
    pub(super) async fn audit(&mut self, namespace: &Value) -> Result {
        let (name, terms) = (text(&namespace["metadata"]["name"]), &self.plan.clean_up);
        let workloads = WORKLOADS
            .map(|(version, kind)| (Kind::new(version, kind), terms.delete_foreign_workloads));
        let claims = (Kind::new("v1", "PersistentVolumeClaim"), terms.delete_volume_claims);
        let protected = terms.protect.iter().map(|kind| (kind.clone(), false));
        let (mut kept, mut given_up) = (Vec::new(), Vec::new());
        let kinds: Vec<_> = workloads.into_iter().chain([claims]).chain(protected).collect();
        for (index, (kind, may_go)) in kinds.into_iter().enumerate() {
            for object in self.cluster.list(&kind, name).await? {
                let is_leftover =
                    is_terminating(&object) && self.components().any(|it| it.selects(&object));
                if !(index < WORKLOADS.len() && (is_leftover || is_descendant(&object))) {
                    let found = format!("{} `{}`", kind.kind, ObjectKey::of(&object).name);
                    if may_go { given_up.push(found) } else { kept.push(found) }
                }
            }
        }
        if !kept.is_empty() {
            let message =
                format!("the namespace `{name}` is kept, since it has {}", summarize(&kept));
            self.warn(namespace, "ForeignWorkloads", &message).await?;
            return Err(Obstacle::blocked(message));
        }
        if !given_up.is_empty() {
            let message =
                format!("the namespace `{name}` is deleted with {}", summarize(&given_up));
            self.warn(namespace, "ForeignWorkloadsDeleted", &message).await?;
        }
        Ok(())
    }

    /// The Event's name follows from what it says, so that it is recorded once.
    async fn warn(&mut self, namespace: &Value, reason: &str, message: &str) -> Result {
        let subject = self.job.regarding.as_ref().unwrap_or(namespace);
        let metadata = &subject["metadata"];
        let hash = sha256(format!("{}{message}", metadata["uid"]));
        let name = format!("{}.{}", text(&namespace["metadata"]["name"]), &hash[..16]);
        let event = json!({
            "apiVersion": "events.k8s.io/v1",
            "kind": "Event",
            // Where those of cluster-scoped objects belong.
            "metadata": {"namespace": "default", "name": name},
            "regarding": {"apiVersion": subject["apiVersion"], "kind": subject["kind"], "name": metadata["name"], "uid": metadata["uid"]},
            "type": "Warning",
            "reason": reason,
            "action": "CleanUp",
            "note": crate::shared::events::note(message),
            "eventTime": format!("{:.6}", jiff::Timestamp::now()),
            "reportingController": "plimsoll.dev/migration",
            "reportingInstance": "plimsoll",
        });
        if self.cluster.get_live(&event).await?.is_none() {
            self.create(&event, message).await?;
        }
        Ok(())
    }
}
