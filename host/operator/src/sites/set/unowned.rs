//! Creates an object that the set needs but does not own: the component's namespace.

use plimsoll_engine::{json::is_terminating, site::DesiredObject};
use plimsoll_kube::objects::Run;

use super::{Reconciler, SHORT_POLL, served};
use crate::sites::outcome::{Result, Stop};

impl<'a> Reconciler<'a> {
    pub(super) async fn create_if_missing(&mut self, desired: &'a DesiredObject) -> Result<()> {
        let (key, remote) = (&desired.key, &self.shared.remote);
        let served = served(remote, desired).await?;
        let handle = remote.at(&served, key);
        match handle.get().await.map_err(Stop::failed("read", key))? {
            Some(live) if is_terminating(&live) => {
                self.defer(key, "its predecessor to be deleted", SHORT_POLL)?;
            }
            Some(_) => {}
            None => {
                self.check_released()?;
                self.confirm_site().await?;
                let created = handle.create(&desired.object(), Run::Real).await;
                created.map_err(Stop::failed("create", key))?;
                self.log("applied", key);
            }
        }
        Ok(())
    }
}
