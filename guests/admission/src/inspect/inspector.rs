//! Counts what policies would cost the API server, and finds the fields that violations are about.

use std::cell::OnceCell;

use plimsoll_cel::{
    Outcome, Scope,
    trace::{CONDITIONS_LIMIT, EVALUATION_LIMIT, EXPRESSION_LIMIT, Places, Tracer},
};
use plimsoll_sdk::{
    Diagnostic, Position,
    admission::inspect::{Inquiry, Inspection, OffendingField},
};

use super::{
    explainer::{Explainer, Role},
    shown,
};
use crate::{
    policy::{Expression, Policy},
    request::Request,
};

/// The API server evaluates every `messageExpression`, even of a validation that holds. That is
/// worth counting only once the validations have cost this much.
const COUNT_MESSAGES_FROM: u64 = EVALUATION_LIMIT / 100;

pub(crate) struct Inspector<'r, 'a> {
    request: &'r Request<'a>,
    places: OnceCell<Places<'a>>,
    /// The policy and the role of the expressions in the current scope.
    current: Option<(&'r Policy, Role)>,
    tracer: Tracer<'a, 'r>,
    /// The cost of those expressions so far.
    spent: u64,
    explainer: Option<Explainer<'r, 'a>>,
    inspection: Inspection,
}

impl<'r, 'a> Inspector<'r, 'a> {
    pub(crate) fn new(request: &'r Request<'a>, inquiry: &Inquiry) -> Self {
        let explainer =
            (inquiry.explain || inquiry.trial.is_some()).then(|| Explainer::new(request));
        let (places, current, tracer, spent, inspection) = Default::default();
        Self { request, places, current, tracer, spent, explainer, inspection }
    }

    pub(crate) fn explainer(&mut self) -> Option<&mut Explainer<'r, 'a>> {
        self.explainer.as_mut()
    }

    pub(crate) fn finish(self) -> Inspection {
        let policies = self.explainer.map(Explainer::finish).unwrap_or_default();
        Inspection { policies, ..self.inspection }
    }

    /// Prepares for a new scope.
    #[inline(never)]
    pub(crate) fn start(&mut self, policy: &'r Policy, role: Role) {
        self.tracer =
            if self.explainer.is_some() { Tracer::recording() } else { Tracer::counting() };
        (self.current, self.spent) = (Some((policy, role)), 0);
    }

    /// Goes on in the same scope with expressions of another role.
    pub(crate) fn continue_as(&mut self, role: Role) {
        (self.current, self.spent) = (self.current.map(|(policy, _)| (policy, role)), 0);
    }

    #[inline(never)]
    pub(crate) fn eval(
        &mut self,
        scope: &mut Scope<'a, '_>,
        expression: &'r Expression,
    ) -> Outcome<'a> {
        let known = self.tracer.definitions().len();
        let traced = scope.trace(&expression.program, &mut self.tracer);
        let Some((policy, role)) = self.current else { return traced.outcome };
        if let Some(explainer) = &mut self.explainer {
            let places = self.places.get_or_init(|| Places::of(self.request.current_object()));
            explainer.expression((policy, role, expression), &self.tracer, known, &traced, places);
        }
        for at in known..self.tracer.definitions().len() {
            let definition = self.tracer.definitions()[at];
            let name = definition.name;
            self.charge(definition.traced.cost, || {
                let variable = policy.variables.iter().rfind(|it| it.name == name);
                let source = variable.map(|it| &it.source).filter(|it| **it >= policy.source);
                (
                    format!("variable `{name}` of policy `{}`", policy.name),
                    source.unwrap_or(&policy.source),
                )
            });
        }
        self.charge(traced.cost, || match role {
            Role::Trial => ("the expression".into(), &expression.site),
            _ => (
                format!("{} `{}` of policy `{}`", role.name(), expression.name, policy.name),
                &expression.site,
            ),
        });
        traced.outcome
    }

    /// Adds the cost of the current policy's messages. `scope` makes a new scope for them.
    pub(crate) fn count_messages<'h>(&mut self, scope: impl FnOnce() -> Scope<'a, 'h>)
    where
        'a: 'h,
    {
        let Some((policy, _)) = self.current else { return };
        if self.spent < COUNT_MESSAGES_FROM && self.explainer.is_none() {
            return;
        }
        // A message that is too costly is only replaced by the fixed one.
        let (mut scope, mut tracer) =
            (scope(), Tracer::counting().stopping_above(EXPRESSION_LIMIT));
        for message in policy.validations.iter().filter_map(|it| it.message_expression.as_ref()) {
            self.spend(scope.trace(&message.program, &mut tracer).cost);
        }
        tracer.definitions().iter().for_each(|definition| self.spend(definition.traced.cost));
    }

    /// Evaluates the failed `tests` again in a new `scope`, to record them. Each will give
    /// `violations_each` violations, from index `first_violation` on.
    pub(crate) fn find_fields(
        &mut self,
        mut scope: Scope<'a, '_>,
        tests: impl Iterator<Item = &'r Expression>,
        first_violation: usize,
        violations_each: usize,
    ) {
        let places = self.places.get_or_init(|| Places::of(self.request.current_object()));
        let mut tracer = Tracer::recording();
        for (index, test) in tests.enumerate() {
            if !tracer.is_recording() {
                return;
            }
            let traced = scope.trace(&test.program, &mut tracer);
            let path = tracer.deciding_field(&traced, places);
            let first = first_violation + index * violations_each;
            for violation in (first..first + violations_each).filter(|_| !path.is_empty()) {
                let (field, pointer) = (shown::field(&path), shown::pointer(&path));
                self.inspection.fields.push(OffendingField { violation, field, pointer });
            }
        }
    }

    /// Adds the cost of one expression or variable, which `subject` names and locates.
    fn charge(&mut self, cost: u64, subject: impl FnOnce() -> (String, &'r Position)) {
        if cost > EXPRESSION_LIMIT {
            let (subject, position) = subject();
            let message = format!(
                "{subject} costs {cost}, and Kubernetes' own CEL would stop it at {EXPRESSION_LIMIT}"
            );
            self.warn(message, position);
        }
        self.spend(cost);
    }

    fn spend(&mut self, cost: u64) {
        let Some((policy, role)) = self.current else { return };
        self.explainer.iter_mut().for_each(|explainer| explainer.add_cost(cost));
        let limit = if role == Role::Condition { CONDITIONS_LIMIT } else { EVALUATION_LIMIT };
        let was_within = self.spent <= limit;
        // The API server stops an expression at its limit, and so charges no more for it.
        self.spent += cost.min(EXPRESSION_LIMIT + 1);
        if was_within && self.spent > limit {
            let message = format!(
                "the {}s of policy `{}` together cost more than {limit}, where Kubernetes' own CEL would stop them",
                role.name(),
                policy.name
            );
            self.warn(message, &policy.source);
        }
    }

    /// Several bindings can give the same warning.
    fn warn(&mut self, message: String, position: &Position) {
        let warnings = &mut self.inspection.warnings;
        let subject = |message: &str| message.split(" cost").next().map(str::to_owned);
        if !warnings.iter().any(|known| subject(&known.message) == subject(&message)) {
            warnings.push(Diagnostic::new(message).at(position.clone()));
        }
    }
}
