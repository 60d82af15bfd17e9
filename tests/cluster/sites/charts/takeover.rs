//! Taking over a release that the real Helm has made.

use std::process::Command;

use plimsoll_harness::succeed;

use super::*;
use crate::support::{against, yaml};

const CERTIFICATES: &str = r#"{{- $ca := genCA "root" 365 }}
{{- $leaf := genSignedCert "db" nil (list "db") 365 $ca }}
apiVersion: v1
kind: Secret
metadata: {name: tls}
stringData:
  ca: {{ $ca.Cert | quote }}
  cert: {{ $leaf.Cert | quote }}
  key: {{ $leaf.Key | quote }}
"#;

fn helm(platform: &Platform, line: &str) -> String {
    let mut command = against(platform, Command::new("helm"));
    succeed(
        command
            .args(["-n", platform.namespace])
            .args(line.split(' '))
            .current_dir(platform.files.path()),
    )
}

fn template() -> String {
    let annotations = json!({"roll": "{{ randAlphaNum 5 }}", "time": "{{ now | toString }}", "revision": "r{{ .Release.Revision }}", "size": "s{{ .Values.size }}"});
    let workload = with(
        deployment("db"),
        json!({"spec": {"template": {"metadata": {"annotations": annotations}}}}),
    );
    let upgraded =
        hook(config("upgraded", json!({"to": "r{{ .Release.Revision }}"})), "pre-upgrade", 0, "");
    [SECRET, CERTIFICATES, &yaml(&[workload, upgraded])].join("---\n")
}

#[test]
fn a_release_is_taken_over_only_on_request_with_its_values_and_without_a_change() {
    let platform = Platform::new("charts-takeover");
    let _operator = platform.start(&[]);
    let chart = platform.chart("adopts", &template());
    // Only Helm's own way of reading YAML takes a repeated key.
    let metadata = "{apiVersion: v2, name: adopts, version: 1.0.0, icon: 'https://a.example', icon: 'https://b.example'}";
    platform.files.write("adopts-1/Chart.yaml", metadata);
    helm(&platform, "install old ./adopts-1");
    helm(&platform, "upgrade old ./adopts-1 --set size=2");
    let content = || {
        let workload = platform.read("deployments/db");
        let data = ["secrets/db", "secrets/tls", "configmaps/upgraded"]
            .map(|it| platform.read(it)["data"].clone());
        (uid(&workload), workload["spec"].clone(), data)
    };
    let before = content();
    let publish = |take_over: bool, settings: Value| {
        let component = json!({"release": "old", "takeOver": take_over});
        platform.release_with(
            "adopts",
            &chart,
            json!({"component": component, "settings": settings}),
        );
    };

    publish(false, json!({}));
    platform.enable("oslo", &["adopts"]);
    platform.await_state(
        "oslo",
        "adopts",
        "Conflict",
        "belongs to the Helm release `old` (to take it over, set `takeOver`",
    );
    publish(true, json!({}));
    platform.await_state(
        "oslo",
        "adopts",
        "Conflict",
        "has values that the component lacks: `size`",
    );
    assert_eq!(
        (helm(&platform, "list -q").trim(), platform.get(&release_secret("adopts")).code),
        ("old", 404)
    );

    publish(true, json!({"size": 2}));
    platform.await_rollout("oslo", "adopts");
    assert_eq!(content(), before);
    assert_eq!(helm(&platform, "list -q"), "");
    let managers = platform.read("deployments/db")["metadata"]["managedFields"].to_string();
    assert!(!managers.contains(r#""manager":"helm""#), "{managers}");

    publish(true, json!({"size": 3}));
    platform.await_object(&platform.at("deployments/db"), |it| {
        it["spec"]["template"]["metadata"]["annotations"]["size"] == "s3"
    });
    let after = content();
    assert_eq!((&after.2[..2], &after.2[2]), (&before.2[..2], &json!({"to": "r3"})));
}

#[test]
fn a_takeover_with_another_version_is_an_upgrade_and_spares_other_releases() {
    let platform = Platform::new("charts-upgrade");
    let _operator = platform.start(&[]);
    platform.chart("newer", &template());
    helm(&platform, "install newer-oslo ./newer-1");
    let password = platform.secret("db", "password");
    platform.chart("bystander", &yaml(&[config("theirs", json!({}))]));
    helm(&platform, "install bystander ./bystander-1");
    let publish = |more: &[Value]| {
        let chart = platform.chart("newer", &format!("{}---\n{}", template(), yaml(more)));
        platform.release_with("newer", &chart, json!({"component": {"takeOver": true}}));
    };

    publish(&[config("theirs", json!({}))]);
    platform.enable("oslo", &["newer"]);
    platform.await_state("oslo", "newer", "Conflict", "belongs to the Helm release `bystander`");
    assert!(!platform.has("configmaps/upgraded"));
    publish(&[]);
    platform.await_rollout("oslo", "newer");
    assert_eq!(platform.read("configmaps/upgraded")["data"]["to"], "r2");
    assert_eq!(platform.secret("db", "password"), password);
    assert_eq!(helm(&platform, "list -q").trim(), "bystander");
}
