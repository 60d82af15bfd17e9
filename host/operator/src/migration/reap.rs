//! The fourth stage: each legacy component whose gate is open.

use plimsoll_engine::{json::is_terminating, site::ObjectKey};
use serde_json::Value;

use super::{
    bridge::is_used,
    hand_over::awaits_adoption,
    plan::{Component, Kind, RequiredState},
    reconcile::Reconciler,
    referrers::{Referrer, require_unreferenced},
    report::Result,
};
use crate::shared::references::{self, RBAC, is_behind};

const WORKLOADS: [&str; 2] = ["Deployment", "DaemonSet"];

const COMPANIONS: [(&str, &str); 6] = [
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
            // A closed gate holds up no other component.
            self.is_held = was_held;
            let reaped = self.reap(component).await;
            self.note(reaped)?;
        }
        Ok(())
    }

    async fn reap(&mut self, component: &Component) -> Result {
        let workloads = self.workloads(component).await?;
        if !workloads.is_empty() {
            if !self.passes_gate(component).await? {
                return Ok(());
            }
            let referrers = self.referrers().await?;
            let unused = self.check_callers(component, &workloads, &referrers).await;
            // The search takes a while, and the gate must be open at the last.
            if !self.check(unused)? || !self.passes_gate(component).await? {
                return Ok(());
            }
            self.remove_webhook_bridges(component).await?;
            // They go first, since without its ConfigMap a gate never opens again. What an
            // interrupted pass leaves after them goes with the namespace.
            let purpose = format!("the old `{}`", component.name);
            for workload in workloads {
                self.delete(&workload, &purpose).await?;
            }
            self.reap_companions(component, &referrers, &purpose).await?;
        }
        self.remove_bridges(component, None).await
    }

    async fn passes_gate(&mut self, component: &Component) -> Result<bool> {
        let gate = self.gate(component).await;
        self.check(gate.map_err(|it| it.about(format_args!("the gate of `{}`", component.name))))
    }

    /// An obstacle while something calls a Service that `workloads` serve.
    async fn check_callers(
        &self,
        component: &Component,
        workloads: &[Value],
        referrers: &[Referrer],
    ) -> Result {
        let mut services =
            self.cluster.list(&Kind::new("v1", "Service"), &component.namespace).await?;
        services.retain(|service| {
            component.selects(service) || workloads.iter().any(|it| is_behind(it, service))
        });
        // Such a successor cannot take a registration over until the old Pods have gone.
        let has_gap = component.gate.iter().any(|it| it.state == RequiredState::Exists);
        let callers = referrers.iter().filter(|it| {
            let is_excused =
                component.owns_bridge(&it.object) || (has_gap && awaits_adoption(&it.object));
            !is_excused && services.iter().any(|service| it.points_at(service))
        });
        require_unreferenced(&format!("the old `{}`", component.name), "called by", callers)
    }

    /// One that something still needs is left to go with the namespace.
    async fn reap_companions(
        &mut self,
        component: &Component,
        referrers: &[Referrer],
        purpose: &str,
    ) -> Result {
        let running = self.running().await?;
        let mut needed: Vec<_> = running.iter().flat_map(references::targets).collect();
        for (api_version, kind) in COMPANIONS {
            for object in
                self.cluster.list(&Kind::new(api_version, kind), &component.namespace).await?
            {
                let is_needed = needed.iter().any(|it| it.is_deleted_with(&object))
                    || referrers.iter().any(|it| it.points_at(&object))
                    || is_used(&object, &running)
                    || running.iter().any(|it| is_behind(it, &object));
                if is_needed || !component.selects(&object) {
                    needed.extend(references::targets(&object));
                    continue;
                }
                let carries = ObjectKey::of(&object).is_config() && !is_terminating(&object);
                let carried = if carries { self.carry(&object).await } else { Ok(()) };
                if self.note(carried)? {
                    self.delete(&object, purpose).await?;
                }
            }
        }
        Ok(())
    }

    /// Its legacy workloads that are not on their way out.
    async fn workloads(&self, component: &Component) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for kind in WORKLOADS {
            all.extend(self.cluster.list(&Kind::new("apps/v1", kind), &component.namespace).await?);
        }
        all.retain(|object| component.selects(object) && !is_terminating(object));
        Ok(all)
    }
}
