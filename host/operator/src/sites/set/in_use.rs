//! Finds the stale objects that are still in use, and so must not be pruned yet.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_contract::facts::group;
use plimsoll_engine::{
    json::{is_terminating, items},
    site::ObjectKey,
};
use plimsoll_kube::{api::ApiError, health::Health, objects::Listing};
use serde_json::Value;

use super::Reconciler;
use crate::{
    shared::references::{
        self, REFERRING_KINDS, Target, USED_BY_PODS, WORKLOADS, has_ended, is_selected_by,
    },
    sites::outcome::{Result, Stop},
};

const IGNORE_REFERENCES: &str = "plimsoll.dev/ignore-references";

/// The live objects that a set no longer renders.
type Stale = BTreeMap<ObjectKey, Value>;

fn is_rbac(key: &ObjectKey) -> bool {
    key.group == group(references::RBAC)
}

/// The live objects that may keep a stale object in use.
#[derive(Default)]
struct Referrers {
    /// Each object that is not stale, with the targets of its references.
    objects: Vec<(ObjectKey, Vec<Target>)>,
    services: Vec<Value>,
}

impl Reconciler<'_> {
    /// For each of `stale` that must stay, a reason that follows "is kept, since".
    pub(super) async fn in_use(&self, stale: &Stale) -> Result<BTreeMap<ObjectKey, String>> {
        let Referrers { objects: mut referrers, services } = self.referrers(stale).await?;
        let is_healthy = |key: &ObjectKey| self.health.get(key) == Some(&Health::Current);
        let workloads = || self.target.objects.iter().filter(|it| it.key.group == "apps");
        let rolling = workloads().find(|it| !is_healthy(&it.key));
        let replacements: Vec<_> =
            workloads().filter(|it| is_healthy(&it.key)).map(|it| it.object()).collect();
        let mut kept = BTreeMap::<ObjectKey, String>::new();
        // A kept object keeps its own targets in use, so repeat until nothing is added.
        loop {
            let pointing_at = |object: &Value| {
                let points =
                    |targets: &[Target]| targets.iter().any(|it| it.is_deleted_with(object));
                referrers.iter().find(|it| points(&it.1)).map(|it| &it.0)
            };
            let reason = |key: &ObjectKey, live: &Value| {
                if let Some(referrer) = pointing_at(live) {
                    return Some(format!("{referrer} points at it"));
                }
                if key.is_workload() {
                    let mut served = services.iter().filter(|service| {
                        is_selected_by(live, service)
                            && !replacements.iter().any(|it| is_selected_by(it, service))
                    });
                    return served.find_map(|service| {
                        let referrer = pointing_at(service)?;
                        Some(format!("{referrer} reaches it through {}", ObjectKey::of(service)))
                    });
                }
                let subjects = items(&live["subjects"]).iter().filter(|_| is_rbac(key));
                let mut accounts = subjects.filter_map(|it| references::accounts(it, live));
                let bound = accounts.find_map(|it| {
                    let account = ObjectKey::new("", "ServiceAccount", it.namespace, it.name?);
                    let runs = |key: &ObjectKey| key.is_workload() && it.run(&stale[key]);
                    // Another binding needs the account but not these rights, so it does not count.
                    let workloads = referrers.iter().filter(|it| it.0.is_workload());
                    let mut targets = workloads.flat_map(|it| &it.1);
                    let is_target = |live| targets.any(|it| it.is_deleted_with(live));
                    let is_used = stale.get(&account).is_some_and(is_target);
                    (is_used || kept.keys().any(runs)).then(|| format!("{account} is in use"))
                });
                let rolling = rolling.filter(|_| is_rbac(key));
                bound.or_else(|| Some(format!("old Pods of {} may need it", rolling?.key)))
            };
            let is_exempt =
                |live: &Value| live["metadata"]["annotations"][IGNORE_REFERENCES] == "true";
            let remaining = stale.iter().filter(|it| !kept.contains_key(it.0) && !is_exempt(it.1));
            let found: Vec<_> =
                remaining.filter_map(|(key, live)| Some((key, live, reason(key, live)?))).collect();
            if found.is_empty() {
                return Ok(kept);
            }
            for (key, live, reason) in found {
                referrers.push((key.clone(), references::targets(live)));
                kept.insert(key.clone(), reason);
            }
        }
    }

    /// Reads only the kinds that can point at one of `stale`.
    async fn referrers(&self, stale: &Stale) -> Result<Referrers> {
        // A workload is reached through a Service.
        let service = ObjectKey::new("", "Service", "", "");
        let reached = || stale.keys().map(|key| if key.is_workload() { &service } else { key });
        let referrers =
            REFERRING_KINDS.iter().filter(|it| reached().any(|key| it.may_point_at(key)));
        let mut lists: Vec<_> = referrers.map(|it| (it.api_version, it.kind, "")).collect();
        let used = stale.keys().filter(|key| USED_BY_PODS.contains(&key.kind.as_str()));
        for namespace in used.map(|key| key.namespace.as_str()).collect::<BTreeSet<_>>() {
            // Skip ReplicaSets: old ones exist only for rollbacks, and their Pods are listed.
            let kinds = WORKLOADS.into_iter().filter(|it| !it.1.starts_with("Replica"));
            lists.extend(kinds.map(|(version, kind)| (version, kind, namespace)));
        }
        let namespaces: BTreeSet<_> = stale.keys().map(|key| key.namespace.as_str()).collect();
        let will_be_deleted = |key: &ObjectKey| {
            stale.contains_key(key)
                || stale.contains_key(&ObjectKey::new("", "Namespace", "", &key.namespace))
        };
        let (remote, mut found) = (&self.shared.remote, Referrers::default());
        let mut visit = |object: Value| {
            let key = ObjectKey::of(&object);
            let is_finished = if key.is_workload() { has_ended } else { is_terminating };
            if !will_be_deleted(&key) && !is_finished(&object) {
                found.objects.push((key.clone(), references::targets(&object)));
            }
            if key.kind == "Service" && namespaces.contains(key.namespace.as_str()) {
                found.services.push(object);
            }
        };
        for (version, kind, namespace) in lists {
            let listed = match remote.discovery.find_any(version, kind).await {
                Ok(Some(served)) => remote.each(&served, namespace, Listing::All, &mut visit).await,
                other => other.map(drop),
            };
            // An administrator may have given the operator no right to list this kind.
            if !listed.as_ref().is_err_and(ApiError::is_forbidden) {
                listed
                    .map_err(Stop::failed("list the kind", &format!("`{kind}` before pruning")))?;
            }
        }
        Ok(found)
    }
}
