//! A parsed document, and the location of each of its values.

use std::{fmt, sync::Arc};

use serde_json::Value;

/// A map with up to this many keys is searched linearly, so most maps need no sorting.
pub(crate) const SMALL_MAP: usize = 32;

/// How far before a scalar to look for its tag. Minified JSON has no space to stop at.
const TAG_SEARCH_BYTES: usize = 512;

/// A line and column in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    /// The line, from 1.
    pub line: u32,
    /// The column, in characters from 1.
    pub column: u32,
}

impl Location {
    pub(crate) const START: Self = Self { line: 1, column: 1 };

    /// Where `text` ends, if it starts here.
    pub(crate) fn after(mut self, text: &str) -> Self {
        for byte in text.bytes() {
            match byte {
                b'\n' => self = Self { line: self.line + 1, column: 1 },
                0x80..=0xbf => {}
                _ => self.column += 1,
            }
        }
        self
    }
}

/// One document. Its locations stay available after `value` is taken or changed.
#[derive(Clone)]
pub struct Document {
    /// The content.
    pub value: Value,
    /// The line of its first content, from 1.
    pub line: u32,
    pub(crate) root: Mark,
    /// The children of a collection are adjacent, so an item is found by its index.
    pub(crate) marks: Vec<Mark>,
    pub(crate) text: Arc<str>,
}

/// The location of one value and of its key.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    /// Stored instead of the key, to save an allocation.
    pub(crate) key_hash: u64,
    pub(crate) key_at: Location,
    pub(crate) at: Location,
    pub(crate) shape: Shape,
}

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    /// A range of marks, sorted by hash if there are more than [`SMALL_MAP`]. If two have the same
    /// key, the later one is used.
    Map(u32, u32),
    /// A range of marks.
    List(u32, u32),
    /// The scalar's byte offset in the text, and its style.
    Scalar(u32, Style),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Block,
}

/// FNV-1a. A collision only gives a message the wrong location.
pub(crate) fn hash(key: &str) -> u64 {
    key.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

impl Document {
    /// Where the value at a JSON pointer starts, or else its nearest ancestor.
    pub fn locate(&self, pointer: &str) -> Location {
        self.find(pointer).0.at
    }

    /// Like [`locate`](Self::locate), but gives the location of a map entry's key.
    pub fn locate_key(&self, pointer: &str) -> Location {
        self.find(pointer).0.key_at
    }

    /// Where byte `offset` of the string at `pointer` is in the file, allowing for quotes, escapes,
    /// folding and indentation. The string must still be in `value`.
    pub fn locate_offset(&self, pointer: &str, offset: usize) -> Location {
        let (mark, exact) = self.find(pointer);
        let string = self.value.pointer(pointer).and_then(Value::as_str).filter(|_| exact);
        let (Some(string), Shape::Scalar(start, style)) = (string, mark.shape) else {
            return mark.at;
        };
        let Some(source) = self.text.get(start as usize..) else { return mark.at };
        let (before, rest) = string.split_at(string.floor_char_boundary(offset));

        // Folding and indentation change only white space, so count the other characters.
        let count = before.chars().filter(|c| !c.is_whitespace()).count();
        let mut visible = visible_characters(source, style);
        let byte = if rest.starts_with(|c: char| !c.is_whitespace()) {
            visible.nth(count).map(|(start, _)| start)
        } else {
            visible.take(count).last().map(|(_, end)| end)
        };
        mark.at.after(&source[..byte.unwrap_or(0)])
    }

    /// Whether YAML read the start of the scalar at `pointer` as a tag. For example, unquoted `!a
    /// && b` is a tag, an anchor and the text `b`.
    pub fn has_tag(&self, pointer: &str) -> bool {
        let (&Mark { shape: Shape::Scalar(start, _), .. }, true) = self.find(pointer) else {
            return false;
        };
        let before = self.text.get(..start as usize).unwrap_or_default();
        let before = match before.floor_char_boundary(before.len().saturating_sub(TAG_SEARCH_BYTES))
        {
            0 => before,
            cut => before[cut..].trim_start_matches(|c: char| !c.is_whitespace()),
        };
        let words = before.split_whitespace().rev();
        let mut properties = words.take_while(|word| word.starts_with(['!', '&']));
        properties.any(|word| word.starts_with('!') && word != "!!str")
    }

    /// The mark at `pointer` and `true`, or its nearest ancestor and `false`.
    fn find(&self, pointer: &str) -> (&Mark, bool) {
        let mut mark = &self.root;
        for token in pointer.split('/').skip(1) {
            let children = |start, end| &self.marks[start as usize..end as usize];
            let child = match mark.shape {
                Shape::Map(start, end) => {
                    let key_hash = match token.contains('~') {
                        true => hash(&token.replace("~1", "/").replace("~0", "~")),
                        false => hash(token),
                    };
                    let mut keys = children(start, end);
                    if keys.len() > SMALL_MAP {
                        let past = keys.partition_point(|child| child.key_hash <= key_hash);
                        keys = &keys[past.saturating_sub(1)..past];
                    }
                    keys.iter().rfind(|child| child.key_hash == key_hash)
                }
                Shape::List(start, end) => {
                    token.parse().ok().and_then(|index: usize| children(start, end).get(index))
                }
                Shape::Scalar(..) => None,
            };
            match child {
                Some(child) => mark = child,
                None => return (mark, false),
            }
        }
        (mark, true)
    }
}

/// The byte range in `source` of each character other than white space.
fn visible_characters(source: &str, style: Style) -> impl Iterator<Item = (usize, usize)> {
    let mut at = usize::from(matches!(style, Style::SingleQuoted | Style::DoubleQuoted));
    std::iter::from_fn(move || {
        loop {
            let rest = source.get(at..)?;
            let (len, blank) = match (rest.chars().next()?, style) {
                ('\'', Style::SingleQuoted) => (2, false),
                ('\\', Style::DoubleQuoted) => escape(rest)?,
                (other, _) => (other.len_utf8(), other.is_whitespace()),
            };
            let start = at;
            at += len;
            if !blank {
                return source.is_char_boundary(at).then_some((start, at));
            }
        }
    })
}

/// The length of the escape that starts `text`, and whether it denotes white space.
fn escape(text: &str) -> Option<(usize, bool)> {
    let len = match text.as_bytes().get(1)? {
        b'x' => 4,
        b'u' => 6,
        b'U' => 10,
        letter => return Some((2, b"ntrvf \t\nN_LP".contains(letter))),
    };
    let code = u32::from_str_radix(text.get(2..len)?, 16).ok()?;
    Some(char::from_u32(code).map_or((12, false), |c| (len, c.is_whitespace())))
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Document").field("line", &self.line).field("value", &self.value).finish()
    }
}
