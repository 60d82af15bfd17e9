//! Edits and checks that follow from the tables of flags, gates and types.

use plimsoll_cel::did_you_mean;
use plimsoll_sdk::Diagnostic;
use serde_json::Value;

use super::{Normalizer, apply::target_path};
use crate::{
    flags::{self, GATES},
    kubelet::{Kubelet, KubeletLocation},
    path::Path,
    report,
    rules::{Gate, KUBELET_TYPE, Target},
    types,
    version::Version,
};

pub(super) const UNKNOWN_HELP: &str = "a kubelet that does not know it either will not start";
const DUPLICATE_REASON: &str = "the kubelet refuses a repeated entry";

impl<'r> Normalizer<'_, 'r> {
    pub(super) fn apply_tables(
        &mut self,
        location: &KubeletLocation<'_>,
        kubelet: &mut Kubelet,
        read: &Kubelet,
    ) {
        self.deduplicate(location, kubelet);
        let Some(version) = self.versions[location.at.object].clone() else { return };
        for name in kubelet.flags.merged(self.rules).into_keys() {
            let Some(flag) = self.rules.flags.get(&name) else { continue };
            if let Some(removed) = flag.removed.as_ref().filter(|it| version.is_at_least(it)) {
                let advice = flag.advice.as_ref().map(|it| format!("; {it}")).unwrap_or_default();
                let reason = format!("the kubelet rejects it from {removed}{advice}");
                self.edit(location, kubelet, &Target::Flag(name), None, "removed-flag", &reason);
            }
        }
        for (target, _, gate, value) in self.gates(kubelet) {
            let Some(gate) = gate else { continue };
            let removed = gate.removed.as_ref().filter(|it| version.is_at_least(it));
            if let Some(removed) = removed.filter(|_| !contradicts(gate, value, &version)) {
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
    fn gates(&self, kubelet: &Kubelet) -> Vec<(Target, String, Option<&'r Gate>, bool)> {
        let rules = self.rules;
        let text = kubelet.flags.value(rules, GATES).unwrap_or_default();
        let in_flag = flags::parse_value(rules, GATES, &text).unwrap_or_default();
        let field = rules.flags.get(GATES).and_then(|flag| flag.field.as_ref());
        let in_file =
            field.zip(kubelet.config.as_ref()).and_then(|(field, config)| field.get(config));
        let mut found = Vec::new();
        for (gates, field) in [(Some(&in_flag), None), (in_file, field)] {
            for (name, value) in gates.and_then(Value::as_object).into_iter().flatten() {
                let Some(value) = value.as_bool() else { continue };
                let target = match field {
                    Some(field) => Target::Config(format!("{field}[{name}]")),
                    None => Target::Gate(name.clone()),
                };
                found.push((target, name.clone(), rules.gates.get(name), value));
            }
        }
        found
    }

    pub(super) fn check_gates(&mut self, location: &KubeletLocation<'_>, kubelet: &Kubelet) {
        let Some(version) = self.versions[location.at.object].clone() else { return };
        for (target, name, gate, value) in self.gates(kubelet) {
            let name_shown = report::quote(&name, "with a long name");
            let (message, help, unknown) = match gate {
                None => {
                    let known = self.rules.gates.keys().map(String::as_str);
                    let help = did_you_mean(&name, known).unwrap_or_else(|| UNKNOWN_HELP.into());
                    (format!("gate {name_shown} is not a known gate"), help, true)
                }
                // Treated as unknown, not wrong: a gate is sometimes backported to patch releases.
                Some(Gate { added: Some(added), .. }) if !version.is_at_least(added) => (
                    format!("gate {name_shown} is not known before {added}"),
                    UNKNOWN_HELP.into(),
                    true,
                ),
                // Removing the gate would silently reverse the behaviour that the input asks for.
                Some(gate @ Gate { locked: Some(locked), .. })
                    if contradicts(gate, value, &version) =>
                {
                    let lock = format!("it is locked to `{}` since {locked}", !value);
                    let help = "remove the gate, once you are sure that the node can do with that";
                    (format!("gate {name_shown} cannot be `{value}`: {lock}"), help.into(), false)
                }
                Some(_) => continue,
            };
            let position = self.input.locate(&target_path(location, &target)).1;
            self.warn_or_refuse(Diagnostic::new(message).at(position).with_help(help), unknown);
        }
    }
}

fn contradicts(gate: &Gate, value: bool, version: &Version) -> bool {
    gate.locked.as_ref().is_some_and(|locked| version.is_at_least(locked)) && gate.to != Some(value)
}
