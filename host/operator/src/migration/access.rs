//! The rights of the legacy accounts: kept while they run, and taken away with their namespace.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_engine::{
    json::{items, text},
    site::ObjectKey,
};
use serde_json::{Value, json};

use super::{
    bridge::{is_bridge, is_used, rights_name},
    hand_over::{HandedOver, awaits_adoption},
    plan::{CopiedKind, Kind},
    reconcile::Reconciler,
    report::Result,
};
use crate::shared::references::{RBAC, accounts};

/// The groups that every ServiceAccount is in.
const EVERY_ACCOUNT: [&str; 2] = ["system:serviceaccounts", "system:authenticated"];

/// Whether `role` changes when `handed` does. Aggregation copies rules as they are, at any depth.
fn depends_on(role: &Value, handed: &Value) -> bool {
    let is_included = |rule: &Value| items(&role["rules"]).contains(rule);
    ObjectKey::of(role) == ObjectKey::of(handed)
        || (role["aggregationRule"].is_object()
            && handed["kind"] == "ClusterRole"
            && items(&handed["rules"]).iter().any(is_included))
}

/// Whether `role` lets one get the object of this resource and name, of the core group.
fn lets_get(role: &Value, resource: &str, name: &str) -> bool {
    items(&role["rules"]).iter().any(|rule| {
        let has =
            |list: &str, word: &str| items(&rule[list]).iter().any(|it| it == word || it == "*");
        let names = items(&rule["resourceNames"]);
        has("apiGroups", "")
            && has("resources", resource)
            && has("verbs", "get")
            && (names.is_empty() || names.iter().any(|it| it == name))
    })
}

/// A role and a binding to it, of one name. They are the whole cluster's without a `namespace`.
fn pair(namespace: Option<&str>, name: &str, rules: Value, subjects: &[Value]) -> [Value; 2] {
    let kind = namespace.map_or("ClusterRole", |_| "Role");
    let metadata = json!({"name": name, "namespace": namespace});
    let binding = json!({
        "apiVersion": RBAC,
        "kind": format!("{kind}Binding"),
        "metadata": metadata,
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name},
        "subjects": subjects,
    });
    [json!({"apiVersion": RBAC, "kind": kind, "metadata": metadata, "rules": rules}), binding]
}

impl Reconciler<'_> {
    async fn bindings(&self) -> Result<Vec<Value>> {
        let mut all = self.cluster.list(&Kind::new(RBAC, "ClusterRoleBinding"), "").await?;
        all.extend(self.cluster.list(&Kind::new(RBAC, "RoleBinding"), "").await?);
        Ok(all)
    }

    /// Bridges every binding by which the old installation has a right that `handed` could change.
    pub(super) async fn bridge_rights(
        &mut self,
        handed: &[HandedOver<'_>],
        running: &[Value],
    ) -> Result {
        let handed: Vec<_> = handed.iter().filter(|it| it.1["apiVersion"] == RBAC).collect();
        if handed.is_empty() {
            return Ok(());
        }
        let cluster_roles = self.cluster.list(&Kind::new(RBAC, "ClusterRole"), "").await?;
        let cluster_roles: BTreeMap<_, _> =
            cluster_roles.iter().map(|it| (text(&it["metadata"]["name"]), it)).collect();
        for binding in self.bindings().await?.iter().filter(|it| !is_bridge(it)) {
            let key = ObjectKey::of(binding);
            let own = handed.iter().find(|it| ObjectKey::of(&it.1) == key);
            let subjects = self.legacy_subjects(binding, own.is_some());
            if subjects.is_empty() {
                continue;
            }
            let name = text(&binding["roleRef"]["name"]);
            let role = match binding["roleRef"]["kind"] == "Role" {
                true => self.cluster.get(&Kind::new(RBAC, "Role"), &key.namespace, name).await?,
                false => cluster_roles.get(name).copied().cloned(),
            };
            let Some(role) = role else { continue };
            // A Role cannot have these, and a RoleBinding never gave them.
            let is_given =
                |rule: &&Value| key.namespace.is_empty() || rule["nonResourceURLs"].is_null();
            let rules = items(&role["rules"]).iter().filter(is_given).cloned().collect();
            let name = rights_name(&key.namespace, &key.name);
            let [role_copy, copy] = pair(key.namespace(), &name, rules, &subjects);
            let by_role = handed.iter().filter(|it| depends_on(&role, &it.1));
            let cause = own.into_iter().chain(by_role).find(|it| it.0.needs(&copy, running));
            if let Some((component, _)) = cause {
                self.add_bridge(component, role_copy, "working").await?;
                self.add_bridge(component, copy, "working").await?;
            }
        }
        Ok(())
    }

    /// Lets the old Pods get the copies of those of `moved` that they may get now, before
    /// references lead them there.
    pub(super) async fn bridge_reads(
        &mut self,
        kind: CopiedKind,
        moved: &BTreeSet<ObjectKey>,
    ) -> Result {
        if moved.is_empty() {
            return Ok(());
        }
        let (running, resource) = (self.running().await?, kind.as_str().to_lowercase() + "s");
        for home in self.namespaces() {
            let Some(component) = self.components().find(|it| it.namespace == *home) else {
                continue;
            };
            for binding in self.cluster.list(&Kind::new(RBAC, "RoleBinding"), home).await? {
                if !is_used(&binding, &running) {
                    continue;
                }
                let [kind, name] = ["kind", "name"].map(|it| text(&binding["roleRef"][it]));
                let role = self.cluster.get(&Kind::new(RBAC, kind), home, name).await?;
                let role = role.unwrap_or_default();
                let is_readable =
                    |it: &&ObjectKey| it.namespace == *home && lets_get(&role, &resource, &it.name);
                let names: Vec<_> = moved.iter().filter(is_readable).map(|it| &it.name).collect();
                if names.is_empty() {
                    continue;
                }
                let rule = json!({"apiGroups": [""], "resources": [resource], "resourceNames": names, "verbs": ["get"]});
                let name = rights_name(home, text(&binding["metadata"]["name"]));
                let (target, subjects) =
                    (&self.plan.namespace, self.legacy_subjects(&binding, false));
                for copy in pair(Some(target), &name, json!([rule]), &subjects) {
                    self.add_bridge(component, copy, "reading its data").await?;
                }
                // An earlier reference has made it, for other objects.
                if let Some(live) =
                    self.cluster.get(&Kind::new(RBAC, "Role"), target, &name).await?
                    && !names.iter().all(|it| lets_get(&live, &resource, it))
                {
                    let mut after = live.clone();
                    after["rules"] = items(&live["rules"]).iter().cloned().chain([rule]).collect();
                    let purpose = format!("keeps the old `{}` reading its data", component.name);
                    self.update(&live, &after, &purpose).await?;
                }
            }
        }
        Ok(())
    }

    /// The part of a binding's subjects that is the old installation's.
    fn legacy_subjects(&self, binding: &Value, is_handed_over: bool) -> Vec<Value> {
        let mut found = Vec::new();
        for subject in items(&binding["subjects"]) {
            match accounts(subject, binding) {
                Some(accounts) if !self.is_legacy(accounts.namespace) => {}
                Some(accounts) => {
                    let mut subject = subject.clone();
                    // The copy may be in another namespace than the binding.
                    if subject["kind"] == "ServiceAccount" {
                        subject["namespace"] = accounts.namespace.into();
                    }
                    found.push(subject);
                }
                None if subject["kind"] == "Group"
                    && EVERY_ACCOUNT.contains(&text(&subject["name"])) =>
                {
                    found.extend(self.namespaces().map(|namespace| {
                        let mut group = subject.clone();
                        group["name"] = format!("system:serviceaccounts:{namespace}").into();
                        group
                    }));
                }
                // Such as an agent with a client certificate.
                None => found.extend(is_handed_over.then(|| subject.clone())),
            }
        }
        found
    }

    /// Whoever created `namespace` again would otherwise inherit its accounts' rights.
    pub(super) async fn unbind(&mut self, namespace: &str) -> Result {
        for live in self.bindings().await? {
            let is_other =
                |it: &&Value| accounts(it, &live).is_none_or(|it| it.namespace != namespace);
            let others: Vec<_> = items(&live["subjects"]).iter().filter(is_other).collect();
            // By then its new component has it, and has named its own accounts.
            let is_foreseen = self.is_dry_run() && awaits_adoption(&live);
            if others.len() < items(&live["subjects"]).len()
                && live["metadata"]["namespace"] != namespace
                && !is_foreseen
            {
                let mut after = live.clone();
                after["subjects"] = json!(others);
                self.update(&live, &after, &format!("unbinds the accounts of `{namespace}`"))
                    .await?;
            }
        }
        Ok(())
    }
}
