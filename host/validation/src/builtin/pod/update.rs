//! The few things that an update may change in a Pod.

use plimsoll_defaults::tree::{self, items, take};
use serde_json::Value;

use crate::field::{Field, same};

pub(super) fn update(pod: Field<'_>, old: &Value) {
    let (spec, old_spec) = (pod.get("spec"), &old["spec"]);
    fixed_annotations(pod.get("metadata").get("annotations"), &old["metadata"]["annotations"]);
    for list in ["containers", "initContainers"] {
        if spec.get(list).len() != items(&old_spec[list]).len() {
            return spec.get(list).forbidden("an update may not add or remove containers");
        }
    }
    let deadline = spec.get("activeDeadlineSeconds");
    if old_spec["activeDeadlineSeconds"]
        .as_i64()
        .is_some_and(|old| !deadline.is_set() || deadline.int() > old)
    {
        deadline.invalid("an update may only shorten it");
    }
    let tolerations = spec.get("tolerations");
    let is_kept = |old: &Value| {
        let fields = ["key", "operator", "value", "effect"];
        tolerations.items().any(|new| fields.iter().all(|name| new.value[name] == old[name]))
    };
    // An admission plugin adds these again, unless another toleration covers their taint.
    let is_default = |old: &Value| {
        let key = tree::text(&old["key"]);
        let covers = |new: Field<'_>| {
            ["", key].contains(&new.get("key").text())
                && matches!(new.get("effect").text(), "" | "NoExecute")
        };
        matches!(key, "node.kubernetes.io/not-ready" | "node.kubernetes.io/unreachable")
            && !tolerations.items().any(covers)
    };
    if !items(&old_spec["tolerations"]).iter().all(|old| is_kept(old) || is_default(old)) {
        tolerations
            .forbidden("an update may only add tolerations, or change their `tolerationSeconds`");
    }
    let old_gates = items(&old_spec["schedulingGates"]);
    for gate in spec.get("schedulingGates").items().filter(|it| !old_gates.contains(it.value)) {
        gate.get("name").forbidden("an update may only remove gates");
    }
    if !old_gates.is_empty() {
        narrower_placement(spec, old_spec);
    }
    let [mut new, old] = [spec.value, old_spec].map(|spec| fixed_part(spec, !old_gates.is_empty()));
    // An admission plugin keeps these if an update leaves them out.
    ["priority", "preemptionPolicy"]
        .iter()
        .for_each(|name| tree::fill(&mut new, name, old[name].clone()));
    let mut names = tree::entries(&new).chain(tree::entries(&old)).map(|(name, _)| name);
    if let Some(name) = names.find(|name| !same(&new[name], &old[name])) {
        spec.forbidden(format!(
            "an update changes `{name}`, but may only change images, `activeDeadlineSeconds`, `tolerations` and `schedulingGates`"
        ));
    }
}

fn fixed_annotations<'a>(annotations: Field<'a>, old: &'a Value) {
    let is_fixed = |key: &&String| {
        key.starts_with("container.apparmor.security.beta.kubernetes.io/")
            || *key == "kubernetes.io/config.mirror"
    };
    let keys = tree::entries(annotations.value).chain(tree::entries(old)).map(|(key, _)| key);
    for key in keys.filter(is_fixed).filter(|key| annotations.value[key] != old[key]) {
        annotations.key(key).forbidden("an update may not add, change or remove this annotation");
    }
}

/// A Pod that is not yet scheduled may be confined further, but never less.
fn narrower_placement(spec: Field<'_>, old: &Value) {
    let selector = spec.get("nodeSelector");
    if tree::entries(&old["nodeSelector"]).any(|(key, value)| selector.value[key] != *value) {
        selector.invalid("an update may only add to it");
    }
    let path = [
        "affinity",
        "nodeAffinity",
        "requiredDuringSchedulingIgnoredDuringExecution",
        "nodeSelectorTerms",
    ];
    let terms = path.into_iter().fold(spec, Field::get);
    let old_terms = items(path.into_iter().fold(old, |value, name| &value[name]));
    if !old_terms.is_empty() && terms.len() != old_terms.len() {
        return terms.invalid("an update may not add or remove terms");
    }
    for (term, old) in terms.items().zip(old_terms) {
        let extends = |list| items(&term.value[list]).starts_with(items(&old[list]));
        if !extends("matchExpressions") || !extends("matchFields") {
            term.invalid("an update may only add requirements to a term");
        }
    }
}

/// `spec` without the fields that an update may change.
fn fixed_part(spec: &Value, is_gated: bool) -> Value {
    let mut spec = spec.clone();
    for name in ["activeDeadlineSeconds", "tolerations", "schedulingGates"] {
        take(&mut spec, name);
    }
    for list in ["containers", "initContainers"] {
        tree::items_mut(&mut spec, list).iter_mut().for_each(|it| drop(take(it, "image")));
    }
    if is_gated {
        take(&mut spec, "nodeSelector");
        tree::take_entry(&mut spec, "affinity", "nodeAffinity");
    }
    spec
}
