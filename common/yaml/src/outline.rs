//! Finds the top-level keys of a document that does not parse.
//!
//! kubectl accepts some text that this crate refuses, such as a duplicate key, so a parse error
//! does not prove that a file is not a manifest.

use std::collections::BTreeSet;

use granit_parser::{ErrorKind, Event, Parser, ScanError, StructureStyle};

use crate::{Chunk, json, scalar, yaml::template_start};

/// Where reading the top-level map ended.
enum End {
    Closed,
    /// At a template's tag, which kubectl refuses too.
    Template,
    Broken,
}

pub(crate) fn may_have_keys(chunk: &Chunk, keys: &[&str]) -> bool {
    // For kubectl these characters end a line, and therefore a comment.
    let text = chunk.text.replace(['\u{85}', '\u{2028}', '\u{2029}'], "\n");
    let (top, end) = top_level_keys(&text);
    let is_found = |key: &&str| top.contains(*key);
    let is_plausible = |key: &&str| is_found(key) || is_written_as_key(&text, key);
    match end {
        End::Closed if !top.contains("<<") => keys.iter().all(is_found),
        // kubectl accepts a whole JSON object before it looks at what follows.
        End::Template if matches!(json::check(chunk), json::Syntax::Other) => false,
        _ => keys.iter().all(is_plausible),
    }
}

fn top_level_keys(text: &str) -> (BTreeSet<String>, End) {
    let (mut keys, mut depth, mut is_key) = (BTreeSet::new(), 0_usize, true);
    for next in Parser::new_from_str(text) {
        let (event, span) = match next {
            Ok(next) => next,
            Err(error) if is_at_template(text, &error) => return (keys, End::Template),
            Err(_) => return (keys, End::Broken),
        };
        let source = span.start.byte_offset().and_then(|byte| text.get(byte..)).unwrap_or_default();
        match event {
            Event::MappingStart(StructureStyle::Flow, ..) if source.starts_with("{{") => {
                return (keys, End::Template);
            }
            Event::SequenceStart(..) | Event::Scalar(..) if depth == 0 => break,
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                depth += 1;
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd if depth <= 1 => break,
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            Event::Scalar(key, _, _, tag) if depth == 1 && is_key => {
                keys.extend(tag.and_then(|_| scalar::binary(&key).ok()));
                keys.insert(key.into_owned());
            }
            Event::Scalar(..) | Event::Alias(_) => {}
            _ => continue,
        }
        is_key ^= depth == 1;
    }
    (keys, End::Closed)
}

/// The parser reads a line that holds only a template tag as a key, and reports the missing `:` on
/// a later line.
fn is_at_template(text: &str, error: &ScanError) -> bool {
    let lookback = if matches!(error.kind(), ErrorKind::SimpleKeyExpected) { 2 } else { 1 };
    let lines: Vec<_> = text.lines().take(error.marker().line()).collect();
    let filled = lines.iter().rev().filter(|line| !line.trim().is_empty());
    filled.take(lookback).any(|line| template_start(line).is_some())
}

/// Whether `key:` or `"key":` occurs anywhere, other than inside a longer word or string.
fn is_written_as_key(text: &str, key: &str) -> bool {
    ["", "\"", "'"].iter().any(|quote| {
        text.match_indices(&format!("{quote}{key}{quote}")).any(|(at, written)| {
            let before = text[..at].chars().next_back();
            before.is_none_or(|c| c.is_whitespace() || matches!(c, '{' | ','))
                && text[at + written.len()..].trim_start().starts_with(':')
        })
    })
}
