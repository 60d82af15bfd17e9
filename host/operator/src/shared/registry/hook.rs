//! One of a module's webhooks, and the routes that it runs.

use std::{collections::HashSet, time::Duration};

use plimsoll_contract::admission::{FailurePolicy, Phase, RequestInfo, Route};
use plimsoll_engine::site::sha256;
use plimsoll_runtime::Loaded;
use serde::Deserialize;
use serde_json::{Value, json};

use super::merge;

/// The API server's own limit.
const MAX_TIMEOUT_SECONDS: u32 = 30;
/// Added to the module's own timeout, for queueing and for reporting that it timed out.
const MARGIN_SECONDS: u32 = 2;

/// A webhook, and how the API server is to call it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Hook {
    /// For a validating webhook, a hash of its whole routes, including their policies' names. When
    /// a policy moves between webhooks both get new ids, so that during an upgrade the old and the
    /// new replicas cannot both skip that policy.
    ///
    /// For a mutating route, a hash of the names alone. When its rules change, the existing
    /// webhook is widened, because a second webhook would mutate the object twice.
    pub(crate) id: String,
    /// The rules and the policies of all its routes together.
    pub(crate) route: Route,
    /// Its routes, if it has several.
    pub(crate) merged: Vec<Route>,
    pub(crate) timeout_seconds: u32,
}

impl Hook {
    /// The id of the webhook for requests that only the candidate matches.
    pub(crate) const SHADOW: &str = "shadow";

    pub(crate) fn all_of(loaded: &Loaded) -> Vec<Self> {
        let seconds = loaded.setup().limits.timeout_seconds.saturating_add(MARGIN_SECONDS);
        let timeout_seconds = seconds.min(MAX_TIMEOUT_SECONDS);
        let routes = |phase| {
            let all = loaded.description().routes().iter();
            all.filter(move |route| route.phase == phase && !route.rules.is_empty())
        };
        let id = |identity: Value| sha256(identity.to_string())[..12].into();
        let mut hooks = Vec::<Self>::new();
        for route in routes(Phase::Mutate) {
            let duplicates = hooks.iter().filter(|it| it.route.policies == route.policies);
            let id = id(json!([route.policies, duplicates.count()]));
            hooks.push(Self { id, route: route.clone(), merged: Vec::new(), timeout_seconds });
        }
        for routes in merge::webhooks(routes(Phase::Validate)) {
            let (id, route, merged) = match &routes[..] {
                [route] => (id(json!(route)), route.clone(), Vec::new()),
                _ => (id(json!(routes)), union(&routes), routes),
            };
            hooks.push(Self { id, route, merged, timeout_seconds });
        }
        hooks
    }

    /// The routes to run for a request that the API server has sent to this webhook.
    pub(crate) fn routes(&self, request: &RequestInfo) -> Vec<&Route> {
        if self.merged.is_empty() {
            return vec![&self.route];
        }
        // The rules all name the same versions, and the request is already converted to one.
        let target = request.target();
        let matches = |route: &&Route| route.rules.iter().any(|rule| rule.matches(&target));
        self.merged.iter().filter(matches).collect()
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
        Some(Self { id: id.into(), route, merged: Vec::new(), timeout_seconds })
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

/// One route for the requests of all `routes`, which differ only in their rules and policies.
fn union(routes: &[Route]) -> Route {
    let mut seen = HashSet::new();
    let rules = routes.iter().flat_map(|route| &route.rules).filter(|rule| seen.insert(*rule));
    Route {
        rules: rules.cloned().collect(),
        policies: routes.iter().flat_map(|route| route.policies.clone()).collect(),
        ..routes.first().cloned().unwrap_or_default()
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
