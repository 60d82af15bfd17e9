//! The last stage: the legacy definitions, and then the namespaces.

use plimsoll_engine::{
    json::{is_terminating, items, items_mut, text},
    site::ObjectKey,
};
use serde_json::Value;

use super::{
    plan::{Dependents, Kind, field},
    reconcile::Reconciler,
    referrers::require_unreferenced,
    report::{Obstacle, Result, summarize},
};
use crate::shared::{crd, references::RBAC};

/// Kubernetes' own.
const PERMANENT: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

fn kind_of(definition: &Value) -> Option<Kind> {
    crd::served(definition).map(|it| Kind::new(&it.resource.api_version, &it.resource.kind))
}

impl Reconciler<'_> {
    pub(super) async fn clean_up(&mut self) -> Result {
        for workload in &self.plan.clean_up.gate {
            let gate = self.check_workload(workload, &Value::Null, None).await;
            if !self.check(gate.map_err(|it| it.about("the gate")))? {
                return Ok(());
            }
        }
        for definition in self.definitions().await? {
            if !self.delete_definition(&definition).await? {
                return Ok(());
            }
        }
        let (operator_namespaces, was_held) = (self.operator_namespaces().await?, self.is_held);
        for name in self
            .namespaces()
            .filter(|it| !operator_namespaces.contains(it) && !PERMANENT.contains(&it.as_str()))
        {
            // One that is kept holds up no other.
            self.is_held = was_held;
            if let Some(namespace) = self.namespace(name).await? {
                self.delete_namespace(&namespace).await?;
            }
        }
        Ok(())
    }

    /// Where this process runs, and where an operator is installed.
    async fn operator_namespaces(&self) -> Result<Vec<String>> {
        let kind = Kind::new(RBAC, "ClusterRoleBinding");
        let binding = self.cluster.get(&kind, "", "plimsoll").await?.unwrap_or_default();
        let installed = items(&binding["subjects"]).iter().map(|it| text(&it["namespace"]).into());
        Ok(installed.chain(self.job.home.clone()).collect())
    }

    /// Deletes a definition, and says whether to go on.
    async fn delete_definition(&mut self, definition: &Value) -> Result<bool> {
        let (key, kind) = (ObjectKey::of(definition), kind_of(definition));
        let mut objects = Vec::new();
        if !is_terminating(definition) {
            for dependents in &self.plan.clean_up.dependents {
                let owned = self.check_owners(dependents).await;
                if !self.check(owned)? {
                    return Ok(false);
                }
            }
            let unused = self.check_unused(definition).await;
            if !self.check(unused)? {
                return Ok(false);
            }
            let unserved = || {
                Obstacle::blocked(format!("{key} serves no version, so its objects cannot be read"))
            };
            objects = self.cluster.list(kind.as_ref().ok_or_else(unserved)?, "").await?;
            let translated = self.check_translated(&objects).await;
            if !self.check(translated)? {
                return Ok(false);
            }
        } else if let Some(kind) = &kind
            && self.cluster.find(kind).await?.is_some()
        {
            objects = self.cluster.list(kind, "").await?;
        }
        let (orphaned, mut held) = (&self.plan.clean_up.finalizers, Vec::new());
        for live in &objects {
            let mut after = live.clone();
            let mut left = items_mut(after["metadata"].get_mut("finalizers")).to_vec();
            if left.extract_if(.., |it| orphaned.iter().any(|name| it == name)).count() > 0 {
                after["metadata"]["finalizers"] = left.as_slice().into();
                self.update(live, &after, "clears its finalizer").await?;
            }
            held.extend(
                left.first().map(|it| format!("`{}` of {}", text(it), ObjectKey::of(live))),
            );
        }
        self.delete(definition, "with its objects").await?;
        let why = if held.is_empty() {
            String::new()
        } else {
            format!(", and awaits {}", summarize(&held))
        };
        self.await_deletion(definition, &why)?;
        Ok(true)
    }

    async fn check_unused(&self, definition: &Value) -> Result {
        let (what, referrers) = (ObjectKey::of(definition).to_string(), self.referrers().await?);
        require_unreferenced(
            &what,
            "named by",
            referrers.iter().filter(|it| it.points_at(definition)),
        )?;
        require_unreferenced(&what, "the kind that owns", &self.dependents(definition).await?)
    }

    /// An obstacle while something outside `namespace` points into it.
    async fn check_unreferenced(&self, namespace: &Value) -> Result {
        let (name, mut referrers) = (text(&namespace["metadata"]["name"]), self.referrers().await?);
        referrers.retain(|referrer| {
            let mut residents = self.components().filter(|it| it.namespace == name);
            referrer.points_at(namespace) && !residents.any(|it| it.owns_bridge(&referrer.object))
        });
        require_unreferenced(&format!("the namespace `{name}`"), "pointed at by", &referrers)
    }

    /// These very versions are what the translation was just verified for.
    async fn check_translated(&self, objects: &[Value]) -> Result {
        let verified = self.verified_inputs().await?;
        for object in objects {
            let (key, metadata) = (ObjectKey::of(object), &object["metadata"]);
            let Some(input) = verified.iter().find(|it| it["metadata"]["uid"] == metadata["uid"])
            else {
                return Err(Obstacle::blocked(format!(
                    "{key} would be lost, since it is no input of the translation"
                )));
            };
            if input["metadata"]["resourceVersion"] != metadata["resourceVersion"] {
                return Err(Obstacle::waiting(format!("{key} has just changed")));
            }
        }
        Ok(())
    }

    /// The garbage collector would take a dependent that only a legacy object owns.
    async fn check_owners(&self, Dependents { kind, owner, owner_name }: &Dependents) -> Result {
        let (owners, mut odd) = (self.cluster.list(owner, "").await?, Vec::new());
        for object in self.cluster.list(kind, "").await? {
            let name = owner_name.as_ref().and_then(|path| field(&object, path).as_str());
            let is_new = |reference: &Value| {
                let found = owners.iter().find(|it| it["metadata"]["uid"] == reference["uid"]);
                found.is_some_and(|it| {
                    !is_terminating(it) && name.is_none_or(|name| it["metadata"]["name"] == name)
                }) && reference["controller"] == true
                    && reference["blockOwnerDeletion"] != true
            };
            if !matches!(items(&object["metadata"]["ownerReferences"]), [only] if is_new(only)) {
                odd.push(ObjectKey::of(&object).to_string());
            }
        }
        if odd.is_empty() {
            return Ok(());
        }
        Err(Obstacle::waiting(format!(
            "{} must have one owner: its new {}, as a controller that does not block deletion",
            summarize(&odd),
            owner.kind
        )))
    }

    async fn delete_namespace(&mut self, namespace: &Value) -> Result {
        let name = text(&namespace["metadata"]["name"]);
        if !is_terminating(namespace) {
            // A deletion has no precondition on what is inside, so look once more at the last.
            let unreferenced = self.check_unreferenced(namespace).await;
            if !self.check(unreferenced)? {
                return Ok(());
            }
            let audited = self.audit(namespace).await;
            if !self.check(audited)? || !self.recheck().await? {
                return Ok(());
            }
        }
        // First, since no later pass looks for the accounts of a namespace that is gone.
        for component in self.components() {
            self.remove_bridges(component, Some(name)).await?;
        }
        self.unbind(name).await?;
        self.delete(namespace, "with all that is left in it").await?;
        let stuck =
            items(&namespace["status"]["conditions"]).iter().find(|it| it["status"] == "True");
        self.await_deletion(
            namespace,
            &stuck.map(|it| format!(": {}", text(&it["message"]))).unwrap_or_default(),
        )
    }
}
