//! Which of the objects that a set would prune are still needed.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_contract::facts::group;
use plimsoll_engine::{
    json::{is_terminating, items},
    site::ObjectKey,
};
use plimsoll_kube::{health::Health, objects::Listing};
use serde_json::Value;

use super::Reconciler;
use crate::{
    shared::references::{self, HOLDERS, Target, USED_BY_PODS, WORKLOADS, has_ended, is_behind},
    sites::outcome::Stop,
};

const IGNORE: &str = "plimsoll.dev/ignore-references";

fn is_rbac(key: &ObjectKey) -> bool {
    key.group == group(references::RBAC)
}

/// What the cluster has that bears on the stale objects.
#[derive(Default)]
struct Referrers {
    /// Each object that has references, unless it is stale itself.
    holders: Vec<(ObjectKey, Vec<Target>)>,
    services: Vec<Value>,
}

impl Reconciler<'_> {
    /// For each of `stale` that must stay, a reason that follows "is kept, since".
    pub(super) async fn in_use(
        &self,
        stale: &BTreeMap<ObjectKey, Value>,
    ) -> Result<BTreeMap<ObjectKey, String>, Stop> {
        let Referrers { mut holders, services } = self.referrers(stale).await?;
        let is_healthy = |key: &ObjectKey| self.health.get(key) == Some(&Health::Current);
        let workloads = || self.goal.objects.iter().filter(|it| it.key.group == "apps");
        let rolling = workloads().find(|it| !is_healthy(&it.key));
        let successors: Vec<_> =
            workloads().filter(|it| is_healthy(&it.key)).map(|it| it.object()).collect();
        let mut kept = BTreeMap::<ObjectKey, String>::new();
        // What is kept goes on needing what it points at, so this runs until nothing is added.
        loop {
            let pointing_at = |object: &Value| {
                let points =
                    |targets: &[Target]| targets.iter().any(|it| it.is_deleted_with(object));
                holders.iter().find(|it| points(&it.1)).map(|it| &it.0)
            };
            let reason = |key: &ObjectKey, live: &Value| {
                if let Some(holder) = pointing_at(live) {
                    return Some(format!("{holder} points at it"));
                }
                if key.is_workload() {
                    let mut served = services.iter().filter(|service| {
                        is_behind(live, service)
                            && !successors.iter().any(|it| is_behind(it, service))
                    });
                    return served.find_map(|service| {
                        let holder = pointing_at(service)?;
                        Some(format!("{holder} reaches it through {}", ObjectKey::of(service)))
                    });
                }
                let subjects = items(&live["subjects"]).iter().filter(|_| is_rbac(key));
                let mut accounts = subjects.filter_map(|it| references::accounts(it, live));
                let bound = accounts.find_map(|it| {
                    let account = ObjectKey::new("", "ServiceAccount", it.namespace, it.name?);
                    let runs = |key: &ObjectKey| key.is_workload() && it.run(&stale[key]);
                    // Another binding needs only the account, and not these rights.
                    let is_used = holders.iter().filter(|it| it.0.is_workload()).any(|holder| {
                        stale.get(&account).is_some_and(|account| {
                            holder.1.iter().any(|target| target.is_deleted_with(account))
                        })
                    });
                    (is_used || kept.keys().any(runs)).then(|| format!("{account} is in use"))
                });
                let rolling = rolling.filter(|_| is_rbac(key));
                bound.or_else(|| Some(format!("old Pods of {} may need it", rolling?.key)))
            };
            let open = stale.iter().filter(|(key, live)| {
                !kept.contains_key(*key) && live["metadata"]["annotations"][IGNORE] != "true"
            });
            let found: Vec<_> =
                open.filter_map(|(key, live)| Some((key, live, reason(key, live)?))).collect();
            if found.is_empty() {
                return Ok(kept);
            }
            for (key, live, reason) in found {
                holders.push((key.clone(), references::targets(live)));
                kept.insert(key.clone(), reason);
            }
        }
    }

    /// Reads only the kinds that can point at one of `stale`.
    async fn referrers(&self, stale: &BTreeMap<ObjectKey, Value>) -> Result<Referrers, Stop> {
        // A workload is reached through a Service.
        let service = ObjectKey::new("", "Service", "", "");
        let reached = || stale.keys().map(|key| if key.is_workload() { &service } else { key });
        let holders = HOLDERS.iter().filter(|it| reached().any(|key| it.may_point_at(key)));
        let mut lists: Vec<_> = holders.map(|it| (it.api_version, it.kind, "")).collect();
        let used = stale.keys().filter(|key| USED_BY_PODS.contains(&key.kind.as_str()));
        for namespace in used.map(|key| key.namespace.as_str()).collect::<BTreeSet<_>>() {
            // An old ReplicaSet stays for rolling back, and matters only by its Pods.
            let kinds = WORKLOADS.into_iter().filter(|it| !it.1.starts_with("Replica"));
            lists.extend(kinds.map(|(version, kind)| (version, kind, namespace)));
        }
        let homes: BTreeSet<_> = stale.keys().map(|key| key.namespace.as_str()).collect();
        let will_be_deleted = |key: &ObjectKey| {
            stale.contains_key(key)
                || stale.contains_key(&ObjectKey::new("", "Namespace", "", &key.namespace))
        };
        let (remote, mut found) = (&self.shared.remote, Referrers::default());
        let mut visit = |object: Value| {
            let key = ObjectKey::of(&object);
            let is_over = if key.is_workload() { has_ended } else { is_terminating };
            if !will_be_deleted(&key) && !is_over(&object) {
                found.holders.push((key.clone(), references::targets(&object)));
            }
            if key.kind == "Service" && homes.contains(key.namespace.as_str()) {
                found.services.push(object);
            }
        };
        for (version, kind, namespace) in lists {
            let listed = match remote.discovery.find_any(version, kind).await {
                Ok(Some(served)) => remote.each(&served, namespace, Listing::All, &mut visit).await,
                other => other.map(drop),
            };
            match listed {
                // The operator's rights are the administrator's choice, and may be few.
                Err(error) if error.is_forbidden() => {}
                listed => listed
                    .map_err(Stop::failed("list the kind", &format!("`{kind}` before pruning")))?,
            }
        }
        Ok(found)
    }
}
