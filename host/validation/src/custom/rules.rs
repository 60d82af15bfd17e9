//! Applies `x-kubernetes-validations` to a value and to everything inside it.

use std::{cell::LazyCell, collections::BTreeSet};

use plimsoll_defaults::tree;
use serde_json::Value;

use super::{
    change::Change,
    evaluator::{self, Budget, Verdict},
    field_path,
    schema::{RULES, Schema},
    structure,
};
use crate::{error::Cause, field::Field};

/// One pass over an object.
#[derive(Default)]
pub(super) struct Rules {
    /// Whether to report the failures that an update is forgiven, instead of the others.
    pub(super) reports_forgiven: bool,
    pub(super) has_forgiven: bool,
    /// Each rule that could not be evaluated, with the reason.
    pub(super) unevaluated: BTreeSet<String>,
    budget: Budget,
}

/// Checks the default value of `schema`, which must hold when it is new and when it is kept.
pub(crate) fn check_default(default: Field<'_>, schema: Schema<'_>) {
    let kept = Change { schema, new: default.value, old: default.value };
    for change in [None, Some(kept)] {
        Rules::default().check(default, schema, change, &|| false);
    }
}

impl Rules {
    pub(super) fn of_forgiven() -> Self {
        Self { reports_forgiven: true, ..Self::default() }
    }

    /// `is_parent_unchanged` stands in for a value that has no old one, such as a list's item.
    pub(super) fn check(
        &mut self,
        field: Field<'_>,
        schema: Schema<'_>,
        change: Option<Change<'_>>,
        is_parent_unchanged: &dyn Fn() -> bool,
    ) {
        if !field.is_set() {
            return;
        }
        let unchanged =
            LazyCell::new(|| change.map_or_else(is_parent_unchanged, Change::is_unchanged));
        let is_unchanged = || *unchanged;
        if !schema.list(RULES).is_empty() {
            let old = change.map(|change| change.old).filter(|old| !old.is_null());
            self.apply(field, schema, old, &is_unchanged);
        }
        if let Some(of) = schema.child("items") {
            let mut changes = change.map(Change::items).unwrap_or_default().into_iter();
            for item in field.items() {
                self.check(item, of, changes.next().flatten(), &is_unchanged);
            }
        }
        for (key, _) in tree::entries(field.value) {
            if let Some(of) = schema.member(key) {
                let change = change.and_then(|change| change.member(key));
                self.check(structure::member(field, schema, key), of, change, &is_unchanged);
            }
        }
    }

    fn apply(
        &mut self,
        field: Field<'_>,
        schema: Schema<'_>,
        old: Option<&Value>,
        is_unchanged: &dyn Fn() -> bool,
    ) {
        let verdicts = evaluator::evaluate(schema, field.value, old, &mut self.budget);
        for (rule, verdict) in schema.list(RULES).iter().map(Schema).zip(verdicts) {
            let source = || rule.text("rule").split_whitespace().collect::<Vec<_>>().join(" ");
            let message = Some(rule.text("message").trim()).filter(|text| !text.is_empty());
            match verdict {
                Verdict::Holds => {}
                Verdict::Unknown(reason) => {
                    self.unevaluated.insert(format!("the rule `{}` {reason}", source()));
                }
                Verdict::Error(error) if !self.reports_forgiven => {
                    let rule = message.map_or_else(source, Into::into);
                    field.invalid(format!("{error} evaluating rule: {rule}"));
                }
                Verdict::Error(_) => {}
                Verdict::Fails { is_transition, computed_message } => {
                    let is_forgiven = !is_transition && is_unchanged();
                    self.has_forgiven |= is_forgiven;
                    if is_forgiven == self.reports_forgiven {
                        let message = computed_message.or(message.map(Into::into));
                        let message =
                            message.unwrap_or_else(|| format!("failed rule: {}", source()));
                        report(field, schema, rule, message);
                    }
                }
            }
        }
    }
}

fn report(field: Field<'_>, schema: Schema<'_>, rule: Schema<'_>, message: String) {
    let cause = match rule.text("reason") {
        "FieldValueDuplicate" => Cause::Duplicate,
        "FieldValueForbidden" => Cause::Forbidden,
        "FieldValueRequired" => Cause::Required,
        _ => Cause::Invalid,
    };
    match field_path::resolve(rule.text("fieldPath"), schema).filter(|it| !it.keys.is_empty()) {
        Some(target) => {
            let exact = target.keys.iter().fold(field, |parent, key| parent.get(key));
            exact.shown_as(field.get(&target.shown)).report(cause, message);
        }
        None => field.report(cause, message),
    }
}
