//! Installing, upgrading, repairing and uninstalling, against a real control plane.

use std::net::TcpListener;

use plimsoll_harness::{ControlPlane, Process, Scratch, await_value};
use serde_json::{Value, json};

use super::{
    manifests::helm,
    support::{against, assert_says, cli, repository, run, start_pods},
};
use crate::support::{forbid, module, module_path, plimsoll, registration_path, yaml};

const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/platform/deployments/plimsoll";
const CONFIG: &str = "/api/v1/namespaces/platform/configmaps/plimsoll-config";
const MODULES: &str =
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/modules.plimsoll.dev";
const ENDPOINT: &str = "PLIMSOLL_API_SERVER_ENDPOINT";

/// Runs the Deployment's container as a process: its arguments, its environment, its account.
pub(super) fn run_container(plane: &ControlPlane, files: &Scratch) -> Process {
    let view = run(plane.kubectl().args(["config", "view", "--raw", "-o", "json"]), 0).0;
    let mut kubeconfig: Value = serde_json::from_str(&view).unwrap();
    let token = plane.send(
        "POST",
        "/api/v1/namespaces/platform/serviceaccounts/plimsoll/token",
        &json!({"spec": {}}),
    );
    kubeconfig["users"][0]["user"] = json!({"token": token.success()["status"]["token"]});
    let container = &plane.get(DEPLOYMENT).success()["spec"]["template"]["spec"]["containers"][0];
    let mut command = against(plane, plimsoll());
    command.args(container["args"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()));
    for (name, value) in plane.get(CONFIG).success()["data"].as_object().into_iter().flatten() {
        command.env(name, value.as_str().unwrap());
    }
    command
        .arg("--namespace=platform")
        .env("KUBECONFIG", files.write("kubeconfig", kubeconfig.to_string()));
    Process::start(&mut command)
}

fn complete_rollout(plane: &ControlPlane) {
    let read = || {
        start_pods(plane, "platform");
        plane.get(DEPLOYMENT).success()
    };
    await_value("the rollout", read, |it| {
        let counts = ["replicas", "updatedReplicas", "availableReplicas"];
        it["status"]["observedGeneration"] == it["metadata"]["generation"]
            && counts.iter().all(|count| it["status"][count] == it["spec"]["replicas"])
    });
}

fn repair_token(plane: &ControlPlane) -> Value {
    plane.get(DEPLOYMENT).success()["spec"]["template"]["metadata"]["annotations"]["plimsoll.dev/crd-repair-token"].clone()
}

#[test]
fn an_operator_is_installed_in_any_namespace_kept_repaired_and_removed() {
    let (plane, files) = (ControlPlane::bare(), Scratch::default());
    let plimsoll = |line: &str, code| run(&mut cli(&plane, line), code).1;
    let restricted = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    plane.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "platform", "labels": restricted}}));
    let ports = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [webhook, health] = ports.each_ref().map(|it| it.local_addr().unwrap().port());
    let values = json!({
        "listenAddress": "127.0.0.1",
        "ports": {"webhook": webhook, "health": health},
        "args": [format!("--webhook-url=https://127.0.0.1:{webhook}"), "--shutdown-delay=0s"],
    });
    let values = files.write("values.json", values.to_string());

    // Nothing starts its Pods yet.
    let first = format!(
        "install -n platform --image registry.example/plimsoll --timeout 1s -f {}",
        values.display()
    );
    let said = plimsoll(&first, 2);
    assert_says(&said, "created Deployment `platform/plimsoll`");
    assert_says(&said, "gave up after 1 s: ");
    assert_eq!(
        plane.get(CONFIG).success()["data"],
        Value::Null,
        "the kubeconfig's host is no endpoint"
    );
    assert_eq!(plane.get(MODULES).code, 404, "the definitions are the operator's to apply");

    // The definitions are missing, but a rollout that is under way is left to finish.
    let pods =
        plane.await_object("/api/v1/namespaces/platform/pods", |it| it["items"][1].is_object());
    let pod = format!(
        "/api/v1/namespaces/platform/pods/{}/status",
        pods["items"][0]["metadata"]["name"].as_str().unwrap()
    );
    let waiting = json!({"waiting": {"reason": "ErrImagePull", "message": "not found"}});
    let container = json!({"name": "operator", "image": "x", "imageID": "", "ready": false, "restartCount": 0, "state": waiting});
    plane.patch(&pod, &json!({"status": {"containerStatuses": [container]}})).success();
    let install = Process::start(&mut cli(&plane, "install"));
    let await_line = |line: &str| await_value(line, || install.log(), |log| log.contains(line));
    assert_says(&await_line("ErrImagePull: not found"), "nothing to change");
    assert_eq!(repair_token(&plane), Value::Null);

    complete_rollout(&plane);
    await_line("waiting: CustomResourceDefinition `modules.plimsoll.dev` is missing");
    drop(ports);
    let operator = run_container(&plane, &files);
    assert!(install.await_exit().success());
    assert_says(&install.log(), "the API server reaches the webhook");
    assert_says(&install.log(), "the operator is ready in `platform`");
    let rules = files.write("rules.yaml", yaml(&[forbid("x")]));
    plane.apply(&module("rules", &rules, json!({})));
    plane.await_condition(&module_path("rules"), "Ready", "Active");

    let generation = || plane.get(DEPLOYMENT).success()["metadata"]["generation"].clone();
    assert_says(&plimsoll("install", 0), "nothing to change");
    assert_says(
        &plimsoll("install -n other", 2),
        "the operator is in the namespace `platform`, not `other`",
    );
    let refused = "install --set-json modules.a={\"configMap\":{\"nmae\":\"a\"}}";
    assert_says(&plimsoll(refused, 2), "nmae: field not declared in schema");
    assert_eq!(generation(), 1);

    // A live setting stays, and one that is invalid stops everything.
    let edit = |value: &str| plane.patch(CONFIG, &json!({"data": {ENDPOINT: value}})).success();
    edit("no url");
    assert_says(
        &plimsoll("install --set replicas=3", 2),
        &format!("the setting `{ENDPOINT}` is invalid"),
    );
    assert_eq!(generation(), 1);
    edit("https://one.example");
    let endpoint = |line: &str| {
        plimsoll(&format!("install --no-wait {line}"), 0);
        plane.get(CONFIG).success()["data"][ENDPOINT].clone()
    };
    assert_eq!(endpoint(""), "https://one.example");
    assert_eq!(generation(), 2, "the Pods follow an edit");
    assert_eq!(endpoint("--api-server-endpoint https://two.example"), "https://two.example");
    edit("https://three.example");
    assert_eq!(endpoint(&format!("--set config.{ENDPOINT}=null")), Value::Null);

    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/plimsoll-components-common";
    plimsoll("install --no-wait --role sites/components --set strategy=Recreate", 0);
    plimsoll("install --no-wait", 0);
    plane.get(role).success();
    assert_eq!(plane.get(DEPLOYMENT).success()["spec"]["strategy"], json!({"type": "Recreate"}));
    assert_says(
        &plimsoll("install --no-wait --set-json roles=[]", 0),
        "deleted ClusterRole `plimsoll-components-common`",
    );
    assert_eq!(plane.get(role).code, 404);

    // The operator is still running, and restores its webhooks for as long as it may.
    plane.get(&registration_path("rules")).success();
    let said = plimsoll("uninstall", 0);
    assert!(said.starts_with("deleted ValidatingWebhookConfiguration"), "{said}");
    drop(operator);
    let kinds = "validatingwebhookconfigurations,clusterroles,clusterrolebindings,roles,rolebindings,deployments,pods,services,pdb,quota,configmaps";
    let left = run(plane.kubectl().args(["get", "-A", "-o", "name", kinds]), 0).0;
    assert!(!left.contains("plimsoll"), "{left}");
    plane.get(&module_path("rules")).success();

    // With a finished rollout, a missing definition restarts the operator, once.
    plimsoll("install -n platform --no-wait --mount policies/examples/web", 0);
    let policy = files.write("web.yaml", yaml(&[forbid("x")]));
    let said = plimsoll(&format!("install --no-wait --mount {}", policy.display()), 0);
    assert_says(&said, "created ConfigMap `platform/plimsoll-module-web-");
    assert!(!said.contains("deleted"), "old Pods still read the old files: {said}");
    complete_rollout(&plane);
    assert_says(&plimsoll("install", 0), "deleted ConfigMap `platform/plimsoll-module-web-");
    assert_eq!(repair_token(&plane), Value::Null);
    plane.delete(MODULES).success();
    await_value("the deletion", || plane.get(MODULES).code, |code| *code == 404);
    assert_says(
        &plimsoll("install --no-wait", 0),
        "restarting the operator, since CustomResourceDefinition `modules.plimsoll.dev` is missing",
    );
    let token = repair_token(&plane);
    assert!(token.is_string());
    assert_says(&plimsoll("install --no-wait", 0), "nothing to change");
    assert_eq!(repair_token(&plane), token);

    assert_says(
        &plimsoll("uninstall --purge", 0),
        "deleted ConfigMap `platform/plimsoll-module-web-",
    );
    assert_eq!(run(plane.kubectl().args(["get", "crds", "-o", "name"]), 0).0, "");
    assert_says(&plimsoll("uninstall -n platform", 0), "there is no operator in `platform`");

    // Only Helm may change a release of the chart, but `uninstall` can remove it.
    let helm = |line: &str| {
        run(against(&plane, helm(&files)).current_dir(repository("")).args(line.split(' ')), 0)
    };
    helm("install ours deploy/helm -n platform");
    assert_says(&plimsoll("install", 2), "belongs to the Helm release `ours`");
    assert_says(&plimsoll("uninstall", 0), "finish with `helm uninstall -n platform ours`");
    helm("uninstall -n platform ours");

    run(
        plane
            .kubectl()
            .args(["apply", "--server-side", "-k"])
            .arg(repository("deploy/kustomize/base")),
        0,
    );
    assert_says(&plimsoll("install", 2), "installed some other way");
    plimsoll("install --reset --no-wait", 0);
    assert_says(&plimsoll("uninstall", 0), "deleted Deployment `plimsoll-system/plimsoll`");

    let held = json!({"name": "retired", "finalizers": ["tests.example/hold"]});
    plane.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": held}));
    plane.delete("/api/v1/namespaces/retired").success();
    assert_says(&plimsoll("install -n retired", 2), "Namespace `retired` is being deleted");
}
