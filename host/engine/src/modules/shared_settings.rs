//! Dividing one command's settings among several modules.
//!
//! A setting is kept from a module only if that module would refuse it and another one has it. So a
//! setting that no module has reaches them all, and each reports it as it would alone. This reads
//! only the modules' files, so it also works for modules that an earlier version built.

use std::collections::BTreeSet;

use plimsoll_contract::glob;
use plimsoll_manifests::{Manifests, Object};
use plimsoll_runtime::{Kind, Module, settings::Settings};
use serde_json::{Value, json};

use super::{
    foreign::{self, ForeignPolicies},
    named::NamedModule,
};

const POLICIES: &str = "policies";
const EXEMPTIONS: &str = "exemptions";
/// The settings that the stock admission guest gives every module.
const STANDARD: [&str; 3] = ["defaultAction", POLICIES, EXEMPTIONS];

/// The keys that lead to a setting. An exemption is `exemptions` and the name of its policy.
type Path = Vec<String>;

impl NamedModule {
    /// The part of `settings` that each of `modules` is to be loaded with.
    pub fn share_settings(modules: &[Self], settings: &Settings) -> Vec<Settings> {
        if modules.len() < 2 || settings.is_empty() {
            return vec![settings.clone(); modules.len()];
        }
        let refused: Vec<_> = modules.iter().map(|it| refused(&it.module, settings)).collect();
        let has = |module: &Module, refused: &BTreeSet<Path>, path: &Path| {
            (1..=path.len()).all(|length| !refused.contains(&path[..length])) && knows(module, path)
        };
        let mut known_to_some = BTreeSet::from_iter(refused.iter().flatten());
        known_to_some
            .retain(|path| modules.iter().zip(&refused).any(|it| has(&it.0.module, it.1, path)));
        let share = |refused: &BTreeSet<Path>| {
            let mut share = settings.clone();
            refused
                .iter()
                .filter(|it| known_to_some.contains(it))
                .for_each(|it| remove(&mut share, it));
            share
        };
        refused.iter().map(share).collect()
    }
}

/// The settings that `module` would refuse because it does not have them.
fn refused(module: &Module, settings: &Settings) -> BTreeSet<Path> {
    let by_schema = module.unknown_settings(settings);
    let has_schema = by_schema.is_some();
    let mut paths = BTreeSet::from_iter(by_schema.into_iter().flatten());
    if !is_stock_admission(module) {
        return paths;
    }
    let objects =
        module.files().iter().flat_map(|(path, bytes)| Manifests::parse(path, bytes).objects);
    let (policies, others): (Vec<_>, Vec<_>) =
        objects.partition(|it| it.kind.ends_with("AdmissionPolicy"));
    let foreign = ForeignPolicies::of(module, &others);
    if !has_schema && !policies.iter().any(takes_settings) {
        let unknown = settings.keys().filter(|key| {
            !STANDARD.contains(&key.as_str()) && !foreign.settings.contains(&key.as_str())
        });
        paths.extend(unknown.map(|key| vec![key.clone()]));
    }
    let names = policies.iter().map(|policy| &policy.name).chain(&foreign.names);
    let names = BTreeSet::from_iter(names.map(String::as_str));
    let overridden = settings.get(POLICIES).and_then(Value::as_object).into_iter().flatten();
    let exempted = settings.get(EXEMPTIONS).and_then(Value::as_array).into_iter().flatten();
    let named = (overridden.map(|(name, _)| (POLICIES, name.as_str())))
        .chain(exempted.filter_map(|item| Some((EXEMPTIONS, item["policy"].as_str()?))));
    let is_known = |setting, name| {
        let is_pattern = setting == EXEMPTIONS && glob::is_pattern(name);
        names.contains(name) || is_pattern && names.iter().any(|it| glob::matches(name, it))
    };
    let unknown = named.filter(|(setting, name)| !is_known(*setting, *name));
    paths.extend(unknown.map(|(setting, name)| vec![setting.into(), name.into()]));
    paths
}

fn is_stock_admission(module: &Module) -> bool {
    module.manifest().kind == Kind::Admission && module.manifest().guest.is_none()
}

fn takes_settings(policy: &Object) -> bool {
    let settings = json!({"apiVersion": "plimsoll.dev/v1alpha1", "kind": "Settings"});
    policy.value()["spec"]["paramKind"] == settings
}

/// Whether `module` may read the setting at `path`. A module without a schema takes any setting, so
/// taking one is not enough: its defaults, its schema or its rules must mention it.
fn knows(module: &Module, path: &[String]) -> bool {
    let (Some(first), Some(name)) = (path.first(), path.last()) else { return false };
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mentions = |text: &str| {
        text.match_indices(name.as_str()).any(|(at, _)| {
            !text[..at].ends_with(is_word) && !text[at + name.len()..].starts_with(is_word)
        })
    };
    is_stock_admission(module)
        && [&STANDARD[..], &foreign::SETTINGS].concat().contains(&first.as_str())
        || module.files().values().any(|bytes| str::from_utf8(bytes).is_ok_and(mentions))
}

/// Removes a setting, and what is empty without it: an empty list would replace the module's own.
fn remove(settings: &mut Settings, path: &[String]) {
    let Some((key, rest)) = path.split_first() else { return };
    let is_left_empty = match (settings.get_mut(key), rest) {
        (_, []) => true,
        (Some(Value::Object(inner)), _) => {
            remove(inner, rest);
            inner.is_empty()
        }
        (Some(Value::Array(items)), [policy]) if key == EXEMPTIONS => {
            items.retain(|item| item["policy"] != *policy);
            items.is_empty()
        }
        _ => false,
    };
    if is_left_empty {
        settings.remove(key);
    }
}
