//! etcd, kube-apiserver and kube-controller-manager.

use std::{
    fs,
    ops::Deref,
    path::{Path, PathBuf},
    process::Command,
    sync::Mutex,
};

use serde_json::{Value, json};

use crate::{
    Client, Process,
    api_server::{ApiServer, Files, ON_LOOPBACK, exists},
};

/// The operator's namespace in `deploy/`.
pub(crate) const NAMESPACE: &str = "plimsoll-system";

const OPERATOR: &str = "system:serviceaccount:plimsoll-system:plimsoll";

const MANAGER: &str = "--kubeconfig system-kube-controller-manager.kubeconfig --secure-port 0
    --leader-elect=false --use-service-account-credentials --service-account-private-key-file tokens.key";
const CONTROLLERS: &str = "*,bootstrapsigner,tokencleaner";
const APPROVER: &str = "certificatesigningrequest-approving-controller";

/// A cluster without nodes, with the operator's RBAC applied and MutatingAdmissionPolicy on.
///
/// It dereferences to an administrator's [`Client`].
pub struct ControlPlane {
    admin: Client,
    // The processes are dropped before the folder that they write to.
    _manager: Process,
    /// The API server and etcd, each with its arguments.
    servers: Mutex<Vec<(&'static str, String, Process)>>,
    files: Files,
}

impl ControlPlane {
    /// Starts a control plane, which ends when it is dropped.
    pub fn start() -> Self {
        Self::bare().with_operator()
    }

    /// The same as [`Self::start`], but nothing approves certificates until [`Self::start_approver`].
    pub fn without_approver() -> Self {
        let controllers = format!("{CONTROLLERS},-{APPROVER}");
        Self::launch_with(&["127.0.0.1"], ON_LOOPBACK, &controllers).with_operator()
    }

    /// Starts Kubernetes' own approver, with no limit on the rate of its requests.
    pub fn start_approver(&self) -> Process {
        let flags = format!(
            "{MANAGER} --controllers {APPROVER} --kube-api-qps 100000 --kube-api-burst 100000"
        );
        self.files.start("kube-controller-manager", &flags)
    }

    fn with_operator(self) -> Self {
        self.admit_operator(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy/rbac"));
        self
    }

    /// Starts a control plane without the operator's namespace and RBAC.
    pub fn bare() -> Self {
        Self::launch(&["127.0.0.1"], ON_LOOPBACK)
    }

    /// `names` go in the API server's certificate, and `flags` must say where it listens.
    pub(crate) fn launch(names: &[&str], flags: &str) -> Self {
        Self::launch_with(names, flags, CONTROLLERS)
    }

    fn launch_with(names: &[&str], flags: &str, controllers: &str) -> Self {
        let mutation = "--feature-gates MutatingAdmissionPolicy=true
                        --runtime-config admissionregistration.k8s.io/v1beta1=true";
        let ApiServer { admin, servers, files } =
            ApiServer::launch("kube-apiserver", names, &format!("{flags} {mutation}"));
        files.kubeconfig_for("system:kube-controller-manager", "control-plane");
        let flags = format!(
            "{MANAGER} --controllers {controllers} --kube-api-qps 200 --kube-api-burst 400
             --cluster-signing-cert-file ca.crt --cluster-signing-key-file ca.key --root-ca-file ca.crt
             --flex-volume-plugin-dir volumes"
        );
        let manager = files.start("kube-controller-manager", &flags);
        manager.await_that("the controllers", || {
            exists(&admin, "/api/v1/namespaces/default/serviceaccounts/default")
        });

        Self { admin, files, _manager: manager, servers: servers.into() }
    }

    /// Kills `etcd` or `kube-apiserver`, runs `meanwhile`, and waits until the API server is back.
    pub fn restart(&self, program: &str, meanwhile: impl FnOnce()) {
        let mut servers = self.servers.lock().unwrap();
        let place = servers.iter().position(|it| it.0 == program).unwrap();
        let (program, flags, old) = servers.remove(place);
        drop(old);
        meanwhile();
        let new = self.files.start(program, &flags);
        new.await_that("the API server", || match self.attempt("GET", "/readyz", &Value::Null) {
            Some(reply) if reply.is_success() => Ok(()),
            other => Err(other),
        });
        servers.insert(place, (program, flags, new));
    }

    /// Applies the operator's roles, which are in the folder `rbac`, and logs it in.
    pub fn admit_operator(&self, rbac: &Path) {
        // The other files' roles are in the namespace that this one creates.
        let mut apply = self.kubectl();
        apply
            .args(["apply", "--server-side", "--validate=false", "-f"])
            .arg(rbac.join("operator.yaml"));
        let output = apply.arg("-f").arg(rbac).output();
        let output =
            output.expect("cannot run `kubectl`; `./dev` installs it and puts it on the PATH");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let path = format!("/api/v1/namespaces/{NAMESPACE}/serviceaccounts/plimsoll/token");
        let issued =
            self.send("POST", &path, &json!({"spec": {"expirationSeconds": 86_400}})).success();
        self.files.kubeconfig("operator", &json!({"token": issued["status"]["token"]}));
    }

    pub(crate) fn operator_kubeconfig(&self) -> PathBuf {
        self.folder().join("operator.kubeconfig")
    }

    pub(crate) fn folder(&self) -> &Path {
        self.files.folder.path()
    }

    /// `kubectl` as an administrator. It reads and writes nothing in the user's home.
    pub fn kubectl(&self) -> Command {
        let mut command = Command::new("kubectl");
        command
            .env("KUBECONFIG", self.folder().join("admin.kubeconfig"))
            .env("KUBECACHEDIR", self.folder().join("cache"))
            .env("KUBERC", "off");
        command
    }

    /// A kubeconfig that logs in as `user`.
    pub fn kubeconfig(&self, user: &str, group: &str) -> PathBuf {
        self.files.kubeconfig_for(user, group)
    }

    /// A client that logs in as `user`.
    pub fn login(&self, user: &str, group: &str) -> Client {
        Client::new(&self.kubeconfig(user, group))
    }

    /// Creates a namespace, and waits until Pods can be created in it.
    pub fn namespace(&self, name: &str) {
        self.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
        self.await_object(&format!("/api/v1/namespaces/{name}/serviceaccounts/default"), |_| true);
    }

    /// Lets the operator read a resource, as its users do.
    pub fn let_operator_read(&self, group: &str, resource: &str) {
        self.apply(&json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRole",
            "metadata": {"name": format!("read-{resource}"), "labels": {"plimsoll.dev/aggregate-to-facts": "true"}},
            "rules": [{"apiGroups": [group], "resources": [resource], "verbs": ["get", "list", "watch"]}],
        }));
    }

    /// The audit log's events: one for every write that was attempted.
    pub fn audit_log(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.folder().join("audit.log")).unwrap();
        // The last line may be half written.
        log.lines().map_while(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The operator's events in the audit log.
    pub fn operator_writes(&self) -> Vec<Value> {
        self.audit_log().into_iter().filter(|event| event["user"]["username"] == OPERATOR).collect()
    }

    /// Removes what an operator leaves behind.
    fn reset(&self) {
        for collection in [
            "/apis/plimsoll.dev/v1alpha1/modules",
            "/apis/plimsoll.dev/v1alpha1/blobs",
            "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
            "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
            "/apis/coordination.k8s.io/v1/namespaces/plimsoll-system/leases",
            "/api/v1/namespaces/plimsoll-system/secrets",
        ] {
            let reply = self.delete(collection);
            assert!(reply.is_success() || reply.code == 404, "{reply:?}");
        }
    }
}

impl Deref for ControlPlane {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.admin
    }
}

/// Control planes that no test is using.
static IDLE: Mutex<Vec<ControlPlane>> = Mutex::new(Vec::new());

/// A control plane that one test has to itself for now.
///
/// Starting one takes seconds, so the next test reuses it, without Modules, webhooks, lease or
/// certificate. Other objects stay: give them names of their own.
pub struct Cluster {
    plane: Option<ControlPlane>,
    is_reused: bool,
}

impl Cluster {
    /// Takes an idle control plane, or starts one.
    pub fn borrow() -> Self {
        let idle = IDLE.lock().unwrap().pop();
        Self { plane: Some(idle.unwrap_or_else(ControlPlane::start)), is_reused: true }
    }

    /// Starts a new control plane, which ends with its test.
    pub fn single_use() -> Self {
        Self { plane: Some(ControlPlane::start()), is_reused: false }
    }
}

impl Deref for Cluster {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        self.plane.as_ref().unwrap()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if let Some(plane) =
            self.plane.take().filter(|_| self.is_reused && !std::thread::panicking())
        {
            plane.reset();
            IDLE.lock().unwrap().push(plane);
        }
    }
}
