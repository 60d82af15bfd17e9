//! A cluster whose operator may deploy components, and objects for them to render.

use std::{
    cell::RefCell,
    collections::HashMap,
    ops::Deref,
    path::{Path, PathBuf},
    process::Output,
};

use plimsoll_harness::{Server, await_value};
use serde_json::{Value, json};

use crate::support::{Stage, against, condition, module, plimsoll, yaml};

pub(super) const SITES: &str = "/apis/plimsoll.dev/v1alpha1/sites";
pub(super) const INVENTORIES: &str = "/apis/plimsoll.dev/v1alpha1/inventories";
pub(super) const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const ROLES: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles";

pub(super) struct Platform {
    stage: Stage,
    /// The namespace for its components. Each test has its own.
    pub(super) namespace: &'static str,
    /// How often each component has been published.
    versions: RefCell<HashMap<String, u32>>,
}

impl Deref for Platform {
    type Target = Stage;

    fn deref(&self) -> &Stage {
        &self.stage
    }
}

impl Platform {
    pub(super) fn new(namespace: &'static str) -> Self {
        let platform = Self { stage: Stage::new(), namespace, versions: RefCell::default() };
        let role = include_bytes!("../../../deploy/rbac/sites/components.yaml");
        platform.apply(&plimsoll_yaml::read_one(role).unwrap().unwrap().value);
        platform.apply(
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
        );
        platform.await_right("apps", "deployments", true);
        platform
    }

    fn await_right(&self, group: &str, resource: &str, expected: bool) {
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SubjectAccessReview",
            "spec": {
                "user": "system:serviceaccount:plimsoll-system:plimsoll",
                "resourceAttributes": {"group": group, "resource": resource, "verb": "patch"},
            },
        });
        let allowed = || self.create(&review).success()["status"]["allowed"] == true;
        await_value("the operator's rights", allowed, |allowed| *allowed == expected);
    }

    /// Lets the operator apply the resources of `group`, as its users do.
    pub(super) fn allow(&self, group: &str) {
        self.apply(&json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRole",
            "metadata": {"name": group, "labels": {"plimsoll.dev/aggregate-to-components": "true"}},
            "rules": [{"apiGroups": [group], "resources": ["*"], "verbs": ["get", "list", "watch", "create", "patch", "delete"]}],
        }));
        self.await_right(group, "any", true);
    }

    pub(super) fn start(&self, flags: &[&str]) -> Server {
        let operator = self.operator(&[&["--component-namespace", self.namespace], flags].concat());
        for name in ["sites", "inventories"] {
            self.await_established(&format!("{name}.plimsoll.dev"));
        }
        operator
    }

    /// Kills `operator`, and starts another that need not wait for the lease.
    pub(super) fn restart(&self, operator: Server, meanwhile: impl FnOnce()) -> Server {
        drop(operator);
        meanwhile();
        self.delete("/apis/coordination.k8s.io/v1/namespaces/plimsoll-system/leases");
        self.start(&[])
    }

    pub(super) fn await_established(&self, name: &str) -> Value {
        self.await_object(&format!("{DEFINITIONS}/{name}"), |found| {
            let mut conditions = found["status"]["conditions"].as_array().into_iter().flatten();
            conditions.any(|it| it["type"] == "Established" && it["status"] == "True")
        })
    }

    pub(super) fn next_version(&self, name: &str) -> u32 {
        *self.versions.borrow_mut().entry(name.into()).and_modify(|it| *it += 1).or_insert(1)
    }

    /// Writes the next version of a component whose template is `objects`.
    ///
    /// In them, `SITE`, `ENDPOINT` and `VALUE` stand for expressions.
    pub(super) fn source(&self, name: &str, scope: &str, objects: &[Value]) -> PathBuf {
        let version = self.next_version(name);
        let template = yaml(objects)
            .replace("SITE", "{{ site.metadata.name }}")
            .replace("ENDPOINT", "{{ cluster.apiServerEndpoint }}")
            .replace("VALUE", "{{ values.value }}");
        let manifest =
            format!("{{name: {name}, version: {version}.0.0, kind: render, scope: {scope}}}");
        self.files.write(
            &format!("{name}-{version}/templates/all.yaml"),
            format!("# A component.\n{template}"),
        );
        self.files
            .write(&format!("{name}-{version}/module.yaml"), manifest)
            .parent()
            .unwrap()
            .into()
    }

    pub(super) fn release(&self, name: &str, source: &Path) {
        self.release_with(name, source, json!({}));
    }

    /// Like [`Self::release`], with more fields in the spec. Returns the manifest.
    pub(super) fn release_with(&self, name: &str, source: &Path, spec: Value) -> Value {
        let grants =
            json!({"apply": [{"apiGroup": "*", "kind": "*"}], "read": [{"kind": "ConfigMap"}]});
        let manifest = module(name, source, with(json!({"grants": grants}), spec));
        self.apply(&manifest);
        manifest
    }

    /// Publishes the next version of a per-site component.
    pub(super) fn publish(&self, name: &str, objects: &[Value]) {
        self.release(name, &self.source(name, "per-site", objects));
    }

    /// Applies a Site that enables just these components.
    pub(super) fn enable(&self, name: &str, components: &[&str]) -> Value {
        self.apply(&site(
            name,
            components.iter().map(|it| (*it, json!({"enabled": true}))).collect(),
        ))
    }

    /// Waits until the Site's condition for a component has `reason`, and `text` in its message.
    #[track_caller]
    pub(super) fn await_state(
        &self,
        site: &str,
        component: &str,
        reason: &str,
        text: &str,
    ) -> Value {
        self.await_state_at(&format!("{SITES}/{site}"), component, reason, text)
    }

    #[track_caller]
    pub(super) fn await_state_at(
        &self,
        path: &str,
        component: &str,
        reason: &str,
        text: &str,
    ) -> Value {
        let name = format!("{}{}Ready", component[..1].to_uppercase(), &component[1..]);
        let site = self.await_object(path, |site| {
            site["status"]["conditions"].as_array().into_iter().flatten().any(|found| {
                (found["type"] == name && found["reason"] == reason)
                    && found["observedGeneration"] == site["metadata"]["generation"]
                    && found["message"].as_str().unwrap().contains(text)
            })
        });
        let is_ready = ["Reconciled", "Disabled"].contains(&reason);
        assert_eq!(condition(&site, &name)["status"], if is_ready { "True" } else { "False" });
        site
    }

    /// Waits until the latest version of a component is rolled out.
    #[track_caller]
    pub(super) fn await_rollout(&self, site: &str, component: &str) -> Value {
        let version = format!("version {}.0.0 is", self.versions.borrow()[component]);
        self.await_state(site, component, "Reconciled", &version)
    }

    /// Where an object of this test's namespace is, given as `deployments/web`.
    pub(super) fn at(&self, object: &str) -> String {
        let root = match object.split('/').next().unwrap() {
            "deployments" | "daemonsets" => "apis/apps/v1",
            "jobs" => "apis/batch/v1",
            "rolebindings" => "apis/rbac.authorization.k8s.io/v1",
            _ => "api/v1",
        };
        format!("/{root}/namespaces/{}/{object}", self.namespace)
    }

    #[track_caller]
    pub(super) fn read(&self, object: &str) -> Value {
        self.get(&self.at(object)).success()
    }

    pub(super) fn has(&self, object: &str) -> bool {
        let reply = self.get(&self.at(object));
        assert!(reply.is_success() || reply.code == 404, "{reply:?}");
        reply.is_success()
    }

    /// Creates an object in this test's namespace, as someone other than the operator.
    pub(super) fn plant(&self, mut object: Value, manager: &str) -> Value {
        object["metadata"]["namespace"] = self.namespace.into();
        let path = self.path(&object);
        let collection = path.rsplit_once('/').unwrap().0;
        self.send("POST", &format!("{collection}?fieldManager={manager}"), &object).success()
    }

    /// The operator's requests to write anything but its lease, as `VERB PATH`.
    pub(super) fn writes(&self) -> Vec<String> {
        let line = |event: Value| {
            format!("{} {}", event["verb"].as_str().unwrap(), event["requestURI"].as_str().unwrap())
        };
        self.operator_writes()
            .into_iter()
            .map(line)
            .filter(|line| !line.contains("/leases"))
            .collect()
    }

    /// Runs `plimsoll render --site` as an administrator.
    pub(super) fn render(&self, source: &Path, site: &Value, flags: &[&str]) -> Output {
        let mut command = against(self, plimsoll());
        command.args(["render", "-n", self.namespace, "-m"]).arg(source).args(flags);
        command.arg("--site").arg(self.files.write("site.json", site.to_string())).output().unwrap()
    }
}

impl Drop for Platform {
    /// Removes the roles, since later tests on this control plane expect the operator to lack them.
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.delete(SITES);
            self.delete(INVENTORIES);
            self.delete(&format!("{ROLES}?labelSelector=plimsoll.dev/aggregate-to-components"))
                .success();
            self.await_right("apps", "deployments", false);
        }
    }
}

pub(super) fn site(name: &str, components: Value) -> Value {
    json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Site", "metadata": {"name": name}, "spec": {"components": components}})
}

/// `object` with more fields. Maps merge.
pub(super) fn with(mut object: Value, more: Value) -> Value {
    plimsoll_runtime::settings::stack(object.as_object_mut().unwrap(), more.as_object().unwrap());
    object
}

pub(super) fn annotated(mut object: Value, annotations: &[(&str, &str)]) -> Value {
    for (name, value) in annotations {
        object["metadata"]["annotations"][format!("plimsoll.dev/{name}")] = (*value).into();
    }
    object
}

pub(super) fn object(api_version: &str, kind: &str, name: &str, fields: Value) -> Value {
    with(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}), fields)
}

pub(super) fn config(name: &str, data: Value) -> Value {
    object("v1", "ConfigMap", name, json!({"data": data}))
}

pub(super) fn preserved(name: &str, data: Value) -> Value {
    annotated(config(name, data), &[("preserve", "true")])
}

pub(super) fn account(name: &str) -> Value {
    object("v1", "ServiceAccount", name, json!({}))
}

/// A Deployment with no replicas, which is therefore rolled out in a cluster without nodes.
pub(super) fn deployment(name: &str) -> Value {
    let pod = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "main", "image": "registry.example/app:1"}]}});
    let spec = json!({"replicas": 0, "selector": {"matchLabels": {"app": name}}, "template": pod});
    object("apps/v1", "Deployment", name, json!({"spec": spec}))
}

/// A CRD for `Thing` in `group`, served in `versions`, of which the last is stored.
pub(super) fn definition(group: &str, scope: &str, versions: &[&str]) -> Value {
    let version = |name: &&str| {
        let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        json!({"name": name, "served": true, "storage": Some(name) == versions.last(), "subresources": {"status": {}}, "schema": {"openAPIV3Schema": schema}})
    };
    let spec = json!({"group": group, "scope": scope, "names": {"kind": "Thing", "plural": "things"}, "versions": versions.iter().map(version).collect::<Value>()});
    object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        &format!("things.{group}"),
        json!({"spec": spec}),
    )
}

pub(super) fn uid(object: &Value) -> Value {
    object["metadata"]["uid"].clone()
}

/// The position of an object's last write among all writes to the cluster.
pub(super) fn written_at(object: &Value) -> u64 {
    object["metadata"]["resourceVersion"].as_str().unwrap().parse().unwrap()
}

pub(super) fn config_hash(workload: &Value) -> Value {
    workload["spec"]["template"]["metadata"]["annotations"]["plimsoll.dev/config-hash"].clone()
}
