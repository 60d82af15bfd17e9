//! The lines of a manifest and of a rule that a violation is about.
//!
//! Of a manifest, only the lines that name the object are shown, and the key of the offending field.
//! Any text may be a secret: a Secret's data, a password in `env`, or a neighbour on the same line
//! of JSON.

use std::io::{self, IsTerminal};

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use plimsoll_contract::{Diagnostic, Position};
use plimsoll_engine::{
    LoadedModule, Problem, Repository,
    admission::{Finding, ModuleViolation},
};
use plimsoll_runtime::redact::may_hold_secret;

use crate::output::plain;

/// How far from the start of an object its name is looked for.
const MAX_HEAD_LINES: usize = 200;
const MAX_RULE_LINES: u32 = 6;
/// A longer line is generated, and no help to a reader.
const MAX_LINE_BYTES: usize = 2000;

type Lines = Snippet<'static, Annotation<'static>>;

pub(super) struct Snippets<'a> {
    input: &'a Repository,
    /// The name and the text of the file that was read last.
    file: Option<(String, String)>,
    renderer: Renderer,
}

impl<'a> Snippets<'a> {
    pub(super) fn new(input: &'a Repository) -> Self {
        let coloured = io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        let renderer = if coloured { Renderer::styled() } else { Renderer::plain() };
        Self { input, file: None, renderer }
    }

    pub(super) fn render(
        &mut self,
        finding: &Finding<'_>,
        found: &ModuleViolation<'_>,
        severity: plimsoll_engine::Level,
    ) -> Option<String> {
        let level = match severity {
            plimsoll_engine::Level::Error => Level::ERROR,
            plimsoll_engine::Level::Warning => Level::WARNING,
            plimsoll_engine::Level::Note => Level::NOTE,
        };
        let rule = found.rule.as_ref().and_then(|(module, inside)| rule(module, inside));
        let manifest = self.field(finding, found).or_else(|| self.object(finding));
        let group = Group::with_level(level).elements(manifest).elements(rule);
        (!group.is_empty()).then(|| self.renderer.render(&[group]))
    }

    /// The lines of `file` from `line` on.
    fn lines(&mut self, file: &str, line: u32) -> Option<impl Iterator<Item = &str> + use<'_>> {
        if self.file.as_ref().is_none_or(|(name, _)| name != file) {
            self.file = Some((file.into(), self.input.text(file)?));
        }
        Some(self.file.as_ref()?.1.lines().skip((line as usize).saturating_sub(1)))
    }

    /// The key of the offending field. Its value is shown only if it cannot be a secret.
    fn field(&mut self, finding: &Finding<'_>, found: &ModuleViolation<'_>) -> Option<Lines> {
        let (Position { file, line, column }, pointer) =
            (found.location.as_ref()?, found.pointer.as_ref()?);
        let whole = self.lines(file, *line)?.next()?;
        let (before, rest) =
            whole.split_at(whole.char_indices().nth((*column as usize).checked_sub(1)?)?.0);
        let (key, value) = rest.split_once(':').map(|(key, value)| (bare(key), value.trim()))?;
        let value = value.split([',', '}', '#']).next().unwrap_or_default().trim();
        // The place of a list's item is that of its first key.
        let is_item = before.trim_end().ends_with('-');
        let is_name = is_item && key == "name" && !pointer.ends_with("/name");
        let steps = || pointer.split('/').map(|step| step.replace("~1", "/"));
        (is_name || steps().any(|step| step == key)).then_some(())?;
        let is_data =
            steps().any(|it| ["data", "stringData", "binaryData", "value"].contains(&&*it));
        let is_harmless =
            is_name || ["", "true", "false"].contains(&value) || value.parse::<i32>().is_ok();
        let is_shown = is_harmless
            && !is_data
            && finding.kind != "Secret"
            && !may_hold_secret(&format!("{key}: {value}"));
        let is_indent = before.trim_start_matches([' ', '-']).is_empty();
        let before = if is_indent && before.len() < MAX_LINE_BYTES { before } else { "... " };
        let text =
            plain(format!("{before}{key}: {}", if is_shown { value } else { "..." }).trim_end())
                .into_owned();
        let label = if steps().next_back().is_some_and(|last| last == key) {
            "this field"
        } else {
            "in here"
        };
        let mark = AnnotationKind::Primary.span(before.len()..text.len()).label(label);
        Some(
            Snippet::source(text)
                .line_start(*line as usize)
                .path(plain(file).into_owned())
                .annotation(mark),
        )
    }

    fn object(&mut self, finding: &Finding<'_>) -> Option<Lines> {
        let Position { file, line, .. } = finding.position()?;
        let lines = self.lines(&file, line)?;
        let head = lines.take(MAX_HEAD_LINES).enumerate();
        let head = head.take_while(|(index, line)| *index == 0 || !line.starts_with("---"));

        let (mut text, mut kind, mut name, mut in_metadata) = (String::new(), None, None, false);
        for (_, line) in head {
            let start = text.len() + line.len() - line.trim_start_matches([' ', '-']).len();
            let span = start..text.len() + line.trim_end().len();
            let is_shown = match field(line) {
                Some(("kind", value)) if value == finding.kind && kind.is_none() => {
                    kind = Some(span);
                    true
                }
                Some(("metadata", "" | "{")) => {
                    in_metadata = true;
                    true
                }
                Some(("name" | "generateName", value))
                    if value == finding.name && in_metadata && name.is_none() =>
                {
                    name = Some(span);
                    true
                }
                Some(("namespace", value)) => Some(value) == finding.namespace.as_deref(),
                _ => false,
            };
            text += if is_shown { line.trim_end() } else { "..." };
            text.push('\n');
            if kind.is_some() && name.is_some() {
                break;
            }
        }
        let (primary, visible) = if name.is_some() { (name, kind) } else { (kind, None) };
        let lines = Snippet::source(text).line_start(line as usize).path(plain(&file).into_owned());
        let lines = lines.annotation(AnnotationKind::Primary.span(primary?).label("this object"));
        Some(lines.annotations(visible.map(|span| AnnotationKind::Visible.span(span))))
    }
}

/// The key and the value of a line that holds one field and nothing else, in YAML or JSON.
fn field(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_end();
    let (key, value) = line.split_once(':').filter(|_| plain(line) == line)?;
    Some((bare(key.trim_start_matches([' ', '-'])), bare(value.trim_end_matches(','))))
}

fn bare(text: &str) -> &str {
    text.trim_matches([' ', '"', '\''])
}

/// The expression at `inside`, with its continuation lines.
fn rule(module: &LoadedModule, inside: &Position) -> Option<Lines> {
    let at = |offset| Position { line: inside.line + offset, ..inside.clone() };
    let asked = (0..MAX_RULE_LINES).map(|offset| Diagnostic::new("").at(at(offset)));
    // `explain` withholds the lines of a file that may hold a secret.
    let lines = module.named.explain(asked.collect()).0.into_iter();
    let mut lines = lines.map_while(|Problem { excerpt, .. }| {
        let line = excerpt.filter(|line| line.len() <= MAX_LINE_BYTES)?;
        Some(plain(&line.trim_end().replace('\t', " ")).into_owned())
    });
    let mut text = lines.next()?;
    let indent = |line: &str| line.len() - line.trim_start().len();
    let column = (inside.column as usize).saturating_sub(1);
    let start = text.char_indices().nth(column).map_or(0, |(byte, _)| byte).max(indent(&text));
    // In a block, the lines line up with the first. After a key, they lie deeper than the key.
    let depth = match start == indent(&text) {
        true => start,
        false => text.len() - text.trim_start_matches([' ', '-']).len() + 1,
    };
    for line in lines.take_while(|line| indent(line) >= depth.max(1)) {
        text = format!("{text}\n{line}");
    }
    let path = plain(&module.named.locate(inside).file).into_owned();
    let label = AnnotationKind::Context.span(start..text.len()).label("this rule");
    let lines = Snippet::source(text).line_start(inside.line as usize).path(path);
    Some(lines.fold(false).annotation(label))
}
