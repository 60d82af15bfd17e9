//! The counts of one module's audit. Their size depends on the module, and not on the cluster.

use std::{cmp::Reverse, collections::BTreeMap};

use k8s_openapi::api::core::v1::ObjectReference;
use plimsoll_contract::admission::Action;
use plimsoll_engine::admission::audit::{AuditCause, AuditResult};
use plimsoll_kube::api::ApiError;
use plimsoll_runtime::Mode;

use crate::shared::{
    audit_status::{AuditStatus, Example, PolicyCount, Unaudited},
    conditions,
    text::first_lines,
};

// These limits keep a status to some tens of kilobytes, since every replica watches it.
const MAX_POLICIES: usize = 200;
const MAX_VIOLATION_EXAMPLES: usize = 20;
const MAX_EXAMPLES_PER_POLICY: u64 = 3;
const MAX_FAULT_EXAMPLES: u64 = 5;
const MAX_RESOURCES_PER_REASON: usize = 100;

const FORBIDDEN: &str = "the operator may not list them; allow `get`, `list` and `watch` in a \
                         ClusterRole labelled `plimsoll.dev/aggregate-to-facts: \"true\"`";

/// Why some objects were not judged.
pub(super) enum Gap {
    Discovery(ApiError),
    List(ApiError),
    /// This many objects in a row ended in a slow fault.
    Faults(usize),
}

impl Gap {
    fn describe(&self) -> (&'static str, String) {
        match self {
            Self::Discovery(error) => ("DiscoveryFailed", format!("cannot read the API: {error}")),
            Self::List(error) if error.is_forbidden() => ("Forbidden", FORBIDDEN.into()),
            Self::List(error) => ("ListFailed", format!("cannot list the objects: {error}")),
            Self::Faults(count) => (
                "TooManyFaults",
                format!(
                    "the rest was skipped after the module ran out of fuel or time, or lacked a \
                     fact, for {count} objects in a row; see the examples"
                ),
            ),
        }
    }
}

#[derive(Default)]
pub(super) struct Findings {
    pub(super) objects: u64,
    pub(super) violating_objects: u64,
    pub(super) faulted_objects: u64,
    /// By the policy's label and its action.
    pub(super) violations: BTreeMap<(String, Action), u64>,
    /// By resource.
    pub(super) gaps: BTreeMap<String, Gap>,
    violation_examples: Vec<Example>,
    fault_examples: Vec<Example>,
}

impl Findings {
    /// Counts one object. `label` maps the names of policies to a closed set.
    pub(super) fn add(
        &mut self,
        object: &ObjectReference,
        results: &[AuditResult],
        label: impl Fn(&str) -> &str,
    ) {
        let (mut is_violating, mut fault) = (false, None);
        for result in results {
            let AuditCause::Violation(policy, action) = &result.cause else {
                fault = fault.or(Some(result));
                continue;
            };
            is_violating = true;
            let count = self.violations.entry((label(policy).into(), *action)).or_default();
            *count += 1;
            if *count <= MAX_EXAMPLES_PER_POLICY
                && self.violation_examples.len() < MAX_VIOLATION_EXAMPLES
            {
                self.violation_examples.push(example(object, result));
            }
        }
        self.objects += 1;
        self.violating_objects += u64::from(is_violating);
        self.faulted_objects += u64::from(fault.is_some());
        let shown = fault.filter(|_| self.faulted_objects <= MAX_FAULT_EXAMPLES);
        self.fault_examples.extend(shown.map(|fault| example(object, fault)));
    }

    pub(super) fn add_gap(&mut self, resource: String, gap: Gap) {
        self.gaps.insert(resource, gap);
    }

    /// Whether a request failed that may succeed in a moment.
    pub(super) fn is_interrupted(&self) -> bool {
        self.gaps.values().any(|gap| match gap {
            // 410 is a list that expired, and that the API server cannot continue.
            Gap::Discovery(error) | Gap::List(error) => {
                error.is_transient() || error.code == Some(410)
            }
            Gap::Faults(_) => false,
        })
    }

    pub(super) fn into_status(self, revision: &str, mode: Mode) -> AuditStatus {
        let violations = self.violations.values().sum();
        let mut message =
            format!("{} in {}", count(violations, "violation"), count(self.objects, "object"));
        if self.faulted_objects > 0 {
            message += &format!("; no verdict for {}", self.faulted_objects);
        }
        if !self.gaps.is_empty() {
            message += &format!("; {} not audited", count(self.gaps.len() as u64, "resource"));
        }
        let entry = |((policy, action), violations): ((String, Action), u64)| PolicyCount {
            policy,
            action: action.as_str().into(),
            violations,
        };
        let mut policies: Vec<_> = self.violations.into_iter().map(entry).collect();
        policies.sort_by_key(|it| Reverse(it.violations));
        let omitted_policies = policies.len().saturating_sub(MAX_POLICIES);
        policies.truncate(MAX_POLICIES);
        AuditStatus {
            revision: revision.into(),
            mode,
            message,
            complete: self.faulted_objects == 0 && self.gaps.is_empty(),
            objects: self.objects,
            violating_objects: self.violating_objects,
            faulted_objects: self.faulted_objects,
            violations,
            policies,
            omitted_policies,
            examples: [self.violation_examples, self.fault_examples].concat(),
            unaudited: by_reason(self.gaps),
            reports: None,
            changed_at: None,
        }
    }
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn example(object: &ObjectReference, result: &AuditResult) -> Example {
    let (policy, action, fault) = match &result.cause {
        AuditCause::Violation(policy, action) => {
            (Some(policy.clone()), Some(action.as_str().into()), None)
        }
        AuditCause::Fault(fault) => (None, None, Some((*fault).into())),
    };
    Example {
        kind: object.kind.clone().unwrap_or_default(),
        namespace: object.namespace.clone(),
        name: object.name.clone().unwrap_or_default(),
        policy,
        action,
        fault,
        message: result.message.clone(),
    }
}

/// One entry for each reason, with the message of its first resource.
fn by_reason(gaps: BTreeMap<String, Gap>) -> Vec<Unaudited> {
    let mut reasons = BTreeMap::<_, (String, Vec<String>)>::new();
    for (resource, gap) in gaps {
        let (reason, message) = gap.describe();
        reasons.entry(reason).or_insert((message, Vec::new())).1.push(resource);
    }
    let entry = |(reason, (message, resources)): (&str, (String, Vec<String>))| Unaudited {
        reason: reason.into(),
        message: conditions::message(&message),
        resources: first_lines(resources.into_iter(), MAX_RESOURCES_PER_REASON),
    };
    reasons.into_iter().map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_counts_everything_and_lists_only_up_to_its_limits() {
        let (mut findings, fault) = (Findings::default(), AuditResult::unreadable("no"));
        for index in [0; 9].into_iter().chain(0..=MAX_POLICIES) {
            let mut violation = fault.clone();
            violation.cause = AuditCause::Violation(format!("p{index}"), Action::Deny);
            findings.add(&ObjectReference::default(), &[violation, fault.clone()], |it| it);
        }
        for index in 0..=MAX_RESOURCES_PER_REASON {
            findings.add_gap(format!("r{index}"), Gap::Faults(1));
        }
        let status = findings.into_status("", Mode::Enforce);
        assert_eq!(
            status.message,
            "210 violations in 210 objects; no verdict for 210; 101 resources not audited"
        );
        assert_eq!((status.policies.len(), status.omitted_policies), (MAX_POLICIES, 1));
        assert_eq!((status.policies[0].policy.as_str(), status.policies[0].violations), ("p0", 10));
        let examples =
            |policy| status.examples.iter().filter(|it| it.policy.as_deref() == policy).count();
        assert_eq!((status.examples.len(), examples(Some("p0")), examples(None)), (25, 3, 5));
        assert_eq!(status.unaudited[0].resources[MAX_RESOURCES_PER_REASON..], ["and 1 more"]);
    }

    #[test]
    fn a_failure_that_may_pass_interrupts_an_audit_and_a_refusal_does_not() {
        for (code, expected) in
            [(None, true), (Some(503), true), (Some(410), true), (Some(403), false)]
        {
            let mut findings = Findings::default();
            findings.add_gap("pods".into(), Gap::List(ApiError { code, ..ApiError::new("no") }));
            assert_eq!(findings.is_interrupted(), expected, "{code:?}");
            assert!(!findings.into_status("", Mode::Enforce).complete);
        }
    }
}
