//! Sites' conditions, and the Events that go with them.

use std::{collections::HashMap, sync::Arc};

use futures::{StreamExt, stream::FuturesUnordered};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::api::DynamicObject;
use plimsoll_engine::{
    json::{items, text},
    site::Site,
};
use plimsoll_kube::api::{self, Backoff, Mirror, locked};
use serde_json::{Value, json};

use super::{
    outcome::{Outcome, Reason},
    state::{DEBOUNCE, Module, Report, SharedState, Snapshot},
};
use crate::shared::{conditions, context::Context, events::Event};

const CONCURRENCY: usize = 8;
/// In bytes.
const MAX_MESSAGE: usize = 4000;
const ALL_READY: &str = "every component is ready";

/// `NodeAgentReady` for `node-agent`.
fn condition_type(component: &str) -> String {
    let words = component.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect::<String>() + "Ready"
}

/// The component that a condition of ours is about. Its message starts with that name, which
/// tells it from another writer's even after the Module is gone.
fn subject(condition: &Value) -> Option<&str> {
    let (name, _) = text(&condition["message"]).strip_prefix('`')?.split_once("`: ")?;
    (condition["type"] == condition_type(name) || condition["type"] == "Ready").then_some(name)
}

fn shortened(message: &str, most: usize) -> &str {
    &message[..message.floor_char_boundary(most)]
}

/// The conditions that follow `old`.
fn next(
    old: &[Value],
    site: &Site,
    snapshot: &Snapshot,
    reports: &HashMap<String, Report>,
) -> Vec<Value> {
    let find = |type_: &str| old.iter().find(|it| it["type"] == type_);
    let condition = |type_: &str, Outcome { reason, message }: &Outcome| {
        let status = if reason.is_ready() { "True" } else { "False" };
        let since = find(type_)
            .filter(|it| it["status"] == status)
            .map(|it| it["lastTransitionTime"].clone());
        json!({
            "type": type_,
            "status": status,
            "reason": reason.as_str(),
            "message": shortened(&conditions::message(message), MAX_MESSAGE),
            "observedGeneration": site.generation,
            "lastTransitionTime": since.unwrap_or_else(|| format!("{:.0}", Timestamp::now()).into()),
        })
    };
    let about = |name: &str, outcome: &Outcome| {
        outcome.reason.because(format!("`{name}`: {}", outcome.message))
    };
    let enabled: Vec<_> =
        site.components().filter(|(_, it)| it["enabled"] == true).map(|(name, _)| name).collect();

    let (mut ours, mut overall, mut unknown) =
        (Vec::new(), Reason::Reconciled.because(ALL_READY), None);
    for (name, module) in &snapshot.modules {
        let type_ = condition_type(name);
        let before = find(&type_).filter(|it| subject(it) == Some(name));
        let matters =
            enabled.contains(&name) || before.is_some_and(|it| it["reason"] != "Disabled");
        let outcome = match module {
            Module::Active { .. } => {
                reports.get(name).filter(|it| it.0 == site.generation).map(|it| it.1.clone())
            }
            Module::Broken(why) if matters => Some(Reason::ModuleNotReady.because(why)),
            Module::Loading if matters => None,
            _ => {
                ours.extend(before.cloned());
                continue;
            }
        };
        match outcome.map(|outcome| about(name, &outcome)) {
            Some(outcome) => {
                ours.push(condition(&type_, &outcome));
                overall = overall.and(outcome);
            }
            // What an earlier leader wrote stands until this one knows better.
            None => {
                ours.extend(before.cloned());
                if before.is_none_or(|it| it["observedGeneration"] != site.generation) {
                    overall =
                        overall.and(about(name, &Reason::Progressing.because("being applied")));
                } else {
                    unknown = find("Ready");
                }
            }
        }
    }
    for name in enabled.iter().filter(|name| !snapshot.modules.contains_key(**name)) {
        overall = overall.and(about(
            name,
            &Reason::ModuleNotReady.because("there is no render Module of that name"),
        ));
    }
    let is_ours = |it: &Value| subject(it).is_some() || it["message"] == ALL_READY;
    if find("Ready").is_none_or(is_ours) {
        let standing = unknown.filter(|_| overall.reason.is_ready()).cloned();
        ours.push(standing.unwrap_or_else(|| condition("Ready", &overall)));
    }

    // Each stays where it is, or two writers could reorder the list for ever.
    let mut all = Vec::new();
    for before in old {
        match ours.iter().position(|it| it["type"] == before["type"]) {
            Some(index) => all.push(ours.remove(index)),
            None if is_ours(before) => {}
            None => all.push(before.clone()),
        }
    }
    for condition in ours {
        if !all.iter().any(|it| it["type"] == condition["type"]) {
            all.push(condition);
        }
    }
    all
}

/// A write that the watch has yet to report, or that the kind's schema did not keep as it was sent.
struct Written {
    versions: [Value; 2],
    conditions: Vec<Value>,
}

pub(super) async fn write(
    shared: &SharedState,
    context: &Context,
    mut objects: Mirror<DynamicObject>,
) {
    let (mut snapshots, mut backoff) = (shared.snapshot.clone(), Backoff::default());
    let mut written = HashMap::<String, Written>::new();
    loop {
        let snapshot = snapshots.borrow_and_update().clone();
        let all = objects.borrow_and_update().clone().unwrap_or_default();
        let sites: HashMap<_, _> =
            snapshot.sites.iter().flatten().map(|site| (site.uid.as_str(), site)).collect();
        written.retain(|uid, _| sites.contains_key(uid.as_str()));
        locked(&shared.reports.all).retain(|uid, _| sites.contains_key(uid.as_str()));

        let (mut running, mut done) = (FuturesUnordered::new(), Vec::new());
        for site in snapshot.sites.iter().flatten() {
            let is_it = |it: &&Arc<DynamicObject>| {
                it.metadata.uid.as_ref() == Some(&site.uid)
                    && it.metadata.generation == Some(site.generation)
            };
            let Some(object) = all.get(site.name()).filter(is_it) else { continue };
            if running.len() == CONCURRENCY {
                done.extend(running.next().await);
            }
            let reports = locked(&shared.reports.all).get(&site.uid).cloned().unwrap_or_default();
            let old = items(&object.data["status"]["conditions"]);
            let (new, version) =
                (next(old, site, &snapshot, &reports), json!(object.metadata.resource_version));
            let is_sent = written.get(&site.uid).is_some_and(|sent| {
                sent.versions[0] == version && sent.versions[1] != version
                    || sent.versions[1] == version
                        && next(&sent.conditions, site, &snapshot, &reports) == sent.conditions
            });
            if new != old && !is_sent {
                running.push(publish(shared, context, site, old, new, version));
            }
        }
        done.extend(running.collect::<Vec<_>>().await);
        let failed = done.iter().any(Option::is_none);
        written.extend(done.into_iter().flatten());
        if !failed {
            backoff.reset();
        }
        tokio::select! {
            () = shared.reports.changed.notified() => {}
            () = api::changed(&mut snapshots) => {}
            () = api::changed(&mut objects) => {}
            () = backoff.wait(), if failed => {}
        }
        tokio::time::sleep(2 * DEBOUNCE).await;
    }
}

async fn publish(
    shared: &SharedState,
    context: &Context,
    site: &Site,
    old: &[Value],
    new: Vec<Value>,
    version: Value,
) -> Option<(String, Written)> {
    let (served, key) = (shared.served.borrow().clone()?, shared.kind.key(site.name()));
    let live = json!({"metadata": {"resourceVersion": version}});
    let stored = match shared
        .remote
        .at(&served, &key)
        .merge_patch_status(&live, json!({"conditions": new}))
        .await
    {
        Ok(stored) => stored,
        Err(error) => {
            if !error.is_conflict() {
                tracing::warn!(site = site.name(), %error, "cannot write a Site's status");
            }
            return None;
        }
    };
    let reference = ObjectReference {
        api_version: Some(shared.kind.api_version()),
        kind: Some(key.kind),
        name: Some(key.name),
        uid: Some(site.uid.clone()),
        ..ObjectReference::default()
    };
    for event in new.iter().filter_map(|condition| event(old, condition, &new)) {
        context.events.publish(&reference, event).await;
    }
    let versions = [version, stored["metadata"]["resourceVersion"].clone()];
    Some((site.uid.clone(), Written { versions, conditions: new }))
}

/// An Event tells where a component has come to rest, not each step on its way.
fn event(old: &[Value], condition: &Value, all: &[Value]) -> Option<Event> {
    let (name, reason) = (subject(condition)?, text(&condition["reason"]));
    let before = old.iter().find(|it| it["type"] == condition["type"]);
    let is_echo =
        condition["type"] == "Ready" && all.iter().any(|it| it["type"] == condition_type(name));
    let has_changed = before.map_or(reason != "Disabled", |it| it["reason"] != reason);
    (has_changed && !is_echo && reason != "Progressing").then(|| Event {
        is_warning: condition["status"] != "True",
        reason: reason.into(),
        note: text(&condition["message"]).into(),
        action: format!("Reconcile{}", condition_type(name).trim_end_matches("Ready")),
    })
}
