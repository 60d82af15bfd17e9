//! Compares configurations by their effect on a node.

mod environment;
mod features;
mod variables;

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use plimsoll_sdk::{
    Diagnostic,
    node::{Change, Diff, Difference},
};
use serde_json::{Value, json};

use crate::{
    discarded,
    flags::{self, Flags},
    input::{Input, ObjectPath},
    kubelet::{self, Kubelet},
    normalize::{self, Options},
    path::Path,
    report::{self, Report},
    rules::{Content, KUBELET_TYPE, Rules, Type},
    types::Problem,
    version::Version,
};

/// One setting of one input.
struct Entry {
    /// The setting's name as the input writes it.
    name: String,
    /// The value in a form that is equal for equivalent spellings.
    canonical: Value,
    /// The value to display, if it is known not to be secret.
    shown: Option<String>,
    /// Whether the input omits the setting, and this is the node's default.
    is_default: bool,
}

impl Entry {
    fn hidden(name: &str, canonical: Value) -> Self {
        let name = if report::may_show(name) { name } else { "(hidden)" };
        Self { name: name.into(), canonical, shown: None, is_default: false }
    }
}

/// An input's settings, by a key that is equal for all the ways to write one.
type Entries = BTreeMap<String, Entry>;

struct Settings<'r> {
    rules: &'r Rules,
    entries: Entries,
    /// A prefix for the keys and names of the entries being added.
    prefix: String,
}

pub(crate) fn run<'r>(
    rules: &'r Rules,
    mut inputs: Vec<Input<'r>>,
    version: Option<Version>,
    diff: &Diff,
    report: &mut Report,
) -> Result<(), Diagnostic> {
    let options = |version| Options { version, join: None, needs_version: false };
    match (&mut inputs[..], &diff.to_version) {
        ([input], Some(to)) => {
            let to = Version::requested(to)?;
            // Changes that the current version already requires are not part of the upgrade.
            normalize::run(rules, input, &options(version), &mut Report::default())?;
            normalize::run(rules, input, &options(Some(to)), report)
        }
        ([first, second], None) => {
            let own = |input: &Input<'_>| kubelet::version(input, 0, version.as_ref());
            // A file that states no version is compared at the other file's version.
            let borrowed_versions = [
                own(first).is_none().then(|| own(second)),
                own(second).is_none().then(|| own(first)),
            ];
            for (input, borrowed_version) in
                [&mut *first, &mut *second].into_iter().zip(borrowed_versions)
            {
                // A legacy command runs unchanged on the node, so it is not normalized.
                if !input.is_environment() {
                    let version = borrowed_version.flatten().or(version.clone());
                    normalize::run(rules, input, &options(version), report)?;
                }
            }
            let changes = std::mem::take(&mut report.details.changes);
            let mut found = if first.is_environment() || second.is_environment() {
                warn_of_legacy_inputs(rules, [first, second], changes, report);
                environment::compare(rules, [first, second], report)
            } else {
                compare(rules, first, second, report)
            };
            found.sort_by(|a, b| a.name.cmp(&b.name));
            report.details.differences = found;
            Ok(())
        }
        _ => Err(Diagnostic::new("a diff takes two configurations, or one and a version")),
    }
}

/// Only one side was normalized and checked, which the differences alone would not show.
fn warn_of_legacy_inputs(
    rules: &Rules,
    inputs: [&Input<'_>; 2],
    changes: Vec<Change>,
    report: &mut Report,
) {
    for Change { action, position, .. } in changes.into_iter().filter(|it| it.rule != "spelling") {
        let message = format!("the configuration is compared after `normalize` {action}");
        report.warn(Diagnostic { message, position, help: None });
    }
    if inputs.iter().any(|it| it.is_unit()) {
        let message = "of a unit, only `Environment=` and the kubelet's flags are compared";
        report.warn(Diagnostic::new(message));
    }
    for input in inputs.into_iter().filter(|it| it.is_environment()) {
        for Problem { path, text, help, .. } in
            discarded::unknown_variables(rules, &input.objects[0].value)
        {
            let (name, position) = input.locate(&ObjectPath { object: 0, path });
            let message = format!("{} {text}", report::quote(&name, "an entry"));
            report.warn(Diagnostic { message, position: Some(position), help });
        }
    }
}

fn compare(
    rules: &Rules,
    first: &Input<'_>,
    second: &Input<'_>,
    report: &mut Report,
) -> Vec<Difference> {
    let is_single = |input| kubelet::locations(rules, input).len() <= 1;
    let titled = !(is_single(first) && is_single(second));
    let kinds =
        |input: &Input<'_>| input.objects.iter().map(|it| it.kind.clone()).collect::<BTreeSet<_>>();
    let share_a_kind = !kinds(first).is_disjoint(&kinds(second));
    if !share_a_kind {
        let message = "the inputs are of different kinds, so only their kubelets are compared";
        report.warn(Diagnostic::new(message));
    }
    let several = first.objects.len().max(second.objects.len()) > 1;
    let [a, b] = [first, second].map(|input| {
        let mut settings = Settings::new(rules);
        settings.documents(input, titled, share_a_kind, several);
        settings.entries
    });
    differences(&a, &b).map(|(_, difference)| difference).collect()
}

fn differences<'e>(
    a: &'e Entries,
    b: &'e Entries,
) -> impl Iterator<Item = (&'e String, Difference)> {
    let keys: BTreeSet<_> = a.keys().chain(b.keys()).collect();
    keys.into_iter().filter_map(|key| {
        let (in_first, in_second) = (a.get(key), b.get(key));
        let (kind, entry) = match (in_first, in_second) {
            (Some(a), Some(b)) if a.canonical == b.canonical => return None,
            (Some(a), Some(b)) => ("differs", if b.name.contains("--") { b } else { a }),
            (Some(a), None) if !a.is_default => ("only-in-first", a),
            (None, Some(b)) if !b.is_default => ("only-in-second", b),
            _ => return None,
        };
        let hidden = [in_first, in_second].iter().flatten().any(|it| it.shown.is_none());
        let shown = |entry: Option<&Entry>| entry.filter(|_| !hidden)?.shown.clone();
        let (name, kind) = (entry.name.clone(), kind.into());
        Some((key, Difference { name, kind, first: shown(in_first), second: shown(in_second) }))
    })
}

impl<'r> Settings<'r> {
    fn new(rules: &'r Rules) -> Self {
        Self { rules, entries: Entries::new(), prefix: String::new() }
    }

    /// Adds an entry for each leaf of `value`. With `public`, values of a known type that is not
    /// secret may be displayed.
    fn add(&mut self, key: &Path, name: &Path, of: Option<&Type>, value: &Value, public: bool) {
        let rules = self.rules;
        let public = public && of.is_some_and(|of| !of.secret);
        if let Value::Object(map) = value {
            // The keys of a secret map are secret too, so it stays one entry.
            if of.is_none_or(|of| !of.secret) {
                for (step, value) in map {
                    let field = of.and_then(|of| of.fields.as_ref()?.get(step));
                    let inner = field
                        .or(of.and_then(|of| of.values.as_ref()))
                        .map(|it| rules.type_named(it));
                    let shown = if report::may_show(step) { step } else { "(hidden)" };
                    self.add(&key.child(step), &name.child(shown), inner, value, public);
                }
                return;
            }
        }
        if value.is_null() {
            return;
        }
        let text = flags::format_value(rules, "", value);
        let is_flat = value.as_array().is_none_or(|items| items.iter().all(|it| !it.is_object()));
        let entry = Entry {
            name: format!("{}{name}", self.prefix),
            canonical: of.map_or_else(|| value.clone(), |of| canonicalize(rules, of, value)),
            shown: (public && is_flat && report::may_show(&text)).then_some(text),
            is_default: false,
        };
        self.entries.insert(format!("{}{key}", self.prefix), entry);
    }

    /// Adds a kubelet's settings. A flag and the field that it overrides count as one setting.
    fn kubelet(&mut self, kubelet: &Kubelet, name_of: impl Fn(Content) -> String) {
        let rules = self.rules;
        let (root, under) = (Path::from("kubelet"), |what| {
            Path(Vec::from_iter(Some(name_of(what)).filter(|it| !it.is_empty())))
        });
        let mut effective = kubelet.effective(rules);
        for key in ["apiVersion", "kind"] {
            Path::from(key).remove(&mut effective);
        }
        for (name, text) in kubelet.command_line(rules) {
            let holder =
                name_of(if name == flags::LABELS { Content::Labels } else { Content::Flags });
            let shown = Path(vec![format!("{holder} --{name}").trim_start().into()]);
            let field = rules.flags.get(&name).and_then(|flag| flag.field.as_ref());
            let (key, value) =
                match field.and_then(|field| Some((field, field.remove(&mut effective)?))) {
                    Some((field, value)) => (root.join(field), value),
                    None => (
                        root.child(format!("--{name}")),
                        flags::parse_value(rules, &name, &text).unwrap_or(text.into()),
                    ),
                };
            self.add(&key, &shown, rules.flag_type(&name), &value, true);
        }
        self.add(&root, &under(Content::Config), rules.types.get(KUBELET_TYPE), &effective, true);
    }

    fn documents(&mut self, input: &Input<'_>, titled: bool, with_rest: bool, several: bool) {
        let rules = self.rules;
        let mut seen = BTreeMap::<String, usize>::new();
        let titles: Vec<_> = (input.objects.iter())
            .map(|object| {
                let name = object.value.pointer("/metadata/name").and_then(Value::as_str);
                let title =
                    format!("{} {}", object.kind, name.unwrap_or_default()).trim().to_owned();
                match *seen.entry(title.clone()).and_modify(|count| *count += 1).or_insert(1) {
                    1 => format!("{title}: "),
                    count => format!("{title} #{count}: "),
                }
            })
            .collect();
        let mut rest: Vec<_> = input.objects.iter().map(|object| object.value.clone()).collect();
        for location in kubelet::locations(rules, input) {
            let kubelet = Kubelet::read(rules, input, &location);
            let part =
                location.at.path.0.last().map(|part| format!("{part}: ")).unwrap_or_default();
            self.prefix = if titled {
                format!("{}{part}", titles[location.at.object])
            } else {
                String::new()
            };
            self.kubelet(&kubelet, |_| String::new());
            let config = location.config.filter(|_| kubelet.config_enabled);
            let taken =
                [location.flags, config, location.config_enabled, location.labels, location.taints];
            for place in taken.into_iter().flatten() {
                place.path.set(&mut rest[place.object], Value::Null);
            }
        }
        for ((object, mut value), title) in
            input.objects.iter().zip(rest).zip(titles).filter(|_| with_rest)
        {
            self.prefix = if several { title } else { String::new() };
            let of = object.layout.and_then(|layout| rules.types.get(layout.type_name.as_ref()?));
            if let Some(layout) = object.layout {
                for path in &layout.other_arguments {
                    if let Some(Ok(all)) =
                        path.get(&value).map(|it| Flags::read(rules, layout.arguments, it))
                    {
                        path.set(&mut value, json!(all.merged(rules)));
                    }
                }
                if let Some(path) = &layout.version {
                    let version = path.get(&value).and_then(|it| Version::parse(it.as_str()?));
                    if let Some(version) = version {
                        path.remove(&mut value);
                        self.add(
                            path,
                            path,
                            rules.types.get("string"),
                            &json!(version.to_string()),
                            true,
                        );
                    }
                }
                if let Some(of) = of.filter(|_| layout.protobuf) {
                    crate::protobuf::prune(rules, of, &mut value);
                }
            }
            self.add(&Path::default(), &Path::default(), of, &value, false);
        }
        let data = input.user_data.as_ref().filter(|_| with_rest);
        for (name, content) in data.into_iter().flat_map(|data| data.remainder.named()) {
            let entry = Entry::hidden(&name, BASE64_STANDARD.encode(content).into());
            self.entries.insert(name, entry);
        }
    }
}

/// A form of `value` that is equal for equivalent spellings, such as `1Gi` and `1024Mi`, or a set
/// in any order.
fn canonicalize(rules: &Rules, of: &Type, value: &Value) -> Value {
    if let (Value::Array(items), Some(name)) = (value, &of.items) {
        let mut items: Vec<_> =
            items.iter().map(|it| canonicalize(rules, rules.type_named(name), it)).collect();
        if of.unordered {
            items.sort_by_key(Value::to_string);
        }
        return items.into();
    }
    let canonical =
        of.meaning.as_ref().and_then(|it| rules.expressions.eval(it, &[("self", value)]).ok());
    canonical.unwrap_or_else(|| value.clone())
}
