use plimsoll_sdk::admission::FailurePolicy;
use serde_json::{Value, json};

use crate::{
    assert_has, at, common::create, diagnostics, load, object, on_pod, pod, try_load, verdict,
};

const ALWAYS: &str = r#"violation[{"msg": "no"}] { true }"#;

fn source(target: Value, schema: Value, spec: &str) -> String {
    let crd =
        json!({"spec": {"names": {"kind": "Rule"}, "validation": {"openAPIV3Schema": schema}}});
    let template = json!({
        "apiVersion": "templates.gatekeeper.sh/v1",
        "kind": "ConstraintTemplate",
        "metadata": {"name": "rule"},
        "spec": {"crd": crd, "targets": [target]},
    });
    let constraint = format!(
        "{{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Rule, metadata: {{name: c}}, spec: {{{spec}}}}}"
    );
    format!("{}---\n{constraint}\n", plimsoll_yaml::to_string(&template))
}

fn rego(rules: &str, spec: &str) -> String {
    source(json!({"rego": format!("package rule\n{rules}\n")}), Value::Null, spec)
}

#[test]
fn every_part_of_a_match_must_hold_for_the_new_object_or_the_old_one() {
    let namespace =
        object("{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {env: prod}}}");
    let node = object("{apiVersion: v1, kind: Node, metadata: {name: web}}");
    // Whether each matches the Pod, its Namespace, and the Node.
    for (matching, expected) in [
        ("", [true, true, true]),
        ("kinds: [{apiGroups: ['*'], kinds: [Pod, Node]}]", [true, false, true]),
        ("kinds: [{apiGroups: [apps]}]", [false, false, false]),
        ("scope: Cluster", [false, true, true]),
        ("scope: Namespaced", [true, false, false]),
        ("namespaces: ['*ho*']", [true, true, true]),
        ("namespaces: [other]", [false, false, true]),
        ("excludedNamespaces: ['sh*']", [false, false, true]),
        ("namespaceSelector: {matchLabels: {env: prod}}", [true, true, true]),
        ("namespaceSelector: {matchLabels: {env: test}}", [false, false, true]),
        ("labelSelector: {matchExpressions: [{key: app, operator: Exists}]}", [true, false, false]),
        ("name: '*eb'", [true, false, true]),
    ] {
        let module = load(&rego(ALWAYS, &format!("match: {{{matching}}}"))).0;
        let cluster = std::slice::from_ref(&namespace);
        let found = [&pod(), &namespace, &node]
            .map(|it| !verdict(&module, &create(it), cluster).is_empty());
        assert_eq!(found, expected, "{matching}");
    }
    let mut update = create(&pod());
    (update["operation"], update["oldObject"]) = (json!("UPDATE"), pod());
    update["object"]["metadata"]["labels"] = json!({});
    let module = load(&rego(ALWAYS, "match: {labelSelector: {matchLabels: {app: web}}}")).0;
    assert_eq!(verdict(&module, &update, &[]), ["deny no"]);
    assert_has(
        &on_pod(&rego(ALWAYS, "match: {namespaceSelector: {matchLabels: {a: b}}}"))[0],
        "missing Namespace",
    );

    let config = "---\n{apiVersion: config.gatekeeper.sh/v1alpha1, kind: Config, metadata: {name: config}, spec: {match: [{excludedNamespaces: [shop], processes: [webhook]}]}}";
    let module = load(&(rego(ALWAYS, "") + config)).0;
    assert_eq!(
        ["admission", "audit"].map(|it| verdict(&module, &at(it, create(&pod())), &[]).len()),
        [0, 1]
    );
}

#[test]
fn kinds_become_the_resources_of_a_webhook_that_fails_open_as_gatekeepers_does() {
    let text = rego(
        ALWAYS,
        "match: {kinds: [{apiGroups: [''], kinds: [Pod]}, {apiGroups: [a.example], kinds: [Thing]}]}",
    );
    let route = load(&text).1.routes.remove(0);
    let rules = Vec::from_iter(route.rules.iter().map(|it| {
        [it.api_groups.join(","), it.resources.join(","), it.operations.join(",")].join(" ")
    }));
    assert_eq!(
        rules,
        [" pods,pods/ephemeralcontainers,pods/resize CREATE,UPDATE", "a.example * CREATE,UPDATE"]
    );
    assert_eq!(route.failure_policy, FailurePolicy::Ignore);

    let settings = json!({"gatekeeper": {"failurePolicy": "Fail", "operations": ["DELETE"]}});
    let text = rego(r#"violation[{"msg": input.review.object.metadata.name}] { true }"#, "");
    let (module, description) = try_load(&[("a.yaml", &text)], settings).unwrap();
    assert_eq!(description.routes[0].failure_policy, FailurePolicy::Fail);
    let mut deletion = create(&pod());
    (deletion["operation"], deletion["oldObject"]) = (json!("DELETE"), deletion["object"].take());
    assert_eq!(verdict(&module, &deletion, &[]), ["deny web"]);
}

#[test]
fn actions_follow_the_place_of_enforcement() {
    let scoped = "enforcementAction: scoped, scopedEnforcementActions: [{action: warn, enforcementPoints: [{name: validation.gatekeeper.sh}]}, {action: deny, enforcementPoints: [{name: audit.gatekeeper.sh}]}]";
    for (spec, expected) in [
        ("enforcementAction: dryrun", ["audit no", "audit no", "audit no"]),
        ("enforcementAction: warn", ["warn no", "warn no", "warn no"]),
        (scoped, ["warn no", "deny no", ""]),
    ] {
        let module = load(&rego(ALWAYS, spec)).0;
        let found = ["admission", "audit", "test"]
            .map(|point| verdict(&module, &at(point, create(&pod())), &[]).concat());
        assert_eq!(found, expected, "{spec}");
    }
    let module =
        load(&rego(r#"violation[{"msg": "no"}] { input.review.operation == "CREATE" }"#, "")).0;
    assert_eq!(verdict(&module, &at("audit", create(&pod())), &[]), [""; 0]);
}

#[test]
fn results_count_as_in_gatekeeper_and_an_error_is_a_violation() {
    let several = r#"violation[v] { v := [{"msg": "a"}, {"msg": "a", "x": 1}, {"msg": "a", "details": 1}, {"details": 2}][_] }"#;
    assert_eq!(on_pod(&rego(several, "")), ["deny a", "deny a"]);
    let conflict = "value = x { x := [1, 2][_] }\nviolation[{\"msg\": \"x\"}] { value }";
    assert_has(&on_pod(&rego(conflict, "enforcementAction: warn"))[0], "warn rego:2: ");
}

#[test]
fn cel_goes_before_rego_and_parameters_are_checked_and_completed() {
    let validations = json!([{"expression": "false", "messageExpression": "variables.anyObject.kind + variables.params.mode"}]);
    let target = json!({"rego": format!("package rule\n{ALWAYS}"), "code": [{"engine": "K8sNativeValidation", "source": {"validations": validations}}]});
    let properties = json!({"mode": {"type": "string", "default": "!", "enum": ["!", "?"]}, "most": {"type": "integer", "minimum": 1}});
    let with = |parameters: &str| {
        source(
            target.clone(),
            json!({"type": "object", "properties": properties}),
            &format!("parameters: {{{parameters}}}"),
        )
    };
    assert_eq!(on_pod(&with("most: 2")), ["deny Pod!"]);
    for (parameters, problem) in [
        ("mdoe: x", "the template has no parameter `spec.parameters.mdoe` (did you mean `mode`?)"),
        ("most: '2'", "`spec.parameters.most` must be a whole number"),
        ("most: 0", "must be at least 1"),
        ("mode: x", "must be one of"),
    ] {
        assert_has(&diagnostics(&[("a.yaml", &with(parameters))]), problem);
    }
    assert_eq!(
        on_pod(&with("mood: x").replace("gatekeeper.sh/v1\n", "gatekeeper.sh/v1beta1\n")),
        ["deny Pod!"]
    );
}

#[test]
fn the_inventory_has_the_kinds_that_the_code_or_a_sync_set_names() {
    let cluster = [pod(), object("{apiVersion: v1, kind: Node, metadata: {name: n1}}")];
    let sync = "---\n{apiVersion: syncset.gatekeeper.sh/v1alpha1, kind: SyncSet, metadata: {name: s}, spec: {gvks: [{version: v1, kind: Pod}]}}";
    let reading = |path: &str| {
        rego(&format!("violation[{{\"msg\": name}}] {{ data.inventory.{path}[name] }}"), "")
    };
    let computed = reading("namespace[_][_][input.review.kind.kind]");
    for (text, expected) in [
        (reading("cluster[_].Node"), "deny n1"),
        (reading("namespace.shop.v1.Pod"), "deny web"),
        (computed.clone() + sync, "deny web"),
    ] {
        let (module, description) = load(&text);
        assert_eq!(
            (verdict(&module, &create(&pod()), &cluster), description.facts.len()),
            (vec![expected.into()], 1)
        );
    }
    assert_has(
        &diagnostics(&[("a.yaml", &computed)]),
        "Constraint `c` is skipped: its template reads `data.inventory`, and does not say which kinds",
    );
}

#[test]
fn a_mistake_is_reported_at_its_place_in_the_yaml() {
    for (text, expected) in [
        (
            rego("violation[{\"msg\": \"x\"}] {\n  startwith(\"a\", \"b\")\n}", ""),
            "undefined function `startwith`",
        ),
        (rego("deny { true }", ""), "has no rule `violation`"),
        (
            rego("violation[{\"msg\": data.other}] { true }", ""),
            "may read only `data.lib` and `data.inventory`",
        ),
        (
            rego("violation[{\"msg\": \"x\"}] { http.send({}) }", ""),
            "Constraint `c` is skipped: its template calls `http.send`",
        ),
        (rego(ALWAYS, "match: {excludeNamespaces: [a]}"), "did you mean `excludedNamespaces`"),
        (
            rego(ALWAYS, "").replace("kind: Rule, ", "kind: Rules, "),
            "there is no ConstraintTemplate for `Rules` (did you mean `Rule`?)",
        ),
        (
            rego(ALWAYS, "").split("---").next().unwrap().into(),
            "has a ConstraintTemplate, but no Constraint",
        ),
    ] {
        let found = diagnostics(&[("a.yaml", &text)]);
        let line = text.lines().position(|it| it.contains("startwith"));
        match line.and_then(|at| Some((at + 1, text.lines().nth(at)?.find("startwith")? + 1))) {
            Some((line, column)) => {
                assert_eq!(found, format!("a.yaml:{line}:{column}: undefined function `startwith`"))
            }
            None => assert_has(&found, expected),
        }
    }
}

#[test]
fn constraints_of_two_kinds_that_share_a_name_are_told_apart() {
    let text = rego(ALWAYS, "") + "---\n" + &rego(ALWAYS, "").replace("Rule", "Other");
    assert_eq!(
        Vec::from_iter(load(&text).1.policies.into_iter().map(|it| it.name)),
        ["Other/c", "Rule/c"]
    );
}
