//! Flux's substitution of `${NAME}`, for the variables whose values are in the repository.

use std::collections::BTreeMap;

use serde_json::Value;

const SWITCH: &str = "kustomize.toolkit.fluxcd.io/substitute";

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Variables {
    /// A variable that is set to a secret has no value here.
    pub(super) values: BTreeMap<String, Option<String>>,
    /// Whether a ConfigMap or Secret that is not in the repository may set more.
    pub(super) has_other_sources: bool,
}

impl Variables {
    /// Substitutes in `object`. A variable with no value and no default stays as a placeholder.
    pub(super) fn apply(&self, object: &mut Value) {
        let metadata = &object["metadata"];
        if ["labels", "annotations"].iter().all(|key| metadata[key][SWITCH] != "disabled") {
            self.walk(object);
        }
    }

    fn walk(&self, value: &mut Value) {
        match value {
            Value::Object(map) => map.values_mut().for_each(|child| self.walk(child)),
            Value::Array(items) => items.iter_mut().for_each(|child| self.walk(child)),
            Value::String(text) if text.contains("${") => {
                let replaced = self.replace(text);
                // Flux substitutes in YAML text, where such a value has no quotes.
                let is_bare = text.starts_with("${") && text.ends_with('}') && !text.contains('\n');
                let parsed = (is_bare && !replaced.contains("${"))
                    .then(|| plimsoll_yaml::read_one(replaced.as_bytes()).ok()?)
                    .flatten();
                *value = parsed.map_or(replaced.into(), |document| document.value);
            }
            _ => {}
        }
    }

    fn replace(&self, text: &str) -> String {
        let (mut done, mut rest) = (String::new(), text);
        while let Some((before, opened)) = rest.split_once("${") {
            let Some((inside, after)) = opened.split_once('}') else { break };
            let is_escaped = before.ends_with('$');
            done.push_str(before.strip_suffix('$').unwrap_or(before));
            match self.value(inside).filter(|_| !is_escaped) {
                Some(value) => done.push_str(value),
                None => done.extend(["${", inside, "}"]),
            }
            rest = after;
        }
        done + rest
    }

    /// The value of `NAME`, `NAME:=DEFAULT` or `NAME:-DEFAULT`, with or without the colon.
    fn value<'a>(&'a self, expression: &'a str) -> Option<&'a str> {
        let is_operator = |c: char| !c.is_ascii_alphanumeric() && c != '_';
        let (name, rest) =
            expression.split_at(expression.find(is_operator).unwrap_or(expression.len()));
        let known = match self.values.get(name) {
            Some(value) => Some(value.as_deref()?),
            None => None,
        };
        if rest.is_empty() {
            return known;
        }
        let default = rest.strip_prefix(':').unwrap_or(rest).strip_prefix(['=', '-'])?;
        // The default has a variable of its own, whose closing brace ended `expression`.
        let default = Some(default).filter(|it| !it.contains("${"))?;
        // An empty default is seldom meant for use; it keeps Flux's strict mode from failing.
        let is_meant = !default.is_empty() || known.is_some() || !self.has_other_sources;
        known.filter(|it| !it.is_empty()).or(is_meant.then_some(default))
    }
}
