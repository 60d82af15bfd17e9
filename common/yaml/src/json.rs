//! JSON, which kubectl tries first, and which differs from YAML in small ways.

use std::borrow::Cow;

use memchr::memchr2;
use serde::de::IgnoredAny;

use crate::{
    Chunk, Error, Location,
    document::Style,
    scalar::{self, Plain},
    tree::{Builder, Scalar},
};

pub(crate) enum Syntax {
    /// One or more JSON values, and nothing else.
    Json,
    /// Valid JSON followed by something else. The whole may still be valid YAML.
    Broken(Error),
    Other,
}

pub(crate) fn check(chunk: &Chunk) -> Syntax {
    if !chunk.text.trim_ascii_start().starts_with(['{', '[']) {
        return Syntax::Other;
    }
    let values = serde_json::Deserializer::from_str(chunk.text).into_iter::<IgnoredAny>();
    match values.enumerate().find_map(|(index, value)| Some((index, value.err()?))) {
        None => Syntax::Json,
        Some((0, _)) => Syntax::Other,
        Some((_, error)) => {
            let line = chunk.line + (error.line() as u32).saturating_sub(1);
            let at = Location { line, column: (error.column() as u32).max(1) };
            Syntax::Broken(Error::new("what follows the JSON object is not valid JSON", at))
        }
    }
}

/// Reads text that [`check`] accepted, recording the locations that `serde_json` does not give.
pub(crate) fn read(chunk: &Chunk, builder: &mut Builder) -> Result<(), Error> {
    let (text, bytes) = (chunk.text, chunk.text.as_bytes());
    let (mut byte, mut at) = (0, chunk.start());
    while let Some(first) = bytes.get(byte) {
        let mut end = byte + 1;
        match first {
            b'{' => builder.open_map(0, at)?,
            b'[' => builder.open_list(0, at)?,
            b'}' | b']' => builder.close()?,
            b',' | b':' | b' ' | b'\t' | b'\n' | b'\r' => {
                end += bytes[end..].iter().take_while(|byte| **byte == b' ').count();
            }
            b'"' => {
                let text = string(text, byte, &mut end)
                    .ok_or_else(|| Error::new("a string has half of a surrogate pair", at))?;
                let style = Style::DoubleQuoted;
                let scalar = Scalar { text, resolved: Plain::Text, style, tagged: false, byte };
                builder.scalar(scalar, 0, at)?;
            }
            _ => {
                let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
                end += bytes[end..].iter().take_while(in_word).count();
                let text = Cow::Borrowed(&text[byte..end]);
                let resolved = scalar::resolve(&text);
                if resolved == Plain::Text {
                    return Err(Error::new("a number is too large", at));
                }
                let scalar = Scalar { text, resolved, style: Style::Plain, tagged: false, byte };
                builder.scalar(scalar, 0, at)?;
            }
        }
        at = at.after(&text[byte..end]);
        byte = end;
    }
    Ok(())
}

/// Reads the string that opens at `start`, and moves `end` past it.
fn string<'a>(text: &'a str, start: usize, end: &mut usize) -> Option<Cow<'a, str>> {
    let mut escaped = false;
    loop {
        *end += memchr2(b'"', b'\\', text.as_bytes().get(*end..)?)? + 1;
        if text.as_bytes()[*end - 1] == b'"' {
            break;
        }
        escaped = true;
        *end += 1;
    }
    match escaped {
        true => serde_json::from_str(&text[start..*end]).ok().map(Cow::Owned),
        false => Some(Cow::Borrowed(&text[start + 1..*end - 1])),
    }
}
