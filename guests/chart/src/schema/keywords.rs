//! Checks a value against the keywords of a schema.

use std::{
    collections::BTreeSet,
    net::{Ipv4Addr, Ipv6Addr},
};

use bigdecimal::{BigDecimal, Zero};
use bstr::ByteSlice;
use plimsoll_goregex::Regex;
use plimsoll_gotemplate::{Map, Value};
use plimsoll_sdk::{Diagnostic, contract::suggest};
use serde_json::Value as Json;

use super::Schema;

/// Ends references that form a loop. Values nest at most half as deep.
const MAX_DEPTH: usize = 200;

#[derive(Default)]
pub(super) struct Outcome {
    pub(super) problems: Vec<Diagnostic>,
    /// The keys or indices that some keyword has looked at.
    evaluated: BTreeSet<String>,
}

struct Check<'a> {
    document: &'a Schema,
    schema: &'a Json,
    value: &'a Value,
    path: &'a str,
    depth: usize,
    outcome: Outcome,
}

pub(super) fn check(
    document: &Schema,
    schema: &Json,
    value: &Value,
    path: &str,
    depth: usize,
) -> Outcome {
    let mut check = Check { document, schema, value, path, depth, outcome: Outcome::default() };
    match schema {
        _ if depth > MAX_DEPTH => {
            check.require(false, || "has a schema that refers to itself without end".into())
        }
        Json::Bool(is_allowed) => check.require(*is_allowed, || "is not in the schema".into()),
        _ => check.all(),
    }
    check.outcome
}

fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Float(number) => Some(*number),
        Value::Int(number, _) => Some(*number as f64),
        _ => None,
    }
}

fn equals(value: &Value, json: &Json) -> bool {
    match (value, json) {
        (Value::Bool(value), Json::Bool(json)) => value == json,
        (Value::Str(text), Json::String(json)) => **text == *json.as_bytes(),
        (Value::List(list), Json::Array(all)) => {
            list.items.len() == all.len() && list.items.iter().zip(all).all(|it| equals(it.0, it.1))
        }
        (Value::Map(map), Json::Object(all)) => {
            map.entries().len() == all.len()
                && all.iter().all(|(key, it)| map.get(key).is_some_and(|own| equals(&own, it)))
        }
        (_, Json::Number(json)) => number(value) == json.as_f64(),
        _ => value.is_nil() && json.is_null(),
    }
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Bool(_) => "boolean",
        Value::Str(_) => "string",
        Value::List(_) => "array",
        Value::Map(_) => "object",
        _ => {
            number(value).map_or("null", |it| if it.fract() == 0.0 { "integer" } else { "number" })
        }
    }
}

fn list(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

fn matches(pattern: &str, text: &str) -> bool {
    Regex::cached(pattern).is_ok_and(|regex| regex.is_match(text))
}

/// Only the formats that charts use are checked.
fn has_format(format: &str, text: &str) -> bool {
    match format {
        "ipv4" => text.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "uri" | "iri" => matches("^[A-Za-z][A-Za-z0-9+.-]*:", text),
        "email" => matches("^.+@[^@ ]+$", text),
        "hostname" => matches(r"^([[:alnum:]]([[:alnum:]-]{0,61}[[:alnum:]])?(\.|$))+$", text),
        "uuid" => matches("^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$", text),
        "date" => text.len() == 10 && text.parse::<jiff::civil::Date>().is_ok(),
        "date-time" => text.parse::<jiff::Timestamp>().is_ok(),
        "regex" => Regex::cached(text).is_ok(),
        _ => true,
    }
}

impl<'a> Check<'a> {
    fn require(&mut self, holds: bool, problem: impl FnOnce() -> String) {
        if !holds {
            self.outcome.problems.push(Diagnostic::new(format!("`{}` {}", self.path, problem())));
        }
    }

    /// A keyword, if this draft has it.
    fn since(&self, draft: u16, keyword: &str) -> Option<&'a Json> {
        self.schema.get(keyword).filter(|_| self.document.draft >= draft)
    }

    /// Checks the same value against another schema.
    fn attempt(&self, schema: &Json) -> Outcome {
        check(self.document, schema, self.value, self.path, self.depth + 1)
    }

    fn also(&mut self, schema: &Json) {
        let Outcome { problems, evaluated } = self.attempt(schema);
        self.outcome.problems.extend(problems);
        self.outcome.evaluated.extend(evaluated);
    }

    /// Whether the value fits `schema`, in which case what that looked at counts as evaluated.
    fn fits(&mut self, schema: &Json) -> bool {
        let Outcome { problems, evaluated } = self.attempt(schema);
        self.outcome.evaluated.extend(evaluated.into_iter().filter(|_| problems.is_empty()));
        problems.is_empty()
    }

    fn child(&mut self, key: &str, schema: &Json, value: &Value) {
        let is_item = matches!(self.value, Value::List(_));
        let path =
            if is_item { format!("{}[{key}]", self.path) } else { format!("{}.{key}", self.path) };
        let mut problems = check(self.document, schema, value, &path, self.depth + 1).problems;
        if let (Some(problem), Json::Bool(false)) = (problems.first_mut(), schema) {
            let known = self.schema["properties"].as_object().into_iter().flatten();
            problem.help = suggest::did_you_mean(key, known.map(|it| it.0.as_str()));
        }
        self.outcome.problems.extend(problems);
        self.outcome.evaluated.insert(key.into());
    }

    fn all(&mut self) {
        let (schema, value) = (self.schema, self.value);
        for reference in
            ["$ref", "$dynamicRef", "$recursiveRef"].iter().filter_map(|it| schema[it].as_str())
        {
            self.also(self.document.resolve(reference).unwrap_or(&Json::Bool(true)));
            if self.document.draft < 2019 {
                return;
            }
        }
        let (found, types) = (type_name(value), &schema["type"]);
        let is_type = |it: &Json| it == found || (it == "number" && found == "integer");
        if !types.is_null() && !is_type(types) && !list(types).iter().any(is_type) {
            return self.require(false, || format!("must be of type {types}, not \"{found}\""));
        }
        if let Some(only) = self.since(6, "const") {
            self.require(equals(value, only), || format!("must be {only}"));
        }
        if let Some(all) = schema.get("enum") {
            self.require(list(all).iter().any(|it| equals(value, it)), || {
                format!("must be one of {all}")
            });
        }
        self.combinations();
        match (value, number(value)) {
            (Value::Map(map), _) => self.map(map),
            (Value::List(list), _) => self.items(&list.items),
            (Value::Str(text), _) => self.text(&text.to_str_lossy()),
            (_, Some(number)) => self.number(number),
            _ => {}
        }
    }

    fn combinations(&mut self) {
        let schema = self.schema;
        list(&schema["allOf"]).iter().for_each(|it| self.also(it));
        for (keyword, most) in [("anyOf", usize::MAX), ("oneOf", 1)] {
            let Some(choices) = schema[keyword].as_array() else { continue };
            let count = choices.iter().filter(|it| self.fits(it)).count();
            self.require(count <= most, || format!("fits more than one choice of its `{keyword}`"));
            if count == 0 {
                let reason =
                    |choice| self.attempt(choice).problems.into_iter().next().map(|it| it.message);
                let reasons = choices.iter().filter_map(reason).collect::<Vec<_>>().join(", or ");
                self.require(false, || format!("fits no choice of its `{keyword}`: {reasons}"));
            }
        }
        if let Some(forbidden) = schema.get("not") {
            self.require(!self.attempt(forbidden).problems.is_empty(), || {
                "is ruled out by a `not`".into()
            });
        }
        if let Some(condition) = self.since(7, "if") {
            let branch = if self.fits(condition) { "then" } else { "else" };
            schema.get(branch).into_iter().for_each(|it| self.also(it));
        }
    }

    fn count(&mut self, count: usize, [least, most]: [&str; 2], noun: &str) {
        let (least, most, count) = (&self.schema[least], &self.schema[most], count as f64);
        self.require(least.as_f64().is_none_or(|it| count >= it), || {
            format!("must have at least {least} {noun}")
        });
        self.require(most.as_f64().is_none_or(|it| count <= it), || {
            format!("must have at most {most} {noun}")
        });
    }

    fn text(&mut self, text: &str) {
        self.count(text.chars().count(), ["minLength", "maxLength"], "characters");
        if let Some(pattern) = self.schema["pattern"].as_str() {
            self.require(matches(pattern, text), || format!("must match `{pattern}`"));
        }
        // Later drafts make a format only a hint.
        if let Some(format) = self.schema["format"].as_str().filter(|_| self.document.draft < 2019)
        {
            self.require(has_format(format, text), || format!("must have the format `{format}`"));
        }
    }

    fn number(&mut self, number: f64) {
        let sides = [
            ("minimum", "exclusiveMinimum", 1.0, "more"),
            ("maximum", "exclusiveMaximum", -1.0, "less"),
        ];
        for (inclusive, exclusive, sign, side) in sides {
            let (inclusive, exclusive) = (&self.schema[inclusive], &self.schema[exclusive]);
            let margin = |bound: &Json| bound.as_f64().map(|it| (number - it) * sign);
            let exclusive = if exclusive == true { inclusive } else { exclusive };
            self.require(margin(inclusive).is_none_or(|it| it >= 0.0), || {
                format!("must be {inclusive} or {side}")
            });
            self.require(margin(exclusive).is_none_or(|it| it > 0.0), || {
                format!("must be {side} than {exclusive}")
            });
        }
        let exact = |number: f64| number.to_string().parse::<BigDecimal>().unwrap_or_default();
        if let Some(step) = self.schema["multipleOf"].as_f64().filter(|it| *it > 0.0) {
            self.require((exact(number) % exact(step)).is_zero(), || {
                format!("must be a multiple of {step}")
            });
        }
    }

    fn items(&mut self, items: &[Value]) {
        let schema = self.schema;
        self.count(items.len(), ["minItems", "maxItems"], "items");
        let is_repeat = |at: usize| items[..at].iter().any(|it| it.deep_equals(&items[at]));
        let has_repeat = schema["uniqueItems"] == true && (0..items.len()).any(is_repeat);
        self.require(!has_repeat, || "must not have an item twice".into());
        let (first, rest) = match schema["items"].as_array() {
            Some(first) => (&first[..], schema.get("additionalItems")),
            None => (self.since(2020, "prefixItems").map_or(&[][..], list), schema.get("items")),
        };
        let (wanted, mut contained) = (self.since(6, "contains"), 0);
        for (index, item) in items.iter().enumerate() {
            let (key, fits) = (index.to_string(), |it| {
                check(self.document, it, item, "", self.depth + 1).problems.is_empty()
            });
            let is_contained = wanted.is_some_and(fits);
            let is_left = !is_contained && !self.outcome.evaluated.contains(&key);
            if let Some(schema) = first
                .get(index)
                .or(rest)
                .or(self.since(2019, "unevaluatedItems").filter(|_| is_left))
            {
                self.child(&key, schema, item);
            }
            contained += usize::from(is_contained);
        }
        if wanted.is_some() {
            self.require(contained > 0 || schema["minContains"] == 0, || {
                "has no item that fits its `contains`".into()
            });
            self.count(contained, ["minContains", "maxContains"], "items that fit its `contains`");
        }
    }

    fn map(&mut self, map: &Map) {
        let (schema, entries) = (self.schema, map.pairs());
        self.count(entries.len(), ["minProperties", "maxProperties"], "keys");
        let mut required = Vec::from_iter(list(&schema["required"]));
        let conditions = [
            schema.get("dependencies"),
            self.since(2019, "dependentRequired"),
            self.since(2019, "dependentSchemas"),
        ];
        let conditions = conditions.into_iter().filter_map(|it| it?.as_object()).flatten();
        for (_, needed) in conditions.filter(|(key, _)| map.get(key).is_some()) {
            match needed {
                Json::Array(keys) => required.extend(keys),
                other => self.also(other),
            }
        }
        for key in
            required.into_iter().filter_map(Json::as_str).filter(|key| map.get(key).is_none())
        {
            self.outcome
                .problems
                .push(Diagnostic::new(format!("`{}.{key}` is required", self.path)));
        }
        for (key, value) in entries {
            let name = key.to_str_lossy();
            if let Some(names) = self.since(6, "propertyNames") {
                let problems =
                    check(self.document, names, &key.clone().into(), "", self.depth + 1).problems;
                self.require(problems.is_empty(), || format!("must not have the key `{name}`"));
            }
            let patterns = schema["patternProperties"].as_object().into_iter().flatten();
            let patterns = patterns.filter(|(pattern, _)| matches(pattern, &name)).map(|it| it.1);
            let mut own: Vec<_> =
                schema["properties"].get(&*name).into_iter().chain(patterns).collect();
            if own.is_empty() {
                let last = self
                    .since(2019, "unevaluatedProperties")
                    .filter(|_| !self.outcome.evaluated.contains(&*name));
                own.extend(schema.get("additionalProperties").or(last));
            }
            own.into_iter().for_each(|schema| self.child(&name, schema, &value));
        }
    }
}
