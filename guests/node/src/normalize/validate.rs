//! Validation: reports the errors that would otherwise stop kubeadm or the kubelet at boot.

use std::collections::BTreeMap;

use plimsoll_sdk::Diagnostic;
use serde_json::Value;

use super::{Normalizer, apply::target_path};
use crate::{
    discarded,
    input::ObjectPath,
    kubelet::{self, Kubelet, KubeletLocation},
    placeholders, protobuf, resolved,
    rules::{KUBELET, KUBELET_TYPE, Layout, Presence},
    types::{self, Problem},
};

impl Normalizer<'_, '_> {
    pub(super) fn validate(&mut self) {
        let locations = kubelet::locations(self.rules, self.input);
        let mut files = vec![Vec::new(); self.input.objects.len()];
        for at in locations.iter().filter_map(|location| location.config.as_ref()) {
            files[at.object].push(at);
        }
        let mut layouts =
            self.input.objects.iter().filter_map(|it| it.layout.filter(|_| it.holder.is_none()));
        self.reader = layouts.find(|layout| !layout.beside.is_empty());
        self.check_repeats();
        for (object, files) in files.iter().enumerate() {
            self.check_types(object, files);
            if self.input.objects[object].layout.is_none() {
                continue;
            }
            for Problem { path, text, help, .. } in discarded::find(self.rules, self.input, object)
            {
                let problem = self.problem(&ObjectPath { object, path }, &text);
                self.report_unknown(Diagnostic { help, ..problem }, false);
            }
            self.check_held(object);
            self.check_api_version(object);
            self.check_control_plane(object);
            self.run_checks(object, None);
        }
        for location in &locations {
            let kubelet = Kubelet::read(self.rules, self.input, location);
            let flags = location.flags.as_ref().unwrap_or(&location.at);
            kubelet.flags.iter().for_each(|flag| self.check_kubelet_flag(flags, flag));
            for (target, name, value) in self.gates(&kubelet) {
                self.check_gate(KUBELET, &name, value, &target_path(location, &target));
            }
            self.check_fields(location, &kubelet);
            self.check_filled(location, &kubelet);
            self.run_checks(location.at.object, Some((location, &kubelet)));
        }
    }

    /// `files` are the places of the object's KubeletConfigurations.
    fn check_types(&mut self, object: usize, files: &[&ObjectPath]) {
        let (rules, it) = (self.rules, &self.input.objects[object]);
        let own = it.layout.and_then(|layout| layout.type_name.as_ref());
        let Some(name) = own.or(self.reader.and_then(|reader| reader.beside.get(&it.kind))) else {
            return;
        };
        // Only a kubelet reads its own JSON without going through YAML.
        let json = (name == KUBELET_TYPE).then(|| self.input.as_json(object)).flatten();
        let (of, mut value) = (rules.type_named(name), json.unwrap_or_else(|| it.value.clone()));
        if it.layout.is_some_and(|layout| layout.protobuf) {
            value = protobuf::rename(rules, of, &value, true);
            protobuf::prune(rules, of, &mut value);
        }
        let version = self.versions[object].clone();
        for Problem { path, text, help, unknown } in types::check(rules, of, &value, true) {
            // The release's table decides which fields the kubelet reads.
            let in_file = files.iter().find_map(|file| path.0.strip_prefix(&file.path.0[..]));
            if let (Some([field, rest @ ..]), Some(version)) = (in_file, &version) {
                let is_read =
                    || rules.presence(version, |it| it.fields.has(field)) == Presence::Present;
                if resolved::is_ignored(rules, version, field)
                    || (unknown && rest.is_empty() && is_read())
                {
                    continue;
                }
            }
            let at = ObjectPath { object, path };
            let problem = Diagnostic { help, ..self.problem(&at, &text) };
            if unknown {
                self.report_unknown(problem, self.is_strict(object));
            } else {
                self.report.refuse(problem);
                self.mistyped.push(at);
            }
        }
    }

    /// Whether the object's reader is known to refuse a field that the module does not know.
    fn is_strict(&self, object: usize) -> bool {
        let it = &self.input.objects[object];
        let reader = self.reader.filter(|reader| reader.beside.contains_key(&it.kind));
        let from = reader.or(it.layout).and_then(|layout| layout.strict_from.as_ref());
        from.zip(self.versions[object].as_ref()).is_some_and(|(from, version)| {
            version.is_at_least(from) && self.rules.tables_around(version)[1].is_some()
        })
    }

    /// Reports a kind that is twice in a file for kubeadm. Where each such document can be a pool
    /// of its own, the file only has to be split.
    fn check_repeats(&mut self) {
        let Some(reader) = self.reader else { return };
        let mut objects = BTreeMap::<_, Vec<_>>::new();
        for (index, it) in self.input.objects.iter().enumerate() {
            if it.holder.is_none() && (it.is_kubeadm() || reader.beside.contains_key(&it.kind)) {
                objects.entry(it.kind.clone()).or_default().push(index);
            }
        }
        let layout = |all: &[usize]| self.input.objects[all[0]].layout;
        let clusters =
            objects.values().find(|all| layout(all).is_some_and(|it| it.version.is_some()));
        let pools = clusters.map_or(1, Vec::len);
        for (kind, all) in objects.iter().filter(|(_, all)| all.len() > 1) {
            let problem = Diagnostic::new(format!("kubeadm refuses a file with a second `{kind}`"))
                .at(self.input.locate(&ObjectPath::root(all[1])).1)
                .with_help("merge the two, or give each node a file of its own");
            let joins = layout(all).is_some_and(Layout::joins);
            self.report.unless_rendered(problem, all.len() > pools && !joins);
        }
    }

    /// Refuses a name that the module does not know, or warns of it, as the settings say.
    pub(super) fn report_unknown(&mut self, problem: Diagnostic, stops_program: bool) {
        match self.rules.settings["unknown"].as_str() {
            Some("refuse") => self.report.refuse(problem),
            Some("auto") if stops_program => self.report.refuse(problem),
            _ => self.report.warn(problem),
        }
    }

    /// Warns of a held configuration that was not read as an object of its own.
    fn check_held(&mut self, object: usize) {
        let Some(path) = self.input.objects[object].layout.and_then(|it| it.holds.clone()) else {
            return;
        };
        let at = ObjectPath { object, path };
        let next = self.input.objects.get(object + 1);
        let is_read = next.is_some_and(|it| it.holder == Some(object) && it.layout.is_some());
        if self.input.get(&at).is_some() && !is_read {
            let problem = self.problem(&at, "is text or of an unknown kind, so it is not checked");
            self.report
                .warn(problem.with_help("write it as a document, such as a JoinConfiguration"));
        }
    }

    fn check_api_version(&mut self, object: usize) {
        let it = &self.input.objects[object];
        let (Some(version), Some(api), true) =
            (&self.versions[object], it.value["apiVersion"].as_str(), it.is_kubeadm())
        else {
            return;
        };
        let when = match self.rules.presence(version, |table| table.kubeadm.api_versions.has(api)) {
            Presence::Added(release) => format!("before {release}"),
            Presence::Removed(release) => format!("from {release}"),
            _ => return,
        };
        let problem = Diagnostic::new(format!("kubeadm cannot read `{api}` {when}"))
            .at(self.input.locate(&ObjectPath::root(object).child("apiVersion")).1)
            .with_help("change `apiVersion`, and normalize again to convert the arguments");
        // Rendering converts the file of a joining node.
        match it.layout.is_some_and(|layout| layout.joins()) {
            true if it.holder.is_some() => {}
            true => self.report.unless_rendered(problem, true),
            false => self.report.refuse(problem),
        }
    }

    /// Reports the fields that this version lacks. The kubelet skips them, and kubeadm refuses them.
    fn check_fields(&mut self, location: &KubeletLocation<'_>, kubelet: &Kubelet) {
        let (Some(at), Some(version)) =
            (&location.config, self.versions[location.at.object].clone())
        else {
            return;
        };
        let file = kubelet.file(self.rules);
        for field in file.as_object().into_iter().flat_map(|fields| fields.keys()) {
            let when = match self.rules.presence(&version, |table| table.fields.has(field)) {
                Presence::Added(release) => format!("before {release}"),
                Presence::Removed(release) => format!("from {release}"),
                _ => continue,
            };
            let is_strict = self.is_strict(at.object);
            let fate =
                if is_strict { "is unknown to kubeadm" } else { "is ignored by the kubelet" };
            let problem = self.problem(&at.child(field), &format!("{fate} {when}"));
            let problem = problem.with_help("remove it, or use a version that has it");
            self.report_unknown(problem, is_strict);
        }
    }

    /// Warns of placeholders in a kind of document in which nothing fills them in by itself.
    fn check_filled(&mut self, location: &KubeletLocation<'_>, kubelet: &Kubelet) {
        let own = location.phase.and_then(|_| self.input.get(&location.at));
        let has_any =
            [own, kubelet.config.as_ref()].into_iter().flatten().any(placeholders::occur_in)
                || kubelet
                    .flags
                    .iter()
                    .any(|flag| placeholders::occur_in(&Value::from(&flag.value[..])));
        let is_held = self.input.objects[location.at.object].holder.is_some();
        if has_any && !location.layout.placeholders && !is_held {
            let problem = Diagnostic::new("values with `${...}` or `{{ ... }}` are not checked")
                .at(self.input.locate(&location.at).1)
                .with_help(
                    "the kubelet and kubeadm take them as text, so fill them in before boot",
                );
            self.report.unless_rendered(problem, false);
        }
    }
}
