//! Checks a component's `gate`: whether its successor is ready for the old one to be deleted.

use std::net::IpAddr;

use ipnet::IpNet;
use plimsoll_engine::{
    json::{is_terminating, items, text},
    site::{HASH_ANNOTATION, ObjectKey, payload_hash},
};
use plimsoll_kube::health::{self, Health};
use serde_json::Value;

use super::{
    plan::{Component, Kind, RequiredState, Workload, WorkloadKind, field, instance_name},
    reconcile::Reconciler,
    report::{Result, waiting},
};

impl Reconciler<'_> {
    pub(super) async fn gate(&self, component: &Component) -> Result {
        let instances = self.instances(component).await?;
        if let Some(each) = component.for_each.as_ref().filter(|_| instances.is_empty()) {
            let which = each.when.as_ref().map(|path| format!(" with `{path}`"));
            return waiting(format!("there is no {}{}", each.kind.kind, which.unwrap_or_default()));
        }
        let source = self.config_source(component).await?;
        let mut read = Vec::from_iter(source.clone());
        for instance in &instances {
            let mut hash = None;
            if let Some(config) = &component.config {
                let target = self.existing("v1", "ConfigMap", &config.target(instance)).await?;
                if let Some(source) = &source
                    && config.fingerprint(source)? != config.fingerprint(&target)?
                {
                    let [from, to] = [source, &target].map(ObjectKey::of);
                    return waiting(format!("{to} differs from {from}"));
                }
                hash = Some(payload_hash(&target));
                read.push(target);
            }
            for workload in &component.gate {
                self.check_workload(workload, instance, hash.as_deref()).await?;
            }
        }
        // The workload checks are valid only if no ConfigMap has changed since it was read.
        for earlier in &read {
            let now = self.cluster.get_live(earlier).await?;
            let version = &earlier["metadata"]["resourceVersion"];
            if now.is_none_or(|it| it["metadata"]["resourceVersion"] != *version) {
                return waiting(format!("{} has just changed", ObjectKey::of(earlier)));
            }
        }
        Ok(())
    }

    async fn config_source(&self, component: &Component) -> Result<Option<Value>> {
        let Some(config) = &component.config else { return Ok(None) };
        let (kind, namespace) = (Kind::new("v1", "ConfigMap"), &component.namespace);
        let source = self.cluster.get(&kind, namespace, &config.name).await?;
        if source.is_none()
            && self.namespace(namespace).await?.is_some_and(|it| !is_terminating(&it))
        {
            return waiting(format!("{} does not exist", kind.key(namespace, &config.name)));
        }
        Ok(source)
    }

    /// Reads an object in the target namespace. Fails if it is absent or being deleted.
    async fn existing(&self, api_version: &str, kind: &str, name: &str) -> Result<Value> {
        let kind = Kind::new(api_version, kind);
        let key = kind.key(&self.plan.namespace, name);
        match self.cluster.get(&kind, &key.namespace, name).await? {
            None => waiting(format!("{key} does not exist")),
            Some(live) if is_terminating(&live) => waiting(format!("{key} is being deleted")),
            Some(live) => Ok(live),
        }
    }

    pub(super) async fn check_workload(
        &self,
        required: &Workload,
        instance: &Value,
        hash: Option<&str>,
    ) -> Result {
        let name = instance_name(&required.name, instance);
        let live = self.existing("apps/v1", required.kind.as_ref(), &name).await?;
        let (key, status) = (ObjectKey::of(&live), &live["status"]);
        let pod_hash = &live["spec"]["template"]["metadata"]["annotations"][HASH_ANNOTATION];
        if !required.unconfigured && hash.is_some_and(|hash| pod_hash != hash) {
            return waiting(format!(
                "{key} does not have the hash of the migrated configuration yet"
            ));
        }
        if required.state == RequiredState::Exists {
            return Ok(());
        }
        if let Health::InProgress(why) | Health::Failed(why) = health::of(&live) {
            return waiting(format!("{key} {why}"));
        }
        let pods = match required.kind {
            WorkloadKind::DaemonSet => status["desiredNumberScheduled"].as_i64().unwrap_or(0),
            _ => live["spec"]["replicas"].as_i64().unwrap_or(1),
        };
        match &required.node_cidrs {
            _ if pods > 0 => Ok(()),
            None => waiting(format!("{key} wants no Pods")),
            Some(path) => self.check_no_nodes(&key, instance, path).await,
        }
    }

    /// Fails if a Node has an internal address in one of the networks at `path` of `instance`.
    async fn check_no_nodes(&self, workload: &ObjectKey, instance: &Value, path: &str) -> Result {
        let source = format!("`{path}` of {}", ObjectKey::of(instance));
        let parse = |all: &Vec<Value>| all.iter().map(|it| text(it).parse().ok()).collect();
        let Some::<Vec<IpNet>>(networks) = field(instance, path).as_array().and_then(parse) else {
            return waiting(format!("{source} is not a list of networks"));
        };
        let contains = |ip: IpAddr| networks.iter().any(|it| it.contains(&ip.to_canonical()));
        let is_within = |address: &Value| {
            address["type"] == "InternalIP" && text(&address["address"]).parse().is_ok_and(contains)
        };
        for node in self.cluster.list(&Kind::new("v1", "Node"), "").await? {
            if items(&node["status"]["addresses"]).iter().any(is_within) {
                let node = ObjectKey::of(&node);
                return waiting(format!("{workload} wants no Pods, but {node} is within {source}"));
            }
        }
        Ok(())
    }
}
