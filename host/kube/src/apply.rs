//! Applies and deletes manifests for a command, and reports each step.

use std::fmt;

use anyhow::{Context, bail};
use kube::{
    Api, Client,
    api::{DeleteParams, DynamicObject, ListParams, Patch, PatchParams},
};
use plimsoll_contract::facts::group;
use plimsoll_engine::{json::text, site::ObjectKey};
use plimsoll_runtime::redact::Redactor;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    api,
    discovery::{Discovery, Served},
};

/// Names one object.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    /// Its `apiVersion`.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Empty for a cluster-scoped object.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Its name.
    pub name: String,
}

/// The version is not compared: an object keeps its identity across versions.
impl PartialEq for Reference {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.key().fmt(f)
    }
}

impl Reference {
    /// A reference from its parts.
    pub fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        let [api_version, kind, namespace, name] =
            [api_version, kind, namespace, name].map(String::from);
        Self { api_version, kind, namespace, name }
    }

    /// The object's identity, which has no version.
    pub fn key(&self) -> ObjectKey {
        ObjectKey::new(group(&self.api_version), &self.kind, &self.namespace, &self.name)
    }

    /// A reference to `object`.
    pub fn to(object: &Value) -> Self {
        let metadata = &object["metadata"];
        Self::new(
            text(&object["apiVersion"]),
            text(&object["kind"]),
            text(&metadata["namespace"]),
            text(&metadata["name"]),
        )
    }
}

/// A cluster, as one field manager writes to it.
#[derive(Clone)]
pub struct Applier {
    /// The connection to the cluster, and its kinds.
    pub discovery: Discovery,
    manager: &'static str,
}

impl Applier {
    /// `manager` is the writer's name in `managedFields`.
    pub fn new(client: Client, manager: &'static str) -> Self {
        Self { discovery: Discovery::new(client), manager }
    }

    /// How the cluster serves the kind of `at`, if it does. A built-in kind takes no request.
    pub async fn served(&self, at: &Reference) -> anyhow::Result<Option<Served>> {
        let Reference { api_version, kind, .. } = at;
        if let Some(builtin) = plimsoll_manifests::builtin_kind(group(api_version), kind) {
            return Ok(Some(Served::new(api_version, kind, &builtin.resource, builtin.namespaced)));
        }
        let found = self.discovery.find(api_version, kind).await;
        found.with_context(|| format!("cannot look up the kinds of `{api_version}`"))
    }

    async fn api(&self, at: &Reference) -> anyhow::Result<Option<Api<DynamicObject>>> {
        Ok(self.served(at).await?.map(|served| served.api(&self.discovery.client, &at.namespace)))
    }

    /// Reads an object. `None` if it does not exist or its kind is not served.
    pub async fn get(&self, at: &Reference) -> anyhow::Result<Option<Value>> {
        let Some(api) = self.api(at).await? else { return Ok(None) };
        let found = api::call(api.get_opt(&at.name)).await;
        Ok(found.with_context(|| format!("cannot read {at}"))?.map(|object| json!(object)))
    }

    /// The objects of a kind that have these labels. An empty namespace is all of them.
    pub async fn list(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        labels: &str,
    ) -> anyhow::Result<Vec<Value>> {
        let at = Reference::new(api_version, kind, namespace, "");
        let Some(api) = self.api(&at).await? else { return Ok(Vec::new()) };
        let list = api::call(api.list(&ListParams::default().labels(labels))).await;
        let list = list.with_context(|| format!("cannot list the kind {kind}"))?;
        let typed = |object| {
            let mut object = json!(object);
            (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
            object
        };
        Ok(list.items.into_iter().map(typed).collect())
    }

    /// Patches an object, and returns the result. An apply takes over conflicting fields.
    pub async fn patch(
        &self,
        at: &Reference,
        patch: Patch<&Value>,
        dry_run: bool,
    ) -> anyhow::Result<Value> {
        let api = self.api(at).await?.with_context(|| format!("the cluster cannot hold {at}"))?;
        let force = matches!(patch, Patch::Apply(_));
        let params =
            PatchParams { dry_run, force, ..PatchParams::apply(self.manager) }.validation_strict();
        let mut written = api::call(api.patch(&at.name, &params, &patch)).await;
        if let (Err(error), Patch::Apply(sent) | Patch::Merge(sent)) = (&mut written, &patch) {
            Redactor::of(sent).redact(&mut error.message);
        }
        Ok(json!(written.with_context(|| format!("cannot apply {at}"))?))
    }

    /// Applies every object as a dry run, so that a refusal is found before anything is written.
    pub async fn dry_run(&self, objects: &[Value]) -> anyhow::Result<()> {
        let is_new_namespace = |name: &str| {
            objects
                .iter()
                .any(|other| other["kind"] == "Namespace" && other["metadata"]["name"] == name)
        };
        for object in objects {
            let at = Reference::to(object);
            if !is_new_namespace(&at.namespace) {
                self.patch(&at, Patch::Apply(object), true).await?;
            }
        }
        Ok(())
    }

    /// Applies `object`, and returns whether that changed anything.
    pub async fn apply(&self, object: &Value, progress: Progress<'_>) -> anyhow::Result<bool> {
        let at = Reference::to(object);
        let before = self.get(&at).await?;
        let after = self.patch(&at, Patch::Apply(object), false).await?;
        // Prefer the generation: a controller may write the status between the read and the apply.
        let version = |object: &Value| match &object["metadata"]["generation"] {
            Value::Null => object["metadata"]["resourceVersion"].clone(),
            generation => json!([generation, object["metadata"]["labels"]]),
        };
        match before {
            None => progress(&format!("created {at}")),
            Some(before) if version(&before) != version(&after) => {
                progress(&format!("changed {at}"))
            }
            Some(_) => return Ok(false),
        }
        Ok(true)
    }

    /// Deletes an object, if it exists.
    pub async fn delete(
        &self,
        at: &Reference,
        params: &DeleteParams,
        progress: Progress<'_>,
    ) -> anyhow::Result<()> {
        let Some(api) = self.api(at).await? else { return Ok(()) };
        match api::call(api.delete(&at.name, params)).await {
            Ok(_) => progress(&format!("deleted {at}")),
            Err(error) if error.is_not_found() => {}
            Err(error) => bail!("cannot delete {at}: {error}"),
        }
        Ok(())
    }
}

/// Receives one line for each step that is taken.
pub type Progress<'a> = &'a dyn Fn(&str);
