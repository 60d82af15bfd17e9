//! Decides certificate requests by module.
//!
//! ```text
//! Registry ──▶ panel ──▶ signer: one watch ──▶ case: one task for each pending request
//!                                               ├─▶ ruling ──▶ outcome: the condition
//!                                               └─▶ report: Events, metrics, the log
//! ```
//!
//! A verdict is permanent. So it rests on live reads alone, of facts and of the Modules
//! themselves, and every doubt leaves the request pending.

mod case;
mod outcome;
mod panel;
mod report;
mod ruling;
mod signer;

use std::collections::{BTreeMap, BTreeSet};

use tokio::{sync::watch, task::JoinSet};

use self::{panel::Panel, report::Reporter};
use crate::shared::{context::Context, tasks::propagate_panic};

/// How to run this controller. What it does is all in the Modules.
#[derive(Clone, Debug, Default)]
pub struct Config {}

pub(crate) async fn start(
    context: &Context,
    _: Config,
    tasks: &mut JoinSet<()>,
) -> anyhow::Result<()> {
    let (context, reporter) = (context.clone(), Reporter::new(context));
    tasks.spawn(reporter.clone().forget_deleted(context.registry.clone()));
    tasks.spawn(context.leadership.clone().run(move || lead(context.clone(), reporter.clone())));
    Ok(())
}

/// Keeps a task and a panel for each signer that a loaded module claims.
async fn lead(context: Context, reporter: Reporter) {
    let (mut registry, mut tasks) = (context.registry.clone(), JoinSet::new());
    let mut signers = BTreeMap::<String, watch::Sender<Panel>>::new();
    loop {
        let slots = registry.snapshot().unwrap_or_default();
        let versions = slots.values().filter_map(|slot| slot.active.as_ref());
        let claimed: BTreeSet<_> =
            versions.flat_map(|version| version.loaded.description().signers()).collect();
        // Dropping its panel ends a signer's task.
        signers.retain(|name, _| claimed.contains(name));
        for name in claimed {
            let new = Panel::of(name, &slots);
            if let Some(panel) = signers.get(name) {
                panel.send_if_modified(|old| std::mem::replace(old, new) != *old);
                continue;
            }
            let (sender, panel) = watch::channel(new);
            tasks.spawn(signer::run(name.clone(), panel, context.clone(), reporter.clone()));
            signers.insert(name.clone(), sender);
        }
        drop(slots);
        tokio::select! {
            () = registry.changed() => {}
            Some(ended) = tasks.join_next() => propagate_panic(ended),
        }
    }
}
