//! Reads the commands of a shell script, without running anything.
//!
//! A variable counts as known if the script assigns it text outside any block or condition. Every
//! other expansion is known only at boot, and stands in its word as `${NAME}` or `${...}`.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use crate::{input::words, placeholders};

/// The most bytes that all of a script's variables expand to. Beyond it they count as unknown.
const MAX_EXPANDED: usize = 256 << 10;

/// The most commands that may be wanted. Reading stops at one more.
pub(super) const MAX_COMMANDS: usize = 16;

/// Whether cloud-init fills in the text's Jinja before it runs it.
pub(crate) fn is_template(text: &str) -> bool {
    let first = text.lines().next().unwrap_or_default().replace(' ', "");
    first.eq_ignore_ascii_case("##template:jinja")
}

type Assignments = Vec<(String, Word)>;

/// One byte of a word, after quote removal and expansion.
#[derive(Clone)]
pub(super) struct Letter {
    pub(super) byte: u8,
    /// Where the script writes it, and in which quotes.
    pub(super) span: Range<usize>,
    pub(super) quote: Option<u8>,
    /// The `$NAME` that brought it into this word.
    pub(super) reference: Option<Range<usize>>,
    /// Whether it only stands for what is known at boot.
    pub(super) is_late: bool,
    /// Whether it is white space from an unquoted variable.
    splits: bool,
}

#[derive(Clone, Default)]
pub(super) struct Word {
    pub(super) letters: Vec<Letter>,
    pub(super) start: usize,
    pub(super) is_quoted: bool,
}

pub(super) struct Command {
    pub(super) words: Vec<Word>,
    /// The value that it inherits for the variable that was asked for.
    pub(super) inherited: Option<Word>,
    /// Whether the script ends inside a quote that this command opens.
    pub(super) is_unclosed: bool,
    /// Where the next command starts, if it starts with an option that was meant for this one.
    pub(super) cut_off: Option<usize>,
}

impl Word {
    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(&Vec::from_iter(self.letters.iter().map(|it| it.byte))).into()
    }

    /// The name and value, if it is an assignment. A name that is appended to ends in `+`.
    fn assignment(&self) -> Option<(String, Self)> {
        let length = self.letters.iter().position(|letter| letter.byte == b'=')?;
        let name: String = self.letters[..length].iter().map(|it| char::from(it.byte)).collect();
        let value = Self { letters: self.letters[length + 1..].to_vec(), ..*self };
        words::is_name(name.trim_end_matches('+')).then_some((name, value))
    }

    fn fields(self) -> Vec<Self> {
        let fields = self.letters.split(|letter| letter.splits);
        let kept =
            fields.filter(|it| !it.is_empty() || (self.is_quoted && self.letters.is_empty()));
        kept.map(|letters| Self { letters: letters.to_vec(), ..self }).collect()
    }
}

/// Whether `letters` have a placeholder that the shell leaves as it is.
pub(super) fn is_unfilled(letters: &[Letter]) -> bool {
    let literal = |letter: &Letter| if letter.is_late { ' ' } else { char::from(letter.byte) };
    placeholders::is_placeholder(&String::from_iter(letters.iter().map(literal)))
}

/// The commands of `script` that are `wanted`, each with what it inherits for `variable`.
pub(super) fn commands(script: &str, variable: &str, wanted: fn(&[Word]) -> bool) -> Vec<Command> {
    let mut reader = Reader { text: script.as_bytes(), room: MAX_EXPANDED, ..Reader::default() };
    reader.is_template = is_template(script);
    let (mut all, mut was_wanted) = (Vec::<Command>::new(), false);
    while reader.at < script.len() {
        let is_conditional = reader.is_conditional || reader.parentheses > 0;
        let words = reader.command();
        let Some((words, assignments)) = reader.follow(words, is_conditional) else { continue };
        if let Some(last) = all.last_mut().filter(|_| was_wanted) {
            last.cut_off =
                words.first().filter(|it| it.text().starts_with("--")).map(|it| it.start);
        }
        was_wanted = wanted(&words);
        if was_wanted {
            let own = assignments.into_iter().rfind(|(name, _)| name == variable);
            let exported = reader.exported.get(variable).and_then(|it| reader.variables.get(it));
            let inherited = own.map(|(_, value)| value).or_else(|| exported.cloned());
            all.push(Command { words, inherited, is_unclosed: reader.is_unclosed, cut_off: None });
        }
        if all.len() > MAX_COMMANDS {
            break;
        }
    }
    all
}

#[derive(Default)]
struct Reader<'s> {
    text: &'s [u8],
    at: usize,
    variables: BTreeMap<String, Word>,
    exported: BTreeSet<String>,
    /// What is left of [`MAX_EXPANDED`].
    room: usize,
    /// The variables that a function assigns, which can therefore change at any time.
    volatile: BTreeSet<String>,
    blocks: usize,
    braces: usize,
    parentheses: usize,
    /// Whether the next command follows `&&`, `||` or a pipe.
    is_conditional: bool,
    /// The line that ends each here-document that starts after this line.
    here_documents: Vec<String>,
    is_unclosed: bool,
    is_template: bool,
}

impl<'s> Reader<'s> {
    fn rest(&self) -> &'s [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn skip_while(&mut self, test: impl Fn(u8) -> bool) -> &'s [u8] {
        let rest = self.rest();
        let length = rest.iter().take_while(|byte| test(**byte)).count();
        self.at += length;
        &rest[..length]
    }

    /// The words up to the end of a simple command, without its redirections.
    fn command(&mut self) -> Vec<Word> {
        let mut words = Vec::new();
        loop {
            let digits = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
            match self.rest() {
                [] => return words,
                [b' ' | b'\t', ..] => self.at += 1,
                [b'\\', b'\n', ..] => self.at += 2,
                [b'#', ..] => _ = self.skip_while(|byte| byte != b'\n'),
                [b'(', b'(', ..] => self.skip_brackets(),
                [b'<' | b'>', b'(', ..] => {
                    self.at += 1;
                    self.skip_brackets();
                }
                rest if matches!(rest[digits..], [b'<' | b'>', ..] | [b'&', b'>', ..]) => {
                    self.at += digits;
                    self.redirection();
                }
                [end @ (b'\n' | b';' | b'&' | b'|' | b'(' | b')'), ..] => {
                    self.at += 1;
                    match end {
                        b'(' => self.parentheses += 1,
                        b')' => self.parentheses = self.parentheses.saturating_sub(1),
                        b'\n' => self.skip_here_documents(),
                        _ => {}
                    }
                    let continues = self.is_conditional && words.is_empty();
                    self.is_conditional = continues || matches!(end, b'&' | b'|');
                    return words;
                }
                _ => words.push(self.word()),
            }
        }
    }

    fn redirection(&mut self) {
        let operator = self.skip_while(|byte| b"<>&|".contains(&byte));
        self.skip_while(|byte| byte == b'-');
        self.skip_while(|byte| b" \t".contains(&byte));
        let target = self.word();
        if operator == b"<<" {
            self.here_documents.push(target.text());
        }
    }

    fn skip_here_documents(&mut self) {
        for last in std::mem::take(&mut self.here_documents) {
            while self.at < self.text.len() {
                let line = self.skip_while(|byte| byte != b'\n');
                self.at += 1;
                if line.trim_ascii_start() == last.as_bytes() {
                    break;
                }
            }
        }
    }

    /// Moves past the bracket or quote that comes next, and all that it holds.
    fn skip_brackets(&mut self) {
        let mut closers = Vec::new();
        while let [byte, rest @ ..] = self.rest() {
            self.at += 1;
            match (closers.last(), byte, rest.first()) {
                (Some(closer), ..) if closer == byte => _ = closers.pop(),
                (Some(b'\''), ..) => {}
                (_, b'\\', _) => self.at += 1,
                (Some(b'`'), ..) => {}
                (_, b'$', Some(next @ (b'(' | b'{'))) => {
                    self.at += 1;
                    closers.push(if *next == b'(' { b')' } else { b'}' });
                }
                (Some(b'"'), ..) => {}
                (Some(b')'), b' ' | b'\n', Some(b'#')) => _ = self.skip_while(|it| it != b'\n'),
                (None, b'{', _) => closers.push(b'}'),
                (None | Some(b')'), b'(', _) => closers.push(b')'),
                (_, b'"' | b'\'' | b'`', _) => closers.push(*byte),
                _ => {}
            }
            if closers.is_empty() {
                return;
            }
        }
        self.is_unclosed = true;
    }

    fn word(&mut self) -> Word {
        let (mut word, mut quote) = (Word { start: self.at, ..Word::default() }, None);
        loop {
            let start = self.at;
            let (byte, length) = match (quote, self.rest()) {
                (_, []) => break,
                (_, [b'{', second @ (b'{' | b'%'), rest @ ..]) if self.is_template => {
                    let closer = if *second == b'{' { b"}}" } else { b"%}" };
                    let length = rest.windows(2).position(|pair| pair == closer);
                    self.at += 2 + length.map_or(rest.len(), |length| length + 2);
                    word.letters.extend(late("...", &(start..self.at), quote));
                    continue;
                }
                (Some(opened), [byte, ..]) if *byte == opened => {
                    quote = None;
                    (None, 1)
                }
                (Some(b'\''), [byte, ..]) => (Some(*byte), 1),
                (_, [b'\\', b'\n', ..]) => (None, 2),
                (None, [b'\\', byte, ..])
                | (_, [b'\\', byte @ (b'"' | b'\\' | b'$' | b'`'), ..]) => (Some(*byte), 2),
                (None, [opened @ (b'"' | b'\''), ..]) => {
                    (quote, word.is_quoted) = (Some(*opened), true);
                    (None, 1)
                }
                (None, [b'$', b'"' | b'\'', ..]) => (None, 1),
                (_, [b'`', ..]) => {
                    self.expand(&mut word, quote);
                    continue;
                }
                (_, [b'$', next, ..])
                    if next.is_ascii_alphanumeric() || b"_{(@*#?$!-".contains(next) =>
                {
                    self.expand(&mut word, quote);
                    continue;
                }
                // The value of an array.
                (None, [b'(', ..]) if start > word.start && self.text[start - 1] == b'=' => {
                    self.expand(&mut word, quote);
                    continue;
                }
                (None, [byte, ..]) if b" \t\n;&|()<>".contains(byte) => break,
                (_, [byte, ..]) => (Some(*byte), 1),
            };
            self.at += length;
            word.letters.extend(byte.map(|byte| letter(byte, start..self.at, quote)));
        }
        self.is_unclosed |= quote.is_some();
        word
    }

    fn expand(&mut self, word: &mut Word, quote: Option<u8>) {
        let start = self.at;
        self.at += usize::from(self.rest().starts_with(b"$"));
        match self.rest() {
            [b'{' | b'(' | b'`', ..] => self.skip_brackets(),
            [first, ..] if first.is_ascii_alphabetic() || *first == b'_' => {
                self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            }
            _ => self.at += 1,
        }
        let span = start..self.at.min(self.text.len());
        let written = String::from_utf8_lossy(&self.text[span.clone()]);
        let name = Some(written.trim_matches(['$', '{', '}'])).filter(|name| words::is_name(name));
        let known = name.and_then(|name| self.variables.get(name));
        let Some(value) = known.filter(|value| value.letters.len() <= self.room) else {
            word.letters.extend(late(name.unwrap_or("..."), &span, quote));
            return;
        };
        self.room -= value.letters.len();
        word.letters.extend(value.letters.iter().map(|letter| Letter {
            reference: Some(span.clone()),
            splits: quote.is_none() && letter.byte.is_ascii_whitespace(),
            ..letter.clone()
        }));
    }

    /// Follows what `words` do to blocks and variables, and returns any program that they run,
    /// with the assignments in front of it.
    fn follow(
        &mut self,
        words: Vec<Word>,
        is_conditional: bool,
    ) -> Option<(Vec<Word>, Assignments)> {
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.peek() {
            match &word.text()[..] {
                "if" | "while" | "until" | "case" | "select" => self.blocks += 1,
                "fi" | "done" | "esac" => self.blocks = self.blocks.saturating_sub(1),
                "{" => self.braces += 1,
                "}" => self.braces = self.braces.saturating_sub(1),
                "then" | "do" | "else" | "elif" | "!" => {}
                "function" => _ = words.next(),
                _ => break,
            }
            words.next();
        }
        let mut assignments = Vec::new();
        while let Some(assignment) = words.peek().and_then(Word::assignment) {
            assignments.push(assignment);
            words.next();
        }
        let program = words.peek().map(Word::text);
        match program.as_deref() {
            None => {}
            Some("export" | "declare" | "typeset" | "local" | "readonly") => {
                for word in words {
                    let assignment = word.assignment();
                    if program.as_deref() == Some("export") {
                        self.exported
                            .insert(assignment.as_ref().map_or(word.text(), |it| it.0.clone()));
                    }
                    assignments.extend(assignment);
                }
            }
            Some(name @ ("for" | "read" | "unset" | "getopts" | "printf")) => {
                self.blocks += usize::from(name == "for");
                words.for_each(|word| _ = self.variables.remove(&word.text()));
                return None;
            }
            Some(_) => return Some((words.flat_map(Word::fields).collect(), assignments)),
        }
        for (name, value) in assignments {
            self.assign(&name, value, is_conditional || self.blocks > 0);
        }
        None
    }

    fn assign(&mut self, written: &str, mut value: Word, is_conditional: bool) {
        let name = written.trim_end_matches('+');
        let unknown = late(name, &(value.start..value.start), None);
        let mut old = self.variables.remove(name).map_or(unknown.clone(), |old| old.letters);
        if self.braces > 0 {
            self.volatile.insert(name.into());
        }
        let added = match value.letters.split_at_checked(old.len()) {
            _ if name != written => Some(&value.letters[..]),
            Some((start, rest))
                if start.iter().map(|it| it.byte).eq(old.iter().map(|it| it.byte)) =>
            {
                Some(rest)
            }
            _ => None,
        };
        value.letters = match added {
            _ if self.volatile.contains(name) => unknown,
            // Whether or not more flags or entries are added, those before them stay.
            Some([gap, ..]) if is_conditional && b" ,".contains(&gap.byte) => {
                old.push(Letter { is_late: true, ..gap.clone() });
                old.extend(unknown);
                old
            }
            _ if is_conditional => unknown,
            Some(added) => {
                old.extend_from_slice(added);
                old
            }
            None => value.letters,
        };
        self.variables.insert(name.into(), value);
    }
}

fn letter(byte: u8, span: Range<usize>, quote: Option<u8>) -> Letter {
    Letter { byte, span, quote, reference: None, is_late: false, splits: false }
}

/// What stands for a value that is known only at boot.
fn late(name: &str, span: &Range<usize>, quote: Option<u8>) -> Vec<Letter> {
    let stand_in = |byte| Letter { is_late: true, ..letter(byte, span.clone(), quote) };
    format!("${{{name}}}").bytes().map(stand_in).collect()
}
