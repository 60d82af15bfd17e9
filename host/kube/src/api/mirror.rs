//! A watched copy of a few objects.
//!
//! kube's reflector does not fit: its store wakes no reader, and cannot keep the last readable
//! copy of an object.

use std::{collections::BTreeMap, future::ready, sync::Arc};

use futures::StreamExt;
use kube::{Api, Resource, ResourceExt, runtime::watcher};
use serde::de::DeserializeOwned;
use tokio::sync::watch;

use super::{OnError, RawObject, Update, updates};

/// Objects by name.
pub type Objects<K> = BTreeMap<String, Arc<K>>;

/// A watched copy of objects with distinct names. It holds `None` until they are first listed.
pub type Mirror<K> = watch::Receiver<Option<Objects<K>>>;

/// Mirrors the one object called `name`.
pub fn mirror_named<K>(api: Api<K>, name: &str) -> Mirror<K>
where
    K: Resource + Clone + DeserializeOwned + Send + Sync + 'static,
{
    let config = watcher::Config::default().fields(&format!("metadata.name={name}"));
    start(api, config, RawObject::parse)
}

/// Mirrors what `read` returns for each object of `api`, until the last receiver is dropped.
///
/// An object that `read` rejects keeps its last readable copy, or is left out if it has none.
pub fn mirror<K: Resource + Clone + Send + Sync + 'static, T: Send + Sync + 'static>(
    api: Api<K>,
    read: fn(&RawObject<K>) -> Option<T>,
) -> Mirror<T> {
    start(api, watcher::Config::default(), read)
}

fn start<K: Resource + Clone + Send + Sync + 'static, T: Send + Sync + 'static>(
    api: Api<K>,
    config: watcher::Config,
    read: fn(&RawObject<K>) -> Option<T>,
) -> Mirror<T> {
    let (copy, receiver) = watch::channel(None::<Objects<T>>);
    tokio::spawn(async move {
        let url = api.resource_url();
        let entry = |object: RawObject<K>| {
            let name = object.name_any();
            let value = read(&object).map(Arc::new).or_else(|| {
                tracing::warn!(url, name, "cannot read an object");
                copy.borrow().as_ref()?.get(&name).cloned()
            });
            Some((name, value?))
        };
        let follow = updates(&api, config, OnError::Resume, entry).for_each(|update| {
            match update {
                Update::Failed(error) => tracing::warn!(url, %error, "cannot watch"),
                update => copy.send_modify(|all| update.apply(all.get_or_insert_default())),
            }
            ready(())
        });
        tokio::select! {
            () = copy.closed() => {}
            () = follow => {}
        }
    });
    receiver
}
