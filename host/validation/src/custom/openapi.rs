//! Checks a value by OpenAPI's keywords, with the peculiarities of the server's validator.

use std::cmp::Ordering;

use plimsoll_defaults::tree;
use serde_json::Value;

use super::{
    change::Change,
    formats::Format,
    programs,
    schema::{INT_OR_STRING, Schema, integer},
};
use crate::{error::Cause, field::Field};

/// How many values of an enumeration a message lists.
const MAX_SHOWN_VALUES: usize = 20;

/// What a check has found. Nothing is reported yet, since an alternative may still match.
#[derive(Default)]
pub(crate) struct Findings<'a> {
    problems: Vec<Problem<'a>>,
    /// How many keywords were applied. Of alternatives that all fail, the one with most is reported.
    applied: usize,
    /// The patterns that cannot be compiled, and so were not applied.
    pub(super) unusable_patterns: Vec<&'a str>,
}

struct Problem<'a> {
    field: Field<'a>,
    cause: Cause,
    detail: String,
    /// Whether the server then evaluates no CEL rule.
    stops_rules: bool,
}

/// Checks `field`. With `change`, a value that is as it was has no problems.
pub(crate) fn check<'a>(
    field: Field<'a>,
    schema: Schema<'a>,
    change: Option<Change<'a>>,
) -> Findings<'a> {
    let mut found = Findings::default();
    found.type_of(field, schema);
    if field.is_set() {
        found.alternatives(field, schema);
    }
    match field.value {
        Value::String(_) => found.text(field, schema),
        Value::Number(_) => found.number(field, schema),
        Value::Array(_) => found.list(field, schema, change),
        Value::Object(_) => found.map(field, schema, change),
        Value::Null | Value::Bool(_) => {}
    }
    found.enumeration(field, schema);
    if !found.is_valid() && change.is_some_and(Change::is_unchanged) {
        found.problems.clear();
    }
    found
}

impl<'a> Findings<'a> {
    /// Reports the problems, and returns whether CEL rules are still evaluated.
    pub(crate) fn report(&self) -> bool {
        self.problems.iter().for_each(|it| it.field.report(it.cause, &it.detail));
        !self.problems.iter().any(|problem| problem.stops_rules)
    }

    pub(crate) fn is_valid(&self) -> bool {
        self.problems.is_empty()
    }

    fn add(&mut self, field: Field<'a>, cause: Cause, detail: impl Into<String>) {
        let stops_rules = cause != Cause::Invalid;
        self.problems.push(Problem { field, cause, detail: detail.into(), stops_rules });
    }

    fn wrong_type(&mut self, field: Field<'a>, detail: String) {
        self.problems.push(Problem { field, cause: Cause::Invalid, detail, stops_rules: true });
    }

    fn merge(&mut self, other: Self) {
        self.problems.extend(other.problems);
        self.unusable_patterns.extend(other.unusable_patterns);
        self.applied += other.applied;
    }

    fn type_of(&mut self, field: Field<'a>, schema: Schema<'a>) {
        let wanted =
            if schema.is(INT_OR_STRING) { "integer or string" } else { schema.text("type") };
        let has_format = Format::named(schema.text("format")).is_some();
        let is_numeric = matches!(wanted, "integer" | "number" | "integer or string");
        self.applied += 4 + if wanted.is_empty() && !has_format { 0 } else { 2 };
        let (found, fits) = match field.value {
            Value::Null => ("null", wanted.is_empty() || schema.is("nullable")),
            // With a format, the server takes text and lists for any type but a numeric one.
            Value::String(_) | Value::Array(_) if has_format && !is_numeric => return,
            _ if wanted.is_empty() && !has_format => return,
            Value::Bool(_) => ("boolean", wanted == "boolean"),
            Value::String(_) => ("string", wanted.ends_with("string")),
            Value::Array(_) => ("array", wanted == "array"),
            Value::Object(_) => ("object", wanted == "object"),
            number if integer(number).is_some() => ("integer", is_numeric),
            Value::Number(_) => ("number", wanted == "number"),
        };
        if !fits {
            let wanted = if wanted.is_empty() { "string" } else { wanted };
            let advice = match (wanted, found) {
                ("string", "boolean" | "integer" | "number") => "; put it in quotes",
                _ => "",
            };
            self.wrong_type(field, format!("must be of type {wanted}, not {found}{advice}"));
        }
    }

    /// Inside an alternative, an update is forgiven nothing.
    fn alternatives(&mut self, field: Field<'a>, schema: Schema<'a>) {
        let each = |keyword| schema.list(keyword).iter().map(|it| check(field, Schema(it), None));
        for (keyword, how_many) in [("anyOf", "at least one"), ("oneOf", "exactly one")] {
            let (mut valid, failed): (Vec<_>, Vec<_>) = each(keyword).partition(Self::is_valid);
            let rule = || format!("must match {how_many} of the schema's alternatives ({keyword})");
            match (valid.len(), failed.into_iter().rev().max_by_key(|it| it.applied)) {
                (0, None) => {}
                (0, Some(closest)) => {
                    self.add(field, Cause::Invalid, rule());
                    self.merge(closest);
                }
                (count @ 2.., _) if keyword == "oneOf" => {
                    self.add(field, Cause::Invalid, format!("{}, but matches {count}", rule()));
                }
                _ => self.merge(valid.swap_remove(0)),
            }
        }
        each("allOf").for_each(|found| self.merge(found));
        let negated = schema.child("not").map(|schema| check(field, schema, None));
        if negated.is_some_and(|found| found.is_valid() && found.unusable_patterns.is_empty()) {
            self.add(field, Cause::Invalid, "must not match the schema under `not`");
        }
    }

    fn text(&mut self, field: Field<'a>, schema: Schema<'a>) {
        let (text, pattern) = (field.text(), schema.text("pattern"));
        let count = || text.chars().count();
        self.applied += 1;
        if !self.size(field, schema, ["minLength", "maxLength"], "characters", count)
            && !pattern.is_empty()
        {
            match programs::matches(pattern, text) {
                Ok(true) => {}
                Ok(false) => self.add(field, Cause::Invalid, format!("must match `{pattern}`")),
                Err(_) => self.unusable_patterns.push(pattern),
            }
        }
        let name = schema.text("format");
        if Format::named(name).is_some_and(|format| !format.allows(text)) {
            self.wrong_type(field, format!("must have the format `{name}`"));
        }
    }

    /// Checks a size against the keywords for its two limits, and returns whether it breaks one.
    fn size(
        &mut self,
        field: Field<'a>,
        schema: Schema<'a>,
        keywords: [&str; 2],
        unit: &str,
        size: impl Fn() -> usize,
    ) -> bool {
        let size = || i64::try_from(size()).unwrap_or(i64::MAX);
        match keywords.map(|keyword| integer(&schema[keyword])) {
            [_, Some(most)] if size() > most => {
                let cause = if field.value.is_string() { Cause::TooLong } else { Cause::TooMany };
                self.add(field, cause, format!("may have at most {most} {unit}"));
            }
            [Some(least), _] if size() < least => {
                self.add(field, Cause::Invalid, format!("must have at least {least} {unit}"));
            }
            _ => return false,
        }
        true
    }

    /// For an integer, the server first drops the fraction of each limit.
    fn number(&mut self, field: Field<'a>, schema: Schema<'a>) {
        let (whole, number) = (integer(field.value), field.value.as_f64().unwrap_or_default());
        self.applied += 2;
        for (keyword, exclusive, beyond, [inclusive_words, exclusive_words]) in [
            ("minimum", "exclusiveMinimum", Ordering::Less, ["at least", "greater than"]),
            ("maximum", "exclusiveMaximum", Ordering::Greater, ["at most", "less than"]),
        ] {
            let Some(limit) = schema[keyword].as_f64() else { continue };
            let order = match whole {
                // What Go makes of a limit beyond 64 bits depends on the processor.
                Some(whole) if limit.abs() < 2f64.powi(63) => whole.cmp(&(limit as i64)),
                _ => number.partial_cmp(&limit).unwrap_or(Ordering::Equal),
            };
            if order == beyond || order.is_eq() && schema.is(exclusive) {
                let words = if schema.is(exclusive) { exclusive_words } else { inclusive_words };
                self.add(field, Cause::Invalid, format!("must be {words} {limit}"));
            }
        }
        let Some(factor) = schema["multipleOf"].as_f64() else { return };
        let detail = match whole {
            Some(_) if factor < 1.0 => {
                format!("the API server refuses every integer where `multipleOf` is {factor}")
            }
            Some(whole) if whole % factor as i64 == 0 => return,
            None if is_multiple(number, factor) => return,
            _ => format!("must be a multiple of {factor}"),
        };
        self.add(field, Cause::Invalid, detail);
    }

    fn list(&mut self, field: Field<'a>, schema: Schema<'a>, change: Option<Change<'a>>) {
        self.applied += 2;
        if let Some(of) = schema.child("items") {
            let mut changes = change.map(Change::items).unwrap_or_default().into_iter();
            field.items().for_each(|item| self.merge(check(item, of, changes.next().flatten())));
        }
        self.size(field, schema, ["minItems", "maxItems"], "items", || field.len());
    }

    fn map(&mut self, field: Field<'a>, schema: Schema<'a>, change: Option<Change<'a>>) {
        self.applied += 1;
        self.size(field, schema, ["minProperties", "maxProperties"], "entries", || field.len());
        for (key, _) in tree::entries(field.value) {
            match schema.member(key) {
                Some(of) => {
                    self.merge(check(field.get(key), of, change.and_then(|it| it.member(key))))
                }
                None if schema["additionalProperties"] == false => {
                    self.add(
                        field.get(key).shown_as(field),
                        Cause::Invalid,
                        format!("may not have `{key}`"),
                    );
                }
                None => {}
            }
        }
        for name in schema.list("required").iter().map(tree::text) {
            if field.value.get(name).is_none() {
                self.add(field.get(name), Cause::Required, "");
            }
        }
    }

    /// The server converts a number to the type of each allowed one, and never finds `null`.
    fn enumeration(&mut self, field: Field<'a>, schema: Schema<'a>) {
        let is_value = |allowed: &Value| match (field.value.as_f64(), integer(allowed)) {
            (Some(number), Some(whole)) => integer(field.value).unwrap_or(number as i64) == whole,
            _ => field.is_set() && allowed == field.value,
        };
        let allowed = schema.list("enum");
        if allowed.is_empty() || allowed.iter().any(is_value) {
            return;
        }
        let show = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let shown: Vec<_> = allowed.iter().take(MAX_SHOWN_VALUES).map(show).collect();
        let more = if allowed.len() > shown.len() { " and others" } else { "" };
        self.add(
            field,
            Cause::Unsupported,
            format!("must be one of `{}`{more}", shown.join("`, `")),
        );
    }
}

/// Allows the same rounding error as the server.
fn is_multiple(number: f64, factor: f64) -> bool {
    let times = if factor < 1.0 { 1.0 / factor * number } else { number / factor }.abs();
    factor > 0.0 && times < 2f64.powi(53) && times.fract() <= 1e-9 * (times + times.trunc())
}
