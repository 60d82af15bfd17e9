//! Helpers for the Machine tests.

use std::{fs, net::SocketAddr, ops::Deref, process::Command};

use plimsoll_harness::{
    ControlPlane, Process, Server, await_value,
    http::{self, Reply},
};
use serde_json::{Value, json};

use super::proxy::{address_of, deployed};
use crate::support::Stage;

pub(super) const NAMED: &str = "aks-flex-machines";

/// A namespace for Machines that no other test sees, in which the operator has its usual Role.
pub(super) struct Store {
    stage: Stage,
    pub(super) namespace: &'static str,
}

impl Deref for Store {
    type Target = Stage;

    fn deref(&self) -> &Stage {
        &self.stage
    }
}

impl Store {
    pub(super) fn new(namespace: &'static str) -> Self {
        let this = Self { stage: Stage::new(), namespace };
        this.stage.namespace(namespace);
        let shipped = fs::read(deployed("rbac/machines.yaml")).unwrap();
        for mut object in plimsoll_yaml::read_all(&shipped).unwrap().into_iter().map(|it| it.value)
        {
            if object["metadata"]["namespace"] == "kube-system" {
                object["metadata"]["namespace"] = namespace.into();
                this.apply(&object);
            }
        }
        this
    }

    pub(super) fn flags(&self) -> [String; 2] {
        let namespace = format!("--machine-configmap-namespace={}", self.namespace);
        ["--listen-address=127.0.0.1:0".into(), namespace]
    }

    pub(super) fn serve(&self) -> (Server, Endpoint) {
        let operator = self.replica(&self.flags().each_ref().map(String::as_str));
        let endpoint = Endpoint::of(&operator);
        (operator, endpoint)
    }

    /// Makes these the entries of a ConfigMap, which has the label unless it is [`NAMED`].
    pub(super) fn fill(&self, name: &str, entries: &[(&str, &str)]) {
        let data: serde_json::Map<_, _> =
            entries.iter().map(|(key, text)| (key.to_string(), json!(text))).collect();
        let labels = json!({"plimsoll.dev/machines": (name != NAMED).to_string()});
        let metadata = json!({"namespace": self.namespace, "name": name, "labels": labels});
        self.apply(
            &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}),
        );
    }

    pub(super) fn status(&self, machine: &str) -> String {
        format!(
            "/apis/plimsoll.dev/v1alpha1/namespaces/{}/machinestatuses/{machine}",
            self.namespace
        )
    }

    pub(super) fn config_map(&self, name: &str) -> String {
        format!("/api/v1/namespaces/{}/configmaps/{name}", self.namespace)
    }
}

/// A Machine with nothing but this eTag.
pub(super) fn tagged(tag: &str) -> String {
    json!({"properties": {"eTag": tag}}).to_string()
}

/// One replica's endpoint, called directly.
#[derive(Clone, Copy)]
pub(super) struct Endpoint(SocketAddr);

impl Endpoint {
    pub(super) fn of(process: &Process) -> Self {
        Self(address_of(process, "machines"))
    }

    pub(super) fn send(&self, method: &str, path: &str, body: &str) -> Reply {
        http::send(self.0, None, method, path, body.to_owned()).unwrap()
    }

    pub(super) fn get(&self, machine: &str) -> Reply {
        self.send("GET", &format!("/machines/{machine}"), "")
    }

    /// The Machine's eTag, or else the status and code of the error.
    pub(super) fn outcome(&self, machine: &str) -> String {
        outcome(&self.get(machine))
    }

    #[track_caller]
    pub(super) fn await_outcome(&self, machine: &str, expected: &str) {
        await_value(expected, || self.outcome(machine), |found| found == expected);
    }

    /// Like [`Endpoint::await_outcome`], and the Machine must not be reported absent meanwhile.
    #[track_caller]
    pub(super) fn await_without_404(&self, machine: &str, expected: &str) {
        let ended = |found: &String| found == expected || found == ABSENT;
        assert_eq!(await_value(expected, || self.outcome(machine), ended), expected);
    }
}

pub(super) const ABSENT: &str = "404 NotFound";
pub(super) const UNAVAILABLE: &str = "503 MachineStoreUnavailable";

pub(super) fn outcome(reply: &Reply) -> String {
    match reply.code {
        200 => reply.json()["properties"]["eTag"].as_str().unwrap().into(),
        code => format!("{code} {}", reply.json()["error"]["code"].as_str().unwrap()),
    }
}

pub(super) fn service_account(plane: &ControlPlane, namespace: &str, name: &str) -> Value {
    let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
    json!({"token": plane.send("POST", &path, &json!({"spec": {}})).success()["status"]["token"]})
}

/// Makes `command` act as an administrator.
pub(super) fn as_admin<'a>(plane: &ControlPlane, command: &'a mut Command) -> &'a mut Command {
    let kubectl = plane.kubectl();
    let path = kubectl.get_envs().find_map(|(name, value)| value.filter(|_| name == "KUBECONFIG"));
    command.env("KUBECONFIG", path.unwrap())
}

/// `plimsoll` with no credentials or proxy from the environment of the tests.
pub(super) fn client(arguments: &[&str]) -> Command {
    let mut command = crate::support::plimsoll();
    command.env_clear().env("KUBECONFIG", "/nonexistent").args(arguments);
    command
}

/// How a command ended.
#[derive(Debug)]
pub(super) struct Ran {
    pub(super) code: i32,
    pub(super) stdout: String,
    pub(super) stderr: String,
}

pub(super) fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    Ran { code: output.status.code().unwrap(), stdout, stderr }
}

impl Ran {
    #[track_caller]
    pub(super) fn success(self) -> String {
        assert_eq!(self.code, 0, "{self:?}");
        self.stdout
    }

    #[track_caller]
    pub(super) fn fails(&self, code: i32, reason: &str) {
        assert!(self.code == code && self.stderr.contains(reason), "expected {reason:?}: {self:?}");
        assert_eq!(self.stdout, "");
    }
}
