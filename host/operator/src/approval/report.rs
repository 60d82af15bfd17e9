//! What the controller tells people: Events, metrics and the log.
//!
//! The log has a rule's name but not its message, which could be made of a Secret's data.

use std::collections::BTreeSet;

use kube::{Resource, ResourceExt};
use plimsoll_contract::csr::Decision;
use plimsoll_kube::api::ApiError;
use plimsoll_runtime::Mode;
use prometheus_client::metrics::{counter::Counter, gauge::Gauge};

use super::{
    outcome::{Outcome, Request},
    ruling::Opinion,
};
use crate::shared::{
    context::Context,
    events::{Event, Events, shortened},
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
                "What modules said about certificate requests, without repetitions",
                ["module", "mode", "decision"],
                Counter::default,
            ),
            verdicts: metrics.family(
                "csr_verdicts",
                "Verdicts written",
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

    /// Ends a module's series with the module.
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

    /// A module has said something new.
    pub(super) fn opinion(&self, request: &Request, opinion: &Opinion, mode: Mode) {
        let Opinion { module, reason, message, .. } = opinion;
        self.decisions.with([module, mode_name(mode), opinion.label()]).inc();
        let (user, request) = (request.spec.username.as_deref(), request.name_any());
        if opinion.is_fault {
            tracing::warn!(
                module,
                request,
                reason,
                error = format!("the module {message}"),
                "fault"
            );
        } else if mode == Mode::Monitor && opinion.decision != Decision::Ignore {
            tracing::info!(module, request, user, rule = reason, "would {}", opinion.label());
        }
    }

    /// The opinion that stands among the enforced modules has changed.
    pub(super) async fn standing(&self, request: &Request, opinion: &Opinion) {
        let Opinion { module, reason: rule, .. } = opinion;
        if opinion.is_fault {
            self.publish(request, WARNING, "ModuleFault", opinion.describe()).await;
        } else if opinion.decision == Decision::Wait {
            tracing::info!(module, request = request.name_any(), rule, "waiting");
            self.publish(request, NORMAL, "Waiting", opinion.describe()).await;
        }
    }

    pub(super) async fn held_back(&self, request: &Request, broken: &[String]) {
        if let Some(module) = broken.first() {
            let note = format!(
                "module `{module}` is granted this signer but has no version to enforce, so \
                 nothing is decided (`kubectl get module {module} -o wide` says why)"
            );
            self.publish(request, WARNING, "ModuleNotLoaded", note).await;
        }
    }

    pub(super) fn written(&self, request: &Request, verdict: &Opinion) {
        let Opinion { module, reason: rule, decision, .. } = verdict;
        self.verdicts.with([module, decision.as_str()]).inc();
        let (user, request) = (request.spec.username.as_deref(), request.name_any());
        let done = if *decision == Decision::Approve { "approved" } else { "denied" };
        tracing::info!(module, request, user, rule, "{done}");
    }

    pub(super) async fn unwritten(&self, request: &Request, verdict: &Opinion, error: &ApiError) {
        let (module, decision) = (&verdict.module, verdict.label());
        tracing::warn!(module, request = request.name_any(), %error, "cannot write a verdict");
        let mut note = format!(
            "module `{module}` says {decision}, which cannot be written: {}",
            shortened(&error.message, MAX_PART_BYTES)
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

    /// The request has an outcome that `ours` had no part in.
    pub(super) async fn compare(
        &self,
        request: &Request,
        ours: &Opinion,
        mode: Mode,
        outcome: &Outcome,
    ) {
        let Some(theirs) = outcome.decision else { return };
        let result = match ours.decision {
            Decision::Ignore => "ignored",
            Decision::Wait => "undecided",
            decision if decision == theirs => "agree",
            _ => "disagree",
        };
        let Opinion { module, reason: rule, .. } = ours;
        let (type_, reason, lead) = match (mode, result) {
            (_, "ignored") | (Mode::Monitor, "agree") => ("", "", ""),
            (Mode::Monitor, _) => (WARNING, "MonitorDiffers", "the request was"),
            (Mode::Enforce, "disagree") => (WARNING, "DecidedElsewhere", "the request was already"),
            (Mode::Enforce, _) => (NORMAL, "DecidedElsewhere", "the request was already"),
        };
        if !reason.is_empty() {
            let (name, decision, outcome_name) =
                (request.name_any(), ours.label(), theirs.as_str());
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
                [outcome.describe(), ours.describe()].map(|text| shortened(&text, MAX_PART_BYTES));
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
