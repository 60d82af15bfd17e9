//! What `install` remembers from one run to the next.

use anyhow::{Context, ensure};
use plimsoll_engine::json::text;
use plimsoll_kube::apply::{Applier, Reference};
use plimsoll_runtime::settings::Settings;
use serde_json::{Value, json};

const NAME: &str = "plimsoll-install";
const FORMAT: &str = "1";

#[derive(Clone, Debug, Default)]
pub(super) struct Record {
    /// The user's own, without `config`, whose ConfigMap is its record.
    pub(super) settings: Settings,
    /// Everything that may have been applied, in order.
    pub(super) objects: Vec<Reference>,
}

impl Record {
    pub(super) fn reference(namespace: &str) -> Reference {
        Reference::new("v1", "ConfigMap", namespace, NAME)
    }

    pub(super) async fn read(cluster: &Applier, namespace: &str) -> anyhow::Result<Option<Self>> {
        let at = Self::reference(namespace);
        let Some(stored) = cluster.get(&at).await? else { return Ok(None) };
        let data = &stored["data"];
        ensure!(data["format"] == FORMAT, "{at} is in a format that this version cannot read");
        let broken = || format!("{at} is damaged; delete it, and give the settings again");
        Ok(Some(Self {
            settings: serde_json::from_str(text(&data["settings"])).ok().with_context(broken)?,
            objects: serde_json::from_str(text(&data["objects"])).ok().with_context(broken)?,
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
