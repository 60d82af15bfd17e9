//! How far each component has got for each Site, which rollouts and dependent components wait for.

use std::collections::HashMap;

use plimsoll_engine::site::Site;

use super::outcome::Outcome;

/// A component's latest outcome for one Site, with everything that it is about.
#[derive(PartialEq)]
pub(super) struct Progress {
    pub(super) site: Site,
    /// The revision of the version that the Site runs.
    pub(super) revision: String,
    pub(super) outcome: Outcome,
    /// Whether changes are waiting for a dependency.
    pub(super) is_held: bool,
}

/// Keyed by the component's name, and then by the Site's UID.
#[derive(Default)]
pub(super) struct AllProgress(HashMap<String, HashMap<String, Progress>>);

impl AllProgress {
    /// `None` unless the latest outcome is about `site` as it is now.
    pub(super) fn get(&self, component: &str, site: &Site) -> Option<&Progress> {
        self.0.get(component)?.get(&site.uid).filter(|it| it.site == *site)
    }

    /// Returns whether anything changed.
    pub(super) fn set(&mut self, component: &str, progress: Progress) -> bool {
        let is_new = self.get(component, &progress.site) != Some(&progress);
        self.0.entry(component.into()).or_default().insert(progress.site.uid.clone(), progress);
        is_new
    }

    pub(super) fn forget_site(&mut self, component: &str, uid: &str) {
        self.0.get_mut(component).map(|sites| sites.remove(uid));
    }

    pub(super) fn forget(&mut self, component: &str) {
        self.0.remove(component);
    }
}
