//! Normalizing: edit until nothing changes, then validate the result.
//!
//! Editing to a fixed point makes every module idempotent, whatever its rules do.

mod apply;
mod arguments;
mod checks;
mod tables;
mod validate;

use plimsoll_sdk::{
    Diagnostic,
    node::{Change, Join},
};
use serde_json::{Value, json};

use crate::{
    flags::Flags,
    input::{self, Input, ObjectPath},
    kubelet::{self, Kubelet},
    path::{self, Path},
    protobuf,
    report::{self, Report},
    rules::{Layout, Rules, Style},
    version::Version,
};

/// The built-in rules need one pass. More let a rule change what an earlier rule depends on.
const MAX_PASSES: usize = 8;

/// The options of one normalization.
pub(crate) struct Options<'a> {
    /// Overrides the version that the input states.
    pub(crate) version: Option<Version>,
    pub(crate) join: Option<&'a Join>,
    /// Whether a missing version is an error. If not, the rules that need one are skipped.
    pub(crate) needs_version: bool,
}

struct Normalizer<'a, 'r> {
    rules: &'r Rules,
    input: &'a mut Input<'r>,
    report: &'a mut Report,
    /// The Kubernetes version of each object.
    versions: Vec<Option<Version>>,
    join: Value,
    /// The first rule that failed. It is reported only if the input is not refused anyway.
    failure: Option<Diagnostic>,
    /// The values that were refused for their type, which the rules need not report again.
    mistyped: Vec<ObjectPath>,
    /// The layout of a document whose reader takes other kinds from this file too.
    reader: Option<&'r Layout>,
}

pub(crate) fn run<'r>(
    rules: &'r Rules,
    input: &mut Input<'r>,
    options: &Options<'_>,
    report: &mut Report,
) -> Result<(), Diagnostic> {
    let join = json!(options.join);
    let (versions, mistyped) = (Vec::new(), Vec::new());
    let mut it =
        Normalizer { rules, input, report, versions, join, failure: None, mistyped, reader: None };
    let count = it.input.objects.len();
    (0..count).for_each(|object| it.canonicalize(object));
    it.versions = kubelet::versions(it.input, options.version.as_ref());
    it.convert_flag_styles();
    if !(0..MAX_PASSES).any(|_| it.pass()) {
        return Err(Diagnostic::new(format!(
            "the module's rules still change the configuration after {MAX_PASSES} passes"
        )));
    }
    it.input.report(rules, it.report);
    it.validate();
    let missing = it.check_versions(options);
    match it.failure.or(missing) {
        Some(failure) if !it.report.is_refused() => Err(failure),
        _ => Ok(()),
    }
}

impl Normalizer<'_, '_> {
    fn change(&mut self, at: &ObjectPath, rule: &str, action: String, reason: String) {
        let position = Some(self.input.locate(at).1);
        self.report.details.changes.push(Change { rule: rule.into(), action, reason, position });
    }

    /// A diagnostic whose message is the name of `at`, followed by `text`.
    fn problem(&self, at: &ObjectPath, text: &str) -> Diagnostic {
        let (name, position) = self.input.locate(at);
        let name = if name.split('.').all(report::may_show) {
            format!("`{name}`")
        } else {
            "an entry".into()
        };
        Diagnostic::new(format!("{name} {text}")).at(position)
    }

    fn canonicalize(&mut self, index: usize) {
        let object = &mut self.input.objects[index];
        let Some(name) =
            object.layout.filter(|it| it.protobuf).and_then(|it| it.type_name.as_ref())
        else {
            return;
        };
        let (before, mut duplicates) = (object.value.clone(), Vec::new());
        let of = self.rules.type_named(name);
        protobuf::canonicalize(
            self.rules,
            of,
            &mut object.value,
            &Path::default(),
            &mut duplicates,
        );
        if object.value != before {
            let action = "respelled names, numbers and nulls".into();
            let reason = "protobuf's writer uses snake case and enumerations' names".into();
            self.change(&ObjectPath::root(index), "spelling", action, reason);
        }
        for path in duplicates {
            let problem = self
                .problem(&ObjectPath { object: index, path }, "is given twice, in two spellings");
            self.report.refuse(problem.with_help("keep one of them"));
        }
    }

    /// Puts every command line in the style of its document's API version.
    fn convert_flag_styles(&mut self) {
        let locations = kubelet::locations(self.rules, self.input);
        let mut all: Vec<_> = locations
            .into_iter()
            .filter_map(|location| Some((location.flags?, location.layout.arguments, true)))
            .collect();
        for (object, it) in self.input.objects.iter().enumerate() {
            let Some(layout) = it.layout else { continue };
            let place =
                |path: &Path| (ObjectPath { object, path: path.clone() }, layout.arguments, false);
            all.extend(layout.other_arguments.iter().map(place));
        }
        for (place, style, is_kubelet) in all {
            let Some(old) = self.input.get(&place) else { continue };
            let read = Flags::read(self.rules, style, old).and_then(|flags| {
                // Only for the kubelet do the tables say how repeated values add up.
                match (style == Style::Map && !is_kubelet).then(|| flags.repeated()).flatten() {
                    Some(name) => Err(format!(
                        "gives `{name}` several values, which this API version cannot hold"
                    )),
                    None => Ok(flags),
                }
            });
            let new = match read {
                Ok(flags) => flags.write(self.rules, style, old),
                Err(text) => {
                    let mut problem = self.problem(&place, &text);
                    if self.input.objects[place.object].kind == input::FLAGS {
                        problem.message = format!("the command line {text}");
                    }
                    self.report.refuse(problem);
                    continue;
                }
            };
            if self.input.set(&place, new) {
                let expected = match style {
                    Style::Map => "a map of strings, with no dashes before the names",
                    Style::DashedMap => "a map of strings, with `--` before the names",
                    Style::List => {
                        "a list of `name` and `value` strings, with no dashes before the names"
                    }
                    Style::Words | Style::JoinedWords | Style::Line => {
                        "a list of `--name=value` strings"
                    }
                };
                let action = format!("rewrote `{}`", self.input.locate(&place).0);
                self.change(
                    &place,
                    "arguments",
                    action,
                    format!("this API version takes {expected}"),
                );
            }
        }
    }

    /// Runs every edit once, and returns true if nothing changed.
    fn pass(&mut self) -> bool {
        let values =
            |input: &Input<'_>| input.objects.iter().map(|it| it.value.clone()).collect::<Vec<_>>();
        let (before, changes) = (values(self.input), self.report.details.changes.len());
        for object in 0..before.len() {
            self.edit_document(object);
        }
        for location in kubelet::locations(self.rules, self.input) {
            let read = Kubelet::read(self.rules, self.input, &location);
            let mut kubelet = read.clone();
            self.edit_kubelet(&location, &mut kubelet);
            self.apply_tables(&location, &mut kubelet, &read);
            kubelet.write(&read, self.rules, self.input, &location);
        }
        let unchanged = values(self.input) == before;
        if unchanged {
            // Edits that cancelled out are no change.
            self.report.details.changes.truncate(changes);
        }
        unchanged
    }

    /// Warns of versions that the rules do not cover, and returns an error if one is missing.
    fn check_versions(&mut self, options: &Options<'_>) -> Option<Diagnostic> {
        let (mut missing, stated) = (None, kubelet::stated_versions(self.input));
        for location in kubelet::locations(self.rules, self.input) {
            let object = location.at.object;
            let Some(version) = &self.versions[object] else {
                let problem = match stated[object].clone() {
                    Some(at) => {
                        let value = self.input.get(&at).cloned().unwrap_or_default();
                        let shown = report::quote(&path::text(&value), "its value");
                        let hint = if value.is_number() { " unless it is in quotes" } else { "" };
                        self.problem(
                            &at,
                            &format!("must be a Kubernetes version, and {shown} is not{hint}"),
                        )
                    }
                    None => match &location.layout.version {
                        Some(path) if location.layout.protobuf => self.problem(
                            &ObjectPath { object, path: path.clone() },
                            "must give the Kubernetes version",
                        ),
                        _ => {
                            Diagnostic::new("the configuration does not say its Kubernetes version")
                                .at(self.input.locate(&location.at).1)
                        }
                    },
                };
                let problem = problem.with_help("or else give it with `--kubernetes-version`");
                match options.needs_version {
                    // A protobuf message must state its version. Other files may get it from the
                    // caller.
                    true if location.layout.protobuf => self.report.refuse(problem),
                    true => {
                        missing = Some(problem.with_help("give it with `--kubernetes-version`"))
                    }
                    false => {}
                }
                continue;
            };
            let (release, known) = (version.release(), &self.rules.versions);
            let warning = match (&known.oldest, &known.newest) {
                (_, Some(newest)) if release > *newest => Diagnostic::new(format!(
                    "Kubernetes {release} is newer than {newest}, the last release that the module knows"
                ))
                .with_help("what was removed since then goes unnoticed; use a newer module"),
                (Some(oldest), _) if release < *oldest => Diagnostic::new(format!(
                    "Kubernetes {release} is older than {oldest}, the first release that the module knows"
                )),
                _ => continue,
            };
            self.report.warn(warning);
        }
        missing
    }
}
