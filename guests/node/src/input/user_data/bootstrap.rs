//! Reads a script's calls of `bootstrap.sh`, and edits the kubelet's flags in them.

use std::ops::Range;

use plimsoll_sdk::Diagnostic;
use serde_json::{Map, Value, json};

use super::shell::{self, Command, Letter, Word};
use crate::{
    input::{
        align::{align, flag_name},
        words,
    },
    path::Path,
    placeholders, report,
    rules::Type,
};

pub(super) const PROGRAM: &str = "/etc/eks/bootstrap.sh";
pub(super) const OPTION: &str = "--kubelet-extra-args";
/// Where `bootstrap.sh` looks if it is not given [`OPTION`].
const VARIABLE: &str = "KUBELET_EXTRA_ARGS";
/// Programs that run their arguments.
const RUNNERS: [&str; 9] = ["sudo", "exec", "env", "command", "time", "bash", "sh", "source", "."];
const END_WITH_BACKSLASH: &str = "end the line with a backslash, with no space or comment after it";

/// A problem at an offset in the script.
pub(super) struct Finding {
    pub(super) at: usize,
    pub(super) problem: Diagnostic,
    pub(super) is_fatal: bool,
}

#[derive(Default)]
pub(super) struct Call {
    pub(super) start: usize,
    /// The letters of all that it is given.
    pub(super) letters: Vec<Letter>,
    /// The words that are not options. The first names the cluster.
    arguments: Vec<String>,
    /// Where the first argument is that `bootstrap.sh` is known to ignore.
    ignored: Option<usize>,
    /// Each option's name and value.
    options: Vec<(String, Word)>,
    /// The value of [`OPTION`].
    line: Word,
    /// Its words, without those of which nothing is known before boot.
    flags: Vec<words::Word>,
    pub(super) findings: Vec<Finding>,
}

/// The calls in `script`. `options` has the options as its fields.
pub(super) fn calls(script: &str, options: &Type) -> Vec<Call> {
    let commands = shell::commands(script, VARIABLE, |words| program(words).is_some());
    commands.into_iter().map(|command| Call::read(script, command, options)).collect()
}

/// The index of the word that is `bootstrap.sh`, if `words` run it.
fn program(words: &[Word]) -> Option<usize> {
    let is_runner = |text: String| {
        let name = text.rsplit('/').next().unwrap_or_default();
        RUNNERS.contains(&name) || text.starts_with('-') || text.contains('=')
    };
    let index = words.iter().position(|word| !is_runner(word.text()))?;
    let name = words[index].text();
    // Many scripts have that name, so one in another folder must also have the option.
    let has_option = || words.iter().any(|word| word.text().starts_with(OPTION));
    (name == PROGRAM || (name.ends_with("bootstrap.sh") && has_option())).then_some(index)
}

impl Call {
    fn read(script: &str, mut command: Command, options: &Type) -> Self {
        let index = program(&command.words).unwrap_or_default();
        let mut call = Self { start: command.words[index].start, ..Self::default() };
        let mut words = command.words.split_off(index + 1);
        call.check_continuation(script, &mut words, command.cut_off);
        call.letters = words.iter().flat_map(|word| word.letters.clone()).collect();
        let (mut words, mut line) = (words.into_iter(), None);
        while let Some(word) = words.next() {
            let name = word.text();
            if name != OPTION && options.fields.as_ref().is_none_or(|it| !it.contains_key(&name)) {
                if word.letters.iter().all(|it| it.is_late) && !call.arguments.is_empty() {
                    call.warn_late(word.start, "this argument of `bootstrap.sh`");
                }
                if shell::is_unfilled(&word.letters) {
                    call.refuse_unfilled(word.start, "this argument of `bootstrap.sh`");
                }
                if !call.arguments.is_empty() && !name.starts_with("${") {
                    call.ignored.get_or_insert(word.start);
                }
                call.arguments.push(name);
                continue;
            }
            match words.next() {
                None => call.refuse(word.start, format!("`{name}` needs a value"), "give it one"),
                Some(value) if name != OPTION => {
                    // Docker's JSON has templates of its own.
                    if shell::is_unfilled(&value.letters) && name != "--docker-config-json" {
                        call.refuse_unfilled(value.start, &format!("`{name}`"));
                    }
                    call.options.push((name, value));
                }
                Some(value) => {
                    if let Some(earlier) = line.replace(value) {
                        let message = format!("`bootstrap.sh` uses only the last `{OPTION}`");
                        call.add(earlier.start, message, "join them in one pair of quotes", false);
                    }
                }
            }
        }
        call.line = line.or(command.inherited).unwrap_or_default();
        call.letters.extend_from_slice(&call.line.letters);
        match command.is_unclosed {
            true => call.refuse(call.start, "a quote in this command is never closed", "close it"),
            false => call.split(),
        }
        call
    }

    /// Reports a call that ends before its author meant it to, and drops the words that a broken
    /// continuation adds.
    fn check_continuation(&mut self, script: &str, words: &mut Vec<Word>, cut_off: Option<usize>) {
        let is_broken = |letter: &Letter| {
            let rest = script.get(letter.span.start..).filter(|_| letter.quote.is_none());
            letter.reference.is_none() && rest.is_some_and(is_broken_continuation)
        };
        let broken = (words.iter().enumerate())
            .find_map(|(index, word)| Some((index, word.letters.iter().position(is_broken)?)));
        if let Some((index, letter)) = broken {
            let at = words[index].letters[letter].span.start;
            words[index].letters.truncate(letter);
            words.truncate(index + usize::from(letter > 0));
            let message = "a space follows this backslash, so the call of `bootstrap.sh` ends \
                           here and gets nothing from the next line";
            self.add(at, message, END_WITH_BACKSLASH, cut_off.is_some());
        } else if let Some(at) = cut_off {
            let message = "`bootstrap.sh` does not get these options, since its call has ended";
            let help = "end each line of the call but the last with a backslash, and put no \
                        comment or empty line between them";
            self.refuse(at, message, help);
        }
    }

    /// Splits the flags as systemd does, which finds them in an `Environment=` line.
    fn split(&mut self) {
        let (text, start) = (self.line.text(), self.line.start);
        if text.trim_end().replace("\\\n", "").contains('\n') {
            let message = format!("`{OPTION}` has a line break, at which systemd drops the flags");
            return self.refuse(start, message, END_WITH_BACKSLASH);
        }
        let Ok(all) = words::split(&text) else {
            let message = format!("`{OPTION}` has a quote that is never closed");
            return self.refuse(start, message, "close it");
        };
        if text.contains('\'') {
            let message =
                format!("a single quote in `{OPTION}` ends the one that systemd is given");
            self.add(start, message, "use double quotes inside the value", false);
        }
        for word in all {
            let letters = &self.line.letters[word.span.clone()];
            let at = letters.first().map_or(start, |letter| letter.span.start);
            let is_late = letters.iter().any(|letter| letter.is_late);
            let is_unfilled = shell::is_unfilled(letters);
            let previous = self.flags.last().map(|flag| &flag.text[..]).unwrap_or_default();
            let is_value =
                !word.text.starts_with('-') && previous.starts_with('-') && !previous.contains('=');
            let name = flag_name(if is_value { previous } else { &word.text });
            let has_name = name.starts_with('-') && !placeholders::is_placeholder(name);
            let is_plain =
                |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c);
            let subject = match name.starts_with("--") && name.chars().all(is_plain) {
                true => format!("the value of {}", report::quote(name, "a flag")),
                false => format!("a part of `{OPTION}`"),
            };
            if is_unfilled {
                self.refuse_unfilled(at, &subject);
            } else if is_late {
                self.warn_late(at, &subject);
            }
            if has_name || !is_late {
                self.flags.push(word);
            }
        }
    }

    fn add(&mut self, at: usize, message: impl Into<String>, help: &str, is_fatal: bool) {
        let problem = Diagnostic::new(message).with_help(help);
        self.findings.push(Finding { at, problem, is_fatal });
    }

    fn refuse(&mut self, at: usize, message: impl Into<String>, help: &str) {
        self.add(at, message, help, true);
    }

    fn refuse_unfilled(&mut self, at: usize, subject: &str) {
        let message = format!("{subject} has a placeholder that nothing fills in at boot");
        self.refuse(
            at,
            message,
            "fill it in first; a shell expands `$` in double quotes, not in single",
        );
    }

    fn warn_late(&mut self, at: usize, subject: &str) {
        let message =
            format!("{subject} depends on what is known only at boot, which is not checked");
        self.add(at, message, &format!("{}write the value out", Diagnostic::ADVICE), false);
    }

    pub(super) fn flags(&self) -> Vec<&str> {
        self.flags.iter().map(|flag| &flag.text[..]).collect()
    }

    /// The call as a document. The flags are under `kubelet` if that kubelet has nothing else but
    /// the image's own file, and under `customized` if it may.
    pub(super) fn document(&self, edits_file: bool) -> Value {
        let options = self.options.iter().map(|(name, value)| (name.clone(), value.text().into()));
        // `bootstrap.sh` itself writes another file for `--reserved-cpus`.
        let has_other_file =
            |flag: &str| matches!(flag_name(flag), "--config" | "--config-dir" | "--reserved-cpus");
        let has_late_flags =
            words::split(&self.line.text()).map_or(0, |it| it.len()) > self.flags.len();
        let is_customized =
            edits_file || has_late_flags || self.flags().into_iter().any(has_other_file);
        let key = if is_customized { "customized" } else { "kubelet" };
        json!({
            "arguments": self.arguments,
            "options": Map::from_iter(options),
            key: {"flags": self.flags()},
        })
    }

    /// The name and offset of a path in [`Self::document`].
    pub(super) fn locate(&self, path: &Path) -> (String, usize) {
        match &Vec::from_iter(path.0.iter().map(String::as_str))[..] {
            ["options", name, ..] => {
                let option = self.options.iter().rfind(|(known, _)| known == name);
                ((*name).into(), option.map_or(self.start, |(_, value)| value.start))
            }
            ["arguments"] => ("bootstrap.sh".into(), self.ignored.unwrap_or(self.start)),
            [_, "flags", name, ..] => {
                let is_named = |flag: &&words::Word| {
                    flag_name(&flag.text).trim_start_matches('-').replace('_', "-") == *name
                };
                let flag = self.flags.iter().rfind(is_named);
                let at = flag.map(|flag| self.line.letters[flag.span.start].span.start);
                (OPTION.into(), at.unwrap_or(self.start))
            }
            [_, "flags"] => (OPTION.into(), self.line.start.max(self.start)),
            _ => ("bootstrap.sh".into(), self.start),
        }
    }

    /// The edits of the script that give the kubelet the words `new`.
    pub(super) fn edits(&self, new: &[&str]) -> Option<Vec<(Range<usize>, String)>> {
        let line = self.line.text();
        let origins =
            align(self.flags().into_iter().map(flag_name), new.iter().map(|it| flag_name(it)));
        let (mut now, mut added) = (vec![None; self.flags.len()], String::new());
        for (word, origin) in new.iter().zip(origins) {
            match origin {
                Some(index) => now[index] = Some(*word),
                None => added.extend([" ", &for_systemd(word, false)]),
            }
        }
        let (mut edits, mut is_first) = (Vec::new(), true);
        let is_gap = |letter: char| letter.is_ascii_whitespace() || letter == '\\';
        for (flag, word) in self.flags.iter().zip(now) {
            let Range { start, end } = flag.span;
            match word {
                Some(word) if word == flag.text => {}
                Some(word) => {
                    let (old, new) =
                        (&line[start..end], for_systemd(word, line[start..end].contains('"')));
                    let head = shared(old.chars(), new.chars());
                    let tail = shared(old[head..].chars().rev(), new[head..].chars().rev());
                    edits.extend(
                        self.replace(start + head..end - tail, &new[head..new.len() - tail])?,
                    );
                }
                // A removed word takes one of the gaps around it along.
                None if is_first => {
                    let end = line.len() - line[end..].trim_start_matches(is_gap).len();
                    edits.extend(self.replace(start..end, "")?);
                }
                None => edits
                    .extend(self.replace(line[..start].trim_end_matches(is_gap).len()..end, "")?),
            }
            is_first &= word.is_none();
        }
        // The option still needs a value when its only flag goes.
        if let Some((_, text)) = edits.last_mut().filter(|_| new.is_empty() && !self.line.is_quoted)
        {
            *text = "''".into();
        }
        if !added.is_empty() {
            edits.extend(self.replace(line.len()..line.len(), &added)?);
        }
        Some(edits)
    }

    /// The edits of the script that put `text` in place of `span` of the flags.
    fn replace(&self, span: Range<usize>, text: &str) -> Option<Vec<(Range<usize>, String)>> {
        let letters = &self.line.letters;
        let mut edits = Vec::new();
        for (index, letter) in letters.iter().enumerate().take(span.end).skip(span.start) {
            // A variable that goes as a whole keeps its value, which other commands may need.
            let outside = [span.start.checked_sub(1), Some(span.end)].into_iter().flatten();
            let stays =
                outside.filter_map(|at| letters.get(at)).any(|it| it.reference == letter.reference);
            let removed = letter.reference.clone().filter(|_| !stays);
            edits.push((removed.unwrap_or(letters[index].span.clone()), String::new()));
        }
        if !text.is_empty() {
            let Letter { span, quote, is_late, .. } = letters.get(span.start.checked_sub(1)?)?;
            // What stands for a late value cannot be written back.
            if text.contains(['$', '\'']) || (*is_late && span.is_empty()) {
                return None;
            }
            let written = match quote {
                Some(b'\'') => text.to_owned(),
                Some(_) => {
                    let quoted = words::double_quote(text);
                    quoted[1..quoted.len() - 1].to_owned()
                }
                None => words::quote(text),
            };
            edits.push((span.end..span.end, written));
        }
        Some(edits)
    }
}

/// Whether `text` starts with a backslash that only spaces or a comment keep from its line's end.
fn is_broken_continuation(text: &str) -> bool {
    let rest = text.strip_prefix('\\').filter(|rest| rest.starts_with([' ', '\t']));
    rest.is_some_and(|it| it.trim_start_matches([' ', '\t']).starts_with(['\n', '#']))
}

/// The length in bytes of what two texts start with.
fn shared(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(letter, _)| letter.len_utf8()).sum()
}

fn for_systemd(word: &str, had_quotes: bool) -> String {
    match word.split_once('=') {
        Some((name, value)) if had_quotes || value.contains(' ') => format!("{name}=\"{value}\""),
        _ => word.into(),
    }
}
