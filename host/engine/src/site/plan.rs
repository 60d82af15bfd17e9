//! The result of planning: objects that are ready to be applied.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use plimsoll_contract::Diagnostic;
use plimsoll_runtime::redact::Redactor;
use serde_json::Value;

use super::{
    annotations::ApplyOptions,
    error::{PlanError, PlanErrorKind},
    hash::{Hashes, payload_hash, set_config_hash},
    helm_annotations::{is_hook, is_in_helm_release},
    key::ObjectKey,
    resource::Site,
    secrets::Secrets,
};
use crate::json::text;

/// The desired state of one object, without the parts that depend on the live cluster.
#[derive(Debug, PartialEq, Eq)]
pub struct DesiredObject {
    /// The identity of the object.
    pub key: ObjectKey,
    /// Its `apiVersion`.
    pub api_version: String,
    /// How its annotations ask for it to be applied.
    pub options: ApplyOptions,
    /// The object as text, which takes a tenth of the memory of a `Value`.
    pub json: Box<str>,
    pub(super) secrets: Secrets,
    pub(super) is_unowned: bool,
    pub(super) is_from_chart: bool,
    pub(super) is_hook: bool,
    /// The name and namespace of the Helm release whose objects it may take over.
    pub(super) helm_release: Option<(String, String)>,
}

impl DesiredObject {
    /// `object`, to be applied as it is.
    pub(super) fn of(object: &Value) -> Self {
        Self {
            key: ObjectKey::of(object),
            api_version: text(&object["apiVersion"]).into(),
            options: ApplyOptions::default(),
            json: object.to_string().into(),
            secrets: Secrets::default(),
            is_unowned: false,
            is_from_chart: false,
            is_hook: false,
            helm_release: None,
        }
    }

    /// Whether a Helm chart has rendered it.
    pub fn is_from_chart(&self) -> bool {
        self.is_from_chart
    }

    /// Whether it is a chart's hook, which is created at an event and is in no inventory.
    pub fn is_hook(&self) -> bool {
        self.is_hook
    }

    /// Whether `live` belongs to the Helm release that the component takes over.
    pub fn takes_over(&self, live: &Value) -> bool {
        // Helm does not mark a hook with its release.
        self.helm_release.as_ref().is_some_and(|(name, namespace)| {
            is_in_helm_release(live, name, namespace) || (self.is_hook && is_hook(live))
        })
    }

    /// Parses the object.
    pub fn object(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_default()
    }

    /// Whether it is only created if it is missing, and never becomes the component's.
    pub fn is_unowned(&self) -> bool {
        self.is_unowned
    }

    /// A redactor that knows the secrets of every render that produced `objects`.
    pub fn redactor<'a>(objects: impl IntoIterator<Item = &'a Arc<Self>>) -> Redactor {
        let (mut redactor, mut renders) = (Redactor::default(), HashSet::new());
        for Secrets(known) in objects.into_iter().map(|desired| &desired.secrets) {
            if renders.insert(Arc::as_ptr(known)) {
                redactor.merge(known);
            }
        }
        redactor
    }
}

/// Objects in the order in which they are applied.
pub type Objects = Vec<Arc<DesiredObject>>;

/// One render of a component.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// A singleton's objects, or those that Sites share.
    pub common: Objects,
    /// One Site's objects.
    pub own: Objects,
    /// Likely mistakes that do not stop the render.
    pub warnings: Vec<Diagnostic>,
}

/// All objects of a component, for a set of Sites.
#[derive(Debug, Default)]
pub struct ComponentPlan {
    /// The component's name.
    pub name: String,
    /// The CRDs in `crds/`.
    pub definitions: Objects,
    /// A singleton's objects, or those that Sites share; `None` if no Site enables the component.
    pub common: Option<Objects>,
    /// Each Site's own objects, which are none if the Site does not enable the component.
    pub sites: Vec<(Site, Objects)>,
    /// Likely mistakes that do not stop the render.
    pub warnings: Vec<Diagnostic>,
}

impl ComponentPlan {
    /// Whether any of the Sites enables the component.
    pub fn is_wanted(&self) -> bool {
        self.common.is_some()
    }

    /// The objects, as the operator applies them to a cluster that has none of them yet.
    pub fn objects(&self) -> Vec<Value> {
        let own = self.sites.iter().flat_map(|(_, objects)| objects);
        let all = self.definitions.iter().chain(self.common.iter().flatten()).chain(own);
        let mut hashes = Hashes::new();
        all.map(|desired| {
            let mut object = desired.object();
            if desired.key.is_config() {
                hashes.insert(desired.key.clone(), payload_hash(&object));
            }
            if let Ok(Some(hash)) = desired.options.config_hash(&hashes) {
                set_config_hash(&mut object, &hash);
            }
            object
        })
        .collect()
    }
}

/// The shared objects of all Sites that enable a component.
#[derive(Default)]
pub struct SharedObjects {
    objects: Option<Objects>,
    first: BTreeMap<ObjectKey, (Arc<DesiredObject>, String)>,
}

impl SharedObjects {
    /// Adds a Site's shared objects, unless an earlier Site renders one differently.
    pub fn add(&mut self, site: &Site, plan: &Plan) -> Result<(), PlanError> {
        for desired in &plan.common {
            let first = self.first.get(&desired.key);
            if let Some((_, other)) = first.filter(|(first, _)| first.json != desired.json) {
                let message = format!(
                    "Sites `{other}` and `{}` render the shared {} differently",
                    site.name(),
                    desired.key
                );
                return Err(PlanError::new(PlanErrorKind::Conflict, Diagnostic::new(message)));
            }
        }
        let objects = self.objects.get_or_insert_default();
        for desired in &plan.common {
            if !self.first.contains_key(&desired.key) {
                self.first.insert(desired.key.clone(), (desired.clone(), site.name().into()));
                objects.push(desired.clone());
            }
        }
        Ok(())
    }

    /// `None` if no Site was added.
    pub fn finish(mut self) -> Option<Objects> {
        self.objects.as_mut()?.sort_by_key(|desired| desired.key.stage());
        self.objects
    }
}
