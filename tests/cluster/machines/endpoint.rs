//! Routes, and where Machines are found.

use serde_json::{Value, json};

use super::{
    proxy::{deploy, deployed, kubectl},
    support::{ABSENT, NAMED, Store, UNAVAILABLE, outcome, tagged},
};
use crate::support::{Stage, under_load};

#[test]
fn the_routes_are_those_of_aks_flex_controller() {
    let store = Store::new("machine-routes");
    let (operator, endpoint) = store.serve();
    for (method, path) in [("GET", "/healthz"), ("POST", "/readyz")] {
        let reply = endpoint.send(method, path, "");
        assert_eq!((reply.code, &*reply.text), (200, "ok\n"));
    }
    assert_eq!(endpoint.outcome("n1"), UNAVAILABLE);
    assert!(!endpoint.get("n1").text.contains(NAMED));
    let complaint = operator.await_log("cannot tell whether a Machine exists");
    assert!(complaint["error"].as_str().unwrap().contains(NAMED), "{complaint}");

    let known = json!({
        "id": "/machines/n1",
        "name": "another-name",
        "type": "Microsoft.ContainerService/managedClusters/agentPools/machines",
        "properties": {"eTag": "7", "provisioningState": "Succeeded", "kubernetes": {
            "orchestratorVersion": "1.34.3",
            "currentOrchestratorVersion": "1.33.0",
            "maxPods": 110,
            "nodeLabels": {"pool": "edge"},
            "nodeTaints": ["a=b:NoSchedule"],
            "kubeletConfig": {"imageGcHighThreshold": 85, "imageGcLowThreshold": 80},
        }},
    });
    let mut written = known.clone();
    written["note"] = "private".into();
    written["properties"]["kubernetes"]["note"] = "private".into();
    store.fill(NAMED, &[("n1.json", &written.to_string())]);
    endpoint.await_without_404("n1", "7");
    assert_eq!(endpoint.get("n1").success(), known);

    let large = "x".repeat(1 << 20);
    for (method, path, body, expected) in [
        ("GET", "/machines/n1/?api-version=1", "", "7"),
        ("GET", "/machines/n%31", "", "7"),
        ("PUT", "/machines/n1", &*tagged("8"), "7"),
        ("POST", "/machines/n1", &large, "7"),
        ("PUT", "/machines/n2", &tagged("8"), ABSENT),
        ("GET", "/machines/n2", "", ABSENT),
        ("GET", "/machines/N1", "", ABSENT),
        ("DELETE", "/machines/n1", "", "405 MethodNotAllowed"),
        ("PATCH", "/machines/n1", "", "405 MethodNotAllowed"),
        ("GET", "/machines/n1/status", "", "405 MethodNotAllowed"),
        ("GET", "/machines/", "", "400 InvalidMachineName"),
        ("DELETE", "/machines/n1/other", "", "400 InvalidMachineName"),
        ("GET", "/machines/a%2Fb", "", "400 InvalidMachineName"),
    ] {
        assert_eq!(outcome(&endpoint.send(method, path, body)), expected, "{method} {path}");
    }
    for (method, path, code) in [
        ("HEAD", "/machines/n1", 200),
        ("HEAD", "/machines/n2", 404),
        ("PATCH", "/machines/n2/status/", 204),
    ] {
        let reply = endpoint.send(method, path, "");
        assert_eq!((reply.code, &*reply.text), (code, ""), "{method} {path}");
    }
    // The one 404 that agents do not take for a deletion.
    let astray = endpoint.send("GET", "/v1/machines/n1", "");
    assert_eq!((astray.code, &astray.json()["kind"]), (404, &json!("Status")));
    assert_eq!(astray.json()["reason"], "NotFound");
    assert_eq!(operator.metric("plimsoll_machine_requests_total", &["code=\"405\""]), 3.0);
}

#[test]
fn the_first_entry_wins_and_a_broken_store_is_never_a_deletion() {
    let store = Store::new("machine-order");
    let (json, bare, first, second) = (tagged("json"), tagged("bare"), tagged("a"), tagged("b"));
    let named =
        [("n1.json", &*json), ("n1", &bare), ("n2", &bare), ("n5.json", "{"), ("n5", &bare)];
    store.fill(NAMED, &named);
    store.fill("b", &[("n3.json", &second), ("n4.json", &second), ("n5.json", &second)]);
    store.fill("a", &[("n2.json", &first), ("n3", &first)]);
    let (operator, endpoint) = store.serve();
    let outcomes = || ["n1", "n2", "n3", "n4", "n5", "n6"].map(|name| endpoint.outcome(name));
    endpoint.await_outcome("n6", ABSENT);
    assert_eq!(outcomes(), ["json", "bare", "a", "b", UNAVAILABLE, ABSENT]);
    let complaint = operator.await_log("a Machine is malformed");
    assert_eq!([&complaint["key"], &complaint["error"]], ["n5.json", "it is not JSON, at 1:1"]);

    // `kubectl create configmap --from-file` stores UTF-16 as `binaryData`.
    store.patch(&store.config_map("a"), &json!({"binaryData": {"n6.json": "//57AH0A"}})).success();
    assert_eq!(endpoint.outcome("n6"), UNAVAILABLE);

    let set = |name, metadata: Value| {
        store.patch(&store.config_map(name), &json!({"metadata": metadata})).success();
    };
    operator.await_that("the watch of the labelled ConfigMaps", || {
        let watched = || operator.metric("plimsoll_machine_lookups_total", &["watch"]);
        let before = watched();
        endpoint.get("n4");
        if watched() > before { Ok(()) } else { Err("read live") }
    });
    set("b", json!({"labels": {"plimsoll.dev/machines": null}}));
    endpoint.await_without_404("n4", UNAVAILABLE);
    assert_eq!(endpoint.outcome("n7"), ABSENT);
    set(NAMED, json!({"annotations": {"plimsoll.dev/required-configmaps": "a, b"}}));
    assert_eq!(endpoint.outcome("n7"), UNAVAILABLE);
    store.fill("b", &[]);
    assert_eq!([endpoint.outcome("n4"), endpoint.outcome("n7")], [ABSENT; 2]);

    store.delete(&store.config_map(NAMED)).success();
    endpoint.await_without_404("n1", UNAVAILABLE);
    assert_eq!(endpoint.outcome("n3"), "a");
}

#[test]
fn replicas_agree_on_a_derived_etag_and_never_miss_a_machine_that_moves() {
    let store = Store::new("machine-moves");
    let machine = |pods: u32| json!({"properties": {"kubernetes": {"maxPods": pods}}}).to_string();
    store.fill(NAMED, &[("n1.json", &machine(10))]);
    let ((_first, one), (_second, other)) = (store.serve(), store.serve());
    one.await_outcome("n0", ABSENT);
    let tag = one.outcome("n1");
    assert_eq!((tag.len(), other.outcome("n1")), (32, tag.clone()));

    let request = || assert_ne!(one.outcome("n1"), ABSENT);
    under_load(request, || {
        for homes in [NAMED, "a", "b", NAMED, "b", "a", NAMED].windows(2) {
            store.fill(homes[1], &[("n1.json", &machine(10))]);
            store.fill(homes[0], &[]);
        }
    });
    assert_eq!(one.outcome("n1"), tag);

    store.fill(NAMED, &[("n1.json", &machine(11))]);
    let changed =
        plimsoll_harness::await_value("a new eTag", || one.outcome("n1"), |it| *it != tag);
    assert_eq!(changed.len(), 32);
    other.await_without_404("n1", &changed);
}

#[test]
fn the_approvers_flags_become_the_settings_of_its_module() {
    let stage = Stage::new();
    let roles = ["rbac/machines/approver.yaml", "rbac/signers/daemon-credentials.yaml"];
    roles.iter().for_each(|file| deploy(&stage, file));
    let _operator = stage.operator(&[
        "--enable-csr-approver=true",
        "--bootstrap-group=system:bootstrappers:edge",
        "--daemon-group=edge-daemons",
        "--max-expiration-seconds=86400",
        "--machine-configmap-name=edge",
    ]);
    let module = stage.await_ready("daemon-credentials", "Active");
    assert_eq!(module["spec"]["source"], json!({"builtin": "daemon-credentials"}));
    assert_eq!(
        module["spec"]["settings"],
        json!({
            "bootstrapGroup": "system:bootstrappers:edge",
            "daemonGroup": "edge-daemons",
            "maxExpirationSeconds": 86400,
            "machineConfigMapNamespace": "kube-system",
            "machineConfigMapName": "edge",
        })
    );
    for file in roles {
        kubectl(&stage, &["delete", "-f", deployed(file).to_str().unwrap()]);
    }
}
