//! The record of what a set has applied. Only what it lists is ever pruned.
//!
//! An object is listed before it is written and until it is gone, so whenever the
//! operator dies, the record covers all that the set has made.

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
    outcome::{Reason, Stop},
    watch::{Observed, Watched},
};

const API_VERSION: &str = "plimsoll.dev/v1alpha1";
const PLURAL: &str = "inventories";

pub(super) fn resource() -> ApiResource {
    Served::new(API_VERSION, "Inventory", PLURAL, false).resource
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

/// An Inventory's `spec`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Spec {
    objects: Vec<Reference>,
    /// As JSON. It is sent even if null, so that a merge patch removes it.
    values: Option<String>,
    #[serde(rename = "siteUID", skip_serializing_if = "String::is_empty")]
    site_uid: String,
}

#[derive(Default)]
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
            Some(stored) => watched
                .get(&self.key)
                .is_some_and(|observed| observed.fingerprint == stored.fingerprint),
            None => watched.lacks(&self.key),
        });
        if !is_known {
            let live = self.handle(remote).get().await.map_err(Stop::failed("read", &self.key))?;
            self.stored = live.as_ref().map(read);
            if live.as_ref().is_some_and(is_terminating) {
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
        let (handle, object) = (self.handle(remote), self.object(&record, site));
        let written = match &self.stored {
            Some(stored) if record.members.is_empty() => {
                handle.delete(&stored.version, DeleteParams::background()).await.map(|_| None)
            }
            Some(stored) => handle.merge_patch(&stored.version, object).await.map(Some),
            None => handle.create(&object, Run::Real).await.map(Some),
        };
        match written {
            Ok(live) => self.stored = live.as_ref().map(read),
            Err(error) => {
                // Whatever it is now, the next pass must ask.
                self.stored = Some(Stored::default());
                if error.is_not_found() {
                    return Err(Stop::Raced);
                }
                return Err(Stop::failed("write", &self.key)(error));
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
        let member = |(key, version): (&ObjectKey, &String)| {
            Reference::new(version, &key.kind, &key.namespace, &key.name)
        };
        let spec = Spec {
            objects: record.members.iter().map(member).collect(),
            values: record.values.as_ref().map(|values| json!(values).to_string()),
            site_uid: site.map(|site| site.uid.clone()).unwrap_or_default(),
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

fn read(live: &Value) -> Stored {
    let (metadata, spec) =
        (&live["metadata"], Spec::deserialize(&live["spec"]).unwrap_or_default());
    Stored {
        record: Record {
            members: spec.objects.into_iter().map(|it| (it.key(), it.api_version)).collect(),
            values: spec.values.and_then(|json| serde_json::from_str(&json).ok()),
            site: spec.site_uid,
        },
        version: json!({"metadata": {"uid": metadata["uid"], "resourceVersion": metadata["resourceVersion"]}}),
        fingerprint: Observed::of(live).fingerprint,
    }
}
