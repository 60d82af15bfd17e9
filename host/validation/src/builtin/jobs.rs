//! Jobs and CronJobs.

use std::collections::HashSet;

use plimsoll_defaults::tree;
use serde_json::Value;

use super::{
    pod,
    schedule::{schedule, schedule_with_zone, time_zone},
    selectors::{label_selector, report_mismatch, selects},
};
use crate::{
    field::{Field, same},
    syntax::{dns_label, domain_prefixed_path, qualified_name},
};

const MAX_INDEXES: i64 = 100_000;
/// The limit on `parallelism` and `maxFailedIndexes` in a Job with more than [`MAX_INDEXES`].
const MAX_AT_ONCE: i64 = 10_000;
const MAX_RULES: usize = 20;
/// A Job's name has at most 63 characters, of which the CronJob's controller adds 11.
const MAX_CRON_JOB_NAME: usize = 52;

pub(super) fn job(job: Field<'_>, old: &Value) {
    let spec = job.get("spec");
    job_spec(spec);
    let (selector, labels) =
        (spec.get("selector"), spec.get("template").get("metadata").get("labels"));
    if !selector.is_set() {
        selector.required("");
    }
    if selector.passes(label_selector) && !selects(selector, labels.value) {
        report_mismatch(labels, selector.get("matchLabels"));
    }
    if !old.is_null() {
        return update(spec, old);
    }
    let metadata = job.get("metadata");
    if !spec.get("manualSelector").is_true() {
        let generated = job_labels(metadata.value);
        let is_wrong = |(key, label): &(&str, Field<'_>)| {
            generated.get(key).is_some_and(|it| it != label.value)
        };
        for (_, label) in labels.entries().filter(is_wrong) {
            label.invalid("the API server sets this label; leave it out");
        }
        if !selects(selector, &generated) {
            selector.invalid(
                "the API server generates it; leave it out, or set `manualSelector: true`",
            );
        }
    }
    let last = spec.get("completions").int() - 1;
    if is_indexed(spec)
        && last >= 0
        && dns_label(&format!("{}-{last}", metadata.get("name").text())).is_err()
    {
        metadata.get("name").invalid(
            "with `-` and an index it must be a DNS label, since it becomes a host's name",
        );
    }
}

/// The labels that the API server gives the Pods of a Job with this `metadata`.
pub fn job_labels(metadata: &Value) -> Value {
    let (name, uid) = (&metadata["name"], &metadata["uid"]);
    serde_json::json!({
        "job-name": name, "batch.kubernetes.io/job-name": name,
        "controller-uid": uid, "batch.kubernetes.io/controller-uid": uid,
    })
}

fn is_indexed(spec: Field<'_>) -> bool {
    spec.value["completionMode"] == "Indexed"
}

fn job_spec(spec: Field<'_>) {
    for name in [
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "backoffLimit",
        "ttlSecondsAfterFinished",
        "backoffLimitPerIndex",
        "maxFailedIndexes",
    ] {
        spec.get(name).at_least(0);
    }
    spec.get("managedBy").unset_or_matches(domain_prefixed_path);
    spec.get("managedBy").max_len(63);
    spec.get("completionMode").one_of(&["Indexed", "NonIndexed"]);
    indexes(spec);
    let has_policy = spec.has("podFailurePolicy");
    let replacements: &[_] =
        if has_policy { &["Failed"] } else { &["Failed", "TerminatingOrFailed"] };
    spec.get("podReplacementPolicy").one_of(replacements);
    spec.get("podFailurePolicy").get("rules").max_len(MAX_RULES);
    spec.get("podFailurePolicy").get("rules").items().for_each(|rule| failure_rule(rule, spec));
    pod::template(spec.get("template"), None);
    let restart = spec.get("template").get("spec").get("restartPolicy");
    match restart.text() {
        "Always" => restart.required("a Job's Pods need `OnFailure` or `Never`"),
        "OnFailure" if has_policy => restart.invalid("must be `Never` beside a `podFailurePolicy`"),
        _ => restart.one_of(&["Never", "OnFailure"]),
    }
}

fn indexes(spec: Field<'_>) {
    let (completions, failed) = (spec.get("completions"), spec.get("maxFailedIndexes"));
    if failed.is_set() && !spec.has("backoffLimitPerIndex") {
        spec.get("backoffLimitPerIndex").required("`maxFailedIndexes` needs it");
    }
    if !is_indexed(spec) {
        let names = ["backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"];
        let fields = names.into_iter().filter_map(|name| spec.optional(name));
        return fields.for_each(|field| field.invalid("needs `completionMode: Indexed`"));
    }
    if !completions.is_set() {
        return completions.required("`completionMode: Indexed` needs it");
    }
    let is_large = completions.int() > MAX_INDEXES && spec.has("backoffLimitPerIndex");
    spec.get("parallelism").within(0..=if is_large { MAX_AT_ONCE } else { MAX_INDEXES });
    failed.within(0..=completions.int().min(if is_large { MAX_AT_ONCE } else { MAX_INDEXES }));
    if is_large && !failed.is_set() {
        failed.required(format!(
            "a Job with more than {MAX_INDEXES} completions and `backoffLimitPerIndex` needs it"
        ));
    }
    if let Some(rules) =
        spec.optional("successPolicy").and_then(|policy| policy.get("rules").require())
    {
        rules.max_len(MAX_RULES);
        rules.items().for_each(|rule| success_rule(rule, completions.int()));
    }
}

fn success_rule(rule: Field<'_>, completions: i64) {
    if rule.is_empty() {
        rule.required("must have `succeededCount` or `succeededIndexes`");
    }
    let indexes = rule.get("succeededIndexes");
    let listed =
        indexes.if_set().map_or(Some(completions), |it| count_indexes(it.text(), completions));
    match listed {
        Some(listed) => rule.get("succeededCount").within(0..=listed),
        None => indexes.invalid("must be increasing indexes below `completions`, such as `0,2-4`"),
    }
}

fn count_indexes(text: &str, completions: i64) -> Option<i64> {
    let (mut count, mut last) = (0, -1);
    for interval in text.split(',').filter(|_| !text.is_empty()) {
        let bounds: Vec<i64> =
            interval.split('-').map(|it| it.parse().ok()).collect::<Option<_>>()?;
        let (start, end) = match bounds[..] {
            [index] => (index, index),
            [start, end] if start < end => (start, end),
            _ => return None,
        };
        if start <= last || end >= completions {
            return None;
        }
        (count, last) = (count + end - start + 1, end);
    }
    Some(count)
}

fn failure_rule(rule: Field<'_>, spec: Field<'_>) {
    let (action, conditions) = (rule.get("action"), rule.get("onPodConditions"));
    action.require_one_of(&["Count", "FailIndex", "FailJob", "Ignore"]);
    if action.text() == "FailIndex" && !spec.has("backoffLimitPerIndex") {
        action.invalid("`FailIndex` needs `backoffLimitPerIndex`");
    }
    if rule.has("onExitCodes") == conditions.is_set() {
        rule.invalid("must have exactly one of `onExitCodes` and `onPodConditions`");
    }
    conditions.max_len(MAX_RULES);
    for condition in conditions.items() {
        condition.get("type").matches(qualified_name);
        condition.get("status").one_of(&["False", "True", "Unknown"]);
    }
    let Some(exit) = rule.optional("onExitCodes") else { return };
    exit.get("operator").require_one_of(&["In", "NotIn"]);
    let pod = &spec.value["template"]["spec"];
    let mut containers =
        tree::items(&pod["containers"]).iter().chain(tree::items(&pod["initContainers"]));
    if let Some(name) = exit
        .optional("containerName")
        .filter(|name| !containers.any(|it| it["name"] == *name.value))
    {
        name.invalid("must name one of the template's containers");
    }
    let (codes, mut seen) = (exit.get("values"), HashSet::new());
    if codes.is_empty() || !codes.items().map(Field::int).is_sorted() {
        codes.invalid("must have at least one code, in increasing order");
    }
    codes.max_len(255);
    for code in codes.items() {
        code.unique(&mut seen, code.int());
        if code.int() == 0 && exit.value["operator"] == "In" {
            code.invalid("may not be 0 for the operator `In`");
        }
    }
}

fn update(spec: Field<'_>, old: &Value) {
    let old_spec = &old["spec"];
    for name in [
        "selector",
        "completionMode",
        "podFailurePolicy",
        "backoffLimitPerIndex",
        "managedBy",
        "successPolicy",
    ] {
        spec.get(name).immutable(&old_spec[name]);
    }
    let completions = spec.get("completions");
    if !is_indexed(spec) {
        completions.immutable(&old_spec["completions"]);
    } else if *completions.value != old_spec["completions"]
        && *completions.value != spec.value["parallelism"]
    {
        completions.invalid("an update may change it only to the value of `parallelism`");
    }
    // A Job that has never started may still be told where to run.
    let may_move = old_spec["suspend"] == true && old["status"]["startTime"].is_null();
    let [new, old] = [spec.value, old_spec].map(|spec| {
        let mut template = spec["template"].clone();
        if may_move {
            let metadata = tree::map_at(&mut template, "metadata");
            ["labels", "annotations"].iter().for_each(|it| drop(tree::take(metadata, it)));
            let pod = tree::map_at(&mut template, "spec");
            tree::take_entry(pod, "affinity", "nodeAffinity");
            ["nodeSelector", "tolerations", "schedulingGates"]
                .iter()
                .for_each(|it| drop(tree::take(pod, it)));
        }
        template
    });
    if !same(&new, &old) {
        spec.get("template").invalid("field is immutable");
    }
}

pub(super) fn cron_job(object: Field<'_>, old: &Value) {
    let (spec, name) = (object.get("spec"), object.get("metadata").get("name"));
    if old.is_null() && name.len() > MAX_CRON_JOB_NAME {
        name.invalid(format!("may have at most {MAX_CRON_JOB_NAME} characters"));
    }
    let had_zone = tree::text(&old["spec"]["schedule"]).contains("TZ");
    let may_have_zone = (had_zone || !spec.since(29)) && !spec.has("timeZone");
    spec.get("schedule").require_matching(if may_have_zone {
        schedule_with_zone
    } else {
        schedule
    });
    spec.get("timeZone").unset_or_matches(time_zone);
    spec.get("concurrencyPolicy").one_of(&["Allow", "Forbid", "Replace"]);
    for name in ["startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"]
    {
        spec.get(name).at_least(0);
    }
    let job = spec.get("jobTemplate").get("spec");
    job_spec(job);
    let manual = job.optional("manualSelector").filter(|it| it.is_true());
    for field in job.optional("selector").into_iter().chain(manual) {
        field.invalid("the API server generates each Job's selector; leave it out");
    }
}
