//! Renders a configuration, and reads the result as a machine would.

use std::{
    env,
    io::Write,
    process::{Command, Stdio},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use plimsoll_node::Node;
use plimsoll_sdk::node::{Answer, Details, Join, Render, Request};
use serde_json::{Value, json};

use crate::support::{call, call_with, module};

pub(crate) const KUBEADM: &str = "/etc/plimsoll/kubeadm.yaml";
pub(crate) const SCRIPT: &str = "/etc/plimsoll/bootstrap.sh";
pub(crate) const HOST_NAME: &str = r#"{{ ds.meta_data["local_hostname"] }}"#;

thread_local!(static NODE: Node = module("node"));

pub(crate) struct Job {
    pub(crate) inputs: Vec<String>,
    pub(crate) render: Render,
    pub(crate) options: Value,
    pub(crate) version: &'static str,
}

impl Job {
    pub(crate) fn of(text: &str) -> Self {
        let join = Join {
            api_server_endpoint: "192.0.2.1:6443".into(),
            token: "abcdef.0123456789abcdef".into(),
            ca_cert_hashes: vec![format!("sha256:{}", "ab".repeat(32))],
        };
        let render = Render { join: Some(join), ..Render::default() };
        Self { inputs: vec![text.into()], render, options: json!({}), version: "1.34" }
    }

    /// A KubeadmConfig with this spec.
    pub(crate) fn spec(mut spec: Value) -> Self {
        spec.as_object_mut().unwrap().entry("joinConfiguration").or_insert(json!({}));
        let version = "bootstrap.cluster.x-k8s.io/v1beta2";
        Self::of(&json!({"apiVersion": version, "kind": "KubeadmConfig", "spec": spec}).to_string())
    }

    pub(crate) fn named(name: &str) -> Self {
        Self::spec(json!({"joinConfiguration": {"nodeRegistration": {"name": name}}}))
    }

    pub(crate) fn with_file(content: &str) -> Self {
        Self::spec(json!({"files": [{"path": "/etc/a", "content": content}]}))
    }

    pub(crate) fn on(mut self, cloud: &str) -> Self {
        self.render.cloud = Some(cloud.into());
        self
    }

    pub(crate) fn asking(self, options: Value) -> Self {
        Self { options, ..self }
    }

    pub(crate) fn without_token(mut self) -> Self {
        self.render.join = None;
        self
    }

    pub(crate) fn answer(&self, format: &str) -> Answer {
        let formats = Vec::from_iter((!format.is_empty()).then(|| format.into()));
        let render = Some(Render { formats, ..self.render.clone() });
        let request = Request { kubernetes_version: Some(self.version.into()), render, diff: None };
        let options = serde_json::from_value(self.options.clone()).unwrap();
        let inputs: Vec<_> = self.inputs.iter().map(String::as_str).collect();
        NODE.with(|node| call_with(node, request, options, &inputs).answer)
    }

    /// What `normalize` says of the input.
    pub(crate) fn checked(&self) -> Details {
        let request =
            Request { kubernetes_version: Some(self.version.into()), ..Request::default() };
        NODE.with(|node| call(node, request, &[&self.inputs[0]]).details)
    }

    #[track_caller]
    pub(crate) fn text(&self, format: &str) -> String {
        let Answer { details, mut files } = self.answer(format);
        assert_eq!(details.refusals, [], "{:?}", self.inputs);
        String::from_utf8(files.remove(0).content).unwrap()
    }

    #[track_caller]
    pub(crate) fn is_refused(&self, format: &str, reason: &str) {
        let refusals = self.answer(format).details.refusals;
        let says = |it: &plimsoll_sdk::Diagnostic| format!("{it} {:?}", it.help).contains(reason);
        assert!(
            refusals.iter().any(says),
            "expected {reason:?} in {refusals:#?}\n{:?}",
            self.inputs
        );
    }

    pub(crate) fn warnings(&self, format: &str) -> String {
        self.answer(format).details.warnings.iter().map(|it| it.message.clone() + "\n").collect()
    }

    pub(crate) fn boot(&self) -> Value {
        cloud_init(&[self.text("cloud-init")]).remove(0)
    }

    pub(crate) fn ignition(&self) -> Value {
        self.text("ignition").parse().unwrap()
    }

    pub(crate) fn join(&self) -> Value {
        yaml(&json!(self.text("kubeadm")))
    }
}

/// The first document in a string.
pub(crate) fn yaml(text: &Value) -> Value {
    plimsoll_yaml::read_all(text.as_str().unwrap().as_bytes()).unwrap().remove(0).value
}

/// Runs `command`, which must succeed, on `input`.
#[track_caller]
pub(crate) fn pipe(command: &mut Command, input: &str) -> String {
    let pipes = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = pipes.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Each cloud-config after cloud-init's template step and schema, with `files` by their paths.
pub(crate) fn cloud_init(data: &[String]) -> Vec<Value> {
    let path = env::var_os("PATH").unwrap();
    let tools = env::split_paths(&path).find(|folder| folder.join("../share/cloud-init").exists());
    let tools = tools.expect("cloud-init is not unpacked; `./dev test` does that with apt-get");
    let mut command = Command::new(tools.join("python"));
    command.args(["-B", "-c", include_str!("cloud_init.py")]);
    command.env("PYTHONPATH", tools.join("../share/cloud-init/usr/lib/python3/dist-packages"));
    serde_json::from_str(&pipe(&mut command, &json!(data).to_string())).unwrap()
}

/// The text of one of an Ignition config's files.
#[track_caller]
pub(crate) fn ignition_file(config: &Value, path: &str) -> String {
    let file = config["storage"]["files"].as_array().unwrap().iter().find(|it| it["path"] == path);
    let source =
        file.unwrap_or_else(|| panic!("no {path}"))["contents"]["source"].as_str().unwrap();
    if let Some(data) = source.strip_prefix("data:;base64,") {
        return String::from_utf8(BASE64_STANDARD.decode(data).unwrap()).unwrap();
    }
    let mut parts = source.strip_prefix("data:,").unwrap().split('%');
    let mut bytes = parts.next().unwrap().as_bytes().to_vec();
    for part in parts {
        bytes.push(u8::from_str_radix(&part[..2], 16).unwrap());
        bytes.extend(part[2..].bytes());
    }
    String::from_utf8(bytes).unwrap()
}
