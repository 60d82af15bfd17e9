//! One values file means the same to the chart and to `install`.

use plimsoll_harness::Scratch;
use plimsoll_operator::install::source;
use serde_json::{Value, json};

use super::{
    manifests::{assert_same, helm},
    support::{assert_says, find, objects, printed, repository, run},
};
use crate::support::plimsoll;

/// The values that set one key of `defaults` to null, for each key at any depth.
fn nulls(defaults: &Value) -> Vec<Value> {
    let within = |(key, value): (&String, &Value)| {
        let all = [Value::Null].into_iter().chain(nulls(value));
        all.map(|inner| json!({key: inner})).collect::<Vec<_>>()
    };
    defaults.as_object().into_iter().flatten().flat_map(within).collect()
}

#[test]
fn a_null_at_any_key_gives_the_charts_objects_or_is_refused_by_both() {
    let indispensable = [
        (json!({"image": null}), "image"),
        (json!({"image": {"repository": null}}), "repository"),
        (json!({"listenAddress": null}), "listenAddress"),
        (json!({"ports": null}), "ports"),
        (json!({"ports": {"webhook": null}}), "webhook"),
        (json!({"ports": {"health": null}}), "health"),
    ];
    let (home, files) = (Scratch::default(), source::files().unwrap());
    let defaults = plimsoll_yaml::read_one(files["values.yaml"].as_bytes()).unwrap().unwrap().value;
    for values in nulls(&defaults) {
        let file = home.write("values.json", values.to_string());
        let flags = ["-n", "platform", "-f", file.to_str().unwrap()];
        let mut chart = helm(&home);
        chart.args(["template", "any"]).arg(repository("deploy/helm")).args(flags);
        match indispensable.iter().find(|(known, _)| *known == values) {
            Some((_, key)) => {
                assert_says(&run(&mut chart, 1).1, &format!("missing property '{key}'"));
                assert_says(&run(plimsoll().args(["install", "--print"]).args(flags), 2).1, key);
            }
            None => assert_same(objects(&mut chart), printed(&flags)),
        }
    }
}

#[test]
fn a_null_leaves_the_replicas_to_others_and_keeps_a_safe_strategy() {
    let all = printed(&["--set=replicas=null,strategy=null,hostNetwork=true"]);
    let spec = &find(&all, "Deployment", "plimsoll")["spec"];
    assert_eq!(spec.get("replicas"), None);
    assert_eq!(spec["strategy"]["rollingUpdate"], json!({"maxSurge": 0, "maxUnavailable": 1}));
}

#[test]
fn the_quota_follows_the_priority_class_and_stays_out_of_kube_system() {
    let classes = |flags: &[&str]| {
        let quota = printed(flags).into_iter().find(|it| it["kind"] == "ResourceQuota");
        quota.map(|it| it["spec"]["scopeSelector"]["matchExpressions"][0]["values"].clone())
    };
    assert_eq!(classes(&[]), Some(json!(["system-cluster-critical"])));
    assert_eq!(classes(&["--set=priorityClassName=high"]), Some(json!(["high"])));
    assert_eq!(classes(&["--set=priorityClassName=null"]), None);
    assert_eq!(classes(&["-n", "kube-system"]), None);
}

#[test]
fn the_chart_takes_managed_clusters_of_the_supported_releases_only() {
    let home = Scratch::default();
    let render = |version: &str, code| {
        let mut command = helm(&home);
        command.args(["template", "--kube-version", version]).arg(repository("deploy/helm"));
        run(&mut command, code).1
    };
    for version in ["v1.28.0-eks-1", "v1.30.4-eks-a737599", "v1.31.1-gke.1", "v1.34.1+k3s1"] {
        render(version, 0);
    }
    for version in ["v1.27.16-gke.1", "v1.9.0"] {
        assert_says(&render(version, 1), "chart requires kubeVersion");
    }
}
