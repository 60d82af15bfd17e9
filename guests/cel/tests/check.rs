//! The type checker's messages, its view of the matched kinds, and its limits.
//!
//! `tests/cluster/type_checking` compares its verdicts and costs with a real API server's.

#![cfg(test)]

use plimsoll_cel::check::{
    Declarations, Dialect, Parsed, Type,
    policy::{self, Concern, Reviewer},
};
use serde_json::{Value, json};

/// A policy for `resources`, each written as `GROUP:RESOURCE`.
fn spec(resources: &str, expression: &str) -> Value {
    let rule = |(group, resource)| json!({"apiGroups": [group], "apiVersions": ["v1"], "resources": [resource]});
    let rules: Vec<_> = resources.split(' ').map(|it| rule(it.split_once(':').unwrap())).collect();
    json!({"matchConstraints": {"resourceRules": rules}, "validations": [{"expression": expression}]})
}

/// Each finding of `concern`, with the text that it points at.
fn found(spec: &Value, concern: Concern) -> Vec<String> {
    let findings = Reviewer::new(true).review(spec).into_iter().filter(|it| it.concern == concern);
    let describe = |it: policy::Finding| {
        let text = it.keys.iter().fold(&spec[it.list][it.index], |value, key| &value[key]);
        format!("{:.8}: {}", &text.as_str().unwrap()[it.error.offset..], it.error)
    };
    findings.map(describe).collect()
}

#[track_caller]
fn assert_one(found: &[String], expected: &str) {
    assert!(found.len() == 1 && found[0].starts_with(expected), "not `{expected}`: {found:?}");
}

#[test]
fn a_refusal_names_its_cause_and_points_at_it() {
    for (expression, expected) in [
        ("1 + 'a' == 2", "+ 'a' ==: `+` does not apply to `int` and `string` (convert"),
        (
            "request.?name == request.name",
            "== reque: `optional(string)` is compared with `string` (unwrap",
        ),
        (
            "request.name.contains(1)",
            "contains: there is no function `string.contains(int)` (there is `string.contains(string)`)",
        ),
        ("'a' in [object.kind, 'b']", "'b']: a literal mixes `dyn` and `string`"),
        (
            "(true ? 1 : 'a') == 1",
            "? 1 : 'a: the branches have different types, `int` and `string`",
        ),
        ("request.name ? true : false", "name ? t: expected `bool`, but found `string`"),
        ("[1].all(n, n)", "n): expected `bool`, but found `int`"),
        (
            "request.name.all(c, true)",
            "name.all: a macro needs a list or a map, but found `string`",
        ),
        ("has(request.kind.kind.kind)", "kind): `string` has no field `kind`"),
        ("[2, 1].sort() == [1]", "sort() =: `sort` cannot be used in a new expression"),
        ("[1].existsOne(n, true)", "existsOn: `existsOne` needs two variables"),
        ("'%d'.format(['a']) == ''", "'a']) ==: `%d` cannot format `string`"),
        ("int('a') == 1", "int('a'): this constant cannot be converted by `int`"),
        (
            "  object.spec.paused",
            "object.s: the result must be known to be `bool`, but is `dyn` (add `== true`)",
        ),
    ] {
        assert_one(&found(&spec("apps:deployments", expression), Concern::Refused), expected);
    }
}

#[test]
fn a_field_that_no_matched_kind_has_is_a_mistake() {
    let by_kind = "(object.kind == 'Pod' ? object.spec : has(object.spec.template) ? object.spec.template.spec : {})";
    for (resources, expression, expected) in [
        (
            ":pods",
            "has(object.spec.hostNetwrk)",
            "hostNetw: `PodSpec` has no field `hostNetwrk` (did you mean `hostNetwork`?)",
        ),
        (
            ":pods",
            "oldObject.?spec.?hostPid.hasValue()",
            "hostPid.: `PodSpec` has no field `hostPid`",
        ),
        (":pods", "object.spec['hostPid'] == true", "hostPid': `PodSpec` has no field `hostPid`"),
        (
            "apps:deployments",
            "has(object.spec.hostPID)",
            "hostPID): `DeploymentSpec` has no field `hostPID` (did you mean `template.spec.hostPID`?)",
        ),
        (
            ":pods apps:deployments",
            "has(object.spec.template.spc)",
            "spc): `PodTemplateSpec` has no field `spc`",
        ),
        (
            ":pods apps:deployments",
            &format!("{by_kind}.containers.all(c, has(c.imag))"),
            "imag)): `Container` has no field `imag`",
        ),
        (
            ":pods",
            "object.spec.?volumes.orValue([]).all(v, !has(v.hostpath))",
            "hostpath: `Volume` has no field",
        ),
        (
            ":pods",
            "has(object.spec.?securityContext.orValue({}).privileged)",
            "privileg: `PodSecurityContext` has no field",
        ),
        (
            ":pods",
            "object.spec.containers.image == 'a'",
            "image ==: `list(Container)` has no field `image`",
        ),
        (":pods/status", "object.status.phaze == ''", "phaze ==: `PodStatus` has no field"),
        (":pods/exec", "object.comand == []", "comand =: `PodExecOptions` has no field"),
        ("apps:deployments/scale", "has(object.spec.paused)", "paused): `ScaleSpec` has no field"),
        (
            "example.com:widgets",
            "has(object.metadata.lables)",
            "lables): `ObjectMeta` has no field",
        ),
        (
            "apps:deployments",
            "object.spec.replicas == '3'",
            "== '3': `int` is compared with `string`",
        ),
        (
            ":pods",
            "object.spec.containers.all(c, c.resources.limits.cpu < 2)",
            "< 2): `<` does not apply to `string` and `int`",
        ),
    ] {
        assert_one(&found(&spec(resources, expression), Concern::Mistake), expected);
    }
}

#[test]
fn what_works_during_evaluation_is_no_mistake() {
    for (resources, expression) in [
        (
            ":pods batch:cronjobs",
            "object.kind == 'Pod' ? object.spec.hostPID : has(object.spec.jobTemplate)",
        ),
        (
            ":services apps:deployments",
            "object.spec.selector.anyKey == object.spec.selector.matchLabels.a",
        ),
        (":pods example.com:widgets", "has(object.spec.size)"),
        (":pods *:deployments", "has(object.spec.size)"),
        (":pods :pods/exec", "object.command == []"),
        (":pods", "object.metadata.namespace == object.metadata.__namespace__"),
        (":pods", "object.metadata.labels['a/b'] == object.metadata.annotations.c"),
        (
            ":pods",
            "(object.spec.containers + object.spec.ephemeralContainers).all(c, has(c.targetContainerName))",
        ),
        (
            ":pods",
            "[object.spec, object.spec.containers[0]].all(o, has(o.securityContext.fsGroup) || has(o.image))",
        ),
        (":pods", "(request.options.more + object.spec.containers).all(c, has(c.other))"),
        (
            ":pods",
            "'hostPID' in object.spec && size(object.spec) > 1 && object.spec.all(key, key != '')",
        ),
        (":pods", "object.spec.hostPID != null && object.spec.securityContext != {}"),
        (":pods", "object.spec.priority == 1.0 && object.spec.?priority.orValue('') != 1"),
        (":pods", "object.metadata.creationTimestamp.startsWith('2')"),
        (":services", "object.spec.ports.all(p, p.targetPort == 80 || p.targetPort == 'web')"),
    ] {
        assert_eq!(found(&spec(resources, expression), Concern::Mistake), [""; 0], "{expression}");
    }
}

#[test]
fn types_reach_variables_parameters_and_mutations() {
    let mut policy = spec(":pods", "variables.all.all(c, c.imag == params.date.image)");
    policy["variables"] = json!([{"name": "all", "expression": "object.spec.containers"}]);
    policy["paramKind"] = json!({"apiVersion": "v1", "kind": "ConfigMap"});
    let patch = "Object{spec: Object.spec{containers: [Object.spec.containers{nme: 'a'}]}}";
    policy["mutations"] = json!([{"applyConfiguration": {"expression": patch}}]);
    assert_eq!(
        found(&policy, Concern::Mistake),
        [
            "imag == : `Container` has no field `imag` (did you mean `image`?)",
            "date.ima: `ConfigMap` has no field `date` (did you mean `data`?)",
            "nme: 'a': `Container` has no field `nme` (did you mean `name`?)",
        ]
    );
    assert_eq!(policy::refusals(&policy), []);
}

#[test]
fn cost_is_reported_only_if_no_input_can_pass_within_the_limit() {
    let may = "authorizer.path('/').check('get').allowed()";
    let nested = |fold: &str, depth, body: &str| {
        format!(
            "{}{body}{}",
            format!("[0,1,2,3,4,5,6,7,8,9].{fold}(n, ").repeat(depth),
            ")".repeat(depth)
        )
    };
    for (expression, is_over) in [
        ([may; 2].join(" && "), false),
        ([may; 3].join(" && "), true),
        ([may; 3].join(" || "), false),
        (format!("['a', 'b', 'c'].all(verb, {may})"), true),
        (format!("object.verbs.all(verb, {may})"), false),
        (nested("all", 5, "true"), false),
        (nested("all", 6, "true"), true),
        (nested("exists", 6, "n == object.a"), false),
        (format!("!{}", nested("exists", 6, "n == object.a")), true),
        (format!("object.a == 1 || {}", nested("all", 6, "true")), false),
        ("false".into(), false),
    ] {
        let found = found(&spec(":pods", &expression), Concern::Cost);
        assert_eq!(found.len(), usize::from(is_over), "{expression}: {found:?}");
    }
    let with = |count| json!({"validations": vec![json!({"expression": may}); count]});
    assert_eq!(found(&with(28), Concern::Cost), [""; 0]);
    assert_one(
        &found(&with(30), Concern::Cost),
        "authoriz: the validations up to here cost at least 1015",
    );
}

#[test]
fn the_newest_functions_are_only_for_stored_expressions() {
    let parsed = Parsed::new("[[2], [1]].flatten().sortBy(n, -n).slice(0, 1)").unwrap();
    assert_eq!(Declarations::new(Dialect::New).check(&parsed).errors().len(), 3);
    let stored = Declarations::new(Dialect::Stored).check(&parsed);
    assert_eq!((stored.errors(), stored.result()), (&[][..], &Type::list(Type::Int)));
}

#[test]
fn long_chains_and_types_that_double_are_checked_in_bounded_work() {
    let refusals = |text: String| format!("{:?}", policy::refusals(&spec(":pods", &text)));
    let chain = |length| format!("1{} == 1", "+1".repeat(length));
    assert_eq!(refusals(chain(249)), "[]");
    assert_eq!(refusals(format!("'{}' != r'\\' // {0}", chain(9000))), "[]");
    assert!(refusals(chain(2990)).contains("nest deeper than 250"));
    assert!(refusals(chain(40_000) + " +").contains("more than 3000 operations"));
    let doubling = format!("[1]{}.size() == 1", ".map(a, {a: a})".repeat(100));
    assert_eq!(Reviewer::new(true).review(&spec(":pods", &doubling)), []);
}
