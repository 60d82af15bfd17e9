//! A quick reader for the YAML that most manifests are written in.
//!
//! It supports block maps and lists, literal blocks, and one-line scalars and flow collections. At
//! anything else, valid or not, it stops and the full parser starts over, so it needs no errors of
//! its own. A test checks that the two agree.

use std::borrow::Cow;

use memchr::{memchr, memchr3};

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

/// The chunk must hold no control character but tabs and line feeds.
pub(crate) fn read(chunk: &Chunk, builder: &mut Builder) -> Result {
    let mut reader = Reader {
        text: chunk.text,
        builder,
        byte: 0,
        indent: None,
        counted: (0, chunk.start()),
        ascii: chunk.text.is_ascii(),
    };
    reader.find_content()?;
    if reader.indent.is_some() {
        reader.collection()?;
    }
    require(reader.indent.is_none())
}

/// Recurses only into collections, whose depth the builder limits.
struct Reader<'a, 'b, 'c> {
    text: &'a str,
    builder: &'b mut Builder<'c>,
    byte: usize,
    /// The indentation of the last line found to have content. `None` at the end of the text.
    indent: Option<usize>,
    /// A byte offset in the current line, and its location.
    counted: (usize, Location),
    ascii: bool,
}

struct Token<'a> {
    scalar: Scalar<'a>,
    at: Location,
}

impl<'a> Reader<'a, '_, '_> {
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

    fn skip_spaces(&mut self) -> usize {
        let count = self.rest().iter().take_while(|byte| **byte == b' ').count();
        self.byte += count;
        count
    }

    fn next_line(&mut self) {
        self.byte = memchr(b'\n', self.rest()).map_or(self.text.len(), |end| self.byte + end + 1);
        self.counted = (self.byte, Location { line: self.counted.1.line + 1, column: 1 });
    }

    /// From the start of a line, moves to the next thing that is not a comment.
    fn find_content(&mut self) -> Result {
        while self.byte < self.text.len() {
            let indent = self.skip_spaces();
            if !matches!(self.peek(0), b'\n' | b'#') {
                self.indent = Some(indent);
                return require(
                    !self.rest().starts_with(b"---") && !self.rest().starts_with(b"..."),
                );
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
        Ok(self.builder.scalar(token.scalar, 0, token.at)?)
    }

    /// A block map or list that starts its line.
    fn collection(&mut self) -> Result {
        if self.at_indicator(b'-') {
            return self.list();
        }
        let key = self.scalar(false)?;
        self.map(key)
    }

    fn map(&mut self, mut key: Token<'a>) -> Result {
        let column = Some(key.at.column as usize - 1);
        self.check_key(&key)?;
        self.builder.open_map(0, key.at)?;
        loop {
            self.emit(key)?;
            self.value(column, true)?;
            if self.indent != column {
                require(self.indent < column)?;
                return Ok(self.builder.close()?);
            }
            key = self.scalar(false)?;
            self.check_key(&key)?;
        }
    }

    fn check_key(&self, key: &Token) -> Result {
        require(self.at_indicator(b':') && self.byte - key.scalar.byte < MAX_KEY_BYTES)
    }

    fn list(&mut self) -> Result {
        let at = self.here();
        let column = Some(at.column as usize - 1);
        self.builder.open_list(0, at)?;
        loop {
            self.value(column, false)?;
            if self.indent != column || !self.at_indicator(b'-') {
                require(self.indent <= column)?;
                return Ok(self.builder.close()?);
            }
        }
    }

    /// Reads the value after the `:` or `-` at the cursor, in a collection at `column`.
    fn value(&mut self, column: Option<usize>, in_map: bool) -> Result {
        let colon = self.token("".into(), Style::Plain);
        self.byte += 1;
        if self.at_line_end() {
            self.end_line()?;
            if self.indent > column || (in_map && self.indent == column && self.at_indicator(b'-'))
            {
                return self.collection();
            }
            require(in_map)?;
            return self.emit(colon);
        }
        match self.peek(0) {
            b'|' => self.literal(column),
            b'[' | b'{' => self.flow().and_then(|()| self.end_line()),
            b'-' if !in_map && self.at_indicator(b'-') => self.list(),
            _ => {
                let token = self.scalar(false)?;
                if !in_map && self.peek(0) == b':' {
                    return self.map(token);
                }
                // Check that the scalar ends here before the builder converts it.
                self.end_line()?;
                require(self.indent <= column)?;
                self.emit(token)
            }
        }
    }

    fn token(&mut self, text: Cow<'a, str>, style: Style) -> Token<'a> {
        let resolved = if style == Style::Plain { scalar::resolve(&text) } else { Plain::Text };
        Token {
            scalar: Scalar { text, resolved, style, tagged: false, byte: self.byte },
            at: self.here(),
        }
    }

    fn scalar(&mut self, in_flow: bool) -> Result<Token<'a>> {
        let (text, len, style) = match self.peek(0) {
            b'"' => self.quoted(b'"', Style::DoubleQuoted)?,
            b'\'' => self.quoted(b'\'', Style::SingleQuoted)?,
            b'-' if matches!(self.peek(1), b' ' | b'\n' | b',' | b']' | b'}') => {
                return Err(Stop::Unsupported);
            }
            b'?' | b':' | b',' | b'[' | b']' | b'{' | b'}' | b'#' | b'&' | b'*' | b'!' | b'|'
            | b'>' | b'%' | b'@' | b'`' | b'\n' => return Err(Stop::Unsupported),
            _ => {
                let text = self.plain(in_flow)?;
                (text.into(), text.len(), Style::Plain)
            }
        };
        let token = self.token(text, style);
        self.byte += len;
        Ok(token)
    }

    fn plain(&self, in_flow: bool) -> Result<&'a str> {
        let mut len = 0;
        loop {
            match self.peek(len) {
                b'\n' => break,
                b':' if matches!(self.peek(len + 1), b' ' | b'\n') => break,
                b' ' if self.peek(len + 1) == b'#' => break,
                b'\t' => return Err(Stop::Unsupported),
                b',' | b']' | b'}' if in_flow => {
                    require(self.peek(len - 1) != b':')?;
                    break;
                }
                b'[' | b'{' | b'?' if in_flow => return Err(Stop::Unsupported),
                _ => len += 1,
            }
        }
        Ok(self.text[self.byte..self.byte + len].trim_ascii_end())
    }

    /// The text, and the length with its quotes.
    fn quoted(&self, quote: u8, style: Style) -> Result<(Cow<'a, str>, usize, Style)> {
        let escape = if quote == b'"' { b'\\' } else { quote };
        let mut text = Cow::Borrowed("");
        let mut len = 1;
        loop {
            let run =
                memchr3(quote, escape, b'\n', &self.rest()[len..]).ok_or(Stop::Unsupported)?;
            text += &self.text[self.byte + len..][..run];
            len += run;
            let escaped = match (self.peek(len), self.peek(len + 1)) {
                (b'\'', b'\'') => '\'',
                (b'\\', b'n') => '\n',
                (b'\\', b't') => '\t',
                (b'\\', same @ (b'"' | b'\\')) => char::from(same),
                (b'\\' | b'\n', _) => return Err(Stop::Unsupported),
                _ => return Ok((text, len + 1, style)),
            };
            text.to_mut().push(escaped);
            len += 2;
        }
    }

    fn flow(&mut self) -> Result {
        let at = self.here();
        let close = match self.peek(0) {
            b'[' => self.builder.open_list(0, at).map(|()| b']')?,
            b'{' => self.builder.open_map(0, at).map(|()| b'}')?,
            _ => {
                let token = self.scalar(true)?;
                self.skip_spaces();
                require(matches!(self.peek(0), b',' | b']' | b'}'))?;
                return self.emit(token);
            }
        };
        self.byte += 1;
        self.skip_spaces();
        while self.peek(0) != close {
            if close == b'}' {
                let key = self.scalar(true)?;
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
        Ok(self.builder.close()?)
    }

    fn literal(&mut self, column: Option<usize>) -> Result {
        let strip = self.peek(1) == b'-';
        require(self.peek(1 + usize::from(strip)) == b'\n' && self.text.ends_with('\n'))?;
        self.next_line();
        let indent = self.skip_spaces();
        require(Some(indent) > column && !matches!(self.peek(0), b'\n' | b'\t'))?;
        let mut token = self.token("".into(), Style::Block);
        self.byte -= indent;

        let mut text = String::new();
        while self.byte < self.text.len() {
            let spaces = self.rest().iter().take(indent).take_while(|byte| **byte == b' ').count();
            if spaces < indent && self.peek(spaces) != b'\n' {
                break;
            }
            let start = self.byte + spaces;
            self.next_line();
            text.push_str(&self.text[start..self.byte]);
        }
        text.truncate(text.trim_end_matches('\n').len() + usize::from(!strip));
        token.scalar.text = text.into();
        self.find_content()?;
        self.emit(token)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::{Document, split, yaml};

    const SAMPLES: [&str; 4] = [
        "a: 1\nb:\n- x y # c\n- k: \"q\\\"\\n r\"\n  l: [1, 'it''s', {m: n}]\n\n# d\ne:\nf: -g\n",
        "é: |\n  a\n   b\n\n  # c\n\nw:\n  - |-\n    a\n  - - 0755\n    - a:b\n",
        "  v: {a: [x, z], \"b\": 'é', }\n  w:\n    x:\n      y: http://a#b\n    z: []\n",
        "- a:\n  - b\n  c: ~\n-\n  d: .5\n-   <<: {e: 1}\n    f: 2",
    ];

    fn places(document: &Document, value: &Value, pointer: &str) -> Vec<Location> {
        let mut found = vec![document.locate(pointer), document.locate_key(pointer)];
        found.push(document.locate_offset(pointer, 1));
        if value.is_array() {
            // The full parser places some lists after their first dash.
            found.iter_mut().for_each(|place| place.column = 0);
        }
        let children: Vec<(String, _)> = match value {
            Value::Array(items) => {
                items.iter().zip(0..).map(|(it, at)| (format!("{at}"), it)).collect()
            }
            Value::Object(map) => map.iter().map(|(key, it)| (key.clone(), it)).collect(),
            _ => Vec::new(),
        };
        for (key, child) in children {
            found.extend(places(document, child, &format!("{pointer}/{key}")));
        }
        found
    }

    fn outcome(builder: Builder) -> Vec<(Value, Vec<Location>)> {
        builder.finish().iter().map(|it| (it.value.clone(), places(it, &it.value, ""))).collect()
    }

    #[test]
    fn agrees_with_the_full_parser_on_supported_syntax() {
        const PIECES: &[&str] = &[
            "", "", " ", "  ", "\n", "\n  ", "\t", "a", "1", "é", ":", ": ", "-", "- ", "#", " #",
            "\"", "'", "\\", "[", "]", "{", "}", ",", "|", ">", "?", "&a ", "*a", "!", "%", "---",
            "...", "~",
        ];
        let mut state = 3_u64;
        let mut below = |bound: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % bound
        };
        let mut accepted = 0;
        for round in 0..20_000 {
            let mut text = SAMPLES[round % SAMPLES.len()].to_owned();
            for _ in 0..round / SAMPLES.len() % 4 + usize::from(round >= SAMPLES.len()) {
                let start = text.floor_char_boundary(below(text.len()));
                let end = text.floor_char_boundary(start + below(3));
                text.replace_range(start..end, PIECES[below(PIECES.len())]);
            }
            for chunk in split(&text) {
                let [mut quick, mut full] = [(); 2].map(|()| Builder::new(chunk.text, 1000, None));
                match (read(&chunk, &mut quick), yaml::read_fully(&chunk, &mut full, Vec::new())) {
                    (Ok(()), Ok(())) => {
                        assert_eq!(outcome(quick), outcome(full), "{text:?}");
                        accepted += 1;
                    }
                    (Err(Stop::Unsupported), _) => assert!(round >= SAMPLES.len(), "{text:?}"),
                    (Err(Stop::Error(_)), Err(_)) => {}
                    (Ok(()), Err(error)) | (Err(Stop::Error(error)), Ok(())) => {
                        panic!("{text:?}: only one of them says {error}")
                    }
                }
            }
        }
        assert!(accepted > 2500, "{accepted}");
    }
}
