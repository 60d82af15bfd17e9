//! Secrets in the API server's refusals, which quote a component's objects.

use plimsoll_harness::markers::{assert_unmarked, marker};
use serde_json::{Value, json};

use super::support::*;
use crate::{
    secrets::assert_untold,
    support::{binding, module, policy, rule},
};

fn login(place: &str) -> Value {
    object("v1", "Secret", "login", json!({"stringData": {"key": marker(place)}}))
}

/// A Job whose secrets are known from its own `env`, from a Secret beside it, and from the
/// settings.
fn job(image: &str) -> Value {
    let container = json!({
        "name": "upgrade", "image": image, "args": [marker("Beside"), "VALUE"],
        "env": [{"name": "DB_PASSWORD", "value": marker("Env")}],
    });
    let pod = json!({"restartPolicy": "Never", "containers": [container]});
    object(
        "batch/v1",
        "Job",
        "upgrade",
        json!({"spec": {"suspend": true, "template": {"spec": pod}}}),
    )
}

#[test]
fn a_refused_change_and_its_preview_quote_no_secret_of_the_render() {
    let platform = Platform::new("sites-quoted");
    let operator = platform.start(&["--decision-log=-"]);
    let settings = json!({"value": marker("Setting"), "password": marker("Setting")});
    let release = |objects: &[Value]| {
        let source = platform.source("db", "per-site", objects);
        let grants = json!({"apply": [{"apiGroup": "*", "kind": "*"}]});
        platform.apply(&module("db", &source, json!({"grants": grants, "settings": settings})));
        source
    };
    let source = platform.source("db", "per-site", &[login("Beside"), job("db:1")]);
    let values = platform.files.write("values.json", settings.to_string());
    let flags = ["--diff", "-f", values.to_str().unwrap()];
    let wanted = site("oslo", json!({"db": {"enabled": true}}));
    let preview = |source, expected: &str| {
        let output = platform.render(source, &wanted, &flags);
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(text.contains(expected), "{text}");
        assert_unmarked("the preview", &text);
    };
    preview(&source, "image: db:1");

    release(&[login("Beside"), job("db:1")]);
    platform.apply(&wanted);
    platform.await_object("/apis/batch/v1/namespaces/sites-quoted/jobs/upgrade", |_| true);
    let changed = release(&[login("Beside"), job("db:2")]);
    platform.await_state("oslo", "db", "ImmutableField", "db:2");
    preview(&changed, "field is immutable");
    assert_untold(&platform, &operator, &[&format!("{SITES}/oslo")]);
}

#[test]
fn a_policy_that_refuses_a_secret_tells_neither_its_new_data_nor_its_old() {
    let platform = Platform::new("sites-refused");
    let operator = platform.start(&[]);
    platform.publish("db", &[login("Old")]);
    platform.enable("oslo", &["db"]);
    platform.await_state("oslo", "db", "Reconciled", "");

    let holds = "object.metadata.namespace != 'sites-refused' || object.data == oldObject.data";
    let mut frozen = policy("frozen", &[rule("", "secrets", "UPDATE")], holds, "no");
    let validation = &mut frozen["spec"]["validations"][0];
    validation["reason"] = "Forbidden".into();
    validation["messageExpression"] =
        "'from ' + oldObject.data.key + ' to ' + object.data.key".into();
    platform.install("frozen", &[frozen, binding("frozen", "Deny")], json!({}));
    platform.publish("db", &[login("New")]);
    platform.await_state("oslo", "db", "ReconcileError", "from [redacted] to [redacted]");
    assert_untold(&platform, &operator, &[&format!("{SITES}/oslo")]);
}
