//! A cluster with a legacy installation, the operator beside it, and stand-ins for what runs Pods.

use std::{
    fs,
    ops::Deref,
    path::PathBuf,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use plimsoll_harness::{Client, ControlPlane, Gateway, Process, Scratch, Server, await_value};
use serde_json::{Value, json};

pub(super) use crate::install::{example::HOME, support::assert_says};
use crate::{
    install::{
        example::{ENDPOINT, EXAMPLE, modules},
        support::{repository, run},
    },
    support::plimsoll,
};

pub(super) const KUBE: &str = "unbounded-kube";
pub(super) const NET: &str = "unbounded-net";
pub(super) const SITES: &str = "/apis/unbounded-cloud.io/v1alpha3/sites";
pub(super) const MACHINES: &str = "/apis/unbounded-cloud.io/v1alpha3/machines";
pub(super) const OLD_SITES: &str = "/apis/net.unbounded-cloud.io/v1alpha1/sites";
pub(super) const SLICES: &str = "/apis/net.unbounded-cloud.io/v1alpha1/sitenodeslices";
pub(super) const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";
pub(super) const OLD_DEFINITION: &str =
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/sites.net.unbounded-cloud.io";
const NAME: &str = "app.kubernetes.io/name";

/// Where an object is, given as `secrets/bmc`.
pub(super) fn at(namespace: &str, object: &str) -> String {
    let is_workload = object.starts_with("deployments") || object.starts_with("daemonsets");
    format!(
        "/{}/namespaces/{namespace}/{object}",
        if is_workload { "apis/apps/v1" } else { "api/v1" }
    )
}

fn read(text: &str) -> Value {
    plimsoll_yaml::read_one(text.as_bytes()).unwrap().unwrap().value
}

pub(super) fn items(client: &Client, path: &str) -> Vec<Value> {
    client.get(path).success()["items"].as_array().unwrap().clone()
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

pub(super) fn workload(
    kind: &str,
    namespace: &str,
    name: &str,
    labels: Value,
    port: Option<u16>,
) -> Value {
    let ports: Vec<_> = port.iter().map(|port| json!({"containerPort": port})).collect();
    let container = json!({"name": "main", "image": "registry.example/old:1", "ports": ports});
    let pod = json!({"hostNetwork": port.is_some(), "tolerations": [{"operator": "Exists"}], "containers": [container]});
    json!({
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"namespace": namespace, "name": name, "labels": labels},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
    })
}

/// Switches that simulate a kubelet or a controller that is not running yet.
pub(super) struct Actors {
    pub(super) kubelet: AtomicBool,
    pub(super) net_controller: AtomicBool,
    are_done: AtomicBool,
}

pub(super) struct World {
    pub(super) actors: Arc<Actors>,
    acting: Option<JoinHandle<()>>,
    pub(super) operator: Server,
    /// A proxy between the command line and the API server.
    pub(super) gateway: Gateway,
    _proxy: Process,
    pub(super) files: Scratch,
    plane: ControlPlane,
}

impl Deref for World {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.plane
    }
}

impl World {
    /// The operator deploys the components, and leaves migrating to the command line.
    pub(super) fn new() -> Self {
        Self::with_operator("--migrations=false")
    }

    pub(super) fn with_operator(flag: &str) -> Self {
        let (plane, files) = (ControlPlane::start(), Scratch::default());
        apply_files(
            &plane,
            &["deploy/rbac/sites/components.yaml", &format!("{EXAMPLE}/rbac.yaml")],
        );
        plane.await_object(&format!("{RBAC}/clusterroles/plimsoll-components"), |role| {
            ["escalate", "sites/status"].iter().all(|it| role["rules"].to_string().contains(it))
        });
        let namespace = format!("--component-namespace={HOME}");
        let flags = ["--site-kind=unbounded-cloud.io/v1alpha3/Site", &namespace, ENDPOINT, flag];
        let operator = Server::operator(plimsoll(), &plane, &flags).ready();
        for mut module in modules() {
            if name(&module) == "net" {
                module["spec"]["settings"] = json!({"register": false});
            }
            plane.apply(&module);
        }
        install_legacy(&plane);

        let proxy =
            Process::start(plane.kubectl().args(["proxy", "--address=127.0.0.1", "--port=0"]));
        let address =
            || proxy.log().split_whitespace().find_map(|it| it.parse().ok()).ok_or("no address");
        let gateway = Gateway::start(proxy.await_that("kubectl proxy", address), None);
        let kubeconfig = json!({
            "clusters": [{"name": "a", "cluster": {"server": format!("http://{}", gateway.address)}}],
            "users": [{"name": "a", "user": {}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "current-context": "a",
        });
        files.write("kubeconfig", kubeconfig.to_string());
        let actors = Arc::new(Actors {
            kubelet: true.into(),
            net_controller: true.into(),
            are_done: false.into(),
        });
        let (client, switches) = (Client::clone(&plane), actors.clone());
        let acting = Some(thread::spawn(move || act(&client, &switches)));
        let world = Self { actors, acting, operator, gateway, _proxy: proxy, files, plane };
        world.edit_plan(|_| {});
        world
    }

    /// The example's Migration, with its module where this machine has it.
    pub(super) fn migration() -> Value {
        let mut migration = read(&fs::read_to_string(example("migration.yaml")).unwrap());
        migration["spec"]["translate"]["source"]["file"] = json!(example("legacy"));
        migration
    }

    /// Makes the command line use the example's plan with this one edit.
    pub(super) fn edit_plan(&self, edit: impl FnOnce(&mut Value)) {
        let mut migration = Self::migration();
        edit(&mut migration["spec"]);
        self.files.write("migration.yaml", migration.to_string());
    }

    pub(super) fn command(&self, line: &str) -> Command {
        let mut command = plimsoll();
        command.current_dir(self.files.path()).arg("migrate").args(line.split(' '));
        command.args(["migration.yaml", "--kubeconfig=kubeconfig"]);
        for variable in ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "POD_NAMESPACE"]
        {
            command.env_remove(variable);
        }
        command
    }

    /// Everything that a command prints, which is never a Secret's data.
    #[track_caller]
    pub(super) fn migrate(&self, line: &str, code: i32) -> String {
        let (out, errors) = run(&mut self.command(line), code);
        let said = out + &errors;
        assert!(!said.contains("hunter") && !said.contains("aHVudGVy"), "{said}");
        said
    }

    /// Runs passes until one is blocked for all of `reasons`.
    #[track_caller]
    pub(super) fn await_obstacles(&self, reasons: &[&str]) -> String {
        let pass = || {
            String::from_utf8(self.command("run --timeout=0s").output().unwrap().stderr).unwrap()
        };
        await_value(&reasons.join(", "), pass, |said| reasons.iter().all(|it| said.contains(it)))
    }

    pub(super) fn has(&self, path: &str) -> bool {
        let reply = self.get(path);
        assert!(reply.is_success() || reply.code == 404, "{reply:?}");
        reply.is_success() && reply.json()["metadata"]["deletionTimestamp"].is_null()
    }

    /// Whether the ServiceAccount may read what only the legacy roles allow.
    pub(super) fn has_old_access(&self, namespace: &str, account: &str, within: &str) -> bool {
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SubjectAccessReview",
            "spec": {
                "user": format!("system:serviceaccount:{namespace}:{account}"),
                "resourceAttributes": {"namespace": within, "resource": "podtemplates", "verb": "get"},
            },
        });
        self.create(&review).success()["status"]["allowed"] == true
    }

    #[track_caller]
    pub(super) fn assert_migrated(&self) {
        let found = state(self);
        for (part, expected) in read(include_str!("migrated.yaml")).as_object().unwrap() {
            assert_eq!(&found[part], expected, "{part}");
        }
    }
}

fn example(file: &str) -> PathBuf {
    repository(EXAMPLE).join(file)
}

pub(super) fn apply_files(plane: &ControlPlane, files: &[&str]) {
    run(plane.kubectl().current_dir(repository("")).args(["apply", "-f", &files.join(",")]), 0);
}

fn install_legacy(plane: &ControlPlane) {
    [KUBE, NET].iter().for_each(|name| plane.namespace(name));
    for object in read(include_str!("legacy.yaml")).as_array().unwrap() {
        plane.create(object).success();
    }
    let mut pxe = workload(
        "Deployment",
        KUBE,
        "pxe",
        json!({"app": "unbounded-pxe", "net.unbounded-cloud.io/site": "edge"}),
        Some(8880),
    );
    pxe["spec"]["template"]["spec"]["containers"][0]["args"] = json!(["--dhcp-auto-interface"]);
    let named =
        |kind, namespace, name, port| workload(kind, namespace, name, json!({NAME: name}), port);
    for object in [
        pxe,
        workload(
            "Deployment",
            KUBE,
            "machina-controller",
            json!({"app": "machina-controller"}),
            None,
        ),
        named("DaemonSet", KUBE, "unbounded-storage-supervisor", None),
        named("Deployment", NET, "unbounded-net-controller", Some(9999)),
        named("DaemonSet", NET, "unbounded-net-node", Some(9998)),
        named("DaemonSet", NET, "unbounded-net-kube-proxy", None),
    ] {
        plane.create(&object).success();
    }
    for (namespace, account, within) in [
        (KUBE, "machina-controller", None),
        (KUBE, "metalman-controller", Some("kube-system")),
        (NET, "unbounded-net-controller", None),
    ] {
        let (kind, metadata) = (
            within.map_or("ClusterRole", |_| "Role"),
            json!({"name": account, "namespace": within}),
        );
        let version = "rbac.authorization.k8s.io/v1";
        let rules = json!([{"apiGroups": [""], "resources": ["podtemplates"], "verbs": ["get"]}]);
        plane
            .create(
                &json!({"apiVersion": version, "kind": kind, "metadata": metadata, "rules": rules}),
            )
            .success();
        let subjects = json!([{"kind": "ServiceAccount", "namespace": namespace, "name": account}]);
        let binding = json!({"apiVersion": version, "kind": format!("{kind}Binding"), "metadata": metadata, "roleRef": {"kind": kind, "name": account}, "subjects": subjects});
        plane.create(&binding).success();
    }
    for site in ["cluster", "edge"] {
        let owner = owned_by(&plane.get(&format!("{OLD_SITES}/{site}")).success());
        let metadata = json!({"name": format!("{site}-0"), "ownerReferences": [owner]});
        let version = "net.unbounded-cloud.io/v1alpha1";
        plane.create(&json!({"apiVersion": version, "kind": "SiteNodeSlice", "metadata": metadata, "siteName": site})).success();
    }
    await_value("the new Site kind", || plane.get(SITES).code, |code| *code == 200);
}

pub(super) fn owned_by(site: &Value) -> Value {
    json!({"apiVersion": site["apiVersion"], "kind": "Site", "name": name(site), "uid": site["metadata"]["uid"], "controller": true})
}

fn host_ports(pod: &Value) -> Vec<&Value> {
    let ports = pod["spec"]["containers"][0]["ports"].as_array().into_iter().flatten();
    ports.filter(|_| pod["spec"]["hostNetwork"] == true).map(|it| &it["containerPort"]).collect()
}

/// Starts the new Pods whose host ports are free, and gives slices to their new Sites.
fn act(client: &Client, actors: &Actors) {
    while !actors.are_done.load(Relaxed) {
        let pods = items(client, "/api/v1/pods");
        let (new, old): (Vec<_>, Vec<_>) =
            pods.iter().partition(|it| it["metadata"]["namespace"] == HOME);
        let taken: Vec<_> = old.into_iter().flat_map(host_ports).collect();
        for pod in new {
            if pod["status"]["phase"] != "Running" {
                if actors.kubelet.load(Relaxed)
                    && !host_ports(pod).iter().any(|it| taken.contains(it))
                {
                    let ready = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
                    client.patch(&at(HOME, &format!("pods/{}/status", name(pod))), &ready);
                }
            } else if pod["metadata"]["labels"][NAME] == "unbounded-net-controller"
                && actors.net_controller.load(Relaxed)
            {
                for slice in items(client, SLICES) {
                    let site =
                        client.get(&format!("{SITES}/{}", slice["siteName"].as_str().unwrap()));
                    let owners = json!([owned_by(&site.success())]);
                    if slice["metadata"]["ownerReferences"] != owners {
                        client.patch(
                            &format!("{SLICES}/{}", name(&slice)),
                            &json!({"metadata": {"ownerReferences": owners}}),
                        );
                    }
                }
            }
        }
        thread::sleep(Duration::from_millis(200));
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.actors.are_done.store(true, Relaxed);
        // If that thread panicked, it has printed why, and the test has waited until its timeout.
        let _ = self.acting.take().map(JoinHandle::join);
    }
}

fn state(world: &World) -> Value {
    let names =
        |path: &str| items(world, path).iter().map(|it| name(it).to_owned()).collect::<Vec<_>>();
    let parts = |path: &str, fields: &[&str]| -> Value {
        let part = |object: &Value| {
            let field = |key: &&str| {
                Some((key.to_string(), object.get(key).or(object["metadata"].get(key))?.clone()))
            };
            (name(object).to_owned(), fields.iter().filter_map(field).collect::<Value>())
        };
        items(world, path).iter().filter(|it| name(it) != "kube-root-ca.crt").map(part).collect()
    };
    let kinds = ["clusterroles", "clusterrolebindings", "roles", "rolebindings"];
    json!({
        "namespaces": names("/api/v1/namespaces"),
        "legacySites": world.get(OLD_DEFINITION).is_success(),
        "bridges": kinds.map(|kind| names(&format!("{RBAC}/{kind}?labelSelector=plimsoll.dev/legacy-access"))).concat(),
        "secrets": parts(&at(HOME, "secrets"), &["type", "data", "immutable", "labels", "annotations"]),
        "configMaps": parts(&at(HOME, "configmaps"), &["data", "binaryData"]),
        "workloads": (["deployments", "daemonsets"].map(|kind| names(&at(HOME, kind))).concat()),
        "sites": parts(SITES, &["labels", "spec"]),
        "machines": parts(MACHINES, &["spec"]),
        "credentials": parts("/apis/unbounded-cloud.io/v1alpha3/machineoperationcredentials", &["spec"]),
        "slices": parts(SLICES, &["siteName"]),
    })
}

/// Whatever has happened so far, each thing that matters is in its old place or in its new one.
pub(super) fn assert_nothing_is_lost(client: &Client) {
    let expected = read(include_str!("migrated.yaml"));
    // The old objects are read first, since data only moves from the old to the new.
    let all =
        |kind| [KUBE, NET, HOME].map(|namespace| items(client, &at(namespace, kind))).concat();
    let (secrets, config_maps) = (all("secrets"), all("configmaps"));
    for (name, secret) in expected["secrets"].as_object().unwrap() {
        assert!(secrets.iter().any(|it| it["data"] == secret["data"]), "{name} is lost");
    }
    for (name, config_map) in expected["configMaps"].as_object().unwrap() {
        let data = |it: &Value| it["data"].to_string().replace("old.example", "api.example");
        assert!(config_maps.iter().any(|it| data(it) == data(config_map)), "{name} is lost");
    }
    let pxe = &client.get(&format!("{MACHINES}/m1")).success()["spec"]["pxe"];
    for (kind, reference) in [
        ("secrets", &pxe["redfish"]["passwordRef"]),
        ("configmaps", &pxe["cloudInit"]["userDataConfigMapRef"]),
    ] {
        let [namespace, name] = ["namespace", "name"].map(|key| reference[key].as_str().unwrap());
        client.get(&at(namespace, &format!("{kind}/{name}"))).success();
    }
    assert_eq!(items(client, SLICES).len(), 2);
}
