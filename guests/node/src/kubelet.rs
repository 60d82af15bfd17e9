//! One kubelet's settings, wherever its documents keep them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    flags::{self, Flags},
    input::{Input, Place},
    path::{self, Path},
    protobuf,
    rules::{Holds, KUBELET_TYPE, Layout, Phase, Rules, Style},
    version::Version,
};

/// Where a kubelet's settings are.
#[derive(Clone)]
pub(crate) struct Site<'r> {
    pub(crate) at: Place,
    pub(crate) layout: &'r Layout,
    pub(crate) phase: Option<Phase>,
    pub(crate) flags: Option<Place>,
    pub(crate) config: Option<Place>,
    pub(crate) config_enabled: Option<Place>,
    pub(crate) labels: Option<Place>,
    pub(crate) taints: Option<Place>,
}

/// Every kubelet that `input` configures.
pub(crate) fn sites<'r>(rules: &Rules, input: &Input<'r>) -> Vec<Site<'r>> {
    let (mut sites, mut sharing) = (Vec::<Site<'r>>::new(), Vec::new());
    for (index, object) in input.objects.iter().enumerate() {
        let Some(layout) = object.layout else { continue };
        for it in &layout.kubelets {
            let at = Place { object: index, path: it.at.clone() };
            let place = |path: &Option<Path>| path.as_ref().map(|path| at.join(path));
            let site = Site {
                layout,
                phase: it.kubeadm,
                flags: place(&it.flags),
                config: place(&it.config),
                config_enabled: place(&it.config_enabled),
                labels: place(&it.labels),
                taints: place(&it.taints),
                at,
            };
            if input.is_environment() {
                let holding = |what| {
                    let names =
                        rules.environment.iter().filter(move |(_, it)| it.holds == Some(what));
                    names.map(|(name, _)| site.at.child(name)).filter(|at| input.get(at).is_some())
                };
                sites.extend(
                    holding(Holds::Flags).map(|at| Site { flags: Some(at), ..site.clone() }),
                );
            } else if input.get(&site.at).is_some_and(Value::is_object) {
                sharing.extend(it.shares_config.then_some(sites.len()));
                sites.push(site);
            }
        }
    }
    // kubeadm gives its kubelet the KubeletConfiguration that stands in the same file.
    let alone = sites.iter().position(|site| site.flags.is_none());
    if let Some(alone) = alone.filter(|_| !sharing.is_empty()) {
        for index in sharing {
            sites[index].config = sites[alone].config.clone();
        }
        sites.remove(alone);
    }
    sites
}

/// Where the file states the version of each object: in it, in another for it, or alike for all.
pub(crate) fn stated_versions(input: &Input<'_>) -> Vec<Option<Place>> {
    let stated = |object: usize| {
        let path = input.objects[object].layout?.version.clone()?;
        Some(Place { object, path }).filter(|place| input.get(place).is_some_and(|it| it != ""))
    };
    let own: Vec<_> = (0..input.objects.len()).map(stated).collect();
    let mut lent = BTreeMap::new();
    for place in own.iter().flatten() {
        let other = &input.objects[place.object];
        if let Some(name) = other.layout.and_then(|it| it.version_for.as_ref()?.get(&other.value)) {
            lent.entry(name.to_string()).or_insert(place);
        }
    }
    let is_common =
        |first: &&Place| own.iter().flatten().all(|it| input.get(it) == input.get(first));
    let common = own.iter().flatten().next().filter(is_common);
    let mut all = Vec::new();
    for (object, own) in input.objects.iter().zip(&own) {
        let lent = || lent.get(&object.value.pointer("/metadata/name")?.to_string()).copied();
        all.push(own.as_ref().or_else(lent).or(common).cloned());
    }
    all
}

/// The version of each object, unless one is `given` for all.
pub(crate) fn versions(input: &Input<'_>, given: Option<&Version>) -> Vec<Option<Version>> {
    let read = |at: Option<Place>| Version::parse(input.get(&at?)?.as_str()?);
    stated_versions(input).into_iter().map(|at| given.cloned().or_else(|| read(at))).collect()
}

pub(crate) fn version(input: &Input<'_>, index: usize, given: Option<&Version>) -> Option<Version> {
    versions(input, given).into_iter().nth(index)?
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Kubelet {
    pub(crate) flags: Flags,
    /// Spelt as the kubelet reads it.
    pub(crate) config: Option<Value>,
    pub(crate) config_enabled: bool,
    pub(crate) labels: Value,
    pub(crate) taints: Value,
    protobuf: bool,
}

impl Kubelet {
    /// Flags that cannot be read count as none: validation refuses them.
    pub(crate) fn read(rules: &Rules, input: &Input<'_>, site: &Site<'_>) -> Self {
        let get = |place: &Option<Place>| place.as_ref().and_then(|place| input.get(place));
        let flags =
            get(&site.flags).and_then(|it| Flags::read(rules, site.layout.arguments, it).ok());
        let config = get(&site.config).map(|config| match site.layout.protobuf {
            true => protobuf::rename(rules, rules.type_named(KUBELET_TYPE), config, true),
            false => config.clone(),
        });
        let config_enabled = match site.config_enabled {
            Some(_) => get(&site.config_enabled).is_some_and(|enabled| enabled == true),
            // kubeadm always gives its kubelet a file.
            None => config.is_some() || site.phase.is_some(),
        };
        Self {
            flags: flags.unwrap_or_default(),
            config,
            config_enabled,
            labels: get(&site.labels).cloned().unwrap_or_default(),
            taints: get(&site.taints).cloned().unwrap_or_default(),
            protobuf: site.layout.protobuf,
        }
    }

    /// Writes back what differs from `before`.
    pub(crate) fn write(
        &self,
        before: &Self,
        rules: &Rules,
        input: &mut Input<'_>,
        site: &Site<'_>,
    ) {
        if let Some(place) = site.flags.as_ref().filter(|_| self.flags != before.flags) {
            let (style, old) =
                (site.layout.arguments, input.get(place).cloned().unwrap_or_default());
            // Cluster API's schema refuses an empty list of arguments.
            if self.flags.is_empty() && style == Style::List {
                place.path.remove(&mut input.objects[place.object].value);
            } else if Flags::read(rules, style, &old).is_ok() {
                input.set(place, self.flags.write(rules, style, &old));
            }
        }
        if let (Some(place), Some(config), true) =
            (&site.config, &self.config, self.config != before.config)
        {
            let config = match self.protobuf {
                true => protobuf::rename(rules, rules.type_named(KUBELET_TYPE), config, false),
                false => config.clone(),
            };
            input.set(place, config);
        }
    }

    /// The file, without what only means "unset".
    pub(crate) fn file(&self, rules: &Rules) -> Value {
        let mut file = self.config.clone().unwrap_or_else(|| json!({}));
        if self.protobuf {
            protobuf::prune(rules, rules.type_named(KUBELET_TYPE), &mut file);
        }
        file
    }

    /// Every flag that the kubelet gets, with the labels and taints that stand elsewhere.
    pub(crate) fn command_line(&self, rules: &Rules) -> BTreeMap<String, String> {
        let mut all = self.flags.clone();
        if self.labels.as_object().is_some_and(|labels| !labels.is_empty()) {
            all.push(flags::LABELS, flags::untyped(rules, flags::LABELS, &self.labels));
        }
        for taint in self.taints.as_array().into_iter().flatten() {
            let [key, value, effect] = ["key", "value", "effect"].map(|it| path::text(&taint[it]));
            let value = if value.is_empty() { value } else { format!("={value}") };
            all.push(flags::TAINTS, format!("{key}{value}:{effect}"));
        }
        all.merged(rules)
    }

    /// The file that the kubelet reads, if any, under its flags.
    pub(crate) fn effective(&self, rules: &Rules) -> Value {
        self.under_flags(rules, if self.config_enabled { self.file(rules) } else { json!({}) })
    }

    /// Flags beat the file. Gates merge by name; other maps are replaced whole.
    pub(crate) fn under_flags(&self, rules: &Rules, mut file: Value) -> Value {
        for (name, text) in self.flags.merged(rules) {
            let field = rules.flags.get(&name).and_then(|flag| flag.field.as_ref());
            let (Some(field), Ok(value)) = (field, flags::typed(rules, &name, &text)) else {
                continue;
            };
            let mut merged =
                field.get(&file).filter(|_| name == flags::GATES).cloned().unwrap_or_default();
            path::merge(&mut merged, &value);
            field.set(&mut file, merged);
        }
        file
    }
}
