//! How two answers to the same input differ in what they would do.
//!
//! Where a rule stands in its source is no difference, since every edit moves the rules below it.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_contract::{
    Diagnostic,
    admission::{self, Action},
    csr,
    facts::group,
    node,
};
use plimsoll_runtime::{Output, redact::Redactor};
use serde_json::Value;

/// How many of an object's changed fields are named.
const FIELDS: usize = 5;
/// The characters of a message or a value that are quoted.
const QUOTED: usize = 300;

/// One way in which a new answer differs from an old one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The policy, the rule or the rendered object. A name in parentheses is no rule's own.
    pub rule: String,
    /// What it does now, such as `now denies`. One of a small set.
    pub effect: String,
    /// Particulars that hold no value of the input, such as the paths of fields.
    pub detail: String,
    /// The module's own words, or the values. These can quote the input.
    pub quote: String,
}

impl Change {
    pub(crate) fn new(rule: impl Into<String>, effect: impl Into<String>) -> Self {
        let (detail, quote) = Default::default();
        Self { rule: rule.into(), effect: effect.into(), detail, quote }
    }

    pub(crate) fn quoting(self, quote: &str) -> Self {
        Self { quote: shorten(quote, QUOTED), ..self }
    }

    fn about(self, detail: &str) -> Self {
        Self { detail: shorten(detail, QUOTED), ..self }
    }
}

pub(crate) fn shorten(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// An answer in one word.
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

/// Every way in which `new` differs from `old`; none if they would do the same.
pub fn compare(old: &Output, new: &Output) -> Vec<Change> {
    match (old, new) {
        _ if old == new => Vec::new(),
        (Output::Admission(old), Output::Admission(new)) => admissions(old, new),
        (Output::Csr(old), Output::Csr(new)) => verdicts(old, new).into_iter().collect(),
        (Output::Node(old), Output::Node(new)) => configurations(old, new),
        (Output::Render(old), Output::Render(new)) => {
            let warnings = sayings("(warnings)", "warns", &old.warnings, &new.warnings);
            objects(&old.objects, &new.objects).into_iter().chain(warnings).collect()
        }
        (Output::Unfit(old), Output::Unfit(new)) => {
            sayings("(refusals)", "refuses", old, new).into_iter().collect()
        }
        (Output::Unfit(old), _) => sayings("(refusals)", "refuses", old, &[]).into_iter().collect(),
        (_, Output::Unfit(new)) => sayings("(refusals)", "refuses", &[], new).into_iter().collect(),
        _ => vec![Change::new("(kind)", "does another job")],
    }
}

/// Compares what one rule said, where `verb` is what saying anything amounts to.
fn said<T: AsRef<str> + PartialEq>(rule: &str, verb: &str, old: &[T], new: &[T]) -> Option<Change> {
    let added = new.iter().find(|words| !old.contains(words));
    let gone = old.iter().find(|words| !new.contains(words));
    let words = added.or(gone)?.as_ref();
    let effect = match (old.is_empty(), new.is_empty()) {
        (true, _) => format!("now {verb}"),
        (_, true) => format!("no longer {verb}"),
        _ => format!("{verb} differently"),
    };
    Some(Change::new(rule, effect).quoting(words))
}

fn sayings(rule: &str, verb: &str, old: &[Diagnostic], new: &[Diagnostic]) -> Option<Change> {
    let words = |all: &[Diagnostic]| all.iter().map(|d| d.message.clone()).collect::<Vec<_>>();
    said(rule, verb, &words(old), &words(new))
}

/// What each side has under each key.
fn sides<K: Ord, V>(
    old: impl IntoIterator<Item = (K, V)>,
    new: impl IntoIterator<Item = (K, V)>,
) -> BTreeMap<K, (Vec<V>, Vec<V>)> {
    let mut all = BTreeMap::<K, (Vec<V>, Vec<V>)>::new();
    old.into_iter().for_each(|(key, value)| all.entry(key).or_default().0.push(value));
    new.into_iter().for_each(|(key, value)| all.entry(key).or_default().1.push(value));
    all
}

fn admissions(old: &admission::Answer, new: &admission::Answer) -> Vec<Change> {
    let statements = |answer: &admission::Answer| {
        let violations = answer.violations.iter().map(|violation| {
            let verb = match violation.action {
                Action::Deny => "denies",
                Action::Warn => "warns",
                Action::Audit => "audits",
            };
            let words = match violation.reason.as_deref().filter(|reason| *reason != "Invalid") {
                Some(reason) => format!("{} ({reason})", violation.message),
                None => violation.message.clone(),
            };
            ((violation.policy.clone(), verb), words)
        });
        let annotations = answer.audit_annotations.iter().map(|(key, value)| {
            let (policy, key) = key.split_once('/').unwrap_or(("(annotations)", key));
            ((policy.to_owned(), "annotates"), format!("{key}: {value}"))
        });
        let warnings =
            answer.warnings.iter().map(|words| (("(warnings)".to_owned(), "warns"), words.clone()));
        violations.chain(annotations).chain(warnings).collect::<Vec<_>>()
    };
    let all = sides(statements(old), statements(new));
    let said = all.iter().filter_map(|((rule, verb), (old, new))| said(rule, verb, old, new));
    said.chain(patches(old, new)).collect()
}

fn patches(old: &admission::Answer, new: &admission::Answer) -> Option<Change> {
    if old.patch == new.patch {
        return None;
    }
    let [before, after] = [old, new].map(|answer| -> BTreeSet<&str> {
        answer.mutations.iter().map(|mutation| mutation.policy.as_str()).collect()
    });
    // One patch is the work of all its policies, so those that joined or left explain it best.
    let (joined, left) = (&after - &before, &before - &after);
    let (policies, effect) = match (joined.is_empty(), left.is_empty()) {
        (false, true) => (joined, "now patches"),
        (true, false) => (left, "no longer patches"),
        _ if old.patch.is_empty() => (after, "now patches"),
        _ if new.patch.is_empty() => (before, "no longer patches"),
        _ => (&before | &after, "patches differently"),
    };
    let rule = if policies.is_empty() { "(patch)".into() } else { list(policies) };
    let added = new.patch.iter().filter(|operation| !old.patch.contains(operation));
    let odd: Vec<_> = added.chain(old.patch.iter().filter(|op| !new.patch.contains(op))).collect();
    let paths: BTreeSet<_> = odd.iter().filter_map(|op| op["path"].as_str()).collect();
    let quote = odd.first().map(ToString::to_string).unwrap_or_default();
    Some(Change::new(rule, effect).about(&list(paths)).quoting(&quote))
}

fn verdicts(old: &csr::Verdict, new: &csr::Verdict) -> Option<Change> {
    let verb = |verdict: &csr::Verdict| match verdict.decision {
        csr::Decision::Approve => "approves",
        csr::Decision::Deny => "denies",
        csr::Decision::Wait => "waits",
        csr::Decision::Ignore => "ignores",
    };
    let change = if old.decision == new.decision {
        let words = |v: &csr::Verdict| (v.reason.clone(), v.message.clone());
        let waits_alike = old.details.retry_after_seconds == new.details.retry_after_seconds;
        if words(old) == words(new) && waits_alike {
            return None;
        }
        Change::new(&new.reason, format!("{} differently", verb(new)))
    } else if new.decision == csr::Decision::Ignore {
        Change::new(&old.reason, format!("no longer {}", verb(old)))
    } else {
        Change::new(&new.reason, format!("now {}", verb(new)))
    };
    let before = format!("was {} ({})", old.decision.as_str(), old.reason);
    Some(change.about(&before).quoting(&new.message))
}

fn configurations(old: &node::Answer, new: &node::Answer) -> Vec<Change> {
    let (before, after) = (&old.details, &new.details);
    let refusals = sayings("(refusals)", "refuses", &before.refusals, &after.refusals);
    // A refusal leaves nothing else to compare with.
    if before.refusals.is_empty() != after.refusals.is_empty() {
        return refusals.into_iter().collect();
    }
    let edits = |details: &node::Details| -> Vec<_> {
        details.changes.iter().map(|change| (change.rule.clone(), change.action.clone())).collect()
    };
    let edits = sides(edits(before), edits(after));
    let edits = edits.iter().filter_map(|(rule, (old, new))| said(rule, "applies", old, new));
    let mut changes: Vec<_> = edits.collect();
    // A rule that changed explains the files, which can hold secrets and so are never quoted.
    if changes.is_empty() {
        let files = sides(
            old.files.iter().map(|file| (&file.path, &file.content)),
            new.files.iter().map(|file| (&file.path, &file.content)),
        );
        let odd = files.iter().filter(|(_, (old, new))| old != new).map(|(path, _)| *path);
        let odd: Vec<_> = odd.cloned().collect();
        if !odd.is_empty() || before.differences != after.differences {
            changes.push(Change::new("(output)", "changed").about(&list(odd)));
        }
    }
    changes.extend(refusals);
    changes.extend(sayings("(warnings)", "warns", &before.warnings, &after.warnings));
    changes
}

fn objects(old: &[Value], new: &[Value]) -> Vec<Change> {
    fn keyed(object: &Value) -> ([&str; 4], &Value) {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let (namespace, name) = (text("/metadata/namespace"), text("/metadata/name"));
        ([text("/kind"), namespace, name, group(text("/apiVersion"))], object)
    }
    let all = sides(old.iter().map(keyed), new.iter().map(keyed));
    let mut redactor = Redactor::default();
    old.iter().chain(new).for_each(|object| redactor.learn(object));
    let change =
        |([kind, namespace, name, _], (old, new)): ([&str; 4], (Vec<&Value>, Vec<&Value>))| {
            let slash = if namespace.is_empty() { "" } else { "/" };
            let rule = format!("{kind} {namespace}{slash}{name}");
            if old.is_empty() || new.is_empty() {
                return Some(Change::new(rule, if old.is_empty() { "added" } else { "removed" }));
            }
            if old == new {
                return None;
            }
            let (mut found, mut shown) = (Vec::new(), Vec::new());
            for (old, new) in old.into_iter().zip(new) {
                fields(&mut String::new(), Some(old), Some(new), &mut found);
                let mut masked = [old, new].map(Value::clone);
                masked.iter_mut().for_each(|it| _ = redactor.mask(it) | redactor.mask_known(it));
                fields(&mut String::new(), Some(&masked[0]), Some(&masked[1]), &mut shown);
            }
            let shown: BTreeMap<_, _> = shown.into_iter().collect();
            let values =
                |(path, _): &(String, _)| shown.get(path).map_or("(secret)", String::as_str);
            let values: Vec<_> = found.iter().take(FIELDS).map(values).collect();
            let paths = list(found.iter().map(|(path, _)| path));
            Some(Change::new(rule, "changed").about(&paths).quoting(&values.join(", ")))
        };
    all.into_iter().filter_map(change).collect()
}

/// Collects the path of each field that differs, and its two values.
fn fields(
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
                fields(path, old.get(key), new.get(key), found);
                path.truncate(length);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            for index in 0..old.len().max(new.len()) {
                path.push_str(&format!("[{index}]"));
                fields(path, old.get(index), new.get(index), found);
                path.truncate(length);
            }
        }
        _ => {
            let show = |value: Option<&Value>| match value {
                None => "nothing".into(),
                Some(Value::Object(_)) => "a map".into(),
                Some(Value::Array(_)) => "a list".into(),
                Some(scalar) => shorten(&scalar.to_string(), QUOTED / FIELDS),
            };
            found.push((path.clone(), format!("{} → {}", show(old), show(new))));
        }
    }
}

fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let all: Vec<_> = items.into_iter().collect();
    let shown: Vec<_> = all.iter().take(FIELDS).map(AsRef::as_ref).collect();
    match all.len().saturating_sub(FIELDS) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
