//! Helpers that the tests in Pods share.

use std::{fs, path::Path, process::Command};

use plimsoll_harness::{
    ControlPlane, CriticalPods, NewMachine, PodCluster, await_value, copy, is_isolated,
    rerun_isolated, succeed,
};
use serde_json::{Value, json};

pub(crate) const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/plimsoll-system/deployments/plimsoll";
pub(crate) const IMAGE: &str = "registry.example.com/plimsoll";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Gives `body` a new cluster, whose registry has the image as [`IMAGE`].
///
/// `body` must be a closure written directly in the test, whose name is taken from it.
pub(crate) fn with_cluster(critical: CriticalPods, body: impl FnOnce(&PodCluster)) {
    isolated(std::any::type_name_of_val(&body), || {
        let cluster = PodCluster::start(critical);
        push_image(&cluster, VERSION);
        body(&cluster);
    });
}

/// Gives `body` a cluster without nodes, and a machine that has yet to boot. It must be a closure
/// as for [`with_cluster`].
pub(crate) fn with_new_machine(body: impl FnOnce(&NewMachine)) {
    isolated(std::any::type_name_of_val(&body), || body(&NewMachine::start()));
}

/// Runs `body` in a second run of the test that has the closure called `closure`.
fn isolated(closure: &str, body: impl FnOnce()) {
    if is_isolated() {
        return body();
    }
    rerun_isolated(closure.trim_end_matches("::{{closure}}").trim_start_matches("pods::"), furnish);
}

/// Packages the binary, and unpacks the archive and the image as a user would.
fn furnish(kit: &Path) {
    let (root, dist) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), kit.join("dist"));
    let mut build = Command::new(root.join("deploy/package/build"));
    build.arg(env!("CARGO_BIN_EXE_plimsoll")).arg(&dist);
    let built = succeed(build.env("PLIMSOLL_CACHE_DIR", env!("CARGO_TARGET_TMPDIR")));
    for (file, (folder, levels)) in built.lines().zip([("archive", "1"), ("image", "0")]) {
        fs::create_dir(kit.join(folder)).unwrap();
        let mut tar = Command::new("tar");
        succeed(
            tar.args(["-xf", file, "--strip-components", levels]).current_dir(kit.join(folder)),
        );
    }
    fs::remove_dir_all(dist).unwrap();
    for (from, to) in [
        ("deploy/helm", "chart"),
        ("deploy/rbac", "rbac"),
        ("tests/charts/store", "store"),
        ("tests/frozen/24ed525", "release"),
        ("tests/pods/pool.yaml", "pool.yaml"),
        ("tests/pods/rules.yaml", "rules.yaml"),
    ] {
        copy(&root.join(from), &kit.join(to));
    }
}

pub(crate) fn push_image(cluster: &PodCluster, tag: &str) {
    let to = format!("{}/plimsoll", cluster.registry.address);
    run(
        cluster,
        &format!("oras cp --from-oci-layout image:{VERSION} --to-plain-http {to}:{tag}"),
        0,
    );
}

/// Runs a command line as an administrator. It must exit with `code`; returns all of its output.
#[track_caller]
pub(crate) fn run(cluster: &ControlPlane, line: &str, code: i32) -> String {
    let mut words = line.split_whitespace();
    let program = words.next().unwrap().replace("plimsoll", "archive/bin/plimsoll");
    let kubectl = cluster.kubectl();
    let login = kubectl.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let output = Command::new(program).args(words).envs(login).output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{line}\n{said}");
    said
}

/// Installs the operator with `rules.yaml` mounted, and returns the output of `install`.
#[track_caller]
pub(crate) fn install(cluster: &PodCluster, flags: &str) -> String {
    run(
        cluster,
        &format!("plimsoll install --image {IMAGE} --mount rules.yaml --timeout 2m {flags}"),
        0,
    )
}

#[track_caller]
pub(crate) fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

pub(crate) fn module_path(name: &str) -> String {
    format!("/apis/plimsoll.dev/v1alpha1/modules/{name}")
}

/// Applies a Module, and waits until it is in effect.
#[track_caller]
pub(crate) fn declare(cluster: &ControlPlane, name: &str, spec: Value) {
    cluster.apply(&json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Module", "metadata": {"name": name}, "spec": spec}));
    cluster.await_condition(&module_path(name), "Ready", "Active");
}

/// The operator's Pods, once two are ready and no old one is left.
#[track_caller]
pub(crate) fn await_replicas(cluster: &PodCluster) -> Vec<Value> {
    run(cluster, "kubectl -n plimsoll-system rollout status deployment/plimsoll --timeout=3m", 0);
    let path =
        "/api/v1/namespaces/plimsoll-system/pods?labelSelector=app.kubernetes.io/name=plimsoll";
    let read = || cluster.get(path).success()["items"].as_array().unwrap().clone();
    let is_ready = |pod: &Value| pod["status"]["containerStatuses"][0]["ready"] == true;
    await_value("two ready Pods", read, |pods| pods.len() == 2 && pods.iter().all(is_ready))
}

pub(crate) fn restarts(pod: &Value) -> u64 {
    pod["status"]["containerStatuses"][0]["restartCount"].as_u64().unwrap()
}

/// Waits until other Pods than `old` have taken over, none of which has crashed.
#[track_caller]
pub(crate) fn await_successors(cluster: &PodCluster, old: &[Value]) -> Vec<Value> {
    let new = await_replicas(cluster);
    for pod in &new {
        assert!(old.iter().all(|it| it["metadata"]["uid"] != pod["metadata"]["uid"]), "{pod}");
        assert_eq!(restarts(pod), 0, "{pod}");
    }
    new
}
