//! `install` and the chart, on a cluster with GKE's restrictions.

use std::fs;

use plimsoll_harness::{CriticalPods, PodCluster};
use serde_json::json;

use crate::{
    support::*,
    traffic::{Case, assert_undisturbed, await_cases, config_map, enforce},
};

/// Asserts that no replica was hindered by its rights or by its read-only root file system.
#[track_caller]
fn assert_unhindered(cluster: &PodCluster, replicas: usize) {
    let logs = cluster.logs();
    assert_eq!(logs.len(), replicas);
    for (path, log) in logs {
        assert_says(&log, "activated");
        let signs = [" ERROR ", "is forbidden", "Permission denied", "Read-only file system"];
        assert!(!signs.iter().any(|sign| log.contains(sign)), "{path}:\n{log}");
    }
}

#[test]
fn install_runs_restricted_pods_that_follow_a_mount_and_uninstall_removes_them() {
    with_cluster(CriticalPods::UnderQuota, |cluster| {
        cluster.namespace("plimsoll-system");
        let spec = json!({"priorityClassName": "system-cluster-critical", "containers": [{"name": "a", "image": "a"}]});
        let critical = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "namespace": "plimsoll-system"}, "spec": spec});
        assert_says(&cluster.dry_run(&critical).text, "insufficient quota to match these scopes");
        run(
            cluster,
            "kubectl label namespace plimsoll-system pod-security.kubernetes.io/enforce=restricted",
            0,
        );

        assert_says(&install(cluster, ""), "the API server reaches the webhook");
        let (pods, cases) = (await_replicas(cluster), enforce(cluster));
        assert!(
            pods.iter().all(|pod| pod["spec"]["priorityClassName"] == "system-cluster-critical")
        );
        assert_says(&install(cluster, ""), "nothing to change");

        // The kubelet swaps the volume's files under the running Pods.
        let rules = fs::read_to_string("rules.yaml").unwrap().replace("is reserved", "is taken");
        fs::create_dir("/run/next").unwrap();
        fs::write("/run/next/rules.yaml", rules).unwrap();
        run(cluster, "plimsoll install --mount /run/next/rules.yaml", 0);
        Case(config_map("owner"), Some("the key is taken")).await_verdict(cluster);

        for (old, new) in pods.iter().zip(await_replicas(cluster)) {
            assert_eq!((&old["metadata"]["uid"], 0), (&new["metadata"]["uid"], restarts(&new)));
        }
        assert_unhindered(cluster, 2);

        run(cluster, "plimsoll uninstall", 0);
        let left =
            run(cluster, "kubectl get -A -o name pods,quota,validatingwebhookconfigurations", 0);
        assert_eq!(left, "");
        cases.into_iter().for_each(|case| Case(case.0, None).await_verdict(cluster));
    });
}

#[test]
fn the_chart_installs_and_upgrades_without_a_failed_request() {
    with_cluster(CriticalPods::UnderQuota, |cluster| {
        cluster.namespace("plimsoll-system");
        run(cluster, "kubectl -n plimsoll-system create configmap rules --from-file rules.yaml", 0);
        let release = "ours ./chart -n plimsoll-system";
        let values = format!("image.repository={IMAGE},modules.rules.configMap.name=rules");
        run(cluster, &format!("helm install {release} --wait --set {values}"), 0);
        let (old, cases) = (await_replicas(cluster), enforce(cluster));

        // The Service names the port, so it leads to old and new Pods alike.
        assert_undisturbed(cluster, &cases, || {
            run(
                cluster,
                &format!("helm upgrade {release} --wait --set {values},ports.webhook=10250"),
                0,
            );
            await_successors(cluster, &old);
        });
    });
}

#[test]
fn install_says_when_a_firewall_keeps_the_api_server_from_the_webhook() {
    with_cluster(CriticalPods::UnderQuota, |cluster| {
        cluster.block(9443);
        let said = install(cluster, "");
        assert_says(&said, "warning: the API server cannot reach the webhook");
        assert_says(&said, "--set ports.webhook=10250");

        declare(cluster, "rules", json!({"source": {"file": "/modules/rules"}}));
        assert_says(&run(cluster, "plimsoll install", 2), "requests are being refused");

        let said = run(cluster, "plimsoll install --set ports.webhook=10250", 0);
        assert_says(&said, "the API server reaches the webhook");
        let left = run(cluster, "kubectl get -o name validatingwebhookconfigurations", 0);
        assert!(!left.contains("probe"), "{left}");
    });
}

#[test]
fn a_pod_on_the_hosts_network_serves_a_module_from_a_registry() {
    with_cluster(CriticalPods::UnderQuota, |cluster| {
        let said = install(cluster, "--set hostNetwork=true,replicas=1");
        assert_says(&said, "the API server reaches the webhook");

        // Only from the node's own network is the registry on loopback, and so usable without TLS.
        let reference = format!("oci://{}/rules:1", cluster.registry.address);
        run(cluster, &format!("plimsoll push rules.yaml {reference}"), 0);
        declare(cluster, "rules", json!({"source": {"oci": reference}}));
        declare(cluster, "pod-security", json!({"source": {"builtin": "pod-security"}}));
        await_cases(cluster);
        assert_unhindered(cluster, 1);
    });
}
