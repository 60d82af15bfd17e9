//! `explain`, `eval`, and the field that a finding points at.

use serde_json::{Value, json};

use crate::shell::{NO_LATEST, Ran, Shell, mutation, pod, policy, repository};

const SIDECAR: &str = "  - name: sidecar\n    image: mesh:latest\n";
const SECRET: &str = "\
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {password: correct-horse-battery, pin: '739'}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
  - name: app
    image: app:1
    env: [{name: DB_PASSWORD, value: Zq7}, {name: MODE, value: fast}]
";

fn shell() -> Shell {
    Shell::with(&[("policy.yaml", NO_LATEST), ("pod.yaml", &(pod("web", "1") + SIDECAR))])
}

fn eval(shell: &Shell, expression: &str, flags: &str) -> Ran {
    shell.pipe(&[vec!["eval", expression], flags.split(' ').collect()].concat(), b"")
}

/// Each policy's conclusion and reasons, for the first object.
fn conclusions(ran: &Ran) -> Vec<String> {
    let line = |it: &Value| {
        let runs = it["runs"].as_array().into_iter().flatten().map(|run| &run["reason"]);
        let mut reasons =
            it["reasons"].as_array().unwrap().iter().chain(runs).filter_map(Value::as_str);
        let [name, conclusion] = ["policy", "conclusion"].map(|key| it[key].as_str().unwrap());
        format!("{name} {conclusion}: {}", reasons.next_back().unwrap())
    };
    ran.json()["results"][0]["policies"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_violation_names_its_field_and_every_action_has_it() {
    let shell = shell();
    let binding = "---\n{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, \
        metadata: {name: both}, spec: {policyName: no-latest, validationActions: [Deny, Audit]}}";
    let second = "    - expression: has(object.metadata.labels)\n";
    shell.write("policy.yaml", [NO_LATEST, second, binding].concat());
    let ran = shell.run("check -m policy.yaml pod.yaml -o json").exits(1);
    let violations = ran.column("violations");
    let fields = Vec::from_iter(violations[0].as_array().unwrap().iter().map(|it| &it["field"]));
    let image = "spec.containers[1].image";
    assert_eq!(fields, [image, image, "metadata", "metadata"]);
}

#[test]
fn a_verdict_that_fits_the_fuel_stands_when_its_details_do_not() {
    let shell = shell();
    shell.write(
        "policy.yaml",
        policy("pods", "lists.range(20000).all(n, n >= 0) && !has(object.spec)"),
    );
    let check = |fuel: u64| {
        let spec = json!({"source": {"file": "policy.yaml"}, "limits": {"fuel": fuel}});
        let module = json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Module", "metadata": {"name": "m"}, "spec": spec});
        shell.write("m.json", module.to_string());
        shell.run("check -m m.json pod.yaml -o json")
    };
    // The details take more than twice the fuel of the verdict, so one doubling ends between them.
    let mut runs = (20..30)
        .map(|power| check(1 << power))
        .skip_while(|ran| ran.stderr.contains("the module ran out"));
    let ran = runs.find(|ran| ran.code != 2).unwrap().exits(1).says("it gives only the verdict");
    assert_eq!(ran.column("violations")[0][0]["message"], "refused");
}

#[test]
fn a_cost_above_the_api_servers_limit_is_a_warning_and_no_denial() {
    let shell = shell();
    let costly = "[lists.range(1001)].all(numbers, sets.contains(numbers, numbers))";
    shell.write("policy.yaml", policy("pods", costly));
    let ran = shell.run("check -m policy.yaml pod.yaml").exits(0);
    ran.prints("validation `0` of policy `no-latest` costs 1003030").prints("(policy.yaml:13:19)");
    eval(&shell, costly, "pod.yaml").exits(0).prints("warning: the expression costs 1003030");
}

#[test]
fn shows_the_way_to_a_denial() {
    let ran = shell().run("explain -m policy.yaml pod.yaml").exits(1);
    let expected = r#"pod.yaml:1: Pod default/web: denied
  no-latest: fails (policy.yaml:1:1, cost 19)
    a resource rule has CREATE of v1 pods
    validation 0 (policy.yaml:13:19, cost 19)
      object.spec.containers.all(c, !c.image.endsWith(':latest'))  =>  false
        object.spec.containers  =>  [{"image":"app:1","imagePullPolicy":"IfNotPresent","name":"app","resources":{},"terminationMessagePa…
        c  =>  object.spec.containers[1]
          !c.image.endsWith(':latest')  =>  false
            c.image.endsWith(':latest')  =>  true
              c.image  =>  "mesh:latest" (object.spec.containers[1].image)
        (1 other element is left out)
  deny from no-latest at spec.containers[1].image: images must be pinned

"#;
    assert_eq!(ran.stdout, expected);
}

#[test]
fn says_why_each_policy_does_not_apply() {
    let shell = shell();
    let document = |kind: &str, name: &str, spec: Value| {
        let (version, kind) =
            ("admissionregistration.k8s.io/v1", format!("ValidatingAdmission{kind}"));
        json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})
    };
    let rule = |operation: &str, resource: &str| json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": [operation], "resources": [resource]}]);
    let policy = |name: &str, pointer: &str, value: Value| {
        let mut spec = json!({"matchConstraints": {"resourceRules": rule("CREATE", "pods")}, "validations": [{"expression": "false"}]});
        *pointer.split('/').fold(&mut spec, |part, key| &mut part[key]) = value;
        document("Policy", name, spec)
    };
    let bind = |name: &str, key: &str, value: Value| {
        document(
            "PolicyBinding",
            name,
            json!({"policyName": name, "validationActions": ["Deny"], key: value}),
        )
    };
    let labels = json!({"matchLabels": {"tier": "web"}});
    let documents = [
        policy("binding", "failurePolicy", "Fail".into()),
        bind("binding", "matchResources", json!({"excludeResourceRules": rule("*", "pods")})),
        policy(
            "condition",
            "matchConditions",
            json!([{"name": "by-robot", "expression": "request.userInfo.username == 'robot'"}]),
        ),
        policy("exempt", "failurePolicy", "Fail".into()),
        policy("kind", "matchConstraints/resourceRules", rule("CREATE", "services")),
        policy("labels", "matchConstraints/objectSelector", labels.clone()),
        policy("namespace", "matchConstraints/namespaceSelector", labels),
        policy("operation", "matchConstraints/resourceRules", rule("DELETE", "pods")),
        policy("params", "paramKind", json!({"apiVersion": "v1", "kind": "ConfigMap"})),
        bind("params", "paramRef", json!({"name": "limits", "parameterNotFoundAction": "Allow"})),
        policy("unwanted", "failurePolicy", "Fail".into()),
    ];
    shell.write(
        "policy.yaml",
        json!({"apiVersion": "v1", "kind": "List", "items": documents}).to_string(),
    );
    shell.write("values.yaml", "{policies: {unwanted: {action: off}}, exemptions: [{policy: exempt, names: [web], reason: old}]}");
    let ran = shell.run("explain -m policy.yaml -f values.yaml pod.yaml -o json").exits(0);
    let mut found = conclusions(&ran);
    found.sort();
    assert_eq!(
        found,
        [
            "binding unmatched: `excludeResourceRules` has CREATE of v1 pods",
            "condition unmatched: match condition `by-robot` is false",
            "exempt exempt: an exemption from `exempt` covers the object: old",
            "kind unmatched: the request is CREATE of v1 pods, but the resource rules are for services",
            "labels unmatched: `objectSelector` wants `tier=web`, but the object has no labels",
            "namespace unmatched: `namespaceSelector` wants `tier=web`, but Namespace `default` has the labels `kubernetes.io/metadata.name=default`",
            "operation unmatched: the request is CREATE of v1 pods, but the resource rules are for DELETE of v1 pods",
            "params unmatched: there is no ConfigMap `limits` in namespace `default`, and `parameterNotFoundAction` is `Allow`",
            "unwanted off: the setting `policies.unwanted.action` is `off`",
        ]
    );
}

#[test]
fn follows_mutations_and_says_what_was_not_reached() {
    let shell = shell();
    let pin = "[JSONPatch{op: 'replace', path: '/spec/containers/1/image', value: 'mesh:1'}]";
    shell.write("policy.yaml", NO_LATEST.to_owned() + &mutation("pin", pin));
    let ran = shell.run("explain -m policy.yaml pod.yaml").exits(0);
    ran.prints("pin: changes the object")
        .prints("no-latest: passes")
        .prints("| +  - image: mesh:1");
    eval(&shell, "object.spec.containers[1].image", "-m policy.yaml pod.yaml").prints("\"mesh:1\"");

    shell.edit("policy.yaml", "containers/1/", "containers/7/");
    let found = conclusions(&shell.run("explain -m policy.yaml pod.yaml -o json").exits(1));
    assert!(found[0].starts_with("pin error: JSON Patch: operation 0"), "{found:?}");
    assert!(found[1].starts_with("no-latest not-reached"), "{found:?}");
}

#[test]
fn a_filter_selects_or_is_refused() {
    let shell = shell();
    shell.write("api.yaml", pod("api", "1"));
    let explain = |flags: &str| {
        shell.run(&format!("explain -m builtin:pod-security pod.yaml api.yaml {flags}"))
    };
    let ran = explain("--object pod/a* --policy host-p* -o json").exits(0);
    assert_eq!((ran.column("name"), conclusions(&ran).len()), (json!(["api"]), 4));
    explain("--policy privileged").prints("variable found");
    explain("--policy run-as-user")
        .prints("off: the settings make the match condition `params.level == 'restricted'` false");
    explain("--policy priviliged").exits(2).says("did you mean `privileged`?");
    explain("--object wev").exits(2).says("there is no object `wev`");
}

#[test]
fn a_placeholder_is_no_more_a_denial_than_in_check() {
    let shell = Shell::with(&[("pod.yaml", &pod("${NAME}", "1"))]);
    shell.run("explain pod.yaml").exits(0).prints("allowed");
    shell.run("explain pod.yaml --plain").exits(1).prints("metadata.name: Invalid value");
}

#[test]
fn a_module_of_the_first_release_gives_conclusions_without_details() {
    let (shell, frozen) = (shell(), repository("tests/frozen/1.0.0"));
    let run = |command: &str| {
        shell.run(&format!("{command} -m {frozen}/admission.wasm {frozen}/input.yaml --facts {frozen}/input.yaml -o json"))
    };
    let (explained, checked) = (run("explain"), run("check"));
    assert_eq!(
        (explained.code, explained.column("violations")),
        (checked.code, checked.column("violations"))
    );
    explained.prints("\"conclusion\": \"failed\"").prints("the module gives no details");
}

#[test]
fn eval_sees_what_a_policy_sees() {
    let shell = shell();
    shell.write("old.yaml", pod("web", "0"));
    shell.write("limits.yaml", "data: {max: '3'}");
    shell.write(
        "shop.yaml",
        "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: a}}}",
    );
    let all = "[object.spec.restartPolicy, oldObject.spec.containers[0].image, request.userInfo.username, \
        namespaceObject.metadata.labels.team, params.data.max]";
    let flags =
        "pod.yaml --old old.yaml --as dev -n shop --facts shop.yaml --params limits.yaml -o json";
    assert_eq!(
        eval(&shell, all, flags).exits(0).column("value"),
        json!([["Always", "app:0", "dev", "a", "3"]])
    );

    let ran = eval(&shell, "quantity('1500m').add(1)", "pod.yaml").exits(0);
    assert_eq!(ran.stdout, "pod.yaml:1: Pod default/web (cost 2): \"2.5\" (kubernetes.Quantity)\n");
    let names = "variables.containers[0].map(c, c.name)";
    eval(&shell, names, "pod.yaml -m builtin:pod-security --policy privileged")
        .prints(r#"["app","sidecar"]"#);
}

#[test]
fn eval_points_at_an_error() {
    let shell = shell();
    let ran = eval(&shell, "true &&\n  objet.kind == 'Pod'", "pod.yaml").exits(2);
    ran.says("--> expression:2:3")
        .says("   |   objet.kind == 'Pod'\n   |   ^\n")
        .says("did you mean `object`?");
    let ran = eval(&shell, "has(object.spec.hostNetwrk)", "pod.yaml").exits(0).prints("false");
    ran.says("note: expression:1:17").says("did you mean `hostNetwork`?");
    eval(&shell, "params.max", "pod.yaml").exits(2).says("give `--params FILE`");
    let ran = eval(&shell, "object.spec.containers.all(c, c.imag != '')", "pod.yaml").exits(1);
    ran.prints("c  =>  object.spec.containers[0]").prints("c.imag  =>  error: no such key: imag");
}

#[test]
fn no_value_shows_a_secret_or_what_is_made_of_one() {
    let shell = Shell::with(&[("in.yaml", SECRET)]);
    let secrets = ["correct", "horse", "Y29ycmVjd", "Y29YCMVJD", "NzM5", "Zq7", "ZQ7", "\"q\""];
    for (expression, object, shown) in [
        ("object", "db", "(hidden)"),
        ("object.data.all(k, v, v.upperAscii() == '')", "db", "false"),
        ("{object.data.pin: [object.data.password]}", "db", "(hidden)"),
        ("object.spec.containers[0].env.map(e, e.value)", "web", "fast"),
        ("object.spec.containers[0].env.map(e, e.value.split(''))", "web", "(hidden)"),
        ("'%s'.format([object.spec.containers[0].env]).upperAscii()", "web", "(hidden)"),
    ] {
        shell.write("policy.yaml", policy("pods, secrets", &format!("[{expression}] == []")));
        for format in ["text", "json"] {
            let flags = format!("in.yaml --object {object} -o {format}");
            let evaluated =
                eval(&shell, expression, &format!("{flags} --steps")).exits(0).prints(shown);
            for ran in [evaluated, shell.run(&format!("explain -m policy.yaml {flags}")).exits(1)] {
                secrets.into_iter().fold(ran, Ran::never_shows);
            }
        }
    }
}

#[test]
fn an_explanation_of_a_large_object_stays_small() {
    let data: serde_json::Map<_, _> =
        (0..2000).map(|n| (format!("k{n}"), "v ".repeat(200).into())).collect();
    let object =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "big"}, "data": data});
    let policy = policy("configmaps", "object.data.exists(k, object.data[k] == '')");
    let shell = Shell::with(&[("big.json", &object.to_string()), ("policy.yaml", &policy)]);
    let ran = shell.run("explain -m policy.yaml big.json -o json").exits(1);
    assert!(ran.prints("1997 other elements are left out").stdout.len() < 20_000);
}

#[test]
fn the_api_servers_own_refusals_are_explained_and_can_be_expected_by_a_case() {
    let shell =
        Shell::with(&[("m/policy.yaml", NO_LATEST), ("m/tests/pod.yaml", &pod("Web_", "1"))]);
    shell
        .run("explain m/tests/pod.yaml")
        .exits(1)
        .prints("deny from kubernetes/validation: metadata.name: Invalid value");
    let cases = "cases:
- {name: as released, object: pod.yaml, expect: {allowed: true}}
- name: validated
  object: pod.yaml
  validate: true
  expect: {allowed: false, violations: [{policy: validation, message: metadata.name}]}";
    shell.write("m/tests/cases.yaml", cases);
    shell.run("test m").exits(0);
    shell.edit("m/tests/cases.yaml", "name: as released,", "name: valid, validate: true,");
    shell.run("test m").exits(1).prints("unexpected: deny from validation: metadata.name");
}
