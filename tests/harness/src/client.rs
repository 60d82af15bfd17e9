//! The Kubernetes API, as plain JSON.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, Mutex},
};

use http_body_util::BodyExt;
use hyper::Request;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;

use crate::{await_value, block_on, eventually, http::Reply};

/// One user's connection to the API server.
#[derive(Clone)]
pub struct Client {
    inner: kube::Client,
    /// The discovered resources, by `apiVersion` and `kind`.
    resources: Arc<Mutex<HashMap<(String, String), Value>>>,
}

impl Client {
    pub(crate) fn new(kubeconfig: &Path) -> Self {
        let inner = block_on(async {
            let (file, options) =
                (Kubeconfig::read_from(kubeconfig).unwrap(), KubeConfigOptions::default());
            let mut config = kube::Config::from_custom_kubeconfig(file, &options).await.unwrap();
            // A retry would hide the failed request that a test is looking for.
            config.default_retry = false;
            config.proxy_url = None;
            kube::Client::try_from(config).unwrap()
        });
        Self { inner, resources: Arc::default() }
    }

    pub(crate) fn try_send(
        &self,
        method: &str,
        path: &str,
        kind: &str,
        body: &Value,
    ) -> kube::Result<Reply> {
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let request = Request::builder().method(method).uri(path);
        let request = request.header("content-type", format!("application/{kind}"));
        block_on(async {
            let (head, body) =
                self.inner.send(request.body(body.into()).unwrap()).await?.into_parts();
            Ok(Reply::new(&head, &body.collect().await?.to_bytes()))
        })
    }

    /// Any request but a patch. A null `body` is no body.
    pub fn send(&self, method: &str, path: &str, body: &Value) -> Reply {
        self.try_send(method, path, "json", body).unwrap()
    }

    /// Like [`Self::send`], but `None` if the API server is unreachable.
    pub fn attempt(&self, method: &str, path: &str, body: &Value) -> Option<Reply> {
        self.try_send(method, path, "json", body).ok()
    }

    /// Reads `path`.
    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, &Value::Null)
    }

    /// Deletes `path`.
    pub fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, &Value::Null)
    }

    /// Sends a JSON Patch if `patch` is an array, and otherwise a JSON merge patch.
    pub fn patch(&self, path: &str, patch: &Value) -> Reply {
        let kind = if patch.is_array() { "json-patch+json" } else { "merge-patch+json" };
        self.try_send("PATCH", path, kind, patch).unwrap()
    }

    /// Creates `object`, by default in the namespace `default`.
    pub fn create(&self, object: &Value) -> Reply {
        self.send("POST", &self.collection(object), object)
    }

    /// Asks whether `object` could be created.
    pub fn dry_run(&self, object: &Value) -> Reply {
        self.send("POST", &format!("{}?dryRun=All", self.collection(object)), object)
    }

    /// Applies `object` on the server, which must succeed.
    #[track_caller]
    pub fn apply(&self, object: &Value) -> Value {
        let path = format!("{}?fieldManager=tests&force=true", self.path(object));
        self.try_send("PATCH", &path, "apply-patch+yaml", object).unwrap().success()
    }

    /// Reads `path` until it exists and `holds` is true of it.
    #[track_caller]
    pub fn await_object(&self, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let read = || Some(self.get(path)).filter(Reply::is_success).map(|reply| reply.json());
        await_value(path, read, |object| object.as_ref().is_some_and(&holds)).unwrap()
    }

    /// Waits until a condition describes the current spec with `reason`, and returns the object.
    #[track_caller]
    pub fn await_condition(&self, path: &str, condition: &str, reason: &str) -> Value {
        self.await_object(path, |object| {
            object["status"]["conditions"].as_array().into_iter().flatten().any(|found| {
                found["type"] == condition
                    && found["reason"] == reason
                    && found["observedGeneration"] == object["metadata"]["generation"]
            })
        })
    }

    /// The URL path of `object`, whether or not it exists.
    pub fn path(&self, object: &Value) -> String {
        format!("{}/{}", self.collection(object), object["metadata"]["name"].as_str().unwrap())
    }

    fn collection(&self, object: &Value) -> String {
        let text = |field: &str| object[field].as_str().unwrap().to_owned();
        let (version, kind) = (text("apiVersion"), text("kind"));
        let root = format!("/{}/{version}", if version.contains('/') { "apis" } else { "api" });
        let discover = || {
            let reply = self.get(&root);
            let list = if reply.is_success() { reply.json() } else { Value::Null };
            let mut resources = list["resources"].as_array().into_iter().flatten();
            let found = resources.find(|resource| {
                resource["kind"] == *kind && !resource["name"].as_str().unwrap().contains('/')
            });
            found.cloned().ok_or(reply.code)
        };
        let mut resources = self.resources.lock().unwrap();
        let resource = resources
            .entry((version, kind.clone()))
            .or_insert_with(|| eventually(&format!("the kind {kind}"), discover));
        let plural = resource["name"].as_str().unwrap();
        if resource["namespaced"] == true {
            let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default");
            format!("{root}/namespaces/{namespace}/{plural}")
        } else {
            format!("{root}/{plural}")
        }
    }
}
