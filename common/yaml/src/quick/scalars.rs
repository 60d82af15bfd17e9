//! The quick reader's scalars. A `column` is that of the collection around one, and its further
//! lines must start to the right of it.

use std::{borrow::Cow, iter::repeat_n};

use memchr::{memchr, memchr3};

use super::{Reader, Result, Sink, Stop, Token, require};
use crate::{document::Style, scalar::Plain, tree::Scalar};

/// Appends what a line break stands for that `empty` empty lines follow.
fn fold(text: &mut String, empty: usize) {
    if empty == 0 { text.push(' ') } else { text.extend(repeat_n('\n', empty)) }
}

impl<'a, S: Sink> Reader<'a, '_, S> {
    /// A quoted scalar, or the first line of a plain one. Without a `column` it has only one line.
    pub(super) fn scalar(&mut self, in_flow: bool, column: Option<usize>) -> Result<Token<'a>> {
        let (byte, at) = (self.byte, self.here());
        let (text, style) = match self.peek(0) {
            b'"' => (self.quoted(b'"', column)?, Style::DoubleQuoted),
            b'\'' => (self.quoted(b'\'', column)?, Style::SingleQuoted),
            b'-' if matches!(self.peek(1), b' ' | b'\n' | b',' | b']' | b'}') => {
                return Err(Stop::Unsupported);
            }
            b'?' | b':' | b',' | b'[' | b']' | b'{' | b'}' | b'#' | b'&' | b'*' | b'!' | b'|'
            | b'>' | b'%' | b'@' | b'`' | b'\n' => return Err(Stop::Unsupported),
            _ => (self.plain(in_flow)?.into(), Style::Plain),
        };
        Ok(Token::new(text, style, byte, at))
    }

    /// Adds the further lines of a plain scalar, and moves to the content after any scalar.
    pub(super) fn end_scalar(&mut self, scalar: &mut Scalar<'a>, column: usize) -> Result {
        loop {
            let (end, line) = (self.byte, self.line());
            self.end_line()?;
            if self.indent <= Some(column) {
                return Ok(());
            }
            let has_comment = memchr(b'#', &self.text.as_bytes()[end..self.byte]).is_some();
            require(scalar.style == Style::Plain && !has_comment)?;
            let text = scalar.text.to_mut();
            fold(text, (self.line() - line - 1) as usize);
            text.push_str(self.plain(false)?);
            scalar.resolved = Plain::Text;
        }
    }

    /// Moves past plain text, up to the end of its line at most.
    fn plain(&mut self, in_flow: bool) -> Result<&'a str> {
        let (rest, mut len) = (self.rest(), 0);
        loop {
            if !in_flow {
                len = memchr3(b':', b'#', b'\n', &rest[len..]).map_or(rest.len(), |it| len + it);
            }
            match self.peek(len) {
                b'\n' => break,
                b':' if matches!(self.peek(len + 1), b' ' | b'\n') => break,
                b'#' if rest[..len].ends_with(b" ") => break,
                b',' | b']' | b'}' => {
                    require(self.peek(len - 1) != b':')?;
                    break;
                }
                b'[' | b'{' | b'?' => return Err(Stop::Unsupported),
                _ => len += 1,
            }
        }
        require(!self.has_tabs || memchr(b'\t', &rest[..len]).is_none())?;
        let text = self.text[self.byte..][..len].trim_ascii_end();
        self.byte += text.len();
        Ok(text)
    }

    fn quoted(&mut self, quote: u8, column: Option<usize>) -> Result<Cow<'a, str>> {
        let escape = if quote == b'"' { b'\\' } else { quote };
        let mut text = Cow::Borrowed("");
        self.byte += 1;
        loop {
            let len = memchr3(quote, escape, b'\n', self.rest()).ok_or(Stop::Unsupported)?;
            let run = &self.text[self.byte..][..len];
            self.byte += len;
            text += if self.peek(0) == b'\n' { run.trim_ascii_end() } else { run };
            let (escaped, len) = match (self.peek(0), self.peek(1)) {
                (b'\n', _) => {
                    let empty = self.continue_quoted(column)?;
                    fold(text.to_mut(), empty);
                    continue;
                }
                (b'\\', b'\n') => {
                    let empty = self.continue_quoted(column)?;
                    text.to_mut().extend(repeat_n('\n', empty));
                    continue;
                }
                (b'\'', b'\'') => ('\'', 2),
                (b'\\', b'n') => ('\n', 2),
                (b'\\', b'r') => ('\r', 2),
                (b'\\', b't') => ('\t', 2),
                (b'\\', same @ (b'"' | b'\\' | b' ')) => (char::from(same), 2),
                (b'\\', b'u') => (self.code_point().ok_or(Stop::Unsupported)?, 6),
                (b'\\', _) => return Err(Stop::Unsupported),
                _ => {
                    self.byte += 1;
                    return Ok(text);
                }
            };
            text.to_mut().push(escaped);
            self.byte += len;
        }
    }

    /// The character of the `\u` at the cursor.
    fn code_point(&self) -> Option<char> {
        let add = |code: u32, at| Some(code * 16 + char::from(self.peek(at)).to_digit(16)?);
        char::from_u32((2..6).try_fold(0, add)?)
    }

    /// Moves to the text of the next line that has any, and counts the empty lines before it.
    fn continue_quoted(&mut self, column: Option<usize>) -> Result<usize> {
        let (column, line) = (column.ok_or(Stop::Unsupported)?, self.line());
        while self.byte < self.text.len() {
            self.next_line();
            let indent = self.spaces();
            self.skip_indent(indent);
            if self.peek(0) != b'\n' {
                require(indent > column && self.peek(0) != b'\t')?;
                return Ok((self.line() - line - 1) as usize);
            }
        }
        Err(Stop::Unsupported)
    }

    /// Takes the byte at the cursor if it is one of `options`.
    fn option(&mut self, options: &[u8]) -> Option<u8> {
        Some(self.peek(0)).filter(|it| options.contains(it)).inspect(|_| self.byte += 1)
    }

    pub(super) fn block_scalar(&mut self, column: usize) -> Result {
        let folds = self.option(b"|>") == Some(b'>');
        let (width, chomping) = (self.option(b"123456789"), self.option(b"+-"));
        require(self.at_line_end())?;
        self.next_line();
        let indent = match width {
            Some(digit) => column + usize::from(digit - b'0'),
            None => self.block_indent()?,
        };
        require(indent > column)?;

        let (mut text, mut start, mut empty, mut may_fold) = (String::new(), None, 0, false);
        while self.byte < self.text.len() {
            let spaces = self.spaces().min(indent);
            if self.peek(spaces) == b'\n' {
                empty += 1;
                self.next_line();
                continue;
            } else if spaces < indent {
                break;
            }
            self.skip_indent(indent);
            let could_fold = may_fold;
            may_fold = folds && !matches!(self.peek(0), b' ' | b'\t');
            match start {
                Some(_) if could_fold && may_fold => fold(&mut text, empty),
                Some(_) => text.extend(repeat_n('\n', empty + 1)),
                None => {
                    require(self.peek(0) != b'\t')?;
                    start = Some((self.byte, self.here()));
                    text.extend(repeat_n('\n', empty));
                }
            }
            let from = self.byte;
            self.next_line();
            let line = &self.text[from..self.byte];
            text.push_str(line.strip_suffix('\n').unwrap_or(line));
            empty = 0;
        }
        require(self.byte < self.text.len() || self.text.ends_with('\n'))?;
        let breaks = chomping.map_or(1, |it| if it == b'+' { empty + 1 } else { 0 });
        text.extend(repeat_n('\n', breaks));
        let (byte, at) = start.ok_or(Stop::Unsupported)?;
        self.find_content()?;
        self.emit(Token::new(text.into(), Style::Block, byte, at))
    }

    /// The indentation of the first line that has text. No empty line before it may be longer.
    fn block_indent(&self) -> Result<usize> {
        let (mut longest, mut length) = (0, 0);
        for byte in self.rest() {
            match byte {
                b' ' => length += 1,
                b'\n' => (longest, length) = (longest.max(length), 0),
                _ => return require(longest <= length).map(|()| length),
            }
        }
        Err(Stop::Unsupported)
    }
}
