//! Splits and quotes words as both a shell and systemd do. Nothing is ever expanded or run.

use std::ops::Range;

#[derive(Debug)]
pub(crate) struct Word {
    pub(crate) text: String,
    pub(crate) span: Range<usize>,
    pub(crate) starts_line: bool,
}

/// Splits `text` into words. An error is the offset of a word whose quote is never closed.
pub(crate) fn split(text: &str) -> Result<Vec<Word>, usize> {
    let (mut words, mut open) = (Vec::new(), None::<Word>);
    let (mut quote, mut starts_line) = (None, true);
    let mut letters = text.char_indices().peekable();
    while let Some((at, letter)) = letters.next() {
        let next = letters.peek().map(|(_, next)| *next);
        let ends_command = letter == ';' && next.is_none_or(char::is_whitespace);
        let mut kept = None;
        match (quote, letter) {
            (None | Some('"'), '\\') if next == Some('\n') => {
                letters.next();
                continue;
            }
            (None, _) if letter.is_ascii_whitespace() || ends_command => {
                words.extend(open.take());
                starts_line |= letter == '\n' || ends_command;
                continue;
            }
            (None, '#') if open.is_none() => {
                while letters.next_if(|(_, next)| *next != '\n').is_some() {}
                continue;
            }
            (None, '"' | '\'') => quote = Some(letter),
            (Some(opened), _) if letter == opened => quote = None,
            (None, '\\') => kept = letters.next().map(|(_, next)| next),
            (Some('"'), '\\') if matches!(next, Some('"' | '\\' | '$' | '`')) => {
                kept = letters.next().map(|(_, next)| next);
            }
            _ => kept = Some(letter),
        }
        let word = open.get_or_insert_with(|| Word {
            text: String::new(),
            span: at..at,
            starts_line: std::mem::take(&mut starts_line),
        });
        word.text.extend(kept);
        word.span.end = letters.peek().map_or(text.len(), |(end, _)| *end);
    }
    match (open, quote) {
        (Some(word), Some(_)) => Err(word.span.start),
        (open, _) => Ok(words.into_iter().chain(open).collect()),
    }
}

/// Closes the gap that a removed word leaves. It shortens `before`, or returns how many bytes of
/// `after` to skip.
pub(crate) fn close_gap(before: &mut String, after: &str) -> usize {
    let is_gap = |c: char| c.is_ascii_whitespace() || c == '\\';
    let (kept, rest) = (before.trim_end_matches(is_gap).len(), after.trim_start_matches(is_gap));
    if !rest.is_empty() || kept == 0 {
        return after.len() - rest.len();
    }
    before.truncate(kept);
    0
}

/// Whether a shell takes `text` as the name of a variable.
pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|letter: char| !letter.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Quotes any text as one word for a POSIX shell.
pub(crate) fn quote(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+=,./:@%".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Quotes `text` only if it would otherwise be split, since some readers do not support quotes.
pub(crate) fn quote_if_split(text: &str) -> String {
    let splits = |c: char| c.is_whitespace() || "\"'\\;".contains(c);
    if text.contains(splits) { quote(text) } else { text.into() }
}

/// Quotes a value in an environment file, for a shell and for systemd's `EnvironmentFile=`.
pub(crate) fn double_quote(text: &str) -> String {
    let escape = |c: char| "\"\\$`".contains(c).then_some('\\').into_iter().chain([c]);
    format!("\"{}\"", text.chars().flat_map(escape).collect::<String>())
}

/// Quotes any text as one word of a systemd `ExecStart=`.
pub(crate) fn systemd(text: &str) -> String {
    let escape = |c: char| match c {
        '%' | '$' => format!("{c}{c}"),
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_ascii_control() => format!("\\x{:02x}", c as u32),
        _ => c.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
