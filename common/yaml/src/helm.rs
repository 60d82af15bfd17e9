//! YAML as Helm reads it.
//!
//! Helm's parser is a translation of libyaml, which takes much that YAML 1.2 does not, such as a
//! quoted string whose lines are not indented. The text that charts render relies on that, and on
//! the last of two equal keys winning.

use std::{collections::BTreeMap, io::Read};

use libyaml_safer::{Event, EventData, Mark, Parser, ScalarStyle, Scanner};
use serde_json::{Map, Value};

use crate::{
    Chunk, Document, Error, Location,
    document::Style,
    quick,
    scalar::{self, Plain},
    split,
    tree::{Builder, Scalar},
    yaml,
};

/// Reads the first document of `text`, and ignores the rest. An empty or null one is `None`.
pub fn read(text: &str) -> Result<Option<Document>, Error> {
    let chunk = Chunk::whole(text);
    let mut builder = Builder::new(text, chunk.alias_budget(), None);
    builder.allows_repeats = true;
    if !is_simple(&chunk) || quick::read(&chunk, &mut builder).is_err() {
        builder.restart();
        read_fully(text, &mut builder)?;
    }
    Ok(builder.finish().pop())
}

/// The map that [`read`] gives as JSON text, and its entries with the keys `wanted`. This is quicker,
/// but gives `None` unless `text` is valid and ordinary. If a key repeats, it does in the JSON too.
pub fn to_json(text: &str, wanted: &[&str]) -> Option<(String, Map<String, Value>)> {
    quick::to_json(&Some(Chunk::whole(text)).filter(is_simple)?, wanted)
}

/// Whether the quick reader knows all of the chunk's characters.
fn is_simple(chunk: &Chunk) -> bool {
    memchr::memchr(b'\r', chunk.text.as_bytes()).is_none()
        && yaml::check_characters(chunk).is_ok_and(|separators| separators.is_empty())
}

/// Reads a file of values. If it has several documents, each is merged over the earlier ones.
pub fn read_values(text: &str) -> Result<Map<String, Value>, Error> {
    let mut values = Map::new();
    for chunk in split(text) {
        let place = |error: Error| Error { line: error.line + chunk.line - 1, ..error };
        match read(chunk.text).map_err(place)? {
            Some(Document { value: Value::Object(upper), .. }) => merge(&mut values, upper),
            Some(other) => return Err(place(Error::new("values must be a map", other.locate("")))),
            None => {}
        }
    }
    Ok(values)
}

fn merge(lower: &mut Map<String, Value>, upper: Map<String, Value>) {
    for (key, value) in upper {
        match (lower.get_mut(&key), value) {
            (Some(Value::Object(lower)), Value::Object(upper)) => merge(lower, upper),
            (_, value) => drop(lower.insert(key, value)),
        }
    }
}

/// Whether `text` would be read as a string without quotes, and not as a number, a boolean or null.
pub fn is_plain_text(text: &str) -> bool {
    scalar::resolve(text) == Plain::Text
}

fn locate(mark: Mark) -> Location {
    Location { line: mark.line as u32 + 1, column: mark.column as u32 + 1 }
}

/// Refuses a tag that ends in a comma, as in `[!a, b]`, at which the parser panics. Whether a `!`
/// starts a tag shows in a copy that has another character for each such comma.
fn check_tags(text: &str) -> Result<(), Error> {
    let (mut follows_mark, mut is_changed) = (false, false);
    let disarm = |it: char| {
        follows_mark = it == '!' || (follows_mark && !it.is_whitespace());
        is_changed |= follows_mark && it == ',';
        if follows_mark && it == ',' { '^' } else { it }
    };
    let copy: String = text.chars().map(disarm).chain(['\n']).collect();
    let mut scanner = Scanner::new();
    scanner.set_input(copy.as_bytes());
    match is_changed.then(|| scanner.find_map(Result::err)).flatten() {
        Some(error) if error.context() == Some("while scanning a tag") => {
            let at = error.problem_mark().map_or(Location::START, locate);
            Err(Error::new("a value that starts with `!` needs quotes", at))
        }
        _ => Ok(()),
    }
}

pub(crate) fn read_fully(text: &str, builder: &mut Builder) -> Result<(), Error> {
    let mut marked = text.split('!').skip(1).filter_map(|it| it.split(char::is_whitespace).next());
    if marked.any(|word| word.contains(',')) {
        check_tags(text)?;
    }
    let (mut parser, mut anchors, mut count) = (Parser::new(), BTreeMap::new(), 0);
    // The parser panics at a block scalar that ends without a line break, so the text gets one.
    let last_line = text.rsplit(['\n', '\r']).next().filter(|line| !line.is_empty());
    parser.set_input(text.as_bytes().chain(if last_line.is_some() { &b"\n"[..] } else { &[] }));
    let line_count = text.lines().count();
    loop {
        let Event { data, start_mark, end_mark, .. } = parser.parse().map_err(|error| {
            Error::new(error.problem(), error.problem_mark().map_or(Location::START, locate))
        })?;
        let at = locate(start_mark);
        // The builder knows an anchor by a number, and 0 stands for none.
        let mut number = |anchor: Option<String>| {
            count += 1;
            anchor.map(|name| anchors.insert(name, count)).map_or(0, |_| count)
        };
        match data {
            EventData::Scalar { anchor, tag, mut value, style, .. } => {
                let style = match style {
                    ScalarStyle::Plain => Style::Plain,
                    ScalarStyle::SingleQuoted => Style::SingleQuoted,
                    ScalarStyle::DoubleQuoted => Style::DoubleQuoted,
                    _ => Style::Block,
                };
                let is_last = style == Style::Block && end_mark.line as usize >= line_count;
                if let Some(line) = last_line.filter(|_| is_last)
                    && let Some(rest) = value.strip_suffix('\n')
                    && (!line.trim_start().is_empty() || rest.ends_with(['\n', ' ']))
                {
                    value.pop();
                }
                let (text, byte) = (value.into(), start_mark.index as usize);
                let mut scalar = Scalar { text, resolved: Plain::Text, style, tagged: false, byte };
                if let Some(tag) = tag {
                    yaml::apply_tag(tag.strip_prefix(yaml::STANDARD_TAGS), tag == "!", &mut scalar)
                        .map_err(|message| Error::new(message, at))?;
                } else if style == Style::Plain {
                    scalar.resolved = scalar::resolve(&scalar.text);
                }
                builder.scalar(scalar, number(anchor), at)?;
            }
            EventData::SequenceStart { anchor, .. } => builder.open_list(number(anchor), at)?,
            EventData::MappingStart { anchor, .. } => builder.open_map(number(anchor), at)?,
            EventData::SequenceEnd | EventData::MappingEnd => builder.close()?,
            EventData::Alias { anchor } => match anchors.get(&anchor) {
                Some(number) => builder.alias(*number, at)?,
                None => return Err(Error::new("an alias has no anchor above it", at)),
            },
            EventData::DocumentEnd { .. } | EventData::StreamEnd => return Ok(()),
            EventData::StreamStart { .. } | EventData::DocumentStart { .. } => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_comma_after_an_exclamation_mark_is_refused_only_where_it_ends_a_tag() {
        let error = read("a: 1\nb: [!c, d]").err().unwrap();
        assert_eq!((&*error.message, error.line), ("a value that starts with `!` needs quotes", 2));
        let value = read("a: ['!b,', c!, d]\r\ne: |\n  [!f, g]").unwrap().unwrap().value;
        assert_eq!(value, json!({"a": ["!b,", "c!", "d"], "e": "[!f, g]"}));
    }
}
