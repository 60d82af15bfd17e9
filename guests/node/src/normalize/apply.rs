//! Running the module's rules that edit.

use plimsoll_sdk::Position;
use serde_json::{Value, json};

use super::Normalizer;
use crate::{
    flags,
    input::ObjectPath,
    kubelet::{Kubelet, KubeletLocation},
    path::{self, Path},
    report,
    rules::{self, Expressions, Rule, Scope, Target},
};

/// The CEL variables of a rule, apart from `document` and `settings`.
type Variables = Vec<(&'static str, Value)>;

/// The variables that editing a kubelet can change.
const EDITED: [&str; 5] = ["flags", "occurrences", "config", "effective", "labels"];

/// The value for a target, or none to remove it.
type Edit<'r> = (&'r Target, Option<Value>);

impl<'r> Normalizer<'_, 'r> {
    pub(super) fn rules_for(
        &self,
        scope: Scope,
        object: usize,
        edits: bool,
    ) -> Vec<&'r (Rule, Position)> {
        let (version, object) = (self.versions[object].as_ref(), &self.input.objects[object]);
        let applies = |(rule, _): &&(Rule, Position)| {
            rule.scope == scope
                && object.layout.is_some_and(|layout| layout.holds.is_none())
                && rule.targets().next().is_some() == edits
                && (rule.kinds.is_empty() || rule.kinds.contains(&object.kind))
                && rule
                    .from
                    .as_ref()
                    .is_none_or(|from| version.is_some_and(|it| it.is_at_least(from)))
                && rule
                    .before
                    .as_ref()
                    .is_none_or(|end| version.is_some_and(|it| !it.is_at_least(end)))
        };
        self.rules.rules.iter().filter(applies).collect()
    }

    pub(super) fn variables(&self, object: usize, kubelet: Option<&Kubelet>) -> Variables {
        let (version, object) = (self.versions[object].as_ref(), &self.input.objects[object]);
        let mut variables = vec![
            ("kind", json!(object.kind)),
            ("syntax", json!(object.syntax)),
            ("version", json!(version.map(ToString::to_string).unwrap_or_default())),
            ("minor", json!(version.map_or(0, |version| version.minor()))),
            ("join", self.join.clone()),
        ];
        if let Some(kubelet) = kubelet {
            let labels = kubelet.command_line(self.rules).remove(flags::LABELS).unwrap_or_default();
            variables.extend([
                ("flags", json!(kubelet.flags.merged(self.rules))),
                ("occurrences", json!(kubelet.flags.occurrences())),
                ("config", kubelet.file(self.rules)),
                ("hasConfig", json!(kubelet.config.is_some())),
                ("configEnabled", json!(kubelet.config_enabled)),
                ("effective", kubelet.effective(self.rules)),
                (
                    "labels",
                    flags::parse_value(self.rules, flags::LABELS, &labels).unwrap_or(json!({})),
                ),
            ]);
        }
        variables
    }

    fn eval(
        &mut self,
        (rule, at): &(Rule, Position),
        source: &str,
        object: usize,
        variables: &Variables,
    ) -> Option<Value> {
        let mut bindings: Vec<_> = variables.iter().map(|(name, value)| (*name, value)).collect();
        let document = &self.input.objects[object].value;
        bindings.extend([("document", document), ("settings", &self.rules.settings)]);
        let value = self.rules.expressions.eval(source, &bindings).and_then(|value| match value {
            Value::Bool(_) => Ok(value),
            _ if rule.when.as_deref() == Some(source) => Err("`when` is not a boolean".into()),
            _ => Ok(value),
        });
        let fail = |error: String| {
            self.failure.get_or_insert(rules::failed("rule", &rule.name, at, &error));
        };
        value.map_err(fail).ok()
    }

    fn applies(&mut self, rule: &(Rule, Position), object: usize, variables: &Variables) -> bool {
        let when = rule.0.when.as_ref();
        when.is_none_or(|when| self.eval(rule, when, object, variables) == Some(Value::Bool(true)))
    }

    fn edits(
        &mut self,
        entry: &'r (Rule, Position),
        object: usize,
        variables: &Variables,
    ) -> Option<Vec<Edit<'r>>> {
        let rule = self.applies(entry, object, variables).then_some(&entry.0)?;
        let mut edits: Vec<_> = rule.remove.iter().map(|target| (target, None)).collect();
        edits.extend(rule.set.iter().map(|(target, value)| (target, Some(value.clone()))));
        for (target, source) in &rule.compute {
            edits.push((target, Some(self.eval(entry, source, object, variables)?)));
        }
        Some(edits.into_iter().map(|(at, value)| (at, value.filter(|it| !it.is_null()))).collect())
    }

    pub(super) fn edit_document(&mut self, object: usize) {
        let variables = self.variables(object, None);
        for entry in self.rules_for(Scope::Document, object, true) {
            for (target, value) in self.edits(entry, object, &variables).unwrap_or_default() {
                let Target::Document(path) = target else { continue };
                let at = ObjectPath { object, path: path[..].into() };
                let verb = if value.is_some() { "set" } else { "removed" };
                let changed = match value {
                    Some(value) => self.input.set(&at, value),
                    None => at.path.remove(&mut self.input.objects[object].value).is_some(),
                };
                if changed {
                    let action = format!("{verb} `{}`", self.input.locate(&at).0);
                    self.change(
                        &at,
                        &entry.0.name,
                        action,
                        entry.0.reason.clone().unwrap_or_default(),
                    );
                }
            }
        }
    }

    pub(super) fn edit_kubelet(&mut self, location: &KubeletLocation<'_>, kubelet: &mut Kubelet) {
        let object = location.at.object;
        let (mut variables, mut changed) = (self.variables(object, Some(kubelet)), false);
        for entry @ (rule, _) in self.rules_for(Scope::Kubelet, object, true) {
            // Rebuilding the variables is costly, so do it only if this rule reads them.
            let mut sources = rule.when.iter().chain(rule.compute.values());
            if changed
                && sources.any(|it| EDITED.iter().any(|name| Expressions::may_read(it, name)))
            {
                (variables, changed) = (self.variables(object, Some(kubelet)), false);
            }
            let Some(edits) = self.edits(entry, object, &variables) else { continue };
            let reason = rule.reason.as_deref().unwrap_or_default();
            for (target, value) in edits {
                changed |= self.edit(location, kubelet, target, value, &rule.name, reason);
            }
            for target in &rule.tidy {
                let Target::Flag(name) = target else { continue };
                let text = kubelet.flags.value(self.rules, name);
                let Some(Ok(value)) = text.map(|text| flags::parse_value(self.rules, name, &text))
                else {
                    continue;
                };
                let value =
                    Some(value).filter(|it| !flags::format_value(self.rules, name, it).is_empty());
                changed |= self.edit(location, kubelet, target, value, &rule.name, reason);
            }
        }
    }

    /// Sets or removes `target`, and returns whether anything changed. A target that this kind of
    /// document cannot hold is skipped.
    pub(super) fn edit(
        &mut self,
        location: &KubeletLocation<'_>,
        kubelet: &mut Kubelet,
        target: &Target,
        value: Option<Value>,
        rule: &str,
        reason: &str,
    ) -> bool {
        let (rules, at) = (self.rules, target_path(location, target));
        let (changed, what, of) = match (target, &value, &mut kubelet.config) {
            (Target::Flag(_) | Target::Gate(_), ..) if location.flags.is_none() => return false,
            (Target::Flag(name), ..) => {
                let changed = match &value {
                    Some(value) => kubelet.flags.set(name, flags::format_value(rules, name, value)),
                    None => kubelet.flags.remove(name),
                };
                (changed, format!("flag `--{name}`"), rules.flag_type(name))
            }
            (Target::Gate(name), ..) => {
                let to = value.as_ref().map(|value| path::text(value) == "true");
                let what = format!("gate `{name}` in `--{}`", flags::GATES);
                (kubelet.flags.set_gate(rules, name, to), what, rules.types.get("boolean"))
            }
            (Target::Config(path), _, Some(config)) => {
                let path = Path::from(&path[..]);
                let changed = match &value {
                    Some(value) => path.set(config, value.clone()),
                    None => path.remove(config).is_some(),
                };
                (changed, format!("`{}`", self.input.locate(&at).0), rules.field_type(&path))
            }
            _ => return false,
        };
        if changed {
            let name = if let Target::Flag(name) = target { &name[..] } else { "" };
            let text = value.map(|value| flags::format_value(rules, name, &value));
            let action = match text {
                None => format!("removed {what}"),
                Some(text) if of.is_some_and(|of| !of.secret) && report::may_show(&text) => {
                    format!("set {what} to `{text}`")
                }
                Some(_) => format!("set {what}"),
            };
            self.change(&at, rule, action, reason.into());
        }
        changed
    }
}

pub(super) fn target_path(location: &KubeletLocation<'_>, target: &Target) -> ObjectPath {
    let place = match target {
        Target::Flag(name) => location.flags.as_ref().map(|flags| flags.child(name)),
        Target::Gate(_) => location.flags.as_ref().map(|flags| flags.child(flags::GATES)),
        Target::Config(path) => {
            location.config.as_ref().map(|config| config.join(&path[..].into()))
        }
        Target::Kubeadm(_) | Target::Document(_) => None,
    };
    place.unwrap_or_else(|| location.at.clone())
}
