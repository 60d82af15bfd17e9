//! Finding the secrets in the inputs, facts and output of a call.

use base64::{Engine, prelude::BASE64_STANDARD};
use plimsoll_contract::facts::Query;
use serde_json::Value;

use super::{Redactor, names, text::visit_all};
use crate::{Fact, Input};

/// A shorter value can appear in a Secret by chance.
const MIN_TRACED_BYTES: usize = 4;

impl Redactor {
    /// A redactor for the secrets in `value`.
    pub fn of(value: &Value) -> Self {
        let mut redactor = Self::default();
        redactor.learn(value);
        redactor
    }

    /// Learns the secrets anywhere in `value`: an object, a list of them, or settings.
    pub fn learn(&mut self, value: &Value) {
        self.mask(&mut value.clone());
    }

    /// [`Self::learn`], for text of any format.
    pub fn learn_text(&mut self, text: &str) {
        self.mask_text(&mut text.to_owned());
    }

    /// Learns the secrets in the replies that a module was given.
    pub fn learn_facts(&mut self, facts: &[Fact]) {
        for (query, json) in facts {
            let (Query::Object { kind, .. } | Query::List { kind, .. }, Some(json)) = (query, json)
            else {
                continue;
            };
            // A reply without a keyword, such as thousands of Machines, is not worth parsing.
            if !kind.eq_ignore_ascii_case("Secret") && !names::KEYWORDS.is_match(&**json) {
                continue;
            }
            match serde_json::from_str(json) {
                Ok(mut value) => _ = self.mask_objects(kind, &mut value),
                Err(_) => self.learn_text(json),
            }
        }
    }

    /// Learns the secrets in the arguments of a call.
    pub fn learn_input(&mut self, input: &Input) {
        match input {
            Input::Admission { request, .. } | Input::Csr { request, .. } => {
                self.learn_text(request);
            }
            Input::Node { request, files } => {
                self.learn(&serde_json::json!(request));
                // These files often come from a Secret, whatever their names.
                request.render.iter().flat_map(|it| &it.files).for_each(|it| self.add(&it.content));
                files.iter().for_each(|it| self.learn_text(&String::from_utf8_lossy(&it.content)));
            }
            Input::Render { site, overrides, .. } => {
                site.iter().for_each(|site| self.learn(site));
                self.mask_fields(&mut overrides.clone());
            }
        }
    }

    /// Masks each value in `value` that is part of one of `secrets`, from [`secret_values`]. This
    /// finds a setting with a harmless name that a module has rendered into a Secret.
    pub fn mask_parts_of(&mut self, secrets: &[String], value: &mut Value) -> bool {
        let text = match value {
            _ if secrets.is_empty() => return false,
            Value::Array(items) => {
                return visit_all(items, |item| self.mask_parts_of(secrets, item));
            }
            Value::Object(fields) => {
                return visit_all(fields.values_mut(), |field| self.mask_parts_of(secrets, field));
            }
            Value::String(text) => text.trim().to_owned(),
            Value::Number(number) => number.to_string(),
            Value::Null | Value::Bool(_) => return false,
        };
        // An embedded JSON or YAML file holds the value escaped.
        let escaped = Value::from(text.as_str()).to_string();
        let forms = [text.as_str(), escaped.trim_matches('"')];
        let is_part = secrets.iter().any(|secret| forms.iter().any(|form| secret.contains(form)));
        text.len() >= MIN_TRACED_BYTES && is_part && self.hide(value)
    }
}

/// The values of the Secrets among `objects`, both as stored and decoded from base64.
pub fn secret_values(objects: &[Value]) -> Vec<String> {
    let secrets = objects.iter().filter(|object| object["kind"] == "Secret");
    let data = secrets.flat_map(|it| [&it["data"], &it["stringData"]]).filter_map(Value::as_object);
    let both = data.flatten().filter_map(|(_, value)| value.as_str()).flat_map(|text| {
        let decoded = BASE64_STANDARD.decode(text).unwrap_or_default();
        [text.to_owned(), String::from_utf8_lossy(&decoded).trim().to_owned()]
    });
    both.filter(|text| !text.is_empty()).collect()
}
