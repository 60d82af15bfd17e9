//! What `install` finds out about a cluster before it writes to it.

use std::{
    net::TcpStream,
    sync::{Arc, Mutex},
};

use plimsoll_harness::{
    ControlPlane, Exchange, Gateway, Process, Scratch, await_value, free_address,
};
use serde_json::{Value, json};

use super::support::{assert_says, cli, run};

const RBAC: &str = "rbac.authorization.k8s.io";
const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/plimsoll-system/deployments/plimsoll";

/// The writes that `user` has attempted.
fn writes(plane: &ControlPlane, user: &str) -> Vec<String> {
    let events = plane.audit_log().into_iter().filter(|it| it["user"]["username"] == user);
    let paths = events.map(|event| event["requestURI"].as_str().unwrap().to_owned());
    paths.filter(|it| !it.contains("dryRun=All") && !it.contains("accessreviews")).collect()
}

#[test]
fn a_cluster_that_is_too_old_is_refused_untouched() {
    let (plane, files, address) = (ControlPlane::bare(), Scratch::default(), free_address());
    let proxy = Process::start(plane.kubectl().args(["proxy", "-p", &address.port().to_string()]));
    proxy.await_that("the proxy", || TcpStream::connect(address));
    let (gateway, claimed) = (Gateway::start(address, None), Arc::new(Mutex::new(Value::Null)));
    let version = claimed.clone();
    gateway.handle(move |exchange| match exchange.path.as_str() {
        "/version" => Exchange::reply(
            200,
            "content-type: application/json",
            &version.lock().unwrap().to_string(),
        ),
        _ => exchange.pass(),
    });
    let kubeconfig = json!({
        "clusters": [{"name": "a", "cluster": {"server": format!("http://{}", gateway.address)}}],
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        "current-context": "a",
    });
    let kubeconfig = files.write("kubeconfig", kubeconfig.to_string());
    let install = |git_version: &str, minor: &str, code| {
        *claimed.lock().unwrap() = json!({"major": "1", "minor": minor, "gitVersion": git_version});
        run(cli(&plane, "install --no-wait --kubeconfig").arg(&kubeconfig), code).1
    };

    let said = install("v1.27.16-gke.1", "27+", 2);
    assert_says(&said, "Kubernetes 1.27, which is not supported");
    assert_says(&said, "needs 1.28 or later");
    assert_eq!(writes(&plane, "admin"), [""; 0]);
    assert_says(&install("v1.28.0-eks-1", "28+", 0), "created Deployment");
}

#[test]
fn every_missing_right_is_named_before_anything_is_written() {
    let plane = ControlPlane::bare();
    let install = |flags: &str, code| {
        let mut command = cli(&plane, &format!("install --no-wait {flags} --kubeconfig"));
        run(command.arg(plane.kubeconfig("installer", "staff")), code).1
    };
    let (version, metadata) = (format!("{RBAC}/v1"), json!({"name": "installer"}));
    plane.apply(&json!({
        "apiVersion": version, "kind": "ClusterRoleBinding", "metadata": metadata,
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "installer"},
        "subjects": [{"kind": "User", "name": "installer"}],
    }));
    let mut turn = 0;
    let mut permit = |groups: &[&str], verbs: &[&str]| {
        // The authorizer loads a role at once, so one new right shows that it has them all.
        turn += 1;
        let marker = json!({"verb": format!("turn-{turn}"), "group": "", "resource": "pods"});
        let rules = json!([
            {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", marker["verb"]]},
            {"apiGroups": groups, "resources": ["*"], "verbs": verbs},
        ]);
        plane.apply(&json!({"apiVersion": version, "kind": "ClusterRole", "metadata": metadata, "rules": rules}));
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": {"user": "installer", "resourceAttributes": marker}});
        await_value(
            "the role",
            || plane.create(&review).success(),
            |it| it["status"]["allowed"] == true,
        );
    };

    permit(&["", RBAC], &["create", "patch"]);
    let said = install("", 2);
    for missing in [
        "bind, escalate `clusterroles`",
        "bind, escalate `roles` in `plimsoll-system`",
        "create, patch `deployments` in `plimsoll-system`",
        "create, patch `poddisruptionbudgets` in `plimsoll-system`",
    ] {
        assert_says(&said, missing);
    }
    assert_eq!(writes(&plane, "installer"), [""; 0]);

    // The preflight check asks for no more rights than an installation uses.
    permit(&["*"], &["create", "patch", "bind", "escalate"]);
    assert_says(&install("--role sites/components", 0), "created Deployment");
    let before = writes(&plane, "installer");
    assert_says(&install("--set-json roles=[] --set replicas=3", 2), "delete `clusterroles`");
    assert_eq!(writes(&plane, "installer"), before);
}

#[test]
fn a_refused_first_run_leaves_no_namespace_and_the_next_follows_the_nodes() {
    let plane = ControlPlane::bare();
    let install =
        |flags: &str, code| run(&mut cli(&plane, &format!("install --no-wait {flags}")), code).1;
    let said = install("-n typo --set-json tolerations=[{\"operator\":\"Maybe\"}]", 2);
    assert_says(&said, "Unsupported value: \"Maybe\"");
    assert_says(&said, "deleted Namespace `typo`");

    let join = |architecture: &str| {
        let labels = json!({"kubernetes.io/os": "linux", "kubernetes.io/arch": architecture});
        plane.apply(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": architecture, "labels": labels}}));
    };
    let selected = |flags: &str| {
        install(flags, 0);
        plane.get(DEPLOYMENT).success()["spec"]["template"]["spec"]["nodeSelector"]["kubernetes.io/arch"].clone()
    };
    assert_eq!(selected(""), "amd64");
    join("arm64");
    assert_eq!(selected(""), "arm64");
    assert_eq!(selected("--set-json nodeSelector={\"kubernetes.io/arch\":null}"), Value::Null);
    assert_eq!(selected("--reset"), "arm64");
    join("amd64");
    assert_eq!(selected(""), "arm64", "the image has not changed");
    assert_eq!(selected("--reset"), "amd64");

    install("--set priorityClassName=system-node-critical", 0);
    assert_says(&install("--set priorityClassName=null", 0), "deleted ResourceQuota");
}
