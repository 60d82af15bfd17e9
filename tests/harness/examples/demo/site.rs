//! The second half of the demo: Sites, with the `unbounded` example.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use plimsoll_harness::ControlPlane;
use serde_json::json;

use crate::{Outcome, Shell, heading};

/// The operator flags that the example needs.
pub(crate) const FLAGS: [&str; 4] = [
    "--site-kind=unbounded-cloud.io/v1alpha3/Site",
    "--component-namespace=unbounded-system",
    "--exempt-namespace=kube-system,unbounded-system",
    "--api-server-endpoint=https://api.example.com:6443",
];

const AWAIT_SITE: &str = "kubectl wait st --all --for=condition=Ready --timeout=2m";
const WORKLOADS: &str = "kubectl get deployments,daemonsets -n unbounded-system -o custom-columns=\
                         NAME:.metadata.name,GENERATION:.metadata.generation,IMAGE:..containers[0].image";

pub(crate) fn show(shell: &Shell<'_>, cluster: &ControlPlane) -> Outcome {
    let labels = json!({"unbounded-cloud.io/site": "edge"});
    cluster.apply(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "edge-1", "labels": labels}}));
    thread::scope(|scope| {
        let (_running, finished) = mpsc::channel::<()>();
        scope.spawn(move || {
            while finished.recv_timeout(Duration::from_millis(300))
                == Err(RecvTimeoutError::Timeout)
            {
                start_pods(cluster);
            }
        });
        steps(shell, cluster)
    })
}

fn steps(shell: &Shell<'_>, cluster: &ControlPlane) -> Outcome {
    heading("Install, with the rights that components need");
    println!(
        "There is no kubelet: the demo reports Pods as ready, and the operator stays a process."
    );
    shell
        .run("plimsoll install --image registry.example.com/plimsoll --role sites/components", 0)?;

    heading("Bring up a Site");
    shell.run(
        "cp -R policies/examples/unbounded . && kubectl create namespace unbounded-system",
        0,
    )?;
    shell.run("kubectl apply -f unbounded/rbac.yaml", 0)?;
    shell.run("sed 's|/modules/|unbounded/|' unbounded/modules.yaml | kubectl apply -f -", 0)?;
    println!("\nNo Pod runs here to answer the webhooks of `net`, so the demo turns them off.");
    shell.run(
        r#"kubectl patch module net --type=merge -p '{"spec":{"settings":{"register":false}}}'"#,
        0,
    )?;
    for (group, kinds) in [
        ("unbounded-cloud.io/v1alpha3", "sites"),
        ("net.unbounded-cloud.io/v1alpha1", "gatewaypools"),
        ("net.unbounded-cloud.io/v1alpha1", "sitegatewaypoolassignments"),
    ] {
        cluster.await_object(&format!("/apis/{group}"), |served| {
            served.to_string().contains(&format!("\"{kinds}\""))
        });
    }
    shell.run(
        "plimsoll site init -m unbounded/site --name edge --enable metalman,storage \\\n    \
         --cluster-node-cidr 10.0.0.0/16 --cluster-pod-cidr 10.1.0.0/16 \\\n    \
         --node-cidr 10.2.0.0/16 --pod-cidr 10.3.0.0/16",
        0,
    )?;
    shell.run(AWAIT_SITE, 0)?;
    shell.run("kubectl get st", 0)?;
    shell.run(WORKLOADS, 0)?;

    heading("A new version of one module rolls that component alone");
    shell.run("cp -R unbounded/metalman next && sed s/0.1.0/0.2.0/ unbounded/metalman/module.yaml >next/module.yaml", 0)?;
    shell.run("plimsoll build next -o metalman-0.2.0.wasm", 0)?;
    shell.run(r#"kubectl patch module metalman --type=merge -p '{"spec":{"source":{"file":"metalman-0.2.0.wasm"}}}'"#, 0)?;
    let deployment = "-n unbounded-system deployment/metalman-controller-edge --timeout=2m";
    shell
        .run(&format!("kubectl wait {deployment} --for=jsonpath={{.metadata.generation}}=2"), 0)?;
    shell.run(&format!("kubectl rollout status {deployment}"), 0)?;
    shell.run(AWAIT_SITE, 0)?;
    shell.run(WORKLOADS, 0)
}

fn start_pods(cluster: &ControlPlane) {
    let ready = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
    let pods = cluster.get("/api/v1/pods?fieldSelector=status.phase=Pending").success();
    for pod in pods["items"].as_array().into_iter().flatten() {
        let [namespace, name] =
            ["namespace", "name"].map(|it| pod["metadata"][it].as_str().unwrap_or_default());
        cluster.patch(&format!("/api/v1/namespaces/{namespace}/pods/{name}/status"), &ready);
    }
}
