//! The control plane stops and restarts under load.

use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use plimsoll_harness::{Load, await_value};
use serde_json::{Value, json};

use crate::support::*;

const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";

#[test]
fn restarts_and_the_loss_of_the_leader_admit_nothing_wrongly_and_lose_no_decision() {
    let stage = Stage::of_its_own();
    let logs = ["a", "b"].map(|name| stage.files.path().join(format!("{name}.jsonl")));
    let start = |log: &std::path::Path| {
        stage.replica(&["--lease-duration=4s", &format!("--decision-log={}", log.display())])
    };
    let leader = start(&logs[0]);
    leader.await_metric("plimsoll_leader", &[], 1.0);
    let follower = start(&logs[1]);
    stage.service.route_to(&[leader.address, follower.address]);
    // The policy reads a fact, whose watch must survive each restart.
    let mut rule = forbid("a");
    rule["spec"]["validations"][0]["expression"] =
        "!has(object.data) || !(namespaceObject.metadata.labels.forbidden in object.data)".into();
    let forbid_key = |key: &str| {
        drop(
            stage
                .patch(
                    "/api/v1/namespaces/default",
                    &json!({"metadata": {"labels": {"forbidden": key}}}),
                )
                .success(),
        )
    };
    forbid_key("a");
    stage.install("rules", &[rule], json!({}));

    let (next, denied) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let request = || {
        let number = next.fetch_add(1, Relaxed);
        let (mut object, is_wrong) =
            (config_map(&[["a", "b"], ["c", "d"]][number % 2]), number.is_multiple_of(2));
        object["metadata"]["name"] = format!("trial-{number}").into();
        // During an outage a request may fail, but the policy must never deny a valid one.
        let refusal = stage.attempt("POST", CONFIG_MAPS, &object).filter(|it| !it.is_success());
        if refusal.is_some_and(|it| it.text.contains("`a` is forbidden")) {
            assert!(is_wrong, "{object}");
            denied.fetch_add(1, Relaxed);
        }
    };
    let await_denials = || {
        let target = denied.load(Relaxed) + 10;
        await_value("decisions to go on", || denied.load(Relaxed), |count| *count >= target);
    };
    under_load(request, || {
        for (program, key, other) in [("kube-apiserver", "b", "a"), ("etcd", "a", "b")] {
            let sent = next.load(Relaxed);
            let stays_ready = || {
                [&leader, &follower]
                    .iter()
                    .for_each(|it| assert_eq!(it.probe("/readyz"), Some(200)))
            };
            stage.restart(program, || {
                // Long enough for the lease to be lost. Requests hang while etcd is down.
                await_value(
                    "the leader to step down",
                    || {
                        leader.metric("plimsoll_leader", &[])
                            + follower.metric("plimsoll_leader", &[])
                    },
                    |it| *it == 0.0,
                );
                stays_ready();
            });
            await_denials();
            assert!(next.load(Relaxed) > sent);
            forbid_key(key);
            stage.await_refusal(&config_map(&[key]), "is forbidden");
            stage.await_admission(&config_map(&[other]));
        }
        let leads =
            || [&leader, &follower].iter().position(|it| it.metric("plimsoll_leader", &[]) == 1.0);
        let [old, new] = match await_value("a leader", leads, Option::is_some) {
            Some(0) => [&leader, &follower],
            _ => [&follower, &leader],
        };
        stage.service.route_to(&[new.address]);
        old.terminate();
        old.await_exit();
        new.await_metric("plimsoll_leader", &[], 1.0);
        await_denials();
    });
    [leader, follower].into_iter().for_each(|it| it.stop());

    let read = |log| std::fs::read_to_string(log).unwrap();
    let records: Vec<Value> =
        logs.map(read).concat().lines().map(|line| line.parse().unwrap()).collect();
    let stored = stage.get(CONFIG_MAPS).success();
    let trials: Vec<_> = stored["items"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["metadata"]["name"] != "kube-root-ca.crt")
        .collect();
    assert!(trials.len() > 30);
    for object in trials {
        assert!(object["data"].get("a").is_none(), "{object}");
        let allows = |it: &Value| {
            it["input"]["request"]["name"] == object["metadata"]["name"]
                && it["answer"]["allowed"] == true
        };
        assert!(records.iter().any(allows), "{object} has no record");
    }
    assert!(
        records.iter().filter(|it| it["answer"]["allowed"] == false).count()
            >= denied.load(Relaxed)
    );
}

#[test]
fn every_request_of_a_flood_gets_its_own_verdict() {
    let files = plimsoll_harness::Scratch::default();
    let rules = files.write("rules.yaml", yaml(&[forbid("a")]));
    let server = plimsoll_harness::Server::serve(
        plimsoll(),
        &["-m", rules.to_str().unwrap(), "--log-level=error"],
    );
    // Large requests are too slow for the inline path, and so take the queued one.
    let review = |(key, size): (&str, usize)| {
        let mut object = config_map(&[key]);
        object["padding"] = vec![0; size].into();
        let resource = json!({"group": "", "version": "v1", "resource": "configmaps"});
        let request = json!({"uid": key, "operation": "CREATE", "namespace": "shop", "resource": resource, "object": object});
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
            .to_string()
    };
    let bodies = [("a", 0), ("b", 0), ("a", 30_000), ("b", 30_000)].map(review);
    let served = Load {
        address: server.address,
        path: "/validate",
        bodies: &bodies,
        connections: 8,
        duration: Duration::from_secs(1),
    }
    .run();
    let verdict = |(_, body): &(usize, String)| {
        let response = &body.parse::<Value>().unwrap()["response"];
        json!([response["uid"], response["allowed"]])
    };
    assert_eq!(
        served.responses.keys().map(verdict).collect::<Value>(),
        json!([["a", false], ["b", true], ["a", false], ["b", true]])
    );
    assert_eq!(
        server.metric("plimsoll_admission_requests_total", &[]),
        served.times("").len() as f64
    );
    assert_eq!(server.metric("plimsoll_module_faults_total", &[]), 0.0);
}

#[test]
fn the_dashboard_shows_only_metrics_that_the_operator_has() {
    let stage = Stage::new();
    let page = stage.operator(&["--listen-address=127.0.0.1:0"]).metrics();
    let dashboard: Value = include_str!("../../deploy/grafana/plimsoll.json").parse().unwrap();
    for panel in dashboard["panels"].as_array().unwrap() {
        let query = panel["targets"][0]["expr"].as_str().unwrap();
        let name = query[query.find("plimsoll_").unwrap()..].split('{').next().unwrap();
        let family = name.trim_end_matches("_total").trim_end_matches("_bucket");
        assert!(page.contains(&format!("# TYPE {family} ")), "{name} is not in {page}");
    }
}
