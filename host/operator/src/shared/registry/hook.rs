//! One route of a module, as a webhook.

use std::time::Duration;

use plimsoll_contract::admission::{FailurePolicy, Phase, Route};
use plimsoll_runtime::{Digest, Loaded};
use serde::Deserialize;
use serde_json::{Value, json};

/// The API server's own limit.
const MAX_TIMEOUT_SECONDS: u32 = 30;
/// Time to wait for a turn, and to report that the module ran out of its own.
const MARGIN_SECONDS: u32 = 2;

/// A route, and how the API server is to call it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Hook {
    /// For a validating route, a hash of all of it, its policies' names included. When a
    /// policy moves between routes both get new ids, so replicas on either side of a swap
    /// cannot each leave that policy to the other.
    ///
    /// For a mutating one, a hash of the names alone. When its rules change, the one webhook
    /// widens, where a second one would have the object mutated twice.
    pub(crate) id: String,
    pub(crate) route: Route,
    pub(crate) timeout_seconds: u32,
}

impl Hook {
    /// The id of the webhook that only brings requests for a candidate.
    pub(crate) const SHADOW: &str = "shadow";

    pub(crate) fn all_of(loaded: &Loaded) -> Vec<Self> {
        let seconds = loaded.setup().limits.timeout_seconds.saturating_add(MARGIN_SECONDS);
        let mut hooks = Vec::<Self>::new();
        for route in loaded.description().routes().iter().filter(|route| !route.rules.is_empty()) {
            let is_twin = |hook: &&Self| {
                hook.route.phase == route.phase && hook.route.policies == route.policies
            };
            let identity = match route.phase {
                Phase::Validate => json!(route),
                Phase::Mutate => json!([route.policies, hooks.iter().filter(is_twin).count()]),
            };
            hooks.push(Self {
                id: Digest::of(identity.to_string().as_bytes()).hex().chars().take(12).collect(),
                route: route.clone(),
                timeout_seconds: seconds.min(MAX_TIMEOUT_SECONDS),
            });
        }
        hooks
    }

    /// What a registered webhook stands for, apart from the policies' names.
    pub(crate) fn recover(phase: Phase, webhook: &Value) -> Option<Self> {
        let id = webhook["name"].as_str()?.strip_suffix(".plimsoll.dev")?.rsplit_once('.')?.1;
        if id == Self::SHADOW {
            return None;
        }
        let client = &webhook["clientConfig"];
        let path = client["url"].as_str().or(client["service"]["path"].as_str())?;
        // Not the webhook's own failure policy, which monitor mode overrides.
        let ignores = path.ends_with("/ignore");
        let route = Route {
            phase,
            rules: Deserialize::deserialize(&webhook["rules"]).ok()?,
            match_policy: Deserialize::deserialize(&webhook["matchPolicy"]).ok()?,
            failure_policy: if ignores { FailurePolicy::Ignore } else { FailurePolicy::Fail },
            reinvocation_policy: Deserialize::deserialize(&webhook["reinvocationPolicy"])
                .unwrap_or_default(),
            policies: Vec::new(),
        };
        let timeout_seconds = Deserialize::deserialize(&webhook["timeoutSeconds"]).ok()?;
        Some(Self { id: id.into(), route, timeout_seconds })
    }

    /// The API server quotes this in denials, so the module comes first.
    pub(crate) fn name(&self, module: &str) -> String {
        format!("{module}.{}.plimsoll.dev", self.id)
    }

    /// It carries the failure policy for the sake of a replica that cannot load the module.
    pub(crate) fn path(&self, module: &str) -> String {
        let phase = phase_name(self.route.phase);
        if self.id == Self::SHADOW {
            return format!("/shadow/{phase}/{module}");
        }
        let failure = match self.route.failure_policy {
            FailurePolicy::Fail => "fail",
            FailurePolicy::Ignore => "ignore",
        };
        format!("/{phase}/{module}/{}/{failure}", self.id)
    }

    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.into())
    }
}

pub(crate) fn phase_name(phase: Phase) -> &'static str {
    match phase {
        Phase::Mutate => "mutate",
        Phase::Validate => "validate",
    }
}

/// The phase that a path names.
pub(crate) fn named_phase(name: &str) -> Option<Phase> {
    [Phase::Mutate, Phase::Validate].into_iter().find(|phase| phase_name(*phase) == name)
}
