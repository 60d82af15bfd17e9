//! Compares the effects of two answers to the same input.
//!
//! Source positions are ignored, since every edit moves the rules below it.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_contract::{
    Diagnostic,
    admission::{self, Action},
    csr,
    facts::group,
    node,
};
use plimsoll_runtime::{
    Output,
    redact::{DiffMarkers, Redactor},
};
use serde_json::Value;

use crate::unified::unified_diff;

/// How many of an object's changed fields are named.
const MAX_FIELDS: usize = 5;
/// How much of a message or a value is quoted.
const MAX_QUOTE_CHARS: usize = 300;
/// How much of a rendered object's diff is shown.
const MAX_DIFF_LINES: usize = 80;

/// One way in which a new answer differs from an old one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The policy, rule or rendered object, or else a category such as `(warnings)`.
    pub rule: String,
    /// The effect, from a small fixed set, such as `now denies`.
    pub effect: String,
    /// Details that hold no value from the input, such as field paths.
    pub detail: String,
    /// The module's message, or the changed values. These can quote the input. For a rendered
    /// object, a unified diff follows from the second line.
    pub quote: String,
}

impl Change {
    pub(crate) fn new(rule: impl Into<String>, effect: impl Into<String>) -> Self {
        let (detail, quote) = Default::default();
        Self { rule: rule.into(), effect: effect.into(), detail, quote }
    }

    pub(crate) fn with_quote(self, quote: &str) -> Self {
        Self { quote: shorten(quote, MAX_QUOTE_CHARS), ..self }
    }

    /// The quote without its diff, and the diff.
    pub(crate) fn split_quote(&self) -> (&str, &str) {
        let parts = self.quote.split_once('\n').filter(|_| self.effect == "changed");
        parts.unwrap_or((&self.quote, ""))
    }

    fn with_detail(self, detail: &str) -> Self {
        Self { detail: shorten(detail, MAX_QUOTE_CHARS), ..self }
    }
}

pub(crate) fn shorten(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// Summarizes an answer in one word, such as `allow` or `deny`.
pub fn verdict(answer: &Output) -> &'static str {
    match answer {
        Output::Admission(answer) if answer.allowed => "allow",
        Output::Admission(_) => "deny",
        Output::Csr(verdict) => verdict.decision.as_str(),
        Output::Node(answer) if answer.details.refusals.is_empty() => "accept",
        Output::Render(_) => "accept",
        Output::Node(_) | Output::Unfit(_) => "refuse",
    }
}

/// Lists how `new` differs from `old`. Empty if they have the same effect.
pub fn compare(old: &Output, new: &Output) -> Vec<Change> {
    let refusals = |old, new| Vec::from_iter(diff_messages("(refusals)", "refuses", old, new));
    match (old, new) {
        _ if old == new => Vec::new(),
        (Output::Admission(old), Output::Admission(new)) => diff_admission(old, new),
        (Output::Csr(old), Output::Csr(new)) => diff_csr(old, new).into_iter().collect(),
        (Output::Node(old), Output::Node(new)) => diff_node(old, new),
        (Output::Render(old), Output::Render(new)) => {
            let warnings = diff_messages("(warnings)", "warns", &old.warnings, &new.warnings);
            diff_objects(&old.objects, &new.objects).into_iter().chain(warnings).collect()
        }
        (Output::Unfit(old), Output::Unfit(new)) => refusals(old, new),
        (Output::Unfit(old), _) => refusals(old, &[]),
        (_, Output::Unfit(new)) => refusals(&[], new),
        _ => vec![Change::new("(kind)", "does another job")],
    }
}

/// Compares one rule's messages. `verb` is the effect of any message, such as `denies`.
fn diff_texts(rule: &str, verb: &str, old: &[String], new: &[String]) -> Option<Change> {
    let added = new.iter().find(|text| !old.contains(text));
    let gone = old.iter().find(|text| !new.contains(text));
    let text = added.or(gone)?;
    let effect = match (old.is_empty(), new.is_empty()) {
        (true, _) => format!("now {verb}"),
        (_, true) => format!("no longer {verb}"),
        _ => format!("{verb} differently"),
    };
    Some(Change::new(rule, effect).with_quote(text))
}

fn diff_messages(rule: &str, verb: &str, old: &[Diagnostic], new: &[Diagnostic]) -> Option<Change> {
    let text = |all: &[Diagnostic]| all.iter().map(|d| d.message.clone()).collect::<Vec<_>>();
    diff_texts(rule, verb, &text(old), &text(new))
}

/// Groups the old and the new values by key.
fn group_by_key<K: Ord, V>(
    old: impl IntoIterator<Item = (K, V)>,
    new: impl IntoIterator<Item = (K, V)>,
) -> BTreeMap<K, (Vec<V>, Vec<V>)> {
    let mut all = BTreeMap::<K, (Vec<V>, Vec<V>)>::new();
    old.into_iter().for_each(|(key, value)| all.entry(key).or_default().0.push(value));
    new.into_iter().for_each(|(key, value)| all.entry(key).or_default().1.push(value));
    all
}

fn diff_admission(old: &admission::Answer, new: &admission::Answer) -> Vec<Change> {
    let messages = |answer: &admission::Answer| {
        let violations = answer.violations.iter().map(|violation| {
            let verb = match violation.action {
                Action::Deny => "denies",
                Action::Warn => "warns",
                Action::Audit => "audits",
            };
            let text = match violation.reason.as_deref().filter(|reason| *reason != "Invalid") {
                Some(reason) => format!("{} ({reason})", violation.message),
                None => violation.message.clone(),
            };
            ((violation.policy.clone(), verb), text)
        });
        let annotations = answer.audit_annotations.iter().map(|(key, value)| {
            let (policy, key) = key.split_once('/').unwrap_or(("(annotations)", key));
            ((policy.to_owned(), "annotates"), format!("{key}: {value}"))
        });
        let warnings =
            answer.warnings.iter().map(|text| (("(warnings)".to_owned(), "warns"), text.clone()));
        violations.chain(annotations).chain(warnings).collect::<Vec<_>>()
    };
    let all = group_by_key(messages(old), messages(new));
    let changes =
        all.iter().filter_map(|((rule, verb), (old, new))| diff_texts(rule, verb, old, new));
    changes.chain(diff_patches(old, new)).collect()
}

fn diff_patches(old: &admission::Answer, new: &admission::Answer) -> Option<Change> {
    if old.patch == new.patch {
        return None;
    }
    let [before, after] = [old, new].map(|answer| -> BTreeSet<&str> {
        answer.mutations.iter().map(|mutation| mutation.policy.as_str()).collect()
    });
    // All policies contribute to one patch, so the added or removed ones explain it best.
    let (added_policies, removed_policies) = (&after - &before, &before - &after);
    let (policies, effect) = match (added_policies.is_empty(), removed_policies.is_empty()) {
        (false, true) => (added_policies, "now patches"),
        (true, false) => (removed_policies, "no longer patches"),
        _ if old.patch.is_empty() => (after, "now patches"),
        _ if new.patch.is_empty() => (before, "no longer patches"),
        _ => (&before | &after, "patches differently"),
    };
    let rule = if policies.is_empty() { "(patch)".into() } else { join_first(policies) };
    let added = new.patch.iter().filter(|operation| !old.patch.contains(operation));
    let differing: Vec<_> =
        added.chain(old.patch.iter().filter(|op| !new.patch.contains(op))).collect();
    let paths: BTreeSet<_> = differing.iter().filter_map(|op| op["path"].as_str()).collect();
    let quote = differing.first().map(ToString::to_string).unwrap_or_default();
    Some(Change::new(rule, effect).with_detail(&join_first(paths)).with_quote(&quote))
}

fn diff_csr(old: &csr::Verdict, new: &csr::Verdict) -> Option<Change> {
    let verb = |verdict: &csr::Verdict| match verdict.decision {
        csr::Decision::Approve => "approves",
        csr::Decision::Deny => "denies",
        csr::Decision::Wait => "waits",
        csr::Decision::Ignore => "ignores",
    };
    let change = if old.decision == new.decision {
        let text = |v: &csr::Verdict| (v.reason.clone(), v.message.clone());
        let same_retry = old.details.retry_after_seconds == new.details.retry_after_seconds;
        if text(old) == text(new) && same_retry {
            return None;
        }
        Change::new(&new.reason, format!("{} differently", verb(new)))
    } else if new.decision == csr::Decision::Ignore {
        Change::new(&old.reason, format!("no longer {}", verb(old)))
    } else {
        Change::new(&new.reason, format!("now {}", verb(new)))
    };
    let before = format!("was {} ({})", old.decision.as_str(), old.reason);
    Some(change.with_detail(&before).with_quote(&new.message))
}

fn diff_node(old: &node::Answer, new: &node::Answer) -> Vec<Change> {
    let (before, after) = (&old.details, &new.details);
    let refusals = diff_messages("(refusals)", "refuses", &before.refusals, &after.refusals);
    // If only one side refuses, there is nothing else to compare.
    if before.refusals.is_empty() != after.refusals.is_empty() {
        return refusals.into_iter().collect();
    }
    let edits = |details: &node::Details| -> Vec<_> {
        details.changes.iter().map(|change| (change.rule.clone(), change.action.clone())).collect()
    };
    let edits = group_by_key(edits(before), edits(after));
    let edits = edits.iter().filter_map(|(rule, (old, new))| diff_texts(rule, "applies", old, new));
    let mut changes: Vec<_> = edits.collect();
    // Files are compared only if no rule changed. They can hold secrets, so they are never quoted.
    if changes.is_empty() {
        let files = group_by_key(
            old.files.iter().map(|file| (&file.path, &file.content)),
            new.files.iter().map(|file| (&file.path, &file.content)),
        );
        let differing = files.iter().filter(|(_, (old, new))| old != new).map(|(path, _)| *path);
        let differing: Vec<_> = differing.cloned().collect();
        if !differing.is_empty() || before.differences != after.differences {
            changes.push(Change::new("(output)", "changed").with_detail(&join_first(differing)));
        }
    }
    changes.extend(refusals);
    changes.extend(diff_messages("(warnings)", "warns", &before.warnings, &after.warnings));
    changes
}

fn diff_objects(old: &[Value], new: &[Value]) -> Vec<Change> {
    fn keyed(object: &Value) -> ([&str; 4], &Value) {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let (namespace, name) = (text("/metadata/namespace"), text("/metadata/name"));
        ([text("/kind"), namespace, name, group(text("/apiVersion"))], object)
    }
    let all = group_by_key(old.iter().map(keyed), new.iter().map(keyed));
    let mut redactor = Redactor::default();
    old.iter().chain(new).for_each(|object| redactor.learn(object));
    let mut changes = Vec::new();
    for ([kind, namespace, name, _], (old, new)) in all {
        let slash = if namespace.is_empty() { "" } else { "/" };
        let rule = format!("{kind} {namespace}{slash}{name}");
        if old.is_empty() || new.is_empty() {
            changes.push(Change::new(rule, if old.is_empty() { "added" } else { "removed" }));
            continue;
        }
        if old == new {
            continue;
        }
        let (mut found, mut shown, mut diff) = (Vec::new(), Vec::new(), String::new());
        for (old, new) in old.into_iter().zip(new) {
            diff_fields(&mut String::new(), Some(old), Some(new), &mut found);
            let mut masked = [old, new].map(Value::clone);
            masked.iter_mut().for_each(|it| _ = redactor.mask(it) | redactor.mask_known(it));
            diff_fields(&mut String::new(), Some(&masked[0]), Some(&masked[1]), &mut shown);
            let [before, after] = redactor
                .show_pair([old, new], DiffMarkers::CHANGED)
                .each_ref()
                .map(plimsoll_yaml::to_string);
            diff += &unified_diff(&before, &after);
        }
        let shown: BTreeMap<_, _> = shown.into_iter().collect();
        let values = |(path, _): &(String, _)| shown.get(path).map_or("(secret)", String::as_str);
        let values: Vec<_> = found.iter().take(MAX_FIELDS).map(values).collect();
        let paths = join_first(found.iter().map(|(path, _)| path));
        let quote = values.join(", ");
        let mut change = Change::new(rule, "changed").with_detail(&paths).with_quote(&quote);
        for line in diff.lines().take(MAX_DIFF_LINES) {
            change.quote += &format!("\n{}", shorten(line, MAX_QUOTE_CHARS));
        }
        if let Some(more @ 1..) = diff.lines().count().checked_sub(MAX_DIFF_LINES) {
            change.quote += &format!("\n… and {more} more lines");
        }
        changes.push(change);
    }
    changes
}

/// Collects the path of each field that differs, and its two values.
fn diff_fields(
    path: &mut String,
    old: Option<&Value>,
    new: Option<&Value>,
    found: &mut Vec<(String, String)>,
) {
    let length = path.len();
    match (old, new) {
        _ if old == new => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                path.extend([if length == 0 { "" } else { "." }, key]);
                diff_fields(path, old.get(key), new.get(key), found);
                path.truncate(length);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            for index in 0..old.len().max(new.len()) {
                path.push_str(&format!("[{index}]"));
                diff_fields(path, old.get(index), new.get(index), found);
                path.truncate(length);
            }
        }
        _ => {
            let show = |value: Option<&Value>| match value {
                None => "nothing".into(),
                Some(Value::Object(_)) => "a map".into(),
                Some(Value::Array(_)) => "a list".into(),
                Some(scalar) => shorten(&scalar.to_string(), MAX_QUOTE_CHARS / MAX_FIELDS),
            };
            found.push((path.clone(), format!("{} → {}", show(old), show(new))));
        }
    }
}

fn join_first(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let all: Vec<_> = items.into_iter().collect();
    let shown: Vec<_> = all.iter().take(MAX_FIELDS).map(AsRef::as_ref).collect();
    match all.len().saturating_sub(MAX_FIELDS) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
