//! Replicas that stop gracefully, and replicas that are killed.

use plimsoll_harness::{CriticalPods, PodCluster, await_value};
use serde_json::{Value, json};

use crate::{
    support::*,
    traffic::{Case, assert_undisturbed, config_map, enforce, misses_during},
};

/// The holder's Pod name, and a part that is new with each process.
fn lease_holder(cluster: &PodCluster) -> String {
    let path = "/apis/coordination.k8s.io/v1/namespaces/plimsoll-system/leases/plimsoll-operator";
    let lease = cluster.await_object(path, |it| it["spec"]["holderIdentity"].is_string());
    lease["spec"]["holderIdentity"].as_str().unwrap().into()
}

#[test]
fn a_rolling_restart_fails_no_request() {
    with_cluster(CriticalPods::Anywhere, |cluster| {
        install(cluster, "");
        let (old, cases) = (await_replicas(cluster), enforce(cluster));
        assert_undisturbed(cluster, &cases, || {
            run(cluster, "kubectl -n plimsoll-system rollout restart deployment/plimsoll", 0);
            await_successors(cluster, &old);
        });
    });
}

#[test]
fn a_killed_leader_admits_nothing_wrongly_and_is_succeeded() {
    with_cluster(CriticalPods::Anywhere, |cluster| {
        install(cluster, "");
        let (pods, cases) = (await_replicas(cluster), enforce(cluster));
        let killed = lease_holder(cluster);
        let leads = |pod: &&Value| killed.starts_with(pod["metadata"]["name"].as_str().unwrap());
        let leader = pods.iter().find(leads).unwrap();

        let misses = misses_during(cluster, &cases, || {
            cluster.kill(leader);
            await_value("another leader", || lease_holder(cluster), |holder| *holder != killed);
            let count = || await_replicas(cluster).iter().map(restarts).sum::<u64>();
            await_value("the one restart", count, |count| *count == 1);
        });
        // Until the kubelet reports the death, the Service still leads some calls to it.
        for miss in misses {
            assert!(miss.code == 500 && miss.text.contains("failed calling webhook"), "{miss:?}");
        }

        // Only a leader registers webhooks and writes a status.
        declare(cluster, "rules", json!({"source": {"file": "/modules/rules"}, "mode": "monitor"}));
        Case(config_map("owner"), None).await_verdict(cluster);
    });
}
