//! An expression that the user tries out.

use plimsoll_cel::check::policy::{Concern, review};
use plimsoll_sdk::{
    Diagnostic, Position,
    admission::{
        Phase,
        inspect::{TRIAL_FILE, Trial},
    },
};

use serde_json::json;

use crate::{
    functions::has_lookup,
    policy::{Expression, Policy},
    request::Request,
};

/// The policy that `trial` names, and its expression as compiled with that policy's variables.
pub(crate) fn compile_trial<'p>(
    trial: &Trial,
    phase: Phase,
    policies: &'p [Policy],
) -> Result<(&'p Policy, Expression), Diagnostic> {
    let Trial { policy: name, expression: text } = trial;
    let policy = policies.iter().find(|it| it.phase == phase && it.name == *name);
    let policy = policy.ok_or_else(|| Diagnostic::new(format!("there is no policy `{name}`")))?;
    let program = policy.env.compile(text).map_err(|error| Diagnostic {
        message: error.message,
        position: Some(position(text, error.offset)),
        help: error.help,
    })?;
    let (source, site) = (position(text, 0), position(text, 0));
    Ok((policy, Expression { text: text.clone(), program, source, site, name: String::new() }))
}

/// What the type checker would say of `expression`, in a policy for the request's resource alone.
pub(crate) fn review_trial(
    policy: &Policy,
    expression: &Expression,
    request: &Request<'_>,
) -> Vec<String> {
    if !policy.is_native() || has_lookup(&expression.text) {
        return Vec::new();
    }
    let target = &request.target;
    let slash = if target.subresource.is_empty() { "" } else { "/" };
    let resource = [target.resource, slash, target.subresource].concat();
    let rule = json!({"apiGroups": [target.group], "apiVersions": [target.version], "operations": [target.operation], "resources": [resource]});
    let variables =
        policy.variables.iter().map(|it| json!({"name": it.name, "expression": it.text}));
    // Only a variable may have a result of any type.
    let variables = Vec::from_iter(variables.chain([json!({"expression": expression.text})]));
    let mut spec = json!({"matchConstraints": {"resourceRules": [rule]}, "variables": variables});
    if policy.param_kind.is_some() {
        spec["paramKind"] = json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Settings"});
    }
    let own = review(&spec, true).into_iter().filter(|it| it.index == policy.variables.len());
    let notes = own.filter(|it| it.concern != Concern::Cost).map(|it| {
        let refusal =
            if it.concern == Concern::Refused { "the API server would refuse this: " } else { "" };
        format!("{}: {refusal}{}", position(&expression.text, it.error.offset), it.error)
    });
    notes.collect()
}

fn position(text: &str, offset: usize) -> Position {
    let lines = text[..text.floor_char_boundary(offset)].split('\n');
    let (line, before) = (1..).zip(lines).last().unwrap_or((1, ""));
    Position::new(TRIAL_FILE, line, before.chars().count() as u32 + 1)
}
