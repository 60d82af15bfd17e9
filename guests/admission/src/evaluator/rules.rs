//! Evaluates the expressions of one policy, for one binding and one parameter object.

use plimsoll_cel::{Error, Outcome, Scope, Value};
use plimsoll_sdk::admission::{
    Action, Evaluated, FailurePolicy, Mutated, RuleOutcome, Violation, inspect::Conclusion,
};

use super::{Evaluator, violation};
use crate::{
    host::PolicyHost,
    inspect::Role,
    mutate::{Failure, MutatedObject},
    policy::{Binding, Expression, Mutation, Policy, Validation},
};

/// A longer result of `messageExpression` is dropped.
const MAX_MESSAGE: usize = 5 << 10;
/// A longer audit annotation is cut.
const MAX_ANNOTATION: usize = 10 << 10;

impl<'r, 'a> Evaluator<'r, 'a> {
    /// Announces a new scope, whose expressions share variables and a limit on cost.
    #[inline(always)]
    pub(super) fn start(&mut self, policy: &'r Policy, role: Role) {
        if let Some(inspector) = &mut self.inspector {
            inspector.start(policy, role);
        }
    }

    #[inline(always)]
    pub(super) fn eval(
        &mut self,
        scope: &mut Scope<'a, '_>,
        expression: &'r Expression,
    ) -> Outcome<'a> {
        match &mut self.inspector {
            Some(inspector) => inspector.eval(scope, expression),
            None => scope.eval(&expression.program),
        }
    }

    pub(super) fn record_trace(&mut self, policy: &Policy, rule: u32, outcome: RuleOutcome) {
        self.explain(|it| it.rule(policy, outcome));
        self.trace_rule(policy, rule, outcome);
    }

    pub(super) fn trace_rule(&mut self, policy: &Policy, rule: u32, outcome: RuleOutcome) {
        if let Some(trace) = &mut self.trace {
            trace.insert(Evaluated { policy: policy.name.clone(), rule, outcome });
        }
    }

    pub(super) fn evaluate_trial(
        &mut self,
        host: &PolicyHost<'r, 'a>,
        expression: &'r Expression,
        params: Value<'a>,
    ) {
        self.start(host.policy, Role::Trial);
        let conclusion = match self.eval(&mut host.scope(self.request.object, params), expression) {
            Ok(Value::Bool(false)) => Conclusion::Failed,
            Ok(_) => Conclusion::Passed,
            Err(_) => Conclusion::Error,
        };
        self.explain(|it| it.conclude(conclusion, None));
    }

    /// Each mutation sees the result of the previous one, and recomputes its variables.
    pub(super) fn mutate(
        &mut self,
        host: &PolicyHost<'r, 'a>,
        binding: &Binding,
        params: Value<'a>,
    ) {
        let (request, policy) = (self.request, host.policy);
        if request.object == Value::Null {
            return;
        }
        // If the settings only warn or audit, this is a dry run and the object is restored after
        // it.
        let before_dry_run =
            (!binding.actions.contains(&Action::Deny)).then(|| self.mutated.clone());
        for (index, Mutation { patch_type, expression }) in (0..).zip(&policy.mutations) {
            self.start(policy, Role::Mutation);
            let patch = self.eval(&mut host.scope(self.mutated.value, params), expression);
            let outcome = (patch.map_err(|error| error_message(expression, error).into()))
                .and_then(|patch| self.mutated.apply(request, policy, *patch_type, patch));
            let mutation_violation = |message| Violation {
                mutation: Some(index),
                ..violation(policy, binding, message, &expression.site)
            };
            let outcome = match outcome {
                Ok(false) => RuleOutcome::Pass,
                Ok(true) if before_dry_run.is_some() => RuleOutcome::Fail,
                Ok(true) => {
                    self.record_mutation(policy, binding, index, expression);
                    RuleOutcome::Fail
                }
                Err(Failure::Missing) => continue,
                Err(Failure::Error(message)) => {
                    self.report_misconfigured(policy, binding, mutation_violation(message));
                    RuleOutcome::Error
                }
                Err(Failure::Fatal(message)) => {
                    self.explain(|it| it.conclude(Conclusion::Error, Some(message.clone())));
                    self.report(&binding.actions, &mutation_violation(message));
                    RuleOutcome::Error
                }
            };
            self.record_trace(policy, index, outcome);
        }
        if let Some(before_dry_run) = before_dry_run {
            self.end_dry_run(policy, binding, before_dry_run);
        }
    }

    pub(super) fn record_mutation(
        &mut self,
        policy: &Policy,
        binding: &Binding,
        index: u32,
        expression: &Expression,
    ) {
        self.mutations.push(Mutated {
            policy: policy.name.clone(),
            binding: binding.name.clone(),
            mutation: index,
            source: Some(expression.site.clone()),
        });
    }

    /// Reports what has changed since `before`, and restores that.
    pub(super) fn end_dry_run(
        &mut self,
        policy: &Policy,
        binding: &Binding,
        before: MutatedObject<'a>,
    ) {
        let patch = self.mutated.patch_since(&before, self.request);
        let paths: Vec<_> = patch.iter().filter_map(|step| step["path"].as_str()).collect();
        if !paths.is_empty() {
            let message = format!("it would change {}", paths.join(", "));
            self.report(&binding.actions, &violation(policy, binding, message, &policy.source));
        }
        self.mutated = before;
    }

    pub(super) fn validate(
        &mut self,
        host: &PolicyHost<'r, 'a>,
        binding: &Binding,
        params: Value<'a>,
    ) {
        let (object, policy) = (self.request.object, host.policy);
        let mut scope = host.scope(object, params);
        let without_authorizer = PolicyHost { has_authorizer: false, ..*host };
        let mut failures = Vec::new();
        self.start(policy, Role::Validation);
        for (index, validation) in (0..).zip(&policy.validations) {
            let result = self.eval(&mut scope, &validation.test);
            let outcome = match result {
                Ok(Value::Bool(true)) if self.trace.is_none() => continue,
                Ok(Value::Bool(true)) => RuleOutcome::Pass,
                Ok(_) => RuleOutcome::Fail,
                Err(_) => RuleOutcome::Error,
            };
            self.record_trace(policy, index, outcome);
            let is_ignored = result.is_err() && policy.failure_policy == FailurePolicy::Ignore;
            if outcome != RuleOutcome::Pass && !is_ignored {
                failures.push((index, validation, result.err()));
            }
        }
        if let Some(inspector) = &mut self.inspector {
            inspector.count_messages(|| without_authorizer.scope(object, params));
            if !failures.is_empty() {
                let tests = failures.iter().map(|(_, validation, _)| &validation.test);
                let (first, each) = (self.violations.len(), binding.actions.len());
                inspector.find_fields(host.scope(object, params), tests, first, each);
            }
        }
        for (index, validation, error) in failures {
            let (message, reason) = match error {
                Some(error) => (error_message(&validation.test, error), None),
                None => {
                    let computed = validation.message_expression.as_ref().map(|it| {
                        match policy.inputs.uses_authorizer(it) {
                            true => without_authorizer.scope(object, params).eval(&it.program),
                            false => scope.eval(&it.program),
                        }
                    });
                    let computed = computed.and_then(|outcome| outcome.ok()?.as_str());
                    (message(validation, computed), validation.reason.clone())
                }
            };
            let found = violation(policy, binding, message, &validation.test.site);
            let reason = found.reason.clone().or(reason);
            self.report(&binding.actions, &Violation { reason, validation: Some(index), ..found });
        }
        if policy.annotations.is_empty() {
            return;
        }
        // The API server computes the variables again, which only the cost and the authorizer show.
        let uses_authorizer = |(_, it): &(_, Expression)| policy.inputs.uses_authorizer(it);
        if self.inspector.is_some() || policy.annotations.iter().any(uses_authorizer) {
            scope = without_authorizer.scope(object, params);
        }
        self.annotate_all(&mut scope, policy, binding);
    }

    fn annotate_all(&mut self, scope: &mut Scope<'a, '_>, policy: &'r Policy, binding: &Binding) {
        self.start(policy, Role::Annotation);
        for (key, expression) in &policy.annotations {
            let problem = match self.eval(scope, expression) {
                Ok(Value::Null) => continue,
                Ok(Value::Str(value)) => {
                    self.annotate(format!("{}/{key}", policy.name), value.trim());
                    continue;
                }
                Ok(other) => format!(
                    "valueExpression '{}' resulted in unsupported return type: {}. Return type must be either string or null.",
                    expression.text,
                    other.type_name()
                ),
                Err(error) => error_message(expression, error),
            };
            self.report_misconfigured(
                policy,
                binding,
                violation(policy, binding, problem, &expression.site),
            );
        }
    }

    /// Whether all match conditions are true. A false one overrides an error in another.
    pub(super) fn conditions_match(
        &mut self,
        host: &PolicyHost<'r, 'a>,
        binding: &Binding,
        params: Value<'a>,
    ) -> bool {
        let policy = host.policy;
        let mut scope = host.scope(self.mutated.value, params);
        scope.set(policy.inputs.namespace, Value::Null);
        let (mut failures, mut first) = (Vec::new(), None);
        self.start(policy, Role::Condition);
        for condition in &policy.conditions {
            match self.eval(&mut scope, condition).map_err(|it| error_message(condition, it)) {
                Ok(Value::Bool(false)) => {
                    let reason = || format!("match condition `{}` is false", condition.name);
                    self.explain(|it| it.conclude(Conclusion::Unmatched, Some(reason())));
                    return false;
                }
                Err(failure) if !failures.contains(&failure) => {
                    failures.push(failure);
                    first = first.or(Some(condition));
                }
                _ => {}
            }
        }
        let Some(first) = first else { return true };
        self.explain(|it| it.error(policy, None));
        if policy.failure_policy == FailurePolicy::Fail {
            let message = if failures.len() == 1 {
                failures.concat()
            } else {
                format!("[{}]", failures.join(", "))
            };
            self.report(&binding.actions, &violation(policy, binding, message, &first.site));
        }
        false
    }

    pub(super) fn annotate(&mut self, key: String, value: &'a str) {
        let value = &value[..value.floor_char_boundary(MAX_ANNOTATION)];
        if !value.is_empty() {
            self.annotations.entry(key).or_default().push(value);
        }
    }
}

fn error_message(expression: &Expression, error: Error<'_>) -> String {
    format!("expression '{}' resulted in error: {error}", expression.text)
}

fn message(validation: &Validation, computed: Option<&str>) -> String {
    let usable =
        |text: &&str| !text.is_empty() && text.len() <= MAX_MESSAGE && !text.contains('\n');
    match computed.map(str::trim).filter(usable).or(validation.message.as_deref()) {
        Some(message) => message.into(),
        None => format!("failed expression: {}", validation.test.text.trim()),
    }
}
