//! Whether a component's successor is far enough for the old one to go.

use std::net::IpAddr;

use ipnet::IpNet;
use plimsoll_engine::{
    json::{is_terminating, items, text},
    site::{HASH_ANNOTATION, ObjectKey, payload_hash},
};
use plimsoll_kube::health::{self, Health};
use serde_json::Value;

use super::{
    plan::{Component, Config, Kind, RequiredState, Workload, WorkloadKind, field, instance_name},
    reconcile::Reconciler,
    report::{Obstacle, Result},
};

fn closed<T>(reason: String) -> Result<T> {
    Err(Obstacle::waiting(reason))
}

impl Reconciler<'_> {
    pub(super) async fn gate(&self, component: &Component) -> Result {
        let instances = self.instances(component).await?;
        if let Some(each) = component.for_each.as_ref().filter(|_| instances.is_empty()) {
            let which =
                each.when.as_ref().map(|path| format!(" with `{path}`")).unwrap_or_default();
            return closed(format!("there is no {}{which}", each.kind.kind));
        }
        let mut read = Vec::new();
        if let Some(config) = &component.config {
            read.extend(self.config_source(component, config).await?);
        }
        let source = read.first().cloned();
        for instance in &instances {
            let mut hash = None;
            if let Some(config) = &component.config {
                let target = self.existing("v1", "ConfigMap", &config.target(instance)).await?;
                if let Some(source) = &source
                    && config.fingerprint(source)? != config.fingerprint(&target)?
                {
                    return closed(format!(
                        "{} differs from {}",
                        ObjectKey::of(&target),
                        ObjectKey::of(source)
                    ));
                }
                hash = Some(payload_hash(&target));
                read.push(target);
            }
            for workload in &component.gate {
                self.check_workload(workload, instance, hash.as_deref()).await?;
            }
        }
        // What was found of the workloads holds only for the configuration that was read first.
        for earlier in &read {
            let key = ObjectKey::of(earlier);
            let now = self.cluster.get_live(earlier).await?;
            if now.is_none_or(|it| {
                it["metadata"]["resourceVersion"] != earlier["metadata"]["resourceVersion"]
            }) {
                return closed(format!("{key} has just changed"));
            }
        }
        Ok(())
    }

    async fn config_source(&self, component: &Component, config: &Config) -> Result<Option<Value>> {
        let (kind, namespace) = (Kind::new("v1", "ConfigMap"), &component.namespace);
        let source = self.cluster.get(&kind, namespace, &config.name).await?;
        if source.is_none()
            && self.namespace(namespace).await?.is_some_and(|it| !is_terminating(&it))
        {
            return closed(format!("{} does not exist", kind.key(namespace, &config.name)));
        }
        Ok(source)
    }

    /// An object of the target namespace.
    async fn existing(&self, api_version: &str, kind: &str, name: &str) -> Result<Value> {
        let kind = Kind::new(api_version, kind);
        let key = kind.key(&self.plan.namespace, name);
        match self.cluster.get(&kind, &key.namespace, name).await? {
            None => closed(format!("{key} does not exist")),
            Some(live) if is_terminating(&live) => closed(format!("{key} is being deleted")),
            Some(live) => Ok(live),
        }
    }

    pub(super) async fn check_workload(
        &self,
        wanted: &Workload,
        instance: &Value,
        hash: Option<&str>,
    ) -> Result {
        let name = instance_name(&wanted.name, instance);
        let live = self.existing("apps/v1", wanted.kind.as_str(), &name).await?;
        let (key, carried) = (
            ObjectKey::of(&live),
            &live["spec"]["template"]["metadata"]["annotations"][HASH_ANNOTATION],
        );
        if !wanted.unconfigured && hash.is_some_and(|hash| carried != hash) {
            return closed(format!(
                "{key} does not have the hash of the migrated configuration yet"
            ));
        }
        if wanted.state == RequiredState::Exists {
            return Ok(());
        }
        if let Health::InProgress(why) | Health::Failed(why) = health::of(&live) {
            return closed(format!("{key} {why}"));
        }
        let pods = match wanted.kind {
            WorkloadKind::DaemonSet => {
                live["status"]["desiredNumberScheduled"].as_i64().unwrap_or(0)
            }
            _ => live["spec"]["replicas"].as_i64().unwrap_or(1),
        };
        match &wanted.node_cidrs {
            _ if pods > 0 => Ok(()),
            None => closed(format!("{key} wants no Pods")),
            Some(path) => match self.node_within(instance, path).await? {
                None => Ok(()),
                Some(node) => closed(format!(
                    "{key} wants no Pods, but {node} is within `{path}` of {}",
                    ObjectKey::of(instance)
                )),
            },
        }
    }

    /// A Node with an internal address in one of the networks at `path`.
    async fn node_within(&self, instance: &Value, path: &str) -> Result<Option<ObjectKey>> {
        let parse = |all: &Vec<Value>| all.iter().map(|it| text(it).parse().ok()).collect();
        let Some::<Vec<IpNet>>(networks) = field(instance, path).as_array().and_then(parse) else {
            return closed(format!(
                "`{path}` of {} is not a list of networks",
                ObjectKey::of(instance)
            ));
        };
        let is_within = |address: &Value| {
            address["type"] == "InternalIP"
                && text(&address["address"]).parse().is_ok_and(|ip: IpAddr| {
                    networks.iter().any(|it| it.contains(&ip.to_canonical()))
                })
        };
        let nodes = self.cluster.list(&Kind::new("v1", "Node"), "").await?;
        Ok(nodes
            .iter()
            .find(|node| items(&node["status"]["addresses"]).iter().any(is_within))
            .map(ObjectKey::of))
    }
}
