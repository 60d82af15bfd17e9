//! An upgrade of a cluster as the release 24ed525 left it.
//!
//! The release's binary is not kept, so the current binary also runs in the old Deployment's Pods.
//! That tests it on the old resources, with the old rights; `install` then does the rest.

use std::process::Command;

use plimsoll_harness::{CriticalPods, PodCluster, succeed};
use serde_json::{Value, json};

use crate::{
    support::*,
    traffic::{Case, assert_undisturbed, await_cases, config_map},
};

/// Creates the recorded objects in order, as a restored backup would, and returns them.
fn restore(cluster: &PodCluster) -> Vec<Value> {
    let mut renamed = Vec::<(String, String)>::new();
    let mut restored = Vec::new();
    for line in succeed(Command::new("gzip").args(["-dc", "release/cluster.jsonl.gz"])).lines() {
        let line = renamed.iter().fold(line.to_owned(), |line, (old, new)| line.replace(old, new));
        let mut object: Value = serde_json::from_str(&line).unwrap();
        let uid = object["metadata"].as_object_mut().unwrap().remove("uid").unwrap();
        let mut created = cluster.create(&object).success();
        // Owner references must point to the new UIDs.
        let [old, new] = [&uid, &created["metadata"]["uid"]].map(|it| it.as_str().unwrap().into());
        renamed.push((old, new));
        if let Some(status) = object.get("status") {
            let path = format!("{}/status?fieldManager=plimsoll", cluster.path(&object));
            created = cluster.patch(&path, &json!({"status": status})).success();
        }
        restored.push(created);
    }
    restored
}

#[test]
fn the_releases_cluster_is_upgraded_without_a_failed_request_or_a_lost_version() {
    with_cluster(CriticalPods::Anywhere, |cluster| {
        push_image(cluster, "release");
        let restored = restore(cluster);
        let (old, mut cases) = (await_replicas(cluster), await_cases(cluster));
        // Both exist only in the release's Blobs, with the release's guest.
        cases.push(Case(config_map("orphaned"), Some("`orphaned` is forbidden")));
        cases.push(Case(config_map("first"), Some("`first` is forbidden")));
        cases.push(Case(config_map("second"), None));
        cases.iter().for_each(|case| case.await_verdict(cluster));

        assert_undisturbed(cluster, &cases, || {
            let said = run(cluster, &format!("plimsoll install --image {IMAGE}"), 0);
            assert_says(&said, "created ResourceQuota");
            assert_says(&said, "the API server reaches the webhook");
            await_successors(cluster, &old);
        });

        let template = &cluster.get(DEPLOYMENT).success()["spec"]["template"];
        assert_eq!(template["metadata"]["labels"]["team"], "platform", "settings are remembered");
        for (name, reason) in [
            ("pod-security", "Active"),
            ("rules", "Active"),
            ("orphan", "SourceUnreadable"),
            ("reverted", "RolledBack"),
        ] {
            cluster.await_condition(&module_path(name), "Ready", reason);
        }
        // The component was neither replaced nor rolled, and still follows its Site.
        let site = "/apis/plimsoll.dev/v1alpha1/sites/oslo";
        let component = restored
            .iter()
            .find(|it| it["kind"] == "Deployment" && it["metadata"]["name"] == "idle");
        let (component, path) = component.map(|it| (it, cluster.path(it))).unwrap();
        cluster.patch(site, &json!({"spec": {"components": {"idle": {"replicas": 2}}}})).success();
        cluster.await_condition(site, "Ready", "Reconciled");
        let live = cluster.get(&path).success();
        assert_eq!(live["metadata"]["uid"], component["metadata"]["uid"]);
        assert_eq!(live["spec"]["template"], component["spec"]["template"]);
        assert_eq!(live["status"]["readyReplicas"], 2);
    });
}
