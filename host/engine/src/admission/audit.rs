//! What an audit says about one stored object, and the same as a result of OpenReports.
//!
//! [`CheckInputs::for_audit`](super::CheckInputs::for_audit) prepares a checker for such objects.

use plimsoll_contract::{Diagnostic, admission::Action, facts::Query};
use plimsoll_manifests::Object;
use plimsoll_runtime::{Loaded, Mode};
use serde_json::{Value, json};

use super::{
    checker::Checker, finding::ModuleFault, pipeline::ModuleRef, violation::ModuleViolation,
};

/// The API group of OpenReports.
pub const REPORT_GROUP: &str = "openreports.io";
/// The `apiVersion` of the reports that audits write.
pub const REPORT_API_VERSION: &str = "openreports.io/v1alpha1";

const WITHHELD: &str = "the message is withheld, because it could be derived from a Secret";

/// A rule that a stored object breaks, or a call about it that had no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AuditResult {
    /// Which of the two it is.
    pub cause: AuditCause,
    /// The redacted message.
    pub message: String,
}

/// Why an audit reports an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AuditCause {
    /// The name of the policy that it breaks, and the policy's own action, even in monitor mode.
    Violation(String, Action),
    /// The kind of fault, such as `fuel`.
    Fault(&'static str),
}

impl AuditResult {
    /// The result for an object that could not be given to the module.
    pub fn unreadable(problem: &str) -> Self {
        let message = format!("the object cannot be judged: {problem}");
        Self { cause: AuditCause::Fault("unreadable"), message }
    }

    fn fault(label: &'static str, message: &str) -> Self {
        Self { cause: AuditCause::Fault(label), message: format!("the module {message}") }
    }

    /// What OpenReports calls this: `fail`, `warn` or `error`.
    pub fn outcome(&self) -> &'static str {
        match self.cause {
            AuditCause::Violation(_, Action::Deny) => "fail",
            AuditCause::Violation(..) => "warn",
            AuditCause::Fault(_) => "error",
        }
    }

    /// An entry of a report's `results`. A fault stands under the name of its `module`.
    pub fn to_report(&self, module: &str) -> Value {
        let policy = match &self.cause {
            AuditCause::Violation(policy, _) => policy,
            AuditCause::Fault(_) => module,
        };
        json!({
            "source": "plimsoll",
            "category": module,
            "policy": policy,
            "result": self.outcome(),
            "message": self.message,
            "scored": true,
        })
    }
}

impl From<&ModuleViolation<'_>> for AuditResult {
    fn from(ModuleViolation { violation, monitored, .. }: &ModuleViolation<'_>) -> Self {
        let action = monitored.unwrap_or(violation.action);
        let cause = AuditCause::Violation(violation.policy.clone(), action);
        Self { cause, message: violation.message.clone() }
    }
}

impl From<&ModuleFault<'_>> for AuditResult {
    fn from(fault: &ModuleFault<'_>) -> Self {
        Self::fault(fault.fault, &fault.message)
    }
}

impl Checker<'_> {
    /// What one module says about a stored object, in a form that may be stored in the cluster.
    ///
    /// No search finds a secret that a policy has split or encoded. So where the object or a fact
    /// is a Secret, the results have a fixed message.
    pub fn audit(&self, loaded: &Loaded, object: &Object) -> Result<Vec<AuditResult>, Diagnostic> {
        let name = &loaded.module().manifest().name;
        let outcome =
            self.send(&[ModuleRef { name, loaded, mode: Mode::Enforce }], object, None)?;
        let mut results = Vec::new();
        for result in &outcome.result.modules {
            for violation in result.answers.iter().flat_map(|(_, answer)| &answer.violations) {
                let cause = AuditCause::Violation(violation.policy.clone(), violation.action);
                results.push(AuditResult { cause, message: violation.message.clone() });
            }
            let faults = result.faults.iter().map(|(_, fault)| fault);
            results.extend(faults.map(|it| AuditResult::fault(it.label(), &it.to_string())));
        }
        if object.is("", "Secret") || outcome.facts.iter().any(|(query, _)| reads_secret(query)) {
            results.iter_mut().for_each(|result| result.message = WITHHELD.into());
        } else if !results.is_empty() {
            let redactor = outcome.redactor([loaded]);
            results.iter_mut().for_each(|result| redactor.redact(&mut result.message));
        }
        Ok(results)
    }
}

fn reads_secret(query: &Query) -> bool {
    matches!(query, Query::Object { kind, .. } | Query::List { kind, .. } if kind == "Secret")
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use plimsoll_runtime::NoFacts;

    use super::*;
    use crate::admission::checker::{CheckInputs, CheckOptions};

    #[test]
    fn the_request_for_a_stored_object_names_the_audit() {
        let stored = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}});
        let object = Object::new("".into(), 0, &stored).unwrap();
        let inputs = CheckInputs::for_audit(Arc::new(NoFacts), CheckOptions::default());
        let outcome = inputs.checker().check([], &object).unwrap();
        let request: Value = outcome.request().parse().unwrap();
        assert_eq!([&request["enforcementPoint"], &request["operation"]], ["audit", "CREATE"]);
    }
}
