//! Reading and compiling the lists of expressions that all policies in CEL have.

use plimsoll_cel::{CompileError, Env, names};
use plimsoll_sdk::{Diagnostic, admission::FailurePolicy};

use super::reader::{Reader, distinct};
use crate::{
    functions,
    policy::{Expression, Mutation, PatchType, Policy, Validation, VariableSource},
};

/// The API server's limits.
const MAX_CONDITIONS: usize = 64;
const MAX_ANNOTATIONS: usize = 20;
const MAX_ANNOTATION_EXPRESSION: usize = 5 << 10;

pub(super) fn failure_policy(field: &Reader<'_>) -> Option<FailurePolicy> {
    field.one_of(&[("Fail", FailurePolicy::Fail), ("Ignore", FailurePolicy::Ignore)])
}

/// The environment for match conditions.
pub(super) fn without_variables(env: &Env) -> Env {
    let mut env = env.clone();
    let help = "match conditions run before `variables` exist; write the expression out";
    env.unavailable("variables", "undeclared name `variables`", help);
    env
}

/// Reads the policy's mutations, and narrows its rules to the operations that have an object.
pub(super) fn mutations(spec: &Reader<'_>, policy: &mut Policy) {
    for operations in policy.constraints.rules.iter_mut().map(|it| &mut it.rule.operations) {
        if *operations == ["*"] {
            *operations = ["CREATE", "UPDATE", "CONNECT"].map(String::from).into();
        }
        operations.retain(|operation| operation != "DELETE");
    }
    let mut env = policy.env.clone();
    policy.functions.declare(&mut env, functions::MUTATING);
    env.structure("Object");
    env.structure("JSONPatch");
    policy.mutations =
        spec.require("mutations").items().iter().filter_map(|it| mutation(it, &env)).collect();
}

fn mutation(item: &Reader<'_>, env: &Env) -> Option<Mutation> {
    item.only(&["patchType", "applyConfiguration", "jsonPatch"]);
    let choices = [
        ("ApplyConfiguration", PatchType::ApplyConfiguration),
        ("JSONPatch", PatchType::JsonPatch),
    ];
    let patch_type = item.require("patchType").one_of(&choices)?;
    let (own, other, result) = match patch_type {
        PatchType::ApplyConfiguration => ("applyConfiguration", "jsonPatch", "Object"),
        PatchType::JsonPatch => ("jsonPatch", "applyConfiguration", "list"),
    };
    if item.get(other).is_set() && !item.is_foreign {
        item.get(other).invalid("does not go with this `patchType`");
        return None;
    }
    let field = Some(item.require(own)).filter(Reader::is_set)?;
    let expression =
        expression(&field.only(&["expression"]).require("expression"), env, &[result])?;
    Some(Mutation { patch_type, expression })
}

/// Compiles the field, whose result must be of one of `types` if any is given.
fn expression(field: &Reader<'_>, env: &Env, types: &[&str]) -> Option<Expression> {
    let text = field.text()?;
    // Only a warning, since `kubectl` sends the rest of the expression and the API server runs it.
    if field.has_tag() {
        let message = format!("{} loses its start, since YAML takes `!` as a tag", field.label());
        field.warn(message, "put it in quotes");
    }
    let program = env
        .compile(text)
        .map_err(|CompileError { message, offset, help }| {
            field.report(Diagnostic { message, position: field.offset_position(offset), help })
        })
        .ok()?;
    if let (Some(actual), Some(expected)) = (program.result_type(), types.first())
        && !types.contains(&actual)
    {
        let help = (actual == "optional_type").then(|| "unwrap it with `.orValue(...)`".into());
        field.error(format!("{} must evaluate to {expected}, not {actual}", field.label()), help);
    }
    let source = field.position().unwrap_or_default();
    Some(Expression {
        text: text.into(),
        program,
        site: source.clone(),
        source,
        name: String::new(),
    })
}

fn at_most<'d>(list: &Reader<'d>, most: usize) -> Vec<Reader<'d>> {
    let items = list.items();
    if items.len() > most && !list.is_foreign {
        list.invalid(&format!("has more than {most} items"));
    }
    items
}

pub(super) fn conditions(list: &Reader<'_>, env: &Env) -> Vec<Expression> {
    let items = at_most(list, MAX_CONDITIONS);
    distinct(items.iter().map(|item| item.get("name")));
    let condition = |item: &Reader<'_>| {
        item.only(&["name", "expression"]);
        if !item.is_foreign {
            item.require("name").name(names::qualified_name);
        }
        expression(&item.require("expression"), env, &["bool"])
    };
    items.iter().filter_map(condition).collect()
}

pub(super) fn variables(list: &Reader<'_>, env: &mut Env) -> Vec<VariableSource> {
    let (mut seen, mut sources) = (std::collections::BTreeSet::new(), Vec::new());
    for item in &list.items() {
        let name = item.only(&["name", "expression"]).require("name").name(identifier);
        // The API server accepts this, unless the policy is applied server-side.
        if let Some(name) = name.filter(|name| !seen.insert(*name)) {
            item.get("name").warn(
                format!("variable `{name}` is declared again"),
                "the later one hides the earlier; rename one",
            );
        }
        let value = expression(&item.require("expression"), env, &[]);
        let Some(name) = name else { continue };
        let full = format!("variables.{name}");
        match value {
            Some(Expression { text, program, source, .. }) => {
                let calls = program.calls().into();
                env.define(&full, program);
                sources.push(VariableSource { name: name.into(), text, source, calls });
            }
            // Declare the broken variable anyway, so that its uses are not reported too.
            None => _ = env.variable(&full),
        }
    }
    sources
}

fn identifier(name: &str) -> Vec<String> {
    const RESERVED: &str = "as break const continue else false for function if import in let loop \
        namespace null package return true var void while";
    if RESERVED.split(' ').any(|word| word == name) {
        return vec!["CEL reserves this word".into()];
    }
    let valid = !name.starts_with(|c: char| c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    Vec::from_iter(
        (!valid).then(|| {
            "a variable's name has letters, digits and `_`, and starts with no digit".into()
        }),
    )
}

pub(super) fn validation(item: &Reader<'_>, env: &Env, message_env: &Env) -> Option<Validation> {
    item.only(&["expression", "message", "messageExpression", "reason"]);
    let test = expression(&item.require("expression"), env, &["bool"]);
    let message = item.get("message").text().map(str::trim);
    match message.filter(|_| !item.is_foreign) {
        Some("") => item.get("message").invalid("cannot be blank"),
        Some(message) if message.contains(['\n', '\r']) => {
            item.get("message").invalid("cannot have a line break")
        }
        _ => {}
    }
    let message_expression = expression(&item.get("messageExpression"), message_env, &["string"]);
    let reasons = ["Forbidden", "Invalid", "RequestEntityTooLarge"].map(|reason| (reason, reason));
    let reason = (!item.is_foreign)
        .then(|| item.get("reason").one_of(&reasons))
        .flatten()
        .map(str::to_owned);
    Some(Validation {
        test: test?,
        message_expression,
        message: message.map(str::to_owned),
        reason,
    })
}

pub(super) fn annotations(list: &Reader<'_>, env: &Env) -> Vec<(String, Expression)> {
    let items = at_most(list, MAX_ANNOTATIONS);
    distinct(items.iter().map(|item| item.get("key")));
    let annotation = |item: &Reader<'_>| {
        item.only(&["key", "valueExpression"]);
        let key = item.require("key").name(|key| names::qualified_name(&format!("policy/{key}")));
        let field = item.require("valueExpression");
        let value = expression(&field, env, &["string", "null_type"])?;
        if value.text.trim().len() > MAX_ANNOTATION_EXPRESSION {
            field.invalid(&format!("is longer than {MAX_ANNOTATION_EXPRESSION} bytes"));
        }
        Some((key?.into(), value))
    };
    items.iter().filter_map(annotation).collect()
}
