//! Reports the objects that promoting a component's candidate would change for the current Sites.

use std::{collections::HashMap, sync::Arc};

use plimsoll_contract::render::Answer;
use plimsoll_engine::site::Component;
use plimsoll_kube::api;
use plimsoll_runtime::{Kind, Output};
use tokio::task::spawn_blocking;

use super::state::{SharedState, Snapshot};
use crate::shared::{context::Context, module_status::Score, registry::Version, scores};

pub(super) async fn run(shared: &SharedState, context: &Context) {
    let (mut registry, mut snapshots) = (context.registry.clone(), shared.snapshot.subscribe());
    // The revisions and the epoch of each component's latest comparison.
    let mut compared = HashMap::<String, (String, u64)>::new();
    loop {
        let entries = registry.snapshot().unwrap_or_default();
        let snapshot = snapshots.borrow_and_update().clone();
        let earlier = std::mem::take(&mut compared);
        for (name, entry) in entries {
            let Some(pair) = scores::pair(&entry) else { continue };
            if pair[0].loaded.module().manifest().kind != Kind::Render || snapshot.sites.is_none() {
                continue;
            }
            let key = (scores::revisions(pair), snapshot.epoch);
            if earlier.get(&name) != Some(&key) {
                let (versions, snapshot) = (pair.map(Arc::clone), snapshot.clone());
                let namespace = shared.operator_namespace.clone();
                let compare = spawn_blocking(move || compare(&versions, &snapshot, &namespace));
                if let Ok(score) = compare.await {
                    context.scores.replace(&name, score);
                }
            }
            compared.insert(name, key);
        }
        tokio::select! {
            () = registry.changed() => {}
            () = api::changed(&mut snapshots) => {}
        }
    }
}

fn compare(versions: &[Arc<Version>; 2], snapshot: &Snapshot, operator_namespace: &str) -> Score {
    let mut sites = snapshot.sites.clone().unwrap_or_default();
    sites.retain(|site| site.check_readable().is_ok());
    let [old, new] = versions.each_ref().map(|version| {
        let Version { name, loaded, facts, .. } = &**version;
        let component = Component { name, loaded, facts: &**facts, place: &snapshot.destination };
        let rendered = |objects| Output::Render(Answer { objects, warnings: Vec::new() });
        let plan =
            component.placed(&version.component).in_cluster(operator_namespace).deploy(&sites);
        plan.map_or_else(|error| Output::Unfit(error.diagnostics), |plan| rendered(plan.objects()))
    });
    let mut score = Score::new(&scores::revisions(versions.each_ref()));
    let changes = plimsoll_decisions::compare(&old, &new);
    if let (Output::Render(old), Output::Render(_)) = (&old, &new) {
        let touched = changes.iter().filter(|change| change.effect != "added").count();
        score.agreements = old.objects.len().saturating_sub(touched) as u64;
    }
    score.differences = changes.len() as u64;
    for change in &changes {
        // The Site's condition would show a refusal too. An object's values are never quoted.
        let is_refusal = matches!(new, Output::Unfit(_));
        score.note(change, if is_refusal { &change.quote } else { &change.detail });
    }
    score
}
