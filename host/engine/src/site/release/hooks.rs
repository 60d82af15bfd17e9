//! A chart's hooks: objects that are created at an event of the release, and never kept in step.

use std::sync::Arc;

use crate::{json::text, site::DesiredObject};

/// An object with the annotation `helm.sh/hook`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hook {
    /// The object.
    pub desired: Arc<DesiredObject>,
    events: Vec<String>,
    weight: i64,
    delete_policies: Vec<String>,
}

/// When a hook's object can be deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeletePolicy {
    /// Before the hook runs again. It is the default.
    BeforeCreation,
    /// When it has succeeded, and its event is over.
    Succeeded,
    /// When it has failed.
    Failed,
}

impl Hook {
    pub(super) fn new(mut desired: DesiredObject) -> Self {
        let object = desired.object();
        let annotation = |name| text(&object["metadata"]["annotations"][name]);
        let list = |name| {
            let entries = annotation(name).split(',').map(|it| it.trim().to_ascii_lowercase());
            entries.filter(|it| !it.is_empty()).collect()
        };
        desired.is_hook = true;
        Self {
            desired: Arc::new(desired),
            events: list("helm.sh/hook"),
            weight: annotation("helm.sh/hook-weight").parse().unwrap_or(0),
            delete_policies: list("helm.sh/hook-delete-policy"),
        }
    }

    /// Those of `hooks` that run at `event`, in the order in which they run.
    pub fn of_event<'a>(hooks: &'a [Self], event: &str) -> Vec<&'a Self> {
        let mut found =
            Vec::from_iter(hooks.iter().filter(|it| it.events.iter().any(|it| it == event)));
        found.sort_by_key(|it| (it.weight, &it.desired.key.name));
        found
    }

    pub(super) fn runs_at_deletion(&self) -> bool {
        self.events.iter().any(|it| it.ends_with("-delete"))
    }

    /// Whether the object is deleted at that point. As in Helm, a CRD never is.
    pub fn is_deleted(&self, policy: DeletePolicy) -> bool {
        let name = match policy {
            DeletePolicy::BeforeCreation => "before-hook-creation",
            DeletePolicy::Succeeded => "hook-succeeded",
            DeletePolicy::Failed => "hook-failed",
        };
        let is_default = self.delete_policies.is_empty() && policy == DeletePolicy::BeforeCreation;
        (is_default || self.delete_policies.iter().any(|it| it == name))
            && !self.desired.key.is_definition()
    }

    /// Whether the next hook waits until this one has run to its end.
    pub fn is_awaited(&self) -> bool {
        matches!(self.desired.key.group_kind(), ("batch", "Job") | ("", "Pod"))
    }
}
