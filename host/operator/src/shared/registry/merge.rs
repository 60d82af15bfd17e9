//! Groups validating routes into as few webhooks as give the same verdicts.
//!
//! Each call of a webhook costs the API server more than most policies take to run. Rules can
//! share one if the API server treats a request alike whichever of them matches it: it converts
//! the object to the same version, applies the same exemptions, and fails the same way. The
//! operator can then tell from a request which routes it would have been sent to.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_contract::admission::{FailurePolicy, MatchPolicy, Route, Rule};
use plimsoll_engine::exemptions::Exemptions;
use serde_json::json;

/// The size of one webhook's rules, so that several webhooks fit in a configuration.
const MAX_RULE_BYTES: usize = 100_000;

/// The only groups that serve the same objects, so that a request is converted from one to the other.
const EVENT_GROUPS: [&str; 2] = ["", "events.k8s.io"];

/// What rules have in common if they share a webhook.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Treatment {
    failure_policy: FailurePolicy,
    match_policy: MatchPolicy,
    versions: BTreeSet<String>,
    has_conditions: bool,
}

/// The routes of each webhook, each with only those of its rules that the webhook has. No request
/// matches one route in two webhooks.
pub(super) fn webhooks<'a>(routes: impl Iterator<Item = &'a Route>) -> Vec<Vec<Route>> {
    let (mut shared, mut alone) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for route in routes {
        let Some(parts) = divide(route) else {
            alone.push(vec![route.clone()]);
            continue;
        };
        for (treatment, rules) in parts {
            shared.entry(treatment).or_default().push(Route { rules, ..route.clone() });
        }
    }
    shared.into_values().flat_map(limit_size).chain(alone).collect()
}

/// The rules of `route` by their treatment, or `None` if the route needs a webhook of its own.
fn divide(route: &Route) -> Option<BTreeMap<Treatment, Vec<Rule>>> {
    if route.match_policy == MatchPolicy::Equivalent && route.rules.iter().any(converts_events) {
        return None;
    }
    let mut parts = BTreeMap::<_, Vec<_>>::new();
    for (has_conditions, rule) in route.rules.iter().flat_map(by_conditions) {
        let Route { failure_policy, match_policy, .. } = *route;
        let versions = rule.api_versions.iter().cloned().collect();
        let treatment = Treatment { failure_policy, match_policy, versions, has_conditions };
        parts.entry(treatment).or_default().push(rule);
    }
    let all = Vec::from_iter(parts.values());
    let overlaps_earlier = |(index, rules): (usize, &&Vec<Rule>)| {
        let mut earlier = all[..index].iter().copied().flatten();
        earlier.any(|earlier| rules.iter().any(|rule| share_a_resource(earlier, rule)))
    };
    (!all.iter().enumerate().any(overlaps_earlier)).then_some(parts)
}

/// Splits `rule` into the resources that need the exemptions' `matchConditions` and the others.
fn by_conditions(rule: &Rule) -> Vec<(bool, Rule)> {
    let mut parts = Vec::new();
    for group in &rule.api_groups {
        for has_conditions in [false, true] {
            let mut part = Rule { api_groups: vec![group.clone()], ..rule.clone() };
            part.resources.retain(|it| Exemptions::has_conditions(group, it) == has_conditions);
            parts.extend((!part.resources.is_empty()).then_some((has_conditions, part)));
        }
    }
    let first = parts.first().is_some_and(|part| part.0);
    if parts.iter().all(|part| part.0 == first) { vec![(first, rule.clone())] } else { parts }
}

fn converts_events(rule: &Rule) -> bool {
    let has = |group: &str| rule.api_groups.iter().any(|it| may_be_same(it, group));
    resource_names(rule).any(|name| may_be_same(name, "events"))
        && has(EVENT_GROUPS[0]) != has(EVENT_GROUPS[1])
}

fn share_a_resource(one: &Rule, other: &Rule) -> bool {
    one.api_groups.iter().any(|a| other.api_groups.iter().any(|b| may_be_same(a, b)))
        && resource_names(one).any(|a| resource_names(other).any(|b| may_be_same(a, b)))
}

fn resource_names(rule: &Rule) -> impl Iterator<Item = &str> {
    rule.resources.iter().filter_map(|entry| entry.split('/').next())
}

fn may_be_same(one: &str, other: &str) -> bool {
    one == "*" || other == "*" || one == other
}

fn limit_size(routes: Vec<Route>) -> Vec<Vec<Route>> {
    let (mut webhooks, mut known, mut bytes) = (Vec::<Vec<_>>::new(), BTreeSet::new(), 0);
    for route in routes {
        let size = |rule: &Rule| json!(rule).to_string().len();
        bytes += route.rules.iter().filter(|rule| !known.contains(*rule)).map(size).sum::<usize>();
        if webhooks.is_empty() || bytes > MAX_RULE_BYTES {
            (known, bytes) = (BTreeSet::new(), route.rules.iter().map(size).sum());
            webhooks.push(Vec::new());
        }
        known.extend(route.rules.iter().cloned());
        webhooks.last_mut().into_iter().for_each(|routes| routes.push(route.clone()));
    }
    webhooks
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each rule is written `GROUPS VERSIONS RESOURCES`, with commas in a list.
    fn route(name: &str, rules: &[&str]) -> Route {
        let rule = |text: &&str| {
            let mut lists = text.split(' ').map(|list| list.split(',').map(String::from).collect());
            let [api_groups, api_versions, resources] = [(); 3].map(|()| lists.next().unwrap());
            let operations = vec!["CREATE".into()];
            Rule { operations, api_groups, api_versions, resources, ..Rule::default() }
        };
        let rules = rules.iter().map(rule).collect();
        Route { rules, policies: vec![name.into()], ..Route::default() }
    }

    /// Each webhook as its routes' names and resources.
    fn merged(routes: &[Route]) -> Vec<String> {
        let show = |route: &Route| {
            let resources = route.rules.iter().map(|rule| rule.resources.join(","));
            format!("{}:{}", route.policies[0], Vec::from_iter(resources).join(","))
        };
        let all = webhooks(routes.iter());
        all.iter().map(|routes| Vec::from_iter(routes.iter().map(show)).join(" ")).collect()
    }

    #[test]
    fn routes_share_a_webhook_and_leave_conditions_to_the_resources_that_need_them() {
        let routes = [
            route("a", &[" v1 pods", "apps v1 deployments"]),
            route("b", &[" v1 pods,services,pods/exec"]),
            route("c", &["autoscaling v1,v2 hpas", " v1 services"]),
        ];
        let expected = ["a:pods,deployments b:pods,pods/exec", "b:services c:services", "c:hpas"];
        assert_eq!(merged(&routes), expected);
    }

    #[test]
    fn routes_stay_apart_if_a_request_could_be_treated_differently() {
        let pods = route("a", &[" v1 pods"]);
        let other = route("b", &[" v1 pods"]);
        for other in [
            Route { failure_policy: FailurePolicy::Ignore, ..other.clone() },
            Route { match_policy: MatchPolicy::Exact, ..other },
            route("b", &[" * pods"]),
        ] {
            assert_eq!(merged(&[pods.clone(), other]).len(), 2);
        }
        let events = [route("a", &[" v1 events"]), route("b", &["events.k8s.io v1 *"])];
        assert_eq!(merged(&events), ["a:events", "b:*"]);
        let both = [route("a", &[",events.k8s.io v1 events"]), route("b", &["* v1 *"])];
        assert_eq!(merged(&both), ["a:events b:*"]);
    }

    #[test]
    fn a_route_stays_whole_if_its_parts_could_match_one_request() {
        for rules in [["x v1 things", "x v2 things"], ["apps v1 deployments", "* v1 *"]] {
            let whole = route("a", &rules);
            assert_eq!(webhooks([&whole].into_iter()), [[whole]]);
        }
    }

    #[test]
    fn only_distinct_rules_count_towards_a_webhooks_size() {
        let routes = |resource: fn(usize) -> String| {
            Vec::from_iter((0..2000).map(|n| route("a", &[&format!("x v1 {}", resource(n))])))
        };
        assert_eq!(merged(&routes(|_| "things".into())).len(), 1);
        let all = webhooks(routes(|n| format!("things{n}")).iter());
        assert_eq!((all.len(), all.iter().flatten().count()), (3, 2000));
    }
}
