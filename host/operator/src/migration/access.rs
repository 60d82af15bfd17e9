//! The permissions of legacy ServiceAccounts: kept while they run, revoked with their namespace.

use std::collections::BTreeMap;

use plimsoll_engine::{
    json::{items, text},
    site::ObjectKey,
};
use serde_json::{Value, json};

use super::{
    hand_over::{Shared, awaits_adoption},
    plan::{Component, CopiedKind, Kind},
    reconcile::Reconciler,
    report::Result,
    temp_copy::{is_temp_copy, is_used, rbac_copy_name},
};
use crate::shared::references::{RBAC, accounts};

/// The groups that every ServiceAccount is in.
const EVERY_ACCOUNT: [&str; 2] = ["system:serviceaccounts", "system:authenticated"];
const BINDINGS: [(&str, &str); 2] = [(RBAC, "ClusterRoleBinding"), (RBAC, "RoleBinding")];

/// Whether `role` changes when `handed` does. Aggregation copies rules as they are, at any depth.
fn depends_on(role: &Value, handed: &Value) -> bool {
    let is_included = |rule: &Value| items(&role["rules"]).contains(rule);
    ObjectKey::of(role) == ObjectKey::of(handed)
        || (role["aggregationRule"].is_object()
            && handed["kind"] == "ClusterRole"
            && items(&handed["rules"]).iter().any(is_included))
}

/// Whether `role` allows `get` on the named object of a core resource.
fn allows_get(role: &Value, resource: &str, name: &str) -> bool {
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

/// A role and its binding, both called `name`. They are cluster-scoped if `namespace` is `None`.
fn rbac_pair(namespace: Option<&str>, name: &str, rules: Value, subjects: &[Value]) -> [Value; 2] {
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
    /// Copies each binding of the old installation whose permissions `handed` could change.
    pub(super) async fn copy_rbac(&mut self, handed: &[Shared<'_>], running: &[Value]) -> Result {
        let handed: Vec<_> = handed.iter().filter(|it| it.1["apiVersion"] == RBAC).collect();
        if handed.is_empty() {
            return Ok(());
        }
        let cluster_roles = self.cluster.list(&Kind::new(RBAC, "ClusterRole"), "").await?;
        let cluster_roles: BTreeMap<_, _> =
            cluster_roles.iter().map(|it| (text(&it["metadata"]["name"]), it)).collect();
        let bindings = self.cluster.list_all(&BINDINGS, "").await?;
        for binding in bindings.iter().filter(|it| !is_temp_copy(it)) {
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
            // A Role cannot have `nonResourceURLs`, and a RoleBinding never grants them.
            let is_granted =
                |rule: &&Value| key.namespace.is_empty() || rule["nonResourceURLs"].is_null();
            let rules = items(&role["rules"]).iter().filter(is_granted).cloned().collect();
            let name = rbac_copy_name(&key.namespace, &key.name);
            let [role_copy, copy] = rbac_pair(key.namespace(), &name, rules, &subjects);
            let by_role = handed.iter().filter(|it| depends_on(&role, &it.1));
            let is_running = |old: &Component| running.iter().any(|it| old.selects(it));
            let mut causes = own.into_iter().chain(by_role).map(|it| it.0);
            if let Some(component) = causes.find(|it| is_running(it) || is_used(&copy, running)) {
                self.add_copy(component, role_copy, "working").await?;
                self.add_copy(component, copy, "working").await?;
            }
        }
        Ok(())
    }

    /// Lets the old Pods read the copy of each of `moved` whose original they may read. Call it
    /// before changing references to name the copies.
    pub(super) async fn grant_reads(&mut self, kind: CopiedKind, moved: &[ObjectKey]) -> Result {
        if moved.is_empty() {
            return Ok(());
        }
        let (running, resource) = (self.running().await?, kind.as_ref().to_lowercase() + "s");
        let (target, roles) = (&self.plan.namespace, Kind::new(RBAC, "Role"));
        for legacy in self.namespaces() {
            let Some(component) = self.components().find(|it| it.namespace == *legacy) else {
                continue;
            };
            for binding in self.cluster.list(&Kind::new(RBAC, "RoleBinding"), legacy).await? {
                if !is_used(&binding, &running) {
                    continue;
                }
                let [kind, name] = ["kind", "name"].map(|it| text(&binding["roleRef"][it]));
                let role = self.cluster.get(&Kind::new(RBAC, kind), legacy, name).await?;
                let role = role.unwrap_or_default();
                let is_readable = |it: &&ObjectKey| {
                    it.namespace == *legacy && allows_get(&role, &resource, &it.name)
                };
                let names: Vec<_> = moved.iter().filter(is_readable).map(|it| &it.name).collect();
                if names.is_empty() {
                    continue;
                }
                let rule = json!({"apiGroups": [""], "resources": [resource], "resourceNames": names, "verbs": ["get"]});
                let name = rbac_copy_name(legacy, text(&binding["metadata"]["name"]));
                let subjects = self.legacy_subjects(&binding, false);
                for copy in rbac_pair(Some(target), &name, json!([rule]), &subjects) {
                    self.add_copy(component, copy, "reading its data").await?;
                }
                // An earlier reference may have created the Role for other objects.
                if let Some(live) = self.cluster.get(&roles, target, &name).await?
                    && !names.iter().all(|it| allows_get(&live, &resource, it))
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

    /// The subjects of `binding` that belong to the old installation.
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
                // A user or a group, such as an agent with a client certificate.
                None => found.extend(is_handed_over.then(|| subject.clone())),
            }
        }
        found
    }

    /// Removes the accounts of `namespace` from all bindings, so that a new namespace of that name
    /// does not inherit their permissions.
    pub(super) async fn unbind(&mut self, namespace: &str) -> Result {
        let purpose = format!("unbinds the accounts of `{namespace}`");
        for live in self.cluster.list_all(&BINDINGS, "").await? {
            let is_other =
                |it: &&Value| accounts(it, &live).is_none_or(|it| it.namespace != namespace);
            let others: Vec<_> = items(&live["subjects"]).iter().filter(is_other).collect();
            // In a real pass, the new component would have replaced the subjects by now.
            let is_adopted = self.is_dry_run() && awaits_adoption(&live);
            let has_accounts = others.len() < items(&live["subjects"]).len();
            if has_accounts && live["metadata"]["namespace"] != namespace && !is_adopted {
                let mut after = live.clone();
                after["subjects"] = json!(others);
                self.update(&live, &after, &purpose).await?;
            }
        }
        Ok(())
    }
}
