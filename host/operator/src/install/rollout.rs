//! Checks whether the operator is ready, and waits for it.

use std::time::Duration;

use anyhow::{Result, bail};
use plimsoll_engine::json::{is_terminating, items, text};
use plimsoll_kube::{
    apply::{Applier, Reference},
    health::{self, Health, condition},
};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::{NAME, Progress};

const POLL: Duration = Duration::from_millis(500);

pub(super) fn deployment(namespace: &str) -> Reference {
    Reference::new("apps/v1", "Deployment", namespace, NAME)
}

/// Why a Deployment's rollout is not complete, if it is not.
pub(super) fn deployment_problem(deployment: &Value) -> Option<String> {
    let state = match health::of(deployment) {
        Health::Current => return None,
        Health::InProgress(state) | Health::Failed(state) => state,
        Health::Terminating => "is being deleted".into(),
    };
    Some(format!("{} {state}", Reference::to(deployment)))
}

/// Describes the first of the operator's CRDs that cannot be used.
pub(super) async fn unhealthy_definition(cluster: &Applier) -> Result<Option<String>> {
    for definition in crate::definitions() {
        let target = Reference::to(&definition);
        let problem = match cluster.get(&target).await? {
            None => "is missing",
            Some(live) if is_terminating(&live) => "is being deleted",
            Some(live) if condition(&live, "Established", "True").is_none() => "is not established",
            Some(_) => continue,
        };
        return Ok(Some(format!("{target} {problem}")));
    }
    Ok(None)
}

/// Why the operator in `namespace` is not ready, if it is not.
pub(super) async fn blocker(cluster: &Applier, namespace: &str) -> Result<Option<String>> {
    let name = deployment(namespace);
    let missing = format!("there is no {name}");
    let Some(live) = cluster.get(&name).await? else { return Ok(Some(missing)) };
    let Some(state) = deployment_problem(&live) else { return unhealthy_definition(cluster).await };
    let pods =
        cluster.list("v1", "Pod", namespace, &format!("app.kubernetes.io/name={NAME}")).await?;
    let cause = pods.iter().find_map(pod_problem).map(|cause| format!(": {cause}"));
    Ok(Some(state + &cause.unwrap_or_default()))
}

fn pod_problem(pod: &Value) -> Option<String> {
    let containers = items(&pod["status"]["containerStatuses"]);
    let waiting = containers.iter().map(|it| &it["state"]["waiting"]);
    let mut causes = waiting.chain(condition(pod, "PodScheduled", "False"));
    let cause = causes.find(|it| it["message"].is_string())?;
    let (reason, message) = (text(&cause["reason"]), text(&cause["message"]));
    Some(format!("Pod `{}`: {reason}: {message}", text(&pod["metadata"]["name"])))
}

/// Polls until `blocker` returns `None`, and reports each new reason.
pub(super) async fn wait(
    timeout: Duration,
    progress: Progress<'_>,
    blocker: impl AsyncFn() -> Result<Option<String>>,
) -> Result<()> {
    let (deadline, mut reported) = (Instant::now() + timeout, String::new());
    loop {
        let state = match blocker().await {
            Ok(None) => return Ok(()),
            Ok(Some(state)) => state,
            // A brief outage of the API server does not fail the rollout.
            Err(error) => format!("{error:#}"),
        };
        if Instant::now() >= deadline {
            bail!("gave up after {} s: {state}", timeout.as_secs());
        }
        if state != reported {
            progress(&format!("waiting: {state}"));
            reported = state;
        }
        sleep(POLL).await;
    }
}
