//! The masks, and the text helpers that the searches for secrets share.

use std::{borrow::Cow, ops::Range};

/// Replaces a secret in data, where the replacement must be a plausible value.
pub const MASK: &str = "redacted";
/// Replaces a secret in a message.
pub(super) const MESSAGE_MASK: &str = "[redacted]";

/// What sort of text is searched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TextKind {
    /// A file or a command, in which whatever follows `password:` is a password.
    Data,
    /// A message, in which `cannot read the Secret: forbidden` has to stay as it is.
    Message,
}

/// Like `Iterator::any`, but visits every item.
pub fn visit_all<T>(items: impl IntoIterator<Item = T>, mut visit: impl FnMut(T) -> bool) -> bool {
    items.into_iter().fold(false, |found, item| visit(item) | found)
}

/// Replaces `ranges` of `text`, merging those that overlap or touch.
pub(super) fn replace(
    text: &str,
    mut ranges: Vec<Range<usize>>,
    mask: impl Fn(&str) -> String,
) -> Cow<'_, str> {
    if ranges.is_empty() {
        return text.into();
    }
    ranges.sort_by_key(|range| range.start);
    let whole =
        |it: Range<usize>| text.floor_char_boundary(it.start)..text.ceil_char_boundary(it.end);
    let mut ranges = ranges.into_iter().map(whole).peekable();
    let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
    while let Some(Range { start, mut end }) = ranges.next() {
        while let Some(next) = ranges.next_if(|next| next.start <= end) {
            end = end.max(next.end);
        }
        masked.push_str(&text[done..start]);
        masked.push_str(&mask(&text[start..end]));
        done = end;
    }
    masked.push_str(&text[done..]);
    masked.into()
}

/// Compiles a pattern over bytes, which is faster to compile and to run than one over characters.
#[expect(clippy::expect_used, reason = "the patterns are constant, and tested")]
pub(super) fn compile(pattern: &str) -> regex::bytes::Regex {
    regex::bytes::RegexBuilder::new(pattern).unicode(false).build().expect("a valid pattern")
}
