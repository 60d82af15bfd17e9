//! Validation: reports the errors that would otherwise stop the kubelet at boot.

use plimsoll_cel::did_you_mean;
use plimsoll_sdk::Diagnostic;
use serde_json::Value;

use super::{Normalizer, tables::UNKNOWN_HELP};
use crate::{
    flags::{self, Flag},
    input::ObjectPath,
    kubelet::{self, Kubelet, KubeletLocation},
    protobuf, report,
    rules::Type,
    types::{self, Problem},
};

impl Normalizer<'_, '_> {
    pub(super) fn validate(&mut self) {
        for object in 0..self.input.objects.len() {
            let it = &self.input.objects[object];
            let Some(layout) = it.layout else { continue };
            if let Some(of) = layout.type_name.as_ref().map(|name| self.rules.type_named(name)) {
                let mut value = it.value.clone();
                if layout.protobuf {
                    value = protobuf::rename(self.rules, of, &value, true);
                    protobuf::prune(self.rules, of, &mut value);
                }
                self.check(&ObjectPath::root(object), of, &value, layout.placeholders);
            }
            self.run_checks(object, None);
        }
        for location in kubelet::locations(self.rules, self.input) {
            let kubelet = Kubelet::read(self.rules, self.input, &location);
            kubelet.flags.iter().for_each(|flag| self.check_flag(&location, flag));
            self.check_gates(&location, &kubelet);
            self.run_checks(location.at.object, Some((&location, &kubelet)));
        }
    }

    fn check(&mut self, at: &ObjectPath, of: &Type, value: &Value, placeholders: bool) {
        for Problem { path, text, help, unknown } in
            types::check(self.rules, of, value, placeholders)
        {
            let problem = Diagnostic { help, ..self.problem(&at.join(&path), &text) };
            self.warn_or_refuse(problem, unknown);
        }
    }

    /// Refuses the configuration, or only warns if a name is `unknown` and the settings allow that.
    pub(super) fn warn_or_refuse(&mut self, problem: Diagnostic, unknown: bool) {
        match unknown && !self.rules.is_strict() {
            true => self.report.warn(problem),
            false => self.report.refuse(problem),
        }
    }

    fn check_flag(&mut self, location: &KubeletLocation<'_>, Flag { name, value, .. }: &Flag) {
        let rules = self.rules;
        let at = location.flags.as_ref().unwrap_or(&location.at).child(name);
        let report_flag = |it: &mut Self, message: String, help: Option<String>, unknown| {
            let position = Some(it.input.locate(&at).1);
            it.warn_or_refuse(Diagnostic { message, position, help }, unknown);
        };
        let (Some(flag), Some(of)) = (rules.flags.get(name), rules.flag_type(name)) else {
            let name = format!("--{name}");
            let known: Vec<_> = rules.flags.keys().map(|name| format!("--{name}")).collect();
            let help = did_you_mean(&name, known.iter().map(String::as_str));
            let help = help.unwrap_or(UNKNOWN_HELP.into());
            let message = format!("{} is not a known flag", report::quote(&name, "an entry"));
            return report_flag(self, message, Some(help), true);
        };
        let version = self.versions[location.at.object].as_ref();
        if let Some(added) =
            flag.added.as_ref().filter(|it| version.is_some_and(|v| !v.is_at_least(it)))
        {
            return report_flag(
                self,
                format!("the kubelet rejects `--{name}` before {added}"),
                None,
                false,
            );
        }
        let placeholders = location.layout.placeholders;
        let value = match flags::parse_value(rules, name, value) {
            Ok(value) => value,
            Err(_) if placeholders && types::is_placeholder(value) => return,
            Err(text) => return report_flag(self, format!("`--{name}` {text}"), None, false),
        };
        if value == "" && types::is_text(of) && !of.non_empty {
            return;
        }
        for Problem { path, text, help, .. } in types::check(rules, of, &value, placeholders) {
            let subject = match path.0.first() {
                None => format!("`--{name}`"),
                Some(_) if value.is_array() => format!("each entry of `--{name}`"),
                Some(key) => format!("{} in `--{name}`", report::quote(key, "an entry")),
            };
            // Advice about quotes does not apply to a flag, whose value is always text.
            let help = help.filter(|help| !help.contains("quotes"));
            report_flag(
                self,
                format!("{subject} {}", text.replace("the string ", "")),
                help,
                false,
            );
        }
    }
}
