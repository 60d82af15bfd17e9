//! The settings that a kubelet ends up with: its defaults, its file and then its flags.
//!
//! What cannot be known is left out, so an expression that depends on it fails rather than
//! giving a wrong answer.

use serde_json::{Map, Value, json};

use crate::{
    flags::GATES,
    kubelet::{Kubelet, KubeletLocation},
    path::{self, Path},
    placeholders,
    rules::{Presence, Rules, Stage},
    version::Version,
};

/// The variables `resolved` and `gates`.
#[derive(PartialEq)]
pub(crate) struct Resolved {
    pub(crate) settings: Value,
    pub(crate) gates: Value,
}

/// What is known for certain, and what follows if the kubelet has no other settings than these.
pub(crate) fn resolve(
    rules: &Rules,
    location: &KubeletLocation<'_>,
    kubelet: &Kubelet,
    version: Option<&Version>,
) -> [Resolved; 2] {
    let mut file = location.defaults(version);
    if kubelet.config_enabled {
        path::merge(&mut file, &kubelet.file(rules));
    }
    if let (Some(version), Some(fields)) = (version, file.as_object_mut()) {
        fields.retain(|name, _| !is_ignored(rules, version, name));
    }
    for (name, default) in &rules.defaults {
        let path = Path::from(&name[..]);
        if default.zero_is_unset && path.get(&file).is_some_and(is_zero) {
            path.set(&mut file, default.value.clone());
        }
    }
    let given = kubelet.override_with_flags(rules, file);
    [false, true].map(|assumes| {
        let is_whole = assumes || !location.is_partial(kubelet);
        let mut settings = given.clone();
        for (name, default) in rules.defaults.iter().filter(|_| is_whole) {
            let path = Path::from(&name[..]);
            if path.get(&settings).is_none() {
                path.set(&mut settings, default.value.clone());
            }
        }
        let gates = gates(rules, &given, version, is_whole, assumes);
        if let Some(fields) = settings.as_object_mut() {
            fields.retain(|_, value| !placeholders::occur_in(value));
        }
        Resolved { settings, gates }
    })
}

/// Whether this version's kubelet skips a field that another's reads.
pub(crate) fn is_ignored(rules: &Rules, version: &Version, field: &str) -> bool {
    let presence = rules.presence(version, |table| table.fields.has(field));
    matches!(presence, Presence::Added(_) | Presence::Removed(_))
}

/// Whether Go reads this as its type's zero value.
fn is_zero(value: &Value) -> bool {
    let is_no_time = |text: &str| {
        let mut letters = text.trim_start_matches(['+', '-']).chars();
        letters.next().is_none_or(|first| first == '0') && letters.all(|c| "0.nuµmsh".contains(c))
    };
    value.as_f64() == Some(0.0) || value.as_str().is_some_and(is_no_time)
}

/// The value of each gate that the rules read.
fn gates(
    rules: &Rules,
    given: &Value,
    version: Option<&Version>,
    is_whole: bool,
    assumes: bool,
) -> Value {
    let field = rules.flags.get(GATES).and_then(|flag| flag.field.as_ref());
    let set = field.and_then(|field| field.get(given)).unwrap_or(&Value::Null);
    let is_whole = is_whole && !placeholders::occur_in(set);
    let value = |name: &str| {
        if let Some(value) = set[name].as_bool() {
            return Some(value);
        }
        let (stage, default, is_certain) = rules.gate_default(version?, name);
        let all = match stage {
            Stage::Locked => return Some(default),
            Stage::Alpha => set["AllAlpha"].as_bool(),
            Stage::Beta => set["AllBeta"].as_bool(),
            Stage::Other => None,
        };
        all.or(Some(default).filter(|_| is_certain || assumes)).filter(|_| is_whole)
    };
    let entry = |name: &String| Some((name.clone(), json!(value(name)?)));
    Value::Object(rules.expressions.gates().filter_map(entry).collect::<Map<_, _>>())
}
