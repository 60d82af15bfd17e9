//! Helpers that the cluster tests share.

use std::{
    ops::Deref,
    path::{Path, PathBuf},
    process::Command,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
    thread,
};

pub(crate) use plimsoll_harness::without_allocations;
use plimsoll_harness::{
    Balancer, Cluster, ControlPlane, Proxy, Scratch, Server, await_value, http::Reply,
};
use serde_json::{Value, json};

pub(crate) fn plimsoll() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_plimsoll"));
    command.env("PLIMSOLL_CACHE_DIR", env!("CARGO_TARGET_TMPDIR"));
    command
}

/// `command`, as an administrator of `plane`.
pub(crate) fn against(plane: &ControlPlane, mut command: Command) -> Command {
    command.envs(plane.kubectl().get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.env_remove("HTTPS_PROXY").env_remove("https_proxy");
    command
}

/// A cluster, a Service for the operator, and a folder that stands for its volumes.
pub(crate) struct Stage {
    pub(crate) service: Balancer,
    pub(crate) files: Scratch,
    cluster: Cluster,
}

impl Deref for Stage {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.cluster
    }
}

impl Stage {
    pub(crate) fn new() -> Self {
        Self { cluster: Cluster::borrow(), service: Balancer::default(), files: Scratch::default() }
    }

    /// Uses a new control plane, which no other test inherits.
    pub(crate) fn of_its_own() -> Self {
        Self {
            cluster: Cluster::single_use(),
            service: Balancer::default(),
            files: Scratch::default(),
        }
    }

    /// A ready replica that gets no traffic yet.
    pub(crate) fn replica(&self, flags: &[&str]) -> Server {
        Server::replica(plimsoll(), self, &self.service, flags).ready()
    }

    /// A ready replica that gets all new connections.
    pub(crate) fn operator(&self, flags: &[&str]) -> Server {
        let operator = self.replica(flags);
        self.service.route_to(&[operator.address]);
        operator
    }

    /// The kubeconfig of `admin` or `operator`.
    pub(crate) fn kubeconfig(&self, user: &str) -> PathBuf {
        let kubectl = self.kubectl();
        let (_, admin) = kubectl.get_envs().find(|(name, _)| *name == "KUBECONFIG").unwrap();
        Path::new(admin.unwrap()).with_file_name(format!("{user}.kubeconfig"))
    }

    /// An operator that reaches the API server through a proxy.
    pub(crate) fn proxied_operator(&self) -> (Server, Proxy) {
        let mut config: Value =
            std::fs::read_to_string(self.kubeconfig("operator")).unwrap().parse().unwrap();
        let cluster = &mut config["clusters"][0]["cluster"];
        let server = cluster["server"].as_str().unwrap().trim_start_matches("https://");
        let proxy = Proxy::start(server.parse().unwrap(), None);
        cluster["proxy-url"] = proxy.url("http").into();
        let path = self.files.write("proxied.kubeconfig", config.to_string());
        (self.operator(&[&format!("--kubeconfig={}", path.display())]), proxy)
    }

    /// Defines a namespaced kind of `tests.example/v1`, whose `spec` has `schema`.
    pub(crate) fn define(&self, kind: &str, schema: Value) {
        let plural = format!("{}s", kind.to_lowercase());
        let name = format!("{plural}.tests.example");
        let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": schema}}});
        self.apply(&json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": name},
            "spec": {
                "group": "tests.example",
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
            },
        }));
        self.await_object(&format!("/apis/tests.example/v1/{plural}"), |_| true);
    }

    /// Runs `plimsoll` among its files as an administrator: the exit code, stdout and stderr.
    pub(crate) fn run(&self, line: &str) -> (Option<i32>, String, String) {
        let output = against(self, plimsoll())
            .current_dir(self.files.path())
            .args(line.split(' '))
            .output()
            .unwrap();
        let [out, errors] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        (output.status.code(), out, errors)
    }

    /// Fills the volume called `name`, as an edit of its ConfigMap would.
    pub(crate) fn mount(&self, name: &str, documents: &[Value]) {
        self.files.project(name, &[("policies.yaml", &yaml(documents))]);
    }

    /// Applies the Module whose source is the folder of the same name.
    pub(crate) fn declare(&self, name: &str, spec: Value) {
        self.apply(&module(name, &self.files.path().join(name), spec));
    }

    /// Mounts and declares a module, and waits until it is in effect.
    pub(crate) fn install(&self, name: &str, documents: &[Value], spec: Value) -> Value {
        self.mount(name, documents);
        self.declare(name, spec);
        self.await_active(name)
    }

    /// Waits until the current spec is in effect.
    pub(crate) fn await_active(&self, name: &str) -> Value {
        let module = self.await_ready(name, "Active");
        self.catch_up();
        module
    }

    /// Waits until the API server calls every validating webhook that it has stored.
    ///
    /// It reads them through one ordered watch, so once it obeys a marker that was stored later, it
    /// knows them all.
    pub(crate) fn catch_up(&self) {
        static MARKERS: AtomicUsize = AtomicUsize::new(0);
        let name = format!("marker-{}.tests.example", MARKERS.fetch_add(1, Ordering::Relaxed));
        let marker = json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": "marker"},
            "webhooks": [{
                "name": name,
                "rules": [rule("", "limitranges", "CREATE")],
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "kube-system"}},
                // The API server cannot find this Service, so it fails the request and names the
                // webhook.
                "clientConfig": {"service": {"namespace": "default", "name": "absent"}},
                "sideEffects": "None",
                "admissionReviewVersions": ["v1"],
            }],
        });
        self.apply(&marker);
        let probe = json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "probe", "namespace": "kube-system"}});
        self.await_refusal(&probe, &name);
    }

    pub(crate) fn await_ready(&self, name: &str, reason: &str) -> Value {
        self.await_condition(&module_path(name), "Ready", reason)
    }

    /// Waits for an audit of the active version of which `holds` is true, and returns it.
    #[track_caller]
    pub(crate) fn await_audit(&self, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let is_wanted = |module: &Value| {
            let (audit, active) = (&module["status"]["audit"], &module["status"]["active"]);
            audit.is_object() && audit["revision"] == active["revision"] && holds(audit)
        };
        self.await_object(&module_path(name), is_wanted)["status"]["audit"].take()
    }

    /// Waits until creating `object` is refused with a message that contains `text`.
    #[track_caller]
    pub(crate) fn await_refusal(&self, object: &Value, text: &str) {
        let refused =
            |refusal: &Option<String>| refusal.as_ref().is_some_and(|found| found.contains(text));
        await_value(text, || self.dry_run(object).refusal(), refused);
    }

    #[track_caller]
    pub(crate) fn await_admission(&self, object: &Value) {
        await_value("admission", || self.dry_run(object).refusal(), Option::is_none);
    }

    pub(crate) fn webhooks(&self, name: &str) -> Vec<Value> {
        self.get(&registration_path(name)).success()["webhooks"].as_array().unwrap().clone()
    }
}

pub(crate) fn module(name: &str, file: &Path, mut spec: Value) -> Value {
    if spec.get("source").is_none() {
        spec["source"] = json!({"file": file});
    }
    json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Module", "metadata": {"name": name}, "spec": spec})
}

pub(crate) fn module_path(name: &str) -> String {
    format!("/apis/plimsoll.dev/v1alpha1/modules/{name}")
}

pub(crate) fn registration_path(name: &str) -> String {
    format!(
        "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/{name}.modules.plimsoll.dev"
    )
}

pub(crate) fn condition<'a>(module: &'a Value, name: &str) -> &'a Value {
    module["status"]["conditions"]
        .as_array()
        .unwrap()
        .iter()
        .find(|found| found["type"] == name)
        .unwrap()
}

pub(crate) fn yaml(documents: &[Value]) -> String {
    documents
        .iter()
        .map(|document| format!("---\n{}", plimsoll_yaml::to_string(document)))
        .collect()
}

pub(crate) fn rule(group: &str, resource: &str, operation: &str) -> Value {
    json!({"apiGroups": [group], "apiVersions": ["*"], "resources": [resource], "operations": [operation]})
}

pub(crate) fn policy(name: &str, rules: &[Value], expression: &str, message: &str) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingAdmissionPolicy",
        "metadata": {"name": name},
        "spec": {
            "matchConstraints": {"resourceRules": rules},
            "validations": [{"expression": expression, "message": message}],
        },
    })
}

pub(crate) fn binding(policy: &str, action: &str) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingAdmissionPolicyBinding",
        "metadata": {"name": policy},
        "spec": {"policyName": policy, "validationActions": [action]},
    })
}

/// `policy` with parameters of `kind`, and a binding for each of `references` that passes over
/// an absent one.
pub(crate) fn with_parameters(
    mut policy: Value,
    (api_version, kind): (&str, &str),
    references: &[Value],
) -> Vec<Value> {
    policy["spec"]["paramKind"] = json!({"apiVersion": api_version, "kind": kind});
    let name = policy["metadata"]["name"].as_str().unwrap().to_owned();
    let bind = |(index, reference): (usize, &Value)| {
        let mut binding = binding(&name, "Deny");
        binding["metadata"]["name"] = format!("{name}-{index}").into();
        binding["spec"]["paramRef"] = reference.clone();
        binding["spec"]["paramRef"]["parameterNotFoundAction"] = "Allow".into();
        binding
    };
    std::iter::once(policy).chain(references.iter().enumerate().map(bind)).collect()
}

/// The policy `no-KEY`, which refuses new ConfigMaps that have `key`.
pub(crate) fn forbid(key: &str) -> Value {
    forbid_in(key, &["configmaps"])
}

pub(crate) fn forbid_in(key: &str, resources: &[&str]) -> Value {
    let rules: Vec<_> = resources.iter().map(|resource| rule("", resource, "CREATE")).collect();
    let expression = format!("!has(object.data) || !('{key}' in object.data)");
    policy(&format!("no-{key}"), &rules, &expression, &format!("`{key}` is forbidden"))
}

/// A ConfigMap with these keys.
pub(crate) fn config_map(keys: &[&str]) -> Value {
    let data: serde_json::Map<_, _> = keys.iter().map(|key| (key.to_string(), json!(""))).collect();
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "trial"}, "data": data})
}

pub(crate) fn secret(keys: &[&str]) -> Value {
    let mut secret = config_map(keys);
    secret["kind"] = "Secret".into();
    secret
}

pub(crate) fn pod(namespace: &str, name: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {"containers": [{"name": "main", "image": "registry.example/app:1"}]},
    })
}

#[track_caller]
pub(crate) fn assert_refused(reply: &Reply, text: &str) {
    assert!(
        reply.refusal().is_some_and(|message| message.contains(text)),
        "expected {text:?} in {reply:?}"
    );
}

#[track_caller]
pub(crate) fn assert_contains(found: &Value, text: &str) {
    assert!(
        found.as_str().is_some_and(|found| found.contains(text)),
        "expected {text:?} in {found}"
    );
}

/// Does `work` for all of `items` at once, each on a thread of its own.
pub(crate) fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Repeats `request` on several threads from before `work` starts until after it ends.
pub(crate) fn under_load(request: impl Fn() + Sync, work: impl FnOnce()) {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let (stopped, sent) = (AtomicBool::new(false), AtomicUsize::new(0));
    thread::scope(|scope| {
        let _stop = Stop(&stopped);
        let client = || {
            let _stop = Stop(&stopped);
            while !stopped.load(Ordering::Relaxed) {
                request();
                sent.fetch_add(1, Ordering::Relaxed);
                // Leaves the cores to the servers.
                thread::sleep(std::time::Duration::from_millis(10));
            }
        };
        for _ in 0..4 {
            scope.spawn(client);
        }
        let await_more = || {
            let target = sent.load(Ordering::Relaxed) + 20;
            let read = || (sent.load(Ordering::Relaxed), stopped.load(Ordering::Relaxed));
            await_value("more requests", read, |(sent, failed)| *sent >= target || *failed);
        };
        await_more();
        work();
        await_more();
    });
}

/// A MutatingAdmissionPolicy: a JSON Patch if `expression` is a list, or else an apply configuration.
pub(crate) fn mutation(name: &str, rules: &[Value], expression: &str) -> Value {
    let mutation = match expression.starts_with('[') {
        true => json!({"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}),
        false => {
            json!({"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}})
        }
    };
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1beta1",
        "kind": "MutatingAdmissionPolicy",
        "metadata": {"name": name},
        "spec": {"matchConstraints": {"resourceRules": rules}, "reinvocationPolicy": "Never", "mutations": [mutation]},
    })
}

pub(crate) fn mutation_binding(policy: &str) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1beta1",
        "kind": "MutatingAdmissionPolicyBinding",
        "metadata": {"name": policy},
        "spec": {"policyName": policy},
    })
}

/// A map that the API server stores, and that is too deep for the JSON parser.
pub(crate) fn too_deep() -> Value {
    (0..200).fold(json!(1), |inner, _| json!({"a": inner}))
}

/// `managedFields` that are too deep, as an object of any kind can have them.
pub(crate) fn too_deep_managers(api_version: &str) -> Value {
    let fields = (0..200).fold(json!({}), |inner, _| json!({"f:a": inner}));
    json!([{"manager": "deep", "operation": "Apply", "apiVersion": api_version, "fieldsType": "FieldsV1", "fieldsV1": fields}])
}

/// Waits until the object at `path`, which may be too deep to parse, has all of `words` in it.
#[track_caller]
pub(crate) fn await_words(plane: &ControlPlane, path: &str, words: &[&str]) {
    await_value(path, || plane.get(path).text, |text| words.iter().all(|it| text.contains(it)));
}
