//! A component's ConfigMap, which replaces the defaults of its successor but nobody's edit.

use plimsoll_engine::{
    json::{is_terminating, remove},
    site::{ObjectKey, payload_hash},
};
use serde_json::{Value, json};

use super::{
    plan::{Component, Config, Kind, field, instance_name},
    reconcile::Reconciler,
    report::{Obstacle, Result},
};
use crate::shared::config_file;

/// On the new ConfigMap: the [`Config::fingerprint`] of what was last put into it.
const MIGRATED: &str = "plimsoll.dev/migrated";

impl Config {
    pub(super) fn target(&self, instance: &Value) -> String {
        instance_name(self.to.as_ref().unwrap_or(&self.name), instance)
    }

    /// `source` with each kept key as `value` gives it.
    fn merged(&self, source: &Value, value: impl Fn(&[String]) -> Option<Value>) -> Result<Value> {
        let mut merged = source.clone();
        for kept in &self.keep {
            let path: Vec<_> = kept.split('/').map(String::from).collect();
            let (Some((key, inside)), Some(value)) = (path.split_first(), value(&path)) else {
                continue;
            };
            let file = merged["data"][key].as_str().unwrap_or_default();
            let changed = match inside {
                [] => Some(value),
                _ => config_file::set(file, inside, value).map(Value::from),
            };
            merged["data"][key] = changed.ok_or_else(|| {
                let source = ObjectKey::of(source);
                Obstacle::blocked(format!("`{key}` of {source} is not a YAML or JSON map"))
            })?;
        }
        Ok(merged)
    }

    /// The same for two ConfigMaps that differ only in the kept keys.
    pub(super) fn fingerprint(&self, object: &Value) -> Result<String> {
        Ok(payload_hash(&self.merged(object, |_| Some("".into()))?))
    }
}

impl Reconciler<'_> {
    /// The objects that `component` has a new instance for; one null if it has just one.
    pub(super) async fn instances(&self, component: &Component) -> Result<Vec<Value>> {
        let Some(each) = &component.for_each else { return Ok(vec![Value::Null]) };
        let mut all = self.cluster.list(&each.kind, &self.plan.namespace).await?;
        all.retain(|it| {
            !is_terminating(it) && each.when.as_ref().is_none_or(|path| *field(it, path) == true)
        });
        Ok(all)
    }

    /// Says whether `source` is a component's ConfigMap that has somewhere to go.
    pub(super) async fn carry_config(&mut self, source: &Value) -> Result<bool> {
        let (key, mut is_carried) = (ObjectKey::of(source), false);
        for component in self.components() {
            let is_it = |config: &&Config| {
                key == ObjectKey::new("", "ConfigMap", &component.namespace, &config.name)
            };
            let Some(config) = component.config.as_ref().filter(is_it) else { continue };
            for instance in self.instances(component).await? {
                self.configure(config, source, &config.target(&instance)).await?;
                is_carried = true;
            }
        }
        Ok(is_carried)
    }

    async fn configure(&mut self, config: &Config, source: &Value, name: &str) -> Result {
        let (from, namespace) = (ObjectKey::of(source), &self.plan.namespace);
        let live = self.cluster.get(&Kind::of(source), namespace, name).await?;
        let fresh = || json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": namespace, "name": name}});
        let mut after = live.clone().unwrap_or_else(fresh);
        let (to, wanted) = (ObjectKey::of(&after), config.fingerprint(source)?);
        if is_terminating(&after) {
            return Err(Obstacle::waiting(format!("{to} is being deleted")));
        }
        let present = config.fingerprint(&after).ok();
        match after["metadata"]["annotations"][MIGRATED].as_str() {
            Some(last) if last == wanted => return Ok(()),
            _ if present.as_ref() == Some(&wanted) && live.is_some() => {}
            Some(last) if present.as_deref() != Some(last) => {
                return Err(Obstacle::blocked(format!(
                    "{from} and {to} have both been edited since the copy; make the two agree"
                )));
            }
            _ => {
                let merged = config
                    .merged(source, |path| plimsoll_engine::site::managed_value(&after, path))?;
                for part in ["data", "binaryData"] {
                    remove(&mut after, part);
                    if !merged[part].is_null() {
                        after[part] = merged[part].clone();
                    }
                }
            }
        }
        after["metadata"]["annotations"][MIGRATED] = wanted.into();
        let purpose = format!("the data of `{}/{}`", from.namespace, from.name);
        match &live {
            Some(live) => self.update(live, &after, &purpose).await,
            None => self.create(&after, &purpose).await,
        }
    }
}
