//! The certificates that the operator issues itself.

use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_harness::{await_value, eventually, http};
use serde_json::{Value, json};

use crate::support::*;

const SECRET: &str = "/api/v1/namespaces/plimsoll-system/secrets/plimsoll-webhook-tls";
const EXPIRY: &str = "plimsoll_certificate_expiry_timestamp_seconds";

fn decoded(base64: &Value) -> String {
    String::from_utf8(STANDARD.decode(base64.as_str().unwrap()).unwrap()).unwrap()
}

pub(crate) fn stored(stage: &Stage, key: &str) -> String {
    decoded(&stage.await_object(SECRET, |_| true)["data"][key])
}

#[test]
fn two_replicas_rotate_their_certificate_without_a_failed_request() {
    let stage = Stage::new();
    // A first replica compiles the guest, so that the certificate's short life is not spent on
    // that.
    let first = stage.operator(&[]);
    stage.install("rules", &[forbid("a")], json!({}));
    let flags = ["--certificate-lifetime=24s"];
    let replicas = [stage.replica(&flags), stage.replica(&flags)];
    stage.service.route_to(&[replicas[0].address, replicas[1].address]);
    first.stop();

    let await_new_certificate = |old: f64| {
        let expiries = || replicas.each_ref().map(|replica| replica.metric(EXPIRY, &[]));
        await_value("a new certificate", expiries, |[a, b]| *a != old && a == b)[0]
    };
    let request = || {
        assert_refused(&stage.dry_run(&config_map(&["a"])), "`a` is forbidden");
        // The API server keeps its connections, so this client stands for an API server that has
        // just started.
        let bundle = decoded(&stage.webhooks("rules")[0]["clientConfig"]["caBundle"]);
        for replica in &replicas {
            http::send(replica.address, Some(&bundle), "GET", "/", "").unwrap();
        }
    };
    under_load(request, || {
        let (original, first_bundle) = (replicas[0].metric(EXPIRY, &[]), stored(&stage, "ca.crt"));
        stage.delete(SECRET).success();
        let on_demand = await_new_certificate(original);
        let when_due = await_new_certificate(on_demand);
        assert!(when_due > on_demand);
        assert!(!stored(&stage, "ca.crt").contains(&first_bundle));
    });
}

#[test]
fn a_damaged_secret_is_repaired_and_never_served() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    stage.install("rules", &[forbid("a")], json!({}));
    let key = stored(&stage, "tls.key");

    stage.patch(SECRET, &json!({"data": {"tls.key": STANDARD.encode("damaged")}})).success();
    await_value("the key to come back", || stored(&stage, "tls.key"), |found| *found == key);
    let bundle = STANDARD.encode(stored(&stage, "ca.crt"));
    stage.await_object(&registration_path("rules"), |found| {
        found["webhooks"][0]["clientConfig"]["caBundle"] == *bundle
    });
    stage.catch_up();
    assert_refused(&stage.dry_run(&config_map(&["a"])), "`a` is forbidden");
    assert!(!operator.log().contains(key.lines().nth(1).unwrap()));
}

#[test]
fn a_replica_that_starts_without_the_secret_costs_no_other_its_trust() {
    let stage = Stage::new();
    // Nobody takes over from this leader while the test lasts, so the webhooks keep their CA.
    let flags = ["--lease-duration=10m"];
    let leader = stage.replica(&flags);
    leader.await_metric("plimsoll_leader", &[], 1.0);
    let survivor = stage.operator(&flags);
    stage.install("rules", &[forbid("a")], json!({}));
    let (key, bundle) = (stored(&stage, "tls.key"), stored(&stage, "ca.crt"));
    drop(leader);
    stage.delete(SECRET).success();

    let newcomer = stage.replica(&flags);
    stage.await_object(SECRET, |found| found["data"]["next.key"].is_string());
    assert_eq!(stored(&stage, "tls.key"), key);
    http::send(survivor.address, Some(&bundle), "GET", "/", "").unwrap();
    eventually("trust", || http::send(newcomer.address, Some(&bundle), "GET", "/", ""));
    assert_eq!(survivor.log().matches("serving a new certificate").count(), 1);
}
