//! Normalizing: edit until nothing changes, then judge the result.
//!
//! Editing to a fixed point makes every module idempotent, whatever its rules do.

mod apply;
mod tables;
mod validate;

use plimsoll_sdk::{
    Diagnostic,
    node::{Change, Join},
};
use serde_json::{Value, json};

use crate::{
    flags::Flags,
    input::{Input, Place},
    kubelet::{self, Kubelet},
    path::{self, Path},
    protobuf,
    report::{self, Report},
    rules::{Rules, Style},
    version::Version,
};

/// The built-in rules settle in one pass. A few more let a rule undo an earlier one's premise.
const MAX_PASSES: usize = 8;

/// What to normalize for.
pub(crate) struct Goal<'a> {
    /// Overrides the input's own.
    pub(crate) version: Option<Version>,
    pub(crate) join: Option<&'a Join>,
    /// Otherwise the rules that need a version are skipped.
    pub(crate) needs_version: bool,
}

struct Normalizer<'a, 'r> {
    rules: &'r Rules,
    input: &'a mut Input<'r>,
    report: &'a mut Report,
    /// For each object.
    versions: Vec<Option<Version>>,
    join: Value,
    /// A rule that failed. That is the module's fault only if the input is not at fault.
    failure: Option<Diagnostic>,
}

pub(crate) fn run<'r>(
    rules: &'r Rules,
    input: &mut Input<'r>,
    goal: &Goal<'_>,
    report: &mut Report,
) -> Result<(), Diagnostic> {
    let join = json!(goal.join);
    let mut it = Normalizer { rules, input, report, versions: Vec::new(), join, failure: None };
    let count = it.input.objects.len();
    (0..count).for_each(|object| it.respell(object));
    it.versions = kubelet::versions(it.input, goal.version.as_ref());
    it.reshape();
    if !(0..MAX_PASSES).any(|_| it.pass()) {
        return Err(Diagnostic::new(format!(
            "the module's rules still change the configuration after {MAX_PASSES} passes"
        )));
    }
    it.validate();
    let missing = it.check_versions(goal);
    match it.failure.or(missing) {
        Some(failure) if !it.report.is_refused() => Err(failure),
        _ => Ok(()),
    }
}

impl Normalizer<'_, '_> {
    fn change(&mut self, at: &Place, rule: &str, action: String, reason: String) {
        let position = Some(self.input.locate(at).1);
        self.report.details.changes.push(Change { rule: rule.into(), action, reason, position });
    }

    /// `text` continues the name of the place.
    fn problem(&self, at: &Place, text: &str) -> Diagnostic {
        let (name, position) = self.input.locate(at);
        let name = if name.split('.').all(report::may_show) {
            format!("`{name}`")
        } else {
            "an entry".into()
        };
        Diagnostic::new(format!("{name} {text}")).at(position)
    }

    fn respell(&mut self, index: usize) {
        let object = &mut self.input.objects[index];
        let Some(name) =
            object.layout.filter(|it| it.protobuf).and_then(|it| it.type_name.as_ref())
        else {
            return;
        };
        let (before, mut twice) = (object.value.clone(), Vec::new());
        let of = self.rules.type_named(name);
        protobuf::respell(self.rules, of, &mut object.value, &Path::default(), &mut twice);
        if object.value != before {
            let action = "respelled names, numbers and nulls".into();
            let reason = "protobuf's writer uses snake case and enumerations' names".into();
            self.change(&Place::root(index), "spelling", action, reason);
        }
        for path in twice {
            let problem =
                self.problem(&Place { object: index, path }, "is given twice, in two spellings");
            self.report.refuse(problem.with_help("keep one of them"));
        }
    }

    /// Puts every command line in the style of its document's API version.
    fn reshape(&mut self) {
        let sites = kubelet::sites(self.rules, self.input);
        let mut all: Vec<_> = sites
            .into_iter()
            .filter_map(|site| Some((site.flags?, site.layout.arguments)))
            .collect();
        for (object, it) in self.input.objects.iter().enumerate() {
            let Some(layout) = it.layout else { continue };
            let place = |path: &Path| (Place { object, path: path.clone() }, layout.arguments);
            all.extend(layout.other_arguments.iter().map(place));
        }
        for (place, style) in all {
            let Some(old) = self.input.get(&place) else { continue };
            let new = match Flags::read(self.rules, style, old) {
                Ok(flags) => flags.write(self.rules, style, old),
                Err(text) => {
                    let problem = self.problem(&place, &text);
                    self.report.refuse(problem);
                    continue;
                }
            };
            if self.input.set(&place, new) {
                let wanted = match style {
                    Style::Map => "a map of strings, with no dashes before the names",
                    Style::DashedMap => "a map of strings, with `--` before the names",
                    Style::List => {
                        "a list of `name` and `value` strings, with no dashes before the names"
                    }
                    Style::Words | Style::Line => "a list of `--name=value` strings",
                };
                let action = format!("rewrote `{}`", self.input.locate(&place).0);
                self.change(
                    &place,
                    "arguments",
                    action,
                    format!("this API version takes {wanted}"),
                );
            }
        }
    }

    /// Whether the configuration had already settled.
    fn pass(&mut self) -> bool {
        let values =
            |input: &Input<'_>| input.objects.iter().map(|it| it.value.clone()).collect::<Vec<_>>();
        let (before, changes) = (values(self.input), self.report.details.changes.len());
        for object in 0..before.len() {
            self.edit_document(object);
        }
        for site in kubelet::sites(self.rules, self.input) {
            let read = Kubelet::read(self.rules, self.input, &site);
            let mut kubelet = read.clone();
            self.edit_kubelet(&site, &mut kubelet);
            self.apply_tables(&site, &mut kubelet, &read);
            kubelet.write(&read, self.rules, self.input, &site);
        }
        let settled = values(self.input) == before;
        if settled {
            // Edits that cancelled out are no change.
            self.report.details.changes.truncate(changes);
        }
        settled
    }

    /// Warns of versions that the rules do not cover, and returns the lack of one.
    fn check_versions(&mut self, goal: &Goal<'_>) -> Option<Diagnostic> {
        let (mut missing, stated) = (None, kubelet::stated_versions(self.input));
        for site in kubelet::sites(self.rules, self.input) {
            let object = site.at.object;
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
                    None => match &site.layout.version {
                        Some(path) if site.layout.protobuf => self.problem(
                            &Place { object, path: path.clone() },
                            "must give the Kubernetes version",
                        ),
                        _ => {
                            Diagnostic::new("the configuration does not say its Kubernetes version")
                                .at(self.input.locate(&site.at).1)
                        }
                    },
                };
                let problem = problem.with_help("or else give it with `--kubernetes-version`");
                match goal.needs_version {
                    // A message is complete in itself; a file may leave the version to its caller.
                    true if site.layout.protobuf => self.report.refuse(problem),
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
