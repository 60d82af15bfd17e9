//! EC2 user data for an EKS node: NodeConfigs for nodeadm, and scripts that call `bootstrap.sh`,
//! alone or as MIME parts, in base64 or gzip.
//!
//! The NodeConfigs become one object, merged as nodeadm merges them. Each call becomes another.
//! Edits go back to the parts that they concern, and every other byte stays.

mod bootstrap;
pub(crate) mod coding;
pub(super) mod embedded;
mod merge;
pub(crate) mod mime;
mod piece;
mod read;
mod remainder;
mod shell;

use plimsoll_sdk::{Diagnostic, Position};
use serde_json::Value;

pub(crate) use self::shell::is_template;
use self::{bootstrap::Call, coding::Coded, piece::Piece, remainder::Remainder};
use super::{Input, Object, ObjectPath};
use crate::{
    path::Path,
    report::Report,
    rules::{Rules, Type},
    types,
};

pub(crate) const NODE_CONFIG: &str = "NodeConfig";
pub(crate) const BOOTSTRAP_SCRIPT: &str = "EKSBootstrapScript";
/// The type of the MIME parts that nodeadm reads.
pub(crate) const MEDIA_TYPE: &str = "application/node.eks.aws";

pub(crate) struct UserData<'r> {
    whole: Coded,
    configs: Vec<(Piece, Input<'r>)>,
    scripts: Vec<(Piece, Vec<Call>)>,
    /// The options of `bootstrap.sh`, as its fields.
    options: &'r Type,
    refusals: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
    /// The warnings that are about documents that nodeadm never reads.
    pub(crate) unread: Vec<Diagnostic>,
    pub(crate) remainder: Remainder,
}

impl<'r> UserData<'r> {
    /// Each NodeConfig, with its piece, that piece as an input, and its index there.
    fn node_configs(&self) -> impl Iterator<Item = (&Piece, &Input<'r>, usize)> {
        (self.configs.iter())
            .flat_map(|(piece, input)| (0..input.objects.len()).map(move |at| (piece, input, at)))
    }

    fn values(&self) -> Vec<&Value> {
        self.node_configs().map(|(_, input, at)| &input.objects[at].value).collect()
    }

    pub(super) fn locate(&self, place: &ObjectPath) -> Option<(String, Position)> {
        if let Some(call) = place.object.checked_sub(usize::from(!self.configs.is_empty())) {
            let mut calls = self
                .scripts
                .iter()
                .flat_map(|(piece, calls)| calls.iter().map(move |it| (piece, it)));
            let (piece, call) = calls.nth(call)?;
            let (name, offset) = call.locate(&place.path);
            return Some((name, piece.position_of(offset)));
        }
        let (index, path) = merge::source(&self.values(), &place.path);
        let (piece, input, object) = self.node_configs().nth(index)?;
        let (name, at) = input.locate(&ObjectPath { object, path });
        Some((name, piece.place(&at)))
    }

    /// Reports what the objects do not show.
    pub(super) fn report(&self, rules: &Rules, report: &mut Report) {
        self.refusals.iter().for_each(|problem| report.refuse(problem.clone()));
        self.warnings.iter().chain(&self.unread).for_each(|problem| report.warn(problem.clone()));
        for (piece, input) in &self.configs {
            embedded::check(input, |problem| piece.place_problem(problem), report);
        }
        self.check_overridden(rules, report);
    }

    /// nodeadm decodes each NodeConfig by itself, so it stops at a value of the wrong type even if
    /// a later one overrides it.
    fn check_overridden(&self, rules: &Rules, report: &mut Report) {
        let merged = merge::merged(self.values());
        let (verbatim, bytes) =
            (Path::from("spec.kubelet"), Path::from("spec.cluster.certificateAuthority"));
        for (piece, input, object) in self.node_configs() {
            let Object { value, layout, .. } = &input.objects[object];
            let Some(of) = layout.and_then(|layout| layout.type_name.as_ref()) else { continue };
            for problem in types::check(rules, rules.type_named(of), value, false) {
                let (own, last) = (problem.path.get(value), problem.path.get(&merged));
                let is_decoded =
                    problem.path.0.len() <= 3 || !problem.path.0.starts_with(&verbatim.0);
                let has_other_type =
                    own.map(std::mem::discriminant) != last.map(std::mem::discriminant);
                if !problem.unknown
                    && is_decoded
                    && (has_other_type || (problem.path == bytes && own != last))
                {
                    let (name, at) = input.locate(&ObjectPath { object, path: problem.path });
                    let message = format!("`{name}` {}", problem.text);
                    report.refuse(Diagnostic {
                        message,
                        position: Some(piece.place(&at)),
                        help: problem.help,
                    });
                }
            }
        }
    }

    /// `plain` in the encodings that the user data came in.
    pub(super) fn encode(&self, plain: Vec<u8>) -> Vec<u8> {
        self.whole.write(plain)
    }

    /// The decoded user data, with the edits made to `objects`.
    pub(super) fn print(&self, objects: &[Object<'_>], report: &mut Report) -> Vec<u8> {
        let (merged, mut calls) = objects.split_at(usize::from(!self.configs.is_empty()));
        let mut texts = Vec::new();
        if let [merged] = merged {
            texts = self.edit_configs(&merged.value, report);
        }
        for (piece, old) in &self.scripts {
            let new;
            (new, calls) = calls.split_at(old.len());
            let text = self.edit_script(piece, old, new);
            texts.push((piece, text.unwrap_or_else(|| cannot_edit(piece, report))));
        }
        texts.sort_by_key(|(piece, _)| piece.span.start);
        let (mut out, mut done) = (Vec::new(), 0);
        for (piece, text) in texts {
            out.extend_from_slice(&self.whole.plain[done..piece.span.start]);
            out.extend(piece.write(&text));
            done = piece.span.end;
        }
        [&out, &self.whole.plain[done..]].concat()
    }

    fn edit_configs(&self, merged: &Value, report: &mut Report) -> Vec<(&Piece, String)> {
        let mut values = merge::distribute(&self.values(), merged).map(Vec::into_iter);
        let mut texts = Vec::new();
        for (piece, input) in &self.configs {
            let Some(values) = &mut values else {
                return vec![(piece, cannot_edit(piece, report))];
            };
            let edited = |(old, value): (&Object<'r>, _)| Object { value, ..old.clone() };
            let objects: Vec<_> = input.objects.iter().zip(values).map(edited).collect();
            let mut own = Report::default();
            texts.push((piece, input.print_documents(&objects, &mut own)));
            own.details.warnings.into_iter().for_each(|it| report.warn(piece.place_problem(it)));
        }
        texts
    }

    /// The result is read again, and is used only if its calls have the intended flags.
    fn edit_script(&self, piece: &Piece, calls: &[Call], objects: &[Object<'_>]) -> Option<String> {
        let (mut edits, mut intended) = (Vec::new(), Vec::new());
        for (call, Object { value, .. }) in calls.iter().zip(objects) {
            let kubelet = value.get("kubelet").or(value.get("customized"))?;
            let flags = kubelet["flags"].as_array()?.iter().map(Value::as_str);
            let flags = flags.collect::<Option<Vec<_>>>()?;
            let old = call.document(false);
            (value["arguments"] == old["arguments"] && value["options"] == old["options"])
                .then_some(())?;
            edits.extend(call.edits(&flags)?);
            intended.push(flags);
        }
        edits.sort_by_key(|(span, _)| (span.start, span.end));
        edits.dedup();
        let (mut out, mut done) = (Vec::new(), 0);
        for (span, text) in edits {
            // A line continuation between two edits would be left with nothing to continue.
            let kept = piece.text.as_bytes().get(done..span.start)?;
            out.extend_from_slice(if kept == b"\\\n" { &[] } else { kept });
            out.extend(text.bytes());
            done = span.end;
        }
        let text = String::from_utf8([&out, &piece.text.as_bytes()[done..]].concat()).ok()?;
        let now = bootstrap::calls(&text, self.options);
        now.iter().map(Call::flags).eq(intended).then_some(text)
    }
}

/// Refuses the user data, and returns the piece's text as it was.
fn cannot_edit(piece: &Piece, report: &mut Report) -> String {
    let problem = Diagnostic::new("the changes cannot be written back to this user data");
    report.refuse(problem.at(piece.start.clone()).with_help("make the listed changes by hand"));
    piece.text.clone()
}
