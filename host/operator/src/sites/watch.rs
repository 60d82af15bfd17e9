//! Caches a summary of the components' live objects, with one watch for each kind.
//!
//! The cache only triggers reconciliations. Every write is based on a live read.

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

/// The cached summary of a live object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Observed {
    /// A hash of every field that an apply could set. It ignores the status.
    pub(super) fingerprint: u64,
    pub(super) health: Health,
    /// The hash of the data of a ConfigMap or Secret.
    pub(super) data_hash: Option<String>,
    component: String,
    set: String,
}

impl Observed {
    pub(super) fn of(object: &Value) -> Self {
        let set = label(object, PART_OF_LABEL).or_else(|| label(object, ID_LABEL));
        let generation = &object["metadata"]["generation"];
        Self {
            fingerprint: digest(&(without_server_fields(object), generation)),
            health: health::of(object),
            data_hash: ObjectKey::of(object).is_config().then(|| payload_hash(object)),
            component: label(object, COMPONENT_LABEL).unwrap_or_default().into(),
            set: set.unwrap_or_default().into(),
        }
    }
}

/// A hash that is stable only within this process.
pub(super) fn digest(value: &impl std::hash::Hash) -> u64 {
    static KEYS: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEYS.hash_one(value)
}

/// `object` without the fields that the API server and the object's controller maintain.
pub(super) fn without_server_fields(object: &Value) -> Value {
    let except = |map: &Value, names: &[&str]| -> serde_json::Map<_, _> {
        let entries = map.as_object().into_iter().flatten();
        let kept = entries.filter(|(name, _)| !names.contains(&name.as_str()));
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

/// The ids of one component's sets whose objects have changed since its last reconciliation.
#[derive(Default)]
pub(super) struct WorkQueue {
    pub(super) sets: Mutex<HashSet<String>>,
    pub(super) changed: Notify,
}

type WorkQueues = Arc<Mutex<HashMap<String, Arc<WorkQueue>>>>;

/// The objects of one kind; `None` while they cannot be watched.
#[derive(Default)]
pub(super) struct KindCache(Mutex<Option<BTreeMap<ObjectKey, Observed>>>);

impl KindCache {
    pub(super) fn is_synced(&self) -> bool {
        locked(&self.0).is_some()
    }

    pub(super) fn get(&self, key: &ObjectKey) -> Option<Observed> {
        locked(&self.0).as_ref()?.get(key).cloned()
    }

    pub(super) fn lacks(&self, key: &ObjectKey) -> bool {
        locked(&self.0).as_ref().is_some_and(|all| !all.contains_key(key))
    }
}

/// The watches of all kinds. Dropping this stops them.
pub(super) struct Watches {
    client: Client,
    kinds: Mutex<HashMap<ApiResource, Arc<KindCache>>>,
    queues: WorkQueues,
    tasks: Mutex<JoinSet<()>>,
}

impl Watches {
    pub(super) fn new(client: Client) -> Self {
        Self { client, kinds: Mutex::default(), queues: Arc::default(), tasks: Mutex::default() }
    }

    pub(super) fn work_queue(&self, component: &str) -> Arc<WorkQueue> {
        locked(&self.queues).entry(component.into()).or_default().clone()
    }

    /// Returns the cache of a kind, and starts its watch on first use.
    pub(super) fn cache(&self, resource: &ApiResource) -> Arc<KindCache> {
        let start = |resource: &ApiResource| {
            let (client, cache) = (self.client.clone(), Arc::<KindCache>::default());
            let task = watch(client, resource.clone(), cache.clone(), self.queues.clone());
            locked(&self.tasks).spawn(task);
            cache
        };
        locked(&self.kinds).entry(resource.clone()).or_insert_with_key(start).clone()
    }
}

async fn watch(client: Client, resource: ApiResource, cache: Arc<KindCache>, queues: WorkQueues) {
    let notify = |observed: &Observed| {
        if let Some(queue) = locked(&queues).get(&observed.component) {
            locked(&queue.sets).insert(observed.set.clone());
            queue.changed.notify_one();
        }
    };
    let read = |raw: RawObject<DynamicObject>| {
        let mut object = raw.detailed_outline().map_or_else(|| json!({}), |it| json!(it));
        object["metadata"] = json!(raw.metadata);
        // The items of a list have no `apiVersion` or `kind`.
        object["apiVersion"] = resource.api_version.as_str().into();
        object["kind"] = resource.kind.as_str().into();
        Some((ObjectKey::of(&object), Observed::of(&object)))
    };
    let api = Api::<DynamicObject>::all_with(client, &resource);
    let config = watcher::Config::default().labels(COMPONENT_LABEL).page_size(100);
    let mut updates = pin!(api::updates(&api, config, OnError::Relist, read));
    let mut has_warned = false;
    while let Some(update) = updates.next().await {
        let mut all = locked(&cache.0);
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
                // The cache may now be out of date, so its sets must read the live objects.
                all.take().iter().flat_map(BTreeMap::values).for_each(notify);
            }
        }
    }
}
