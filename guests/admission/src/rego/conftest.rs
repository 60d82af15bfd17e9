//! Evaluates a rule as conftest does: on the bare object.

use plimsoll_cel::Value;
use plimsoll_rego::{Evaluation, Program, RuleName, Value as Rego};
use plimsoll_sdk::{Missing, admission::Check, contract::admission::NAMESPACE_OMITTED};

use super::{RegoCheck, RuleResult, convert, elements, time};
use crate::request::Request;

#[derive(Debug)]
pub(crate) struct ConftestRule {
    pub(crate) program: &'static Program,
    pub(crate) data: Rego<'static>,
    pub(crate) rule: RuleName,
    pub(crate) check: Check,
    /// The package's rule `exception`, and the name by which that would list this rule.
    pub(crate) exception: Option<(RuleName, String)>,
    pub(crate) needs_time: bool,
}

impl RegoCheck for ConftestRule {
    fn check(&self) -> &Check {
        &self.check
    }

    fn evaluate(&self, request: &Request<'_>) -> Result<RuleResult, Missing> {
        let now = time(request, self.needs_time)?;
        let mut shared = request.for_rego.conftest.borrow_mut();
        let new = || Evaluation::new(self.program, request.arena, input(request), self.data);
        Ok(self.result(shared.get_or_insert_with(new), now).unwrap_or_else(RuleResult::Error))
    }
}

/// Many rules demand that a manifest names its namespace, so the default one must not show.
fn input<'a>(request: &Request<'a>) -> Rego<'a> {
    let (arena, object) = (request.arena, convert(request.arena, &request.current_object()));
    if request.value.field(NAMESPACE_OMITTED) == Some(Value::Bool(true))
        && let Some(metadata) = object.field("metadata").and_then(Rego::entries)
    {
        let others = metadata.iter().copied().filter(|it| it.0.text() != Some("namespace"));
        return object.with(arena, &["metadata".into()], Rego::object(arena, others));
    }
    object
}

impl ConftestRule {
    fn result(
        &self,
        evaluation: &mut Evaluation<'_>,
        now: Option<i64>,
    ) -> Result<RuleResult, String> {
        let found = evaluation.value(&self.rule, now)?;
        if let Some((exception, own_name)) = &self.exception {
            let lists = elements(evaluation.value(exception, now)?);
            if lists.iter().filter_map(Rego::items).flatten().any(|it| it.text() == Some(own_name))
            {
                return Ok(RuleResult::Excepted);
            }
        }
        let message = |element: &Rego<'_>| match (element, element.field("msg")) {
            (Rego::Str(text), _) | (Rego::Object(_), Some(Rego::Str(text))) => {
                Some(Ok(text.to_string()))
            }
            (Rego::Object(_), _) => {
                Some(Err(format!("a result of `{}` has no `msg` that is a string", self.rule.name)))
            }
            _ => None,
        };
        let mut messages: Vec<_> =
            elements(found).iter().filter_map(message).collect::<Result<_, _>>()?;
        // To conftest an empty message means that the rule has passed.
        messages.retain(|message| !message.is_empty());
        Ok(RuleResult::Messages(messages))
    }
}
