//! Reconciles one NodeConfig.
//!
//! The data for one machine is written once. Data that many machines share is rewritten when its
//! inputs change, and gets a new token when half of the old one's lifetime has passed.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{
    Api, Resource, ResourceExt,
    api::{DynamicObject, Patch, PatchParams},
};
use plimsoll_contract::node::Join;
use plimsoll_kube::api::{self, ApiError, RawObject};
use serde::Deserialize;
use serde_json::json;

use super::{
    data::{self, Data},
    owner::{CLUSTER_LABEL, Owner},
    problem::{Reason, Result, Stop, failed},
    provider::Provider,
    render::Renderer,
    resource::{self, Spec},
    secrets::Secrets,
    status::{READY, Status, TokenStatus},
    workload::{Target, TokenChange, Workload},
};
use crate::shared::{
    events::Event,
    token::{Token, is_node_name},
};

/// Set only while a token is valid, so a joined node's NodeConfig is deleted without the operator.
const FINALIZER: &str = "plimsoll.dev/join-token";
const PAUSED: &str = "cluster.x-k8s.io/paused";
/// `clusterctl move` deletes the original, whose tokens the copy still needs.
const MOVED: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";

/// The range of the requeue delay, which grows while nothing changes.
const MIN_REQUEUE: Duration = Duration::from_secs(1);
const MAX_REQUEUE: Duration = Duration::from_secs(30);
/// The requeue delay once a machine needs nothing more, as is true of most of a large fleet.
const SETTLED_REQUEUE: Duration = Duration::from_secs(600);
/// How long a deletion waits for an unreachable cluster. The token expires in any case.
const REVOKE_TIMEOUT: Duration = Duration::from_secs(30);

struct Reconciler<'a> {
    provider: &'a Provider,
    configs: Api<RawObject<DynamicObject>>,
    secrets: Secrets,
    config: DynamicObject,
    /// Empty until `reconcile` has parsed it.
    spec: Spec,
    status: Status,
    owner: Option<Owner>,
    data: Option<Data>,
    is_settled: bool,
}

/// Reconciles `config`, and returns the requeue delay.
pub(super) async fn run(provider: Arc<Provider>, config: Arc<DynamicObject>) -> Duration {
    let (client, namespace) = (&provider.context.client, config.namespace().unwrap_or_default());
    let configs = Api::namespaced_with(client.clone(), &namespace, &resource::node_configs());
    let old = Status::deserialize(&config.data["status"]).unwrap_or_default();
    let mut reconciler = Reconciler {
        provider: &provider,
        configs: api::raw(&configs),
        secrets: Secrets::new(client, &namespace),
        status: Status { observed_generation: config.metadata.generation, ..old.clone() },
        config: Arc::unwrap_or_clone(config),
        spec: Spec::default(),
        owner: None,
        data: None,
        is_settled: false,
    };
    let outcome = reconciler.reconcile().await;
    let is_deleting = reconciler.config.metadata.deletion_timestamp.is_some();
    match &outcome {
        Err(Stop::Stale) => return MIN_REQUEUE,
        _ if is_deleting && !reconciler.has_finalizer() => return SETTLED_REQUEUE,
        Err(Stop::Problem(reason, _)) if !reason.is_expected() => {
            provider.problems.with([reason.as_ref()]).inc();
        }
        _ => {}
    }
    let may_fail = reconciler.owner.as_ref().is_some_and(|owner| !owner.is_pool);
    reconciler.status.set_outcome(&outcome, data::secret_name(&reconciler.config), may_fail);
    if reconciler.status != old && !reconciler.report(&old, &outcome).await {
        return MIN_REQUEUE * 5;
    }
    if reconciler.is_settled {
        return SETTLED_REQUEUE;
    }
    let changed = reconciler.status.conditions.iter().map(|it| it.last_transition_time.0).max();
    let latest = MAX_REQUEUE.min(provider.config.token_lifetime / 6);
    (changed.map(since).unwrap_or_default() / 4).min(latest).max(MIN_REQUEUE)
}

fn since(then: Timestamp) -> Duration {
    Timestamp::now().duration_since(then).try_into().unwrap_or_default()
}

impl Reconciler<'_> {
    async fn reconcile(&mut self) -> Result {
        let unreadable = "this version of the operator cannot read the spec";
        let spec = Spec::deserialize(&self.config.data["spec"]);
        self.spec = spec.map_err(|_| Reason::InvalidSpec.because(unreadable))?;
        if let Some(Time(deleted)) = self.config.metadata.deletion_timestamp {
            return self.finalize(deleted).await;
        }
        if let Some(path) = api::unreadable_part(&self.config.data) {
            let message = format!("`{path}` nests deeper than 128 levels");
            return Err(Reason::InvalidSpec.because(message));
        }
        self.find_owner().await?;
        self.data = Data::read(&self.secrets, &self.config).await?;
        let outcome = self.provide().await;
        self.set_data_status();
        outcome
    }

    /// Whether the data is for one machine, rather than shared by many.
    fn is_single(&self) -> bool {
        self.owner.as_ref().map_or(self.spec.node_name().is_some(), |owner| !owner.is_pool)
    }

    /// Stops if the NodeConfig or its Cluster is paused.
    async fn find_owner(&mut self) -> Result {
        if self.config.annotations().contains_key(PAUSED) {
            return Err(Stop::Paused(format!("this has the annotation `{PAUSED}`")));
        }
        if self.spec.is_standalone() {
            return Ok(());
        }
        let owner = Owner::find(&self.provider.context.client, &self.config).await?;
        self.owner.insert(owner).check_unpaused()
    }

    async fn provide(&mut self) -> Result {
        let is_final = self.is_single() && self.data.is_some();
        let stored = self.data.as_ref().and_then(Data::token);
        let needs_token = if is_final { stored.is_some() } else { self.spec.needs_token() };
        let Some(target) = self.target().filter(|_| needs_token) else {
            if !is_final {
                self.write(None).await?;
            }
            // An earlier token is left to expire, since machines may be booting with it.
            return self.finish_without_token().await;
        };
        let allowed = &self.provider.config.token_groups;
        if let Some(group) = self.spec.groups().iter().find(|group| !allowed.contains(group)) {
            return Err(Reason::NotAllowed.because(format!(
                "the group `{group}` is not among the operator's `--bootstrap-token-group`"
            )));
        }
        if let Some(owner) = self.owner.as_ref().filter(|_| stored.is_none()) {
            owner.check_joinable()?;
        }
        let workload = self.connect(&target).await?;
        match self.is_single() {
            true => self.provide_for_one(&workload, stored).await,
            false => self.provide_for_many(&workload, stored).await,
        }
    }

    async fn provide_for_one(&mut self, workload: &Workload, stored: Option<Token>) -> Result {
        let token = match stored {
            Some(token) => token,
            None => self.write_join(workload, None).await?,
        };
        let has_joined = match (&self.owner, self.spec.node_name()) {
            (None, Some(name)) => workload.has_node(name).await?,
            (owner, _) => owner.as_ref().is_some_and(Owner::has_all_nodes),
        };
        if !has_joined {
            return self.ensure_token(workload, &token).await.map(drop);
        }
        self.revoke(workload).await?;
        if let Some(data) = &mut self.data {
            data.remove_token(&self.secrets).await?;
        }
        self.finish_without_token().await
    }

    async fn provide_for_many(&mut self, workload: &Workload, mut stored: Option<Token>) -> Result {
        // The old token is extended first. Machines that are booting with it get a whole
        // lifetime, and the old data stays usable if no new data can be made.
        if let Some(token) = &stored
            && self.ensure_token(workload, token).await? == TokenChange::Extended
            && self.owner.as_ref().is_none_or(Owner::has_all_nodes)
        {
            stored = None;
        }
        let is_new = stored.is_none();
        let token = self.write_join(workload, stored).await?;
        if is_new {
            self.ensure_token(workload, &token).await?;
        }
        Ok(())
    }

    /// Writes data that contains `token`, or else a new token that is not valid yet.
    async fn write_join(&mut self, workload: &Workload, token: Option<Token>) -> Result<Token> {
        let token = token.map_or_else(Token::generate, Ok);
        let token = token.map_err(|error| Reason::RequestFailed.because(error.to_string()))?;
        let endpoint = self.spec.join.as_ref().and_then(|join| join.api_server_endpoint.clone());
        let endpoint = endpoint.or_else(|| self.owner.as_ref()?.endpoint());
        let join = Join {
            api_server_endpoint: endpoint.or(workload.endpoint.clone()).unwrap_or_default(),
            token: token.reveal(),
            ca_cert_hashes: workload.ca_hashes().await?,
        };
        self.write(Some((join, &token))).await?;
        Ok(token)
    }

    async fn write(&mut self, join: Option<(Join, &Token)>) -> Result {
        let (provider, secrets, spec) = (self.provider, &self.secrets, &self.spec);
        let (join, token) = join.unzip();
        let owner = self.owner.as_ref();
        let rendered = Renderer { provider, secrets, spec, owner, join }.run().await?;
        let (old, cluster) = (self.data.as_ref(), self.owner.as_ref().map(Owner::cluster_name));
        let config = (&self.config, spec);
        if let Some(new) = Data::write(secrets, old, config, cluster, rendered, token).await? {
            self.data = Some(new);
            self.record_action("data-written");
        }
        Ok(())
    }

    async fn ensure_token(&mut self, workload: &Workload, token: &Token) -> Result<TokenChange> {
        self.set_finalizer(true).await?;
        let lifetime = self.provider.config.token_lifetime;
        let (change, expires) = workload.ensure_token(token, &self.spec, lifetime).await?;
        self.status.token = Some(TokenStatus { id: token.id().into(), expires: Time(expires) });
        match change {
            TokenChange::None => {}
            TokenChange::Created => self.record_action("token-created"),
            TokenChange::Extended => self.record_action("token-extended"),
        }
        Ok(change)
    }

    async fn revoke(&self, workload: &Workload) -> Result {
        workload.revoke().await?;
        self.record_action("token-revoked");
        Ok(())
    }

    /// Removes the finalizer and the token's status, since no token needs renewing.
    async fn finish_without_token(&mut self) -> Result {
        self.set_finalizer(false).await?;
        (self.status.token, self.is_settled) = (None, self.is_single());
        Ok(())
    }

    /// Revokes the tokens of a NodeConfig that is being deleted, and removes its finalizer.
    async fn finalize(&mut self, deleted: Timestamp) -> Result {
        if self.has_finalizer() && !self.config.annotations().contains_key(MOVED) {
            // The owner is often gone already.
            if let Err(paused @ Stop::Paused(_)) = self.find_owner().await {
                return Err(paused);
            }
            let revoked = async {
                let Some(target) = self.target() else { return Ok(()) };
                self.revoke(&self.connect(&target).await?).await
            };
            let timeout = REVOKE_TIMEOUT.min(self.provider.config.token_lifetime);
            match revoked.await {
                Err(Stop::Problem(reason, error)) => {
                    let may_recover =
                        matches!(reason, Reason::WorkloadClusterFailed | Reason::RequestFailed);
                    if may_recover && since(deleted) < timeout {
                        return Err(reason.because(error));
                    }
                    tracing::warn!(node_config = self.name(), error, "leaving a token to expire");
                }
                other => other?,
            }
        }
        self.set_finalizer(false).await
    }

    fn target(&self) -> Option<Target> {
        if self.spec.is_standalone() {
            let join = self.spec.join.as_ref()?;
            let own = (join.own_cluster == Some(true)).then_some(Target::Own);
            return join.kubeconfig_secret.clone().map(Target::Kubeconfig).or(own);
        }
        // The owner is missing only during a deletion, so the label is trusted only for revoking.
        let labelled = || self.config.labels().get(CLUSTER_LABEL).cloned();
        let cluster = self.owner.as_ref().map(Owner::cluster_name).or_else(labelled)?;
        is_node_name(&cluster).then(|| Target::Cluster(format!("{cluster}-kubeconfig")))
    }

    async fn connect(&self, target: &Target) -> Result<Workload> {
        Workload::connect(self.provider, &self.secrets, &self.config, target).await
    }

    fn has_finalizer(&self) -> bool {
        self.config.finalizers().iter().any(|finalizer| finalizer == FINALIZER)
    }

    async fn set_finalizer(&mut self, present: bool) -> Result {
        if present == self.has_finalizer() {
            return Ok(());
        }
        let others = self.config.finalizers().iter().map(String::as_str);
        let all: Vec<_> =
            others.filter(|it| *it != FINALIZER).chain(present.then_some(FINALIZER)).collect();
        let version = self.config.resource_version();
        let patch = json!({"metadata": {"finalizers": all, "resourceVersion": version}});
        let field_manager = Some(api::FIELD_MANAGER.into());
        let params = PatchParams { field_manager, ..PatchParams::default() };
        let name = self.config.name_any();
        let patched = api::call(self.configs.patch(&name, &params, &Patch::Merge(&patch))).await;
        match patched.and_then(|it| it.outline().ok_or_else(ApiError::unreadable)) {
            Ok(config) => self.config = config,
            Err(error) if error.is_not_found() => return Err(Stop::Stale),
            Err(error) => return Err(failed("change the finalizers", &error)),
        }
        Ok(())
    }

    /// Updates the parts of the status that describe the Secret.
    fn set_data_status(&mut self) {
        let (is_single, status, data) = (self.is_single(), &mut self.status, self.data.as_ref());
        status.data = data.map(|data| data.record.data.clone());
        let outdated = match is_single {
            true => "one machine's data is written once (delete its Secret to get new data)",
            false => "the data is that of an earlier spec",
        };
        match data.map(|data| data.matches_spec(&self.spec)) {
            None => status.unset("UpToDate"),
            Some(true) => status.set("UpToDate", true, "UpToDate", ""),
            Some(false) => status.set("UpToDate", false, "SpecChanged", outdated),
        }
        match data.and_then(Data::has_joined).filter(|_| is_single) {
            None => status.unset("NodeJoined"),
            Some(true) => status.set("NodeJoined", true, "Joined", "the token is revoked"),
            Some(false) => status.set("NodeJoined", false, "WaitingForNode", ""),
        }
    }

    /// Writes the status, and publishes an Event if `Ready` changed. Returns false on failure.
    async fn report(&mut self, old: &Status, outcome: &Result) -> bool {
        self.config.data["status"] = json!(self.status);
        let (name, params) = (self.config.name_any(), api::post_params());
        // The API server reads only the status, so the rest of the object may be incomplete.
        let request = self.configs.replace_subresource("status", &name, &params, &self.config);
        if let Err(error) = api::call(request).await {
            if !error.is_conflict() && !error.is_not_found() {
                tracing::warn!(node_config = self.name(), %error, "cannot write a status");
            }
            return false;
        }
        let before = old.condition(READY).map(|ready| (&ready.reason, &ready.message));
        let ready = self.status.condition(READY);
        let Some(ready) = ready.filter(|it| before != Some((&it.reason, &it.message))) else {
            return true;
        };
        let is_warning = match outcome {
            Ok(()) => false,
            Err(Stop::Problem(reason, _)) if !reason.is_expected() => {
                // The message is not logged, since it can quote the configuration.
                tracing::warn!(node_config = self.name(), reason = ready.reason, "not ready");
                true
            }
            Err(_) => return true,
        };
        let (reason, note) = (ready.reason.clone(), ready.message.clone());
        let event = Event { is_warning, reason, action: "Bootstrap".into(), note };
        let about = self.config.object_ref(&resource::node_configs());
        self.provider.context.events.publish(&about, event).await;
        true
    }

    fn record_action(&self, action: &'static str) {
        self.provider.actions.with([action]).inc();
        tracing::info!(node_config = self.name(), action, "bootstrap");
    }

    fn name(&self) -> String {
        format!("{}/{}", self.config.namespace().unwrap_or_default(), self.config.name_any())
    }
}
