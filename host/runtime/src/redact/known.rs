//! Finds known secrets in text, whole or in part, in time that is linear in both sizes.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ops::Range,
};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use base64::{Engine, prelude::BASE64_STANDARD};

use super::{
    names::{is_plain_words, is_random},
    patterns,
    quoting::{self, Unescaped},
    text::{MASK, TextKind},
};

/// A shorter value appears in most texts by chance.
const MIN_BYTES: usize = 4;
/// The shortest part of a value that is recognized. A shorter value must be a whole word.
const WINDOW: usize = 8;
/// A match of this length is masked, whatever it looks like and whatever surrounds it.
const CERTAIN_MATCH_BYTES: usize = 32;
/// For a longer value, only every `STRIDE`th window is indexed, which still finds every match of
/// `CERTAIN_MATCH_BYTES`.
const LONG_BYTES: usize = 256;
const STRIDE: usize = 16;
/// How many levels of a value are unpacked: for example a Secret's base64, a login in that file,
/// the login's base64, and its password.
const MAX_DEPTH: usize = 4;
/// Secrets also hold ordinary settings. Masking these words would garble a message, and so reveal
/// the value.
const COMMON_WORDS: [&str; 27] = [
    "true",
    "false",
    "null",
    "none",
    "http",
    "https",
    "default",
    "enabled",
    "disabled",
    "admin",
    "root",
    "user",
    "name",
    "value",
    "data",
    "test",
    "info",
    "debug",
    "error",
    "password",
    "secret",
    "token",
    "localhost",
    "postgres",
    "mysql",
    "production",
    MASK,
];

#[derive(Clone)]
pub(super) struct SecretIndex {
    /// Each unescaped value, and whether it is a file or a sentence, which has common words.
    values: Vec<(Vec<u8>, bool)>,
    /// Matches whole values of `WINDOW` to `LONG_BYTES` bytes.
    whole: Option<AhoCorasick>,
    /// For each window, the first value that contains it and the offset in that value.
    windows: HashMap<[u8; WINDOW], (usize, usize)>,
    /// The prefixes of values that are shorter than a window, and whether each is a whole value.
    starts: HashMap<Vec<u8>, bool>,
    public: HashSet<Vec<u8>>,
}

impl SecretIndex {
    pub(super) fn new(secrets: &BTreeSet<String>, public: &BTreeSet<String>) -> Self {
        let public = public.iter().map(String::as_str).chain(COMMON_WORDS);
        let public: HashSet<_> =
            public.map(|name| name.to_ascii_lowercase().into_bytes()).collect();
        let mut all = BTreeSet::new();
        secrets.iter().for_each(|secret| unpack(secret.as_bytes(), MAX_DEPTH, &mut all));
        let folded =
            all.into_iter().map(|value| Unescaped::new(&value).bytes.trim_ascii().to_vec());
        let is_searched =
            |it: &Vec<u8>| it.len() >= MIN_BYTES && !public.contains(&it.to_ascii_lowercase());
        let with_is_text = |value: Vec<u8>| {
            let is_text = value.contains(&b' ') || value.starts_with(b"{");
            (value, is_text)
        };
        let mut values: Vec<_> = folded.filter(is_searched).map(with_is_text).collect();
        // Shorter values go first, so that a window maps to a password rather than to its file.
        values.sort_by_key(|(value, _)| value.len());

        let (mut windows, mut starts) = (HashMap::new(), HashMap::<_, bool>::new());
        for (index, (value, _)) in values.iter().enumerate() {
            for length in MIN_BYTES..WINDOW.min(value.len() + 1) {
                *starts.entry(value[..length].to_vec()).or_default() |= length == value.len();
            }
            for at in (0..value.len()).step_by(if value.len() > LONG_BYTES { STRIDE } else { 1 }) {
                if let Some(window) = value[at..].first_chunk::<WINDOW>() {
                    windows.entry(*window).or_insert((index, at));
                }
            }
        }
        let medium =
            values.iter().map(|it| &it.0).filter(|it| (WINDOW..=LONG_BYTES).contains(&it.len()));
        let whole = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .match_kind(MatchKind::LeftmostLongest)
            .build(medium);
        Self { whole: whole.ok(), values, windows, starts, public }
    }

    /// The ranges of `text` that contain a secret. They may overlap.
    pub(super) fn find(&self, text: &str) -> Vec<Range<usize>> {
        if self.values.is_empty() {
            return Vec::new();
        }
        let folded = Unescaped::new(text.as_bytes());
        let mut ranges = self.find_plain(&folded.bytes);
        let is_secret = |bytes: &[u8]| !self.find_plain(&Unescaped::new(bytes).bytes).is_empty();
        ranges.extend(quoting::encoded(&folded.bytes, is_secret));
        ranges.into_iter().map(|range| folded.locate(range)).collect()
    }

    fn find_plain(&self, text: &[u8]) -> Vec<Range<usize>> {
        let whole = self.whole.iter().flat_map(|all| all.find_iter(text));
        let mut ranges: Vec<_> = whole.map(|found| found.range()).collect();
        self.find_short(text, &mut ranges);
        self.find_parts(text, &mut ranges);
        ranges
    }

    /// Finds short values that are whole words, and short prefixes that end in an ellipsis.
    fn find_short(&self, text: &[u8], ranges: &mut Vec<Range<usize>>) {
        let is_boundary = |at: usize| at == 0 || !is_word(text, at - 1) || !is_word(text, at);
        for start in (0..text.len()).filter(|at| is_boundary(*at)) {
            let ends = start + MIN_BYTES..(start + WINDOW).min(text.len() + 1);
            for end in ends.filter(|at| is_boundary(*at)) {
                let found = self.starts.get(&text[start..end]);
                if found.is_some_and(|is_whole| *is_whole || starts_with_ellipsis(&text[end..])) {
                    ranges.push(start..end);
                }
            }
        }
    }

    fn find_parts(&self, text: &[u8], ranges: &mut Vec<Range<usize>>) {
        let mut at = 0;
        while let Some(window) = text.get(at..).and_then(<[u8]>::first_chunk::<WINDOW>) {
            let Some(&(index, offset)) = self.windows.get(window) else {
                at += 1;
                continue;
            };
            let (value, is_text) = &self.values[index];
            let is_same = |(one, other): &(&u8, &u8)| one == other;
            let behind = text[..at].iter().rev().zip(value[..offset].iter().rev());
            let behind = behind.take(LONG_BYTES).take_while(is_same).count();
            let ahead = text[at..].iter().zip(&value[offset..]).take_while(is_same).count();
            let shared = &text[at - behind..at + ahead];
            let start = at + ahead - shared.trim_ascii_start().len();
            let end = start + shared.trim_ascii().len();

            let (part, is_start) = (&text[start..end], behind == offset);
            // A match inside a longer word is a different value that only looks similar.
            let is_inside_a_word = is_word(text, end) || (start > 0 && is_word(text, start - 1));
            let is_significant = (is_start
                && (starts_with_ellipsis(&text[end..]) || 2 * part.len() >= value.len()))
                || 3 * part.len() >= 2 * value.len()
                || (!is_text && (part.len() >= 20 || !is_plain_words(part)));
            if part.len() >= CERTAIN_MATCH_BYTES
                || (!is_inside_a_word && is_significant && !self.is_public(part))
            {
                ranges.push(start..end);
            }
            at += ahead + 1 - WINDOW;
        }
    }

    fn is_public(&self, part: &[u8]) -> bool {
        let part = String::from_utf8_lossy(part).to_ascii_lowercase();
        self.public.contains(part.trim_matches(|c: char| !c.is_alphanumeric()).as_bytes())
    }
}

fn is_word(text: &[u8], at: usize) -> bool {
    text.get(at).is_some_and(u8::is_ascii_alphanumeric)
}

fn starts_with_ellipsis(rest: &[u8]) -> bool {
    rest.starts_with("…".as_bytes()) || rest.starts_with(b"...")
}

/// Adds `value` and the secrets inside it, which can be quoted on their own.
fn unpack(value: &[u8], depth: usize, all: &mut BTreeSet<Vec<u8>>) {
    let value = value.trim_ascii();
    if value.len() < MIN_BYTES || !all.insert(value.to_vec()) || depth == 0 {
        return;
    }
    let Ok(text) = str::from_utf8(value) else { return };
    let mut inner = |part: &[u8]| unpack(part, depth - 1, all);
    if let Ok(decoded) = BASE64_STANDARD.decode(text) {
        if decoded.len() >= WINDOW || str::from_utf8(&decoded).is_ok() {
            inner(&decoded);
        }
        return;
    }
    patterns::find(text, TextKind::Data).into_iter().for_each(|range| inner(&value[range]));
    let is_gap = |c: char| c.is_whitespace() || matches!(c, '"' | '\'' | ',' | ';' | '&' | '=');
    if !text.contains(is_gap) {
        // A login, as `user:password`.
        if let Some((_, password)) = text.split_once(':')
            && is_random(password)
        {
            inner(password.as_bytes());
        }
        return;
    }
    for (index, word) in text.split(is_gap).enumerate() {
        // An unquoted value runs to the end of its line, so its first word is the password.
        let is_name = word.contains(['/', '.', ':']) || word.len() < 12;
        if is_random(word) && (index == 0 || !is_name) {
            inner(word.as_bytes());
        }
    }
}
