//! How Helm's YAML quotes and folds a string.

use std::fmt::Write;

/// A line is folded at the first space after this column.
const WIDTH: usize = 80;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    /// `toYaml`, which is go-yaml 2 after a way through JSON.
    Compact,
    /// `toYamlPretty`, which is go-yaml 3. It indents lists, and folds no line.
    Pretty,
}

pub(super) struct Output {
    pub(super) text: String,
    pub(super) style: Style,
    column: usize,
}

pub(super) fn is_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

impl Output {
    pub(super) fn new(style: Style) -> Self {
        Self { text: String::new(), style, column: 0 }
    }

    /// Appends text without line breaks.
    pub(super) fn push(&mut self, text: &str) {
        self.text += text;
        self.column += text.chars().count();
    }

    pub(super) fn new_line(&mut self, indent: usize) {
        self.text += if self.column > 0 { "\n" } else { "" };
        self.text.extend(std::iter::repeat_n(' ', indent));
        self.column = indent;
    }

    /// Writes `text` in the plainest form that can hold it. Its further lines start at `indent`.
    pub(super) fn string(&mut self, text: &str, indent: usize, is_key: bool) {
        let style = self.style;
        let is_printable = |it| {
            matches!(it, '\n' | ' '..='~' | '\u{a0}'..='\u{fefe}' | '\u{ff00}'..='\u{fffd}')
                || (it == '\t' && style == Style::Pretty)
        };
        // A fold, unlike `all`, is vectorized.
        let is_simple = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
        let has_break = !is_simple && text.contains(is_break);
        let pairs = || text.chars().zip(text.chars().skip(1)).filter(|_| has_break);
        let needs_escapes = !(is_simple || text.chars().all(is_printable))
            || (has_break && pairs().any(|(one, next)| one == ' ' && is_break(next)));
        let folds = !is_key && style == Style::Compact;
        if has_break && text.contains('\n') {
            match needs_escapes || text.ends_with(' ') {
                true => self.double_quoted(text, indent, folds),
                false => self.literal(text, indent),
            }
        } else if needs_escapes || has_break || text.contains('\t') || !reads_as_text(text) {
            self.double_quoted(text, indent, folds);
        } else if is_plain(text) {
            self.words(text, indent, folds);
        } else {
            self.push("'");
            self.words(&text.replace('\'', "''"), indent, folds);
            self.push("'");
        }
    }

    /// Only a single space between two words can become a line break.
    fn words(&mut self, text: &str, indent: usize, folds: bool) {
        if !folds || self.column + text.len() <= WIDTH {
            return self.push(text);
        }
        let mut words = text.split(' ');
        let mut before = words.next().unwrap_or_default();
        self.push(before);
        for word in words {
            match self.column > WIDTH && !before.is_empty() && !word.is_empty() {
                true => self.new_line(indent),
                false => self.push(" "),
            }
            self.push(word);
            before = word;
        }
    }

    fn literal(&mut self, text: &str, indent: usize) {
        let starts_blank = text.starts_with(|it| it == ' ' || is_break(it));
        self.push(if starts_blank { "|2" } else { "|" });
        self.push(match text.strip_suffix(is_break) {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => "+",
            Some(_) => "",
        });
        self.text.push('\n');
        for line in text.split_inclusive(is_break) {
            self.column = 0;
            if !line.starts_with(is_break) {
                self.new_line(indent);
            }
            self.text += line;
        }
        self.column = usize::from(!text.ends_with(is_break));
    }

    fn double_quoted(&mut self, text: &str, indent: usize, folds: bool) {
        const NAMED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}";
        const NAMES: &[u8] = b"0abtnvfre\"\\NLP";
        self.push("\"");
        for (at, character) in text.char_indices() {
            let (code, length) = (u32::from(character), self.text.len());
            match character {
                ' ' if folds
                    && self.column > WIDTH
                    && !text[..at].ends_with(' ')
                    && (1..text.len() - 1).contains(&at) =>
                {
                    self.new_line(indent);
                    // A reader would drop a space at the start of the line.
                    self.push(if text[at + 1..].starts_with(' ') { "\\" } else { "" });
                    continue;
                }
                ' '..='~' | '\u{a0}'..='\u{fefe}' | '\u{ff00}'..='\u{fffd}'
                    if !NAMED.contains(character) =>
                {
                    self.text.push(character);
                    self.column += 1;
                    continue;
                }
                _ => {}
            }
            _ = match NAMED.chars().position(|it| it == character) {
                Some(index) => write!(self.text, "\\{}", char::from(NAMES[index])),
                None if code <= 0xff => write!(self.text, "\\x{code:02X}"),
                None if code <= 0xffff => write!(self.text, "\\u{code:04X}"),
                None => write!(self.text, "\\U{code:08X}"),
            };
            self.column += self.text.len() - length;
        }
        self.push("\"");
    }
}

/// Whether the syntax of YAML allows `text`, which is one line, without quotes.
fn is_plain(text: &str) -> bool {
    let is_mark =
        |mark| text.strip_prefix(mark).is_some_and(|it: &str| it.is_empty() || it.starts_with(' '));
    !(text.starts_with(|it: char| !it.is_ascii_alphanumeric() && " #,[]{}&*!|>'\"%@`".contains(it))
        || ['-', '?'].into_iter().any(is_mark)
        || text.starts_with("---")
        || text.starts_with("...")
        || text.ends_with([' ', ':'])
        || text.as_bytes().windows(2).any(|pair| matches!(pair, b": " | b" #")))
}

/// Whether `text` without quotes would be a string, and not a number, a date or the like.
fn reads_as_text(text: &str) -> bool {
    const BASE_60: &str = r"^[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?$";
    const TIME: &str = r"^(\d{4}-\d\d?-\d\d?)([Tt]CLOCK(Z|[-+]\d\d:\d\d)| +CLOCK)?$";
    const CLOCK: &str = r"([01]?\d|2[0-3]):[0-5]?\d:[0-5]?\d([.,]\d+)?";
    let matches =
        |pattern: &str| plimsoll_goregex::Regex::cached(pattern).is_ok_and(|it| it.is_match(text));
    let is_date = || {
        let mut parts = text.split(['-', 'T', 't', ' ']).map(|part| part.parse::<i16>().ok());
        let mut next = || parts.next().flatten();
        jiff::civil::Date::new(next()?, next()?.try_into().ok()?, next()?.try_into().ok()?).ok()
    };
    let is_numeric = text.starts_with(|it| matches!(it, '0'..='9' | '+' | '-'));
    plimsoll_yaml::helm::is_plain_text(text)
        && !(is_numeric && text.contains(':') && matches(BASE_60))
        && !(is_numeric && is_date().is_some() && matches(&TIME.replace("CLOCK", CLOCK)))
}
