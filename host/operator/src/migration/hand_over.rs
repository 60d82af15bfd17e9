//! Objects that the old and the new component share by name.
//!
//! The old Pods still need these roles and admission policies after the new component has adopted
//! them, so they get temporary copies first.

use plimsoll_engine::{
    json::{items, items_mut, label, text},
    site::{COMPONENT_LABEL, ObjectKey, sha256},
};
use serde_json::{Value, json};

use super::{
    plan::{Component, HandOver, Kind},
    reconcile::Reconciler,
    report::Result,
    temp_copy::{POLICY, POLICY_BINDING, WEBHOOKS, is_temp_copy},
};
use crate::shared::references::ADMISSION;

const ADOPT: &str = "plimsoll.dev/adopt";

/// An object that is about to be handed over, with the component that has it now.
pub(super) type Shared<'a> = (&'a Component, Value);

/// Whether `object` is marked for adoption, and no new component has adopted it yet.
pub(super) fn awaits_adoption(object: &Value) -> bool {
    label(object, COMPONENT_LABEL).is_none() && object["metadata"]["annotations"][ADOPT] == "true"
}

impl Component {
    /// Each shared object's kind, namespace and name.
    pub(super) fn shared(&self) -> impl Iterator<Item = (&Kind, &str, &str)> {
        self.hand_over.iter().flat_map(|HandOver { kind, namespace, names }| {
            names.iter().map(move |name| (kind, namespace.as_str(), name.as_str()))
        })
    }
}

/// The name of a policy's or a webhook's copy, which may have no colon and at most 253 characters.
fn copy_name(original: &Value) -> String {
    match text(&original["metadata"]["name"]) {
        name if name.len() > 246 => format!("legacy.{}", sha256(name)),
        name => format!("legacy.{name}"),
    }
}

fn copy_of(original: &Value, part: &str) -> Value {
    let metadata = json!({"name": copy_name(original)});
    json!({"apiVersion": ADMISSION, "kind": original["kind"], "metadata": metadata, part: original[part]})
}

impl Reconciler<'_> {
    pub(super) async fn hand_over(&mut self) -> Result {
        let mut handed = Vec::new();
        for component in self.components() {
            for (kind, namespace, name) in component.shared() {
                let is_legacy =
                    |live: &Value| label(live, COMPONENT_LABEL).is_none() && !awaits_adoption(live);
                let live = self.cluster.get(kind, namespace, name).await?.filter(is_legacy);
                handed.extend(live.map(|live| (component, live)));
            }
        }
        if handed.is_empty() {
            return Ok(());
        }
        let running = self.running().await?;
        self.copy_rbac(&handed, &running).await?;
        self.copy_validators(&handed, &running).await?;
        // Mark them last, since an adoption could change an object that has yet to be copied.
        for (component, live) in handed {
            let mut after = live.clone();
            after["metadata"]["annotations"][ADOPT] = "true".into();
            self.update(&live, &after, &format!("for the new `{}` to adopt", component.name))
                .await?;
        }
        Ok(())
    }

    /// Copies validating webhooks and policies. A copy of a mutating one would apply changes twice.
    async fn copy_validators(&mut self, shared: &[Shared<'_>], running: &[Value]) -> Result {
        let mut to_copy = Vec::new();
        for (component, live) in shared.iter().filter(|it| it.1["apiVersion"] == ADMISSION) {
            let is_running = running.iter().any(|it| component.selects(it));
            if is_running && live["kind"] == WEBHOOKS {
                let mut copy = copy_of(live, "webhooks");
                let webhooks = items_mut(copy.get_mut("webhooks"));
                webhooks.iter_mut().for_each(|it| self.exempt_new_accounts(it));
                self.add_copy(component, copy, "guarded").await?;
            } else if (live["kind"] == POLICY || live["kind"] == POLICY_BINDING)
                && (is_running || !self.temp_copies(component).await?.is_empty())
            {
                to_copy.push((*component, ObjectKey::of(live)));
            }
        }
        if to_copy.is_empty() {
            return Ok(());
        }
        let policies = Kind::new(ADMISSION, POLICY);
        let bindings = self.cluster.list(&Kind::new(ADMISSION, POLICY_BINDING), "").await?;
        for binding in bindings.iter().filter(|it| !is_temp_copy(it)) {
            let name = text(&binding["spec"]["policyName"]);
            let keys = [ObjectKey::of(binding), policies.key("", name)];
            if let Some((component, _)) = to_copy.iter().find(|it| keys.contains(&it.1))
                && let Some(policy) = self.cluster.get(&policies, "", name).await?
            {
                let mut copies = [copy_of(&policy, "spec"), copy_of(binding, "spec")];
                self.exempt_new_accounts(&mut copies[0]["spec"]);
                copies[1]["spec"]["policyName"] = copy_name(&policy).into();
                for copy in copies {
                    self.add_copy(component, copy, "guarded").await?;
                }
            }
        }
        Ok(())
    }

    /// Exempts the new accounts, which the old rules could keep from ever becoming healthy.
    fn exempt_new_accounts(&self, validator: &mut Value) {
        let prefix = format!("system:serviceaccount:{}:", self.plan.namespace);
        let condition = json!({
            "name": "plimsoll.dev/not-the-new-component",
            "expression": format!("!request.userInfo.username.startsWith('{prefix}')"),
        });
        let others = items(&validator["matchConditions"]).iter().cloned();
        validator["matchConditions"] = others.chain([condition]).collect();
    }
}
