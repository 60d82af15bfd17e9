//! A configuration as the variables of a legacy environment file.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use super::{Entry, Settings};
use crate::{
    flags::{self, Flags},
    input::Input,
    kubelet::{self, Kubelet},
    path,
    rules::{Holds, Style},
    version::Version,
};

impl Settings<'_> {
    /// The variables of an environment file, or those that a configuration would give.
    pub(super) fn environment(&mut self, input: &Input<'_>, legacy: &Input<'_>) {
        let (rules, document) = (self.rules, &input.objects[0].value);
        let sites = kubelet::sites(rules, input);
        let mut all = sites.iter().map(|site| Kubelet::read(rules, input, site));
        let mut kubelet = all.next().unwrap_or_default();
        all.filter(|_| input.is_environment())
            .for_each(|more| kubelet.flags.extend(more.flags.iter().cloned()));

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
            variables.extend(value.map(|value| (name.clone(), flags::untyped(rules, "", &value))));
        }
        for (name, text) in variables.into_iter().filter(|(_, text)| !text.is_empty()) {
            let text = text.replace('"', "");
            let decoded = || String::from_utf8(BASE64_STANDARD.decode(&text).ok()?).ok();
            let variable = rules.environment.get(&name);
            let meaning = match variable.and_then(|it| it.holds) {
                Some(Holds::Flags) if Flags::read(rules, Style::Line, &json!(text)).is_ok() => {
                    continue;
                }
                Some(Holds::Labels) => {
                    kubelet.flags.push(flags::LABELS, text);
                    continue;
                }
                Some(Holds::Config) => {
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
                Some(Holds::Version) => {
                    json!(Version::parse(&text).map_or(text, |it| it.to_string()))
                }
                Some(Holds::Lines) => {
                    let lines = decoded().unwrap_or_else(|| text.clone());
                    let bare =
                        |line: &str| line.split('=').map(str::trim).collect::<Vec<_>>().join("=");
                    json!(
                        lines
                            .lines()
                            .map(bare)
                            .filter(|it| !it.is_empty())
                            .collect::<BTreeSet<_>>()
                    )
                }
                _ => json!(text),
            };
            self.entries.insert(name.clone(), Entry { name, meaning, shown: None, implied: false });
        }
        for (name, it) in &rules.environment {
            let Some(meaning) = it.default.as_ref().map(|default| json!(default)) else { continue };
            let entry = Entry { name: name.clone(), meaning, shown: None, implied: true };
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
