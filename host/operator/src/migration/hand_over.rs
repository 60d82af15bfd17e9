//! Objects that the old and the new component share by name.
//!
//! Once the new component has taken them, the old Pods would lack their rights, or the limits on
//! those, for as long as their gate stays closed. So they first get bridges.

use plimsoll_engine::{json::label, site::COMPONENT_LABEL};
use serde_json::Value;

use super::{
    plan::{Component, HandOver, Kind},
    reconcile::Reconciler,
    report::Result,
};

const ADOPT: &str = "plimsoll.dev/adopt";

/// An object that is about to be handed over, with the component that has it now.
pub(super) type HandedOver<'a> = (&'a Component, Value);

/// Whether it has been handed over, and no new component has taken it yet.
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
        self.bridge_rights(&handed, &running).await?;
        self.bridge_guards(&handed, &running).await?;
        // Only now, since a bridge copies an object that any of these could be.
        for (component, live) in handed {
            let mut after = live.clone();
            after["metadata"]["annotations"][ADOPT] = "true".into();
            self.update(&live, &after, &format!("for the new `{}` to adopt", component.name))
                .await?;
        }
        Ok(())
    }
}
