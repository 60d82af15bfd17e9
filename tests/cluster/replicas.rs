//! Several replicas: the lease, and replicas that start and stop.

use std::thread;

use plimsoll_harness::await_value;
use serde_json::{Value, json};

use crate::{guest, support::*};

const LEASE: &str =
    "/apis/coordination.k8s.io/v1/namespaces/plimsoll-system/leases/plimsoll-operator";

#[test]
fn only_the_leader_writes_and_a_follower_takes_over_when_it_dies() {
    let stage = Stage::new();
    let flags = ["--lease-duration=5s"];
    let leader = stage.replica(&flags);
    leader.await_metric("plimsoll_leader", &[], 1.0);
    let follower = stage.operator(&flags);
    stage.install("rules", &[forbid("a")], json!({}));
    assert_refused(&stage.dry_run(&config_map(&["a"])), "`a` is forbidden");
    assert_eq!(follower.metric("plimsoll_leader", &[]), 0.0);
    assert!(!follower.log().contains("\"registered\""));

    drop(leader);
    stage.install("later", &[forbid("b")], json!({}));
    assert_eq!(follower.metric("plimsoll_leader", &[]), 1.0);
    assert_eq!(stage.get(LEASE).success()["spec"]["leaseTransitions"], 1);
}

#[test]
fn a_leader_that_finds_its_lease_taken_steps_down() {
    let stage = Stage::new();
    let operator = stage.operator(&["--lease-duration=5s"]);
    operator.await_metric("plimsoll_leader", &[], 1.0);
    let taken = json!({"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}});
    stage.patch(LEASE, &taken).success();
    operator.await_metric("plimsoll_leader", &[], 0.0);
    operator.stop();
    assert_eq!(stage.get(LEASE).success()["spec"]["holderIdentity"], "another");
}

#[test]
fn a_rolling_restart_fails_no_request() {
    let stage = Stage::new();
    let old = stage.operator(&["--shutdown-delay=1h"]);
    stage.install("rules", &[forbid("a")], json!({}));

    let mut new = None;
    let request = || assert_refused(&stage.dry_run(&config_map(&["a"])), "`a` is forbidden");
    under_load(request, || {
        let replacement = new.insert(stage.replica(&[]));
        old.terminate();
        await_value("readiness to fail", || old.probe("/readyz"), |code| *code == Some(503));
        assert_eq!(old.probe("/healthz"), Some(200));
        stage.service.route_to(&[replacement.address]);
        // The API server drops its open connections, because the old replica tells it to.
        let served = || replacement.metric("plimsoll_admission_requests_total", &[]);
        await_value("traffic to move", served, |count| *count >= 50.0);
        replacement.await_metric("plimsoll_leader", &[], 1.0);
        old.stop();
    });
}

#[test]
fn shutting_down_answers_the_request_in_flight_and_releases_the_lease() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    let route = json!({"rules": [rule("", "secrets", "CREATE")], "policies": ["slow"]});
    guest::write_source(&stage.files, "slow", &[route], None);
    stage.declare("slow", json!({"limits": {"timeoutSeconds": 3, "fuel": 1_u64 << 50}}));
    stage.await_active("slow");

    thread::scope(|scope| {
        let request = scope.spawn(|| stage.dry_run(&secret(&[])));
        operator.await_metric("plimsoll_module_calls_in_flight", &[], 1.0);
        operator.stop();
        assert_refused(&request.join().unwrap(), "module `slow` ran out of time");
    });
    assert_eq!(stage.get(LEASE).success()["spec"]["holderIdentity"], Value::Null);
}
