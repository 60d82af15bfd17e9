//! Finds what the operator would change, with the same dry runs that the operator makes.

use anyhow::{Context, anyhow};
use plimsoll_engine::{
    json::{is_terminating, remove, text},
    site::{ComponentPlan, DesiredObject, Hashes, ObjectKey, Objects, SetName, Site, payload_hash},
};
use plimsoll_kube::objects::{Listing, Remote};
use plimsoll_runtime::redact::{DiffMarkers, Redactor};
use serde_json::Value;

use super::{
    SiteKind,
    change::{self, Action, LiveInputs},
    endpoint,
    inventory::Inventory,
    outcome::{Result, Stop},
    ownership::{self, PruneAction},
    prerequisites, set,
    watch::{KindCache, without_server_fields},
};

/// One object that would change.
#[derive(Debug)]
pub struct Difference {
    /// The object's identity.
    pub key: ObjectKey,
    /// The live object, with secrets masked; `None` if it would be created.
    pub before: Option<Value>,
    /// The object after the change; `None` if it would be deleted.
    pub after: Option<Value>,
    /// Whether the object would be deleted and created again.
    pub recreated: bool,
}

/// The changes that the operator would make, and those that it would refuse.
#[derive(Debug, Default)]
pub struct Comparison {
    /// The changes, in the order in which they would be applied.
    pub differences: Vec<Difference>,
    /// One line for each refused change.
    pub refusals: Vec<String>,
}

/// A cluster to compare with. Nothing here writes to it.
pub struct LiveCluster(Remote);

fn message(stop: Stop) -> String {
    match stop {
        Stop::Raced => "an object changed while it was being compared".into(),
        Stop::Outcome(outcome) => outcome.message,
    }
}

impl LiveCluster {
    /// The cluster that `client` reaches.
    pub fn new(client: kube::Client) -> Self {
        Self(Remote::new(client, ownership::MANAGER))
    }

    /// The endpoint in `cluster-info`.
    pub async fn endpoint(&self) -> anyhow::Result<Option<String>> {
        endpoint::discover(&self.0).await.context("cannot read `kube-public/cluster-info`")
    }

    /// The cluster's Sites, the oldest first, as they would be with `given` applied.
    pub async fn sites(&self, given: &[Value]) -> anyhow::Result<Vec<Site>> {
        let mut all = Vec::new();
        if let Some(first) = given.first() {
            let kind = format!("{}/{}", text(&first["apiVersion"]), text(&first["kind"])).parse();
            let kind: SiteKind =
                kind.map_err(|why| anyhow!("a Site's kind cannot be that: {why}"))?;
            if let Some(served) = self.0.discovery.find(&kind.api_version(), &kind.kind).await? {
                let mut add = |site| all.push(site);
                let listed = self.0.each(&served, "", Listing::All, &mut add).await;
                listed.context("cannot list the Sites")?;
                all.retain(|it| !is_terminating(it) && Site::new(it).check_readable().is_ok());
                all.sort_by_cached_key(|site| site["metadata"]["creationTimestamp"].to_string());
            }
        }
        for mut site in given.iter().cloned() {
            remove(&mut site["metadata"], "uid");
            match all.iter_mut().find(|live| live["metadata"]["name"] == site["metadata"]["name"]) {
                Some(live) => {
                    site["metadata"]["uid"] = live["metadata"]["uid"].take();
                    *live = site;
                }
                None => all.push(site),
            }
        }
        Ok(all.iter().map(Site::new).collect())
    }

    /// Compares the components' common objects, and those of the Sites that `shown` accepts.
    pub async fn compare(
        &self,
        plans: &[ComponentPlan],
        shown: impl Fn(&Site) -> bool,
    ) -> Comparison {
        let mut sets = Vec::new();
        for ComponentPlan { name, definitions, common, sites, .. } in plans {
            sets.push((SetName::Definitions(name.clone()), None, definitions));
            sets.extend(common.iter().map(|it| (SetName::Common(name.clone()), None, it)));
            for (site, objects) in sites {
                sets.push((SetName::Site(name.clone(), site.name().into()), Some(site), objects));
            }
        }
        let mut differ = Differ {
            remote: &self.0,
            sets: &sets,
            hashes: Hashes::new(),
            redactor: DesiredObject::redactor(sets.iter().flat_map(|(.., objects)| *objects)),
            found: Comparison::default(),
        };
        for (name, site, objects) in sets.iter().filter(|(_, site, _)| site.is_none_or(&shown)) {
            for desired in objects.iter().filter(|it| !it.is_hook()) {
                let compared = differ.compare_object(name, desired).await;
                differ.found.refusals.extend(compared.err().map(message));
            }
            let compared = differ.find_pruned(name, *site).await;
            differ.found.refusals.extend(compared.err().map(message));
        }
        differ.found.refusals.iter_mut().for_each(|refusal| differ.redactor.redact(refusal));
        differ.found
    }
}

struct Differ<'a> {
    remote: &'a Remote,
    sets: &'a [(SetName, Option<&'a Site>, &'a Objects)],
    hashes: Hashes,
    redactor: Redactor,
    found: Comparison,
}

impl Differ<'_> {
    fn sets_with(&self, key: &ObjectKey) -> impl Iterator<Item = &SetName> {
        let has_key = move |objects: &Objects| objects.iter().any(|it| it.key == *key);
        self.sets.iter().filter(move |set| has_key(set.2)).map(|(name, ..)| name)
    }

    async fn compare_object(&mut self, set: &SetName, desired: &DesiredObject) -> Result<()> {
        let key = &desired.key;
        let defines_kind = |crd: &Value| {
            crd["spec"]["group"] == key.group && crd["spec"]["names"]["kind"] == key.kind
        };
        let served = match set::served(self.remote, desired).await {
            // The object's CRD is part of the same change, so no dry run is possible yet.
            Err(_) if self.found.differences.iter().flat_map(|it| &it.after).any(defines_kind) => {
                self.add(key, [None, Some(desired.object())], false);
                return Ok(());
            }
            served => served?,
        };
        let handle = self.remote.at(&served, key);
        let found = handle.get().await.map_err(Stop::failed("read", key))?;
        let is_created = |key: &ObjectKey| {
            self.found.differences.iter().any(|it| it.key == *key && it.before.is_none())
        };
        // No dry run is possible in a namespace that is part of the same change either.
        if desired.is_unowned() || is_created(&ObjectKey::new("", "Namespace", "", &key.namespace))
        {
            if found.is_none() && !is_created(key) {
                self.add(key, [None, Some(desired.object())], false);
            }
            return Ok(());
        }
        let mut live = None;
        if let Some(found) = found {
            let owner = ownership::of(desired, &found, &set.id(), |component, id| {
                let is_known = self.sets.iter().any(|(name, ..)| name.component() == component);
                Some(!is_known || self.sets_with(key).any(|name| name.id() == id))
            })?;
            live = Some((found, owner));
        }
        let inputs = LiveInputs {
            config_hash: desired.options.config_hash(&self.hashes).unwrap_or_default(),
            ca_base64: prerequisites::ca_bundle(self.remote, desired).await?.unwrap_or_default(),
        };
        let change = change::plan_change(&handle, desired, &inputs, live).await?;
        if key.is_config() {
            self.hashes.insert(key.clone(), payload_hash(&change.after));
        }
        let recreated = matches!(change.action, Action::Recreate);
        match change.action {
            Action::Nothing => {}
            Action::Keep(why) => self.found.refusals.push(why),
            _ => self.add(key, [change.before, Some(change.after)], recreated),
        }
        Ok(())
    }

    async fn find_pruned(&mut self, set: &SetName, site: Option<&Site>) -> Result<()> {
        if matches!(set, SetName::Definitions(_))
            || self.remote.discovery.find("plimsoll.dev/v1alpha1", "Inventory").await == Ok(None)
        {
            return Ok(());
        }
        let mut inventory = Inventory::new(set.clone());
        inventory.refresh(self.remote, &KindCache::default()).await?;
        let record =
            inventory.record().filter(|it| it.site_uid == site.map_or("", |site| &site.uid));
        let disabled =
            site.is_some_and(|site| !site.wants(set.component(), plimsoll_runtime::Scope::PerSite));
        for (key, version) in record.iter().flat_map(|record| &record.members) {
            if self.sets_with(key).next().is_none()
                && let Some((_, live)) =
                    self.remote.get_any(version, key).await.map_err(Stop::failed("read", key))?
                && ownership::prune_action(&live, &set.id(), disabled) == PruneAction::Delete
            {
                self.add(key, [Some(live), None], false);
            }
        }
        Ok(())
    }

    fn add(&mut self, key: &ObjectKey, sides: [Option<Value>; 2], recreated: bool) {
        let [before, after] = sides.map(|side| {
            let mut object = without_server_fields(&side?);
            for field in ["uid", "creationTimestamp"] {
                remove(&mut object["metadata"], field);
            }
            // This annotation repeats the whole object, including a Secret's data.
            if let Some(annotations) = object["metadata"].get_mut("annotations") {
                remove(annotations, "kubectl.kubernetes.io/last-applied-configuration");
            }
            Some(object)
        });
        let sides = [&before, &after].map(|side| side.as_ref().unwrap_or(&Value::Null));
        let [old, new] = self.redactor.show_pair(sides, DiffMarkers::OLD_AND_NEW);
        let (before, after) = (before.and(Some(old)), after.and(Some(new)));
        self.found.differences.push(Difference { key: key.clone(), before, after, recreated });
    }
}
