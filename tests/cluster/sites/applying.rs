//! Pitfalls of server-side apply.

use plimsoll_harness::{Authority, await_value, eventually};
use serde_json::{Value, json};

use super::support::*;
use crate::support::assert_contains;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

#[test]
fn drift_is_repaired_and_a_steady_cluster_sees_no_writes() {
    let platform = Platform::new("sites-steady");
    let operator = platform.start(&["--lease-duration=6s"]);
    let pod = json!({"metadata": {"annotations": {}}, "spec": {"volumes": [{"name": "tmp", "emptyDir": {}}], "tolerations": []}});
    let rules = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]);
    let selector = json!({"clusterRoleSelectors": [{"matchLabels": {"sites-steady": "part"}}]});
    platform.publish(
        "web",
        &[
            with(deployment("web-SITE"), json!({"spec": {"template": pod}})),
            object("v1", "Secret", "web-SITE", json!({"stringData": {"key": "hunter2"}})),
            object(
                "v1",
                "Service",
                "web-SITE",
                json!({"spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}}),
            ),
            object(
                RBAC,
                "ClusterRole",
                "sites-steady",
                json!({"aggregationRule": selector, "rules": []}),
            ),
            object(
                RBAC,
                "ClusterRole",
                "sites-steady-part",
                json!({"metadata": {"labels": {"sites-steady": "part"}}, "rules": rules}),
            ),
        ],
    );
    platform.enable("oslo", &["web"]);
    platform.await_rollout("oslo", "web");
    let (role, web) =
        (format!("/apis/{RBAC}/clusterroles/sites-steady"), platform.at("deployments/web-oslo"));
    platform.await_object(&role, |it| it["rules"] == rules);
    assert_eq!(
        platform.read("deployments/web-oslo")["spec"]["template"]["spec"]["volumes"][0]["emptyDir"],
        json!({})
    );

    let image = "/spec/template/spec/containers/0/image";
    platform.patch(&web, &json!([{"op": "replace", "path": image, "value": "other"}])).success();
    platform.await_object(&web, |it| it.pointer(image).unwrap() == "registry.example/app:1");
    platform.patch(&web, &json!({"metadata": {"labels": null}})).success();
    platform.await_object(&web, |it| it["metadata"]["labels"]["plimsoll.dev/component"] == "web");
    platform.delete(&platform.at("secrets/web-oslo")).success();
    platform
        .await_object(&platform.at("secrets/web-oslo"), |it| it["data"]["key"] == "aHVudGVyMg==");
    platform.await_object(&web, |it| {
        it["status"]["observedGeneration"] == it["metadata"]["generation"]
    });

    // Once a new Site is reconciled, all earlier changes have been handled.
    let settle = |name: &str| {
        platform.enable(name, &[]);
        platform.await_state(name, "web", "Disabled", "");
        platform.await_rollout("oslo", "web");
    };
    let since = |start: usize| {
        let is_ours =
            |line: &String| line.contains("plimsoll-sites") && !line.contains("/sites/mark-");
        platform.writes().split_off(start).into_iter().filter(is_ours).collect::<Vec<_>>()
    };
    // The last repair may still cause a write, but a status that caused writes would do so each
    // time.
    let mut round = 0;
    let start = eventually("a change of status that causes no write", || {
        round += 1;
        let start = platform.writes().len();
        platform
            .patch(&format!("{SITES}/oslo/status"), &json!({"status": {"nodeCount": round}}))
            .success();
        platform.patch(&format!("{web}/status"), &json!({"status": {"conditions": [{"type": format!("Round{round}"), "status": "True"}]}})).success();
        settle(&format!("mark-{round}"));
        if since(start).is_empty() { Ok(start) } else { Err(since(start)) }
    });

    // A new leader remembers nothing, and finds by dry run that there is nothing to do.
    let standby = platform.replica(&["--component-namespace=sites-steady", "--lease-duration=6s"]);
    assert_eq!(since(start), [""; 0]);
    assert!(!operator.log().contains("hunter2"));
    operator.stop();
    await_value("a dry run of each object", || since(start).len(), |count| *count >= 5);
    settle("mark-last");
    assert!(since(start).iter().all(|line| line.contains("dryRun=All")), "{:#?}", since(start));
    assert_eq!(standby.metric("plimsoll_component_changes_total", &[]), 0.0);
    assert_eq!(platform.get(&role).success()["rules"], rules);
}

#[test]
fn an_immutable_field_recreates_only_by_opt_in_and_never_for_a_typo() {
    let platform = Platform::new("sites-immutable");
    let _operator = platform.start(&[]);
    let web = |tier: &str, recreate| {
        let labels = json!({"tier": tier});
        let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}});
        annotated(with(deployment("web-SITE"), json!({"spec": spec})), &[("recreate", recreate)])
    };
    let binding = |role: &str| {
        let role =
            json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role});
        annotated(
            object(RBAC, "RoleBinding", "web", json!({"roleRef": role})),
            &[("recreate", "true")],
        )
    };
    platform.publish("web", &[web("one", "false"), binding("view")]);
    platform.enable("oslo", &["web"]);
    platform.await_rollout("oslo", "web");
    let first = uid(&platform.read("deployments/web-oslo"));

    platform.publish("web", &[web("two", "false"), binding("view")]);
    platform.await_state("oslo", "web", "ImmutableField", "`plimsoll.dev/recreate: \"true\"`");
    platform.publish(
        "web",
        &[with(web("two", "true"), json!({"spec": {"replicas": -1}})), binding("view")],
    );
    platform.await_state("oslo", "web", "ReconcileError", "spec.replicas: Invalid value");
    assert_eq!(uid(&platform.read("deployments/web-oslo")), first);

    platform.publish("web", &[web("two", "true"), binding("edit")]);
    platform.await_rollout("oslo", "web");
    assert_eq!(
        platform.read("deployments/web-oslo")["spec"]["selector"]["matchLabels"]["tier"],
        "two"
    );
    assert_eq!(platform.read("rolebindings/web")["roleRef"]["name"], "edit");
}

#[test]
fn an_existing_object_is_taken_over_only_when_asked_and_then_wholly() {
    let platform = Platform::new("sites-adopt");
    let _operator = platform.start(&[]);
    let old = with(deployment("web-oslo"), json!({"spec": {"minReadySeconds": 7}}));
    let old = platform.plant(old, "kubectl-client-side-apply");
    let path = platform.at("deployments/web-oslo");
    platform
        .patch(
            &format!("{path}?fieldManager=old-operator"),
            &json!({"metadata": {"labels": {"old": "1"}}}),
        )
        .success();
    platform
        .patch(
            &format!("{path}?fieldManager=mesh"),
            &json!({"metadata": {"labels": {"mesh": "1"}}}),
        )
        .success();
    platform.publish("web", &[deployment("web-SITE")]);
    platform.enable("oslo", &["web"]);
    platform.await_state(
        "oslo",
        "web",
        "Conflict",
        "Deployment `sites-adopt/web-oslo` exists, and is not the component's",
    );

    let adopting =
        annotated(deployment("web-SITE"), &[("adopt", "true"), ("take-over", "old-operator")]);
    platform.publish("web", &[adopting]);
    platform.await_rollout("oslo", "web");
    let web = platform.read("deployments/web-oslo");
    assert_eq!((uid(&web), web["spec"].get("minReadySeconds")), (uid(&old), None));
    assert_eq!(
        [web["metadata"]["labels"].get("old"), web["metadata"]["labels"].get("mesh")],
        [None, Some(&json!("1"))]
    );

    // The server has defaulted `rollingUpdate`, which `Recreate` forbids.
    platform.publish(
        "web",
        &[with(deployment("web-SITE"), json!({"spec": {"strategy": {"type": "Recreate"}}}))],
    );
    platform.await_rollout("oslo", "web");
    assert_eq!(
        platform.read("deployments/web-oslo")["spec"]["strategy"],
        json!({"type": "Recreate"})
    );

    platform.publish("thief", &[annotated(deployment("web-SITE"), &[("adopt", "true")])]);
    platform.enable("oslo", &["web", "thief"]);
    platform.await_state("oslo", "thief", "Conflict", "belongs to component `web` of Site `oslo`");
}

#[test]
fn replicas_that_a_template_lets_go_of_stay_as_they_are() {
    let platform = Platform::new("sites-replicas");
    let _operator = platform.start(&[]);
    // A paused Deployment creates no Pods.
    let web = |replicas: Value| {
        with(deployment("web-SITE"), json!({"spec": {"paused": true, "replicas": replicas}}))
    };
    let path = platform.at("deployments/web-oslo");
    let publish = |object: Value, step: &str| {
        platform.publish("web", &[with(object, json!({"metadata": {"labels": {"step": step}}}))]);
        platform.await_object(&path, |it| it["metadata"]["labels"]["step"] == step)["spec"]["replicas"].clone()
    };
    platform.enable("oslo", &["web"]);
    assert_eq!(publish(web(json!(3)), "stated"), 3);
    assert_eq!(publish(web(Value::Null), "dropped"), 3);
    platform
        .patch(&format!("{path}/scale?fieldManager=autoscaler"), &json!({"spec": {"replicas": 5}}))
        .success();
    assert_eq!(publish(annotated(web(json!(2)), &[("autoscaled", "true")]), "autoscaled"), 5);
    assert_eq!(publish(web(json!(0)), "stated-again"), 0);
}

#[test]
fn a_webhook_is_registered_last_once_its_backend_can_answer() {
    let platform = Platform::new("sites-webhook");
    let _operator = platform.start(&[]);
    let hook = json!({
        "name": "hook.sites.example",
        "clientConfig": {"service": {"namespace": "sites-webhook", "name": "api"}},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    });
    let kind = "ValidatingWebhookConfiguration";
    let hooks = object(
        "admissionregistration.k8s.io/v1",
        kind,
        "sites-webhook",
        json!({"webhooks": [hook]}),
    );
    let path = platform.path(&hooks);
    let publish = |replicas: u32| {
        let objects = [
            annotated(hooks.clone(), &[("ca-from", "ConfigMap/api-ca/ca.crt")]),
            with(
                deployment("api"),
                json!({"spec": {"paused": replicas > 0, "replicas": replicas}}),
            ),
            object("v1", "Service", "api", json!({"spec": {"ports": [{"port": 443}]}})),
        ];
        platform.release("api", &platform.source("api", "always-singleton", &objects));
    };
    let publish_ca = |name| {
        let ca =
            config("api-ca", json!({"ca.crt": Authority::new(name).credentials().certificate}));
        platform.apply(&with(ca, json!({"metadata": {"namespace": "sites-webhook"}})));
    };
    let awaits = |text| {
        platform.await_state("oslo", "api", "Progressing", text);
        assert_eq!(platform.get(&path).code, 404);
    };
    platform.enable("oslo", &[]);
    publish(0);
    awaits(
        "waits for certificates, and nothing else, in `ca.crt` of ConfigMap `sites-webhook/api-ca`",
    );
    publish_ca("first");
    awaits("waits for an endpoint of Service `sites-webhook/api`");
    publish(1);
    awaits("has 0 of 1 Pods");
    let slice = json!({"metadata": {"labels": {"kubernetes.io/service-name": "api"}}, "addressType": "IPv4", "endpoints": [{"addresses": ["192.0.2.1"]}]});
    platform.plant(object("discovery.k8s.io/v1", "EndpointSlice", "api", slice), "tests");
    platform.patch(&format!("{SITES}/oslo"), &json!({"spec": {"again": true}})).success();
    awaits("has 0 of 1 Pods");

    publish(0);
    platform.await_rollout("oslo", "api");
    let bundle = |hooks: &Value| hooks["webhooks"][0]["clientConfig"]["caBundle"].clone();
    let first = bundle(&platform.get(&path).success());
    assert_contains(&first, "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0t");
    publish_ca("second");
    publish(0);
    platform.await_object(&path, |it| bundle(it) != first);
}
