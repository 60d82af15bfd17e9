//! Evaluates a policy of Kyverno, in its order and with its messages.
//!
//! Unlike Kubernetes, it stops at the first failure, and `failurePolicy` does not excuse an error in
//! a validation.

use plimsoll_cel::{Error, Outcome, Scope, Value};
use plimsoll_sdk::admission::{
    Action, Exempted, FailurePolicy, Phase, RuleOutcome, Violation, inspect::Conclusion,
};

use super::{Evaluator, violation};
use crate::{
    host::PolicyHost,
    inspect::Role,
    mutate::Failure,
    policy::{Binding, Exception, Expression, Mutation, Policy, Validation},
};

/// A match condition that cannot be evaluated, and why.
type Broken<'r, 'a> = (&'r Expression, Error<'a>);

impl<'r, 'a> Evaluator<'r, 'a> {
    pub(super) fn run_kyverno(&mut self, host: &PolicyHost<'r, 'a>, binding: &Binding) {
        let policy = host.policy;
        let Some(kyverno) = policy.kyverno() else { return };
        let exceptions = match self.matching_exceptions(host, &kyverno.exceptions) {
            Ok(exceptions) => exceptions,
            Err(broken) => return self.report_condition(policy, binding, broken),
        };
        if let Some(whole) =
            exceptions.iter().find(|it| it.images.is_empty() && it.values.is_empty())
        {
            let reason = format!("PolicyException `{}` covers the object", whole.name);
            let conclusion =
                if whole.reports_pass { Conclusion::Passed } else { Conclusion::Exempt };
            self.explain(|it| it.conclude(conclusion, Some(reason.clone())));
            let (policy, reason) = (policy.name.clone(), Some(reason));
            return self.exemptions.push(Exempted { policy, reason });
        }
        let arena = self.request.arena;
        let joined = |list: fn(&Exception) -> &Vec<String>| {
            Value::list(
                arena,
                exceptions.iter().flat_map(|it| list(it)).map(|it| Value::string(arena, it)),
            )
        };
        let allowed = [
            ("allowedImages", joined(|it| &it.images)),
            ("allowedValues", joined(|it| &it.values)),
        ];
        let (object, allowed) = (self.mutated.value, Value::record(arena, allowed));
        let new_scope = || {
            let mut scope = host.scope(object, Value::Null);
            scope.set(kyverno.allowed, allowed);
            scope
        };

        let mut scope = new_scope();
        self.start(policy, Role::Condition);
        match first_false(&policy.conditions, |it| self.eval(&mut scope, it)) {
            Ok(None) => self.explain(|it| it.conclude(Conclusion::Passed, None)),
            Ok(Some(condition)) => {
                let reason = || format!("match condition `{}` is false", condition.name);
                return self.explain(|it| it.conclude(Conclusion::Unmatched, Some(reason())));
            }
            Err(broken) => return self.report_condition(policy, binding, broken),
        }
        match policy.phase {
            Phase::Mutate => self.mutate_in_one_scope(policy, binding, &mut scope),
            Phase::Validate => self.validate_until_failure(policy, binding, &mut scope, new_scope),
        }
    }

    fn matching_exceptions(
        &self,
        host: &PolicyHost<'r, 'a>,
        exceptions: &'r [Exception],
    ) -> Result<Vec<&'r Exception>, Broken<'r, 'a>> {
        let mut matching = Vec::new();
        let is_excused = host.policy.phase == Phase::Validate
            && host.policy.failure_policy == FailurePolicy::Ignore;
        for exception in exceptions {
            let mut scope = host.scope(self.mutated.value, Value::Null);
            let holds = match first_false(&exception.conditions, |it| scope.eval(&it.program)) {
                Err(_) if is_excused => false,
                found => found?.is_none(),
            };
            // Without a time, an exception that has an end does not apply.
            let is_before = |end| matches!(self.request.time(), Ok(Some(now)) if now < end);
            if holds && exception.expiry.as_ref().is_none_or(|it| is_before(it.unix_seconds)) {
                matching.push(exception);
                if exception.images.is_empty() && exception.values.is_empty() {
                    break;
                }
            }
        }
        Ok(matching)
    }

    fn report_condition(&mut self, policy: &Policy, binding: &Binding, broken: Broken<'r, 'a>) {
        let (condition, error) = broken;
        if (policy.phase, policy.failure_policy) == (Phase::Validate, FailurePolicy::Ignore) {
            let reason = format!(
                "match condition `{}` cannot be evaluated, and `failurePolicy` is `Ignore`",
                condition.name
            );
            return self.explain(|it| it.conclude(Conclusion::Unmatched, Some(reason)));
        }
        let message = format!("failed to load context: {error}");
        self.report_error(policy, binding, violation(policy, binding, message, &condition.site));
    }

    /// Reports an error under the binding's own actions, unless the failure policy ignores it.
    fn report_error(&mut self, policy: &Policy, binding: &Binding, found: Violation) {
        self.explain(|it| it.error(policy, Some(&found.message)));
        if policy.failure_policy == FailurePolicy::Fail {
            self.report(&binding.actions, &found);
        }
    }

    fn continue_as(&mut self, role: Role) {
        self.inspector.iter_mut().for_each(|inspector| inspector.continue_as(role));
    }

    fn validate_until_failure<'h>(
        &mut self,
        policy: &'r Policy,
        binding: &Binding,
        scope: &mut Scope<'a, 'h>,
        new_scope: impl Fn() -> Scope<'a, 'h>,
    ) {
        self.continue_as(Role::Validation);
        let mut failure = None;
        for (index, validation) in (0..).zip(&policy.validations) {
            let (outcome, message) = match self.eval(scope, &validation.test).and_then(boolean) {
                Ok(true) => (RuleOutcome::Pass, None),
                Ok(false) => (RuleOutcome::Fail, Some(message(validation, index, scope))),
                Err(error) => (RuleOutcome::Error, Some(format!("error: {error}"))),
            };
            if outcome == RuleOutcome::Error {
                // The explainer would otherwise say that `Ignore` excuses this.
                self.explain(|it| it.conclude(Conclusion::Error, None));
                self.trace_rule(policy, index, outcome);
            } else {
                self.record_trace(policy, index, outcome);
            }
            let Some(message) = message else { continue };
            if let Some(inspector) = &mut self.inspector {
                let (first, each) = (self.violations.len(), binding.actions.len());
                inspector.find_fields(new_scope(), [&validation.test].into_iter(), first, each);
            }
            let found = violation(policy, binding, message, &validation.test.site);
            failure = Some(Violation { validation: Some(index), ..found });
            if outcome == RuleOutcome::Error {
                return failure.iter().for_each(|found| self.report(&binding.actions, found));
            }
            break;
        }
        let broken = self.annotate_until_error(policy, binding, scope).err().map(|it| *it);
        broken.iter().for_each(|_| self.explain(|it| it.conclude(Conclusion::Error, None)));
        broken.or(failure).iter().for_each(|found| self.report(&binding.actions, found));
    }

    /// A variable keeps the value of its first use, and an error undoes all of the policy's patches.
    fn mutate_in_one_scope(
        &mut self,
        policy: &'r Policy,
        binding: &Binding,
        scope: &mut Scope<'a, '_>,
    ) {
        if self.request.object == Value::Null {
            return;
        }
        self.continue_as(Role::Mutation);
        let (before, earlier) = (self.mutated.clone(), self.mutations.len());
        let mut apply = |(index, Mutation { patch_type, expression }): (u32, &'r Mutation)| {
            let patch = self.eval(scope, expression).map_err(|error| error.to_string().into());
            let applied =
                patch.and_then(|it| self.mutated.apply(self.request, policy, *patch_type, it));
            let outcome = match &applied {
                Ok(true) => RuleOutcome::Fail,
                Ok(false) => RuleOutcome::Pass,
                Err(_) => RuleOutcome::Error,
            };
            self.record_trace(policy, index, outcome);
            scope.set(policy.inputs.object, self.mutated.value);
            match applied {
                Ok(true) => self.record_mutation(policy, binding, index, expression),
                Ok(false) | Err(Failure::Missing) => {}
                Err(Failure::Error(problem) | Failure::Fatal(problem)) => {
                    let message = format!("failed to evaluate policy: {problem}");
                    let found = violation(policy, binding, message, &expression.site);
                    return Err(Box::new(Violation { mutation: Some(index), ..found }));
                }
            }
            Ok(())
        };
        let applied = (0..).zip(&policy.mutations).try_for_each(&mut apply);
        match applied.and_then(|()| self.annotate_until_error(policy, binding, scope)) {
            Ok(()) if binding.actions.contains(&Action::Deny) => return,
            Ok(()) => self.end_dry_run(policy, binding, before),
            Err(found) => {
                self.mutated = before;
                self.report_error(policy, binding, *found);
            }
        }
        self.mutations.truncate(earlier);
    }

    fn annotate_until_error(
        &mut self,
        policy: &'r Policy,
        binding: &Binding,
        scope: &mut Scope<'a, '_>,
    ) -> Result<(), Box<Violation>> {
        self.continue_as(Role::Annotation);
        for (key, expression) in &policy.annotations {
            let text = self
                .eval(scope, expression)
                .and_then(|it| it.as_str().ok_or(Error("it is not a string")));
            let failed = |error| format!("failed to evaluate auditAnnotation '{key}': {error}");
            let text =
                text.map_err(|it| violation(policy, binding, failed(it), &expression.site))?;
            self.annotate(format!("{}/{key}", policy.name), text);
        }
        Ok(())
    }
}

fn boolean(value: Value<'_>) -> Result<bool, Error<'_>> {
    if let Value::Bool(flag) = value { Ok(flag) } else { Err(Error("the result is not a bool")) }
}

/// The first condition that is false. It overrides an error in another.
fn first_false<'r, 'a>(
    conditions: &'r [Expression],
    mut eval: impl FnMut(&'r Expression) -> Outcome<'a>,
) -> Result<Option<&'r Expression>, Broken<'r, 'a>> {
    let mut broken = None;
    for condition in conditions {
        match eval(condition).and_then(boolean) {
            Ok(true) => {}
            Ok(false) => return Ok(Some(condition)),
            Err(error) => broken = broken.or(Some((condition, error))),
        }
    }
    broken.map_or(Ok(None), Err)
}

fn message(validation: &Validation, index: u32, scope: &mut Scope<'_, '_>) -> String {
    let message = match validation.message_expression.as_ref().map(|it| scope.eval(&it.program)) {
        Some(Ok(Value::Str(text))) => text.into(),
        Some(Ok(_)) => "failed to convert message expression to string".into(),
        Some(Err(error)) => format!("failed to evaluate message expression: {error}"),
        None => validation.message.clone().unwrap_or_default(),
    };
    if message.is_empty() {
        format!("CEL expression validation failed at index {index}")
    } else {
        message
    }
}
