//! The ConfigMap in which `install` stores its settings and objects between runs.

use anyhow::{Context, ensure};
use plimsoll_engine::json::text;
use plimsoll_kube::apply::{Applier, Reference};
use plimsoll_runtime::settings::Settings;
use serde_json::{Value, json};

const NAME: &str = "plimsoll-install";
const FORMAT: &str = "1";

#[derive(Clone, Debug, Default)]
pub(super) struct Record {
    /// The user's settings, except `config`, which has its own ConfigMap.
    pub(super) settings: Settings,
    /// Every object that may have been applied, in order.
    pub(super) objects: Vec<Reference>,
}

impl Record {
    pub(super) fn reference(namespace: &str) -> Reference {
        Reference::new("v1", "ConfigMap", namespace, NAME)
    }

    pub(super) async fn read(cluster: &Applier, namespace: &str) -> anyhow::Result<Option<Self>> {
        let target = Self::reference(namespace);
        let Some(stored) = cluster.get(&target).await? else { return Ok(None) };
        let data = &stored["data"];
        ensure!(data["format"] == FORMAT, "{target} is in a format that this version cannot read");
        let damaged = || format!("{target} is damaged; delete it, and give the settings again");
        Ok(Some(Self {
            settings: serde_json::from_str(text(&data["settings"])).ok().with_context(damaged)?,
            objects: serde_json::from_str(text(&data["objects"])).ok().with_context(damaged)?,
        }))
    }

    pub(super) fn to_object(&self, namespace: &str) -> Value {
        json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": NAME, "namespace": namespace, "labels": {"app.kubernetes.io/name": super::NAME}},
            "data": {
                "format": FORMAT,
                "settings": json!(self.settings).to_string(),
                "objects": json!(self.objects).to_string(),
            },
        })
    }
}
