//! Preserved ConfigMaps, config hashes and the API server's endpoint.

use serde_json::{Value, json};

use super::support::*;

#[test]
fn a_preserved_config_map_keeps_its_users_data_and_rolls_its_workloads() {
    let platform = Platform::new("sites-config");
    let _operator = platform.start(&["--api-server-endpoint=https://flag.example:6443"]);
    let publish = |level: &str| {
        let default = preserved(
            "web-SITE",
            json!({"level": level, "config.yaml": "url: ENDPOINT\nworkers: 1\n"}),
        );
        let rolling = |name| annotated(deployment(name), &[("roll-on", "web-SITE")]);
        platform.publish(
            "web",
            &[
                annotated(default, &[("managed-keys", "config.yaml/url")]),
                rolling("one-SITE"),
                rolling("two-SITE"),
            ],
        );
    };
    platform.plant(
        config("web-lima", json!({"config.yaml": "# ours\nurl: old # stale\nworkers: 9\n"})),
        "tests",
    );
    publish("info");
    for name in ["oslo", "lima"] {
        platform.enable(name, &["web"]);
        platform.await_rollout(name, "web");
    }
    let data = |site: &str| platform.read(&format!("configmaps/web-{site}"))["data"].clone();
    assert_eq!(
        data("oslo"),
        json!({"level": "info", "config.yaml": "url: https://flag.example:6443\nworkers: 1\n"})
    );
    assert_contains_all(
        &data("lima")["config.yaml"],
        &["# ours\nurl: ", "https://flag.example:6443", " # stale\nworkers: 9\n"],
    );
    assert_eq!(data("lima").get("level"), None);

    let path = platform.at("configmaps/web-oslo");
    let await_roll = |from: &Value| {
        let [one, two] = ["one", "two"].map(|name| {
            let path = platform.at(&format!("deployments/{name}-oslo"));
            config_hash(&platform.await_object(&path, |it| config_hash(it) != *from))
        });
        assert_eq!(one, two);
        one
    };
    let first = await_roll(&Value::Null);
    platform.patch(&path, &json!({"binaryData": {"blob": "AAE="}})).success();
    let second = await_roll(&first);
    platform.patch(&path, &json!({"data": {"level": "debug"}})).success();
    let third = await_roll(&second);

    platform.patch(&path, &json!({"metadata": {"labels": {"team": "a"}}})).success();
    publish("warn");
    platform.await_rollout("oslo", "web");
    assert_eq!(
        (&data("oslo")["level"], config_hash(&platform.read("deployments/one-oslo"))),
        (&json!("debug"), third)
    );

    platform.patch(&path, &json!({"data": {"config.yaml": "url: ["}})).success();
    platform.await_state(
        "oslo",
        "web",
        "ReconcileError",
        "its `config.yaml` is not a YAML or JSON map",
    );
    assert_eq!(data("oslo")["config.yaml"], "url: [");

    // A version that no longer renders the ConfigMap does not delete the user's data.
    platform.publish("web", &[deployment("one-SITE")]);
    platform.await_rollout("oslo", "web");
    assert!(!platform.has("deployments/two-oslo"));
    assert_eq!(data("oslo")["level"], "debug");
}

#[track_caller]
fn assert_contains_all(found: &Value, parts: &[&str]) {
    parts.iter().for_each(|part| crate::support::assert_contains(found, part));
}

#[test]
fn the_endpoint_comes_from_cluster_info_and_only_its_users_need_one() {
    let platform = Platform::new("sites-endpoint");
    let info = "/api/v1/namespaces/kube-public/configmaps/cluster-info";
    platform.delete(info);
    let mut command = crate::support::plimsoll();
    command
        .env("KUBERNETES_SERVICE_HOST", "10.96.0.1")
        .env("PLIMSOLL_COMPONENT_NAMESPACE", platform.namespace);
    let _operator = plimsoll_harness::Server::operator(command, &platform, &[]).ready();
    platform.await_established("sites.plimsoll.dev");
    platform.publish("needy", &[config("needy-SITE", json!({"url": "ENDPOINT"}))]);
    platform.publish("plain", &[account("plain-SITE")]);
    platform.enable("oslo", &["needy", "plain"]);
    platform.await_state("oslo", "needy", "RenderFailed", "`--api-server-endpoint`");
    platform.await_rollout("oslo", "plain");

    let kubeconfig =
        json!({"clusters": [{"name": "", "cluster": {"server": "https://info.example:6443"}}]});
    let published = config("cluster-info", json!({"kubeconfig": kubeconfig.to_string()}));
    platform.apply(&with(published, json!({"metadata": {"namespace": "kube-public"}})));
    platform.await_rollout("oslo", "needy");
    assert_eq!(platform.read("configmaps/needy-oslo")["data"]["url"], "https://info.example:6443");
    platform.delete(info).success();
}
