//! Reading `.rego` files as conftest does. Each rule that denies or warns is a policy.

use std::collections::BTreeSet;

use plimsoll_rego::{File, Place, Program, RuleName, Uses};
use plimsoll_sdk::{
    Diagnostic, Position, Source,
    admission::{Action, Check, FailurePolicy, Phase},
};
use serde_json::{Map, Value};

use super::{
    expressions::failure_policy, language::Language, objects::Objects, reader::Reader, resources,
};
use crate::{
    matching::NamedRule,
    policy::{Binding, Dialect, Policy},
    rego::conftest::ConftestRule,
};

/// The modules of Rego, without their tests.
pub(super) fn files(source: &Source) -> impl Iterator<Item = (&str, &[u8])> {
    source.iter().filter(|(path, _)| path.ends_with(".rego") && !path.ends_with("_test.rego"))
}

pub(super) fn read(source: &Source, objects: &Objects<'_>, settings: &Reader<'_>) -> Vec<Policy> {
    let settings = settings.get("conftest");
    settings.only(&["namespaces", "data", "resourceRules", "failurePolicy"]);
    let mut modules = Vec::new();
    for (name, bytes) in files(source) {
        match str::from_utf8(bytes) {
            Ok(text) => modules.push(File { name, text, version: None }),
            Err(_) => settings
                .report(Diagnostic::new("the file is not UTF-8").at(Position::new(name, 0, 0))),
        }
    }
    let locate = |at: Place| {
        Position::new(modules.get(at.file).map_or("", |it| it.name), at.line, at.column)
    };
    let program = match Program::compile(&modules) {
        Ok(program) => &*Box::leak(Box::new(program)),
        Err(problems) => {
            for it in problems {
                settings.report(Diagnostic {
                    message: it.message,
                    position: Some(locate(it.place)),
                    help: it.help,
                });
            }
            return Vec::new();
        }
    };
    let loader = Loader { program, settings: &settings, locate: &locate };
    let packages = loader.packages();
    let data = program.constant(&loader.data(objects, packages.iter().map(|(_, uses)| uses)));

    let rules = Some(settings.get("resourceRules")).filter(Reader::is_set);
    let rules = rules
        .map(|it| Vec::from_iter(it.items().iter().map(resources::rule)))
        .filter(|it| !it.is_empty());
    let everything = || vec![NamedRule::of(&["CREATE".into(), "UPDATE".into()], &["*"], &["*"])];
    let (rules, language) = (rules.unwrap_or_else(everything), Language::kubernetes());
    // By default the webhook is for every resource, so an outage must not stop all writes.
    let on_failure =
        failure_policy(&settings.get("failurePolicy")).unwrap_or(FailurePolicy::Ignore);
    let mut policies = Vec::new();
    for (package, uses) in &packages {
        let own = || program.outline().rules().iter().filter(|rule| rule.package == *package);
        let exception = own().find(|rule| rule.name == "exception");
        for (rule, (prefix, suffix)) in own().filter_map(|rule| Some((rule, split(rule)?))) {
            let name = format!("{package}.{}", rule.name);
            let mut policy = language.policy(&name, Phase::Validate, locate(rule.place));
            (policy.dialect, policy.failure_policy) = (Dialect::Conftest, on_failure);
            policy.constraints.rules = rules.clone();
            let actions = Vec::from_iter((prefix == "warn").then_some(Action::Warn));
            policy.bindings = vec![Binding::unnamed(&policy.source, actions)];
            policy.rego = Some(Box::new(ConftestRule {
                program,
                data,
                rule: rule.clone(),
                check: Check { source: Some(policy.source.clone()), summary: rule.name.clone() },
                exception: exception.map(|it| (it.clone(), suffix.into())),
                needs_time: uses.time,
            }));
            policies.push(policy);
        }
    }
    policies
}

/// The `deny`, `violation` or `warn` that starts a rule's name, and the name that exceptions use.
fn split(rule: &RuleName) -> Option<(&str, &str)> {
    let (prefix, suffix) = rule.name.split_once('_').unwrap_or((&rule.name, ""));
    let is_whole = prefix == rule.name || suffix.split('_').all(|part| !part.is_empty());
    (matches!(prefix, "deny" | "violation" | "warn") && is_whole).then_some((prefix, suffix))
}

struct Loader<'l, 'd> {
    program: &'l Program,
    settings: &'l Reader<'d>,
    locate: &'l dyn Fn(Place) -> Position,
}

impl Loader<'_, '_> {
    /// The packages whose rules run. Each other one that has such rules is reported.
    fn packages(&self) -> Vec<(String, Uses)> {
        let (outline, chosen) = (self.program.outline(), self.settings.get("namespaces"));
        let names = if chosen.is_set() { chosen.texts() } else { vec!["main".into()] };
        let mut firsts =
            Vec::from_iter(outline.rules().iter().filter(|rule| split(rule).is_some()));
        let mut seen = BTreeSet::new();
        firsts.retain(|rule| seen.insert(&rule.package));
        for name in
            names.iter().filter(|name| chosen.is_set() && *name != "*" && !seen.contains(name))
        {
            let message = format!(
                "there is no package `{}` with a rule that denies or warns",
                name.escape_debug()
            );
            chosen.error(message, chosen.suggest(name, seen.iter().map(|it| it.as_str())));
        }
        let (running, others): (Vec<_>, Vec<_>) = firsts
            .into_iter()
            .partition(|rule| names.iter().any(|it| it == "*" || *it == rule.package));
        let packages = Vec::from_iter(
            running.iter().map(|it| (it.package.clone(), outline.uses(&it.package))),
        );
        let diagnostics = self.settings.diagnostics;
        let is_read = |package: &str| packages.iter().any(|(_, uses)| uses.reads(package));
        for rule in others.iter().filter(|rule| !chosen.is_set() && !is_read(&rule.package)) {
            let help = "list the packages to run in the setting `conftest.namespaces`, or write `['*']` there for all";
            let (what, position) =
                (format!("package `{}`", rule.package), Some((self.locate)(rule.place)));
            diagnostics.skip(
                &what,
                "like conftest, Plimsoll runs only `main` by default",
                position,
                help,
            );
        }
        if seen.is_empty() {
            let help = "name a rule `deny`, `violation` or `warn`, with or without a suffix such as `_root`";
            let position = Some((self.locate)(Place::default()));
            diagnostics.skip("the Rego", "it has no rule that denies or warns", position, help);
        }
        for (package, uses) in &packages {
            for it in &uses.unavailable {
                let message = format!("package `{package}` cannot run: it {}", it.message);
                self.settings.report(Diagnostic {
                    message,
                    position: Some((self.locate)(it.place)),
                    help: it.help.clone(),
                });
            }
        }
        packages
    }

    /// `data`: what the packages read of the source's other documents and of the settings.
    fn data<'u>(&self, objects: &Objects<'_>, uses: impl Iterator<Item = &'u Uses>) -> Value {
        let outline = self.program.outline();
        let references = Vec::from_iter(uses.flat_map(|it| &it.data));
        let is_read =
            |key: &str| references.iter().any(|it| it.key(0).is_none_or(|first| first == key));
        let mut data = Map::new();
        for document in objects.data.iter().chain([&self.settings.get("data")]) {
            for (key, field) in document.entries().filter(|(key, _)| is_read(key)) {
                merge(data.entry(key).or_insert(Value::Null), field.value);
            }
        }
        for reference in references.iter().filter(|it| !outline.defines(it)) {
            let Some(key) = reference.key(0).filter(|key| !data.contains_key(*key)) else {
                continue;
            };
            let help = match key {
                "conftest" => "a module sees objects, not files; match on the object's own fields",
                _ => {
                    "put the file that conftest gets with `--data` in the source, or use the setting `conftest.data`"
                }
            };
            let warning = Diagnostic::new(format!("`data.{key}` is not defined"));
            let warning = warning.at((self.locate)(reference.place)).with_help(help);
            self.settings.diagnostics.warnings.borrow_mut().push(warning);
        }
        data.into()
    }
}

fn merge(known: &mut Value, more: &Value) {
    match (known, more) {
        (Value::Object(known), Value::Object(more)) => {
            more.iter()
                .for_each(|(key, value)| merge(known.entry(key).or_insert(Value::Null), value));
        }
        (known, _) => *known = more.clone(),
    }
}
