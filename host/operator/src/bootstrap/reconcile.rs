//! One look at one NodeConfig.
//!
//! Data for one machine is written once. Data that many share follows its inputs, and
//! gets a new token whenever the old one has used half its life.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{
    Api, Resource, ResourceExt,
    api::{DynamicObject, Patch, PatchParams},
};
use plimsoll_contract::node::Join;
use plimsoll_kube::api::{self, ApiError};
use serde::Deserialize;
use serde_json::json;

use super::{
    data::{self, Data},
    owner::{CLUSTER_LABEL, Owner},
    problem::{Reason, Stop, failed},
    provider::Provider,
    render::Job,
    resource::{self, Spec},
    secrets::Secrets,
    status::{READY, Status, TokenStatus},
    workload::{Target, TokenChange, Workload},
};
use crate::shared::{
    events::Event,
    token::{Token, is_node_name},
};

/// Present only while a token works, so a joined node's NodeConfig goes without the operator.
const FINALIZER: &str = "plimsoll.dev/join-token";
const PAUSED: &str = "cluster.x-k8s.io/paused";
/// `clusterctl move` deletes the original, whose tokens the copy still needs.
const MOVED: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";

/// The pause before the next look, which grows while nothing changes.
const MIN_REQUEUE: Duration = Duration::from_secs(1);
const MAX_REQUEUE: Duration = Duration::from_secs(30);
/// The same once a machine needs nothing more. A large fleet is nearly all of this kind.
const SETTLED_REQUEUE: Duration = Duration::from_secs(600);
/// How long a deletion waits for an unreachable cluster. The token expires in any case.
const REVOKE_TIMEOUT: Duration = Duration::from_secs(30);

struct Reconciler<'a> {
    provider: &'a Provider,
    configs: Api<DynamicObject>,
    secrets: Secrets,
    config: DynamicObject,
    status: Status,
    owner: Option<Owner>,
    data: Option<Data>,
    is_settled: bool,
}

/// Returns the time until the next look.
pub(super) async fn run(provider: &Provider, config: DynamicObject) -> Duration {
    let (client, namespace) = (&provider.context.client, config.namespace().unwrap_or_default());
    let old = Status::deserialize(&config.data["status"]).unwrap_or_default();
    let mut reconciler = Reconciler {
        provider,
        configs: Api::namespaced_with(client.clone(), &namespace, &resource::node_configs()),
        secrets: Secrets::new(client, &namespace),
        status: Status { observed_generation: config.metadata.generation, ..old.clone() },
        config,
        owner: None,
        data: None,
        is_settled: false,
    };
    let outcome = reconciler.work().await;
    let is_gone =
        reconciler.config.metadata.deletion_timestamp.is_some() && !reconciler.has_finalizer();
    match &outcome {
        Err(Stop::Stale) => return MIN_REQUEUE,
        _ if is_gone => return SETTLED_REQUEUE,
        Err(Stop::Problem(reason, _)) if !reason.is_expected() => {
            provider.problems.with([reason.name()]).inc();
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
    async fn work(&mut self) -> Result<(), Stop> {
        let spec = Spec::deserialize(&self.config.data["spec"]).map_err(|_| {
            Reason::InvalidSpec.because("this version of the operator cannot read the spec")
        })?;
        if let Some(Time(deleted)) = self.config.metadata.deletion_timestamp {
            return self.finish(&spec, deleted).await;
        }
        if let Some(path) = api::unreadable_part(&self.config.data) {
            return Err(
                Reason::InvalidSpec.because(format!("`{path}` nests deeper than 128 levels"))
            );
        }
        self.find_owner(&spec).await?;
        self.data = Data::read(&self.secrets, &self.config).await?;
        let is_single = match &self.owner {
            Some(owner) => !owner.is_pool,
            None => spec.node_name().is_some(),
        };
        let outcome = self.provide(&spec, is_single).await;
        self.describe(&spec, is_single);
        outcome
    }

    /// Stops if the NodeConfig or its Cluster is paused.
    async fn find_owner(&mut self, spec: &Spec) -> Result<(), Stop> {
        if self.config.annotations().contains_key(PAUSED) {
            return Err(Stop::Paused(format!("this has the annotation `{PAUSED}`")));
        }
        if spec.is_standalone() {
            return Ok(());
        }
        let owner = Owner::find(&self.provider.context.client, &self.config).await?;
        self.owner.insert(owner).check_unpaused()
    }

    async fn provide(&mut self, spec: &Spec, is_single: bool) -> Result<(), Stop> {
        let is_final = is_single && self.data.is_some();
        let stored = self.data.as_ref().and_then(Data::token);
        let needs_token = if is_final { stored.is_some() } else { spec.needs_token() };
        let Some(target) = self.target(spec).filter(|_| needs_token) else {
            if !is_final {
                self.write(spec, None).await?;
            }
            // A token of earlier data runs out by itself, since machines may be booting with it.
            return self.finish_without_token(is_single).await;
        };
        let allowed = &self.provider.config.token_groups;
        if let Some(group) = spec.groups().iter().find(|group| !allowed.contains(group)) {
            return Err(Reason::NotAllowed.because(format!(
                "the group `{group}` is not among the operator's `--bootstrap-token-group`"
            )));
        }
        if let Some(owner) = self.owner.as_ref().filter(|_| stored.is_none()) {
            owner.check_joinable()?;
        }
        let workload =
            Workload::connect(self.provider, &self.secrets, &self.config, &target).await?;
        match is_single {
            true => self.provide_for_one(spec, &workload, stored).await,
            false => self.provide_for_many(spec, &workload, stored).await,
        }
    }

    async fn provide_for_one(
        &mut self,
        spec: &Spec,
        workload: &Workload,
        stored: Option<Token>,
    ) -> Result<(), Stop> {
        let token = match stored {
            Some(token) => token,
            None => self.write_joining(spec, workload, None).await?,
        };
        let has_joined = match (&self.owner, spec.node_name()) {
            (None, Some(name)) => workload.has_node(name).await?,
            (owner, _) => owner.as_ref().is_some_and(Owner::has_node),
        };
        if !has_joined {
            return self.ensure_token(spec, workload, &token).await.map(drop);
        }
        self.revoke(workload).await?;
        if let Some(data) = &mut self.data {
            data.retire_token(&self.secrets).await?;
        }
        self.finish_without_token(true).await
    }

    async fn provide_for_many(
        &mut self,
        spec: &Spec,
        workload: &Workload,
        mut stored: Option<Token>,
    ) -> Result<(), Stop> {
        // The old token is extended first. Machines that are booting with it get a whole
        // lifetime, and the old data stays usable if no new data can be made.
        if let Some(token) = &stored
            && self.ensure_token(spec, workload, token).await? == TokenChange::Extended
            && self.owner.as_ref().is_none_or(Owner::has_node)
        {
            stored = None;
        }
        let is_new = stored.is_none();
        let token = self.write_joining(spec, workload, stored).await?;
        if is_new {
            self.ensure_token(spec, workload, &token).await?;
        }
        Ok(())
    }

    /// Writes data that joins with `token`, or else with a new one, which does not work yet.
    async fn write_joining(
        &mut self,
        spec: &Spec,
        workload: &Workload,
        token: Option<Token>,
    ) -> Result<Token, Stop> {
        let token = token.map_or_else(Token::generate, Ok);
        let token = token.map_err(|error| Reason::RequestFailed.because(error.to_string()))?;
        let endpoint = spec.join.as_ref().and_then(|join| join.api_server_endpoint.clone());
        let endpoint = endpoint.or_else(|| self.owner.as_ref()?.endpoint());
        let join = Join {
            api_server_endpoint: endpoint.or(workload.endpoint.clone()).unwrap_or_default(),
            token: token.reveal(),
            ca_cert_hashes: workload.ca_hashes().await?,
        };
        self.write(spec, Some((join, &token))).await?;
        Ok(token)
    }

    async fn write(&mut self, spec: &Spec, join: Option<(Join, &Token)>) -> Result<(), Stop> {
        let (provider, secrets, (join, token)) = (self.provider, &self.secrets, join.unzip());
        let version = self.owner.as_ref().and_then(Owner::version);
        let rendered = Job { provider, secrets, spec, version, join }.run().await?;
        let (old, cluster) = (self.data.as_ref(), self.owner.as_ref().map(Owner::cluster_name));
        let config = (&self.config, spec);
        if let Some(new) = Data::write(secrets, old, config, cluster, rendered, token).await? {
            self.data = Some(new);
            self.note("data-written");
        }
        Ok(())
    }

    async fn ensure_token(
        &mut self,
        spec: &Spec,
        workload: &Workload,
        token: &Token,
    ) -> Result<TokenChange, Stop> {
        self.set_finalizer(true).await?;
        let lifetime = self.provider.config.token_lifetime;
        let (change, expires) = workload.ensure_token(token, spec, lifetime).await?;
        self.status.token = Some(TokenStatus { id: token.id().into(), expires: Time(expires) });
        match change {
            TokenChange::None => {}
            TokenChange::Created => self.note("token-created"),
            TokenChange::Extended => self.note("token-extended"),
        }
        Ok(change)
    }

    async fn revoke(&self, workload: &Workload) -> Result<(), Stop> {
        workload.revoke().await?;
        self.note("token-revoked");
        Ok(())
    }

    /// There is no token to look after.
    async fn finish_without_token(&mut self, is_single: bool) -> Result<(), Stop> {
        self.set_finalizer(false).await?;
        (self.status.token, self.is_settled) = (None, is_single);
        Ok(())
    }

    /// Revokes the tokens of a NodeConfig that is being deleted, and lets it go.
    async fn finish(&mut self, spec: &Spec, deleted: Timestamp) -> Result<(), Stop> {
        if self.has_finalizer() && !self.config.annotations().contains_key(MOVED) {
            // The owner is often gone already.
            if let Err(paused @ Stop::Paused(_)) = self.find_owner(spec).await {
                return Err(paused);
            }
            let revoking = async {
                let Some(target) = self.target(spec) else { return Ok(()) };
                let workload =
                    Workload::connect(self.provider, &self.secrets, &self.config, &target).await?;
                self.revoke(&workload).await
            };
            match revoking.await {
                Err(
                    stop @ Stop::Problem(Reason::WorkloadClusterFailed | Reason::RequestFailed, _),
                ) if since(deleted) < REVOKE_TIMEOUT.min(self.provider.config.token_lifetime) => {
                    return Err(stop);
                }
                Err(Stop::Problem(_, error)) => {
                    tracing::warn!(node_config = self.name(), error, "leaving a token to expire");
                }
                other => other?,
            }
        }
        self.set_finalizer(false).await
    }

    fn target(&self, spec: &Spec) -> Option<Target> {
        // Only a deletion gets here without its owner, and all that it does is revoke.
        let labelled = || self.config.labels().get(CLUSTER_LABEL).cloned();
        let cluster = self.owner.as_ref().map(Owner::cluster_name).or_else(labelled);
        Target::of(spec, cluster.filter(|name| is_node_name(name)))
    }

    fn has_finalizer(&self) -> bool {
        self.config.finalizers().iter().any(|finalizer| finalizer == FINALIZER)
    }

    async fn set_finalizer(&mut self, held: bool) -> Result<(), Stop> {
        if held == self.has_finalizer() {
            return Ok(());
        }
        let others = self.config.finalizers().iter().map(String::as_str);
        let all: Vec<_> =
            others.filter(|it| *it != FINALIZER).chain(held.then_some(FINALIZER)).collect();
        let version = self.config.resource_version();
        let patch = json!({"metadata": {"finalizers": all, "resourceVersion": version}});
        let params =
            PatchParams { field_manager: Some(api::FIELD_MANAGER.into()), ..Default::default() };
        let name = self.config.name_any();
        let patched =
            api::call(api::raw(&self.configs).patch(&name, &params, &Patch::Merge(&patch))).await;
        match patched.and_then(|it| it.outline().ok_or_else(ApiError::unreadable)) {
            Ok(config) => self.config = config,
            Err(error) if error.is_not_found() => return Err(Stop::Stale),
            Err(error) => return Err(failed("change the finalizers", &error)),
        }
        Ok(())
    }

    /// Puts in the status what the Secret tells.
    fn describe(&mut self, spec: &Spec, is_single: bool) {
        let (status, data) = (&mut self.status, self.data.as_ref());
        status.data = data.map(|data| data.status().clone());
        match data.map(|data| data.is_made_from(spec)) {
            None => status.unset("UpToDate"),
            Some(true) => status.set("UpToDate", true, "UpToDate", ""),
            Some(false) => {
                let message = match is_single {
                    true => {
                        "one machine's data is written once (delete its Secret to get new data)"
                    }
                    false => "the data is that of an earlier spec",
                };
                status.set("UpToDate", false, "SpecChanged", message);
            }
        }
        match data.and_then(Data::has_joined).filter(|_| is_single) {
            None => status.unset("NodeJoined"),
            Some(true) => status.set("NodeJoined", true, "Joined", "the token is revoked"),
            Some(false) => status.set("NodeJoined", false, "WaitingForNode", ""),
        }
    }

    /// Writes the status, and tells of a change in `Ready`. Says whether that worked.
    async fn report(&mut self, old: &Status, outcome: &Result<(), Stop>) -> bool {
        self.config.data["status"] = json!(self.status);
        let (name, params) = (self.config.name_any(), api::post_params());
        // The API server takes only the status from it, so the rest may be an outline.
        let configs = api::raw(&self.configs);
        if let Err(error) =
            api::call(configs.replace_subresource("status", &name, &params, &self.config)).await
        {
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
                // Without the message, which can quote the configuration.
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

    fn note(&self, action: &'static str) {
        self.provider.actions.with([action]).inc();
        tracing::info!(node_config = self.name(), action, "bootstrap");
    }

    fn name(&self) -> String {
        format!("{}/{}", self.config.namespace().unwrap_or_default(), self.config.name_any())
    }
}
