//! Checks the types and the estimated cost of a schema's rules.

use plimsoll_cel::check::{Declarations, Dialect, Parsed, Type};

use super::types::Typed;
use crate::{
    custom::{
        evaluator::is_transition,
        schema::{LIST_TYPE, RULES, Schema},
    },
    field::Field,
};

/// The server's limits on the estimated cost of one expression, and of all in a schema.
const EXPRESSION_LIMIT: u64 = 10_000_000;
const SCHEMA_LIMIT: u64 = 100_000_000;
const ADVICE: &str =
    "simplify it, or bound what it reads with `maxItems`, `maxProperties` and `maxLength`";

/// What a node's ancestors decide about its rules.
#[derive(Clone, Copy)]
struct Place {
    is_root: bool,
    /// How many values an object can have here, if the schema bounds that.
    count: Option<u64>,
    /// Whether an update can pair a value here with its old one.
    has_old_value: bool,
}

struct Checker {
    dialect: Dialect,
    total_cost: u64,
}

pub(super) fn check(root: Field<'_>, dialect: Dialect) {
    let mut checker = Checker { dialect, total_cost: 0 };
    checker.visit(root, Place { is_root: true, count: Some(1), has_old_value: true });
    if checker.total_cost > SCHEMA_LIMIT {
        let excess = excess(checker.total_cost, SCHEMA_LIMIT);
        root.forbidden(format!("the estimated cost of all rules is {excess}"));
    }
}

fn excess(cost: u64, limit: u64) -> String {
    match cost as f64 / limit as f64 {
        100.0.. => "more than 100 times the limit".into(),
        factor @ 1.1.. => format!("{factor:.1} times the limit"),
        _ => "just over the limit".into(),
    }
}

impl Checker {
    fn visit(&mut self, node: Field<'_>, place: Place) {
        if node.has(RULES) {
            self.rules(node, place);
        }
        let times =
            |keyword: &str| Some(place.count?.saturating_mul(node.value[keyword].as_u64()?));
        let count = match node.get("type").text() {
            "array" => times("maxItems"),
            "object" if node.has("additionalProperties") => times("maxProperties"),
            _ => place.count,
        };
        let inner = Place { is_root: false, count, ..place };
        let properties = node.get("properties").entries().map(|(_, property)| property);
        properties
            .chain(node.optional("additionalProperties"))
            .for_each(|it| self.visit(it, inner));
        if let Some(item) = node.optional("items") {
            let has_old_value = place.has_old_value && node.value[LIST_TYPE] == "map";
            self.visit(item, Place { has_old_value, ..inner });
        }
    }

    fn rules(&mut self, node: Field<'_>, place: Place) {
        let typed = Typed::new(Schema(node.value), place.is_root);
        let Some(of) = typed.cel_type("self") else {
            return node.get(RULES).invalid("a rule needs a value whose type is fully known");
        };
        let count = place.count.unwrap_or_else(|| typed.max_count());
        let mut names = Declarations::new(self.dialect);
        names.variable("self", of.clone());
        for rule in node.get(RULES).items() {
            let (source, optional) = (rule.get("rule"), rule.get("optionalOldSelf"));
            let old = if optional.is_true() { Type::optional(of.clone()) } else { of.clone() };
            names.variable("oldSelf", old);
            if !self.expression(source, &names, Type::Bool, typed, count) {
                continue;
            }
            if let Some(message) = rule.optional("messageExpression") {
                self.expression(message, &names, Type::String, typed, 1);
            }
            match is_transition(source.text()) {
                true if !place.has_old_value => source.invalid(format!(
                    "`oldSelf` cannot be used inside a list, unless that has `{LIST_TYPE}: map`"
                )),
                false if optional.is_set() => optional.invalid("the rule does not use `oldSelf`"),
                _ => {}
            }
        }
    }

    /// Checks an expression that is evaluated `count` times, and returns whether it compiles.
    fn expression(
        &mut self,
        source: Field<'_>,
        names: &Declarations,
        result: Type,
        typed: Typed<'_>,
        count: u64,
    ) -> bool {
        let cost = Parsed::new(source.text()).and_then(|parsed| {
            let checked = names.check(&parsed);
            match checked.errors().first().cloned().or_else(|| checked.require(&[result])) {
                Some(error) => Err(error),
                None => Ok(checked.cost(&|path| typed.size_at(path.get(1..)?)).max),
            }
        });
        match cost.as_ref().map(|cost| cost.saturating_mul(count)) {
            Err(error) => source.invalid(format!("does not compile: {error}")),
            Ok(cost) => {
                self.total_cost = self.total_cost.saturating_add(cost);
                if cost > EXPRESSION_LIMIT {
                    let excess = excess(cost, EXPRESSION_LIMIT);
                    source.forbidden(format!("its estimated cost is {excess}; {ADVICE}"));
                }
            }
        }
        cost.is_ok()
    }
}
