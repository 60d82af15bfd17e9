//! Runs one task for each Module, so that no Module waits for another.

use std::{collections::BTreeMap, sync::Arc};

use kube::{ResourceExt, api::DynamicObject};
use plimsoll_kube::api::{self, Mirror, Objects};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{desired::DesiredModule, loader::Loader, task::ModuleTask};
use crate::shared::registry::{ModuleEntries, ModuleEntry};

/// Keeps an entry and a task for each of `modules`.
pub(super) async fn run(loader: Arc<Loader>, mut modules: Mirror<DynamicObject>) {
    let mut tasks = Tasks::new();
    loop {
        let listed = modules.borrow_and_update().clone();
        if let Some(mut objects) = listed {
            // Drop terminating Modules, or foreground deletion would race with recreated webhooks.
            objects.retain(|_, object| object.metadata.deletion_timestamp.is_none());
            loader.entries.send_if_modified(|entries| {
                let is_first = entries.is_none();
                sync(&loader, &mut tasks, entries.get_or_insert_default(), objects) || is_first
            });
        }
        api::changed(&mut modules).await;
    }
}

type Tasks = BTreeMap<String, (watch::Sender<DesiredModule>, AbortOnDropHandle<()>)>;
type Modules = Objects<DynamicObject>;

/// Returns whether an entry was added, changed or removed.
fn sync(
    loader: &Arc<Loader>,
    tasks: &mut Tasks,
    entries: &mut ModuleEntries,
    objects: Modules,
) -> bool {
    let mut is_modified = false;
    let uid_of = |name: &String| objects.get(name)?.metadata.uid.as_ref();
    for (name, _) in entries.extract_if(.., |name, entry| uid_of(name) != Some(&entry.uid)) {
        tasks.remove(&name);
        loader.context.metrics.forget(&name);
        tracing::info!(module = name, "unloaded");
        is_modified = true;
    }
    for (name, object) in objects {
        let desired = DesiredModule::of(&object);
        if let Some((known, _)) = tasks.get(&name) {
            is_modified |= entries.get_mut(&name).is_some_and(|entry| desired.announce(entry));
            known.send_if_modified(|known| !std::mem::replace(known, desired).is_same(known));
            continue;
        }
        let uid = object.uid().unwrap_or_default();
        let mut entry = ModuleEntry { uid: uid.clone(), ..ModuleEntry::default() };
        desired.copy_to(&mut entry);
        desired.announce(&mut entry);
        entries.insert(name.clone(), entry);
        let (sender, changes) = watch::channel(desired);
        let task = ModuleTask { loader: loader.clone(), name: name.clone(), uid };
        tasks.insert(name, (sender, AbortOnDropHandle::new(tokio::spawn(task.run(changes)))));
        is_modified = true;
    }
    is_modified
}
