//! Installing and upgrading.

use std::time::Duration;

use anyhow::{Result, ensure};
use kube::{
    Client,
    api::{DeleteParams, Patch},
};
use plimsoll_engine::json::{is_terminating, items, text};
use plimsoll_kube::apply::{Applier, Reference};
use plimsoll_runtime::settings::Settings;
use serde_json::{Value, json};

use super::{CONFIG, DEFAULT_NAMESPACE, MOUNT_LABEL, NAME, Progress, record::Record, rollout};
use crate::shared::references::RBAC;

/// This differs from the operator's field manager, whose fields an installation must not remove.
const FIELD_MANAGER: &str = "plimsoll-install";
const REPAIR_TOKEN: &str = "plimsoll.dev/crd-repair-token";

/// The operator's installation in a cluster, which need not exist yet.
pub struct Installation {
    /// The namespace that the operator runs in, or will run in.
    pub namespace: String,
    pub(super) cluster: Applier,
    pub(super) record: Option<Record>,
    deployment: Option<Value>,
    config: Settings,
}

/// The namespace of the ServiceAccount in the operator's ClusterRoleBinding.
pub(super) async fn installed_namespace(cluster: &Applier) -> Result<Option<String>> {
    let target = Reference::new(RBAC, "ClusterRoleBinding", "", NAME);
    let binding = cluster.get(&target).await?.unwrap_or_default();
    Ok(items(&binding["subjects"]).iter().find_map(|it| it["namespace"].as_str()).map(String::from))
}

impl Installation {
    /// Reads the installation in `namespace`, or by default wherever it is. Nothing is written.
    pub async fn find(client: Client, namespace: Option<String>) -> Result<Self> {
        let cluster = Applier::new(client, FIELD_MANAGER);
        let current = installed_namespace(&cluster).await?;
        // Two operators would overwrite each other's ClusterRoles and webhooks.
        if let (Some(asked), Some(current)) = (&namespace, &current)
            && asked != current
        {
            ensure!(
                cluster.get(&rollout::deployment(current)).await?.is_none(),
                "the operator is in the namespace `{current}`, not `{asked}`, and a cluster has only one"
            );
        }
        let namespace = namespace.or(current).unwrap_or_else(|| DEFAULT_NAMESPACE.into());
        let config = cluster.get(&Reference::new("v1", "ConfigMap", &namespace, CONFIG)).await?;
        Ok(Self {
            record: Record::read(&cluster, &namespace).await?,
            deployment: cluster.get(&rollout::deployment(&namespace)).await?,
            config: config.and_then(|found| found["data"].as_object().cloned()).unwrap_or_default(),
            namespace,
            cluster,
        })
    }

    /// The settings of the last run, with `config` as it now is in the cluster.
    pub fn settings(&self) -> Settings {
        let mut settings = self.record.clone().unwrap_or_default().settings;
        settings.insert("config".into(), self.config.clone().into());
        settings
    }

    /// Whether another tool installed the operator, so that its settings are not known.
    pub fn is_foreign(&self) -> bool {
        self.deployment.is_some() && self.record.is_none()
    }

    /// The Helm release that the operator belongs to, if any.
    pub fn helm_release(&self) -> Option<&str> {
        self.deployment.as_ref()?["metadata"]["annotations"]["meta.helm.sh/release-name"].as_str()
    }

    /// Applies `mounts` and `objects`, and deletes the last run's objects that are no longer among
    /// them. Mounts are user data, and are not pruned. Returns whether anything changed.
    pub async fn apply(
        &self,
        mut settings: Settings,
        mut objects: Vec<Value>,
        mounts: Vec<Value>,
        progress: Progress<'_>,
    ) -> Result<bool> {
        let Self { cluster, namespace, .. } = self;
        let desired: Vec<_> = objects.iter().map(Reference::to).collect();
        let stale = self.stale(&desired);
        if let Some(token) = self.repair_token(progress).await? {
            for object in objects.iter_mut().filter(|object| object["kind"] == "Deployment") {
                object["spec"]["template"]["metadata"]["annotations"][REPAIR_TOKEN] = json!(token);
            }
        }
        let objects = [mounts, objects].concat();
        self.dry_run(&objects, progress).await?;

        // Record the old and the new objects first, so that an interrupted run loses neither.
        settings.remove("config");
        let mut record = Record { settings, objects: [&stale[..], &desired].concat() };
        cluster.apply(&record.to_object(namespace), &|_| {}).await?;
        let mut changed = !stale.is_empty();
        for object in &objects {
            changed |= self.remove_extra_config(object).await?;
            changed |= cluster.apply(object, progress).await?;
        }
        self.delete_all(&Vec::from_iter(stale.into_iter().rev()), progress).await?;
        record.objects = desired;
        cluster.apply(&record.to_object(namespace), &|_| {}).await?;
        Ok(changed)
    }

    /// Waits until every replica is new and available, and every definition is established.
    pub async fn wait(&self, timeout: Duration, progress: Progress<'_>) -> Result<()> {
        let blocker = async || rollout::blocker(&self.cluster, &self.namespace).await;
        rollout::wait(timeout, progress, blocker).await
    }

    /// Deletes the ConfigMaps of mounts that have been replaced. Call it only after the rollout,
    /// because old Pods still read them.
    pub async fn drop_superseded_mounts(&self, progress: Progress<'_>) -> Result<()> {
        let Self { cluster, namespace, .. } = self;
        let live = cluster.get(&rollout::deployment(namespace)).await?.unwrap_or_default();
        let volumes = items(&live["spec"]["template"]["spec"]["volumes"]);
        let mounts = cluster.list("v1", "ConfigMap", namespace, MOUNT_LABEL).await?;
        let (used, unused): (Vec<_>, Vec<_>) = mounts.iter().partition(|mount| {
            volumes.iter().any(|volume| volume["configMap"]["name"] == mount["metadata"]["name"])
        });
        let name = |mount: &Value| text(&mount["metadata"]["labels"][MOUNT_LABEL]).to_owned();
        let replaced =
            unused.into_iter().filter(|old| used.iter().any(|new| name(new) == name(old)));
        let replaced: Vec<_> = replaced.map(Reference::to).collect();
        self.delete_all(&replaced, progress).await
    }

    pub(super) async fn delete_all(&self, all: &[Reference], progress: Progress<'_>) -> Result<()> {
        for target in all {
            self.cluster.delete(target, &DeleteParams::background(), progress).await?;
        }
        Ok(())
    }

    /// The objects that the last run applied and that are not in `desired`.
    pub(super) fn stale(&self, desired: &[Reference]) -> Vec<Reference> {
        let earlier = self.record.iter().flat_map(|record| &record.objects);
        earlier.filter(|old| !desired.contains(old)).cloned().collect()
    }

    /// Makes a dry run of every object, and creates the namespace. A dry run needs its namespace to
    /// exist, so that is created after the other checks, and deleted again on a refusal.
    async fn dry_run(&self, objects: &[Value], progress: Progress<'_>) -> Result<()> {
        let Self { cluster, namespace, .. } = self;
        let manifest =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
        let target = Reference::to(&manifest);
        if let Some(live) = cluster.get(&target).await? {
            ensure!(!is_terminating(&live), "{target} is being deleted");
            return cluster.dry_run(objects).await;
        }
        let (inside, outside): (Vec<_>, Vec<_>) =
            objects.iter().cloned().partition(|it| it["metadata"]["namespace"] == **namespace);
        cluster.dry_run(&outside).await?;
        cluster.apply(&manifest, progress).await?;
        let outcome = cluster.dry_run(&inside).await;
        if outcome.is_err()
            && let Err(error) = self.delete_all(&[target], progress).await
        {
            progress(&format!("{error:#}"));
        }
        outcome
    }

    /// Returns the Pod annotation whose change restarts the operator, which then repairs its CRDs.
    /// An operator that is still starting is not restarted.
    async fn repair_token(&self, progress: Progress<'_>) -> Result<Option<String>> {
        let Some(live) = &self.deployment else { return Ok(None) };
        if rollout::deployment_problem(live).is_none()
            && let Some(problem) = rollout::unhealthy_definition(&self.cluster).await?
        {
            progress(&format!("restarting the operator, since {problem}"));
            return Ok(Some(jiff::Timestamp::now().to_string()));
        }
        let token = &live["spec"]["template"]["metadata"]["annotations"][REPAIR_TOKEN];
        Ok(token.as_str().map(String::from))
    }

    /// An apply would keep keys that others wrote, and the Pods' config hash would then be wrong.
    async fn remove_extra_config(&self, object: &Value) -> Result<bool> {
        let target = Reference::to(object);
        let extra = self.config.keys().filter(|key| object["data"].get(key).is_none());
        let nulls: Settings = extra.map(|key| (key.clone(), Value::Null)).collect();
        if target.kind != "ConfigMap" || target.name != CONFIG || nulls.is_empty() {
            return Ok(false);
        }
        self.cluster.patch(&target, Patch::Merge(&json!({"data": nulls})), false).await?;
        Ok(true)
    }
}
