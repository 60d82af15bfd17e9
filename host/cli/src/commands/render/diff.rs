//! `render --site --diff`.

use anyhow::Context;
use plimsoll_contract::Diagnostic;
use plimsoll_engine::{
    site::{ComponentPlan, Destination, Site},
    text::unified_diff,
};
use plimsoll_kube::facts::LiveFacts;
use plimsoll_operator::sites::{Difference, LiveCluster};
use plimsoll_runtime::Facts;
use serde_json::{Value, json};

use crate::{Result, Status, commands::kube::KubeFlags, output};

pub(super) fn run(
    given: &[Value],
    mut place: Destination,
    plan: impl Fn(&[Site], &Destination, &dyn Facts) -> Result<Vec<ComponentPlan>>,
    cluster: &KubeFlags,
    as_json: bool,
) -> Result {
    let threads =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let threads = threads.context("cannot start threads")?;
    let client = threads.block_on(cluster.client())?;
    let facts = threads.block_on(async { LiveFacts::new(client.clone()) });
    let live = LiveCluster::new(client);
    let sites = threads.block_on(live.sites(given))?;
    if place.cluster.api_server_endpoint.is_none() {
        place.cluster.api_server_endpoint = threads.block_on(live.endpoint())?;
    }
    let plans = plan(&sites, &place, &facts)?;
    let is_given = |site: &Site| given.iter().any(|it| it["metadata"]["name"] == site.name());
    let found = threads.block_on(live.compare(&plans, is_given));
    match as_json {
        false => output::results(|out| {
            found.differences.iter().try_for_each(|it| out.write_all(unified(it).as_bytes()))
        })?,
        true => {
            let entry = |it: &Difference| json!({"object": it.key.path(), "action": action(it), "before": it.before, "after": it.after});
            output::json(
                &json!({"changes": found.differences.iter().map(entry).collect::<Value>()}),
            )?
        }
    }
    if !found.refusals.is_empty() {
        return Err(found.refusals.into_iter().map(Diagnostic::new).collect::<Vec<_>>().into());
    }
    Ok(if found.differences.is_empty() { Status::Clean } else { Status::Findings })
}

fn action(difference: &Difference) -> &'static str {
    match difference {
        Difference { before: None, .. } => "create",
        Difference { after: None, .. } => "delete",
        Difference { recreated: true, .. } => "recreate",
        _ => "update",
    }
}

fn unified(difference: &Difference) -> String {
    let [before, after] = [&difference.before, &difference.after]
        .map(|side| side.as_ref().map(plimsoll_yaml::to_string).unwrap_or_default());
    let path = difference.key.path();
    let path = output::plain(&path);
    let lines = unified_diff(&before, &after);
    format!("--- live/{path}\n+++ rendered/{path}\t({})\n{lines}", action(difference))
}
