//! Gives each expression a position inside its own policy, also where policies share YAML.

use std::collections::BTreeSet;

use plimsoll_sdk::Position;
use plimsoll_yaml::Field;

use crate::policy::{Expression, Policy, VariableSource};

/// Sets the `site` and `name` of the expressions of `policy`, which was read from `spec`.
///
/// An anchor comes before its aliases. So text that lies before the policy's start is another's.
pub(crate) fn place_expressions(spec: &Field<'_>, policy: &mut Policy) {
    let (start, variables) = (&policy.source, &policy.variables);
    let own = |field: &Field<'_>| field.position().filter(|it| it >= start);
    let place = |key: &str, expressions: Vec<&mut Expression>| {
        let items = spec.list(key).unwrap_or_default();
        for (index, (item, expression)) in items.iter().zip(expressions).enumerate() {
            let name = ["name", "key"].into_iter().find_map(|key| item.value[key].as_str());
            expression.name = name.map_or_else(|| index.to_string(), str::to_owned);
            if expression.source < *start {
                let site = own(item).or_else(|| own_variable(&expression.text, variables, start));
                let site = site.or_else(|| own(&spec.child(key))).or_else(|| own(spec));
                expression.site = site.unwrap_or_else(|| start.clone());
            }
        }
    };
    place("matchConditions", policy.conditions.iter_mut().collect());
    place("validations", policy.validations.iter_mut().map(|it| &mut it.test).collect());
    place("auditAnnotations", policy.annotations.iter_mut().map(|it| &mut it.1).collect());
    place("mutations", policy.mutations.iter_mut().map(|it| &mut it.expression).collect());
}

/// The last of the policy's own variables on which `text` depends. Where policies share a rule,
/// that is what makes each of them different.
fn own_variable(text: &str, variables: &[VariableSource], start: &Position) -> Option<Position> {
    let mut read = BTreeSet::from_iter(variables_in(text));
    for variable in variables.iter().rev() {
        if read.contains(variable.name.as_str()) {
            if variable.source >= *start {
                return Some(variable.source.clone());
            }
            read.extend(variables_in(&variable.text));
        }
    }
    None
}

fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    let ends_name = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    text.split("variables.").skip(1).filter_map(move |rest| rest.split(ends_name).next())
}
