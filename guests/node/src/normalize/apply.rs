//! Running the module's CEL-guarded rules.

use plimsoll_sdk::{Diagnostic, Position};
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
const EDITED: [&str; 4] = ["flags", "config", "effective", "labels"];

/// The value for a target, or none to remove it.
type Edit<'r> = (&'r Target, Option<Value>);

impl<'r> Normalizer<'_, 'r> {
    fn rules_for(&self, scope: Scope, object: usize, edits: bool) -> Vec<&'r (Rule, Position)> {
        let (version, object) = (self.versions[object].as_ref(), &self.input.objects[object]);
        let applies = |(rule, _): &&(Rule, Position)| {
            rule.scope == scope
                && object.layout.is_some()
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

    fn variables(&self, object: usize, kubelet: Option<&Kubelet>) -> Variables {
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

    /// Runs the rules that refuse or warn, for a document or for one of its kubelets.
    pub(super) fn run_checks(
        &mut self,
        object: usize,
        kubelet: Option<(&KubeletLocation<'_>, &Kubelet)>,
    ) {
        let scope = if kubelet.is_some() { Scope::Kubelet } else { Scope::Document };
        let variables = self.variables(object, kubelet.map(|(_, kubelet)| kubelet));
        for entry @ (rule, _) in self.rules_for(scope, object, false) {
            if !self.applies(entry, object, &variables) {
                continue;
            }
            let mut message = rule.refuse.clone().or(rule.warn.clone()).unwrap_or_default();
            if let Some(detail) =
                rule.detail.as_ref().and_then(|it| self.eval(entry, it, object, &variables))
            {
                let items = detail.as_array().cloned().unwrap_or_else(|| vec![detail]);
                let items =
                    items.iter().map(|item| report::quote(&path::text(item), "a hidden value"));
                message = format!("{message}: {}", items.collect::<Vec<_>>().join(", "));
            }
            let at = match (&rule.at, kubelet) {
                (Some(Target::Document(path)), _) => ObjectPath { object, path: path[..].into() },
                (Some(target), Some((location, kubelet))) => {
                    self.source_of(location, kubelet, target)
                }
                (_, Some((location, _))) => location.at.clone(),
                _ => ObjectPath::root(object),
            };
            let position = Some(self.input.locate(&at).1);
            let problem = Diagnostic { message, position, help: rule.help.clone() };
            match rule.refuse {
                Some(_) => self.report.refuse(problem),
                None => self.report.warn(problem),
            }
        }
    }

    /// The path of `target`, or of the flag that overrides it.
    fn source_of(
        &self,
        location: &KubeletLocation<'_>,
        kubelet: &Kubelet,
        target: &Target,
    ) -> ObjectPath {
        let Target::Config(path) = target else { return target_path(location, target) };
        let field = Some(Path::from(&path[..]));
        let sets_field =
            |name: &&String| self.rules.flags.get(*name).is_some_and(|it| it.field == field);
        match kubelet.flags.iter().map(|flag| &flag.name).find(sets_field) {
            Some(name) => target_path(location, &Target::Flag(name.clone())),
            None => target_path(location, target),
        }
    }
}

pub(super) fn target_path(location: &KubeletLocation<'_>, target: &Target) -> ObjectPath {
    let place = match target {
        Target::Flag(name) => location.flags.as_ref().map(|flags| flags.child(name)),
        Target::Gate(_) => location.flags.as_ref().map(|flags| flags.child(flags::GATES)),
        Target::Config(path) => {
            location.config.as_ref().map(|config| config.join(&path[..].into()))
        }
        Target::Document(_) => None,
    };
    place.unwrap_or_else(|| location.at.clone())
}
