//! Finds what a policy's calls need from outside the request.

use plimsoll_sdk::Diagnostic;

use super::reader::Diagnostics;
use crate::{functions::Need, policy::Policy};

/// Adds the facts to the policy's wants, and reports the rest. Returns whether the policy can run.
pub(super) fn collect(policy: &mut Policy, diagnostics: &Diagnostics) -> bool {
    let (mut wants, what) = (Vec::new(), format!("policy `{}`", policy.name));
    for (call, position) in policy.calls() {
        let Some(declared) = policy.functions.find(call.function) else { continue };
        let at = |message| Diagnostic::new(message).at(position.clone());
        match (declared.inspect)(policy, &call.arguments) {
            Need::Nothing => {}
            Need::Fact(want) => wants.push(want),
            Need::Mistake(problem, help) => {
                diagnostics.errors.borrow_mut().push(at(problem).with_help(help))
            }
            Need::Caution(problem, help) => {
                let warning =
                    at(format!("{what} {problem}")).with_help([Diagnostic::ADVICE, help].concat());
                diagnostics.warnings.borrow_mut().push(warning);
            }
            Need::Unavailable(help) => {
                let reason = format!("it calls `{}`", declared.name);
                diagnostics.skip(&what, &reason, Some(position.clone()), help);
                return false;
            }
        }
    }
    policy.wants.extend(wants);
    true
}
