//! Combines the webhooks of two versions of a module, during an upgrade or a shadow run.

use std::collections::HashMap;

use plimsoll_contract::admission::{FailurePolicy, MatchPolicy, Phase, Route, Rule, Scope};

use crate::shared::registry::Hook;

/// A shadow webhook is answered at once, so this only matters while the operator is down.
const SHADOW_TIMEOUT_SECONDS: u32 = 1;

impl Hook {
    /// Whether this is the same webhook as `other`, and matches every request that `other` does.
    pub(super) fn includes(&self, other: &Self) -> bool {
        self.id == other.id
            && matches_as_widely(&self.route, &other.route)
            && other.route.rules.iter().all(|rule| self.route.rules.contains(rule))
    }

    /// Extends this webhook to match the requests of `other` too.
    pub(super) fn widen(&mut self, other: &Self) {
        self.timeout_seconds = self.timeout_seconds.max(other.timeout_seconds);
        let (route, other) = (&mut self.route, &other.route);
        for rule in &other.rules {
            if !route.rules.contains(rule) {
                route.rules.push(rule.clone());
            }
        }
        if other.match_policy == MatchPolicy::Equivalent {
            route.match_policy = MatchPolicy::Equivalent;
        }
        if other.failure_policy == FailurePolicy::Fail {
            route.failure_policy = FailurePolicy::Fail;
        }
    }

    /// The hooks of `old` that must stay registered for a while after `new` has replaced it.
    pub(in crate::modules) fn retired(old: &[Self], new: &[Self]) -> Vec<Self> {
        let new: HashMap<_, _> = new.iter().map(|hook| (&hook.id, hook)).collect();
        let stays = |old: &Self| new.get(&old.id).is_some_and(|hook| hook.includes(old));
        old.iter().filter(|old| !stays(old)).cloned().collect()
    }

    /// One webhook for the requests that only the candidate matches, if there are any.
    pub(super) fn shadow(phase: Phase, active: &[Self], candidate: &[Self]) -> Option<Self> {
        let mut shadow = Route {
            phase,
            match_policy: MatchPolicy::Exact,
            failure_policy: FailurePolicy::Ignore,
            ..Route::default()
        };
        // Skip the hooks that the active version has too, without comparing their rules.
        let added = Self::retired(candidate, active);
        for route in added.iter().map(|hook| &hook.route).filter(|route| route.phase == phase) {
            let sent = active.iter().map(|hook| &hook.route);
            let sent = sent.filter(|sent| sent.phase == phase && matches_as_widely(sent, route));
            let sent: Vec<_> = sent.flat_map(|sent| &sent.rules).collect();
            for rule in &route.rules {
                let mut rest = rule.clone();
                rest.resources.retain(|name| !sent.iter().any(|sent| covers(sent, rule, name)));
                if rest.resources.is_empty() {
                    continue;
                }
                if route.match_policy == MatchPolicy::Equivalent {
                    shadow.match_policy = MatchPolicy::Equivalent;
                }
                if !shadow.rules.contains(&rest) {
                    shadow.rules.push(rest);
                }
            }
        }
        let (id, timeout_seconds) = (Self::SHADOW.into(), SHADOW_TIMEOUT_SECONDS);
        let hook = Self { id, route: shadow, merged: Vec::new(), timeout_seconds };
        (!hook.route.rules.is_empty()).then_some(hook)
    }
}

fn matches_as_widely(route: &Route, other: &Route) -> bool {
    route.match_policy == MatchPolicy::Equivalent || other.match_policy == MatchPolicy::Exact
}

/// Whether `wide` matches every request for `resource` that `narrow` matches.
fn covers(wide: &Rule, narrow: &Rule, resource: &str) -> bool {
    let lists = |wide: &[String], narrow: &[String]| {
        wide.iter().any(|entry| entry == "*") || narrow.iter().all(|entry| wide.contains(entry))
    };
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let names = |entry: &String| {
        let (first, second) = entry.split_once('/').unwrap_or((entry, ""));
        (first == "*" || first == resource) && (second == "*" || second == subresource)
    };
    (wide.scope == Scope::Any || wide.scope == narrow.scope)
        && lists(&wide.operations, &narrow.operations)
        && lists(&wide.api_groups, &narrow.api_groups)
        && lists(&wide.api_versions, &narrow.api_versions)
        && wide.resources.iter().any(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hook(id: &str, operation: &str, resources: &[&str]) -> Hook {
        let rule = Rule {
            operations: vec![operation.into()],
            api_groups: vec![String::new()],
            api_versions: vec!["v1".into()],
            resources: resources.iter().map(ToString::to_string).collect(),
            scope: Scope::Any,
        };
        let route = Route { rules: vec![rule], policies: vec![id.into()], ..Route::default() };
        Hook { id: id.into(), route, merged: Vec::new(), timeout_seconds: 10 }
    }

    #[test]
    fn a_shadow_webhook_matches_only_what_the_active_version_does_not() {
        let active = [hook("a", "*", &["pods/*"]), hook("b", "CREATE", &["secrets"])];
        let extra = |operation, resources: &[&str]| {
            let shadow = Hook::shadow(Phase::Validate, &active, &[hook("c", operation, resources)]);
            shadow.map(|shadow| shadow.route.rules[0].resources.join(" "))
        };
        assert_eq!(extra("CREATE", &["pods", "pods/exec", "secrets"]), None);
        assert_eq!(extra("CREATE", &["pods", "services"]).as_deref(), Some("services"));
        assert_eq!(extra("*", &["pods", "secrets"]).as_deref(), Some("secrets"));
        assert_eq!(extra("CREATE", &["*"]).as_deref(), Some("*"));
        assert_eq!(Hook::shadow(Phase::Mutate, &[], &active), None);
    }

    #[test]
    fn a_narrowed_or_removed_hook_is_retired() {
        let (pods, secrets) = (hook("a", "*", &["pods"]), hook("a", "*", &["secrets"]));
        let kept = hook("kept", "*", &["pods"]);
        let new = [kept.clone(), secrets.clone(), hook("added", "*", &["pods"])];
        let retired = Hook::retired(&[kept, pods.clone(), hook("gone", "*", &["pods"])], &new);
        assert_eq!(retired.iter().map(|hook| &hook.id).collect::<Vec<_>>(), ["a", "gone"]);

        let mut both = pods.clone();
        both.widen(&secrets);
        assert!(both.includes(&pods) && both.includes(&secrets) && !pods.includes(&both));
    }
}
