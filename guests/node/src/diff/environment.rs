//! Compares a configuration with a legacy environment file, variable by variable.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use super::{Entry, Settings};
use crate::{
    flags::{self, Flags},
    input::Input,
    kubelet::{self, Kubelet},
    path,
    rules::{Content, Style},
    version::Version,
};

impl Settings<'_> {
    /// Adds the variables of an environment file, or those that a configuration would produce.
    pub(super) fn environment(&mut self, input: &Input<'_>, legacy: &Input<'_>) {
        let (rules, document) = (self.rules, &input.objects[0].value);
        let mut locations = kubelet::locations(rules, input);
        if !input.is_environment() {
            locations.truncate(1);
        }
        let mut kubelet = Kubelet::read_combined(rules, input, &locations);

        let mut variables = BTreeMap::new();
        if input.is_environment() {
            let all = document.as_object().into_iter().flatten();
            variables.extend(all.map(|(name, value)| (name.clone(), path::text(value))));
        }
        for (name, it) in rules.environment.iter().filter(|_| !input.is_environment()) {
            let value = match (&it.field, &it.value) {
                (Some(field), _) => field.get(document).cloned(),
                (_, Some(source)) => rules.expressions.eval(source, &[("document", document)]).ok(),
                _ => None,
            };
            variables
                .extend(value.map(|value| (name.clone(), flags::format_value(rules, "", &value))));
        }
        for (name, text) in variables.into_iter().filter(|(_, text)| !text.is_empty()) {
            let text = text.replace('"', "");
            let decoded = || String::from_utf8(BASE64_STANDARD.decode(&text).ok()?).ok();
            let variable = rules.environment.get(&name);
            let canonical = match variable.and_then(|it| it.holds) {
                Some(Content::Flags) if Flags::read(rules, Style::Line, &json!(text)).is_ok() => {
                    continue;
                }
                Some(Content::Labels) => {
                    kubelet.flags.push(flags::LABELS, text);
                    continue;
                }
                Some(Content::Config) => {
                    let file =
                        decoded().and_then(|it| plimsoll_yaml::read_one(it.as_bytes()).ok()?);
                    if let Some(file) = file {
                        kubelet.config = Some(file.value);
                        let switch = variable.and_then(|it| it.enabled_by.as_ref());
                        kubelet.config_enabled =
                            switch.is_none_or(|name| document[name] != "false");
                        continue;
                    }
                    json!(text)
                }
                Some(Content::Version) => {
                    json!(Version::parse(&text).map_or(text, |it| it.to_string()))
                }
                Some(Content::Lines) => {
                    let lines = decoded().unwrap_or_else(|| text.clone());
                    let trim_line =
                        |line: &str| line.split('=').map(str::trim).collect::<Vec<_>>().join("=");
                    json!(
                        lines
                            .lines()
                            .map(trim_line)
                            .filter(|it| !it.is_empty())
                            .collect::<BTreeSet<_>>()
                    )
                }
                _ => json!(text),
            };
            self.entries
                .insert(name.clone(), Entry { name, canonical, shown: None, is_default: false });
        }
        for (name, it) in &rules.environment {
            let Some(canonical) = it.default.as_ref().map(|default| json!(default)) else {
                continue;
            };
            let entry = Entry { name: name.clone(), canonical, shown: None, is_default: true };
            self.entries.entry(name.clone()).or_insert(entry);
        }
        self.kubelet(&kubelet, |what| {
            let holders = || {
                rules
                    .environment
                    .iter()
                    .filter(|(_, it)| it.holds == Some(what))
                    .map(|(name, _)| name)
            };
            let own = holders().find(|name| legacy.objects[0].value.get(*name).is_some());
            own.or(holders().next()).cloned().unwrap_or_default()
        });
    }
}
