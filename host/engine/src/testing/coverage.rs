//! Which of an admission module's rules its cases have both passed and failed.

use std::collections::BTreeMap;

use plimsoll_contract::{
    Position,
    admission::{Phase, RuleOutcome},
};
use plimsoll_runtime::{Description, Loaded};
use serde::Serialize;

use crate::{admission::dispatch::ModuleResult, modules::NamedModule};

/// By phase, policy and index. Settings can leave a policy out of some cases.
#[derive(Default)]
pub(super) struct Coverage(BTreeMap<(Phase, String, u32), RuleCoverage>);

/// The coverage of one validation or mutation.
#[derive(Default, Serialize)]
pub struct RuleCoverage {
    /// The module's name.
    pub module: String,
    /// The policy's name.
    pub policy: String,
    /// Whether the rule validates or mutates.
    pub phase: Phase,
    /// The rule's index in the policy.
    pub rule: u32,
    /// The rule's message or expression.
    pub summary: String,
    /// Where the rule is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Position>,
    /// Whether a case passed the validation, or was left unchanged by the mutation.
    pub passed: bool,
    /// Whether a case failed the validation, or was changed by the mutation.
    pub failed: bool,
}

impl Coverage {
    pub(super) fn declare(&mut self, module: &Loaded) {
        let Description::Admission(description) = module.description() else { return };
        for policy in &description.policies {
            for (rule, check) in (0..).zip(&policy.rules) {
                self.0.entry((policy.phase, policy.name.clone(), rule)).or_insert_with(|| {
                    RuleCoverage {
                        policy: policy.name.clone(),
                        phase: policy.phase,
                        rule,
                        summary: check.summary.clone(),
                        source: check.source.clone(),
                        ..RuleCoverage::default()
                    }
                });
            }
        }
    }

    pub(super) fn add(&mut self, module: &Loaded, result: &ModuleResult) {
        self.declare(module);
        for (phase, answer) in &result.answers {
            for evaluated in &answer.trace {
                if let Some(rule) =
                    self.0.get_mut(&(*phase, evaluated.policy.clone(), evaluated.rule))
                {
                    rule.passed |= evaluated.outcome == RuleOutcome::Pass;
                    rule.failed |= evaluated.outcome == RuleOutcome::Fail;
                }
            }
        }
    }

    pub(super) fn into_rules(self, named: &NamedModule) -> impl Iterator<Item = RuleCoverage> {
        self.0.into_values().map(|rule| RuleCoverage {
            module: named.name.clone(),
            source: rule.source.as_ref().map(|position| named.locate(position)),
            ..rule
        })
    }
}

impl RuleCoverage {
    /// The outcome that no case has covered, if there is one.
    pub fn gap(&self) -> Option<&'static str> {
        match (self.passed, self.failed, self.phase) {
            (true, true, _) => None,
            (false, false, _) => Some("no case evaluates it"),
            (true, false, Phase::Validate) => Some("no case fails it"),
            (false, true, Phase::Validate) => Some("no case passes it"),
            (true, false, Phase::Mutate) => Some("no case is changed by it"),
            (false, true, Phase::Mutate) => Some("no case is left alone by it"),
        }
    }
}
