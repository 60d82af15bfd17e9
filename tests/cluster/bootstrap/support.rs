//! A namespace with NodeConfigs, and the operator that serves it.

use std::ops::Deref;

use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_harness::{ControlPlane, Server, await_value};
use serde_json::{Value, json};

use crate::support::{Stage, condition};

pub(super) const GROUP: &str = "system:bootstrappers:kubeadm:default-node-token";
pub(super) const CREATED: &str = "DataSecretCreated";
const TOKENS: &str = "/api/v1/namespaces/kube-system/secrets";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

pub(super) struct BootstrapStage {
    operator: Option<Server>,
    flags: Vec<String>,
    pub(super) namespace: &'static str,
    stage: Stage,
}

impl Deref for BootstrapStage {
    type Target = Stage;

    fn deref(&self) -> &Stage {
        &self.stage
    }
}

impl BootstrapStage {
    /// The operator may use the namespace's Secrets, and has the Module `node`.
    pub(super) fn new(namespace: &'static str, flags: &[&str]) -> Self {
        let stage = Self::bare(namespace, flags);
        stage.bind("plimsoll-bootstrap-secrets");
        stage.declare("node", json!({"source": {"builtin": "node"}}));
        stage.await_ready("node", "Active");
        stage
    }

    /// Like [`Self::new`], and the cluster may also be used as the workload cluster.
    pub(super) fn trusted(namespace: &'static str, flags: &[&str]) -> Self {
        let own = format!("--bootstrap-own-cluster={namespace}");
        let stage = Self::new(namespace, &[flags, &[&own]].concat());
        stage.offer("workload", "value", kubeconfig(&stage).to_string());
        stage
    }

    /// Only the operator, with the roles that it always has.
    pub(super) fn bare(namespace: &'static str, flags: &[&str]) -> Self {
        let stage = Stage::new();
        stage.namespace(namespace);
        let mut flags: Vec<_> = flags.iter().map(ToString::to_string).collect();
        flags.push("--log-level=debug".into());
        let mut stage = Self { operator: None, flags, namespace, stage };
        stage.start();
        await_value(
            "the kind NodeConfig",
            || stage.get(&stage.configs()).code,
            |code| *code == 200,
        );
        stage
    }

    pub(super) fn start(&mut self) {
        let flags: Vec<_> = self.flags.iter().map(String::as_str).collect();
        self.operator = Some(self.stage.operator(&flags));
    }

    /// Kills the operator, and spares the next one the wait for its lease.
    pub(super) fn crash(&mut self) {
        self.operator = None;
        self.delete("/apis/coordination.k8s.io/v1/namespaces/plimsoll-system/leases").success();
    }

    pub(super) fn server(&self) -> &Server {
        self.operator.as_ref().unwrap()
    }

    pub(super) fn bind(&self, cluster_role: &str) {
        self.apply(&json!({
            "apiVersion": RBAC,
            "kind": "RoleBinding",
            "metadata": {"namespace": self.namespace, "name": cluster_role},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": cluster_role},
            "subjects": [{"kind": "ServiceAccount", "namespace": "plimsoll-system", "name": "plimsoll"}],
        }));
    }

    fn configs(&self) -> String {
        format!("/apis/plimsoll.dev/v1alpha1/namespaces/{}/nodeconfigs", self.namespace)
    }

    pub(super) fn config_path(&self, name: &str) -> String {
        format!("{}/{name}", self.configs())
    }

    pub(super) fn data_path(&self, name: &str) -> String {
        format!("/api/v1/namespaces/{}/secrets/{name}-bootstrap-data", self.namespace)
    }

    pub(super) fn config(&self, name: &str, spec: Value) -> Value {
        json!({
            "apiVersion": "plimsoll.dev/v1alpha1",
            "kind": "NodeConfig",
            "metadata": {"namespace": self.namespace, "name": name},
            "spec": spec,
        })
    }

    /// Applies a standalone NodeConfig, by default for Kubernetes 1.34.
    pub(super) fn ask(&self, name: &str, mut spec: Value) {
        spec["standalone"] = true.into();
        if spec.get("kubernetesVersion").is_none() {
            spec["kubernetesVersion"] = "1.34.1".into();
        }
        self.apply(&self.config(name, spec));
    }

    pub(super) fn secret(&self, name: &str, key: &str, value: impl AsRef<[u8]>) -> Value {
        json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"namespace": self.namespace, "name": name},
            "data": {key: STANDARD.encode(value)},
        })
    }

    /// Applies a Secret that NodeConfigs may name.
    pub(super) fn offer(&self, name: &str, key: &str, value: impl AsRef<[u8]>) {
        let mut secret = self.secret(name, key, value);
        secret["metadata"]["labels"] = json!({"plimsoll.dev/node-configs": "allowed"});
        self.apply(&secret);
    }

    #[track_caller]
    pub(super) fn await_created(&self, name: &str) -> Value {
        self.await_condition(&self.config_path(name), "Ready", CREATED)
    }

    /// Waits until the NodeConfig is not ready for `reason`, with `text` in the message.
    #[track_caller]
    pub(super) fn await_problem(&self, name: &str, reason: &str, text: &str) -> Value {
        self.await_object(&self.config_path(name), |config| {
            config["status"]["conditions"].as_array().into_iter().flatten().any(|found| {
                (found["type"] == "Ready"
                    && found["status"] == "False"
                    && found["reason"] == reason)
                    && found["message"].as_str().unwrap().contains(text)
            })
        })
    }

    /// Like [`Self::await_problem`], and no data may have been delivered.
    #[track_caller]
    pub(super) fn await_withheld(&self, name: &str, reason: &str, text: &str) -> Value {
        let config = self.await_problem(name, reason, text);
        assert_eq!(self.get(&self.data_path(name)).code, 404);
        assert!(
            config["status"]["ready"].is_null() && config["status"]["initialization"].is_null()
        );
        config
    }

    pub(super) fn data(&self, name: &str) -> Vec<u8> {
        decode(&self.get(&self.data_path(name)).success()["data"]["value"])
    }

    pub(super) fn text(&self, name: &str) -> String {
        String::from_utf8(self.data(name)).unwrap()
    }

    pub(super) fn cloud_config(&self, name: &str) -> Value {
        plimsoll_yaml::read_one(&self.data(name)).unwrap().unwrap().value
    }

    /// The content and the permissions of a file that cloud-init would write.
    pub(super) fn written(&self, name: &str, path: &str) -> Option<(Vec<u8>, Value)> {
        let data = self.cloud_config(name);
        let file = data["write_files"].as_array().unwrap().iter().find(|it| it["path"] == path)?;
        let content = match file["encoding"].is_null() {
            true => file["content"].as_str().unwrap().into(),
            false => decode(&file["content"]),
        };
        Some((content, file["permissions"].clone()))
    }

    /// The `kubeadm join` file that cloud-init would write.
    pub(super) fn join_file(&self, name: &str) -> Value {
        let (content, _) = self.written(name, "/etc/plimsoll/kubeadm.yaml").unwrap();
        plimsoll_yaml::read_all(&content).unwrap().remove(0).value
    }

    /// The token that a node would join with.
    pub(super) fn token(&self, name: &str) -> String {
        self.join_file(name)["discovery"]["bootstrapToken"]["token"].as_str().unwrap().into()
    }

    /// Waits until the data has a working token other than `old`. Tokens expire.
    #[track_caller]
    pub(super) fn await_new_token(&self, name: &str, old: &str) -> String {
        let works = |token: &String| token != old && review(self, token)["authenticated"] == true;
        await_value("a new token", || self.token(name), works)
    }

    /// The token Secrets that `workload` holds for a NodeConfig.
    pub(super) fn tokens(&self, workload: &ControlPlane, name: &str) -> Vec<Value> {
        let description = STANDARD.encode(format!("for the NodeConfig {}/{name}", self.namespace));
        let mut all = workload.get(TOKENS).success()["items"].as_array().unwrap().clone();
        all.retain(|secret| secret["data"]["description"] == *description);
        all
    }

    #[track_caller]
    pub(super) fn await_gone(&self, name: &str) {
        await_value("the deletion", || self.get(&self.config_path(name)).code, |code| *code == 404);
    }

    /// Checks the log, the Events, the NodeConfigs and the Secrets' metadata.
    #[track_caller]
    pub(super) fn assert_untold(&self, secret: &str) {
        let list = |kind: &str| self.get(&format!("/api/v1/namespaces/{}/{kind}", self.namespace));
        let secrets = list("secrets").success();
        let metadata = secrets["items"].as_array().unwrap().iter().map(|it| &it["metadata"]);
        let metadata = json!(metadata.collect::<Vec<_>>()).to_string();
        for place in
            [self.server().log(), list("events").text, self.get(&self.configs()).text, metadata]
        {
            assert!(
                !place.contains(secret) && !place.contains(&STANDARD.encode(secret)),
                "{place}"
            );
        }
    }
}

/// Deletes the NodeConfigs, so that the next test's operator does not reconcile them.
impl Drop for BootstrapStage {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        self.operator = None;
        for config in self.get(&self.configs()).success()["items"].as_array().unwrap() {
            let path = self.config_path(config["metadata"]["name"].as_str().unwrap());
            self.patch(&path, &json!({"metadata": {"finalizers": null}}));
        }
        self.delete(&self.configs()).success();
        self.delete(&format!("{TOKENS}?labelSelector=plimsoll.dev/node-config")).success();
    }
}

/// An administrator's kubeconfig.
pub(super) fn kubeconfig(plane: &ControlPlane) -> Value {
    let output = plane.kubectl().args(["config", "view", "--raw", "-o", "json"]).output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap()
}

/// A spec's `join` for the kubeconfig that [`BootstrapStage::trusted`] offers.
pub(super) fn joining(node: Option<&str>) -> Value {
    let mut join = json!({"kubeconfigSecret": {"name": "workload"}});
    if let Some(node) = node {
        join["nodeName"] = node.into();
    }
    join
}

pub(super) fn uninitialized() -> Value {
    json!({"key": "node.cluster.x-k8s.io/uninitialized", "effect": "NoSchedule"})
}

pub(super) fn decode(value: &Value) -> Vec<u8> {
    STANDARD.decode(value.as_str().unwrap()).unwrap()
}

pub(super) fn token_path(token: &str) -> String {
    format!("{TOKENS}/bootstrap-token-{}", &token[..6])
}

fn review(workload: &ControlPlane, token: &str) -> Value {
    let (path, review) = ("/apis/authentication.k8s.io/v1/tokenreviews", json!({"token": token}));
    workload.send("POST", path, &json!({"spec": review})).success()["status"].clone()
}

/// Waits until the API server lets `token` in, and returns its groups.
#[track_caller]
pub(super) fn await_login(workload: &ControlPlane, token: &str) -> Value {
    let works = |status: &Value| status["authenticated"] == true;
    let status = await_value("the token to work", || review(workload, token), works);
    status["user"]["groups"].clone()
}

/// Waits until the token's expiry has been extended.
#[track_caller]
pub(super) fn await_renewal(workload: &ControlPlane, token: &str) {
    let expiry = |secret: &Value| decode(&secret["data"]["expiration"]);
    let first = expiry(&workload.await_object(&token_path(token), |_| true));
    workload.await_object(&token_path(token), |secret| expiry(secret) > first);
}

pub(super) fn reason<'a>(config: &'a Value, type_: &str) -> &'a str {
    condition(config, type_)["reason"].as_str().unwrap()
}
