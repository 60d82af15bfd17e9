//! Running the module's rules that refuse or warn.

use plimsoll_sdk::{Diagnostic, Position};
use serde_json::{Value, json};

use super::{Normalizer, apply::target_path, arguments};
use crate::{
    flags,
    input::ObjectPath,
    kubelet::{Kubelet, KubeletLocation},
    path::{self, Path},
    placeholders, report,
    resolved::{self, Resolved},
    rules::{self, Rule, Scope, Target},
    types,
};

const ASSUMED: &str = "this assumes the defaults for what the file and the module do not say";

/// The kubelet that is being checked, or none for a whole document.
type Subject<'a> = Option<(&'a KubeletLocation<'a>, &'a Kubelet)>;

/// Whether a rule applies, and if so its detail, which is null if it has none.
type Finding = Result<Option<Value>, String>;

impl Normalizer<'_, '_> {
    /// Runs the rules for a document or for one of its kubelets.
    ///
    /// A rule that depends on a setting that is not at hand is run again with that setting's
    /// default, and then only warns.
    pub(super) fn run_checks(&mut self, object: usize, subject: Subject<'_>) {
        let scope = if subject.is_some() { Scope::Kubelet } else { Scope::Document };
        let mut open = self.rules_for(scope, object, false);
        // What another object holds is always rendered before it is used.
        open.retain(|(rule, _)| {
            !rule.unless_rendered || self.input.objects[object].holder.is_none()
        });
        let version = self.versions[object].as_ref();
        let mut rounds = match subject {
            Some((location, kubelet)) => {
                resolved::resolve(self.rules, location, kubelet, version).into()
            }
            None => vec![Resolved { settings: Value::Null, gates: Value::Null }],
        };
        rounds.dedup();
        let is_incomplete = (subject.is_some() && version.is_none())
            || placeholders::occur_in(&self.input.objects[object].value)
            || subject
                .is_some_and(|(_, it)| it.config.as_ref().is_some_and(placeholders::occur_in));
        for (round, resolved) in rounds.iter().enumerate() {
            let findings = self.findings(&open, object, subject, resolved);
            for (entry @ (rule, at), finding) in std::mem::take(&mut open).into_iter().zip(findings)
            {
                let problems = match finding {
                    Ok(None) => continue,
                    Ok(Some(_)) if rule.has_types() => {
                        self.misfits(rule, object, subject, resolved)
                    }
                    Ok(Some(detail)) => vec![self.stated(rule, &detail, object, subject)],
                    Err(_) if round + 1 < rounds.len() => {
                        open.push(entry);
                        continue;
                    }
                    Err(_) if is_incomplete => continue,
                    Err(error) => {
                        self.failure.get_or_insert(rules::failed("rule", &rule.name, at, &error));
                        continue;
                    }
                };
                problems.into_iter().for_each(|it| self.report_finding(rule, it, round > 0));
            }
        }
    }

    fn findings(
        &self,
        rules: &[&(Rule, Position)],
        object: usize,
        subject: Subject<'_>,
        resolved: &Resolved,
    ) -> Vec<Finding> {
        if rules.is_empty() {
            return Vec::new();
        }
        let variables = self.variables(object, subject.map(|(_, kubelet)| kubelet));
        let mut bindings: Vec<_> = variables.iter().map(|(name, value)| (*name, value)).collect();
        let kubeadm = self.kubeadm(object, subject).and_then(|at| self.input.get(&at));
        let nothing = json!({});
        bindings.extend([
            ("document", &self.input.objects[object].value),
            ("settings", &self.rules.settings),
            ("resolved", &resolved.settings),
            ("gates", &resolved.gates),
            ("kubeadm", kubeadm.unwrap_or(&nothing)),
        ]);
        self.rules.expressions.with_values(&bindings, |eval| {
            let mut finding = |rule: &Rule| {
                let applies = rule.when.as_deref().map_or(Ok(Value::Bool(true)), &mut *eval)?;
                match applies.as_bool().ok_or("`when` is not a boolean")? {
                    true => rule.detail.as_deref().map_or(Ok(Value::Null), &mut *eval).map(Some),
                    false => Ok(None),
                }
            };
            rules.iter().map(|(rule, _)| finding(rule)).collect()
        })
    }

    /// The place of the variable `kubeadm`.
    fn kubeadm(&self, object: usize, subject: Subject<'_>) -> Option<ObjectPath> {
        match subject {
            Some((location, _)) => location.phase.map(|_| location.at.clone()),
            None => {
                Some(ObjectPath { object, path: self.input.objects[object].layout?.cluster()? })
            }
        }
    }

    fn report_finding(&mut self, rule: &Rule, mut problem: Diagnostic, is_assumed: bool) {
        if is_assumed {
            let help = problem.help.map(|help| format!("{help}; ")).unwrap_or_default();
            problem.help = Some(help + ASSUMED);
        }
        let refuses = !is_assumed && (rule.refuse.is_some() || !rule.require.is_empty());
        match (rule.unless_rendered, refuses) {
            (true, _) => self.report.unless_rendered(problem, refuses),
            (false, true) => self.report.refuse(problem),
            (false, false) => self.report.warn(problem),
        }
    }

    /// The problem that a rule states in its own words.
    fn stated(
        &self,
        rule: &Rule,
        detail: &Value,
        object: usize,
        subject: Subject<'_>,
    ) -> Diagnostic {
        let mut message = rule.refuse.clone().or(rule.warn.clone()).unwrap_or_default();
        if !detail.is_null() {
            let items = detail.as_array().map_or(std::slice::from_ref(detail), Vec::as_slice);
            let items = items.iter().map(|item| report::quote(&path::text(item), "a hidden value"));
            message = format!("{message}: {}", items.collect::<Vec<_>>().join(", "));
        }
        let at = match (&rule.at, subject) {
            (Some(target), _) => self.source_of(object, subject, target).0,
            (None, Some((location, _))) => location.at.clone(),
            (None, None) => ObjectPath::root(object),
        };
        Diagnostic { message, position: Some(self.input.locate(&at).1), help: rule.help.clone() }
    }

    /// The values that lack the types that a rule asks for.
    fn misfits(
        &self,
        rule: &Rule,
        object: usize,
        subject: Subject<'_>,
        resolved: &Resolved,
    ) -> Vec<Diagnostic> {
        let mut problems = Vec::new();
        for (target, type_name) in rule.require.iter().chain(&rule.advise) {
            let value = match (target, subject) {
                (Target::Config(path), _) => Path::from(&path[..]).get(&resolved.settings).cloned(),
                (Target::Flag(name), Some((_, kubelet))) => (kubelet.flags.value(self.rules, name))
                    .and_then(|text| flags::parse_value(self.rules, name, &text).ok()),
                (Target::Kubeadm(_), _) if self.kubeadm(object, subject).is_none() => None,
                _ => self.input.get(&self.source_of(object, subject, target).0).cloned(),
            };
            let of = self.rules.type_named(type_name);
            let Some(value) = value.filter(|it| it != "" || of.non_empty) else { continue };
            for mut problem in types::check(self.rules, of, &value, true) {
                problem.help = rule.help.clone().or(problem.help);
                let (at, flag) = self.source_of(object, subject, target);
                // A value of the wrong type has been reported already.
                if self.mistyped.iter().any(|it| it.object == at.object && it.path.meets(&at.path))
                {
                    continue;
                }
                problems.push(match flag {
                    Some(name) => {
                        arguments::misfit(name, &value, problem).at(self.input.locate(&at).1)
                    }
                    None => Diagnostic {
                        help: problem.help,
                        ..self.problem(&at.join(&problem.path), &problem.text)
                    },
                });
            }
        }
        problems
    }

    /// The place of `target` or of the flag that overrides it, and the name of that flag.
    fn source_of<'a>(
        &self,
        object: usize,
        subject: Subject<'a>,
        target: &'a Target,
    ) -> (ObjectPath, Option<&'a str>) {
        let (location, kubelet) = match (target, subject) {
            (Target::Document(path), _) => {
                return (ObjectPath { object, path: path[..].into() }, None);
            }
            (Target::Kubeadm(path), _) => {
                let root = self.kubeadm(object, subject).unwrap_or(ObjectPath::root(object));
                return (root.join(&path[..].into()), None);
            }
            (_, None) => return (ObjectPath::root(object), None),
            (_, Some(subject)) => subject,
        };
        let flag = match target {
            Target::Flag(name) => Some(name),
            Target::Config(path) => {
                let field = Some(Path::from(&path[..]));
                let sets_field = |name: &&String| {
                    self.rules.flags.get(*name).is_some_and(|it| it.field == field)
                };
                kubelet.flags.iter().map(|flag| &flag.name).find(sets_field)
            }
            _ => None,
        };
        match flag {
            Some(name) => (target_path(location, &Target::Flag(name.clone())), Some(name)),
            None => (target_path(location, target), None),
        }
    }
}
