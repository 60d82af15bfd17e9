//! Finds known values in text, whole or in part, in time that is linear in both.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ops::Range,
};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use base64::{Engine, prelude::BASE64_STANDARD};

use super::{
    MASK,
    names::{is_ordinary, is_random},
    patterns::{self, Genre},
    quoting::{self, Folded},
};

/// A shorter value is in any text by chance.
const SHORTEST: usize = 4;
/// The shortest part of a value that is recognized. A shorter value has to stand as a word.
const WINDOW: usize = 8;
/// This much of a value is a quotation, whatever it looks like and whatever surrounds it.
const CERTAIN: usize = 32;
/// Of a longer value only every `STRIDE`th window is kept, which still finds what is `CERTAIN`.
const LONG: usize = 256;
const STRIDE: usize = 16;
/// How often a value is unpacked: a Secret's base64, a login in that file, its base64, its half.
const DEPTH: usize = 4;
/// Secrets hold settings too. To blank these words would garble a message, and tell the value.
const COMMON: [&str; 27] = [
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
pub(super) struct Known {
    /// Folded, and each with whether it is a file or a sentence, whose words are in other text too.
    values: Vec<(Vec<u8>, bool)>,
    /// The values that are neither short nor long.
    whole: Option<AhoCorasick>,
    /// The first value that has a window, and where.
    windows: HashMap<[u8; WINDOW], (usize, usize)>,
    /// Up to a window of each value's start, with whether that is all of some value.
    starts: HashMap<Vec<u8>, bool>,
    public: HashSet<Vec<u8>>,
}

impl Known {
    pub(super) fn new(secrets: &BTreeSet<String>, public: &BTreeSet<String>) -> Self {
        let public = public.iter().map(String::as_str).chain(COMMON);
        let public: HashSet<_> =
            public.map(|name| name.to_ascii_lowercase().into_bytes()).collect();
        let mut all = BTreeSet::new();
        secrets.iter().for_each(|secret| unpack(secret.as_bytes(), DEPTH, &mut all));
        let folded = all.into_iter().map(|value| Folded::new(&value).bytes.trim_ascii().to_vec());
        let is_sought =
            |it: &Vec<u8>| it.len() >= SHORTEST && !public.contains(&it.to_ascii_lowercase());
        let with_genre = |value: Vec<u8>| {
            let is_text = value.contains(&b' ') || value.starts_with(b"{");
            (value, is_text)
        };
        let mut values: Vec<_> = folded.filter(is_sought).map(with_genre).collect();
        // A password keeps its windows from the file that it is also in.
        values.sort_by_key(|(value, _)| value.len());

        let (mut windows, mut starts) = (HashMap::new(), HashMap::<_, bool>::new());
        for (index, (value, _)) in values.iter().enumerate() {
            for length in SHORTEST..WINDOW.min(value.len() + 1) {
                *starts.entry(value[..length].to_vec()).or_default() |= length == value.len();
            }
            for at in (0..value.len()).step_by(if value.len() > LONG { STRIDE } else { 1 }) {
                if let Some(window) = value[at..].first_chunk::<WINDOW>() {
                    windows.entry(*window).or_insert((index, at));
                }
            }
        }
        let middling =
            values.iter().map(|it| &it.0).filter(|it| (WINDOW..=LONG).contains(&it.len()));
        let whole = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .match_kind(MatchKind::LeftmostLongest)
            .build(middling);
        Self { whole: whole.ok(), values, windows, starts, public }
    }

    /// The places in `text` that quote a value. They may overlap.
    pub(super) fn find(&self, text: &str) -> Vec<Range<usize>> {
        if self.values.is_empty() {
            return Vec::new();
        }
        let folded = Folded::new(text.as_bytes());
        let mut places = self.find_plain(&folded.bytes);
        let is_secret = |bytes: &[u8]| !self.find_plain(&Folded::new(bytes).bytes).is_empty();
        places.extend(quoting::encoded(&folded.bytes, is_secret));
        places.into_iter().map(|place| folded.locate(place)).collect()
    }

    fn find_plain(&self, text: &[u8]) -> Vec<Range<usize>> {
        let whole = self.whole.iter().flat_map(|all| all.find_iter(text));
        let mut places: Vec<_> = whole.map(|found| found.range()).collect();
        self.find_short(text, &mut places);
        self.find_parts(text, &mut places);
        places
    }

    /// Short values that stand as words, and the few bytes of any value that an ellipsis leaves.
    fn find_short(&self, text: &[u8], places: &mut Vec<Range<usize>>) {
        let is_edge = |at: usize| at == 0 || !is_word(text, at - 1) || !is_word(text, at);
        for start in (0..text.len()).filter(|at| is_edge(*at)) {
            for end in
                (start + SHORTEST..(start + WINDOW).min(text.len() + 1)).filter(|at| is_edge(*at))
            {
                let found = self.starts.get(&text[start..end]);
                if found.is_some_and(|is_whole| *is_whole || is_cut(&text[end..])) {
                    places.push(start..end);
                }
            }
        }
    }

    fn find_parts(&self, text: &[u8], places: &mut Vec<Range<usize>>) {
        let mut at = 0;
        while let Some(window) = text.get(at..).and_then(<[u8]>::first_chunk::<WINDOW>) {
            let Some(&(index, offset)) = self.windows.get(window) else {
                at += 1;
                continue;
            };
            let (value, is_text) = &self.values[index];
            let is_same = |(one, other): &(&u8, &u8)| one == other;
            let behind = text[..at].iter().rev().zip(value[..offset].iter().rev());
            let behind = behind.take(LONG).take_while(is_same).count();
            let ahead = text[at..].iter().zip(&value[offset..]).take_while(is_same).count();
            let shared = &text[at - behind..at + ahead];
            let start = at + ahead - shared.trim_ascii_start().len();
            let end = start + shared.trim_ascii().len();

            let (part, is_start) = (&text[start..end], behind == offset);
            // What goes on as a word is another value that merely looks alike.
            let is_inside_a_word = is_word(text, end) || (start > 0 && is_word(text, start - 1));
            let is_telling = (is_start && (is_cut(&text[end..]) || 2 * part.len() >= value.len()))
                || 3 * part.len() >= 2 * value.len()
                || (!is_text && (part.len() >= 20 || !is_ordinary(part)));
            if part.len() >= CERTAIN || (!is_inside_a_word && is_telling && !self.is_public(part)) {
                places.push(start..end);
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

fn is_cut(rest: &[u8]) -> bool {
    rest.starts_with("…".as_bytes()) || rest.starts_with(b"...")
}

/// Adds `value` and the secrets inside it, which can be quoted on their own.
fn unpack(value: &[u8], depth: usize, all: &mut BTreeSet<Vec<u8>>) {
    let value = value.trim_ascii();
    if value.len() < SHORTEST || !all.insert(value.to_vec()) || depth == 0 {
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
    patterns::find(text, Genre::Data).into_iter().for_each(|place| inner(&value[place]));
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
        // What followed `password=` runs to the end of its line, and starts with the password.
        let is_name = word.contains(['/', '.', ':']) || word.len() < 12;
        if is_random(word) && (index == 0 || !is_name) {
            inner(word.as_bytes());
        }
    }
}
