//! Evaluating requests. The error messages are those of kube-apiserver 1.34.

#![cfg(test)]

mod common;

use common::{admit, create, documents, try_load};
use plimsoll_admission::Admission;
use plimsoll_sdk::{
    Facts, Stop,
    admission::{Admitter, Answer, Options, Phase},
};
use serde_json::{Value, json};

const RULE: &str = "apiGroups: [''], apiVersions: [v1], operations: ['*']";
const NEVER: &str = "validations: [{expression: 'false', message: never}]";
const CONFIG_MAP: &str = "paramKind: {apiVersion: v1, kind: ConfigMap}";

/// Policy `p` with the fields `spec`, and bindings `b0`, `b1`... which deny unless they say otherwise.
fn module_with(spec: &str, bindings: &[&str], settings: Value) -> Admission {
    let object = |kind: &str, name: &str, mut spec: Value, extra: &str| {
        spec.as_object_mut()
            .unwrap()
            .append(documents(format!("--- {{{extra}}}"))[0].as_object_mut().unwrap());
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
    };
    let pods = documents(format!(
        "matchConstraints: {{resourceRules: [{{{RULE}, resources: [pods, nodes, namespaces]}}]}}"
    ));
    let mut items = vec![object("ValidatingAdmissionPolicy", "p", pods[0].clone(), spec)];
    for (index, extra) in bindings.iter().enumerate() {
        let spec = json!({"policyName": "p", "validationActions": ["Deny"]});
        items.push(object("ValidatingAdmissionPolicyBinding", &format!("b{index}"), spec, extra));
    }
    try_load(&[("p.json", &json!({"kind": "List", "items": items}).to_string())], settings)
        .unwrap()
        .0
}

fn module(spec: &str, bindings: &[&str]) -> Admission {
    module_with(spec, bindings, json!({}))
}

fn object(kind: &str, metadata: &str) -> Value {
    documents(format!("apiVersion: v1\nkind: {kind}\nmetadata: {{{metadata}}}")).remove(0)
}

fn pod() -> Value {
    create(&object("Pod", "name: web, namespace: shop, labels: {app: web}"))
}

fn with(mut request: Value, changes: Value) -> Value {
    request.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    request
}

fn lines(answer: &Answer) -> Vec<String> {
    answer.violations.iter().map(|v| format!("{}: {}", v.action.as_str(), v.message)).collect()
}

fn violations(module: &Admission, request: &Value, cluster: &[Value]) -> Vec<String> {
    lines(&admit(module, request, cluster).0)
}

fn matches(resources: &str, request: &Value, cluster: &[Value]) -> bool {
    violations(&module(NEVER, &[&format!("matchResources: {{{resources}}}")]), request, cluster)
        == ["deny: never"]
}

#[test]
fn reports_every_violation_for_every_binding_and_action() {
    let spec = "validations: [{expression: 'false', message: a, reason: Forbidden}, {expression: 'true'}, {expression: ' 1 > 2 '}]";
    let (answer, rounds) =
        admit(&module(spec, &["", "validationActions: [Audit, Warn]"]), &pod(), &[]);
    let second = "failed expression: 1 > 2";
    let expected = [
        "deny: a".into(),
        format!("deny: {second}"),
        "warn: a".into(),
        "audit: a".into(),
        format!("warn: {second}"),
        format!("audit: {second}"),
    ];
    assert_eq!(lines(&answer), expected);
    let [first, second, ..] = &answer.violations[..] else { panic!() };
    assert_eq!(
        (first.binding.as_deref(), first.reason.as_deref(), first.validation),
        (Some("b0"), Some("Forbidden"), Some(0))
    );
    assert_eq!((second.reason.as_deref(), second.validation), (None, Some(2)));
    assert!(!answer.allowed && rounds.is_empty());
    assert!(admit(&module(spec, &["validationActions: [Warn]"]), &pod(), &[]).0.allowed);
}

#[test]
fn an_unusable_message_expression_falls_back_to_the_message() {
    let long = |length| format!("'{}'", "a".repeat(length));
    for (expression, expected) in [
        ("' hello ' + object.metadata.name".into(), "hello web".into()),
        ("string(object.missing)".into(), "plain".into()),
        ("'  '".into(), "plain".into()),
        (r"'a\\nb'".into(), "plain".into()),
        (long(5120), "a".repeat(5120)),
        (long(5121), "plain".into()),
    ] {
        let spec = format!(
            r#"validations: [{{expression: 'false', message: plain, messageExpression: "{expression}"}}]"#
        );
        assert_eq!(violations(&module(&spec, &[""]), &pod(), &[]), [format!("deny: {expected}")]);
    }
}

#[test]
fn a_delete_has_a_null_object_and_reading_it_follows_the_failure_policy() {
    let spec = "validations: [{expression: 'object.spec == 1'}]";
    for old in [pod()["object"].clone(), Value::Null] {
        let delete = with(pod(), json!({"operation": "DELETE", "object": null, "oldObject": old}));
        let error = "expression 'object.spec == 1' resulted in error: no such key: spec";
        assert_eq!(violations(&module(spec, &[""]), &delete, &[]), [format!("deny: {error}")]);
        assert_eq!(
            violations(&module(spec, &["validationActions: [Warn]"]), &delete, &[]),
            [format!("warn: {error}")]
        );
        assert!(
            violations(&module(&format!("failurePolicy: Ignore, {spec}"), &[""]), &delete, &[])
                .is_empty()
        );
        assert!(!matches(
            "resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]",
            &delete,
            &[]
        ));
    }
}

#[test]
fn a_false_condition_wins_over_a_failing_one() {
    let run = |conditions: &[&str]| {
        let conditions: Vec<_> = conditions
            .iter()
            .enumerate()
            .map(|(i, c)| format!("{{name: c{i}, expression: '{c}'}}"))
            .collect();
        violations(
            &module(&format!("{NEVER}, matchConditions: [{}]", conditions.join(",")), &[""]),
            &pod(),
            &[],
        )
    };
    assert!(run(&["object.x == 1", "has(object.x)"]).is_empty());
    assert_eq!(run(&["namespaceObject == null"]), ["deny: never"]);
    assert_eq!(
        run(&["object.x == 1", "object.y == 1"]),
        [
            "deny: [expression 'object.x == 1' resulted in error: no such key: x, expression 'object.y == 1' resulted in error: no such key: y]"
        ]
    );
}

#[test]
fn a_variable_fails_only_where_it_is_read() {
    let spec = "variables: [{name: a, expression: object.x}], validations: [{expression: 'true'}, {expression: variables.a == 1}]";
    assert_eq!(
        violations(&module(spec, &[""]), &pod(), &[]),
        [
            r#"deny: expression 'variables.a == 1' resulted in error: composited variable "a" fails to evaluate: no such key: x"#
        ]
    );
}

#[test]
fn rules_match_names_exclusions_and_subresources() {
    let rules = |key: &str, rest: &str| format!("{key}: [{{{RULE}, {rest}}}]");
    assert!(matches(
        &rules("resourceRules", "resources: [pods], resourceNames: [web]"),
        &pod(),
        &[]
    ));
    assert!(!matches(
        &rules("resourceRules", "resources: [pods], resourceNames: [db]"),
        &pod(),
        &[]
    ));
    assert!(!matches(&rules("resourceRules", "resources: [pods], scope: Cluster"), &pod(), &[]));
    assert!(!matches(&rules("excludeResourceRules", "resources: ['*']"), &pod(), &[]));
    assert!(matches(
        &rules("excludeResourceRules", "resources: ['*'], resourceNames: [db]"),
        &pod(),
        &[]
    ));
    assert!(!matches("", &with(pod(), json!({"subResource": "ephemeralcontainers"})), &[]));
}

#[test]
fn another_version_matches_only_if_it_is_equivalent_and_served() {
    let v2 = "resourceRules: [{apiGroups: [''], apiVersions: [v2], operations: ['*'], resources: [pods]}]";
    let served = |version: &str| json!({"apiVersion": version, "kind": "Pod"});
    assert!(matches(v2, &pod(), &[served("v1"), served("v2")]));
    assert!(!matches(v2, &pod(), &[served("v1")]));
    assert!(matches(v2, &pod(), &[]), "an unknown kind is not skipped");
    assert!(!matches(&format!("{v2}, matchPolicy: Exact"), &pod(), &[served("v1"), served("v2")]));
    let converted =
        with(pod(), json!({"requestResource": {"group": "", "version": "v2", "resource": "pods"}}));
    assert!(matches(&format!("{v2}, matchPolicy: Exact"), &converted, &[]));
}

#[test]
fn policies_and_reviews_are_exempt() {
    let everything = "matchConstraints: {resourceRules: [{apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*']}]}";
    let module = module(&format!("{everything}, {NEVER}"), &[""]);
    for (group, resource, seen) in [
        ("admissionregistration.k8s.io", "validatingadmissionpolicybindings", false),
        ("admissionregistration.k8s.io", "validatingwebhookconfigurations", true),
        ("authorization.k8s.io", "subjectaccessreviews", false),
        ("authentication.k8s.io", "tokenreviews", false),
    ] {
        let request = with(
            pod(),
            json!({"resource": {"group": group, "version": "v1", "resource": resource}}),
        );
        assert_eq!(violations(&module, &request, &[]).len(), usize::from(seen), "{resource}");
    }
}

#[test]
fn selectors_look_at_both_objects_and_at_the_right_namespace() {
    let web = "objectSelector: {matchLabels: {app: web}}";
    let unlabelled = with(pod(), json!({"object": object("Pod", "name: web")}));
    assert!(matches(web, &pod(), &[]) && !matches(web, &unlabelled, &[]));
    assert!(matches(
        web,
        &with(unlabelled, json!({"operation": "UPDATE", "oldObject": pod()["object"]})),
        &[]
    ));

    let prod = "namespaceSelector: {matchLabels: {env: prod}}";
    let shop = [object("Namespace", "name: shop, labels: {env: prod}")];
    assert!(matches(prod, &pod(), &shop) && !matches(prod, &pod(), &[]));
    assert!(matches(prod, &create(&object("Node", "name: a")), &[]));
    assert!(matches(prod, &create(&shop[0]), &[]));
    assert!(!matches(prod, &create(&object("Namespace", "name: shop")), &shop));
}

#[test]
fn requests_only_needed_facts_and_in_one_round() {
    let rounds = |spec: &str, binding: &str| admit(&module(spec, &[binding]), &pod(), &[]).1;
    assert!(rounds(NEVER, "matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}}").is_empty());
    assert!(rounds(NEVER, "matchResources: {namespaceSelector: {matchLabels: {a: b}}, objectSelector: {matchLabels: {a: b}}}").is_empty());
    assert!(
        rounds("validations: [{expression: 'has(object.kind) || namespaceObject == null'}]", "")
            .is_empty()
    );
    assert_eq!(
        rounds("validations: [{expression: 'namespaceObject == null || true'}]", ""),
        [["Namespace `shop`"]]
    );
    let spec = format!(
        "{CONFIG_MAP}, validations: [{{expression: 'namespaceObject.metadata.name == params.data.a'}}]"
    );
    assert_eq!(
        rounds(&spec, "paramRef: {name: a, parameterNotFoundAction: Deny}"),
        [["ConfigMap `shop/a`", "Namespace `shop`"]]
    );
}

#[test]
fn runs_once_for_each_parameter_object() {
    let spec = format!(
        r#"{CONFIG_MAP}, validations: [{{expression: 'false', messageExpression: "params == null ? 'null' : params.metadata.namespace + '/' + params.metadata.name"}}]"#
    );
    let cluster = [
        "name: a, namespace: shop, labels: {x: z}",
        "name: b, namespace: shop",
        "name: a, namespace: ops",
    ]
    .map(|m| object("ConfigMap", m));
    let run = |reference: &str, action: &str, request: &Value| {
        let binding = format!(
            "validationActions: [Warn], paramRef: {{{reference}, parameterNotFoundAction: {action}}}"
        );
        violations(&module(&spec, &[&binding]), request, &cluster)
    };
    assert_eq!(run("name: a", "Deny", &pod()), ["warn: shop/a"]);
    assert_eq!(run("name: a, namespace: ops", "Deny", &pod()), ["warn: ops/a"]);
    assert_eq!(run("selector: {}", "Deny", &pod()), ["warn: shop/a", "warn: shop/b"]);
    assert_eq!(run("selector: {matchLabels: {x: z}}", "Deny", &pod()), ["warn: shop/a"]);
    assert!(run("name: c", "Allow", &pod()).is_empty());
    assert_eq!(
        run("name: c", "Deny", &pod()),
        [
            "deny: failed to configure binding: no params found for policy binding with `Deny` parameterNotFoundAction"
        ]
    );
    assert_eq!(
        run("name: a", "Allow", &create(&object("Node", "name: a"))),
        [
            "deny: failed to configure binding: cannot use namespaced paramRef in policy binding that matches cluster-scoped resources"
        ]
    );
    assert_eq!(violations(&module(&spec, &[""]), &pod(), &cluster), ["deny: null"]);
}

#[test]
fn a_parameter_kind_must_be_served_and_used_in_its_scope() {
    let spec = format!("paramKind: {{apiVersion: a.example/v1, kind: A}}, {NEVER}");
    let unserved = "failed to configure policy: failed to find resource referenced by paramKind: 'a.example/v1, Kind=A'";
    assert_eq!(violations(&module(&spec, &["", ""]), &pod(), &[]), [format!("deny: {unserved}")]);
    assert!(
        violations(&module(&format!("{spec}, failurePolicy: Ignore"), &[""]), &pod(), &[])
            .is_empty()
    );
    let warning = module_with(&spec, &[""], json!({"policies": {"p": {"action": "warn"}}}));
    assert_eq!(violations(&warning, &pod(), &[]), [format!("warn: {unserved}")]);
    let cluster = [json!({"apiVersion": "a.example/v1", "kind": "A", "metadata": {"name": "a"}})];
    assert_eq!(
        violations(
            &module(&spec, &["paramRef: {name: a, namespace: a, parameterNotFoundAction: Allow}"]),
            &pod(),
            &cluster
        ),
        [
            "deny: failed to configure binding: paramRef.namespace must not be provided for a cluster-scoped `paramKind`"
        ]
    );
}

#[test]
fn audit_annotations_are_merged_cut_and_deny_when_they_fail() {
    let spec = r#"auditAnnotations: [{key: name, valueExpression: "' ' + object.metadata.name"}, {key: none, valueExpression: 'null'}]"#;
    let long = "a".repeat(10_241);
    for (name, expected) in [("web", "web"), (&long, &long[1..])] {
        let (answer, _) =
            admit(&module(spec, &["", ""]), &create(&object("Pod", &format!("name: {name}"))), &[]);
        assert_eq!(Vec::from_iter(answer.audit_annotations), [("p/name".into(), expected.into())]);
    }
    let failing = module(
        "auditAnnotations: [{key: k, valueExpression: string(object.x)}]",
        &["validationActions: [Warn]"],
    );
    assert_eq!(
        violations(&failing, &pod(), &[]),
        ["deny: expression 'string(object.x)' resulted in error: no such key: x"]
    );
}

#[test]
fn settings_choose_actions() {
    let run = |bindings: &[&str], settings: &str| {
        violations(&module_with(NEVER, bindings, documents(settings).remove(0)), &pod(), &[])
    };
    assert_eq!(run(&[], "{}"), ["deny: never"]);
    assert_eq!(run(&[], "defaultAction: audit"), ["audit: never"]);
    assert_eq!(run(&[""], "defaultAction: audit"), ["deny: never"]);
    assert_eq!(run(&[""], "policies: {p: {action: warn}}"), ["warn: never"]);
    assert_eq!(run(&[], "defaultAction: 'off'\npolicies: {p: {action: deny}}"), ["deny: never"]);
    assert!(run(&[], "defaultAction: off").is_empty());
    assert!(run(&[""], "policies: {p: {action: off}}").is_empty());
}

#[test]
fn an_exemption_needs_both_its_namespaces_and_its_selector_to_match() {
    let exempt = |exemption: &str, request: &Value| {
        let settings = documents(format!("exemptions: [{{reason: a, {exemption}}}]")).remove(0);
        violations(&module_with(NEVER, &[""], settings), request, &[]).is_empty()
    };
    assert!(exempt("policy: p, namespaces: [ops, shop]", &pod()));
    assert!(!exempt("policy: p, namespaces: [ops]", &pod()));
    assert!(exempt("policy: '*', selector: {matchLabels: {app: web}}", &pod()));
    assert!(!exempt("policy: p, namespaces: [shop], selector: {matchLabels: {app: db}}", &pod()));
    let relabelled = json!({"operation": "UPDATE", "object": object("Pod", "name: web"), "oldObject": pod()["object"]});
    assert!(!exempt("policy: p, selector: {matchLabels: {app: web}}", &with(pod(), relabelled)));
}

#[test]
fn settings_can_supply_parameters() {
    let test = "validations: [{expression: 'false', messageExpression: string(params.size)}]";
    let binding = "paramRef: {name: a, parameterNotFoundAction: Deny}";
    let inline = module_with(
        &format!("paramKind: {{apiVersion: a.example/v1, kind: A}}, {test}"),
        &[binding],
        json!({"policies": {"p": {"params": {"size": 3}}}}),
    );
    let own = module_with(
        &format!("paramKind: {{apiVersion: plimsoll.dev/v1alpha1, kind: Settings}}, {test}"),
        &[],
        json!({"size": 3}),
    );
    for module in [inline, own] {
        let (answer, rounds) = admit(&module, &pod(), &[]);
        assert_eq!((lines(&answer), rounds.len()), (vec!["deny: 3".into()], 0));
    }
}

#[test]
fn runs_only_the_named_policies_and_only_to_validate() {
    let run = |phase, name: &str| {
        let options = Options { policies: Some(vec![name.into()]), ..Options::default() };
        module(NEVER, &[])
            .admit(&pod().to_string(), phase, &options, &Facts::default())
            .unwrap()
            .allowed
    };
    assert!(!run(Phase::Validate, "p") && run(Phase::Validate, "q") && run(Phase::Mutate, "p"));
}

#[test]
fn a_broken_request_is_a_fault_and_not_a_pass() {
    for (request, expected) in
        [(r#"{"secret"#, "invalid JSON at byte 1"), ("{}", "lacks its `resource`")]
    {
        let result = module(NEVER, &[]).admit(
            request,
            Phase::Validate,
            &Options::default(),
            &Facts::default(),
        );
        assert!(
            matches!(&result, Err(Stop::Error(errors)) if errors[0].message.contains(expected)),
            "{result:?}"
        );
    }
}
