//! The kinds that keep Pods running.

use plimsoll_defaults::tree;
use serde_json::Value;

use super::{
    claims,
    numbers::{count_or_percent, count_or_percent_to_100, number_in},
    pod,
    selectors::{label_selector, report_mismatch, selects},
};
use crate::{
    field::{Field, same},
    syntax::dns_label,
};

/// The fields of a StatefulSet's spec that an update may not change.
const FIXED_IN_A_STATEFUL_SET: [&str; 4] =
    ["podManagementPolicy", "selector", "serviceName", "volumeClaimTemplates"];

/// Checks the selector and the template, which these kinds share.
fn controller(spec: Field<'_>, claims: Option<&[&str]>) {
    let selector = spec.get("selector");
    let is_valid = selector.passes(|selector| match selector.is_set() {
        true if selector.is_empty() => selector.invalid("may not be empty"),
        true => label_selector(selector),
        false => selector.required(""),
    });
    replicated_template(spec, claims, selector.get("matchLabels"), |labels| {
        !is_valid || selects(selector, labels)
    });
}

fn replicated_template<'a>(
    spec: Field<'a>,
    claims: Option<&[&str]>,
    wanted_labels: Field<'a>,
    is_selected: impl Fn(&Value) -> bool,
) {
    spec.get("replicas").at_least(0);
    spec.get("minReadySeconds").at_least(0);
    let template = spec.get("template");
    let labels = template.get("metadata").get("labels");
    if !is_selected(labels.value) {
        report_mismatch(labels, wanted_labels);
    }
    pod::template(template, claims);
    template.get("spec").get("restartPolicy").one_of(&["Always"]);
    template
        .get("spec")
        .get("activeDeadlineSeconds")
        .forbid("only a Job's or a bare Pod's spec may have it");
}

/// All the rules for a ReplicaSet, which hold for a Deployment and a DaemonSet too.
pub(super) fn pod_set(object: Field<'_>, old: &Value) {
    let spec = object.get("spec");
    controller(spec, None);
    if !old.is_null() {
        spec.get("selector").immutable(&old["spec"]["selector"]);
    }
}

pub(super) fn replication_controller(object: Field<'_>, _old: &Value) {
    let spec = object.get("spec");
    let selector = spec.get("selector");
    selector.require();
    if !spec.has("template") {
        return spec.get("template").required("");
    }
    replicated_template(spec, None, selector, |labels| {
        tree::entries(selector.value).all(|(key, value)| labels[key] == *value)
    });
}

pub(super) fn deployment(object: Field<'_>, old: &Value) {
    pod_set(object, old);
    let spec = object.get("spec");
    spec.get("revisionHistoryLimit").at_least(0);
    let deadline = spec.get("progressDeadlineSeconds");
    if deadline.int() <= spec.get("minReadySeconds").int() {
        deadline.invalid("must be more than `minReadySeconds`");
    }
    let strategy = spec.get("strategy");
    let (kind, rolling) = (strategy.get("type"), strategy.get("rollingUpdate"));
    kind.shown_as(strategy).one_of(&["Recreate", "RollingUpdate"]);
    match kind.text() {
        "Recreate" => rolling.forbid("may not be set when the type is `Recreate`"),
        "RollingUpdate" => {
            let is_valid = rolling.passes(|rolling| {
                count_or_percent(rolling.get("maxSurge"));
                count_or_percent_to_100(rolling.get("maxUnavailable"));
            });
            if is_valid && rolling_amounts(rolling) == [0, 0] {
                rolling.get("maxUnavailable").invalid("may not be 0 when `maxSurge` is 0");
            }
        }
        _ => {}
    }
}

fn rolling_amounts(rolling: Field<'_>) -> [i64; 2] {
    ["maxUnavailable", "maxSurge"].map(|name| number_in(rolling.get(name)))
}

pub(super) fn daemon_set(object: Field<'_>, old: &Value) {
    pod_set(object, old);
    let spec = object.get("spec");
    spec.get("revisionHistoryLimit").at_least(0);
    let strategy = spec.get("updateStrategy");
    let (kind, rolling) = (strategy.get("type"), strategy.get("rollingUpdate"));
    kind.shown_as(strategy).one_of(&["OnDelete", "RollingUpdate"]);
    if kind.text() != "RollingUpdate" {
        return;
    }
    let amounts = ["maxUnavailable", "maxSurge"].map(|name| rolling.get(name));
    if !rolling.passes(|_| amounts.into_iter().for_each(count_or_percent_to_100)) {
        return;
    }
    match rolling_amounts(rolling) {
        [0, 0] => rolling.get("maxUnavailable").required("may not be 0 when `maxSurge` is 0"),
        [0, _] | [_, 0] => {}
        _ => rolling.get("maxSurge").invalid("must be 0 unless `maxUnavailable` is 0"),
    }
}

pub(super) fn stateful_set(object: Field<'_>, old: &Value) {
    let spec = object.get("spec");
    let templates = spec.get("volumeClaimTemplates");
    let names: Vec<_> =
        templates.items().map(|claim| claim.get("metadata").get("name").text()).collect();
    controller(spec, Some(&names));
    spec.get("podManagementPolicy").one_of(&["OrderedReady", "Parallel"]);
    spec.get("ordinals").get("start").at_least(0);
    for name in ["whenDeleted", "whenScaled"] {
        spec.get("persistentVolumeClaimRetentionPolicy").get(name).one_of(&["Delete", "Retain"]);
    }
    let strategy = spec.get("updateStrategy");
    let (kind, rolling) = (strategy.get("type"), strategy.get("rollingUpdate"));
    kind.shown_as(strategy).one_of(&["OnDelete", "RollingUpdate"]);
    match kind.text() {
        "OnDelete" => rolling.forbid("may not be set when the type is `OnDelete`"),
        _ => rolling.get("partition").at_least(0),
    }
    if !old.is_null() {
        let changed = FIXED_IN_A_STATEFUL_SET
            .iter()
            .find(|name| !same(&spec.value[name], &old["spec"][name]));
        if let Some(name) = changed {
            spec.get(name).shown_as(spec).forbidden(format!("an update may not change `{name}`"));
        }
        return;
    }
    if spec.since(33) {
        spec.get("serviceName").empty_or_matches(dns_label);
    }
    let volumes = spec.get("template").get("spec").get("volumes");
    for (index, claim) in templates.items().enumerate().filter(|_| spec.since(34)) {
        claims::spec(claim.get("spec"));
        // Each template becomes a volume of the Pod.
        claim
            .get("metadata")
            .get("name")
            .shown_as(volumes.item(index).get("name"))
            .require_matching(dns_label);
    }
}

pub(super) fn controller_revision(object: Field<'_>, old: &Value) {
    object.get("revision").at_least(0);
    match object.get("data") {
        data if !data.is_set() => data.required(""),
        data if !old.is_null() => data.immutable(&old["data"]),
        _ => {}
    }
}
