//! The objects that promoting a component's candidate would change, for the Sites of the moment.

use std::{collections::HashMap, sync::Arc};

use plimsoll_contract::render::Answer;
use plimsoll_engine::site::Component;
use plimsoll_kube::api;
use plimsoll_runtime::{Kind, Output};

use super::state::{SharedState, Snapshot};
use crate::shared::{context::Context, module_status::Score, registry::Version, scores};

pub(super) async fn run(shared: &SharedState, context: &Context) {
    let (mut registry, mut snapshots) = (context.registry.clone(), shared.snapshot.clone());
    // The revisions and the epoch of each component's latest comparison.
    let mut done = HashMap::<String, (String, u64)>::new();
    loop {
        let (slots, snapshot) =
            (registry.snapshot().unwrap_or_default(), snapshots.borrow_and_update().clone());
        let earlier = std::mem::take(&mut done);
        for (name, slot) in slots {
            let is_render =
                |pair: &scores::Pair<'_>| pair[0].loaded.module().manifest().kind == Kind::Render;
            let Some(pair) =
                scores::pair(&slot).filter(|pair| is_render(pair) && snapshot.sites.is_some())
            else {
                continue;
            };
            let key = (scores::revisions(pair), snapshot.epoch);
            if earlier.get(&name) != Some(&key) {
                let (versions, snapshot, score) =
                    (pair.map(Arc::clone), snapshot.clone(), Score::new(&key.0));
                if let Ok(score) =
                    tokio::task::spawn_blocking(move || compare(&versions, &snapshot, score)).await
                {
                    context.scores.replace(&name, score);
                }
            }
            done.insert(name, key);
        }
        tokio::select! {
            () = registry.changed() => {}
            () = api::changed(&mut snapshots) => {}
        }
    }
}

fn compare(versions: &[Arc<Version>; 2], snapshot: &Snapshot, mut score: Score) -> Score {
    let mut sites = snapshot.sites.clone().unwrap_or_default();
    sites.retain(|site| site.check_readable().is_ok());
    let [old, new] = versions.each_ref().map(|version| {
        let Version { name, loaded, facts, .. } = &**version;
        let component = Component { name, loaded, facts: &**facts, place: &snapshot.place };
        match component.deploy(&sites) {
            Ok(deployment) => {
                Output::Render(Answer { objects: deployment.objects(), warnings: Vec::new() })
            }
            Err(refusal) => Output::Unfit(refusal.diagnostics),
        }
    });
    let changes = plimsoll_decisions::compare(&old, &new);
    if let (Output::Render(old), Output::Render(_)) = (&old, &new) {
        let touched = changes.iter().filter(|change| change.effect != "added").count();
        score.agreements = old.objects.len().saturating_sub(touched) as u64;
    }
    score.differences = changes.len() as u64;
    for change in &changes {
        // A refusal is what the Site's own condition would say; an object's values stay unsaid.
        let is_refusal = matches!(new, Output::Unfit(_));
        score.note(change, if is_refusal { &change.quote } else { &change.detail });
    }
    score
}
