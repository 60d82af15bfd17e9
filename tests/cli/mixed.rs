//! A source that mixes the policies of Kyverno, Gatekeeper and conftest with a native one.

use std::process::Command;

use serde_json::{Value, json};

use crate::shell::*;

const BAD: &str = "
apiVersion: v1
kind: Pod
metadata: {name: bad}
spec: {hostNetwork: true, containers: [{name: app, image: 'redis:latest'}]}
";

fn mixed() -> Shell {
    let shell = Shell::with(&[("bad.yaml", BAD)]);
    let source = repository("tests/policies/mixed");
    plimsoll_harness::succeed(Command::new("cp").args(["-r", &source]).arg(shell.path("rules")));
    shell
}

/// The action, policy and message of each violation.
fn violations(ran: &Ran) -> Vec<String> {
    let report = ran.json();
    let all = report["results"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|it| it["violations"].as_array().unwrap());
    let line =
        |it: &Value| ["action", "policy", "message"].map(|key| it[key].as_str().unwrap()).join(" ");
    all.map(line).collect()
}

fn ingress(name: &str, host: &str) -> String {
    let metadata = json!({"name": name, "namespace": "shop"});
    let spec = json!({"rules": [{"host": host}]});
    format!(
        "---\n{}\n",
        json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata, "spec": spec})
    )
}

#[test]
fn each_violation_has_its_peers_own_message_from_a_folder_and_from_a_built_module() {
    let shell = mixed();
    shell.run("build --strict rules -o rules.wasm").exits(0);
    for module in ["rules", "rules.wasm"] {
        let mut found =
            violations(&shell.run(&format!("check -m {module} -o json bad.yaml")).exits(1));
        found.sort();
        assert_eq!(
            found,
            [
                "deny main.deny_host the host's network is off limits",
                r#"deny own-registry container "app" is not from ["registry.example/"]"#,
                "deny require-team the label team is required",
                "warn main.warn app has no fixed tag",
            ]
        );
    }
}

#[test]
fn settings_exemptions_and_baselines_work_for_each_kind_also_beside_another_module() {
    let shell = mixed();
    shell.write(
        "values.yaml",
        "
policies:
  require-team: {action: warn}
  own-registry: {params: {prefixes: [redis]}}
  main.warn: {action: 'off'}
exemptions: [{policy: main.deny_*, names: [bad]}]
conftest: {failurePolicy: Fail}
",
    );
    shell.write("other.yaml", policy("secrets", "true"));
    for modules in ["-m rules", "-m rules -m other.yaml"] {
        let ran = shell.run(&format!("check {modules} -f values.yaml -o json bad.yaml")).exits(0);
        assert_eq!(violations(&ran), ["warn require-team the label team is required"]);
    }
    shell.run("check -m rules --baseline known.yaml --update-baseline bad.yaml").exits(0);
    shell.run("check -m rules --baseline known.yaml bad.yaml").exits(0);
}

#[test]
fn explain_and_diff_name_each_kind() {
    let shell = mixed();
    let explained = shell.run("explain -m rules bad.yaml").exits(1);
    let explained = explained.prints("count(deny_host)").prints("count(violation)");
    explained.prints("object.metadata.?labels.team").prints("templates/registries.yaml:21");
    shell
        .run("explain -m rules --policy unique-address bad.yaml")
        .prints("`match.kinds` does not list");

    shell.run("build rules -o old.wasm").exits(0);
    shell.edit("rules/constraints/registries.yaml", "registry.example/", "redis");
    shell.edit("rules/policy/host.rego", "input.spec.hostNetwork", "input.spec.hostPID");
    shell.edit("rules/kyverno/policies.yaml", "labels.team", "name");
    let differences = shell.run("diff old.wasm rules bad.yaml").exits(1).prints("deny → allow");
    differences.prints("own-registry").prints("main.deny_host").prints("require-team");
}

#[test]
fn only_a_module_with_rego_has_the_interpreter() {
    let shell = mixed();
    let built = |source: &str| {
        shell.run(&format!("build {source} -o out.wasm")).exits(0);
        let bytes = shell.read("out.wasm");
        (bytes.windows(17).any(|it| it == b"internal.member_2"), bytes.len())
    };
    let (native, kyverno, rego) =
        (built("rules/unique-hosts.yaml"), built("rules/kyverno"), built("rules"));
    assert_eq!([native.0, kyverno.0, rego.0], [false, false, true]);
    assert!(native.1 < kyverno.1 && kyverno.1 < rego.1);
}

#[test]
fn the_peers_suites_run_as_they_are_and_fail_for_the_right_reason() {
    let shell = mixed();
    let ran = shell.run("test rules").exits(0).says("ran 7 cases: 7 passed");
    ran.says("1 case would pass with any expectation")
        .prints("ConfigMap default/other is fail (not checked");
    shell.run("test rules/tests/suite.yaml --filter taken").exits(0).says("ran 1 case:");

    shell.edit("rules/kyverno/policies.yaml", "'shared'", "'own'");
    shell.edit("rules/kyverno/policies.yaml", "== 'legacy'", "== 'other'");
    shell.edit("rules/tests/objects/old.yaml", "db.example", "cache.example");
    let ran = shell.run("test rules").exits(1).says("4 passed, 3 failed");
    let ran = ran.prints("the patched object differs at /spec/subdomain");
    ran.prints("expected skip, but the result is fail")
        .prints("expected 1 violation matching `^Service o.d `, but found 0");

    shell.edit("rules/tests/suite.yaml", "objects/old.yaml", "objects/gone.yaml");
    shell.run("test rules").exits(2).says("names `objects/gone.yaml`, which does not exist");
}

#[test]
fn a_lookup_among_many_objects_brings_only_those_that_match() {
    let shell = mixed();
    shell.write(
        "stored.yaml",
        String::from_iter(
            (0..3000).map(|at| ingress(&format!("i{at}"), &format!("h{at}.example"))),
        ),
    );
    shell.write(
        "new.yaml",
        ingress("new", "h7.example")
            + &ingress("i8", "h8.example")
            + &ingress("free", "free.example"),
    );
    // Reading all the stored objects would take more fuel than this.
    let spec = "{source: {file: rules/unique-hosts.yaml}, limits: {fuel: 3000000}, grants: {read: [{apiGroup: networking.k8s.io, kind: Ingress}]}}";
    shell.write("hosts.yaml", format!("{{apiVersion: plimsoll.dev/v1alpha1, kind: Module, metadata: {{name: hosts}}, spec: {spec}}}"));
    let ran = shell.run("check -m hosts.yaml --facts stored.yaml -o json new.yaml").exits(1);
    assert_eq!(violations(&ran), ["deny unique-hosts the host belongs to Ingress i7"]);
}
