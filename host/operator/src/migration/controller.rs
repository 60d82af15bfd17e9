//! Runs each Migration under the lease, and reports a condition for each stage.

use std::{collections::HashMap, sync::Arc, time::Duration};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{
    Api, CustomResource, ResourceExt,
    api::{ApiResource, DynamicObject, Patch, PatchParams},
};
use plimsoll_kube::api;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::{task::JoinSet, time::Instant};

use super::{Job, Plan, Report, Stage, State, Write};
use crate::shared::{conditions, context::Context, crd};

/// The delay after a pass that made progress, since its writes may have satisfied a gate.
const SHORT_INTERVAL: Duration = Duration::from_secs(1);

const COMPLETE: &str = "Complete";

/// How to run this controller.
#[derive(Clone, Debug)]
pub struct Config {
    /// Whether to run Migrations at all.
    pub enabled: bool,
    /// The delay between passes that change nothing.
    pub interval: Duration,
}

#[derive(Clone, Debug, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "plimsoll.dev",
    version = "v1alpha1",
    kind = "Migration",
    category = "plimsoll",
    doc = "A plan for retiring a legacy installation.",
    status = "Status",
    printcolumn = r#"{"name": "Stage", "type": "string", "jsonPath": ".status.stage"}"#,
    printcolumn = r#"{"name": "State", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Complete\")].reason"}"#,
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name": "Message", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Complete\")].message"}"#
)]
pub(super) struct Spec {
    #[serde(flatten)]
    plan: Plan,
}

/// The result of the last pass.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    /// The generation of the spec that this status describes.
    observed_generation: Option<i64>,
    /// The first stage that is not done.
    stage: Option<Stage>,
    /// One condition for each stage, and `Complete`.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    conditions: Vec<Condition>,
}

impl Status {
    fn of(migration: &DynamicObject) -> Self {
        Self::deserialize(&migration.data["status"]).unwrap_or_default()
    }

    fn set(&mut self, type_: &str, reason: &str, message: &str) {
        let outcome = (reason == "Done", reason, message);
        conditions::set(&mut self.conditions, self.observed_generation, type_, outcome);
    }

    fn set_conditions(&mut self, reports: &[Report]) {
        let explain = |report: &Report| {
            let message = match report.state {
                State::Done => "nothing is left to do".into(),
                State::Stopped => "`spec.stopAfter` ends the migration before this stage".into(),
                State::Pending => "an earlier stage is not done".into(),
                _ => report.obstacles().map(|it| &*it.message).collect::<Vec<_>>().join("; "),
            };
            let advice = " (the role `migrations/run` has the rights that a migration needs)";
            let advice = if report.state == State::Forbidden { advice } else { "" };
            (format!("{:?}", report.state), message + advice)
        };
        for report in reports {
            let (reason, message) = explain(report);
            self.set(report.stage.condition(), &reason, &message);
        }
        let complete = ("Done".into(), "the legacy installation is gone".into());
        let first = reports.iter().find(|report| report.state != State::Done);
        let (reason, message) = first.map_or(complete, explain);
        self.set(COMPLETE, &reason, &message);
        self.stage = first.map(|report| report.stage);
    }
}

pub(crate) fn definitions() -> Vec<Value> {
    vec![crd::generated::<Migration>(None, |_| {})]
}

#[derive(Clone)]
struct Controller {
    context: Context,
    api: Api<DynamicObject>,
    interval: Duration,
}

pub(crate) fn start(context: &Context, config: Config, tasks: &mut JoinSet<()>) {
    let api = Api::all_with(context.client.clone(), &ApiResource::erase::<Migration>(&()));
    let controller = Controller { context: context.clone(), api, interval: config.interval };
    if config.enabled {
        tasks.spawn(context.leadership.clone().run(move || controller.clone().run()));
    }
}

fn version(migration: &DynamicObject) -> (Option<String>, Option<i64>) {
    (migration.uid(), migration.metadata.generation)
}

/// A complete Migration never runs again, so a new namespace with a legacy name is safe.
fn is_complete(migration: &DynamicObject) -> bool {
    Status::of(migration).conditions.iter().any(|it| it.type_ == COMPLETE && it.status == "True")
}

impl Controller {
    /// Runs one Migration at a time, since two may affect the same objects.
    async fn run(self) {
        let mut mirror = api::mirror(self.api.clone(), api::RawObject::outline);
        let mut due = HashMap::new();
        loop {
            let mut all = mirror.borrow_and_update().clone().unwrap_or_default();
            all.retain(|_, it| !is_complete(it) && it.metadata.deletion_timestamp.is_none());
            due.retain(|known, _| all.values().any(|it| version(it) == *known));
            for (name, migration) in &all {
                if due.get(&version(migration)).is_some_and(|at| *at > Instant::now()) {
                    continue;
                }
                // Editing or deleting the Migration cancels its pass, which is safe at any point.
                let mut changes = mirror.clone();
                let superseded = api::until(&mut changes, |now| {
                    let latest = now.as_ref().and_then(|now| now.get(name));
                    latest.is_none_or(|it| version(it) != version(migration))
                });
                let delay = tokio::select! {
                    biased;
                    () = superseded => Duration::ZERO,
                    delay = self.reconcile(migration) => delay,
                };
                due.insert(version(migration), Instant::now() + delay);
            }
            let next = due.values().min().copied();
            tokio::select! {
                () = api::changed(&mut mirror) => {}
                () = tokio::time::sleep_until(next.unwrap_or_else(Instant::now)), if next.is_some() => {}
            }
        }
    }

    /// Returns the delay before the next pass.
    async fn reconcile(&self, migration: &DynamicObject) -> Duration {
        let (name, old) = (migration.name_any(), Status::of(migration));
        let mut new = Status { observed_generation: migration.metadata.generation, ..old.clone() };
        let mut has_written = false;
        match self.job(migration).await {
            Err((reason, message)) => new.set(COMPLETE, reason, &message),
            Ok(job) => {
                let log = |stage: Stage, write: &Write| {
                    tracing::info!(migration = name, stage = stage.as_str(), %write, "migrating");
                };
                let reports = job.pass(self.context.client.clone(), &log).await;
                has_written = reports.iter().any(Report::has_written);
                new.set_conditions(&reports);
            }
        }
        if new != old {
            let overall = new.conditions.iter().find(|it| it.type_ == COMPLETE);
            let (state, detail) = overall.map_or(("", ""), |it| (&it.reason, &it.message));
            tracing::info!(migration = name, state, detail, "a migration has a new state");
            let metadata = json!({"resourceVersion": migration.metadata.resource_version});
            let patch = Patch::Merge(json!({"metadata": metadata, "status": new}));
            let (migrations, params) = (api::raw(&self.api), PatchParams::default());
            if let Err(error) = api::call(migrations.patch_status(&name, &params, &patch)).await {
                tracing::warn!(migration = name, %error, "cannot report on a migration");
            }
        }
        if has_written || new != old { SHORT_INTERVAL.min(self.interval) } else { self.interval }
    }

    /// Builds the job. An error holds the reason and the message of the `Complete` condition.
    async fn job(&self, migration: &DynamicObject) -> Result<Job, (&'static str, String)> {
        if let Some(path) = api::unreadable_part(&migration.data) {
            return Err(("InvalidPlan", format!("`{path}` nests deeper than 128 levels")));
        }
        // The parser's message could quote the settings.
        let plan = Plan::deserialize(&migration.data["spec"])
            .map_err(|_| ("InvalidPlan", "this version of Plimsoll cannot read the spec".into()))?;
        if plan.paused {
            return Err(("Paused", "`spec.paused` is true".into()));
        }
        if let problems @ [_, ..] = plan.problems().as_slice() {
            return Err(("InvalidPlan", problems.join("; ")));
        }
        let mut translator = None;
        if let Some((source, setup)) = plan.translator() {
            let loaded = self.context.sources.load(&self.context.runtime, source, setup).await;
            translator = Some(Arc::new(loaded.map_err(|it| (it.reason, it.message))?));
        }
        let metadata = json!({"name": migration.metadata.name, "uid": migration.metadata.uid});
        let regarding = json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Migration", "metadata": metadata});
        let home = Some(self.context.namespace.clone());
        Ok(Job { plan, translator, home, regarding: Some(regarding) })
    }
}
