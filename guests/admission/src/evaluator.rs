//! Evaluates policies on a request, in the API server's order and with its messages.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_cel::{Arena, Error, Function, Host, Outcome, Scope, Value, Variable};
use plimsoll_sdk::{
    Position,
    admission::{
        Action, Answer, Evaluated, Exempted, FailurePolicy, Mutated, Phase, ReinvocationPolicy,
        RuleOutcome, Violation,
    },
};

use crate::{
    authorizer,
    mutate::{Failure, MutatedObject},
    params::Unresolved,
    policy::{Binding, Expression, Mutation, Params, Policy, Validation},
    request::Request,
};

/// A longer result of `messageExpression` is dropped.
const MAX_MESSAGE: usize = 5 << 10;
/// A longer audit annotation is cut.
const MAX_ANNOTATION: usize = 10 << 10;

pub(crate) struct Evaluator<'r, 'a> {
    request: &'r Request<'a>,
    violations: Vec<Violation>,
    annotations: BTreeMap<String, Vec<&'a str>>,
    mutated: MutatedObject<'a>,
    mutations: Vec<Mutated>,
    exemptions: Vec<Exempted>,
    trace: Option<BTreeSet<Evaluated>>,
}

/// Supplies lazy variables and functions to one policy's expressions.
struct PolicyHost<'r, 'a> {
    request: &'r Request<'a>,
    policy: &'r Policy,
    /// False for messages and audit annotations, where the API server has no authorizer.
    has_authorizer: bool,
}

/// A variable is built or fetched only when an expression reads it.
impl<'a> Host<'a> for PolicyHost<'_, 'a> {
    fn variable(&self, variable: Variable, _: &'a Arena) -> Outcome<'a> {
        let request = self.request;
        match self.policy.inputs.authorizers.iter().position(|known| *known == variable) {
            Some(index) if self.has_authorizer => Ok(authorizer::variables(request)[index]),
            Some(_) => Err(Error("no such attribute(s): authorizer")),
            None if !request.target.is_namespaced() => Ok(Value::Null),
            None => request.namespace().or(Err(Error("the namespace is not known yet"))),
        }
    }

    fn call(&self, function: Function, arguments: &[Value<'a>], arena: &'a Arena) -> Outcome<'a> {
        match arguments {
            [Value::Str(key)] if function == self.policy.inputs.escape_key => {
                Ok(Value::string(arena, &key.replace('~', "~0").replace('/', "~1")))
            }
            _ => self.policy.inputs.authorizer.call(self.request, function, arguments),
        }
    }
}

impl<'a> PolicyHost<'_, 'a> {
    fn scope(&self, object: Value<'a>, params: Value<'a>) -> Scope<'a, '_> {
        let (request, inputs) = (self.request, &self.policy.inputs);
        let mut scope = Scope::with_host(&self.policy.env, request.arena, self);
        scope.set(inputs.object, object);
        scope.set(inputs.old_object, request.old_object);
        scope.set(inputs.request, request.value);
        scope.set(inputs.params, params);
        scope
    }
}

impl<'r, 'a> Evaluator<'r, 'a> {
    pub(crate) fn new(request: &'r Request<'a>, trace: bool) -> Self {
        Self {
            request,
            violations: Vec::new(),
            annotations: BTreeMap::new(),
            mutated: MutatedObject::new(request),
            mutations: Vec::new(),
            exemptions: Vec::new(),
            trace: trace.then(BTreeSet::new),
        }
    }

    pub(crate) fn finish(self) -> Answer {
        Answer {
            allowed: self.violations.iter().all(|violation| violation.action != Action::Deny),
            violations: self.violations,
            audit_annotations: self
                .annotations
                .into_iter()
                .map(|(key, mut values)| {
                    let mut seen = BTreeSet::new();
                    values.retain(|value| seen.insert(*value));
                    (key, values.join(", "))
                })
                .collect(),
            patch: self.mutated.patch_since(&MutatedObject::new(self.request), self.request),
            mutations: self.mutations,
            exemptions: self.exemptions,
            trace: self.trace.into_iter().flatten().collect(),
            warnings: Vec::new(),
        }
    }

    /// Runs `policy`, and again if it is `IfNeeded` and changed the object: the API server
    /// reinvokes a policy for its own change, but not a webhook. If a built-in plugin is sure to
    /// change the object next, the API server calls the webhook again anyway, so the second run
    /// waits for that.
    pub(crate) fn evaluate(&mut self, policy: &Policy) {
        let earlier = self.mutations.len();
        self.invoke(policy);
        if policy.reinvocation == ReinvocationPolicy::IfNeeded
            && self.mutations.len() > earlier
            && !self.mutated.needs_token_mount(self.request)
        {
            self.invoke(policy);
        }
    }

    /// A match that lacks a fact counts as a match. The answer is then discarded, and the facts
    /// that the policy needs next are requested in the same round.
    fn invoke(&mut self, policy: &Policy) {
        let request = self.request;
        if policy.constraints.matches_object(request) == Ok(false) {
            return;
        }
        if let Some(exemption) = policy.exemptions.iter().find(|it| it.covers(request)) {
            let (policy, reason) = (policy.name.clone(), exemption.reason.clone());
            return self.exemptions.push(Exempted { policy, reason });
        }
        if policy.constraints.matches_namespace(request) == Ok(false) {
            return;
        }
        // If `paramKind` is not served, the API server fails the policy before it reads any
        // binding.
        let mut namespaced = Ok(true);
        if let (Some(kind), Some(binding)) =
            (&policy.param_kind, policy.bindings.iter().find(|b| b.needs_param_kind()))
        {
            let Some(served) = kind.is_namespaced(request).transpose() else {
                let message = format!("failed to configure policy: {}", kind.not_served());
                let whole = Violation {
                    binding: None,
                    ..violation(policy, binding, message, &policy.source)
                };
                return self.report_misconfigured(policy, binding, whole);
            };
            namespaced = served;
        }
        for binding in &policy.bindings {
            if binding.resources.matches_object(request) == Ok(false)
                || binding.resources.matches_namespace(request) == Ok(false)
            {
                continue;
            }
            let found = match (&policy.param_kind, &binding.params, namespaced) {
                (_, Params::Fixed(params), _) => Ok(std::slice::from_ref(params)),
                (None, ..) => Ok(&[Value::Null][..]),
                (Some(kind), Params::Referenced(reference), Ok(namespaced)) => {
                    reference.resolve(kind, namespaced, request)
                }
                (.., Err(missing)) => Err(missing.into()),
            };
            match found {
                Ok(objects) => objects.iter().for_each(|params| self.run(policy, binding, *params)),
                Err(Unresolved::Misconfigured(problem)) => {
                    let message = format!("failed to configure binding: {problem}");
                    self.report_misconfigured(
                        policy,
                        binding,
                        violation(policy, binding, message, &binding.source),
                    );
                }
                Err(Unresolved::Missing)
                    if request.target.is_namespaced() && policy.reads_namespace() =>
                {
                    // Request the Namespace now, to save a round.
                    let _ = request.namespace();
                }
                Err(Unresolved::Missing) => {}
            }
        }
    }

    fn run(&mut self, policy: &Policy, binding: &Binding, params: Value<'a>) {
        let host = PolicyHost { request: self.request, policy, has_authorizer: true };
        if policy.conditions.is_empty() || self.conditions_match(&host, binding, params) {
            match policy.phase {
                Phase::Mutate => self.mutate(&host, binding, params),
                Phase::Validate => self.validate(&host, binding, params),
            }
        }
    }

    fn record_trace(&mut self, policy: &Policy, rule: u32, outcome: RuleOutcome) {
        if let Some(trace) = &mut self.trace {
            trace.insert(Evaluated { policy: policy.name.clone(), rule, outcome });
        }
    }

    /// Each mutation sees the result of the previous one, and recomputes its variables.
    fn mutate(&mut self, host: &PolicyHost<'_, 'a>, binding: &Binding, params: Value<'a>) {
        let (request, policy) = (self.request, host.policy);
        if request.object == Value::Null {
            return;
        }
        // If the settings only warn or audit, this is a dry run and the object is restored after
        // it.
        let before_dry_run =
            (!binding.actions.contains(&Action::Deny)).then(|| self.mutated.clone());
        for (index, Mutation { patch_type, expression }) in (0..).zip(&policy.mutations) {
            let patch = host.scope(self.mutated.value, params).eval(&expression.program);
            let outcome = (patch.map_err(|error| error_message(expression, error).into()))
                .and_then(|patch| self.mutated.apply(request, *patch_type, patch));
            let mutation_violation = |message| Violation {
                mutation: Some(index),
                ..violation(policy, binding, message, &expression.source)
            };
            let outcome = match outcome {
                Ok(false) => RuleOutcome::Pass,
                Ok(true) if before_dry_run.is_some() => RuleOutcome::Fail,
                Ok(true) => {
                    self.mutations.push(Mutated {
                        policy: policy.name.clone(),
                        binding: binding.name.clone(),
                        mutation: index,
                        source: Some(expression.source.clone()),
                    });
                    RuleOutcome::Fail
                }
                Err(Failure::Missing) => continue,
                Err(Failure::Error(message)) => {
                    self.report_misconfigured(policy, binding, mutation_violation(message));
                    RuleOutcome::Error
                }
                Err(Failure::Fatal(message)) => {
                    self.report(&binding.actions, &mutation_violation(message));
                    RuleOutcome::Error
                }
            };
            self.record_trace(policy, index, outcome);
        }
        if let Some(before_dry_run) = before_dry_run {
            let patch = self.mutated.patch_since(&before_dry_run, request);
            let paths: Vec<_> = patch.iter().filter_map(|step| step["path"].as_str()).collect();
            if !paths.is_empty() {
                let message = format!("it would change {}", paths.join(", "));
                self.report(&binding.actions, &violation(policy, binding, message, &policy.source));
            }
            self.mutated = before_dry_run;
        }
    }

    fn validate(&mut self, host: &PolicyHost<'_, 'a>, binding: &Binding, params: Value<'a>) {
        let (object, policy) = (self.request.object, host.policy);
        let mut scope = host.scope(object, params);
        let without_authorizer = PolicyHost { has_authorizer: false, ..*host };
        let eval_text = |scope: &mut Scope<'a, '_>, expression: &Expression| match policy
            .inputs
            .uses_authorizer(expression)
        {
            true => without_authorizer.scope(object, params).eval(&expression.program),
            false => scope.eval(&expression.program),
        };
        for (index, validation) in (0..).zip(&policy.validations) {
            let result = scope.eval(&validation.test.program);
            let outcome = match result {
                Ok(Value::Bool(true)) => RuleOutcome::Pass,
                Ok(_) => RuleOutcome::Fail,
                Err(_) => RuleOutcome::Error,
            };
            self.record_trace(policy, index, outcome);
            let (message, reason) = match result {
                Ok(Value::Bool(true)) => continue,
                Ok(_) => {
                    let computed = validation.message_expression.as_ref();
                    let computed = computed.and_then(|it| eval_text(&mut scope, it).ok()?.as_str());
                    (message(validation, computed), validation.reason.clone())
                }
                Err(_) if policy.failure_policy == FailurePolicy::Ignore => continue,
                Err(error) => (error_message(&validation.test, error), None),
            };
            let found = violation(policy, binding, message, &validation.test.source);
            self.report(&binding.actions, &Violation { reason, validation: Some(index), ..found });
        }
        for (key, expression) in &policy.annotations {
            let problem = match eval_text(&mut scope, expression) {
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
                violation(policy, binding, problem, &expression.source),
            );
        }
    }

    /// Whether all match conditions are true. A false one overrides an error in another.
    fn conditions_match(
        &mut self,
        host: &PolicyHost<'_, 'a>,
        binding: &Binding,
        params: Value<'a>,
    ) -> bool {
        let policy = host.policy;
        let mut scope = host.scope(self.mutated.value, params);
        scope.set(policy.inputs.namespace, Value::Null);
        let (mut failures, mut first) = (Vec::new(), None);
        for condition in &policy.conditions {
            match scope.eval(&condition.program).map_err(|error| error_message(condition, error)) {
                Ok(Value::Bool(false)) => return false,
                Err(failure) if !failures.contains(&failure) => {
                    failures.push(failure);
                    first = first.or(Some(condition));
                }
                _ => {}
            }
        }
        let Some(first) = first else { return true };
        if policy.failure_policy == FailurePolicy::Fail {
            let message = if failures.len() == 1 {
                failures.concat()
            } else {
                format!("[{}]", failures.join(", "))
            };
            self.report(&binding.actions, &violation(policy, binding, message, &first.source));
        }
        false
    }

    fn annotate(&mut self, key: String, value: &'a str) {
        let value = &value[..value.floor_char_boundary(MAX_ANNOTATION)];
        if !value.is_empty() {
            self.annotations.entry(key).or_default().push(value);
        }
    }

    /// Reports a configuration error. Under `Fail`, the API server denies the request whatever the
    /// binding's actions are.
    fn report_misconfigured(&mut self, policy: &Policy, binding: &Binding, violation: Violation) {
        if policy.failure_policy == FailurePolicy::Fail {
            self.report(
                if binding.set_by_settings { &binding.actions } else { &[Action::Deny] },
                &violation,
            );
        }
    }

    fn report(&mut self, actions: &[Action], violation: &Violation) {
        self.violations
            .extend(actions.iter().map(|&action| Violation { action, ..violation.clone() }));
    }
}

fn violation(policy: &Policy, binding: &Binding, message: String, source: &Position) -> Violation {
    Violation {
        binding: binding.name.clone(),
        source: Some(source.clone()),
        ..Violation::new(&policy.name, Action::Deny, message)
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
