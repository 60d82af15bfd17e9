//! Hides the secrets among the values that `explain` and `eval` show.
//!
//! A value on its own has lost the name that marked it as secret, and may be too short to search
//! for. So the inputs are redacted first, and a value that changed there is hidden everywhere.

use std::collections::HashMap;

use plimsoll_contract::{
    admission::inspect::{ExplainedPolicy, Run, SHOWN_CHARS, Shown, cut},
    facts::Query,
};
use plimsoll_runtime::{
    Loaded,
    redact::{DiffMarkers, HIDDEN, Redactor},
    settings::Settings,
};
use serde_json::Value;

use super::checker::CheckOutcome;

pub(super) struct HiddenValues {
    redactor: Redactor,
    /// By its text as a guest cuts it: each value that reports hide, and what they show instead.
    known: HashMap<String, (Value, Value)>,
}

impl HiddenValues {
    /// Knows the secrets of the request, of the facts, and of the settings of `modules`.
    pub(super) fn of(outcome: &CheckOutcome, modules: &[&Loaded]) -> Self {
        let mut this =
            Self { redactor: outcome.redactor(modules.iter().copied()), known: HashMap::new() };
        let (request, kind) = (parse(outcome.request()), &outcome.result.request.head.kind);
        let before = outcome.result.mutation.iter().map(|(before, _)| before);
        for object in [&request["object"], &request["oldObject"]].into_iter().chain(before) {
            this.learn(kind, object.clone());
        }
        this.learn("", request["userInfo"].clone());
        for (query, json) in &outcome.facts {
            if let (Query::Object { kind, .. } | Query::List { kind, .. }, Some(json)) =
                (query, json)
            {
                this.learn(kind, parse(json));
            }
        }
        for module in modules {
            this.learn("", module.values(&Settings::new()).unwrap_or_default());
        }
        this
    }

    /// Learns from an object of `kind`, or from a list of them.
    fn learn(&mut self, kind: &str, mut value: Value) {
        match &mut value {
            Value::Array(items) => return items.drain(..).for_each(|item| self.learn(kind, item)),
            Value::Object(fields) => _ = fields.entry("kind").or_insert(kind.into()),
            _ => return,
        }
        // `show` would restore a secret that is a short word.
        let marks = DiffMarkers { changed: [HIDDEN; 2], alone: [HIDDEN; 2] };
        let [shown, _] = self.redactor.show_pair([&value, &value], marks);
        self.compare(&value, &shown);
    }

    fn compare(&mut self, original: &Value, shown: &Value) {
        match original {
            _ if original == shown => {}
            Value::Object(fields) => {
                fields.iter().for_each(|(key, it)| self.compare(it, &shown[key]))
            }
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(index, it)| self.compare(it, &shown[index]));
            }
            _ => {
                let shown = if shown.is_string() { shown.clone() } else { HIDDEN.into() };
                self.known.extend(key(original).map(|key| (key, (original.clone(), shown))));
            }
        }
    }

    pub(super) fn redact(&self, policy: &mut ExplainedPolicy) {
        policy.reasons.iter_mut().for_each(|reason| self.redactor.redact(reason));
        policy.runs.iter_mut().for_each(|run| self.redact_run(run));
    }

    fn redact_run(&self, run: &mut Run) {
        let is_secret =
            |text: &String| self.known.contains_key(text) || self.redactor.message(text) != *text;
        let computes_with_secret = match run.operands.take() {
            Some(operands) => operands.iter().any(is_secret),
            None => !self.known.is_empty(),
        };
        run.reason.iter_mut().for_each(|reason| self.redactor.redact(reason));
        for expression in &mut run.expressions {
            let steps = expression.steps.iter_mut().map(|step| &mut step.shown);
            for shown in steps.chain([&mut expression.shown]) {
                self.redact_shown(shown, computes_with_secret);
            }
        }
    }

    /// No search finds a secret that was split or upper-cased. So where one is computed with, only
    /// booleans and the object's own fields are shown.
    fn redact_shown(&self, shown: &mut Shown, computes_with_secret: bool) {
        shown.error.iter_mut().chain([&mut shown.text]).for_each(|text| self.redactor.redact(text));
        match shown.value {
            Value::Null | Value::Bool(_) => {}
            _ if computes_with_secret && shown.field.is_none() => shown.value = HIDDEN.into(),
            _ => self.hide(&mut shown.value),
        }
    }

    fn hide(&self, value: &mut Value) {
        match (key(value).and_then(|key| self.known.get(&key)), &mut *value) {
            (Some((original, shown)), value) => {
                *value = if value == original { shown.clone() } else { HIDDEN.into() };
            }
            (None, Value::String(text)) => self.redactor.redact(text),
            (None, Value::Array(items)) => items.iter_mut().for_each(|item| self.hide(item)),
            (None, Value::Object(fields)) => {
                let entry = |(key, mut field): (String, Value)| {
                    let mut key = Value::String(key);
                    [&mut key, &mut field].into_iter().for_each(|part| self.hide(part));
                    (key.as_str().unwrap_or(HIDDEN).to_owned(), field)
                };
                *fields = std::mem::take(fields).into_iter().map(entry).collect();
            }
            _ => {}
        }
    }
}

fn key(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(cut(text, SHOWN_CHARS)),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}
