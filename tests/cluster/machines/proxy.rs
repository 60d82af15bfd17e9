//! The API server's real service proxy, at the address that agents call.
//!
//! ```ignore
//! in_own_network(|| {
//!     let stage = Stage::new();
//!     let operator = stage.operator(&[LISTEN]);
//!     put_machine(&stage, "n1", &json!({}));
//!     publish(&stage, &[&operator]);
//!     let agent = kubeconfig(&stage, &stage.files, "agent", &json!({"token": token}));
//!     plimsoll().args(["machine", "get", "n1", "--kubeconfig"]).arg(agent);
//! });
//! ```

use std::{
    collections::BTreeSet,
    env,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::Command,
};

use plimsoll_harness::{ControlPlane, Process, Scratch, await_value};
use serde_json::{Value, json};

/// Where agents find the endpoint.
pub(crate) const PROXY: &str =
    "/api/v1/namespaces/kube-system/services/http:aks-flex-controller:80/proxy";
/// The flag that has a replica serve Machines where the proxy can reach it.
pub(crate) const LISTEN: &str = "--listen-address=10.244.0.5:0";
/// The proxy refuses loopback addresses.
const POD_IP: &str = "10.244.0.5";
const INSIDE: &str = "PLIMSOLL_TEST_IN_OWN_NETWORK";

/// Runs the calling test again in a network namespace of its own, and there calls `body`.
///
/// `body` must be a closure written directly in the test, whose name is taken from it.
pub(crate) fn in_own_network(body: impl FnOnce()) {
    if env::var_os(INSIDE).is_some() {
        return body();
    }
    let path = std::any::type_name_of_val(&body).trim_end_matches("::{{closure}}");
    let (_crate, test) = path.split_once("::").unwrap();
    let unshare = |flags: &[&str]| {
        let mut command = Command::new("unshare");
        command.args(flags);
        command
    };
    // The second is for users other than root.
    let flags = [&["--net"][..], &["--net", "--user", "--map-root-user"]]
        .into_iter()
        .find(|flags| unshare(flags).arg("true").output().is_ok_and(|ran| ran.status.success()))
        .expect("this test needs `unshare`, and either root or unprivileged user namespaces");
    let script = format!(
        r#"PATH=$PATH:/usr/sbin:/sbin; ip link set lo up && ip address add {POD_IP}/32 dev lo && exec "$@""#
    );
    let output = unshare(flags)
        .args(["sh", "-c", &script, "sh"])
        .arg(env::current_exe().unwrap())
        .args(["--exact", test, "--include-ignored", "--color=never"])
        .env(INSIDE, "1")
        .output()
        .unwrap();
    let log =
        [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
    assert!(output.status.success() && log[0].contains(" 1 passed;"), "{}", log.join("\n"));
}

/// A file of the repository's `deploy/`.
pub(crate) fn deployed(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy").join(file)
}

/// Runs `kubectl` as an administrator, which must succeed, and returns what it printed.
#[track_caller]
pub(crate) fn kubectl(plane: &ControlPlane, arguments: &[&str]) -> String {
    let output = plane.kubectl().args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Applies a file of `deploy/`.
pub(crate) fn deploy(plane: &ControlPlane, file: &str) {
    kubectl(plane, &["apply", "--validate=false", "-f", deployed(file).to_str().unwrap()]);
}

/// Where a running `plimsoll` listens for `purpose`, such as `machines`.
pub(crate) fn address_of(process: &Process, purpose: &str) -> SocketAddr {
    process.await_that("a listening socket", || {
        let log = process.log();
        let mut entries = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let entry = entries.find(|entry| entry["purpose"] == purpose).ok_or("not logged")?;
        Ok::<_, &str>(entry["address"].as_str().unwrap().parse().unwrap())
    })
}

/// Applies the Service and the agents' role, and waits until the proxy leads to `replicas`
/// and no others. Each was started with [`LISTEN`].
pub(crate) fn publish(plane: &ControlPlane, replicas: &[&Process]) {
    deploy(plane, "machines/agents.yaml");
    deploy(plane, "machines/service.yaml");
    // A Node without a kubelet is soon marked as not ready, and so are its Pods.
    let service = "/api/v1/namespaces/kube-system/services/aks-flex-controller";
    plane.patch(service, &json!({"spec": {"publishNotReadyAddresses": true}})).success();
    plane.namespace("kube-system");
    let pods = "/api/v1/namespaces/kube-system/pods";
    plane.delete(&format!("{pods}?labelSelector=stand-in&gracePeriodSeconds=0")).success();
    let addresses: Vec<_> = replicas.iter().map(|it| address_of(it, "machines")).collect();
    for address in &addresses {
        stand_in(plane, "kube-system", *address);
    }
    let wanted: BTreeSet<_> = addresses.iter().map(|address| u64::from(address.port())).collect();
    plane.await_object("/api/v1/namespaces/kube-system/endpoints/aks-flex-controller", |found| {
        let subsets = found["subsets"].as_array().into_iter().flatten();
        let ready = subsets.filter(|subset| subset["addresses"].is_array());
        ready.filter_map(|subset| subset["ports"][0]["port"].as_u64()).collect::<BTreeSet<_>>()
            == wanted
    });
    if !replicas.is_empty() {
        await_value("the proxy", || plane.get(&format!("{PROXY}/healthz")), |it| it.text == "ok\n");
    }
}

/// A ready Pod that stands for the process at `address`. Returns its name.
pub(super) fn stand_in(plane: &ControlPlane, namespace: &str, address: SocketAddr) -> String {
    let name = format!("replica-{}", address.port());
    let ports = json!([{"name": "machines", "containerPort": address.port()}]);
    let pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"namespace": namespace, "name": name, "labels": {"plimsoll.dev/serves-machines": "true", "stand-in": ""}},
        "spec": {
            "nodeName": "stand-in",
            "tolerations": [{"operator": "Exists"}],
            "containers": [{"name": "main", "image": "plimsoll", "ports": ports}],
        },
    });
    plane.apply(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "stand-in"}}));
    plane.create(&pod).success();
    let status = json!({"status": {
        "phase": "Running",
        "podIP": POD_IP,
        "podIPs": [{"ip": POD_IP}],
        "conditions": [{"type": "Ready", "status": "True"}],
    }});
    plane.patch(&format!("{}/status", plane.path(&pod)), &status).success();
    name
}

/// Sets the entry of Machine `name` in the default ConfigMap, or removes it if `machine` is null.
pub(crate) fn put_machine(plane: &ControlPlane, name: &str, machine: &Value) {
    let metadata = json!({"namespace": "kube-system", "name": "aks-flex-machines"});
    let store = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
    let created = plane.create(&store);
    assert!(created.is_success() || created.code == 409, "{created:?}");
    let entry = (!machine.is_null()).then(|| machine.to_string());
    plane.patch(&plane.path(&store), &json!({"data": {format!("{name}.json"): entry}})).success();
}

/// The `cluster` of a kubeconfig: `server` and `certificate-authority-data`.
pub(crate) fn cluster_entry(plane: &ControlPlane) -> Value {
    let config = kubectl(plane, &["config", "view", "--raw", "-o=json"]);
    serde_json::from_str::<Value>(&config).unwrap()["clusters"][0]["cluster"].take()
}

/// Writes a kubeconfig whose `user` is such as `{"token": …}`.
pub(crate) fn kubeconfig(
    plane: &ControlPlane,
    files: &Scratch,
    name: &str,
    user: &Value,
) -> PathBuf {
    kubeconfig_at(&cluster_entry(plane), files, name, user)
}

pub(super) fn kubeconfig_at(cluster: &Value, files: &Scratch, name: &str, user: &Value) -> PathBuf {
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    });
    files.write(&format!("{name}.kubeconfig"), config.to_string())
}
