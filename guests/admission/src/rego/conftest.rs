//! Evaluates a rule as conftest does: on the bare object.

use std::rc::Rc;

use plimsoll_cel::Value;
use plimsoll_rego::{Program, RuleName, Value as Rego};
use plimsoll_sdk::{Missing, admission::Check, contract::admission::NAMESPACE_OMITTED};

use super::{RegoCheck, RuleResult, elements, object, time};
use crate::request::Request;

#[derive(Debug)]
pub(crate) struct ConftestRule {
    pub(crate) program: Rc<Program>,
    pub(crate) rule: RuleName,
    pub(crate) check: Check,
    /// The package's rule `exception`, and the name by which that would list this rule.
    pub(crate) exception: Option<(RuleName, Rego)>,
    pub(crate) needs_time: bool,
}

impl RegoCheck for ConftestRule {
    fn check(&self) -> &Check {
        &self.check
    }

    fn evaluate(&self, request: &Request<'_>) -> Result<RuleResult, Missing> {
        let now = time(request, self.needs_time)?;
        Ok(self.result(&input(request), now).unwrap_or_else(RuleResult::Error))
    }
}

/// Many rules demand that a manifest names its namespace, so the default one must not show.
fn input(request: &Request<'_>) -> Rego {
    let mut input = object(request).clone();
    if request.value.field(NAMESPACE_OMITTED) == Some(Value::Bool(true))
        && let Ok(fields) = input.as_object_mut()
        && let Some(Ok(metadata)) = fields.get_mut(&"metadata".into()).map(Rego::as_object_mut)
    {
        metadata.remove(&"namespace".into());
    }
    input
}

impl ConftestRule {
    fn result(&self, input: &Rego, now: Option<i64>) -> Result<RuleResult, String> {
        let found = self.program.eval(&self.rule, input, now)?;
        if let Some((exception, own_name)) = &self.exception {
            let lists = self.program.eval(exception, input, now)?;
            if elements(&lists).into_iter().flat_map(elements).any(|name| name == own_name) {
                return Ok(RuleResult::Excepted);
            }
        }
        let message = |element: &Rego| match (element, &element["msg"]) {
            (Rego::String(text), _) | (_, Rego::String(text)) => Some(Ok(text.to_string())),
            (Rego::Object(_), _) => {
                Some(Err(format!("a result of `{}` has no `msg` that is a string", self.rule.name)))
            }
            _ => None,
        };
        let mut messages: Vec<_> =
            elements(&found).into_iter().filter_map(message).collect::<Result<_, _>>()?;
        // To conftest an empty message means that the rule has passed.
        messages.retain(|message| !message.is_empty());
        Ok(RuleResult::Messages(messages))
    }
}
