//! Adds to a template the calls and marks that `output` relies on.
//!
//! | Written | Compiled | So that |
//! |---|---|---|
//! | text | a location mark on each line | errors in the output name the template's line |
//! | `{{ x }}` | `{{ (x)\|__at(7) }}` | errors name the value |
//! | `m()` | `m().__capture()` | a macro's result is expanded text in every operation |
//! | `{% set x %}`, `{% filter f %}` | the same, with `__capture` first | likewise |
//! | `{% include t %}` | the same, in a filter block | it is indented like a macro |
//! | `a ~ b` | `([a, b]\|__concat)` | booleans read `true`, and null is an error |
//!
//! No line is added or removed.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use minijinja::{
    machinery::{self, Token},
    syntax::SyntaxConfig,
};
use plimsoll_sdk::Position;
use plimsoll_yaml::Lines;

use crate::{
    output::{self, TemplateLocation},
    syntax::{Outline, bytes},
};

/// A template as its author wrote it.
pub(crate) struct File {
    pub(crate) path: Arc<str>,
    pub(crate) text: String,
    lines: Lines,
}

impl File {
    pub(crate) fn new(path: &str, text: &str) -> Self {
        Self { path: path.into(), text: text.into(), lines: Lines::of(text) }
    }

    pub(crate) fn position(&self, offset: usize) -> Position {
        let at = self.lines.location(offset);
        Position::new(&*self.path, at.line, at.column)
    }
}

/// The data needed to explain an error in a rewritten template.
pub(crate) struct Rewritten {
    pub(crate) file: File,
    pub(crate) subjects: BTreeMap<usize, String>,
    /// Each addition's bytes in the new text, and its place in the old.
    additions: Vec<(Range<usize>, usize)>,
}

impl Rewritten {
    /// The byte of the author's text that a byte of the new text came from.
    pub(crate) fn original(&self, offset: usize) -> usize {
        let before = self.additions.partition_point(|(new, _)| new.start <= offset);
        let last = self.additions[..before].last();
        last.map_or(offset, |(new, old)| old + offset.saturating_sub(new.end))
    }
}

/// The order of additions at one offset: those of an inner construct go nearest to the text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Order {
    CallEnd,
    ConcatenationEnd,
    Tag,
    ConcatenationStart,
    Name,
}

struct Editor<'a> {
    file: &'a File,
    locations: &'a mut Vec<TemplateLocation>,
    additions: Vec<(usize, Order, String)>,
}

pub(crate) fn rewrite(
    file: File,
    outline: Outline,
    syntax: &SyntaxConfig,
    locations: &mut Vec<TemplateLocation>,
) -> (Rewritten, String) {
    let mut editor = Editor { file: &file, locations, additions: Vec::new() };
    let mut source = file.text.clone();
    let mut tag = Vec::new();
    for (token, span) in
        machinery::tokenize(&file.text, false, syntax.clone()).map_while(Result::ok)
    {
        match token {
            Token::TemplateData(text) => editor.text(text),
            Token::VariableStart | Token::BlockStart => tag.clear(),
            Token::VariableEnd => editor.print(&tag),
            Token::BlockEnd => editor.statement(&tag),
            _ => {
                if matches!(token, Token::Tilde) {
                    source.replace_range(bytes(span), ",");
                }
                tag.push((token, bytes(span)));
            }
        }
    }
    let mut planned = editor.additions;
    planned.extend(outline.call_ends.iter().map(|at| (*at, Order::CallEnd, ".__capture()".into())));
    planned.extend(outline.namespace_calls.iter().map(|at| (*at, Order::Name, "__".into())));
    for (start, end) in outline.concatenations {
        planned.push((start, Order::ConcatenationStart, "([".into()));
        planned.push((end, Order::ConcatenationEnd, "]|__concat)".into()));
    }
    planned.sort_by_key(|(at, order, _)| (*at, *order));

    let (mut text, mut additions, mut copied) = (String::new(), Vec::new(), 0);
    for (at, _, addition) in planned {
        text.push_str(&source[copied..at]);
        additions.push((text.len()..text.len() + addition.len(), at));
        text.push_str(&addition);
        copied = at;
    }
    text.push_str(&source[copied..]);
    (Rewritten { file, subjects: outline.subjects, additions }, text)
}

type Tag<'a> = [(Token<'a>, Range<usize>)];

impl Editor<'_> {
    fn add(&mut self, at: usize, text: impl Into<String>) {
        self.additions.push((at, Order::Tag, text.into()));
    }

    fn location(&mut self, range: Range<usize>) -> usize {
        let words: Vec<_> = self.file.text[range.clone()].split_whitespace().collect();
        let at = self.file.lines.location(range.start);
        self.locations.push(TemplateLocation {
            file: Arc::clone(&self.file.path),
            line: at.line,
            column: if range.is_empty() { 0 } else { at.column },
            expression: words.join(" "),
        });
        self.locations.len() - 1
    }

    /// Marks the start of `text`, and of each later line that is not blank.
    fn text(&mut self, text: &str) {
        // The token's span includes what `-` trims, and the text does not.
        let mut at = text.as_ptr().addr() - self.file.text.as_ptr().addr();
        for (index, line) in text.split_inclusive('\n').enumerate() {
            if index == 0 || !line.trim_ascii().is_empty() {
                let location = self.location(at..at);
                self.add(at, output::location_mark(location));
            }
            at += line.len();
        }
    }

    fn print(&mut self, tag: &Tag) {
        let (Some((_, first)), Some((_, last))) = (tag.first(), tag.last()) else { return };
        let location = self.location(first.start..last.end);
        self.add(first.start, "(");
        self.add(last.end, format!(")|__at({location})"));
    }

    fn statement(&mut self, tag: &Tag) {
        let (Some((Token::Ident(keyword), first)), Some((_, last))) = (tag.first(), tag.last())
        else {
            return;
        };
        match *keyword {
            "filter" => {
                let location = self.location(first.start..last.end);
                self.add(first.end, " __capture|");
                self.add(last.end, format!("|__at({location})"));
            }
            "include" => {
                let location = self.location(first.start..last.end);
                self.add(first.start, format!("filter __capture|__at({location}) %}}{{% "));
                self.add(last.end, " %}{% endfilter");
            }
            "set" => match tag.iter().find(|(it, _)| matches!(it, Token::Assign | Token::Pipe)) {
                Some((Token::Assign, _)) => {}
                Some((_, pipe)) => self.add(pipe.start, "|__capture"),
                None => self.add(last.end, "|__capture"),
            },
            _ => {}
        }
    }
}
