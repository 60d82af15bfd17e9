//! Adds the request's taints to a node's own.

use plimsoll_sdk::Diagnostic;
use serde_json::{Value, json};

use super::{NodeConfig, cluster_api::items};
use crate::{
    flags::{self, Flags},
    path::{self, Path},
    placeholders,
    report::Report,
    resolved, types,
};

const FIELD: &str = "registerWithTaints";

/// A taint as `--register-with-taints` takes it.
fn entry(taint: &Value) -> String {
    let [key, value, effect] = ["key", "value", "effect"].map(|it| path::text(&taint[it]));
    format!("{key}{}{value}:{effect}", if value.is_empty() { "" } else { "=" })
}

/// A node can have only one taint with a given key and effect.
fn identity(entry: &str) -> (&str, &str) {
    let (pair, effect) = entry.rsplit_once(':').unwrap_or((entry, ""));
    (pair.split('=').next().unwrap_or_default(), effect)
}

/// `own`, followed by those of `more` that are new.
fn union<'v>(own: impl Iterator<Item = &'v Value>, more: &'v [Value]) -> Vec<Value> {
    let mut all: Vec<Value> = own.cloned().collect();
    for taint in more {
        if all.iter().all(|it| identity(&entry(it)) != identity(&entry(taint))) {
            all.push(taint.clone());
        }
    }
    all
}

/// The taints in the kubelet's file, which any on its command line replace.
fn in_file(node: &NodeConfig<'_>) -> Value {
    let is_read = node.kubelet.config_enabled;
    if is_read { node.kubelet.file(node.rules)[FIELD].take() } else { Value::Null }
}

pub(super) fn check(node: &NodeConfig<'_>, report: &mut Report) {
    for taint in &node.options.taints {
        for problem in types::check(node.rules, node.rules.type_named("Taint"), taint, false) {
            let at = Path::from("taint").join(&problem.path);
            let message = format!("an added `{at}` {}", problem.text);
            report.refuse(Diagnostic { help: problem.help, ..Diagnostic::new(message) });
        }
    }
}

/// The value of `--register-with-taints`, given the one that the node has.
pub(super) fn flag(node: &NodeConfig<'_>, own: Option<&str>) -> String {
    let mut entries: Vec<String> = match own {
        Some(own) => own.split(',').filter(|it| !it.is_empty()).map(Into::into).collect(),
        None => items(&in_file(node)).map(entry).collect(),
    };
    for new in node.options.taints.iter().map(entry) {
        if entries.iter().all(|it| identity(it) != identity(&new)) {
            entries.push(new);
        }
    }
    entries.join(",")
}

/// Gives a KubeletConfiguration the taints of the command line, and returns whether it can hold them.
pub(super) fn add_to_file(node: &NodeConfig<'_>, file: &mut Value) -> bool {
    let own = node.kubelet.command_line(node.rules).remove(flags::TAINTS);
    let all = flag(node, own.as_deref());
    let entries = placeholders::split(&all, ",").into_iter().filter(|it| !it.is_empty());
    if (own.is_none() && node.options.taints.is_empty())
        || node.version.as_ref().is_some_and(|it| resolved::is_ignored(node.rules, it, FIELD))
        // A placeholder may stand for whole entries.
        || entries.clone().any(|it| placeholders::is_placeholder(it) && !is_word(identity(it).1))
    {
        return false;
    }
    let taint = |entry: &str| {
        let (key, effect) = identity(entry);
        let value =
            entry.rsplit_once(':').and_then(|(pair, _)| pair.split_once('=')).map(|it| it.1);
        let mut taint = json!({"key": key, "effect": effect});
        value.into_iter().for_each(|value| taint["value"] = json!(value));
        taint
    };
    file[FIELD] = entries.map(taint).collect();
    true
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(char::is_alphabetic)
}

/// Adds the taints to a JoinConfiguration and its kubelet's flags.
pub(super) fn add_to_join(node: &NodeConfig<'_>, join: &mut Value, arguments: &mut Flags) {
    if node.options.taints.is_empty() {
        return;
    }
    let at = Path::from("nodeRegistration.taints");
    let mut own: Vec<_> = at.get(join).into_iter().flat_map(items).cloned().collect();
    let has_list = at.get(join).is_some();
    if own.is_empty() {
        own.extend(items(&in_file(node)).cloned());
    }
    // kubeadm taints a control-plane node only if the list is absent.
    if !has_list && !join["controlPlane"].is_null() {
        let is_old = node.version.as_ref().is_some_and(|version| version.minor() < 25);
        for role in ["control-plane"].into_iter().chain(is_old.then_some("master")) {
            own.push(
                json!({"key": format!("node-role.kubernetes.io/{role}"), "effect": "NoSchedule"}),
            );
        }
    }
    at.set(join, union(own.iter(), &node.options.taints).into());
    // This flag takes the place of the one that kubeadm makes from the list.
    if let Some(given) = arguments.value(node.rules, flags::TAINTS) {
        arguments.set(flags::TAINTS, flag(node, Some(&given)));
    }
}
