//! The objects that an update replaces, by identity.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use plimsoll_contract::Diagnostic;
use plimsoll_manifests::{Cluster, Object};

use crate::text::count;

/// The group, kind, namespace and name. Another version is still the same object.
type Identity = [String; 4];

pub(super) struct OldObjects {
    objects: BTreeMap<Identity, Object>,
    default_namespace: String,
}

impl OldObjects {
    pub(super) fn new(
        objects: Vec<Object>,
        default_namespace: &str,
        cluster: &Cluster,
    ) -> Result<Self, Diagnostic> {
        let mut old =
            Self { objects: BTreeMap::new(), default_namespace: default_namespace.into() };
        // With only a `generateName`, each manifest makes a new object.
        for object in objects.into_iter().filter(|o| !o.is_unnamed) {
            let identity = old.identity(&object, cluster);
            match old.objects.entry(identity) {
                Entry::Vacant(entry) => {
                    entry.insert(object);
                }
                Entry::Occupied(entry) if entry.get().value() == object.value() => {}
                Entry::Occupied(entry) => {
                    let (kind, name, first) = (&object.kind, &object.name, entry.get().position());
                    let message =
                        format!("`--old` already has another {kind} `{name}`, at {first}");
                    return Err(Diagnostic::new(message).at(object.position()));
                }
            }
        }
        Ok(old)
    }

    pub(super) fn of(&self, object: &Object, cluster: &Cluster) -> Option<&Object> {
        self.objects.get(&self.identity(object, cluster))
    }

    /// A note on the old objects that none of `objects` replaces.
    pub(super) fn left_over(&self, objects: &[Object], cluster: &Cluster) -> Option<Diagnostic> {
        let new: BTreeSet<_> = objects.iter().map(|new| self.identity(new, cluster)).collect();
        let mut left = self.objects.iter().filter(|(identity, _)| !new.contains(*identity));
        let (_, first) = left.next()?;
        let message = format!(
            "not checked, since no manifest replaces it: {} of `--old`, such as {} `{}`",
            count(left.count() + 1, "object"),
            first.kind,
            first.name
        );
        Some(Diagnostic::new(message).with_help("`--operation delete` checks a removal"))
    }

    fn identity(&self, object: &Object, cluster: &Cluster) -> Identity {
        let namespace = match cluster.served(object.group(), &object.kind) {
            Some(served) if !served.namespaced => "",
            _ => object.namespace.as_deref().unwrap_or(&self.default_namespace),
        };
        [object.group(), &object.kind, namespace, &object.name].map(str::to_owned)
    }
}
