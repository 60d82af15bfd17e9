//! Tells cloud-init's Jinja from text that only looks like it.
//!
//! cloud-init runs Jinja over the whole of its data, where a Go template or a shell's `${#a[@]}`
//! is an error. So only a tag that refers to cloud-init's variables counts as a tag here. All else
//! is text, which the writers protect.

mod expression;

use std::collections::BTreeSet;

use self::expression::Token;
pub(super) use self::expression::Uses;
use crate::rules::Rules;

/// The type whose fields are cloud-init's variables.
pub(super) const VARIABLES: &str = "InstanceData";
/// The longest tag, in bytes. It bounds the search for a tag's end.
const MAX_TAG: usize = 2000;
/// The statements that open a block, which `end` and the same word closes.
const BLOCKS: [&str; 5] = ["if", "for", "filter", "with", "macro"];
const GLOBALS: [&str; 5] = ["dict", "loop", "namespace", "range", "caller"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    /// `{{ … }}`
    Value,
    /// `{% … %}`
    Statement,
    /// A comment, or either end of a `raw` block.
    Marker,
    /// Text in the form of a tag, which has nothing of cloud-init's in it.
    Foreign,
    /// The start of a tag for cloud-init that never ends.
    Unclosed,
}

#[derive(Clone, Copy)]
pub(super) struct Piece<'t> {
    pub(super) kind: Kind,
    pub(super) source: &'t str,
}

impl<'t> Piece<'t> {
    pub(super) fn is_tag(&self) -> bool {
        matches!(self.kind, Kind::Value | Kind::Statement | Kind::Marker)
    }

    /// What is between a tag's delimiters, without the signs that control whitespace.
    pub(super) fn inside(&self) -> &'t str {
        let inside = self.source.get(2..self.source.len().saturating_sub(2)).unwrap_or_default();
        let inside = inside.strip_prefix(['-', '+']).unwrap_or(inside);
        inside.strip_suffix(['-', '+']).unwrap_or(inside).trim()
    }

    pub(super) fn is_braces(&self) -> bool {
        self.source.starts_with("{{")
    }

    /// A statement's first word.
    pub(super) fn keyword(&self) -> &'t str {
        self.inside().split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default()
    }

    /// What the tag refers to, or `None` if Jinja cannot read it.
    pub(super) fn uses(&self) -> Option<Uses<'t>> {
        let tokens = expression::tokens(self.inside());
        if self.is_braces() {
            return expression::parse(&tokens);
        }
        let after = |token| Some(&tokens[tokens.iter().position(|it| *it == token)? + 1..]);
        match self.keyword() {
            "if" | "elif" | "do" => expression::parse(&tokens[1..]),
            "for" => expression::parse(after(Token::Name("in"))?),
            "set" | "with" => {
                after(Token::Operator("=")).map_or(Some(Uses::default()), expression::parse)
            }
            "filter" => {
                expression::parse(&[&[Token::Number, Token::Operator("|")], &tokens[1..]].concat())
            }
            "macro" => Some(Uses::default()),
            word => (tokens.len() == 1 && (word == "else" || closes(word).is_some()))
                .then(Uses::default),
        }
    }

    /// The variables that a statement defines.
    fn defined(&self) -> Vec<&'t str> {
        let is_defining =
            !self.is_braces() && ["for", "set", "with", "macro"].contains(&self.keyword());
        let is_end = |it: &Token<'_>| matches!(it, Token::Name("in") | Token::Operator("="));
        let tokens = if is_defining { expression::tokens(self.inside()) } else { Vec::new() };
        let name = |token| if let Token::Name(name) = token { Some(name) } else { None };
        tokens.into_iter().skip(1).take_while(|it| !is_end(it)).filter_map(name).collect()
    }

    /// Whether the tag has one of these variables. Go's `.name` and `$name` are not variables.
    fn mentions(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        let tokens = expression::tokens(self.inside());
        let before = |at: usize| at.checked_sub(1).map(|at| tokens[at]);
        let is_go = |at: usize| tokens[at] == Token::Operator(".") && at == 0;
        !(0..tokens.len()).any(is_go)
            && tokens.iter().enumerate().any(|(at, token)| {
                matches!(token, Token::Name(name) if is_wanted(name))
                    && !matches!(before(at), Some(Token::Operator("." | "|") | Token::Invalid))
            })
    }

    /// Whether it is Jinja's way to write a delimiter, such as `{{ '{{' }}`.
    fn is_escape(&self) -> bool {
        matches!(expression::tokens(self.inside())[..], [Token::String(it)] if it.contains(['{', '}']))
    }
}

fn closes(keyword: &str) -> Option<&str> {
    keyword.strip_prefix("end").filter(|block| BLOCKS.contains(block) || *block == "set")
}

pub(super) fn is_variable(rules: &Rules, name: &str) -> bool {
    rules.type_named(VARIABLES).fields.as_ref().is_some_and(|fields| fields.contains_key(name))
}

/// The variables that the statements among `pieces` define, and Jinja's own.
pub(super) fn locals<'t>(pieces: &[Piece<'t>]) -> BTreeSet<&'t str> {
    let statements = pieces.iter().filter(|piece| piece.kind == Kind::Statement);
    statements.flat_map(Piece::defined).chain(GLOBALS).collect()
}

/// Whether every block that is opened is closed, in order.
pub(super) fn is_balanced(pieces: &[Piece<'_>]) -> bool {
    let mut open = Vec::new();
    for piece in pieces.iter().filter(|piece| piece.kind == Kind::Statement) {
        let keyword = piece.keyword();
        if BLOCKS.contains(&keyword) || (keyword == "set" && !piece.source.contains('=')) {
            open.push(keyword);
        } else if let Some(block) = closes(keyword) {
            if open.pop() != Some(block) {
                return false;
            }
        } else if ["elif", "else"].contains(&keyword)
            && !matches!(open.last(), Some(&("if" | "for")))
        {
            return false;
        }
    }
    open.is_empty()
}

pub(super) fn has_opener(text: &str) -> bool {
    ["{{", "{%", "{#"].iter().any(|opener| text.contains(opener))
}

pub(super) fn has_tags(rules: &Rules, text: &str) -> bool {
    has_opener(text) && scan(rules, text).iter().any(Piece::is_tag)
}

/// Splits `text` into pieces, which together are all of it.
pub(super) fn scan<'t>(rules: &Rules, text: &'t str) -> Vec<Piece<'t>> {
    let mut pieces = split(rules, text);
    let is_known = |name: &str| is_variable(rules, name);
    let of = |kind| pieces.iter().filter(move |piece| piece.kind == kind);
    let locals = locals(&pieces);
    let is_self_contained = |piece: &Piece<'_>| {
        piece.uses().is_none_or(|uses| uses.paths.iter().all(|path| locals.contains(path[0])))
    };
    let has_values = of(Kind::Value).any(|piece| piece.mentions(is_known));
    let has_statements = of(Kind::Statement).any(|piece| piece.mentions(is_known))
        || (has_values && of(Kind::Statement).all(is_self_contained));
    // Go has `range` too, so it is no sign of Jinja.
    let has_blocks = has_statements && of(Kind::Statement).next().is_some();
    let is_ours =
        |name: &str| is_known(name) || (has_blocks && name != "range" && locals.contains(name));
    for piece in &mut pieces {
        piece.kind = match piece.kind {
            Kind::Value if !piece.mentions(is_ours) && !piece.is_escape() => Kind::Foreign,
            Kind::Statement if !has_statements => Kind::Foreign,
            Kind::Marker if piece.source.starts_with("{#") && !has_values && !has_statements => {
                Kind::Text
            }
            kind => kind,
        };
    }
    pieces
}

/// Splits `text` at everything that has the form of a tag.
fn split<'t>(rules: &Rules, text: &'t str) -> Vec<Piece<'t>> {
    let (mut pieces, mut done, mut at) = (Vec::new(), 0, 0);
    // The index of the piece that opened a `raw` block.
    let mut raw = None;
    while let Some(start) = text[at..].find('{').map(|found| at + found) {
        at = start + 1;
        let rest = &text[start..];
        let tag = |kind, closer| Some(Piece { kind, source: &rest[..tag_length(rest, closer)?] });
        let piece = match rest.as_bytes().get(1) {
            // In `{{{ a }}}`, the first brace is text.
            Some(b'{') if raw.is_none() && !rest.starts_with("{{{") => tag(Kind::Value, "}}")
                .or_else(|| {
                    let after = rest[2..].trim_start_matches([' ', '-']);
                    let name = after.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next();
                    name.is_some_and(|name| is_variable(rules, name))
                        .then_some(Piece { kind: Kind::Unclosed, source: &rest[..2] })
                }),
            Some(b'%') => tag(Kind::Statement, "%}").and_then(|piece| match piece.keyword() {
                "endraw" => raw.take().map(|_| Piece { kind: Kind::Marker, ..piece }),
                _ if raw.is_some() => None,
                "raw" => {
                    raw = Some(pieces.len() + 1);
                    Some(Piece { kind: Kind::Marker, ..piece })
                }
                word => (BLOCKS.contains(&word)
                    || closes(word).is_some()
                    || ["elif", "else", "set", "do"].contains(&word)
                    || piece.mentions(|name| is_variable(rules, name)))
                .then_some(piece),
            }),
            Some(b'#') if raw.is_none() && !text[..start].ends_with('$') => tag(Kind::Marker, "#}"),
            _ => None,
        };
        if let Some(piece) = piece {
            pieces.extend([Piece { kind: Kind::Text, source: &text[done..start] }, piece]);
            at = start + piece.source.len();
            done = at;
        }
    }
    pieces.push(Piece { kind: Kind::Text, source: &text[done..] });
    if let Some(opener) = raw {
        pieces[opener].kind = Kind::Unclosed;
    }
    pieces
}

/// The length of the tag at the start of `text`. Another opener before `closer` means that it is
/// none.
fn tag_length(text: &str, closer: &str) -> Option<usize> {
    let (bytes, mut at, mut depth) = (text.as_bytes(), 2, 0_usize);
    while at < MAX_TAG {
        match bytes.get(at..at + 2)? {
            pair if pair == closer.as_bytes() && depth == 0 => return Some(at + 2),
            [b'{', b'{' | b'%' | b'#'] => return None,
            // A quote that is never closed is left for the parser to refuse.
            [b'"' | b'\'', _] if closer != "#}" => {
                let line = &text[at..text.floor_char_boundary(MAX_TAG)];
                at += expression::string_length(line).unwrap_or(1) - 1;
            }
            [b'{', _] => depth += 1,
            [b'}', _] => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += 1;
    }
    None
}

/// Removes the whitespace around tags that Jinja would, so that the writers' own layout is safe
/// from it.
pub(super) fn trim(pieces: &mut [Piece<'_>]) {
    for at in 0..pieces.len() {
        let tag = pieces[at];
        if !tag.is_tag() {
            continue;
        }
        let sign = |from_start: usize| tag.source.as_bytes()[from_start];
        if let Some(before) = pieces[..at].last_mut().filter(|_| sign(2) == b'-') {
            before.source = before.source.trim_end();
        }
        let Some(after) = pieces.get_mut(at + 1) else { continue };
        after.source = match sign(tag.source.len() - 3) {
            b'-' => after.source.trim_start(),
            // cloud-init sets `trim_blocks`.
            sign if sign != b'+' && !tag.is_braces() && tag.keyword() != "raw" => {
                after.source.strip_prefix('\n').unwrap_or(after.source)
            }
            _ => after.source,
        };
    }
}
