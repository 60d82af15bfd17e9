//! Compares a legacy environment with a configuration or another environment, variable by
//! variable. No value is shown, and whatever is left out of the comparison gets a warning.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_sdk::{Diagnostic, node::Difference};
use serde_json::{Value, json};

use super::{
    Entries, Entry, Settings, differences, features,
    variables::{self, Variables},
};
use crate::{
    flags::{self, Flags},
    input::Input,
    kubelet::{self, Kubelet},
    path::{self, Path},
    protobuf,
    report::{self, Report},
    rules::{Content, Rules, Style},
};

/// The most parts of one variable that a warning names.
const MAX_PARTS: usize = 10;

struct Side<'a, 'r> {
    input: &'a Input<'r>,
    variables: Variables,
    /// The variables that the input lacks, and that were given their defaults.
    assumed: BTreeSet<String>,
}

pub(super) fn compare(
    rules: &Rules,
    inputs: [&Input<'_>; 2],
    report: &mut Report,
) -> Vec<Difference> {
    let [a, b] = match features::file_among(rules, inputs) {
        Some(file) => {
            report.warn(Diagnostic::new(format!("only the features in `{file}` are compared")));
            let entry =
                |(name, value): (String, Value)| (name.clone(), Entry::hidden(&name, value));
            inputs.map(|input| features::read(rules, file, input).into_iter().map(entry).collect())
        }
        None => entries(rules, inputs, report),
    };
    let mut found = Vec::new();
    for (key, difference) in differences(&a, &b) {
        let is_exempt = rules.variable(key).filter(|it| it.exempt).is_some_and(|it| {
            let is_asked_for = |input: &Input<'_>, other: &Entries| {
                let own = || variables::evaluate(rules, it, &input.objects[0].value);
                !input.is_environment() && (!other.contains_key(key) || own().is_some())
            };
            !is_asked_for(inputs[0], &b) && !is_asked_for(inputs[1], &a)
        });
        if is_exempt {
            report.warn(Diagnostic::new(format!("`{key}` differs, but the module exempts it")));
            continue;
        }
        if let Some(parts) = a.get(key).zip(b.get(key)).and_then(|(a, b)| differing_parts(a, b)) {
            report.warn(Diagnostic::new(format!("`{}` differs in {parts}", difference.name)));
        }
        found.push(Difference { first: None, second: None, ..difference });
    }
    found
}

fn entries(rules: &Rules, inputs: [&Input<'_>; 2], report: &mut Report) -> [Entries; 2] {
    let [mut first, mut second] = inputs.map(|input| Side::read(rules, input));
    let legacy = if first.input.is_environment() { inputs[0] } else { inputs[1] };
    let defaults = variables::derive(rules, &json!({}));
    first.assume(rules, &defaults, inputs[1], report);
    second.assume(rules, &defaults, inputs[0], report);
    let with_configuration = inputs.iter().any(|input| !input.is_environment());
    match inputs.map(Input::is_environment) {
        [true, false] => second.align(rules, &mut first, report),
        [false, true] => first.align(rules, &mut second, report),
        _ => {}
    }
    [first, second].map(|side| side.entries(rules, legacy, with_configuration))
}

impl<'a, 'r> Side<'a, 'r> {
    fn read(rules: &Rules, input: &'a Input<'r>) -> Self {
        let document = &input.objects[0].value;
        let mut variables = match document.as_object().filter(|_| input.is_environment()) {
            Some(all) => all.clone().into_iter().collect(),
            None => variables::derive(rules, document),
        };
        variables.retain(|name, value| {
            rules.variable(name).is_none_or(|it| !(it.ignored || it.legacy && value == ""))
        });
        Self { input, variables, assumed: BTreeSet::new() }
    }

    /// Gives an excerpt the defaults of the variables that it lacks. A whole command gets none,
    /// since the node's scripts would find those variables empty.
    fn assume(
        &mut self,
        rules: &Rules,
        defaults: &Variables,
        other: &Input<'_>,
        report: &mut Report,
    ) {
        if !self.input.is_environment() {
            return;
        }
        let is_whole = rules.is_whole_command(&self.input.objects[0].value);
        for (name, value) in defaults {
            let Some(it) = rules.variable(name) else { continue };
            let applies = match other.is_environment() {
                true => it.legacy || !is_whole && it.uncompared.is_none(),
                false => !it.legacy && !is_whole,
            };
            if applies && !self.variables.contains_key(name) {
                self.variables.insert(name.clone(), value.clone());
                self.assumed.insert(name.clone());
            }
        }
        let other = &other.objects[0];
        if !is_whole
            && (other.layout.is_some_and(|it| it.protobuf) || rules.is_whole_command(&other.value))
        {
            report.warn(Diagnostic::new(format!(
                "`{}` is not a whole command, so the variables that it lacks are taken to have \
                 their defaults",
                self.input.name
            )));
        }
    }

    /// Leaves this configuration and `legacy` with the variables on which they can be compared.
    fn align(&mut self, rules: &Rules, legacy: &mut Side<'_, '_>, report: &mut Report) {
        let command = &legacy.input.objects[0].value;
        let is_whole = rules.is_whole_command(command);
        let mut uncompared = BTreeMap::<&str, Vec<&String>>::new();
        for (name, it) in &rules.environment {
            if it.legacy && !legacy.variables.contains_key(name) {
                self.variables.remove(name);
            }
            let is_opaque = it.holds == Some(Content::Lines) && it.value.is_none();
            let note =
                is_opaque.then_some("the module cannot work this out, so it is not compared");
            if let Some(note) = it.uncompared.as_deref().or(note) {
                let is_unknown = !self.variables.contains_key(name);
                if command.get(name).is_some_and(|it| it != "") || is_unknown && is_whole {
                    uncompared.entry(note).or_default().push(name);
                }
                if is_unknown {
                    legacy.variables.remove(name);
                }
            }
        }
        for (note, names) in uncompared {
            report.warn(Diagnostic::new(format!("in {}, {note}", report::list(names))));
        }
        // The node exports its features, so an environment that was taken from there has them.
        for file in rules.holders(Content::Variables) {
            let features = features::derive(rules, file, self.input);
            if features.keys().any(|name| legacy.variables.contains_key(name)) {
                features.into_iter().for_each(|(name, value)| {
                    self.variables.entry(name).or_insert(value);
                });
            } else if !features.is_empty() {
                let message = "the features are not compared, since a command does not carry them";
                let help = format!("compare the configuration with the node's `{file}` too");
                report.warn(Diagnostic::new(message).with_help(help));
            }
        }
    }

    fn entries(self, rules: &Rules, legacy: &Input<'_>, with_configuration: bool) -> Entries {
        let name_of = |what| {
            let own = rules.holders(what).find(|it| legacy.objects[0].value.get(it).is_some());
            let usual = rules.holders(what).find(|it| rules.environment[*it].omits.is_some());
            own.or(usual).or(rules.holders(what).next()).cloned().unwrap_or_default()
        };
        let mut kubelet = read_kubelet(rules, self.input);
        let mut settings = Settings::new(rules);
        for (name, value) in self.variables {
            let variable = rules.variable(&name);
            // The shell eats the quotes inside a legacy command's values.
            let text = value.as_str().map(|text| text.replace('"', ""));
            let canonical = match (text, variable) {
                (Some(text), _) if text.is_empty() => continue,
                (Some(text), Some(it)) => match it.holds {
                    Some(Content::Flags) if Flags::read(rules, Style::Line, &value).is_ok() => {
                        continue;
                    }
                    Some(Content::Labels) => {
                        kubelet.flags.push(flags::LABELS, text);
                        continue;
                    }
                    Some(Content::Config) if let Some(file) = read_file(&text) => {
                        let switch = it.enabled_by.as_ref();
                        let switch = switch.and_then(|it| self.input.objects[0].value.get(it));
                        kubelet.config = Some(file);
                        kubelet.config_enabled = switch.is_none_or(|it| it == "true");
                        continue;
                    }
                    // Two environments can be compared on all of the text.
                    _ if it.uncompared.is_some() && !with_configuration => text.into(),
                    _ => variables::canonical(rules, it, text),
                },
                (Some(text), None) => text.into(),
                (None, _) if value == json!({}) => continue,
                (None, _) => value,
            };
            let is_default = self.assumed.contains(&name);
            let entry = Entry { is_default, ..Entry::hidden(&name, canonical) };
            settings.entries.insert(name, entry);
        }
        settings.kubelet(&kubelet, name_of);
        // The node writes the file as it is given, and the kubelet cannot read one without these.
        let file = kubelet.config.as_ref().filter(|_| kubelet.config_enabled);
        for key in ["apiVersion", "kind"] {
            if let Some(value) = file.and_then(|file| file.get(key)) {
                let name = format!("{}.{key}", name_of(Content::Config));
                settings.entries.insert(name.clone(), Entry::hidden(&name, value.clone()));
            }
        }
        settings.entries
    }
}

/// The kubelet's settings as they reach it, apart from those in an environment's other variables.
fn read_kubelet(rules: &Rules, input: &Input<'_>) -> Kubelet {
    let mut locations = kubelet::locations(rules, input);
    if !input.is_environment() {
        locations.truncate(1);
    }
    let mut kubelet = Kubelet::read_combined(rules, input, &locations);
    if !locations.iter().any(|it| it.layout.protobuf) {
        return kubelet;
    }
    let mut file = kubelet.file(rules);
    let document = [("document", &input.objects[0].value)];
    let sources = rules.environment.values().filter_map(|it| it.omits.as_ref());
    for omitted in sources.filter_map(|source| rules.expressions.eval(source, &document).ok()) {
        for name in omitted.as_array().into_iter().flatten().map(path::text) {
            kubelet.flags.remove(&name);
            let field = rules.flags.get(&name).and_then(|flag| flag.field.as_ref());
            field.and_then(|field: &Path| field.remove(&mut file));
        }
    }
    protobuf::as_written(rules, rules.type_named(protobuf::KUBELET_TYPE), &mut file);
    kubelet.config = Some(file);
    kubelet
}

fn read_file(text: &str) -> Option<Value> {
    let document = plimsoll_yaml::read_one(variables::decode(text)?.as_bytes()).ok()??;
    Some(document.value).filter(Value::is_object)
}

/// The names of the settings in which two values of one variable differ, if it has settings.
fn differing_parts(a: &Entry, b: &Entry) -> Option<String> {
    let (a, b) = (a.canonical.as_object()?, b.canonical.as_object()?);
    let keys: BTreeSet<_> =
        a.keys().chain(b.keys()).filter(|it| a.get(*it) != b.get(*it)).collect();
    let names = keys.iter().take(MAX_PARTS).map(|key| report::quote(key, "a hidden name"));
    let more = (keys.len() > MAX_PARTS).then(|| format!("and {} more", keys.len() - MAX_PARTS));
    Some(names.chain(more).collect::<Vec<_>>().join(", "))
}
