//! A quick reader for the YAML that most manifests are written in.
//!
//! It supports block maps and lists, scalars of every style, and flow collections on one line. At
//! anything else, valid or not, it stops and a full parser starts over, so it needs no errors of
//! its own. A test checks that it agrees with both full parsers.

mod json;
mod scalars;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use memchr::memchr;

pub(crate) use self::json::to_json;
use crate::{
    Chunk, Error, Location,
    document::Style,
    scalar::{self, Plain},
    tree::{Builder, Scalar},
};

/// Just under YAML's limit on the length of a simple key.
const MAX_KEY_BYTES: usize = 1000;

pub(crate) enum Stop {
    Unsupported,
    Error(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

type Result<T = ()> = std::result::Result<T, Stop>;

fn require(condition: bool) -> Result {
    if condition { Ok(()) } else { Err(Stop::Unsupported) }
}

/// Takes what is read, and limits how deep it nests.
pub(crate) trait Sink {
    fn scalar(&mut self, scalar: Scalar, at: Location) -> Result;
    fn open(&mut self, is_map: bool, at: Location) -> Result;
    fn close(&mut self) -> Result;
}

impl Sink for Builder<'_> {
    fn scalar(&mut self, scalar: Scalar, at: Location) -> Result {
        Ok(Builder::scalar(self, scalar, 0, at)?)
    }

    fn open(&mut self, is_map: bool, at: Location) -> Result {
        Ok(if is_map { self.open_map(0, at) } else { self.open_list(0, at) }?)
    }

    fn close(&mut self) -> Result {
        Ok(Builder::close(self)?)
    }
}

/// The chunk must hold no control character but tabs and line feeds.
pub(crate) fn read(chunk: &Chunk, sink: &mut impl Sink) -> Result {
    let mut reader = Reader {
        text: chunk.text,
        sink,
        byte: 0,
        indent: None,
        counted: (0, chunk.start()),
        ascii: chunk.text.is_ascii(),
        has_tabs: memchr(b'\t', chunk.text.as_bytes()).is_some(),
    };
    reader.find_content()?;
    if reader.indent.is_some() {
        reader.node(None, true)?;
    }
    require(reader.indent.is_none())
}

/// Recurses only into collections, whose depth the sink limits.
struct Reader<'a, 'b, S> {
    text: &'a str,
    sink: &'b mut S,
    byte: usize,
    /// The indentation of the last line found to have content. `None` at the end of the text.
    indent: Option<usize>,
    /// A byte offset in the current line, and its location.
    counted: (usize, Location),
    ascii: bool,
    has_tabs: bool,
}

struct Token<'a> {
    scalar: Scalar<'a>,
    at: Location,
}

impl<'a> Token<'a> {
    fn new(text: Cow<'a, str>, style: Style, byte: usize, at: Location) -> Self {
        let resolved = if style == Style::Plain { scalar::resolve(&text) } else { Plain::Text };
        Self { scalar: Scalar { text, resolved, style, tagged: false, byte }, at }
    }
}

impl<'a, S: Sink> Reader<'a, '_, S> {
    /// The end of the text reads as the end of a line.
    fn peek(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.byte + ahead).copied().unwrap_or(b'\n')
    }

    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.byte..).unwrap_or_default()
    }

    fn here(&mut self) -> Location {
        let (byte, at) = self.counted;
        let at = match self.ascii {
            true => Location { column: at.column + (self.byte - byte) as u32, ..at },
            false => at.after(&self.text[byte..self.byte]),
        };
        self.counted = (self.byte, at);
        at
    }

    /// How many spaces are at the cursor. Deep documents are mostly indentation.
    fn spaces(&self) -> usize {
        let (words, tail) = self.rest().as_chunks();
        for (index, word) in words.iter().enumerate() {
            let others = u64::from_le_bytes(*word) ^ u64::from_le_bytes([b' '; 8]);
            if others != 0 {
                return 8 * index + others.trailing_zeros() as usize / 8;
            }
        }
        8 * words.len() + tail.iter().take_while(|byte| **byte == b' ').count()
    }

    fn skip_spaces(&mut self) {
        if self.peek(0) == b' ' {
            self.byte += self.spaces();
        }
    }

    /// From the start of a line, moves past its first `width` spaces.
    fn skip_indent(&mut self, width: usize) {
        self.byte += width;
        self.counted = (self.byte, Location { column: width as u32 + 1, ..self.counted.1 });
    }

    fn line(&self) -> u32 {
        self.counted.1.line
    }

    fn next_line(&mut self) {
        let length = if self.peek(0) == b'\n' { Some(0) } else { memchr(b'\n', self.rest()) };
        self.byte = length.map_or(usize::MAX, |it| self.byte + it + 1).min(self.text.len());
        self.counted = (self.byte, Location { line: self.line() + 1, column: 1 });
    }

    /// From the start of a line, moves to the next thing that is not a comment.
    fn find_content(&mut self) -> Result {
        while self.byte < self.text.len() {
            let indent = self.spaces();
            self.skip_indent(indent);
            if !matches!(self.peek(0), b'\n' | b'#') {
                self.indent = Some(indent);
                let is_marker =
                    matches!(self.rest(), [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..]);
                return require(indent > 0 || !is_marker);
            }
            self.next_line();
        }
        self.indent = None;
        Ok(())
    }

    fn at_line_end(&mut self) -> bool {
        self.skip_spaces();
        self.peek(0) == b'\n' || (self.peek(0) == b'#' && self.text[..self.byte].ends_with(' '))
    }

    fn end_line(&mut self) -> Result {
        require(self.at_line_end())?;
        self.next_line();
        self.find_content()
    }

    fn at_indicator(&self, indicator: u8) -> bool {
        self.peek(0) == indicator && matches!(self.peek(1), b' ' | b'\n')
    }

    fn emit(&mut self, token: Token) -> Result {
        self.sink.scalar(token.scalar, token.at)
    }

    /// The node at the cursor, in a collection at `column`. No block collection starts on the line
    /// of its own key.
    fn node(&mut self, column: Option<usize>, may_nest: bool) -> Result {
        match self.peek(0) {
            b'|' | b'>' => self.block_scalar(column.ok_or(Stop::Unsupported)?),
            b'[' | b'{' => self.flow().and_then(|()| self.end_line()),
            b'-' if may_nest && self.at_indicator(b'-') => self.list(),
            _ => {
                let mut token = self.scalar(false, column)?;
                if may_nest && self.peek(0) == b':' {
                    return self.map(token);
                }
                // Check that the scalar ends here before the sink converts it.
                self.end_scalar(&mut token.scalar, column.ok_or(Stop::Unsupported)?)?;
                self.emit(token)
            }
        }
    }

    fn map(&mut self, mut key: Token<'a>) -> Result {
        let column = Some(key.at.column as usize - 1);
        self.check_key(&key)?;
        self.sink.open(true, key.at)?;
        loop {
            self.emit(key)?;
            self.value(column, true)?;
            if self.indent != column {
                require(self.indent < column)?;
                return self.sink.close();
            }
            key = self.scalar(false, None)?;
            self.check_key(&key)?;
        }
    }

    fn check_key(&self, key: &Token) -> Result {
        let is_simple = key.at.line == self.line() && self.byte - key.scalar.byte < MAX_KEY_BYTES;
        require(is_simple && self.at_indicator(b':'))
    }

    fn list(&mut self) -> Result {
        let at = self.here();
        let column = Some(at.column as usize - 1);
        self.sink.open(false, at)?;
        loop {
            self.value(column, false)?;
            if self.indent != column || !self.at_indicator(b'-') {
                require(self.indent <= column)?;
                return self.sink.close();
            }
        }
    }

    /// Reads the value after the `:` or `-` at the cursor, in a collection at `column`.
    fn value(&mut self, column: Option<usize>, in_map: bool) -> Result {
        let (byte, at) = (self.byte, self.here());
        self.byte += 1;
        if !self.at_line_end() {
            return self.node(column, !in_map);
        }
        self.end_line()?;
        if self.indent > column || (in_map && self.indent == column && self.at_indicator(b'-')) {
            return self.node(column, true);
        }
        require(in_map)?;
        self.emit(Token::new("".into(), Style::Plain, byte, at))
    }

    fn flow(&mut self) -> Result {
        let at = self.here();
        let close = match self.peek(0) {
            b'[' => self.sink.open(false, at).map(|()| b']')?,
            b'{' => self.sink.open(true, at).map(|()| b'}')?,
            _ => {
                let token = self.scalar(true, None)?;
                self.skip_spaces();
                require(matches!(self.peek(0), b',' | b']' | b'}'))?;
                return self.emit(token);
            }
        };
        self.byte += 1;
        self.skip_spaces();
        while self.peek(0) != close {
            if close == b'}' {
                let key = self.scalar(true, None)?;
                self.check_key(&key)?;
                self.emit(key)?;
                self.byte += 1;
                self.skip_spaces();
            }
            self.flow()?;
            self.skip_spaces();
            if self.peek(0) != close {
                require(self.peek(0) == b',')?;
                self.byte += 1;
                self.skip_spaces();
            }
        }
        self.byte += 1;
        self.sink.close()
    }
}
