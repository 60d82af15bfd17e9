//! Decides certificate requests by module.
//!
//! ```text
//! Registry ──▶ modules ──▶ signer: one watch ──▶ request: one task for each pending request
//!                                                 ├─▶ decide ──▶ outcome: the condition
//!                                                 └─▶ report: Events, metrics, the log
//! ```
//!
//! An approval or a denial cannot be undone. So it is based only on live reads, both of facts and
//! of the Modules, and in any doubt the request stays pending.

mod decide;
mod modules;
mod outcome;
mod report;
mod request;
mod signer;

use std::collections::{BTreeMap, BTreeSet};

use tokio::{sync::watch, task::JoinSet};

use self::{modules::SignerModules, report::Reporter};
use crate::shared::{context::Context, tasks::propagate_panic};

/// How to run this controller. It has no options: the Modules configure it.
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

/// Runs a task for each signer that a loaded module claims.
async fn lead(context: Context, reporter: Reporter) {
    let (mut registry, mut tasks) = (context.registry.clone(), JoinSet::new());
    let mut signers = BTreeMap::<String, watch::Sender<SignerModules>>::new();
    loop {
        let entries = registry.snapshot().unwrap_or_default();
        let versions = entries.values().filter_map(|entry| entry.active.as_ref());
        let claimed: BTreeSet<_> =
            versions.flat_map(|version| version.loaded.description().signers()).collect();
        // Dropping the sender ends a signer's task.
        signers.retain(|name, _| claimed.contains(name));
        for name in claimed {
            let new = SignerModules::of(name, &entries);
            if let Some(modules) = signers.get(name) {
                modules.send_if_modified(|old| std::mem::replace(old, new) != *old);
                continue;
            }
            let (sender, modules) = watch::channel(new);
            tasks.spawn(signer::run(name.clone(), modules, context.clone(), reporter.clone()));
            signers.insert(name.clone(), sender);
        }
        drop(entries);
        tokio::select! {
            () = registry.changed() => {}
            Some(ended) = tasks.join_next() => propagate_panic(ended),
        }
    }
}
