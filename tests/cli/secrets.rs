//! A marker in every input that can be secret, and in no output of any command.

use plimsoll_harness::{
    Server, http,
    markers::{assert_unmarked, marker, stored},
};
use serde_json::{Value, json};

use crate::shell::{Ran, Shell, mutation};

/// An expression for all that a policy can see.
const EVERYTHING: &str = "'public-word ' + \
    [object.?data.orValue({}), oldObject.?data.orValue({}), params.data, \
     object.metadata.?annotations.orValue({})].map(m, m.transformList(_, v, string(v))).flatten().join(' ') \
    + ' ' + object.?spec.containers.orValue([]).map(c, c.env[0].value + ' ' + c.args[1]).join(' ')";

#[track_caller]
fn unmarked(ran: Ran) -> Ran {
    assert_unmarked("the command", &format!("{}\n{}", ran.stdout, ran.stderr));
    ran
}

/// A policy that quotes everything in a denial, a warning and an audit annotation.
fn policy(holds: bool) -> String {
    let group = "admissionregistration.k8s.io/v1";
    let policy = json!({
        "apiVersion": group, "kind": "ValidatingAdmissionPolicy", "metadata": {"name": "tell"},
        "spec": {
            "paramKind": {"apiVersion": "v1", "kind": "Secret"},
            "matchConstraints": {"resourceRules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["secrets", "pods"]},
            ]},
            "validations": [{"expression": holds.to_string(), "messageExpression": EVERYTHING.replace("oldObject.", "variables.old.")}],
            "variables": [{"name": "old", "expression": "oldObject == null ? object : oldObject"}],
            "auditAnnotations": [{"key": "told", "valueExpression": "'it is ' + string(params.data.key)"}],
        },
    });
    let binding = |action: &str| {
        let parameter =
            json!({"name": "parameter", "namespace": "shop", "parameterNotFoundAction": "Deny"});
        json!({
            "apiVersion": group, "kind": "ValidatingAdmissionPolicyBinding", "metadata": {"name": action.to_lowercase()},
            "spec": {"policyName": "tell", "validationActions": [action], "paramRef": parameter},
        })
    };
    documents(&[policy, binding("Deny"), binding("Warn")])
}

fn documents(all: &[Value]) -> String {
    all.iter().map(|document| format!("---\n{document}\n")).collect()
}

fn secret(name: &str, place: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": "shop"}, "data": {"key": stored(place)}})
}

fn objects() -> [Value; 2] {
    let mut login = secret("login", "Data");
    let applied = json!({"kind": "Secret", "stringData": {"key": marker("Applied")}});
    login["stringData"] = json!({"typed": marker("Typed")});
    login["metadata"]["annotations"] =
        json!({"kubectl.kubernetes.io/last-applied-configuration": applied.to_string()});
    let container = json!({
        "name": "app", "image": "app:1", "args": ["--api-token", marker("Argument")],
        "env": [{"name": "DB_PASSWORD", "value": marker("Env")}, {"name": "COPY", "value": marker("Env")}],
    });
    let metadata = json!({"name": "web", "namespace": "shop"});
    [
        login,
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [container]}}),
    ]
}

fn admission() -> Shell {
    Shell::with(&[
        ("tell.yaml", &policy(false)),
        ("quiet.yaml", &policy(true)),
        ("objects.yaml", &documents(&objects())),
        ("old.yaml", &documents(&[secret("login", "Old")])),
        ("facts.yaml", &documents(&[secret("parameter", "Parameter")])),
    ])
}

#[test]
fn no_report_of_check_shows_a_secret() {
    let shell = admission();
    let copy = "[JSONPatch{op: 'add', path: '/metadata/labels', value: {'copy': \
                has(object.data) ? string(object.data.key).replace('=', '') : string(object.spec.containers[0].env[0].value)}}]";
    shell.write("copy.yaml", mutation("copy", copy));
    for format in ["text", "short", "json", "sarif", "junit", "github"] {
        let check = format!("check objects.yaml -o {format} --facts facts.yaml");
        unmarked(shell.run(&format!("{check} -m tell.yaml --old old.yaml")).exits(1))
            .prints("public-word [redacted] [redacted] [redacted] [redacted]");
        unmarked(shell.run(&format!("{check} -m copy.yaml --show-mutations")).exits(0))
            .prints("(hidden)");
    }
}

#[test]
fn an_error_about_a_malformed_secret_does_not_quote_it() {
    let shell = admission();
    let head = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n";
    for body in [
        "data: {key: @@!}",
        "data: @@",
        "stringData: {key: [@@]}",
        "stringData: {key: \"@@}",
        "stringData: {key: *@@}",
        "stringData: {key: !!int @@}",
        "stringData: {key: @@, key: @@}\ntype: [1]",
    ] {
        shell.write("bad.yaml", format!("{head}{}\n", body.replace("@@", &marker("Bad"))));
        for format in ["text", "json"] {
            unmarked(
                shell.run(&format!("check -m builtin:pod-security bad.yaml -o {format}")).exits(2),
            );
        }
    }
}

#[test]
fn diff_test_and_krm_show_no_secret() {
    let shell = admission();
    for format in ["text", "json", "markdown"] {
        let diff = "diff quiet.yaml tell.yaml objects.yaml --old old.yaml --facts facts.yaml";
        unmarked(shell.run(&format!("{diff} -o {format}")).exits(1)).prints("public-word");
    }

    shell.write("rules/policy.yaml", policy(false));
    let case = |object: Value| json!({"name": object["kind"], "object": object, "expect": {"allowed": true, "object": {"stringData": {"a": "b"}, "spec": {"containers": 1}}}});
    let cases = json!({"facts": [secret("parameter", "Parameter")], "cases": objects().map(case)});
    shell.write("rules/tests/cases.yaml", cases.to_string());
    for format in ["text", "json"] {
        unmarked(shell.run(&format!("test rules -o {format}")).exits(1)).prints("public-word");
    }

    let spec = json!({"source": {"file": "tell.yaml"}, "grants": {"read": [{"kind": "Secret"}]}});
    let config = json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Module", "metadata": {"name": "tell"}, "spec": spec});
    let list = json!({"kind": "ResourceList", "functionConfig": config, "items": objects()});
    let ran = shell.pipe(&["krm", "--facts", "facts.yaml"], list.to_string().as_bytes()).exits(1);
    let list = plimsoll_yaml::read_one(ran.stdout.as_bytes()).unwrap().unwrap().value;
    // The items are the function's output, and pass through unchanged.
    assert_eq!(list["items"], json!(objects()));
    unmarked(Ran { stdout: list["results"].to_string(), ..ran }).prints("public-word");
}

#[test]
fn serve_tells_the_api_server_everything_and_its_logs_nothing() {
    let shell = admission();
    let flags = "-m tell.yaml --facts facts.yaml --decision-log log --log-level debug";
    let server = Server::serve(shell.command(&[]), &flags.split(' ').collect::<Vec<_>>());
    for (object, resource) in objects().into_iter().zip(["secrets", "pods"]) {
        let old = if resource == "secrets" { secret("login", "Old") } else { object.clone() };
        let request = json!({
            "uid": "1", "operation": "UPDATE", "namespace": "shop", "name": object["metadata"]["name"],
            "kind": {"group": "", "version": "v1", "kind": object["kind"]},
            "resource": {"group": "", "version": "v1", "resource": resource},
            "userInfo": {}, "object": object, "oldObject": old,
        });
        let review = json!({"apiVersion": "admission.k8s.io/v1", "request": request}).to_string();
        let answer =
            http::send(server.address, None, "POST", "/validate", review).unwrap().success();
        let message = &answer["response"]["status"]["message"];
        assert!(message.to_string().contains(&stored("Parameter")), "{answer}");
    }
    server.terminate();
    assert!(server.await_exit().success());
    assert_eq!(server.log().matches("\"denied\"").count(), 2);
    assert_unmarked("the log", &server.log());
    assert_unmarked("the decision log", &String::from_utf8(shell.read("log")).unwrap());
    unmarked(shell.run("replay log -m quiet.yaml")).prints("2 redacted");
}

#[test]
fn replay_does_not_show_a_secret_that_only_the_new_version_reads() {
    let shell = admission();
    shell.write("first.yaml", crate::shell::policy("pods", "true"));
    let server = Server::serve(shell.command(&[]), &["-m", "first.yaml", "--decision-log", "log"]);
    let request = json!({
        "uid": "1", "operation": "CREATE", "namespace": "shop", "name": "web", "userInfo": {},
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "resource": {"group": "", "version": "v1", "resource": "pods"},
        "object": {"kind": "Pod", "metadata": {"name": "web"}},
    });
    let review = json!({"apiVersion": "admission.k8s.io/v1", "request": request}).to_string();
    http::send(server.address, None, "POST", "/validate", review).unwrap().success();
    server.stop();
    unmarked(shell.run("replay log -m tell.yaml --facts facts.yaml").exits(1))
        .prints("public-word [redacted]");
}

fn component(template: &str) -> Shell {
    let site = json!({
        "apiVersion": "plimsoll.dev/v1alpha1", "kind": "Site", "metadata": {"name": "oslo"},
        "spec": {"components": {"db": {"enabled": true, "apiKey": marker("Site")}}},
    });
    Shell::with(&[
        ("db/module.yaml", "{name: db, version: 1.0.0, kind: render}"),
        ("db/values.yaml", &json!({"token": marker("Default")}).to_string()),
        ("db/templates/all.yaml", template),
        ("site.yaml", &site.to_string()),
        ("values.yaml", &json!({"password": marker("Setting")}).to_string()),
    ])
}

#[test]
fn a_components_errors_and_diffs_show_no_value_that_is_secret() {
    let all = "public-word {{ values.token }} {{ values.password }} {{ values.apiKey }}";
    let config = |text: &str| {
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata:\n  note: \"{text}\"\n"
        )
    };
    let shell = component(&config(all));
    shell.write("old/module.yaml", shell.read("db/module.yaml"));
    shell.write("old/templates/all.yaml", config("none"));
    unmarked(shell.run("diff old db site.yaml -f values.yaml").exits(1)).prints("public-word");

    let case =
        json!({"name": "a", "site": "../../site.yaml", "expect": {"snapshot": "snapshots/a.yaml"}});
    shell.write("db/tests/cases.yaml", json!({"cases": [case]}).to_string());
    shell.write("db/tests/snapshots/a.yaml", documents(&[secret("gone", "Snapshot")]));
    unmarked(shell.run("test db -f values.yaml").exits(1))
        .prints("public-word")
        .prints("(old, hidden)");

    let failing =
        "{{ fail('public-word ' + values.token + ' ' + values.password + ' ' + values.apiKey) }}";
    shell.write("db/templates/all.yaml", config(failing));
    unmarked(shell.run("render -m db --site site.yaml -f values.yaml").exits(2))
        .says("public-word [redacted] [redacted] [redacted]");
}
