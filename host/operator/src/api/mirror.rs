//! A live copy of a few objects.

use std::{collections::BTreeMap, pin::pin, sync::Arc};

use futures::StreamExt;
use kube::{
    Api, Resource, ResourceExt,
    runtime::watcher::{self, Event},
};
use serde::de::DeserializeOwned;
use tokio::sync::watch;

use super::{Backoff, RawObject};

/// Objects by name.
pub(crate) type Objects<K> = BTreeMap<String, Arc<K>>;

/// A live copy of a few objects with distinct names; `None` until they are first listed.
pub(crate) type Mirror<K> = watch::Receiver<Option<Objects<K>>>;

/// Keeps a copy of what `api` and `config` select, for as long as anyone holds it.
///
/// An object that cannot be parsed keeps its last readable copy, or else is left out.
pub(crate) fn mirror<K>(api: Api<K>, config: watcher::Config) -> Mirror<K>
where
    K: Resource + Clone + DeserializeOwned + Send + Sync + 'static,
{
    mirror_with(api, config, RawObject::parse)
}

/// The same as [`mirror`], with what `read` makes of each object.
pub(crate) fn mirror_with<K, T>(
    api: Api<K>,
    config: watcher::Config,
    read: fn(&RawObject<K>) -> Option<T>,
) -> Mirror<T>
where
    K: Resource + Clone + Send + Sync + 'static,
    T: Send + Sync + 'static,
{
    let (sender, receiver) = watch::channel(None);
    tokio::spawn(async move {
        tokio::select! {
            () = sender.closed() => {}
            () = follow(api, config, read, &sender) => {}
        }
    });
    receiver
}

async fn follow<K: Resource + Clone + 'static, T>(
    api: Api<K>,
    config: watcher::Config,
    read: fn(&RawObject<K>) -> Option<T>,
    copy: &watch::Sender<Option<Objects<T>>>,
) {
    let url = api.resource_url().to_owned();
    let mut events = pin!(super::watch(&api, config));
    let entry = |object: RawObject<K>| {
        let name = object.name_any();
        let found = read(&object).map(Arc::new).or_else(|| {
            tracing::warn!(url, name, "cannot read an object");
            copy.borrow().as_ref()?.get(&name).cloned()
        });
        found.map(|found| (name, found))
    };
    let mut listed = Objects::new();
    let mut backoff = Backoff::default();
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Init) => listed.clear(),
            Ok(Event::InitApply(object)) => listed.extend(entry(object)),
            Ok(Event::InitDone) => {
                backoff.reset();
                copy.send_replace(Some(std::mem::take(&mut listed)));
            }
            Ok(Event::Apply(object)) => {
                backoff.reset();
                let entry = entry(object);
                copy.send_modify(|objects| objects.get_or_insert_default().extend(entry));
            }
            Ok(Event::Delete(object)) => copy.send_modify(|objects| {
                objects.get_or_insert_default().remove(&object.name_any());
            }),
            Err(error) => {
                tracing::warn!(url, %error, "cannot watch");
                backoff.pause().await;
            }
        }
    }
}
