//! A chart's whole life, as its own Pods and hooks see it.

use std::fs;

use plimsoll_harness::{CriticalPods, PodCluster, await_value};
use serde_json::{Value, json};

use crate::support::*;

/// The operator installs the chart for the first Site. For the second, Helm has done so.
const SITES: [&str; 2] = ["fresh", "legacy"];

/// Waits until a container in `namespace` has printed `words`, and returns the password after them.
#[track_caller]
fn await_password(cluster: &PodCluster, namespace: &str, words: &str) -> String {
    let read = || {
        let mut logs =
            cluster.logs().into_iter().filter(|it| it.0.contains(&format!("/{namespace}_")));
        logs.find_map(|(_, log)| {
            Some(log.split_once(&format!("{words} with "))?.1.trim().to_owned())
        })
    };
    await_value(words, read, Option::is_some).unwrap()
}

#[track_caller]
fn await_version(cluster: &PodCluster, version: &str) {
    for site in SITES {
        cluster.await_object(&format!("/apis/plimsoll.dev/v1alpha1/sites/{site}"), |it| {
            it["status"].to_string().contains(&format!("version {version} is rolled out"))
        });
    }
}

fn pods(cluster: &PodCluster) -> Value {
    let listed = cluster.get("/api/v1/namespaces/legacy/pods?labelSelector=app=store").success();
    let describe = |pod: &Value| json!([pod["metadata"]["uid"], restarts(pod)]);
    listed["items"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn a_password_survives_installation_takeover_upgrade_and_rollback() {
    with_cluster(CriticalPods::Anywhere, |cluster| {
        run(cluster, "helm install store ./store -n legacy --create-namespace --wait", 0);
        let (helms, helms_pods) =
            (await_password(cluster, "legacy", "serves 1.0.0"), pods(cluster));

        let flags = "--mount store --role sites/components";
        install(cluster, flags);
        let component = json!({"namespace": "{site}", "createNamespace": true, "release": "store", "takeOver": true});
        let grants = json!({"apply": [{"apiGroup": "*", "kind": "*"}]});
        declare(
            cluster,
            "store",
            json!({"source": {"file": "/modules/store"}, "component": component, "grants": grants}),
        );
        for name in SITES {
            let spec = json!({"components": {"store": {"enabled": true}}});
            cluster.apply(&json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Site", "metadata": {"name": name}, "spec": spec}));
        }
        await_version(cluster, "1.0.0");
        let passwords = [await_password(cluster, "fresh", "post-install of 1.0.0"), helms];
        assert_eq!(passwords.each_ref().map(String::len), [24, 24]);
        assert_ne!(passwords[0], passwords[1]);
        assert_eq!(pods(cluster), helms_pods);
        assert_says(&run(cluster, "helm status store -n legacy", 1), "release: not found");

        let assert_seen_by = |who: &[&str]| {
            for words in who {
                assert_eq!(
                    SITES.map(|site| await_password(cluster, site, words)),
                    passwords,
                    "{words}"
                );
            }
        };
        assert_seen_by(&["serves 1.0.0"]);

        // The new version also generates its password in another way.
        let edit = |path: &str, from: &str, to: &str| {
            fs::write(path, fs::read_to_string(path).unwrap().replace(from, to)).unwrap();
        };
        edit("store/Chart.yaml", "1.0.0", "2.0.0");
        edit("store/templates/secret.yaml", "randAlphaNum 24", "randAscii 32");
        install(cluster, flags);
        await_version(cluster, "2.0.0");
        assert_seen_by(&["pre-upgrade of 2.0.0", "serves 2.0.0"]);

        run(cluster, "plimsoll module rollback store", 0);
        await_version(cluster, "1.0.0");
        assert_seen_by(&["pre-rollback of 1.0.0", "serves 1.0.0"]);

        for (path, log) in cluster.logs().iter().filter(|it| it.0.contains("/plimsoll-system_")) {
            assert!(passwords.iter().all(|it| !log.contains(it)), "{path}");
        }
    });
}
