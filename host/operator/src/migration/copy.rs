//! The second stage: Secrets and ConfigMaps, into the target namespace.

use std::collections::BTreeSet;

use plimsoll_engine::{
    json::{is_terminating, label, remove, text},
    site::ObjectKey,
};
use serde_json::{Value, json};

use super::{
    plan::{CopiedKind, Kind},
    reconcile::Reconciler,
    report::{Obstacle, Result, summarize},
};

/// What Kubernetes or the operator makes for one namespace, and would not keep in another.
fn is_local(object: &Value) -> bool {
    object["type"] == "kubernetes.io/service-account-token"
        || (object["kind"] == "ConfigMap" && object["metadata"]["name"] == "kube-root-ca.crt")
        || label(object, "app.kubernetes.io/managed-by") == Some("plimsoll")
}

/// The names of the keys and fields in which two Secrets or ConfigMaps differ.
pub(super) fn differences(one: &Value, other: &Value) -> Vec<String> {
    let mut found = Vec::new();
    for part in ["data", "binaryData"] {
        let keys = [one, other].into_iter().filter_map(|it| it[part].as_object());
        let keys: BTreeSet<_> = keys.flat_map(|it| it.keys()).collect();
        let odd = keys.into_iter().filter(|key| one[part].get(key) != other[part].get(key));
        found.extend(odd.map(|key| format!("the key `{key}`")));
    }
    found.extend((one["type"] != other["type"]).then(|| "`type`".into()));
    let [one, other] = [one, other].map(|it| it["immutable"] == true);
    found.extend((one != other).then(|| "`immutable`".into()));
    found
}

impl Reconciler<'_> {
    pub(super) async fn copy_all(&mut self) -> Result {
        for namespace in self.namespaces() {
            for kind in [CopiedKind::Secret, CopiedKind::ConfigMap] {
                for source in self.cluster.list(&Kind::new("v1", kind.as_str()), namespace).await? {
                    let carried = self.carry(&source).await;
                    self.note(carried)?;
                }
            }
        }
        Ok(())
    }

    /// Sees to it that deleting this version of a Secret or a ConfigMap loses nothing.
    pub(super) async fn carry(&mut self, source: &Value) -> Result {
        let is_skipped =
            is_local(source) || self.plan.copy.skip.iter().any(|it| it.matches(source));
        if self.carry_config(source).await? || is_skipped {
            return Ok(());
        }
        self.copy(source).await
    }

    pub(super) async fn copy(&mut self, source: &Value) -> Result {
        let (from, kind, name) =
            (ObjectKey::of(source), Kind::of(source), &source["metadata"]["name"]);
        let to = kind.key(&self.plan.namespace, text(name));
        match self.cluster.get(&kind, &to.namespace, &to.name).await? {
            Some(target) if is_terminating(&target) => {
                Err(Obstacle::waiting(format!("{to} is being deleted")))
            }
            Some(target) => match differences(source, &target).as_slice() {
                [] => Ok(()),
                odd => Err(Obstacle::blocked(format!(
                    "{to} differs from {from} in {}; delete the one that is wrong, or skip it",
                    summarize(odd)
                ))),
            },
            None => {
                let mut metadata = json!({"namespace": to.namespace, "name": name});
                for part in ["labels", "annotations"] {
                    metadata[part] = source["metadata"][part].clone();
                }
                remove(
                    &mut metadata["annotations"],
                    "kubectl.kubernetes.io/last-applied-configuration",
                );
                let mut copy = source.clone();
                copy["metadata"] = metadata;
                self.create(&copy, &format!("copied from `{}`", from.namespace)).await
            }
        }
    }
}
