//! The fourth stage: deletes each legacy component whose successor passes its gate.

use plimsoll_engine::{json::is_terminating, site::ObjectKey};
use serde_json::Value;

use super::{
    hand_over::awaits_adoption,
    plan::{Component, Kind, RequiredState},
    reconcile::Reconciler,
    referrers::{Referrer, require_unreferenced},
    report::Result,
    temp_copy::{WEBHOOKS, is_used},
};
use crate::shared::references::{self, RBAC, is_selected_by};

const WORKLOADS: [(&str, &str); 2] = [("apps/v1", "Deployment"), ("apps/v1", "DaemonSet")];
const SUPPORTING_KINDS: [(&str, &str); 6] = [
    ("v1", "Service"),
    ("v1", "ConfigMap"),
    ("v1", "Secret"),
    ("v1", "ServiceAccount"),
    (RBAC, "RoleBinding"),
    (RBAC, "Role"),
];

impl Reconciler<'_> {
    pub(super) async fn reap_all(&mut self) -> Result {
        let was_held = self.is_held;
        for component in self.components() {
            // A component that fails its gate does not block the others.
            self.is_held = was_held;
            let reaped = self.reap(component).await;
            self.report(reaped)?;
        }
        Ok(())
    }

    async fn reap(&mut self, component: &Component) -> Result {
        let mut workloads = self.cluster.list_all(&WORKLOADS, &component.namespace).await?;
        workloads.retain(|object| component.selects(object) && !is_terminating(object));
        if !workloads.is_empty() {
            if !self.passes_gate(component).await? {
                return Ok(());
            }
            let referrers = self.referrers().await?;
            let unused = self.check_calls(component, &workloads, &referrers).await;
            // The search takes a while, so the gate is checked again just before deleting.
            if !self.check(unused)? || !self.passes_gate(component).await? {
                return Ok(());
            }
            // Webhooks go before their backend, without which they may deny every request.
            let copies = self.temp_copies(component).await?;
            for copy in copies.iter().filter(|it| it["kind"] == WEBHOOKS) {
                self.delete(copy, &format!("calls the old `{}`", component.name)).await?;
            }
            // Workloads go next, since the gate cannot pass without the old ConfigMap. If the pass
            // is interrupted, the rest is deleted with the namespace.
            let purpose = format!("the old `{}`", component.name);
            for workload in workloads {
                self.delete(&workload, &purpose).await?;
            }
            self.delete_supporting(component, &referrers).await?;
        }
        self.delete_copies(component, None).await
    }

    async fn passes_gate(&mut self, component: &Component) -> Result<bool> {
        let gate = self.gate(component).await;
        self.check(gate.map_err(|it| it.about(format_args!("the gate of `{}`", component.name))))
    }

    /// Fails while one of `all` refers to a Service that `workloads` serve.
    async fn check_calls(&self, old: &Component, workloads: &[Value], all: &[Referrer]) -> Result {
        let mut services = self.cluster.list(&Kind::new("v1", "Service"), &old.namespace).await?;
        services
            .retain(|it| old.selects(it) || workloads.iter().any(|pods| is_selected_by(pods, it)));
        // A successor that starts after the old Pods cannot adopt a webhook before they are gone.
        let starts_later = old.gate.iter().any(|it| it.state == RequiredState::Exists);
        let is_exempt = |it: &Value| old.owns_copy(it) || (starts_later && awaits_adoption(it));
        let callers = all.iter().filter(|it| services.iter().any(|service| it.points_at(service)));
        let callers = callers.filter(|it| !is_exempt(&it.object));
        require_unreferenced(&format!("the old `{}`", old.name), "called by", callers)
    }

    /// Deletes the component's other objects. Any that are in use are deleted with the namespace.
    async fn delete_supporting(&mut self, old: &Component, referrers: &[Referrer]) -> Result {
        let purpose = format!("the old `{}`", old.name);
        let running = self.running().await?;
        let mut needed: Vec<_> = running.iter().flat_map(references::targets).collect();
        for (version, kind) in SUPPORTING_KINDS {
            for object in self.cluster.list(&Kind::new(version, kind), &old.namespace).await? {
                let is_needed = needed.iter().any(|it| it.is_deleted_with(&object))
                    || referrers.iter().any(|it| it.points_at(&object))
                    || is_used(&object, &running)
                    || running.iter().any(|it| is_selected_by(it, &object));
                if is_needed || !old.selects(&object) {
                    needed.extend(references::targets(&object));
                    continue;
                }
                let has_data = ObjectKey::of(&object).is_config() && !is_terminating(&object);
                let copied = if has_data { self.migrate_data(&object).await } else { Ok(()) };
                if self.report(copied)? {
                    self.delete(&object, &purpose).await?;
                }
            }
        }
        Ok(())
    }
}
