//! The same inputs for Plimsoll and for its peers.

use plimsoll_harness::Scratch;
use serde_json::{Value, json};

/// Pods of about 2.5 KB, of which every tenth breaks one of the five rules.
pub(crate) fn pods(count: usize) -> String {
    let document = |index| format!("---\n{}", plimsoll_yaml::to_string(&pod(index)));
    (0..count).map(document).collect()
}

/// The AdmissionReview that creates one of those Pods.
pub(crate) fn review(index: usize) -> String {
    let (pod, resource) = (pod(index), json!({"group": "", "version": "v1", "resource": "pods"}));
    let request = json!({
        "uid": format!("uid-{index}"),
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "resource": resource,
        "requestResource": resource,
        "name": pod["metadata"]["name"],
        "namespace": "shop",
        "operation": "CREATE",
        "userInfo": {"username": "deployer", "groups": ["system:authenticated"]},
        "object": pod,
    });
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
        .to_string()
}

fn pod(index: usize) -> Value {
    // On the host's network, the API server refuses two containers with one port.
    let container = |(name, port): (&str, u16)| {
        let variable =
            |n| json!({"name": format!("OPTION_{n}"), "value": format!("value-{index}-{n}")});
        json!({
            "name": name,
            "image": format!("registry.example.com/shop/{name}:1.{index}.0"),
            "args": ["--listen=:8080", "--log-format=json"],
            "env": (0..6).map(variable).collect::<Vec<_>>(),
            "ports": [{"name": "http", "containerPort": port}],
            "resources": {"limits": {"memory": "256Mi"}, "requests": {"cpu": "100m", "memory": "128Mi"}},
            "securityContext": {"allowPrivilegeEscalation": false, "runAsNonRoot": true},
            "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
        })
    };
    let mut pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": format!("pod-{index}"), "namespace": "shop", "labels": {"team": "shop"}},
        "spec": {"containers": ([("app", 8080), ("proxy", 8081), ("metrics", 8082)].map(container))},
    });
    match index % 50 {
        0 => pod["spec"]["containers"][1]["securityContext"] = json!({"privileged": true}),
        10 => pod["spec"]["containers"][2]["image"] = json!("redis:7"),
        20 => pod["spec"]["hostNetwork"] = json!(true),
        30 => pod["spec"]["containers"][0]["resources"] = json!({}),
        40 => pod["metadata"]["labels"] = json!({}),
        _ => {}
    }
    pod
}

/// Four objects for each of five services. Capitals stand for each language's expressions.
const TEMPLATE: &str = "LOOP
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: NAME
  labels: LABELS
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: NAME
data:
  image: IMAGE
---
apiVersion: v1
kind: Service
metadata:
  name: NAME
spec:
  selector:
    app: NAME
  ports:
    - port: PORT
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
  labels: LABELS
spec:
  selector:
    matchLabels:
      app: NAME
  template:
    metadata:
      labels:
        app: NAME
    spec:
      containers:
        - name: app
          image: IMAGE
          resources: RESOURCES
END
";

/// Writes one component as the source `module/` and as the chart `chart/`.
pub(crate) fn component(folder: &Scratch) {
    let service = |n| json!({"name": format!("service-{n}"), "port": 8080 + n});
    let values = plimsoll_yaml::to_string(&json!({
        "services": (0..5).map(service).collect::<Vec<_>>(),
        "image": "registry.example.com/shop/app:1.0.0",
        "labels": {"team": "shop", "tier": "web"},
        "resources": {"limits": {"memory": "256Mi"}, "requests": {"cpu": "100m"}},
    }));
    let words = [
        ("LOOP", "{% for service in values.services %}", "{{ range .Values.services }}"),
        ("END", "{% endfor %}", "{{ end }}"),
        ("NAME", "{{ service.name }}", "{{ .name | quote }}"),
        ("PORT", "{{ service.port }}", "{{ .port }}"),
        ("IMAGE", "{{ values.image }}", "{{ $.Values.image | quote }}"),
        ("LABELS", "{{ values.labels }}", "{{ toYaml $.Values.labels | nindent 4 }}"),
        ("RESOURCES", "{{ values.resources }}", "{{ toYaml $.Values.resources | nindent 12 }}"),
    ];
    let (mut module, mut chart) = (TEMPLATE.to_owned(), TEMPLATE.to_owned());
    for (word, jinja, go) in words {
        (module, chart) = (module.replace(word, jinja), chart.replace(word, go));
    }
    folder.write("module/module.yaml", "name: shop\nversion: 1.0.0\nkind: render\n");
    folder.write("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n");
    for (root, template) in [("module", module), ("chart", chart)] {
        folder.write(&format!("{root}/values.yaml"), &values);
        folder.write(&format!("{root}/templates/all.yaml"), template);
    }
}
