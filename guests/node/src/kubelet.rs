//! One kubelet's settings, wherever its documents keep them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    flags::{self, Flags},
    input::{Input, ObjectPath},
    path::{self, Path},
    protobuf,
    rules::{Content, KUBELET_TYPE, KubeletLayout, Layout, Phase, Rules, Style},
    version::Version,
};

/// Where one kubelet's settings are in the input.
#[derive(Clone)]
pub(crate) struct KubeletLocation<'r> {
    pub(crate) at: ObjectPath,
    pub(crate) layout: &'r Layout,
    own: &'r KubeletLayout,
    pub(crate) phase: Option<Phase>,
    pub(crate) flags: Option<ObjectPath>,
    pub(crate) config: Option<ObjectPath>,
    pub(crate) config_enabled: Option<ObjectPath>,
    pub(crate) labels: Option<ObjectPath>,
    pub(crate) taints: Option<ObjectPath>,
}

impl KubeletLocation<'_> {
    /// The settings that the node's own agent puts under the kubelet's file.
    pub(crate) fn defaults(&self, version: Option<&Version>) -> Value {
        let later = self.own.defaults_from.iter();
        let later = later.filter(|(from, _)| version.is_some_and(|it| it.is_at_least(from)));
        let mut defaults = json!({});
        for layer in self.own.defaults.iter().chain(later.map(|(_, layer)| layer)) {
            path::merge(&mut defaults, layer);
        }
        defaults
    }

    /// Whether the kubelet also has settings that are not at hand.
    pub(crate) fn is_partial(&self, kubelet: &Kubelet) -> bool {
        let has = |name| kubelet.flags.iter().any(|flag| flag.name == name);
        // Cluster API gives a kubelet the cluster's file, and so does `kubeadm join`.
        let is_elsewhere = self.phase == Some(Phase::Join) || self.layout.extras.is_some();
        self.own.partial
            || has("config-dir")
            || (kubelet.config.is_none() && (is_elsewhere || has("config")))
    }
}

/// Every kubelet that `input` configures.
pub(crate) fn locations<'r>(rules: &Rules, input: &Input<'r>) -> Vec<KubeletLocation<'r>> {
    let (mut locations, mut sharing) = (Vec::<KubeletLocation<'r>>::new(), Vec::new());
    for (index, object) in input.objects.iter().enumerate() {
        let Some(layout) = object.layout else { continue };
        for it in &layout.kubelets {
            let at = ObjectPath { object: index, path: it.at.clone() };
            let place = |path: &Option<Path>| path.as_ref().map(|path| at.join(path));
            let location = KubeletLocation {
                layout,
                own: it,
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
                    names
                        .map(|(name, _)| location.at.child(name))
                        .filter(|at| input.get(at).is_some())
                };
                locations.extend(
                    holding(Content::Flags)
                        .map(|at| KubeletLocation { flags: Some(at), ..location.clone() }),
                );
            } else if input.get(&location.at).is_some_and(Value::is_object) {
                sharing.extend(
                    (it.shares_config && object.holder.is_none()).then_some(locations.len()),
                );
                locations.push(location);
            }
        }
    }
    // kubeadm gives its kubelet the KubeletConfiguration in the same file.
    let is_alone = |it: &KubeletLocation<'_>| {
        it.flags.is_none() && input.objects[it.at.object].holder.is_none()
    };
    let standalone = locations.iter().position(is_alone);
    if let Some(standalone) = standalone.filter(|_| !sharing.is_empty()) {
        for index in sharing {
            locations[index].config = locations[standalone].config.clone();
        }
        locations.remove(standalone);
    }
    locations
}

/// Where the input states each object's Kubernetes version: in the object itself, in another object
/// that refers to it, or else the one version on which all objects agree.
pub(crate) fn stated_versions(input: &Input<'_>) -> Vec<Option<ObjectPath>> {
    let stated = |object: usize| {
        let path = input.objects[object].layout?.version.clone()?;
        Some(ObjectPath { object, path })
            .filter(|place| input.get(place).is_some_and(|it| it != ""))
    };
    let own: Vec<_> = (0..input.objects.len()).map(stated).collect();
    let mut referenced = BTreeMap::new();
    for place in own.iter().flatten() {
        let other = &input.objects[place.object];
        if let Some(name) = other.layout.and_then(|it| it.version_for.as_ref()?.get(&other.value)) {
            referenced.entry(name.to_string()).or_insert(place);
        }
    }
    let is_common =
        |first: &&ObjectPath| own.iter().flatten().all(|it| input.get(it) == input.get(first));
    let common = own.iter().flatten().next().filter(is_common);
    let mut all = Vec::<Option<ObjectPath>>::new();
    for (object, own) in input.objects.iter().zip(&own) {
        let referenced =
            || referenced.get(&object.value.pointer("/metadata/name")?.to_string()).copied();
        let found = own.as_ref().or_else(referenced).or(common).cloned();
        all.push(object.holder.and_then(|holder| all[holder].clone()).or(found));
    }
    all
}

/// The version of each object, unless one is `given` for all.
pub(crate) fn versions(input: &Input<'_>, given: Option<&Version>) -> Vec<Option<Version>> {
    let read = |at: Option<ObjectPath>| Version::parse(input.get(&at?)?.as_str()?);
    stated_versions(input).into_iter().map(|at| given.cloned().or_else(|| read(at))).collect()
}

pub(crate) fn version(input: &Input<'_>, index: usize, given: Option<&Version>) -> Option<Version> {
    versions(input, given).into_iter().nth(index)?
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Kubelet {
    pub(crate) flags: Flags,
    /// The KubeletConfiguration, with the kubelet's field names rather than protobuf's.
    pub(crate) config: Option<Value>,
    pub(crate) config_enabled: bool,
    pub(crate) labels: Value,
    pub(crate) taints: Value,
    protobuf: bool,
}

impl Kubelet {
    /// Flags that cannot be read count as empty here, and validation refuses them.
    pub(crate) fn read(rules: &Rules, input: &Input<'_>, location: &KubeletLocation<'_>) -> Self {
        let get = |place: &Option<ObjectPath>| place.as_ref().and_then(|place| input.get(place));
        let flags = get(&location.flags)
            .and_then(|it| Flags::read(rules, location.layout.arguments, it).ok());
        let config = get(&location.config).map(|config| match location.layout.protobuf {
            true => protobuf::rename(rules, rules.type_named(KUBELET_TYPE), config, true),
            false => config.clone(),
        });
        let config_enabled = match location.config_enabled {
            Some(_) => get(&location.config_enabled).is_some_and(|enabled| enabled == true),
            // kubeadm always gives its kubelet a file.
            None => config.is_some() || location.phase.is_some(),
        };
        Self {
            flags: flags.unwrap_or_default(),
            config,
            config_enabled,
            labels: get(&location.labels).cloned().unwrap_or_default(),
            taints: get(&location.taints).cloned().unwrap_or_default(),
            protobuf: location.layout.protobuf,
        }
    }

    /// Reads the first of `locations`, and appends the flags of the others. An environment file can
    /// spread one kubelet's flags over several variables.
    pub(crate) fn read_combined(
        rules: &Rules,
        input: &Input<'_>,
        locations: &[KubeletLocation<'_>],
    ) -> Self {
        let mut all = locations.iter().map(|location| Self::read(rules, input, location));
        let mut kubelet = all.next().unwrap_or_default();
        all.for_each(|more| kubelet.flags.extend(more.flags.iter().cloned()));
        kubelet
    }

    /// Writes back what differs from `before`.
    pub(crate) fn write(
        &self,
        before: &Self,
        rules: &Rules,
        input: &mut Input<'_>,
        location: &KubeletLocation<'_>,
    ) {
        if let Some(place) = location.flags.as_ref().filter(|_| self.flags != before.flags) {
            let (style, old) =
                (location.layout.arguments, input.get(place).cloned().unwrap_or_default());
            // Cluster API's schema refuses an empty list of arguments.
            if self.flags.is_empty() && style == Style::List {
                place.path.remove(&mut input.objects[place.object].value);
            } else if Flags::read(rules, style, &old).is_ok() {
                input.set(place, self.flags.write(rules, style, &old));
            }
        }
        if let (Some(place), Some(config), true) =
            (&location.config, &self.config, self.config != before.config)
        {
            let config = match self.protobuf {
                true => protobuf::rename(rules, rules.type_named(KUBELET_TYPE), config, false),
                false => config.clone(),
            };
            input.set(place, config);
        }
    }

    /// The KubeletConfiguration, without the empty strings that mean "unset" in protobuf.
    pub(crate) fn file(&self, rules: &Rules) -> Value {
        let mut file = self.config.clone().unwrap_or_else(|| json!({}));
        if self.protobuf {
            protobuf::prune(rules, rules.type_named(KUBELET_TYPE), &mut file);
        }
        file
    }

    /// Every flag that the kubelet gets, with the labels and taints from their own fields.
    pub(crate) fn command_line(&self, rules: &Rules) -> BTreeMap<String, String> {
        let mut all = self.flags.clone();
        if self.labels.as_object().is_some_and(|labels| !labels.is_empty()) {
            all.push(flags::LABELS, flags::format_value(rules, flags::LABELS, &self.labels));
        }
        let taint = |taint: &Value| {
            let [key, value, effect] = ["key", "value", "effect"].map(|it| path::text(&taint[it]));
            let value = if value.is_empty() { value } else { format!("={value}") };
            format!("{key}{value}:{effect}")
        };
        let taints: Vec<_> = self.taints.as_array().into_iter().flatten().map(taint).collect();
        if !taints.is_empty() {
            let own = all.value(rules, flags::TAINTS).filter(|it| !it.is_empty());
            all.set(flags::TAINTS, own.into_iter().chain(taints).collect::<Vec<_>>().join(","));
        }
        all.merged(rules)
    }

    /// The effective configuration: the file, if the kubelet reads one, overridden by the flags.
    pub(crate) fn effective(&self, rules: &Rules) -> Value {
        self.override_with_flags(
            rules,
            if self.config_enabled { self.file(rules) } else { json!({}) },
        )
    }

    /// Overrides `file` with the flags. Gates merge by name; other maps are replaced whole.
    pub(crate) fn override_with_flags(&self, rules: &Rules, mut file: Value) -> Value {
        for (name, text) in self.flags.merged(rules) {
            let field = rules.flags.get(&name).and_then(|flag| flag.field.as_ref());
            let (Some(field), Ok(value)) = (field, flags::parse_value(rules, &name, &text)) else {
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
