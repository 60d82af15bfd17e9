//! Reading a policy and compiling its expressions.

use plimsoll_cel::{CompileError, Env, Fields, names};
use plimsoll_sdk::{
    Diagnostic,
    admission::{FailurePolicy, Phase, ReinvocationPolicy},
};

use super::{
    reader::{Reader, distinct},
    resources,
};
use crate::{
    anchors, authorizer,
    policy::{
        Expression, Inputs, Mutation, ParamKind, PatchType, Policy, Validation, VariableSource,
    },
};

/// The API server's limits.
const MAX_CONDITIONS: usize = 64;
const MAX_ANNOTATIONS: usize = 20;
const MAX_ANNOTATION_EXPRESSION: usize = 5 << 10;

const AUTHORIZERS: [&str; 2] = ["authorizer", "authorizer.requestResource"];
const ESCAPE_KEY: &str = "jsonpatch.escapeKey";

const ANY: Fields = Fields::ANY;
const KIND: Fields = Fields(&[("group", ANY), ("version", ANY), ("kind", ANY)]);
const RESOURCE: Fields = Fields(&[("group", ANY), ("version", ANY), ("resource", ANY)]);
const REQUEST: Fields = Fields(&[
    ("kind", KIND),
    ("resource", RESOURCE),
    ("subResource", ANY),
    ("requestKind", KIND),
    ("requestResource", RESOURCE),
    ("requestSubResource", ANY),
    ("name", ANY),
    ("namespace", ANY),
    ("operation", ANY),
    ("userInfo", Fields(&[("username", ANY), ("uid", ANY), ("groups", ANY), ("extra", ANY)])),
    ("dryRun", ANY),
    ("options", ANY),
]);
const NAMESPACE_METADATA: Fields = Fields(&[
    ("name", ANY),
    ("generateName", ANY),
    ("namespace", ANY),
    ("labels", ANY),
    ("annotations", ANY),
    ("UID", ANY),
    ("creationTimestamp", ANY),
    ("deletionGracePeriodSeconds", ANY),
    ("deletionTimestamp", ANY),
    ("generation", ANY),
    ("resourceVersion", ANY),
    ("finalizers", ANY),
]);
const NAMESPACE: Fields = Fields(&[
    ("metadata", NAMESPACE_METADATA),
    ("spec", Fields(&[("finalizers", ANY)])),
    ("status", Fields(&[("conditions", ANY), ("phase", ANY)])),
]);

/// Declares the variables and functions that every policy's expressions may use.
pub(super) fn environment() -> (Env, Inputs) {
    let mut env = Env::new();
    let inputs = Inputs {
        object: env.variable("object"),
        old_object: env.variable("oldObject"),
        request: env.variable_with_fields("request", REQUEST),
        namespace: env.variable_with_fields("namespaceObject", NAMESPACE),
        params: env.variable("params"),
        authorizers: AUTHORIZERS.map(|name| env.variable(name)),
        authorizer: authorizer::Library::declare(&mut env),
        // Declared last and on a clone: only mutations declare it, and they get this same index.
        escape_key: env.clone().function(ESCAPE_KEY, 1),
    };
    (env, inputs)
}

/// Reads the policy called `name`, which has no bindings or exemptions yet.
pub(super) fn read(
    object: &Reader<'_>,
    name: &str,
    phase: Phase,
    mut env: Env,
    inputs: Inputs,
) -> Policy {
    let spec = object.get("spec");
    let common = ["matchConstraints", "matchConditions", "paramKind", "variables", "failurePolicy"];
    let own = match phase {
        Phase::Mutate => ["mutations", "reinvocationPolicy"],
        Phase::Validate => ["validations", "auditAnnotations"],
    };
    spec.only(&[&common[..], &own].concat());
    let constraints = spec.require("matchConstraints");
    if constraints.is_set() {
        constraints.require("resourceRules");
    }
    let param_kind = param_kind(&spec.get("paramKind"));
    if param_kind.is_none() {
        env.unavailable("params", "undeclared name `params`", "give the policy a `spec.paramKind`");
    }

    let mut before_variables = env.clone();
    let help = "match conditions run before `variables` exist; write the expression out";
    before_variables.unavailable("variables", "undeclared name `variables`", help);
    let conditions = conditions(&spec.get("matchConditions"), &before_variables);
    let variables = variables(&spec.get("variables"), &mut env);

    let failure_policies = [("Fail", FailurePolicy::Fail), ("Ignore", FailurePolicy::Ignore)];
    let mut policy = Policy {
        name: name.into(),
        phase,
        source: object.position().unwrap_or_default(),
        failure_policy: spec.get("failurePolicy").one_of(&failure_policies).unwrap_or_default(),
        constraints: resources::matcher(&constraints),
        param_kind,
        variables,
        conditions,
        validations: Vec::new(),
        annotations: Vec::new(),
        mutations: Vec::new(),
        reinvocation: ReinvocationPolicy::Never,
        env,
        inputs,
        bindings: Vec::new(),
        exemptions: Vec::new(),
        turned_off_by: None,
    };
    match phase {
        Phase::Mutate => read_mutating(&spec, &mut policy),
        Phase::Validate => read_validating(&spec, &mut policy),
    }
    anchors::place_expressions(&spec, &mut policy);
    policy
}

fn read_validating(spec: &Reader<'_>, policy: &mut Policy) {
    if !spec.get("auditAnnotations").is_filled() {
        spec.require("validations");
    }
    let mut message_env = policy.env.clone();
    for name in AUTHORIZERS {
        let help = "messages and audit annotations cannot use it";
        message_env.unavailable(name, "undeclared name `authorizer`", help);
    }
    let items = spec.get("validations").items();
    policy.validations =
        items.iter().filter_map(|it| validation(it, &policy.env, &message_env)).collect();
    policy.annotations = annotations(&spec.get("auditAnnotations"), &message_env);
}

fn read_mutating(spec: &Reader<'_>, policy: &mut Policy) {
    let choices =
        [("Never", ReinvocationPolicy::Never), ("IfNeeded", ReinvocationPolicy::IfNeeded)];
    policy.reinvocation = spec.require("reinvocationPolicy").one_of(&choices).unwrap_or_default();
    let constraints = spec.get("matchConstraints");
    if policy
        .constraints
        .rules
        .iter()
        .any(|it| it.rule.operations.iter().any(|name| name == "DELETE"))
    {
        constraints
            .get("resourceRules")
            .invalid("cannot list `DELETE`, which has no object to mutate");
    }
    for named in policy.constraints.rules.iter_mut().filter(|it| it.rule.operations == ["*"]) {
        named.rule.operations = ["CREATE", "UPDATE", "CONNECT"].map(String::from).into();
    }
    let mut env = policy.env.clone();
    env.function(ESCAPE_KEY, 1);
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
    if item.get(other).is_set() {
        item.get(other).invalid("does not go with this `patchType`");
        return None;
    }
    let field = Some(item.require(own)).filter(Reader::is_set)?;
    let expression =
        expression(&field.only(&["expression"]).require("expression"), env, &[result])?;
    Some(Mutation { patch_type, expression })
}

fn param_kind(field: &Reader<'_>) -> Option<ParamKind> {
    field.only(&["apiVersion", "kind"]).is_set().then(|| {
        let text = |key| field.require(key).text().unwrap_or_default().into();
        ParamKind { api_version: text("apiVersion"), kind: text("kind") }
    })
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
    if items.len() > most {
        list.invalid(&format!("has more than {most} items"));
    }
    items
}

fn conditions(list: &Reader<'_>, env: &Env) -> Vec<Expression> {
    let items = at_most(list, MAX_CONDITIONS);
    distinct(items.iter().map(|item| item.get("name")));
    let condition = |item: &Reader<'_>| {
        item.only(&["name", "expression"]).require("name").name(names::qualified_name);
        expression(&item.require("expression"), env, &["bool"])
    };
    items.iter().filter_map(condition).collect()
}

fn variables(list: &Reader<'_>, env: &mut Env) -> Vec<VariableSource> {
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
                env.define(&full, program);
                sources.push(VariableSource { name: name.into(), text, source });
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

fn validation(item: &Reader<'_>, env: &Env, message_env: &Env) -> Option<Validation> {
    item.only(&["expression", "message", "messageExpression", "reason"]);
    let test = expression(&item.require("expression"), env, &["bool"]);
    let message = item.get("message").text().map(str::trim);
    match message {
        Some("") => item.get("message").invalid("cannot be blank"),
        Some(message) if message.contains(['\n', '\r']) => {
            item.get("message").invalid("cannot have a line break")
        }
        _ => {}
    }
    let message_expression = expression(&item.get("messageExpression"), message_env, &["string"]);
    let reasons = ["Forbidden", "Invalid", "RequestEntityTooLarge"].map(|reason| (reason, reason));
    let reason = item.get("reason").one_of(&reasons).map(str::to_owned);
    Some(Validation {
        test: test?,
        message_expression,
        message: message.map(str::to_owned),
        reason,
    })
}

fn annotations(list: &Reader<'_>, env: &Env) -> Vec<(String, Expression)> {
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
