//! Installing and upgrading.

use std::time::Duration;

use anyhow::{bail, ensure};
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

/// Not the operator's own, whose fields an installation must leave alone.
const FIELD_MANAGER: &str = "plimsoll-install";
const REPAIR_TOKEN: &str = "plimsoll.dev/crd-repair-token";

/// What a cluster has of the operator, which may be nothing.
pub struct Installation {
    /// Where it is, or will be.
    pub namespace: String,
    pub(super) cluster: Applier,
    pub(super) record: Option<Record>,
    deployment: Option<Value>,
    config: Settings,
}

/// The namespace of the account that the cluster's roles are bound to.
pub(super) async fn home(cluster: &Applier) -> anyhow::Result<Option<String>> {
    let at = Reference::new(RBAC, "ClusterRoleBinding", "", NAME);
    let binding = cluster.get(&at).await?.unwrap_or_default();
    Ok(items(&binding["subjects"]).iter().find_map(|it| it["namespace"].as_str()).map(String::from))
}

impl Installation {
    /// Reads the installation in `namespace`; by default, wherever there is one. It writes nothing.
    pub async fn find(client: Client, namespace: Option<String>) -> anyhow::Result<Self> {
        let cluster = Applier::new(client, FIELD_MANAGER);
        let namespace = match (namespace, home(&cluster).await?) {
            // The two would fight over the roles and webhooks, which are the whole cluster's.
            (Some(asked), Some(home))
                if asked != home && cluster.get(&rollout::deployment(&home)).await?.is_some() =>
            {
                bail!(
                    "the operator is in the namespace `{home}`, not `{asked}`, and a cluster has only one"
                )
            }
            (asked, home) => asked.or(home).unwrap_or_else(|| DEFAULT_NAMESPACE.into()),
        };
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

    /// Whether something else installed it, so that its settings are not known.
    pub fn is_foreign(&self) -> bool {
        self.deployment.is_some() && self.record.is_none()
    }

    /// The Helm release that it belongs to, if any.
    pub fn helm_release(&self) -> Option<&str> {
        self.deployment.as_ref()?["metadata"]["annotations"]["meta.helm.sh/release-name"].as_str()
    }

    /// Applies `objects`, and deletes what the last run had beyond them. `mounts` are data,
    /// and outlive both. Returns whether anything changed.
    pub async fn apply(
        &self,
        mut settings: Settings,
        mut objects: Vec<Value>,
        mounts: Vec<Value>,
        progress: Progress<'_>,
    ) -> anyhow::Result<bool> {
        let Self { cluster, namespace, .. } = self;
        let wanted: Vec<_> = objects.iter().map(Reference::to).collect();
        let stale = self.stale(&wanted);
        let token = self.repair_token(progress).await?;
        for object in objects.iter_mut().filter(|object| object["kind"] == "Deployment") {
            if let Some(token) = &token {
                object["spec"]["template"]["metadata"]["annotations"][REPAIR_TOKEN] = json!(token);
            }
        }
        let objects = [mounts, objects].concat();
        self.dry_run(&objects, progress).await?;

        // Old and new members first, so that a run that is cut short forgets neither.
        settings.remove("config");
        let mut record = Record { settings, objects: [&stale[..], &wanted].concat() };
        cluster.apply(&record.to_object(namespace), &|_| {}).await?;
        let mut changed = !stale.is_empty();
        for object in &objects {
            changed |= self.drop_unwanted_config(object).await?;
            changed |= cluster.apply(object, progress).await?;
        }
        for old in stale.iter().rev() {
            cluster.delete(old, &DeleteParams::background(), progress).await?;
        }
        record.objects = wanted;
        cluster.apply(&record.to_object(namespace), &|_| {}).await?;
        Ok(changed)
    }

    /// Waits until every replica is new and available, and every definition is established.
    pub async fn wait(&self, timeout: Duration, progress: Progress<'_>) -> anyhow::Result<()> {
        let obstacle = async || rollout::obstacle(&self.cluster, &self.namespace).await;
        rollout::wait(timeout, progress, obstacle).await
    }

    /// Deletes the ConfigMaps of mounts that now have another. Until the rollout is complete,
    /// old Pods still read them.
    pub async fn drop_superseded_mounts(&self, progress: Progress<'_>) -> anyhow::Result<()> {
        let Self { cluster, namespace, .. } = self;
        let live = cluster.get(&rollout::deployment(namespace)).await?.unwrap_or_default();
        let volumes = items(&live["spec"]["template"]["spec"]["volumes"]);
        let mounts = cluster.list("v1", "ConfigMap", namespace, MOUNT_LABEL).await?;
        let (used, unused): (Vec<_>, Vec<_>) = mounts.iter().partition(|mount| {
            volumes.iter().any(|volume| volume["configMap"]["name"] == mount["metadata"]["name"])
        });
        let name = |mount: &Value| text(&mount["metadata"]["labels"][MOUNT_LABEL]).to_owned();
        for old in unused.iter().filter(|old| used.iter().any(|new| name(new) == name(old))) {
            cluster.delete(&Reference::to(old), &DeleteParams::background(), progress).await?;
        }
        Ok(())
    }

    /// What the last run applied, and this one does not want.
    pub(super) fn stale(&self, wanted: &[Reference]) -> Vec<Reference> {
        let earlier = self.record.iter().flat_map(|record| &record.objects);
        earlier.filter(|old| !wanted.contains(old)).cloned().collect()
    }

    /// Asks about every object, and provides the namespace. The API server cannot be asked
    /// about one in a namespace that does not exist, so that is made last, and undone on a refusal.
    async fn dry_run(&self, objects: &[Value], progress: Progress<'_>) -> anyhow::Result<()> {
        let Self { cluster, namespace, .. } = self;
        let home =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
        let at = Reference::to(&home);
        if let Some(live) = cluster.get(&at).await? {
            ensure!(!is_terminating(&live), "{at} is being deleted");
            return cluster.dry_run(objects).await;
        }
        let (inside, outside): (Vec<_>, Vec<_>) =
            objects.iter().cloned().partition(|it| it["metadata"]["namespace"] == **namespace);
        cluster.dry_run(&outside).await?;
        cluster.apply(&home, progress).await?;
        let outcome = cluster.dry_run(&inside).await;
        if outcome.is_err()
            && let Err(error) = cluster.delete(&at, &DeleteParams::background(), progress).await
        {
            progress(&format!("{error:#}"));
        }
        outcome
    }

    /// The operator applies its definitions when it starts, so a restart repairs them. One
    /// that is still starting is left to finish.
    async fn repair_token(&self, progress: Progress<'_>) -> anyhow::Result<Option<String>> {
        let Some(live) = &self.deployment else { return Ok(None) };
        if rollout::unfinished(live).is_none()
            && let Some(problem) = rollout::unhealthy_definition(&self.cluster).await?
        {
            progress(&format!("restarting the operator, since {problem}"));
            return Ok(Some(jiff::Timestamp::now().to_string()));
        }
        let token = &live["spec"]["template"]["metadata"]["annotations"][REPAIR_TOKEN];
        Ok(token.as_str().map(String::from))
    }

    /// An apply would leave a key that someone else wrote, and the Pods' hash would then lie.
    async fn drop_unwanted_config(&self, object: &Value) -> anyhow::Result<bool> {
        let at = Reference::to(object);
        let unwanted = self.config.keys().filter(|key| object["data"].get(key).is_none());
        let nulls: Settings = unwanted.map(|key| (key.clone(), Value::Null)).collect();
        if at.kind != "ConfigMap" || at.name != CONFIG || nulls.is_empty() {
            return Ok(false);
        }
        self.cluster.patch(&at, Patch::Merge(&json!({"data": nulls})), false).await?;
        Ok(true)
    }
}
