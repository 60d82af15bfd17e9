//! Checks the flags and gates of the kubelet and of the control plane against their release.

use plimsoll_cel::did_you_mean;
use plimsoll_sdk::Diagnostic;
use serde_json::Value;

use super::Normalizer;
use crate::{
    flags::{self, Flag, Flags, GATES},
    input::ObjectPath,
    placeholders::{self, is_placeholder},
    report,
    rules::{KUBELET, Presence, Program, ReleaseTable, Type},
    types::{self, Problem},
    version::Version,
};

/// The problem of a flag's value, or of a part of it.
pub(super) fn misfit(name: &str, value: &Value, problem: Problem) -> Diagnostic {
    let Problem { path, text, help, .. } = problem;
    let subject = match path.0.first() {
        None => format!("`--{name}`"),
        Some(_) if value.is_array() => format!("each entry of `--{name}`"),
        Some(key) => format!("{} in `--{name}`", report::quote(key, "an entry")),
    };
    // Advice about quotes does not apply to a flag, whose value is always text.
    let help = help.filter(|help| !help.contains("quotes"));
    Diagnostic { help, ..Diagnostic::new(format!("{subject} {}", text.replace("the string ", ""))) }
}

/// A name that a program must know in order to start.
pub(super) struct Name<'a> {
    pub(super) program: &'a str,
    /// Such as `flag` or `gate`.
    pub(super) what: &'a str,
    pub(super) name: &'a str,
    pub(super) at: &'a ObjectPath,
}

impl<'r> Normalizer<'_, 'r> {
    /// Reports a name that its program lacks, and returns whether the program has it. `known` gives
    /// the names of its kind in a release.
    pub(super) fn check_presence(
        &mut self,
        Name { program, what, name, at }: Name<'_>,
        presence: Presence,
        known: impl Fn(&'r ReleaseTable) -> Vec<&'r str>,
    ) -> bool {
        let dashes = if what == "flag" { "--" } else { "" };
        let shown = report::quote(&format!("{dashes}{name}"), "with a long name");
        let subject = if what == "flag" { shown } else { format!("{what} {shown}") };
        let program = if program == KUBELET { "the kubelet" } else { program };
        let (message, help) = match presence {
            Presence::Present => return true,
            Presence::Removed(from) => {
                (format!("{program} rejects {subject} from {from}"), "remove it")
            }
            Presence::Added(from) => (
                match what {
                    "gate" => format!("{subject} is not known before {from}"),
                    _ => format!("{program} rejects {subject} before {from}"),
                },
                "remove it, or move to that version",
            ),
            Presence::Unknown { certain } => {
                let version = self.versions[at.object].as_ref();
                let tables = version.map_or([None; 2], |it| self.rules.tables_around(it));
                let table = tables.into_iter().flatten().next();
                let names = table.or(self.rules.releases.values().next_back()).map(known);
                let mut names = names.unwrap_or_default();
                match what {
                    "flag" if program == "the kubelet" => {
                        names.extend(self.rules.flags.keys().map(|it| &it[..]))
                    }
                    "gate" if program != "kubeadm" => {
                        names.extend(self.rules.gates.keys().map(|it| &it[..]))
                    }
                    _ => {}
                }
                let names: Vec<_> = names.iter().map(|name| format!("{dashes}{name}")).collect();
                let help = did_you_mean(&format!("{dashes}{name}"), names.iter().map(|it| &it[..]));
                let is_misplaced = program == "kubeadm"
                    && self.rules.releases.values().any(|it| it.gate(name).is_some());
                let help = help.unwrap_or_else(|| match certain {
                    _ if is_misplaced => "these are kubeadm's own gates; give it to the kubelet or to the control plane's programs".into(),
                    true => format!("remove it, since {program} does not start with it"),
                    false => format!("if {program} does not know it either, it will not start"),
                });
                let problem = Diagnostic::new(format!("{subject} is not a known {what}"));
                let problem = problem.at(self.input.locate(at).1).with_help(help);
                self.report_unknown(problem, certain);
                return false;
            }
        };
        let problem = Diagnostic::new(message).at(self.input.locate(at).1).with_help(help);
        // A gate is sometimes added to patch releases, so the settings may let it pass.
        if what == "gate" {
            self.report_unknown(problem, true)
        } else {
            self.report.refuse(problem)
        }
        false
    }

    fn check_flag_name(&mut self, program: &str, name: &str, at: &ObjectPath) -> bool {
        let rules = self.rules;
        let presence = match &self.versions[at.object] {
            Some(version) => rules.flag_presence(version, program, name),
            None if program != KUBELET || rules.flags.contains_key(name) => Presence::Present,
            None => Presence::Unknown { certain: false },
        };
        let known = |table: &'r ReleaseTable| {
            let flags = table.programs.get(program).into_iter().flat_map(|it| it.flags.values());
            flags.flat_map(|names| names.iter()).collect()
        };
        self.check_presence(Name { program, what: "flag", name, at }, presence, known)
    }

    fn check_value(&mut self, name: &str, of: &Type, value: &Value, at: &ObjectPath) {
        if value == "" && types::is_text(of) && !of.non_empty {
            return;
        }
        for problem in types::check(self.rules, of, value, true) {
            self.report.refuse(misfit(name, value, problem).at(self.input.locate(at).1));
            self.mistyped.push(at.clone());
        }
    }

    pub(super) fn check_kubelet_flag(
        &mut self,
        flags: &ObjectPath,
        Flag { name, value, .. }: &Flag,
    ) {
        let (rules, at) = (self.rules, flags.child(name));
        let is_known = self.check_flag_name(KUBELET, name, &at);
        let Some(of) = rules.flag_type(name).filter(|_| is_known) else { return };
        match flags::parse_value(rules, name, value) {
            Ok(value) => self.check_value(name, of, &value, &at),
            Err(text) => {
                let problem = Diagnostic::new(format!("`--{name}` {text}"));
                self.report.refuse(problem.at(self.input.locate(&at).1));
            }
        }
    }

    pub(super) fn check_gate(&mut self, program: &str, name: &str, value: bool, at: &ObjectPath) {
        let Some(version) = self.versions[at.object].clone() else { return };
        // Removing the gate would silently reverse the behaviour that the input asks for.
        if let Some((_, since)) = self.rules.lock(&version, name).filter(|(to, _)| *to != value) {
            let message = format!(
                "gate `{name}` cannot be `{value}`: it is locked to `{}` since {since}",
                !value
            );
            let help = "remove the gate, once you are sure that the node can do with that";
            return self
                .report
                .refuse(Diagnostic::new(message).at(self.input.locate(at).1).with_help(help));
        }
        let presence = self.rules.gate_presence(&version, program, name);
        let name = Name { program, what: "gate", name, at };
        self.check_presence(name, presence, |table| table.gate_names().collect());
    }

    /// Checks the arguments of the control plane's programs, and kubeadm's own gates.
    pub(super) fn check_control_plane(&mut self, object: usize) {
        let rules = self.rules;
        let (Some(layout), Some(version)) =
            (self.input.objects[object].layout, self.versions[object].clone())
        else {
            return;
        };
        for path in &layout.other_arguments {
            let [.., key, _] = &path.0[..] else { continue };
            let Some((name, program)) = rules.programs.iter().find(|(_, it)| it.key == *key) else {
                continue;
            };
            let at = ObjectPath { object, path: path.clone() };
            let all =
                self.input.get(&at).and_then(|it| Flags::read(rules, layout.arguments, it).ok());
            for flag in all.iter().flat_map(Flags::iter) {
                self.check_program_flag((name, program), &version, flag, &at.child(&flag.name));
            }
        }
        if let Some(path) = layout.cluster() {
            self.check_kubeadm_gates(&version, &ObjectPath { object, path }.child("featureGates"));
        }
    }

    fn check_program_flag(
        &mut self,
        (program, about): (&str, &Program),
        version: &Version,
        Flag { name, value, .. }: &Flag,
        at: &ObjectPath,
    ) {
        let rules = self.rules;
        if !self.check_flag_name(program, name, at) {
            return;
        }
        let entries = placeholders::split(value, ",").into_iter().map(str::trim);
        let entries = entries.filter(|entry| !entry.is_empty() && !is_placeholder(entry));
        if name == GATES {
            for entry in entries {
                let (gate, value) = entry.split_once('=').unwrap_or((entry, ""));
                match flags::boolean(value.trim()) {
                    Some(value) => {
                        self.check_gate(program, gate.trim().trim_start_matches("kube:"), value, at)
                    }
                    None => {
                        let text = "must have entries that are written `NAME=true` or `NAME=false`";
                        let problem = Diagnostic::new(format!("`--{name}` {text}"));
                        self.report.refuse(problem.at(self.input.locate(at).1));
                    }
                }
            }
        } else if about.plugin_flags.contains(name) {
            for name in entries {
                let presence = rules.presence(version, |table| table.admission_plugins.has(name));
                let name = Name { program, what: "admission plugin", name, at };
                self.check_presence(name, presence, |table| {
                    table.admission_plugins.iter().collect()
                });
            }
        } else {
            let mut tables = rules.tables_around(version).into_iter().flatten();
            let derived = tables.find_map(|table| table.flag(program, name)).map(Type::name_for_go);
            let type_name = about.flags.get(name).cloned().or(derived);
            if let Some(of) = type_name.and_then(|name| rules.types.get(&name)) {
                self.check_value(name, of, &flags::parse_as(rules, of, value), at);
            }
        }
    }

    fn check_kubeadm_gates(&mut self, version: &Version, at: &ObjectPath) {
        let gates = self.input.get(at).and_then(Value::as_object).cloned().unwrap_or_default();
        for name in gates.keys().filter(|name| !is_placeholder(name)) {
            let presence = self.rules.presence(version, |table| table.kubeadm.gates.has(name));
            let name = Name { program: "kubeadm", what: "gate", name, at: &at.child(name) };
            self.check_presence(name, presence, |table| table.kubeadm.gates.iter().collect());
        }
    }
}
