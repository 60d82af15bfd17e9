//! The provider's side of Cluster API's contract. The tests play Cluster API's controllers.

use plimsoll_harness::{ControlPlane, await_value};
use serde_json::{Value, json};

use super::support::*;
use crate::support::assert_contains;

const V1BETA1: &str = "cluster.x-k8s.io/v1beta1";
const V1BETA2: &str = "cluster.x-k8s.io/v1beta2";
const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

pub(super) fn install(stage: &BootstrapStage) {
    for kind in ["Cluster", "Machine", "MachinePool"] {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let version = |name, storage| json!({"name": name, "served": true, "storage": storage, "schema": schema});
        stage.apply(&json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.cluster.x-k8s.io")},
            "spec": {
                "group": "cluster.x-k8s.io",
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [version("v1beta1", false), version("v1beta2", true)],
            },
        }));
        for version in [V1BETA1, V1BETA2] {
            stage.await_object(&format!("/apis/{version}/{plural}"), |_| true);
        }
    }
}

fn object(stage: &BootstrapStage, version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": version, "kind": kind, "metadata": {"namespace": stage.namespace, "name": name}, "spec": spec})
}

/// The Cluster `blue`, whose control plane is up, and its kubeconfig.
pub(super) fn cluster(stage: &BootstrapStage, workload: &ControlPlane, paused: bool) -> String {
    stage.apply(&stage.secret("blue-kubeconfig", "value", kubeconfig(workload).to_string()));
    let spec =
        json!({"paused": paused, "controlPlaneEndpoint": {"host": "2001:db8::1", "port": 6443}});
    let mut cluster = object(stage, V1BETA2, "Cluster", "blue", spec);
    cluster["status"] =
        json!({"conditions": [{"type": "ControlPlaneInitialized", "status": "True"}]});
    stage.path(&stage.apply(&cluster))
}

pub(super) fn machine(stage: &BootstrapStage, name: &str) -> Value {
    let config = json!({"apiGroup": "plimsoll.dev", "kind": "NodeConfig", "name": name});
    let spec =
        json!({"clusterName": "blue", "version": "v1.34.1", "bootstrap": {"configRef": config}});
    stage.apply(&object(stage, V1BETA2, "Machine", name, spec))
}

pub(super) fn owned(mut dependent: Value, owner: &Value) -> Value {
    dependent["metadata"]["ownerReferences"] = json!([{
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
        "controller": true,
    }]);
    dependent["metadata"]["labels"]["cluster.x-k8s.io/cluster-name"] = "blue".into();
    dependent
}

#[test]
fn a_machine_gets_data_and_a_token_in_its_own_cluster_until_it_has_a_node() {
    let (stage, workload) = (BootstrapStage::new("capi-machine", &[]), ControlPlane::start());
    let spec = json!({"configuration": "--max-pods=30 --cloud-config=/etc/cloud"});
    let mut template = stage
        .config("workers", json!({"template": {"metadata": {"labels": {"a": "b"}}, "spec": spec}}));
    template["kind"] = "NodeConfigTemplate".into();
    let config = stage.config("m", stage.apply(&template)["spec"]["template"]["spec"].clone());
    stage.apply(&config);
    stage.await_withheld("m", "WaitingForOwner", "`standalone: true`");

    install(&stage);
    let machine = machine(&stage, "m");
    stage.apply(&owned(config, &machine));
    stage.await_withheld("m", "WaitingForCluster", "`blue` does not exist");
    let blue = stage.path(&stage.apply(&object(&stage, V1BETA2, "Cluster", "blue", json!({}))));
    stage.await_withheld("m", "WaitingForControlPlane", "`blue`");
    let status = json!({"initialization": {"controlPlaneInitialized": true}});
    let endpoint = json!({"controlPlaneEndpoint": {"host": "2001:db8::1", "port": 6443}});
    stage.patch(&blue, &json!({"spec": endpoint, "status": status})).success();
    stage.await_withheld("m", "SecretNotFound", "`blue-kubeconfig`");
    cluster(&stage, &workload, false);

    let config = stage.await_created("m");
    assert_eq!(config["status"]["dataSecretName"], "m-bootstrap-data");
    assert_eq!(config["status"]["initialization"], json!({"dataSecretCreated": true}));
    assert_eq!(config["status"]["ready"], true);
    assert_eq!(reason(&config, "Paused"), "NotPaused");
    // The Machine's version decides: 1.34 is the first without this flag.
    assert_contains(&config["status"]["data"]["changes"][0], "`--cloud-config`");
    let secret = stage.get(&stage.data_path("m")).success();
    assert_eq!(secret["type"], "cluster.x-k8s.io/secret");
    assert_eq!(secret["metadata"]["labels"]["cluster.x-k8s.io/cluster-name"], "blue");
    assert_eq!(
        secret["metadata"]["ownerReferences"],
        owned(json!({}), &config)["metadata"]["ownerReferences"]
    );
    assert_eq!(decode(&secret["data"]["format"]), b"cloud-config");
    assert!(stage.text("m").contains("/run/cluster-api/bootstrap-success.complete"));
    let discovery = stage.join_file("m")["discovery"]["bootstrapToken"].clone();
    assert_eq!(discovery["apiServerEndpoint"], "[2001:db8::1]:6443");
    assert_eq!(stage.join_file("m")["nodeRegistration"]["taints"], json!([uninitialized()]));
    let token = stage.token("m");
    await_login(&workload, &token);
    assert!(stage.tokens(&stage, "m").is_empty());

    stage.patch(&stage.path(&machine), &json!({"status": {"nodeRef": {"name": "n"}}})).success();
    stage.await_condition(&stage.config_path("m"), "NodeJoined", "Joined");
    assert!(stage.tokens(&workload, "m").is_empty());
    let after = stage.get(&stage.data_path("m")).success()["data"].clone();
    assert_eq!(
        after,
        json!({"value": secret["data"]["value"], "format": secret["data"]["format"]})
    );
    stage.assert_untold(&token[7..]);
}

#[test]
fn only_a_machine_that_names_the_config_and_is_not_paused_gets_data() {
    let stage = BootstrapStage::trusted("capi-owners", &[]);
    install(&stage);
    cluster(&stage, &stage, false);
    let worker = machine(&stage, "worker");
    stage.apply(&owned(stage.config("claimant", json!({})), &worker));
    stage.await_withheld("claimant", "WaitingForOwner", "does not name this");

    let refused =
        |flags: &str| owned(stage.config("worker", json!({"configuration": flags})), &worker);
    stage.apply(&refused("--max-pods=many"));
    let status =
        stage.await_withheld("worker", "ConfigurationRefused", "max-pods")["status"].clone();
    assert_eq!(status["failureReason"], "ConfigurationRefused");
    assert_contains(&status["failureMessage"], "max-pods");

    let mut paused = refused("--max-pods=30");
    paused["metadata"]["annotations"] = json!({"cluster.x-k8s.io/paused": ""});
    stage.apply(&paused);
    stage.await_condition(&stage.config_path("worker"), "Paused", "Paused");
    assert_eq!(stage.get(&stage.data_path("worker")).code, 404);
    stage.apply(&refused("--max-pods=30"));
    assert!(stage.await_created("worker")["status"]["failureReason"].is_null());

    // The Machine goes first, as when its namespace is deleted.
    stage.delete(&stage.path(&worker)).success();
    stage.delete(&stage.config_path("worker"));
    stage.await_gone("worker");
    assert!(stage.tokens(&stage, "worker").is_empty());
}

#[test]
fn a_v1beta1_pool_keeps_one_token_until_it_has_nodes_and_follows_its_version() {
    let stage = BootstrapStage::trusted("capi-pool", &["--bootstrap-token-lifetime=10s"]);
    install(&stage);
    cluster(&stage, &stage, false);
    let config = json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "NodeConfig", "name": "p"});
    let machine = json!({"version": "v1.30.2", "bootstrap": {"configRef": config}});
    let spec = json!({"clusterName": "blue", "template": {"spec": machine}});
    let pool = stage.apply(&object(&stage, V1BETA1, "MachinePool", "p", spec));
    stage.apply(&owned(stage.config("p", json!({})), &pool));
    stage.await_created("p");
    let first = stage.token("p");
    assert_eq!(stage.join_file("p")["apiVersion"], "kubeadm.k8s.io/v1beta3");
    await_renewal(&stage, &first);

    let upgrade = json!({"spec": {"template": {"spec": {"version": "v1.31.0"}}}});
    stage.patch(&stage.path(&pool), &upgrade).success();
    await_value(
        "new data",
        || stage.join_file("p"),
        |it| it["apiVersion"] == "kubeadm.k8s.io/v1beta4",
    );
    assert_eq!(stage.token("p"), first);
    stage.patch(&stage.path(&pool), &json!({"status": {"nodeRefs": [{"name": "n"}]}})).success();
    stage.await_new_token("p", &first);
}

#[test]
fn a_pool_gets_a_new_token_only_while_no_machine_is_booting_and_shows_each_change() {
    let stage = BootstrapStage::trusted("capi-scaling", &["--bootstrap-token-lifetime=10s"]);
    install(&stage);
    cluster(&stage, &stage, false);
    stage.offer("motd", "value", "one");
    let file = json!({"path": "/etc/motd", "contentFrom": {"secret": {"name": "motd"}}});
    let pools = [("empty", 0, json!([])), ("growing", 2, json!([{"name": "n"}]))];
    let [_, growing] = pools.map(|(name, replicas, nodes)| {
        let config = json!({"apiGroup": "plimsoll.dev", "kind": "NodeConfig", "name": name});
        let machine = json!({"version": "v1.34.1", "bootstrap": {"configRef": config}});
        let spec =
            json!({"clusterName": "blue", "replicas": replicas, "template": {"spec": machine}});
        let mut pool = object(&stage, V1BETA2, "MachinePool", name, spec);
        pool["status"] = json!({"nodeRefs": nodes});
        // This label makes no pool a part of the control plane.
        pool["metadata"]["labels"] = json!({"cluster.x-k8s.io/control-plane": ""});
        let pool = stage.apply(&pool);
        stage.apply(&owned(stage.config(name, json!({"files": [file]})), &pool));
        stage.await_created(name);
        stage.path(&pool)
    });
    let (unused, first) = (stage.token("empty"), stage.token("growing"));
    assert_eq!(stage.join_file("growing")["nodeRegistration"]["taints"], json!([uninitialized()]));
    await_renewal(&stage, &first);
    stage.await_new_token("empty", &unused);

    // The size and the token stay, so only the revision tells an infrastructure provider.
    stage.offer("motd", "value", "two");
    let has_revision = |revision: u64| {
        stage.await_object(&stage.config_path("growing"), |it| {
            it["status"]["data"]["revision"].as_u64() >= Some(revision)
        })
    };
    has_revision(2);
    assert_eq!(stage.written("growing", "/etc/motd").unwrap().0, b"two");
    assert_eq!(stage.token("growing"), first);

    let nodes = json!({"status": {"nodeRefs": [{"name": "n"}, {"name": "o"}]}});
    stage.patch(&growing, &nodes).success();
    has_revision(3);
    stage.await_new_token("growing", &first);
}

#[test]
fn a_move_keeps_the_data_and_the_token_and_rebuilds_the_status() {
    let stage = BootstrapStage::trusted("capi-move", &[]);
    install(&stage);
    cluster(&stage, &stage, false);
    let config = owned(stage.config("m", json!({})), &machine(&stage, "m"));
    stage.apply(&config);
    let before = stage.await_created("m")["status"].clone();
    let mut secret = stage.get(&stage.data_path("m")).success();

    // What `clusterctl move` does, with one cluster as both ends: pause, delete the
    // originals, create copies with new UIDs and no status, and resume.
    cluster(&stage, &stage, true);
    stage.await_condition(&stage.config_path("m"), "Paused", "Paused");
    let moved =
        json!({"metadata": {"annotations": {"clusterctl.cluster.x-k8s.io/delete-for-move": ""}}});
    stage.patch(&stage.config_path("m"), &moved).success();
    stage.delete(&stage.data_path("m")).success();
    stage.delete(&stage.config_path("m")).success();
    stage.await_gone("m");
    let token = stage.tokens(&stage, "m");
    assert_eq!(token.len(), 1);

    let copy = stage.apply(&config);
    stage.await_condition(&stage.config_path("m"), "Paused", "Paused");
    for field in ["uid", "resourceVersion", "managedFields"] {
        secret["metadata"][field] = Value::Null;
    }
    stage.create(&owned(secret.clone(), &copy)).success();
    cluster(&stage, &stage, false);
    let after = stage.await_created("m")["status"].clone();
    for field in ["dataSecretName", "initialization", "ready", "data", "token"] {
        assert_eq!(after[field], before[field]);
    }
    assert_eq!(stage.tokens(&stage, "m"), token);

    // A restored backup has no owner references.
    stage.patch(&stage.data_path("m"), &json!({"metadata": {"ownerReferences": null}})).success();
    let is_adopted =
        |it: &Value| it["metadata"]["ownerReferences"][0]["uid"] == copy["metadata"]["uid"];
    assert_eq!(stage.await_object(&stage.data_path("m"), is_adopted)["data"], secret["data"]);
}

#[test]
fn cluster_api_finds_the_kinds_and_may_manage_them() {
    let stage = BootstrapStage::bare("capi-discovery", &[]);
    // The role as Cluster API installs it.
    let manager = stage.apply(&json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": "capi-aggregated-manager-role"},
        "aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"cluster.x-k8s.io/aggregate-to-manager": "true"}}]},
    }));
    let manager = stage.await_object(&stage.path(&manager), |role| role["rules"][0].is_object());
    let rule = &manager["rules"][0];
    assert_eq!(
        rule["verbs"],
        json!(["get", "list", "watch", "create", "update", "patch", "delete"])
    );
    let roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles?labelSelector=cluster.x-k8s.io/aggregate-to-capz-manager=true";
    assert_eq!(
        stage.get(roles).success()["items"][0]["rules"],
        json!([{"apiGroups": ["plimsoll.dev"], "resources": ["nodeconfigs"], "verbs": ["get", "list", "watch"]}])
    );
    for plural in ["nodeconfigs", "nodeconfigtemplates"] {
        assert!(rule["resources"].as_array().unwrap().contains(&plural.into()));
        let definition = stage.get(&format!("{DEFINITIONS}/{plural}.plimsoll.dev")).success();
        let (labels, spec) = (&definition["metadata"]["labels"], &definition["spec"]);
        assert_eq!(spec["scope"], "Namespaced");
        assert_eq!(labels[V1BETA1], spec["versions"][0]["name"]);
        assert_eq!(labels[V1BETA2], spec["versions"][0]["name"]);
        assert_eq!(labels["clusterctl.cluster.x-k8s.io"], "");
    }
}
