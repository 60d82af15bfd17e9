//! Registers the webhooks through which the API server sends each module its requests.
//!
//! Each Module owns its webhook configurations, so invalid rules block no other module, and
//! deleting a Module removes its webhooks even while the operator is down.

mod configurations;
mod overlap;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use kube::{Client, ResourceExt};
use plimsoll_contract::admission::{FailurePolicy, Phase};
use plimsoll_engine::{exemptions::Exemptions, json::text};
use plimsoll_kube::api::{self, ApiError};
use plimsoll_runtime::Mode;
use serde_json::{Value, json};

use self::configurations::{Configurations, webhooks};
use crate::shared::{
    endpoint::Endpoint,
    registry::{Hook, LoadState, ModuleEntry},
};

/// Reads the webhook configurations on every replica, and writes them on the leader.
#[derive(Clone)]
pub(crate) struct Registrar {
    phases: [Configurations; 2],
    endpoint: Endpoint,
    namespace: String,
    exemptions: Arc<Exemptions>,
}

impl Registrar {
    pub(crate) fn new(
        client: &Client,
        endpoint: Endpoint,
        namespace: &str,
        exempt: &[String],
    ) -> Self {
        let exempt = exempt.iter().cloned().chain([namespace.into()]).collect();
        let phases = [Phase::Mutate, Phase::Validate].map(|it| Configurations::new(client, it));
        let exemptions = Arc::new(Exemptions::new(&exempt));
        Self { phases, endpoint, namespace: namespace.into(), exemptions }
    }

    /// The requests that the webhooks leave out.
    pub(crate) fn exemptions(&self) -> Arc<Exemptions> {
        self.exemptions.clone()
    }

    /// Whether the existing configurations have been listed yet.
    pub(crate) fn is_synced(&self) -> bool {
        self.phases.iter().all(|phase| phase.mirror.borrow().is_some())
    }

    /// Waits for any configuration to change.
    pub(crate) async fn changed(&mut self) {
        let [mutating, validating] = &mut self.phases;
        tokio::select! {
            () = api::changed(&mut mutating.mirror) => {}
            () = api::changed(&mut validating.mirror) => {}
        }
    }

    /// The names of the Modules that have webhooks, whether or not they still exist.
    pub(crate) fn modules(&self) -> BTreeSet<String> {
        self.phases.iter().flat_map(Configurations::all).map(|(module, _)| module).collect()
    }

    /// Whether the `caBundle` of every Module's webhooks is `bundle`.
    pub(crate) fn trusts(&self, bundle: &str) -> bool {
        let bundle = STANDARD.encode(bundle);
        let carries = |webhook: &Value| webhook["clientConfig"]["caBundle"] == *bundle;
        let mut all = self.phases.iter().flat_map(Configurations::all);
        self.is_synced() && all.all(|(_, found)| webhooks(&found).iter().all(carries))
    }

    /// Whether the `caBundle` of each of the operator's webhooks contains the CA `authority`.
    pub(crate) fn accepts(&self, authority: &str) -> bool {
        let labels = api::labels();
        let accepts = |webhook: &Value| {
            let bundle = STANDARD.decode(text(&webhook["clientConfig"]["caBundle"]));
            String::from_utf8_lossy(&bundle.unwrap_or_default()).contains(authority)
        };
        self.phases.iter().all(|phase| {
            let all = phase.mirror.borrow();
            let all = all.iter().flat_map(|all| all.values());
            all.filter(|it| labels.iter().all(|(key, value)| it.labels().get(key) == Some(value)))
                .all(|found| webhooks(found).iter().all(accepts))
        })
    }

    /// The `hooks` that match some request which the API server does not send yet.
    fn uncovered<'a>(&self, module: &str, hooks: &'a [Hook]) -> Vec<&'a Hook> {
        let mut registered = HashMap::<_, Vec<_>>::new();
        for hook in self.phases.iter().flat_map(|phase| phase.registered(module)) {
            registered.entry(hook.id.clone()).or_default().push(hook);
        }
        let is_covered = |hook: &Hook| {
            let mut same = registered.get(&hook.id).into_iter().flatten();
            same.any(|it| it.includes(hook) && it.timeout_seconds >= hook.timeout_seconds)
        };
        hooks.iter().filter(|hook| !is_covered(hook)).collect()
    }

    /// Whether the API server already sends every request that `hooks` match.
    pub(crate) fn covers(&self, module: &str, hooks: &[Hook]) -> bool {
        self.uncovered(module, hooks).is_empty()
    }

    pub(crate) async fn until_covered(&self, module: &str, hooks: &[Hook]) {
        let mut this = self.clone();
        while !this.covers(module, hooks) {
            this.changed().await;
        }
    }

    /// Fails only if the API server rejects `hooks` as invalid. The leader reports other errors.
    pub(crate) async fn dry_run(&self, module: &str, hooks: &[Hook]) -> Result<(), ApiError> {
        let new = self.uncovered(module, hooks);
        for phase in &self.phases {
            let hooks = new.iter().copied();
            let webhooks = self.webhooks(phase.phase, module, hooks, Mode::Enforce, "");
            phase.dry_run(module, webhooks).await?;
        }
        Ok(())
    }

    /// Updates a Module's webhooks to match its entry, and returns whether they changed.
    pub(crate) async fn sync(
        &self,
        module: &str,
        entry: Option<&ModuleEntry>,
        bundle: &str,
    ) -> Result<bool, ApiError> {
        let mut changed = false;
        for phase in &self.phases {
            let webhooks = entry.map_or_else(Vec::new, |entry| {
                // Until a version loads, keep the webhooks that are registered.
                let active = entry.active.as_ref().map(|version| version.hooks.clone());
                let active = active.unwrap_or_else(|| phase.registered(module));
                let staged = match &entry.state {
                    LoadState::Staged(version) => version.hooks.as_slice(),
                    _ => &[],
                };
                let candidate = entry.candidate.as_ref().filter(|_| entry.active.is_some());
                let shadow = candidate.and_then(|it| Hook::shadow(phase.phase, &active, &it.hooks));
                let hooks = active.iter().chain(staged).chain(&entry.retired).chain(&shadow);
                self.webhooks(phase.phase, module, hooks, entry.mode(), bundle)
            });
            changed |= phase.sync(module, entry.map_or("", |entry| &entry.uid), webhooks).await?;
        }
        Ok(changed)
    }

    /// The webhooks for `hooks`, with every default set so that they compare equal once stored.
    fn webhooks<'a>(
        &self,
        phase: Phase,
        module: &str,
        hooks: impl Iterator<Item = &'a Hook>,
        mode: Mode,
        bundle: &str,
    ) -> Vec<Value> {
        // Merge hooks with the same id at the position of the first, since mutations run in order.
        let (mut distinct, mut places) = (Vec::<Hook>::new(), HashMap::<&str, usize>::new());
        for hook in hooks.filter(|hook| hook.route.phase == phase) {
            let place = *places.entry(&hook.id).or_insert(distinct.len());
            match distinct.get_mut(place) {
                Some(first) => first.widen(hook),
                None => distinct.push(hook.clone()),
            }
        }
        let bundle = STANDARD.encode(bundle);
        let webhook = |hook: &Hook| {
            let mut webhook = json!({
                "name": hook.name(module),
                "clientConfig": self.endpoint.client_config(&self.namespace, &hook.path(module), &bundle),
                "rules": hook.route.rules,
                "matchPolicy": hook.route.match_policy,
                "failurePolicy": if mode == Mode::Monitor { FailurePolicy::Ignore } else { hook.route.failure_policy },
                "namespaceSelector": self.exemptions.namespace_selector(),
                "objectSelector": {},
                "matchConditions": self.exemptions.conditions(&hook.route.rules),
                "sideEffects": "None",
                "timeoutSeconds": hook.timeout_seconds,
                "admissionReviewVersions": ["v1"],
            });
            if phase == Phase::Mutate {
                webhook["reinvocationPolicy"] = json!(hook.route.reinvocation_policy);
            }
            webhook
        };
        distinct.iter().map(webhook).collect()
    }
}
