//! Builds the explanation of each policy, while the evaluator reports what it does.

use std::collections::BTreeSet;

use plimsoll_cel::{
    Value,
    trace::{Places, Traced, Tracer},
};
use plimsoll_sdk::{
    Position,
    admission::{
        Check, FailurePolicy, Phase, RuleOutcome,
        inspect::{
            Conclusion, ExplainedExpression, ExplainedPolicy, Run, SHOWN_CHARS, Shown, Step, cut,
        },
    },
};

use super::{
    reasons,
    shown::{ShowLimit, show},
};
use crate::{
    exemption::Exemption,
    matching::Matcher,
    policy::{Binding, Dialect, Expression, Policy},
    request::Request,
};

/// A run with more distinct operands does not list them.
const MAX_OPERANDS: usize = 1000;

/// What an expression is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Condition,
    Validation,
    Annotation,
    Mutation,
    Trial,
}

impl Role {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Condition => "matchCondition",
            Self::Validation => "validation",
            Self::Annotation => "auditAnnotation",
            Self::Mutation => "mutation",
            Self::Trial => "expression",
        }
    }
}

/// Each method adds to the latest policy, or to its latest run.
pub(crate) struct Explainer<'r, 'a> {
    request: &'r Request<'a>,
    policies: Vec<ExplainedPolicy>,
}

/// The explanation of a policy that the settings leave no effect.
pub(crate) fn explain_inactive(policy: &Policy) -> ExplainedPolicy {
    let conditions =
        Vec::from_iter(policy.conditions.iter().map(|it| it.text.trim())).join("` or `");
    let reason = match &policy.turned_off_by {
        Some(setting) => format!("the setting `{setting}` is `off`"),
        None => format!("the settings make the match condition `{conditions}` false"),
    };
    ExplainedPolicy { conclusion: Conclusion::Off, reasons: vec![reason], ..unexplained(policy) }
}

fn unexplained(policy: &Policy) -> ExplainedPolicy {
    let (phase, source) = (policy.phase, Some(policy.source.clone()));
    ExplainedPolicy { policy: policy.name.clone(), phase, source, ..ExplainedPolicy::default() }
}

impl<'r, 'a> Explainer<'r, 'a> {
    pub(super) fn new(request: &'r Request<'a>) -> Self {
        Self { request, policies: Vec::new() }
    }

    pub(super) fn finish(mut self) -> Vec<ExplainedPolicy> {
        for policy in &mut self.policies {
            let conclusions = policy.runs.iter().map(|run| run.conclusion);
            policy.conclusion = conclusions.max().unwrap_or(policy.conclusion);
        }
        self.policies
    }

    pub(crate) fn start_policy(&mut self, policy: &Policy) {
        self.policies.push(unexplained(policy));
    }

    pub(crate) fn decide(&mut self, conclusion: Conclusion, reasons: Vec<String>) {
        if let Some(policy) = self.policies.last_mut() {
            (policy.conclusion, policy.reasons) = (conclusion, reasons);
        }
    }

    /// The request is for a resource that the API server shows to no policy.
    pub(crate) fn hidden_from(&mut self, policy: &Policy) {
        self.start_policy(policy);
        let reason = format!("Kubernetes shows {} to no policy", self.request.target.resource);
        self.decide(Conclusion::Unmatched, vec![reason]);
    }

    pub(crate) fn unmatched(&mut self, matcher: &Matcher) {
        self.decide(Conclusion::Unmatched, vec![reasons::mismatch(matcher, self.request)]);
    }

    pub(crate) fn exempt(&mut self, exemption: &Exemption) {
        let mut reason = format!("an exemption from `{}` covers the object", exemption.policy);
        reason.extend(exemption.expiry.iter().flat_map(|it| [" until ", &it.text]));
        reason.extend(exemption.reason.iter().flat_map(|it| [": ", it]));
        self.decide(Conclusion::Exempt, vec![reason]);
    }

    /// `ended` says which exemption no longer applies.
    pub(crate) fn matched(&mut self, policy: &Policy, ended: Option<&str>) {
        let mut reasons = match policy.dialect {
            Dialect::Gatekeeper(_) => vec!["the Constraint's `match` takes the object".into()],
            _ => reasons::matches(&policy.constraints, self.request),
        };
        reasons.extend(ended.map(str::to_owned));
        self.decide(Conclusion::Unmatched, reasons);
    }

    pub(crate) fn start_run(&mut self, binding: &Binding, params: Value<'a>) {
        let (params, binding) = (reasons::params(binding, params), binding.name.clone());
        let run = Run { binding, params, operands: Some(Vec::new()), ..Run::default() };
        if let Some(policy) = self.policies.last_mut() {
            policy.runs.push(run);
        }
    }

    fn run(&mut self) -> Option<&mut Run> {
        self.policies.last_mut()?.runs.last_mut()
    }

    pub(crate) fn unmatched_binding(&mut self, binding: &Binding) {
        self.start_run(binding, Value::Null);
        self.conclude(
            Conclusion::Unmatched,
            Some(reasons::mismatch(&binding.resources, self.request)),
        );
    }

    /// `problem` is the API server's message, unless the binding allows this.
    pub(crate) fn without_params(
        &mut self,
        policy: &Policy,
        binding: &Binding,
        problem: Option<&str>,
    ) {
        let wanted = reasons::wanted_params(policy, binding, self.request);
        let reason = match problem {
            Some(problem) => format!("it needs {wanted}: {problem}"),
            None => format!("there is no {wanted}, and `parameterNotFoundAction` is `Allow`"),
        };
        self.start_run(binding, Value::Null);
        self.conclude(Conclusion::Unmatched, Some(reason));
    }

    /// A run keeps its greatest conclusion and its first reason.
    pub(crate) fn conclude(&mut self, conclusion: Conclusion, reason: Option<String>) {
        if let Some(run) = self.run() {
            run.conclusion = run.conclusion.max(conclusion);
            run.reason = run.reason.take().or(reason);
        }
    }

    pub(crate) fn rule(&mut self, policy: &Policy, outcome: RuleOutcome) {
        match (outcome, policy.phase) {
            (RuleOutcome::Pass, _) => {}
            (RuleOutcome::Fail, Phase::Mutate) => self.conclude(Conclusion::Mutated, None),
            (RuleOutcome::Fail, Phase::Validate) => self.conclude(Conclusion::Failed, None),
            (RuleOutcome::Error, _) => self.error(policy, None),
        }
    }

    /// `message` is needed only where no expression has the error.
    pub(crate) fn error(&mut self, policy: &Policy, message: Option<&str>) {
        self.conclude(Conclusion::Error, message.map(str::to_owned));
        let reason = "`failurePolicy` is `Ignore`, so an error in an expression does not deny";
        if let Some(ExplainedPolicy { reasons, .. }) = self.policies.last_mut()
            && policy.failure_policy == FailurePolicy::Ignore
            && policy.rego.is_none()
            && reasons.last().is_none_or(|last| last != reason)
        {
            reasons.push(reason.into());
        }
    }

    /// Adds a rule in Rego. Only the number of its results is shown, since they are the violations.
    pub(crate) fn rego(&mut self, rule: &Check, result: Result<usize, &str>) {
        let shown = Shown {
            text: format!("count({})", rule.summary),
            type_name: result.is_ok().then(|| "int".into()),
            value: result.ok().into(),
            error: result.err().map(String::from),
            field: None,
        };
        let (role, name, source) = ("rule".into(), rule.summary.clone(), rule.source.clone());
        let explained = ExplainedExpression { role, name, source, shown, ..Default::default() };
        self.run().into_iter().zip([explained]).for_each(|(run, it)| run.expressions.push(it));
    }

    pub(super) fn add_cost(&mut self, cost: u64) {
        self.run().into_iter().for_each(|run| run.cost = run.cost.saturating_add(cost));
    }

    /// Adds an expression, after the variables that it has computed: those from `first_variable` on.
    pub(super) fn expression(
        &mut self,
        (policy, role, expression): (&Policy, Role, &Expression),
        tracer: &Tracer<'a, '_>,
        first_variable: usize,
        traced: &Traced<'a>,
        places: &Places<'a>,
    ) {
        let arena = self.request.arena;
        let explain = |role: &str,
                       name: &str,
                       text: &str,
                       source: &Position,
                       traced: &Traced<'a>,
                       limit| {
            let step = |step: plimsoll_cel::trace::Step<'a>| Step {
                depth: step.depth,
                shown: show(arena, step.text, step.outcome, step.field, ShowLimit::STEP),
            };
            let (text, field) = (text.trim().into(), tracer.field(traced, places));
            ExplainedExpression {
                role: role.into(),
                name: name.into(),
                source: Some(source.clone()),
                shown: show(arena, text, Some(traced.outcome), field, limit),
                cost: traced.cost,
                steps: tracer.steps(traced, &policy.env, places).into_iter().map(step).collect(),
            }
        };
        let Some(run) = self.run() else { return };
        for definition in &tracer.definitions()[first_variable..] {
            let variable = policy.variables.iter().rfind(|it| it.name == definition.name);
            run.expressions.extend(variable.map(|it| {
                explain(
                    "variable",
                    &it.name,
                    &it.text,
                    &it.source,
                    &definition.traced,
                    ShowLimit::STEP,
                )
            }));
        }
        let Expression { name, text, site, .. } = expression;
        let limit = if role == Role::Trial { ShowLimit::RESULT } else { ShowLimit::STEP };
        run.expressions.push(explain(role.name(), name, text, site, traced, limit));
        run.operands = run.operands.take().and_then(|known| with_operands(known, tracer));
    }
}

/// `known` and the operands that `tracer` has seen, unless they are too many to tell.
fn with_operands(known: Vec<String>, tracer: &Tracer<'_, '_>) -> Option<Vec<String>> {
    let mut all = BTreeSet::from_iter(known);
    tracer.for_each_operand(&mut |operand| match operand {
        _ if all.len() > MAX_OPERANDS => {}
        Value::Str(text) => _ = all.insert(cut(text, SHOWN_CHARS)),
        number => all.extend(number.to_text()),
    });
    (tracer.is_recording() && all.len() <= MAX_OPERANDS).then(|| Vec::from_iter(all))
}
