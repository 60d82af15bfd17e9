//! Variables that a node gets in a file of their own, as it does AgentBaker's features.

use serde_json::Value;

use super::variables::{self, Variables};
use crate::{
    input::{Input, words},
    report::Report,
    rules::{Content, Rules},
};

/// The variables that a configuration puts in the file called `file`.
pub(super) fn derive(rules: &Rules, file: &str, input: &Input<'_>) -> Variables {
    let entry = rules.environment.get(file).filter(|_| !input.is_environment());
    match entry.and_then(|it| variables::evaluate(rules, it, &input.objects[0].value)) {
        Some(Value::Object(all)) => all.into_iter().collect(),
        _ => Variables::new(),
    }
}

/// The name of the feature file that one of `inputs` is. A renamed one is recognized by having
/// none of a command's variables, if the other input has features.
pub(super) fn file_among<'r>(rules: &'r Rules, inputs: [&Input<'_>; 2]) -> Option<&'r String> {
    let is_file = |file: &str, input: &Input<'_>, other: &Input<'_>| {
        let mut names = input.objects[0].value.as_object().into_iter().flat_map(|it| it.keys());
        input.is_environment()
            && (input.name.ends_with(file)
                || names.all(|name| rules.variable(name).is_none())
                    && !derive(rules, file, other).is_empty())
    };
    let [first, second] = inputs;
    rules
        .holders(Content::Variables)
        .find(|file| is_file(file, first, second) || is_file(file, second, first))
}

/// The features of either a configuration or a feature file. No shell reads that file, so quotes
/// and spaces are part of a value.
pub(super) fn read(rules: &Rules, file: &str, input: &Input<'_>) -> Variables {
    if !input.is_environment() {
        return derive(rules, file, input);
    }
    let text = input.print(&mut Report::default());
    let lines = text.lines().map(|line| line.split_once('=').unwrap_or((line, "")));
    lines
        .filter(|(name, _)| words::is_name(name))
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}
