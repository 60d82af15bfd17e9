//! The second stage: copies Secrets and ConfigMaps into the target namespace.

use std::collections::BTreeSet;

use plimsoll_engine::{
    json::{is_terminating, label, remove},
    site::{ObjectKey, managed_value, payload_hash},
};
use serde_json::{Value, json};

use super::{
    plan::{Component, Config, CopiedKind, Kind, field, instance_name},
    reconcile::Reconciler,
    report::{Result, blocked, summarize, waiting},
};
use crate::shared::config_file;

/// An annotation on the new ConfigMap: the [`Config::fingerprint`] of the data last copied.
const MIGRATED: &str = "plimsoll.dev/migrated";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Whether Kubernetes or the operator generated `object` for its namespace, so it needs no copy.
fn is_generated(object: &Value) -> bool {
    object["type"] == "kubernetes.io/service-account-token"
        || (object["kind"] == "ConfigMap" && object["metadata"]["name"] == "kube-root-ca.crt")
        || label(object, "app.kubernetes.io/managed-by") == Some("plimsoll")
}

/// The names of the keys and fields in which two Secrets or ConfigMaps differ.
fn differences(one: &Value, other: &Value) -> Vec<String> {
    let mut found = Vec::new();
    for part in ["data", "binaryData"] {
        let keys = [one, other].into_iter().filter_map(|it| it[part].as_object());
        let keys: BTreeSet<_> = keys.flat_map(|it| it.keys()).collect();
        let changed = keys.into_iter().filter(|key| one[part].get(key) != other[part].get(key));
        found.extend(changed.map(|key| format!("the key `{key}`")));
    }
    found.extend((one["type"] != other["type"]).then(|| "`type`".into()));
    let [one, other] = [one, other].map(|it| it["immutable"] == true);
    found.extend((one != other).then(|| "`immutable`".into()));
    found
}

impl Config {
    pub(super) fn target(&self, instance: &Value) -> String {
        instance_name(self.to.as_ref().unwrap_or(&self.name), instance)
    }

    /// Returns `source` with each key of `keep` set to the result of `value`.
    fn merged(&self, source: &Value, value: impl Fn(&[String]) -> Option<Value>) -> Result<Value> {
        let (mut merged, from) = (source.clone(), ObjectKey::of(source));
        for kept in &self.keep {
            let path: Vec<_> = kept.split('/').map(String::from).collect();
            let (Some(key), Some(value)) = (path.first(), value(&path)) else { continue };
            let file = merged["data"][key].as_str().unwrap_or_default();
            let changed = match &path[1..] {
                [] => Some(value),
                inside => config_file::set(file, inside, value).map(Value::from),
            };
            let Some(changed) = changed else {
                return blocked(format!("`{key}` of {from} is not a YAML or JSON map"));
            };
            merged["data"][key] = changed;
        }
        Ok(merged)
    }

    /// A hash of the ConfigMap's data that ignores the keys of `keep`.
    pub(super) fn fingerprint(&self, object: &Value) -> Result<String> {
        Ok(payload_hash(&self.merged(object, |_| Some("".into()))?))
    }
}

impl Reconciler<'_> {
    pub(super) async fn copy_all(&mut self) -> Result {
        for namespace in self.namespaces() {
            for kind in [CopiedKind::Secret, CopiedKind::ConfigMap] {
                for source in self.cluster.list(&Kind::new("v1", kind.as_ref()), namespace).await? {
                    let copied = self.migrate_data(&source).await;
                    self.report(copied)?;
                }
            }
        }
        Ok(())
    }

    /// Copies a Secret or a ConfigMap as the plan requires, so that it can be deleted.
    pub(super) async fn migrate_data(&mut self, source: &Value) -> Result {
        let (key, mut is_config) = (ObjectKey::of(source), false);
        for component in self.components() {
            let Some(config) = &component.config else { continue };
            if key == ObjectKey::new("", "ConfigMap", &component.namespace, &config.name) {
                for instance in self.instances(component).await? {
                    self.copy_config(config, source, &config.target(&instance)).await?;
                    is_config = true;
                }
            }
        }
        let is_skipped = self.plan.copy.skip.iter().any(|it| it.matches(source));
        if is_config || is_skipped || is_generated(source) {
            return Ok(());
        }
        self.copy(source).await
    }

    pub(super) async fn copy(&mut self, source: &Value) -> Result {
        let (from, kind) = (ObjectKey::of(source), Kind::of(source));
        let to = kind.key(&self.plan.namespace, &from.name);
        let Some(target) = self.cluster.get(&kind, &to.namespace, &to.name).await? else {
            let mut copy = source.clone();
            copy["metadata"] = json!({"namespace": to.namespace, "name": to.name});
            for part in ["labels", "annotations"] {
                copy["metadata"][part] = source["metadata"][part].clone();
            }
            remove(&mut copy["metadata"]["annotations"], LAST_APPLIED);
            return self.create(&copy, &format!("copied from `{}`", from.namespace)).await;
        };
        match differences(source, &target).as_slice() {
            _ if is_terminating(&target) => waiting(format!("{to} is being deleted")),
            [] => Ok(()),
            keys => blocked(format!(
                "{to} differs from {from} in {}; delete the one that is wrong, or skip it",
                summarize(keys)
            )),
        }
    }

    /// The `forEach` objects of `component`, or a single null if it has no `forEach`.
    pub(super) async fn instances(&self, component: &Component) -> Result<Vec<Value>> {
        let Some(each) = &component.for_each else { return Ok(vec![Value::Null]) };
        let mut all = self.cluster.list(&each.kind, &self.plan.namespace).await?;
        let is_enabled = |it: &Value| each.when.as_ref().is_none_or(|on| *field(it, on) == true);
        all.retain(|it| !is_terminating(it) && is_enabled(it));
        Ok(all)
    }

    /// Replaces the defaults in the new ConfigMap `name`, but never a user's edit.
    async fn copy_config(&mut self, config: &Config, source: &Value, name: &str) -> Result {
        let (from, namespace) = (ObjectKey::of(source), &self.plan.namespace);
        let live = self.cluster.get(&Kind::of(source), namespace, name).await?;
        let fresh = || json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": namespace, "name": name}});
        let mut after = live.clone().unwrap_or_else(fresh);
        let (to, desired) = (ObjectKey::of(&after), config.fingerprint(source)?);
        if is_terminating(&after) {
            return waiting(format!("{to} is being deleted"));
        }
        let current = config.fingerprint(&after).ok();
        match after["metadata"]["annotations"][MIGRATED].as_str() {
            Some(last) if last == desired => return Ok(()),
            _ if current.as_ref() == Some(&desired) && live.is_some() => {}
            Some(last) if current.as_deref() != Some(last) => {
                return blocked(format!(
                    "{from} and {to} have both been edited since the copy; make the two agree"
                ));
            }
            _ => {
                let merged = config.merged(source, |path| managed_value(&after, path))?;
                for part in ["data", "binaryData"] {
                    remove(&mut after, part);
                    if !merged[part].is_null() {
                        after[part] = merged[part].clone();
                    }
                }
            }
        }
        after["metadata"]["annotations"][MIGRATED] = desired.into();
        let purpose = format!("the data of `{}/{}`", from.namespace, from.name);
        match &live {
            Some(live) => self.update(live, &after, &purpose).await,
            None => self.create(&after, &purpose).await,
        }
    }
}
