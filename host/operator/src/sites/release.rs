//! A chart's release: as a render has planned it, and as its Secret stores it.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use plimsoll_engine::site::{ObjectKey, Release, SetName, StoredRelease};
use plimsoll_kube::objects::{Remote, Run};
use serde_json::{Value, json};

use super::{
    outcome::{Reason, Result, Stop},
    state::SharedState,
};

/// It differs from the components' field manager, so that none takes the Secret for its own.
const MANAGER: &str = "plimsoll-releases";

/// One render's release. Clones are equal only to each other.
#[derive(Clone, Debug)]
pub(super) struct PlannedRelease(Arc<(Release, AtomicBool)>);

impl PlannedRelease {
    pub(super) fn new(release: Release) -> Self {
        Self(Arc::new((release, AtomicBool::new(false))))
    }

    pub(super) fn get(&self) -> &Release {
        &self.0.0
    }

    /// Asks for a new render, and ends the reconciliation until there is one.
    pub(super) fn discard<T>(&self) -> Result<T> {
        self.0.1.store(true, Ordering::Relaxed);
        Err(Stop::Raced)
    }

    pub(super) fn is_outdated(&self) -> bool {
        let now = jiff::Timestamp::now().as_second();
        self.0.1.load(Ordering::Relaxed) || self.get().renew_at.is_some_and(|it| it <= now)
    }
}

impl PartialEq for PlannedRelease {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// The Secret of one release. It has no owner, so the seed outlives the Site as volumes do.
pub(super) struct ReleaseSecret {
    remote: Remote,
    pub(super) key: ObjectKey,
    component: String,
    /// The live Secret, with what it says.
    live: Option<(Value, StoredRelease)>,
}

impl ReleaseSecret {
    pub(super) async fn read(shared: &SharedState, set: &SetName) -> Result<Self> {
        let remote = Remote::new(shared.remote.discovery.client.clone(), MANAGER);
        let key = set.release_secret(&shared.operator_namespace);
        let found = remote.by_plural("v1", "secrets", &key).get().await;
        let parse = |live: Value| match StoredRelease::read(&live) {
            Ok(stored) => Ok((live, stored)),
            Err(why) => Reason::ReconcileError.stop(format!("{key} {why}")),
        };
        let live = found.map_err(Stop::failed("read", &key))?.map(parse).transpose()?;
        Ok(Self { remote, key, component: set.component().into(), live })
    }

    pub(super) fn stored(&self) -> Option<&StoredRelease> {
        self.live.as_ref().map(|it| &it.1)
    }

    /// Stores `release`, unless someone else has written the Secret since it was read.
    pub(super) async fn write(&mut self, release: &StoredRelease) -> Result<()> {
        let (handle, data) = (self.remote.by_plural("v1", "secrets", &self.key), release.data());
        let written = match &self.live {
            Some((_, stored)) if stored == release => return Ok(()),
            Some((live, _)) => handle.merge_patch(live, json!({"data": data})).await,
            None => {
                let labels = json!({"app.kubernetes.io/managed-by": "plimsoll", "plimsoll.dev/release-of": self.component});
                let metadata = json!({"name": self.key.name, "labels": labels});
                let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "type": "plimsoll.dev/release", "metadata": metadata, "data": data});
                // In a new Secret, a null would become an empty value.
                plimsoll_engine::json::remove(&mut secret["data"], "failure");
                handle.create(&secret, Run::Real).await
            }
        };
        self.live = Some((written.map_err(Stop::failed("write", &self.key))?, release.clone()));
        Ok(())
    }
}
