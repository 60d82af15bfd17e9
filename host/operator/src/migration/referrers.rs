//! Finds the objects outside the legacy installation that still refer to a part of it.

use plimsoll_engine::{
    json::{is_terminating, items, label, text},
    site::{COMPONENT_LABEL, ObjectKey},
};
use plimsoll_kube::{discovery::Served, health::condition, objects::Listing};
use serde_json::{Value, json};

use super::{
    State,
    cluster::Filter,
    hand_over::awaits_adoption,
    plan::Kind,
    reconcile::Reconciler,
    report::{Result, blocked, summarize, waiting},
    temp_copy::is_temp_copy,
};
use crate::shared::{
    crd,
    references::{self, RBAC, REFERRING_KINDS, Target, WORKLOADS},
};

/// The built-in kinds, besides workloads, that are searched for dependents of legacy objects.
const OWNED: [(&str, &str); 12] = [
    ("v1", "ConfigMap"),
    ("v1", "Namespace"),
    ("v1", "Node"),
    ("v1", "PersistentVolume"),
    ("v1", "PersistentVolumeClaim"),
    ("v1", "Secret"),
    ("v1", "Service"),
    ("v1", "ServiceAccount"),
    (RBAC, "ClusterRole"),
    (RBAC, "ClusterRoleBinding"),
    (RBAC, "Role"),
    (RBAC, "RoleBinding"),
];

/// An object, and the objects that it refers to.
pub(super) struct Referrer {
    /// Only the object's kind and metadata.
    pub(super) object: Value,
    targets: Vec<Target>,
}

impl Referrer {
    fn new(object: &Value, targets: Vec<Target>) -> Self {
        let [version, kind, metadata] = ["apiVersion", "kind", "metadata"].map(|it| &object[it]);
        Self { object: json!({"apiVersion": version, "kind": kind, "metadata": metadata}), targets }
    }

    pub(super) fn points_at(&self, object: &Value) -> bool {
        self.targets.iter().any(|it| it.is_deleted_with(object))
    }
}

/// Fails if `what` has any `referrers`. `relation` describes them in the message.
pub(super) fn require_unreferenced<'a>(
    what: &str,
    relation: &str,
    referrers: impl IntoIterator<Item = &'a Referrer>,
) -> Result {
    let objects: Vec<_> = referrers.into_iter().map(|it| &it.object).collect();
    let names: Vec<_> = objects.iter().map(|it| ObjectKey::of(it).to_string()).collect();
    let message = format!("{what} is kept, since it is {relation} {}", summarize(&names));
    let is_temporary = |it: &&Value| is_terminating(it) || awaits_adoption(it) || is_temp_copy(it);
    match objects.as_slice() {
        [] => Ok(()),
        all if all.iter().all(is_temporary) => waiting(message),
        _ => blocked(format!(
            "{message}; change or delete that, or list it in `cleanUp.ignoreReferencesFrom`"
        )),
    }
}

impl Reconciler<'_> {
    fn is_ignored(&self, kind: &str, name: Option<&str>) -> bool {
        self.plan.clean_up.ignore_references_from.iter().any(|it| it.covers(kind, name))
    }

    fn is_outside(&self, object: &Value) -> bool {
        let key = ObjectKey::of(object);
        !self.is_legacy(&key.namespace) && !self.is_ignored(&key.kind, Some(&key.name))
    }

    /// The objects outside the legacy namespaces that refer into one, or to a definition.
    pub(super) async fn referrers(&self) -> Result<Vec<Referrer>> {
        let is_relevant = |object: &Value, targets: Vec<Target>| {
            self.is_outside(object)
                && targets.iter().any(|it| it.is_definition() || self.is_legacy(&it.namespace))
        };
        // `unbind` edits bindings, so they count only if a component would restore the subject.
        let is_built_in = |it: &Value| {
            (it["apiVersion"] != RBAC || label(it, COMPONENT_LABEL).is_some())
                && is_relevant(it, references::targets(it))
        };
        let mut all = Vec::new();
        for holder in REFERRING_KINDS.iter().filter(|it| !self.is_ignored(it.kind, None)) {
            let kind = Kind::new(holder.api_version, holder.kind);
            let served = match holder.is_optional {
                true => self.cluster.find_any(&kind).await?,
                false => Some(self.cluster.served(&kind).await?),
            };
            let Some(served) = served else { continue };
            let found = self.cluster.select(&served, "", Listing::All, &is_built_in).await?;
            all.extend(found.iter().map(|it| Referrer::new(it, references::targets(it))));
        }
        let is_custom = |it: &Value| is_relevant(it, references::custom_targets(it));
        let found = self.custom_objects(Listing::All, &is_custom).await?;
        all.extend(found.iter().map(|it| Referrer::new(it, references::custom_targets(it))));
        Ok(all)
    }

    /// The objects that the garbage collector would delete with those of `definition`.
    pub(super) async fn dependents(&self, definition: &Value) -> Result<Vec<Referrer>> {
        let legacy = self.definitions().await?;
        let defines = |definition: &Value, owner: &Value| {
            let (kind, spec) = (Kind::of(owner), &definition["spec"]);
            spec["group"] == kind.group() && spec["names"]["kind"] == kind.kind
        };
        let is_collected = |object: &Value| {
            let (kind, owners) = (Kind::of(object), items(&object["metadata"]["ownerReferences"]));
            let is_same_kind = |it: &Kind| it.group() == kind.group() && it.kind == kind.kind;
            let name = text(&object["metadata"]["name"]);
            // The claim would be deleted before the contents of its namespace are checked.
            let is_protected_claim = kind.kind == "PersistentVolumeClaim"
                && !self.plan.clean_up.delete_volume_claims
                && !self.is_ignored(&kind.kind, Some(name));
            owners.iter().any(|owner| defines(definition, owner))
                && owners.iter().all(|owner| legacy.iter().any(|it| defines(it, owner)))
                && (self.is_outside(object) || is_protected_claim)
                && !self.plan.clean_up.dependents.iter().any(|it| is_same_kind(&it.kind))
        };
        let mut all = self.custom_objects(Listing::Metadata, &is_collected).await?;
        for (version, kind) in WORKLOADS.into_iter().chain(OWNED) {
            if !self.is_ignored(kind, None) {
                let served = self.cluster.served(&Kind::new(version, kind)).await?;
                let found = self.cluster.select(&served, "", Listing::Metadata, &is_collected);
                all.extend(found.await?);
            }
        }
        Ok(all.iter().map(|it| Referrer::new(it, Vec::new())).collect())
    }

    /// The objects that `keep` accepts, of every custom kind that the migration does not delete.
    async fn custom_objects(&self, listing: Listing<'_>, keep: Filter<'_>) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for served in self.custom_kinds().await? {
            match self.cluster.select(&served, "", listing, keep).await {
                // Skip forbidden kinds: no predefined role can list every cluster's custom kinds.
                Err(obstacle) if obstacle.state == State::Forbidden => {}
                found => all.extend(found?),
            }
        }
        Ok(all)
    }

    async fn custom_kinds(&self) -> Result<Vec<Served>> {
        let stays = |definition: &Value| {
            let (name, spec) = (&definition["metadata"]["name"], &definition["spec"]);
            // A Migration names the legacy namespaces, and needs nothing in them.
            spec["group"] != "plimsoll.dev"
                && !self.plan.legacy.definitions.iter().any(|it| name == it)
                && !self.is_ignored(text(&spec["names"]["kind"]), None)
                && condition(definition, "Established", "True").is_some()
        };
        let (kind, mut all) = (Kind::definition(), Vec::new());
        // Schemas are large, so each is dropped as it arrives.
        let mut visit = |it: Value| all.extend(crd::served(&it).filter(|_| stays(&it)));
        self.cluster.each(&self.cluster.served(&kind).await?, "", Listing::All, &mut visit).await?;
        Ok(all)
    }
}
