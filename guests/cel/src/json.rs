//! JSON, read in one pass into values that borrow from its text.

use std::fmt;

use crate::{Arena, Map, Value, map::Entry};

/// How deep arrays and objects may nest. Comparing and printing them recurse.
pub const MAX_DEPTH: usize = 1000;

/// Why a text is not usable JSON. It never quotes the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The syntax is broken at this byte.
    Syntax(usize),
    /// It nests deeper than [`MAX_DEPTH`].
    TooDeep,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax(offset) => write!(f, "invalid JSON at byte {offset}"),
            Self::TooDeep => write!(f, "the JSON nests deeper than {MAX_DEPTH} levels"),
        }
    }
}

impl std::error::Error for Error {}

/// Reads `text` as Kubernetes does: a number is an `int` if it is written as one and fits.
///
/// This is most of the cost of a call, so it is one loop whose state stays in registers.
pub fn parse<'a>(arena: &'a Arena, text: &'a str) -> Result<Value<'a>, Error> {
    let mut reader = Reader { arena, text, at: 0 };
    // The members of every open container, which move to the arena when it closes.
    let mut pending: Vec<Entry<'a>> = Vec::with_capacity(64);
    // The innermost container's first member and closing bracket, and those of the others.
    let (mut start, mut closer) = (0, END);
    let mut outer = Vec::with_capacity(16);
    loop {
        let mut key = "";
        if closer == b'}' {
            let found = if reader.peek() == b'"' { reader.string() } else { None };
            key = found.filter(|_| reader.peek() == b':').ok_or(Error::Syntax(reader.at))?;
            reader.at += 1;
        }
        match reader.peek() {
            b'"' => {
                let text = reader.string().ok_or(Error::Syntax(reader.at))?;
                pending.push((Value::Str(key), Value::Str(text)));
            }
            bracket @ (b'{' | b'[') => {
                if outer.len() == MAX_DEPTH {
                    return Err(Error::TooDeep);
                }
                pending.push((Value::Str(key), Value::Null));
                outer.push((start, closer));
                // In ASCII each closing bracket comes two after its opening one.
                (start, closer) = (pending.len(), bracket + 2);
                reader.at += 1;
                if reader.peek() != closer {
                    continue;
                }
            }
            _ => {
                let (value, end) = reader.literal().ok_or(Error::Syntax(reader.at))?;
                pending.push((Value::Str(key), value));
                reader.at = end;
            }
        }
        loop {
            let next = reader.peek();
            if next == b',' && closer != END {
                reader.at += 1;
                break;
            }
            let Some(enclosing) = outer.pop().filter(|_| next == closer) else {
                let complete = closer == END && reader.at == text.len();
                return pending
                    .pop()
                    .filter(|_| complete)
                    .map(|root| root.1)
                    .ok_or(Error::Syntax(reader.at));
            };
            let members = pending[start..].iter();
            pending[start - 1].1 = match closer {
                b'}' => Value::Map(Map::from_json(arena.alloc_slice_fill_iter(members.copied()))),
                _ => Value::List(arena.alloc_slice_fill_iter(members.map(|member| member.1))),
            };
            pending.truncate(start);
            (start, closer) = enclosing;
            reader.at += 1;
        }
    }
}

/// Marks the end of the text. This byte never occurs in UTF-8.
const END: u8 = 0xff;

/// The slow paths take `self` by value, so that the compiler can keep the reader in registers.
#[derive(Clone, Copy)]
struct Reader<'a> {
    arena: &'a Arena,
    text: &'a str,
    at: usize,
}

impl<'a> Reader<'a> {
    /// The next byte that is not white space.
    #[inline(always)]
    fn peek(&mut self) -> u8 {
        match self.text.as_bytes().get(self.at) {
            Some(&byte) if byte > b' ' => byte,
            _ => {
                self.at = after_space(self.text, self.at);
                self.text.as_bytes().get(self.at).copied().unwrap_or(END)
            }
        }
    }

    /// A number, `true`, `false` or `null`, and where it ends.
    #[inline(never)]
    fn literal(self) -> Option<(Value<'a>, usize)> {
        let rest = self.text.get(self.at..)?;
        let in_token =
            |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.');
        let token = rest.get(..rest.bytes().take_while(in_token).count())?;
        let value = match token {
            "true" => Value::Bool(true),
            "false" => Value::Bool(false),
            "null" => Value::Null,
            _ if !token.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => return None,
            _ => match token.parse() {
                Ok(number) => Value::Int(number),
                Err(_) => Value::Double(token.parse().ok().filter(|n: &f64| n.is_finite())?),
            },
        };
        Some((value, self.at + token.len()))
    }

    #[inline(always)]
    fn string(&mut self) -> Option<&'a str> {
        let start = self.at + 1;
        let end = quote_or_backslash(self.text.as_bytes(), start)?;
        if self.text.as_bytes()[end] == b'\\' {
            let text;
            (text, self.at) = self.escaped(start, end)?;
            return Some(text);
        }
        self.at = end + 1;
        self.text.get(start..end)
    }

    #[inline(never)]
    fn escaped(mut self, mut start: usize, mut end: usize) -> Option<(&'a str, usize)> {
        let bytes = self.text.as_bytes();
        let mut text = bumpalo::collections::String::new_in(self.arena);
        loop {
            text.push_str(self.text.get(start..end)?);
            self.at = end + 1;
            if bytes[end] == b'"' {
                return Some((text.into_bump_str(), self.at));
            }
            self.at += 1;
            text.push(match *bytes.get(end + 1)? {
                byte @ (b'"' | b'\\' | b'/') => byte.into(),
                b'b' => '\u{8}',
                b'f' => '\u{c}',
                b'n' => '\n',
                b'r' => '\r',
                b't' => '\t',
                b'u' => self.code_point()?,
                _ => return None,
            });
            start = self.at;
            end = quote_or_backslash(bytes, start)?;
        }
    }

    /// Half of a surrogate pair becomes U+FFFD, as in Go.
    fn code_point(&mut self) -> Option<char> {
        let text = self.text;
        let unit = |at: usize| u32::from_str_radix(text.get(at..at + 4)?, 16).ok();
        let mut code = unit(self.at)?;
        self.at += 4;
        if (0xd800..0xdc00).contains(&code)
            && text.get(self.at..self.at + 2) == Some("\\u")
            && let Some(low @ 0xdc00..0xe000) = unit(self.at + 2)
        {
            self.at += 6;
            code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
        }
        Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
    }
}

#[inline(never)]
fn after_space(text: &str, at: usize) -> usize {
    at + text
        .bytes()
        .skip(at)
        .take_while(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t'))
        .count()
}

/// Most of a request is strings, so they are scanned eight bytes at a time.
#[inline(always)]
fn quote_or_backslash(bytes: &[u8], mut at: usize) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let zero_bytes = |word: u64| word.wrapping_sub(ONES) & !word & (ONES << 7);
    while let Some(chunk) = bytes.get(at..at + 8).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*chunk);
        let hits = zero_bytes(word ^ (ONES * 0x22)) | zero_bytes(word ^ (ONES * 0x5c));
        if hits != 0 {
            return Some(at + hits.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    Some(at + bytes.get(at..)?.iter().position(|byte| matches!(byte, b'"' | b'\\'))?)
}
