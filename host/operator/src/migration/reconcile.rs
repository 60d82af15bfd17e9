//! One pass through the stages.

use std::sync::Arc;

use kube::Client;
use plimsoll_engine::{json::is_terminating, site::ObjectKey};
use plimsoll_runtime::Loaded;
use serde_json::{Value, json};

use super::{
    Entry, Plan, Report, Stage, State, Write,
    cluster::Cluster,
    plan::{Component, Kind},
    report::{Obstacle, Result, blocked, waiting},
};

/// A plan, and everything else that a pass needs.
pub struct Job {
    /// The plan, which must have no [problems](Plan::problems).
    pub plan: Plan,
    /// The module of [`Plan::translator`].
    pub translator: Option<Arc<Loaded>>,
    /// The namespace that this process runs in, if any.
    pub home: Option<String>,
    /// The Migration that Events refer to. Without one, they refer to the legacy namespace.
    pub regarding: Option<Value>,
}

/// A callback that is called after each write.
type Listener<'a> = &'a (dyn Fn(Stage, &Write) + Sync);

impl Job {
    /// Runs the stages until one meets an obstacle.
    pub async fn pass(&self, client: Client, listener: Listener<'_>) -> Vec<Report> {
        Reconciler::new(self, client, Some(listener)).run().await
    }

    /// Simulates a pass. It continues past each obstacle to show the writes that would follow.
    pub async fn dry_run(&self, client: Client) -> Vec<Report> {
        Reconciler::new(self, client, None).run().await
    }
}

pub(super) struct Reconciler<'a> {
    pub(super) job: &'a Job,
    pub(super) plan: &'a Plan,
    pub(super) cluster: Cluster,
    /// `None` in a dry run.
    listener: Option<Listener<'a>>,
    stage: Stage,
    entries: Vec<Entry>,
    /// Whether a real pass would have stopped by now. Only a dry run continues.
    pub(super) is_held: bool,
}

impl<'a> Reconciler<'a> {
    fn new(job: &'a Job, client: Client, listener: Option<Listener<'a>>) -> Self {
        let (plan, cluster) = (&job.plan, Cluster::new(client, listener.is_none()));
        let (stage, entries) = (Stage::Translate, Vec::new());
        Self { job, plan, cluster, listener, stage, entries, is_held: false }
    }

    async fn run(mut self) -> Vec<Report> {
        let (mut reports, remains) = (Vec::<Report>::new(), self.anything_remains().await);
        for stage in Stage::ALL {
            let worst = reports.iter().map(|report| report.state).max().unwrap_or(State::Done);
            let has_failed = reports.iter().flat_map(Report::obstacles).any(Obstacle::is_error);
            (self.stage, self.is_held) = (stage, worst != State::Done);
            let state = match &remains {
                Ok(false) => State::Done,
                _ if self.plan.stop_after.is_some_and(|last| last < stage) => State::Stopped,
                _ if has_failed || (self.is_held && !self.is_dry_run()) => State::Pending,
                _ => {
                    let obstacle = match &remains {
                        Ok(_) => self.run_stage().await.err(),
                        Err(obstacle) => Some(obstacle.clone()),
                    };
                    self.entries.extend(obstacle.map(Entry::Obstacle));
                    let least = if worst == State::Done { State::Done } else { State::Pending };
                    self.worst().max(least)
                }
            };
            reports.push(Report { stage, state, entries: std::mem::take(&mut self.entries) });
        }
        reports
    }

    async fn run_stage(&mut self) -> Result {
        match self.stage {
            Stage::Translate => self.translate().await,
            Stage::Copy => {
                self.copy_all().await?;
                // A new component starts once it has its objects, so its data is copied first.
                if self.may_continue() { self.hand_over().await } else { Ok(()) }
            }
            Stage::Repoint => self.repoint_all().await,
            Stage::Reap => self.reap_all().await,
            Stage::CleanUp => self.clean_up().await,
        }
    }

    async fn anything_remains(&self) -> Result<bool> {
        for name in self.namespaces() {
            if self.namespace(name).await?.is_some() {
                return Ok(true);
            }
        }
        // Temporary copies remain if someone else has deleted the namespace.
        for component in self.components() {
            if !self.temp_copies(component).await?.is_empty() {
                return Ok(true);
            }
        }
        Ok(!self.definitions().await?.is_empty())
    }

    pub(super) fn is_dry_run(&self) -> bool {
        self.listener.is_none()
    }

    fn worst(&self) -> State {
        let state = |entry: &Entry| match entry {
            Entry::Obstacle(obstacle) => obstacle.state,
            Entry::Write(_) => State::Done,
        };
        self.entries.iter().map(state).max().unwrap_or(State::Done)
    }

    /// Whether this stage has met no obstacle so far. A dry run always continues.
    pub(super) fn may_continue(&mut self) -> bool {
        self.is_held |= self.worst() != State::Done;
        self.is_dry_run() || !self.is_held
    }

    /// Records an obstacle that affects only one item. Returns whether there was none.
    pub(super) fn report(&mut self, outcome: Result) -> Result<bool> {
        match outcome {
            Ok(()) => Ok(true),
            Err(obstacle) if obstacle.is_error() => Err(obstacle),
            Err(obstacle) => {
                let entry = Entry::Obstacle(obstacle);
                self.entries.extend((!self.entries.contains(&entry)).then_some(entry));
                Ok(false)
            }
        }
    }

    /// Records an obstacle that blocks the next steps. Returns whether to continue.
    pub(super) fn check(&mut self, outcome: Result) -> Result<bool> {
        let is_clear = self.report(outcome)?;
        self.is_held |= !is_clear;
        Ok(is_clear || self.is_dry_run())
    }

    /// Runs the copy and repoint stages again. Returns whether to continue.
    pub(super) async fn recheck(&mut self) -> Result<bool> {
        let earlier = std::mem::take(&mut self.entries);
        let mut outcome = self.copy_all().await;
        if outcome.is_ok() {
            outcome = self.repoint_all().await;
        }
        let is_clear = self.worst() == State::Done;
        self.entries.splice(..0, earlier);
        self.is_held |= !is_clear;
        outcome.map(|()| is_clear || self.is_dry_run())
    }

    /// The legacy namespaces.
    pub(super) fn namespaces(&self) -> impl Iterator<Item = &'a String> + use<'a> {
        let plan = self.plan;
        plan.legacy.namespaces.iter().filter(move |name| **name != plan.namespace)
    }

    pub(super) fn is_legacy(&self, namespace: &str) -> bool {
        self.namespaces().any(|it| it == namespace)
    }

    /// The components outside the target namespace, where a selector could match a successor.
    pub(super) fn components(&self) -> impl Iterator<Item = &'a Component> + use<'a> {
        let plan = self.plan;
        plan.components.iter().filter(move |it| it.namespace != plan.namespace)
    }

    pub(super) async fn namespace(&self, name: &str) -> Result<Option<Value>> {
        self.cluster.get(&Kind::new("v1", "Namespace"), "", name).await
    }

    /// The legacy definitions that are left.
    pub(super) async fn definitions(&self) -> Result<Vec<Value>> {
        let (kind, mut left) = (Kind::definition(), Vec::new());
        for name in &self.plan.legacy.definitions {
            left.extend(self.cluster.get(&kind, "", name).await?);
        }
        Ok(left)
    }

    pub(super) async fn ensure_target(&mut self) -> Result {
        let name = &self.plan.namespace;
        let new = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        match self.namespace(name).await?.as_ref().map(is_terminating) {
            Some(true) => blocked(format!("the namespace `{name}` is being deleted")),
            Some(false) => Ok(()),
            None => self.create(&new, "the target").await,
        }
    }

    pub(super) async fn create(&mut self, object: &Value, purpose: &str) -> Result {
        self.cluster.write("create", None, Some(object)).await?;
        self.record("create", object, purpose);
        Ok(())
    }

    pub(super) async fn update(&mut self, live: &Value, after: &Value, purpose: &str) -> Result {
        if live != after {
            self.cluster.write("update", Some(live), Some(after)).await?;
            self.record("update", live, purpose);
        }
        Ok(())
    }

    pub(super) async fn delete(&mut self, live: &Value, purpose: &str) -> Result {
        if !is_terminating(live) {
            self.cluster.write("delete", Some(live), None).await?;
            self.record("delete", live, purpose);
        }
        Ok(())
    }

    fn record(&mut self, verb: &'static str, object: &Value, purpose: &str) {
        let (object, purpose) = (ObjectKey::of(object).to_string(), purpose.into());
        let write = Write { verb, object, purpose, held: self.is_held };
        self.listener.inspect(|listener| listener(self.stage, &write));
        self.entries.push(Entry::Write(write));
    }

    /// Reports that a deletion is in progress. In a dry run, a deletion completes at once.
    pub(super) fn await_deletion(&mut self, live: &Value, why: &str) -> Result {
        if is_terminating(live) || !self.is_dry_run() {
            self.report(waiting(format!("{} is being deleted{why}", ObjectKey::of(live))))?;
        }
        Ok(())
    }
}
