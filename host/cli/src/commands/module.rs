//! `plimsoll module`.

use std::{
    io::{self, Write},
    time::{Duration, Instant},
};

use kube::{
    Api, ResourceExt,
    api::{DynamicObject, ListParams, Patch, PatchParams},
};
use plimsoll_kube::api::{ApiError, RawObject, raw};
use plimsoll_operator::{
    ModuleStatus, ROLLBACK_ANNOTATION, RolloutPhase, RolloutStatus, VersionStatus, module_api,
    promotion_patch,
};
use serde_json::{Value, json};

use super::{
    kube::{KubeFlags, Live},
    operator::duration,
};
use crate::{
    Error, Result, Status, flags,
    output::{self, Format, plain},
    progress,
};

const POLL: Duration = Duration::from_millis(200);

/// See, promote and roll back the versions of a cluster's Modules
#[derive(clap::Subcommand)]
pub(crate) enum Module {
    /// Show what is serving, and how the candidate compares; exit 1 unless it is Ready
    Status {
        /// The Module [default: all]
        #[arg(value_parser = flags::namespace)]
        name: Option<String>,

        /// How to print it
        #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
        output: Format,

        #[command(flatten)]
        kube: KubeFlags,
    },
    /// Make the candidate the spec. Under GitOps, make that change in Git instead
    Promote {
        #[command(flatten)]
        target: Target,
    },
    /// Serve the version before the spec's, until the spec names another source or other settings
    ///
    /// If the spec's version has never loaded, that is the last good one. This only sets the
    /// annotation plimsoll.dev/rollback, which GitOps tools leave alone.
    Rollback {
        #[command(flatten)]
        target: Target,

        /// Keep the version, but have it only monitor
        #[arg(long)]
        monitor: bool,

        /// End a rollback, and serve the spec again
        #[arg(long, conflicts_with = "monitor")]
        clear: bool,
    },
}

#[derive(clap::Args)]
pub(crate) struct Target {
    /// The Module
    #[arg(value_parser = flags::namespace)]
    name: String,

    /// How long to wait for it to take effect; 0s is not at all
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = duration("0s", "1h"))]
    timeout: Duration,

    #[command(flatten)]
    kube: KubeFlags,
}

struct Cluster {
    live: Live,
    api: Api<RawObject<DynamicObject>>,
}

impl Module {
    pub(crate) fn run(self) -> Result {
        match self {
            Self::Status { name, output, kube } => {
                status(&Cluster::connect(&kube)?, name.as_deref(), output)
            }
            Self::Promote { target } => {
                let cluster = Cluster::connect(&target.kube)?;
                let steps = serde_json::from_value(promotion_patch(&cluster.get(&target.name)?)?);
                cluster.change(&target, &Patch::Json(steps.map_err(anyhow::Error::from)?), "Active")
            }
            Self::Rollback { target, monitor, clear } => {
                let cluster = Cluster::connect(&target.kube)?;
                let module = cluster.get(&target.name)?;
                let to = match ModuleStatus::of(&module).rollback_target(&module) {
                    _ if clear => None,
                    _ if monitor => Some("monitor"),
                    Some(_) => Some("previous"),
                    None => {
                        let message = format!("Module `{}` has no previous version", target.name);
                        let help = "`--monitor` takes the effect from the one that it has";
                        return Err(Error::with_help(message, help));
                    }
                };
                let patch =
                    Patch::Merge(json!({"metadata": {"annotations": {ROLLBACK_ANNOTATION: to}}}));
                cluster.change(&target, &patch, if clear { "Active" } else { "RolledBack" })
            }
        }
    }
}

fn status(cluster: &Cluster, name: Option<&str>, format: Format) -> Result {
    let modules = match name {
        Some(name) => vec![cluster.get(name)?],
        None => {
            let listed =
                cluster.live.call("list the Modules", cluster.api.list(&ListParams::default()))?;
            listed.iter().filter_map(RawObject::outline).collect()
        }
    };
    match format {
        Format::Text if modules.is_empty() => output::say("the cluster has no Module"),
        Format::Text => {
            output::results(|out| modules.iter().try_for_each(|module| describe(module, out)))?
        }
        Format::Json => {
            let entry = |module: &DynamicObject| json!({"name": module.name_any(), "status": module.data["status"]});
            output::json(&json!({"modules": modules.iter().map(entry).collect::<Value>()}))?;
        }
    }
    let is_ready = |module| ModuleStatus::ready(module).is_some_and(|it| it.reason == "Active");
    Ok(if modules.iter().all(is_ready) { Status::Clean } else { Status::Findings })
}

fn describe(module: &DynamicObject, out: &mut dyn Write) -> io::Result<()> {
    let status = ModuleStatus::of(module);
    let ready = ModuleStatus::ready(module).map(|it| (it.reason, it.message));
    let (reason, message) =
        ready.unwrap_or(("Pending".into(), "the operator has not seen this yet".into()));
    writeln!(out, "{}: {}: {}", module.name_any(), plain(&reason), plain(&message))?;
    let mut line = |label: &str, text: String| writeln!(out, "  {label:<10} {}", plain(&text));
    for (label, version) in [
        ("active", &status.active),
        ("previous", &status.previous),
        ("candidate", &status.candidate),
    ] {
        let Some(VersionStatus { version, digest, oci, signed_by, mode, .. }) = version else {
            continue;
        };
        let signed = if signed_by.is_some() { ", signed" } else { "" };
        let is_monitoring = label == "active" && *mode == plimsoll_runtime::Mode::Monitor;
        let mode = if is_monitoring { ", monitoring" } else { "" };
        line(label, format!("{version} ({}{signed}{mode})", oci.as_ref().unwrap_or(digest)))?;
    }
    for (label, text) in RolloutStatus::of(module).iter().flat_map(describe_rollout) {
        line(label, text)?;
    }
    let conditions = ["Archived", "Shadowing"].map(|it| status.condition(it));
    for it in conditions.into_iter().flatten().filter(|it| it.status != "True") {
        let label = format!("not {}", it.type_.to_lowercase());
        line(&label, format!("{}: {}", it.reason, it.message))?;
    }
    let Some(score) = &status.shadow else { return Ok(()) };
    let (same, different, skipped) = (score.agreements, score.differences, score.skipped);
    line("shadow", format!("{same} agree, {different} differ, {skipped} skipped"))?;
    score.changes.iter().try_for_each(|change| {
        let example = Some(&change.example).filter(|it| !it.is_empty());
        let example = example.map(|it| format!(" ({it})")).unwrap_or_default();
        line("", format!("{} {}: {}{example}", change.rule, change.effect, change.count))
    })
}

/// The labels and the texts of the lines about a rollout.
fn describe_rollout(rollout: &RolloutStatus) -> Vec<(&'static str, String)> {
    let RolloutStatus { phase, message, from, to, wave, waves, sites, .. } = rollout;
    let mut summary = format!("{phase:?}: {} to {}", from.version, to.version);
    if *phase == RolloutPhase::Complete {
        return vec![("rollout", summary)];
    }
    summary += &format!(", wave {wave} of {waves}, {} of {sites} Sites", rollout.updated.len());
    let mut lines = vec![("rollout", summary), ("", message.clone())];
    if !rollout.excused.is_empty() {
        lines.push(("", format!("unhealthy before: {}", rollout.excused.join(", "))));
    }
    for it in &rollout.superseded {
        lines.push(("", format!("still on {}: {}", it.version.version, it.sites.join(", "))));
    }
    lines
}

/// A Module whose settings nest too deeply can still be shown and rolled back.
fn outline(module: &RawObject<DynamicObject>) -> Result<DynamicObject> {
    module.outline().ok_or_else(|| Error::new(ApiError::unreadable().message))
}

impl Cluster {
    fn connect(flags: &KubeFlags) -> Result<Self> {
        let live = Live::connect(flags)?;
        Ok(Self { api: raw(&module_api(live.client.clone())), live })
    }

    fn get(&self, name: &str) -> Result<DynamicObject> {
        outline(&self.live.call(&format!("read Module `{name}`"), self.api.get(name))?)
    }

    /// Patches the Module, and waits until `Ready` has the reason `wanted`, or one of a failure.
    fn change(
        &self,
        Target { name, timeout, .. }: &Target,
        patch: &Patch<Value>,
        wanted: &str,
    ) -> Result {
        let (action, params) = (format!("change Module `{name}`"), PatchParams::default());
        let mut module = outline(&self.live.call(&action, self.api.patch(name, &params, patch))?)?;
        let started = Instant::now();
        // A staged rollout can take hours, so it is enough that it has begun.
        let is_wanted = |reason: &str| {
            reason == wanted || (wanted == "Active" && reason == RolloutStatus::PROGRESSING_REASON)
        };
        let settled = progress::show("waiting for the operator", 0, |_| {
            loop {
                let is_pending = |reason: &str| {
                    ["Active", "RolledBack", RolloutStatus::PROGRESSING_REASON].contains(&reason)
                        || ModuleStatus::TRANSIENT_REASONS.contains(&reason)
                };
                let ready = ModuleStatus::ready(&module);
                match ready.filter(|it| is_wanted(&it.reason) || !is_pending(&it.reason)) {
                    None if started.elapsed() < *timeout => std::thread::sleep(POLL),
                    outcome => return Ok::<_, Error>(outcome),
                }
                module = self.get(name)?;
            }
        })?;
        output::results(|out| describe(&module, out))?;
        match settled {
            Some(ready) if is_wanted(&ready.reason) => Ok(Status::Clean),
            None if timeout.is_zero() => Ok(Status::Clean),
            Some(ready) => Err(Error::new(format!(
                "the change is made, but is not in effect: {}",
                ready.message
            ))),
            None => Err(Error::with_help(
                "the change is made, but is not in effect yet",
                "is the operator running?",
            )),
        }
    }
}
