//! Sites' conditions, and the Events that go with them.

use std::collections::{HashMap, HashSet};

use futures::{StreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::api::{DynamicObject, ObjectMeta};
use plimsoll_engine::{
    json::{items, text},
    site::Site,
};
use plimsoll_kube::api::{self, ApiError, Backoff, locked};
use serde_json::{Value, json};

use super::{
    outcome::{Outcome, Reason},
    state::{DEBOUNCE, Module, SharedState, SiteReports, Snapshot},
};
use crate::shared::{conditions, context::Context, events::Event};

const CONCURRENCY: usize = 8;
const MAX_MESSAGE_BYTES: usize = 4000;
const ALL_READY: &str = "every component is ready";

/// `NodeAgentReady` for `node-agent`.
fn condition_type(component: &str) -> String {
    let words = component.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect::<String>() + "Ready"
}

/// The component that one of our conditions is about. The message starts with that name, which
/// distinguishes our conditions from other writers' even after the Module is gone.
fn component_of(condition: &Value) -> Option<&str> {
    let (name, _) = text(&condition["message"]).strip_prefix('`')?.split_once("`: ")?;
    (condition["type"] == condition_type(name) || condition["type"] == "Ready").then_some(name)
}

/// Computes a Site's conditions from its `old` ones and its components' reports.
fn compute(old: &[Value], site: &Site, snapshot: &Snapshot, reports: &SiteReports) -> Vec<Value> {
    let find = |type_: &str| old.iter().find(|it| it["type"] == type_);
    let condition = |type_: &str, Outcome { reason, message }: &Outcome| {
        let message = conditions::message(message);
        let status = if reason.is_ready() { "True" } else { "False" };
        let same = find(type_).filter(|it| it["status"] == status);
        let since = same.map(|it| it["lastTransitionTime"].clone());
        json!({
            "type": type_,
            "status": status,
            "reason": reason.as_str(),
            "message": message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)],
            "observedGeneration": site.generation,
            "lastTransitionTime": since.unwrap_or_else(|| format!("{:.0}", Timestamp::now()).into()),
        })
    };
    let prefixed = |name: &str, outcome: &Outcome| {
        outcome.reason.because(format!("`{name}`: {}", outcome.message))
    };
    let enabled: Vec<_> =
        site.components().filter(|(_, it)| it["enabled"] == true).map(|(name, _)| name).collect();

    let (mut ours, mut overall, mut old_ready) =
        (Vec::new(), Reason::Reconciled.because(ALL_READY), None);
    for (name, module) in &snapshot.modules {
        let type_ = condition_type(name);
        let before = find(&type_).filter(|it| component_of(it) == Some(name));
        let is_needed =
            enabled.contains(&name) || before.is_some_and(|it| it["reason"] != "Disabled");
        let outcome = match module {
            Module::Active(..) => {
                reports.get(name).filter(|it| it.0 == site.generation).map(|it| it.1.clone())
            }
            Module::Broken(why) if is_needed => Some(Reason::ModuleNotReady.because(why)),
            Module::Loading if is_needed => None,
            _ => {
                ours.extend(before.cloned());
                continue;
            }
        };
        if let Some(outcome) = outcome.map(|outcome| prefixed(name, &outcome)) {
            ours.push(condition(&type_, &outcome));
            overall = overall.worst(outcome);
            continue;
        }
        // Keep what an earlier leader wrote until this one has a report.
        ours.extend(before.cloned());
        if before.is_none_or(|it| it["observedGeneration"] != site.generation) {
            overall = overall.worst(prefixed(name, &Outcome::applying()));
        } else {
            old_ready = find("Ready");
        }
    }
    let missing = Reason::ModuleNotReady.because("there is no render Module of that name");
    for name in enabled.iter().filter(|name| !snapshot.modules.contains_key(**name)) {
        overall = overall.worst(prefixed(name, &missing));
    }
    let is_ours = |it: &Value| component_of(it).is_some() || it["message"] == ALL_READY;
    if find("Ready").is_none_or(is_ours) {
        let kept = old_ready.filter(|_| overall.reason.is_ready()).cloned();
        ours.push(kept.unwrap_or_else(|| condition("Ready", &overall)));
    }

    // Keep the existing order, or two writers could reorder the list for ever.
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

/// The latest write. The watch may not have reported it yet, or the schema may have changed it.
struct Written {
    old_version: Value,
    new_version: Value,
    conditions: Vec<Value>,
}

pub(super) async fn write(shared: &SharedState, context: &Context) {
    let mut objects = shared.sites.subscribe();
    let (mut snapshots, mut backoff) = (shared.snapshot.subscribe(), Backoff::default());
    let mut written = HashMap::<String, Written>::new();
    loop {
        let snapshot = snapshots.borrow_and_update().clone();
        let all = objects.borrow_and_update().clone().unwrap_or_default();
        let uids: HashSet<_> = snapshot.sites.iter().flatten().map(|site| &site.uid).collect();
        written.retain(|uid, _| uids.contains(uid));
        locked(&shared.reports.all).retain(|uid, _| uids.contains(uid));

        let mut updates = Vec::new();
        for site in snapshot.sites.iter().flatten() {
            let Some(object) = all.get(site.name()) else { continue };
            let ObjectMeta { uid, generation, .. } = &object.metadata;
            if uid.as_ref() == Some(&site.uid) && *generation == Some(site.generation) {
                updates.push(update(
                    shared,
                    context,
                    &snapshot,
                    site,
                    object,
                    written.get(&site.uid),
                ));
            }
        }
        let done: Vec<_> = stream::iter(updates).buffer_unordered(CONCURRENCY).collect().await;
        let failed = done.iter().any(Result::is_err);
        written.extend(done.into_iter().flatten().flatten());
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

/// Writes the Site's conditions if they have changed, and returns the write under the Site's UID.
async fn update(
    shared: &SharedState,
    context: &Context,
    snapshot: &Snapshot,
    site: &Site,
    object: &DynamicObject,
    last: Option<&Written>,
) -> Result<Option<(String, Written)>, ApiError> {
    let reports = locked(&shared.reports.all).get(&site.uid).cloned().unwrap_or_default();
    let (old, version) =
        (items(&object.data["status"]["conditions"]), json!(object.metadata.resource_version));
    let new = compute(old, site, snapshot, &reports);
    let is_sent = last.is_some_and(|sent| match sent.new_version == version {
        true => compute(&sent.conditions, site, snapshot, &reports) == sent.conditions,
        false => sent.old_version == version,
    });
    let Some(served) = shared.served.get().filter(|_| new != old && !is_sent) else {
        return Ok(None);
    };
    let (key, live) =
        (shared.kind.key(site.name()), json!({"metadata": {"resourceVersion": version}}));
    let stored =
        shared.remote.at(served, &key).merge_patch_status(&live, json!({"conditions": new})).await;
    if let Some(error) = stored.as_ref().err().filter(|error| !error.is_conflict()) {
        tracing::warn!(site = site.name(), %error, "cannot write a Site's status");
    }
    let new_version = stored?["metadata"]["resourceVersion"].clone();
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
    Ok(Some((site.uid.clone(), Written { old_version: version, new_version, conditions: new })))
}

/// The Event for a changed condition. Intermediate states such as `Progressing` get none.
fn event(old: &[Value], condition: &Value, all: &[Value]) -> Option<Event> {
    let (name, reason) = (component_of(condition)?, text(&condition["reason"]));
    let before = old.iter().find(|it| it["type"] == condition["type"]);
    let is_duplicate =
        condition["type"] == "Ready" && all.iter().any(|it| it["type"] == condition_type(name));
    let has_changed = before.map_or(reason != "Disabled", |it| it["reason"] != reason);
    (has_changed && !is_duplicate && reason != "Progressing").then(|| Event {
        is_warning: condition["status"] != "True",
        reason: reason.into(),
        note: text(&condition["message"]).into(),
        action: format!("Reconcile{}", condition_type(name).trim_end_matches("Ready")),
    })
}
