//! Turns the results of a rule in Rego into violations.

use plimsoll_sdk::admission::{Action, Exempted, RuleOutcome, Violation, inspect::Conclusion};

use super::{Evaluator, violation};
use crate::{
    policy::{Binding, Dialect, Policy},
    rego::{RegoCheck, RuleResult},
};

impl Evaluator<'_, '_> {
    pub(super) fn run_rego(&mut self, policy: &Policy, rule: &dyn RegoCheck, binding: &Binding) {
        let Ok(result) = rule.evaluate(self.request) else { return };
        let check = rule.check();
        let source = check.source.as_ref().unwrap_or(&policy.source);
        let found = |message| Violation {
            validation: Some(0),
            ..violation(policy, binding, message, source)
        };
        match result {
            RuleResult::Messages(messages) => {
                self.explain(|it| it.conclude(Conclusion::Passed, None));
                self.explain(|it| it.rego(check, Ok(messages.len())));
                let outcome =
                    if messages.is_empty() { RuleOutcome::Pass } else { RuleOutcome::Fail };
                self.record_trace(policy, 0, outcome);
                messages.into_iter().for_each(|it| self.report(&binding.actions, &found(it)));
            }
            RuleResult::Excepted => {
                let reason = "the rule `exception` lists it";
                self.explain(|it| it.conclude(Conclusion::Exempt, Some(reason.into())));
                let (policy, reason) = (policy.name.clone(), Some(reason.into()));
                self.exemptions.push(Exempted { policy, reason });
            }
            RuleResult::Error(message) => {
                self.explain(|it| it.rego(check, Err(&message)));
                self.record_trace(policy, 0, RuleOutcome::Error);
                // conftest fails on an error even in a rule that only warns.
                let denies =
                    matches!(policy.dialect, Dialect::Conftest) && !binding.set_by_settings;
                self.report(
                    if denies { &[Action::Deny] } else { &binding.actions },
                    &found(message),
                );
            }
        }
    }
}
