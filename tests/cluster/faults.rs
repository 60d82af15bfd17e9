//! Modules that do not answer.

use std::thread;

use plimsoll_harness::await_value;
use serde_json::{Value, json};

use crate::{guest, support::*};

/// Installs a module that loops forever on a Secret, and on a ServiceAccount, where the fault is
/// ignored.
fn install_runaway(stage: &Stage, seconds: u32) {
    let route = |resource, failure, policy| -> Value {
        json!({"rules": [rule("", resource, "CREATE")], "failurePolicy": failure, "policies": [policy]})
    };
    let routes =
        [route("secrets", "Fail", "strict"), route("serviceaccounts", "Ignore", "lenient")];
    guest::write_source(&stage.files, "runaway", &routes, None);
    stage.declare("runaway", json!({"limits": {"timeoutSeconds": seconds, "fuel": 1_u64 << 50}}));
    stage.await_active("runaway");
}

#[test]
fn a_module_is_stopped_at_its_own_deadline_and_its_failure_policy_applies() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    install_runaway(&stage, 1);
    assert_eq!(stage.webhooks("runaway")[0]["timeoutSeconds"], 3);

    let refused = stage.dry_run(&secret(&[]));
    assert_refused(
        &refused,
        "module `runaway` ran out of time (the limit is 1 s), for policy `strict`",
    );
    let account =
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "trial"}});
    let ignored = stage.dry_run(&account);
    ignored.success();
    assert!(
        ignored.warnings[0].contains("not checked: module `runaway` ran out of time"),
        "{ignored:?}"
    );
    assert!(operator.metric("plimsoll_module_faults_total", &["reason=\"timeout\""]) >= 2.0);

    stage.declare("runaway", json!({"limits": {"timeoutSeconds": 600, "fuel": 1000}}));
    stage.await_active("runaway");
    assert_refused(&stage.dry_run(&secret(&[])), "ran out of fuel (the limit is 1000)");
    assert_eq!(stage.webhooks("runaway")[0]["timeoutSeconds"], 30);
}

#[test]
fn a_runaway_module_sheds_its_own_load_and_starves_no_other() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    stage.install("rules", &[forbid("a")], json!({}));
    install_runaway(&stage, 3);

    // More requests than the runtime has sandboxes.
    let refusals: Vec<_> = thread::scope(|scope| {
        let flood: Vec<_> =
            (0..70).map(|_| scope.spawn(|| stage.dry_run(&secret(&[])).refusal())).collect();
        while !flood.iter().all(|request| request.is_finished()) {
            assert_refused(&stage.dry_run(&config_map(&["a"])), "`a` is forbidden");
        }
        flood.into_iter().map(|request| request.join().unwrap().unwrap()).collect()
    });
    let count = |text| refusals.iter().filter(|refusal| refusal.contains(text)).count();
    assert!(count("module `runaway` has too many requests waiting") > 0, "{refusals:#?}");
    assert!(count("module `runaway` ran out of time") > 0, "{refusals:#?}");
    assert_eq!(operator.metric("plimsoll_module_faults_total", &["module=\"rules\""]), 0.0);
}

#[test]
fn each_request_that_overload_lets_pass_is_counted_and_logged_by_name() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    install_runaway(&stage, 2);
    let names: Vec<_> = (0..40).map(|number| format!("unchecked-{number}")).collect();
    let warnings = in_parallel(&names, |name| {
        let reply = stage.dry_run(
            &json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}),
        );
        reply.success();
        reply.warnings.concat()
    });
    let shed = warnings.iter().filter(|it| it.contains("too many requests waiting")).count();
    let counted = |labels| operator.metric("plimsoll_admission_unchecked_total", labels);
    assert!(shed > 0, "{warnings:#?}");
    assert_eq!([counted(&["reason=\"overloaded\""]), counted(&[])], [shed as f64, 40.0]);
    for name in names {
        let is_it = |line: &str| {
            line.contains(&format!("\"{name}\"")) && line.contains("admitted_unchecked")
        };
        await_value(&name, || operator.log(), |log| log.lines().any(is_it));
    }
}
