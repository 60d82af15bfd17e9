//! An expression's syntax tree, and the positions of its parts.

use std::{cell::OnceCell, mem::take};

use cel::IdedExpr;

use crate::{
    CompileError,
    syntax::{self, Positions},
};

/// The parser frees its tree recursively, so a far longer chain than the API server takes is
/// refused before it is parsed.
const MAX_CHAIN: usize = 3000;

/// An expression without syntax errors. It can be checked any number of times.
pub struct Parsed<'s> {
    pub(super) source: &'s str,
    pub(super) tree: IdedExpr,
    positions: OnceCell<Positions>,
}

/// Where an error is.
#[derive(Clone, Copy)]
pub(super) enum Place<'t> {
    /// At a node: an operator, or the start of a literal or a name.
    Node(u64),
    /// At the name before a node, which the parser places at a call's bracket.
    Callee(u64, &'t str),
    /// At the first selection of a field after a node.
    Field(u64, &'t str),
}

impl<'s> Parsed<'s> {
    /// Parses `source`.
    pub fn new(source: &'s str) -> Result<Self, CompileError> {
        if source.len() > MAX_CHAIN && longest_chain(source) > MAX_CHAIN {
            let message = format!("more than {MAX_CHAIN} operations follow each other");
            return Err(CompileError { message, offset: 0, help: Some("use variables".into()) });
        }
        Ok(Self { source, tree: syntax::parse(source)?, positions: OnceCell::new() })
    }

    /// The offset of the first character that is not a space.
    pub(super) fn start(&self) -> usize {
        self.source.len() - self.source.trim_start().len()
    }

    pub(super) fn offset(&self, place: Place<'_>) -> usize {
        let (Place::Node(id) | Place::Callee(id, _) | Place::Field(id, _)) = place;
        let at = self.positions.get_or_init(|| Positions::of(self.source)).offset(self.source, id);
        let (before, after) = self.source.split_at(at);
        match place {
            Place::Node(_) => at,
            Place::Callee(_, name) => before.trim_end().strip_suffix(name).map_or(at, str::len),
            Place::Field(_, name) => {
                let is_selection = |found: &usize| {
                    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
                    let lead = after[..*found].trim_end();
                    // The dot at `at` itself belongs to the operand.
                    lead.ends_with(['.', '?', '\'', '"'])
                        && !matches!(lead, "." | ".?")
                        && !after[found + name.len()..].starts_with(is_word)
                };
                at + after.match_indices(name).map(|it| it.0).find(is_selection).unwrap_or(0)
            }
        }
    }
}

/// An upper bound on the depth of the tree of `source`: the most operators, selections and brackets
/// that follow each other without a `,`, `:`, `&&` or `||`, those in the brackets included.
fn longest_chain(source: &str) -> usize {
    // For each open bracket, the length of its current chain and of its longest earlier one.
    let (mut outer, mut current, mut longest) = (Vec::new(), 0, 0);
    let mut rest = source;
    while let Some(next) = rest.chars().next() {
        let (before, mut length) = (&source[..source.len() - rest.len()], next.len_utf8());
        match next {
            '\'' | '"' => length = quoted_length(rest, before.ends_with(['r', 'R'])),
            '/' if rest.starts_with("//") => length = rest.find('\n').unwrap_or(rest.len()),
            '(' | '[' | '{' => outer.push((take(&mut current), take(&mut longest))),
            ')' | ']' | '}' => {
                let inner = longest.max(current);
                (current, longest) = outer.pop().unwrap_or_default();
                current += inner + 1;
            }
            ',' | ':' | '&' | '|' => longest = longest.max(take(&mut current)),
            '.' | '+' | '-' | '*' | '/' | '%' | '<' | '>' | '=' => current += 1,
            'i' if rest.starts_with("in") => current += 1,
            _ => {}
        }
        rest = &rest[length..];
    }
    outer
        .iter()
        .fold(longest.max(current), |inner, (current, longest)| (inner + current).max(*longest))
}

/// The length of the string literal that `text` starts with.
fn quoted_length(text: &str, is_raw: bool) -> usize {
    let bytes = text.as_bytes();
    let quote = &bytes[..if bytes.starts_with(&[bytes[0]; 3]) { 3 } else { 1 }];
    let mut at = quote.len();
    while at < bytes.len() && !bytes[at..].starts_with(quote) {
        at += if bytes[at] == b'\\' && !is_raw { 2 } else { 1 };
    }
    (at + quote.len()).min(bytes.len())
}
