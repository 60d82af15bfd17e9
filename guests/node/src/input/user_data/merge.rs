//! Merges several NodeConfigs as nodeadm does, and carries edits of the result back to them.

use serde_json::Value;

use crate::{
    input::align::{align, flag_name},
    path::{self, Path},
};

const FLAGS: [&str; 3] = ["spec", "kubelet", "flags"];

pub(super) fn merged<'v>(configs: impl IntoIterator<Item = &'v Value>) -> Value {
    let mut all = Value::Null;
    configs.into_iter().for_each(|config| merge(&mut all, config, &[]));
    all
}

fn merge(base: &mut Value, over: &Value, at: &[&str]) {
    let is_empty = match over {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Number(_) | Value::Bool(true) | Value::Object(_) => false,
    };
    match (at, base, over) {
        // Go cannot tell an empty field of a struct from an absent one.
        (_, base, _) if is_empty && !base.is_null() => {}
        (_, Value::Array(base), Value::Array(over)) if at == FLAGS => base.extend_from_slice(over),
        // nodeadm merges the TOML's tables. Here it is only ever compared, so the texts will do.
        (["spec", "containerd", "config"], Value::String(base), Value::String(over)) => {
            base.extend([if base.is_empty() { "" } else { "\n" }, over]);
        }
        // These are maps, in which an empty value overrides too.
        (
            ["spec", "featureGates"]
            | ["spec", "kubelet", "config"]
            | ["spec", "containerd", "baseRuntimeSpec"]
            | ["spec", "instance", "environment"],
            base,
            over,
        ) => path::merge(base, over),
        (_, Value::Object(base), Value::Object(over)) => {
            for (key, over) in over {
                merge(base.entry(key).or_insert(Value::Null), over, &[at, &[key]].concat());
            }
        }
        (_, base, over) => *base = over.clone(),
    }
}

/// Which of `configs` gives the merged value at `at`, and the value's path there.
pub(super) fn source(configs: &[&Value], at: &Path) -> (usize, Path) {
    if let Some((entry, parent)) = at.0.split_last().filter(|(_, parent)| *parent == FLAGS) {
        let list = Path(parent.to_vec());
        let entries = flag_entries(configs, &list);
        let has_flag = |text: &str| {
            let mut names = text.split_whitespace().map(flag_name);
            names.any(|name| name.trim_start_matches(['-', '"', '\'']).replace('_', "-") == *entry)
        };
        let found = match entry.parse::<usize>() {
            Ok(index) => entries.get(index),
            Err(_) => entries.iter().rfind(|(.., text)| has_flag(text)),
        };
        if let Some((config, index, _)) = found {
            return (*config, list.child(index));
        }
    }
    // The last of those that have most of the path.
    let depth = |config: &Value| {
        let step = |value: &mut &Value, step: &String| {
            *value = value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?))?;
            (!value.is_null()).then_some(())
        };
        at.0.iter().scan(config, step).count()
    };
    let found = configs.iter().enumerate().max_by_key(|(_, config)| depth(config));
    (found.map_or(0, |(index, _)| index), at.clone())
}

/// Every entry of the flags: its NodeConfig, its index there, and its text.
fn flag_entries<'v>(configs: &[&'v Value], list: &Path) -> Vec<(usize, usize, &'v str)> {
    let mut all = Vec::new();
    for (config, value) in configs.iter().enumerate() {
        let entries = list.get(value).and_then(Value::as_array).into_iter().flatten().enumerate();
        all.extend(entries.map(|(index, it)| (config, index, it.as_str().unwrap_or_default())));
    }
    all
}

/// `configs`, edited so that they merge to `new`, if that can be done.
pub(super) fn distribute(configs: &[&Value], new: &Value) -> Option<Vec<Value>> {
    let mut edited: Vec<_> = configs.iter().map(|config| (*config).clone()).collect();
    carry(configs, &mut edited, &merged(configs.iter().copied()), new, &Path::default());
    (merged(&edited) == *new).then_some(edited)
}

fn carry(configs: &[&Value], edited: &mut [Value], old: &Value, new: &Value, at: &Path) {
    match (old, new) {
        _ if old == new => {}
        (Value::Object(old), Value::Object(new)) => {
            // If one NodeConfig kept a removed field, its value would come to light.
            for removed in old.keys().filter(|key| !new.contains_key(*key)) {
                edited.iter_mut().for_each(|config| _ = at.child(removed).remove(config));
            }
            for (key, new) in new {
                carry(configs, edited, old.get(key).unwrap_or(&Value::Null), new, &at.child(key));
            }
        }
        (Value::Array(old), Value::Array(new)) if at.0 == FLAGS && !old.is_empty() => {
            let entries = flag_entries(configs, at);
            let origins = align(
                entries.iter().map(|(.., text)| flag_name(text)),
                new.iter().map(|entry| flag_name(entry.as_str().unwrap_or_default())),
            );
            let (mut lists, mut next) = (vec![Vec::new(); configs.len()], 0);
            for (entry, origin) in new.iter().zip(origins) {
                // A new entry goes with the one that follows it.
                let place = entries.get(origin.unwrap_or(next)).or(entries.last());
                lists[place.map_or(0, |(config, ..)| *config)].push(entry.clone());
                next = origin.map_or(next, |origin| origin + 1);
            }
            for (config, list) in edited.iter_mut().zip(lists) {
                if at.get(config).is_some() {
                    at.set(config, list.into());
                }
            }
        }
        _ => _ = at.set(&mut edited[source(configs, at).0], new.clone()),
    }
}
