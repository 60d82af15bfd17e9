//! Helm charts as components.

mod hooks;
mod objects;
mod seed;
mod takeover;

use std::path::PathBuf;

use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_harness::await_value;
use serde_json::{Value, json};

use super::support::*;

/// A Secret `db` with a generated `password`.
const SECRET: &str = "apiVersion: v1
kind: Secret
metadata: {name: db}
data:
  password: {{ randAlphaNum 20 | b64enc }}
";

impl Platform {
    /// Writes the next version of a chart whose one template is `template`.
    fn chart(&self, name: &str, template: &str) -> PathBuf {
        let version = self.next_version(name);
        self.files.write(&format!("{name}-{version}/templates/all.yaml"), template);
        let metadata = format!("{{apiVersion: v2, name: {name}, version: {version}.0.0}}");
        self.files.write(&format!("{name}-{version}/Chart.yaml"), metadata).parent().unwrap().into()
    }

    fn secret(&self, name: &str, key: &str) -> String {
        decoded(&self.read(&format!("secrets/{name}")), key)
    }

    /// Ends the Pod of a Job as a kubelet would, with the phase `Succeeded` or `Failed`.
    #[track_caller]
    fn finish(&self, job: &str, phase: &str) -> Value {
        let is_running = |it: &Value| it["status"]["active"] == 1;
        let job = self.await_object(&self.at(&format!("jobs/{job}")), is_running);
        let path =
            self.at(&format!("pods?labelSelector=controller-uid={}", uid(&job).as_str().unwrap()));
        let pod = await_value(
            "a Pod",
            || self.get(&path).success()["items"][0].clone(),
            Value::is_object,
        );
        let status = self.at(&format!("pods/{}/status", pod["metadata"]["name"].as_str().unwrap()));
        self.patch(&status, &json!({"status": {"phase": phase}})).success();
        job
    }
}

fn decoded(secret: &Value, key: &str) -> String {
    String::from_utf8(STANDARD.decode(secret["data"][key].as_str().unwrap()).unwrap()).unwrap()
}

/// Where the operator keeps the release of `component` for the Site `oslo`.
fn release_secret(component: &str) -> String {
    format!("/api/v1/namespaces/plimsoll-system/secrets/plimsoll-release-{component}.oslo")
}

fn hook(mut object: Value, events: &str, weight: i32, policy: &str) -> Value {
    object["metadata"]["annotations"] = json!({
        "helm.sh/hook": events, "helm.sh/hook-weight": weight.to_string(), "helm.sh/hook-delete-policy": policy,
    });
    object
}

fn job(name: &str) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "registry.example/app:1"}]});
    object("batch/v1", "Job", name, json!({"spec": {"backoffLimit": 0, "template": {"spec": pod}}}))
}
