//! The record of what a set has applied. Only what it lists is ever pruned.
//!
//! An object is listed before it is written and until it is gone, so whenever the
//! operator dies, the record covers all that the set has made.

use std::collections::{BTreeMap, BTreeSet};

use kube::api::{ApiResource, DeleteParams, GroupVersionKind};
use plimsoll_contract::facts::group;
use plimsoll_engine::{
    json::{items, remove, text},
    site::{ID_LABEL, ObjectKey, PART_OF_LABEL, SetName, Site},
};
use plimsoll_kube::objects::{Handle, Remote, Run};
use plimsoll_runtime::settings::Settings;
use serde_json::{Value, json};

use super::{
    outcome::{Reason, Stop},
    watch::{Seen, Watched},
};

const API_VERSION: &str = "plimsoll.dev/v1alpha1";
const PLURAL: &str = "inventories";

pub(super) fn resource() -> ApiResource {
    ApiResource::from_gvk_with_plural(
        &GroupVersionKind::gvk("plimsoll.dev", "v1alpha1", "Inventory"),
        PLURAL,
    )
}

/// What an Inventory says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Record {
    /// With the `apiVersion` that each was last applied in.
    pub(super) members: BTreeMap<ObjectKey, String>,
    /// What the Sites last gave a singleton.
    pub(super) values: Option<Settings>,
    /// The UID of its Site.
    pub(super) site: String,
}

struct Stored {
    record: Record,
    /// Enough to write under a lock.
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
        Self {
            key: ObjectKey::new("plimsoll.dev", "Inventory", "", &name.inventory()),
            name,
            stored: None,
        }
    }

    fn handle<'a>(&'a self, remote: &'a Remote) -> Handle<'a> {
        remote.by_plural(API_VERSION, PLURAL, &self.key)
    }

    pub(super) fn record(&self) -> Option<&Record> {
        self.stored.as_ref().map(|stored| &stored.record)
    }

    /// Reads it, unless a watch shows that it is as it was.
    pub(super) async fn refresh(
        &mut self,
        remote: &Remote,
        watched: Option<&Watched>,
    ) -> Result<(), Stop> {
        let is_known = watched.is_some_and(|watched| match &self.stored {
            Some(stored) => {
                watched.get(&self.key).is_some_and(|seen| seen.fingerprint == stored.fingerprint)
            }
            None => watched.lacks(&self.key),
        });
        if !is_known {
            let live = self.handle(remote).get().await;
            let live =
                live.map_err(|error| Stop::trying(format_args!("read {}", self.key), &error))?;
            self.stored = live.as_ref().map(read);
            if live.as_ref().is_some_and(plimsoll_engine::json::is_terminating) {
                return Err(Reason::Progressing
                    .because(format!("{} is being deleted", self.key))
                    .into());
            }
        }
        Ok(())
    }

    /// Makes it say `record`. One without members is deleted.
    pub(super) async fn write(
        &mut self,
        remote: &Remote,
        record: Record,
        site: Option<&Site>,
    ) -> Result<(), Stop> {
        if self
            .record()
            .map_or(record.members.is_empty(), |old| *old == record && !old.members.is_empty())
        {
            return Ok(());
        }
        let (handle, mut object) = (self.handle(remote), self.object(&record, site));
        let written = match &self.stored {
            Some(stored) if record.members.is_empty() => {
                handle.delete(&stored.version, DeleteParams::background()).await.map(|_| None)
            }
            Some(stored) => {
                // A merge patch removes only what it gives as null.
                object["spec"]["values"] = object["spec"]["values"].clone();
                handle.merge_patch(&stored.version, object).await.map(Some)
            }
            None => handle.create(&object, Run::Real).await.map(Some),
        };
        match written {
            Ok(live) => self.stored = live.as_ref().map(read),
            Err(error) => {
                // Whatever it is now, the next pass must ask.
                self.stored = Some(Stored {
                    record: Record::default(),
                    version: Value::Null,
                    fingerprint: 0,
                });
                let gone = error.is_not_found();
                return Err(if gone {
                    Stop::Raced
                } else {
                    Stop::trying(format_args!("write {}", self.key), &error)
                });
            }
        }
        Ok(())
    }

    fn object(&self, record: &Record, site: Option<&Site>) -> Value {
        let list = |all: BTreeSet<String>| Vec::from_iter(all).join(",");
        let keys = || record.members.keys();
        let group_kind = |key: &ObjectKey| {
            format!("{}.{}", key.kind, key.group).trim_end_matches('.').to_owned()
        };
        let member = |(key, api_version): (&ObjectKey, &String)| {
            let mut member = json!({"apiVersion": api_version, "kind": key.kind, "name": key.name});
            if let Some(namespace) = key.namespace() {
                member["namespace"] = namespace.into();
            }
            member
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
            "spec": {"objects": record.members.iter().map(member).collect::<Value>()},
        });
        self.name.label(&mut object);
        let labels = &mut object["metadata"]["labels"];
        labels[ID_LABEL] = remove(labels, PART_OF_LABEL);
        if let Some(values) = &record.values {
            object["spec"]["values"] = json!(values).to_string().into();
        }
        if let Some(site) = site {
            object["spec"]["siteUID"] = site.uid.as_str().into();
            object["metadata"]["ownerReferences"] = site.reference().into_iter().collect();
        }
        object
    }
}

fn read(live: &Value) -> Stored {
    let (metadata, spec) = (&live["metadata"], &live["spec"]);
    let member = |it: &Value| {
        let [version, kind, namespace, name] =
            ["apiVersion", "kind", "namespace", "name"].map(|field| text(&it[field]));
        (ObjectKey::new(group(version), kind, namespace, name), version.to_owned())
    };
    Stored {
        record: Record {
            members: items(&spec["objects"]).iter().map(member).collect(),
            values: serde_json::from_str(text(&spec["values"])).ok(),
            site: text(&spec["siteUID"]).into(),
        },
        version: json!({"metadata": {"uid": metadata["uid"], "resourceVersion": metadata["resourceVersion"]}}),
        fingerprint: Seen::of(live).fingerprint,
    }
}
