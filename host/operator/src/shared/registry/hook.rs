//! One route of a module, as a webhook.

use std::time::Duration;

use plimsoll_contract::admission::{FailurePolicy, Phase, Route};
use plimsoll_engine::site::sha256;
use plimsoll_runtime::Loaded;
use serde::Deserialize;
use serde_json::{Value, json};

/// The API server's own limit.
const MAX_TIMEOUT_SECONDS: u32 = 30;
/// Added to the module's own timeout, for queueing and for reporting that it timed out.
const MARGIN_SECONDS: u32 = 2;

/// A route, and how the API server is to call it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Hook {
    /// For a validating route, a hash of the whole route, including its policies' names. When a
    /// policy moves between routes both get new ids, so that during an upgrade the old and the
    /// new replicas cannot both skip that policy.
    ///
    /// For a mutating route, a hash of the names alone. When its rules change, the existing
    /// webhook is widened, because a second webhook would mutate the object twice.
    pub(crate) id: String,
    pub(crate) route: Route,
    pub(crate) timeout_seconds: u32,
}

impl Hook {
    /// The id of the webhook for requests that only the candidate matches.
    pub(crate) const SHADOW: &str = "shadow";

    pub(crate) fn all_of(loaded: &Loaded) -> Vec<Self> {
        let seconds = loaded.setup().limits.timeout_seconds.saturating_add(MARGIN_SECONDS);
        let timeout_seconds = seconds.min(MAX_TIMEOUT_SECONDS);
        let mut hooks = Vec::<Self>::new();
        for route in loaded.description().routes().iter().filter(|route| !route.rules.is_empty()) {
            let same_phase = hooks.iter().filter(|it| it.route.phase == route.phase);
            let duplicates = same_phase.filter(|it| it.route.policies == route.policies);
            let identity = match route.phase {
                Phase::Validate => json!(route),
                Phase::Mutate => json!([route.policies, duplicates.count()]),
            };
            let id = sha256(identity.to_string())[..12].into();
            hooks.push(Self { id, route: route.clone(), timeout_seconds });
        }
        hooks
    }

    /// Parses a registered webhook. The policies' names cannot be recovered.
    pub(crate) fn from_webhook(phase: Phase, webhook: &Value) -> Option<Self> {
        let id = webhook["name"].as_str()?.strip_suffix(".plimsoll.dev")?.rsplit_once('.')?.1;
        if id == Self::SHADOW {
            return None;
        }
        let client = &webhook["clientConfig"];
        let path = client["url"].as_str().or(client["service"]["path"].as_str())?;
        // Read the failure policy from the path, since monitor mode overrides the webhook's own.
        let ignores = path.ends_with("/ignore");
        let reinvocation = Deserialize::deserialize(&webhook["reinvocationPolicy"]);
        let route = Route {
            phase,
            rules: Deserialize::deserialize(&webhook["rules"]).ok()?,
            match_policy: Deserialize::deserialize(&webhook["matchPolicy"]).ok()?,
            failure_policy: if ignores { FailurePolicy::Ignore } else { FailurePolicy::Fail },
            reinvocation_policy: reinvocation.unwrap_or_default(),
            policies: Vec::new(),
        };
        let timeout_seconds = Deserialize::deserialize(&webhook["timeoutSeconds"]).ok()?;
        Some(Self { id: id.into(), route, timeout_seconds })
    }

    /// The webhook's name. The API server quotes it in denials, so the module comes first.
    pub(crate) fn name(&self, module: &str) -> String {
        format!("{module}.{}.plimsoll.dev", self.id)
    }

    /// The URL path. It includes the failure policy, for a replica that cannot load the module.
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
