//! Changing a module while it serves.

use serde_json::json;

use crate::{guest, support::*};

#[test]
fn a_swap_on_two_replicas_drops_no_request_and_lets_no_violation_through() {
    let stage = Stage::new();
    let replicas = [stage.replica(&[]), stage.replica(&[])];
    stage.service.route_to(&[replicas[0].address, replicas[1].address]);
    // `no-a` is in every version, but each time on another route.
    let narrow = [forbid("a"), forbid_in("b", &["configmaps", "secrets"])];
    let wide = [forbid_in("a", &["configmaps", "secrets"]), forbid("c")];
    stage.mount("narrow", &narrow);
    stage.mount("wide", &wide);
    stage.install("rules", &narrow, json!({}));

    let request = || {
        stage.dry_run(&config_map(&["fine"])).success();
        assert_refused(&stage.dry_run(&config_map(&["a"])), "`a` is forbidden");
    };
    under_load(request, || {
        stage.mount("rules", &wide);
        stage.await_refusal(&secret(&["a"]), "`a` is forbidden");
        for (source, admitted, refused) in [("narrow", "c", "b"), ("wide", "b", "c")] {
            stage.declare("rules", json!({"source": {"file": stage.files.path().join(source)}}));
            let digest = stage.await_active("rules")["status"]["active"]["digest"].to_string();
            for replica in &replicas {
                replica.await_metric("plimsoll_module_info", &[&digest], 1.0);
            }
            stage.dry_run(&config_map(&[admitted])).success();
            assert_refused(&stage.dry_run(&config_map(&[refused])), "is forbidden");
        }
        stage.await_object(&registration_path("rules"), |found| {
            found["webhooks"].as_array().unwrap().len() == 1
        });
    });
    for replica in &replicas {
        assert_eq!(replica.metric("plimsoll_module_faults_total", &[]), 0.0);
    }
}

#[test]
fn a_bad_version_leaves_the_last_good_one_serving() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    let good = stage.install("rules", &[forbid("a")], json!({}));

    let misspelt = policy("misspelt", &[rule("", "secrets", "CREATE")], "objet.data == {}", "no");
    stage.mount("misspelt", &[misspelt]);
    let route = json!({"rules": [rule("", "secrets", "DESTROY")], "policies": ["p"]});
    guest::write_source(&stage.files, "unroutable", &[route], None);
    let file = |name| json!({"file": stage.files.path().join(name)});
    for (spec, reason, cause) in [
        (json!({"source": file("misspelt")}), "LoadRefused", "`objet`"),
        (json!({"source": file("absent")}), "SourceUnreadable", "absent"),
        (json!({"source": file("unroutable")}), "InvalidRules", "DESTROY"),
        (json!({"source": {"builtin": "pod-securty"}}), "SourceUnreadable", "`pod-security`"),
        (
            json!({"source": {"builtin": "pod-security"}, "settings": {"level": "lax"}}),
            "InvalidSettings",
            "level",
        ),
    ] {
        stage.declare("rules", spec);
        let module = stage.await_ready("rules", reason);
        assert_contains(&condition(&module, "Ready")["message"], cause);
        assert_eq!(condition(&module, "Ready")["status"], "False");
        assert_eq!(condition(&module, "Serving")["reason"], "LastGood");
        assert_eq!(module["status"]["active"], good["status"]["active"]);
        assert_refused(&stage.dry_run(&config_map(&["a"])), "`a` is forbidden");
    }
    assert_eq!(operator.metric("plimsoll_module_current", &[]), 0.0);
    assert_eq!(operator.probe("/readyz"), Some(200));
}

#[test]
fn a_file_is_loaded_when_it_appears_and_again_only_when_it_differs() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    stage.declare("rules", json!({}));
    stage.await_ready("rules", "SourceUnreadable");
    stage.mount("rules", &[forbid("a")]);
    stage.await_active("rules");

    // The module's recovery from a failure shows that the same content has been read again.
    stage.files.project("rules", &[("policies.yaml", "{")]);
    stage.await_ready("rules", "LoadRefused");
    stage.mount("rules", &[forbid("a")]);
    stage.await_active("rules");
    assert_eq!(operator.metric("plimsoll_module_loads_total", &["result=\"loaded\""]), 1.0);

    stage.mount("rules", &[forbid("b")]);
    stage.await_refusal(&config_map(&["b"]), "`b` is forbidden");
    stage.await_admission(&config_map(&["a"]));
}

#[test]
fn a_monitored_version_is_not_enforced_in_place_of_a_broken_one() {
    let stage = Stage::new();
    let _operator = stage.operator(&[]);
    stage.install("rules", &[forbid("a")], json!({"mode": "monitor"}));
    stage.declare("rules", json!({"mode": "enforce", "source": {"builtin": "absent"}}));
    assert_eq!(
        stage.await_ready("rules", "SourceUnreadable")["status"]["active"]["mode"],
        "monitor"
    );
    stage.dry_run(&config_map(&["a"])).success();
}

#[test]
fn the_api_server_refuses_a_module_that_could_never_load() {
    let stage = Stage::new();
    let _operator = stage.operator(&[]);
    let trial = |name: &str, spec| stage.dry_run(&module(name, "/rules".as_ref(), spec));
    trial(&"m".repeat(63), json!({})).success();
    assert_refused(&trial(&"m".repeat(64), json!({})), "metadata.name");
    assert_refused(
        &trial("m", json!({"source": {}})),
        "exactly one of `builtin`, `file` and `oci`",
    );
    assert_refused(&trial("m", json!({"source": {"builtin": "a", "file": "b"}})), "exactly one of");
    assert_refused(&trial("m", json!({"mode": "audit"})), "spec.mode");
    assert_refused(
        &trial("m", json!({"limits": {"timeoutSeconds": 0}})),
        "spec.limits.timeoutSeconds",
    );
}
