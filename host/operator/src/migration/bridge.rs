//! Bridges: copies of shared objects that serve an old component for as long as it runs.

use plimsoll_engine::{
    json::{items, label, text},
    site::ObjectKey,
};
use plimsoll_kube::objects::Listing;
use serde_json::{Value, json};

use super::{
    plan::{Component, Kind},
    reconcile::Reconciler,
    report::{Obstacle, Result},
};
use crate::shared::references::{self, ADMISSION, RBAC, WORKLOADS, has_ended, is_descendant};

const LABEL: &str = "plimsoll.dev/legacy-access";
/// The component that a bridge is for, as `NAMESPACE/NAME`.
const OWNER: &str = "plimsoll.dev/legacy-component";

pub(super) const WEBHOOKS: &str = "ValidatingWebhookConfiguration";
pub(super) const POLICY: &str = "ValidatingAdmissionPolicy";
pub(super) const POLICY_BINDING: &str = "ValidatingAdmissionPolicyBinding";

/// In the order of removal: rights go before the guards that limit them.
const KINDS: [(&str, &str); 7] = [
    (RBAC, "ClusterRoleBinding"),
    (RBAC, "RoleBinding"),
    (RBAC, "ClusterRole"),
    (RBAC, "Role"),
    (ADMISSION, WEBHOOKS),
    (ADMISSION, POLICY_BINDING),
    (ADMISSION, POLICY),
];

pub(super) fn is_bridge(object: &Value) -> bool {
    label(object, LABEL).is_some()
}

/// The name of the copy of a role binding, and of the role that goes with that.
pub(super) fn rights_name(namespace: &str, binding: &str) -> String {
    match namespace {
        "" => format!("legacy:{binding}"),
        _ => format!("legacy:{namespace}:{binding}"),
    }
}

impl Component {
    fn id(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    pub(super) fn owns_bridge(&self, object: &Value) -> bool {
        let metadata = &object["metadata"];
        is_bridge(object)
            && match metadata["annotations"][OWNER].as_str() {
                Some(owner) => owner == self.id(),
                // One without the annotation is known by the binding that it copies.
                None => self.shared().any(|(_, namespace, name)| {
                    metadata["name"] == rights_name(namespace, name).as_str()
                }),
            }
    }

    /// Whether one of `running` is its own, or has rights by `binding`.
    pub(super) fn needs(&self, binding: &Value, running: &[Value]) -> bool {
        running.iter().any(|it| self.selects(it)) || is_used(binding, running)
    }
}

/// Whether one of `running` has rights by `binding`.
pub(super) fn is_used(binding: &Value, running: &[Value]) -> bool {
    let subjects = items(&binding["subjects"]).iter();
    let mut accounts = subjects.filter_map(|it| references::accounts(it, binding));
    accounts.any(|accounts| running.iter().any(|it| accounts.run(it)))
}

impl Reconciler<'_> {
    /// The workloads of the legacy namespaces, whoever's they are, without their descendants.
    pub(super) async fn running(&self) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for namespace in self.namespaces() {
            for (version, kind) in WORKLOADS {
                all.extend(self.cluster.list(&Kind::new(version, kind), namespace).await?);
            }
        }
        all.retain(|it| !has_ended(it) && !is_descendant(it));
        Ok(all)
    }

    /// Creates `copy`, which has its kind, name and content, unless an earlier pass has.
    pub(super) async fn add_bridge(
        &mut self,
        component: &Component,
        mut copy: Value,
        effect: &str,
    ) -> Result {
        let key = ObjectKey::of(&copy);
        match self.cluster.get_live(&copy).await? {
            Some(live) if is_bridge(&live) => Ok(()),
            Some(_) => Err(Obstacle::blocked(format!(
                "{key} has the name of a copy that the old `{}` needs; rename it",
                component.name
            ))),
            None => {
                copy["metadata"]["labels"] = json!({LABEL: "true"});
                copy["metadata"]["annotations"] = json!({OWNER: component.id()});
                self.create(&copy, &format!("keeps the old `{}` {effect}", component.name)).await
            }
        }
    }

    /// In the order of removal.
    pub(super) async fn bridges(&self, component: &Component) -> Result<Vec<Value>> {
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
                let is_its = |it: &Value| component.owns_bridge(it);
                all.extend(self.cluster.select(&served, "", listing, &is_its).await?);
            }
        }
        Ok(all)
    }

    /// Before its workloads go, since a webhook without a backend may refuse everything.
    pub(super) async fn remove_webhook_bridges(&mut self, component: &Component) -> Result {
        for bridge in self.bridges(component).await?.iter().filter(|it| it["kind"] == WEBHOOKS) {
            self.delete(bridge, &format!("calls the old `{}`", component.name)).await?;
        }
        Ok(())
    }

    /// Removes those that nothing needs. The workloads in `given_up`, a namespace, need nothing.
    pub(super) async fn remove_bridges(
        &mut self,
        component: &Component,
        given_up: Option<&str>,
    ) -> Result {
        let bridges = self.bridges(component).await?;
        if bridges.is_empty() {
            return Ok(());
        }
        let mut running = self.running().await?;
        running.retain(|it| Some(text(&it["metadata"]["namespace"])) != given_up);
        if running.iter().any(|it| component.selects(it)) {
            return Ok(());
        }
        let used: Vec<_> =
            bridges.iter().filter(|it| is_used(it, &running)).map(ObjectKey::of).collect();
        for bridge in &bridges {
            let key = ObjectKey::of(bridge);
            // A binding and its role have one name.
            let is_pair = |it: &ObjectKey| (&it.namespace, &it.name) == (&key.namespace, &key.name);
            let is_needed = match bridge["apiVersion"] == RBAC {
                true => used.iter().any(is_pair),
                false => !used.is_empty() && key.kind != WEBHOOKS,
            };
            if !is_needed {
                self.delete(bridge, &format!("the old `{}` is gone", component.name)).await?;
            }
        }
        Ok(())
    }
}
