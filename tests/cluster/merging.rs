//! Validating routes share webhooks, and each still sees the requests that it would see alone.

use std::collections::BTreeSet;

use fastrand::Rng;
use plimsoll_harness::{await_value, seeded};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_library_gets_one_call_for_a_request_and_reports_every_violation() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    let library = [
        forbid("a"),
        forbid_in("b", &["configmaps", "secrets"]),
        forbid_in("c", &["configmaps", "services"]),
        forbid_in("d", &["secrets"]),
    ];
    stage.install("library", &library, json!({}));

    let reply = stage.dry_run(&config_map(&["a", "b", "c", "d"]));
    let all = "no-a: `a` is forbidden; no-b: `b` is forbidden; no-c: `c` is forbidden";
    assert_eq!(reply.refusal().unwrap().split_once("request: ").unwrap().1, all);
    assert_eq!(operator.metric("plimsoll_admission_requests_total", &["deny"]), 1.0);
    // Only Services can be exempt, so only their webhook makes the API server evaluate conditions.
    let webhooks = stage.webhooks("library");
    let conditions = webhooks.iter().map(|webhook| webhook["matchConditions"].is_array());
    assert_eq!(Vec::from_iter(conditions), [false, true]);
}

#[test]
fn generated_rules_see_the_same_requests_in_the_same_versions_as_the_api_servers_policies() {
    const POLICIES: usize = 120;
    let seed = seeded::seed();
    let (stage, mut random) = (Stage::of_its_own(), Rng::with_seed(seed));
    let _operator = stage.operator(&[]);
    let mut documents = Vec::new();
    for name in (0..POLICIES).map(|number| format!("p{number}")) {
        let rules = Vec::from_iter((0..random.usize(1..4)).map(|_| any_rule(&mut random)));
        let mut policy = policy(&name, &rules, "false", "no");
        let matching = &mut policy["spec"]["matchConstraints"];
        matching["matchPolicy"] = random.choice(["Exact", "Equivalent", "Equivalent"]).into();
        matching["objectSelector"] = json!({"matchLabels": {"probe": "yes"}});
        policy["spec"]["validations"][0]["messageExpression"] =
            format!("'<{name} ' + object.apiVersion + '>'").into();
        documents.extend([policy, binding(&name, "Warn")]);
    }
    stage.install("generated", &documents, json!({}));
    assert!(stage.webhooks("generated").len() < POLICIES * 2 / 3, "too few routes are merged");
    // A longer list of warnings would be cut short, so each side is asked alone.
    let seen = || Vec::from_iter(probes().iter().map(|probe| seen(&stage, probe)));
    let ours = seen();
    assert!(ours.iter().all(|seen| !seen.is_empty()), "{ours:?}");
    stage.delete(&module_path("generated")).success();
    await_value("no warnings", seen, |all| all.iter().all(BTreeSet::is_empty));

    documents.iter().for_each(|document| drop(stage.apply(document)));
    let differences = || {
        let pairs = seen().into_iter().zip(&ours);
        Vec::from_iter(pairs.map(|(theirs, ours)| (&theirs - ours, ours - &theirs)))
    };
    await_value("the same warnings", differences, |all| {
        all.iter().all(|it| it.0.is_empty() && it.1.is_empty())
    });
}

fn any_rule(random: &mut Rng) -> Value {
    let targets: [(&[&str], &[&str]); 10] = [
        (&[""], &["configmaps"]),
        (&[""], &["configmaps", "serviceaccounts"]),
        (&[""], &["namespaces"]),
        (&["autoscaling"], &["horizontalpodautoscalers"]),
        (&["autoscaling"], &["horizontalpodautoscalers"]),
        (&["", "autoscaling"], &["*"]),
        (&[""], &["events"]),
        (&["events.k8s.io"], &["events"]),
        (&["", "events.k8s.io"], &["events"]),
        (&["*"], &["*"]),
    ];
    let versions: [&[&str]; 5] = [&["v1"], &["v1"], &["v2"], &["v2", "v1"], &["*"]];
    let (groups, resources) = random.choice(targets).unwrap();
    json!({
        "apiGroups": groups,
        "resources": resources,
        "apiVersions": random.choice(versions),
        "operations": [random.choice(["CREATE", "UPDATE", "UPDATE"])],
        "scope": random.choice(["*", "*", "Cluster", "Namespaced"]),
    })
}

fn probes() -> [Value; 7] {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    let autoscaler = json!({"spec": {"scaleTargetRef": target, "maxReplicas": 2}});
    let about = json!({"namespace": "default", "name": "web"});
    let event = json!({
        "regarding": about, "eventTime": "2026-01-01T00:00:00.000000Z", "type": "Normal",
        "reportingController": "tests", "reportingInstance": "a", "action": "Probe", "reason": "Probed",
    });
    [
        ("v1", "ConfigMap", json!({})),
        ("v1", "ServiceAccount", json!({})),
        ("v1", "Namespace", json!({})),
        ("autoscaling/v1", "HorizontalPodAutoscaler", autoscaler.clone()),
        ("autoscaling/v2", "HorizontalPodAutoscaler", autoscaler),
        ("v1", "Event", json!({"involvedObject": about})),
        ("events.k8s.io/v1", "Event", event),
    ]
    .map(|(api_version, kind, mut object)| {
        object["apiVersion"] = api_version.into();
        object["kind"] = kind.into();
        object["metadata"] = json!({"name": "probe", "labels": {"probe": "yes"}});
        object
    })
}

/// Each policy that is asked about `probe`, with the version in which it gets the object.
fn seen(stage: &Stage, probe: &Value) -> BTreeSet<String> {
    let reply = stage.dry_run(probe);
    reply.success();
    let message = |warning: &String| Some(warning.split_once('<')?.1.split_once('>')?.0.to_owned());
    reply.warnings.iter().filter_map(message).collect()
}
