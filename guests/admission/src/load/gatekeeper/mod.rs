//! Reading Gatekeeper's Constraints. Each is a policy, with the code of its template.

mod inventory;
mod matching;
mod parameters;
mod rego;

use std::collections::BTreeMap;

use plimsoll_cel::Arena;
use plimsoll_sdk::admission::{Action, EnforcementPoint, FailurePolicy, Phase};
use plimsoll_yaml::{Field, Labels};
use serde_json::Value;

use self::rego::Compiled;
pub(super) use self::rego::{CompileRego, compile_rego};
use super::{
    WRONG_GUEST,
    expressions::{conditions, failure_policy, validation, variables},
    language::Language,
    objects::{Foreign, Objects},
    reader::Reader,
    settings::constant,
};
use crate::policy::{Binding, Dialect, Params, Policy};

/// Gatekeeper's name for each place of enforcement.
const POINTS: [(&str, EnforcementPoint); 3] = [
    ("validation.gatekeeper.sh", EnforcementPoint::Admission),
    ("audit.gatekeeper.sh", EnforcementPoint::Audit),
    ("gator.gatekeeper.sh", EnforcementPoint::Test),
];

/// The one engine of a template that runs.
enum Code<'d> {
    Cel(Reader<'d>),
    Rego(Compiled),
}

struct Template<'o, 'd> {
    foreign: &'o Foreign<'d>,
    operations: Vec<String>,
    /// `None` if it cannot run, which has been reported.
    code: Option<Code<'d>>,
}

/// The Constraints that can run. A template that has none is not read.
pub(super) fn read(
    objects: &Objects<'_>,
    settings: &Reader<'_>,
    compile: Option<CompileRego>,
) -> Vec<Policy> {
    if objects.constraints.is_empty() {
        return Vec::new();
    }
    let own_settings = settings.get("gatekeeper");
    own_settings.only(&["failurePolicy", "operations"]);
    // These are the defaults of Gatekeeper's own webhook.
    let on_failure =
        failure_policy(&own_settings.get("failurePolicy")).unwrap_or(FailurePolicy::Ignore);
    let usual = Some(operations(&own_settings.get("operations"))).filter(|it| !it.is_empty());
    let usual = usual.unwrap_or_else(|| vec!["CREATE".into(), "UPDATE".into()]);

    let (language, arena) = (Language::gatekeeper(), &*Box::leak(Box::<Arena>::default()));
    let (mut templates, mut policies) = (BTreeMap::new(), Vec::new());
    for constraint in &objects.constraints {
        let template = templates
            .entry(constraint.kind)
            .or_insert_with(|| template(constraint, objects, &usual, compile));
        let Some(Template { foreign, operations, code: Some(code) }) = template else { continue };
        let spec = constraint.object.get("spec");
        spec.only(&["match", "parameters", "enforcementAction", "scopedEnforcementActions"]);
        let source = constraint.object.position().unwrap_or_default();
        let mut policy = language.policy(&constraint.name, Phase::Validate, source);
        let (matcher, mut matching) = matching::read(&spec.get("match"), operations, objects);
        matching.failure_policy = on_failure;
        (policy.constraints, policy.dialect) = (matcher, Dialect::Gatekeeper(matching));
        policy.bindings = bindings(&spec, &policy);

        let chosen = settings.get("policies").get(&constraint.name).get("params");
        let parameters = parameters::read(
            &if chosen.is_set() { chosen } else { spec.get("parameters") },
            foreign,
        );
        match code {
            Code::Rego(compiled) => {
                (policy.rego, policy.wants) =
                    (Some((compiled.with_parameters)(parameters)), compiled.wants.clone());
            }
            Code::Cel(source) => {
                read_cel(source, &mut policy);
                let params = constant(
                    arena,
                    &Reader { field: Field::merged(&parameters, None, Labels::Path), ..spec },
                );
                policy
                    .bindings
                    .iter_mut()
                    .for_each(|binding| binding.params = Params::Fixed(params));
            }
        }
        policies.push(policy);
    }
    policies
}

fn operations(list: &Reader<'_>) -> Vec<String> {
    let choices = ["CREATE", "UPDATE", "DELETE", "CONNECT", "*"].map(|name| (name, name));
    Vec::from_iter(list.items().iter().filter_map(|item| item.one_of(&choices)).map(String::from))
}

fn kind_of<'d>(template: &Foreign<'d>) -> &'d str {
    let value: &Value = template.object.value;
    value["spec"]["crd"]["spec"]["names"]["kind"].as_str().unwrap_or_default()
}

/// The template of `constraint`'s kind.
fn template<'o, 'd>(
    constraint: &Foreign<'d>,
    objects: &'o Objects<'d>,
    usual_operations: &[String],
    compile: Option<CompileRego>,
) -> Option<Template<'o, 'd>> {
    let mut found =
        objects.of_kind("ConstraintTemplate").filter(|it| kind_of(it) == constraint.kind);
    let Some(foreign) = found.next() else {
        let kind = constraint.object.get("kind");
        let help =
            kind.suggest(constraint.kind, objects.of_kind("ConstraintTemplate").map(kind_of));
        let help =
            help.unwrap_or_else(|| "a Constraint and its template must be in one module".into());
        kind.error(
            format!("there is no ConstraintTemplate for `{}`", constraint.kind.escape_debug()),
            Some(help),
        );
        return None;
    };
    let spec = foreign.object.get("spec");
    for other in found.filter(|it| it.object.value["spec"] != *spec.value) {
        let help = format!("the first is at {}", foreign.object.position().unwrap_or_default());
        other
            .object
            .error(format!("two ConstraintTemplates define `{}`", constraint.kind), Some(help));
    }
    let targets = spec.require("targets");
    let [target] = &targets.items()[..] else {
        targets.is_filled().then(|| targets.invalid("must have exactly one entry"));
        return None;
    };
    target.only(&["target", "rego", "libs", "code", "operations"]);
    let own = operations(&target.get("operations"));
    let operations = if own.is_empty() || own.iter().any(|it| it == "*") {
        usual_operations.into()
    } else {
        own
    };
    let operations =
        if operations.iter().any(|it| it == "*") { vec!["*".into()] } else { operations };

    let engines = target.get("code").items();
    let engine =
        |name| engines.iter().find(|it| it.value["engine"] == name).map(|it| it.require("source"));
    let rego =
        Some(target.clone()).filter(|it| it.get("rego").is_filled()).or_else(|| engine("Rego"));
    let code = match (engine("K8sNativeValidation"), rego, compile) {
        (Some(source), ..) => Some(Code::Cel(source)),
        (None, Some(source), Some(compile)) => compile(foreign, &source, objects).map(Code::Rego),
        (None, Some(source), None) => {
            source.error("this template cannot be loaded".into(), Some(WRONG_GUEST.into()));
            None
        }
        (None, None, _) => {
            target
                .invalid("needs `rego`, or `code` for the engine `Rego` or `K8sNativeValidation`");
            None
        }
    };
    Some(Template { foreign, operations, code })
}

fn read_cel(source: &Reader<'_>, policy: &mut Policy) {
    source.only(&[
        "validations",
        "variables",
        "failurePolicy",
        "generateVAP",
        "matchCondition",
        "matchConditions",
    ]);
    if source.get("matchConditions").is_filled() {
        let help = "write `matchCondition`, in the singular";
        source
            .get("matchConditions")
            .warn("Gatekeeper ignores `matchConditions`, and so does Plimsoll".into(), help);
    }
    policy.failure_policy = failure_policy(&source.get("failurePolicy")).unwrap_or_default();
    policy.variables = variables(&source.get("variables"), &mut policy.env);
    policy.conditions = conditions(&source.get("matchCondition"), &policy.env);
    let items = source.require("validations").items();
    policy.validations =
        items.iter().filter_map(|it| validation(it, &policy.env, &policy.env)).collect();
    (0..)
        .zip(&mut policy.conditions)
        .for_each(|(index, it): (usize, _)| it.name = index.to_string());
    (0..)
        .zip(&mut policy.validations)
        .for_each(|(index, it): (usize, _)| it.test.name = index.to_string());
}

fn action(field: &Reader<'_>) -> Option<Action> {
    Some(match field.text()? {
        "deny" => Action::Deny,
        "warn" => Action::Warn,
        "dryrun" => Action::Audit,
        other => {
            let message = format!(
                "Gatekeeper does not enforce the action `{}`, so it only audits",
                other.escape_debug()
            );
            field.warn(message, "write `deny`, `warn` or `dryrun`");
            Action::Audit
        }
    })
}

/// One binding, or with `scoped`, one for each place of enforcement.
fn bindings(spec: &Reader<'_>, policy: &Policy) -> Vec<Binding> {
    let general = spec.get("enforcementAction");
    if general.value != "scoped" {
        return vec![Binding::unnamed(&policy.source, Vec::from_iter(action(&general)))];
    }
    let scoped = spec.require("scopedEnforcementActions").items();
    let binding = |(name, point): (&str, EnforcementPoint)| {
        let lists = |it: &&Reader<'_>| {
            it.require("enforcementPoints")
                .items()
                .iter()
                .any(|it| it.value["name"] == name || it.value["name"] == "*")
        };
        let mut actions = Vec::from_iter(
            scoped.iter().filter(lists).filter_map(|it| action(&it.require("action"))),
        );
        actions.sort();
        actions.dedup();
        let off_at = POINTS
            .iter()
            .map(|it| it.1)
            .filter(|other| *other != point || actions.is_empty())
            .collect();
        // A binding that is off everywhere keeps an action, so that it does not take the default.
        actions.extend(actions.is_empty().then_some(Action::Audit));
        Binding { off_at, ..Binding::unnamed(&policy.source, actions) }
    };
    POINTS.map(binding).into()
}
