//! The record of the objects that a set has applied. Only listed objects are ever pruned.
//!
//! An object is listed from before it is written until it is gone, so the record is complete even
//! if the operator crashes.

use std::collections::{BTreeMap, BTreeSet};

use kube::api::{ApiResource, DeleteParams};
use plimsoll_engine::{
    json::{is_terminating, remove},
    site::{ID_LABEL, ObjectKey, PART_OF_LABEL, SetName, Site},
};
use plimsoll_kube::{
    apply::Reference,
    discovery::Served,
    objects::{Handle, Remote, Run},
};
use plimsoll_runtime::settings::Settings;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    outcome::{Reason, Result, Stop},
    watch::{KindCache, Observed},
};

const API_VERSION: &str = "plimsoll.dev/v1alpha1";
const PLURAL: &str = "inventories";

pub(super) fn resource() -> ApiResource {
    Served::new(API_VERSION, "Inventory", PLURAL, false).resource
}

/// The content of an Inventory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Record {
    /// Each member, with the `apiVersion` in which it was last applied.
    pub(super) members: BTreeMap<ObjectKey, String>,
    /// The values that the Sites last set for a singleton.
    pub(super) values: Option<Settings>,
    pub(super) site_uid: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Spec {
    objects: Vec<Reference>,
    /// The values as JSON. Null is sent too, so that a merge patch removes the field.
    values: Option<String>,
    #[serde(rename = "siteUID", skip_serializing_if = "String::is_empty")]
    site_uid: String,
}

#[derive(Default)]
struct Stored {
    record: Record,
    /// The `uid` and `resourceVersion`, as preconditions for the next write.
    version: Value,
    fingerprint: u64,
}

pub(super) struct Inventory {
    name: SetName,
    key: ObjectKey,
    stored: Option<Stored>,
}

impl Inventory {
    pub(super) fn new(name: SetName) -> Self {
        let key = ObjectKey::new("plimsoll.dev", "Inventory", "", &name.inventory());
        Self { name, key, stored: None }
    }

    fn handle<'a>(&'a self, remote: &'a Remote) -> Handle<'a> {
        remote.by_plural(API_VERSION, PLURAL, &self.key)
    }

    pub(super) fn record(&self) -> Option<&Record> {
        self.stored.as_ref().map(|stored| &stored.record)
    }

    /// Reads the Inventory, unless the watch cache shows that it has not changed.
    pub(super) async fn refresh(&mut self, remote: &Remote, cache: &KindCache) -> Result<()> {
        let cached = cache.get(&self.key).map(|it| it.fingerprint);
        let is_current = match &self.stored {
            Some(stored) => cached == Some(stored.fingerprint),
            None => cache.lacks(&self.key),
        };
        if !is_current {
            let live = self.handle(remote).get().await.map_err(Stop::failed("read", &self.key))?;
            self.stored = live.as_ref().map(parse);
            if live.as_ref().is_some_and(is_terminating) {
                return Reason::Progressing.stop(format!("{} is being deleted", self.key));
            }
        }
        Ok(())
    }

    /// Stores `record`, which must differ from the stored one. An empty Inventory is deleted.
    pub(super) async fn write(
        &mut self,
        remote: &Remote,
        record: &Record,
        site: Option<&Site>,
    ) -> Result<()> {
        let (handle, object) = (self.handle(remote), self.object(record, site));
        let written = match &self.stored {
            None if record.members.is_empty() => return Ok(()),
            Some(stored) if record.members.is_empty() => {
                handle.delete(&stored.version, DeleteParams::background()).await.map(|_| None)
            }
            Some(stored) => handle.merge_patch(&stored.version, object).await.map(Some),
            None => handle.create(&object, Run::Real).await.map(Some),
        };
        // After a failure the live state is unknown. The default fingerprint forces a new read.
        let unknown = Some(Stored::default());
        self.stored = written.as_ref().map_or(unknown, |live| live.as_ref().map(parse));
        match written {
            Err(error) if error.is_not_found() => Err(Stop::Raced),
            written => written.map(drop).map_err(Stop::failed("write", &self.key)),
        }
    }

    fn object(&self, record: &Record, site: Option<&Site>) -> Value {
        let list = |all: BTreeSet<String>| Vec::from_iter(all).join(",");
        let keys = || record.members.keys();
        let group_kind = |key: &ObjectKey| {
            format!("{}.{}", key.kind, key.group).trim_end_matches('.').to_owned()
        };
        let member = |(key, version): (&ObjectKey, &String)| {
            Reference::new(version, &key.kind, &key.namespace, &key.name)
        };
        let spec = Spec {
            objects: record.members.iter().map(member).collect(),
            values: record.values.as_ref().map(|values| json!(values).to_string()),
            site_uid: record.site_uid.clone(),
        };
        let mut object = json!({
            "apiVersion": API_VERSION,
            "kind": "Inventory",
            "metadata": {
                "name": self.key.name,
                "annotations": {
                    "applyset.kubernetes.io/tooling": "plimsoll/v1",
                    "applyset.kubernetes.io/contains-group-kinds": list(keys().map(group_kind).collect()),
                    "applyset.kubernetes.io/additional-namespaces": list(keys().filter_map(ObjectKey::namespace).map(Into::into).collect()),
                },
            },
            "spec": spec,
        });
        self.name.label(&mut object);
        let labels = &mut object["metadata"]["labels"];
        labels[ID_LABEL] = remove(labels, PART_OF_LABEL);

        if let Some(site) = site {
            object["metadata"]["ownerReferences"] = site.reference().into_iter().collect();
        }
        object
    }
}

fn parse(live: &Value) -> Stored {
    let metadata = &live["metadata"];
    let spec = Spec::deserialize(&live["spec"]).unwrap_or_default();
    Stored {
        record: Record {
            members: spec.objects.into_iter().map(|it| (it.key(), it.api_version)).collect(),
            values: spec.values.and_then(|json| serde_json::from_str(&json).ok()),
            site_uid: spec.site_uid,
        },
        version: json!({"metadata": {"uid": metadata["uid"], "resourceVersion": metadata["resourceVersion"]}}),
        fingerprint: Observed::of(live).fingerprint,
    }
}
