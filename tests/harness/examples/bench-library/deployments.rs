//! The requests: a Deployment that strict libraries allow, and some that they do not.

use serde_json::{Value, json};

pub(crate) fn compliant() -> Value {
    let labels = json!({"app": "shop", "app.kubernetes.io/name": "shop"});
    let container = |name: &str, port: u16| {
        let probe = json!({"httpGet": {"path": "/ready", "port": name}});
        json!({
            "name": name,
            "image": format!("registry.example.com/shop/{name}:1.2.0@sha256:{port:064}"),
            "imagePullPolicy": "Always",
            "args": ["--listen=:8080", "--log-format=json"],
            "env": Vec::from_iter((0..6).map(|n| json!({"name": format!("OPTION_{n}"), "value": "on"}))),
            "ports": [{"name": name, "containerPort": port}],
            "resources": {"limits": {"cpu": "1", "memory": "256Mi"}, "requests": {"cpu": "100m", "memory": "128Mi"}},
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "runAsNonRoot": true,
                "runAsUser": 10001,
                "runAsGroup": 10001,
                "capabilities": {"drop": ["ALL"]},
                "seccompProfile": {"type": "RuntimeDefault"},
                "seLinuxOptions": {"level": "s0:c1,c2"},
            },
            "readinessProbe": probe,
            "livenessProbe": probe,
        })
    };
    let pod = json!({
        "containers": [container("app", 8080), container("proxy", 8081)],
        "volumes": [{
            "name": "secrets",
            "csi": {"driver": "secrets-store.csi.k8s.io", "readOnly": true, "volumeAttributes": {"secretProviderClass": "shop"}},
        }],
        "serviceAccountName": "shop",
        "automountServiceAccountToken": false,
        "securityContext": {
            "runAsNonRoot": true,
            "fsGroup": 10001,
            "fsGroupChangePolicy": "OnRootMismatch",
            "supplementalGroups": [10001],
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    });
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "shop", "labels": labels},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
    })
}

/// The compliant Deployment with one field of its Pod replaced, by the name of that field.
pub(crate) fn variants() -> Vec<(&'static str, Value)> {
    let changes = [
        ("/hostPID", json!(false)),
        ("/hostNetwork", json!(true)),
        ("/hostIPC", json!(true)),
        ("/automountServiceAccountToken", json!(true)),
        ("/volumes", json!([{"name": "root", "hostPath": {"path": "/"}}])),
        ("/containers/0/securityContext", json!({"privileged": true})),
        ("/containers/1/resources", json!({})),
        ("/containers/1/livenessProbe", Value::Null),
        ("/containers/0/ports", json!([{"containerPort": 22, "hostPort": 22}])),
    ];
    let variant = |(pointer, value): (&'static str, Value)| {
        let (mut deployment, (parent, field)) = (compliant(), pointer.rsplit_once('/')?);
        deployment["spec"]["template"]["spec"].pointer_mut(parent)?[field] = value;
        Some((pointer, deployment))
    };
    changes.into_iter().filter_map(variant).collect()
}
