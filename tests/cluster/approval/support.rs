//! A cluster in which nodes ask for certificates.

use std::{
    cell::RefCell,
    ops::Deref,
    path::{Path, PathBuf},
};

use plimsoll_harness::{Client, await_value, eventually};
use serde_json::{Value, json};

use super::request::Request;
use crate::{
    machines::proxy,
    support::{Stage, assert_contains, module_path},
};

pub(super) const REQUESTS: &str = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
pub(super) const BOOTSTRAP_GROUP: &str = "system:bootstrappers:aks-flex-node";
pub(super) const OPERATOR: &str = "system:serviceaccount:plimsoll-system:plimsoll";
pub(super) const TOKEN_SECRET: &str = "s3cr3th4lf0000aa";

/// Dropping it deletes the objects that it applied, since other tests reuse its cluster.
pub(super) struct ApprovalStage {
    stage: Stage,
    given: RefCell<Vec<String>>,
}

impl Deref for ApprovalStage {
    type Target = Stage;

    fn deref(&self) -> &Stage {
        &self.stage
    }
}

impl Drop for ApprovalStage {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.given.take().iter().for_each(|path| drop(self.delete(path)));
            self.delete(REQUESTS).success();
        }
    }
}

fn repository(path: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)).unwrap()
}

fn parse(yaml: &[u8]) -> Vec<Value> {
    plimsoll_yaml::read_all(yaml).unwrap().into_iter().map(|document| document.value).collect()
}

/// The object called `name` among the manual's examples.
pub(super) fn documented(name: &str) -> Value {
    let page = String::from_utf8(repository("docs/guides/approve-certificates.md")).unwrap();
    let blocks = page.split("```yaml").skip(1).filter_map(|rest| rest.split("```").next());
    let mut objects = blocks.flat_map(|block| parse(block.as_bytes()));
    objects.find(|object| object["metadata"]["name"] == name).unwrap()
}

/// The roles in `deploy/rbac/signers/` for a built-in module.
pub(super) fn roles(builtin: &str) -> Vec<Value> {
    parse(&repository(&format!("deploy/rbac/signers/{builtin}.yaml")))
}

/// The manual's `kubelet-serving`, without DNS.
pub(super) fn serving_module() -> Value {
    let mut module = documented("kubelet-serving");
    module["spec"]["settings"]["bypassDnsResolution"] = true.into();
    module["spec"]["grants"]["dns"] = false.into();
    module
}

impl ApprovalStage {
    pub(super) fn new() -> Self {
        let stage = Self { stage: Stage::new(), given: RefCell::default() };
        stage.delete(REQUESTS).success();
        stage.give(&documented("plimsoll-requesters"));
        stage
    }

    pub(super) fn give(&self, object: &Value) {
        self.apply(object);
        self.given.borrow_mut().push(self.path(object));
    }

    pub(super) fn give_roles(&self, builtin: &str) {
        roles(builtin).iter().for_each(|object| self.give(object));
    }

    /// Applies a Module with the roles of its built-in source, and waits until it is in effect.
    pub(super) fn activate(&self, module: &Value) {
        if let Some(builtin) = module["spec"]["source"]["builtin"].as_str() {
            self.give_roles(builtin);
        }
        self.apply(module);
        self.await_ready(module["metadata"]["name"].as_str().unwrap(), "Active");
    }

    /// Writes the source of a module of one's own, and returns its Module.
    pub(super) fn write_module(&self, name: &str, signer: &str, mut rules: Value) -> Value {
        (rules["format"], rules["signers"]) = (1.into(), json!([signer]));
        self.files.write(&format!("{name}/rules.yaml"), rules.to_string());
        let manifest = format!("name: {name}\nversion: 1.0.0\nkind: csr\n");
        self.files.write(&format!("{name}/module.yaml"), manifest);
        let spec = json!({"grants": {"signers": [signer]}});
        crate::support::module(name, &self.files.path().join(name), spec)
    }

    /// Waits until the operator may no longer make the request that `attributes` describes.
    pub(super) fn await_loss(&self, attributes: Value) {
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SubjectAccessReview",
            "spec": {"user": OPERATOR, "resourceAttributes": attributes},
        });
        let allowed = || self.create(&review).success()["status"]["allowed"].take();
        await_value("the right to go", allowed, |allowed| allowed == false);
    }

    /// Binds a role with one rule to a user or a group.
    pub(super) fn allow(&self, (kind, subject): (&str, &str), rule: Value) {
        let (group, metadata) = ("rbac.authorization.k8s.io", json!({"name": "approval-test"}));
        let version = format!("{group}/v1");
        self.give(&json!({"apiVersion": version, "kind": "ClusterRole", "metadata": metadata, "rules": [rule]}));
        self.give(&json!({
            "apiVersion": version,
            "kind": "ClusterRoleBinding",
            "metadata": metadata,
            "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": metadata["name"]},
            "subjects": [{"apiGroup": group, "kind": kind, "name": subject}],
        }));
    }

    pub(super) fn set_mode(&self, module: &str, mode: &str) {
        self.patch(&module_path(module), &json!({"spec": {"mode": mode}})).success();
    }

    /// Makes these the Machines in the default ConfigMap.
    pub(super) fn machines(&self, names: &[&str]) {
        let entry = |name: &&str| {
            (format!("{name}.json"), json!({"name": name, "properties": {}}).to_string().into())
        };
        self.give(&json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"namespace": "kube-system", "name": "aks-flex-machines"},
            "data": Value::Object(names.iter().map(entry).collect()),
        }));
    }

    /// Creates a bootstrap token, and returns the whole of it.
    pub(super) fn token(&self, id: &str, labels: Value) -> String {
        self.give(&json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "type": "bootstrap.kubernetes.io/token",
            "metadata": {"namespace": "kube-system", "name": format!("bootstrap-token-{id}"), "labels": labels},
            "stringData": {
                "token-id": id,
                "token-secret": TOKEN_SECRET,
                "usage-bootstrap-authentication": "true",
                "auth-extra-groups": BOOTSTRAP_GROUP,
            },
        }));
        format!("{id}.{TOKEN_SECRET}")
    }

    /// A client that logs in as the token `id`, which gets the label that the manual's module
    /// requires.
    pub(super) fn bootstrapper(&self, id: &str) -> Client {
        self.token(id, json!({"kubernetes.azure.com/managedby": "aks"}));
        self.login(&format!("system:bootstrap:{id}"), BOOTSTRAP_GROUP)
    }

    pub(super) fn node(&self, name: &str) -> Client {
        self.login(&format!("system:node:{name}"), "system:nodes")
    }

    /// Writes a kubeconfig for this cluster with other credentials.
    pub(super) fn kubeconfig(&self, name: &str, user: Value) -> PathBuf {
        proxy::kubeconfig(self, &self.files, name, &user)
    }

    pub(super) fn conditions(&self, request: &str) -> Vec<Value> {
        let object = self.get(&format!("{REQUESTS}/{request}")).success();
        object["status"]["conditions"].as_array().cloned().unwrap_or_default()
    }

    #[track_caller]
    pub(super) fn assert_pending(&self, request: &str) {
        assert_eq!(self.conditions(request), [] as [Value; 0]);
    }

    /// Waits for the request's only condition, which must be `verdict` by `rule`.
    #[track_caller]
    pub(super) fn await_verdict(&self, request: &str, verdict: &str, rule: &str) -> Value {
        let found = await_value("a verdict", || self.conditions(request), |all| !all.is_empty());
        let [condition] = &found[..] else { panic!("expected one condition: {found:?}") };
        assert_contains(&condition["message"], &format!("rule `{rule}`"));
        assert_eq!([&condition["type"], &condition["reason"]], [verdict, verdict]);
        condition.clone()
    }

    /// Waits for the signed certificate, and returns it in base64.
    pub(super) fn await_certificate(&self, request: &str) -> Value {
        let is_issued = |object: &Value| object["status"]["certificate"].is_string();
        self.await_object(&format!("{REQUESTS}/{request}"), is_issued)["status"]["certificate"]
            .take()
    }

    /// Decides a request as another approver would.
    pub(super) fn decide(&self, request: &str, verdict: &str, message: &str) {
        let condition =
            json!({"type": verdict, "status": "True", "reason": "Other", "message": message});
        let patch = json!({"status": {"conditions": [condition]}});
        self.patch(&format!("{REQUESTS}/{request}/approval"), &patch).success();
    }

    pub(super) fn events(&self, request: &str) -> Vec<Value> {
        let path = format!(
            "/api/v1/namespaces/default/events?fieldSelector=involvedObject.name={request}"
        );
        self.get(&path).success()["items"].as_array().unwrap().clone()
    }

    /// Waits for an Event with `reason` whose message has `text`.
    #[track_caller]
    pub(super) fn await_event(&self, request: &str, reason: &str, text: &str) -> Value {
        eventually(&format!("the Event {reason} with {text:?}"), || {
            let events = self.events(request);
            let found = events.iter().find(|event| {
                event["reason"] == reason && event["message"].as_str().unwrap().contains(text)
            });
            found.cloned().ok_or(events)
        })
    }

    /// The status of each attempt by the operator to write a verdict on `request`.
    pub(super) fn attempts(&self, request: &str) -> Vec<u64> {
        let writes = self.operator_writes();
        let attempts = writes.iter().filter(|write| {
            write["objectRef"]["name"] == request && write["objectRef"]["subresource"] == "approval"
        });
        attempts.map(|write| write["responseStatus"]["code"].as_u64().unwrap()).collect()
    }
}

/// Creates `request` as soon as RBAC lets `client`, and returns its name.
#[track_caller]
pub(super) fn submit(client: &Client, request: &Request) -> String {
    let reply = await_value("leave to ask", || client.create(&request.object), |it| it.code != 403);
    reply.success()["metadata"]["name"].as_str().unwrap().into()
}
