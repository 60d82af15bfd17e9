//! What the operator would change, found by the dry runs that it makes itself.

use anyhow::{Context, anyhow};
use plimsoll_engine::{
    json::{is_terminating, remove},
    site::{ComponentPlan, DesiredObject, Hashes, ObjectKey, Objects, SetName, Site, payload_hash},
};
use plimsoll_kube::objects::{Listing, Remote};
use plimsoll_runtime::redact::{Marks, Redactor};
use serde_json::Value;

use super::{
    SiteKind,
    change::{self, Action, LiveInputs},
    endpoint, gates,
    inventory::Inventory,
    outcome::Stop,
    ownership::{self, Ownership, PruneAction},
    set,
    watch::without_server_fields,
};

/// One object that would change.
#[derive(Debug)]
pub struct Difference {
    /// Which.
    pub key: ObjectKey,
    /// As it is; `None` if it would be created. Secrets are hidden.
    pub before: Option<Value>,
    /// As it would be; `None` if it would be deleted.
    pub after: Option<Value>,
    /// Whether it would be deleted and created again.
    pub recreated: bool,
}

/// What the operator would do, and what it would refuse to.
#[derive(Debug, Default)]
pub struct Comparison {
    /// In the order of applying.
    pub differences: Vec<Difference>,
    /// One line each.
    pub refusals: Vec<String>,
}

/// A cluster to compare with. Nothing here writes to it.
pub struct LiveCluster(Remote);

fn explained(stop: Stop) -> String {
    match stop {
        Stop::Raced => "an object changed while it was being compared".into(),
        Stop::Because(outcome) => outcome.message,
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
            let kind = SiteKind::of(first)
                .map_err(|problem| anyhow!("a Site's kind cannot be that: {problem}"))?;
            if let Some(served) = self.0.discovery.find(&kind.api_version(), &kind.kind).await? {
                let mut note = |site: Value| {
                    let is_rendered =
                        !is_terminating(&site) && Site::new(&site).check_readable().is_ok();
                    all.extend(is_rendered.then_some(site));
                };
                let listed = self.0.each(&served, "", Listing::All, &mut note).await;
                listed.context("cannot list the Sites")?;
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
        deployments: &[ComponentPlan],
        shown: impl Fn(&Site) -> bool,
    ) -> Comparison {
        let mut sets = Vec::new();
        for ComponentPlan { name, definitions, common, sites, .. } in deployments {
            sets.push((SetName::Definitions(name.clone()), None, definitions));
            sets.extend(
                common.iter().map(|objects| (SetName::Common(name.clone()), None, objects)),
            );
            let own = sites.iter().map(|(site, objects)| {
                (SetName::Site(name.clone(), site.name().into()), Some(site), objects)
            });
            sets.extend(own);
        }
        let mut run = Run {
            remote: &self.0,
            sets: &sets,
            hashes: Hashes::new(),
            redactor: DesiredObject::redactor(sets.iter().flat_map(|(.., objects)| *objects)),
            found: Comparison::default(),
        };
        for (name, site, objects) in sets.iter().filter(|(_, site, _)| site.is_none_or(&shown)) {
            for desired in *objects {
                let compared = run.object(name, desired).await;
                run.found.refusals.extend(compared.err().map(explained));
            }
            let compared = run.stale(name, *site).await;
            run.found.refusals.extend(compared.err().map(explained));
        }
        run.found.refusals.iter_mut().for_each(|refusal| run.redactor.redact(refusal));
        run.found
    }
}

struct Run<'a> {
    remote: &'a Remote,
    sets: &'a [(SetName, Option<&'a Site>, &'a Objects)],
    hashes: Hashes,
    redactor: Redactor,
    found: Comparison,
}

impl Run<'_> {
    fn rendering(&self, key: &ObjectKey) -> impl Iterator<Item = &SetName> {
        let sets =
            self.sets.iter().filter(move |(.., objects)| objects.iter().any(|it| it.key == *key));
        sets.map(|(name, ..)| name)
    }

    async fn object(&mut self, set: &SetName, desired: &DesiredObject) -> Result<(), Stop> {
        let key = &desired.key;
        let served = match set::served(self.remote, desired).await {
            // Its CRD comes with it, so there is nothing to try it against yet.
            Err(_) if self.found.differences.iter().any(|it| defines(it.after.as_ref(), key)) => {
                self.differs(key, None, Some(desired.object()), false);
                return Ok(());
            }
            served => served?,
        };
        let handle = self.remote.at(&served, key);
        let mut live = None;
        if let Some(found) = handle.get().await.map_err(Stop::failed("read", key))? {
            let owner = ownership::of(desired, &found, &set.id())
                .map_err(|why| set::conflict(key, &why))?;
            if let Ownership::From { component, id } = &owner {
                let is_known = self.sets.iter().any(|(name, ..)| name.component() == component);
                if !is_known || self.rendering(key).any(|name| name.id() == *id) {
                    return Err(set::conflict(key, &ownership::describe_owner(&found)));
                }
            }
            live = Some((found, owner));
        }
        let inputs = LiveInputs {
            config_hash: desired.options.config_hash(&self.hashes).unwrap_or_default(),
            ca_bundle: gates::ca_bundle(self.remote, desired).await?.unwrap_or_default(),
        };
        let change = change::plan_change(&handle, desired, &inputs, live).await?;
        if key.is_config() {
            self.hashes.insert(key.clone(), payload_hash(&change.after));
        }
        if let Action::Keep(why) = change.action {
            self.found.refusals.push(why);
        } else if !matches!(change.action, Action::Nothing) {
            self.differs(
                key,
                change.before,
                Some(change.after),
                matches!(change.action, Action::Recreate),
            );
        }
        Ok(())
    }

    async fn stale(&mut self, set: &SetName, site: Option<&Site>) -> Result<(), Stop> {
        if matches!(set, SetName::Definitions(_))
            || self.remote.discovery.find("plimsoll.dev/v1alpha1", "Inventory").await == Ok(None)
        {
            return Ok(());
        }
        let mut inventory = Inventory::new(set.clone());
        inventory.refresh(self.remote, None).await?;
        let record = inventory.record().filter(|it| it.site == site.map_or("", |site| &site.uid));
        let disabled =
            site.is_some_and(|site| !site.wants(set.component(), plimsoll_runtime::Scope::PerSite));
        for (key, version) in record.iter().flat_map(|record| &record.members) {
            if self.rendering(key).next().is_none()
                && let Some((_, live)) =
                    self.remote.get_any(version, key).await.map_err(Stop::failed("read", key))?
                && ownership::prune_action(&live, &set.id(), disabled) == PruneAction::Delete
            {
                self.differs(key, Some(live), None, false);
            }
        }
        Ok(())
    }

    fn differs(
        &mut self,
        key: &ObjectKey,
        before: Option<Value>,
        after: Option<Value>,
        recreated: bool,
    ) {
        let [before, after] = [before, after].map(|side| {
            let mut object = without_server_fields(&side?);
            for field in ["uid", "creationTimestamp"] {
                remove(&mut object["metadata"], field);
            }
            // It repeats the object, a Secret's data included.
            if let Some(annotations) = object["metadata"].get_mut("annotations") {
                remove(annotations, "kubectl.kubernetes.io/last-applied-configuration");
            }
            Some(object)
        });
        let sides = [&before, &after].map(|side| side.as_ref().unwrap_or(&Value::Null));
        let [old, new] = self.redactor.show_pair(sides, Marks::OLD_AND_NEW);
        let (before, after) = (before.and(Some(old)), after.and(Some(new)));
        self.found.differences.push(Difference { key: key.clone(), before, after, recreated });
    }
}

fn defines(definition: Option<&Value>, key: &ObjectKey) -> bool {
    definition.is_some_and(|it| {
        it["spec"]["group"] == key.group && it["spec"]["names"]["kind"] == key.kind
    })
}
