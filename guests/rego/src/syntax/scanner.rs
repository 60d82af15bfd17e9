//! The parser's state, and the reading of single tokens.

use std::collections::BTreeSet;

use crate::{Arena, Problem, Value, Version, problem::Source, value::number};

/// How deep terms may nest. Every later stage recurses as deep.
const MAX_DEPTH: usize = 100;
const KEYWORDS: [&str; 11] =
    ["as", "default", "else", "false", "import", "not", "null", "package", "some", "true", "with"];
/// The keywords that Rego v0 has to import.
pub(super) const NEWER_KEYWORDS: [&str; 4] = ["contains", "every", "if", "in"];

/// The parser has recorded why.
pub(super) struct Failed;

pub(super) type Parsed<T> = Result<T, Failed>;

#[derive(Clone, Copy)]
pub(super) struct Cursor {
    /// Where the last token ends.
    pub(super) end: usize,
    /// Where the next one starts.
    pub(super) at: usize,
    depth: usize,
}

pub(super) struct Parser<'s> {
    pub(super) arena: &'static Arena,
    source: &'s Source,
    pub(super) cursor: Cursor,
    pub(super) version: Version,
    pub(super) imported_keywords: Vec<&'static str>,
    /// Where [`Self::attempt`] has failed. Trying again would take exponential time.
    dead_ends: BTreeSet<usize>,
    /// The failure that got furthest, which is the likeliest to be the author's mistake.
    failure: (usize, String, Option<&'static str>),
}

impl<'s> Parser<'s> {
    pub(super) fn new(arena: &'static Arena, source: &'s Source, version: Version) -> Self {
        let mut parser = Self {
            arena,
            source,
            cursor: Cursor { end: 0, at: 0, depth: 0 },
            version,
            imported_keywords: Vec::new(),
            dead_ends: BTreeSet::new(),
            failure: Default::default(),
        };
        parser.move_to(source.text.len() - source.text.trim_start_matches('\u{feff}').len());
        parser
    }

    pub(super) fn problem(&self) -> Problem {
        let (at, message, help) = &self.failure;
        match self.source.text[*at..].chars().next() {
            // It may look like a space or a quote.
            Some(found) if !found.is_ascii_graphic() && !found.is_ascii_whitespace() => self
                .source
                .problem(*at, format!("invalid character U+{:04X}", u32::from(found)))
                .help("retype it; outside strings and comments, Rego is plain ASCII"),
            _ => Problem { help: help.map(Into::into), ..self.source.problem(*at, message) },
        }
    }

    pub(super) fn fail_at(
        &mut self,
        at: usize,
        message: &str,
        help: Option<&'static str>,
    ) -> Failed {
        if at > self.failure.0 || self.failure.1.is_empty() {
            self.failure = (at, message.into(), help);
        }
        Failed
    }

    pub(super) fn expected(&mut self, what: &str) -> Failed {
        let word = self.word();
        let help = (NEWER_KEYWORDS.contains(&word) && !self.is_keyword(word))
            .then_some("in Rego v0, this keyword needs `import future.keywords`");
        self.fail_at(self.cursor.at, &format!("expected {what}"), help)
    }

    /// What `parse` gives, or else `None` with nothing consumed.
    pub(super) fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Option<T> {
        let start = self.cursor;
        let found = if self.dead_ends.contains(&start.at) { None } else { parse(self).ok() };
        if found.is_none() {
            self.dead_ends.insert(start.at);
            self.cursor = start;
        }
        found
    }

    /// Runs `parse` one level deeper. It may add levels with [`Self::deepen`].
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.cursor.depth;
        self.deepen()?;
        let found = parse(self)?;
        self.cursor.depth = depth;
        Ok(found)
    }

    pub(super) fn deepen(&mut self) -> Parsed<()> {
        self.cursor.depth += 1;
        if self.cursor.depth <= MAX_DEPTH {
            return Ok(());
        }
        let message = format!("the expression nests deeper than {MAX_DEPTH} levels");
        Err(self.fail_at(self.cursor.at, &message, Some("put a part of it in a variable")))
    }

    /// The text from `at` on.
    pub(super) fn from(&self, at: usize) -> &'static str {
        &self.source.text[at..]
    }

    pub(super) fn rest(&self) -> &'static str {
        self.from(self.cursor.at)
    }

    /// Ends a token at `end`, and skips the space and the comments after it.
    pub(super) fn move_to(&mut self, end: usize) {
        let mut rest = self.from(end).trim_ascii_start();
        while rest.starts_with('#') {
            rest = rest.split_once('\n').map_or("", |(_, next)| next.trim_ascii_start());
        }
        (self.cursor.end, self.cursor.at) = (end, self.source.text.len() - rest.len());
    }

    pub(super) fn is_on_new_line(&self) -> bool {
        self.source.text[self.cursor.end..self.cursor.at].contains('\n')
    }

    pub(super) fn eat(&mut self, symbol: &str) -> bool {
        let is_next = self.rest().starts_with(symbol);
        if is_next {
            self.move_to(self.cursor.at + symbol.len());
        }
        is_next
    }

    /// Eats `symbol` only if no space comes before it.
    pub(super) fn eat_attached(&mut self, symbol: &str) -> bool {
        self.cursor.at == self.cursor.end && self.eat(symbol)
    }

    pub(super) fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    /// The name or the keyword that is next, or the empty string.
    pub(super) fn word(&self) -> &'static str {
        let rest = self.rest();
        let length =
            rest.bytes().take_while(|it| it.is_ascii_alphanumeric() || *it == b'_').count();
        if rest.starts_with(|it: char| it.is_ascii_digit()) { "" } else { &rest[..length] }
    }

    fn is_keyword(&self, word: &str) -> bool {
        KEYWORDS.contains(&word)
            || self.imported_keywords.contains(&word)
            || self.version == Version::V1 && NEWER_KEYWORDS.contains(&word)
    }

    /// A keyword before a dot is the start of a chain.
    pub(super) fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.rest().strip_prefix(keyword).is_some_and(|after| !after.starts_with('.'))
            && self.word() == keyword
            && self.is_keyword(keyword)
            && self.eat(keyword)
    }

    pub(super) fn name(&mut self, what: &str) -> Parsed<&'static str> {
        let word = self.word();
        let after = &self.rest()[word.len()..];
        let is_name = after.starts_with('.') || word == "contains" && after.starts_with('(');
        if word.is_empty() || self.is_keyword(word) && !is_name {
            return Err(self.expected(what));
        }
        self.eat(word);
        Ok(word)
    }

    pub(super) fn number(&mut self) -> Parsed<Value<'static>> {
        let (rest, mut last) = (self.rest(), b'e');
        let continues = |byte: &u8| {
            let is_sign = matches!((last, byte), (b'e' | b'E', b'+' | b'-'));
            last = *byte;
            is_sign || byte.is_ascii_alphanumeric() || *byte == b'.'
        };
        let text = &rest[..rest.bytes().take_while(continues).count()];
        let value = number::parse(self.arena, text).filter(|_| !text.ends_with('.'));
        let value = value.ok_or_else(|| self.fail_at(self.cursor.at, "invalid number", None))?;
        self.eat(text);
        Ok(value)
    }

    /// The text from `start` up to `quote`, or in a template up to a `{`, and where that is.
    pub(super) fn text(
        &mut self,
        start: usize,
        quote: u8,
        is_template: bool,
    ) -> Parsed<(&'static str, usize)> {
        let (rest, is_raw) = (self.from(start), quote == b'`');
        let (mut length, mut written) = (0, Vec::new());
        loop {
            let taken = match rest.as_bytes()[length..] {
                [b'\\', b'{', ..] if is_template => {
                    length += 1;
                    1
                }
                [b'\\', _, ..] if !is_raw => 2,
                [b'{', ..] if is_template => break,
                [byte, ..] if byte == quote => break,
                [byte, ..] if is_raw || byte != b'\n' => 1,
                _ => return Err(self.fail_at(start - 1, "the string has no end", None)),
            };
            written.extend(&rest.as_bytes()[length..length + taken]);
            length += taken;
        }
        let mut text = String::from_utf8_lossy(&written).into_owned();
        if !is_raw && text.contains('\\') {
            let help = "write `\\\\` for a backslash, or put the string between backticks";
            text = serde_json::from_str(&format!("\"{}\"", text.replace('\t', "\\t")))
                .map_err(|_| self.fail_at(start - 1, "invalid escape in the string", Some(help)))?;
        }
        Ok((self.arena.alloc_str(&text), start + length))
    }
}
