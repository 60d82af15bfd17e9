//! Whether the operator is up, and what it is waiting for if not.

use std::time::Duration;

use anyhow::bail;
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

/// What keeps a Deployment's rollout from being complete.
pub(super) fn unfinished(deployment: &Value) -> Option<String> {
    let state = match health::of(deployment) {
        Health::Current => return None,
        Health::InProgress(state) | Health::Failed(state) => state,
        Health::Terminating => "is being deleted".into(),
    };
    Some(format!("{} {state}", Reference::to(deployment)))
}

/// The first of the operator's definitions that cannot be used.
pub(super) async fn unhealthy_definition(cluster: &Applier) -> anyhow::Result<Option<String>> {
    for definition in crate::definitions() {
        let at = Reference::to(&definition);
        let problem = match cluster.get(&at).await? {
            None => "is missing",
            Some(live) if is_terminating(&live) => "is being deleted",
            Some(live) if condition(&live, "Established", "True").is_none() => "is not established",
            Some(_) => continue,
        };
        return Ok(Some(format!("{at} {problem}")));
    }
    Ok(None)
}

/// What keeps the operator in `namespace` from being ready.
pub(super) async fn obstacle(cluster: &Applier, namespace: &str) -> anyhow::Result<Option<String>> {
    let at = deployment(namespace);
    let Some(live) = cluster.get(&at).await? else { return Ok(Some(format!("there is no {at}"))) };
    let Some(state) = unfinished(&live) else { return unhealthy_definition(cluster).await };
    let pods =
        cluster.list("v1", "Pod", namespace, &format!("app.kubernetes.io/name={NAME}")).await?;
    Ok(Some(match pods.iter().find_map(pod_problem) {
        Some(cause) => format!("{state}: {cause}"),
        None => state,
    }))
}

fn pod_problem(pod: &Value) -> Option<String> {
    let waiting =
        items(&pod["status"]["containerStatuses"]).iter().map(|it| &it["state"]["waiting"]);
    let cause = waiting
        .chain(condition(pod, "PodScheduled", "False"))
        .find(|it| it["message"].is_string())?;
    let (reason, message) = (text(&cause["reason"]), text(&cause["message"]));
    Some(format!("Pod `{}`: {reason}: {message}", text(&pod["metadata"]["name"])))
}

/// Asks until nothing is in the way, and tells of each new obstacle.
pub(super) async fn wait(
    timeout: Duration,
    progress: Progress<'_>,
    obstacle: impl AsyncFn() -> anyhow::Result<Option<String>>,
) -> anyhow::Result<()> {
    let (deadline, mut reported) = (Instant::now() + timeout, String::new());
    loop {
        let state = match obstacle().await {
            Ok(None) => return Ok(()),
            Ok(Some(state)) => state,
            // An API server that is away for a moment has not failed the rollout.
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
