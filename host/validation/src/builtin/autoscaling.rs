//! HorizontalPodAutoscalers and PodDisruptionBudgets.

use serde_json::Value;

use super::{numbers::count_or_percent_to_100, resources, selectors::label_selector};
use crate::{
    field::Field,
    syntax::{dns_label, path_segment},
};

/// Each type of metric, and the field that describes it.
const SOURCES: [(&str, &str); 5] = [
    ("ContainerResource", "containerResource"),
    ("External", "external"),
    ("Object", "object"),
    ("Pods", "pods"),
    ("Resource", "resource"),
];

pub(super) fn autoscaler(autoscaler: Field<'_>, _old: &Value) {
    let spec = autoscaler.get("spec");
    let (min, max) = (spec.get("minReplicas"), spec.get("maxReplicas"));
    if min.is_set() && min.int() < 1 {
        min.invalid("must be at least 1, unless the cluster has the feature gate `HPAScaleToZero`");
    }
    max.at_least(1);
    if max.int() < min.int() {
        max.invalid("may not be less than `minReplicas`");
    }
    let target = spec.get("scaleTargetRef");
    reference(target);
    let has_group =
        target.get("apiVersion").text().split_once('/').is_some_and(|it| !it.0.is_empty());
    if spec.since(34) && !has_group && target.value["kind"] != "ReplicationController" {
        target.get("apiVersion").invalid("must have a group, such as `apps/v1`");
    }
    // The API server converts version 1 to version 2 before it validates.
    let converted =
        spec.get("metrics").item(0).get("resource").get("target").get("averageUtilization");
    spec.get("targetCPUUtilizationPercentage").shown_as(converted).at_least(1);
    spec.get("metrics").items().for_each(metric);
    let behavior = spec.get("behavior");
    ["scaleUp", "scaleDown"]
        .into_iter()
        .filter_map(|it| behavior.optional(it))
        .for_each(scaling_rules);
}

fn reference(reference: Field<'_>) {
    reference.get("kind").require_matching(path_segment);
    reference.get("name").require_matching(path_segment);
    if reference.get("apiVersion").text().matches('/').count() > 1 {
        reference.get("apiVersion").invalid("must be a version, or a group, `/` and a version");
    }
}

fn metric(metric: Field<'_>) {
    let kind = metric.get("type");
    kind.require_one_of(&SOURCES.map(|(kind, _)| kind));
    let Some((_, own)) = SOURCES.into_iter().find(|(name, _)| *name == kind.text()) else { return };
    let Some(source) = metric.optional(own) else {
        return metric.get(own).required("the metric's `type` needs it");
    };
    for (_, other) in SOURCES.into_iter().filter(|(_, name)| *name != own) {
        metric.get(other).forbid("does not belong to the metric's `type`");
    }
    let target = source.get("target");
    target.get("type").require_one_of(&["AverageValue", "Utilization", "Value"]);
    let [value, average, utilization] =
        ["value", "averageValue", "averageUtilization"].map(|it| target.get(it));
    resources::positive(value);
    resources::positive(average);
    utilization.at_least(1);
    if matches!(own, "resource" | "containerResource") {
        source.require_all(&["name"]);
        match (average.is_set(), utilization.is_set()) {
            (false, false) => utilization.required("a target needs it or `averageValue`"),
            (true, true) => average.forbidden("may not be set beside `averageUtilization`"),
            _ => {}
        }
    } else {
        source.get("metric").get("name").require_matching(path_segment);
        if !average.is_set() && (own == "pods" || !value.is_set()) {
            average.required(if own == "pods" { "" } else { "a target needs it or `value`" });
        }
    }
    match own {
        "containerResource" => {
            source.get("name").empty_or_matches(resources::container_resource);
            source.get("container").require_matching(dns_label);
        }
        "external" if average.is_set() => value.forbid("may not be set beside `averageValue`"),
        "object" => reference(source.get("describedObject")),
        _ => {}
    }
}

fn scaling_rules(rules: Field<'_>) {
    rules.get("stabilizationWindowSeconds").within(0..=3600);
    rules.get("selectPolicy").one_of(&["Disabled", "Max", "Min"]);
    for policy in rules.get("policies").items() {
        policy.get("type").one_of(&["Percent", "Pods"]);
        policy.get("value").at_least(1);
        policy.get("periodSeconds").within(1..=1800);
    }
}

pub(super) fn disruption_budget(budget: Field<'_>, _old: &Value) {
    let spec = budget.get("spec");
    if spec.has("minAvailable") && spec.has("maxUnavailable") {
        spec.get("maxUnavailable")
            .shown_as(spec)
            .invalid("may not have both `minAvailable` and `maxUnavailable`");
    }
    count_or_percent_to_100(spec.get("minAvailable"));
    count_or_percent_to_100(spec.get("maxUnavailable"));
    label_selector(spec.get("selector"));
    spec.get("unhealthyPodEvictionPolicy").one_of(&["AlwaysAllow", "IfHealthyBudget"]);
}
