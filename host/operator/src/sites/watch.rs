//! What the components' objects look like now, from one watch for each kind.
//!
//! This only tells when to look. Every write is decided on a live read.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    hash::{BuildHasher, RandomState},
    pin::pin,
    sync::{Arc, LazyLock, Mutex},
};

use futures::StreamExt;
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject},
    runtime::watcher,
};
use plimsoll_engine::{
    json::{label, remove},
    site::{COMPONENT_LABEL, ID_LABEL, ObjectKey, PART_OF_LABEL, payload_hash},
};
use plimsoll_kube::{
    api::{self, OnError, RawObject, Update, locked},
    health::{self, Health},
};
use serde_json::{Value, json};
use tokio::{sync::Notify, task::JoinSet};

/// The little that is kept of a live object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Observed {
    /// Changes with everything that an apply could set, and with nothing in the status.
    pub(super) fingerprint: u64,
    pub(super) health: Health,
    /// For a ConfigMap or Secret.
    pub(super) payload: Option<String>,
    component: String,
    set: String,
}

impl Observed {
    pub(super) fn of(object: &Value) -> Self {
        let set = label(object, PART_OF_LABEL).or_else(|| label(object, ID_LABEL));
        Self {
            fingerprint: digest(&(
                without_server_fields(object),
                &object["metadata"]["generation"],
            )),
            health: health::of(object),
            payload: ObjectKey::of(object).is_config().then(|| payload_hash(object)),
            component: label(object, COMPONENT_LABEL).unwrap_or_default().into(),
            set: set.unwrap_or_default().into(),
        }
    }
}

/// A hash that means something only within this process.
pub(super) fn digest(value: &impl std::hash::Hash) -> u64 {
    static KEYS: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEYS.hash_one(value)
}

/// `object` without what the server and its controller keep about it.
pub(super) fn without_server_fields(object: &Value) -> Value {
    let except = |map: &Value, names: &[&str]| -> serde_json::Map<_, _> {
        let kept = map
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| !names.contains(&name.as_str()));
        kept.map(|(name, value)| (name.clone(), value.clone())).collect()
    };
    let mut metadata =
        except(&object["metadata"], &["resourceVersion", "managedFields", "generation"]);
    if let Some(annotations) = metadata.get_mut("annotations") {
        remove(annotations, "deployment.kubernetes.io/revision");
        remove(annotations, "deprecated.daemonset.template.generation");
    }
    metadata.retain(|_, value| *value != json!({}));
    let mut rest = except(object, &["status", "metadata"]);
    rest.insert("metadata".into(), metadata.into());
    rest.into()
}

/// The sets of one component that have had news since it last looked.
#[derive(Default)]
pub(super) struct Inbox {
    sets: Mutex<HashSet<String>>,
    pub(super) arrived: Notify,
}

impl Inbox {
    pub(super) fn take(&self) -> HashSet<String> {
        std::mem::take(&mut locked(&self.sets))
    }
}

type Inboxes = Arc<Mutex<HashMap<String, Arc<Inbox>>>>;

/// The objects of one kind; `None` while they cannot be watched.
#[derive(Default)]
pub(super) struct Watched(Mutex<Option<BTreeMap<ObjectKey, Observed>>>);

impl Watched {
    pub(super) fn is_live(&self) -> bool {
        locked(&self.0).is_some()
    }

    pub(super) fn get(&self, key: &ObjectKey) -> Option<Observed> {
        locked(&self.0).as_ref()?.get(key).cloned()
    }

    pub(super) fn lacks(&self, key: &ObjectKey) -> bool {
        locked(&self.0).as_ref().is_some_and(|all| !all.contains_key(key))
    }
}

/// The watches, which end when this is dropped.
pub(super) struct Watches {
    client: Client,
    kinds: Mutex<HashMap<ApiResource, Arc<Watched>>>,
    inboxes: Inboxes,
    tasks: Mutex<JoinSet<()>>,
}

impl Watches {
    pub(super) fn new(client: Client) -> Self {
        Self { client, kinds: Mutex::default(), inboxes: Arc::default(), tasks: Mutex::default() }
    }

    pub(super) fn inbox(&self, component: &str) -> Arc<Inbox> {
        locked(&self.inboxes).entry(component.into()).or_default().clone()
    }

    /// Starts watching a kind, unless that has begun.
    pub(super) fn of(&self, resource: &ApiResource) -> Arc<Watched> {
        let mut kinds = locked(&self.kinds);
        if let Some(watched) = kinds.get(resource) {
            return watched.clone();
        }
        let watched = kinds.entry(resource.clone()).or_default().clone();
        let (client, inboxes) = (self.client.clone(), self.inboxes.clone());
        locked(&self.tasks).spawn(follow(client, resource.clone(), watched.clone(), inboxes));
        watched
    }
}

async fn follow(client: Client, resource: ApiResource, watched: Arc<Watched>, inboxes: Inboxes) {
    let notify = |observed: &Observed| {
        if let Some(inbox) = locked(&inboxes).get(&observed.component) {
            locked(&inbox.sets).insert(observed.set.clone());
            inbox.arrived.notify_one();
        }
    };
    let read = |raw: RawObject<DynamicObject>| {
        let mut object = raw.detailed_outline().map_or_else(|| json!({}), |it| json!(it));
        object["metadata"] = json!(raw.metadata);
        // The items of a list do not say what they are.
        object["apiVersion"] = resource.api_version.as_str().into();
        object["kind"] = resource.kind.as_str().into();
        Some((ObjectKey::of(&object), Observed::of(&object)))
    };
    let api = Api::<DynamicObject>::all_with(client, &resource);
    let config = watcher::Config::default().labels(COMPONENT_LABEL).page_size(100);
    let mut updates = pin!(api::updates(&api, config, OnError::Relist, read));
    let mut has_warned = false;
    while let Some(update) = updates.next().await {
        let mut all = locked(&watched.0);
        match update {
            Update::Listed(listed) => {
                has_warned = false;
                let old = all.replace(listed);
                old.iter().chain(all.iter()).flat_map(BTreeMap::values).for_each(notify);
            }
            Update::Changed(key, new) => {
                let all = all.get_or_insert_default();
                let old = all.remove(&key);
                if old != new {
                    old.iter().chain(&new).for_each(notify);
                }
                all.extend(new.map(|observed| (key, observed)));
            }
            Update::Failed(error) => {
                if error.is_forbidden() && !std::mem::replace(&mut has_warned, true) {
                    tracing::warn!(kind = resource.kind, %error, "cannot watch, so polling instead");
                }
                // The copy may be out of date from here on, so its sets must read the live objects.
                all.take().iter().flat_map(BTreeMap::values).for_each(notify);
            }
        }
    }
}
