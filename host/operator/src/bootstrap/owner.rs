//! The Machine or MachinePool that a NodeConfig is for, and its Cluster.
//!
//! They are read as plain JSON, in the version of the owner reference: v1beta1 or v1beta2.

use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};
use plimsoll_engine::json::items;
use plimsoll_kube::{api, health::condition};
use serde_json::Value;

use super::problem::{Reason, Result, Stop, failed};
use crate::shared::token::is_node_name;

const GROUP: &str = "cluster.x-k8s.io";
pub(super) const CLUSTER_LABEL: &str = "cluster.x-k8s.io/cluster-name";
const CONTROL_PLANE_LABEL: &str = "cluster.x-k8s.io/control-plane";

pub(super) struct Owner {
    object: DynamicObject,
    cluster: DynamicObject,
    pub(super) is_pool: bool,
}

impl Owner {
    pub(super) async fn find(client: &Client, config: &DynamicObject) -> Result<Self> {
        let reference = config.owner_references().iter().find_map(|owner| {
            let version = owner.api_version.strip_prefix(GROUP)?.strip_prefix('/')?;
            matches!(&owner.kind[..], "Machine" | "MachinePool").then_some((owner, version))
        });
        let (reference, version) = reference.ok_or(Reason::WaitingForOwner.because(
            "no Machine or MachinePool owns this yet (without Cluster API, set `standalone: true`)",
        ))?;
        let namespace = config.namespace().unwrap_or_default();
        let kind_of = |kind| GroupVersionKind::gvk(GROUP, version, kind);
        let (kind, name) = (reference.kind.as_str(), &reference.name);
        let waiting = |what| Reason::WaitingForOwner.because(format!("the {kind} `{name}` {what}"));
        let object = read(client, &namespace, kind_of(kind), name).await?;
        let object = object.filter(|object| object.metadata.uid.as_ref() == Some(&reference.uid));
        let object = object.ok_or_else(|| waiting("does not exist"))?;
        let is_pool = kind == "MachinePool";

        // A NodeConfig's author can claim any owner, so the owner must refer back to it.
        let named = &machine_spec(&object, is_pool)["bootstrap"]["configRef"];
        let group = named["apiGroup"].as_str().or(named["apiVersion"].as_str());
        if group.and_then(|group| group.split('/').next()) != Some("plimsoll.dev")
            || named["kind"] != "NodeConfig"
            || named["name"] != config.name_any()
        {
            return Err(waiting("does not name this in its `bootstrap.configRef`"));
        }
        let name = object.data["spec"]["clusterName"].as_str().unwrap_or_default();
        let cluster = read(client, &namespace, kind_of("Cluster"), name).await?;
        let missing = format!("the Cluster `{name}` does not exist");
        let cluster = cluster.ok_or(Reason::WaitingForCluster.because(missing))?;
        Ok(Self { object, cluster, is_pool })
    }

    pub(super) fn cluster_name(&self) -> String {
        self.cluster.name_any()
    }

    pub(super) fn check_unpaused(&self) -> Result {
        match self.cluster.data["spec"]["paused"] == true {
            true => Err(Stop::Paused(format!("the Cluster `{}` is paused", self.cluster_name()))),
            false => Ok(()),
        }
    }

    /// A pool never is, whatever its labels.
    pub(super) fn is_control_plane(&self) -> bool {
        !self.is_pool && self.object.labels().contains_key(CONTROL_PLANE_LABEL)
    }

    /// Fails unless there is a control plane for the machine to join.
    pub(super) fn check_joinable(&self) -> Result {
        let status = &self.cluster.data["status"];
        if status["initialization"]["controlPlaneInitialized"] == true
            || condition(&self.cluster.data, "ControlPlaneInitialized", "True").is_some()
        {
            return Ok(());
        }
        let name = self.cluster_name();
        let hint = match self.is_control_plane() {
            true => " (a NodeConfig joins a control plane, but does not create one)",
            false => "",
        };
        Err(Reason::WaitingForControlPlane.because(format!(
            "the control plane of the Cluster `{name}` is not initialized yet{hint}"
        )))
    }

    pub(super) fn version(&self) -> Option<&str> {
        machine_spec(&self.object, self.is_pool)["version"].as_str().filter(|it| !it.is_empty())
    }

    pub(super) fn endpoint(&self) -> Option<String> {
        let endpoint = &self.cluster.data["spec"]["controlPlaneEndpoint"];
        let host = endpoint["host"].as_str().filter(|host| !host.is_empty())?;
        let port = endpoint["port"].as_u64().filter(|port| *port > 0)?;
        Some(match host.contains(':') && !host.starts_with('[') {
            true => format!("[{host}]:{port}"),
            false => format!("{host}:{port}"),
        })
    }

    /// Whether every machine has a node, so that none is still booting with the current token.
    pub(super) fn has_all_nodes(&self) -> bool {
        let (spec, status) = (&self.object.data["spec"], &self.object.data["status"]);
        match self.is_pool {
            true => {
                items(&status["nodeRefs"]).len() as u64 == spec["replicas"].as_u64().unwrap_or(1)
            }
            false => status["nodeRef"]["name"].is_string(),
        }
    }
}

fn machine_spec(owner: &DynamicObject, is_pool: bool) -> &Value {
    if is_pool { &owner.data["spec"]["template"]["spec"] } else { &owner.data["spec"] }
}

async fn read(
    client: &Client,
    namespace: &str,
    gvk: GroupVersionKind,
    name: &str,
) -> Result<Option<DynamicObject>> {
    // Both become part of a URL, and the API server validates neither in an owner reference.
    if !is_node_name(&gvk.version) || !is_node_name(name) {
        return Ok(None);
    }
    let resource = ApiResource::from_gvk(&gvk);
    let objects = Api::<DynamicObject>::namespaced_with(client.clone(), namespace, &resource);
    match api::call(api::raw(&objects).get(name)).await {
        Ok(object) => Ok(object.outline()),
        Err(error) if error.is_not_found() => Ok(None),
        Err(error) => Err(failed(&format!("read the {} `{name}`", gvk.kind), &error)),
    }
}
