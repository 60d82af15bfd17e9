//! Asks modules about one request, with facts that are fresh enough for a final decision.

use std::{sync::Arc, time::Duration};

use futures::{
    FutureExt,
    future::{BoxFuture, select_all},
};
use jiff::Timestamp;
use plimsoll_contract::csr::Decision;
use plimsoll_engine::csr::ModuleDecision;
use plimsoll_kube::facts::{CallLimiter, TrackedFacts};
use plimsoll_runtime::Fault;
use serde_json::json;
use tokio::time::Instant;

use super::{
    modules::ActiveVersion,
    outcome::{Request, one_line},
};
use crate::shared::{metrics::Metrics, registry::Version};

/// How often a waiting request is decided again, even if no watched fact has changed.
const WAITING_INTERVAL: Duration = Duration::from_secs(60);
/// The same for an ignored request, which another approver will probably decide.
const IGNORED_INTERVAL: Duration = Duration::from_secs(300);

pub(super) struct Decisions {
    /// One decision for each module, in their order. After a fault, the reason is its label.
    pub(super) all: Vec<ModuleDecision>,
    /// Completes when a fact that any of the modules asked for changes.
    pub(super) outdated: BoxFuture<'static, ()>,
}

/// Asks `modules` about `request` as if it were pending. If the prevailing decision is final,
/// every fact behind every decision was read live after `since`.
pub(super) async fn decide(
    modules: &[ActiveVersion],
    request: &Request,
    since: Instant,
    limiter: &CallLimiter,
    metrics: &Metrics,
) -> Decisions {
    let mut pending = Request { status: Some(Default::default()), ..request.clone() };
    pending.metadata.managed_fields = None;
    let versions: Vec<_> = modules.iter().map(|module| module.0.clone()).collect();
    let call = limiter.run({
        let metrics = metrics.clone();
        move || ask_all(&versions, &json!(pending).to_string(), since, &metrics)
    });
    call.await.unwrap_or_else(|_| {
        let crashed = |ActiveVersion(version): &ActiveVersion| {
            let fault = Fault::Error(Vec::new());
            let mut decision = ModuleDecision::new(&version.name, version.mode, Err(fault));
            decision.verdict.reason = "host".into();
            decision.verdict.message = "could not be run: the host crashed".into();
            metrics.count_fault(&version.name, "host");
            decision
        };
        let outdated = std::future::pending().boxed();
        Decisions { all: modules.iter().map(crashed).collect(), outdated }
    })
}

/// When to ask again after `decision`, unless it is final.
pub(super) fn retry_interval(ModuleDecision { verdict, .. }: &ModuleDecision) -> Duration {
    match (verdict.decision, verdict.details.retry_after_seconds) {
        (Decision::Wait, Some(seconds)) => Duration::from_secs(seconds.max(1).into()),
        (Decision::Wait, None) => WAITING_INTERVAL,
        _ => IGNORED_INTERVAL,
    }
}

fn ask_all(
    versions: &[Arc<Version>],
    request: &str,
    since: Instant,
    metrics: &Metrics,
) -> Decisions {
    let tracked: Vec<_> = (versions.iter())
        .map(|version| version.cluster.clone().map(|facts| TrackedFacts::new(facts, since)))
        .collect();
    let modules = || versions.iter().zip(&tracked);
    let ask = |(version, tracked): (&Arc<Version>, &Option<TrackedFacts>)| {
        let _running = metrics.start_call(&version.name);
        let now = Timestamp::now().to_string();
        let answer = match tracked {
            Some(facts) => version.loaded.decide(request, &now, facts),
            None => version.loaded.decide(request, &now, &*version.facts),
        };
        reportable(ModuleDecision::new(&version.name, version.mode, answer), metrics)
    };
    let mut all: Vec<_> = modules().map(ask).collect();
    // Confirm the facts of every module: with fresh ones, even one that ignored might deny.
    if ModuleDecision::prevailing(all.iter()).is_some_and(ModuleDecision::is_final) {
        for (decision, module) in all.iter_mut().zip(modules()) {
            if module.1.as_ref().is_some_and(|facts| !facts.confirm()) {
                *decision = ask(module);
            }
        }
    }
    let changes = tracked.into_iter().flatten().map(|facts| facts.outdated().boxed());
    let outdated = select_all(changes.chain([std::future::pending().boxed()])).map(drop).boxed();
    Decisions { all, outdated }
}

/// Counts a fault, and shortens the guest's text for conditions, Events and the log.
fn reportable(mut decision: ModuleDecision, metrics: &Metrics) -> ModuleDecision {
    let verdict = &mut decision.verdict;
    if let Some(fault) = &decision.fault {
        metrics.count_fault(&decision.module, fault.label());
        (verdict.reason, verdict.message) = (fault.label().into(), fault.to_string());
    }
    (verdict.reason, verdict.message) = (one_line(&verdict.reason), one_line(&verdict.message));
    decision
}
