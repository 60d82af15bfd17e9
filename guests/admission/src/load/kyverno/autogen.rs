//! The copies of a policy on Pods that Kyverno makes for Pod controllers.
//!
//! Kyverno rewrites the text of the policy, which gives other answers than running it on the Pod
//! template. So this rewrites the same text in the same way.

use plimsoll_sdk::{Diagnostic, admission::Phase};
use plimsoll_yaml::{Field, Labels};
use serde_json::{Value, json};

use crate::{
    load::reader::{Diagnostics, Reader},
    policy::{Expression, Policy},
};

/// Each place of a Pod template, and the groups and resources that have it there.
const CONTROLLERS: [(&str, &[(&str, &str)]); 2] = [
    (
        "spec.template",
        &[
            ("apps", "daemonsets"),
            ("apps", "deployments"),
            ("apps", "replicasets"),
            ("apps", "statefulsets"),
            ("batch", "jobs"),
        ],
    ),
    ("spec.jobTemplate.spec.template", &[("batch", "cronjobs")]),
];

/// The copies of `policy`, which was read from `spec`. `read` reads a rewritten spec.
pub(super) fn generate(
    policy: &Policy,
    spec: &Reader<'_>,
    read: impl Fn(&Reader<'_>) -> Policy,
) -> Vec<Policy> {
    let chosen = spec.get("autogen").get("podControllers").get("controllers");
    let names = chosen.texts();
    let is_known = |name: &str| CONTROLLERS.iter().flat_map(|it| it.1).any(|it| it.1 == name);
    if let Some(unknown) = names.iter().find(|name| !is_known(name) && *name != "none") {
        let message = format!(
            "Kyverno generates no rule for `{}`, and so neither does Plimsoll",
            unknown.escape_debug()
        );
        chosen
            .warn(message, &format!("{}name resources, such as `deployments`", Diagnostic::ADVICE));
    }
    if !is_only_for_pods(policy) || !spec.diagnostics.errors.borrow().is_empty() {
        return Vec::new();
    }
    let copy = |(template, controllers): (&str, &[(&str, &str)])| {
        let controllers = controllers
            .iter()
            .filter(|it| !chosen.is_set() || names.iter().any(|name| name == it.1));
        let operations = &spec.value["matchConstraints"]["resourceRules"][0]["operations"];
        let rule = |(group, resource): &(&str, &str)| json!({"apiGroups": [group], "apiVersions": ["v1"], "resources": [resource], "operations": operations});
        let rules =
            Some(Vec::from_iter(controllers.map(rule))).filter(|rules| !rules.is_empty())?;
        let mut rewritten = spec.value.clone();
        match policy.phase {
            Phase::Mutate => rewrite_mutating(&mut rewritten, template),
            Phase::Validate => rewrite_validating(&mut rewritten, template),
        }
        let selector = &spec.value["matchConstraints"]["namespaceSelector"];
        rewritten["matchConstraints"] =
            json!({"resourceRules": rules, "namespaceSelector": selector});

        // The original has had the warnings, and has the positions.
        let diagnostics = &Diagnostics::default();
        let field = Field::merged(&rewritten, None, Labels::Path);
        let mut copy = read(&Reader { field, diagnostics, is_foreign: true });
        for error in diagnostics.errors.take() {
            let message =
                format!("in the rule that is generated for Pod controllers, {}", error.message);
            spec.error(
                message,
                Some("turn it off with `autogen: {podControllers: {controllers: []}}`".into()),
            );
        }
        take_positions(&mut copy, policy);
        Some(copy)
    };
    CONTROLLERS.into_iter().filter_map(copy).collect()
}

fn is_only_for_pods(policy: &Policy) -> bool {
    let matcher = &policy.constraints;
    let [only] = &matcher.rules[..] else { return false };
    let rule = &only.rule;
    (rule.api_groups == [""] && rule.api_versions == ["v1"] && rule.resources == ["pods"])
        && (only.names.is_empty() && matcher.excluded.is_empty() && matcher.objects.is_empty())
}

/// Rewrites every string, messages included.
fn rewrite_validating(value: &mut Value, template: &str) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| rewrite_validating(it, template)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|it| rewrite_validating(it, template))
        }
        Value::String(text) => {
            let is_namespace = |after: &str| {
                after.strip_prefix(".namespace").is_some_and(|it| !it.starts_with(is_word))
            };
            for field in ["spec", "metadata"] {
                for root in ["object", "oldObject"] {
                    *text = insert(text, root, template, field, |_, after| !is_namespace(after));
                }
            }
        }
        _ => {}
    }
}

/// Rewrites match conditions and apply configurations, but neither variables nor JSON Patches.
fn rewrite_mutating(spec: &mut Value, template: &str) {
    for (list, pointer) in
        [("matchConditions", "/expression"), ("mutations", "/applyConfiguration/expression")]
    {
        for item in spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            let Some(Value::String(text)) = item.pointer_mut(pointer) else { continue };
            for field in ["spec", "metadata.labels", "metadata.annotations"] {
                for root in ["object", "oldObject", "Object"] {
                    *text =
                        insert(text, root, template, field, |before, _| !before.ends_with(is_word));
                }
            }
            if let Some(wrapped) = wrap(text, template) {
                *text = wrapped;
            }
        }
    }
}

fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// Makes `ROOT.FIELD` into `ROOT.TEMPLATE.FIELD`, where `applies` takes the text before and after it.
fn insert(
    text: &str,
    root: &str,
    template: &str,
    field: &str,
    applies: impl Fn(&str, &str) -> bool,
) -> String {
    let (mut rewritten, mut done) = (String::new(), 0);
    for (at, found) in text.match_indices(&format!("{root}.{field}")) {
        if applies(&text[..at], &text[at + found.len()..]) {
            rewritten.extend([&text[done..at + root.len()], ".", template]);
            done = at + root.len();
        }
    }
    rewritten + &text[done..]
}

/// Moves the fields of a leading `Object{...}` into the template.
fn wrap(text: &str, template: &str) -> Option<String> {
    let fields = text.trim().strip_prefix("Object")?.trim_start().strip_prefix('{')?;
    let mut depth = 1;
    let end = fields.find(|letter| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        depth == 0
    });
    let (fields, rest) = fields.split_at(end.filter(|end| *end > 0)?);
    let (mut wrapped, mut type_name) = (String::from("Object{"), String::from("Object"));
    for key in template.split('.') {
        type_name = format!("{type_name}.{key}");
        wrapped += &format!("{key}: {type_name}{{");
    }
    Some(wrapped + fields + &"}".repeat(template.split('.').count()) + rest)
}

fn take_positions(copy: &mut Policy, original: &Policy) {
    let take = |(copy, original): (&mut Expression, &Expression)| {
        (copy.source, copy.site) = (original.source.clone(), original.site.clone());
        copy.name.clone_from(&original.name);
    };
    copy.conditions.iter_mut().zip(&original.conditions).for_each(take);
    copy.validations
        .iter_mut()
        .zip(&original.validations)
        .for_each(|it| take((&mut it.0.test, &it.1.test)));
    copy.annotations
        .iter_mut()
        .zip(&original.annotations)
        .for_each(|it| take((&mut it.0.1, &it.1.1)));
    let mutations = copy.mutations.iter_mut().zip(&original.mutations);
    mutations.for_each(|it| take((&mut it.0.expression, &it.1.expression)));
    copy.variables
        .iter_mut()
        .zip(&original.variables)
        .for_each(|it| it.0.source.clone_from(&it.1.source));
}
