//! What some modules, together, say about one request.

use std::{sync::Arc, time::Duration};

use futures::{
    FutureExt,
    future::{BoxFuture, select_all},
};
use jiff::Timestamp;
use plimsoll_contract::csr::Decision;
use plimsoll_kube::facts::{CallLimiter, TrackedFacts};
use serde_json::json;
use tokio::time::Instant;

use super::{outcome::Request, panel::Judge};
use crate::shared::{events::shortened, metrics::Metrics, registry::Version};

/// A guest may answer with megabytes, and a condition is stored for good.
const MAX_TEXT_BYTES: usize = 1000;
/// How often a waiting request is looked at even if nothing is known to have changed.
const WAITING_INTERVAL: Duration = Duration::from_secs(60);
/// The same for an ignored one, which is most likely someone else's.
const IGNORED_INTERVAL: Duration = Duration::from_secs(300);

/// What one module says.
#[derive(Clone, Debug)]
pub(super) struct Opinion {
    pub(super) module: String,
    /// `Wait` after a fault: the module might have denied, so no approval can stand.
    pub(super) decision: Decision,
    /// The rule's name, or the fault's label.
    pub(super) reason: String,
    pub(super) message: String,
    pub(super) is_fault: bool,
    /// When to ask again, unless it is permanent.
    pub(super) interval: Duration,
}

impl Opinion {
    pub(super) fn is_permanent(&self) -> bool {
        matches!(self.decision, Decision::Approve | Decision::Deny)
    }

    /// Whether it is no news after `other`.
    pub(super) fn repeats(&self, other: &Self) -> bool {
        (&self.module, self.decision, &self.reason)
            == (&other.module, other.decision, &other.reason)
    }

    /// The decision, or `fault`.
    pub(super) fn label(&self) -> &'static str {
        if self.is_fault { "fault" } else { self.decision.as_str() }
    }

    pub(super) fn describe(&self) -> String {
        let Self { module, reason, message, .. } = self;
        if self.is_fault {
            return format!("module `{module}` {message}");
        }
        format!("module `{module}` says {} by rule `{reason}`: {message}", self.label())
    }

    fn fault(module: &str, label: &'static str, words: &str, metrics: &Metrics) -> Self {
        metrics.count_fault(module, label);
        let (module, reason, message) = (module.into(), label.into(), one_line(words));
        let (decision, interval) = (Decision::Wait, WAITING_INTERVAL);
        Self { module, decision, reason, message, is_fault: true, interval }
    }
}

pub(super) struct Ruling {
    /// One for each judge, in their order.
    pub(super) opinions: Vec<Opinion>,
    /// Ends when a fact that any of them asked for changes.
    pub(super) outdated: BoxFuture<'static, ()>,
}

impl Ruling {
    /// Asks `judges` about `request` as if it were pending. If the opinion that stands is
    /// permanent, every fact behind every opinion was read live after `since`.
    pub(super) async fn of(
        judges: &[Judge],
        request: &Request,
        since: Instant,
        turns: &CallLimiter,
        metrics: &Metrics,
    ) -> Self {
        let mut pending = Request { status: Some(Default::default()), ..request.clone() };
        pending.metadata.managed_fields = None;
        let versions: Vec<_> = judges.iter().map(|judge| judge.0.clone()).collect();
        let call = turns.run({
            let metrics = metrics.clone();
            move || deliberate(&versions, &json!(pending).to_string(), since, &metrics)
        });
        call.await.unwrap_or_else(|_| {
            let words = "could not be run: the host crashed";
            let crashed = |judge: &Judge| Opinion::fault(&judge.0.name, "host", words, metrics);
            let outdated = std::future::pending().boxed();
            Self { opinions: judges.iter().map(crashed).collect(), outdated }
        })
    }
}

/// Deny beats wait beats approve beats ignore, and of equals the first stands.
pub(super) fn standing(opinions: &[Opinion]) -> Option<&Opinion> {
    opinions.iter().rev().max_by_key(|opinion| opinion.decision)
}

fn deliberate(
    versions: &[Arc<Version>],
    request: &str,
    since: Instant,
    metrics: &Metrics,
) -> Ruling {
    let inquiries: Vec<_> = (versions.iter())
        .map(|version| version.cluster.clone().map(|facts| TrackedFacts::new(facts, since)))
        .collect();
    let sessions = || versions.iter().zip(&inquiries);
    let ask = |(version, inquiry): (&Arc<Version>, &Option<TrackedFacts>)| {
        let _running = metrics.start_call(&version.name);
        let now = Timestamp::now().to_string();
        let answer = match inquiry {
            Some(inquiry) => version.loaded.decide(request, &now, inquiry),
            None => version.loaded.decide(request, &now, &*version.facts),
        };
        match answer {
            Err(fault) => Opinion::fault(&version.name, fault.label(), &fault.to_string(), metrics),
            Ok(verdict) => Opinion {
                module: version.name.clone(),
                decision: verdict.decision,
                reason: one_line(&verdict.reason),
                message: one_line(&verdict.message),
                is_fault: false,
                interval: match (verdict.decision, verdict.details.retry_after_seconds) {
                    (Decision::Wait, Some(seconds)) => Duration::from_secs(seconds.max(1).into()),
                    (Decision::Wait, None) => WAITING_INTERVAL,
                    _ => IGNORED_INTERVAL,
                },
            },
        }
    };
    let mut opinions: Vec<_> = sessions().map(ask).collect();
    // Even a module that ignores the request might deny it, given the present facts.
    if standing(&opinions).is_some_and(Opinion::is_permanent) {
        for (opinion, session) in opinions.iter_mut().zip(sessions()) {
            if session.1.as_ref().is_some_and(|inquiry| !inquiry.confirm()) {
                *opinion = ask(session);
            }
        }
    }
    let changes = inquiries.into_iter().flatten().map(|inquiry| inquiry.outdated().boxed());
    let outdated = select_all(changes.chain([std::future::pending().boxed()])).map(drop).boxed();
    Ruling { opinions, outdated }
}

/// Text from a guest or another approver, made fit for a condition, an Event or the log.
pub(super) fn one_line(text: &str) -> String {
    shortened(text, MAX_TEXT_BYTES).replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_between_characters_and_stays_on_one_line() {
        assert_eq!(one_line("a\nb\x1b[0m"), "a b [0m");
        assert_eq!(shortened("ééé", 6), "ééé");
        assert_eq!(shortened("éééé", 6), "é…");
    }
}
