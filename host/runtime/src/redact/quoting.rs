//! Undoes the ways in which programs quote a value, so that one search finds them all.

use std::{ops::Range, sync::LazyLock};

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use regex::bytes::Regex;

use super::text::compile;

const LENIENT: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);
/// A word this long may have other text before its base64, as a path has.
const UNALIGNED_BYTES: usize = 16;

static WORD: LazyLock<Regex> = LazyLock::new(|| compile(r"[\w+/-]{6,}={0,2}"));
/// Go's `[104 105 …]` and `[]byte{0x68, 0x69, …}`, and their like in JSON and Rust.
static BYTE_LIST: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"\b(?:0x[0-9a-fA-F]{1,2}|[0-9]{1,3})(?:(?:, ?| )(?:0x[0-9a-fA-F]{1,2}|[0-9]{1,3})){3,}\b",
    )
});

/// Text without its escapes, and with each stretch of white space as one space.
///
/// Secrets and text are both converted, so it does not matter how often either was escaped.
pub(super) struct Unescaped {
    pub(super) bytes: Vec<u8>,
    /// Each byte's offset in the original text, followed by that text's length.
    starts: Vec<usize>,
}

impl Unescaped {
    pub(super) fn new(text: &[u8]) -> Self {
        if !text.contains(&b'%') {
            return Self::without(b'\\', text);
        }
        // A URL's escapes go first, since one of them can stand for a backslash.
        let outer = Self::without(b'%', text);
        let mut inner = Self::without(b'\\', &outer.bytes);
        inner.starts.iter_mut().for_each(|start| *start = outer.starts[*start]);
        inner
    }

    /// Undoes the escapes that start with `escape_char`.
    fn without(escape_char: u8, text: &[u8]) -> Self {
        let (mut bytes, mut starts, mut at) = (Vec::new(), Vec::new(), 0);
        while at < text.len() {
            let mut buffer = [0; 4];
            let (unit, length) = match text[at] == escape_char {
                true => unescape(&text[at..], &mut buffer),
                false => (&text[at..=at], 1),
            };
            for byte in unit {
                let byte = if byte.is_ascii_control() { b' ' } else { *byte };
                // YAML and SQL double an apostrophe.
                if !(matches!(byte, b' ' | b'\'') && bytes.last() == Some(&byte)) {
                    bytes.push(byte);
                    starts.push(at);
                }
            }
            at += length;
        }
        starts.push(text.len());
        Self { bytes, starts }
    }

    /// Maps a range of the unescaped bytes to the original text.
    pub(super) fn locate(&self, range: Range<usize>) -> Range<usize> {
        self.starts[range.start]..self.starts[range.end]
    }
}

/// The bytes that the escape at the start of `text` stands for, and how long it is.
fn unescape<'a>(text: &'a [u8], buffer: &'a mut [u8; 4]) -> (&'a [u8], usize) {
    let escapes = text.iter().take_while(|byte| **byte == b'\\').count();
    let hex = |digits: usize| {
        let found = text.get(escapes + 1..escapes + 1 + digits)?;
        found.iter().try_fold(0, |sum, digit| Some((sum << 4) | char::from(*digit).to_digit(16)?))
    };
    let digits = match (escapes, text.get(escapes)) {
        (_, None) => return (&[], escapes),
        (0, _) | (_, Some(b'x')) => 2,
        (_, Some(b'u')) => 4,
        (_, Some(b'U')) => 8,
        (_, Some(b'n' | b'r' | b't' | b'f' | b'v' | b'a' | b'b')) => return (b" ", escapes + 1),
        _ => 0,
    };
    match (digits, hex(digits).and_then(char::from_u32)) {
        (2, Some(byte)) => {
            buffer[0] = byte as u8;
            (&buffer[..1], escapes + 3)
        }
        (4 | 8, Some(letter)) => (letter.encode_utf8(buffer).as_bytes(), escapes + 1 + digits),
        _ => (&text[escapes..=escapes], escapes + 1),
    }
}

/// Decodes base64 that has no padding, and may have been cut.
pub(super) fn base64(word: &[u8]) -> Option<Vec<u8>> {
    LENIENT.decode(&word[..word.len() - usize::from(word.len() % 4 == 1)]).ok()
}

/// The ranges of `text` that are base64, hex or a list of bytes, and whose content `is_secret`.
pub(super) fn encoded(text: &[u8], is_secret: impl Fn(&[u8]) -> bool) -> Vec<Range<usize>> {
    let words = WORD.find_iter(text).filter(|word| {
        let standard = |byte: &u8| match byte {
            b'-' => Some(b'+'),
            b'_' => Some(b'/'),
            b'=' => None,
            other => Some(*other),
        };
        let word: Vec<_> = word.as_bytes().iter().filter_map(standard).collect();
        let decoded = |skipped: usize| base64(&word[skipped..]);
        let alignments = if word.len() < UNALIGNED_BYTES { 1 } else { 4 };
        (0..alignments).filter_map(decoded).chain(hex::decode(&word).ok()).any(|it| is_secret(&it))
    });
    let lists = BYTE_LIST.find_iter(text).filter(|list| {
        let byte = |number: &str| match number.strip_prefix("0x") {
            Some(digits) => u8::from_str_radix(digits, 16).ok(),
            None => number.parse().ok(),
        };
        let list = String::from_utf8_lossy(list.as_bytes());
        is_secret(&list.split([',', ' ']).filter_map(byte).collect::<Vec<_>>())
    });
    words.chain(lists).map(|found| found.range()).collect()
}
