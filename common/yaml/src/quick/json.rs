//! Writes what the quick reader reads as JSON text, without building a tree.

use std::ops::Range;

use memchr::memchr3_iter;
use serde_json::{Map, Value};

use super::{Result, Sink, Stop, read, require};
use crate::{Chunk, Location, MAX_DEPTH, document::Style, scalar::Plain, tree::Scalar};

struct Writer<'a> {
    out: String,
    /// For each open collection, whether it is a map, and how many keys and values it has so far.
    open: Vec<(bool, usize)>,
    wanted: &'a [&'a str],
    /// The keys of the outermost map that are `wanted`, and where in `out` their values are.
    found: Vec<(String, Range<usize>)>,
}

/// The JSON of a chunk that is a map, and the entries of that map whose keys are `wanted`.
pub(crate) fn to_json(chunk: &Chunk, wanted: &[&str]) -> Option<(String, Map<String, Value>)> {
    let out = String::with_capacity(chunk.text.len());
    let mut writer = Writer { out, open: Vec::new(), wanted, found: Vec::new() };
    read(chunk, &mut writer).ok()?;
    let Writer { out, found, .. } = writer;
    let entry = |(key, at): (_, Range<_>)| Some((key, serde_json::from_str(out.get(at)?).ok()?));
    let entries = found.into_iter().map(entry).collect::<Option<_>>()?;
    out.starts_with('{').then_some((out, entries))
}

impl Writer<'_> {
    /// Writes what comes before the next node, and tells whether that is a key.
    fn separate(&mut self) -> bool {
        let Some((is_map, count)) = self.open.last_mut() else { return false };
        let is_key = *is_map && count.is_multiple_of(2);
        if *count > 0 {
            self.out.push(if *is_map && !is_key { ':' } else { ',' });
        }
        *count += 1;
        is_key
    }

    fn end_value(&mut self) {
        if let ([_], Some((_, at))) = (&self.open[..], self.found.last_mut())
            && at.end == 0
        {
            at.end = self.out.len();
        }
    }

    fn string(&mut self, text: &str) {
        // A fold, unlike `any`, is vectorized.
        if text.bytes().fold(false, |any, byte| any | ((byte < b' ') & (byte != b'\n'))) {
            return self.out.push_str(&Value::from(text).to_string());
        }
        self.out.push('"');
        let mut copied = 0;
        for at in memchr3_iter(b'"', b'\\', b'\n', text.as_bytes()) {
            let byte = text.as_bytes()[at];
            self.out.push_str(&text[copied..at]);
            self.out.extend(['\\', if byte == b'\n' { 'n' } else { byte.into() }]);
            copied = at + 1;
        }
        self.out.push_str(&text[copied..]);
        self.out.push('"');
    }
}

impl Sink for Writer<'_> {
    fn scalar(&mut self, Scalar { text, resolved, style, .. }: Scalar, _: Location) -> Result {
        if self.separate() {
            require(resolved == Plain::Text && !(style == Style::Plain && text == "<<"))?;
            self.string(&text);
            if self.open.len() == 1 && self.wanted.contains(&&*text) {
                self.found.push((text.into(), self.out.len() + ":".len()..0));
            }
            return Ok(());
        } else if resolved == Plain::Text {
            self.string(&text);
        } else {
            self.out += &resolved.into_value(text).or(Err(Stop::Unsupported))?.to_string();
        }
        self.end_value();
        Ok(())
    }

    fn open(&mut self, is_map: bool, _: Location) -> Result {
        self.separate();
        self.out.push(if is_map { '{' } else { '[' });
        self.open.push((is_map, 0));
        require(self.open.len() <= MAX_DEPTH)
    }

    fn close(&mut self) -> Result {
        self.out.extend(self.open.pop().map(|(is_map, _)| if is_map { '}' } else { ']' }));
        self.end_value();
        Ok(())
    }
}
