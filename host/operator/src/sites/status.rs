//! Sites' conditions, and the Events that go with them.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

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
use tokio::sync::Notify;

use super::{
    controller::{GATHER, Module, Shared, World},
    outcome::{Outcome, Reason},
};
use crate::shared::{conditions, context::Context, events::Event};

const CONCURRENCY: usize = 8;
/// In bytes.
const MAX_MESSAGE: usize = 4000;
const ALL_READY: &str = "every component is ready";

/// The generation of a Site that an outcome is about, and the outcome.
type Report = (i64, Outcome);

/// What each component has last found, by the Site's UID and then by its own name.
#[derive(Default)]
pub(super) struct Reports {
    all: Mutex<HashMap<String, HashMap<String, Report>>>,
    changed: Notify,
}

impl Reports {
    pub(super) fn set(&self, component: &str, site: &Site, outcome: Outcome) {
        let (report, mut all) = ((site.generation, outcome), locked(&self.all));
        let of_site = all.entry(site.uid.clone()).or_default();
        if of_site.get(component) != Some(&report) {
            of_site.insert(component.into(), report);
            self.changed.notify_one();
        }
    }

    pub(super) fn forget(&self, component: &str) {
        locked(&self.all).values_mut().for_each(|of_site| drop(of_site.remove(component)));
    }
}

/// `NodeAgentReady` for `node-agent`.
fn condition_type(component: &str) -> String {
    let capitalized = |word: &str| {
        let mut letters = word.chars();
        letters
            .next()
            .map(|first| first.to_ascii_uppercase())
            .into_iter()
            .chain(letters)
            .collect::<String>()
    };
    component.split(|it: char| !it.is_ascii_alphanumeric()).map(capitalized).collect::<String>()
        + "Ready"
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
    world: &World,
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
    for (name, module) in &world.modules {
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
    for name in enabled.iter().filter(|name| !world.modules.contains_key(**name)) {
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

pub(super) async fn write(shared: &Shared, context: &Context, mut objects: Mirror<DynamicObject>) {
    let (mut worlds, mut backoff) = (shared.world.clone(), Backoff::default());
    let mut written = HashMap::<String, Written>::new();
    loop {
        let world = worlds.borrow_and_update().clone();
        let all = objects.borrow_and_update().clone().unwrap_or_default();
        let sites: HashMap<_, _> =
            world.sites.iter().flatten().map(|site| (site.uid.as_str(), site)).collect();
        written.retain(|uid, _| sites.contains_key(uid.as_str()));
        locked(&shared.reports.all).retain(|uid, _| sites.contains_key(uid.as_str()));

        let (mut running, mut done) = (FuturesUnordered::new(), Vec::new());
        for site in world.sites.iter().flatten() {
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
                (next(old, site, &world, &reports), json!(object.metadata.resource_version));
            let is_sent = written.get(&site.uid).is_some_and(|sent| {
                sent.versions[0] == version && sent.versions[1] != version
                    || sent.versions[1] == version
                        && next(&sent.conditions, site, &world, &reports) == sent.conditions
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
            () = api::changed(&mut worlds) => {}
            () = api::changed(&mut objects) => {}
            () = backoff.wait(), if failed => {}
        }
        tokio::time::sleep(2 * GATHER).await;
    }
}

async fn publish(
    shared: &Shared,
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
    let is_news = before.map_or(reason != "Disabled", |it| it["reason"] != reason);
    (is_news && !is_echo && reason != "Progressing").then(|| Event {
        is_warning: condition["status"] != "True",
        reason: reason.into(),
        note: text(&condition["message"]).into(),
        action: format!("Reconcile{}", condition_type(name).trim_end_matches("Ready")),
    })
}
