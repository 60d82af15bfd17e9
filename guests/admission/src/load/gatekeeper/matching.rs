//! Reading a Constraint's `match`, and finding the resources of the kinds that it names.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_defaults::builtin_kinds;
use plimsoll_sdk::admission::{MatchPolicy, Scope};

use crate::{
    constraint::ConstraintMatch,
    load::{objects::Objects, reader::Reader, resources},
    matching::{Matcher, NamedRule},
};

/// The subresources that Gatekeeper's webhook gets: the group and kind of their objects, then the
/// group and name of the subresource.
const SUBRESOURCES: [(&str, &str, &str, &str); 15] = [
    ("", "Binding", "", "pods/binding"),
    ("", "NodeProxyOptions", "", "nodes/proxy"),
    ("", "Pod", "", "pods/ephemeralcontainers"),
    ("", "Pod", "", "pods/resize"),
    ("", "PodAttachOptions", "", "pods/attach"),
    ("", "PodExecOptions", "", "pods/exec"),
    ("", "PodPortForwardOptions", "", "pods/portforward"),
    ("", "PodProxyOptions", "", "pods/proxy"),
    ("", "Service", "", "services/status"),
    ("", "ServiceProxyOptions", "", "services/proxy"),
    ("autoscaling", "Scale", "", "replicationcontrollers/scale"),
    ("autoscaling", "Scale", "apps", "deployments/scale"),
    ("autoscaling", "Scale", "apps", "replicasets/scale"),
    ("autoscaling", "Scale", "apps", "statefulsets/scale"),
    ("policy", "Eviction", "", "pods/eviction"),
];

/// The rules for the webhook with the namespace selector, and the rest of the match.
pub(super) fn read(
    field: &Reader<'_>,
    operations: &[String],
    objects: &Objects<'_>,
) -> (Matcher, ConstraintMatch) {
    // A misspelt field would widen the match, and Gatekeeper refuses it too.
    let known = [
        "kinds",
        "scope",
        "namespaces",
        "excludedNamespaces",
        "labelSelector",
        "namespaceSelector",
        "name",
        "source",
    ];
    Reader { is_foreign: false, ..field.clone() }.only(&known);
    let kinds = |item: &Reader<'_>| {
        (item.only(&["apiGroups", "kinds"]).get("apiGroups").texts(), item.get("kinds").texts())
    };
    let matching = ConstraintMatch {
        kinds: field.get("kinds").items().iter().map(kinds).collect(),
        scope: match field.get("scope").text() {
            Some("Cluster") => Scope::Cluster,
            Some("Namespaced") => Scope::Namespaced,
            _ => Scope::Any,
        },
        namespaces: field.get("namespaces").texts(),
        excluded_namespaces: field.get("excludedNamespaces").texts(),
        labels: resources::selector(&field.get("labelSelector")),
        name: field.get("name").text().map(String::from),
        only_generated: field.get("source").text() == Some("Generated"),
        unconfigured: ["webhook", "audit"].map(|process| excluded_from(process, objects)),
        ..ConstraintMatch::default()
    };
    if matching.only_generated {
        let message = "this Constraint is only for generated Pods, which Plimsoll does not derive, so it matches nothing";
        field
            .get("source")
            .warn(message.into(), "remove `source`, or leave the Constraint with Gatekeeper");
    }
    let matcher = Matcher {
        rules: rules(&matching.kinds, operations),
        match_policy: MatchPolicy::Exact,
        namespaces: resources::selector(&field.get("namespaceSelector")),
        ..Matcher::default()
    };
    (matcher, matching)
}

/// The namespaces that Gatekeeper's Config keeps from one of its processes.
pub(super) fn excluded_from(process: &str, objects: &Objects<'_>) -> Vec<String> {
    let entries =
        objects.of_kind("Config").flat_map(|config| config.object.get("spec").get("match").items());
    let has_process = |entry: &Reader<'_>| {
        entry.get("processes").texts().iter().any(|it| it == "*" || it == process)
    };
    entries.filter(has_process).flat_map(|entry| entry.get("excludedNamespaces").texts()).collect()
}

/// Rules that take at least every request for one of `kinds`. The resource of a kind that is not built
/// in is unknown, so that takes its whole group.
fn rules(kinds: &[(Vec<String>, Vec<String>)], operations: &[String]) -> Vec<NamedRule> {
    fn or_any(list: &[String]) -> Vec<&str> {
        let is_any = list.is_empty() || list.iter().any(|it| it == "*");
        if is_any { vec!["*"] } else { list.iter().map(String::as_str).collect() }
    }
    let everything = [Default::default()];
    let mut by_group = BTreeMap::<&str, BTreeSet<&str>>::new();
    for (groups, kinds) in if kinds.is_empty() { &everything[..] } else { kinds } {
        for (group, kind) in or_any(groups)
            .into_iter()
            .flat_map(|group| or_any(kinds).into_iter().map(move |kind| (group, kind)))
        {
            let names = |own_group, own_kind| {
                (group == "*" || group == own_group) && (kind == "*" || kind == own_kind)
            };
            let subresources = SUBRESOURCES.iter().filter(|it| names(it.0, it.1));
            subresources.clone().for_each(|it| _ = by_group.entry(it.2).or_default().insert(it.3));
            // Lists of groups and kinds are multiplied out, so most pairs with a built-in kind do not exist.
            let builtin = builtin_kinds().find(|it| {
                it.kind == kind
                    && (group == "*"
                        || builtin_kinds().any(|it| it.group == group)
                        || group == "extensions")
            });
            match builtin {
                Some(builtin) => _ = by_group.entry(group).or_default().insert(builtin.resource),
                None if kind != "*" && subresources.count() > 0 => {}
                None => _ = by_group.entry(group).or_default().insert("*"),
            }
        }
    }
    let rule = |(group, mut resources): (&str, BTreeSet<&str>)| {
        if resources.contains("*") {
            resources.retain(|it| *it == "*" || it.contains('/'));
        }
        NamedRule::of(operations, &[group], &Vec::from_iter(resources))
    };
    by_group.into_iter().map(rule).collect()
}
