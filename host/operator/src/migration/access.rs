//! The rights of the legacy accounts: kept while they run, and taken away with their namespace.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    bridge::{is_bridge, rights_name},
    hand_over::{Handed, awaits_adoption},
    pass::Pass,
    plan::Kind,
    report::Result,
};
use crate::{
    json::{items, text},
    references::{RBAC, accounts},
    sites::Key,
};

/// The groups that every ServiceAccount is in.
const EVERY_ACCOUNT: [&str; 2] = ["system:serviceaccounts", "system:authenticated"];

/// Whether `role` changes when `handed` does. Aggregation copies rules as they are, at any depth.
fn depends_on(role: &Value, handed: &Value) -> bool {
    let is_included = |rule: &Value| items(&role["rules"]).contains(rule);
    Key::of(role) == Key::of(handed)
        || (role["aggregationRule"].is_object()
            && handed["kind"] == "ClusterRole"
            && items(&handed["rules"]).iter().any(is_included))
}

impl Pass<'_> {
    async fn bindings(&self) -> Result<Vec<Value>> {
        let mut all = self.cluster.list(&Kind::new(RBAC, "ClusterRoleBinding"), "").await?;
        all.extend(self.cluster.list(&Kind::new(RBAC, "RoleBinding"), "").await?);
        Ok(all)
    }

    /// Bridges every binding by which the old installation has a right that `handed` could change.
    pub(super) async fn bridge_rights(
        &mut self,
        handed: &[Handed<'_>],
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
            let key = Key::of(binding);
            let own = handed.iter().find(|it| Key::of(&it.1) == key);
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
            let (name, kind) =
                (rights_name(&key.namespace, &key.name), key.kind.trim_end_matches("Binding"));
            let metadata = json!({"name": name, "namespace": key.namespace()});
            let copy = json!({
                "apiVersion": RBAC,
                "kind": key.kind,
                "metadata": metadata,
                "roleRef": {"apiGroup": key.group, "kind": kind, "name": name},
                "subjects": subjects,
            });
            let mut causes =
                own.into_iter().chain(handed.iter().filter(|it| depends_on(&role, &it.1)));
            let Some((component, _)) = causes.find(|it| it.0.needs(&copy, running)) else {
                continue;
            };
            // A Role cannot have these, and a RoleBinding never gave them.
            let is_given = |rule: &&Value| kind != "Role" || rule["nonResourceURLs"].is_null();
            let rules: Vec<_> = items(&role["rules"]).iter().filter(is_given).collect();
            let role =
                json!({"apiVersion": RBAC, "kind": kind, "metadata": metadata, "rules": rules});
            self.add_bridge(component, role, "working").await?;
            self.add_bridge(component, copy, "working").await?;
        }
        Ok(())
    }

    /// The part of a binding's subjects that is the old installation's.
    fn legacy_subjects(&self, binding: &Value, is_handed_over: bool) -> Vec<Value> {
        let mut found = Vec::new();
        for subject in items(&binding["subjects"]) {
            match accounts(subject, binding) {
                Some(accounts) if !self.is_legacy(accounts.namespace) => {}
                Some(_) => found.push(subject.clone()),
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
            let is_foreseen = self.is_rehearsal() && awaits_adoption(&live);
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
