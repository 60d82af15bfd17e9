//! Splits a template into text and the tokens of its actions.

use bstr::ByteSlice;

use crate::error::Syntax;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Text,
    Open,
    Close,
    End,
    Word,
    /// `.name`
    Field,
    Dot,
    Variable,
    Number,
    Character,
    Quoted,
    Declare,
    Assign,
    Pipe,
    Comma,
    LeftParen,
    RightParen,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub(crate) kind: Kind,
    pub(crate) start: usize,
    pub(crate) end: usize,
    /// Whether white space comes before it: `.a .b` is two operands, and `.a.b` one.
    pub(crate) is_spaced: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Lexer<'a> {
    text: &'a [u8],
    pub(crate) at: usize,
    /// Where the current action starts.
    action: Option<usize>,
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

fn spaces<'a>(bytes: impl Iterator<Item = &'a u8>) -> usize {
    bytes.take_while(|byte| is_space(**byte)).count()
}

/// Whether the inside of an action starts with `- `.
fn trims_before(inside: &[u8]) -> bool {
    matches!(inside, [b'-', next, ..] if is_space(*next))
}

impl<'a> Lexer<'a> {
    pub(crate) fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0, action: None }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    pub(crate) fn next(&mut self) -> Result<Token, Syntax> {
        match self.action {
            Some(start) => self.inside_action(start),
            None => self.outside_action(),
        }
    }

    // Inlined, its large frame would be set up for every token.
    #[inline(never)]
    fn outside_action(&mut self) -> Result<Token, Syntax> {
        let token = |kind, start, end| Ok(Token { kind, start, end, is_spaced: false });
        loop {
            let (start, rest) = (self.at, self.rest());
            let length = find_pair(rest, *b"{{").unwrap_or(rest.len());
            if length > 0 {
                self.at += length;
                let trims = self.rest().get(2..).is_some_and(trims_before);
                let trimmed = if trims { spaces(rest[..length].iter().rev()) } else { 0 };
                if trimmed < length {
                    return token(Kind::Text, start, self.at - trimmed);
                }
                continue;
            }
            if rest.is_empty() {
                return token(Kind::End, start, start);
            }
            self.at += if trims_before(&rest[2..]) { 4 } else { 2 };
            if !self.rest().starts_with(b"/*") {
                self.action = Some(start);
                return token(Kind::Open, start, self.at);
            }
            let Some(length) = find_pair(&self.rest()[2..], *b"*/") else {
                return Syntax::at(start, "a comment is never closed");
            };
            self.at += length + 4;
            if !self.close() {
                return Syntax::at(self.at, "`}}` or ` -}}` must directly follow a comment");
            }
        }
    }

    /// Skips the end of an action, if that comes next.
    fn close(&mut self) -> bool {
        match self.rest() {
            [b'}', b'}', ..] => self.at += 2,
            [space, b'-', b'}', b'}', after @ ..] if is_space(*space) => {
                self.at += 4 + spaces(after.iter());
            }
            _ => return false,
        }
        true
    }

    fn inside_action(&mut self, action: usize) -> Result<Token, Syntax> {
        let mut is_spaced = false;
        loop {
            let start = self.at;
            if self.close() {
                self.action = None;
                return Ok(Token { kind: Kind::Close, start, end: start, is_spaced });
            }
            match self.rest().first() {
                None => return Syntax::at(action, "an action is never closed with `}}`"),
                Some(byte) if is_space(*byte) => (self.at, is_spaced) = (start + 1, true),
                Some(_) => {
                    let kind = self.token()?;
                    return Ok(Token { kind, start, end: self.at, is_spaced });
                }
            }
        }
    }

    fn token(&mut self) -> Result<Kind, Syntax> {
        let (start, rest) = (self.at, self.rest());
        let (kind, length) = match rest {
            [b':', b'=', ..] => (Kind::Declare, 2),
            [b'=', ..] => (Kind::Assign, 1),
            [b'|', ..] => (Kind::Pipe, 1),
            [b',', ..] => (Kind::Comma, 1),
            [b'(', ..] => (Kind::LeftParen, 1),
            [b')', ..] => (Kind::RightParen, 1),
            [b'"' | b'`' | b'\'', ..] => {
                let Some(length) = quoted_length(rest) else {
                    return Syntax::at(start, "a quote is never closed");
                };
                (if rest[0] == b'\'' { Kind::Character } else { Kind::Quoted }, length)
            }
            [b'.', b'0'..=b'9', ..] | [b'+' | b'-' | b'0'..=b'9', ..] => {
                (Kind::Number, number_length(rest))
            }
            [b'$', name @ ..] => (Kind::Variable, 1 + word_length(name)),
            [b'.', name @ ..] => match word_length(name) {
                0 => (Kind::Dot, 1),
                length => (Kind::Field, 1 + length),
            },
            _ => (Kind::Word, word_length(rest)),
        };
        self.at += length;
        let is_name = matches!(kind, Kind::Word | Kind::Field | Kind::Dot | Kind::Variable);
        let ends_name = match self.rest() {
            [] | [b'}', b'}', ..] => true,
            [next, ..] => {
                is_space(*next) || matches!(next, b'.' | b',' | b'|' | b':' | b'(' | b')')
            }
        };
        if length == 0 || (is_name && !ends_name) {
            return self.unexpected(kind);
        }
        Ok(kind)
    }

    #[cold]
    fn unexpected(&self, after: Kind) -> Result<Kind, Syntax> {
        let found = self.rest().chars().next().unwrap_or_default().escape_debug().to_string();
        let hint = match (after, &*found) {
            (Kind::Field, "-") => "; use `index` for a key that has one",
            _ => "",
        };
        Syntax::at(self.at, format!("unexpected `{found}` in an action{hint}"))
    }
}

/// A search for one byte starts faster than one for two, and most pieces of text are short.
fn find_pair(text: &[u8], [first, second]: [u8; 2]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += text[at..].find_byte(first)?;
        if text.get(at + 1) == Some(&second) {
            return Some(at);
        }
        at += 1;
    }
}

/// How many bytes at the start of `text` pass `test`. In a sandbox each turn of a loop checks the
/// fuel and the deadline, so one turn takes many bytes, and the compiler vectorizes it.
fn span(text: &[u8], test: impl Fn(u8) -> bool) -> usize {
    let (blocks, tail) = text.as_chunks::<16>();
    for (index, block) in blocks.iter().enumerate() {
        let failures = u128::from_le_bytes(block.map(|it| u8::from(test(it)).wrapping_sub(1)));
        if failures != 0 {
            return 16 * index + failures.trailing_zeros() as usize / 8;
        }
    }
    16 * blocks.len() + tail.iter().take_while(|it| test(**it)).count()
}

fn word_length(text: &[u8]) -> usize {
    let ascii = span(text, |it| it.is_ascii_alphanumeric() | (it == b'_'));
    if text.get(ascii).is_none_or(u8::is_ascii) {
        return ascii;
    }
    let mut characters = text.char_indices();
    characters.find(|(.., it)| !it.is_alphanumeric() && *it != '_').map_or(text.len(), |it| it.0)
}

/// The length of what may be a number. Reading its value tells whether it is one.
fn number_length(text: &[u8]) -> usize {
    let continues = |pair: &&[u8]| match **pair {
        [b'e' | b'E' | b'p' | b'P', b'+' | b'-'] => true,
        [_, next] => next.is_ascii_alphanumeric() || next == b'_' || next == b'.',
        _ => false,
    };
    1 + text.windows(2).take_while(continues).count()
}

fn quoted_length(text: &[u8]) -> Option<usize> {
    let (quote, mut at) = (text[0], 1);
    if quote == b'`' {
        return Some(text[1..].find_byte(quote)? + 2);
    }
    loop {
        at += span(text.get(at..)?, |it| (it != quote) & (it != b'\\') & (it != b'\n'));
        match *text.get(at)? {
            b'\n' => return None,
            b'\\' if text.get(at + 1) != Some(&b'\n') => at += 2,
            byte if byte == quote => return Some(at + 1),
            _ => at += 1,
        }
    }
}
