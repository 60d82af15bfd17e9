//! Tells the API server which requests each module wants.
//!
//! A Module owns its webhook configurations. So rules that the API server
//! refuses hold up no other module, and deleting a Module removes its webhooks
//! even while the operator is down.

mod configurations;

mod overlap;

use std::{
    collections::{BTreeSet, HashMap, hash_map::Entry},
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
    registry::{Hook, Progress, Slot},
};

/// Reads the registration on every replica, and writes it on the leader.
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
        Self {
            phases: [Phase::Mutate, Phase::Validate]
                .map(|phase| Configurations::new(client, phase)),
            endpoint,
            namespace: namespace.into(),
            exemptions: Arc::new(Exemptions::new(&exempt)),
        }
    }

    /// Whether the existing configurations are known yet.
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

    /// Whether every webhook carries `bundle`.
    pub(crate) fn trusts(&self, bundle: &str) -> bool {
        let bundle = STANDARD.encode(bundle);
        let carries = |webhook: &Value| webhook["clientConfig"]["caBundle"] == *bundle;
        let mut all = self.phases.iter().flat_map(Configurations::all);
        self.is_synced() && all.all(|(_, found)| webhooks(&found).iter().all(carries))
    }

    /// Whether the API server would accept a certificate of `authority` for each of the
    /// operator's webhooks, as they are registered now.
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

    /// Those of `hooks` that want a request which the API server does not send yet.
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

    /// Whether the API server already sends every request that `hooks` want.
    pub(crate) fn covers(&self, module: &str, hooks: &[Hook]) -> bool {
        self.uncovered(module, hooks).is_empty()
    }

    pub(crate) async fn until_covered(&self, module: &str, hooks: &[Hook]) {
        let mut this = self.clone();
        while !this.covers(module, hooks) {
            this.changed().await;
        }
    }

    /// Fails if the API server would refuse `hooks`. Any other trouble is the leader's to report.
    pub(crate) async fn dry_run(&self, module: &str, hooks: &[Hook]) -> Result<(), ApiError> {
        let new = self.uncovered(module, hooks);
        for phase in &self.phases {
            let webhooks =
                self.webhooks(phase.phase, module, new.iter().copied(), Mode::Enforce, "");
            phase.dry_run(module, webhooks).await?;
        }
        Ok(())
    }

    /// Makes a Module's webhooks what its slot calls for, and says whether that changed them.
    pub(crate) async fn sync(
        &self,
        module: &str,
        slot: Option<&Slot>,
        bundle: &str,
    ) -> Result<bool, ApiError> {
        let mut changed = false;
        for phase in &self.phases {
            let webhooks = slot.map_or_else(Vec::new, |slot| {
                // Until a version loads, the last registration is all that is known of the module.
                let active = slot.active.as_ref();
                let active =
                    active.map_or_else(|| phase.registered(module), |active| active.hooks.clone());
                let staged = match &slot.progress {
                    Progress::Staged(version) => version.hooks.as_slice(),
                    _ => &[],
                };
                let candidate = slot.candidate.as_ref().filter(|_| slot.active.is_some());
                let shadow = candidate.and_then(|it| Hook::shadow(phase.phase, &active, &it.hooks));
                let hooks = active.iter().chain(staged).chain(&slot.retired).chain(&shadow);
                self.webhooks(phase.phase, module, hooks, slot.mode(), bundle)
            });
            changed |= phase.sync(module, slot.map_or("", |slot| &slot.uid), webhooks).await?;
        }
        Ok(changed)
    }

    /// Spells out every default, so that the stored form can be compared with it.
    fn webhooks<'a>(
        &self,
        phase: Phase,
        module: &str,
        hooks: impl Iterator<Item = &'a Hook>,
        mode: Mode,
        bundle: &str,
    ) -> Vec<Value> {
        // Two with one id become one, in the place of the first: mutations run in order.
        let (mut distinct, mut places) = (Vec::<Hook>::new(), HashMap::<&str, usize>::new());
        for hook in hooks.filter(|hook| hook.route.phase == phase) {
            match places.entry(&hook.id) {
                Entry::Occupied(place) => distinct[*place.get()].widen(hook),
                Entry::Vacant(place) => {
                    place.insert(distinct.len());
                    distinct.push(hook.clone());
                }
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
