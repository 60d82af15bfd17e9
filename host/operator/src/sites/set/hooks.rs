//! Runs the hooks of one event as Helm does, in steps that a new leader can continue.
//!
//! A hook's object carries the run that created it, and the release's Secret lists the Jobs and
//! Pods that have succeeded. So nothing runs twice, even if its object is deleted afterwards.

use kube::api::DeleteParams;
use plimsoll_engine::{
    json::{is_terminating, remove, text},
    site::{DeletePolicy, Hook},
};
use plimsoll_kube::{
    discovery::Served,
    health::{self, Health},
    objects::Run,
};
use serde_json::{Value, json};

use super::{Reconciler, release::Running, served};
use crate::sites::{
    outcome::{Reason, Result, Stop},
    ownership,
};

const RUN_ANNOTATION: &str = "plimsoll.dev/hook-run";
const TTL: &str = "ttlSecondsAfterFinished";

fn run_of(live: &Value) -> &str {
    text(&live["metadata"]["annotations"][RUN_ANNOTATION])
}

/// Whether a Job or a Pod has succeeded, or why it has failed. `None` while it runs.
fn result_of(live: &Value) -> Option<Result<(), String>> {
    match health::of(live) {
        Health::Failed(why) => Some(Err(why)),
        _ if live["status"]["phase"] == "Succeeded" => Some(Ok(())),
        _ => health::condition(live, "Complete", "True").map(|_| Ok(())),
    }
}

fn age_in_seconds(live: &Value) -> i64 {
    let created = text(&live["metadata"]["creationTimestamp"]).parse::<jiff::Timestamp>();
    created.map_or(0, |it| jiff::Timestamp::now().as_second() - it.as_second())
}

impl Reconciler<'_> {
    /// Returns once all hooks of `event` have succeeded, and otherwise stops with what they are doing.
    pub(super) async fn run_hooks(&mut self, running: &mut Running, event: &str) -> Result<()> {
        if running.state.progress.events.contains(event) {
            return Ok(());
        }
        let all = running.hooks.clone();
        let hooks = Hook::of_event(&all, event);
        self.check_failure(running, &hooks).await?;
        for (index, hook) in hooks.iter().enumerate() {
            let id = hook.desired.key.path();
            if running.state.progress.hooks.contains(&id) {
                continue;
            }
            let (served, live) = self.start_hook(running, hook, event).await?;
            if !hook.is_awaited() {
                continue;
            }
            let (key, timeout) = (&hook.desired.key, running.state.record.hook_timeout_seconds);
            let is_late = age_in_seconds(&live) >= timeout.into();
            match result_of(&live)
                .or(is_late.then(|| Err(format!("has not finished after {timeout} s"))))
            {
                None => {
                    return Reason::Progressing.stop(format!("waits for the {event} hook {key}"));
                }
                Some(Ok(())) => {
                    running.state.progress.hooks.insert(id);
                    running.save().await?;
                    if let Some(ttl) = hook.desired.object()["spec"].get(TTL) {
                        let handle = self.shared.remote.at(&served, key);
                        // If this fails, a finished Job stays until the hook runs again.
                        drop(handle.merge_patch(&live, json!({"spec": {TTL: ttl}})).await);
                    }
                }
                Some(Err(why)) => {
                    let retry = match hook.is_deleted(DeletePolicy::Failed) {
                        true => format!("remove the key `failure` from {}", running.secret.key),
                        false => format!("delete the {}", key.kind),
                    };
                    let failure =
                        format!("the {event} hook {key} {why} (to run it again, {retry})");
                    (running.state.progress.failed, running.state.failure) =
                        (Some(id), Some(failure.clone()));
                    running.save().await?;
                    self.delete_hooks(&[hook], DeletePolicy::Failed).await?;
                    self.delete_hooks(&hooks[..index], DeletePolicy::Succeeded).await?;
                    return Reason::HookFailed.stop(failure);
                }
            }
        }
        self.delete_hooks(&hooks, DeletePolicy::Succeeded).await?;
        running.state.progress.hooks.clear();
        running.state.progress.events.insert(event.into());
        running.save().await
    }

    /// Stops at a recorded failure, unless a user has asked for the hook to run again.
    async fn check_failure(&self, running: &mut Running, hooks: &[&Hook]) -> Result<()> {
        let Some(id) = &running.state.progress.failed else { return Ok(()) };
        let failed = hooks.iter().find(|it| it.desired.key.path() == *id);
        match (failed, running.state.failure.clone()) {
            (Some(hook), Some(failure)) => {
                let live = self.read_hook(hook).await?.1.filter(|it| !is_terminating(it));
                // One that only took too long may have succeeded since.
                let stands = live.is_some_and(|it| result_of(&it) != Some(Ok(())));
                if stands || hook.is_deleted(DeletePolicy::Failed) {
                    return Reason::HookFailed.stop(failure);
                }
            }
            _ => running.state.progress.retries += 1,
        }
        (running.state.progress.failed, running.state.failure) = (None, None);
        running.save().await
    }

    async fn read_hook(&self, hook: &Hook) -> Result<(Served, Option<Value>)> {
        let (remote, key) = (&self.shared.remote, &hook.desired.key);
        let served = served(remote, &hook.desired).await?;
        // The watch wakes the set when the hook ends or is deleted.
        self.shared.watches.cache(&served.resource);
        let live = remote.at(&served, key).get().await.map_err(Stop::failed("read", key))?;
        Ok((served, live))
    }

    /// Creates the hook's object, unless this run has done so already.
    async fn start_hook(
        &mut self,
        running: &Running,
        hook: &Hook,
        event: &str,
    ) -> Result<(Served, Value)> {
        let (desired, key) = (&*hook.desired, &hook.desired.key);
        let this_event = format!("{}/{event}/", running.state.record.run);
        let run = format!("{this_event}{}", running.state.progress.retries);
        let (served, live) = self.read_hook(hook).await?;
        let handle = self.shared.remote.at(&served, key);
        let being_deleted =
            || Reason::Progressing.stop(format!("waits until the earlier {key} is deleted"));
        match live {
            Some(live) if is_terminating(&live) => return being_deleted(),
            Some(live) if run_of(&live) == run => return Ok((served, live)),
            Some(live) => {
                ownership::of(desired, &live, &self.set.id, |it, id| self.is_claimed(it, id, key))?;
                // An earlier Job cannot be changed, and its result says nothing about this revision.
                if hook.is_deleted(DeletePolicy::BeforeCreation) || hook.is_awaited() {
                    self.confirm_site().await?;
                    let deleted = handle.delete(&live, DeleteParams::background()).await;
                    self.log("pruned", key);
                    if !deleted.map_err(Stop::failed("delete", key))? {
                        return being_deleted();
                    }
                }
            }
            None => {}
        }
        let mut object = desired.object();
        object["metadata"]["annotations"][RUN_ANNOTATION] = run.into();
        // A Job that deleted itself before its result was read would run again.
        if let Some(spec) = object.get_mut("spec").filter(|_| hook.is_awaited()) {
            remove(spec, TTL);
        }
        self.confirm_site().await?;
        let live =
            handle.apply(&object, Run::Real).await.map_err(Stop::failed("create the hook", key))?;
        self.log("applied", key);
        Ok((served, live))
    }

    /// Deletes those of `hooks` that have `policy`, the last one first.
    async fn delete_hooks(&self, hooks: &[&Hook], policy: DeletePolicy) -> Result<()> {
        for hook in hooks.iter().rev().filter(|it| it.is_deleted(policy)) {
            let (key, (served, live)) = (&hook.desired.key, self.read_hook(hook).await?);
            if let Some(live) = live.filter(|it| !is_terminating(it) && !run_of(it).is_empty()) {
                let deleted = self
                    .shared
                    .remote
                    .at(&served, key)
                    .delete(&live, DeleteParams::background())
                    .await;
                deleted.map_err(Stop::failed("delete", key))?;
                self.log("pruned", key);
            }
        }
        Ok(())
    }
}
