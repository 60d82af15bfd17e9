//! The last stage: deletes the legacy definitions, and then the legacy namespaces.

use plimsoll_engine::{
    json::{is_terminating, items, items_mut, text},
    site::{ObjectKey, sha256},
};
use serde_json::{Value, json};

use super::{
    plan::{Dependents, Kind, field},
    reconcile::Reconciler,
    referrers::require_unreferenced,
    report::{Result, blocked, summarize, waiting},
};
use crate::shared::{
    crd, events,
    references::{RBAC, WORKLOADS, is_descendant},
};

/// The namespaces that Kubernetes itself needs, which are never deleted.
const PERMANENT: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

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
        let names = self.namespaces().filter(|it| !PERMANENT.contains(&it.as_str()));
        for name in names.filter(|it| !operator_namespaces.contains(it)) {
            // A namespace that is kept does not block the others.
            self.is_held = was_held;
            if let Some(namespace) = self.namespace(name).await? {
                self.delete_namespace(&namespace).await?;
            }
        }
        Ok(())
    }

    /// The namespaces in which this process runs or an operator is installed.
    async fn operator_namespaces(&self) -> Result<Vec<String>> {
        let kind = Kind::new(RBAC, "ClusterRoleBinding");
        let binding = self.cluster.get(&kind, "", "plimsoll").await?.unwrap_or_default();
        let installed = items(&binding["subjects"]).iter().map(|it| text(&it["namespace"]).into());
        Ok(installed.chain(self.job.home.clone()).collect())
    }

    /// Deletes a definition if that is safe. Returns whether to continue.
    async fn delete_definition(&mut self, definition: &Value) -> Result<bool> {
        let kind = crd::served(definition).map(|it| it.resource);
        let kind = kind.map(|it| Kind::new(&it.api_version, &it.kind));
        let key = ObjectKey::of(definition);
        let mut objects = Vec::new();
        if !is_terminating(definition) {
            for dependents in &self.plan.clean_up.dependents {
                if !self.check(self.check_owners(dependents).await)? {
                    return Ok(false);
                }
            }
            if !self.check(self.check_unused(definition).await)? {
                return Ok(false);
            }
            let Some(kind) = &kind else {
                return blocked(format!("{key} serves no version, so its objects cannot be read"));
            };
            objects = self.cluster.list(kind, "").await?;
            if !self.check(self.check_translated(&objects).await)? {
                return Ok(false);
            }
        } else if let Some(kind) = &kind
            && self.cluster.find(kind).await?.is_some()
        {
            objects = self.cluster.list(kind, "").await?;
        }
        let (orphaned, mut pending) = (&self.plan.clean_up.finalizers, Vec::new());
        for live in &objects {
            let mut after = live.clone();
            let mut left = items_mut(after["metadata"].get_mut("finalizers")).to_vec();
            if left.extract_if(.., |it| orphaned.iter().any(|name| it == name)).count() > 0 {
                after["metadata"]["finalizers"] = left.as_slice().into();
                self.update(live, &after, "clears its finalizer").await?;
            }
            let holder = ObjectKey::of(live);
            pending.extend(left.first().map(|it| format!("`{}` of {holder}", text(it))));
        }
        self.delete(definition, "with its objects").await?;
        let why = (!pending.is_empty()).then(|| format!(", and awaits {}", summarize(&pending)));
        self.await_deletion(definition, &why.unwrap_or_default())?;
        Ok(true)
    }

    async fn check_unused(&self, definition: &Value) -> Result {
        let (what, referrers) = (ObjectKey::of(definition).to_string(), self.referrers().await?);
        let users = referrers.iter().filter(|it| it.points_at(definition));
        require_unreferenced(&what, "named by", users)?;
        require_unreferenced(&what, "the kind that owns", &self.dependents(definition).await?)
    }

    /// Fails while an object outside `namespace` refers to an object in it.
    async fn check_unreferenced(&self, namespace: &Value) -> Result {
        let (name, mut referrers) = (text(&namespace["metadata"]["name"]), self.referrers().await?);
        referrers.retain(|referrer| {
            let mut components = self.components().filter(|it| it.namespace == name);
            referrer.points_at(namespace) && !components.any(|it| it.owns_copy(&referrer.object))
        });
        require_unreferenced(&format!("the namespace `{name}`"), "pointed at by", &referrers)
    }

    /// Fails unless each of `objects`, in exactly this version, has been translated.
    async fn check_translated(&self, objects: &[Value]) -> Result {
        let verified = self.verified_inputs().await?;
        for object in objects {
            let (key, metadata) = (ObjectKey::of(object), &object["metadata"]);
            let input = verified.iter().find(|it| it["metadata"]["uid"] == metadata["uid"]);
            let Some(input) = input else {
                return blocked(format!(
                    "{key} would be lost, since it is no input of the translation"
                ));
            };
            if input["metadata"]["resourceVersion"] != metadata["resourceVersion"] {
                return waiting(format!("{key} has just changed"));
            }
        }
        Ok(())
    }

    /// Fails until each dependent has its new owner. The garbage collector would delete it.
    async fn check_owners(&self, Dependents { kind, owner, owner_name }: &Dependents) -> Result {
        let (owners, mut invalid) = (self.cluster.list(owner, "").await?, Vec::new());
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
                invalid.push(ObjectKey::of(&object).to_string());
            }
        }
        if invalid.is_empty() {
            return Ok(());
        }
        waiting(format!(
            "{} must have one owner: its new {}, as a controller that does not block deletion",
            summarize(&invalid),
            owner.kind
        ))
    }

    async fn delete_namespace(&mut self, namespace: &Value) -> Result {
        let name = text(&namespace["metadata"]["name"]);
        if !is_terminating(namespace) {
            // A deletion has no precondition on a namespace's contents, so check them again.
            if !self.check(self.check_unreferenced(namespace).await)? {
                return Ok(());
            }
            let contents = self.check_contents(namespace).await;
            if !self.check(contents)? || !self.recheck().await? {
                return Ok(());
            }
        }
        // Revoke access first, since no later pass looks at a namespace that is gone.
        for component in self.components() {
            self.delete_copies(component, Some(name)).await?;
        }
        self.unbind(name).await?;
        self.delete(namespace, "with all that is left in it").await?;
        let conditions = items(&namespace["status"]["conditions"]);
        let stuck = conditions.iter().find(|it| it["status"] == "True");
        let why = stuck.map(|it| format!(": {}", text(&it["message"])));
        self.await_deletion(namespace, &why.unwrap_or_default())
    }

    /// Fails if `namespace` still holds an object that the plan does not allow to be deleted.
    async fn check_contents(&mut self, namespace: &Value) -> Result {
        let (name, options) = (text(&namespace["metadata"]["name"]), &self.plan.clean_up);
        let workloads = WORKLOADS.map(|(version, kind)| Kind::new(version, kind));
        let workloads = workloads.map(|kind| (kind, options.delete_foreign_workloads));
        let claims = (Kind::new("v1", "PersistentVolumeClaim"), options.delete_volume_claims);
        let protected = options.protect.iter().map(|kind| (kind.clone(), false));
        let (mut kept, mut deleted) = (Vec::new(), Vec::new());
        let kinds: Vec<_> = workloads.into_iter().chain([claims]).chain(protected).collect();
        for (index, (kind, may_delete)) in kinds.into_iter().enumerate() {
            for object in self.cluster.list(&kind, name).await? {
                let is_leftover =
                    is_terminating(&object) && self.components().any(|it| it.selects(&object));
                if !(index < WORKLOADS.len() && (is_leftover || is_descendant(&object))) {
                    let found = format!("{} `{}`", kind.kind, ObjectKey::of(&object).name);
                    if may_delete { deleted.push(found) } else { kept.push(found) }
                }
            }
        }
        let subject = format!("the namespace `{name}`");
        if !kept.is_empty() {
            let message = format!("{subject} is kept, since it has {}", summarize(&kept));
            self.warn(namespace, "ForeignWorkloads", &message).await?;
            return blocked(message);
        }
        if !deleted.is_empty() {
            let message = format!("{subject} is deleted with {}", summarize(&deleted));
            self.warn(namespace, "ForeignWorkloadsDeleted", &message).await?;
        }
        Ok(())
    }

    /// Publishes a warning Event. Its name is a hash of the message, so it is created only once.
    async fn warn(&mut self, namespace: &Value, reason: &str, message: &str) -> Result {
        let subject = self.job.regarding.as_ref().unwrap_or(namespace);
        let metadata = &subject["metadata"];
        let hash = sha256(format!("{}{message}", metadata["uid"]));
        let name = format!("{}.{}", text(&namespace["metadata"]["name"]), &hash[..16]);
        let event = json!({
            "apiVersion": "events.k8s.io/v1",
            "kind": "Event",
            // The Events of cluster-scoped objects belong in `default`.
            "metadata": {"namespace": "default", "name": name},
            "regarding": {"apiVersion": subject["apiVersion"], "kind": subject["kind"], "name": metadata["name"], "uid": metadata["uid"]},
            "type": "Warning",
            "reason": reason,
            "action": "CleanUp",
            "note": events::note(message),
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
