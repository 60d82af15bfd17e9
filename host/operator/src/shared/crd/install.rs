//! Applies the operator's own CustomResourceDefinitions as it starts.

use std::time::Duration;

use anyhow::Context;
use kube::Client;
use plimsoll_engine::json::text;
use plimsoll_kube::{api::Backoff, discovery::Discovery};
use serde_json::Value;
use tokio::task::JoinSet;

use super::own::apply_own;

/// How long startup waits to apply definitions whose kinds are already served.
const START_TIMEOUT: Duration = Duration::from_secs(3);

/// Returns once the definitions are applied, or at least served.
///
/// A webhook may block the apply, even one that only this operator can answer. So if earlier
/// definitions exist, the operator starts and keeps retrying in `tasks`.
pub(crate) async fn install(
    client: Client,
    definitions: Vec<Value>,
    tasks: &mut JoinSet<()>,
) -> anyhow::Result<()> {
    let mut applying = Box::pin(apply(client.clone(), definitions.clone()));
    loop {
        match tokio::time::timeout(START_TIMEOUT, &mut applying).await {
            Ok(outcome) => return outcome,
            Err(_) if are_served(&client, &definitions).await => break,
            Err(_) => {}
        }
    }
    tasks.spawn(async {
        if let Err(error) = applying.await {
            tracing::error!(error = format!("{error:#}"), "gave up applying the definitions");
        }
    });
    Ok(())
}

async fn apply(client: Client, definitions: Vec<Value>) -> anyhow::Result<()> {
    for definition in &definitions {
        let name = text(&definition["metadata"]["name"]);
        let mut backoff = Backoff::default();
        while let Err(error) = apply_own(client.clone(), definition).await {
            if matches!(error.code, Some(400 | 401 | 403 | 422))
                && !are_served(&client, &definitions).await
            {
                return Err(error).with_context(|| format!("cannot apply the definition `{name}`"));
            }
            // A conflict is expected when replicas start together.
            if !error.is_conflict() {
                tracing::warn!(definition = name, %error, "cannot apply a definition");
            }
            backoff.wait().await;
        }
    }
    Ok(())
}

async fn are_served(client: &Client, definitions: &[Value]) -> bool {
    let served = Discovery::new(client.clone()).resources("plimsoll.dev/v1alpha1").await;
    let served = served.unwrap_or_default();
    let mut plurals = definitions.iter().map(|it| &it["spec"]["names"]["plural"]);
    plurals.all(|plural| served.iter().any(|found| *plural == *found.name))
}
