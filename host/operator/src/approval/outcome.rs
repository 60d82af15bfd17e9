//! Reading and writing the decision in a request's status.

use jiff::Timestamp;
use k8s_openapi::{
    api::certificates::v1::{CertificateSigningRequest, CertificateSigningRequestCondition},
    apimachinery::pkg::apis::meta::v1::Time,
};
use plimsoll_contract::csr::{Decision, Verdict};
use plimsoll_engine::csr::ModuleDecision;

use crate::shared::events::truncated;

pub(super) type Request = CertificateSigningRequest;

/// Starts the message of every condition that any replica writes.
const MESSAGE_PREFIX: &str = "plimsoll: ";
/// A guest may answer with megabytes, and a condition is never removed.
const MAX_TEXT_BYTES: usize = 1000;

/// How a request stopped being pending.
pub(super) struct Outcome {
    /// `None` if it failed or was issued without a verdict.
    pub(super) decision: Option<Decision>,
    reason: String,
    message: String,
}

impl Outcome {
    /// `None` while the request is pending.
    pub(super) fn of(request: &Request) -> Option<Self> {
        let status = request.status.as_ref()?;
        let find = |type_: &str| {
            let mut conditions = status.conditions.iter().flatten();
            conditions.find(|condition| condition.type_ == type_ && condition.status == "True")
        };
        for (type_, decision) in [("Approved", Decision::Approve), ("Denied", Decision::Deny)] {
            if let Some(condition) = find(type_) {
                let [reason, message] = [&condition.reason, &condition.message]
                    .map(|text| one_line(text.as_deref().unwrap_or_default()));
                return Some(Self { decision: Some(decision), reason, message });
            }
        }
        let is_issued = status.certificate.as_ref().is_some_and(|bytes| !bytes.0.is_empty());
        (is_issued || find("Failed").is_some()).then(|| Self {
            decision: None,
            reason: String::new(),
            message: String::new(),
        })
    }

    pub(super) fn is_ours(&self) -> bool {
        self.message.starts_with(MESSAGE_PREFIX)
    }

    /// Such as "denied (AutoDenied: no label)".
    pub(super) fn describe(&self) -> String {
        let verb = if self.decision == Some(Decision::Approve) { "approved" } else { "denied" };
        let mut words = vec![self.reason.as_str(), self.message.as_str()];
        words.retain(|text| !text.is_empty());
        if words.is_empty() { verb.into() } else { format!("{verb} ({})", words.join(": ")) }
    }
}

/// `request` with the final `decision` added. Its `resourceVersion` stays, so that the
/// write fails if anyone else's came first.
pub(super) fn decided(request: &Request, decision: &ModuleDecision) -> Request {
    let ModuleDecision { module, verdict: Verdict { decision, reason, message, .. }, .. } =
        decision;
    let word = if *decision == Decision::Approve { "Approved" } else { "Denied" };
    let mut request = request.clone();
    // Leave out `managedFields`: they are most of the request, and the API server keeps its own.
    request.metadata.managed_fields = None;
    let conditions = request.status.get_or_insert_default().conditions.get_or_insert_default();
    conditions.push(CertificateSigningRequestCondition {
        type_: word.into(),
        status: "True".into(),
        reason: Some(word.into()),
        message: Some(format!("{MESSAGE_PREFIX}module `{module}`, rule `{reason}`: {message}")),
        last_update_time: Some(Time(Timestamp::now())),
        last_transition_time: None,
    });
    request
}

/// Shortens text from a guest or another approver, and puts it on one line.
pub(super) fn one_line(text: &str) -> String {
    truncated(text, MAX_TEXT_BYTES).replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn outcome(status: Value) -> Option<Option<Decision>> {
        let request = json!({"spec": {"request": "", "signerName": ""}, "status": status});
        Outcome::of(&serde_json::from_value(request).unwrap()).map(|outcome| outcome.decision)
    }

    #[test]
    fn text_is_cut_between_characters_and_stays_on_one_line() {
        assert_eq!(one_line("a\nb\x1b[0m"), "a b [0m");
        assert_eq!(truncated("ééé", 6), "ééé");
        assert_eq!(truncated("éééé", 6), "é…");
    }

    #[test]
    fn a_request_is_pending_until_it_is_decided_failed_or_issued() {
        let with = |type_, status| json!({"conditions": [{"type": type_, "status": status}]});
        assert_eq!(outcome(json!({})), None);
        assert_eq!(outcome(with("Reviewed", "True")), None);
        assert_eq!(outcome(with("Approved", "False")), None);
        assert_eq!(outcome(with("Approved", "True")), Some(Some(Decision::Approve)));
        assert_eq!(outcome(with("Denied", "True")), Some(Some(Decision::Deny)));
        assert_eq!(outcome(with("Failed", "True")), Some(None));
        assert_eq!(outcome(json!({"certificate": "eA=="})), Some(None));
    }
}
