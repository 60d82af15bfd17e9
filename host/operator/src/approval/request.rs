//! One request, from when it is first seen pending until it has an outcome.

use std::{collections::BTreeMap, slice, sync::Arc, time::Duration};

use futures::{
    FutureExt,
    future::{BoxFuture, select_all},
};
use kube::{Api, ResourceExt};
use plimsoll_engine::csr::ModuleDecision;
use plimsoll_kube::{
    api::{self, ApiError, Backoff},
    facts::CallLimiter,
};
use plimsoll_runtime::Mode;
use tokio::{
    sync::{Semaphore, watch},
    time::{Instant, sleep, sleep_until},
};

use super::{
    decide::{Decisions, decide, retry_interval},
    modules::{ActiveVersion, FreshnessCheck, SignerModules},
    outcome::{self, Outcome, Request},
    report::{Reporter, is_same},
};
use crate::shared::{context::Context, metrics::Metrics};

/// Requests to one signer that are decided or written at once. Most of them wait for the network.
const IN_PROGRESS: usize = 128;
/// How many of those may be retries, so that waiting requests do not hold up new ones.
const RETRIES_IN_PROGRESS: usize = 32;
/// Modules in monitor mode have their own limits, so that they delay no enforced decision.
const MONITOR_IN_PROGRESS: usize = 32;
/// How many calls compute at once.
const CALLS: usize = 8;
const MONITOR_CALLS: usize = 4;
/// The shortest time between two attempts when facts keep changing.
const MIN_INTERVAL: Duration = Duration::from_millis(500);
const SHORTEST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

/// The state that all of one signer's requests share.
pub(super) struct SignerContext {
    pub(super) signer: String,
    modules: watch::Receiver<SignerModules>,
    freshness: FreshnessCheck,
    api: Api<Request>,
    metrics: Metrics,
    reporter: Reporter,
    in_progress: Semaphore,
    retries_in_progress: Semaphore,
    monitor_in_progress: Semaphore,
    limiter: CallLimiter,
    monitor_limiter: CallLimiter,
}

impl SignerContext {
    pub(super) fn new(
        signer: String,
        modules: watch::Receiver<SignerModules>,
        context: &Context,
        reporter: Reporter,
    ) -> Self {
        Self {
            signer,
            modules,
            freshness: FreshnessCheck::new(context.client.clone(), context.registry.clone()),
            api: Api::all(context.client.clone()),
            metrics: context.metrics.clone(),
            reporter,
            in_progress: Semaphore::new(IN_PROGRESS),
            retries_in_progress: Semaphore::new(RETRIES_IN_PROGRESS),
            monitor_in_progress: Semaphore::new(MONITOR_IN_PROGRESS),
            limiter: CallLimiter::new(CALLS),
            monitor_limiter: CallLimiter::new(MONITOR_CALLS),
        }
    }
}

pub(super) async fn run(shared: Arc<SignerContext>, request: watch::Receiver<Arc<Request>>) {
    let _pending = shared.reporter.count_pending(&shared.signer);
    let task = || RequestTask {
        shared: &shared,
        request: request.clone(),
        modules: shared.modules.clone(),
        latest: BTreeMap::new(),
        backoff: Backoff::between(SHORTEST_RETRY, LONGEST_RETRY),
    };
    tokio::join!(task().enforce(), task().monitor());
}

struct RequestTask<'a> {
    shared: &'a SignerContext,
    request: watch::Receiver<Arc<Request>>,
    modules: watch::Receiver<SignerModules>,
    /// Each module's latest decision.
    latest: BTreeMap<String, (ActiveVersion, ModuleDecision)>,
    backoff: Backoff,
}

/// When to try again, besides when the request or the modules change.
#[derive(Default)]
struct Wakeups {
    after: Option<Duration>,
    changes: Vec<BoxFuture<'static, ()>>,
    failed: bool,
}

impl RequestTask<'_> {
    async fn enforce(mut self) {
        let shared = self.shared;
        // Remember what was last reported, so that only a change causes an Event.
        let (mut prevailing, mut broken, mut last_error) =
            (None::<ModuleDecision>, Vec::new(), None);
        loop {
            let since = Instant::now();
            let retry = if prevailing.is_some() {
                Some(shared.retries_in_progress.acquire().await)
            } else {
                None
            };
            let permits = (shared.in_progress.acquire().await, retry);
            let (request, modules) = self.current();
            let (outcome, mut wakeups) = (Outcome::of(&request), Wakeups::default());
            if outcome.as_ref().is_some_and(|it| it.is_ours() || it.decision.is_none()) {
                return;
            }
            prevailing.take_if(|_| modules.enforcing.is_empty());
            let mut is_fresh = false;
            if modules.can_decide() && (outcome.is_none() || prevailing.is_none()) {
                let decisions = self
                    .ask(&modules.enforcing, Mode::Enforce, &request, since, &mut wakeups)
                    .await;
                let new = ModuleDecision::prevailing(decisions.iter()).cloned();
                if let Some(new) = new.as_ref().filter(|_| outcome.is_none())
                    && !prevailing.as_ref().is_some_and(|old| is_same(old, new))
                {
                    shared.reporter.prevailing(&request, new).await;
                }
                (prevailing, is_fresh) = (new, true);
            }
            if let Some(outcome) = outcome {
                return self.compare_with(&request, prevailing.as_ref(), &outcome).await;
            }
            if !modules.enforcing.is_empty() && broken != modules.broken {
                broken.clone_from(&modules.broken);
                shared.reporter.blocked(&request, &broken).await;
            }
            if let Some(decision) = prevailing.as_ref().filter(|it| is_fresh && it.is_final()) {
                match self.write(&request, decision, &modules, since).await {
                    Ok(true) => return,
                    Ok(false) => {}
                    Err(error) if last_error.as_ref() == Some(&error.code) => {}
                    Err(error) => {
                        shared.reporter.write_failed(&request, decision, &error).await;
                        last_error = Some(error.code);
                    }
                }
                wakeups.failed = true;
            }
            drop((permits, request, modules));
            self.wait(wakeups).await;
        }
    }

    /// Writes `decision`. Returns true if the request is now finished, by us or by someone else.
    async fn write(
        &self,
        request: &Request,
        decision: &ModuleDecision,
        modules: &SignerModules,
        since: Instant,
    ) -> Result<bool, ApiError> {
        let SignerContext { signer, freshness, api, reporter, .. } = self.shared;
        if !freshness.confirms(signer, modules, since).await? {
            return Ok(false);
        }
        let (api, name, params) = (api::raw(api), request.name_any(), api::post_params());
        let decided = outcome::decided(request, decision);
        let refusal =
            match api::call(api.replace_subresource("approval", &name, &params, &decided)).await {
                Ok(_) => {
                    reporter.written(request, decision);
                    return Ok(true);
                }
                Err(error) if error.is_not_found() => return Ok(true),
                Err(error) if error.is_conflict() || error.is_invalid() => error,
                Err(error) => return Err(error),
            };
        let found = api::call(api.get_opt(&name)).await?.and_then(|found| found.outline());
        let Some(found) = found.filter(|found| found.uid() == request.uid()) else {
            return Ok(true);
        };
        match Outcome::of(&found) {
            Some(outcome) => {
                self.compare_with(request, Some(decision), &outcome).await;
                Ok(true)
            }
            // The request was only edited, and the watch will bring the new copy.
            None if refusal.is_conflict() => Ok(false),
            None => Err(refusal),
        }
    }

    async fn compare_with(
        &self,
        request: &Request,
        ours: Option<&ModuleDecision>,
        outcome: &Outcome,
    ) {
        if let Some(ours) = ours.filter(|_| !outcome.is_ours()) {
            self.shared.reporter.compare(request, ours, Mode::Enforce, outcome).await;
        }
    }

    async fn monitor(mut self) {
        let shared = self.shared;
        loop {
            let since = Instant::now();
            let permits = shared.monitor_in_progress.acquire().await;
            let ((request, modules), mut wakeups) = (self.current(), Wakeups::default());
            for version in &modules.monitoring {
                // Keep a final decision: an enforced module would have written it at that time.
                let latest = self.latest.get(&version.0.name);
                if !latest.is_some_and(|(by, decision)| by == version && decision.is_final()) {
                    self.ask(
                        slice::from_ref(version),
                        Mode::Monitor,
                        &request,
                        since,
                        &mut wakeups,
                    )
                    .await;
                }
            }
            if let Some(outcome) = Outcome::of(&request) {
                for (_, decision) in
                    modules.monitoring.iter().filter_map(|it| self.latest.get(&it.0.name))
                {
                    shared.reporter.compare(&request, decision, Mode::Monitor, &outcome).await;
                }
                return;
            }
            drop((permits, request, modules));
            self.wait(wakeups).await;
        }
    }

    fn current(&mut self) -> (Arc<Request>, SignerModules) {
        (self.request.borrow_and_update().clone(), self.modules.borrow_and_update().clone())
    }

    async fn ask(
        &mut self,
        versions: &[ActiveVersion],
        mode: Mode,
        request: &Request,
        since: Instant,
        wakeups: &mut Wakeups,
    ) -> Vec<ModuleDecision> {
        let limiter =
            if mode == Mode::Enforce { &self.shared.limiter } else { &self.shared.monitor_limiter };
        let Decisions { all: decisions, outdated } =
            decide(versions, request, since, limiter, &self.shared.metrics).await;
        for (version, decision) in versions.iter().zip(&decisions) {
            let old =
                self.latest.insert(decision.module.clone(), (version.clone(), decision.clone()));
            if !old.is_some_and(|(_, old)| is_same(&old, decision)) {
                self.shared.reporter.decision(request, decision, mode);
            }
            wakeups.failed |= decision.fault.is_some();
            wakeups.after = wakeups.after.into_iter().chain([retry_interval(decision)]).min();
        }
        wakeups.changes.push(outdated);
        decisions
    }

    async fn wait(&mut self, Wakeups { after, mut changes, failed }: Wakeups) {
        if !failed {
            self.backoff.reset();
        }
        let after = after.into_iter().chain(failed.then(|| self.backoff.next_delay())).min();
        let earliest = Instant::now() + MIN_INTERVAL;
        changes.push(std::future::pending().boxed());
        tokio::select! {
            () = api::changed(&mut self.request) => {}
            () = api::changed(&mut self.modules) => {}
            () = select_all(changes).then(|_| sleep_until(earliest)) => {}
            () = sleep(after.unwrap_or_default()), if after.is_some() => {}
        }
    }
}
