//! The admission policies and webhooks that limit an old component, kept while it runs.

use plimsoll_engine::{
    json::{items, items_mut, text},
    site::{ObjectKey, sha256},
};
use serde_json::{Value, json};

use super::{
    bridge::{POLICY, POLICY_BINDING, WEBHOOKS, is_bridge},
    hand_over::HandedOver,
    plan::{Component, Kind},
    reconcile::Reconciler,
    report::Result,
};
use crate::shared::references::ADMISSION;

/// These kinds take no colon in a name, and at most 253 characters.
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
    /// Mutating webhooks and policies get no copy, which would make each change twice.
    pub(super) async fn bridge_guards(
        &mut self,
        handed: &[HandedOver<'_>],
        running: &[Value],
    ) -> Result {
        let mut guards = Vec::new();
        for (component, live) in handed.iter().filter(|it| it.1["apiVersion"] == ADMISSION) {
            let is_running = running.iter().any(|it| component.selects(it));
            if is_running && live["kind"] == WEBHOOKS {
                let mut copy = copy_of(live, "webhooks");
                items_mut(copy.get_mut("webhooks"))
                    .iter_mut()
                    .for_each(|it| self.exempt_new_accounts(it));
                self.add_bridge(component, copy, "guarded").await?;
            } else if (live["kind"] == POLICY || live["kind"] == POLICY_BINDING)
                && (is_running || !self.bridges(component).await?.is_empty())
            {
                guards.push((*component, ObjectKey::of(live)));
            }
        }
        if guards.is_empty() {
            return Ok(());
        }
        let (policies, bindings) =
            (Kind::new(ADMISSION, POLICY), Kind::new(ADMISSION, POLICY_BINDING));
        for binding in self.cluster.list(&bindings, "").await?.iter().filter(|it| !is_bridge(it)) {
            let name = text(&binding["spec"]["policyName"]);
            let keys = [ObjectKey::of(binding), policies.key("", name)];
            if let Some((component, _)) = guards.iter().find(|it| keys.contains(&it.1))
                && let Some(policy) = self.cluster.get(&policies, "", name).await?
            {
                self.bridge_policy(component, &policy, binding).await?;
            }
        }
        Ok(())
    }

    async fn bridge_policy(
        &mut self,
        component: &Component,
        policy: &Value,
        binding: &Value,
    ) -> Result {
        let mut copy = copy_of(policy, "spec");
        self.exempt_new_accounts(&mut copy["spec"]);
        self.add_bridge(component, copy, "guarded").await?;
        let mut copy = copy_of(binding, "spec");
        copy["spec"]["policyName"] = copy_name(policy).into();
        self.add_bridge(component, copy, "guarded").await
    }

    /// The new accounts have the new guard. The old one could keep them from ever being healthy.
    fn exempt_new_accounts(&self, guard: &mut Value) {
        let prefix = format!("system:serviceaccount:{}:", self.plan.namespace);
        let condition = json!({
            "name": "plimsoll.dev/not-the-new-component",
            "expression": format!("!request.userInfo.username.startsWith('{prefix}')"),
        });
        let others = items(&guard["matchConditions"]).iter().cloned();
        guard["matchConditions"] = others.chain([condition]).collect();
    }
}
