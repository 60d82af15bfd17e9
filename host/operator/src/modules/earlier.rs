//! Restores from the archive the versions that Sites still run during a staged rollout.

use plimsoll_kube::api::Backoff;

use super::task::ModuleTask;
use crate::shared::registry::{ModuleEntries, ModuleEntry};

impl ModuleTask {
    pub(super) async fn restore_earlier(&self) {
        // The active version comes first, because it may be one of them.
        let lacks = |entry: &ModuleEntry| entry.active.is_some() && entry.unrestored().count() > 0;
        let has_work = |entries: &ModuleEntries| entries.get(&self.name).is_some_and(lacks);
        let mut backoff = Backoff::default();
        loop {
            self.loader.context.registry.until(has_work).await;
            let missing = self.read(|entry| Vec::from_iter(entry.unrestored().cloned()));
            let mut failed = false;
            for version in missing.unwrap_or_default() {
                let restored = self.load_archived(&version).await.map_err(|it| it.message);
                match &restored {
                    Ok(restored) => restored.loaded.record_as(&self.name),
                    Err(error) => {
                        tracing::warn!(
                            module = self.name,
                            error,
                            "cannot restore an earlier version"
                        );
                        failed = true;
                    }
                }
                self.update(|entry| entry.keep_earlier(version.revision, restored));
            }
            if failed { backoff.wait().await } else { backoff.reset() }
        }
    }
}
