//! The controller's Events, metrics and log lines.
//!
//! The log has a rule's name but not its message, which could quote a Secret's data.

use std::collections::BTreeSet;

use kube::{Resource, ResourceExt};
use plimsoll_contract::csr::{Decision, Verdict};
use plimsoll_engine::csr::ModuleDecision;
use plimsoll_kube::api::ApiError;
use plimsoll_runtime::Mode;
use prometheus_client::metrics::{counter::Counter, gauge::Gauge};

use super::outcome::{Outcome, Request};
use crate::shared::{
    context::Context,
    events::{Event, Events, truncated},
    metrics::Family,
    registry::{Registry, mode_name},
};

/// Leaves room in a note for a second verdict.
const MAX_PART_BYTES: usize = 480;
const NORMAL: &str = "Normal";
const WARNING: &str = "Warning";

#[derive(Clone)]
pub(super) struct Reporter {
    events: Events,
    decisions: Family<Counter, 3>,
    verdicts: Family<Counter, 2>,
    comparisons: Family<Counter, 3>,
    pending: Family<Gauge, 1>,
}

/// Counts a request as pending until it is dropped.
pub(super) struct Pending(Gauge);

impl Drop for Pending {
    fn drop(&mut self) {
        self.0.dec();
    }
}

impl Reporter {
    pub(super) fn new(Context { events, metrics, .. }: &Context) -> Self {
        Self {
            events: events.clone(),
            decisions: metrics.family(
                "csr_decisions",
                "Decisions of modules about certificate requests, counted once per change",
                ["module", "mode", "decision"],
                Counter::default,
            ),
            verdicts: metrics.family(
                "csr_verdicts",
                "Approvals and denials written",
                ["module", "decision"],
                Counter::default,
            ),
            comparisons: metrics.family(
                "csr_comparisons",
                "Requests that another approver decided, by how a module's decision compares",
                ["module", "mode", "result"],
                Counter::default,
            ),
            pending: metrics.family(
                "csr_pending",
                "Certificate requests that have no verdict yet",
                ["signer"],
                Gauge::default,
            ),
        }
    }

    /// Removes a module's metric series when the module is deleted.
    pub(super) async fn forget_deleted(self, mut registry: Registry) {
        let mut known = BTreeSet::<String>::new();
        loop {
            let names = registry.snapshot().unwrap_or_default().into_keys().collect();
            for gone in known.difference(&names) {
                self.decisions.forget(gone);
                self.verdicts.forget(gone);
                self.comparisons.forget(gone);
            }
            known = names;
            registry.changed().await;
        }
    }

    pub(super) fn count_pending(&self, signer: &str) -> Pending {
        let gauge = self.pending.with([signer]);
        gauge.inc();
        Pending(gauge)
    }

    /// Reports that a module's decision has changed.
    pub(super) fn decision(&self, request: &Request, decided: &ModuleDecision, mode: Mode) {
        let ModuleDecision { module, verdict: Verdict { reason, message, .. }, .. } = decided;
        self.decisions.with([module, mode_name(mode), label(decided)]).inc();
        let (user, request) = (request.spec.username.as_deref(), request.name_any());
        if decided.fault.is_some() {
            tracing::warn!(
                module,
                request,
                reason,
                error = format!("the module {message}"),
                "fault"
            );
        } else if mode == Mode::Monitor && decided.verdict.decision != Decision::Ignore {
            tracing::info!(module, request, user, rule = reason, "would {}", label(decided));
        }
    }

    /// Reports that the prevailing decision has changed.
    pub(super) async fn prevailing(&self, request: &Request, decided: &ModuleDecision) {
        let ModuleDecision { module, verdict: Verdict { reason: rule, .. }, .. } = decided;
        if decided.fault.is_some() {
            self.publish(request, WARNING, "ModuleFault", describe(decided)).await;
        } else if decided.verdict.decision == Decision::Wait {
            tracing::info!(module, request = request.name_any(), rule, "waiting");
            self.publish(request, NORMAL, "Waiting", describe(decided)).await;
        }
    }

    pub(super) async fn blocked(&self, request: &Request, broken: &[String]) {
        if let Some(module) = broken.first() {
            let note = format!(
                "module `{module}` is granted this signer but has no version to enforce, so \
                 nothing is decided (`kubectl get module {module} -o wide` says why)"
            );
            self.publish(request, WARNING, "ModuleNotLoaded", note).await;
        }
    }

    pub(super) fn written(&self, request: &Request, verdict: &ModuleDecision) {
        let ModuleDecision { module, verdict: Verdict { reason: rule, decision, .. }, .. } =
            verdict;
        self.verdicts.with([module, decision.as_str()]).inc();
        let (user, request) = (request.spec.username.as_deref(), request.name_any());
        let done = if *decision == Decision::Approve { "approved" } else { "denied" };
        tracing::info!(module, request, user, rule, "{done}");
    }

    pub(super) async fn write_failed(
        &self,
        request: &Request,
        verdict: &ModuleDecision,
        error: &ApiError,
    ) {
        let (module, decision) = (&verdict.module, label(verdict));
        tracing::warn!(module, request = request.name_any(), %error, "cannot write a verdict");
        let mut note = format!(
            "module `{module}` says {decision}, which cannot be written: {}",
            truncated(&error.message, MAX_PART_BYTES)
        );
        if error.is_forbidden() {
            note += &format!(
                " (the operator needs `update` on `certificatesigningrequests/approval`, and \
                 `approve` on `signers` named `{}`)",
                request.spec.signer_name
            );
        }
        self.publish(request, WARNING, "VerdictNotWritten", note).await;
    }

    /// Reports how `ours` compares with another approver's outcome.
    pub(super) async fn compare(
        &self,
        request: &Request,
        ours: &ModuleDecision,
        mode: Mode,
        outcome: &Outcome,
    ) {
        let Some(theirs) = outcome.decision else { return };
        let result = match ours.verdict.decision {
            Decision::Ignore => "ignored",
            Decision::Wait => "undecided",
            decision if decision == theirs => "agree",
            _ => "disagree",
        };
        let ModuleDecision { module, verdict: Verdict { reason: rule, .. }, .. } = ours;
        let (type_, reason, lead) = match (mode, result) {
            (_, "ignored") | (Mode::Monitor, "agree") => ("", "", ""),
            (Mode::Monitor, _) => (WARNING, "MonitorDiffers", "the request was"),
            (Mode::Enforce, "disagree") => (WARNING, "DecidedElsewhere", "the request was already"),
            (Mode::Enforce, _) => (NORMAL, "DecidedElsewhere", "the request was already"),
        };
        if !reason.is_empty() {
            let (name, decision, outcome_name) = (request.name_any(), label(ours), theirs.as_str());
            let mode = mode_name(mode);
            tracing::info!(
                module,
                request = name,
                mode,
                decision,
                rule,
                outcome = outcome_name,
                "decided elsewhere"
            );
            let [theirs, ours] =
                [outcome.describe(), describe(ours)].map(|text| truncated(&text, MAX_PART_BYTES));
            self.publish(request, type_, reason, format!("{lead} {theirs}; {ours}")).await;
        }
        self.comparisons.with([module, mode_name(mode), result]).inc();
    }

    async fn publish(&self, request: &Request, type_: &str, reason: &str, note: String) {
        let (is_warning, reason) = (type_ == WARNING, reason.into());
        let event = Event { is_warning, reason, action: "Decide".into(), note };
        self.events.publish(&request.object_ref(&()), event).await;
    }
}

/// Whether two decisions are the same for the purpose of reporting them.
pub(super) fn is_same(a: &ModuleDecision, b: &ModuleDecision) -> bool {
    (&a.module, a.verdict.decision, &a.verdict.reason)
        == (&b.module, b.verdict.decision, &b.verdict.reason)
}

/// The decision's name, or `fault`.
fn label(decision: &ModuleDecision) -> &'static str {
    if decision.fault.is_some() { "fault" } else { decision.verdict.decision.as_str() }
}

fn describe(ModuleDecision { module, verdict, fault, .. }: &ModuleDecision) -> String {
    let Verdict { decision, reason, message, .. } = verdict;
    match fault {
        Some(_) => format!("module `{module}` {message}"),
        None => {
            format!("module `{module}` says {} by rule `{reason}`: {message}", decision.as_str())
        }
    }
}
