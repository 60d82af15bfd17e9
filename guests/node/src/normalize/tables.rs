//! Edits that follow from the tables of flags, gates and types.

use serde_json::Value;

use super::Normalizer;
use crate::{
    flags::{self, GATES},
    kubelet::{Kubelet, KubeletLocation},
    path::Path,
    placeholders,
    rules::{KUBELET, KUBELET_TYPE, Presence, Target},
    types,
};

const DUPLICATE_REASON: &str = "the kubelet refuses a repeated entry";

impl Normalizer<'_, '_> {
    pub(super) fn apply_tables(
        &mut self,
        location: &KubeletLocation<'_>,
        kubelet: &mut Kubelet,
        read: &Kubelet,
    ) {
        self.deduplicate(location, kubelet);
        let Some(version) = self.versions[location.at.object].clone() else { return };
        for name in kubelet.flags.merged(self.rules).into_keys() {
            if let Presence::Removed(removed) = self.rules.flag_presence(&version, KUBELET, &name) {
                let advice = self.rules.flags.get(&name).and_then(|flag| flag.advice.as_ref());
                let advice = advice.map(|it| format!("; {it}")).unwrap_or_default();
                let reason = format!("the kubelet rejects it from {removed}{advice}");
                self.edit(location, kubelet, &Target::Flag(name), None, "removed-flag", &reason);
            }
        }
        for (target, name, value) in self.gates(kubelet) {
            if let Presence::Removed(removed) = self.rules.gate_presence(&version, KUBELET, &name)
                && self.rules.lock(&version, &name).is_none_or(|(to, _)| to == value)
            {
                let reason = format!("the kubelet does not know this gate from {removed}");
                self.edit(location, kubelet, &target, None, "removed-gate", &reason);
            }
        }
        let is_empty = |it: &Kubelet| it.flags.merged(self.rules).get(GATES).map(String::is_empty);
        if is_empty(kubelet) == Some(true) && is_empty(read) != Some(true) {
            let target = Target::Flag(GATES.into());
            self.edit(location, kubelet, &target, None, "removed-gate", "it has no gate left");
        }
    }

    fn deduplicate(&mut self, location: &KubeletLocation<'_>, kubelet: &mut Kubelet) {
        let (rules, root) = (self.rules, Path::default());
        for (name, text) in kubelet.flags.merged(rules) {
            let (Some(of), Ok(mut value)) =
                (rules.flag_type(&name), flags::parse_value(rules, &name, &text))
            else {
                continue;
            };
            if !types::deduplicate(rules, of, &mut value, &root).is_empty() {
                self.edit(
                    location,
                    kubelet,
                    &Target::Flag(name),
                    Some(value),
                    "duplicate",
                    DUPLICATE_REASON,
                );
            }
        }
        if let (Some(config), Some(at)) = (&mut kubelet.config, &location.config) {
            for path in types::deduplicate(rules, rules.type_named(KUBELET_TYPE), config, &root) {
                let at = at.join(&path);
                let action = format!("removed the duplicates from `{}`", self.input.locate(&at).0);
                self.change(&at, "duplicate", action, DUPLICATE_REASON.into());
            }
        }
    }

    /// The gates that the kubelet is given, in the flag and in the file.
    pub(super) fn gates(&self, kubelet: &Kubelet) -> Vec<(Target, String, bool)> {
        let rules = self.rules;
        let text = kubelet.flags.value(rules, GATES).unwrap_or_default();
        let in_flag = flags::parse_value(rules, GATES, &text).unwrap_or_default();
        let field = rules.flags.get(GATES).and_then(|flag| flag.field.as_ref());
        let in_file =
            field.zip(kubelet.config.as_ref()).and_then(|(field, config)| field.get(config));
        let mut found = Vec::new();
        for (gates, field) in [(Some(&in_flag), None), (in_file, field)] {
            for (name, value) in gates.and_then(Value::as_object).into_iter().flatten() {
                let Some(value) = value.as_bool().filter(|_| !placeholders::is_placeholder(name))
                else {
                    continue;
                };
                let target = match field {
                    Some(field) => Target::Config(format!("{field}[{name}]")),
                    None => Target::Gate(name.clone()),
                };
                found.push((target, name.clone(), value));
            }
        }
        found
    }
}
