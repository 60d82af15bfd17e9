//! One request, from when it is first seen pending until it has an outcome.

use std::{collections::BTreeMap, slice, sync::Arc, time::Duration};

use futures::{
    FutureExt,
    future::{BoxFuture, select_all},
};
use kube::{Api, ResourceExt};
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
    outcome::{self, Outcome, Request},
    panel::{Judge, Panel, RollCall},
    report::Reporter,
    ruling::{Opinion, Ruling, standing},
};
use crate::shared::{context::Context, metrics::Metrics};

/// Requests to one signer that are being judged or written at once, mostly waiting on the network.
const IN_PROGRESS: usize = 128;
/// How many of those may be second looks, so that waiting requests do not hold up new ones.
const LATER_IN_PROGRESS: usize = 32;
/// Monitored modules have room and turns of their own, so that a rehearsal delays no verdict.
const MONITOR_IN_PROGRESS: usize = 32;
/// How many calls compute at once.
const TURNS: usize = 8;
const MONITOR_TURNS: usize = 4;
/// The least time between two looks that restless facts can cause.
const REST: Duration = Duration::from_millis(500);
const SHORTEST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

/// What the cases of one signer share.
pub(super) struct Desk {
    pub(super) signer: String,
    panel: watch::Receiver<Panel>,
    roll_call: RollCall,
    api: Api<Request>,
    metrics: Metrics,
    reporter: Reporter,
    in_progress: Semaphore,
    later_in_progress: Semaphore,
    monitor_in_progress: Semaphore,
    turns: CallLimiter,
    monitor_turns: CallLimiter,
}

impl Desk {
    pub(super) fn new(
        signer: String,
        panel: watch::Receiver<Panel>,
        context: &Context,
        reporter: Reporter,
    ) -> Self {
        Self {
            signer,
            panel,
            roll_call: RollCall::new(context.client.clone(), context.registry.clone()),
            api: Api::all(context.client.clone()),
            metrics: context.metrics.clone(),
            reporter,
            in_progress: Semaphore::new(IN_PROGRESS),
            later_in_progress: Semaphore::new(LATER_IN_PROGRESS),
            monitor_in_progress: Semaphore::new(MONITOR_IN_PROGRESS),
            turns: CallLimiter::new(TURNS),
            monitor_turns: CallLimiter::new(MONITOR_TURNS),
        }
    }
}

pub(super) async fn run(desk: Arc<Desk>, request: watch::Receiver<Arc<Request>>) {
    let _pending = desk.reporter.count_pending(&desk.signer);
    let case = || Case {
        desk: &desk,
        request: request.clone(),
        panel: desk.panel.clone(),
        said: BTreeMap::new(),
        backoff: Backoff::between(SHORTEST_RETRY, LONGEST_RETRY),
    };
    tokio::join!(case().enforce(), case().monitor());
}

struct Case<'a> {
    desk: &'a Desk,
    request: watch::Receiver<Arc<Request>>,
    panel: watch::Receiver<Panel>,
    /// Each module's latest opinion.
    said: BTreeMap<String, (Judge, Opinion)>,
    backoff: Backoff,
}

/// When to look again, besides when the request or the panel changes.
#[derive(Default)]
struct Alarms {
    after: Option<Duration>,
    changes: Vec<BoxFuture<'static, ()>>,
    failed: bool,
}

impl Case<'_> {
    async fn enforce(mut self) {
        let desk = self.desk;
        // The latest that was reported of the whole panel, so that only news makes an Event.
        let (mut stood, mut broken, mut unwritten) = (None::<Opinion>, Vec::new(), None);
        loop {
            let since = Instant::now();
            let later =
                if stood.is_some() { Some(desk.later_in_progress.acquire().await) } else { None };
            let place = (desk.in_progress.acquire().await, later);
            let (request, panel) = self.look();
            let (outcome, mut alarms) = (Outcome::of(&request), Alarms::default());
            if outcome.as_ref().is_some_and(|it| it.is_ours() || it.decision.is_none()) {
                return;
            }
            stood.take_if(|_| panel.enforcing.is_empty());
            let mut is_fresh = false;
            if panel.can_decide() && (outcome.is_none() || stood.is_none()) {
                let opinions =
                    self.ask(&panel.enforcing, Mode::Enforce, &request, since, &mut alarms).await;
                let new = standing(&opinions).cloned();
                if let Some(new) = new.as_ref().filter(|_| outcome.is_none())
                    && !stood.as_ref().is_some_and(|old| old.repeats(new))
                {
                    desk.reporter.standing(&request, new).await;
                }
                (stood, is_fresh) = (new, true);
            }
            if let Some(outcome) = outcome {
                return self.concede(&request, stood.as_ref(), &outcome).await;
            }
            if !panel.enforcing.is_empty() && broken != panel.broken {
                broken.clone_from(&panel.broken);
                desk.reporter.held_back(&request, &broken).await;
            }
            if let Some(verdict) = stood.as_ref().filter(|it| is_fresh && it.is_permanent()) {
                match self.write(&request, verdict, &panel, since).await {
                    Ok(true) => return,
                    Ok(false) => {}
                    Err(error) if unwritten.as_ref() == Some(&error.code) => {}
                    Err(error) => {
                        desk.reporter.unwritten(&request, verdict, &error).await;
                        unwritten = Some(error.code);
                    }
                }
                alarms.failed = true;
            }
            drop((place, request, panel));
            self.wait(alarms).await;
        }
    }

    /// Says whether the request needs nothing more.
    async fn write(
        &self,
        request: &Request,
        verdict: &Opinion,
        panel: &Panel,
        since: Instant,
    ) -> Result<bool, ApiError> {
        let Desk { signer, roll_call, api, reporter, .. } = self.desk;
        if !roll_call.confirms(signer, panel, since).await? {
            return Ok(false);
        }
        let (api, name, params) = (api::raw(api), request.name_any(), api::post_params());
        let decided = outcome::decided(request, verdict);
        let refusal =
            match api::call(api.replace_subresource("approval", &name, &params, &decided)).await {
                Ok(_) => {
                    reporter.written(request, verdict);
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
                self.concede(request, Some(verdict), &outcome).await;
                Ok(true)
            }
            // It was only edited, and the watch will bring the new copy.
            None if refusal.is_conflict() => Ok(false),
            None => Err(refusal),
        }
    }

    async fn concede(&self, request: &Request, ours: Option<&Opinion>, outcome: &Outcome) {
        if let Some(ours) = ours.filter(|_| !outcome.is_ours()) {
            self.desk.reporter.compare(request, ours, Mode::Enforce, outcome).await;
        }
    }

    async fn monitor(mut self) {
        let desk = self.desk;
        loop {
            let since = Instant::now();
            let place = desk.monitor_in_progress.acquire().await;
            let ((request, panel), mut alarms) = (self.look(), Alarms::default());
            for judge in &panel.monitoring {
                // It would have been written then, before whatever followed from the outcome.
                let said = self.said.get(&judge.0.name);
                if !said.is_some_and(|(by, opinion)| by == judge && opinion.is_permanent()) {
                    self.ask(slice::from_ref(judge), Mode::Monitor, &request, since, &mut alarms)
                        .await;
                }
            }
            if let Some(outcome) = Outcome::of(&request) {
                for (_, opinion) in
                    panel.monitoring.iter().filter_map(|it| self.said.get(&it.0.name))
                {
                    desk.reporter.compare(&request, opinion, Mode::Monitor, &outcome).await;
                }
                return;
            }
            drop((place, request, panel));
            self.wait(alarms).await;
        }
    }

    fn look(&mut self) -> (Arc<Request>, Panel) {
        (self.request.borrow_and_update().clone(), self.panel.borrow_and_update().clone())
    }

    async fn ask(
        &mut self,
        judges: &[Judge],
        mode: Mode,
        request: &Request,
        since: Instant,
        alarms: &mut Alarms,
    ) -> Vec<Opinion> {
        let turns = if mode == Mode::Enforce { &self.desk.turns } else { &self.desk.monitor_turns };
        let Ruling { opinions, outdated } =
            Ruling::of(judges, request, since, turns, &self.desk.metrics).await;
        for (judge, opinion) in judges.iter().zip(&opinions) {
            let old = self.said.insert(opinion.module.clone(), (judge.clone(), opinion.clone()));
            if !old.is_some_and(|(_, old)| old.repeats(opinion)) {
                self.desk.reporter.opinion(request, opinion, mode);
            }
            alarms.failed |= opinion.is_fault;
            alarms.after = alarms.after.into_iter().chain([opinion.interval]).min();
        }
        alarms.changes.push(outdated);
        opinions
    }

    async fn wait(&mut self, Alarms { after, mut changes, failed }: Alarms) {
        if !failed {
            self.backoff.reset();
        }
        let after = after.into_iter().chain(failed.then(|| self.backoff.next_delay())).min();
        let rested = Instant::now() + REST;
        changes.push(std::future::pending().boxed());
        tokio::select! {
            () = api::changed(&mut self.request) => {}
            () = api::changed(&mut self.panel) => {}
            () = select_all(changes).then(|_| sleep_until(rested)) => {}
            () = sleep(after.unwrap_or_default()), if after.is_some() => {}
        }
    }
}
