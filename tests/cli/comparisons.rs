//! The order and form of the examples of `diff`, which `replay` shares.

use serde_json::json;

use crate::shell::{Shell, policy};

fn needs(key: &str) -> String {
    let policy = policy("configmaps", &format!("has(object.data.{key})"));
    let mut policy = plimsoll_yaml::read_one(policy.as_bytes()).unwrap().unwrap().value;
    policy["metadata"]["name"] = format!("needs-{key}").into();
    format!("{policy}\n")
}

#[test]
fn a_changed_verdict_comes_before_any_number_of_changed_messages() {
    let object = |name: &str, data| {
        format!(
            "{}\n",
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
        )
    };
    let drafts: String =
        (0..5).map(|n| object(&format!("draft-{n}"), json!({"other": "a"}))).collect();
    let shell = Shell::with(&[
        ("old.json", &needs("team")),
        ("new.json", &(needs("team") + &needs("app") + &needs("owner"))),
        ("objects.json", &(drafts + &object("payments", json!({"team": "a", "app": "a"})))),
    ]);
    let report = shell.run("diff old.json new.json objects.json -o json").exits(1).json();
    let [first, second] = [0, 1].map(|index| &report["modules"][0]["changes"][index]);
    assert_eq!((&first["rule"], &first["changedVerdicts"]), (&json!("needs-owner"), &json!(1)));
    assert_eq!((&second["rule"], &second["changedVerdicts"]), (&json!("needs-app"), &json!(0)));
    let examples = first["examples"].as_array().unwrap().iter();
    let examples: Vec<_> = examples.map(|it| json!([it["line"], it["verdicts"]])).collect();
    assert_eq!(examples, [json!([6, ["allow", "deny"]]), json!([1, null]), json!([2, null])]);
    for format in ["text", "markdown"] {
        let command = format!("diff old.json new.json objects.json --examples 1 -o {format}");
        shell.run(&command).exits(1).prints("default/payments").prints("[allow → deny]");
    }
}

#[test]
fn a_changed_render_is_a_diff_without_secrets() {
    let template = |level: &str, token: &str| {
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: web}}\ndata: {{level: {level}, note: '````'}}\n---\n\
             apiVersion: v1\nkind: Secret\nmetadata: {{name: web}}\nstringData: {{a: {token}}}\n"
        )
    };
    let shell = Shell::with(&[
        ("old/module.yaml", "{name: web, version: 1.0.0, kind: render}"),
        ("new/module.yaml", "{name: web, version: 2.0.0, kind: render}"),
        ("old/templates/web.yaml", &template("info", "first-hunter2")),
        ("new/templates/web.yaml", &template("debug", "second-hunter2")),
    ]);
    let run = |format: &str| {
        shell.run(&format!("diff old new -o {format}")).exits(1).never_shows("hunter2")
    };
    run("text").prints("    -  level: info\n    +  level: debug\n").prints("(hidden, changed)");
    run("markdown").prints("`````diff\n@@ ").prints("\n+  level: debug\n");
    let example = &run("json").json()["modules"][0]["changes"][0]["examples"][0];
    assert_eq!(example["message"], r#""info" → "debug""#);
    assert!(
        example["diff"].as_str().unwrap().contains("-  level: info\n+  level: debug"),
        "{example}"
    );
}
