//! Running the module's CEL-guarded rules.

use plimsoll_sdk::{Diagnostic, Position};
use serde_json::{Value, json};

use super::Normalizer;
use crate::{
    flags,
    input::Place,
    kubelet::{Kubelet, Site},
    path::{self, Path},
    report,
    rules::{self, Expressions, Rule, Scope, Target},
};

/// What a rule can see, apart from the document.
type View = Vec<(&'static str, Value)>;

/// The parts of a view that editing a kubelet can change.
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
                && rule.from.as_ref().is_none_or(|from| version.is_some_and(|it| it.reaches(from)))
                && rule.before.as_ref().is_none_or(|end| version.is_some_and(|it| !it.reaches(end)))
        };
        self.rules.rules.iter().filter(applies).collect()
    }

    fn view(&self, object: usize, kubelet: Option<&Kubelet>) -> View {
        let (version, object) = (self.versions[object].as_ref(), &self.input.objects[object]);
        let mut view = vec![
            ("kind", json!(object.kind)),
            ("syntax", json!(object.syntax)),
            ("version", json!(version.map(ToString::to_string).unwrap_or_default())),
            ("minor", json!(version.map_or(0, |version| version.minor()))),
            ("join", self.join.clone()),
        ];
        if let Some(kubelet) = kubelet {
            let labels = kubelet.command_line(self.rules).remove(flags::LABELS).unwrap_or_default();
            view.extend([
                ("flags", json!(kubelet.flags.merged(self.rules))),
                ("config", kubelet.file(self.rules)),
                ("hasConfig", json!(kubelet.config.is_some())),
                ("configEnabled", json!(kubelet.config_enabled)),
                ("effective", kubelet.effective(self.rules)),
                ("labels", flags::typed(self.rules, flags::LABELS, &labels).unwrap_or(json!({}))),
            ]);
        }
        view
    }

    fn eval(
        &mut self,
        (rule, at): &(Rule, Position),
        source: &str,
        object: usize,
        view: &View,
    ) -> Option<Value> {
        let mut bindings: Vec<_> = view.iter().map(|(name, value)| (*name, value)).collect();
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

    fn holds(&mut self, rule: &(Rule, Position), object: usize, view: &View) -> bool {
        let when = rule.0.when.as_ref();
        when.is_none_or(|when| self.eval(rule, when, object, view) == Some(Value::Bool(true)))
    }

    fn edits(
        &mut self,
        entry: &'r (Rule, Position),
        object: usize,
        view: &View,
    ) -> Option<Vec<Edit<'r>>> {
        let rule = self.holds(entry, object, view).then_some(&entry.0)?;
        let mut edits: Vec<_> = rule.remove.iter().map(|target| (target, None)).collect();
        edits.extend(rule.set.iter().map(|(target, value)| (target, Some(value.clone()))));
        for (target, source) in &rule.compute {
            edits.push((target, Some(self.eval(entry, source, object, view)?)));
        }
        Some(edits.into_iter().map(|(at, value)| (at, value.filter(|it| !it.is_null()))).collect())
    }

    pub(super) fn edit_document(&mut self, object: usize) {
        let view = self.view(object, None);
        for entry in self.rules_for(Scope::Document, object, true) {
            for (target, value) in self.edits(entry, object, &view).unwrap_or_default() {
                let Target::Document(path) = target else { continue };
                let at = Place { object, path: path[..].into() };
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

    pub(super) fn edit_kubelet(&mut self, site: &Site<'_>, kubelet: &mut Kubelet) {
        let object = site.at.object;
        let (mut view, mut changed) = (self.view(object, Some(kubelet)), false);
        for entry @ (rule, _) in self.rules_for(Scope::Kubelet, object, true) {
            // A view costs as much as all the settings, so it is renewed only for a rule that looks.
            let mut sources = rule.when.iter().chain(rule.compute.values());
            if changed
                && sources.any(|it| EDITED.iter().any(|name| Expressions::may_read(it, name)))
            {
                (view, changed) = (self.view(object, Some(kubelet)), false);
            }
            let Some(edits) = self.edits(entry, object, &view) else { continue };
            let reason = rule.reason.as_deref().unwrap_or_default();
            for (target, value) in edits {
                changed |= self.edit(site, kubelet, target, value, &rule.name, reason);
            }
            for target in &rule.tidy {
                let Target::Flag(name) = target else { continue };
                let text = kubelet.flags.value(self.rules, name);
                let Some(Ok(value)) = text.map(|text| flags::typed(self.rules, name, &text)) else {
                    continue;
                };
                let value =
                    Some(value).filter(|it| !flags::untyped(self.rules, name, it).is_empty());
                changed |= self.edit(site, kubelet, target, value, &rule.name, reason);
            }
        }
    }

    /// Whether anything changed. A target that the document has no room for is left alone.
    pub(super) fn edit(
        &mut self,
        site: &Site<'_>,
        kubelet: &mut Kubelet,
        target: &Target,
        value: Option<Value>,
        rule: &str,
        reason: &str,
    ) -> bool {
        let (rules, at) = (self.rules, place(site, target));
        let (changed, what, of) = match (target, &value, &mut kubelet.config) {
            (Target::Flag(_) | Target::Gate(_), ..) if site.flags.is_none() => return false,
            (Target::Flag(name), ..) => {
                let changed = match &value {
                    Some(value) => kubelet.flags.set(name, flags::untyped(rules, name, value)),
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
            let text = value.map(|value| flags::untyped(rules, name, &value));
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
    pub(super) fn judge(&mut self, object: usize, kubelet: Option<(&Site<'_>, &Kubelet)>) {
        let scope = if kubelet.is_some() { Scope::Kubelet } else { Scope::Document };
        let view = self.view(object, kubelet.map(|(_, kubelet)| kubelet));
        for entry @ (rule, _) in self.rules_for(scope, object, false) {
            if !self.holds(entry, object, &view) {
                continue;
            }
            let mut message = rule.refuse.clone().or(rule.warn.clone()).unwrap_or_default();
            if let Some(detail) =
                rule.detail.as_ref().and_then(|it| self.eval(entry, it, object, &view))
            {
                let items = detail.as_array().cloned().unwrap_or_else(|| vec![detail]);
                let items =
                    items.iter().map(|item| report::quote(&path::text(item), "a hidden value"));
                message = format!("{message}: {}", items.collect::<Vec<_>>().join(", "));
            }
            let at = match (&rule.at, kubelet) {
                (Some(Target::Document(path)), _) => Place { object, path: path[..].into() },
                (Some(target), Some((site, kubelet))) => self.source_of(site, kubelet, target),
                (_, Some((site, _))) => site.at.clone(),
                _ => Place::root(object),
            };
            let position = Some(self.input.locate(&at).1);
            let problem = Diagnostic { message, position, help: rule.help.clone() };
            match rule.refuse {
                Some(_) => self.report.refuse(problem),
                None => self.report.warn(problem),
            }
        }
    }

    /// A field's place, or that of the flag that overrides it.
    fn source_of(&self, site: &Site<'_>, kubelet: &Kubelet, target: &Target) -> Place {
        let Target::Config(path) = target else { return place(site, target) };
        let field = Some(Path::from(&path[..]));
        let sets_it =
            |name: &&String| self.rules.flags.get(*name).is_some_and(|it| it.field == field);
        match kubelet.flags.iter().map(|flag| &flag.name).find(sets_it) {
            Some(name) => place(site, &Target::Flag(name.clone())),
            None => place(site, target),
        }
    }
}

pub(super) fn place(site: &Site<'_>, target: &Target) -> Place {
    let place = match target {
        Target::Flag(name) => site.flags.as_ref().map(|flags| flags.child(name)),
        Target::Gate(_) => site.flags.as_ref().map(|flags| flags.child(flags::GATES)),
        Target::Config(path) => site.config.as_ref().map(|config| config.join(&path[..].into())),
        Target::Document(_) => None,
    };
    place.unwrap_or_else(|| site.at.clone())
}
