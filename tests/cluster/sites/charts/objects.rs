//! What a chart learns of its cluster, and how its objects are kept in step.

use super::*;
use crate::support::{module, yaml};

#[test]
fn lookups_need_a_grant_and_diff_compares_with_the_stored_release() {
    let platform = Platform::new("charts-facts");
    let _operator = platform.start(&[]);
    platform.plant(config("given", json!({"colour": "red"})), "someone");
    let facts = r#"apiVersion: v1
kind: ConfigMap
metadata: {name: facts}
data:
  colour: {{ (lookup "v1" "ConfigMap" .Release.Namespace "given").data.colour }}
  version: {{ .Capabilities.KubeVersion.Version }}
  kinds: {{ range list "plimsoll.dev/v1alpha1/Site" "apps/v1" "a.example/v1" }}{{ $.Capabilities.APIVersions.Has . }};{{ end }}
"#;
    let chart = platform.chart("looks", &[SECRET, facts].join("---\n"));
    platform.apply(&module("looks", &chart, json!({"grants": {"apply": [{"kind": "*"}]}})));
    let oslo = platform.enable("oslo", &["looks"]);
    platform.await_state(
        "oslo",
        "looks",
        "RenderFault",
        "ConfigMap `charts-facts/given`, which it is not granted",
    );
    platform.release("looks", &chart);
    platform.await_rollout("oslo", "looks");
    let version = &platform.get("/version").success()["gitVersion"];
    let expected = json!({"colour": "red", "version": version, "kinds": "true;true;false;"});
    assert_eq!(platform.read("configmaps/facts")["data"], expected);

    let diff = || {
        let output = platform.render(&chart, &oslo, &["--diff"]);
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(diff(), "");
    std::fs::write(chart.join("values.yaml"), "unused: 1").unwrap();
    std::fs::write(chart.join("templates/more.yaml"), yaml(&[config("more", json!({}))])).unwrap();
    assert!(!diff().contains("Secret"));
}

#[test]
fn crds_come_first_and_are_shared_and_a_dependent_chart_sees_them() {
    let platform = Platform::new("charts-kinds");
    platform.allow("charts.example");
    let _operator = platform.start(&[]);
    let thing = |name: &str| yaml(&[object("charts.example/v1", "Thing", name, json!({}))]);
    let optional = format!(
        "{{{{ if .Capabilities.APIVersions.Has \"charts.example/v1\" }}}}\n{}{{{{ end }}}}",
        thing("optional")
    );
    let user = platform.chart("user", &[SECRET, &optional].join("---\n"));
    platform.release_with(
        "user",
        &user,
        json!({"component": {"dependsOn": ["base"], "scope": "opt-in-singleton"}}),
    );
    for site in ["oslo", "rome"] {
        platform.enable(site, &["base", "user"]);
    }
    platform.await_state("oslo", "user", "DependencyMissing", "`base`");

    let base = platform.chart("base", &thing("of-{{ .Release.Name }}"));
    platform.files.write(
        "base-1/crds/things.yaml",
        yaml(&[definition("charts.example", "Namespaced", &["v1"])]),
    );
    platform.release("base", &base);
    platform.await_rollout("oslo", "user");
    let things = platform.get("/apis/charts.example/v1/namespaces/charts-kinds/things").success();
    let names = Value::from_iter(
        things["items"].as_array().unwrap().iter().map(|it| it["metadata"]["name"].clone()),
    );
    assert_eq!(names, json!(["of-base-oslo", "of-base-rome", "optional"]));
}

#[test]
fn repair_leaves_what_a_chart_expects_others_to_fill() {
    let platform = Platform::new("charts-repair");
    let _operator = platform.start(&[]);
    let service = json!({"namespace": "charts-repair", "name": "none"});
    let webhook = json!({"name": "a.charts.example", "sideEffects": "None", "admissionReviewVersions": ["v1"], "clientConfig": {"caBundle": "Cg==", "service": service}});
    let objects = [
        object("v1", "Secret", "tls", json!({"stringData": {"cert": "", "owner": "chart"}})),
        object(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            "charts-repair",
            json!({"webhooks": [webhook]}),
        ),
    ];
    platform.release("filled", &platform.chart("filled", &yaml(&objects)));
    platform.enable("oslo", &["filled"]);
    platform.await_rollout("oslo", "filled");

    let path = platform.path(&objects[1]);
    let mut webhooks = platform.get(&path).success()["webhooks"].clone();
    webhooks[0]["clientConfig"]["caBundle"] = "Y2E=".into();
    webhooks[0]["sideEffects"] = "NoneOnDryRun".into();
    platform.patch(&path, &json!({"webhooks": webhooks})).success();
    platform
        .patch(
            &platform.at("secrets/tls"),
            &json!({"stringData": {"cert": "issued", "owner": "drift"}}),
        )
        .success();
    let repaired = platform.await_object(&path, |it| it["webhooks"][0]["sideEffects"] == "None");
    assert_eq!(repaired["webhooks"][0]["clientConfig"]["caBundle"], "Y2E=");
    let repaired =
        platform.await_object(&platform.at("secrets/tls"), |it| decoded(it, "owner") == "chart");
    assert_eq!(decoded(&repaired, "cert"), "issued");
}
