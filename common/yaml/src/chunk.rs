//! Splits a file into chunks that parse independently.

use memchr::memchr_iter;

use crate::{
    ALIAS_GROWTH, Document, Error, Location, MAX_ALIAS_BYTES, Substitute, json, outline,
    tree::Builder, yaml,
};

/// A piece of a file, usually one document.
#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    pub(crate) text: &'a str,
    pub(crate) line: u32,
    file_len: usize,
}

/// Splits text from [`decode`](crate::decode) at document markers, and between JSON objects that
/// start a line.
///
/// A marker ends a document even inside a scalar, so finding one needs no parsing.
pub fn split(text: &str) -> Vec<Chunk<'_>> {
    let mut chunks = Vec::new();
    let mut push = |piece: &'_ std::ops::Range<usize>, line| {
        let piece = &text[piece.clone()];
        if !piece.trim_start().is_empty() {
            chunks.push(Chunk { text: piece, line, file_len: text.len() });
        }
    };
    let (mut start, mut first_line) = (0, 1);
    let mut first_token = FirstToken::Nothing;
    let mut at = 0;
    let ends = memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1).chain([text.len()]);
    for (end, number) in ends.zip(1..) {
        let line = &text[at..end];
        match (marker(line), first_token) {
            (Some(_), FirstToken::Directive) => first_token = FirstToken::Other,
            (Some(Marker::Alone), _) => {
                push(&(start..at), first_line);
                (start, first_line, first_token) = (end, number + 1, FirstToken::Nothing);
            }
            (Some(Marker::WithContent), _) => {
                push(&(start..at), first_line);
                (start, first_line, first_token) = (at, number, FirstToken::Other);
            }
            (None, FirstToken::Nothing) => first_token = FirstToken::of(line),
            (None, FirstToken::Brace)
                if line.starts_with('{') && text[start..at].trim_end().ends_with('}') =>
            {
                push(&(start..at), first_line);
                (start, first_line) = (at, number);
            }
            (None, _) => {}
        }
        at = end;
    }
    push(&(start..text.len()), first_line);
    chunks
}

/// The first token of a chunk, ignoring comments.
#[derive(Clone, Copy)]
enum FirstToken {
    Nothing,
    Directive,
    Brace,
    Other,
}

impl FirstToken {
    fn of(line: &str) -> Self {
        match line.trim_start().bytes().next() {
            None | Some(b'#') => Self::Nothing,
            Some(b'%') => Self::Directive,
            Some(b'{') => Self::Brace,
            Some(_) => Self::Other,
        }
    }
}

enum Marker {
    Alone,
    WithContent,
}

fn marker(line: &str) -> Option<Marker> {
    let Some(rest) = line.strip_prefix("---") else {
        return line.strip_prefix("...")?.trim_ascii().is_empty().then_some(Marker::Alone);
    };
    match rest.trim_start().bytes().next() {
        None | Some(b'#') => Some(Marker::Alone),
        Some(_) => rest.starts_with([' ', '\t']).then_some(Marker::WithContent),
    }
}

impl<'a> Chunk<'a> {
    /// The chunk's text.
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// The line of the file on which the chunk starts.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// Parses the chunk. Empty, comment-only and null documents yield nothing.
    pub fn parse(&self) -> Result<Vec<Document>, Error> {
        self.build(None)
    }

    /// Parses the chunk, letting `substitute` replace scalars with values.
    pub fn parse_with(&self, substitute: &dyn Substitute) -> Result<Vec<Document>, Error> {
        self.build(Some(substitute))
    }

    /// Whether kubectl might read the chunk as a map with all of `keys`, even though
    /// [`parse`](Self::parse) refuses it. Returns true when unsure.
    pub fn may_have_keys(&self, keys: &[&str]) -> bool {
        outline::may_have_keys(self, keys)
    }

    fn build(&self, substitute: Option<&dyn Substitute>) -> Result<Vec<Document>, Error> {
        let mut builder = Builder::new(self.text, self.alias_budget(), substitute);
        match json::check(self) {
            json::Syntax::Json => json::read(self, &mut builder)?,
            json::Syntax::Other => yaml::read(self, &mut builder)?,
            json::Syntax::Broken(error) => yaml::read(self, &mut builder).map_err(|_| error)?,
        }
        Ok(builder.finish())
    }

    /// The chunk's share of the file's alias limit, so that many small documents cannot each use
    /// the whole limit.
    fn alias_budget(&self) -> usize {
        let len = self.text.len() as u64;
        let share = MAX_ALIAS_BYTES as u64 * len / self.file_len.max(1) as u64;
        (share + len * ALIAS_GROWTH as u64).min(MAX_ALIAS_BYTES as u64) as usize
    }

    pub(crate) fn start(&self) -> Location {
        Location { line: self.line, column: 1 }
    }
}

/// Leaves out the text, which may be secret.
impl std::fmt::Debug for Chunk<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Chunk").field("line", &self.line).finish_non_exhaustive()
    }
}
