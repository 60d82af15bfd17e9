//! Secrets that a Module is given must not appear in the output of the operator or `audit`.

use plimsoll_harness::{
    Server,
    markers::{assert_unmarked, marker, stored},
};
use serde_json::{Value, json};

use crate::support::{Stage, binding, config_map, policy, rule};

/// Searches all that the operator has written: its log, its metrics, Events and these statuses.
#[track_caller]
pub(crate) fn assert_untold(stage: &Stage, operator: &Server, paths: &[&str]) {
    for path in paths {
        assert_unmarked(path, &stage.get(path).success()["status"].to_string());
    }
    assert_unmarked("an Event", &stage.get("/api/v1/events").text);
    assert_unmarked("a metric", &operator.metrics());
    operator.terminate();
    assert!(operator.await_exit().success());
    assert_unmarked("the log", &operator.log());
}

pub(crate) fn secret(namespace: &str, name: &str, place: &str) -> Value {
    let metadata = json!({"namespace": namespace, "name": name});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"key": stored(place)}})
}

#[test]
fn only_the_api_server_hears_what_a_policy_says_of_a_secret() {
    let stage = Stage::new();
    let operator = stage.operator(&["--decision-log=-", "--log-level=debug"]);
    stage.namespace("told");
    stage.let_operator_read("", "secrets");
    stage.apply(&secret("told", "parameter", "Parameter"));
    let mut trial = config_map(&["told"]);
    trial["metadata"]["namespace"] = "told".into();
    stage.apply(&trial);

    let holds = "object.metadata.namespace != 'told'";
    let mut tell = policy("tell", &[rule("", "configmaps", "CREATE")], holds, "no");
    tell["spec"]["paramKind"] = json!({"apiVersion": "v1", "kind": "Secret"});
    tell["spec"]["validations"][0]["messageExpression"] = "'it is ' + params.data.key".into();
    let mut bound = binding("tell", "Deny");
    bound["spec"]["paramRef"] =
        json!({"name": "parameter", "namespace": "told", "parameterNotFoundAction": "Deny"});
    stage.install("tell", &[tell, bound], json!({"grants": {"read": [{"kind": "Secret"}]}}));
    trial["metadata"]["name"] = "another".into();
    stage.await_refusal(&trial, &stored("Parameter"));

    for format in ["text", "json"] {
        let (code, out, errors) = stage.run(&format!("audit -m tell -n told -o {format}"));
        assert!(code == Some(1) && out.contains("it is [redacted]"), "{out}{errors}");
        assert_unmarked("audit", &(out + &errors));
    }

    // A guest's complaint about a setting quotes the value that it was given.
    let settings = json!({"password": marker("Setting"), "defaultAction": marker("Setting")});
    stage.declare("tell", json!({"settings": settings}));
    stage.await_object(&crate::support::module_path("tell"), |module| {
        crate::support::condition(module, "Serving")["reason"] == "LastGood"
            && crate::support::condition(module, "Ready")["reason"] != "Loading"
    });
    assert_untold(&stage, &operator, &[&crate::support::module_path("tell")]);
}
