//! Temporary copies of shared objects, which keep an old component working while it runs.

use plimsoll_engine::{
    json::{items, label, text},
    site::ObjectKey,
};
use plimsoll_kube::objects::Listing;
use serde_json::{Value, json};

use super::{
    plan::{Component, Kind},
    reconcile::Reconciler,
    report::{Result, blocked},
};
use crate::shared::references::{self, ADMISSION, RBAC, WORKLOADS, has_ended, is_descendant};

const LABEL: &str = "plimsoll.dev/legacy-access";
/// An annotation that names a copy's component, as `NAMESPACE/NAME`.
const OWNER: &str = "plimsoll.dev/legacy-component";

pub(super) const WEBHOOKS: &str = "ValidatingWebhookConfiguration";
pub(super) const POLICY: &str = "ValidatingAdmissionPolicy";
pub(super) const POLICY_BINDING: &str = "ValidatingAdmissionPolicyBinding";

/// The kinds of the copies, in deletion order: permissions go before the policies that limit them.
const KINDS: [(&str, &str); 7] = [
    (RBAC, "ClusterRoleBinding"),
    (RBAC, "RoleBinding"),
    (RBAC, "ClusterRole"),
    (RBAC, "Role"),
    (ADMISSION, WEBHOOKS),
    (ADMISSION, POLICY_BINDING),
    (ADMISSION, POLICY),
];

pub(super) fn is_temp_copy(object: &Value) -> bool {
    label(object, LABEL).is_some()
}

/// The name of the copy of a role binding, and of the role that goes with that.
pub(super) fn rbac_copy_name(namespace: &str, binding: &str) -> String {
    match namespace {
        "" => format!("legacy:{binding}"),
        _ => format!("legacy:{namespace}:{binding}"),
    }
}

impl Component {
    fn id(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    pub(super) fn owns_copy(&self, object: &Value) -> bool {
        let metadata = &object["metadata"];
        is_temp_copy(object)
            && match metadata["annotations"][OWNER].as_str() {
                Some(owner) => owner == self.id(),
                // A copy without the annotation is identified by its name.
                None => self.shared().any(|(_, namespace, name)| {
                    metadata["name"] == rbac_copy_name(namespace, name).as_str()
                }),
            }
    }
}

/// Whether `binding` grants permissions to one of the `running` workloads.
pub(super) fn is_used(binding: &Value, running: &[Value]) -> bool {
    let subjects = items(&binding["subjects"]).iter();
    let mut accounts = subjects.filter_map(|it| references::accounts(it, binding));
    accounts.any(|accounts| running.iter().any(|it| accounts.run(it)))
}

impl Reconciler<'_> {
    /// All running workloads in the legacy namespaces, except those that another workload owns.
    pub(super) async fn running(&self) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for namespace in self.namespaces() {
            all.extend(self.cluster.list_all(&WORKLOADS, namespace).await?);
        }
        all.retain(|it| !has_ended(it) && !is_descendant(it));
        Ok(all)
    }

    /// Labels and creates `copy` for the component `old`, unless an earlier pass has done so.
    pub(super) async fn add_copy(&mut self, old: &Component, mut copy: Value, why: &str) -> Result {
        let (key, name) = (ObjectKey::of(&copy), &old.name);
        copy["metadata"]["labels"] = json!({LABEL: "true"});
        copy["metadata"]["annotations"] = json!({OWNER: old.id()});
        match self.cluster.get_live(&copy).await? {
            Some(live) if is_temp_copy(&live) => Ok(()),
            Some(_) => blocked(format!(
                "{key} has the name of a copy that the old `{name}` needs; rename it"
            )),
            None => self.create(&copy, &format!("keeps the old `{name}` {why}")).await,
        }
    }

    /// The temporary copies of `component`, in deletion order.
    pub(super) async fn temp_copies(&self, component: &Component) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for (version, kind) in KINDS {
            let kind = Kind::new(version, kind);
            let is_related = |other: &Kind| {
                other.group() == kind.group()
                    && (other.kind == WEBHOOKS) == (kind.kind == WEBHOOKS)
                    && KINDS.iter().any(|it| it.1 == other.kind)
            };
            let is_for_reads = ["Role", "RoleBinding"].contains(&kind.kind.as_str())
                && !self.plan.repoint.is_empty();
            if is_for_reads || component.hand_over.iter().any(|it| is_related(&it.kind)) {
                let (served, listing) = (self.cluster.served(&kind).await?, Listing::With(LABEL));
                let is_owned = |it: &Value| component.owns_copy(it);
                all.extend(self.cluster.select(&served, "", listing, &is_owned).await?);
            }
        }
        Ok(all)
    }

    /// Deletes the copies that no workload outside the namespace `ignored` needs.
    pub(super) async fn delete_copies(&mut self, old: &Component, ignored: Option<&str>) -> Result {
        let copies = self.temp_copies(old).await?;
        if copies.is_empty() {
            return Ok(());
        }
        let mut running = self.running().await?;
        running.retain(|it| Some(text(&it["metadata"]["namespace"])) != ignored);
        if running.iter().any(|it| old.selects(it)) {
            return Ok(());
        }
        let used: Vec<_> =
            copies.iter().filter(|it| is_used(it, &running)).map(ObjectKey::of).collect();
        for copy in &copies {
            let key = ObjectKey::of(copy);
            // A copied binding and its role have the same name.
            let is_pair = |it: &ObjectKey| (&it.namespace, &it.name) == (&key.namespace, &key.name);
            let is_needed = match copy["apiVersion"] == RBAC {
                true => used.iter().any(is_pair),
                false => !used.is_empty() && key.kind != WEBHOOKS,
            };
            if !is_needed {
                self.delete(copy, &format!("the old `{}` is gone", old.name)).await?;
            }
        }
        Ok(())
    }
}
