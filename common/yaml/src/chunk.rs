//! Splits a file into chunks that parse independently.

use memchr::{memchr, memchr_iter, memmem};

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
    let (mut at, mut number) = (0, 1);
    let (bytes, mut next_marker) = (text.as_bytes(), marker_finder(text));
    while at < text.len() {
        // In an ordinary document only a marker matters, so the lines before it are just counted.
        if let FirstToken::Other = first_token {
            let next = next_marker(at);
            number += memchr_iter(b'\n', &bytes[at..next]).count() as u32;
            at = next;
        }
        let end = memchr(b'\n', &bytes[at..]).map_or(text.len(), |length| at + length + 1);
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
        (at, number) = (end, number + 1);
    }
    push(&(start..text.len()), first_line);
    chunks
}

/// Gives the start of the first line from an offset on that starts like a marker, or else the end
/// of `text`. The offsets must increase.
fn marker_finder(text: &str) -> impl FnMut(usize) -> usize {
    let mut all = ["\n---", "\n..."].map(|marker| {
        memmem::find_iter(text.as_bytes(), marker).map(|line_break| line_break + 1).peekable()
    });
    move |from| {
        let next = all.iter_mut().filter_map(|starts| {
            while starts.next_if(|start| *start < from).is_some() {}
            starts.peek().copied()
        });
        next.min().unwrap_or(text.len())
    }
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
    /// All of `text` as one chunk.
    pub(crate) fn whole(text: &'a str) -> Self {
        Self { text, line: 1, file_len: text.len() }
    }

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
    pub(crate) fn alias_budget(&self) -> usize {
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

#[cfg(test)]
mod tests {
    #[test]
    fn lines_that_only_start_like_a_marker_stay_in_their_chunk() {
        let text =
            "a: 1\n---x: 2\n...y: 3\n---\n# b\nb: 1\nc: 2\n...\nd: 1\n--- {e: 1}\n---\nf: 1\ng: 2";
        let chunks = Vec::from_iter(super::split(text).iter().map(|it| (it.line(), it.text())));
        let expected = [
            (1, "a: 1\n---x: 2\n...y: 3\n"),
            (5, "# b\nb: 1\nc: 2\n"),
            (9, "d: 1\n"),
            (10, "--- {e: 1}\n"),
            (12, "f: 1\ng: 2"),
        ];
        assert_eq!(chunks, expected);
    }
}
